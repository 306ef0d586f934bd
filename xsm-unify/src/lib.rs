//! Turns a database's query logs into SQL patterns with lasting ids, and keeps their usage.
//!
//! This crate serves the `xsm` command, and may change in any release.
//!
//! ```
//! use xsm_unify::{LogOptions, ReportOptions, Store};
//!
//! let log = "<AUDIT>
//!     <AUDIT_RECORD NAME='Query' TIMESTAMP='2024-03-01T09:00:00 UTC' USER='user_a'
//!                   SQLTEXT='SELECT total FROM orders WHERE id = 7'/>";
//! let folder = tempfile::tempdir()?;
//! let mut store = Store::open(folder.path().join("usage.sqlite"), |warning| eprintln!("{warning}"))?;
//! store.load("audit.log", log.as_bytes(), &LogOptions::new())?;
//! let report = store.report(&ReportOptions::new())?;
//! assert!(report.to_string().contains("select total from orders where id = %"));
//! assert_eq!(store.commit()?.executions, 1);
//! # Ok::<(), xsm_unify::Error>(())
//! ```

mod digest;
mod logs;
mod report;
mod sql;
mod store;

pub use logs::{DateOrder, LogOptions};
pub use report::{Report, ReportOptions};
pub use sql::{Dialect, Pattern};
pub use store::{Store, Summary};
pub use xsm_runtime::{Error, ErrorKind, Result};

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A fault in a log or a list.
fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

/// Without the blanks and NULs that pad a column of fixed width.
fn unpadded(name: &str) -> &str {
    name.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}

/// With each letter and its accents as one character, where Unicode has one.
fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// Says which file an error is in.
fn named(error: Error, name: &str) -> Error {
    match error.kind() {
        ErrorKind::Input => error.in_input(xsm::Place::new(1, 1)),
        _ => error,
    }
    .with_input_name(name)
}
