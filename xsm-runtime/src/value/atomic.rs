//! Atomic values.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use smol_str::ToSmolStr;

use super::{AtomicType, Decimal, Duration, Moment, QName, Str, Text, number};

/// An atomic value. `Display` is the cast to `xs:string`.
#[derive(Clone)]
pub enum Atomic {
    /// `xs:untypedAtomic`: text read from a document.
    Untyped(Text),
    /// `xs:string`, or the given type derived from it.
    String(Text, AtomicType),
    /// `xs:anyURI`.
    AnyUri(Text),
    /// `xs:boolean`.
    Boolean(bool),
    /// `xs:integer`, or the given type derived from it.
    Integer(i64, AtomicType),
    /// `xs:decimal`.
    Decimal(Decimal),
    /// `xs:float`.
    Float(f32),
    /// `xs:double`.
    Double(f64),
    /// `xs:QName`.
    QName(Arc<QName>),
    /// `xs:duration` and its two subtypes.
    Duration(Duration),
    /// `xs:dateTime`, `xs:date`, `xs:time`, and `xs:gYear` and its like.
    Moment(Moment),
    /// `xs:hexBinary`.
    HexBinary(Arc<[u8]>),
    /// `xs:base64Binary`.
    Base64Binary(Arc<[u8]>),
}

impl Atomic {
    /// An `xs:string`.
    #[inline]
    pub fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into(), AtomicType::String)
    }

    /// An `xs:untypedAtomic`.
    #[inline]
    pub fn untyped(text: impl Into<Text>) -> Self {
        Self::Untyped(text.into())
    }

    /// An `xs:anyURI`.
    #[inline]
    pub fn any_uri(text: impl Into<Text>) -> Self {
        Self::AnyUri(text.into())
    }

    /// The type annotation.
    #[inline]
    pub fn atomic_type(&self) -> AtomicType {
        match self {
            Self::Untyped(_) => AtomicType::UntypedAtomic,
            Self::String(_, annotation) | Self::Integer(_, annotation) => *annotation,
            Self::AnyUri(_) => AtomicType::AnyUri,
            Self::Boolean(_) => AtomicType::Boolean,
            Self::Decimal(_) => AtomicType::Decimal,
            Self::Float(_) => AtomicType::Float,
            Self::Double(_) => AtomicType::Double,
            Self::QName(_) => AtomicType::QName,
            Self::Duration(duration) => duration.atomic_type(),
            Self::Moment(moment) => moment.atomic_type(),
            Self::HexBinary(_) => AtomicType::HexBinary,
            Self::Base64Binary(_) => AtomicType::Base64Binary,
        }
    }

    /// The cast to `xs:string`.
    #[inline]
    pub fn text(&self) -> Text {
        match self {
            Self::Untyped(text) | Self::String(text, _) | Self::AnyUri(text) => text.clone(),
            Self::Integer(integer, _) => Text::new(itoa::Buffer::new().format(*integer)),
            Self::Decimal(decimal) if let Some(text) = number::short_decimal_text(*decimal) => text,
            _ => self.to_smolstr().into(),
        }
    }

    /// The characters of a string, untyped value or URI.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Untyped(text) | Self::String(text, _) | Self::AnyUri(text) => Some(text),
            _ => None,
        }
    }

    /// The value of an integer of any type.
    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(integer, _) => Some(*integer),
            _ => None,
        }
    }

    /// The value of an integer or decimal.
    #[inline]
    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Self::Integer(integer, _) => Some((*integer).into()),
            Self::Decimal(decimal) => Some(*decimal),
            _ => None,
        }
    }

    /// Any number, rounded to `xs:float`.
    pub fn as_float(&self) -> Option<f32> {
        match self {
            Self::Integer(integer, _) => Some(*integer as f32),
            Self::Decimal(decimal) => decimal.to_smolstr().parse().ok(),
            _ => self.as_double().map(|double| double as f32),
        }
    }

    /// Any number, promoted to `xs:double`.
    #[inline]
    pub fn as_double(&self) -> Option<f64> {
        match self {
            Self::Integer(integer, _) => Some(*integer as f64),
            Self::Decimal(decimal) => Some(number::decimal_to_double(*decimal)),
            Self::Float(float) => Some((*float).into()),
            Self::Double(double) => Some(*double),
            _ => None,
        }
    }

    /// The value of an `xs:QName`.
    #[inline]
    pub fn as_qname(&self) -> Option<&QName> {
        match self {
            Self::QName(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is a number of any type.
    #[inline]
    pub fn is_numeric(&self) -> bool {
        matches!(
            self,
            Self::Integer(..) | Self::Decimal(_) | Self::Float(_) | Self::Double(_)
        )
    }

    /// Whether this is the `xs:float` or `xs:double` NaN.
    #[inline]
    pub fn is_nan(&self) -> bool {
        match self {
            Self::Float(float) => float.is_nan(),
            Self::Double(double) => double.is_nan(),
            _ => false,
        }
    }

    /// The effective boolean value, for the types that have one.
    #[inline]
    pub(crate) fn truth(&self) -> Option<bool> {
        match self {
            Self::Boolean(value) => Some(*value),
            _ if self.is_numeric() => self.as_double().map(|number| number.abs() > 0.0),
            _ => self.as_str().map(|text| !text.is_empty()),
        }
    }
}

impl fmt::Display for Atomic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Untyped(text) | Self::String(text, _) | Self::AnyUri(text) => f.write_str(text),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(integer, _) => integer.fmt(f),
            Self::Decimal(decimal) => decimal.normalize().fmt(f),
            Self::Float(float) => {
                number::write_floating(*float, (1e-6..1e6).contains(&float.abs()), f)
            }
            Self::Double(double) => {
                number::write_floating(*double, (1e-6..1e6).contains(&double.abs()), f)
            }
            Self::QName(name) => name.fmt(f),
            Self::Duration(duration) => duration.fmt(f),
            Self::Moment(moment) => moment.fmt(f),
            Self::HexBinary(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}")),
            Self::Base64Binary(bytes) => Base64Display::new(bytes, &BASE64_STANDARD).fmt(f),
        }
    }
}

impl fmt::Debug for Atomic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({:?})", self.atomic_type(), self.text())
    }
}

macro_rules! convert {
    ($($source:ty => $make:expr),*) => {$(
        impl From<$source> for Atomic {
            #[inline]
            fn from(value: $source) -> Self {
                $make(value)
            }
        }
    )*};
}

convert! {
    bool => Self::Boolean,
    i64 => |integer| Self::Integer(integer, AtomicType::Integer),
    Decimal => Self::Decimal,
    f32 => Self::Float,
    f64 => Self::Double,
    Text => Self::string,
    &str => Self::string,
    String => Self::string,
    Cow<'_, str> => Self::string,
    Str<'_> => Self::string,
    QName => |name| Self::QName(Arc::new(name)),
    Duration => Self::Duration,
    Moment => Self::Moment
}
