//! Many executions, with each text, pattern and user held once.
//!
//! A batch is sorted by the key of each table before it is written there, so that a page of the
//! store is visited once for a batch and not once for a statement.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::digest::digest;
use crate::logs::{Cost, Execution, Identity, Runs};
use crate::{Dialect, Pattern, unpadded};

/// Two batches are in memory at once.
const FULL_BYTES: usize = 40 << 20;
/// About what a place in a hash map takes.
const SLOT_BYTES: usize = 64;

/// A distinct text.
pub struct Statement {
    pub digest: [i64; 2],
    pub text: Range<usize>,
    /// The prepared statement that it runs.
    pub prepared: Option<Arc<str>>,
    pub is_unknown_call: bool,
    pub pattern: usize,
}

/// An execution, with indexes for its text and user.
pub struct Entry {
    pub time: Option<i64>,
    pub identity: Identity,
    pub cost: Cost,
    /// Where it is in the batch's `query_ids`.
    pub query_id: Range<u32>,
    pub statement: u32,
    pub user: u32,
}

/// Distinct strings, numbered as they come.
#[derive(Default)]
pub struct Names {
    numbers: HashMap<Box<str>, usize>,
    bytes: usize,
}

impl Names {
    fn number(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.bytes += name.len() + SLOT_BYTES;
            self.numbers.insert(name.into(), self.numbers.len());
            self.numbers.len() - 1
        })
    }

    pub fn in_order(&self) -> Vec<&str> {
        let mut names = vec![""; self.numbers.len()];
        for (name, &number) in &self.numbers {
            names[number] = name;
        }
        names
    }
}

/// Executions from one log, which has one dialect.
#[derive(Default)]
pub struct Batch {
    pub dialect: Dialect,
    pub entries: Vec<Entry>,
    pub statements: Vec<Statement>,
    /// The texts, end to end.
    pub texts: String,
    pub query_ids: String,
    pub patterns: Names,
    pub users: Names,
    by_digest: HashMap<[i64; 2], u32>,
    pattern: String,
    prepared_bytes: usize,
}

impl Batch {
    pub fn push(
        &mut self,
        Execution {
            query_id,
            text,
            runs,
            dialect,
            user,
            time,
            cost,
            identity,
        }: Execution,
    ) {
        self.dialect = dialect;
        let is_unknown_call = matches!(runs, Runs::Unknown);
        let prepared = match runs {
            Runs::Prepared(statement) => Some(statement),
            Runs::Itself | Runs::Unknown => None,
        };
        // One call means different statements in different sessions.
        let key = prepared
            .as_ref()
            .map(|statement| digest([&*text, statement]));
        let digest = digest([&text]);
        let statement = *self
            .by_digest
            .entry(key.unwrap_or(digest))
            .or_insert_with(|| {
                self.pattern.clear();
                self.prepared_bytes += prepared.as_ref().map_or(0, |it| it.len());
                Pattern::new(prepared.as_deref().unwrap_or(&text), dialect)
                    .write('%', &mut self.pattern);
                let (start, pattern) = (self.texts.len(), self.patterns.number(&self.pattern));
                self.texts.push_str(&text);
                self.statements.push(Statement {
                    digest,
                    text: start..self.texts.len(),
                    prepared,
                    is_unknown_call,
                    pattern,
                });
                (self.statements.len() - 1) as u32
            });
        let user = self.users.number(unpadded(&user)) as u32;
        let start = self.query_ids.len() as u32;
        self.query_ids.push_str(&query_id);
        self.entries.push(Entry {
            query_id: start..self.query_ids.len() as u32,
            time,
            identity,
            cost,
            statement,
            user,
        });
    }

    pub fn is_full(&self) -> bool {
        // Writing an entry takes about as much room again.
        let entries = self.entries.len() * 2 * size_of::<Entry>();
        let statements = self.statements.len() * (size_of::<Statement>() + SLOT_BYTES);
        let texts = self.texts.len() + self.query_ids.len() + self.prepared_bytes;
        entries + statements + texts + self.patterns.bytes + self.users.bytes >= FULL_BYTES
    }
}
