//! The equalities and the order of atomic values, and hashes that agree with them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Atomic, AtomicType, Decimal, number};
use crate::{Error, Result};

/// Two numbers, promoted to their common type.
pub(crate) enum NumberPair {
    Integers(i64, i64),
    Decimals(Decimal, Decimal),
    Floats(f32, f32),
    Doubles(f64, f64),
}

impl NumberPair {
    #[inline]
    pub(crate) fn promote(left: &Atomic, right: &Atomic) -> Option<Self> {
        Some(match (left, right) {
            (Atomic::Integer(left, _), Atomic::Integer(right, _)) => Self::Integers(*left, *right),
            (Atomic::Double(_), _) | (_, Atomic::Double(_)) => {
                Self::Doubles(left.as_double()?, right.as_double()?)
            }
            (Atomic::Float(_), _) | (_, Atomic::Float(_)) => {
                Self::Floats(left.as_float()?, right.as_float()?)
            }
            _ => Self::Decimals(left.as_decimal()?, right.as_decimal()?),
        })
    }

    #[inline]
    fn order(self) -> Option<Ordering> {
        match self {
            Self::Integers(left, right) => left.partial_cmp(&right),
            Self::Decimals(left, right) => left.partial_cmp(&right),
            Self::Floats(left, right) => left.partial_cmp(&right),
            Self::Doubles(left, right) => left.partial_cmp(&right),
        }
    }
}

/// Untyped values are compared as strings throughout.
impl Atomic {
    /// The order that `lt` and `gt` test: `None` beside NaN, `XPTY0004` if there is no order.
    #[inline]
    pub fn compare(&self, other: &Self) -> Result<Option<Ordering>> {
        self.try_compare(other)
            .ok_or_else(|| self.incomparable(other))
    }

    #[inline]
    fn try_compare(&self, other: &Self) -> Option<Option<Ordering>> {
        let order = match (self, other) {
            (Self::Integer(left, _), Self::Integer(right, _)) => left.cmp(right),
            _ if self.is_numeric() => {
                return NumberPair::promote(self, other).map(NumberPair::order);
            }
            (Self::Boolean(left), Self::Boolean(right)) => left.cmp(right),
            (Self::Duration(left), Self::Duration(right)) => left.order(right)?,
            (Self::Moment(left), Self::Moment(right)) if left.is_ordered() => left.order(right)?,
            (Self::HexBinary(left), Self::HexBinary(right))
            | (Self::Base64Binary(left), Self::Base64Binary(right)) => left.cmp(right),
            _ => self.as_str()?.cmp(other.as_str()?),
        };
        Some(Some(order))
    }

    /// `eq`: `XPTY0004` if the types cannot be compared.
    #[inline]
    pub fn equals(&self, other: &Self) -> Result<bool> {
        self.try_equals(other)
            .ok_or_else(|| self.incomparable(other))
    }

    #[inline]
    fn try_equals(&self, other: &Self) -> Option<bool> {
        Some(match (self, other) {
            (Self::QName(left), Self::QName(right)) => left == right,
            (Self::Duration(left), Self::Duration(right)) => left.parts() == right.parts(),
            (Self::Moment(left), Self::Moment(right)) => left.order(right)?.is_eq(),
            _ => self.try_compare(other)? == Some(Ordering::Equal),
        })
    }

    #[cold]
    fn incomparable(&self, other: &Self) -> Error {
        let (left, right) = (self.atomic_type(), other.atomic_type());
        let message = if left == right {
            format!("values of {left} have no order")
        } else {
            format!("cannot compare {left} with {right}")
        };
        Error::dynamic("XPTY0004", message).with_value(self.text())
    }

    /// The equality of `deep-equal`, `distinct-values` and `group by`: NaN equals itself, and
    /// values that cannot be compared are different.
    #[inline]
    pub fn is_deep_equal(&self, other: &Self) -> bool {
        self.try_equals(other) == Some(true) || self.is_nan() && other.is_nan()
    }

    /// `op:same-key`, the equality of a map's keys, which neither rounds nor assumes a timezone.
    #[inline]
    pub fn is_same_key(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Moment(left), Self::Moment(right)) => {
                left.timezone().is_some() == right.timezone().is_some() && self.is_deep_equal(other)
            }
            (Self::Integer(..) | Self::Decimal(_), Self::Float(_) | Self::Double(_)) => {
                self.as_double() == other.as_double() && is_exactly(self, other)
            }
            (Self::Float(_) | Self::Double(_), Self::Integer(..) | Self::Decimal(_)) => {
                other.is_same_key(self)
            }
            _ => self.is_deep_equal(other),
        }
    }

    /// Hashes so that the same keys agree. So do values that are deep-equal, unless one is an
    /// `xs:float` and the other an integer or decimal.
    #[inline]
    pub(crate) fn hash_as_key(&self, state: &mut impl Hasher) {
        match self {
            Self::Untyped(text) | Self::String(text, _) | Self::AnyUri(text) => {
                text.as_str().hash(state);
            }
            Self::Boolean(value) => value.hash(state),
            Self::QName(name) => name.hash(state),
            Self::Duration(duration) => duration.parts().hash(state),
            Self::Moment(moment) => moment.instant().hash(state),
            Self::HexBinary(bytes) | Self::Base64Binary(bytes) => bytes.hash(state),
            _ if self.is_nan() => AtomicType::Double.hash(state),
            // Adding zero turns -0 into 0.
            _ => (self.as_double().map(|double| (double + 0.0).to_bits())).hash(state),
        }
    }
}

/// Whether an integer or decimal has just the value of a float or double.
fn is_exactly(exact: &Atomic, floating: &Atomic) -> bool {
    floating.as_double().is_some_and(|double| {
        if let Some(integer) = number::as_small_integer(double) {
            return exact.as_decimal() == Some(integer.into());
        }
        // A binary fraction has as many decimal places as binary ones.
        let fits = (double * f64::from(1 << Decimal::MAX_SCALE)).fract() == 0.0;
        fits && number::parse_decimal(&format!("{double:.28}")).ok() == exact.as_decimal()
    })
}

/// One of the six relations.
pub(crate) type Test = fn(&Atomic, &Atomic) -> Result<bool>;

/// Tests a pair as a general comparison does, which gives untyped text the other value's type.
#[inline]
pub(crate) fn holds_generally(left: &Atomic, right: &Atomic, test: Test) -> Result<bool> {
    let read_as = |text, other: &Atomic| Atomic::parse(text, type_for_text(other.atomic_type()));
    match (left, right) {
        (Atomic::Untyped(_) | Atomic::String(..), Atomic::Untyped(_) | Atomic::String(..)) => {
            test(left, right)
        }
        (Atomic::Untyped(text), _) => test(&read_as(text, right)?, right),
        (_, Atomic::Untyped(text)) => test(left, &read_as(text, left)?),
        _ => test(left, right),
    }
}

/// What untyped text is cast to when it is compared with a value of type `other`.
pub(crate) fn type_for_text(other: AtomicType) -> AtomicType {
    match other.primitive() {
        AtomicType::Decimal | AtomicType::Float => AtomicType::Double,
        AtomicType::Duration => other,
        primitive => primitive,
    }
}
