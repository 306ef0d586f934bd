<Invoice>
  <ID>0042</ID>
  <PayableAmount currencyID="EUR">999.00</PayableAmount>
