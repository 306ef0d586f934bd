//! The core language: what every query is reduced to.

mod build;
mod builder;
mod clause;
mod display;
mod input;
mod ir;
mod lower;
mod plain;
pub mod rows;
mod simplify;
#[cfg(test)]
mod tests;
pub mod types;
mod walk;

pub use build::stays_within;
pub use input::always_misses_input;
pub use ir::*;
pub(crate) use lower::suggestion;
pub use lower::{LowerOptions, lower};
pub use simplify::simplify;

pub use crate::syntax::with_stack;
