//! Tests of query logs, from a log's bytes to the rows of the store and the report.

mod ageing;
mod formats;
mod nights;
mod patterns;
mod report;
mod sessions;
mod teradata;
mod upgrade;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use rusqlite::types::Value;
use tempfile::TempDir;
use xsm_unify::Result;
use xsm_unify::{LogOptions, Store, Summary};

const USAGE: &str = "SELECT pattern, user_name, executions, cpu_time, first_seen
                     FROM unified_usage JOIN unified_sql USING (unified_sql_id) ORDER BY 1, 2";

/// A store in a temporary folder.
struct Site {
    folder: TempDir,
    options: LogOptions,
    warnings: Arc<Mutex<String>>,
}

impl Site {
    fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            options: LogOptions::new(),
            warnings: Arc::default(),
        }
    }

    fn with(log: impl AsRef<[u8]>) -> Self {
        let site = Self::new();
        site.load(&[log]).unwrap();
        site
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("usage.sqlite")
    }

    fn open(&self) -> Result<Store> {
        let warnings = Arc::clone(&self.warnings);
        Store::open(self.path(), move |warning| {
            warnings.lock().unwrap().push_str(warning)
        })
    }

    /// One run.
    fn load(&self, logs: &[impl AsRef<[u8]>]) -> Result<Summary> {
        let mut store = self.open()?;
        for (number, log) in logs.iter().enumerate() {
            store.load(&format!("log{number}"), log.as_ref(), &self.options)?;
        }
        store.commit()
    }

    #[track_caller]
    fn refuses(&self, log: impl AsRef<[u8]>, parts: &[&str]) {
        let message = self.load(&[log]).unwrap_err().to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }

    fn warnings(&self) -> String {
        self.warnings.lock().unwrap().clone()
    }

    /// Each row, with `|` between its values.
    fn rows(&self, select: &str) -> Vec<String> {
        let written = |value| match value {
            Value::Text(text) => text,
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            Value::Null | Value::Blob(_) => "-".to_owned(),
        };
        let database = Connection::open(self.path()).unwrap();
        let mut select = database.prepare(select).unwrap();
        let width = select.column_count();
        let rows = select.query_map((), |row| {
            Ok(Vec::from_iter((0..width).map(|at| written(row.get_unwrap(at)))).join("|"))
        });
        rows.unwrap().map(|row| row.unwrap()).collect()
    }
}

/// A ring buffer with an event for each time, user, text and count of microseconds.
fn ring_buffer<'a>(events: impl IntoIterator<Item = (&'a str, &'a str, &'a str, u64)>) -> String {
    let events = events.into_iter().map(|(time, user, text, cpu_time)| {
        format!(
            "<event name='sql_batch_completed' timestamp='2024-03-{time}Z'>\
             <data name='cpu_time'><value>{cpu_time}</value></data>\
             <data name='batch_text'><value><![CDATA[{text}]]></value></data>\
             <action name='username'><value><![CDATA[{user}]]></value></action></event>"
        )
    });
    format!(
        "<RingBufferTarget>{}</RingBufferTarget>",
        String::from_iter(events)
    )
}
