//! The four conversions that apply to values of any type.

use crate::Result;
use crate::value::{Atomic, Sequence, Text, try_parse_double};

/// `fn:data`
#[inline]
pub fn data(items: &Sequence) -> Result<Sequence> {
    items.atomized()
}

/// `fn:string`
#[inline]
pub fn string(item: &Sequence) -> Result<Text> {
    match item.as_optional_item()? {
        Some(item) => item.string_value(),
        None => Ok(Text::default()),
    }
}

/// `fn:boolean`
#[inline]
pub fn boolean(items: &Sequence) -> Result<bool> {
    items.effective_boolean()
}

/// `fn:number`
#[inline]
pub fn number(value: &Sequence) -> Result<f64> {
    let double = match value.as_optional_atomic()? {
        Some(Atomic::Untyped(text) | Atomic::String(text, _)) => try_parse_double(text),
        Some(Atomic::Boolean(value)) => Some(f64::from(*value)),
        other => other.and_then(Atomic::as_double),
    };
    Ok(double.unwrap_or(f64::NAN))
}

/// `op:parse-number`: `fn:number` of text.
#[inline]
pub fn parse_number(text: &str) -> Result<f64> {
    Ok(try_parse_double(text).unwrap_or(f64::NAN))
}

/// What `fn:string` adds to the text of `count` nodes: `""` for none, and nothing for one.
#[inline]
pub fn string_of_none(count: i64) -> Result<Sequence> {
    match count {
        0 => Ok("".into()),
        1 => Ok(Sequence::empty()),
        _ => {
            let message = format!("more than one item where at most one is allowed: found {count}");
            Err(crate::Error::dynamic("XPTY0004", message))
        }
    }
}
