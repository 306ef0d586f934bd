//! The names of the real tables, which settle what a statement's names mean.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use rusqlite::Connection;

use super::list;
use crate::Result;
use crate::composed;
use crate::sql::Mentions;

const SCHEMA: &[&str] = &[
    "database_name",
    "table_schema",
    "schema_name",
    "schema",
    "owner",
    "database",
];
const TABLE: &[&str] = &["table_name", "table", "name"];

#[derive(Default)]
pub struct Catalog {
    names: BTreeSet<String>,
    /// For each way to shorten a name, the whole name if there is only one.
    by_ending: HashMap<String, Option<String>>,
}

impl Catalog {
    fn new(names: BTreeSet<String>) -> Self {
        let names = BTreeSet::from_iter(names.iter().map(|name| composed(name).into_owned()));
        let mut by_ending = HashMap::new();
        for name in &names {
            for ending in endings(name) {
                by_ending
                    .entry(ending.to_owned())
                    .and_modify(|whole| *whole = None)
                    .or_insert_with(|| Some(name.clone()));
            }
        }
        Self { names, by_ending }
    }

    pub fn read(file: &mut dyn Read, encoding: Option<&str>) -> Result<Self> {
        let lines = list::read(file, encoding, "the column table_name", [SCHEMA, TABLE], 1)?;
        let names = lines
            .into_iter()
            .filter(|(_, [_, table])| !table.is_empty())
            .map(|(_, parts)| {
                parts
                    .join(".")
                    .trim_start_matches('.')
                    .replace(['"', '`', '[', ']'], "")
                    .to_lowercase()
            });
        Ok(Self::new(names.collect()))
    }

    pub fn stored(database: &Connection) -> rusqlite::Result<Self> {
        stored_names(database).map(Self::new)
    }

    pub fn save(&self, database: &Connection) -> rusqlite::Result<()> {
        if stored_names(database)? == self.names {
            return Ok(());
        }
        database.execute_batch("DELETE FROM unified_catalog; DELETE FROM unified_tables")?;
        let mut insert = database.prepare("INSERT INTO unified_catalog VALUES (?)")?;
        for name in &self.names {
            insert.execute([name])?;
        }
        let mut select =
            database.prepare("SELECT unified_sql_id, name, is_certain FROM unified_mentions")?;
        let mut mentions = select.query(())?;
        while let Some(row) = mentions.next()? {
            self.link(
                database,
                row.get(0)?,
                row.get_ref(1)?.as_str()?,
                row.get(2)?,
            )?;
        }
        Ok(())
    }

    /// Records the names in a new pattern, and the tables that they mean.
    pub fn add_mentions(
        &self,
        database: &Connection,
        pattern: i64,
        mentions: &Mentions,
    ) -> rusqlite::Result<()> {
        let mut insert =
            database.prepare_cached("INSERT INTO unified_mentions VALUES (?, ?, ?)")?;
        mentions.names.iter().try_for_each(|name| {
            insert.execute((pattern, name, mentions.is_certain))?;
            self.link(database, pattern, name, mentions.is_certain)
        })
    }

    /// Records that a pattern uses the table that `name` means. A guess that is no real table is dropped.
    fn link(
        &self,
        database: &Connection,
        pattern: i64,
        name: &str,
        is_certain: bool,
    ) -> rusqlite::Result<()> {
        let folded = name.to_lowercase();
        let table = match self.by_ending.get(&folded) {
            Some(whole) => whole.as_deref().unwrap_or(name),
            None if is_certain
                || self.names.is_empty()
                || endings(&folded).any(|it| self.names.contains(it)) =>
            {
                name
            }
            None => return Ok(()),
        };
        database
            .prepare_cached("INSERT OR IGNORE INTO unified_tables VALUES (?, ?)")?
            .execute((pattern, table))
            .map(drop)
    }
}

fn stored_names(database: &Connection) -> rusqlite::Result<BTreeSet<String>> {
    let mut select = database.prepare("SELECT table_name FROM unified_catalog")?;
    select.query_map((), |row| row.get(0))?.collect()
}

/// `a.b.c`, `b.c` and `c`.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
}
