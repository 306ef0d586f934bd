//! Tells a fault of one input, which a run may go on past, from one that ends it.

use std::fmt;
use std::io::{self, Read};

use xsm_runtime::{Error, ErrorKind};

use crate::failed;

pub(super) enum Stop {
    Fault(Error),
    Fatal(Error),
}

pub(super) type Flow<T = ()> = Result<T, Stop>;

/// A failure to write is not the fault of the input that was being read just then.
impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Io if !error.io_error().is_some_and(is_unreadable) => Self::Fatal(error),
            ErrorKind::Query => Self::Fatal(error),
            _ => Self::Fault(error),
        }
    }
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        Error::from(cause).into()
    }
}

/// Marks an I/O error as that of an input, whose name it has.
#[derive(Debug)]
struct Unreadable(String);

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}

fn is_unreadable(cause: &io::Error) -> bool {
    cause
        .get_ref()
        .is_some_and(|inner| inner.is::<Unreadable>())
}

/// Says what could not be done to which input, unless a layer around it has done so.
pub(super) fn unreadable(action: &str, name: &str, cause: io::Error) -> io::Error {
    let kind = match cause.kind() {
        io::ErrorKind::Interrupted => return cause,
        _ if is_unreadable(&cause) => return cause,
        // That kind stands for an output that nobody reads any more, which is no failure.
        io::ErrorKind::BrokenPipe => io::ErrorKind::Other,
        kind => kind,
    };
    io::Error::new(kind, Unreadable(failed(action, name, &cause).to_string()))
}

/// A copy of an error, for a reader that stays failed.
pub(super) fn again(cause: &io::Error) -> io::Error {
    match is_unreadable(cause) {
        true => io::Error::new(cause.kind(), Unreadable(cause.to_string())),
        false => io::Error::new(cause.kind(), cause.to_string()),
    }
}

/// The refusal to unpack something, for a reason of our own.
pub(super) fn refused(name: &str, reason: impl Into<String>) -> io::Error {
    let cause = io::Error::new(io::ErrorKind::InvalidData, reason.into());
    unreadable("unpack", name, cause)
}

/// Explains the error of an unpacker.
pub(super) fn damaged(name: &str, cause: io::Error) -> io::Error {
    match cause.kind() {
        io::ErrorKind::Interrupted => cause,
        _ if cause.raw_os_error().is_some() || is_unreadable(&cause) => {
            unreadable("read", name, cause)
        }
        // To an unpacker, whatever follows a stream is the start of the next.
        io::ErrorKind::UnexpectedEof => refused(
            name,
            "unexpected end of file: it is truncated, or has stray bytes at its end",
        ),
        _ => refused(
            name,
            format!("{cause}: it is damaged, or has other data after its end"),
        ),
    }
}

/// Puts an input's name in the errors of its reader.
pub(super) struct Named<'a, R>(pub &'a str, pub R);

impl<R: Read> Read for Named<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|cause| damaged(self.0, cause))
    }
}
