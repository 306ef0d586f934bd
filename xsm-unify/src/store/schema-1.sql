CREATE TABLE unified_versions (store INTEGER NOT NULL, rules INTEGER NOT NULL);

CREATE TABLE unified_sql (
    unified_sql_id INTEGER PRIMARY KEY AUTOINCREMENT,
    pattern TEXT NOT NULL UNIQUE
);
CREATE TABLE sql_texts (
    sql_id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql
);
CREATE TABLE unified_tables (
    unified_sql_id INTEGER NOT NULL REFERENCES unified_sql,
    table_name TEXT NOT NULL,
    PRIMARY KEY (unified_sql_id, table_name)
) WITHOUT ROWID;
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
CREATE UNIQUE INDEX unified_usage_key ON unified_usage (unified_sql_id, user_name, ifnull(department, ''));

-- A user in one department.
CREATE TABLE unified_users (user_id INTEGER PRIMARY KEY, user_name TEXT NOT NULL, department TEXT);
CREATE INDEX unified_users_key ON unified_users (user_name);
-- Days count from 1970. `timed` executions are those with a CPU time.
CREATE TABLE unified_days (
    day INTEGER, unified_sql_id INTEGER, user_id INTEGER,
    executions INTEGER NOT NULL, timed INTEGER NOT NULL, microseconds REAL NOT NULL,
    PRIMARY KEY (day, unified_sql_id, user_id)
) WITHOUT ROWID;
CREATE VIEW unified_daily_usage AS
    SELECT date(day * 86400, 'unixepoch') AS day, unified_sql_id, user_name, department, executions,
           CASE WHEN timed > 0 THEN microseconds / 1e6 END AS cpu_time
    FROM unified_days JOIN unified_users USING (user_id);

-- What has been counted. The time comes first so that a night's rows lie together.
CREATE TABLE unified_seen_executions (
    time INTEGER, digest INTEGER, copies INTEGER NOT NULL, PRIMARY KEY (time, digest)
) WITHOUT ROWID;
CREATE TABLE unified_seen_texts (high INTEGER, low INTEGER, PRIMARY KEY (high, low)) WITHOUT ROWID;

-- Names as the statements have them, so that a new catalog can settle them again.
CREATE TABLE unified_mentions (
    unified_sql_id INTEGER, name TEXT, is_certain INTEGER NOT NULL, PRIMARY KEY (unified_sql_id, name)
) WITHOUT ROWID;
CREATE TABLE unified_catalog (table_name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE unified_departments (user_name TEXT PRIMARY KEY, department TEXT NOT NULL) WITHOUT ROWID;
