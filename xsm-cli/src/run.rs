//! `xsm run`: a query in the interpreter.

use xsm_compiler::CompileOptions;
use xsm_io::command::{self, Columns, Program, RunArguments};
use xsm_runtime::Result;
use xsm_tables::nested::{Columnar, of_query, write_file};

use crate::query::{QueryArguments, warn_of};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    query: QueryArguments,
    #[command(flatten)]
    run: RunArguments,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    arguments
        .run
        .input
        .paths
        .splice(0..0, arguments.query.take_input());
    let query = arguments.query.compile(CompileOptions {
        no_input: arguments.run.no_input,
        base_uri: arguments.query.base_uri(),
        nesting: arguments.run.input.nesting_limit(),
        ..CompileOptions::default()
    })?;
    warn_of(query.schema.as_deref(), arguments.run.input.quiet);
    let program = Program {
        name: &query.name,
        variables: &query.variables(),
        serialization: &query.serialization(),
        grammar: query.schema.as_ref().map(|schema| schema.grammar().clone()),
        start: &|context| Box::new(query.compiled.interpreter(context)),
    };
    let write_columns = |columns: Columns<'_>| {
        let format = match columns.is_parquet {
            true => Columnar::Parquet,
            false => Columnar::Arrow,
        };
        let (declared, rows) = (query.declared_rows(), columns.rows.into_reader()?);
        write_file(format, columns.output, columns.threads, |each| {
            of_query(&declared, rows, each)
        })
    };
    command::run_with(&program, &arguments.run, Some(&write_columns))
}
