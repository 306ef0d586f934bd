//! `cast as` and `castable as`, of atomized operands. A type is given by its [`AtomicType::code`].

use crate::value::{Atomic, AtomicType, Gather, QName, Sequence, Text, is_space};
use crate::{Error, Result};

pub use crate::value::{parse_decimal, parse_double, parse_integer};

#[inline]
fn target(code: i64) -> Result<AtomicType> {
    AtomicType::from_code(code).ok_or_else(|| Error::dynamic("XPST0051", "unknown atomic type"))
}

#[inline]
fn operand(value: &Sequence, allows_empty: bool) -> Result<Option<&Atomic>> {
    if allows_empty {
        value.as_optional_atomic()
    } else {
        value.as_atomic().map(Some)
    }
}

/// `cast as`
pub fn cast(value: &Sequence, code: i64, allows_empty: bool) -> Result<Sequence> {
    match operand(value, allows_empty)? {
        Some(value) => Ok(value.cast(target(code)?)?.into()),
        None => Ok(Sequence::empty()),
    }
}

/// [`cast`] of one string or untyped value.
#[inline(always)]
pub fn cast_text(text: &str, code: i64) -> Result<Sequence> {
    // The code is a constant in emitted machines.
    Ok(match target(code)? {
        AtomicType::Integer => parse_integer(text)?.into(),
        AtomicType::Decimal => Atomic::from(parse_decimal(text)?).into(),
        other => Atomic::parse(text, other)?.into(),
    })
}

/// `parse` of the value of an input node, if there is one.
#[inline(always)]
pub fn parse_optional<T>(texts: &Gather, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    match texts.len() {
        0 => Ok(None),
        1 => parse(texts.get(0)).map(Some),
        _ => Err(texts.sequence().mismatch("at most one item")),
    }
}

/// [`cast`] of the values of input nodes.
#[inline(always)]
pub fn cast_texts(texts: &Gather, code: i64, allows_empty: bool) -> Result<Sequence> {
    match texts.len() {
        1 => cast_text(texts.get(0), code),
        _ => cast(&texts.sequence(), code, allows_empty),
    }
}

/// `castable as`
pub fn castable(value: &Sequence, code: i64, allows_empty: bool) -> Result<bool> {
    Ok(cast(value, code, allows_empty).is_ok())
}

/// `cast as xs:QName`. In `namespaces` each prefix (`""` for the default) is followed by its URI.
pub fn cast_qname(value: &Sequence, allows_empty: bool, namespaces: &Sequence) -> Result<Sequence> {
    let Some(Atomic::Untyped(text) | Atomic::String(text, _)) = operand(value, allows_empty)?
    else {
        return cast(value, AtomicType::QName.code(), allows_empty);
    };
    let namespace_of = |wanted: &str| -> Option<Text> {
        (namespaces.stored().as_chunks().0.iter().rev())
            .find(|[prefix, _]| prefix.string_value().is_ok_and(|prefix| prefix == wanted))
            .and_then(|[_, namespace]| namespace.string_value().ok())
    };
    Ok(QName::resolve(text, namespace_of)?.into())
}

/// `castable as xs:QName`
pub fn castable_qname(value: &Sequence, allows_empty: bool, namespaces: &Sequence) -> Result<bool> {
    Ok(cast_qname(value, allows_empty, namespaces).is_ok())
}

/// `cast as` a list type, given the type of its items.
pub fn cast_list(value: &Sequence, code: i64, allows_empty: bool) -> Result<Sequence> {
    let text = match operand(value, allows_empty)? {
        None => return Ok(Sequence::empty()),
        Some(Atomic::Untyped(text) | Atomic::String(text, _)) => text,
        Some(_) => return Err(value.mismatch("xs:string")),
    };
    let words = text.split(is_space).filter(|word| !word.is_empty());
    let list: Sequence =
        (words.map(|word| Atomic::parse(word, target(code)?))).collect::<Result<_>>()?;
    if list.is_empty() {
        let error = Error::dynamic("FORG0001", "a list needs at least one item");
        return Err(error.with_value(text.as_str()));
    }
    Ok(list)
}

/// `castable as` a list type.
pub fn castable_list(value: &Sequence, code: i64, allows_empty: bool) -> Result<bool> {
    Ok(cast_list(value, code, allows_empty).is_ok())
}
