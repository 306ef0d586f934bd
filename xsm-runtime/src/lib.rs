//! What compiled XQuery machines link: the scanner, values, ports, operators and functions.
//!
//! This crate is an implementation detail of `xsm-xquery`, which re-exports the stable parts.
//! Each folder uses only those before it: `scan`, `value`, `ports`, `operators`, `functions`, `drive`.

#[cfg(any(feature = "regex", feature = "xsd"))]
mod char_class;
pub mod drive;
mod error;
pub mod functions;
pub mod operators;
pub mod ports;
#[allow(unsafe_code)]
pub mod scan;
#[cfg(feature = "source")]
pub mod source;
pub mod support;
pub mod value;
pub mod xml;

pub use error::{Error, ErrorKind, Place, Result};
