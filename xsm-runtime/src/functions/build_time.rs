//! Stands for `mod.rs` without the feature `run`: what the compiler calls on literals, and names.

pub mod accessors;
pub mod arithmetic;
pub mod casts;
pub mod comparisons;
pub mod context;
mod digits;
#[cfg(feature = "checks")]
#[path = "format_date/build_time.rs"]
pub mod format_date;
pub mod format_integer;
pub mod format_number;
pub mod host;
pub mod qnames;
#[cfg(feature = "checks")]
#[path = "regex/build_time.rs"]
pub mod regex;
pub mod uris;

pub use context::Context;

/// The kinds of update.
pub mod updates {
    mod action;

    pub use action::{Action, NO_TARGET, NOT_ONE_NODE};
}
