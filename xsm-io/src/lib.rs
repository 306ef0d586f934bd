//! Finds, opens and unpacks inputs, writes files whole or not at all, and shows progress.
//!
//! This crate is an implementation detail of the `xsm` command and the binaries that it builds.

#[cfg(feature = "command")]
pub mod command;
mod crew;
mod host;
mod input;
mod message;
mod output;
mod packing;
mod progress;
mod run;
#[cfg(feature = "source")]
pub mod source;
mod spool;
mod teller;

pub use host::{Given, Host};
pub use input::{Input, Inputs, OnFault, PlainFile, Stored, Visit, Visitor, extension, is_packed};
pub use message::{failed, say, usage_error};
pub use output::{OutputFile, name_file};
pub use run::{Recovery, run_inputs};
pub use spool::Spool;
pub use teller::{Notice, Teller};
