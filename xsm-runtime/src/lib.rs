//! What compiled XQuery machines link: the scanner, values, ports, operators and functions.
//!
//! This crate is an implementation detail of `xsm-xquery`, which re-exports the stable parts.
//! Each folder uses only those before it: `scan`, `value`, `ports`, `operators`, `functions`, `drive`.

// The compiler alone uses only a part of what it builds.
#![cfg_attr(not(feature = "run"), allow(unused))]

#[cfg(any(feature = "regex", feature = "xsd"))]
mod char_class;
#[cfg_attr(not(feature = "run"), path = "drive/build_time.rs")]
pub mod drive;
mod error;
#[cfg_attr(not(feature = "run"), path = "functions/build_time.rs")]
pub mod functions;
#[cfg_attr(not(feature = "run"), path = "operators/build_time.rs")]
pub mod operators;
#[cfg_attr(not(feature = "run"), path = "ports/build_time.rs")]
pub mod ports;
#[allow(unsafe_code)]
pub mod scan;
#[cfg(feature = "source")]
pub mod source;
pub mod stack;
#[cfg(feature = "run")]
pub mod support;
pub mod value;
pub mod xml;

pub use error::{Error, ErrorKind, Place, Result};
