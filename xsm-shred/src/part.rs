//! One table of one byte range of one file, for a scheduler such as Spark. The options are hidden.
//!
//! Both calls take one INPUT, no `-o`, and any input option but `--messages`. `--table rejects`
//! needs `--rejects`, which must then be given for the other tables too.
//!
//! # Asking
//!
//! `--table NAME --describe [--sample SIZE] [--columns JSON]` reads the first SIZE bytes of XML
//! (16 MiB by default), and prints one line:
//!
//! ```json
//! {"version": 1, "table": "article", "size": 20000000, "splittable": true, "reason": null,
//!  "warnings": [], "columns": [{"name": "il_id", "type": "integer", "list": false, "role": "primary_key", "source": ""}]}
//! ```
//!
//! `columns` are those of the rules, after any that `--columns` gave, and then those in the sample.
//! So the answer for one file can be handed on to the next. `reason` says why a file is not split,
//! and `warnings` are about the sample. `--columns @FILE` reads JSON too long for an argument.
//!
//! # Loading
//!
//! `--table NAME --columns JSON [--file-number N] [--range START-END]` writes an Arrow IPC stream
//! with just those columns on standard output. Decimals are `decimal128(38, 18)`, unless the column
//! has `"digits": [PRECISION, SCALE]`, and timestamps are in UTC. A value in any other column fails
//! the call. The stream is good only if the exit status is 0.
//! Without `--range` it is of the whole file, which may be packed.
//!
//! The ranges of a job must tile the file from 0 to its size. A range runs from the first guessed
//! record start at or after START to the first at or after END, and may be empty. Each call reads
//! the prolog, takes its own start on trust, and proves that the next one's is right. So if every
//! call succeeds, each record has been given exactly once.
//!
//! A key is `N << 42` plus the byte offset of the record's start tag, whatever the ranges are.

use std::fs;
use std::io::Write;
use std::ops::Range;

use xsm_io::command::size;
use xsm_io::{Teller, Visit, failed, usage_error};
use xsm_tables::model::{Column, Table};
use xsm_tables::part::{OFFSET_BITS, Part};
use xsm_tables::{Loader, Result, Settings};

use crate::LoadArguments;

const VERSION: u32 = 1;
const SAMPLE_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct PartArguments {
    #[arg(long, hide = true, conflicts_with_all = ["output", "messages"])]
    pub table: Option<String>,
    #[arg(long, hide = true, requires = "table")]
    describe: bool,
    #[arg(long, hide = true, requires = "describe", value_parser = size)]
    sample: Option<u64>,
    #[arg(long, hide = true, requires = "table")]
    columns: Option<String>,
    #[arg(long, hide = true, requires = "columns", conflicts_with = "describe", value_parser = range)]
    range: Option<Range<u64>>,
    #[arg(long, hide = true, requires = "columns", value_parser = clap::value_parser!(i64).range(0..1 << (63 - OFFSET_BITS)))]
    file_number: Option<i64>,
}

fn range(text: &str) -> Result<Range<u64>, &'static str> {
    let ends = text.split_once('-');
    let range = ends.and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    (range.filter(|range| range.start <= range.end)).ok_or("expected START-END, in bytes")
}

pub fn run(
    loader: &Loader,
    name: &str,
    arguments: &LoadArguments,
    settings: &Settings,
) -> Result<()> {
    let part = &arguments.part;
    let [path] = &arguments.input.paths[..] else {
        return Err(usage_error("--table needs exactly one input file"));
    };
    Part::check_table(loader, name, settings)?;
    let columns: Vec<Column> = match &part.columns {
        Some(json) => {
            let read = |file| fs::read_to_string(file).map_err(|it| failed("read", file, &it));
            let stored = json.strip_prefix('@').map(read).transpose()?;
            serde_json::from_str(stored.as_ref().unwrap_or(json))
                .map_err(|it| usage_error(format!("--columns: {it}")))?
        }
        None if part.describe => Vec::new(),
        None => return Err(usage_error("--table needs --describe or --columns")),
    };
    let table = Table::new(name, columns);
    let inputs = arguments.input.inputs(&settings.input)?;
    let visit = |read: &mut Visit| {
        let teller = &mut Teller::new(&inputs, arguments.input.quiet);
        inputs.for_each(teller, &mut |input| input.scan(&settings.input), read)
    };
    let mut out = arguments.input.output(None)?;
    if part.describe {
        let sample = part.sample.unwrap_or(SAMPLE_BYTES);
        let mut task = Part::sample(loader, table, settings, sample)?;
        visit(&mut |input| task.read(input, None))?;
        let found = task.describe()?;
        let answer = serde_json::json!({
            "version": VERSION,
            "table": name,
            "size": path.metadata().ok().map(|it| it.len()),
            "splittable": found.obstacle.is_none(),
            "reason": found.obstacle,
            "warnings": found.warnings,
            "columns": found.columns,
        });
        return Ok(writeln!(out, "{answer}")?);
    }
    let file_number = part.file_number.unwrap_or(0);
    let mut task = Part::stream(loader, table, settings, file_number, out)?;
    visit(&mut |input| task.read(input, part.range.as_ref()))?;
    let warn = arguments.input.warner();
    task.commit()?.iter().for_each(|text| warn(text));
    Ok(())
}
