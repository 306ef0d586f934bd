PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE unified_versions (store INTEGER NOT NULL, rules INTEGER NOT NULL);
INSERT INTO unified_versions VALUES(1,1);
CREATE TABLE unified_sql (
    unified_sql_id INTEGER PRIMARY KEY AUTOINCREMENT,
    pattern TEXT NOT NULL UNIQUE
);
INSERT INTO unified_sql VALUES(1,'select * from orders where id = %');
INSERT INTO unified_sql VALUES(2,'delete from audit where age > %');
INSERT INTO unified_sql VALUES(3,'exec sp_execute %, %');
INSERT INTO unified_sql VALUES(4,'exec sp_unprepare %');
INSERT INTO unified_sql VALUES(5,'exec sp_reset_connection');
INSERT INTO unified_sql VALUES(6,'exec sp_cursorprepare @p1 output, %, %, %');
INSERT INTO unified_sql VALUES(7,'select a from dw.steady where d = %');
INSERT INTO unified_sql VALUES(8,'select b');
INSERT INTO unified_sql VALUES(9,'select b from dw.joined where d = %');
INSERT INTO unified_sql VALUES(10,'select c from dw.cafe ́ s');
INSERT INTO unified_sql VALUES(11,'select d');
INSERT INTO unified_sql VALUES(12,'select e from dw.steady where f = %');
INSERT INTO unified_sql VALUES(13,'');
INSERT INTO unified_sql VALUES(14,'select a');
CREATE TABLE sql_texts (
    sql_id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql
);
INSERT INTO sql_texts VALUES(1,replace('declare @p1 int\nset @p1=1\nexec sp_prepexec @p1 output,N''@P0 int'',N''SELECT * FROM orders WHERE id = @P0'',7\nselect @p1','\n',char(10)),1);
INSERT INTO sql_texts VALUES(2,replace('declare @p1 int\nset @p1=2\nexec sp_prepexec @p1 output,N''@P0 int'',N''DELETE FROM audit WHERE age > @P0'',7\nselect @p1','\n',char(10)),2);
INSERT INTO sql_texts VALUES(3,'exec sp_execute 1,8',3);
INSERT INTO sql_texts VALUES(4,'exec sp_execute 1,9',3);
INSERT INTO sql_texts VALUES(5,'exec sp_execute 2,9',3);
INSERT INTO sql_texts VALUES(6,'exec sp_execute 2,10',3);
INSERT INTO sql_texts VALUES(7,'exec sp_unprepare 1',4);
INSERT INTO sql_texts VALUES(8,'exec sp_reset_connection',5);
INSERT INTO sql_texts VALUES(9,'exec sp_cursorprepare @p1 output,NULL,N''SELECT [g] FROM carts'',1',6);
INSERT INTO sql_texts VALUES(10,'SEL a FROM dw.steady WHERE d = 1',7);
INSERT INTO sql_texts VALUES(11,replace('SEL b -- why\rFROM dw.joined WHERE d = 1','\r',char(13)),8);
INSERT INTO sql_texts VALUES(12,'SEL b FROM dw.joined WHERE d = 2',9);
INSERT INTO sql_texts VALUES(13,'SEL c FROM dw.cafés',10);
INSERT INTO sql_texts VALUES(14,'SEL d',11);
INSERT INTO sql_texts VALUES(15,replace('SEL d -- why\rFROM dw.parted','\r',char(13)),11);
INSERT INTO sql_texts VALUES(16,replace('SEL e\rFROM dw.steady WHERE f = ''é''','\r',char(13)),12);
INSERT INTO sql_texts VALUES(17,replace('-- daily sales\rSELECT a FROM dw.sales WHERE d = 1;','\r',char(13)),13);
INSERT INTO sql_texts VALUES(18,replace('-- stock\rDELETE FROM dw.stock WHERE d = 2;','\r',char(13)),13);
INSERT INTO sql_texts VALUES(19,replace('SELECT a -- the key\rFROM dw.orders WHERE d = 3;','\r',char(13)),14);
INSERT INTO sql_texts VALUES(20,replace('SELECT a -- the key\rFROM dw.customers WHERE x = ''y'';','\r',char(13)),14);
CREATE TABLE unified_tables (
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql,
    table_name TEXT NOT NULL,
    PRIMARY KEY (unified_sql_id, table_name)
) WITHOUT ROWID;
INSERT INTO unified_tables VALUES(1,'orders');
INSERT INTO unified_tables VALUES(2,'audit');
INSERT INTO unified_tables VALUES(7,'dw.steady');
INSERT INTO unified_tables VALUES(9,'dw.joined');
INSERT INTO unified_tables VALUES(12,'dw.steady');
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
);
INSERT INTO unified_usage VALUES(1,'app',NULL,1,0.0010000000000000000208,'2024-01-31 09:00:00','2024-01-31 09:00:00','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(2,'app',NULL,1,0.9000000000000000222,'2024-01-31 09:00:02','2024-01-31 09:00:02','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(3,'app',NULL,4,1.8020000000000000461,'2024-01-31 09:00:04','2024-01-31 09:00:10','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(4,'app',NULL,1,0.0,'2024-01-31 09:00:12','2024-01-31 09:00:12','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(5,'app',NULL,1,0.0,'2024-01-31 09:00:14','2024-01-31 09:00:14','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(6,'',NULL,1,NULL,'2024-01-31 11:00:00','2024-01-31 11:00:00','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(7,'René','Sales',1,1.0,'2024-01-31 10:00:01','2024-01-31 10:00:01','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(8,'René','Sales',1,2.0,'2024-01-31 10:00:02','2024-01-31 10:00:02','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(9,'René','Sales',1,4.0,'2024-01-31 10:00:03','2024-01-31 10:00:03','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(10,'René','Sales',1,8.0,'2024-01-31 10:00:04','2024-01-31 10:00:04','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(11,'René','Sales',2,48.0,'2024-01-31 10:00:05','2024-01-31 10:00:06','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(12,'René','Sales',1,64.0,'2024-01-31 10:00:07','2024-01-31 10:00:07','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(13,'ETL',NULL,2,3.0,'2024-01-31 09:00:00','2024-01-31 09:00:01','2026-12-29 06:17:34','2026-12-29 06:17:34');
INSERT INTO unified_usage VALUES(14,'ETL',NULL,2,3.0,'2024-01-31 09:00:02','2024-01-31 09:00:03','2026-12-29 06:17:34','2026-12-29 06:17:34');
CREATE TABLE unified_users (user_id INTEGER PRIMARY KEY, user_name TEXT NOT NULL, department TEXT);
INSERT INTO unified_users VALUES(1,'app',NULL);
INSERT INTO unified_users VALUES(2,'',NULL);
INSERT INTO unified_users VALUES(3,'René','Sales');
INSERT INTO unified_users VALUES(4,'ETL',NULL);
CREATE TABLE unified_days (
    day INTEGER, unified_sql_id INTEGER, user_id INTEGER,
    executions INTEGER NOT NULL, timed INTEGER NOT NULL, microseconds REAL NOT NULL,
    PRIMARY KEY (day, unified_sql_id, user_id)
) WITHOUT ROWID;
INSERT INTO unified_days VALUES(19753,1,1,1,1,1000.0);
INSERT INTO unified_days VALUES(19753,2,1,1,1,900000.0);
INSERT INTO unified_days VALUES(19753,3,1,4,4,1802000.0);
INSERT INTO unified_days VALUES(19753,4,1,1,1,0.0);
INSERT INTO unified_days VALUES(19753,5,1,1,1,0.0);
INSERT INTO unified_days VALUES(19753,6,2,1,0,0.0);
INSERT INTO unified_days VALUES(19753,7,3,1,1,1000000.0);
INSERT INTO unified_days VALUES(19753,8,3,1,1,2000000.0);
INSERT INTO unified_days VALUES(19753,9,3,1,1,4000000.0);
INSERT INTO unified_days VALUES(19753,10,3,1,1,8000000.0);
INSERT INTO unified_days VALUES(19753,11,3,2,2,48000000.0);
INSERT INTO unified_days VALUES(19753,12,3,1,1,64000000.0);
INSERT INTO unified_days VALUES(19753,13,4,2,2,3000000.0);
INSERT INTO unified_days VALUES(19753,14,4,2,2,3000000.0);
CREATE TABLE unified_seen_executions (
    time INTEGER, digest INTEGER, copies INTEGER NOT NULL, PRIMARY KEY (time, digest)
) WITHOUT ROWID;
INSERT INTO unified_seen_executions VALUES(1706691600000000,-3643806733484931976,1);
INSERT INTO unified_seen_executions VALUES(1706691600000000,1956930233777379060,1);
INSERT INTO unified_seen_executions VALUES(1706691601000000,-3901876929332257383,1);
INSERT INTO unified_seen_executions VALUES(1706691602000000,-8666611623826786217,1);
INSERT INTO unified_seen_executions VALUES(1706691602000000,2165041956187300574,1);
INSERT INTO unified_seen_executions VALUES(1706691603000000,4053043143100095857,1);
INSERT INTO unified_seen_executions VALUES(1706691604000000,1697440658629293662,1);
INSERT INTO unified_seen_executions VALUES(1706691606000000,-5665303328468678066,1);
INSERT INTO unified_seen_executions VALUES(1706691608000000,8607979446849693369,1);
INSERT INTO unified_seen_executions VALUES(1706691610000000,5159867775538378296,1);
INSERT INTO unified_seen_executions VALUES(1706691612000000,857358109197671601,1);
INSERT INTO unified_seen_executions VALUES(1706691614000000,4075365092670373344,1);
INSERT INTO unified_seen_executions VALUES(1706695201000000,-1149891891057460459,1);
INSERT INTO unified_seen_executions VALUES(1706695202000000,8426526346653734413,1);
INSERT INTO unified_seen_executions VALUES(1706695203000000,-7757239867366205510,1);
INSERT INTO unified_seen_executions VALUES(1706695204000000,7673948496892026263,1);
INSERT INTO unified_seen_executions VALUES(1706695205000000,2244792696487873611,1);
INSERT INTO unified_seen_executions VALUES(1706695206000000,-651260059201218634,1);
INSERT INTO unified_seen_executions VALUES(1706695207000000,-817432592074730645,1);
INSERT INTO unified_seen_executions VALUES(1706698800000000,779864976068166752,1);
CREATE TABLE unified_seen_texts (high INTEGER, low INTEGER, PRIMARY KEY (high, low)) WITHOUT ROWID;
INSERT INTO unified_seen_texts VALUES(-8485315516772320152,-2011912801517169428);
INSERT INTO unified_seen_texts VALUES(-7360429032145534585,4014719668919660258);
INSERT INTO unified_seen_texts VALUES(-7307173792625664128,2084900902144546469);
INSERT INTO unified_seen_texts VALUES(-7266063804819116139,3182149537188310034);
INSERT INTO unified_seen_texts VALUES(-7085578303761583614,153081973664794257);
INSERT INTO unified_seen_texts VALUES(-6666922534044341796,4085263205505274186);
INSERT INTO unified_seen_texts VALUES(-3538985570748153604,1247947141691045225);
INSERT INTO unified_seen_texts VALUES(-2809532607644669379,-454646056674901218);
INSERT INTO unified_seen_texts VALUES(-2747935421819882222,8124909424260091986);
INSERT INTO unified_seen_texts VALUES(-1520866948028763623,-4783948965051703306);
INSERT INTO unified_seen_texts VALUES(-251135188322597526,-7599953915163088434);
INSERT INTO unified_seen_texts VALUES(276855783674254219,4449343687259054278);
INSERT INTO unified_seen_texts VALUES(862734994517238887,-8667031213659058616);
INSERT INTO unified_seen_texts VALUES(1881526807916745538,-5640463139815503777);
INSERT INTO unified_seen_texts VALUES(3160868097491667688,5820846487819688429);
INSERT INTO unified_seen_texts VALUES(3818005230686414621,-3089855585875939464);
INSERT INTO unified_seen_texts VALUES(4604885246523283287,1522125458785740858);
INSERT INTO unified_seen_texts VALUES(8018270791952856741,2282270164516613343);
INSERT INTO unified_seen_texts VALUES(8575113296343406422,132090847172517554);
INSERT INTO unified_seen_texts VALUES(8702890291031615414,-8247279287105424290);
CREATE TABLE unified_mentions (
    unified_sql_id INTEGER, name TEXT, is_certain INTEGER NOT NULL, PRIMARY KEY (unified_sql_id, name)
) WITHOUT ROWID;
INSERT INTO unified_mentions VALUES(1,'orders',1);
INSERT INTO unified_mentions VALUES(2,'audit',1);
INSERT INTO unified_mentions VALUES(7,'dw.steady',1);
INSERT INTO unified_mentions VALUES(9,'dw.joined',1);
INSERT INTO unified_mentions VALUES(10,'dw.cafe',0);
INSERT INTO unified_mentions VALUES(12,'dw.steady',1);
CREATE TABLE unified_catalog (table_name TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO unified_catalog VALUES('dw.cafés');
INSERT INTO unified_catalog VALUES('dw.joined');
CREATE TABLE unified_departments (user_name TEXT PRIMARY KEY, department TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO unified_departments VALUES('rené','Sales');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('unified_sql',14);
CREATE UNIQUE INDEX unified_usage_key ON unified_usage (unified_sql_id, user_name, ifnull(department, ''));
CREATE INDEX unified_users_key ON unified_users (user_name);
CREATE VIEW unified_daily_usage AS
    SELECT date(day * 86400, 'unixepoch') AS day, unified_sql_id, user_name, department, executions,
           CASE WHEN timed > 0 THEN microseconds / 1e6 END AS cpu_time
    FROM unified_days JOIN unified_users USING (user_id);
COMMIT;
