//! Decimal numbers of any length, compared as their digits.

use std::cmp::Ordering;

use super::lexical::trimmed;

/// Any number of so many digits fits an `i64`.
const SHORT: usize = 18;

/// A number without the zeros at either end, whose digits are borrowed or boxed. Zero is not negative.
#[derive(Clone, Copy, Debug)]
pub(in crate::scan::xsd) struct Decimal<D> {
    pub is_negative: bool,
    pub whole: D,
    pub fraction: D,
    /// Whether it was written with a point.
    pub has_point: bool,
    /// The whole part with its sign, or the nearest that fits. This decides most comparisons.
    rough: i64,
}

impl<'a> Decimal<&'a [u8]> {
    #[inline(always)]
    pub fn parse(text: &'a str) -> Option<Self> {
        let first = *text.as_bytes().first()?;
        // Signs come at random, so no branch depends on them.
        let is_negative = first == b'-';
        let unsigned = &text.as_bytes()[usize::from(is_negative | (first == b'+'))..];
        let (mut length, mut rough) = (0, 0i64);
        while let Some(digit @ b'0'..=b'9') = unsigned.get(length) {
            rough = rough.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        let (mut whole, rest) = unsigned.split_at(length);
        let mut fraction = match rest {
            [] => rest,
            [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => digits,
            _ => return None,
        };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        while let [b'0', rest @ ..] = whole {
            whole = rest;
        }
        while let [rest @ .., b'0'] = fraction {
            fraction = rest;
        }
        let rough = if whole.len() > SHORT { i64::MAX } else { rough };
        Some(Self {
            is_negative: is_negative & (whole.len() + fraction.len() > 0),
            whole,
            fraction,
            has_point: !rest.is_empty(),
            rough: rough * (1 - 2 * i64::from(is_negative)),
        })
    }

    pub fn boxed(self) -> Decimal<Box<[u8]>> {
        Decimal {
            is_negative: self.is_negative,
            whole: self.whole.into(),
            fraction: self.fraction.into(),
            has_point: self.has_point,
            rough: self.rough,
        }
    }
}

impl<D: AsRef<[u8]>> Decimal<D> {
    #[inline(always)]
    pub fn compare(&self, other: &Decimal<Box<[u8]>>) -> Ordering {
        (self.rough.cmp(&other.rough)).then_with(|| self.compare_digits(other))
    }

    #[inline(never)]
    fn compare_digits(&self, other: &Decimal<Box<[u8]>>) -> Ordering {
        let own = (
            self.whole.as_ref().len(),
            self.whole.as_ref(),
            self.fraction.as_ref(),
        );
        let magnitude = own.cmp(&(other.whole.len(), &other.whole, &other.fraction));
        match (self.is_negative, other.is_negative) {
            (false, false) => magnitude,
            (true, true) => magnitude.reverse(),
            (own, other) => other.cmp(&own),
        }
    }
}

/// A `nonNegativeInteger`. One that no input could reach is cut to just below `u64::MAX`.
pub(in crate::scan::xsd) fn count(text: &str) -> Option<u64> {
    let number = Decimal::parse(trimmed(text)).filter(|it| !it.is_negative && !it.has_point)?;
    let count = number.whole.iter().fold(0u64, |count, digit| {
        count
            .saturating_mul(10)
            .saturating_add((digit - b'0').into())
    });
    Some(count.min(u64::MAX - 1))
}
