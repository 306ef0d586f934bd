//! A load in progress.

use super::{Batch, FULL_BYTES, Table};
use crate::Result;

/// What a load does with a table that is already there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It fails.
    #[default]
    Create,
    /// It adds rows, and any new columns. Keys continue.
    Append,
    /// It makes the table anew. Keys restart.
    Replace,
}

/// One load into a target. It is a transaction: dropped without a commit, it changes nothing, and
/// while it is open other loads into that target wait.
///
/// [`Target::open`](crate::output::Target::open) gives one. Only this crate implements it.
pub trait Output: Send {
    /// The definitions that earlier loads left, when this load appends. Otherwise there are none.
    #[doc(hidden)]
    fn stored(&self) -> &[Table];

    /// The text that an earlier load kept beside the tables, when this load appends.
    #[doc(hidden)]
    fn note(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Keeps a text beside the tables for later loads, in place of any other, if the target can.
    #[doc(hidden)]
    fn keep_note(&mut self, _note: String) -> Result<()> {
        Ok(())
    }

    /// Names tables that the load writes. Each is made even if it gets no row. A table comes in the
    /// same call as those that it refers to, or in a later one.
    #[doc(hidden)]
    fn declare(&mut self, tables: &[Table]) -> Result<()>;

    /// The first free key of a declared table: 1, unless the load appends.
    #[doc(hidden)]
    fn next_key(&mut self, table: &str) -> Result<i64>;

    /// Passes on the rows that a declared table held before this load, in batches. Call it before
    /// writing to that table. The columns of `table` must be single integers or texts.
    #[doc(hidden)]
    fn read(&mut self, table: &Table, visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()>;

    /// The size from which a batch is worth writing here.
    #[doc(hidden)]
    fn batch_bytes(&self) -> usize {
        FULL_BYTES
    }

    /// Whether all the decimals of a column get one scale here, even if the rules fix none.
    #[doc(hidden)]
    fn scales_decimals(&self) -> bool {
        false
    }

    /// Writes a batch of a declared table, and clears it. Columns that were added to the batch are
    /// added to the table, even if it has no rows. A row may come before the row that it refers to.
    #[doc(hidden)]
    fn write(&mut self, batch: &mut Batch) -> Result<()>;

    /// Makes all that was written part of the target, at once.
    #[doc(hidden)]
    fn commit(self: Box<Self>) -> Result<()>;
}
