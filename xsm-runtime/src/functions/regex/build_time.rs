//! Stands for `mod.rs` with the feature `checks` and without `regex`: patterns, but no engine.

#[allow(dead_code)]
mod translate;

pub use crate::char_class::is_digit;
use crate::value::Sequence;
use translate::{Dialect, Flags, translate};

/// Checks a pattern, and gives nothing to match with.
pub fn prepare(pattern: &str, flags: &str) -> crate::Result<Sequence> {
    translate(pattern, Flags::parse(flags)?, Dialect::Linear).map(|_| Sequence::empty())
}
