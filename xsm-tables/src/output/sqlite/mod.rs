//! SQLite. A database that is there is loaded in one transaction. A new one is built under another
//! name, so that a load that fails leaves none.

mod affinity;

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use tempfile::TempPath;
use xsm_io::failed;

use self::affinity::Affinity;
use super::catalog::CATALOG_TABLE;
use super::load::{ReadRow, Slot, Store};
use super::lock::Lock;
use super::sql::{joined, quoted};
use super::{Notify, WAITING, json, refusal, would_change};
use crate::model::{Batch, Cells, Column, Role, Type, Value};
use crate::{Error, Result};

/// Values bound to one `INSERT`. Many rows to a statement are much quicker than one.
const VALUES_AT_ONCE: usize = 500;
/// Past so many, leaving out the columns that a batch does not use repays a statement of its own.
const MANY_COLUMNS: usize = 100;
/// The most that SQLite can be told to wait, which is over three weeks.
const LONGEST_WAIT: Duration = Duration::from_millis(i32::MAX as u64);

pub struct Sqlite {
    // Dropped in this order.
    connection: Connection,
    /// The file of a new database, and what keeps others from making it meanwhile.
    draft: Option<(TempPath, Lock)>,
    path: PathBuf,
    /// For each slot, the declared types of those of its columns that the table is known to have.
    types: Vec<Vec<String>>,
}

impl Sqlite {
    pub fn open(path: &Path, notify: &Notify) -> Result<Self> {
        let unwritable = |cause| failed("write", &path.display().to_string(), &cause);
        // SQLite would read a relative name that starts with `file:` as a URI.
        let absolute = std::path::absolute(path).map_err(unwritable)?;
        let draft = draft_of(&absolute, notify).map_err(unwritable)?;
        let file = draft.as_ref().map_or(&*absolute, |(file, _)| file);
        let connection =
            connect(file, draft.is_some(), notify).map_err(|cause| fault(path, &cause))?;
        Ok(Self {
            connection,
            draft,
            path: path.to_owned(),
            types: Vec::new(),
        })
    }

    pub fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|cause| fault(&self.path, &cause))
    }

    /// Commits, and gives a new database its name.
    pub fn close(self) -> Result<()> {
        self.run(|connection| connection.execute_batch("COMMIT"))?;
        let path = self.path;
        (self.connection.close()).map_err(|(_, cause)| fault(&path, &cause))?;
        if let Some((file, _lock)) = self.draft {
            (file.persist_noclobber(&path))
                .map_err(|cause| failed("write", &path.display().to_string(), &cause.error))?;
        }
        Ok(())
    }

    fn add_columns(&mut self, slot: &Slot) -> Result<()> {
        let table = &slot.entry.table.name;
        for column in slot.columns().skip(self.types[slot.index].len()) {
            let declared = self.run(|connection| {
                let select = "SELECT type FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE";
                let held = connection.query_row(select, (table, &column.name), |row| row.get(0));
                if let Some(declared) = held.optional()? {
                    return Ok(declared);
                }
                let (table, added) = (quoted(table), definition(column));
                connection.execute_batch(&format!("ALTER TABLE {table} ADD COLUMN {added}"))?;
                Ok(sql_type(column).to_owned())
            })?;
            self.types[slot.index].push(declared);
        }
        Ok(())
    }

    fn check_kept(&self, slot: &Slot, batch: &Batch) -> Result<()> {
        let columns = slot.columns().zip(&self.types[slot.index]);
        for ((column, declared), cells) in columns.zip(batch.columns()) {
            if column.list || declared == sql_type(column) {
                continue;
            }
            let affinity = Affinity::of(declared);
            let mut values = (0..batch.len()).map(|row| cells.get(row));
            if let Some(value) = values.find(|&value| !affinity.keeps(value)) {
                let (table, value) = (&slot.entry.table.name, value.to_string());
                return Err(would_change(table, &column.name, declared, &value));
            }
        }
        Ok(())
    }

    /// Inserts the rows from `first` on, as long as there are `count` for a statement.
    fn insert(
        &self,
        slot: &Slot,
        columns: &[(&Column, &Cells)],
        Range { start: first, end }: Range<usize>,
        count: usize,
    ) -> Result<usize> {
        if end - first < count {
            return Ok(first);
        }
        let row = format!("(?{})", ",?".repeat(columns.len() - 1));
        // `OR FAIL` spares SQLite a journal for each statement.
        let insert = format!(
            "INSERT OR FAIL INTO {} ({}) VALUES {}",
            quoted(&slot.entry.table.name),
            joined(columns.iter().map(|it| quoted(&it.0.name))),
            joined(std::iter::repeat_n(row, count)),
        );
        let fault = |cause| fault(&self.path, &cause);
        let mut statement = self.connection.prepare_cached(&insert).map_err(fault)?;
        let mut text = Vec::new();
        let mut next = first;
        // A parameter starts as NULL and keeps its value, and most cells of a wide table are NULL.
        let mut are_null = vec![true; count * columns.len()];
        while end - next >= count {
            let mut parameter = 0;
            for row in next..next + count {
                for (_, cells) in columns {
                    let is_null = json::is_null(cells, row);
                    let was_null = std::mem::replace(&mut are_null[parameter], is_null);
                    parameter += 1;
                    if is_null && was_null {
                        continue;
                    }
                    let value = stored_value(cells, row, &mut text)?;
                    statement
                        .raw_bind_parameter(parameter, value)
                        .map_err(fault)?;
                }
            }
            statement.raw_execute().map_err(fault)?;
            next += count;
        }
        Ok(next)
    }
}

impl Store for Sqlite {
    fn batch_bytes(&self) -> usize {
        128 << 10
    }

    fn catalog(&mut self) -> Result<Option<String>> {
        if !self.exists(CATALOG_TABLE)? {
            return Ok(None);
        }
        let select = format!("SELECT catalog FROM {CATALOG_TABLE}");
        self.run(|it| it.query_row(&select, (), |row| row.get(0)).optional())
    }

    fn exists(&mut self, table: &str) -> Result<bool> {
        // `pragma_table_info` would also find built-in tables, which a real one may hide.
        let select = "SELECT 1 FROM sqlite_schema
            WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE";
        self.run(|connection| connection.prepare(select)?.exists([table]))
    }

    fn remove(&mut self, table: &str) -> Result<()> {
        self.run(|connection| connection.execute_batch(&format!("DROP TABLE {}", quoted(table))))
    }

    fn begin(&mut self, slot: &Slot) -> Result<Option<i64>> {
        let table = quoted(&slot.entry.table.name);
        if !slot.continues {
            let types = slot.columns().map(|column| sql_type(column).to_owned());
            self.types.push(types.collect());
            let create = format!(
                "CREATE TABLE {table} ({})",
                joined(slot.columns().map(definition))
            );
            return self.run(|it| it.execute_batch(&create)).map(|()| None);
        }
        self.types.push(Vec::new());
        self.add_columns(slot)?;
        let Some(key) = slot.columns().find(|it| it.role == Role::PrimaryKey) else {
            return Ok(None);
        };
        let select = format!("SELECT max({}) FROM {table}", quoted(&key.name));
        self.run(|connection| connection.query_row(&select, (), |row| row.get(0)))
    }

    fn read(&mut self, slot: &Slot, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
        let table = quoted(&slot.entry.table.name);
        let cast = |name: &&str| format!("CAST({table}.{} AS TEXT)", quoted(name));
        let select = format!("SELECT {} FROM {table}", joined(columns.iter().map(cast)));
        let fault = |cause| fault(&self.path, &cause);
        let mut statement = self.connection.prepare(&select).map_err(fault)?;
        let rows =
            statement.query_map((), |row| (0..columns.len()).map(|at| row.get(at)).collect());
        for row in rows.map_err(fault)? {
            let row: Vec<_> = row.map_err(fault)?;
            visit(&row)?;
        }
        Ok(())
    }

    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()> {
        self.add_columns(slot)?;
        self.check_kept(slot, batch)?;
        let mut columns = Vec::from_iter(slot.columns().zip(batch.columns()));
        // In a table that was there, a column that is left out might get a default.
        if columns.len() > MANY_COLUMNS && !slot.continues {
            let mut is_first = true;
            columns.retain(|it| {
                std::mem::take(&mut is_first) || it.1.present.contains(&true) || it.0.list
            });
        }
        let count = VALUES_AT_ONCE.div_ceil(columns.len());
        let rest = self.insert(slot, &columns, 0..batch.len(), count)?;
        self.insert(slot, &columns, rest..batch.len(), 1).map(drop)
    }

    fn finish(&mut self, _slots: &mut [Slot]) -> Result<()> {
        Ok(())
    }

    fn commit(self: Box<Self>, catalog: &str) -> Result<()> {
        self.run(|connection| {
            connection.execute_batch(&format!(
                "CREATE TABLE IF NOT EXISTS {CATALOG_TABLE} (catalog TEXT NOT NULL);
                 DELETE FROM {CATALOG_TABLE}"
            ))?;
            connection.execute(
                &format!("INSERT INTO {CATALOG_TABLE} VALUES (?)"),
                [catalog],
            )
        })?;
        self.close()
    }
}

/// The file in which to build a database that is not there yet.
fn draft_of(path: &Path, notify: &Notify) -> io::Result<Option<(TempPath, Lock)>> {
    let is_there = || path.symlink_metadata().is_ok();
    let beside = |suffix| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        PathBuf::from(name)
    };
    if is_there() {
        return Ok(None);
    }
    let lock = Lock::acquire(beside("-xsm-lock"), || Ok(()), notify)?;
    if is_there() {
        return Ok(None);
    }
    // SQLite would play the journal of a deleted database into the new one.
    for stale in ["-xsm-draft", "-journal", "-wal", "-shm"] {
        match fs::remove_file(beside(stale)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            removed => removed?,
        }
    }
    Ok(Some((TempPath::try_from_path(beside("-xsm-draft"))?, lock)))
}

fn connect(file: &Path, is_draft: bool, notify: &Notify) -> rusqlite::Result<Connection> {
    let connection = Connection::open(file)?;
    connection.set_prepared_statement_cache_capacity(256);
    // A child's row may come before its parent's, and a parent may be replaced.
    connection.execute_batch("PRAGMA foreign_keys = OFF")?;
    if is_draft {
        connection.execute_batch("PRAGMA journal_mode = OFF")?;
    }
    // Readers too are waited for now, when it can be said why nothing happens.
    let begin = || connection.execute_batch("BEGIN EXCLUSIVE");
    connection.busy_timeout(Duration::from_millis(200))?;
    match begin() {
        Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
            notify(WAITING);
            connection.busy_timeout(LONGEST_WAIT)?;
            begin()?;
        }
        begun => begun?,
    }
    Ok(connection)
}

fn sql_type(column: &Column) -> &'static str {
    match column.kind {
        _ if column.list => "TEXT",
        Type::Integer | Type::Boolean => "INTEGER",
        Type::Double => "REAL",
        // Under any numeric type, SQLite would turn a decimal into a double.
        Type::Text | Type::Decimal | Type::Date | Type::Timestamp => "TEXT",
    }
}

fn definition(column: &Column) -> String {
    let key = match &column.role {
        Role::Data => String::new(),
        Role::PrimaryKey => " PRIMARY KEY".to_owned(),
        Role::ForeignKey(table) => format!(" REFERENCES {}", quoted(table)),
    };
    format!("{} {}{key}", quoted(&column.name), sql_type(column))
}

#[inline]
fn stored_value<'a>(cells: &'a Cells, row: usize, text: &'a mut Vec<u8>) -> Result<ValueRef<'a>> {
    if json::is_null(cells, row) {
        return Ok(ValueRef::Null);
    }
    text.clear();
    if cells.lists.is_some() {
        json::write_cell(text, cells, row)?;
        return Ok(ValueRef::Text(text));
    }
    Ok(match cells.get(row) {
        Value::Text(text) | Value::Decimal(text) => ValueRef::Text(text.as_bytes()),
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Boolean(truth) => ValueRef::Integer(truth.into()),
        // SQLite would store NaN as NULL.
        Value::Double(number) if !number.is_nan() => ValueRef::Real(number),
        value => {
            write!(text, "{value}")?;
            ValueRef::Text(text)
        }
    })
}

fn fault(path: &Path, cause: &rusqlite::Error) -> Error {
    let cause = match cause {
        // Without the statement, which can be very long.
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        _ if cause.sqlite_error_code() == Some(ErrorCode::TooBig) => {
            "a row passes SQLite's limit of 1 GB; load it into a folder instead".to_owned()
        }
        _ => cause.to_string(),
    };
    let advice = if cause.contains("too many columns") {
        ": SQLite's limit is 2000; use --paths, or load into a folder"
    } else {
        ""
    };
    refusal(format!("cannot write {}: {cause}{advice}", path.display()))
}
