//! The audit logs of MySQL Enterprise and Percona Server, in the old and the new form.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io::Read;

use foldhash::quality::FixedState;
use xsm::Options;

use super::time::Stamp;
use super::xml::{self, End};
use super::{Cost, Execution, Handles, Identity, Runs, SECOND, Sink};
use crate::Dialect;
use crate::Result;

/// More than a server allows at once, so reached only by a log that leaves out `Quit`.
const MOST_CONNECTIONS: usize = 200_000;
/// The handle of what a `Prepare` record has, since the log gives it none.
const UNNAMED: &str = "";

struct Record {
    name: String,
    id: String,
    time: Option<Stamp>,
    connection: String,
    user: String,
    program: String,
    text: String,
}

xsm::xsm! {
    #[xsm(memory = "record")]
    struct Records -> Record = r#"
        for $r in //AUDIT_RECORD
        return map {
            "name": string(($r/@NAME, $r/NAME)[1]),
            "id": string(($r/@RECORD_ID, $r/@RECORD, $r/RECORD_ID, $r/RECORD)[1]),
            "time": ($r/@TIMESTAMP, $r/TIMESTAMP)[1],
            "connection": string(($r/@CONNECTION_ID, $r/CONNECTION_ID)[1]),
            "user": string(($r/@USER, $r/USER)[1]),
            "program": string(($r/@STORED_PROGRAM, $r/STORED_PROGRAM)[1]),
            "text": string(($r/@SQLTEXT, $r/SQLTEXT)[1])
        }"#;
}

/// How far a connection's statement has come. Percona's filter may write `Query` before
/// `Query Start`, after `Query Status End`, in both places or in neither.
#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    /// With a hash of its text.
    Announced(u64),
    Ended(u64),
    /// The second `Query`. If `Query Start` comes next, it was the first of another execution.
    Repeated(u64, Box<Execution>),
    /// `Query Status End`, which counts unless `Query` comes next, and its place in the log.
    Unannounced(u64, Box<Execution>),
}

#[derive(Default)]
struct Connection {
    /// Older servers name the user only when it connects.
    user: String,
    stage: Stage,
    /// `Prepare` records that no `Close stmt` has ended.
    prepared: usize,
    /// Whether it has had a statement with no `Query`.
    lacks_queries: bool,
}

struct Reader<'a> {
    connections: HashMap<String, Connection>,
    handles: &'a mut Handles,
    records: u64,
    latest: Option<i64>,
    has_queries: bool,
    textless: u64,
}

pub fn read(
    log: &mut dyn Read,
    options: Options,
    handles: &mut Handles,
    sink: &mut Sink,
) -> Result<()> {
    let mut reader = Reader {
        connections: HashMap::new(),
        handles,
        records: 0,
        latest: None,
        has_queries: false,
        textless: 0,
    };
    let (records, end) = (
        Records::new().options(options).start(),
        End::Live("<AUDIT_RECORD"),
    );
    xml::read(records, log, end, sink, |record, sink| {
        reader.take(record, sink)
    })?;
    reader.end_statements(true, sink)?;
    if reader.textless > 0 {
        sink.warn(format!(
            "Query and Execute records that have no text, and are left out: {}",
            reader.textless
        ));
    }
    Ok(())
}

impl Reader<'_> {
    fn take(&mut self, mut record: Record, sink: &mut Sink) -> Result<()> {
        self.records += 1;
        let time = record.time.as_ref().and_then(|time| time.0);
        self.latest = self.latest.max(time);
        let (name, id) = (std::mem::take(&mut record.name), record.connection.clone());
        let (name, time) = (name.trim(), time.unwrap_or(0));
        if matches!(name, "Audit" | "NoAudit") {
            self.end_statements(false, sink)?;
            self.connections.clear();
            return Ok(());
        }
        if self.connections.len() >= MOST_CONNECTIONS {
            self.end_statements(true, sink)?;
            self.connections.retain(|_, it| !it.user.is_empty());
            if self.connections.len() >= MOST_CONNECTIONS / 2 {
                self.connections.clear();
            }
        }
        let connection = self.connections.entry(id.clone()).or_default();
        match name {
            // It tells that a procedure or a trigger starts, within a statement that is logged too.
            "Execute" if !record.program.is_empty() && record.text.is_empty() => Ok(()),
            "Query" | "Execute" => {
                let mut execution = record.execution(connection);
                if name == "Execute"
                    && execution.text.trim().is_empty()
                    && let Some(statement) = self.handles.statement(&id, UNNAMED, &execution)
                {
                    execution.text = statement.to_string();
                }
                if execution.text.trim().is_empty() {
                    self.textless += u64::from(!matches!(connection.stage, Stage::Unannounced(..)));
                    return Ok(());
                }
                self.has_queries |= name == "Query";
                self.handles.follow(&id, &mut execution);
                let text = FixedState::default().hash_one(&execution.text);
                match std::mem::take(&mut connection.stage) {
                    Stage::Ended(announced) if announced == text => {
                        connection.stage = Stage::Repeated(text, Box::new(execution));
                        return Ok(());
                    }
                    Stage::Unannounced(..) => {}
                    _ => connection.stage = Stage::Announced(text),
                }
                sink.push(execution)
            }
            "Query Start" => match std::mem::take(&mut connection.stage) {
                Stage::Repeated(text, execution) if execution.text == record.text => {
                    connection.stage = Stage::Announced(text);
                    sink.push(*execution)
                }
                Stage::Announced(text)
                    if !connection.lacks_queries
                        || text == FixedState::default().hash_one(&record.text) =>
                {
                    connection.stage = Stage::Announced(text);
                    Ok(())
                }
                stage => connection.end(stage, sink),
            },
            "Query Status End" => {
                let mut execution = record.execution(connection);
                self.handles.follow(&id, &mut execution);
                let is_call = !matches!(execution.runs, Runs::Itself);
                let stage = match connection.stage {
                    Stage::Announced(text) => Stage::Ended(text),
                    // `EXECUTE` ends after the statement that it runs.
                    Stage::Ended(_) | Stage::Unannounced(..) if is_call => return Ok(()),
                    _ => Stage::Unannounced(self.records, Box::new(execution)),
                };
                connection.advance(stage, sink)
            }
            "Command Start" | "Command End" => connection.advance(Stage::Idle, sink),
            "Prepare" => {
                // `Execute` does not say which of several it runs.
                let execution = record.execution(connection);
                let known = self.handles.statement(&id, UNNAMED, &execution);
                if connection.prepared == 0 && known.is_none() {
                    (self.handles).prepare(
                        &id,
                        UNNAMED,
                        execution.text.as_str().into(),
                        &execution,
                    );
                } else if known.as_deref() != Some(&execution.text) {
                    self.handles.release(&id, UNNAMED, time);
                }
                connection.prepared += 1;
                Ok(())
            }
            "Close stmt" => {
                connection.prepared = connection.prepared.saturating_sub(1);
                if connection.prepared == 0 {
                    self.handles.release(&id, UNNAMED, time);
                }
                Ok(())
            }
            "Connect" | "Change user" | "Reset Connection" | "Quit" | "Disconnect" => {
                self.handles.reset(&id, time);
                connection.prepared = 0;
                connection.advance(Stage::Idle, sink)?;
                match name {
                    "Connect" | "Change user" => connection.user = record.user,
                    "Quit" | "Disconnect" => drop(self.connections.remove(&id)),
                    _ => {}
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Counts the statements that no `Query` has followed. If the log `may_grow`, those whose
    /// `Query` may be yet to come are left for the next run.
    fn end_statements(&mut self, may_grow: bool, sink: &mut Sink) -> Result<()> {
        let is_recent =
            |time: Option<i64>| time.zip(self.latest).is_none_or(|(a, b)| b - a <= SECOND);
        let mut ended = Vec::from_iter(self.connections.values_mut().filter_map(|connection| {
            let Stage::Unannounced(place, execution) = std::mem::take(&mut connection.stage) else {
                return None;
            };
            let awaits_query =
                self.has_queries && !connection.lacks_queries && is_recent(execution.time);
            (!(may_grow && awaits_query)).then_some((place, execution))
        }));
        ended.sort_by_key(|&(place, _)| place);
        ended
            .into_iter()
            .try_for_each(|(_, execution)| sink.push(*execution))
    }
}

impl Connection {
    fn advance(&mut self, next: Stage, sink: &mut Sink) -> Result<()> {
        let stage = std::mem::replace(&mut self.stage, next);
        self.end(stage, sink)
    }

    fn end(&mut self, stage: Stage, sink: &mut Sink) -> Result<()> {
        let Stage::Unannounced(_, execution) = stage else {
            return Ok(());
        };
        self.lacks_queries = true;
        sink.push(*execution)
    }
}

impl Record {
    fn execution(self, connection: &Connection) -> Execution {
        let user = if self.user.is_empty() {
            &connection.user
        } else {
            &self.user
        };
        Execution {
            identity: Identity::new(&self.id, &[&self.connection, &self.user, &self.text]),
            user: user_name(user).to_owned(),
            query_id: self.id,
            text: self.text,
            runs: Runs::Itself,
            dialect: Dialect::MySql,
            time: self.time.and_then(|time| time.0),
            cost: Cost::default(),
        }
    }
}

/// The name in `account[login] @ host [address]`. An anonymous account has only the login.
fn user_name(user: &str) -> &str {
    let names = user
        .rsplit_once("] @ ")
        .and_then(|(names, _)| names.split_once('['));
    names.map_or(
        user,
        |(account, login)| if account.is_empty() { login } else { account },
    )
}
