//! The command line that `xsm run` and built binaries share.

mod arguments;
mod run;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use xsm_runtime::{ErrorKind, Result};

pub use self::arguments::{
    InputArguments, RunArguments, SourceArguments, cores, separator, size, variable,
};
pub use self::run::{Columns, Program, read_inputs, report, run, run_with};
use crate::say;
use crate::teller::HAS_LEFT_OUT;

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
    let has_left_out = HAS_LEFT_OUT.take();
    let Err(error) = outcome else {
        return ExitCode::from(if has_left_out { 3 } else { 0 });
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
