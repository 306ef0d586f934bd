//! The values of a table's expressions, which a machine of their own gives for each record.

use std::collections::BTreeMap;

use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Field, Ports, RowQueue};
use xsm_runtime::scan::Tape;

use super::Expressions;
use crate::{Error, Result};

/// For each expression, an empty string and then its values, or the code and text of its error.
pub type Results = Vec<Vec<String>>;

pub struct Computed {
    pub machine: Box<dyn Machine>,
    ports: Ports,
    /// By the number of the match on the table's path.
    arrived: BTreeMap<u64, Results>,
    count: u64,
}

impl Computed {
    pub fn new(expressions: &Expressions, columns: usize, context: Context) -> Self {
        let names = Vec::from_iter((0..columns).map(|column| column.to_string()));
        let rows = RowQueue::<Results>::new(&names, |fields| {
            let values = |field: &Field<'_>| field.get::<Vec<String>, Vec<()>>("");
            fields.iter().map(values).collect()
        });
        Self {
            machine: (expressions.start)(context),
            ports: Ports::for_rows(rows),
            arrived: BTreeMap::new(),
            count: 0,
        }
    }

    pub fn run(&mut self, tape: &Tape) -> Result<()> {
        self.machine.run(tape, &mut self.ports)?;
        let queue = self.ports.rows.target_mut::<RowQueue<Results>>();
        for results in queue.into_iter().flat_map(|it| it.rows.drain(..)) {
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
