//! Writes new executions, and adds them to the totals and to the sums of their days.

use rusqlite::{Connection, Result};

use super::departments;
use crate::logs::{Cost, DAY, written_time};

/// A new execution, with the store's ids.
pub struct Usage<'a> {
    pub query_id: &'a str,
    pub text: i64,
    pub pattern: i64,
    /// An index into the batch's names.
    pub user: usize,
    pub time: i64,
    pub cost: Cost,
}

/// A user's id and department.
type User = (i64, Option<String>);

pub fn add(database: &Connection, names: &[&str], usage: &mut [Usage], now: i64) -> Result<()> {
    let mut users = vec![User::default(); names.len()];
    let mut insert =
        database.prepare_cached("INSERT INTO unified_executions VALUES (?, ?, ?, ?, ?, ?)")?;
    for it in &*usage {
        let user = &mut users[it.user];
        if user.0 == 0 {
            *user = departments::user(database, names[it.user])?;
        }
        let query_id = Some(it.query_id).filter(|id| !id.is_empty());
        insert.execute((
            query_id,
            it.time,
            it.text,
            user.0,
            it.cost.cpu,
            it.cost.elapsed,
        ))?;
    }

    let mut add = database.prepare_cached(
        "INSERT INTO unified_usage VALUES (?1, ?2, ?3, ?4, ?5 / 1e6, ?6, ?7, ?8, ?8, ?9 / 1e6)
         ON CONFLICT DO UPDATE SET
             executions = executions + ?4,
             cpu_time = iif(?5 IS NULL, cpu_time, CAST(ifnull(cpu_time, 0) * 1e6 + ?5 + 0.5 AS INTEGER) / 1e6),
             elapsed_time = iif(?9 IS NULL, elapsed_time, CAST(ifnull(elapsed_time, 0) * 1e6 + ?9 + 0.5 AS INTEGER) / 1e6),
             first_seen = min(first_seen, ?6), last_seen = max(last_seen, ?7), updated_at = ?8",
    )?;
    let now = written_time(now);
    usage.sort_unstable_by_key(|it| (it.pattern, it.user, it.time));
    for group in usage.chunk_by(|a, b| (a.pattern, a.user) == (b.pattern, b.user)) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let [cpu, elapsed] = sums(group).map(|(count, sum)| (count > 0).then_some(sum));
        add.execute((
            first.pattern,
            names[first.user],
            &users[first.user].1,
            group.len() as i64,
            cpu,
            written_time(first.time),
            written_time(last.time),
            &now,
            elapsed,
        ))?;
    }

    let mut add = database.prepare_cached(
        "INSERT INTO unified_days VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
         ON CONFLICT DO UPDATE SET
             executions = executions + ?4, timed = timed + ?5, microseconds = microseconds + ?6,
             clocked = clocked + ?7, elapsed = elapsed + ?8, sql_id = ?9",
    )?;
    let key = |it: &Usage| (it.time.div_euclid(DAY), it.pattern, users[it.user].0);
    usage.sort_unstable_by_key(key);
    for group in usage.chunk_by(|a, b| key(a) == key(b)) {
        let ((day, pattern, user), [cpu, elapsed]) = (key(&group[0]), sums(group));
        let slowest = group
            .iter()
            .max_by_key(|it| (it.cost.elapsed.or(it.cost.cpu), it.time));
        let (count, example) = (group.len() as i64, slowest.map(|it| it.text));
        add.execute((
            day, pattern, user, count, cpu.0, cpu.1, elapsed.0, elapsed.1, example,
        ))?;
    }
    Ok(())
}

/// For CPU and elapsed time, how many executions have it, and its microseconds, which a float adds exactly.
fn sums(group: &[Usage]) -> [(i64, f64); 2] {
    let sum = |part: fn(&Usage) -> Option<i64>| {
        let times = group.iter().filter_map(part);
        times.fold((0, 0.0), |(count, sum), time| {
            (count + 1, sum + time as f64)
        })
    };
    [sum(|it| it.cost.cpu), sum(|it| it.cost.elapsed)]
}
