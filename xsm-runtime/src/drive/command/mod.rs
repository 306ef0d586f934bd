//! The command line that `xsm run` and built binaries share.

mod ahead;
mod arguments;
mod file;
mod input;
mod output;
mod run;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

pub use ahead::read_ahead;
pub use arguments::{InputArguments, RunArguments, size, variable};
pub use input::{Input, extension, is_packed};
pub use output::{Output, name_file};
pub use run::{Program, read_inputs, run, visit_inputs, visit_paths};

use crate::{Error, ErrorKind, Result};

/// Runs one query, compiled by xsm, on XML of any size
#[derive(Parser)]
struct Standalone {
    #[command(flatten)]
    run: RunArguments,
}

/// The whole of a built binary's `main`.
#[must_use]
pub fn main(program: &Program<'_>) -> ExitCode {
    conclude(run(program, &Standalone::parse().run))
}

/// Reports any error, and gives the exit status.
#[must_use]
pub fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if error
        .io_error()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let text = error.to_string();
    // A fault in the query is drawn with a heading of its own.
    let heading = if text.starts_with("error[") {
        ""
    } else {
        "error: "
    };
    say(format_args!("{heading}{text}"));
    ExitCode::from(if error.kind() == ErrorKind::Query {
        2
    } else {
        1
    })
}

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
