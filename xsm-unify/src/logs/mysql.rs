//! The audit logs of MySQL Enterprise and Percona Server, in the old and the new form.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io::Read;

use foldhash::quality::FixedState;
use xsm::Options;

use super::time::Stamp;
use super::xml::{self, End};
use super::{Cost, Execution, Handles, Identity, Runs, SECOND, Sink};
use crate::sql::Step;
use crate::{Dialect, Pattern, Result};

/// More than a server allows at once, so reached only by a log that leaves out `Quit`.
const MOST_CONNECTIONS: usize = 200_000;
/// The handle of what a `Prepare` record has, since the log gives it none.
const UNNAMED: &str = "";
/// The handle of a statement that was counted at the end of a closed log. If the log was rotated
/// there, its `Query` is in the next one.
const COUNTED_AT_END: &str = "\0";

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
    Announced(Announcement),
    /// With a hash of its text.
    Ended(u64),
    /// The second `Query`. If `Query Start` comes next, it was the first of another execution.
    Repeated(u64, Box<Execution>),
    /// `Query Status End`, which counts unless its `Query` comes next, and its place in the log.
    Unannounced(u64, Box<Execution>),
}

/// A `Query` or `Execute` record that has been counted.
#[derive(Clone, Copy)]
struct Announcement {
    /// A hash of its text.
    text: u64,
    /// Whether it names a prepared statement or has its markers, which later records spell otherwise.
    is_indirect: bool,
    /// Whether it is an `Execute`, which has values where later records may have markers.
    is_bound: bool,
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
    /// A hash of the text of its `Query Start`, if that statement has been counted.
    counted_start: Option<u64>,
    /// A hash of the text of an `EXECUTE` that has ended just after its unannounced statement.
    ended_call: Option<u64>,
    /// Whether a statement has had its `Query Start`, and no record that counts.
    has_only_start: bool,
}

struct Reader<'a> {
    connections: HashMap<String, Connection>,
    handles: &'a mut Handles,
    records: u64,
    latest: Option<i64>,
    has_queries: bool,
    textless: u64,
    /// Whether any record could count.
    has_statements: bool,
    /// Statements of which the log has only `Query Start`.
    only_started: u64,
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
        has_statements: false,
        only_started: 0,
    };
    let (records, end) = (
        Records::new().options(options).start(),
        End::Live("<AUDIT_RECORD"),
    );
    let tail = xml::read(records, log, end, sink, |record, sink| {
        reader.take(record, sink)
    })?;
    let is_closed = tail.ends_with(b"</AUDIT>");
    if is_closed {
        reader.note_last_statements();
    }
    reader.end_statements(!is_closed, sink)?;
    reader.warn_of_starts(sink);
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
            let started = self.connections.drain().filter(|(_, it)| it.has_only_start);
            self.only_started += started.count() as u64;
            return Ok(());
        }
        if self.connections.len() >= MOST_CONNECTIONS {
            self.end_statements(true, sink)?;
            self.connections.retain(|_, it| !it.user.is_empty());
            if self.connections.len() >= MOST_CONNECTIONS / 2 {
                self.connections.clear();
            }
        }
        let is_first = !self.connections.contains_key(&id);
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
                (self.has_statements, connection.has_only_start) = (true, false);
                self.handles.follow(&id, &mut execution);
                if is_first
                    && let Some(counted) = self.handles.statement(&id, COUNTED_AT_END, &execution)
                {
                    self.handles.release(&id, COUNTED_AT_END, time);
                    if *counted == execution.text {
                        return sink.push_covered(execution);
                    }
                }
                connection.announce(execution, name == "Execute", sink)
            }
            "Query Start" => {
                self.only_started += u64::from(std::mem::take(&mut connection.has_only_start));
                connection.start(&record.text, sink)
            }
            "Query Status End" => {
                (self.has_statements, connection.has_only_start) = (true, false);
                let mut execution = record.execution(connection);
                self.handles.follow(&id, &mut execution);
                connection.finish(execution, self.records, sink)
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
                self.only_started += u64::from(std::mem::take(&mut connection.has_only_start));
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

    fn note_last_statements(&mut self) {
        for (id, connection) in &self.connections {
            if let Stage::Unannounced(_, execution) = &connection.stage
                && self.has_queries
                && !connection.lacks_queries
            {
                let text = execution.text.as_str().into();
                self.handles.prepare(id, COUNTED_AT_END, text, execution);
            }
        }
    }

    fn warn_of_starts(&self, sink: &mut Sink) {
        // In any other log, these are still running.
        if self.only_started > 0 || !self.has_statements {
            let last = self.connections.values().filter(|it| it.has_only_start);
            let count = self.only_started + last.count() as u64;
            if count > 0 {
                sink.leave_out(count, format!("statements that have only a Query Start record, and are left out: {count}; \
                     have the filter log Query or Query Status End too"));
            }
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

impl Announcement {
    fn of(execution: &Execution, is_bound: bool) -> Self {
        Self {
            text: hash(&execution.text),
            is_indirect: !matches!(execution.runs, Runs::Itself)
                || is_bound && execution.text.contains('?'),
            is_bound,
        }
    }

    /// Whether a record with another text may yet be about this statement.
    fn may_become(self, text: &str) -> bool {
        self.is_indirect || self.is_bound && text.contains('?')
    }
}

impl Connection {
    /// Takes a `Query`, or an `Execute`, which `is_bound`.
    fn announce(&mut self, execution: Execution, is_bound: bool, sink: &mut Sink) -> Result<()> {
        let announcement = Announcement::of(&execution, is_bound);
        let ends_call = self.ended_call.take() == Some(announcement.text);
        match std::mem::take(&mut self.stage) {
            Stage::Ended(announced) if announced == announcement.text => {
                self.stage = Stage::Repeated(announced, Box::new(execution));
                return Ok(());
            }
            Stage::Unannounced(_, ended)
                if ends_call || is_same(&ended.text, &execution.text, is_bound) => {}
            stage => {
                self.end(stage, sink)?;
                self.stage = Stage::Announced(announcement);
            }
        }
        sink.push(execution)
    }

    /// Takes a `Query Start`.
    fn start(&mut self, text: &str, sink: &mut Sink) -> Result<()> {
        let started = hash(text);
        (self.counted_start, self.ended_call) = (Some(started), None);
        match std::mem::take(&mut self.stage) {
            Stage::Repeated(announced, execution) if announced == started => {
                self.stage = Stage::Announced(Announcement::of(&execution, false));
                sink.push(*execution)
            }
            Stage::Announced(it)
                if it.text == started || !self.lacks_queries && it.may_become(text) =>
            {
                self.stage = Stage::Announced(it);
                Ok(())
            }
            stage => {
                // The statement that an `EXECUTE` runs starts too, before that ends.
                let steps = Step::all_in(text, Dialect::MySql);
                self.has_only_start =
                    !text.trim().is_empty() && !matches!(steps[..], [Step::Run { .. }]);
                self.counted_start = None;
                self.end(stage, sink)
            }
        }
    }

    /// Takes a `Query Status End`, at this place in the log.
    fn finish(&mut self, execution: Execution, place: u64, sink: &mut Sink) -> Result<()> {
        let (text, is_call) = (
            hash(&execution.text),
            !matches!(execution.runs, Runs::Itself),
        );
        let is_counted = self.counted_start.take() == Some(text);
        self.ended_call = None;
        let stage = match self.stage {
            Stage::Announced(it)
                if it.text == text
                    || is_call
                    || it.may_become(&execution.text)
                    || execution.text.is_empty() =>
            {
                Stage::Ended(it.text)
            }
            Stage::Announced(_) if is_counted => Stage::Ended(text),
            // `EXECUTE` ends after the statement that it runs.
            Stage::Ended(_) | Stage::Unannounced(..) if is_call => {
                self.ended_call = Some(text);
                return Ok(());
            }
            _ => Stage::Unannounced(place, Box::new(execution)),
        };
        self.advance(stage, sink)
    }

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

fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text.trim())
}

/// Whether two records are about one statement. If it `is_bound`, one may have markers for values.
fn is_same(one: &str, other: &str, is_bound: bool) -> bool {
    let pattern = |text| Pattern::new(text, Dialect::MySql).to_string();
    one.trim() == other.trim()
        || is_bound && (one.contains('?') || other.contains('?')) && pattern(one) == pattern(other)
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
