//! From a statement's text to its pattern, and from a pattern to the tables that it uses.

mod dialect;
mod fold;
mod guess;
mod lex;
mod pattern;
mod piece;
mod prepared;
mod rules;
mod tables;

pub use dialect::Dialect;
pub use pattern::Pattern;
pub(super) use prepared::Step;
pub(super) use rules::{Rules, may_differ, revised};
pub(super) use tables::Mentions;
