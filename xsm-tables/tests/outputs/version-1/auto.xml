<Txs>
  <Tx><Amt>5</Amt><Dbtr><Id><IBAN>A</IBAN></Id></Dbtr><Dt><Dt>2024-05-01</Dt></Dt><key>k</key><s>1</s><key>l</key></Tx>
  <Tx><Amt>7</Amt><Cdtr><Id><Othr><Id>B</Id></Othr></Id></Cdtr><Note>On <i>H<sub>2</sub></i> and O<sub>3</sub></Note></Tx>
</Txs>
