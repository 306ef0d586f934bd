<?xml version="1.0" encoding="UTF-8"?>
  <Audit xmlns="http://xmlns.oracle.com/oracleas/schema/dbserver_audittrail-11_2.xsd">
   <Version>11.2</Version>
<AuditRecord><Audit_Type>1</Audit_Type><Session_Id>81</Session_Id><StatementId>1</StatementId><EntryId>1</EntryId><Extended_Timestamp>2024-03-01T08:59:59.000001Z</Extended_Timestamp><DB_User>SHOP</DB_User><Action>100</Action>
</AuditRecord>
<AuditRecord><Audit_Type>1</Audit_Type><Session_Id>81</Session_Id><StatementId>7</StatementId><EntryId>2</EntryId><Extended_Timestamp>2024-03-01T09:00:00.100001Z</Extended_Timestamp><DB_User>SHOP</DB_User><Object_Name>ORDERS</Object_Name><Action>3</Action>
<Sql_Bind> #1(1):7</Sql_Bind>
<Sql_Text>SELECT 1 FROM orders o, items i WHERE o.id = :id AND i.note = q'[it's]'</Sql_Text>
</AuditRecord>
<AuditRecord><Audit_Type>1</Audit_Type><Session_Id>81</Session_Id><StatementId>7</StatementId><EntryId>3</EntryId><Extended_Timestamp>2024-03-01T09:00:00.100090Z</Extended_Timestamp><DB_User>SHOP</DB_User><Object_Name>ITEMS</Object_Name><Action>3</Action>
<Sql_Text>SELECT 1 FROM orders o, items i WHERE o.id = :id AND i.note = q'[it's]'</Sql_Text>
</AuditRecord>
<AuditRecord><Audit_Type>1</Audit_Type><Session_Id>81</Session_Id><StatementId>8</StatementId><EntryId>4</EntryId><Extended_Timestamp>2024-03-01T09:00:00.200000Z</Extended_Timestamp><DB_User>SHOP</DB_User><Object_Name>ORDERS</Object_Name><Action>3</Action>
<Sql_Text>SELECT 1 FROM orders o, items i WHERE o.id = :id AND i.note = q'[it's]'</Sql_Text>
</AuditRecord>
</Audit>
