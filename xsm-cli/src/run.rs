//! `xsm run`: a query in the interpreter.

use xsm_io::command::{Columns, Program, RunArguments, run_with};
use xsm_runtime::Result;
use xsm_tables::nested::{Columnar, of_query, write_file};

use crate::query::{Query, QueryArguments, warn_of};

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
    arguments
        .query
        .parameters
        .clone_from(&arguments.run.variables);
    let Arguments { query, run } = &arguments;
    let query = query.compile_to_run(run.no_input, run.input.nesting_limit())?;
    warn_of(query.schema.as_deref(), run.input.warner());
    run_compiled(&query, run)
}

pub fn run_compiled(query: &Query, arguments: &RunArguments) -> Result<()> {
    let write_columns = &mut |columns: Columns<'_>| {
        let format = match columns.is_parquet {
            true => Columnar::Parquet,
            false => Columnar::Arrow,
        };
        let (declared, rows) = (query.declared_rows(), columns.rows.into_reader()?);
        write_file(format, columns.output, columns.threads, |each| {
            of_query(&declared, rows, each)
        })
    };
    as_program(query, |it| run_with(it, arguments, Some(write_columns)))
}

pub fn as_program<T>(query: &Query, run: impl FnOnce(&Program<'_>) -> T) -> T {
    run(&Program {
        name: &query.name,
        variables: &query.variables(),
        serialization: &query.serialization(),
        grammar: query.schema.as_ref().map(|schema| schema.grammar().clone()),
        start: &|context| Box::new(query.compiled.interpreter(context)),
    })
}
