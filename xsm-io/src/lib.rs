//! Finds, opens and unpacks inputs, writes files whole or not at all, and shows progress.
//!
//! This crate is an implementation detail of the `xsm` command and the binaries that it builds.

#[cfg(feature = "command")]
pub mod command;
mod input;
mod message;
mod output;
mod progress;
#[cfg(feature = "source")]
pub mod source;

pub use input::{Input, PlainFile, Visit, extension, is_packed, visit_paths};
pub use message::{failed, say, usage_error};
pub use output::{OutputFile, name_file};
