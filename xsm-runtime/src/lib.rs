//! What compiled XQuery machines link: the scanner, buffers, values, functions and writers.
//!
//! This crate is an implementation detail of `xsm-xquery`, which re-exports the stable parts.

pub mod buffer;

pub mod drive;

mod error;

pub mod functions;

pub mod host;

#[allow(unsafe_code)]
pub mod scan;

#[cfg(feature = "source")]
pub mod source;

pub mod support;

pub mod validate;

pub mod value;

pub mod write;

pub mod xml;

pub use error::{Error, ErrorKind, Place, Result};
