//! Casts between atomic types (Functions and Operators, section 19).

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rust_decimal::prelude::ToPrimitive;

use super::{Atomic, AtomicType as Type, Duration, Moment, QName, Text, is_space, number, qname};
use crate::xml::{XML_NAMESPACE, continues_name};
use crate::{Error, Result};

/// The error for text that is not a value of the type.
#[cold]
pub(super) fn invalid(text: &str, target: Type) -> Error {
    Error::dynamic("FORG0001", format!("cannot cast to {target}")).with_value(text)
}

/// Text as a date, a time or a part of a date. `target` is one of those types.
#[inline(always)]
pub fn parse_moment(text: &str, target: Type) -> Result<Moment> {
    Moment::parse(text, target)?.ok_or_else(|| invalid(text, target))
}

impl Atomic {
    /// `cast as`. Text that is cast to `xs:QName` can have no prefix.
    pub fn cast(&self, target: Type) -> Result<Self> {
        if self.atomic_type() == target || target == Type::Numeric && self.is_numeric() {
            return Ok(self.clone());
        }
        let cast = match (self, target.primitive()) {
            (_, Type::UntypedAtomic) => Some(Self::Untyped(self.text())),
            (_, Type::String) if target == Type::String => Some(Self::string(self.text())),
            (Self::Untyped(text) | Self::String(text, _), _) => Some(Self::parse(text, target)?),
            (_, Type::String | Type::Error) => Some(Self::parse(&self.text(), target)?),
            (Self::Boolean(value), _) if target.is_subtype_of(Type::Numeric) => {
                Self::from(i64::from(*value)).cast_number(target)?
            }
            _ if self.is_numeric() => self.cast_number(target)?,
            (Self::Duration(duration), Type::Duration) => Some(duration.cast(target).into()),
            (Self::Moment(moment), _) => moment.cast(target)?.map(Self::Moment),
            (Self::HexBinary(bytes), Type::Base64Binary) => Some(Self::Base64Binary(bytes.clone())),
            (Self::Base64Binary(bytes), Type::HexBinary) => Some(Self::HexBinary(bytes.clone())),
            _ => None,
        };
        cast.ok_or_else(|| {
            let message = format!("cannot cast {} to {target}", self.atomic_type());
            Error::dynamic("XPTY0004", message).with_value(self.text())
        })
    }

    fn cast_number(&self, target: Type) -> Result<Option<Self>> {
        if target.primitive() != Type::Decimal {
            return Ok(match target {
                Type::Double | Type::Numeric => self.as_double().map(Self::Double),
                Type::Float => self.as_float().map(Self::Float),
                Type::Boolean => self.truth().map(Self::Boolean),
                _ => None,
            });
        }
        let (exact, double) = (self.as_decimal(), self.as_double().unwrap_or(f64::NAN));
        let failure =
            |code| Error::dynamic(code, format!("cannot cast to {target}")).with_value(self.text());
        if !double.is_finite() {
            return Err(failure("FOCA0002"));
        }
        if target == Type::Decimal {
            let decimal = exact.or_else(|| number::double_to_decimal(double));
            return Ok(Some(decimal.ok_or_else(|| failure("FOCA0001"))?.into()));
        }
        match exact.map_or_else(|| double.to_i64(), |decimal| decimal.trunc().to_i64()) {
            Some(integer) if admits(target, integer) => Ok(Some(Self::Integer(integer, target))),
            Some(_) => Err(failure("FORG0001")),
            None => Err(beyond_64_bits(&self.text(), target)),
        }
    }

    /// Casts text to `target`, without first making a value of it.
    pub fn parse(text: &str, target: Type) -> Result<Self> {
        let trimmed = || text.trim_matches(is_space);
        let value = match target.primitive() {
            Type::UntypedAtomic | Type::AnyAtomic => Some(Self::untyped(text)),
            Type::String => parse_string(text, target).map(|text| Self::String(text, target)),
            Type::AnyUri => Some(Self::AnyUri(collapse(text))),
            Type::Boolean => match trimmed() {
                "true" | "1" => Some(true.into()),
                "false" | "0" => Some(false.into()),
                _ => None,
            },
            Type::Double | Type::Numeric => number::try_parse_double(text).map(Self::Double),
            Type::Float => number::parse_floating(text).map(Self::Float),
            Type::Decimal if target == Type::Decimal => Some(number::parse_decimal(text)?.into()),
            Type::Decimal => match number::parse_integer(text) {
                Ok(integer) => admits(target, integer).then_some(Self::Integer(integer, target)),
                Err(error) if error.code() == Some("FORG0001") => None,
                Err(_) => return Err(beyond_64_bits(text, target)),
            },
            Type::Duration => Duration::parse(text, target)?.map(Self::Duration),
            Type::HexBinary => parse_hex(trimmed()).map(Self::HexBinary),
            Type::Base64Binary => (BASE64_STANDARD.decode(text.replace(is_space, "")).ok())
                .map(|bytes| Self::Base64Binary(bytes.into())),
            Type::QName => Some(QName::resolve(text, |_| None)?.into()),
            Type::Notation | Type::Error => None,
            _ => Moment::parse(text, target)?.map(Self::Moment),
        };
        value.ok_or_else(|| invalid(text, target))
    }
}

impl QName {
    /// Casts text to `xs:QName`, given the namespace of each prefix (`""` for the default one).
    pub fn resolve(text: &str, namespace_of: impl Fn(&str) -> Option<Text>) -> Result<Self> {
        let (prefix, local) =
            Self::split(text.trim_matches(is_space)).ok_or_else(|| invalid(text, Type::QName))?;
        let namespace = match namespace_of(prefix) {
            Some(namespace) => namespace,
            None if prefix.is_empty() => Text::default(),
            None if prefix == "xml" => Text::new_static(XML_NAMESPACE),
            None => {
                let message = "the prefix is not bound to a namespace";
                return Err(Error::dynamic("FONS0004", message).with_value(text));
            }
        };
        Ok(Self::new(namespace, prefix, local))
    }
}

/// Whether `integer` is within the bounds of an integer type.
fn admits(target: Type, integer: i64) -> bool {
    match target {
        Type::NonPositiveInteger => integer <= 0,
        Type::NegativeInteger => integer < 0,
        Type::NonNegativeInteger | Type::UnsignedLong => integer >= 0,
        Type::PositiveInteger => integer > 0,
        Type::Int => i32::try_from(integer).is_ok(),
        Type::Short => i16::try_from(integer).is_ok(),
        Type::Byte => i8::try_from(integer).is_ok(),
        Type::UnsignedInt => u32::try_from(integer).is_ok(),
        Type::UnsignedShort => u16::try_from(integer).is_ok(),
        Type::UnsignedByte => u8::try_from(integer).is_ok(),
        _ => true,
    }
}

/// Tells a number that its type excludes from one that only this implementation does.
#[cold]
fn beyond_64_bits(text: &str, target: Type) -> Error {
    let trimmed = text.trim_matches(is_space);
    let nearest = if trimmed.starts_with('-') {
        i64::MIN
    } else {
        i64::MAX
    };
    match target {
        Type::Long => invalid(text, target),
        Type::UnsignedLong if trimmed.parse::<u64>().is_err() => invalid(text, target),
        _ if admits(target, nearest) => number::too_large_for_integer(text),
        _ => invalid(text, target),
    }
}

fn collapse(text: &str) -> Text {
    let words: Vec<_> = (text.split(is_space).filter(|word| !word.is_empty())).collect();
    words.join(" ").into()
}

fn parse_string(text: &str, target: Type) -> Option<Text> {
    let value = match target {
        Type::String => text.into(),
        Type::NormalizedString => text.replace(is_space, " ").into(),
        _ => collapse(text),
    };
    let is_valid = match target {
        Type::Language => is_language(&value),
        Type::NmToken => !value.is_empty() && value.chars().all(continues_name),
        Type::Name => qname::is_name(&value),
        Type::NcName | Type::Id | Type::IdRef | Type::Entity => qname::is_ncname(&value),
        _ => true,
    };
    is_valid.then_some(value)
}

fn is_language(tag: &str) -> bool {
    tag.split('-').enumerate().all(|(index, part)| {
        let is_allowed =
            |byte: u8| byte.is_ascii_alphabetic() || index > 0 && byte.is_ascii_digit();
        (1..=8).contains(&part.len()) && part.bytes().all(is_allowed)
    })
}

fn parse_hex(text: &str) -> Option<Arc<[u8]>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let byte = |pair: &[u8]| Some((digit(pair.first()?)? * 16 + digit(pair.get(1)?)?) as u8);
    text.as_bytes().chunks(2).map(byte).collect()
}
