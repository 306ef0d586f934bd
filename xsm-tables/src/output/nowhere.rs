//! An output for rows that nobody wants.

use crate::Result;
use crate::model::{Batch, Output, Table};

/// Drops all that it is given.
#[derive(Debug)]
pub struct Nowhere;

impl Output for Nowhere {
    fn stored(&self) -> &[Table] {
        &[]
    }

    fn declare(&mut self, _tables: &[Table]) -> Result<()> {
        Ok(())
    }

    fn next_key(&mut self, _table: &str) -> Result<i64> {
        Ok(1)
    }

    fn read(&mut self, _table: &Table, _visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        batch.clear();
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
