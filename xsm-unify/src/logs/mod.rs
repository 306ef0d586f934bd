//! Reads each kind of log as a series of executions.

mod custom;
mod execution;
mod handles;
mod mend;
mod mysql;
mod oracle;
mod sql_server;
mod teradata;
mod time;
mod xml;

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use xsm::Options;

use self::custom::CustomQuery;
pub(super) use self::execution::{Cost, Execution, Identity, Runs, Sink};
pub(super) use self::handles::{Handles, Prepared};
use self::mend::{Repairs, Root};
pub(super) use self::teradata::Exports;
pub use self::time::DateOrder;
pub(super) use self::time::{DAY, SECOND, written_day, written_time};
use super::{Dialect, fault};
use crate::Result;

/// The root's name must lie within this many bytes of the start.
const HEAD_BYTES: u64 = 64 << 10;

const MYSQL: Root = Root {
    name: "AUDIT",
    record: "AUDIT_RECORD",
};
const ORACLE: Root = Root {
    name: "Audit",
    record: "AuditRecord",
};

type Format = fn(&mut dyn Read, Options, &mut Handles, &mut Sink) -> Result<()>;

/// How logs are read.
///
/// ```
/// use xsm_unify::{DateOrder, Dialect, LogOptions};
///
/// let export = LogOptions::new().encoding("windows-1252").date_order(DateOrder::Dmy);
///
/// let query = "for $call in /calls/call return map { 'text': $call, 'time': $call/@at }";
/// let calls = LogOptions::new().query("calls.xq", query, Dialect::PostgreSql)?;
/// # Ok::<(), xsm_unify::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct LogOptions {
    encoding: Option<String>,
    date_order: Option<DateOrder>,
    query: Option<Arc<CustomQuery>>,
}

impl LogOptions {
    /// Tells each log's format by its content.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Overrides the encoding.
    #[must_use]
    pub fn encoding(mut self, name: impl Into<String>) -> Self {
        self.encoding = Some(name.into());
        self
    }

    /// Says how to read a date such as `01/02/2024`.
    #[must_use]
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// Reads logs with an XQuery that returns a map for each execution, with `text` and any of
    /// `user`, `time`, `cpu_time`, `elapsed_time` and `id`. `name` is what messages call the query.
    pub fn query(mut self, name: &str, query: &str, dialect: Dialect) -> Result<Self> {
        self.query = Some(Arc::new(CustomQuery::compile(name, query, dialect)?));
        Ok(self)
    }

    /// Servers write control characters as references, and start a new document when they restart.
    fn xml(&self) -> Options {
        let options = Options::new().lenient(true).documents(true);
        self.encoding.iter().fold(options, Options::encoding)
    }
}

impl fmt::Debug for LogOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogOptions")
            .field("encoding", &self.encoding)
            .field("date_order", &self.date_order)
            .finish_non_exhaustive()
    }
}

/// Gives a log's executions to `sink`, or its rows to `exports` if other files may complete them.
pub(super) fn read(
    name: &str,
    mut log: &mut dyn Read,
    options: &LogOptions,
    exports: &mut Exports,
    handles: &mut Handles,
    sink: &mut Sink,
) -> Result<()> {
    let mut head = Vec::new();
    (&mut log).take(HEAD_BYTES).read_to_end(&mut head)?;
    let mut start = Start::of(&head);
    if options.query.is_none()
        && !matches!(&start, Start::Root(name, _) if [MYSQL, ORACLE].iter().any(|it| it.has(name)))
        && [MYSQL, ORACLE]
            .iter()
            .any(|it| it.drop_torn_record(&mut head))
    {
        sink.warn("it starts inside a record, which is left out");
        start = Start::of(&head);
    }
    let log = &mut head.as_slice().chain(log);
    let mut repairs = Repairs::default();
    if let Some(query) = &options.query {
        return mend::read(&head, log, options, repairs, sink, |log, xml, sink| {
            query.read(log, xml, options, sink)
        });
    }
    let (root, attributes) = match start {
        Start::Nothing => return Ok(()),
        Start::Text => return exports.read(name, log, options, sink),
        Start::Root(root, attributes) => (root, attributes),
    };
    let format: Format = match root.as_str() {
        name if MYSQL.has(name) => {
            (repairs.line_breaks, repairs.stray_bytes) = (true, true);
            repairs.root = Some(MYSQL);
            mysql::read
        }
        name if ORACLE.has(name) => {
            (repairs.stray_bytes, repairs.root) = (true, Some(ORACLE));
            |log, xml, _, sink| oracle::read(log, xml, sink)
        }
        "RingBufferTarget" | "events" | "event" => {
            sql_server::warn_of_losses(&attributes, sink);
            sql_server::read_events
        }
        "TraceData" => sql_server::read_trace,
        _ => {
            let message = "this is no MySQL, Oracle or SQL Server log; read it with --query QUERY.xq. Its root element is";
            return Err(fault(message).with_value(root));
        }
    };
    mend::read(&head, log, options, repairs, sink, |log, xml, sink| {
        format(log, xml, handles, sink)
    })?;
    handles.end_log();
    Ok(())
}

/// A value in the text of a root's tag or of a declaration.
fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let value = tag.split_once(name)?.1.trim_start().strip_prefix('=')?;
    value.split(['"', '\'']).nth(1)
}

/// How a file starts.
enum Start {
    /// It is blank, or its server has not yet written the root.
    Nothing,
    /// XML, with this local name at its root, and the rest of that tag.
    Root(String, String),
    Text,
}

impl Start {
    fn of(head: &[u8]) -> Self {
        // What is left is the same in UTF-8 and UTF-16, with or without a byte order mark.
        let ascii = head.iter().filter(|byte| matches!(byte, 1..=127));
        let text = String::from_iter(ascii.map(|&byte| char::from(byte)));
        let is_whole = (head.len() as u64) < HEAD_BYTES;
        let mut rest = text.trim_start();
        if !rest.starts_with('<') {
            let is_blank = rest.is_empty() && head.len() - text.len() <= 3;
            return if is_blank && is_whole {
                Self::Nothing
            } else {
                Self::Text
            };
        }
        while let Some((_, tag)) = rest.split_once('<') {
            rest = match tag.strip_prefix("!--") {
                Some(comment) => comment.split_once("-->").map_or("", |(_, after)| after),
                None if tag.starts_with(['?', '!']) => tag,
                None => match tag.split_once(|c: char| c.is_whitespace() || matches!(c, '>' | '/'))
                {
                    Some((name, rest)) => {
                        let attributes = rest.split('>').take(1).collect();
                        return Self::Root(name.rsplit(':').take(1).collect(), attributes);
                    }
                    None => "",
                },
            };
        }
        if is_whole {
            Self::Nothing
        } else {
            Self::Root(String::new(), String::new())
        }
    }
}
