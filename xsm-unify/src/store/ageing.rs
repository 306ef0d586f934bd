//! Forgets old details and old days. Patterns and their totals stay.

use rusqlite::{Connection, Result};

use crate::logs::DAY;

/// The first of the last `days` days. They end with the store's latest usage, so that a store of old
/// logs is not emptied, but no later than today, so that one wrong date does not empty it either.
fn first_day(database: &Connection, days: usize, now: i64) -> Result<Option<i64>> {
    let select = "SELECT max(day) FROM unified_days WHERE day <= ?";
    let latest: Option<i64> = database.query_row(select, [now / DAY + 1], |row| row.get(0))?;
    let days = i64::from(i32::try_from(days.max(1)).unwrap_or(i32::MAX));
    Ok(latest.map(|latest| latest - days + 1))
}

/// Each pattern keeps its newest text, as an example and for a later change of the rules.
pub fn keep_details(database: &Connection, days: usize, now: i64) -> Result<()> {
    let Some(first) = first_day(database, days, now)? else {
        return Ok(());
    };
    let executions = "DELETE FROM unified_executions WHERE time < ?";
    let unlinked =
        "UPDATE unified_ageing SET unlinked_sql_id = 0, unlinked_day = NULL WHERE unlinked_day < ?";
    let forgotten = database.execute(executions, [first.saturating_mul(DAY)])?
        + database.execute(unlinked, [first])?;
    if forgotten == 0 {
        return Ok(());
    }
    database.execute_batch(
        "UPDATE unified_ageing SET last_sql_id = max(last_sql_id, (SELECT ifnull(max(sql_id), 0) FROM sql_texts));
         DELETE FROM sql_texts
         WHERE sql_id > (SELECT unlinked_sql_id FROM unified_ageing)
           AND sql_id NOT IN (SELECT sql_id FROM unified_executions)
           AND sql_id NOT IN (SELECT max(sql_id) FROM sql_texts GROUP BY unified_sql_id);
         DELETE FROM unified_seen_texts WHERE sql_id NOT IN (SELECT sql_id FROM sql_texts)",
    )
}

/// The digests go too, so no execution of those days can be loaded afterwards.
pub fn keep_sums(database: &Connection, days: usize, now: i64) -> Result<()> {
    let Some(first) = first_day(database, days, now)? else {
        return Ok(());
    };
    keep_details(database, days, now)?;
    if database.execute("DELETE FROM unified_days WHERE day < ?", [first])? > 0 {
        // An execution with no time has 0 here.
        let digests = "DELETE FROM unified_seen_executions WHERE time < ? AND time != 0";
        database.execute(digests, [first.saturating_mul(DAY)])?;
        database.execute("UPDATE unified_ageing SET first_day = ?", [first])?;
    }
    Ok(())
}
