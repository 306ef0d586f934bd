//! The `xsm` command, as a library for the Python package and the test suites.
//!
//! It is internal, and may change in any release.

mod build;
mod convert;
mod edit;
mod explain;
pub mod hosted;
mod infer;
mod outline;
mod query;
mod records;
mod run;
mod shape;
mod shred;
mod source;
mod split;
mod unify;
mod validate;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use xsm_io::command::{InputArguments, conclude};
use xsm_io::{OutputFile, failed};
use xsm_runtime::Result;

/// Streaming XQuery: run a query on XML of any size, or compile it to a native binary
#[derive(Parser)]
#[command(name = "xsm", version)]
pub enum Command {
    /// Run a query at once
    Run(run::Arguments),
    /// Compile a query, or a file of rules, to a standalone native binary
    Build(build::Arguments),
    /// Say how much of the input a query holds, or show its machines
    Explain(explain::Arguments),
    /// Show the paths in a file, with counts, namespaces and sample values
    Outline(InputArguments),
    /// List every fault of every input against a DTD or an XSD
    Validate(validate::Arguments),
    /// Turn XML into JSON, CSV, Parquet or Arrow, with a row for each record
    Convert(convert::Arguments),
    /// Print rules for tables, inferred from samples, a DTD or an XSD
    Infer(infer::Arguments),
    /// Load XML into related tables
    Shred(shred::Arguments),
    /// Change what some paths select, and keep every other byte
    Edit(edit::Arguments),
    /// Cut XML into well-formed files, by a number of records or by a key
    Split(split::Arguments),
    /// Turn query logs into SQL patterns, and show which got slower
    Unify(unify::Arguments),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command into a folder
    Man {
        /// Where to write the pages, such as ~/.local/share/man/man1
        folder: Option<PathBuf>,
    },
}

/// Carries out a command line, and reports any error.
#[must_use]
pub fn carry_out(command: Command) -> ExitCode {
    let _stack = stacker::remaining_stack().map(xsm_runtime::stack::Level::with_bytes_left);
    conclude(match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Build(arguments) => build::build(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Outline(arguments) => outline::outline(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Unify(arguments) => unify::unify(&arguments),
        Command::Infer(arguments) => infer::infer(arguments),
        Command::Convert(arguments) => convert::convert(&arguments),
        Command::Shred(arguments) => shred::shred(arguments),
        Command::Edit(arguments) => edit::edit(&arguments),
        Command::Split(arguments) => split::split(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "xsm", &mut script);
            print(&script)
        }
        Command::Man { folder } => man(folder.as_deref()),
    })
}

fn man(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        return Ok(clap_mangen::Man::new(Command::command()).render(&mut OutputFile::open(None)?)?);
    };
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Command::command(), folder));
    Ok(written.map_err(|cause| failed("write", &folder.display().to_string(), &cause))?)
}

/// Writes to standard output, where `print!` would panic on a closed pipe.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    Ok(OutputFile::open(None)?.write_all(text.as_ref())?)
}
