//! Rows of nested, typed values as bytes, from which another crate builds columns.
//!
//! As bytes, rows pass through threads, files and `--keep-going` as any result does, and a query
//! links nothing of Arrow. They never leave the process, so the format has no version.

use crate::value::{Atomic, AtomicType, Field, Item, Moment, Sequence, with_stack};
use crate::{Error, Result};

/// A row is its length in so many bytes, and then the tokens of one value.
pub const LENGTH_BYTES: usize = size_of::<u64>();

/// A single value, or a mark of the structure around values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// No value.
    Null,
    /// Text.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// Digits, perhaps with a `-` and a point.
    Decimal(&'a str),
    /// A floating-point number.
    Double(f64),
    /// True or false.
    Boolean(bool),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970, in UTC if there are minutes east of it.
    Timestamp(i64, Option<i16>),
    /// Values follow, up to an `End`.
    List,
    /// Keys follow, each with a value, up to an `End`.
    Struct,
    /// The name of the next value.
    Key(&'a str),
    /// Ends a list or a struct.
    End,
}

const NO_ZONE: i16 = i16::MIN;

impl<'a> Token<'a> {
    /// Appends it to a row.
    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        let mut put = |tag: u8, fixed: &[u8], rest: &[u8]| {
            out.push(tag);
            out.extend_from_slice(fixed);
            out.extend_from_slice(rest);
        };
        let mut put_text = |tag: u8, text: &str| match u8::try_from(text.len()) {
            Ok(length) => put(tag, &[length], text.as_bytes()),
            Err(_) => put(
                tag.to_ascii_uppercase(),
                &(text.len() as u64).to_le_bytes(),
                text.as_bytes(),
            ),
        };
        match self {
            Self::Text(text) => put_text(b't', text),
            Self::Decimal(text) => put_text(b'd', text),
            Self::Key(text) => put_text(b'k', text),
            Self::Null => put(b'0', &[], &[]),
            Self::Integer(number) => put(b'i', &number.to_le_bytes(), &[]),
            Self::Double(number) => put(b'f', &number.to_le_bytes(), &[]),
            Self::Boolean(truth) => put(b'b', &[truth.into()], &[]),
            Self::Date(days) => put(b'y', &days.to_le_bytes(), &[]),
            Self::Timestamp(time, zone) => {
                let zone = zone.unwrap_or(NO_ZONE);
                put(b'm', &time.to_le_bytes(), &zone.to_le_bytes());
            }
            Self::List => put(b'[', &[], &[]),
            Self::Struct => put(b'{', &[], &[]),
            Self::End => put(b'.', &[], &[]),
        }
    }

    /// Takes the first one off a row.
    #[inline(always)]
    pub fn read(row: &mut &'a [u8]) -> Option<Self> {
        fn take<const N: usize>(row: &mut &[u8]) -> Option<[u8; N]> {
            row.split_off(..N)?.try_into().ok()
        }
        let [tag] = take(row)?;
        let mut text = || {
            let length = match tag.is_ascii_lowercase() {
                true => u8::from_le_bytes(take(row)?).into(),
                false => u64::from_le_bytes(take(row)?) as usize,
            };
            str::from_utf8(row.split_off(..length)?).ok()
        };
        Some(match tag {
            b't' | b'T' => Self::Text(text()?),
            b'd' | b'D' => Self::Decimal(text()?),
            b'k' | b'K' => Self::Key(text()?),
            b'0' => Self::Null,
            b'i' => Self::Integer(i64::from_le_bytes(take(row)?)),
            b'f' => Self::Double(f64::from_le_bytes(take(row)?)),
            b'b' => Self::Boolean(take(row)? == [1]),
            b'y' => Self::Date(i32::from_le_bytes(take(row)?)),
            b'm' => Self::Timestamp(
                i64::from_le_bytes(take(row)?),
                Some(i16::from_le_bytes(take(row)?)).filter(|&zone| zone != NO_ZONE),
            ),
            b'[' => Self::List,
            b'{' => Self::Struct,
            b'.' => Self::End,
            _ => return None,
        })
    }
}

/// Puts the length before the tokens that `write` gives.
#[inline]
pub fn framed(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let start = start_frame(out);
    write(out).map(|()| end_frame(start, out))
}

#[inline]
pub(super) fn start_frame(out: &mut Vec<u8>) -> usize {
    out.extend_from_slice(&[0; LENGTH_BYTES]);
    out.len() - LENGTH_BYTES
}

#[inline]
pub(super) fn end_frame(start: usize, out: &mut [u8]) {
    let (length, tokens) = out[start..].split_at_mut(LENGTH_BYTES);
    length.copy_from_slice(&(tokens.len() as u64).to_le_bytes());
}

/// Takes the first row off some bytes, if all of it is there.
#[inline]
pub fn take_row<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = bytes.split_first_chunk::<LENGTH_BYTES>()?;
    let (row, after) = after.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    *bytes = after;
    Some(row)
}

#[cold]
pub(super) fn not_a_row() -> Error {
    let message = "Parquet and Arrow take a map for each row, as in map { 'title': string(title) }";
    Error::dynamic("SENR0001", message)
}

/// Writes the map of these distinct keys and values.
pub(super) fn record(keys: &[&str], values: &[Field<'_>], out: &mut Vec<u8>) -> Result<()> {
    Token::Struct.write(out);
    for (key, &value) in keys.iter().zip(values) {
        Token::Key(key).write(out);
        match value {
            Field::Text(text) | Field::Untyped(text) => Token::Text(text).write(out),
            Field::Integer(number) => Token::Integer(number).write(out),
            Field::Items(items) => write_items(items, out)?,
            other => write_items(&other.sequence(), out)?,
        }
    }
    Token::End.write(out);
    Ok(())
}

pub(super) fn write_items(items: &Sequence, out: &mut Vec<u8>) -> Result<()> {
    match items.len() {
        0 => Token::Null.write(out),
        1 => items.try_for_each(|item| write_item(item, out))?,
        _ => {
            Token::List.write(out);
            items.try_for_each(|item| write_item(item, out))?;
            Token::End.write(out);
        }
    }
    Ok(())
}

pub(super) fn write_item(item: &Item, out: &mut Vec<u8>) -> Result<()> {
    match item {
        Item::Atomic(value) => write_atomic(value, out),
        Item::Node(node) => Token::Text(node.string_value()).write(out),
        Item::Map(map) => {
            Token::Struct.write(out);
            for (key, value) in map.iter() {
                Token::Key(&key.text()).write(out);
                with_stack(|| write_items(value, out))?;
            }
            Token::End.write(out);
        }
        Item::Array(array) => {
            Token::List.write(out);
            for member in array.members() {
                with_stack(|| write_items(member, out))?;
            }
            Token::End.write(out);
        }
        Item::Opaque(_) => return Err(not_a_row()),
    }
    Ok(())
}

fn write_atomic(value: &Atomic, out: &mut Vec<u8>) {
    match value {
        Atomic::Boolean(truth) => Token::Boolean(*truth).write(out),
        Atomic::Integer(number, _) => Token::Integer(*number).write(out),
        Atomic::Decimal(_) => Token::Decimal(&value.text()).write(out),
        Atomic::Float(number) => Token::Double((*number).into()).write(out),
        Atomic::Double(number) => Token::Double(*number).write(out),
        Atomic::Moment(moment) if let Some(token) = unchanged(moment) => token.write(out),
        _ => Token::Text(&value.text()).write(out),
    }
}

/// A date or a timestamp, if a column of those would keep its value.
fn unchanged(moment: &Moment) -> Option<Token<'static>> {
    const NANOSECONDS_IN_A_MINUTE: i128 = 60_000_000_000;
    let (kind, civil, zone) = (moment.atomic_type(), moment.civil(), moment.timezone());
    (1..=9999).contains(&civil.year).then_some(())?;
    if kind == AtomicType::Date && zone.is_none() {
        return Some(Token::Date(civil.day_number() as i32));
    }
    let time = moment.local() - i128::from(zone.unwrap_or(0)) * NANOSECONDS_IN_A_MINUTE;
    (kind.is_subtype_of(AtomicType::DateTime) && time % 1000 == 0)
        .then_some(Token::Timestamp((time / 1000) as i64, zone))
}

/// What a query's types say of its rows, or of a part of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Declared {
    /// Nothing, so the values decide.
    #[default]
    Unknown,
    /// Values of this type.
    Atomic(AtomicType),
    /// Arrays of such members.
    List(Box<Declared>),
    /// Maps with these keys, and perhaps others.
    Struct(Vec<(String, Declared)>),
}
