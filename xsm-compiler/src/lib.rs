//! Compiles XQuery to XML stream machines.
//!
//! This crate is an implementation detail of the `xsm!` macro and the `xsm` command.

// Some of what the stages work out is only for the interpreter and the pictures.
#![cfg_attr(not(feature = "interpret"), allow(dead_code, unused_imports))]

mod assemble;
mod columns;
mod compile;
mod compose;
pub mod core;
mod diagnostic;
mod edits;
mod emit;
mod explain;
#[cfg(feature = "interpret")]
mod interpret;
pub mod library;
pub mod machine;
mod modules;
mod network;
mod optimize;
pub mod schema;
pub mod syntax;
mod typed;
#[cfg(feature = "xslt")]
mod xslt;

pub use columns::{ComputedColumn, Import, Records};
pub use compile::{
    CompileOptions, Compiled, StylesheetOptions, compile, compile_items, declared_rows,
};
pub use compose::Compose;
pub use core::rows::{RowLayout, RowType};
pub use diagnostic::{LineIndex, QueryError, Span};
pub use edits::{CheckedEdit, Edits};
pub use explain::{MemoryBound, MemoryClass, MemoryReport};
pub use machine::{Program, Size};
pub use modules::{ModuleFile, ModuleSearch};

/// The namespace of the pragmas that generated queries use.
const PRAGMAS: &str = "urn:xsm:pragmas";
