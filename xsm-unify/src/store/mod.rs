//! The SQLite file that keeps patterns and their usage from night to night.
//!
//! The caller's thread reads a log into batches, and another thread writes them.

mod ageing;
mod batch;
mod catalog;
mod departments;
mod handles;
mod list;
mod upgrade;
mod usage;
mod write;

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, mpsc};

use rusqlite::Connection;

use self::batch::Batch;
use self::catalog::Catalog;
use self::write::Writer;
use super::logs::{self, Exports, Handles, Sink};
use super::{LogOptions, Report, ReportOptions, named};
use crate::{Error, ErrorKind, Result};
use xsm_tables::output::{Notify, Sqlite};

/// For the syntax trees of long statements, which are dropped by recursion.
const WRITER_STACK: usize = 32 << 20;

/// What a run has added.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let mut store = xsm_unify::Store::open(folder.path().join("usage.sqlite"), |_| ())?;
/// let log = "QueryID,StartTime,QueryText\n7,2024-03-01 09:00,SEL 1\n8,2024-03-01 09:00,SEL 2";
/// store.load("dbql.csv", log.as_bytes(), &Default::default())?;
/// let summary = store.commit()?;
/// assert_eq!((summary.executions, summary.texts, summary.patterns), (2, 2, 1));
/// # Ok::<(), xsm_unify::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Executions that were new.
    pub executions: u64,
    /// Executions that had been counted before.
    pub repeats: u64,
    /// Texts that were new.
    pub texts: u64,
    /// Patterns that were new.
    pub patterns: u64,
}

/// One run on a store. Nothing changes until [`commit`](Self::commit), and after an error every call
/// gives that error again.
///
/// ```
/// use xsm_unify::{LogOptions, Store};
///
/// let folder = tempfile::tempdir()?;
/// let mut store = Store::open(folder.path().join("usage.sqlite"), |warning| eprintln!("{warning}"))?;
/// store.load_departments("departments.csv", "user,department\nuser_a,Sales".as_bytes(), None)?;
/// store.load_catalog("tables.txt", "shop.orders".as_bytes(), None)?;
/// let log = "QueryID,UserName,StartTime,QueryText\n7,user_a,2024-03-01 09:00,SEL * FROM orders";
/// store.load("dbql.csv", log.as_bytes(), &LogOptions::new())?;
/// let report = store.report(&Default::default())?.to_string();
/// assert!(report.contains("Sales") && report.contains("shop.orders"));
/// store.commit()?;
/// # Ok::<(), xsm_unify::Error>(())
/// ```
pub struct Store {
    database: Sqlite,
    notify: Notify,
    catalog: Catalog,
    exports: Exports,
    handles: Handles,
    summary: Summary,
    /// When the run began.
    now: i64,
    failure: Option<Error>,
}

impl Store {
    /// Opens, upgrades or makes a store, and waits for any other run on it. `notify` is given each warning.
    pub fn open(
        path: impl AsRef<Path>,
        notify: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let notify: Notify = Arc::new(notify);
        let database = Sqlite::open(path.as_ref(), &notify)?;
        database.run(|database| database.execute_batch("PRAGMA cache_size = -48000"))?;
        match database.run(upgrade::versions)? {
            upgrade::LATEST => {}
            upgrade::FIRST => {
                if let Some(warning) = database.run(upgrade::from_first)? {
                    notify(&format!("{}: {warning}", path.as_ref().display()));
                }
            }
            (store, rules) => {
                let message = format!(
                    "{} has store version {store} and pattern rules version {rules}, and this xsm has \
                     {} and {}; use the xsm that made it, or start a new store",
                    path.as_ref().display(),
                    upgrade::LATEST.0,
                    upgrade::LATEST.1,
                );
                return Err(Error::new(ErrorKind::Io, message));
            }
        }
        Ok(Self {
            catalog: database.run(Catalog::stored)?,
            handles: database.run(handles::stored)?,
            database,
            notify,
            exports: Exports::default(),
            summary: Summary::default(),
            now: jiff::Timestamp::now().as_microsecond(),
            failure: None,
        })
    }

    /// Adds a log. `name` is what messages call it.
    pub fn load(&mut self, name: &str, mut log: impl Read, options: &LogOptions) -> Result<()> {
        self.attempt(|store| {
            let mut exports = std::mem::take(&mut store.exports);
            let mut handles = std::mem::take(&mut store.handles);
            let waiting = exports.waiting();
            let read = |sink: &mut Sink| {
                logs::read(name, &mut log, options, &mut exports, &mut handles, sink)
            };
            let count = store
                .write(name, read)
                .map_err(|error| named(error, name))?;
            if count == 0 && exports.waiting() == waiting {
                (store.notify)(&format!("{name}: it has no statement with SQL text"));
            }
            (store.exports, store.handles) = (exports, handles);
            Ok(())
        })
    }

    /// Maps users to departments from here on, by a CSV file with the columns `user` and `department`.
    pub fn load_departments(
        &mut self,
        name: &str,
        mut csv: impl Read,
        encoding: Option<&str>,
    ) -> Result<()> {
        self.attempt(|store| {
            let departments =
                departments::read(&mut csv, encoding).map_err(|error| named(error, name))?;
            store
                .database
                .run(|database| departments::save(database, &departments))
        })
    }

    /// Replaces the list of real tables, and settles the tables of every pattern again.
    pub fn load_catalog(
        &mut self,
        name: &str,
        mut list: impl Read,
        encoding: Option<&str>,
    ) -> Result<()> {
        self.attempt(|store| {
            store.catalog =
                Catalog::read(&mut list, encoding).map_err(|error| named(error, name))?;
            store.database.run(|database| store.catalog.save(database))
        })
    }

    /// Forgets the executions, and the texts that only they had, from before the last `days` days of
    /// usage. Each pattern keeps one text, and its sums.
    pub fn keep_details(&mut self, days: usize) -> Result<()> {
        self.age(ageing::keep_details, days)
    }

    /// Forgets the daily sums from before the last `days` days of usage, and their details. Each
    /// pattern keeps its totals. Later loads leave out the executions of those days.
    pub fn keep_sums(&mut self, days: usize) -> Result<()> {
        self.age(ageing::keep_sums, days)
    }

    fn age(
        &mut self,
        keep: fn(&Connection, usize, i64) -> rusqlite::Result<()>,
        days: usize,
    ) -> Result<()> {
        self.attempt(|store| {
            store.join_exports()?;
            store
                .database
                .run(|database| keep(database, days, store.now))
        })
    }

    /// The report on the store, with what this run has loaded.
    pub fn report(&mut self, options: &ReportOptions) -> Result<Report> {
        self.attempt(|store| {
            store.join_exports()?;
            store
                .database
                .run(|database| Report::gather(database, options))
        })
    }

    /// Keeps all that the run has loaded.
    pub fn commit(mut self) -> Result<Summary> {
        self.attempt(Self::join_exports)?;
        self.database
            .run(|database| handles::save(database, &self.handles))?;
        self.database.close()?;
        Ok(self.summary)
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        work(self).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn join_exports(&mut self) -> Result<()> {
        let exports = std::mem::take(&mut self.exports);
        if exports.waiting() > 0 && self.write("Teradata export", |sink| exports.join(sink))? == 0 {
            (self.notify)("Teradata export: it has no statement with SQL text");
        }
        Ok(())
    }

    /// Writes the executions of one log, and gives the number of its statements with text.
    fn write(&mut self, name: &str, read: impl FnOnce(&mut Sink) -> Result<()>) -> Result<u64> {
        let (sender, batches) = mpsc::sync_channel(0);
        let (database, catalog, summary, now) = (
            &mut self.database,
            &self.catalog,
            &mut self.summary,
            self.now,
        );
        let (count, warnings) = std::thread::scope(|scope| {
            let writer = std::thread::Builder::new()
                .stack_size(WRITER_STACK)
                .spawn_scoped(scope, move || {
                    database.run(|database| {
                        let mut writer = Writer::new(database, catalog, summary, now)?;
                        batches
                            .into_iter()
                            .try_for_each(|batch| writer.write(batch))?;
                        Ok(writer.warnings())
                    })
                })?;
            let outcome = send_batches(read, sender);
            let written = writer
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            outcome.map(|(count, mut warnings)| {
                warnings.extend(written);
                (count, warnings)
            })
        })?;
        for warning in warnings {
            (self.notify)(&format!("{name}: {warning}"));
        }
        Ok(count)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("summary", &self.summary)
            .finish_non_exhaustive()
    }
}

fn send_batches(
    read: impl FnOnce(&mut Sink) -> Result<()>,
    sender: mpsc::SyncSender<Batch>,
) -> Result<(u64, Vec<String>)> {
    // The writer's own error takes the place of this one.
    let send = |batch| {
        sender
            .send(batch)
            .map_err(|_| Error::new(ErrorKind::Io, "cannot write the store"))
    };
    let mut batch = Batch::default();
    let mut take = |execution| {
        batch.push(execution);
        if batch.is_full() {
            send(std::mem::take(&mut batch))
        } else {
            Ok(())
        }
    };
    let mut sink = Sink::new(&mut take);
    read(&mut sink)?;
    let outcome = sink.finish()?;
    send(batch)?;
    Ok(outcome)
}
