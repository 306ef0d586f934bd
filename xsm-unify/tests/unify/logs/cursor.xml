<event name="rpc_completed" timestamp="2024-01-31T11:00:00Z"><data name="statement"><value>exec sp_cursorprepare @p1 output,NULL,N'SELECT [g] FROM carts',1</value></data></event>
