//! Carries out a command line: runs a machine on each input, with progress and warnings.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar};
use xsm_runtime::Result;
use xsm_runtime::drive::{Driver, Machine, Stats};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Ports, Serialization};
use xsm_runtime::scan::Options;
use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::value::Atomic;

use super::{InputArguments, RunArguments};
use crate::input::visit_all;
use crate::progress::progress_bar;
use crate::{OutputFile, say, usage_error};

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
    let mut output = OutputFile::open(arguments.output.as_deref())?;
    let bar = if arguments.no_input {
        ProgressBar::hidden()
    } else {
        progress_bar(&arguments.input.paths, arguments.input.quiet)
    };
    Run::new(&mut driver, &mut output, &arguments.input, bar)?
        .read(&mut *machine, &options, !arguments.no_input)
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
    let mut output = OutputFile::open(None)?;
    let bar = progress_bar(&arguments.paths, arguments.quiet);
    Run::new(&mut driver, &mut output, arguments, bar)?.read(machine, &options, true)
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
    output: &'a mut OutputFile,
    arguments: &'a InputArguments,
    bar: ProgressBar,
}

impl<'a> Run<'a> {
    fn new(
        driver: &'a mut Driver,
        output: &'a mut OutputFile,
        arguments: &'a InputArguments,
        bar: ProgressBar,
    ) -> Result<Self> {
        output.watch(&bar);
        driver.ports.markup.deliver_to(Box::new(output.share()?));
        Ok(Self {
            driver,
            output,
            arguments,
            bar,
        })
    }

    fn read(
        &mut self,
        machine: &mut dyn Machine,
        options: &Options,
        has_input: bool,
    ) -> Result<()> {
        visit_all(&self.arguments.paths, &self.bar.clone(), &mut |input| {
            let (name, options) = (input.name, options.at(input.path));
            (self.driver).start_input(Driver::scanner_for(machine, &options));
            input.read_into(self.driver, machine, self.output)?;
            if has_input {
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

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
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
