<Invoice>
  <ID>0041</ID>
  <PayableAmount currencyID="EUR">120.50</PayableAmount>
</Invoice>
