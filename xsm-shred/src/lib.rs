//! The command line that `xsm shred` and native loaders share.
//!
//! This crate is an implementation detail of the `xsm` command and the loaders that it builds.

#[cfg(feature = "compile")]
mod auto;
mod inputs;
#[cfg(feature = "arrow")]
mod part;
#[cfg(feature = "source")]
pub mod source;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use xsm_io::command::{InputArguments, conclude, cores, size, variable};
use xsm_io::{say, usage_error};
use xsm_runtime::scan::validate::Grammar;

#[cfg(feature = "compile")]
pub use self::auto::{auto, infer};
use self::inputs::Pass;
use xsm_tables::model::{Mode, Output};
use xsm_tables::native::Machines;
use xsm_tables::output::{Format, Nowhere, Target};
use xsm_tables::rules::Rules;
use xsm_tables::{Load, Loader, Result, Settings, Summary};

/// The options of one load.
#[derive(clap::Args)]
#[group(skip)]
pub struct LoadArguments {
    #[command(flatten)]
    pub input: InputArguments,
    /// Read CSV or JSON Lines with a document in COLUMN; the other columns pass through
    #[arg(long, value_name = "COLUMN", help_heading = "Input")]
    pub messages: Option<String>,
    /// Give a variable of the rules its value
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable, help_heading = "Input")]
    variables: Vec<(String, String)>,
    /// NAME.sqlite, a postgresql:// URL, or a folder with --format
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    output: Option<OsString>,
    /// The format of the files in a folder
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,
    /// Add to tables that exist; keys continue
    #[arg(long, conflicts_with = "replace", help_heading = "Output")]
    append: bool,
    /// Load tables that exist anew; keys restart
    #[arg(long, help_heading = "Output")]
    replace: bool,
    /// Put a bad message, record or file into the table `rejects`, and go on
    #[arg(long, help_heading = "Output")]
    rejects: bool,
    /// Make a value that no column takes an error, and not a warning
    #[arg(long, help_heading = "Output")]
    strict: bool,
    /// Keep as text any CSV cell that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Output")]
    spreadsheet: bool,
    /// The most that the load may hold, such as 512MiB [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// The most threads that read; with more than 1, another writes [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,
    /// Print bytes, rows, time and peak held memory on standard error
    #[arg(long)]
    stats: bool,
    #[cfg(feature = "arrow")]
    #[command(flatten)]
    part: part::PartArguments,
}

/// Loads XML into related tables, by rules that xsm has compiled
#[derive(Parser)]
struct Standalone {
    #[command(flatten)]
    load: LoadArguments,
}

/// The whole of a native loader's `main`.
#[must_use]
pub fn main(rules: &str, machines: Machines, grammar: Option<Grammar>) -> ExitCode {
    let arguments = Standalone::parse().load;
    let loader = Rules::parse(rules, "<rules>").and_then(|it| Loader::with_machines(&it, machines));
    conclude(loader.and_then(|loader| shred(&loader, &arguments, grammar)))
}

/// Loads by rules, as the arguments say. `grammar` is what `--validate` checks against.
pub fn shred(loader: &Loader, arguments: &LoadArguments, grammar: Option<Grammar>) -> Result<()> {
    #[cfg(feature = "arrow")]
    if let Some(table) = &arguments.part.table {
        return part::run(loader, table, arguments, &arguments.settings(grammar));
    }
    load(arguments, grammar, |output, settings| {
        loader.start(output, settings)
    })
}

/// Opens the output, has `start` begin a load into it, reads every input and commits.
pub fn load(
    arguments: &LoadArguments,
    grammar: Option<Grammar>,
    start: impl Fn(Box<dyn Output>, &Settings) -> Result<Load>,
) -> Result<()> {
    let started = Instant::now();
    let settings = arguments.settings(grammar);
    let mut load = start(arguments.open(&settings)?, &settings)?;
    let start_trial = || start(Box::new(Nowhere), &settings);
    Pass::new(arguments, &settings, &start_trial).read(&arguments.inputs(&settings)?, &mut load)?;
    arguments.report(&load.commit()?, started.elapsed());
    Ok(())
}

impl LoadArguments {
    /// How they say to read.
    #[must_use]
    pub fn settings(&self, grammar: Option<Grammar>) -> Settings {
        let threads = self.threads.map_or_else(cores, NonZeroUsize::get);
        let mut input = self.input.options().grammar(grammar).threads(threads);
        if let Some(bytes) = self.max_memory {
            input = input.max_memory(bytes);
        }
        let mut settings = Settings::default();
        (settings.input, settings.variables) = (input, self.variables.clone());
        (settings.rejects, settings.strict) = (self.rejects, self.strict);
        settings
    }

    fn target(&self) -> Result<Target> {
        let missing = || usage_error("say where the tables go, as in -o tables.sqlite");
        let target = Target::parse(self.output.as_ref().ok_or_else(missing)?, self.format)?;
        Ok((target.spreadsheet(self.spreadsheet)).on_warning(self.input.warner()))
    }

    fn open(&self, settings: &Settings) -> Result<Box<dyn Output>> {
        let has_threads = settings.input.get_threads() > 1;
        self.target()?.background(has_threads).open(self.mode())
    }

    fn mode(&self) -> Mode {
        match (self.append, self.replace) {
            (true, _) => Mode::Append,
            (_, true) => Mode::Replace,
            _ => Mode::Create,
        }
    }

    fn report(&self, summary: &Summary, elapsed: Duration) {
        let warn = self.input.warner();
        summary.warnings.iter().for_each(|text| warn(text));
        if let count @ 1.. = summary.rejected {
            warn(&format!("{count} rejected; the table \"rejects\" says why"));
        }
        if let Some(host) = &self.input.host {
            host.loaded(&summary.tables);
        }
        if !self.stats {
            return;
        }
        let seconds = elapsed.as_secs_f64();
        let speed = summary.bytes_read as f64 / 1e6 / seconds;
        let rows: u64 = summary.tables.iter().map(|(_, rows)| rows).sum();
        say(format_args!("read:      {} bytes", summary.bytes_read));
        say(format_args!("rows:      {rows}"));
        for (table, rows) in &summary.tables {
            say(format_args!("  {table}: {rows}"));
        }
        if summary.pieces > 0 {
            say(format_args!("pieces:    {}", summary.pieces));
        }
        if self.rejects {
            say(format_args!("rejected:  {}", summary.rejected));
        }
        say(format_args!("time:      {seconds:.3} s ({speed:.0} MB/s)"));
        say(format_args!("peak held: {} bytes", summary.peak_held_bytes));
    }
}
