//! `xsm convert`: a row for each record, with no query.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::ValueEnum;
use xsm_io::command::{InputArguments, cores, report, separator, size};
use xsm_io::{Inputs, Notice, OutputFile, Teller, extension, is_packed, say, usage_error};
use xsm_runtime::Result;
use xsm_runtime::ports::{Method, Serialization};
use xsm_runtime::scan::Options;
use xsm_tables::convert::{Conversion, Records, Request};
use xsm_tables::nested::{Columnar, write_file};

use crate::query::{load_schema, read_catalog, warn_of};
use crate::records::{binding, route_to, which_records};
use crate::shape::ShapeArguments;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    #[value(alias = "lines", alias = "ndjson")]
    Jsonl,
    Json,
    Csv,
    Parquet,
    Arrow,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub input: InputArguments,
    /// Write to OUT, whole or not at all, in the format that its name ends in
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The format [default: that of OUT, else jsonl]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    to: Option<Format>,
    /// What stands between the cells of CSV, such as ';' or tab
    #[arg(long, value_name = "C", value_parser = separator, help_heading = "Output")]
    separator: Option<u8>,
    /// Keep as text any CSV cell that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Output")]
    spreadsheet: bool,
    /// The records, as /a/b, or b at any depth [default: the root's children if they repeat, else the root]
    #[arg(long, value_name = "PATH", help_heading = "Shape")]
    record: Option<String>,
    /// Bind a prefix for PATH, in which a name without one matches in any namespace
    #[arg(short = 'N', long = "namespace", value_name = "PREFIX=URI", value_parser = binding, help_heading = "Shape")]
    namespaces: Vec<(String, String)>,
    /// Give each record the shape that xmltodict does, in one pass
    #[arg(long, conflicts_with = "types", help_heading = "Shape")]
    as_found: bool,
    /// Take the shape from a DTD or XSD, in one pass; --validate checks against it
    #[arg(long, value_name = "FILE", help_heading = "Shape")]
    schema: Option<PathBuf>,
    /// An OASIS XML catalog that maps the schema's remote addresses to local files
    #[arg(long, value_name = "FILE", help_heading = "Shape")]
    catalog: Vec<PathBuf>,
    #[command(flatten)]
    shape: ShapeArguments,
    /// Leave out the prefixes of elements, and the declarations of namespaces
    #[arg(long, help_heading = "Shape")]
    any_namespace: bool,
    /// The most that a record may take, such as 512MiB [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// The most threads that read; with more than 1, another writes Parquet or Arrow [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,
    /// Print bytes, rows, time and peak held memory on standard error
    #[arg(long)]
    stats: bool,
    #[arg(skip)]
    pub surveyed: Option<String>,
}

pub fn convert(arguments: &Arguments) -> Result<()> {
    let (started, input) = (Instant::now(), &arguments.input);
    let (format, csv) = arguments.format()?;
    let mut output = OutputFile::open(arguments.output.as_deref())?;
    let conversion = arguments.conversion()?;
    let teller = &mut Teller::new(conversion.inputs(), input.quiet);
    output.watch(teller);
    let outcome = match format {
        Format::Jsonl => conversion.write_lines(&mut output, teller),
        Format::Json => conversion.write_array(&mut output, teller),
        Format::Csv => conversion.write_csv(&csv, &mut output, teller),
        Format::Parquet | Format::Arrow => {
            let is_arrow = format == Format::Arrow;
            let format = if is_arrow {
                Columnar::Arrow
            } else {
                Columnar::Parquet
            };
            write_file(format, &mut output, arguments.threads(), |each| {
                conversion.batches(each, teller)
            })
        }
    }?;
    output.commit()?;
    (outcome.warnings.into_iter()).for_each(|text| teller.tell(Notice::Warning(text)));
    teller.finish();
    if let Some(records) = outcome.records.filter(|_| !input.quiet) {
        match input.options().is_fragment() {
            true => say("the records are the elements at the top; --record PATH chooses others"),
            false => say(which_records(records == Records::Root)),
        }
    }
    if arguments.stats {
        report(outcome.stats, started.elapsed());
    }
    Ok(())
}

impl Arguments {
    /// Finds the shape, which may take a first pass.
    pub fn conversion(&self) -> Result<Conversion> {
        let (inputs, options, request) = self.job()?;
        let teller = |inputs: &_| Teller::new(inputs, self.input.quiet);
        Conversion::new(inputs, &options, &request, teller)
    }

    pub fn job(&self) -> Result<(Inputs, Options, Request)> {
        let input = &self.input;
        let schema = load_schema(self.schema.as_deref(), &read_catalog(&self.catalog)?)?;
        warn_of(schema.as_ref(), input.warner());
        let grammar = schema.as_ref().map(|it| it.grammar().clone());
        let mut options = input.options().grammar(grammar).threads(self.threads());
        if let Some(bytes) = self.max_memory {
            options = options.max_memory(bytes);
        }
        let mut request = Request::default();
        let route = self
            .record
            .as_ref()
            .map(|it| route_to(it, &self.namespaces));
        (request.route, request.is_as_found) = (route.transpose()?, self.as_found);
        request.inference = self.shape.inference(schema, self.any_namespace);
        request.keeps_going = input.sources.keep_going;
        request.surveyed.clone_from(&self.surveyed);
        Ok((input.inputs(&options)?, options, request))
    }

    fn threads(&self) -> usize {
        self.threads.map_or_else(cores, NonZeroUsize::get)
    }

    /// The format, and how CSV is written.
    fn format(&self) -> Result<(Format, Serialization)> {
        let name = self.output.as_deref().unwrap_or(Path::new(""));
        let ending = match is_packed(name) {
            true => extension(name.with_extension("")),
            false => extension(name),
        };
        let format = match (self.to, &*ending) {
            (Some(format), _) => format,
            (_, "") => Format::Jsonl,
            (_, "tsv") => Format::Csv,
            _ => Format::from_str(&ending, true).map_err(|_| {
                usage_error(format!(
                    "{ending:?} is no format; end the name in .jsonl, .json, .csv, .parquet or .arrow, or use --to"
                ))
            })?,
        };
        if self.separator.is_some() && format != Format::Csv {
            return Err(usage_error("--separator is for CSV"));
        }
        let mut csv = Serialization::new(Method::Csv);
        csv.separator = self.separator.or((ending == "tsv").then_some(b'\t'));
        csv.spreadsheet = self.spreadsheet;
        Ok((format, csv))
    }
}
