PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE unified_versions (store INTEGER NOT NULL, rules INTEGER NOT NULL);
INSERT INTO unified_versions VALUES(2,2);
CREATE TABLE unified_sql (
    unified_sql_id INTEGER PRIMARY KEY AUTOINCREMENT,
    pattern TEXT NOT NULL UNIQUE
);
INSERT INTO unified_sql VALUES(1,'select total from orders where city = % and id < %');
INSERT INTO unified_sql VALUES(2,'delete from carts where id = %');
INSERT INTO unified_sql VALUES(3,'select % from orders o, items i where o.id = % and i.note = %');
INSERT INTO unified_sql VALUES(4,'select top % [Total] from dbo.orders');
INSERT INTO unified_sql VALUES(5,'delete from carts where id = % and note = %');
INSERT INTO unified_sql VALUES(6,'select total from dw.orders where city in (%)');
INSERT INTO unified_sql VALUES(7,'delete from dw.carts where day < %');
CREATE TABLE sql_texts (
    sql_id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql
);
INSERT INTO sql_texts VALUES(1,'SELECT total FROM orders WHERE city = ''Köln'' AND id < 7',1);
INSERT INTO sql_texts VALUES(2,'DELETE FROM carts WHERE id = 3',2);
INSERT INTO sql_texts VALUES(3,'SELECT 1 FROM orders o, items i WHERE o.id = :id AND i.note = q''[it''s]''',3);
INSERT INTO sql_texts VALUES(4,'SELECT TOP 5 [Total] FROM dbo.Orders',4);
INSERT INTO sql_texts VALUES(5,'exec sp_executesql N''DELETE FROM carts WHERE id = @p0 AND note = N''''x'''''',N''@p0 int'',@p0=3',5);
INSERT INTO sql_texts VALUES(6,'SEL total FROM dw.orders WHERE city IN (''Köln'', ''Bonn'');',6);
INSERT INTO sql_texts VALUES(7,'DEL FROM dw.carts WHERE day < DATE ''2024-01-01'';',7);
CREATE TABLE unified_tables (
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql,
    table_name TEXT NOT NULL,
    PRIMARY KEY (unified_sql_id, table_name)
) WITHOUT ROWID;
INSERT INTO unified_tables VALUES(1,'orders');
INSERT INTO unified_tables VALUES(2,'carts');
INSERT INTO unified_tables VALUES(3,'items');
INSERT INTO unified_tables VALUES(3,'orders');
INSERT INTO unified_tables VALUES(4,'dbo.orders');
INSERT INTO unified_tables VALUES(5,'carts');
INSERT INTO unified_tables VALUES(6,'dw.orders');
INSERT INTO unified_tables VALUES(7,'dw.carts');
CREATE TABLE unified_usage (
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql,
    user_name TEXT NOT NULL,
    department TEXT,
    executions INTEGER NOT NULL,
    cpu_time REAL,
    first_seen TEXT NOT NULL,
    last_seen TEXT NOT NULL,
    inserted_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
, elapsed_time REAL);
INSERT INTO unified_usage VALUES(1,'shop',NULL,2,NULL,'2024-03-01 09:00:00','2024-03-01 09:00:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(2,'batch',NULL,1,NULL,'2024-03-01 09:05:00','2024-03-01 09:05:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(3,'SHOP',NULL,2,NULL,'2024-03-01 09:00:00','2024-03-01 09:00:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(4,'CORP\shop',NULL,1,0.25,'2024-03-01 09:00:00','2024-03-01 09:00:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(5,'batch',NULL,1,0.0015000000000000000312,'2024-03-01 09:05:00','2024-03-01 09:05:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(6,'SHOP',NULL,1,1.25,'2024-03-13 09:00:00','2024-03-13 09:00:00','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
INSERT INTO unified_usage VALUES(7,'BATCH',NULL,1,1200.5,'2024-03-02 23:59:59','2024-03-02 23:59:59','2026-12-29 06:21:09','2026-12-29 06:21:09',NULL);
CREATE TABLE unified_users (user_id INTEGER PRIMARY KEY, user_name TEXT NOT NULL, department TEXT);
INSERT INTO unified_users VALUES(1,'shop',NULL);
INSERT INTO unified_users VALUES(2,'batch',NULL);
INSERT INTO unified_users VALUES(3,'SHOP',NULL);
INSERT INTO unified_users VALUES(4,'CORP\shop',NULL);
INSERT INTO unified_users VALUES(5,'BATCH',NULL);
CREATE TABLE unified_days (
    day INTEGER, unified_sql_id INTEGER, user_id INTEGER,
    executions INTEGER NOT NULL, timed INTEGER NOT NULL, microseconds REAL NOT NULL, clocked INTEGER NOT NULL DEFAULT 0, elapsed REAL NOT NULL DEFAULT 0, sql_id INTEGER,
    PRIMARY KEY (day, unified_sql_id, user_id)
) WITHOUT ROWID;
INSERT INTO unified_days VALUES(19783,1,1,2,0,0.0,0,0.0,1);
INSERT INTO unified_days VALUES(19783,2,2,1,0,0.0,0,0.0,2);
INSERT INTO unified_days VALUES(19783,3,3,2,0,0.0,0,0.0,3);
INSERT INTO unified_days VALUES(19783,4,4,1,1,250000.0,0,0.0,4);
INSERT INTO unified_days VALUES(19783,5,2,1,1,1500.0,0,0.0,5);
INSERT INTO unified_days VALUES(19784,7,5,1,1,1200500000.0,0,0.0,7);
INSERT INTO unified_days VALUES(19795,6,3,1,1,1250000.0,0,0.0,6);
CREATE TABLE unified_seen_executions (
    time INTEGER, digest INTEGER, copies INTEGER NOT NULL, PRIMARY KEY (time, digest)
) WITHOUT ROWID;
INSERT INTO unified_seen_executions VALUES(1709283600000000,549727891939940576,1);
INSERT INTO unified_seen_executions VALUES(1709283600000000,7434634990998244834,1);
INSERT INTO unified_seen_executions VALUES(1709283600100001,-3641774566230508305,1);
INSERT INTO unified_seen_executions VALUES(1709283600200000,323761423167367701,1);
INSERT INTO unified_seen_executions VALUES(1709283600317000,-2192994937911297946,1);
INSERT INTO unified_seen_executions VALUES(1709283600318000,5464428546521558987,1);
INSERT INTO unified_seen_executions VALUES(1709283900000000,-774937764115748201,1);
INSERT INTO unified_seen_executions VALUES(1709283900000000,3242499479895046528,1);
INSERT INTO unified_seen_executions VALUES(1709423999000000,-9176994503669447553,1);
INSERT INTO unified_seen_executions VALUES(1710320400000000,6206755618152442769,1);
CREATE TABLE unified_mentions (
    unified_sql_id INTEGER, name TEXT, is_certain INTEGER NOT NULL, PRIMARY KEY (unified_sql_id, name)
) WITHOUT ROWID;
INSERT INTO unified_mentions VALUES(1,'orders',1);
INSERT INTO unified_mentions VALUES(2,'carts',1);
INSERT INTO unified_mentions VALUES(3,'items',1);
INSERT INTO unified_mentions VALUES(3,'orders',1);
INSERT INTO unified_mentions VALUES(4,'dbo.orders',1);
INSERT INTO unified_mentions VALUES(5,'carts',1);
INSERT INTO unified_mentions VALUES(6,'dw.orders',1);
INSERT INTO unified_mentions VALUES(7,'dw.carts',1);
CREATE TABLE unified_catalog (table_name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE unified_departments (user_name TEXT PRIMARY KEY, department TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE unified_executions (
    query_id TEXT, time INTEGER NOT NULL, sql_id INTEGER NOT NULL, user_id INTEGER NOT NULL,
    cpu INTEGER, elapsed INTEGER
);
INSERT INTO unified_executions VALUES('4_2024-03-01T08:59:00',1709283600000000,1,1,NULL,NULL);
INSERT INTO unified_executions VALUES('3_2024-03-01T08:59:00',1709283600000000,1,1,NULL,NULL);
INSERT INTO unified_executions VALUES('6_2024-03-01T08:59:00',1709283900000000,2,2,NULL,NULL);
INSERT INTO unified_executions VALUES('81/2',1709283600100001,3,3,NULL,NULL);
INSERT INTO unified_executions VALUES('81/4',1709283600200000,3,3,NULL,NULL);
INSERT INTO unified_executions VALUES(NULL,1709283600317000,4,4,250000,NULL);
INSERT INTO unified_executions VALUES(NULL,1709283900000000,5,2,1500,NULL);
INSERT INTO unified_executions VALUES('307190000000000102',1709423999000000,7,5,1200500000,NULL);
INSERT INTO unified_executions VALUES('307190000000000101',1710320400000000,6,3,1250000,NULL);
CREATE TABLE unified_seen_texts (
    high INTEGER, low INTEGER, sql_id INTEGER NOT NULL, PRIMARY KEY (high, low)
) WITHOUT ROWID;
INSERT INTO unified_seen_texts VALUES(-6407596842962903776,2593752360756488997,5);
INSERT INTO unified_seen_texts VALUES(-5891789297848706724,-4136825556014368550,2);
INSERT INTO unified_seen_texts VALUES(-5054534107370551816,625030741650634005,3);
INSERT INTO unified_seen_texts VALUES(-570292484039740926,-5732433818553790304,4);
INSERT INTO unified_seen_texts VALUES(322651276380723266,-8485974573341023040,6);
INSERT INTO unified_seen_texts VALUES(1027849292973387540,-6124847734488902639,1);
INSERT INTO unified_seen_texts VALUES(3356230210805317507,-607812621598674690,7);
CREATE TABLE unified_changes (
    old_id INTEGER NOT NULL, old_pattern TEXT NOT NULL, unified_sql_id INTEGER NOT NULL,
    PRIMARY KEY (old_id, unified_sql_id)
) WITHOUT ROWID;
CREATE TABLE unified_handles (
    session TEXT, handle TEXT, user_name TEXT NOT NULL, statement TEXT NOT NULL,
    prepared_at INTEGER NOT NULL, used_at INTEGER NOT NULL, PRIMARY KEY (session, handle)
);
CREATE TABLE unified_ageing (
    first_day INTEGER, last_sql_id INTEGER NOT NULL, unlinked_sql_id INTEGER NOT NULL, unlinked_day INTEGER
);
INSERT INTO unified_ageing VALUES(NULL,0,0,NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('unified_sql',7);
CREATE UNIQUE INDEX unified_usage_key ON unified_usage (unified_sql_id, user_name, ifnull(department, ''));
CREATE INDEX unified_users_key ON unified_users (user_name);
CREATE VIEW unified_daily_usage AS
    SELECT date(day * 86400, 'unixepoch') AS day, unified_sql_id, user_name, department, executions,
           CASE WHEN timed > 0 THEN microseconds / 1e6 END AS cpu_time,
           CASE WHEN clocked > 0 THEN elapsed / 1e6 END AS elapsed_time
    FROM unified_days JOIN unified_users USING (user_id);
CREATE VIEW sql_queries AS
    SELECT query_id, sql_id, datetime(time / 1000000, 'unixepoch') AS time, user_name, department,
           cpu / 1e6 AS cpu_time, elapsed / 1e6 AS elapsed_time
    FROM unified_executions JOIN unified_users USING (user_id);
COMMIT;
