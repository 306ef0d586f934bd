//! `xsm split`: XML cut into well-formed files, each with its records' ancestors around them.
//!
//! It is a load with files in place of tables. One machine reports where the records start, another
//! gives the key of each, and `records` copies their markup from the tape into `parts`.

mod names;
mod parts;
mod probe;
mod records;

use std::cell::OnceCell;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::PathBuf;

use xsm_compiler::{QueryError, Records};
use xsm_io::command::{InputArguments, cores};
use xsm_io::{Input, Teller, say, usage_error};
use xsm_runtime::Result;
use xsm_runtime::drive::{Abreast, Driver, MainPathWatch};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::Options;
use xsm_runtime::value::{Axis, NodeTest};
use xsm_tables::matcher::{Matcher, Routes};

use self::parts::Parts;
use self::records::Cutter;
use crate::records::{binding, route_to, which_records};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("how").required(true).args(["records", "by"]))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// The folder for the files; none that is there is replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The records, as /a/b, or b at any depth [default: the root's children if they repeat, else the root]
    #[arg(long, value_name = "PATH")]
    record: Option<String>,
    /// Put so many records in each file
    #[arg(long, value_name = "N")]
    records: Option<NonZeroU64>,
    /// Make a file for each value of this XQuery, whose context is the record
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    by: Option<String>,
    /// Bind a prefix for PATH and EXPR, in which a name without one matches in any namespace
    #[arg(short = 'N', long = "namespace", value_name = "PREFIX=URI", value_parser = binding)]
    namespaces: Vec<(String, String)>,
    /// As other commands have it. Here it is always so
    #[arg(long, hide = true)]
    any_namespace: bool,
}

pub fn split(arguments: &Arguments) -> Result<()> {
    let options = arguments.input.options().threads(cores());
    let path = (arguments.record.as_deref()).map_or_else(OnceCell::new, OnceCell::from);
    let [mut trial, mut splitter] = [true, false].map(|is_trial| Splitter {
        arguments,
        options: &options,
        path: &path,
        is_trial,
        run: None,
        warnings: Vec::new(),
    });
    if let Some(path) = path.get() {
        splitter.run = Some(splitter.start(path)?);
    }
    let inputs = arguments.input.inputs(&options)?;
    let mut teller = Teller::new(&inputs, arguments.input.quiet);
    let try_out = &mut |input: Input<'_>| trial.read(input);
    inputs.for_each(&mut teller, try_out, &mut |input| splitter.read(input))?;
    drop(teller);
    splitter.finish()
}

struct Splitter<'a> {
    arguments: &'a Arguments,
    options: &'a Options,
    /// That of the records. Without `--record`, the first good input decides it.
    path: &'a OnceCell<&'a str>,
    /// Whether it writes nothing, and only shows which inputs fail.
    is_trial: bool,
    /// It is kept until an input fails.
    run: Option<Run>,
    warnings: Vec<String>,
}

struct Run {
    driver: Driver,
    machines: Abreast,
}

impl Run {
    fn cutter(&mut self) -> &mut Cutter {
        let cutter = self.driver.ports.rows.target_mut();
        cutter.expect("the driver was given the cutter")
    }
}

impl Splitter<'_> {
    fn start(&self, path: &str) -> Result<Run> {
        let Arguments {
            output, records, ..
        } = self.arguments;
        let parts = match self.is_trial {
            true => Parts::for_trial(),
            false => Parts::new(output, *records)?,
        };
        self.arguments.start(path, self.options, parts)
    }

    fn read(&mut self, input: Input<'_>) -> Result<()> {
        let (options, name) = (input.options(self.options), input.name);
        let (mut run, start) = match (self.run.take(), self.path.get()) {
            (Some(run), _) => (run, None),
            (None, Some(path)) => (self.start(path)?, None),
            (None, None) => {
                let (path, start) = probe::default_records(input.reader, &options)?;
                if !self.is_trial {
                    self.path.get_or_init(|| path);
                }
                (self.start(path)?, Some(start))
            }
        };
        let Run {
            driver, machines, ..
        } = &mut run;
        driver.start_input(Driver::scanner_for(machines, &options).keep_ancestors(true));
        match start {
            Some(start) => {
                let whole = &mut start.into_reader()?.chain(input.reader);
                driver.read_stream(machines, whole, false, &mut io::sink())?;
            }
            None => input.read_into(driver, machines, &mut io::sink())?,
        }
        let warnings = (driver.take_warnings().into_iter()).filter(|_| !self.is_trial);
        self.warnings
            .extend(warnings.map(|text| format!("warning: {name}: {text}")));
        self.run = Some(run);
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        // Every input has been left out.
        let Some(mut run) = self.run else {
            return Ok(());
        };
        let (records, files) = run.cutter().commit()?;
        if self.arguments.record.is_none() {
            self.warnings
                .push(which_records(self.path.get() == Some(&probe::ROOT)));
        }
        let folder = self.arguments.output.display();
        self.warnings
            .push(format!("records: {records}, files: {files}, in {folder}"));
        if !self.arguments.input.quiet {
            self.warnings.iter().for_each(say);
        }
        Ok(())
    }
}

impl Arguments {
    fn start(&self, path: &str, options: &Options, parts: Parts) -> Result<Run> {
        let route = route_to(path, &self.namespaces)?;
        let (mut machines, mut context) = (Abreast::default(), Context::new());
        context.set_options(options.clone());
        if let Some(key) = &self.by {
            let fault = |error: QueryError| usage_error(error.render(key, "--by"));
            let records = Records {
                imports: None,
                route: &route,
                namespaces: self.namespaces.iter().map(|it| (&*it.0, &*it.1)).collect(),
                variables: &[],
                any_namespace: true,
            };
            let keys = records.compile(&[records.column(key, false).map_err(fault)?]);
            machines.push(0, Box::new(keys.map_err(fault)?.interpreter(context)));
        }
        machines.push(0, Box::new(Matcher::new(Routes::of(&route).into())));
        let gap = (route[0].0 == Axis::Descendant).then(NodeTest::default);
        let steps = Vec::from_iter(gap.into_iter().chain(route.into_iter().map(|step| step.1)));
        let cutter = Cutter::new(parts, self.by.is_some(), MainPathWatch::new(&steps));
        Ok(Run {
            driver: Driver::new(&machines, options, Ports::for_rows(cutter)),
            machines,
        })
    }
}
