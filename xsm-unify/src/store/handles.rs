//! Keeps prepared statements from one run to the next.

use rusqlite::{Connection, Result};

use crate::logs::{Handles, Prepared};

pub fn stored(database: &Connection) -> Result<Handles> {
    let mut select = database.prepare("SELECT * FROM unified_handles")?;
    let rows = select.query_map((), |row| {
        let prepared = Prepared {
            user: row.get(2)?,
            statement: row.get(3)?,
            prepared_at: row.get(4)?,
            used_at: row.get(5)?,
        };
        Ok(((row.get(0)?, row.get(1)?), prepared))
    })?;
    let mut handles = Handles::default();
    handles.others = rows.collect::<Result<_>>()?;
    Ok(handles)
}

pub fn save(database: &Connection, handles: &Handles) -> Result<()> {
    if stored(database)?.others == handles.others {
        return Ok(());
    }
    database.execute_batch("DELETE FROM unified_handles")?;
    let mut insert = database.prepare("INSERT INTO unified_handles VALUES (?, ?, ?, ?, ?, ?)")?;
    for ((session, handle), it) in &handles.others {
        insert.execute((
            session,
            handle,
            &it.user,
            &it.statement,
            it.prepared_at,
            it.used_at,
        ))?;
    }
    Ok(())
}
