//! Where a query meets the Rust program around it: typed rows, and calls of Rust functions.

mod call;
mod row;

pub use call::{Function, Returned, each, narrowable, optional, returned, text};
pub use row::{Field, FromField, RowOutput};
