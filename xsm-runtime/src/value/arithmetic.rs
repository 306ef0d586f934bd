//! Arithmetic on numbers, durations and dates.

use std::ops::{Add, Div, Mul, Rem, Sub};

use rust_decimal::RoundingStrategy;
use rust_decimal::prelude::ToPrimitive;

use super::{
    Atomic, AtomicType, Decimal, Duration, Item, Moment, NumberPair, Sequence, parse_double,
};
use crate::{Error, Result};

/// The decimal places of a quotient beyond those of its operands, as in Saxon.
const QUOTIENT_PLACES: u32 = 18;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Modulo,
}

impl Operator {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "div",
            Self::IntegerDivide => "idiv",
            Self::Modulo => "mod",
        }
    }

    #[inline]
    pub(crate) fn apply_to_operands(self, left: &Sequence, right: &Sequence) -> Result<Sequence> {
        // A running total of values from the input.
        if let ([Item::Atomic(Atomic::Double(total))], [Item::Atomic(Atomic::Untyped(text))]) =
            (left.stored(), right.stored())
            && self != Self::IntegerDivide
        {
            return Ok(self.on_floating(*total, parse_double(text)?)?.into());
        }
        match (left.as_optional_atomic()?, right.as_optional_atomic()?) {
            (Some(left), Some(right)) => Ok(self.apply(left, right)?.into()),
            _ => Ok(Sequence::empty()),
        }
    }

    pub(crate) fn apply(self, left: &Atomic, right: &Atomic) -> Result<Atomic> {
        if let Some(numbers) = NumberPair::promote(left, right) {
            return self.on_numbers(numbers);
        }
        let result = match (left, right) {
            (Atomic::Untyped(text), _) => Some(self.apply(&parse_double(text)?.into(), right)?),
            (_, Atomic::Untyped(text)) => Some(self.apply(left, &parse_double(text)?.into())?),
            (Atomic::Moment(left), Atomic::Moment(right)) => self.on_moments(left, right)?,
            (Atomic::Duration(left), Atomic::Duration(right)) => self.on_durations(left, right)?,
            (Atomic::Moment(moment), Atomic::Duration(duration)) => self.shift(moment, duration)?,
            (Atomic::Duration(duration), Atomic::Moment(moment)) if self == Self::Add => {
                self.shift(moment, duration)?
            }
            (Atomic::Duration(duration), _) => self.scale(duration, right)?,
            (_, Atomic::Duration(duration)) if self == Self::Multiply => {
                self.scale(duration, left)?
            }
            _ => None,
        };
        result.ok_or_else(|| {
            let operation = self.shown(left, right);
            let (left, right) = (left.atomic_type(), right.atomic_type());
            let message = format!("{left} {} {right} is not defined", self.symbol());
            Error::dynamic("XPTY0004", message).with_value(operation)
        })
    }

    fn on_numbers(self, numbers: NumberPair) -> Result<Atomic> {
        Ok(match (numbers, self) {
            (NumberPair::Integers(left, right), Self::Divide) => {
                self.on_decimals(left.into(), right.into())?
            }
            (NumberPair::Integers(left, right), _) => self.on_integers(left, right)?.into(),
            (NumberPair::Decimals(left, right), _) => self.on_decimals(left, right)?,
            (NumberPair::Floats(left, right), Self::IntegerDivide) => {
                self.truncated((left / right).into(), left.into(), right.into())?
            }
            (NumberPair::Doubles(left, right), Self::IntegerDivide) => {
                self.truncated(left / right, left, right)?
            }
            (NumberPair::Floats(left, right), _) => self.on_floating(left, right)?.into(),
            (NumberPair::Doubles(left, right), _) => self.on_floating(left, right)?.into(),
        })
    }

    #[inline]
    pub(crate) fn on_integers(self, left: i64, right: i64) -> Result<i64> {
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide | Self::IntegerDivide => left.checked_div(right),
            Self::Modulo => (right != 0).then(|| left.wrapping_rem(right)),
        };
        result.ok_or_else(|| self.failure(left.into(), right.into()))
    }

    fn on_decimals(self, left: Decimal, right: Decimal) -> Result<Atomic> {
        let result = match self {
            Self::Add => left.checked_add(right).map(Atomic::from),
            Self::Subtract => left.checked_sub(right).map(Atomic::from),
            Self::Multiply => left.checked_mul(right).map(Atomic::from),
            Self::Modulo => left.checked_rem(right).map(Atomic::from),
            Self::Divide => left.checked_div(right).map(|quotient| {
                let extra = (left.normalize().scale()).saturating_sub(right.normalize().scale());
                let half_down = RoundingStrategy::MidpointTowardZero;
                (quotient.round_dp_with_strategy(QUOTIENT_PLACES + extra, half_down)).into()
            }),
            Self::IntegerDivide => (left.checked_rem(right))
                .and_then(|rest| left.checked_sub(rest)?.checked_div(right)?.round().to_i64())
                .map(Atomic::from),
        };
        result.ok_or_else(|| self.failure(left.into(), right.into()))
    }

    #[inline]
    pub(crate) fn on_floating<F>(self, left: F, right: F) -> Result<F>
    where
        F: Add<Output = F> + Sub<Output = F> + Mul<Output = F> + Div<Output = F> + Rem<Output = F>,
    {
        Ok(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide | Self::IntegerDivide => left / right,
            Self::Modulo => left % right,
        })
    }

    fn truncated(self, quotient: f64, left: f64, right: f64) -> Result<Atomic> {
        (quotient.to_i64().map(Atomic::from)).ok_or_else(|| self.failure(left.into(), right.into()))
    }

    #[cold]
    fn failure(self, left: Atomic, right: Atomic) -> Error {
        let error = if right.as_double() == Some(0.0) {
            Error::dynamic("FOAR0001", "division by zero")
        } else {
            let message =
                "the result is out of range: xs:integer has 64 bits, xs:decimal 28 digits";
            Error::dynamic("FOAR0002", message)
        };
        error.with_value(self.shown(&left, &right))
    }

    fn shown(self, left: &Atomic, right: &Atomic) -> String {
        format!("{left} {} {right}", self.symbol())
    }

    fn sign(self) -> Option<i128> {
        match self {
            Self::Add => Some(1),
            Self::Subtract => Some(-1),
            _ => None,
        }
    }

    fn on_moments(self, left: &Moment, right: &Moment) -> Result<Option<Atomic>> {
        let is_same_type = left.atomic_type().primitive() == right.atomic_type().primitive();
        if self != Self::Subtract || !left.is_ordered() || !is_same_type {
            return Ok(None);
        }
        let between = Duration::from_nanoseconds(left.instant() - right.instant())?;
        Ok(Some(between.into()))
    }

    fn shift(self, moment: &Moment, duration: &Duration) -> Result<Option<Atomic>> {
        let Some(sign) = self.sign().filter(|_| moment.is_ordered()) else {
            return Ok(None);
        };
        let nanoseconds = match (moment.atomic_type(), duration.atomic_type()) {
            (_, AtomicType::Duration) | (AtomicType::Time, AtomicType::YearMonthDuration) => {
                return Ok(None);
            }
            _ => duration.nanoseconds(),
        };
        let shifted = moment.add(sign * duration.months(), sign * nanoseconds)?;
        Ok(Some(shifted.into()))
    }

    fn on_durations(self, left: &Duration, right: &Duration) -> Result<Option<Atomic>> {
        let (Some(first), Some(second)) = (length(left), length(right)) else {
            return Ok(None);
        };
        match self.sign() {
            _ if left.atomic_type() != right.atomic_type() => Ok(None),
            Some(sign) => with_length(left, first + sign * second).map(Some),
            None if self == Self::Divide => {
                (self.on_decimals(first.into(), second.into())).map(Some)
            }
            None => Ok(None),
        }
    }

    fn scale(self, duration: &Duration, factor: &Atomic) -> Result<Option<Atomic>> {
        let (Self::Multiply | Self::Divide, Some(length), Some(double)) =
            (self, length(duration), factor.as_double())
        else {
            return Ok(None);
        };
        if double.is_nan() {
            return Err(Error::dynamic("FOCA0005", "cannot scale a duration by NaN"));
        }
        // The shortest digits of a double are what the query wrote: 2.1 and not 2.100000000000000089.
        let exact = (factor.as_decimal()).or_else(|| double.to_string().parse().ok());
        let scaled = match exact {
            Some(factor) if self == Self::Multiply => Decimal::from(length).checked_mul(factor),
            Some(factor) => Decimal::from(length).checked_div(factor),
            None if self == Self::Divide || length == 0 && double.is_finite() => Some(0.into()),
            None => None,
        };
        let rounded =
            scaled.and_then(|scaled| scaled.checked_add(Decimal::new(5, 1))?.floor().to_i128());
        with_length(duration, rounded.ok_or_else(Duration::overflow)?).map(Some)
    }
}

/// The months or nanoseconds of a duration that has only one of the two. Either fits a decimal.
fn length(duration: &Duration) -> Option<i128> {
    (duration.atomic_type() != AtomicType::Duration)
        .then(|| duration.months() + duration.nanoseconds())
}

fn with_length(like: &Duration, length: i128) -> Result<Atomic> {
    let duration = match like.atomic_type() {
        AtomicType::YearMonthDuration => Duration::from_months(length),
        _ => Duration::from_nanoseconds(length),
    };
    duration.map(Atomic::Duration)
}
