//! The values of a table's expressions, which a machine of their own gives for each record.

use std::collections::BTreeMap;

use xsm_runtime::ports::{Field, fields_of};
use xsm_runtime::value::Item;

use crate::{Error, Result};

/// For each expression, an empty string and then its values, or the code and text of its error.
pub type Results = Vec<Vec<String>>;

/// The rows of one port, until their records close.
#[derive(Clone)]
pub struct Computed {
    names: Vec<String>,
    /// By the number of the match on the table's path.
    arrived: BTreeMap<u64, Results>,
    /// How many rows have come.
    pub count: u64,
    pub held_bytes: usize,
}

impl Computed {
    pub fn new(columns: usize) -> Self {
        Self {
            names: (0..columns).map(|column| column.to_string()).collect(),
            arrived: BTreeMap::new(),
            count: 0,
            held_bytes: 0,
        }
    }

    pub fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let values = |field: &Field<'_>| field.texts();
        let results = fields.iter().map(values).collect::<Result<_>>()?;
        self.held_bytes += bytes_of(&results);
        self.arrived.insert(self.count, results);
        self.count += 1;
        Ok(())
    }

    pub fn item(&mut self, item: &Item) -> Result<()> {
        self.row(&fields_of(item, &self.names)?)
    }

    pub fn is_empty(&self) -> bool {
        self.arrived.is_empty()
    }

    /// The results for a match, unless they depend on input that is still to come.
    pub fn take(&mut self, number: u64) -> Option<Results> {
        (self.arrived.remove(&number)).inspect(|results| self.held_bytes -= bytes_of(results))
    }
}

fn bytes_of(results: &Results) -> usize {
    let values = results.iter().flatten();
    values.map(|value| size_of::<String>() + value.len()).sum()
}

/// The values of one expression.
pub fn values(results: Vec<String>) -> Result<impl Iterator<Item = String>> {
    let mut results = results.into_iter();
    if let Some(code) = results.next().filter(|code| !code.is_empty()) {
        return Err(Error::dynamic(code, results.next().unwrap_or_default()));
    }
    Ok(results)
}
