<Invoice>
  <ID>0043</ID>
  <PayableAmount currencyID="EUR">79.25</PayableAmount>
</Invoice>
