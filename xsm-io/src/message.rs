//! What the user is told on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use xsm_runtime::{Error, ErrorKind};

/// Writes a line to standard error, where `eprintln!` would panic if that is closed.
pub fn say(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// An error in the command line or the query, whose exit status is 2.
pub fn usage_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Query, message)
}

/// Says what could not be done to which file.
#[must_use]
pub fn failed(action: &str, name: &str, cause: &io::Error) -> io::Error {
    let is_missing = matches!(
        cause.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
    );
    // A URL may hold a password.
    if is_missing && name.contains("://") {
        let message = format!(
            "cannot {action}: a URL is not a file; a database's URL goes after -o, in `xsm shred`"
        );
        return io::Error::new(cause.kind(), message);
    }
    io::Error::new(cause.kind(), format!("cannot {action} {name}: {cause}"))
}
