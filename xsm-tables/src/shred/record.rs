//! One record while it is being read: its values so far, and the text that it is gathering.

use std::ops::Range;

use xsm_runtime::scan::{Kind, Tape};

use super::convert::convert;
use crate::Result;
use crate::model::{Batch, Column, Type, Value};

/// The most text that is held for elements which will probably make no column.
pub const MOST_TENTATIVE_BYTES: usize = 16 << 20;

#[derive(Clone)]
enum Cell {
    Text(Range<usize>),
    Decimal(Range<usize>),
    Other(Value<'static>),
}

/// Why the text of an element is gathered.
#[derive(Clone)]
pub enum Purpose {
    Content(usize),
    OwnText(usize, String),
    /// A child, by namespace and local name, which is a column unless it holds only elements.
    Child(String, String),
    /// The record itself, which is a column if it has text of its own.
    Record,
}

/// An open element whose text is gathered.
#[derive(Clone)]
pub struct Capture {
    pub purpose: Purpose,
    pub depth: u32,
    /// Where its text starts in `Record::gathered`, unless that has been let go.
    pub start: Option<usize>,
    pub is_nil: bool,
    /// Whether it has text of its own that is not blank.
    pub has_text: bool,
    pub has_elements: bool,
    /// How many cells the record had when it started.
    pub cells_before: usize,
}

#[derive(Clone, Default)]
pub struct Record {
    pub key: i64,
    pub parent: Option<i64>,
    pub depth: u32,
    /// The outermost first.
    pub captures: Vec<Capture>,
    pub gathered: String,
    /// The first token of the tape that has not been gathered.
    pub from: usize,
    /// An automatic column that came twice, and its second value.
    pub repeated: Option<(usize, String)>,
    pub is_mixed: bool,
    cells: Vec<(usize, Cell)>,
    text: String,
    digits: String,
    /// For each column, the last `generation` in which it had a value.
    seen: Vec<u64>,
    generation: u64,
}

impl Record {
    /// Starts afresh, and keeps the memory.
    #[inline]
    pub fn reset(&mut self, key: i64, parent: Option<i64>, depth: u32) {
        (self.key, self.parent, self.depth) = (key, parent, depth);
        (self.repeated, self.is_mixed) = (None, false);
        self.generation += 1;
        self.cells.clear();
        self.text.clear();
    }

    /// Notes that a column has a value, and says whether that is its first.
    #[inline]
    pub fn claim(&mut self, column: usize) -> bool {
        if self.seen.len() <= column {
            self.seen.resize(column + 1, 0);
        }
        std::mem::replace(&mut self.seen[column], self.generation) != self.generation
    }

    #[inline]
    pub fn add_text(&mut self, column: usize, text: Option<&str>) {
        let cell = text.map_or(Cell::Other(Value::Null), |text| {
            self.text.push_str(text);
            Cell::Text(self.text.len() - text.len()..self.text.len())
        });
        self.cells.push((column, cell));
    }

    #[inline]
    pub fn add_integer(&mut self, column: usize, number: i64) {
        (self.cells).push((column, Cell::Other(Value::Integer(number))));
    }

    /// Adds a value of the type that the rules give its column.
    #[inline]
    pub fn add(&mut self, column: usize, declared: &Column, text: Option<&str>) -> Result<()> {
        let Some(text) = text.filter(|_| declared.kind != Type::Text) else {
            self.add_text(column, text);
            return Ok(());
        };
        let mut keep = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        let cell = match convert(declared.kind, text, &mut self.digits)? {
            Value::Text(text) => Cell::Text(keep(text)),
            Value::Decimal(text) => {
                declared
                    .digits
                    .map_or(Ok(()), |digits| digits.check(text))?;
                Cell::Decimal(keep(text))
            }
            Value::Null => Cell::Other(Value::Null),
            Value::Integer(it) => Cell::Other(Value::Integer(it)),
            Value::Double(it) => Cell::Other(Value::Double(it)),
            Value::Boolean(it) => Cell::Other(Value::Boolean(it)),
            Value::Date(it) => Cell::Other(Value::Date(it)),
            Value::Timestamp(it) => Cell::Other(Value::Timestamp(it)),
        };
        self.cells.push((column, cell));
        Ok(())
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Puts the last cell before those of the elements inside its own, as a list has them.
    pub fn move_last_cell(&mut self, position: usize) {
        self.cells[position..].rotate_right(1);
    }

    #[inline]
    pub fn append_to(&self, batch: &mut Batch) -> Result<()> {
        batch.push(0, Value::Integer(self.key))?;
        if let Some(parent) = self.parent {
            batch.push(1, Value::Integer(parent))?;
        }
        for (column, cell) in &self.cells {
            match cell {
                Cell::Text(range) => batch.push(*column, Value::Text(&self.text[range.clone()])),
                Cell::Decimal(range) => {
                    batch.push(*column, Value::Decimal(&self.text[range.clone()]))
                }
                Cell::Other(value) => batch.push(*column, *value),
            }?;
        }
        batch.end_sparse_row();
        Ok(())
    }

    /// Shows the open captures the tokens before `until`.
    pub fn gather(&mut self, tape: &Tape, until: usize) {
        let from = std::mem::replace(&mut self.from, until);
        if self.captures.is_empty() {
            return;
        }
        for at in from..until {
            let (kind, start) = (tape.kind(at), self.gathered.len());
            match kind {
                Kind::Text => tape.append_text(at, &mut self.gathered),
                Kind::Open => {}
                _ => continue,
            }
            let (text, depth) = (&self.gathered[start..], tape.depth(at));
            for parent in (self.captures.iter_mut().rev()).take_while(|it| it.depth + 1 == depth) {
                parent.has_elements |= kind == Kind::Open;
                parent.has_text |= !is_blank(text);
                if let Purpose::OwnText(_, own) = &mut parent.purpose {
                    own.push_str(text);
                }
            }
        }
    }

    /// Lets go of text that only elements with no text of their own are waiting on, so that a
    /// record as large as the file does not hold the file.
    pub fn trim(&mut self) {
        let needs = |capture: &Capture| match capture.purpose {
            Purpose::Content(_) => true,
            Purpose::OwnText(..) => false,
            Purpose::Child(..) | Purpose::Record => capture.has_text || !capture.has_elements,
        };
        if self.gathered.len() <= MOST_TENTATIVE_BYTES {
            return;
        }
        let needed = self
            .captures
            .iter()
            .filter(|it| needs(it))
            .find_map(|it| it.start);
        let unneeded = needed.unwrap_or(self.gathered.len());
        if unneeded > MOST_TENTATIVE_BYTES {
            self.gathered.drain(..unneeded);
            for capture in &mut self.captures {
                capture.start = capture.start.and_then(|start| start.checked_sub(unneeded));
            }
        }
    }

    pub fn held_bytes(&self) -> usize {
        let own = self.captures.iter().map(|capture| match &capture.purpose {
            Purpose::OwnText(_, own) => own.len(),
            _ => 0,
        });
        self.text.len() + self.gathered.len() + size_of_val(&*self.cells) + own.sum::<usize>()
    }
}

#[inline]
pub fn is_blank(text: &str) -> bool {
    text.trim_ascii_start().is_empty()
}
