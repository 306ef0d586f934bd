//! The cells of one column of a batch, laid out as Arrow lays them out.

use std::ops::Range;

use super::{Column, Timestamp, Type, Value};
use crate::{Error, ErrorKind, Result};

/// The cells of one column of a [`Batch`](super::Batch).
#[derive(Clone, Debug)]
pub struct Cells {
    pub(crate) kind: Type,
    /// For each value, whether it is not NULL.
    pub(crate) present: Vec<bool>,
    /// Integers, dates, booleans, the bits of doubles, and the microseconds of timestamps.
    pub(crate) numbers: Vec<i64>,
    /// The time zones of timestamps.
    pub(crate) zones: Vec<Option<i16>>,
    /// Texts or decimals, end to end.
    pub(crate) text: String,
    /// Zero, and where each value in `text` ends.
    pub(crate) ends: Vec<i32>,
    /// In a column of lists: zero, and where the values of each row end.
    pub(crate) lists: Option<Vec<i32>>,
}

impl Cells {
    pub(crate) fn new(column: &Column) -> Self {
        Self {
            kind: column.kind,
            present: Vec::new(),
            numbers: Vec::new(),
            zones: Vec::new(),
            text: String::new(),
            ends: vec![0],
            lists: column.list.then(|| vec![0]),
        }
    }

    /// The value in a row, or in a column of lists the one at a position that [`Self::list`] gave.
    ///
    /// # Panics
    ///
    /// If there is no such value.
    #[inline(always)]
    #[must_use]
    pub fn get(&self, at: usize) -> Value<'_> {
        if !self.present[at] {
            return Value::Null;
        }
        let text = || &self.text[self.ends[at] as usize..self.ends[at + 1] as usize];
        match self.kind {
            Type::Text => Value::Text(text()),
            Type::Decimal => Value::Decimal(text()),
            Type::Integer => Value::Integer(self.numbers[at]),
            Type::Double => Value::Double(f64::from_bits(self.numbers[at] as u64)),
            Type::Boolean => Value::Boolean(self.numbers[at] != 0),
            Type::Date => Value::Date(self.numbers[at] as i32),
            Type::Timestamp => Value::Timestamp(Timestamp {
                microseconds: self.numbers[at],
                offset: self.zones[at],
            }),
        }
    }

    /// In a column of lists, the positions of a row's values. A list of none is NULL.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[inline]
    #[must_use]
    pub fn list(&self, row: usize) -> Option<Range<usize>> {
        let ends = self.lists.as_ref()?;
        Some(ends[row] as usize..ends[row + 1] as usize)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value<'_>) -> Result<()> {
        match (self.kind, value) {
            (_, Value::Null) => {
                self.push_null();
                return Ok(());
            }
            (Type::Text, Value::Text(text)) | (Type::Decimal, Value::Decimal(text)) => {
                let end = i32::try_from(self.text.len() + text.len()).map_err(|_| too_long())?;
                self.text.push_str(text);
                self.ends.push(end);
            }
            (Type::Integer, Value::Integer(number)) => self.numbers.push(number),
            (Type::Double, Value::Double(number)) => self.numbers.push(number.to_bits() as i64),
            (Type::Boolean, Value::Boolean(truth)) => self.numbers.push(truth.into()),
            (Type::Date, Value::Date(days)) => self.numbers.push(days.into()),
            (Type::Timestamp, Value::Timestamp(moment)) => {
                self.numbers.push(moment.microseconds);
                self.zones.push(moment.offset);
            }
            _ => return Err(wrong_type(self.kind, value)),
        }
        self.present.push(true);
        Ok(())
    }

    #[inline]
    fn push_null(&mut self) {
        self.present.push(false);
        match self.kind {
            Type::Text | Type::Decimal => self.ends.push(self.text.len() as i32),
            Type::Timestamp => {
                self.numbers.push(0);
                self.zones.push(None);
            }
            _ => self.numbers.push(0),
        }
    }

    /// Adds NULLs to a column of single values, up to a length.
    pub(crate) fn pad(&mut self, length: usize) {
        self.present.resize(length, false);
        match self.kind {
            Type::Text | Type::Decimal => self.ends.resize(length + 1, self.text.len() as i32),
            _ => self.numbers.resize(length, 0),
        }
        if self.kind == Type::Timestamp {
            self.zones.resize(length, None);
        }
    }

    /// Whether anything was pushed after the first `rows` rows.
    #[inline]
    pub(crate) fn is_set(&self, rows: usize) -> bool {
        self.present.len() > self.values_in(rows)
    }

    /// Ends the row that follows the first `rows`.
    #[inline]
    pub(crate) fn end_row(&mut self, rows: usize) {
        match &mut self.lists {
            Some(ends) => ends.push(self.present.len() as i32),
            None if self.present.len() == rows => self.push_null(),
            None => {}
        }
    }

    /// Adds all the rows of a column of the same type.
    pub(crate) fn append(&mut self, later: &Self) -> Result<()> {
        let shift = |own: usize, more: usize| {
            (i32::try_from(own + more).map(|_| own as i32)).map_err(|_| too_long())
        };
        let bytes = shift(self.text.len(), later.text.len())?;
        let values = shift(self.present.len(), later.present.len())?;
        if let Some((ends, later)) = self.lists.as_mut().zip(later.lists.as_ref()) {
            ends.extend(later[1..].iter().map(|end| end + values));
        }
        self.ends
            .extend(later.ends[1..].iter().map(|end| end + bytes));
        self.present.extend_from_slice(&later.present);
        self.numbers.extend_from_slice(&later.numbers);
        self.zones.extend_from_slice(&later.zones);
        self.text.push_str(&later.text);
        Ok(())
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        let values = self.values_in(rows);
        if let Some(ends) = &mut self.lists {
            ends.truncate(rows + 1);
        }
        self.present.truncate(values);
        self.numbers.truncate(values);
        self.zones.truncate(values);
        self.ends.truncate(values + 1);
        (self.text).truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    #[inline]
    fn values_in(&self, rows: usize) -> usize {
        (self.lists.as_ref()).map_or(rows, |ends| ends[rows] as usize)
    }
}

#[cold]
fn too_long() -> Error {
    let message = "a value, with those written at once with it, passes the limit of 2 GiB";
    Error::new(ErrorKind::Limit, message)
}

#[cold]
fn wrong_type(kind: Type, value: Value<'_>) -> Error {
    let message = format!("a column of type {kind} was given a value of another type");
    Error::new(ErrorKind::Dynamic, message).with_value(value.to_string())
}
