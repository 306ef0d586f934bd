//! SQL Server's Extended Events, and the traces that its Profiler saves.

use std::collections::HashMap;
use std::io::Read;

use xsm::{Options, RowStream};

use super::time::Moment;
use super::xml::{self, End};
use super::{Cost, Execution, Handles, Identity, Runs, SECOND, Sink, attribute};
use crate::Dialect;
use crate::Result;

/// Bytes of statements that are remembered until their batch ends.
const MOST_REMEMBERED: usize = 16 << 20;

struct Event {
    name: String,
    id: String,
    session: String,
    start: Option<Moment>,
    end: Option<Moment>,
    microseconds: Option<u64>,
    milliseconds: Option<u64>,
    /// Microseconds. Other kinds of event give it other meanings.
    duration: String,
    /// In order of preference. Any may be empty.
    users: Vec<String>,
    texts: Vec<String>,
}

xsm::xsm! {
    #[xsm(memory = "record")]
    struct ExtendedEvents -> Event = r#"
        for $e in //event
        return map {
            "name": string($e/@name),
            "id": string($e/action[@name = "event_sequence"]/value),
            "session": string($e/action[@name = "session_id"]/value),
            "start": (),
            "end": $e/@timestamp,
            "microseconds": $e/data[@name = "cpu_time"]/value[. != ""],
            "milliseconds": $e/data[@name = "cpu"]/value[. != ""],
            "duration": string(($e/data[@name = "duration"]/value)[1]),
            "users": ($e/action[@name = ("username", "server_principal_name")]/value,
                      $e/action[@name = ("session_server_principal_name", "nt_username", "session_nt_username")]/value),
            "texts": ($e/data[@name = ("statement", "batch_text")]/value, $e/action[@name = "sql_text"]/value)
        }"#;

    #[xsm(any_namespace, memory = "record")]
    struct TraceEvents -> Event = r#"
        for $e in /TraceData/Events/Event
        return map {
            "name": string($e/@name),
            "id": string($e/Column[@name = "EventSequence"]),
            "session": string($e/Column[@name = "SPID"]),
            "start": $e/Column[@name = "StartTime"][. != ""],
            "end": $e/Column[@name = "EndTime"][. != ""],
            "microseconds": (),
            "milliseconds": $e/Column[@name = "CPU"][. != ""],
            "duration": string(($e/Column[@name = "Duration"])[1]),
            "users": ($e/Column[@name = "LoginName"], $e/Column[@name = ("SessionLoginName", "NTUserName")]),
            "texts": $e/Column[@name = "TextData"]
        }"#;
}

pub fn read_events(
    log: &mut dyn Read,
    options: Options,
    handles: &mut Handles,
    sink: &mut Sink,
) -> Result<()> {
    read(
        ExtendedEvents::new().options(options).start(),
        log,
        handles,
        sink,
    )
}

pub fn read_trace(
    log: &mut dyn Read,
    options: Options,
    handles: &mut Handles,
    sink: &mut Sink,
) -> Result<()> {
    read(
        TraceEvents::new().options(options).start(),
        log,
        handles,
        sink,
    )
}

/// `root` is the text of the root's tag.
pub fn warn_of_losses(root: &str, sink: &mut Sink) {
    let count = |name| attribute(root, name).filter(|&count| count != "0");
    if count("truncated").is_some() {
        sink.warn("the server truncated this ring buffer, so events are missing");
    }
    if let Some(dropped) = count("droppedCount") {
        sink.warn(format!(
            "events that the server dropped from this ring buffer: {dropped}"
        ));
    }
}

/// A session's last statement.
struct Last {
    text: String,
    time: i64,
    /// If it is in a procedure, the cost of such statements since the last that is not.
    inner_cost: Option<Cost>,
}

fn read(
    events: RowStream<Event>,
    log: &mut dyn Read,
    handles: &mut Handles,
    sink: &mut Sink,
) -> Result<()> {
    let (mut sessions, mut remembered) = (HashMap::<(String, String), Last>::new(), 0);
    xml::read(events, log, End::Closed, sink, |mut event, sink| {
        let mut execution = event.execution();
        let time = event.end.or(event.start).map_or(0, |end| end.0);
        let is_near = |last: &Last| time.abs_diff(last.time) < SECOND.unsigned_abs();
        let is_within =
            |last: &Last| is_near(last) || event.start.is_some_and(|start| start.0 <= last.time);
        if remembered > MOST_REMEMBERED {
            sessions.retain(|_, last| time != 0 && is_near(last));
            remembered = 0;
        }
        let session = (event.session.clone(), execution.user.clone());
        let mut remember = |execution: &Execution, inner_cost| {
            remembered += execution.text.len() + size_of::<Event>();
            Last {
                text: execution.text.clone(),
                time,
                inner_cost,
            }
        };
        match event.name.as_str() {
            "sp_statement_completed" | "SP:StmtCompleted" => {
                let before = sessions.get(&session).and_then(|last| last.inner_cost);
                let zero = Cost {
                    cpu: Some(0),
                    elapsed: Some(0),
                };
                let sum = combined(before.unwrap_or(zero), execution.cost, i64::saturating_add);
                sessions.insert(session, remember(&execution, Some(sum)));
                sink.push(execution)
            }
            name @ ("sql_statement_completed"
            | "SQL:StmtCompleted"
            | "sql_batch_completed"
            | "rpc_completed"
            | "SQL:BatchCompleted"
            | "RPC:Completed") => {
                handles.follow(&event.session, &mut execution);
                let last = if matches!(name, "sql_statement_completed" | "SQL:StmtCompleted") {
                    let last = sessions.insert(session, remember(&execution, None));
                    last.filter(|last| last.inner_cost.is_some() && is_call(&execution.text))
                } else {
                    sessions.remove(&session)
                };
                let Some(last) = last.filter(is_within) else {
                    return sink.push(execution);
                };
                let is_prepared =
                    matches!(&execution.runs, Runs::Prepared(it) if holds(it, &last.text));
                if is_prepared || holds(&execution.text, &last.text) {
                    return sink.push_covered(execution);
                }
                // With no session, the statements may be those of another call.
                if let Some(inner) = last.inner_cost
                    && !event.session.is_empty()
                    && is_call(&execution.text)
                {
                    execution.cost =
                        combined(execution.cost, inner, |whole, inner| (whole - inner).max(0));
                }
                sink.push(execution)
            }
            "sql_statement_starting"
            | "sp_statement_starting"
            | "sql_batch_starting"
            | "rpc_starting"
            | "SQL:StmtStarting"
            | "SP:StmtStarting"
            | "SQL:BatchStarting"
            | "RPC:Starting" => sink.push_stand_in(execution),
            "login" | "logout" | "Audit Login" | "Audit Logout" => {
                handles.reset(&event.session, time);
                Ok(())
            }
            _ => Ok(()),
        }
    })?;
    Ok(())
}

/// What `other` lacks is 0.
fn combined(cost: Cost, other: Cost, combine: fn(i64, i64) -> i64) -> Cost {
    Cost {
        cpu: cost.cpu.map(|it| combine(it, other.cpu.unwrap_or(0))),
        elapsed: cost
            .elapsed
            .map(|it| combine(it, other.elapsed.unwrap_or(0))),
    }
}

fn is_call(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| word.eq_ignore_ascii_case("exec") || word.eq_ignore_ascii_case("execute"))
}

/// Whether a statement is in a batch, or in the string that a call runs.
fn holds(batch: &str, statement: &str) -> bool {
    let statement = statement.trim_matches(|c: char| c.is_whitespace() || c == ';');
    !statement.is_empty()
        && (batch.contains(statement) || batch.contains(&statement.replace('\'', "''")))
}

impl Event {
    fn execution(&mut self) -> Execution {
        let first = |values: &mut Vec<String>| {
            values
                .drain(..)
                .find(|value| !value.is_empty())
                .unwrap_or_default()
        };
        let (text, user) = (first(&mut self.texts), first(&mut self.users));
        let cpu_time = self
            .microseconds
            .or(self.milliseconds.map(|time| time.saturating_mul(1000)));
        let cost = cpu_time.map(|time| time.to_string()).unwrap_or_default();
        let span = self.start.zip(self.end).map(|(start, end)| end.0 - start.0);
        Execution {
            query_id: self.id.clone(),
            runs: Runs::Itself,
            identity: Identity::new(&self.id, &[&self.session, &user, &text, &cost]),
            text,
            dialect: Dialect::SqlServer,
            user,
            time: self.start.or(self.end).map(|time| time.0),
            cost: Cost {
                cpu: cpu_time.and_then(|time| time.try_into().ok()),
                elapsed: self
                    .duration
                    .trim()
                    .parse()
                    .ok()
                    .or(span)
                    .filter(|&time| time >= 0),
            },
        }
    }
}
