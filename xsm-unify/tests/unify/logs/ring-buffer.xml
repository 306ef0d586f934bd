<RingBufferTarget truncated="0" processingTime="0" totalEventsProcessed="5" eventCount="5" droppedCount="0" memoryUsed="2048">
  <event name="sql_statement_starting" package="sqlserver" timestamp="2024-03-01T09:00:00.010Z">
    <data name="statement"><type name="unicode_string" package="package0" /><value>SELECT TOP 5 [Total] FROM dbo.Orders</value></data>
  </event>
  <event name="sql_statement_completed" package="sqlserver" timestamp="2024-03-01T09:00:00.317Z">
    <data name="cpu_time"><type name="uint64" package="package0" /><value>250000</value></data>
    <data name="statement"><type name="unicode_string" package="package0" /><value>SELECT TOP 5 [Total] FROM dbo.Orders</value></data>
    <action name="sql_text" package="sqlserver"><value>/* all */ SELECT TOP 5 [Total] FROM dbo.Orders;</value></action>
    <action name="nt_username" package="sqlserver"><value /></action>
    <action name="username" package="sqlserver"><value>CORP\shop</value></action>
  </event>
  <event name="sql_batch_completed" package="sqlserver" timestamp="2024-03-01T09:00:00.318Z">
    <data name="cpu_time"><value>250000</value></data>
    <data name="batch_text"><value>/* all */ SELECT TOP 5 [Total] FROM dbo.Orders;</value></data>
    <action name="username" package="sqlserver"><value>CORP\shop</value></action>
  </event>
  <event name="error_reported" package="sqlserver" timestamp="2024-03-01T09:01:00.000Z">
    <action name="sql_text" package="sqlserver"><value>SELECT 1 / 0</value></action>
  </event>
  <event name="rpc_completed" package="sqlserver" timestamp="2024-03-01T09:05:00.000Z">
    <data name="cpu_time"><value>1500</value></data>
    <data name="statement"><value>exec sp_executesql N'DELETE FROM carts WHERE id = @p0 AND note = N''x''',N'@p0 int',@p0=3</value></data>
    <action name="server_principal_name" package="sqlserver"><value>batch</value></action>
  </event>
</RingBufferTarget>
