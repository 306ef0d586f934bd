//! Makes a store, or brings an earlier one up to date within the run's transaction.

use rusqlite::{Connection, OptionalExtension, Result};

use super::Catalog;
use super::write::text_key;
use crate::digest::digest;
use crate::sql::{Mentions, Rules, may_differ, revised};
use crate::{Dialect, Pattern, composed};

/// Of the store, and of its pattern rules.
pub const LATEST: (i64, i64) = (2, Rules::LATEST as i64);
pub const FIRST: (i64, i64) = (1, Rules::First as i64);

/// A database that is no store yet becomes one.
pub fn versions(database: &Connection) -> Result<(i64, i64)> {
    if !database.table_exists(None, "unified_versions")? {
        database.execute_batch(include_str!("schema-1.sql"))?;
        database.execute("INSERT INTO unified_versions VALUES (?, ?)", FIRST)?;
    }
    database.query_row("SELECT store, rules FROM unified_versions", (), |row| {
        Ok((row.get(0)?, row.get(1)?))
    })
}

/// Gives a warning if some pattern has changed.
pub fn from_first(database: &Connection) -> Result<Option<String>> {
    database.execute_batch(include_str!("schema-2.sql"))?;
    compose_departments(database)?;
    let catalog = Catalog::stored(database)?;
    find_moves(database)?;
    let warning = move_patterns(database, &catalog)?;
    index_texts(database)?;
    catalog.save(database)?;
    database.execute("UPDATE unified_versions SET store = ?, rules = ?", LATEST)?;
    Ok(warning)
}

fn compose_departments(database: &Connection) -> Result<()> {
    let mut select = database.prepare("SELECT user_name FROM unified_departments")?;
    let names: Result<Vec<String>> = select.query_map((), |row| row.get(0))?.collect();
    let mut rename = database
        .prepare("UPDATE OR IGNORE unified_departments SET user_name = ? WHERE user_name = ?")?;
    for name in names? {
        rename.execute((composed(&name), &name))?;
    }
    Ok(())
}

/// Lists in `moves` the texts whose pattern is now another.
fn find_moves(database: &Connection) -> Result<()> {
    database.execute_batch(
        "CREATE TEMP TABLE moves (sql_id INTEGER PRIMARY KEY, old_id INTEGER, pattern TEXT, dialect)",
    )?;
    let mut insert = database.prepare("INSERT INTO moves VALUES (?, ?, ?, ?)")?;
    let mut pattern_of =
        database.prepare("SELECT pattern FROM unified_sql WHERE unified_sql_id = ?")?;
    let mut select = database.prepare("SELECT sql_id, text, unified_sql_id FROM sql_texts")?;
    let mut rows = select.query(())?;
    while let Some(row) = rows.next()? {
        let (text, old_id): (_, i64) = (row.get_ref(1)?.as_str()?, row.get(2)?);
        if may_differ(text)
            && let Some(old) = pattern_of
                .query_row([old_id], |row| row.get::<_, String>(0))
                .optional()?
            && let Some(new) = revised(text, &old)
        {
            let dialect = Dialect::ALL.iter().position(|&it| it == new.dialect);
            let dialect = dialect.unwrap_or_default() as u8;
            insert.execute((row.get::<_, i64>(0)?, old_id, new.to_string(), dialect))?;
        }
    }
    Ok(())
}

/// A pattern whose texts all go one way keeps its id, or joins the pattern that is there already.
/// One whose texts part keeps its usage, since the store cannot tell which text that came from.
fn move_patterns(database: &Connection, catalog: &Catalog) -> Result<Option<String>> {
    database.execute_batch(
        "CREATE TEMP TABLE old (old_id INTEGER PRIMARY KEY, old_pattern, is_whole);
         INSERT INTO old
             SELECT old_id, unified_sql.pattern, count(DISTINCT moves.pattern) = 1
             FROM moves JOIN unified_sql ON unified_sql_id = old_id GROUP BY old_id;
         UPDATE old SET is_whole = 0 WHERE old_id IN
             (SELECT unified_sql_id FROM sql_texts WHERE sql_id NOT IN (SELECT sql_id FROM moves));
         DELETE FROM unified_sql WHERE unified_sql_id IN (SELECT old_id FROM old WHERE is_whole);
         DELETE FROM unified_mentions WHERE unified_sql_id IN (SELECT old_id FROM old WHERE is_whole);
         DELETE FROM unified_tables WHERE unified_sql_id IN (SELECT old_id FROM old WHERE is_whole);",
    )?;
    let mut select = database.prepare(
        "SELECT old_id, old_pattern, is_whole, pattern, dialect, text, min(sql_id)
         FROM moves JOIN old USING (old_id) JOIN sql_texts USING (sql_id)
         GROUP BY old_id, pattern ORDER BY is_whole DESC, old_id, 7",
    )?;
    let mut find = database.prepare("SELECT unified_sql_id FROM unified_sql WHERE pattern = ?")?;
    let mut insert = database.prepare("INSERT INTO unified_sql VALUES (?, ?)")?;
    let mut record = database.prepare("INSERT INTO unified_changes VALUES (?, ?, ?)")?;
    let mut rows = select.query(())?;
    while let Some(row) = rows.next()? {
        let (old_id, is_whole, pattern): (i64, bool, String) =
            (row.get(0)?, row.get(2)?, row.get(3)?);
        let id = match find.query_row([&pattern], |row| row.get(0)).optional()? {
            Some(id) => id,
            None => {
                let id = insert.insert((is_whole.then_some(old_id), &pattern))?;
                let dialect = Dialect::ALL[usize::from(row.get::<_, u8>(4)?)];
                let mentions = Mentions::of(&Pattern::new(row.get_ref(5)?.as_str()?, dialect));
                catalog.add_mentions(database, id, &mentions)?;
                id
            }
        };
        record.execute((old_id, row.get_ref(1)?.as_str()?, id))?;
    }
    database.execute_batch(include_str!("merge.sql"))?;
    let [all, merged, split]: [i64; 3] = database.query_row(
        "SELECT count(*), (SELECT count(*) FROM merged), count(*) FILTER (WHERE NOT is_whole) FROM old",
        (),
        |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]),
    )?;
    database.execute_batch("DROP TABLE temp.moves; DROP TABLE temp.old; DROP TABLE temp.merged")?;
    Ok((all > 0).then(|| {
        format!(
            "the pattern rules have changed. Patterns corrected under their ids: {}; joined with \
             another: {merged}; split, with their usage so far left under the old id: {split}. The \
             table unified_changes lists them",
            all - merged - split
        )
    }))
}

/// Sorted first, so that each page of the index is written once.
fn index_texts(database: &Connection) -> Result<()> {
    database.execute_batch("CREATE TEMP TABLE digests (high, low, sql_id)")?;
    let mut insert = database.prepare("INSERT INTO digests VALUES (?, ?, ?)")?;
    let mut select = database.prepare("SELECT sql_id, text, unified_sql_id FROM sql_texts")?;
    let mut rows = select.query(())?;
    while let Some(row) = rows.next()? {
        let [high, low] = text_key(digest([row.get_ref(1)?.as_str()?]), row.get(2)?);
        insert.execute([high, low, row.get(0)?])?;
    }
    database.execute_batch(
        "INSERT OR IGNORE INTO unified_seen_texts SELECT * FROM digests ORDER BY 1, 2, 3;
         DROP TABLE temp.digests",
    )
}
