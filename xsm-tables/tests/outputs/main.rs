//! Tests of outputs, `--paths` and inference through the library. Those that need PostgreSQL or
//! pyarrow are in `tests/suites/outputs.py`.
#![cfg(all(feature = "compile", feature = "parquet", feature = "sqlite"))]

mod convert;
mod documents;
mod files;
mod infer;
mod limits;
mod loads;
mod paths;
mod rebuild;
mod stream;
mod threads;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use xsm_tables::Result;
use xsm_tables::model::{Batch, Column, Mode, Output, Table, Type, Value};
use xsm_tables::output::{Format, Target};

const FORMATS: [Format; 4] = [Format::Csv, Format::Jsonl, Format::Parquet, Format::Arrow];

/// Those of `XSM_SEEDS=FROM..TO`, or else so many.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let given = std::env::var("XSM_SEEDS").unwrap_or_default();
    let range = given.split_once("..");
    range.map_or(0..count, |(from, to)| {
        from.parse().unwrap()..to.parse().unwrap()
    })
}

/// A target in a temporary folder.
struct Place {
    folder: TempDir,
    target: Target,
}

impl Place {
    /// With no format, SQLite.
    fn new(format: Option<Format>) -> Self {
        let folder = TempDir::new().unwrap();
        let name = format.map_or("out.sqlite", |_| "out");
        let target = Target::parse(folder.path().join(name), format).unwrap();
        Self { folder, target }
    }

    fn all() -> impl Iterator<Item = Self> {
        FORMATS.map(Some).into_iter().chain([None]).map(Self::new)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Loads rows with the next keys and these names.
    fn load(&self, mode: Mode, table: &str, names: &[&str]) -> Result<()> {
        let mut output = self.target.open(mode)?;
        write_names(&mut *output, table, names)?;
        output.commit()
    }

    /// Rows as their cells with `|` between them.
    fn rows(&self, table: &Table) -> Vec<String> {
        let mut output = self.target.open(Mode::Append).unwrap();
        let stored = output.stored().to_vec();
        output.declare(&stored).unwrap();
        let mut rows = Vec::new();
        let mut collect = |batch: &Batch| {
            for row in 0..batch.len() {
                let cells = batch.columns().iter().map(|it| it.get(row).to_string());
                rows.push(Vec::from_iter(cells).join("|"));
            }
            Ok(())
        };
        output.read(table, &mut collect).unwrap();
        rows
    }

    /// The same, of a table as it is stored.
    fn table(&self, name: &str) -> Vec<String> {
        let stored = self.target.open(Mode::Append).unwrap().stored().to_vec();
        self.rows(stored.iter().find(|it| it.name == name).expect(name))
    }

    /// A column of text from SQLite.
    fn select(&self, query: &str) -> Vec<String> {
        let connection = rusqlite::Connection::open(self.path("out.sqlite")).unwrap();
        let mut statement = connection.prepare(&format!("SELECT {query}")).unwrap();
        let rows = statement.query_map((), |row| row.get(0)).unwrap();
        rows.map(|row| row.unwrap()).collect()
    }

    /// Every file and folder, with its bytes.
    fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn add(folder: &Path, all: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
                all.insert(path.clone(), fs::read(&path).unwrap_or_default());
                if path.is_dir() {
                    add(&path, all);
                }
            }
        }
        let mut all = BTreeMap::new();
        add(self.folder.path(), &mut all);
        all
    }
}

fn named(table: &str) -> Table {
    let columns = vec![Column::primary_key("id"), Column::new("name", Type::Text)];
    Table::new(table, columns)
}

fn push_row(batch: &mut Batch, row: &[Value<'_>]) {
    for (column, &value) in row.iter().enumerate() {
        batch.push(column, value).unwrap();
    }
    batch.end_row();
}

fn write_names(output: &mut dyn Output, table: &str, names: &[&str]) -> Result<()> {
    output.declare(&[named(table)])?;
    let mut batch = Batch::new(named(table));
    for (key, name) in (output.next_key(table)?..).zip(names) {
        push_row(&mut batch, &[Value::Integer(key), Value::Text(name)]);
    }
    output.write(&mut batch)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, part: &str) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.contains(part), "{message}");
}
