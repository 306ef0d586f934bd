//! Simple types, and the values that they allow.
//!
//! The casts of `value` would not do here. They follow XSD 1.1, stop at 28 digits, and build a value,
//! whereas a check mostly needs only to look at the text once.

mod built_in;
mod decimal;
mod judge;
mod lexical;
mod misfit;
mod time;

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashSet;

pub(super) use self::built_in::add_built_in_types;
use self::decimal::Decimal;
pub(super) use self::decimal::count;
pub(in crate::scan) use self::judge::Judge;
pub(in crate::scan) use self::lexical::{boolean, is_blank, trimmed, words};
pub(super) use self::lexical::{is_language, is_uri};
pub(in crate::scan) use self::misfit::{Flaw, Misfit, listed};
use self::time::{Duration, Instant, Parts};
use super::model::TypeId;

/// The types whose values are all distinct from each other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Primitive {
    /// `xs:anySimpleType`
    Any,
    String,
    Boolean,
    Decimal,
    Float,
    Double,
    Duration,
    Moment(Parts),
    HexBinary,
    Base64Binary,
    AnyUri,
    QName,
    Notation,
}

#[derive(Clone, Debug)]
pub(super) enum Variety {
    Atomic(Primitive),
    List(TypeId),
    Union(Arc<[TypeId]>),
}

/// What a built-in type asks of the text, beyond its primitive type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scan) enum Form {
    Free,
    Integer,
    Language,
    NameToken,
    Name,
    NcName,
    Id,
    IdRef,
    Entity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WhiteSpace {
    Preserve,
    Replace,
    Collapse,
}

/// A value of a type that has an order.
#[derive(Clone, Debug)]
pub(super) enum Ordered<D = Box<[u8]>> {
    Decimal(Decimal<D>),
    Float(f64),
    Instant(Instant),
    Duration(Duration),
}

impl<'a> Ordered<&'a [u8]> {
    /// The value of a text with no blanks around it.
    pub fn parse(primitive: Primitive, text: &'a str) -> Option<Self> {
        Some(match primitive {
            Primitive::Decimal => Self::Decimal(Decimal::parse(text)?),
            Primitive::Float => Self::Float(lexical::float::<f32>(text)?.into()),
            Primitive::Double => Self::Float(lexical::float(text)?),
            Primitive::Duration => Self::Duration(Duration::parse(text)?),
            Primitive::Moment(parts) => Self::Instant(parts.parse(text)?.instant()),
            _ => return None,
        })
    }

    pub fn boxed(self) -> Ordered {
        match self {
            Self::Decimal(decimal) => Ordered::Decimal(decimal.boxed()),
            Self::Float(float) => Ordered::Float(float),
            Self::Instant(instant) => Ordered::Instant(instant),
            Self::Duration(duration) => Ordered::Duration(duration),
        }
    }
}

impl<D: AsRef<[u8]>> Ordered<D> {
    /// `None` where the order is partial, as between a month and 30 days.
    #[inline(always)]
    pub fn compare(&self, other: &Ordered) -> Option<Ordering> {
        match (self, other) {
            (Self::Decimal(one), Ordered::Decimal(other)) => Some(one.compare(other)),
            (Self::Float(one), Ordered::Float(other)) => {
                let are_nan = one.is_nan() && other.is_nan();
                one.partial_cmp(other)
                    .or(are_nan.then_some(Ordering::Equal))
            }
            (Self::Instant(one), Ordered::Instant(other)) => one.compare(other),
            (Self::Duration(one), Ordered::Duration(other)) => one.compare(other),
            _ => None,
        }
    }
}

/// `minInclusive`, or one of its three kin.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub value: Ordered,
    pub text: String,
    pub is_inclusive: bool,
}

impl Bound {
    /// Whether a value is on this `side` of it.
    #[inline(always)]
    fn admits(&self, value: &Ordered<&[u8]>, side: Ordering) -> bool {
        let order = value.compare(&self.value);
        order == Some(side) || self.is_inclusive && order == Some(Ordering::Equal)
    }
}

#[derive(Debug, Default)]
pub(super) struct Enumeration {
    pub keys: HashSet<Vec<u8>>,
    pub texts: Vec<String>,
}

/// A simple type, with all the facets that it inherits.
#[derive(Clone, Debug)]
pub struct Simple {
    /// The local name of the nearest built-in type.
    pub built_in: &'static str,
    /// Its `totalDigits`.
    pub total_digits: Option<u64>,
    /// Its `fractionDigits`.
    pub fraction_digits: Option<u64>,
    /// Those that a value must all match, as indexes into the model's.
    pub patterns: Vec<usize>,
    pub(super) variety: Variety,
    pub(in crate::scan) form: Form,
    pub(super) white_space: WhiteSpace,
    pub(super) length: Option<u64>,
    pub(super) min_length: Option<u64>,
    pub(super) max_length: Option<u64>,
    pub(super) lower: Option<Arc<Bound>>,
    pub(super) upper: Option<Arc<Bound>>,
    pub(super) enumeration: Option<Arc<Enumeration>>,
    /// The facets that no restriction may change.
    pub(super) fixed: Vec<&'static str>,
    /// How many types a value may be tried against.
    pub(super) weight: usize,
    /// Whether a value can be a list.
    pub(super) has_list: bool,
    /// Whether a value can hold a qualified name.
    pub(in crate::scan) has_prefixes: bool,
    /// Whether a value can name an ID or an entity.
    pub(in crate::scan) has_mentions: bool,
}

impl Simple {
    pub(super) fn new(variety: Variety) -> Self {
        Self {
            built_in: "anySimpleType",
            total_digits: None,
            fraction_digits: None,
            patterns: Vec::new(),
            form: Form::Free,
            white_space: match variety {
                Variety::Atomic(Primitive::Any | Primitive::String) | Variety::Union(_) => {
                    WhiteSpace::Preserve
                }
                _ => WhiteSpace::Collapse,
            },
            length: None,
            min_length: None,
            max_length: None,
            lower: None,
            upper: None,
            enumeration: None,
            fixed: Vec::new(),
            weight: 1,
            has_mentions: false,
            has_list: matches!(variety, Variety::List(_)),
            has_prefixes: matches!(
                variety,
                Variety::Atomic(Primitive::QName | Primitive::Notation)
            ),
            variety,
        }
    }

    #[inline]
    fn has_length(&self) -> bool {
        self.length.is_some() || self.min_length.is_some() || self.max_length.is_some()
    }

    /// Whether any text is valid.
    pub(in crate::scan) fn is_free(&self) -> bool {
        matches!(
            self.variety,
            Variety::Atomic(Primitive::Any | Primitive::String)
        ) && self.form == Form::Free
            && !self.has_length()
            && self.patterns.is_empty()
            && self.enumeration.is_none()
    }
}
