//! The statements that sessions have prepared. A session outlives a log, so the store keeps them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use super::{DAY, Execution, Runs};
use crate::sql::Step;

/// Past this, the handles that were used longest ago are forgotten.
const MOST_BYTES: usize = 16 << 20;
/// A handle of an earlier log that has lain idle for longer is taken to be another session's.
const LONGEST_IDLE: i64 = 7 * DAY;

/// A session, and a handle in it.
pub type Key = (String, String);

#[derive(Clone, PartialEq)]
pub struct Prepared {
    pub user: String,
    pub statement: Arc<str>,
    pub prepared_at: i64,
    pub used_at: i64,
}

#[derive(Default)]
pub struct Handles {
    /// From the log that is being read, whose order can be trusted.
    own: BTreeMap<Key, Prepared>,
    /// From other logs, which may be of a later time.
    pub others: BTreeMap<Key, Prepared>,
    /// Added since the last trim.
    added_bytes: usize,
}

impl Handles {
    /// Follows what an execution does with handles, and tells it what it runs.
    ///
    /// A batch that runs more than one statement has them all, in order, so that none is lost.
    pub fn follow(&mut self, session: &str, execution: &mut Execution) {
        let time = execution.time.unwrap_or(0);
        let steps = Step::all_in(&execution.text, execution.dialect);
        let has = |is_such: fn(&Step) -> bool| steps.iter().any(is_such);
        let hides_statement = has(|it| matches!(it, Step::Run { .. } | Step::Fetch(_)))
            || has(|it| matches!(it, Step::Pass(_))) && has(|it| matches!(it, Step::Other(_)));
        let mut statements = Vec::new();
        for step in steps {
            let runs = match step {
                Step::Pass(text) | Step::Other(text) => Some(text.into()),
                Step::Prepare { handle, statement } => {
                    self.prepare(session, &handle, statement.into(), execution);
                    continue;
                }
                Step::Release(handle) => {
                    self.release(session, &handle, time);
                    continue;
                }
                Step::Reset => {
                    self.reset(session, time);
                    continue;
                }
                Step::Run { handle, cursor } => {
                    let statement = self.statement(session, &handle, execution);
                    match (cursor, &statement) {
                        (Some(cursor), Some(it)) => {
                            self.prepare(session, &cursor, it.clone(), execution)
                        }
                        (Some(cursor), None) => self.release(session, &cursor, time),
                        (None, _) => {}
                    }
                    statement
                }
                // Its own pattern, or else every hundred rows would count as a run of the statement.
                Step::Fetch(cursor) => (self.statement(session, &cursor, execution))
                    .map(|statement| format!("fetch cursor for {statement}").into()),
            };
            statements.push(runs);
        }
        if hides_statement {
            statements.dedup();
            execution.runs = match Option::<Vec<_>>::from_iter(statements).as_deref() {
                Some([only]) => Runs::Prepared(only.clone()),
                Some(all) => {
                    let ends = |c: char| c == ';' || c.is_whitespace();
                    // On a new line, since a statement may end in a comment.
                    let batch =
                        Vec::from_iter(all.iter().map(|it| it.trim_matches(ends))).join("\n;");
                    Runs::Prepared(batch.into())
                }
                None => Runs::Unknown,
            };
        }
    }

    pub fn prepare(&mut self, session: &str, handle: &str, statement: Arc<str>, by: &Execution) {
        // With no session, the same number may mean many statements.
        if session.is_empty() {
            return;
        }
        let (key, time) = (key(session, handle), by.time.unwrap_or(0));
        let prepared = Prepared {
            user: by.user.clone(),
            statement,
            prepared_at: time,
            used_at: time,
        };
        self.added_bytes += bytes(&key, &prepared);
        self.release(session, handle, time);
        self.own.insert(key, prepared);
        if self.added_bytes > MOST_BYTES {
            self.added_bytes = 0;
            trim(&mut self.own);
        }
    }

    pub fn statement(&mut self, session: &str, handle: &str, by: &Execution) -> Option<Arc<str>> {
        let (key, time) = (key(session, handle), by.time.unwrap_or(0));
        let is_current = |it: &&mut Prepared| {
            (it.prepared_at..=it.used_at.saturating_add(LONGEST_IDLE)).contains(&time)
        };
        let prepared = (self.own.get_mut(&key))
            .or_else(|| self.others.get_mut(&key).filter(is_current))
            .filter(|it| it.user == by.user || it.user.is_empty() || by.user.is_empty())?;
        prepared.used_at = prepared.used_at.max(time);
        Some(prepared.statement.clone())
    }

    pub fn release(&mut self, session: &str, handle: &str, time: i64) {
        let key = key(session, handle);
        self.remove(&key, Bound::Included(&key), time);
    }

    /// The session has begun, ended or been reset.
    pub fn reset(&mut self, session: &str, time: i64) {
        if !(self.own.is_empty() && self.others.is_empty()) {
            let next = key(&format!("{session}\0"), "");
            self.remove(&key(session, ""), Bound::Excluded(&next), time);
        }
    }

    fn remove(&mut self, first: &Key, end: Bound<&Key>, time: i64) {
        let keys = || (Bound::Included(first.clone()), end.cloned());
        self.own.extract_if(keys(), |_, _| true).for_each(drop);
        (self
            .others
            .extract_if(keys(), |_, it| it.prepared_at <= time))
        .for_each(drop);
    }

    pub fn end_log(&mut self) {
        for (key, prepared) in std::mem::take(&mut self.own) {
            // What is still there was prepared later.
            self.others.entry(key).or_insert(prepared);
        }
        trim(&mut self.others);
    }
}

fn key(session: &str, handle: &str) -> Key {
    (session.to_owned(), handle.to_owned())
}

fn bytes((session, handle): &Key, prepared: &Prepared) -> usize {
    let texts = session.len() + handle.len() + prepared.user.len() + prepared.statement.len();
    texts + 2 * size_of::<(Key, Prepared)>()
}

fn trim(handles: &mut BTreeMap<Key, Prepared>) {
    let mut uses = Vec::from_iter(handles.iter().map(|(key, it)| (it.used_at, bytes(key, it))));
    uses.sort_unstable();
    let mut room = MOST_BYTES;
    let too_old = uses.into_iter().rev().find(|&(_, bytes)| {
        room = room.saturating_sub(bytes);
        room == 0
    });
    if let Some((time, _)) = too_old {
        handles.retain(|_, it| it.used_at > time);
    }
}
