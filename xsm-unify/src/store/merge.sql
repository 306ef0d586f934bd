-- Gives the texts in `moves` their patterns, and adds the usage of a pattern that has joined another.
UPDATE sql_texts SET unified_sql_id = unified_sql.unified_sql_id
    FROM moves JOIN unified_sql USING (pattern) WHERE moves.sql_id = sql_texts.sql_id;

CREATE TEMP TABLE merged (old_id INTEGER PRIMARY KEY, new_id INTEGER);
INSERT INTO merged
    SELECT old_id, unified_sql_id FROM unified_changes JOIN old USING (old_id)
    WHERE is_whole AND old_id != unified_sql_id;

INSERT INTO unified_usage
    SELECT new_id, user_name, department, executions, cpu_time, first_seen, last_seen, inserted_at,
           updated_at, NULL
    FROM merged JOIN unified_usage ON unified_sql_id = old_id WHERE true
    ON CONFLICT DO UPDATE SET
        executions = executions + excluded.executions,
        cpu_time = coalesce(round(cpu_time + excluded.cpu_time, 6), cpu_time, excluded.cpu_time),
        first_seen = min(first_seen, excluded.first_seen), last_seen = max(last_seen, excluded.last_seen),
        inserted_at = min(inserted_at, excluded.inserted_at), updated_at = max(updated_at, excluded.updated_at);
DELETE FROM unified_usage WHERE unified_sql_id IN (SELECT old_id FROM merged);

INSERT INTO unified_days (day, unified_sql_id, user_id, executions, timed, microseconds)
    SELECT day, new_id, user_id, executions, timed, microseconds
    FROM unified_days CROSS JOIN merged ON unified_sql_id = old_id WHERE true
    ON CONFLICT DO UPDATE SET
        executions = executions + excluded.executions, timed = timed + excluded.timed,
        microseconds = microseconds + excluded.microseconds;
DELETE FROM unified_days WHERE unified_sql_id IN (SELECT old_id FROM merged);
