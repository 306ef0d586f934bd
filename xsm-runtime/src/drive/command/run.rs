//! Carries out a command line: runs a machine on each input, with progress and warnings.

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::ahead::read_ahead;
use super::file::PlainFile;
use super::input::{Input, Visit, visit_all};
use super::{InputArguments, Output, RunArguments, say, usage_error};
use crate::Result;
use crate::drive::driver::Driver;
use crate::drive::split::Source;
use crate::drive::{Machine, Stats};
use crate::functions::Context;
use crate::ports::{Ports, Serialization};
use crate::scan::Options;
use crate::scan::validate::Grammar;
use crate::value::Atomic;

/// A compiled query, as a command line sees it.
pub struct Program<'a> {
    /// What messages call the query.
    pub name: &'a str,
    /// The names of its external variables.
    pub variables: &'a [&'a str],
    /// Its `output:` options.
    pub serialization: &'a [(&'a str, &'a str)],
    /// What `--validate` checks against.
    pub grammar: Option<Grammar>,
    /// Makes its machine.
    pub start: &'a dyn Fn(Context) -> Box<dyn Machine>,
}

/// Runs a query as the arguments say.
pub fn run(program: &Program<'_>, arguments: &RunArguments) -> Result<()> {
    let started = Instant::now();
    if arguments.no_input && !arguments.input.paths.is_empty() {
        return Err(usage_error("--no-input cannot be used with an input file"));
    }
    let options = arguments.options().grammar(program.grammar.clone());
    let mut machine = (program.start)(context(program, arguments, &options)?);
    let mut driver = Driver::new(
        &*machine,
        &options,
        Ports::for_markup(&serialization(program, arguments)?),
    );
    let mut output = Output::open(arguments.output.as_deref())?;
    let bar = if arguments.no_input {
        ProgressBar::hidden()
    } else {
        progress_bar(&arguments.input.paths, arguments.input.quiet)
    };
    Run::new(&mut driver, &mut output, &arguments.input, bar)?
        .read(&mut *machine, &options)
        .map_err(|error| error.with_query_name(program.name))?;
    output.commit()?;
    if arguments.stats {
        report(driver.stats(), started.elapsed());
    }
    Ok(())
}

/// Runs a machine that is no query on the inputs. What it writes goes to standard output.
pub fn read_inputs(machine: &mut dyn Machine, arguments: &InputArguments) -> Result<()> {
    let options = arguments.options();
    let mut driver = Driver::new(
        machine,
        &options,
        Ports::for_markup(&Serialization::default()),
    );
    let mut output = Output::open(None)?;
    let bar = progress_bar(&arguments.paths, arguments.quiet);
    Run::new(&mut driver, &mut output, arguments, bar)?.read(machine, &options)
}

/// Opens each input in turn, with a progress bar, for a caller that reads them by itself.
pub fn visit_inputs(arguments: &InputArguments, visit: &mut Visit) -> Result<()> {
    visit_paths(&arguments.paths, arguments.quiet, visit)
}

/// The same, for a command that has none of the options for XML input.
pub fn visit_paths(paths: &[PathBuf], is_quiet: bool, visit: &mut Visit) -> Result<()> {
    let bar = progress_bar(paths, is_quiet);
    let outcome = visit_all(paths, &bar, visit);
    bar.finish_and_clear();
    outcome
}

fn context(program: &Program<'_>, arguments: &RunArguments, options: &Options) -> Result<Context> {
    let mut context = Context::new();
    context.set_options(options.clone());
    for (name, value) in &arguments.variables {
        if !program.variables.contains(&name.as_str()) {
            let advice = match program.variables {
                [] => format!("start it with `declare variable ${name} external;`"),
                declared => format!("it has ${}", declared.join(", $")),
            };
            return Err(usage_error(format!(
                "the query has no external variable ${name}; {advice}"
            )));
        }
        context.bind(name, Atomic::untyped(value.as_str()).into());
    }
    Ok(context)
}

fn serialization(program: &Program<'_>, arguments: &RunArguments) -> Result<Serialization> {
    let mut serialization = Serialization::default();
    for (name, value) in program.serialization {
        serialization.set(name, value)?;
    }
    serialization.method = arguments.method.unwrap_or(serialization.method);
    serialization.indent |= arguments.indent;
    serialization.spreadsheet = arguments.spreadsheet;
    Ok(serialization)
}

/// A driver joined to its output and to the terminal.
struct Run<'a> {
    driver: &'a mut Driver,
    output: &'a mut Output,
    arguments: &'a InputArguments,
    bar: ProgressBar,
}

impl<'a> Run<'a> {
    fn new(
        driver: &'a mut Driver,
        output: &'a mut Output,
        arguments: &'a InputArguments,
        bar: ProgressBar,
    ) -> Result<Self> {
        output.watch(&bar);
        driver.ports.markup.spill_to(Box::new(output.share()?));
        Ok(Self {
            driver,
            output,
            arguments,
            bar,
        })
    }

    fn read(&mut self, machine: &mut dyn Machine, options: &Options) -> Result<()> {
        visit_all(&self.arguments.paths, &self.bar.clone(), &mut |input| {
            self.driver.start_input(machine, &options.at(input.path));
            self.driver.batches_output = !input.may_block;
            let name = input.name;
            self.driver
                .read_with(machine, self.output, |driver, machine, out| {
                    read_input(driver, machine, input, out)
                })?;
            if !options.no_input {
                self.warn(&format!("{name}: "));
            }
            Ok(())
        })?;
        self.driver.finish(self.output)?;
        self.warn("");
        Ok(())
    }

    fn warn(&mut self, subject: &str) {
        for warning in self.driver.take_warnings() {
            if !self.arguments.quiet {
                self.bar
                    .suspend(|| say(format_args!("warning: {subject}{warning}")));
            }
        }
    }
}

/// Splits a large file, or unpacks ahead once an input has proved not to be small.
///
/// Scanning is not done ahead: moving a tape to another core costs about as much as making it.
fn read_input(
    driver: &mut Driver,
    machine: &mut dyn Machine,
    input: Input<'_>,
    out: &mut dyn Write,
) -> Result<()> {
    let is_large = |file: &PlainFile<'_>| file.length() > 2 * driver.piece_bytes as u64;
    if let Some(file) = input.plain.filter(is_large)
        && driver.may_split(machine)
    {
        // The reader explains a file that is still packed.
        let earlier = driver.bytes_read;
        driver.read_window(machine, input.reader, out)?;
        driver.split(machine, &file, driver.bytes_read - earlier, out)?;
        file.seek(file.length())?;
    }
    if input.is_packed && !input.may_block && driver.threads > 1 {
        let small = driver.bytes_read + driver.piece_bytes as u64;
        while driver.bytes_read < small {
            if !driver.read_window(machine, input.reader, out)? {
                return Ok(());
            }
        }
        let consume = |reader: &mut dyn Read| driver.read_windows(machine, reader, out);
        if let Some(outcome) = read_ahead(input.reader, consume) {
            return outcome;
        }
    }
    driver.read_windows(machine, input.reader, out)
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Counts bytes as they are on disk, since the unpacked size is not known ahead.
fn progress_bar(paths: &[PathBuf], is_quiet: bool) -> ProgressBar {
    if is_quiet || !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    if paths.is_empty() && io::stdin().is_terminal() {
        say("reading XML from the terminal; name an input file, or use --no-input");
        return ProgressBar::hidden();
    }
    let size = |path: &PathBuf| {
        path.metadata()
            .ok()
            .filter(|about| about.is_file())
            .map(|about| about.len())
    };
    let (bar, template) = match paths.iter().map(size).sum() {
        None | Some(0) => (
            ProgressBar::no_length(),
            "{spinner} {bytes}, {bytes_per_sec}",
        ),
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
        ),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style)
}

fn report(stats: Stats, elapsed: Duration) {
    let seconds = elapsed.as_secs_f64();
    let speed = stats.bytes_read as f64 / 1e6 / seconds;
    say(format_args!("read:      {} bytes", stats.bytes_read));
    say(format_args!("written:   {} bytes", stats.bytes_written));
    say(format_args!("rows:      {}", stats.rows));
    say(format_args!("time:      {seconds:.3} s ({speed:.0} MB/s)"));
    if stats.pieces > 0 {
        say(format_args!("pieces:    {}", stats.pieces));
    }
    let held = stats.peak_held_bytes;
    say(format_args!(
        "peak held: {held} bytes ({})",
        HumanBytes(held)
    ));
}
