//! What every log comes down to.

use std::sync::Arc;

use crate::Dialect;
use crate::Result;
use crate::digest::digest;

/// A log that has this many stand-ins before any proper record is taken to have only stand-ins.
const MOST_STAND_INS: usize = 10_000;

/// One run of one statement.
pub struct Execution {
    /// The log's own name for it, or `""`.
    pub query_id: String,
    pub text: String,
    pub runs: Runs,
    pub dialect: Dialect,
    pub user: String,
    /// Microseconds since 1970.
    pub time: Option<i64>,
    pub cost: Cost,
    pub identity: Identity,
}

/// The statement whose pattern an execution has.
pub enum Runs {
    Itself,
    Prepared(Arc<str>),
    /// It was prepared where no log shows it, so the text has its own pattern.
    Unknown,
}

/// In microseconds, where the log has them.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: Option<i64>,
    pub elapsed: Option<i64>,
}

/// With its time, what tells that an execution has been loaded before.
#[derive(Clone, Copy)]
pub struct Identity {
    pub digest: i64,
    /// If not, records in one log that share it are as many executions.
    pub is_unique: bool,
    /// If not, other records stand for it, and it is only marked as seen.
    pub is_counted: bool,
}

impl Identity {
    /// `id` is the log's own number for the execution, or `""`.
    pub fn new(id: &str, details: &[&str]) -> Self {
        Self {
            digest: digest(details.iter().chain([&id]))[0],
            is_unique: !id.is_empty(),
            is_counted: true,
        }
    }
}

/// Takes the executions of one log.
pub struct Sink<'a> {
    take: &'a mut dyn FnMut(Execution) -> Result<()>,
    warnings: Vec<String>,
    stand_ins: Vec<Execution>,
    has_proper: bool,
    count: u64,
    left_out: u64,
    timeless: u64,
    /// A digest of all the executions so far that have neither a time nor an id.
    chain: i64,
}

impl<'a> Sink<'a> {
    pub fn new(take: &'a mut dyn FnMut(Execution) -> Result<()>) -> Self {
        Self {
            take,
            warnings: Vec::new(),
            stand_ins: Vec::new(),
            has_proper: false,
            count: 0,
            left_out: 0,
            timeless: 0,
            chain: 0,
        }
    }

    pub fn push(&mut self, execution: Execution) -> Result<()> {
        if !execution.text.trim().is_empty() {
            self.has_proper = true;
            self.stand_ins.clear();
        }
        self.pass(execution)
    }

    /// A record, such as the start of a statement, that counts only in a log with no proper ones.
    pub fn push_stand_in(&mut self, execution: Execution) -> Result<()> {
        if !self.has_proper {
            self.stand_ins.push(execution);
        }
        if self.count > 0 || self.stand_ins.len() >= MOST_STAND_INS {
            self.pass_stand_ins()?;
        }
        Ok(())
    }

    /// A record that others stand for. It does not count in a later log that has lost them, either.
    pub fn push_covered(&mut self, mut execution: Execution) -> Result<()> {
        if execution.time.is_none() && !execution.identity.is_unique {
            return Ok(());
        }
        execution.text.clear();
        execution.runs = Runs::Itself;
        execution.identity.is_counted = false;
        (self.take)(execution)
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Tells of statements that have text, and yet do not count.
    pub fn leave_out(&mut self, count: u64, warning: String) {
        self.left_out += count;
        self.warn(warning);
    }

    /// Gives the number of statements with text, and the warnings.
    pub fn finish(mut self) -> Result<(u64, Vec<String>)> {
        self.pass_stand_ins()?;
        if self.timeless > 0 {
            self.warn(format!(
                "executions that have no time, and are dated now: {}",
                self.timeless
            ));
        }
        Ok((self.count + self.left_out, self.warnings))
    }

    fn pass_stand_ins(&mut self) -> Result<()> {
        std::mem::take(&mut self.stand_ins)
            .into_iter()
            .try_for_each(|execution| self.pass(execution))
    }

    fn pass(&mut self, mut execution: Execution) -> Result<()> {
        if execution.text.trim().is_empty() {
            return Ok(());
        }
        self.count += 1;
        self.timeless += u64::from(execution.time.is_none());
        if execution.time.is_none() && !execution.identity.is_unique {
            // Only what came before it tells it from the same statement on another night.
            self.chain = digest([self.chain, execution.identity.digest].map(i64::to_le_bytes))[0];
            execution.identity = Identity {
                digest: self.chain,
                is_unique: true,
                is_counted: true,
            };
        }
        (self.take)(execution)
    }
}
