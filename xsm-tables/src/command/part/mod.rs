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

mod seams;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use xsm_io::command::size;
use xsm_io::{failed, usage_error};
use xsm_runtime::scan::{Offsets, Options, Scanner};

use self::seams::Seams;
use super::{LoadArguments, warn};
use crate::load::{Outlet, REJECTS, Shredder, repairs, scanner};
use crate::model::{Column, Output, Table};
use crate::output::ArrowStream;
use crate::shred::Run;
use crate::{Error, ErrorKind, Loader, Result, Settings};

const VERSION: u32 = 1;
const OFFSET_BITS: u32 = 42;
const WINDOW_BYTES: usize = 64 << 10;
const UNSPLIT: &str = "read the file unsplit, with a splitSize as large as the file";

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
    let tables = loader.0.tables.iter().map(|plan| plan.table.name.as_str());
    let tables = Vec::from_iter(tables.chain(settings.rejects.then_some(REJECTS)));
    if !tables.contains(&name) {
        return Err(usage_error(format!(
            "there is no table {name:?}; there are {tables:?}"
        )));
    }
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
    let output: Box<dyn Output> = if part.describe {
        // No table has an empty name, so every row is dropped.
        Box::new(ArrowStream::new(io::sink(), Table::new("", Vec::new()))?)
    } else {
        let out = xsm_io::OutputFile::open(None)?;
        Box::new(ArrowStream::new(out, table.clone())?)
    };
    let stored = std::slice::from_ref(&table);
    let mut outlet = Outlet::new(output, stored, settings.rejects)?;
    let mut task = Task {
        run: Run::new(loader, &mut *outlet.output, stored, settings)?,
        outlet,
        first_key: part.file_number.unwrap_or(0) << OFFSET_BITS,
        gives_rejects: settings.rejects && name == REJECTS,
        earlier_bytes: 0,
        budget: if part.describe {
            part.sample.unwrap_or(16 << 20)
        } else {
            u64::MAX
        },
    };
    task.run.omit_places();
    if part.range.is_some() {
        task.run.allow_empty_tables();
    }
    let (options, mut is_plain) = (settings.input.at(Some(path)), true);
    arguments.input.visit(&mut |input| {
        is_plain &= input.plain.is_some();
        input.name.clone_into(&mut task.outlet.source.name);
        let read = match &part.range {
            Some(range) => match Seams::find(loader, path, is_plain, &options)? {
                Ok(seams) => task.read_range(&seams, path, range, &options),
                Err(reason) => Err(usage_error(format!(
                    "{} cannot be split: {reason}",
                    input.name
                ))),
            },
            None => task.read_whole(input.reader, &options),
        };
        read.map_err(|error| task.outlet.locate(error))
    })?;
    task.run.finish(&mut task.outlet)?;
    if part.describe {
        let reason = Seams::find(loader, path, is_plain, &options)?.err();
        let answer = serde_json::json!({
            "version": VERSION,
            "table": name,
            "size": path.metadata()?.len(),
            "splittable": reason.is_none(),
            "reason": reason,
            "warnings": task.outlet.warnings,
            "columns": task.columns(table),
        });
        return Ok(writeln!(io::stdout(), "{answer}")?);
    }
    for text in &task.outlet.warnings {
        warn(arguments.input.quiet, text);
    }
    task.outlet.commit()
}

struct Task {
    run: Run,
    outlet: Outlet,
    first_key: i64,
    gives_rejects: bool,
    /// The bytes of the archive members before this one.
    earlier_bytes: u64,
    /// How many more bytes to read.
    budget: u64,
}

/// A scanner, and where in the input it is.
struct Cursor {
    scanner: Scanner,
    offsets: Offsets,
    offset: u64,
}

impl Task {
    fn begin(&mut self, options: &Options) -> Result<Cursor> {
        let mut scanner = self.run.begin(scanner(options), &mut self.outlet)?;
        Ok(Cursor {
            offsets: Offsets::new(&mut scanner),
            scanner,
            offset: 0,
        })
    }

    fn read_whole(&mut self, reader: &mut dyn Read, options: &Options) -> Result<()> {
        let mut cursor = self.begin(options)?;
        self.feed(&mut cursor, &mut reader.take(self.budget))?;
        self.budget -= cursor.offset;
        if self.budget > 0 {
            self.end(&mut cursor)?;
        }
        self.earlier_bytes += cursor.offset;
        Ok(())
    }

    fn read_range(
        &mut self,
        seams: &Seams,
        path: &Path,
        range: &Range<u64>,
        options: &Options,
    ) -> Result<()> {
        let name = self.outlet.source.name.clone();
        let mut file = File::open(path).map_err(|cause| failed("open", &name, &cause))?;
        let start = match range.start {
            0 => Some(seams.first).filter(|_| !range.is_empty()),
            _ => seams.guess(&mut file, range.clone())?,
        };
        let Some(start) = start else { return Ok(()) };
        let end = seams.guess(&mut file, range.end..u64::MAX)?;
        let mut cursor = self.begin(options)?;
        file.rewind()?;
        self.feed(&mut cursor, &mut (&file).take(seams.first))?;
        cursor.offset = file.seek(SeekFrom::Start(start))?;
        // Finding a line reads all that comes before the range, so rejects that are dropped get none.
        self.outlet.relocate = self.gives_rejects.then(|| seams.relocation(path, start));
        let length = end.map_or(u64::MAX, |end| end - start);
        let read = self.feed(&mut cursor, &mut file.take(length));
        let read = read.and_then(|()| end.map_or_else(|| self.end(&mut cursor), |_| Ok(())));
        (self.outlet.relocate).get_or_insert_with(|| seams.relocation(path, start));
        read.map_err(|error| match error.kind() {
            ErrorKind::Input if start != seams.first => error.about(&format!(
                "in the range from byte {start} (if the file is sound, that is no record's start; {UNSPLIT})"
            )),
            _ => error,
        })?;
        let Some(end) = end else { return Ok(()) };
        // Records from an entity share an offset, and take the keys that follow it.
        let keys_fit = |next_key| next_key <= self.first_key + end.cast_signed();
        if !seams.is_reached_by(&cursor.scanner)
            || !self.run.tables().iter().all(|it| keys_fit(it.next_key))
        {
            let message = format!(
                "{name} cannot be split at byte {end}, which only looks like the start of a record; {UNSPLIT}"
            );
            return Err(Error::new(ErrorKind::Input, message));
        }
        self.run.end(&mut self.outlet)
    }

    fn feed(&mut self, cursor: &mut Cursor, reader: &mut dyn Read) -> Result<()> {
        let mut bytes = Vec::with_capacity(WINDOW_BYTES);
        while reader.take(WINDOW_BYTES as u64).read_to_end(&mut bytes)? > 0 {
            cursor.offsets.note(&cursor.scanner, &bytes, cursor.offset);
            cursor.offset += bytes.len() as u64;
            if (self.earlier_bytes + cursor.offset) >> OFFSET_BITS != 0 {
                return Err(Error::new(
                    ErrorKind::Limit,
                    "a file passes the limit of 4 TiB",
                ));
            }
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                rest = &rest[cursor.scanner.push(rest)..];
                self.shred(cursor)?;
            }
            bytes.clear();
        }
        Ok(())
    }

    fn end(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.scanner.end();
        self.shred(cursor)?;
        self.outlet.warnings.extend(repairs(&cursor.scanner));
        self.run.end(&mut self.outlet)
    }

    fn shred(
        &mut self,
        Cursor {
            scanner, offsets, ..
        }: &mut Cursor,
    ) -> Result<()> {
        while scanner.next_tape()?.is_some() {
            let mut key =
                |at| self.first_key + (self.earlier_bytes + offsets.of(scanner, at)).cast_signed();
            self.run
                .read_keyed(scanner, &mut self.outlet, Some(&mut key))?;
        }
        Ok(())
    }

    /// The columns of `table`, and then those that it has gained.
    fn columns(&self, mut table: Table) -> Vec<Column> {
        let sheets = self
            .run
            .tables()
            .iter()
            .map(|it| &it.sheet)
            .chain(&self.outlet.rejects);
        let found = sheets
            .map(|sheet| sheet.batch.table())
            .filter(|it| it.name == table.name);
        for column in found.flat_map(|it| &it.columns) {
            if table.columns.iter().all(|known| known.name != column.name) {
                table.columns.push(column.clone());
            }
        }
        table.columns
    }
}
