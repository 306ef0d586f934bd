//! The type that a column's values allow.

use serde::{Deserialize, Serialize};
use xsm_compiler::schema::Values;

use super::Types;
use crate::model::{Digits, Type, Value};
use crate::shred::convert::convert;

/// No longer text has a type.
pub const LONGEST_TYPED: usize = 48;
/// The digits of the decimals that every reader of Arrow and Parquet takes.
const MOST_DIGITS: u8 = 38;
/// Room for the fractions of later input, and before the point for any number of 64 bits.
const GENEROUS_SCALE: u8 = 18;

/// The digits that any double keeps, and those that it takes to spell one.
const DOUBLE_DIGITS: (usize, usize) = (15, 17);

/// What all the values so far have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    #[default]
    None,
    Numbers(Numbers),
    Dates,
    /// Other zones would be lost where timestamps are kept in UTC.
    Timestamps {
        are_utc: bool,
    },
    /// A schema says so, or all are `true` or `false`.
    Declared(Type),
    /// A schema says that it is a decimal, with at most so many digits before the point and after it.
    Bounded(u32, u32),
    /// A schema says that it is a whole number, of any length.
    Wholes,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Numbers {
    are_integers: bool,
    /// The most digits before the point.
    whole: u8,
    least_scale: u8,
    most_scale: u8,
    /// Whether a fraction ends in 0. Among other scales, `1.10` would become the same as `1.1`.
    is_padded: bool,
    #[serde(default)]
    has_exponent: bool,
    /// Whether one has more digits than a double keeps.
    #[serde(default)]
    is_long: bool,
}

impl Evidence {
    #[inline]
    pub fn add(&mut self, value: &str, types: Types) {
        if *self != Self::Text {
            *self = self.and(Self::of(value, types));
        }
    }

    fn of(value: &str, types: Types) -> Self {
        let typed = match types {
            _ if value.len() > LONGEST_TYPED => None,
            Types::Exact => number(value).or_else(|| moment(value)),
            Types::Loose => in_any_spelling(value.trim_ascii()),
            Types::Text => None,
        };
        typed.unwrap_or(Self::Text)
    }

    /// With exact types, one that takes every value that the schema allows.
    pub fn declared(values: Values, types: Types) -> Self {
        Self::Declared(match (values, types) {
            (Values::Text, _) | (_, Types::Text) => return Self::Text,
            // A date may have a zone, a second any fraction, and a year any number of digits.
            (Values::Date | Values::DateTime, Types::Exact) => return Self::Text,
            (Values::Digits(whole, scale), _) => return Self::Bounded(whole, scale),
            (Values::LongInteger, Types::Exact) => return Self::Wholes,
            (Values::Decimal, _) => Type::Decimal,
            (Values::Integer | Values::LongInteger, _) => Type::Integer,
            (Values::Double, _) => Type::Double,
            (Values::Boolean, _) => Type::Boolean,
            (Values::Date, _) => Type::Date,
            (Values::DateTime, _) => Type::Timestamp,
        })
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            (Self::Numbers(one), Self::Numbers(other)) => Self::Numbers(Numbers {
                are_integers: one.are_integers && other.are_integers,
                whole: one.whole.max(other.whole),
                least_scale: one.least_scale.min(other.least_scale),
                most_scale: one.most_scale.max(other.most_scale),
                is_padded: one.is_padded || other.is_padded,
                has_exponent: one.has_exponent || other.has_exponent,
                is_long: one.is_long || other.is_long,
            }),
            (Self::Bounded(whole, scale), Self::Bounded(other_whole, other_scale)) => {
                Self::Bounded(whole.max(other_whole), scale.max(other_scale))
            }
            (Self::Bounded(..) | Self::Wholes, plain @ Self::Declared(Type::Decimal))
            | (plain @ Self::Declared(Type::Decimal), Self::Bounded(..) | Self::Wholes) => plain,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Numbers(numbers) if numbers.are_integers => Type::Integer,
            Self::Numbers(it) if it.has_exponent && it.is_long => Type::Text,
            Self::Numbers(it) if it.has_exponent => Type::Double,
            Self::Numbers(it)
                if it.whole.saturating_add(it.most_scale) <= MOST_DIGITS
                    && (it.least_scale == it.most_scale || !it.is_padded) =>
            {
                Type::Decimal
            }
            Self::Dates => Type::Date,
            Self::Timestamps { .. } => Type::Timestamp,
            Self::Declared(kind) => kind,
            Self::Bounded(..) | Self::Wholes => Type::Decimal,
            Self::None | Self::Numbers(_) | Self::Text => Type::Text,
        }
    }

    /// Of a decimal. For samples they are the same for all but extreme values, so that files of
    /// different loads have one type. For a schema they hold every valid value, or there are none.
    pub fn digits(self) -> Option<Digits> {
        let scale = match self {
            _ if self.kind() != Type::Decimal => return None,
            Self::Numbers(it) => GENEROUS_SCALE.clamp(it.most_scale, MOST_DIGITS - it.whole),
            Self::Bounded(whole, scale) => {
                let precision = u8::try_from(whole.checked_add(scale)?).ok();
                let precision = precision.filter(|&it| it <= MOST_DIGITS)?;
                return Digits::try_from((precision, scale as u8)).ok();
            }
            _ => return None,
        };
        Digits::try_from((MOST_DIGITS, scale)).ok()
    }
}

/// With no `+`, blank, leading zero, bare point or negative zero.
fn number(text: &str) -> Option<Evidence> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = match unsigned.split_once('.') {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (unsigned, None),
    };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let is_plain = is_digits(whole)
        && fraction.is_none_or(is_digits)
        && (whole == "0" || !whole.starts_with('0'))
        && (unsigned.len() == text.len() || unsigned.bytes().any(|digit| digit > b'0'));
    let scale = fraction.map_or(0, str::len) as u8;
    is_plain.then(|| {
        Evidence::Numbers(Numbers {
            are_integers: text.parse::<i64>().is_ok(),
            whole: whole.len() as u8,
            least_scale: scale,
            most_scale: scale,
            is_padded: fraction.is_some_and(|digits| digits.ends_with('0')),
            has_exponent: false,
            is_long: unsigned.len() > DOUBLE_DIGITS.0,
        })
    })
}

/// A value that a column keeps, though not its spelling. No text at all is NULL.
fn in_any_spelling(text: &str) -> Option<Evidence> {
    let is = |kind| convert(kind, text, &mut String::new()).is_ok();
    match text.as_bytes() {
        [] => Some(Evidence::None),
        [b't' | b'T' | b'f' | b'F', ..] => {
            is(Type::Boolean).then_some(Evidence::Declared(Type::Boolean))
        }
        [_, _, _, b'0'..=b'9', b'-', ..] if is(Type::Date) => Some(Evidence::Dates),
        [_, _, _, b'0'..=b'9', b'-', ..] => {
            match convert(Type::Timestamp, text, &mut String::new()) {
                Ok(Value::Timestamp(it)) => Some(Evidence::Timestamps {
                    are_utc: it.offset.is_some(),
                }),
                _ => None,
            }
        }
        _ => any_number(text),
    }
}

fn any_number(text: &str) -> Option<Evidence> {
    let mantissa = text.split(['e', 'E']).next()?;
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    (digits().next().is_some() && digits().all(|it| it.is_ascii_digit())).then_some(())?;
    let significant = digits().skip_while(|&it| it == b'0').count();
    let has_exponent = mantissa.len() < text.len();
    if has_exponent {
        (text.parse::<f64>().ok()?.is_normal() || significant == 0).then_some(())?;
    }
    let whole = whole.trim_start_matches('0').len().max(1);
    Some(Evidence::Numbers(Numbers {
        are_integers: text.parse::<i64>().is_ok(),
        whole: whole as u8,
        least_scale: fraction.len() as u8,
        most_scale: fraction.len() as u8,
        is_padded: false,
        has_exponent,
        is_long: whole > DOUBLE_DIGITS.0 || significant > DOUBLE_DIGITS.1,
    }))
}

/// A day, or a whole second with no zone or with `Z`.
fn moment(text: &str) -> Option<Evidence> {
    const FORM: &[u8] = b"0000-00-00T00:00:00Z";
    let evidence = match text.len() {
        10 => Evidence::Dates,
        length @ (19 | 20) => Evidence::Timestamps {
            are_utc: length == 20,
        },
        _ => return None,
    };
    let fits = |(byte, &form): (u8, &u8)| byte == form || form == b'0' && byte.is_ascii_digit();
    if !text.bytes().zip(FORM).all(fits) {
        return None;
    }
    let part = |at: usize| text.get(at..at + 2).map_or(Some(0), |it| it.parse().ok());
    let year = text[..4].parse().ok().filter(|&year| year > 0)?;
    jiff::civil::DateTime::new(year, part(5)?, part(8)?, part(11)?, part(14)?, part(17)?, 0)
        .ok()?;
    Some(evidence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loose_type_changes_only_the_spelling() {
        for (kind, column) in [
            (Type::Integer, "007|+1| 2 ||-0"),
            (Type::Decimal, "1.1|1.10|.5|3."),
            (Type::Double, "1e3|2.5|7|-1.25E-7"),
            (Type::Boolean, "true|False|"),
            (Type::Date, " 2020-02-29\n|"),
            (
                Type::Timestamp,
                "2020-01-01T00:00:00.50+01:00|2020-01-01 10:00:00Z",
            ),
            (Type::Text, "1e3|12345678901234567"),
            (Type::Text, "1e999"),
            (Type::Text, "1e-999"),
            (Type::Text, "e5"),
            (Type::Text, "true|1"),
            (Type::Text, "2020-01-01Z"),
            (Type::Text, "2020-01-01T00:00:00.1234567"),
            (Type::Text, "2020-01-01T00:00:00Z|2020-01-01T00:00:00"),
            (Type::Text, "|"),
        ] {
            let mut evidence = Evidence::None;
            (column.split('|')).for_each(|value| evidence.add(value, Types::Loose));
            assert_eq!(evidence.kind(), kind, "{column}");
        }
    }

    #[test]
    fn a_type_changes_no_value() {
        let cases: [(Type, &[&str]); 5] = [
            (Type::Integer, &["0|-5|9223372036854775807"]),
            (
                Type::Decimal,
                &["19.90|-0.05", "1|2.5|0.125", "9223372036854775808"],
            ),
            (Type::Date, &["2020-02-29|0001-01-01"]),
            (
                Type::Timestamp,
                &["2020-02-29T23:59:59Z", "2020-02-29T00:00:00"],
            ),
            (
                Type::Text,
                &[
                    "1|007",
                    "+1",
                    "-0",
                    "-0.00",
                    "1.",
                    ".5",
                    "1e3",
                    " 1",
                    "1|",
                    "1,5",
                    "١",
                    "1.1|1.10",
                    "true",
                    "2021-02-29",
                    "0000-01-01",
                    "2020-01-01Z",
                    "2020-01-01|1",
                    "2020-01-01T24:00:00",
                    "2020-01-01T23:59:60",
                    "2020-01-01T00:00:00+01:00",
                    "2020-01-01T00:00:00Z|2020-01-01T00:00:00",
                    "2020-01-01T00:00:00.50",
                    "12345678901234567890123456789012345678|0.5",
                ],
            ),
        ];
        for (kind, columns) in cases {
            for column in columns {
                let mut evidence = Evidence::None;
                column
                    .split('|')
                    .for_each(|value| evidence.add(value, Types::Exact));
                assert_eq!(evidence.kind(), kind, "{column}");
            }
        }
    }
}
