//! Collations. Each turns a string into a key, and keys compare by codepoint.
//!
//! So the compiler gives keys to the ordinary functions and operators, and few need a twin here.

#[cfg(feature = "collation")]
mod unicode;

use std::borrow::Cow;
use std::fmt::Write;

use super::aggregates;
use crate::value::{Atomic, AtomicType, Item, Sequence, Text};
use crate::{Error, Result};

const UNICODE: &str = "http://www.w3.org/2013/collation/UCA";

#[derive(Clone, Copy)]
pub(super) enum Collation {
    Codepoint,
    AsciiCaseless,
    #[cfg(feature = "collation")]
    Unicode(unicode::Unicode),
}

impl Collation {
    pub(super) fn new(uri: &str) -> Result<Self> {
        if let Some(rest) = uri.strip_prefix(UNICODE)
            && let Some(_parameters) = rest.strip_prefix('?').or(rest.is_empty().then_some(""))
        {
            let refusal = |message| Error::dynamic("FOCH0002", message).with_value(uri);
            #[cfg(feature = "collation")]
            return (unicode::Unicode::new(_parameters).map(Self::Unicode))
                .ok_or_else(|| refusal("a parameter of this collation is not supported"));
            #[cfg(not(feature = "collation"))]
            return Err(refusal(
                "this collation needs the Cargo feature `collation`",
            ));
        }
        match uri.strip_prefix("http://www.w3.org/2005/xpath-functions/collation/") {
            Some("codepoint") => Ok(Self::Codepoint),
            Some("html-ascii-case-insensitive") => Ok(Self::AsciiCaseless),
            _ => Err(Error::dynamic("FOCH0002", "this collation is not supported").with_value(uri)),
        }
    }

    pub(super) fn text_key(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Codepoint => text.into(),
            Self::AsciiCaseless => text.to_ascii_lowercase().into(),
            #[cfg(feature = "collation")]
            Self::Unicode(unicode) => unicode.key(text).into(),
        }
    }

    /// A value of the same type. Only text changes.
    pub(super) fn key(self, value: &Atomic) -> Cow<'_, Atomic> {
        let key = |text: &str| Text::from(self.text_key(text));
        Cow::Owned(match value {
            _ if matches!(self, Self::Codepoint) => return Cow::Borrowed(value),
            Atomic::String(text, kind) => Atomic::String(key(text), *kind),
            Atomic::Untyped(text) => Atomic::Untyped(key(text)),
            Atomic::AnyUri(text) => Atomic::AnyUri(key(text)),
            _ => return Cow::Borrowed(value),
        })
    }
}

/// The key of each value.
pub fn keys(values: &Sequence, uri: &str) -> Result<Sequence> {
    let collation = Collation::new(uri)?;
    if matches!(collation, Collation::Codepoint) || values.as_range().is_some() {
        return Ok(values.clone());
    }
    let key = |item: &Item| Ok(collation.key(item.as_atomic()?).into_owned());
    values
        .storable()?
        .stored()
        .iter()
        .map(key)
        .collect::<Result<_>>()
}

/// The same for a search within strings, which needs a key whose parts are those of its text.
pub fn keys_by_character(values: &Sequence, uri: &str) -> Result<Sequence> {
    if uri.starts_with(UNICODE) {
        let message = "this collation can order and compare strings, but not search within them";
        return Err(Error::dynamic("FOCH0004", message).with_value(uri));
    }
    keys(values, uri)
}

/// The key of a value if `other` is text. Beside anything else, untyped text is cast as it is.
pub fn key_beside(value: &Sequence, other: &Sequence, uri: &str) -> Result<Sequence> {
    match other.as_atomic()?.as_str() {
        Some(_) => keys(value, uri),
        None => Ok(value.clone()),
    }
}

/// `fn:max#2` or `fn:min#2`
pub fn extreme(values: &Sequence, is_max: bool, uri: &str) -> Result<Sequence> {
    let collation = Collation::new(uri)?;
    let ordinary = if is_max {
        aggregates::max
    } else {
        aggregates::min
    };
    // This also finds values that cannot be compared.
    let by_codepoint = ordinary(values)?;
    let Some(found) = by_codepoint
        .as_optional_atomic()?
        .filter(|it| it.as_str().is_some())
    else {
        return Ok(by_codepoint);
    };
    let texts = values
        .stored()
        .iter()
        .filter_map(|item| item.as_atomic().ok());
    let key = |value: &&Atomic| collation.key(value).text();
    let best = match is_max {
        true => texts
            .rev()
            .max_by(|left, right| key(left).as_str().cmp(&key(right))),
        false => texts.min_by(|left, right| key(left).as_str().cmp(&key(right))),
    };
    Ok(match (best.unwrap_or(found), found) {
        (Atomic::AnyUri(text), Atomic::String(..)) => text.clone().into(),
        (best, _) => best.clone().into(),
    })
}

/// `fn:collation-key#1`
pub fn binary_key(text: &str) -> Result<Sequence> {
    let mut digits = String::new();
    text.bytes()
        .for_each(|byte| _ = write!(digits, "{byte:02X}"));
    Ok(Atomic::parse(&digits, AtomicType::HexBinary)?
        .cast(AtomicType::Base64Binary)?
        .into())
}
