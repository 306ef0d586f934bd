//! Teradata's query log (DBQL), exported as CSV.
//!
//! The rows of one statement may lie anywhere in the files of a run, so all rows are sorted on disk.

mod cuts;
mod join;
mod spelling;

use std::io::Read;

use rusqlite::Connection;

use self::join::Part;
use self::spelling::{Spelling, Spellings, parse_seconds};
use super::time::parse_time;
use super::{Cost, LogOptions, Sink};
use crate::{Error, ErrorKind, Result};
use xsm_tables::delimited::{Delimited, Row};

/// What each column may be called, the best first.
const WHOLE_TEXT: &[&str] = &["SqlTextInfo", "SqlText", "SQL"];
const TEXT_START: &[&str] = &["QueryText"];
const TIME: &[&str] = &[
    "StartTime",
    "FirstStepTime",
    "FirstRespTime",
    "CollectTimeStamp",
    "LogDate",
];
const CPU_TIME: &[&str] = &["AMPCPUTime", "TotalCPUTime", "CPUTime"];
const ELAPSED_TIME: &[&str] = &["ElapsedTime", "TotalFirstRespTime"];

/// The rows that wait to be joined.
#[derive(Default)]
pub struct Exports {
    rows: Option<Connection>,
    files: Vec<(String, Spelling)>,
}

struct Columns {
    id: Option<usize>,
    process: Option<usize>,
    number: Option<usize>,
    whole_text: Option<usize>,
    text_start: Option<usize>,
    user: Option<usize>,
    time: Option<usize>,
    cpu_time: Option<usize>,
    elapsed_time: Option<usize>,
    /// With the start, it gives the elapsed time.
    response: Option<usize>,
}

impl Columns {
    fn of(header: &Row) -> Self {
        let find = |names: &[&str]| names.iter().find_map(|name| header.column(name));
        let (number, text_start) = (find(&["SqlRowNo"]), find(TEXT_START));
        Self {
            id: find(&["QueryID"]),
            process: find(&["ProcID"]),
            number,
            // With a row number, `QueryText` is a part and not just the start.
            whole_text: find(WHOLE_TEXT).or(number.and(text_start)),
            text_start,
            user: find(&["UserName", "User"]),
            time: find(TIME),
            cpu_time: find(CPU_TIME),
            elapsed_time: find(ELAPSED_TIME),
            response: find(&["StartTime"]).and(find(&["FirstRespTime"])),
        }
    }

    /// It has text, or facts about statements whose text is in another file.
    fn is_export(&self) -> bool {
        let facts = self.id.and(self.user.or(self.time).or(self.cpu_time));
        self.whole_text.or(self.text_start).or(facts).is_some()
    }
}

impl Exports {
    pub fn read(
        &mut self,
        name: &str,
        log: &mut dyn Read,
        options: &LogOptions,
        sink: &mut Sink,
    ) -> Result<()> {
        let wanted = "SqlTextInfo or QueryText, as a Teradata export has, and this is not XML";
        let mut file = Delimited::open(log, options.encoding.as_deref(), wanted, |row| {
            Columns::of(row).is_export()
        })?;
        let columns = Columns::of(file.header());
        if columns.id.is_some() {
            return self.stage(name, &mut file, &columns, options, sink);
        }
        // Nothing could link its rows to those of another file.
        let mut alone = Self::default();
        alone.stage(name, &mut file, &columns, options, sink)?;
        alone.join(sink)
    }

    /// How many files wait.
    pub fn waiting(&self) -> usize {
        self.files.len()
    }

    fn stage(
        &mut self,
        name: &str,
        file: &mut Delimited<impl Read>,
        columns: &Columns,
        options: &LogOptions,
        sink: &mut Sink,
    ) -> Result<()> {
        let rows = match self.rows.take() {
            Some(rows) => self.rows.insert(rows),
            None => self.rows.insert(scratch().map_err(unsortable)?),
        };
        let mut insert = rows
            .prepare("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
            .map_err(unsortable)?;
        let (mut row, mut spellings) = (Row::default(), Spellings::new(options.date_order));
        while file.read(&mut row)? {
            let cell = |column: Option<usize>| {
                column
                    .map(|column| row.get(column))
                    .filter(|cell| !is_null(cell))
            };
            let value = |column| cell(column).map_or("", str::trim);
            let (id, time, cpu_time) = (
                whole_number(&row, value(columns.id))?,
                value(columns.time),
                value(columns.cpu_time),
            );
            let (elapsed_time, response) = (value(columns.elapsed_time), value(columns.response));
            spellings.observe(&row, time, cpu_time)?;
            spellings.observe_elapsed(&row, elapsed_time);
            let number = match whole_number(&row, value(columns.number))?.as_str() {
                "" => 1,
                number => number
                    .parse()
                    .ok()
                    .filter(|&number: &u32| number > 0)
                    .ok_or_else(|| {
                        row.fault("SqlRowNo must be a number from 1")
                            .with_value(number)
                    })?,
            };
            if id.is_empty() && number > 1 {
                return Err(
                    row.fault("this row continues a statement, and has no QueryID to say which")
                );
            }
            // A later row may be nothing but blanks, or a bind marker.
            let whole = columns
                .whole_text
                .map(|column| row.get(column))
                .filter(|text| number > 1 || !is_null(text));
            let (number, text) = whole
                .map_or((0, cell(columns.text_start).unwrap_or_default()), |text| {
                    (number, text)
                });
            let (process, user) = (
                whole_number(&row, value(columns.process))?,
                value(columns.user),
            );
            let place = (self.files.len() as i64, row.line.cast_signed());
            insert
                .execute((
                    id,
                    number,
                    place.0,
                    place.1,
                    process,
                    user,
                    time,
                    cpu_time,
                    text,
                    elapsed_time,
                    response,
                ))
                .map_err(unsortable)?;
        }
        let spelling = spellings.settle(file.separator())?;
        if spelling.elapsed_mark.is_none() {
            sink.warn("its elapsed times are left out, since some cannot be read; write them as 0:00:01.5 or 1.5");
        }
        self.files.push((name.to_owned(), spelling));
        Ok(())
    }

    /// Gives each statement to `sink`.
    pub fn join(self, sink: &mut Sink) -> Result<()> {
        let Some(rows) = &self.rows else {
            return Ok(());
        };
        let mut select = rows
            .prepare("SELECT * FROM parts ORDER BY length(id), id")
            .map_err(unsortable)?;
        let parts = select.query_map((), |row| {
            let file = row.get::<_, u32>(2)?;
            let (name, spelling) = &self.files[file as usize];
            let text = |column| row.get_ref(column)?.as_str().map_err(rusqlite::Error::from);
            let time = parse_time(text(6)?, spelling.order);
            let span = time.zip(parse_time(text(10)?, spelling.order));
            let span = span
                .map(|(start, end)| end - start)
                .filter(|&span| span >= 0);
            Ok(Part {
                id: row.get(0)?,
                number: row.get(1)?,
                file: name,
                line: row.get::<_, i64>(3)?.cast_unsigned(),
                process: row.get(4)?,
                user: row.get(5)?,
                time,
                cost: Cost {
                    cpu: parse_seconds(text(7)?, spelling.decimal_mark),
                    elapsed: spelling.elapsed(text(9)?).or(span),
                },
                text: row.get(8)?,
            })
        });
        join::join(
            parts
                .map_err(unsortable)?
                .map(|part| part.map_err(unsortable)),
            sink,
        )
    }
}

/// A database in a temporary file, which is gone when it is closed.
fn scratch() -> rusqlite::Result<Connection> {
    let rows = Connection::open("")?;
    rows.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; BEGIN;
         CREATE TABLE parts (id, number, file, line, process, user, time, cpu_time, text, elapsed_time, response)",
    )?;
    Ok(rows)
}

fn unsortable(cause: rusqlite::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("cannot sort the export in the temporary folder: {cause}"),
    )
}

/// Teradata's clients write NULL as `?`.
fn is_null(cell: &str) -> bool {
    matches!(cell.trim(), "" | "?" | "NULL" | "null" | "(null)" | "\\N")
}

/// An id without the grouping that clients add, or the point that ends a `DECIMAL`.
fn whole_number(row: &Row, cell: &str) -> Result<String> {
    let is_rounded = cell.split_once(['E', 'e']).is_some_and(|(digits, power)| {
        let is_scientific =
            power.starts_with('+') || digits.len() == 1 || digits.contains(['.', ',']);
        !digits.is_empty() && is_scientific && power.trim().parse::<i16>().is_ok()
    });
    if is_rounded {
        let message =
            "a spreadsheet has rounded this id; export the log again, and keep QueryID as text";
        return Err(row.fault(message).with_value(cell));
    }
    let digits = [".", ".0", ".00", ",0", ",00"]
        .iter()
        .find_map(|end| cell.strip_suffix(end))
        .unwrap_or(cell);
    Ok(digits
        .chars()
        .filter(|&c| !c.is_whitespace() && !matches!(c, ',' | '.' | '\'' | '"' | '='))
        .collect())
}
