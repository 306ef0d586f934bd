//! Which department each user is in. Usage stays with the department that it was loaded under.

use std::collections::HashMap;
use std::io::Read;

use rusqlite::{Connection, OptionalExtension};

use super::list;
use crate::Result;
use crate::composed;

const USER: &[&str] = &[
    "user",
    "user_name",
    "login",
    "login_name",
    "db_user",
    "account",
    "user_id",
    "name",
];
const DEPARTMENT: &[&str] = &["department", "department_name", "dept", "team"];

/// Each department, by its user's name in lower case.
pub fn read(csv: &mut dyn Read, encoding: Option<&str>) -> Result<HashMap<String, String>> {
    let mut departments = HashMap::new();
    for (row, [user, department]) in list::read(
        csv,
        encoding,
        "the columns user and department",
        [USER, DEPARTMENT],
        2,
    )? {
        if user.is_empty() || department.is_empty() {
            continue;
        }
        let earlier = departments
            .entry(composed(&user).to_lowercase())
            .or_insert_with(|| department.clone());
        if *earlier != department {
            return Err(row
                .fault(format!(
                    "this user is in both {earlier:?} and {department:?}"
                ))
                .with_value(user));
        }
    }
    Ok(departments)
}

/// Adds to the stored map, and fills in the usage that had no department.
pub fn save(database: &Connection, departments: &HashMap<String, String>) -> rusqlite::Result<()> {
    let mut replace = database.prepare("REPLACE INTO unified_departments VALUES (?, ?)")?;
    for pair in departments {
        replace.execute(pair)?;
    }
    let mut select =
        database.prepare("SELECT user_name FROM unified_users WHERE department IS NULL")?;
    let mut fill =
        database.prepare("UPDATE unified_users SET department = ?2 WHERE user_name = ?1")?;
    let mut filled = 0;
    for name in select
        .query_map((), |row| row.get(0))?
        .collect::<rusqlite::Result<Vec<String>>>()?
    {
        if let Some(department) = department(database, &name)? {
            filled += fill.execute((name, department))?;
        }
    }
    if filled > 0 {
        database.execute_batch(
            "UPDATE unified_usage
             SET department = (SELECT department FROM unified_users WHERE user_name = unified_usage.user_name)
             WHERE department IS NULL",
        )?;
    }
    Ok(())
}

/// The id and the department under which a user's executions go now.
pub fn user(database: &Connection, name: &str) -> rusqlite::Result<(i64, Option<String>)> {
    let department = department(database, name)?;
    let mut select = database.prepare_cached(
        "SELECT user_id FROM unified_users WHERE user_name = ? AND department IS ?",
    )?;
    let id = match select
        .query_row((name, &department), |row| row.get(0))
        .optional()?
    {
        Some(id) => id,
        None => database
            .prepare_cached("INSERT INTO unified_users VALUES (NULL, ?, ?)")?
            .insert((name, &department))?,
    };
    Ok((id, department))
}

/// A Windows login is also looked up without its domain.
fn department(database: &Connection, user: &str) -> rusqlite::Result<Option<String>> {
    let user = composed(user).to_lowercase();
    let mut select = database
        .prepare_cached("SELECT department FROM unified_departments WHERE user_name IN (?1, ?2) ORDER BY user_name = ?1 DESC")?;
    select
        .query_row((&user, user.rsplit('\\').next()), |row| row.get(0))
        .optional()
}
