//! Gathers the faults that a scanner finds, and writes them.

use serde_json::json;
use xsm_runtime::drive::Machine;
use xsm_runtime::ports::{Field, Match, Ports, RowTarget};
use xsm_runtime::scan::validate::rule_and_detail;
use xsm_runtime::scan::{Scanner, Tape};
use xsm_runtime::value::{Item, NodeTest, Role};
use xsm_runtime::{Error, ErrorKind, Result};

/// A machine that does nothing, so that a driver only scans, on as many threads as it can.
pub struct Idle;

impl Machine for Idle {
    fn run(&mut self, _: &Tape, _: &mut Ports) -> Result<()> {
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        0
    }

    fn keeps_ancestors(&self) -> bool {
        false
    }

    fn reads_epilog(&self) -> bool {
        false
    }

    fn reads_input(&self) -> bool {
        true
    }

    fn main_path(&self) -> &[NodeTest] {
        &[]
    }

    fn sibling(&self) -> Option<Box<dyn Machine>> {
        Some(Box::new(Self))
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        Some(Vec::new())
    }
}

/// The faults of one input. It stops the run once it has more than the most.
pub struct Faults {
    found: Vec<Error>,
    most: usize,
}

impl Faults {
    pub fn new(most: usize) -> Self {
        let found = Vec::new();
        Self { found, most }
    }

    /// All of them, with any that ended the run.
    pub fn finish(&mut self, run: Result<()>) -> Vec<Error> {
        self.found.extend(run.err());
        std::mem::take(&mut self.found)
    }
}

impl RowTarget for Faults {
    fn row(&mut self, _: usize, _: &[Field<'_>]) -> Result<()> {
        Ok(())
    }

    fn item(&mut self, _: usize, _: &Item) -> Result<()> {
        Ok(())
    }

    fn end_window(&mut self, scanner: &Scanner, _: &mut [Match]) -> Result<()> {
        for violation in scanner.violations() {
            if self.found.len() == self.most {
                return Err(violation.error.clone());
            }
            self.found.push(violation.error.clone());
        }
        Ok(())
    }

    /// A fork finds none: a piece with a fault is read again by the main thread.
    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        Some(Box::new(Self::new(self.most)))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// FILE:LINE:COLUMN: message
    Text,
    /// JSON Lines, with file, line, column, message, value and rule
    Json,
}

impl Format {
    /// One line. A fault of a whole file is at its start.
    pub fn line(self, input: &str, fault: &Error) -> String {
        let place = fault.input_place();
        let file = place.and_then(|it| it.source.as_deref()).unwrap_or(input);
        let (line, column) = place.map_or((1, 1), |it| (it.line, it.column));
        let (rule, detail) = rule_and_detail(fault);
        let bare = Error::new(ErrorKind::Invalid, detail);
        let message = fault
            .value()
            .into_iter()
            .fold(bare, Error::with_value)
            .to_string();
        match self {
            Self::Text => {
                let rule = rule.map(|rule| format!(" [{rule}]")).unwrap_or_default();
                let text = format!("{file}:{line}:{column}: {message}{rule}");
                text.replace(['\n', '\r'], " ") + "\n"
            }
            Self::Json => {
                let value = fault.value();
                let object = json!({
                    "file": file, "line": line, "column": column,
                    "message": message, "value": value, "rule": rule,
                });
                format!("{object}\n")
            }
        }
    }
}
