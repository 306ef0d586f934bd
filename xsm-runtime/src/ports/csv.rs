//! Maps and arrays as rows of CSV.

use super::escape;
use crate::ports::Field;
use crate::value::{Atomic, Item, Map, Sequence};
use crate::{Error, ErrorKind, Result};

/// Characters of a cell that the warning shows.
const SHOWN_CELL_LENGTH: usize = 40;

/// What the current row has so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Row {
    #[default]
    New,
    OneEmptyCell,
    Visible,
}

#[derive(Clone)]
pub(super) struct Csv {
    row: Row,
    guards_formulas: bool,
    separator: u8,
    /// The keys of the first map.
    columns: Option<Vec<Atomic>>,
    has_warned: bool,
    warning: Option<String>,
}

impl Csv {
    pub fn new(guards_formulas: bool, separator: u8) -> Self {
        Self {
            row: Row::New,
            guards_formulas,
            separator,
            columns: None,
            has_warned: false,
            warning: None,
        }
    }

    /// Whether a copy is as it was. The columns and the warning are each set only once.
    pub fn is_matched_by(&self, copy: &Self) -> bool {
        let state = |it: &Self| (it.row, it.columns.is_some(), it.has_warned);
        state(self) == state(copy)
    }

    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }

    pub fn not_a_cell() -> Error {
        let message = "a CSV cell cannot hold a map or array; return one map or array for each row";
        Error::dynamic("SENR0001", message)
    }

    /// Writes a row without its line end, and before the first map the header.
    pub fn row(&mut self, item: &Item, out: &mut Vec<u8>) -> Result<()> {
        match item {
            Item::Map(map) => {
                let columns = match self.columns.take() {
                    Some(columns) => columns,
                    None => self.header(map, out)?,
                };
                let written = self.record(map, &columns, out);
                self.columns = Some(columns);
                written
            }
            Item::Array(array) => self.cells(array.members().iter(), out),
            _ => self.value(&item.clone().into(), out),
        }
    }

    /// Whether the header has been written, and is just these keys.
    pub fn has_columns(&self, keys: &[&str]) -> bool {
        let keys = keys.iter().copied().map(Some);
        (self.columns.as_ref()).is_some_and(|columns| columns.iter().map(Atomic::as_str).eq(keys))
    }

    /// Writes a row without its line end.
    pub fn fields(&mut self, fields: &[Field<'_>], out: &mut Vec<u8>) -> Result<()> {
        for (index, &field) in fields.iter().enumerate() {
            if index > 0 {
                out.push(self.separator);
            }
            match field {
                Field::Text(text) | Field::Untyped(text) => self.cell(text.as_bytes(), out),
                Field::Texts(texts) => self.cell(texts.joined(" ").as_bytes(), out),
                Field::Items(items) => self.value(items, out)?,
                other => self.value(&other.sequence(), out)?,
            }
        }
        Ok(())
    }

    fn header(&mut self, map: &Map, out: &mut Vec<u8>) -> Result<Vec<Atomic>> {
        let names: Vec<Sequence> = map.iter().map(|(key, _)| key.clone().into()).collect();
        self.cells(names.iter(), out)?;
        self.end_row(out);
        Ok(map.iter().map(|(key, _)| key.clone()).collect())
    }

    fn record(&mut self, map: &Map, columns: &[Atomic], out: &mut Vec<u8>) -> Result<()> {
        let absent = Sequence::empty();
        let mut found = 0;
        // Rows nearly always have the header's keys in its order, and then need no look-up.
        let mut entries = map.iter();
        let values = columns.iter().map(|column| {
            let is_column =
                |key: &Atomic| key.as_str().is_some_and(|key| column.as_str() == Some(key));
            let in_place = entries.next().filter(|(key, _)| is_column(key));
            let value = in_place.map(|(_, value)| value).or_else(|| map.get(column));
            value.inspect(|_| found += 1).unwrap_or(&absent)
        });
        self.cells(values, out)?;
        if found == map.len() {
            return Ok(());
        }
        let extra = columns
            .iter()
            .fold(map.clone(), |rest, key| rest.remove(key));
        let key = extra
            .iter()
            .next()
            .map(|(key, _)| key.text())
            .unwrap_or_default();
        let message = "this key is not in the CSV header, which comes from the first row; give every row the key";
        Err(Error::new(ErrorKind::Dynamic, message).with_value(key))
    }

    fn cells<'a>(
        &mut self,
        values: impl Iterator<Item = &'a Sequence>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        for (index, value) in values.enumerate() {
            out.extend((index > 0).then_some(self.separator));
            self.value(value, out)?;
        }
        Ok(())
    }

    /// Writes the string values of some items as one cell, with spaces between.
    pub fn value(&mut self, value: &Sequence, out: &mut Vec<u8>) -> Result<()> {
        match value.stored() {
            [Item::Node(node)] => self.cell(node.string_value().as_bytes(), out),
            [Item::Atomic(value)] if let Some(text) = value.as_str() => {
                self.cell(text.as_bytes(), out)
            }
            [Item::Atomic(Atomic::Integer(value, _))] => {
                self.cell(itoa::Buffer::new().format(*value).as_bytes(), out)
            }
            [] if value.is_empty() => self.cell(b"", out),
            [Item::Atomic(value)] => self.cell(value.text().as_bytes(), out),
            _ => {
                let text_of = |item: Item| item.string_value().map_err(|_| Self::not_a_cell());
                let texts = value.iter().map(text_of).collect::<Result<Vec<_>>>()?;
                self.cell(texts.join(" ").as_bytes(), out);
            }
        }
        Ok(())
    }

    /// Ends a row. One empty cell is quoted, since readers skip blank lines.
    pub fn end_row(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.row) == Row::OneEmptyCell {
            out.extend_from_slice(b"\"\"");
        }
        out.push(b'\n');
    }

    pub fn cell(&mut self, text: &[u8], out: &mut Vec<u8>) {
        self.row = match (self.row, text) {
            (Row::New, []) => Row::OneEmptyCell,
            _ => Row::Visible,
        };
        // Most cells start with a letter or a digit.
        let is_formula = !text.first().is_none_or(u8::is_ascii_alphanumeric) && is_formula(text);
        if is_formula && !self.guards_formulas && !std::mem::replace(&mut self.has_warned, true) {
            let start: String = String::from_utf8_lossy(text)
                .chars()
                .take(SHOWN_CELL_LENGTH)
                .collect();
            self.warning = Some(format!(
                "a spreadsheet would run the cell {start:?} as a formula; --spreadsheet keeps such cells text"
            ));
        }
        let is_guarded = is_formula && self.guards_formulas;
        let specials = escape::Specials::of([self.separator, b'"', b'\n', b'\r']);
        if !is_guarded && specials.find(text).is_none() {
            return out.extend_from_slice(text);
        }
        out.push(b'"');
        out.extend(is_guarded.then_some(b'\''));
        escape::doubling_quotes(out, text);
        out.push(b'"');
    }
}

/// Whether a spreadsheet would evaluate a cell. A signed number is only a number.
#[must_use]
pub fn is_formula(text: &[u8]) -> bool {
    let is_number = |text: &[u8]| {
        text.last().is_some_and(u8::is_ascii_digit)
            && str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok())
    };
    match text.trim_ascii() {
        [b'=' | b'@', ..] => true,
        signed @ [b'+' | b'-', _, ..] => !is_number(signed),
        _ => matches!(text, [b'\t' | b'\r', ..]),
    }
}
