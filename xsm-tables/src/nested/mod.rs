//! Rows of nested values as Arrow's batches, and as Arrow and Parquet files.
//!
//! Queries and `convert` write their rows as [typed bytes](xsm_runtime::ports::typed). A schema comes
//! first in a file, so if the values have a say in it, they are kept in a spool and read twice.

mod builder;
mod file;
mod shape;

use std::io::{self, Read, Write};

use arrow_array::RecordBatch;
use xsm_runtime::ports::typed::{Declared, Token, take_row};

use self::builder::Batches;
pub(crate) use self::builder::value_of;
pub use self::file::{Columnar, write_file};
pub(crate) use self::shape::{Scalar, Shape};
use crate::{Error, ErrorKind, Result};

/// Takes batches. The first has no rows, and gives the schema.
pub type EachBatch<'a> = dyn FnMut(RecordBatch) -> Result<()> + 'a;

/// Makes batches of the rows that a query has written, and gives what the user should know.
pub fn of_query(
    declared: &Declared,
    rows: impl Read + Clone,
    each: &mut EachBatch<'_>,
) -> Result<Vec<String>> {
    of_kept(Shape::of(declared), rows, each)
}

/// The same for a shape that the rows may widen.
pub(crate) fn of_kept(
    mut shape: Shape,
    mut rows: impl Read + Clone,
    each: &mut EachBatch<'_>,
) -> Result<Vec<String>> {
    let copy = |rows: &mut dyn Read, out: &mut dyn Write| Ok(io::copy(rows, out)?);
    let mut learner = shape::Learner::default();
    Frames::feed(&mut |row| learner.learn(&mut shape, row), |out| {
        copy(&mut rows.clone(), out)
    })?;
    as_written(&shape, each, |out| copy(&mut rows, out))?;
    Ok(learner.warnings())
}

/// Makes batches of the rows that `write` gives, which all fit the shape.
pub(crate) fn as_written<T>(
    shape: &Shape,
    each: &mut EachBatch<'_>,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let mut batches = Batches::new(shape);
    each(batches.take()?)?;
    let add = &mut |row: &[u8]| match batches.add(row)? {
        true => each(batches.take()?),
        false => Ok(()),
    };
    let outcome = Frames::feed(add, write)?;
    each(batches.take()?).map(|()| outcome)
}

/// Cuts a stream into its rows.
struct Frames<'a> {
    each: &'a mut dyn FnMut(&[u8]) -> Result<()>,
    /// The start of a row whose end has not come.
    pending: Vec<u8>,
    failure: Option<Error>,
}

impl<'a> Frames<'a> {
    fn feed<T>(
        each: &'a mut dyn FnMut(&[u8]) -> Result<()>,
        write: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let mut frames = Self {
            each,
            pending: Vec::new(),
            failure: None,
        };
        let outcome = write(&mut frames);
        frames.failure.map_or(outcome, Err)
    }
}

impl Write for Frames<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        let mut rest = &self.pending[..];
        while self.failure.is_none()
            && let Some(row) = take_row(&mut rest)
        {
            self.failure = (self.each)(row).err();
        }
        self.pending.drain(..self.pending.len() - rest.len());
        match &self.failure {
            Some(error) => Err(io::Error::other(error.to_string())),
            None => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[inline(always)]
fn next<'a>(row: &mut &'a [u8]) -> Result<Token<'a>> {
    Token::read(row).ok_or_else(misfit)
}

#[cold]
fn misfit() -> Error {
    Error::new(
        ErrorKind::Dynamic,
        "a row does not fit the shape of the rows",
    )
}
