//! Carries out a command line: runs a machine on each input, with progress and warnings.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::HumanBytes;
use xsm_runtime::Result;
use xsm_runtime::drive::{Driver, Machine, Stats};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Method, Ports, Serialization};
use xsm_runtime::scan::Options;
use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::value::Atomic;

use super::arguments::Chosen;
use super::{InputArguments, RunArguments};
use crate::{Notice, OutputFile, Recovery, Spool, Teller, run_inputs, say, usage_error};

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

/// The rows of a query, which are to become a file of columns.
pub struct Columns<'a> {
    /// Whether that is Parquet, and not Arrow.
    pub is_parquet: bool,
    /// As [`Method::Typed`] writes them.
    pub rows: Spool,
    /// Where the file goes.
    pub output: &'a mut OutputFile,
    /// The most threads to use.
    pub threads: usize,
}

/// Writes that file, and gives any warnings.
type WriteColumns<'a> = dyn FnMut(Columns<'_>) -> Result<Vec<String>> + 'a;

/// Runs a query as the arguments say.
pub fn run(program: &Program<'_>, arguments: &RunArguments) -> Result<()> {
    run_with(program, arguments, None)
}

/// The same for a program that may have Parquet and Arrow.
pub fn run_with(
    program: &Program<'_>,
    arguments: &RunArguments,
    write_columns: Option<&mut WriteColumns<'_>>,
) -> Result<()> {
    let started = Instant::now();
    let input = &arguments.input;
    if arguments.no_input && (!input.paths.is_empty() || input.sources.files_from.is_some()) {
        return Err(usage_error("--no-input cannot be used with an input file"));
    }
    let options = arguments.options().grammar(program.grammar.clone());
    let context = context(program, arguments, &options)?;
    let start = &|| (program.start)(context.clone());
    let (mut machine, serialization) = (start(), &serialization(program, arguments)?);
    let columns = match (serialization.method, write_columns) {
        (Method::Typed, Some(write)) => Some((write, Spool::new(options.get_spill()))),
        (Method::Typed, None) => {
            return Err(usage_error(
                "a built query cannot write Parquet or Arrow; use xsm run",
            ));
        }
        _ => None,
    };
    let mut driver = Driver::new(&*machine, &options, Ports::for_markup(serialization));
    let mut output = input.output(arguments.output.as_deref())?;
    let inputs = (!arguments.no_input)
        .then(|| input.inputs(&options))
        .transpose()?;
    let mut teller = match &inputs {
        Some(inputs) => Teller::new(inputs, input.quiet),
        None => Teller::without_progress(input.quiet),
    };
    teller.host.clone_from(&input.host);
    output.watch(&teller);
    let share = || -> Result<Box<dyn Write + Send + Sync>> {
        Ok(match &columns {
            Some((_, rows)) => Box::new(rows.clone()),
            None => Box::new(output.share()?),
        })
    };
    driver.ports.markup.deliver_to(share()?);
    let recovery = (input.sources.keep_going).then_some(Recovery {
        start,
        serialization,
    });
    let (run, out) = ((&mut driver, &mut machine), &mut *share()?);
    let ran = match inputs {
        Some(inputs) => run_inputs(inputs, run, recovery, &mut teller, out),
        None => run_without_input(run, &mut teller, out),
    };
    ran.map_err(|error| error.with_query_name(program.name))?;
    if let Some((write, rows)) = columns {
        let warnings = write(Columns {
            is_parquet: arguments.method() == Some(Chosen::Parquet),
            rows,
            output: &mut output,
            threads: options.get_threads(),
        })?;
        (warnings.into_iter()).for_each(|text| teller.tell(Notice::Warning(text)));
    }
    drop(teller);
    output.commit()?;
    if arguments.stats {
        report(driver.stats(), started.elapsed());
    }
    Ok(())
}

fn run_without_input(
    (driver, machine): (&mut Driver, &mut Box<dyn Machine>),
    teller: &mut Teller,
    output: &mut dyn Write,
) -> Result<()> {
    driver.read_bytes(machine, &[], output)?;
    driver.finish(machine, output)?;
    for warning in driver.take_warnings() {
        teller.tell(Notice::Warning(warning));
    }
    Ok(())
}

/// Runs a machine that is no query on the inputs. What it writes goes to standard output.
pub fn read_inputs(machine: &mut dyn Machine, arguments: &InputArguments) -> Result<()> {
    let options = arguments.options();
    let ports = Ports::for_markup(&Serialization::default());
    let (mut driver, mut output) = (
        Driver::new(machine, &options, ports),
        OutputFile::open(None)?,
    );
    let mut warnings = Vec::new();
    let read = arguments.visit(&mut |input| {
        let name = input.name;
        driver.start_input(Driver::scanner_for(machine, &input.options(&options)));
        input.read_into(&mut driver, machine, &mut output)?;
        warnings.extend(
            driver
                .take_warnings()
                .iter()
                .map(|text| format!("{name}: {text}")),
        );
        Ok(())
    });
    let mut teller = Teller::without_progress(arguments.quiet);
    warnings
        .into_iter()
        .for_each(|text| teller.tell(Notice::Warning(text)));
    read.and_then(|()| driver.finish(machine, &mut output))
}

fn context(program: &Program<'_>, arguments: &RunArguments, options: &Options) -> Result<Context> {
    let mut context = Context::new();
    context.set_options(options.clone());
    let untyped =
        (arguments.variables.iter()).map(|it| (&it.0, Atomic::untyped(it.1.as_str()).into()));
    let typed = arguments.values.iter().map(|it| (&it.0, it.1.clone()));
    for (name, value) in untyped.chain(typed) {
        if !program.variables.contains(&name.as_str()) {
            let advice = match program.variables {
                [] => format!("start it with `declare variable ${name} external;`"),
                declared => format!("it has ${}", declared.join(", $")),
            };
            return Err(usage_error(format!(
                "the query has no external variable ${name}; {advice}"
            )));
        }
        context.bind(name, value);
    }
    Ok(context)
}

fn serialization(program: &Program<'_>, arguments: &RunArguments) -> Result<Serialization> {
    let mut serialization = Serialization::default();
    for (name, value) in program.serialization {
        serialization.set(name, value)?;
    }
    match arguments.method() {
        Some(Chosen::Text(method)) => {
            (serialization.method, serialization.detects_method) = (method, false)
        }
        Some(Chosen::Arrow | Chosen::Parquet) => serialization = Serialization::new(Method::Typed),
        Some(Chosen::Values) => serialization = Serialization::new(Method::Values),
        None => {}
    }
    if arguments.separator.is_some() && serialization.method != Method::Csv {
        return Err(usage_error("--separator is for --method csv"));
    }
    serialization.separator = arguments.separator;
    serialization.indent |= arguments.indent;
    serialization.spreadsheet = arguments.spreadsheet;
    Ok(serialization)
}

/// Prints what `--stats` asks for.
pub fn report(stats: Stats, elapsed: Duration) {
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
