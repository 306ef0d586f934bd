//! The commands as calls, for a [`Host`]. Each takes the words of its command line.

use std::ffi::OsString;
use std::sync::Arc;

use clap::{Args, FromArgMatches};
use xsm_io::command::{Columns, RunArguments, run_with};
use xsm_io::{Host, Notice, OutputFile, usage_error};
use xsm_runtime::Result;
use xsm_runtime::value::Sequence;
use xsm_tables::convert::survey_as_json;
use xsm_tables::nested::{EachBatch, of_query};

pub use crate::query::StaticFault;
use crate::query::{self, CompileArguments, warnings_of};
use crate::{convert, run, shred, validate};

/// The form in which a host wants rows.
pub enum Rows<'a> {
    /// As [typed bytes](xsm_runtime::ports::typed), on its standard output.
    Values,
    /// As Arrow's batches.
    Batches(&'a mut EachBatch<'a>),
}

fn parse<A: Args + FromArgMatches>(words: Vec<OsString>) -> Result<A> {
    let command = A::augment_args(clap::Command::new("xsm").no_binary_name(true));
    let matches = command.try_get_matches_from(words);
    matches
        .and_then(|it| A::from_arg_matches(&it))
        .map_err(|mistake| {
            // Advice on usage follows the first paragraph.
            let text = mistake.to_string();
            let reason = text.split("\n\n").next().unwrap_or_default();
            usage_error(reason.trim_start_matches("error: ").trim_end())
        })
}

/// The first pass of `xsm convert`, which writes what it has learned.
pub fn survey(words: Vec<OsString>, host: Arc<dyn Host>) -> Result<()> {
    let mut arguments: convert::Arguments = parse(words)?;
    arguments.input.host = Some(host.clone());
    let (inputs, options, request) = arguments.job()?;
    Ok(host.write(survey_as_json(&inputs, &options, &request)?.as_bytes())?)
}

/// `xsm convert`. It makes no first pass if it has what [`survey`] wrote.
pub fn convert(
    words: Vec<OsString>,
    host: Arc<dyn Host>,
    surveyed: Option<String>,
    rows: Rows<'_>,
) -> Result<()> {
    let mut arguments: convert::Arguments = parse(words)?;
    (arguments.input.host, arguments.surveyed) = (Some(host.clone()), surveyed);
    let conversion = arguments.conversion()?;
    let teller = &mut xsm_io::Teller::new(conversion.inputs(), arguments.input.quiet);
    let report = match rows {
        Rows::Values => conversion.write_values(&mut OutputFile::of_host(host), teller),
        Rows::Batches(each) => conversion.batches(each, teller),
    }?;
    (report.warnings.into_iter()).for_each(|text| teller.tell(Notice::Warning(text)));
    Ok(())
}

/// `xsm validate`.
pub fn validate(words: Vec<OsString>, host: Arc<dyn Host>) -> Result<()> {
    let mut arguments: validate::Arguments = parse(words)?;
    arguments.input.host = Some(host);
    validate::validate(&arguments)
}

/// `xsm shred`.
pub fn shred(words: Vec<OsString>, host: Arc<dyn Host>) -> Result<()> {
    let mut arguments: shred::Arguments = parse(words)?;
    arguments.load.input.host = Some(host);
    shred::shred(arguments)
}

/// `xsm run` in two steps, so that a query is compiled once.
pub struct Query(query::Query);

impl Query {
    /// Takes the words that name the query and say how to compile it.
    pub fn compile(words: Vec<OsString>, no_input: bool, host: &dyn Host) -> Result<Self> {
        let query = parse::<CompileArguments>(words)?.compile_to_run(no_input)?;
        let warnings = query.schema.iter().flat_map(|schema| warnings_of(schema));
        warnings.for_each(|text| host.warn(&text));
        Ok(Self(query))
    }

    /// Takes the other words. Unless `rows` are wanted, the result is written as they say.
    pub fn run(
        &self,
        words: Vec<OsString>,
        values: Vec<(String, Sequence)>,
        host: Arc<dyn Host>,
        rows: Option<Rows<'_>>,
    ) -> Result<()> {
        let mut arguments: RunArguments = parse(words)?;
        (arguments.input.host, arguments.values) = (Some(host), values);
        if let Some(rows) = &rows {
            arguments.ask_for_rows(matches!(rows, Rows::Batches(_)));
        }
        let Some(Rows::Batches(each)) = rows else {
            return run::run_compiled(&self.0, &arguments);
        };
        let give = &mut |columns: Columns<'_>| {
            of_query(&self.0.declared_rows(), columns.rows.into_reader()?, each)
        };
        run::as_program(&self.0, |it| run_with(it, &arguments, Some(give)))
    }
}
