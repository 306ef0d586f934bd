//! `xsm validate`: every fault of every input.

mod faults;
mod hints;

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use xsm_io::command::{InputArguments, cores, size};
use xsm_io::{Input, Notice, OnFault, OutputFile, Teller, Visitor, extension, is_packed};
use xsm_runtime::drive::Driver;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::Options;
use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::{Error, ErrorKind, Result};

use self::faults::{Faults, Format, Idle};
use self::hints::Hints;
use crate::query::{load_schema, read_catalog, warn_of};

#[derive(clap::Args)]
#[command(mut_arg("validate", |it| it.hide(true)), mut_arg("keep_going", |it| it.hide(true)))]
pub struct Arguments {
    /// The DTD or XSD [default: each input's DOCTYPE, else its local xsi:schemaLocation]
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// An OASIS XML catalog that maps remote addresses to local files
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,
    /// The most faults to list for one file
    #[arg(long, value_name = "N", default_value = "100")]
    max_errors: NonZeroUsize,
    /// How to write each fault
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    pub input: InputArguments,
    /// The most that IDs, keys and one value may take, such as 512MiB [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,
}

pub fn validate(arguments: &Arguments) -> Result<()> {
    let catalog = read_catalog(&arguments.catalog)?;
    let schema = load_schema(arguments.schema.as_deref(), &catalog)?;
    warn_of(schema.as_ref(), arguments.input.warner());
    let grammar = schema.map(|schema| schema.grammar().clone());
    grammar.iter().try_for_each(Grammar::prepare)?;
    let threads = arguments.threads.map_or_else(cores, NonZeroUsize::get);
    let options = arguments.input.options().validate(true).threads(threads);
    let options = (arguments.max_memory.into_iter())
        .fold(options.catalog(catalog.clone()), Options::max_memory);
    let inputs = arguments.input.inputs(&options)?.on_fault(OnFault::Undo);
    let (teller, output) = (
        &mut Teller::new(&inputs, arguments.input.quiet),
        arguments.input.output(None)?,
    );
    let run = inputs.visit(teller, |teller| Run {
        arguments,
        options,
        grammar,
        hints: Hints::new(catalog),
        teller,
        output,
        files: 0,
        invalid: 0,
        unjudged: 0,
    })?;
    let of = |count: usize, one: &str, several: &str| match (count, run.files) {
        (_, 1) => format!("the input {one}"),
        (1, files) => format!("1 of {files} files {one}"),
        (count, files) => format!("{count} of {files} files {several}"),
    };
    match (run.unjudged, run.invalid) {
        (0, 0) => Ok(()),
        (0, count) => Err(Error::new(
            ErrorKind::Invalid,
            of(count, "is not valid", "are not valid"),
        )),
        (count, _) => {
            let message = of(
                count,
                "names a schema that cannot be used",
                "name a schema that cannot be used",
            );
            Err(Error::new(ErrorKind::Query, message))
        }
    }
}

struct Run<'a> {
    arguments: &'a Arguments,
    options: Options,
    grammar: Option<Grammar>,
    hints: Hints,
    teller: &'a mut Teller,
    output: OutputFile,
    files: usize,
    invalid: usize,
    /// How many have a bad schema.
    unjudged: usize,
}

impl Run<'_> {
    /// Gives the faults of an input, and one more than may be listed if there are more.
    fn check(&mut self, input: Input<'_>) -> Result<Vec<Error>> {
        let (options, name) = (input.options(&self.options), input.name);
        let mut head = Vec::new();
        let grammar = match &self.grammar {
            Some(grammar) => Some(grammar.clone()),
            None => self.hints.grammar(input.reader, &options, &mut head)?,
        };
        let options = options.grammar(grammar);
        let most = self.arguments.max_errors.get();
        let ports = Ports::for_rows(Faults::new(most));
        let mut driver = Driver::new(&Idle, &options, ports);
        let scanner = Driver::scanner_for(&Idle, &options).tolerate_violations(true);
        driver.start_input(scanner.most_violations(most));
        let (machine, out) = (&mut Idle, &mut io::sink());
        let read = match head.is_empty() {
            true => input.read_into(&mut driver, machine, out),
            false => driver.read(machine, &mut head.chain(input.reader), out),
        };
        for warning in self.hints.warnings.drain(..).chain(driver.take_warnings()) {
            self.teller
                .tell(Notice::Warning(format!("{name}: {warning}")));
        }
        let faults = driver.ports.rows.target_mut::<Faults>();
        Ok(faults.map(|faults| faults.finish(read)).unwrap_or_default())
    }

    fn list(&mut self, name: &str, mut faults: Vec<Error>) -> Result<()> {
        let most = self.arguments.max_errors.get();
        let is_cut = faults.len() > most;
        faults.truncate(most);
        // A reference is known to dangle only at the end. What has no place comes last.
        faults.sort_by_key(|it| {
            it.input_place()
                .map_or((u64::MAX, 0), |it| (it.line, it.column))
        });
        let is_unjudged = faults.iter().any(|it| it.kind() == ErrorKind::Query);
        self.files += 1;
        self.invalid += usize::from(!faults.is_empty());
        self.unjudged += usize::from(is_unjudged);
        let lines = String::from_iter(faults.iter().map(|it| self.arguments.format.line(name, it)));
        match self.output.write_all(lines.as_bytes()) {
            // The status must still tell of the faults, though no one reads on.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => return Err(cause.into()),
            _ => {}
        }
        if is_cut {
            let warning =
                format!("{name} has more than {most} faults; list more with --max-errors N");
            self.teller.tell(Notice::Warning(warning));
        }
        Ok(())
    }
}

impl Visitor for Run<'_> {
    fn read(&mut self, input: Input<'_>) -> Result<()> {
        let name = input.name;
        let faults = self.check(input).unwrap_or_else(|error| vec![error]);
        self.list(name, faults)
    }

    fn try_out(&mut self, _: Input<'_>) -> Result<()> {
        Ok(())
    }

    fn hear(&mut self, notice: Notice) -> Result<()> {
        match notice {
            Notice::Fault { name, error, .. } => self.list(&name, vec![error]),
            // An export that failed must not pass with the rest of its folder.
            Notice::Skipped(name) if is_called_xml(name.as_ref()) => {
                let message = "the file is empty, or is not an XML document";
                self.list(&name, vec![Error::new(ErrorKind::Input, message)])
            }
            other => {
                self.teller.tell(other);
                Ok(())
            }
        }
    }
}

fn is_called_xml(name: &Path) -> bool {
    let unpacked = name.file_stem().filter(|_| is_packed(name));
    extension(unpacked.map_or(name, Path::new)) == "xml"
}
