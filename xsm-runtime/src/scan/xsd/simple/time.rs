//! Dates, times and durations, as XSD 1.0 spells and orders them.
//!
//! Any number of digits is accepted. Values are told apart up to 27 digits in a part, and 18 after
//! the point.

use std::cmp::Ordering;

use super::lexical::split_digits;

const LARGEST: i128 = 10i128.pow(27);
const FRACTION_DIGITS: usize = 18;
const ONE_SECOND: i128 = 10i128.pow(FRACTION_DIGITS as u32);
const DAY: i128 = 86_400;

/// Which parts of a date and a time a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scan::xsd) enum Parts {
    DateTime,
    Time,
    Date,
    YearMonth,
    Year,
    MonthDay,
    Day,
    Month,
}

/// A valid date or time. The parts that it lacks are those of a day in a leap year.
pub(super) struct Moment<'a> {
    is_before_era: bool,
    year: &'a [u8],
    month: u8,
    day: u8,
    seconds: u32,
    fraction: &'a [u8],
    /// In minutes.
    zone: Option<i32>,
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.0.first() == Some(&mark);
        self.0 = &self.0[usize::from(is_there)..];
        is_there
    }

    #[inline]
    fn digits(&mut self) -> &'a [u8] {
        let digits;
        (digits, self.0) = split_digits(self.0);
        digits
    }

    /// Two digits, after some marks.
    #[inline]
    fn pair(&mut self, marks: &[u8], least: u8, most: u8) -> Option<u8> {
        marks.iter().all(|&mark| self.eat(mark)).then_some(())?;
        let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = self.0 else {
            return None;
        };
        self.0 = rest;
        Some((tens - b'0') * 10 + (ones - b'0')).filter(|it| (least..=most).contains(it))
    }

    /// The digits after a point, if there is one.
    #[inline]
    fn fraction(&mut self) -> Option<&'a [u8]> {
        match self.eat(b'.') {
            true => Some(self.digits()).filter(|digits| !digits.is_empty()),
            false => Some(&[]),
        }
    }

    #[inline]
    fn zone(&mut self) -> Option<Option<i32>> {
        let sign = match self.0 {
            [] => return Some(None),
            [b'Z'] => return Some(Some(0)),
            [b'+', ..] => 1,
            [b'-', ..] => -1,
            _ => return None,
        };
        self.0 = &self.0[1..];
        let minutes = i32::from(self.pair(b"", 0, 14)?) * 60 + i32::from(self.pair(b":", 0, 59)?);
        (self.0.is_empty() && minutes <= 14 * 60).then_some(Some(sign * minutes))
    }
}

fn number(digits: &[u8]) -> i128 {
    (digits.iter()).fold(0, |sum, digit| {
        (sum * 10 + i128::from(digit - b'0')).min(LARGEST)
    })
}

fn fraction(digits: &[u8]) -> i128 {
    let kept = &digits[..digits.len().min(FRACTION_DIGITS)];
    number(kept) * 10i128.pow((FRACTION_DIGITS - kept.len()) as u32)
}

/// Days since the first of March in the year 0.
fn days(year: i128, month: i128, day: i128) -> i128 {
    let months = year * 12 + month - 3;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 1
}

impl Parts {
    #[inline]
    pub(super) fn parse(self, text: &str) -> Option<Moment<'_>> {
        let mut cursor = Cursor(text.as_bytes());
        let mut moment = Moment {
            is_before_era: false,
            year: b"1972",
            month: 1,
            day: 1,
            seconds: 0,
            fraction: &[],
            zone: None,
        };
        if matches!(
            self,
            Self::DateTime | Self::Date | Self::YearMonth | Self::Year
        ) {
            (moment.is_before_era, moment.year) = (cursor.eat(b'-'), cursor.digits());
            match moment.year {
                b"0000" | [b'0', _, _, _, _, ..] => return None,
                year => (year.len() >= 4).then_some(())?,
            }
        }
        moment.month = match self {
            Self::DateTime | Self::Date | Self::YearMonth => cursor.pair(b"-", 1, 12)?,
            Self::MonthDay | Self::Month => cursor.pair(b"--", 1, 12)?,
            _ => 1,
        };
        moment.day = match self {
            Self::DateTime | Self::Date | Self::MonthDay => cursor.pair(b"-", 1, 31)?,
            Self::Day => cursor.pair(b"---", 1, 31)?,
            _ => 1,
        };
        if self == Self::Time || self == Self::DateTime {
            (self == Self::Time || cursor.eat(b'T')).then_some(())?;
            let hours = u32::from(cursor.pair(b"", 0, 24)?);
            let minutes = hours * 60 + u32::from(cursor.pair(b":", 0, 59)?);
            moment.seconds = minutes * 60 + u32::from(cursor.pair(b":", 0, 59)?);
            moment.fraction = cursor.fraction()?;
            if hours == 24 {
                let is_whole = moment.fraction.iter().all(|&digit| digit == b'0');
                (i128::from(moment.seconds) == DAY && is_whole).then_some(())?;
                moment.seconds *= u32::from(self == Self::DateTime);
            }
        }
        moment.zone = cursor.zone()?;
        (moment.day <= 28 || moment.day <= moment.days_in_month()).then_some(moment)
    }
}

impl Moment<'_> {
    fn days_in_month(&self) -> u8 {
        match self.month {
            4 | 6 | 9 | 11 => 30,
            2 => {
                let year = number(&self.year[self.year.len() - 4..]) as u32;
                let cycle = if year.is_multiple_of(100) { 400 } else { 4 };
                28 + u8::from(year.is_multiple_of(cycle))
            }
            _ => 31,
        }
    }

    pub fn instant(&self) -> Instant {
        let year = number(self.year) * if self.is_before_era { -1 } else { 1 };
        let day = days(year, self.month.into(), self.day.into());
        Instant {
            seconds: day * DAY + i128::from(self.seconds) - i128::from(self.zone.unwrap_or(0)) * 60,
            fraction: fraction(self.fraction),
            has_zone: self.zone.is_some(),
        }
    }
}

/// A point on the time line.
#[derive(Clone, Copy, Debug)]
pub(in crate::scan::xsd) struct Instant {
    seconds: i128,
    fraction: i128,
    has_zone: bool,
}

impl Instant {
    pub fn key(&self) -> [i128; 3] {
        [self.seconds, self.fraction, self.has_zone.into()]
    }

    /// A time with no zone may be in any.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let doubt = i128::from(self.has_zone != other.has_zone) * 14 * 3600;
        let [early, late] = [-doubt, doubt].map(|shift| {
            (self.seconds + shift, self.fraction).cmp(&(other.seconds, other.fraction))
        });
        (early == late).then_some(early)
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::scan::xsd) struct Duration {
    months: i128,
    /// Rounded down, so that the fraction is never negative.
    seconds: i128,
    fraction: i128,
}

impl Duration {
    pub fn parse(text: &str) -> Option<Self> {
        /// Each letter, and the months and seconds that it stands for.
        type Units = [(u8, i128, i128); 3];
        const DATE: Units = [(b'Y', 12, 0), (b'M', 1, 0), (b'D', 0, DAY)];
        const TIME: Units = [(b'H', 0, 3600), (b'M', 0, 60), (b'S', 0, 1)];
        let mut cursor = Cursor(text.as_bytes());
        let is_negative = cursor.eat(b'-');
        (cursor.eat(b'P') && !cursor.0.is_empty()).then_some(())?;
        let (mut months, mut seconds, mut part) = (0, 0, 0);
        let (mut units, mut is_in_time) = (DATE.iter(), false);
        while !cursor.0.is_empty() {
            if !is_in_time && cursor.eat(b'T') {
                (units, is_in_time) = (TIME.iter(), true);
            }
            let (whole, decimals) = (cursor.digits(), cursor.fraction()?);
            let unit = units.find(|unit| cursor.eat(unit.0))?;
            (!whole.is_empty() && (decimals.is_empty() || unit.0 == b'S')).then_some(())?;
            months += number(whole) * unit.1;
            seconds += number(whole) * unit.2;
            part = fraction(decimals);
        }
        if is_negative {
            (months, seconds) = (-months, -seconds - i128::from(part > 0));
            part = (ONE_SECOND - part) % ONE_SECOND;
        }
        Some(Self {
            months,
            seconds,
            fraction: part,
        })
    }

    pub fn key(&self) -> [i128; 3] {
        [self.months, self.seconds, self.fraction]
    }

    /// The order must be the same after each of the four dates that the standard names.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let orders = [(1696, 9), (1697, 2), (1903, 3), (1903, 7)].map(|(year, month)| {
            let end = |it: &Self| {
                (
                    days(year, month + it.months, 1) * DAY + it.seconds,
                    it.fraction,
                )
            };
            end(self).cmp(&end(other))
        });
        orders
            .iter()
            .all(|it| *it == orders[0])
            .then_some(orders[0])
    }
}
