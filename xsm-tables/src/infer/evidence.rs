//! The type that a column's values allow: one from which each can be spelled again as it was.

use serde::{Deserialize, Serialize};
use xsm_compiler::schema::Values;

use crate::model::{Digits, Type};

/// No longer text has a type.
pub const LONGEST_TYPED: usize = 48;
/// The digits of the decimals that every reader of Arrow and Parquet takes.
const MOST_DIGITS: u8 = 38;
/// Room for the fractions of later input, and before the point for any number of 64 bits.
const GENEROUS_SCALE: u8 = 18;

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
    /// A schema says so.
    Declared(Type),
    /// A schema says that it is a decimal, with at most so many digits before the point and after it.
    Bounded(u32, u32),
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
}

impl Evidence {
    #[inline]
    pub fn add(&mut self, value: &str) {
        if *self != Self::Text {
            *self = self.and(Self::of(value));
        }
    }

    fn of(value: &str) -> Self {
        let typed = (value.len() <= LONGEST_TYPED).then(|| number(value).or_else(|| moment(value)));
        typed.flatten().unwrap_or(Self::Text)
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
            }),
            (Self::Bounded(whole, scale), Self::Bounded(other_whole, other_scale)) => {
                Self::Bounded(whole.max(other_whole), scale.max(other_scale))
            }
            (Self::Bounded(..), plain @ Self::Declared(Type::Decimal))
            | (plain @ Self::Declared(Type::Decimal), Self::Bounded(..)) => plain,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Numbers(numbers) if numbers.are_integers => Type::Integer,
            Self::Numbers(it)
                if it.whole.saturating_add(it.most_scale) <= MOST_DIGITS
                    && (it.least_scale == it.most_scale || !it.is_padded) =>
            {
                Type::Decimal
            }
            Self::Dates => Type::Date,
            Self::Timestamps { .. } => Type::Timestamp,
            Self::Declared(kind) => kind,
            Self::Bounded(..) => Type::Decimal,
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

impl From<Values> for Evidence {
    fn from(values: Values) -> Self {
        Self::Declared(match values {
            Values::Text => Type::Text,
            Values::Integer => Type::Integer,
            Values::Decimal => Type::Decimal,
            Values::Digits(whole, scale) => return Self::Bounded(whole, scale),
            Values::Double => Type::Double,
            Values::Boolean => Type::Boolean,
            Values::Date => Type::Date,
            Values::DateTime => Type::Timestamp,
        })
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
        })
    })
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
                column.split('|').for_each(|value| evidence.add(value));
                assert_eq!(evidence.kind(), kind, "{column}");
            }
        }
    }
}
