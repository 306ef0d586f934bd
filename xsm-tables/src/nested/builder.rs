//! Takes rows apart into columns.
//!
//! A field that a row lacks costs nothing until the next value comes, or the batch ends.

use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Schema};
use xsm_runtime::ports::typed::Token;

use super::shape::{Fields, Shape};
use super::{misfit, next};
use crate::model::{Cells, Column, Timestamp, Type, Value};
use crate::output::arrow::{array, fault, nulls};
use crate::{Error, ErrorKind, Result};

/// The memory at which a batch ends.
const BATCH_BYTES: usize = 4 << 20;
/// What a cell takes besides its text, roughly.
const CELL_BYTES: usize = 8;

pub struct Batches<'a> {
    rows: Builder<'a>,
    kind: DataType,
    bytes: usize,
}

impl<'a> Batches<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        let kind = shape.data_type();
        Self {
            rows: Builder::new(shape, &kind),
            kind,
            bytes: 0,
        }
    }

    /// Says whether the batch is full.
    pub fn add(&mut self, mut row: &[u8]) -> Result<bool> {
        if !matches!(self.rows, Builder::Struct { .. }) {
            let message = "Parquet and Arrow need a column, and no row has a key";
            return Err(Error::new(ErrorKind::Dynamic, message));
        }
        self.bytes += row.len() + self.rows.width() * CELL_BYTES;
        self.rows.add(next(&mut row)?, &mut row, &mut self.bytes)?;
        Ok(self.bytes >= BATCH_BYTES)
    }

    pub fn take(&mut self) -> Result<RecordBatch> {
        self.bytes = 0;
        let rows = self.rows.take(&self.kind, self.rows.len())?;
        Ok(match rows.as_any().downcast_ref::<StructArray>() {
            Some(rows) => rows.into(),
            None => RecordBatch::new_empty(Schema::empty().into()),
        })
    }
}

enum Builder<'a> {
    Scalar(Cells),
    List {
        present: Vec<bool>,
        ends: Vec<i32>,
        items: Box<Self>,
    },
    Struct {
        present: Vec<bool>,
        names: &'a Fields,
        fields: Vec<Self>,
        /// How many cells each of its values has, outside lists.
        width: usize,
    },
}

fn cells(kind: Type) -> Cells {
    Cells::new(&Column::new("", kind))
}

impl<'a> Builder<'a> {
    fn new(shape: &'a Shape, kind: &DataType) -> Self {
        match (shape, kind) {
            (Shape::List(items), DataType::List(item)) => Self::List {
                present: Vec::new(),
                ends: vec![0],
                items: Box::new(Self::new(items, item.data_type())),
            },
            (Shape::Struct(names), DataType::Struct(kinds)) => {
                let both = names.list.iter().zip(kinds);
                let fields = Vec::from_iter(both.map(|(it, to)| Self::new(&it.1, to.data_type())));
                Self::Struct {
                    present: Vec::new(),
                    width: 1 + fields.iter().map(Self::width).sum::<usize>(),
                    names,
                    fields,
                }
            }
            (Shape::Scalar(scalar), _) if *kind != DataType::Utf8 => {
                Self::Scalar(cells(scalar.kind))
            }
            _ => Self::Scalar(cells(Type::Text)),
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Struct { width, .. } => *width,
            _ => 1,
        }
    }

    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Scalar(Cells { present, .. })
            | Self::List { present, .. }
            | Self::Struct { present, .. } => present.len(),
        }
    }

    /// Adds NULLs up to a length.
    #[inline]
    fn pad(&mut self, length: usize) {
        match self {
            _ if self.len() >= length => {}
            Self::Scalar(cells) => cells.pad(length),
            Self::List { present, ends, .. } => {
                present.resize(length, false);
                ends.resize(length + 1, ends[ends.len() - 1]);
            }
            Self::Struct { present, .. } => present.resize(length, false),
        }
    }

    fn add<'r>(&mut self, token: Token<'r>, row: &mut &'r [u8], bytes: &mut usize) -> Result<()> {
        match (&mut *self, token) {
            (_, Token::Null) => self.pad(self.len() + 1),
            (Self::Scalar(cells), Token::Struct) => {
                next(row)?;
                cells.push(Value::Text("{}"))?;
            }
            (Self::Scalar(cells), _) => push(cells, token)?,
            (
                Self::List {
                    present,
                    ends,
                    items,
                },
                _,
            ) => {
                let is_list = token == Token::List;
                let mut item = if is_list { next(row)? } else { token };
                while item != Token::End {
                    *bytes += items.width() * CELL_BYTES;
                    items.add(item, row, bytes)?;
                    item = if is_list { next(row)? } else { Token::End };
                }
                present.push(true);
                ends.push(i32::try_from(items.len()).map_err(|_| misfit())?);
            }
            (
                Self::Struct {
                    present,
                    names,
                    fields,
                    ..
                },
                Token::Struct,
            ) => {
                let mut place = usize::MAX;
                while let Token::Key(key) = next(row)? {
                    place = names.find(key, place.wrapping_add(1)).ok_or_else(misfit)?;
                    if fields[place].len() > present.len() {
                        let message = "two keys of a map have the same name in Parquet and Arrow";
                        return Err(Error::dynamic("SERE0022", message).with_value(key));
                    }
                    fields[place].pad(present.len());
                    fields[place].add(next(row)?, row, bytes)?;
                }
                present.push(true);
            }
            _ => return Err(misfit()),
        }
        Ok(())
    }

    fn take(&mut self, kind: &DataType, length: usize) -> Result<ArrayRef> {
        self.pad(length);
        let take_nulls = |present: &mut Vec<bool>| {
            let present = std::mem::take(present);
            nulls(length, |at| present[at])
        };
        Ok(match (self, kind) {
            (
                Self::List {
                    present,
                    ends,
                    items,
                },
                DataType::List(item),
            ) => {
                let values = items.take(item.data_type(), items.len())?;
                let ends = OffsetBuffer::new(std::mem::replace(ends, vec![0]).into());
                let lists = ListArray::try_new(item.clone(), ends, values, take_nulls(present));
                Arc::new(lists.map_err(fault)?)
            }
            (
                Self::Struct {
                    present, fields, ..
                },
                DataType::Struct(kinds),
            ) => {
                let both = fields.iter_mut().zip(kinds);
                let arrays = both.map(|(field, kind)| field.take(kind.data_type(), length));
                let arrays = arrays.collect::<Result<_>>()?;
                let structs = StructArray::try_new(kinds.clone(), arrays, take_nulls(present));
                Arc::new(structs.map_err(fault)?)
            }
            (Self::Scalar(own), _) => array(kind, &mut std::mem::replace(own, cells(own.kind)))?,
            _ => return Err(misfit()),
        })
    }
}

/// The value of a token, if it is one.
#[inline]
pub fn value_of(token: Token<'_>) -> Value<'_> {
    match token {
        Token::Text(text) => Value::Text(text),
        Token::Integer(number) => Value::Integer(number),
        Token::Decimal(text) => Value::Decimal(text),
        Token::Double(number) => Value::Double(number),
        Token::Boolean(truth) => Value::Boolean(truth),
        Token::Date(days) => Value::Date(days),
        Token::Timestamp(microseconds, offset) => Value::Timestamp(Timestamp {
            microseconds,
            offset,
        }),
        Token::Null | Token::List | Token::Struct | Token::Key(_) | Token::End => Value::Null,
    }
}

/// Adds a value to a column of its own type, or of a wider one.
#[inline]
fn push(cells: &mut Cells, token: Token<'_>) -> Result<()> {
    let value = value_of(token);
    match cells.kind {
        kind if value.kind() == Some(kind) => cells.push(value),
        _ if value == Value::Null => Err(misfit()),
        Type::Text => cells.push(Value::Text(&value.to_string())),
        Type::Decimal => cells.push(Value::Decimal(&value.to_string())),
        Type::Double => cells.push(Value::Double(
            value.to_string().parse().map_err(|_| misfit())?,
        )),
        _ => Err(misfit()),
    }
}
