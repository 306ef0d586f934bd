//! The small parts of evaluation that the interpreter and emitted code share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::scan::Tape;
pub use crate::value::field_of_tuple as field;
use crate::value::{Carry, QName, Sequence};
use crate::{Error, ErrorKind, Result};

/// Gives errors their place in the query.
pub trait Placed {
    /// The first place given stays.
    #[must_use]
    fn at(self, line: u32, column: u32) -> Self;

    /// The same, in the library module with this name.
    #[must_use]
    fn in_module(self, name: &str, line: u32, column: u32) -> Self;
}

impl<T> Placed for Result<T> {
    #[inline]
    fn at(self, line: u32, column: u32) -> Self {
        self.map_err(|error| error.in_query(line, column))
    }

    #[inline]
    fn in_module(self, name: &str, line: u32, column: u32) -> Self {
        #[cold]
        fn placed(error: Error, name: &str, line: u32, column: u32) -> Error {
            match error.query_place() {
                Some(_) => error,
                None => error.in_query(line, column).with_query_name(name),
            }
        }
        self.map_err(|error| placed(error, name, line, column))
    }
}

/// The error for a token that breaks what the query was told to assume.
#[cold]
#[must_use]
pub fn refusal(reason: &str, tape: &Tape, at: usize) -> Error {
    Error::new(ErrorKind::Invalid, reason).in_input(tape.place(at))
}

/// A value that is computed when it is first used.
#[derive(Default)]
pub struct Global {
    value: OnceLock<Result<Sequence>>,
    has_begun: AtomicBool,
}

impl Global {
    /// The value, or the error of computing it.
    #[inline]
    pub fn get(&self, compute: impl FnOnce() -> Result<Sequence> + Send) -> Result<&Sequence> {
        match self.value.get() {
            Some(Ok(value)) => Ok(value),
            _ => self.get_first(compute),
        }
    }

    #[cold]
    fn get_first(&self, compute: impl FnOnce() -> Result<Sequence> + Send) -> Result<&Sequence> {
        if !self.has_begun.swap(true, Relaxed) {
            _ = self
                .value
                .set(crate::value::with_stack(compute).map_err(Error::of_global));
        }
        match self.value.get() {
            Some(value) => value.as_ref().map_err(Error::clone),
            None => Err(Error::dynamic(
                crate::value::Dialect::code("XQDY0054", "XTDE0640"),
                "a variable depends on its own value",
            )),
        }
    }
}

/// Only the main thread's value counts, so that its nodes have one identity.
impl Carry for Global {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.value = first.value.clone();
        self.has_begun = first.has_begun.load(Relaxed).into();
        true
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.has_begun.load(Relaxed) == copy.has_begun.load(Relaxed)
    }
}

/// The name that a computed constructor has computed.
#[inline]
pub fn element_name(name: &Sequence) -> Result<&QName> {
    name.as_atomic()?
        .as_qname()
        .ok_or_else(|| name.mismatch("xs:QName"))
}
