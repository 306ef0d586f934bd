//! Batches as Arrow's. Texts, integers and timestamps are moved, not copied.

#[cfg(feature = "parquet")]
mod parquet;
mod stream;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Date32Array, Decimal128Array, Decimal256Array, Float64Array,
    Int64Array, ListArray, RecordBatch, StringArray, TimestampMicrosecondArray, new_null_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, i256};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};

#[cfg(feature = "parquet")]
pub use self::parquet::ParquetFile;
pub use stream::ArrowStream;

use super::catalog::{Extent, decimal_parts};
use crate::model::{Batch, Cells, Table, Type, Value};
use crate::{Error, ErrorKind, Result};

/// The digits of Arrow's two wide kinds of decimal.
pub const NARROW_DIGITS: u8 = 38;
pub const WIDE_DIGITS: u8 = 76;

pub fn fault(cause: impl Into<ArrowError>) -> Error {
    match cause.into() {
        ArrowError::IoError(_, cause) => cause.into(),
        cause => std::io::Error::other(cause).into(),
    }
}

/// The narrowest schema that holds columns of these extents.
pub fn schema(table: &Table, extents: &[Extent]) -> Result<SchemaRef> {
    let mut fields = Vec::new();
    for (column, extent) in table.columns.iter().zip(extents) {
        let (digits, scale) = match column.digits {
            Some(fixed) => (fixed.precision.into(), fixed.scale.into()),
            None => match extent.whole.saturating_add(extent.scale) {
                needed if needed <= NARROW_DIGITS.into() => (NARROW_DIGITS.into(), extent.scale),
                needed => (needed.max(WIDE_DIGITS.into()), extent.scale),
            },
        };
        let mut kind = match column.kind {
            Type::Text => DataType::Utf8,
            Type::Integer => DataType::Int64,
            Type::Double => DataType::Float64,
            Type::Boolean => DataType::Boolean,
            Type::Date => DataType::Date32,
            Type::Timestamp => {
                DataType::Timestamp(TimeUnit::Microsecond, extent.zoned.then(|| "UTC".into()))
            }
            Type::Decimal if digits <= NARROW_DIGITS.into() => {
                DataType::Decimal128(digits as u8, scale as i8)
            }
            Type::Decimal if digits <= WIDE_DIGITS.into() => {
                DataType::Decimal256(digits as u8, scale as i8)
            }
            Type::Decimal => {
                let message = format!(
                    "column {:?} of table {:?} needs {digits} digits, past Arrow's limit of \
                     {WIDE_DIGITS} for a decimal; give it the type text",
                    column.name, table.name
                );
                return Err(Error::new(ErrorKind::Limit, message));
            }
        };
        if column.list {
            kind = DataType::new_list(kind, true);
        }
        fields.push(Field::new(&column.name, kind, true));
    }
    Ok(Arc::new(Schema::new(fields)))
}

/// Takes the rows of a batch, which is left empty. `sources` has a column for each field.
pub fn record_batch(
    schema: &SchemaRef,
    sources: &[Option<usize>],
    batch: &mut Batch,
) -> Result<RecordBatch> {
    let rows = batch.len();
    let mut columns = batch.take_columns();
    let arrays = (schema.fields().iter().zip(sources)).map(|(field, source)| match source {
        Some(source) => array(field.data_type(), &mut columns[*source]),
        None => Ok(new_null_array(field.data_type(), rows)),
    });
    RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_>>()?).map_err(fault)
}

pub fn nulls(length: usize, is_present: impl FnMut(usize) -> bool) -> Option<NullBuffer> {
    Some(NullBuffer::new(BooleanBuffer::collect_bool(
        length, is_present,
    )))
    .filter(|nulls| nulls.null_count() > 0)
}

pub fn array(kind: &DataType, cells: &mut Cells) -> Result<ArrayRef> {
    if let DataType::List(item) = kind {
        let ends = cells.lists.take().unwrap_or_else(|| vec![0]);
        let nulls = nulls(ends.len() - 1, |row| ends[row] < ends[row + 1]);
        let items = array(item.data_type(), cells)?;
        let lists = ListArray::try_new(item.clone(), OffsetBuffer::new(ends.into()), items, nulls);
        return Ok(Arc::new(lists.map_err(fault)?));
    }
    let length = cells.present.len();
    let has_null = cells.present.iter().fold(false, |found, &it| found | !it);
    let nulls = (has_null.then(|| nulls(length, |at| cells.present[at]))).flatten();
    let numbers = std::mem::take(&mut cells.numbers);
    Ok(match *kind {
        DataType::Int64 => Arc::new(Int64Array::new(numbers.into(), nulls)),
        DataType::Float64 => Arc::new(Float64Array::new(Buffer::from_vec(numbers).into(), nulls)),
        DataType::Boolean => {
            let truths = BooleanBuffer::collect_bool(length, |at| numbers[at] != 0);
            Arc::new(BooleanArray::new(truths, nulls))
        }
        DataType::Date32 => {
            let days = numbers.iter().map(|&days| days as i32);
            Arc::new(Date32Array::new(days.collect(), nulls))
        }
        DataType::Timestamp(..) => Arc::new(
            TimestampMicrosecondArray::new(numbers.into(), nulls).with_data_type(kind.clone()),
        ),
        DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale) => {
            let scaled = (0..length).map(|at| match cells.get(at) {
                Value::Decimal(text) => scaled(text, digits.into(), scale as usize),
                _ => Ok(i256::ZERO),
            });
            decimals(kind, scaled.collect::<Result<_>>()?, nulls)
        }
        _ => {
            let ends = OffsetBuffer::new(std::mem::take(&mut cells.ends).into());
            let text = Buffer::from_vec(std::mem::take(&mut cells.text).into_bytes());
            Arc::new(StringArray::try_new(ends, text, nulls).map_err(fault)?)
        }
    })
}

/// A decimal as a count of its column's smallest unit.
fn scaled(text: &str, digits: usize, scale: usize) -> Result<i256> {
    let (sign, whole, fraction) = decimal_parts(text)?;
    let fraction = fraction.trim_end_matches('0');
    if fraction.len() > scale || whole.len() + scale > digits {
        let message = format!("a value passes the limit of the type decimal({digits}, {scale})");
        return Err(Error::new(ErrorKind::Limit, message).with_value(text));
    }
    let zeros = std::iter::repeat_n(b'0', scale - fraction.len());
    let all =
        (whole.bytes().chain(fraction.bytes()).chain(zeros)).map(|byte| i128::from(byte - b'0'));
    let size = if digits <= NARROW_DIGITS.into() {
        i256::from_i128(all.fold(0, |size, digit| size * 10 + digit))
    } else {
        all.fold(i256::ZERO, |size, digit| {
            size * i256::from_i128(10) + i256::from_i128(digit)
        })
    };
    Ok(if sign.is_empty() { size } else { -size })
}

fn decimals(kind: &DataType, values: Vec<i256>, nulls: Option<NullBuffer>) -> ArrayRef {
    if let DataType::Decimal256(..) = kind {
        return Arc::new(Decimal256Array::new(values.into(), nulls).with_data_type(kind.clone()));
    }
    let narrow = values.iter().map(|value| value.as_i128()).collect();
    Arc::new(Decimal128Array::new(narrow, nulls).with_data_type(kind.clone()))
}

/// Brings rows to a later schema of their table, which has more columns or other decimals.
/// The extents have shown that each value fits.
pub fn widened(rows: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let arrays =
        schema
            .fields()
            .iter()
            .enumerate()
            .map(|(at, field)| match rows.columns().get(at) {
                Some(array) => widened_array(array, field.data_type()),
                None => Ok(new_null_array(field.data_type(), rows.num_rows())),
            });
    RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_>>()?).map_err(fault)
}

fn widened_array(array: &ArrayRef, kind: &DataType) -> Result<ArrayRef> {
    use DataType::{Decimal128, Decimal256, List, Timestamp};
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), kind) {
        (earlier, _) if earlier == kind => array.clone(),
        (List(_), List(item)) => {
            let lists = array.as_list::<i32>();
            let items = widened_array(lists.values(), item.data_type())?;
            let lists = ListArray::try_new(item.clone(), lists.offsets().clone(), items, nulls);
            Arc::new(lists.map_err(fault)?)
        }
        (Timestamp(TimeUnit::Microsecond, _), Timestamp(..)) => {
            let moments = array.as_primitive::<TimestampMicrosecondType>().clone();
            Arc::new(moments.with_data_type(kind.clone()))
        }
        (
            Decimal128(_, earlier) | Decimal256(_, earlier),
            Decimal128(_, scale) | Decimal256(_, scale),
        ) => {
            let factor = i256::from_i128(10).wrapping_pow(scale.abs_diff(*earlier).into());
            let values = match array.as_primitive_opt::<Decimal128Type>() {
                Some(narrow) => narrow
                    .values()
                    .iter()
                    .map(|&it| i256::from_i128(it))
                    .collect(),
                None => array.as_primitive::<Decimal256Type>().values().to_vec(),
            };
            let values = values.into_iter().map(|value| {
                if earlier <= scale {
                    value.wrapping_mul(factor)
                } else {
                    value.wrapping_div(factor)
                }
            });
            decimals(kind, values.collect(), nulls)
        }
        // Making the batch reports that the types differ.
        _ => array.clone(),
    })
}
