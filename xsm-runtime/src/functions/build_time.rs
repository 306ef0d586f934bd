//! Stands for `mod.rs` without the feature `run`: what the compiler calls on literals, and names.

pub mod accessors;
pub mod arithmetic;
pub mod casts;
pub mod comparisons;
pub mod context;
mod digits;
pub mod format_integer;
pub mod format_number;
pub mod host;
pub mod qnames;
pub mod uris;

pub use context::Context;

/// Pictures of dates and times.
pub mod format_date {
    mod picture;

    pub use picture::prepare;
}

/// Regular expressions, without an engine.
#[cfg(feature = "xsd")]
pub mod regex {
    mod translate;

    pub use crate::char_class::is_digit;
    use crate::value::Sequence;
    use translate::{Dialect, Flags, translate};

    /// Checks a pattern, and gives nothing to match with.
    pub fn prepare(pattern: &str, flags: &str) -> crate::Result<Sequence> {
        translate(pattern, Flags::parse(flags)?, Dialect::Linear).map(|_| Sequence::empty())
    }
}

/// The kinds of update.
pub mod updates {
    mod action;

    pub use action::{Action, NO_TARGET, NOT_ONE_NODE};
}
