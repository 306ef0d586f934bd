//! What loaders and outputs share: definitions of tables, batches of rows, and a load in progress.

mod batch;
mod cells;
mod digits;
mod output;
mod table;
mod value;

pub(crate) use batch::FULL_BYTES;
pub use digits::Digits;
pub(crate) use digits::EXPECTED_DIGITS;
pub use output::{Mode, Output};
pub use table::Type;

// Public only for the tests, the benchmarks and native loaders.
#[doc(hidden)]
pub use {
    batch::Batch,
    cells::Cells,
    table::{Column, Role, Table},
    value::{Timestamp, Value},
};
