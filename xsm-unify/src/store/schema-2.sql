-- From version 1 of the store to version 2. A new store takes both steps.
ALTER TABLE unified_usage ADD COLUMN elapsed_time REAL;

-- `clocked` executions are those with an elapsed time. `sql_id` is the text of a slow one.
ALTER TABLE unified_days ADD COLUMN clocked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE unified_days ADD COLUMN elapsed REAL NOT NULL DEFAULT 0;
ALTER TABLE unified_days ADD COLUMN sql_id INTEGER;
DROP VIEW IF EXISTS unified_daily_usage;
CREATE VIEW unified_daily_usage AS
    SELECT date(day * 86400, 'unixepoch') AS day, unified_sql_id, user_name, department, executions,
           CASE WHEN timed > 0 THEN microseconds / 1e6 END AS cpu_time,
           CASE WHEN clocked > 0 THEN elapsed / 1e6 END AS elapsed_time
    FROM unified_days JOIN unified_users USING (user_id);

-- Times are in microseconds. It has no index, so that a load only appends.
CREATE TABLE unified_executions (
    query_id TEXT, time INTEGER NOT NULL, sql_id INTEGER NOT NULL, user_id INTEGER NOT NULL,
    cpu INTEGER, elapsed INTEGER
);
CREATE VIEW sql_queries AS
    SELECT query_id, sql_id, datetime(time / 1000000, 'unixepoch') AS time, user_name, department,
           cpu / 1e6 AS cpu_time, elapsed / 1e6 AS elapsed_time
    FROM unified_executions JOIN unified_users USING (user_id);

DROP TABLE unified_seen_texts;
CREATE TABLE unified_seen_texts (
    high INTEGER, low INTEGER, sql_id INTEGER NOT NULL, PRIMARY KEY (high, low)
) WITHOUT ROWID;

-- Where the texts of a pattern went when the rules changed.
CREATE TABLE unified_changes (
    old_id INTEGER NOT NULL, old_pattern TEXT NOT NULL, unified_sql_id INTEGER NOT NULL,
    PRIMARY KEY (old_id, unified_sql_id)
) WITHOUT ROWID;

CREATE TABLE unified_handles (
    session TEXT, handle TEXT, user_name TEXT NOT NULL, statement TEXT NOT NULL,
    prepared_at INTEGER NOT NULL, used_at INTEGER NOT NULL, PRIMARY KEY (session, handle)
);

-- One row. Days before `first_day` are forgotten, and no text gets an id up to `last_sql_id` again.
-- Texts up to `unlinked_sql_id` ran, up to `unlinked_day`, before executions were kept.
CREATE TABLE unified_ageing (
    first_day INTEGER, last_sql_id INTEGER NOT NULL, unlinked_sql_id INTEGER NOT NULL, unlinked_day INTEGER
);
INSERT INTO unified_ageing
    VALUES (NULL, 0, (SELECT ifnull(max(sql_id), 0) FROM sql_texts), (SELECT max(day) FROM unified_days));
