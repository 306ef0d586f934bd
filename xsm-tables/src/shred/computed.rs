//! The values of a table's expressions, which a machine of their own gives for each record.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};

use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Field, RowOutput, Writer};
use xsm_runtime::scan::Tape;

use super::Expressions;
use crate::{Error, Result};

/// For each expression, an empty string and then its values, or the code and text of its error.
pub type Results = Vec<Vec<String>>;

pub struct Computed {
    pub machine: Box<dyn Machine>,
    arriving: Receiver<Results>,
    /// By the number of the match on the table's path.
    arrived: BTreeMap<u64, Results>,
    count: u64,
}

impl Computed {
    pub fn new(expressions: &Expressions, columns: usize, context: Context) -> Self {
        let (sender, arriving) = mpsc::channel();
        let names = Vec::from_iter((0..columns).map(|column| column.to_string()));
        let rows = RowOutput::new(&names, move |fields| {
            let values = |field: &Field<'_>| field.get::<Vec<String>, Vec<()>>("");
            // The receiver lives as long as the machine.
            _ = sender.send(fields.iter().map(values).collect::<Result<_>>()?);
            Ok(())
        });
        Self {
            machine: (expressions.start)(context, rows),
            arriving,
            arrived: BTreeMap::new(),
            count: 0,
        }
    }

    pub fn run(&mut self, tape: &Tape, writer: &mut Writer) -> Result<()> {
        self.machine.run(tape, writer)?;
        for results in self.arriving.try_iter() {
            self.arrived.insert(self.count, results);
            self.count += 1;
        }
        Ok(())
    }

    /// The results for a match, unless they depend on input that is still to come.
    pub fn take(&mut self, number: u64) -> Option<Results> {
        self.arrived.remove(&number)
    }
}

/// The values of one expression.
pub fn values(results: Vec<String>) -> Result<impl Iterator<Item = String>> {
    let mut results = results.into_iter();
    if let Some(code) = results.next().filter(|code| !code.is_empty()) {
        return Err(Error::dynamic(code, results.next().unwrap_or_default()));
    }
    Ok(results)
}
