//! CSV and JSON Lines.
//!
//! A late column goes at the end of a row. Rows that were written without it are padded at the
//! commit, in one pass over the bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use xsm_runtime::ports::is_formula;

use super::draft::{Draft, Drafts};
use super::{BUFFER_BYTES, TableFile, missing_column};
use crate::Result;
use crate::model::{Batch, Cells, Column, Value};
use crate::output::load::{ReadRow, Slot};
use crate::output::{Format, Notify, json};

/// Characters of a formula that its warning shows.
const SHOWN_CELL_LENGTH: usize = 40;

/// What a load does about cells that a spreadsheet would run.
#[derive(Clone)]
pub struct Formulas {
    are_guarded: bool,
    has_warned: Arc<AtomicBool>,
    notify: Notify,
}

impl Formulas {
    pub fn new(are_guarded: bool, notify: &Notify) -> Self {
        Self {
            are_guarded,
            has_warned: Arc::default(),
            notify: notify.clone(),
        }
    }

    /// An empty text is quoted, to tell it from NULL.
    fn write_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let is_formula = is_formula(text);
        if is_formula && !self.are_guarded && !self.has_warned.swap(true, Ordering::Relaxed) {
            let whole = String::from_utf8_lossy(text);
            let start = String::from_iter(whole.chars().take(SHOWN_CELL_LENGTH));
            (self.notify)(&format!(
                "a spreadsheet would run the cell {start:?} as a formula; \
                 --spreadsheet keeps such cells text"
            ));
        }
        let is_guarded = is_formula && self.are_guarded;
        let is_special =
            |&byte: &u8| (byte == b',') | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        // Without an early exit, the search is vectorized.
        let needs_quotes =
            (text.iter()).fold(text.is_empty(), |found, byte| found | is_special(byte));
        if !needs_quotes && !is_guarded {
            return out.extend_from_slice(text);
        }
        out.push(b'"');
        out.extend(is_guarded.then_some(b'\''));
        for piece in text.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(piece);
            out.extend(piece.ends_with(b"\"").then_some(b'"'));
        }
        out.push(b'"');
    }

    fn write_cell(&self, out: &mut Vec<u8>, cells: &Cells, row: usize) -> Result<()> {
        if json::is_null(cells, row) {
            return Ok(());
        }
        if cells.lists.is_some() {
            let mut list = Vec::new();
            json::write_cell(&mut list, cells, row)?;
            self.write_text(out, &list);
            return Ok(());
        }
        match cells.get(row) {
            Value::Text(text) => self.write_text(out, text.as_bytes()),
            value @ Value::Integer(_) => json::write_value(out, value)?,
            value => write!(out, "{value}")?,
        }
        Ok(())
    }
}

/// Consecutive rows with the same columns.
struct Run {
    bytes: u64,
    columns: usize,
}

pub struct Lines {
    is_csv: bool,
    formulas: Formulas,
    drafts: Drafts,
    file: Draft,
    /// The first starts with the header, in CSV.
    runs: Vec<Run>,
    buffer: Vec<u8>,
}

impl Lines {
    pub fn new(
        format: Format,
        drafts: Drafts,
        earlier: Option<&Path>,
        slot: &Slot,
        formulas: &Formulas,
    ) -> Result<Self> {
        let mut lines = Self {
            is_csv: format == Format::Csv,
            formulas: formulas.clone(),
            file: drafts.start()?,
            drafts,
            runs: Vec::new(),
            buffer: Vec::new(),
        };
        if let Some(earlier) = earlier {
            lines.runs.push(Run {
                bytes: lines.file.copy_from(&mut File::open(earlier)?)?,
                columns: slot.earlier_columns,
            });
        }
        Ok(lines)
    }

    fn header(&self, columns: &[Column]) -> Vec<u8> {
        let mut header = Vec::new();
        for column in columns.iter().filter(|_| self.is_csv) {
            self.formulas
                .write_text(&mut header, column.name.as_bytes());
            header.push(b',');
        }
        if let Some(last) = header.last_mut() {
            *last = b'\n';
        }
        header
    }

    /// What goes before a column's cell in each row.
    fn lead(&self, position: usize, column: &Column) -> Result<Vec<u8>> {
        let mut lead = Vec::from(match (position, self.is_csv) {
            (0, true) => "",
            (0, false) => "{",
            _ => ",",
        });
        if !self.is_csv {
            json::write_value(&mut lead, Value::Text(&column.name))?;
            lead.push(b':');
        }
        Ok(lead)
    }

    /// How NULL is spelled, and how a row ends.
    fn null_and_end(&self) -> (&'static [u8], &'static [u8]) {
        if self.is_csv {
            (b"", b"\n")
        } else {
            (b"null", b"}\n")
        }
    }

    fn flush(&mut self, columns: usize) -> io::Result<()> {
        let bytes = self.buffer.len() as u64;
        match self.runs.last_mut() {
            Some(run) if run.columns == columns => run.bytes += bytes,
            _ => self.runs.push(Run { bytes, columns }),
        }
        self.file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    /// Reads one row, which in CSV may span lines. Gives whether there was one.
    fn read_row(&self, from: &mut impl BufRead, row: &mut Vec<u8>) -> io::Result<bool> {
        row.clear();
        let mut quotes = 0;
        loop {
            let start = row.len();
            let length = from.read_until(b'\n', row)?;
            quotes += row[start..].iter().filter(|&&byte| byte == b'"').count();
            if length == 0 || !self.is_csv || quotes % 2 == 0 {
                return Ok(!row.is_empty());
            }
        }
    }

    fn padded(&self, columns: &[Column]) -> Result<Draft> {
        let (null, end) = self.null_and_end();
        let file = self.drafts.start()?;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
        out.write_all(&self.header(columns))?;
        let mut from = BufReader::with_capacity(BUFFER_BYTES, self.file.reader()?);
        let mut row = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let mut rows = from.by_ref().take(run.bytes);
            if index == 0 && self.is_csv {
                self.read_row(&mut rows, &mut row)?;
            }
            let mut padding = Vec::new();
            for (position, column) in columns.iter().enumerate().skip(run.columns) {
                padding.extend(self.lead(position, column)?);
                padding.extend(null);
            }
            padding.extend(end);
            while self.read_row(&mut rows, &mut row)? {
                out.write_all(row.strip_suffix(end).unwrap_or(&row))?;
                out.write_all(&padding)?;
            }
        }
        Ok(out.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}

impl TableFile for Lines {
    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()> {
        let columns = &slot.entry.table.columns;
        if self.runs.is_empty() {
            self.buffer = self.header(columns);
        }
        let mut layout = Vec::new();
        for (position, source) in slot.sources().into_iter().enumerate() {
            let cells = source.map(|source| &batch.columns()[source]);
            layout.push((self.lead(position, &columns[position])?, cells));
        }
        let (null, end) = self.null_and_end();
        for row in 0..batch.len() {
            let out = &mut self.buffer;
            for (lead, cells) in &layout {
                out.extend_from_slice(lead);
                match cells {
                    None => out.extend_from_slice(null),
                    Some(cells) if self.is_csv => self.formulas.write_cell(out, cells, row)?,
                    Some(cells) => json::write_cell(out, cells, row)?,
                }
            }
            out.extend_from_slice(end);
            if out.len() >= BUFFER_BYTES {
                self.flush(columns.len())?;
            }
        }
        Ok(self.flush(columns.len())?)
    }

    fn finish(self: Box<Self>, slot: &Slot) -> Result<Draft> {
        let columns = &slot.entry.table.columns;
        match self.runs[..] {
            [ref only] if only.columns == columns.len() => Ok(self.file),
            _ => self.padded(columns),
        }
    }
}

pub fn read_csv(file: File, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
    let mut reader = csv::Reader::from_reader(file);
    let header = reader.headers().map_err(io::Error::from)?;
    let find = |&name: &&str| {
        (header.iter().position(|it| it == name)).ok_or_else(|| missing_column(name))
    };
    let positions = columns.iter().map(find).collect::<io::Result<Vec<_>>>()?;
    for record in reader.records() {
        let record = record.map_err(io::Error::from)?;
        let cell = |&at: &usize| record.get(at).map(str::to_owned);
        visit(&Vec::from_iter(positions.iter().map(cell)))?;
    }
    Ok(())
}

pub fn read_json(file: File, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
    use serde_json::Value as Json;
    for row in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
        let row: Json = row.map_err(io::Error::from)?;
        let cell = |&name: &&str| match row.get(name) {
            None => Err(missing_column(name)),
            Some(Json::Null) => Ok(None),
            Some(Json::String(text)) => Ok(Some(text.clone())),
            Some(other) => Ok(Some(other.to_string())),
        };
        visit(&columns.iter().map(cell).collect::<io::Result<Vec<_>>>()?)?;
    }
    Ok(())
}
