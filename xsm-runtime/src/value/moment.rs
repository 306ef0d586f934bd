//! Dates and times, in the proleptic Gregorian calendar with a year 0.
//!
//! All eight types are held as a date and a time. Fields that a type lacks have the reference
//! values of Functions and Operators 9.4, so that one comparison serves them all.

use std::cmp::Ordering;
use std::fmt;

use super::duration::{read_fraction, write_fraction};
use super::{AtomicType as Type, Duration, Put, is_space};
use crate::{Error, Result};

const YEAR_LIMIT: i64 = 999_999_999;
const REFERENCE_YEAR: i64 = 1972;
const SECONDS_A_DAY: i64 = 86_400;
const DAYS_IN_400_YEARS: i64 = 146_097;
/// Days from 1 March of the year 0 to 1 January 1970.
const DAYS_BEFORE_EPOCH: i64 = 719_468;

static LOCAL_MINUTES: std::sync::OnceLock<i16> = std::sync::OnceLock::new();

/// Makes the implicit timezone that of this process. Only a machine that can make a date calls
/// this, so that other programs link no code for time zones.
#[cfg(feature = "dates")]
pub fn use_local_timezone() {
    LOCAL_MINUTES.get_or_init(|| (jiff::ZonedDateTime::now().offset().seconds() / 60) as i16);
}

/// The offset from UTC in minutes of a date that has none. It is 0 until `use_local_timezone`.
pub fn implicit_timezone() -> i16 {
    LOCAL_MINUTES.get().copied().unwrap_or(0)
}

/// What a calendar and a clock show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Civil {
    /// The year, where 0 is 1 BC.
    pub year: i64,
    /// From 1 to 12.
    pub month: u8,
    /// From 1 to 31.
    pub day: u8,
    /// From 0 to 23, or 24 for the end of a day.
    pub hour: u8,
    /// From 0 to 59.
    pub minute: u8,
    /// From 0 to 59.
    pub second: u8,
    /// The fraction of the second.
    pub nanosecond: u32,
}

impl Civil {
    fn days_in_month(&self) -> u8 {
        match self.month {
            2 if self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    /// Whether there is such a day and time.
    #[inline]
    pub fn is_valid(&self) -> bool {
        let ends_day = (self.hour, self.minute, self.second, self.nanosecond) == (24, 0, 0, 0);
        (1..=12).contains(&self.month)
            && (1..=self.days_in_month()).contains(&self.day)
            && (ends_day || self.hour < 24 && self.minute < 60 && self.second < 60)
    }

    /// Days since 1 January 1970, by Howard Hinnant's `days_from_civil`.
    #[inline]
    pub fn day_number(&self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        let month_from_march = (i64::from(self.month) + 9) % 12;
        let day_of_year = (153 * month_from_march + 2) / 5 + i64::from(self.day) - 1;
        era * DAYS_IN_400_YEARS + year * 365 + year / 4 - year / 100 + day_of_year
            - DAYS_BEFORE_EPOCH
    }

    /// The inverse of [`Self::day_number`].
    pub fn from_day_number(days: i64) -> Self {
        let days = days + DAYS_BEFORE_EPOCH;
        let era = days.div_euclid(DAYS_IN_400_YEARS);
        let day = days.rem_euclid(DAYS_IN_400_YEARS);
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day_of_year = day - (365 * year + year / 4 - year / 100);
        let month_from_march = (5 * day_of_year + 2) / 153;
        Self {
            year: era * 400 + year + i64::from(month_from_march >= 10),
            month: ((month_from_march + 2) % 12 + 1) as u8,
            day: (day_of_year - (153 * month_from_march + 2) / 5 + 1) as u8,
            ..Self::default()
        }
    }
}

/// Which fields a type has.
struct Fields {
    year: bool,
    month: bool,
    day: bool,
    time: bool,
}

impl Fields {
    #[inline(always)]
    fn of(kind: Type) -> Self {
        let is_date = matches!(kind, Type::DateTime | Type::DateTimeStamp | Type::Date);
        Self {
            year: is_date || matches!(kind, Type::GYear | Type::GYearMonth),
            month: is_date || matches!(kind, Type::GMonth | Type::GYearMonth | Type::GMonthDay),
            day: is_date || matches!(kind, Type::GDay | Type::GMonthDay),
            time: matches!(kind, Type::DateTime | Type::DateTimeStamp | Type::Time),
        }
    }

    /// Gives the other fields their reference values.
    #[inline(always)]
    fn keep(&self, mut civil: Civil) -> Civil {
        if !self.year {
            civil.year = REFERENCE_YEAR;
        }
        if !self.month {
            civil.month = 1;
        }
        if !self.day {
            civil.day = 1;
            civil.hour %= 24;
        }
        if !self.time {
            (civil.hour, civil.minute, civil.second, civil.nanosecond) = (0, 0, 0, 0);
        }
        civil
    }
}

/// An `xs:dateTime`, `xs:date` or `xs:time`, or a part of a date such as `xs:gYear`.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// Since 1970 began in the moment's own timezone.
    seconds: i64,
    nanosecond: u32,
    timezone: Option<i16>,
    kind: Type,
}

impl Moment {
    /// A value of `kind` from those fields that it has. The timezone is in minutes.
    #[inline]
    pub fn new(kind: Type, civil: Civil, timezone: Option<i16>) -> Result<Self> {
        let civil = Fields::of(kind).keep(civil);
        if !(-YEAR_LIMIT..=YEAR_LIMIT).contains(&civil.year) {
            return Err(overflow());
        }
        let minutes = i64::from(civil.hour) * 60 + i64::from(civil.minute);
        Ok(Self {
            seconds: civil.day_number() * SECONDS_A_DAY + minutes * 60 + i64::from(civil.second),
            nanosecond: civil.nanosecond,
            timezone,
            kind,
        })
    }

    /// A value of `kind` from the nanoseconds since 1970 began in its own timezone.
    pub fn from_local(kind: Type, nanoseconds: i128, timezone: Option<i16>) -> Result<Self> {
        let seconds = nanoseconds.div_euclid(Duration::SECOND);
        let whole = Self {
            seconds: seconds.try_into().map_err(|_| overflow())?,
            nanosecond: nanoseconds.rem_euclid(Duration::SECOND) as u32,
            timezone,
            kind,
        };
        Self::new(kind, whole.civil(), timezone)
    }

    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        out.put_signed(self.seconds);
        out.put_number(self.nanosecond.into());
        self.timezone
            .inspect(|&minutes| out.put_signed(minutes.into()));
    }

    /// `reader` has nothing after it.
    pub(super) fn unpack(kind: Type, reader: &mut super::Reader<'_>) -> Self {
        Self {
            seconds: reader.signed(),
            nanosecond: reader.number() as u32,
            timezone: (!reader.is_empty()).then(|| reader.signed() as i16),
            kind,
        }
    }

    /// The type annotation.
    pub fn atomic_type(&self) -> Type {
        self.kind
    }

    /// The offset from UTC in minutes, if there is one.
    pub fn timezone(&self) -> Option<i16> {
        self.timezone
    }

    /// The fields, in the moment's own timezone.
    pub fn civil(&self) -> Civil {
        let second_of_day = self.seconds.rem_euclid(SECONDS_A_DAY);
        Civil {
            hour: (second_of_day / 3600) as u8,
            minute: (second_of_day / 60 % 60) as u8,
            second: (second_of_day % 60) as u8,
            nanosecond: self.nanosecond,
            ..Civil::from_day_number(self.seconds.div_euclid(SECONDS_A_DAY))
        }
    }

    /// Nanoseconds since 1970 began in the moment's own timezone.
    pub fn local(&self) -> i128 {
        i128::from(self.seconds) * Duration::SECOND + i128::from(self.nanosecond)
    }

    /// Nanoseconds since 1970 began in UTC, by the implicit timezone if it has none.
    pub fn instant(&self) -> i128 {
        let minutes = self.timezone.unwrap_or_else(implicit_timezone);
        self.local() - i128::from(minutes) * Duration::MINUTE
    }

    /// So much later. A day that the new month lacks becomes its last.
    pub(crate) fn add(&self, months: i128, nanoseconds: i128) -> Result<Self> {
        let mut civil = self.civil();
        let months = i128::from(civil.year) * 12 + i128::from(civil.month) - 1 + months;
        civil.year = months.div_euclid(12).try_into().map_err(|_| overflow())?;
        civil.month = months.rem_euclid(12) as u8 + 1;
        civil.day = civil.day.min(civil.days_in_month());
        let kind = self.kind.primitive();
        let local = Self::new(kind, civil, None)?.local();
        Self::from_local(kind, local + nanoseconds, self.timezone)
    }

    /// Whether this is a date, a time or both, which have an order and arithmetic.
    pub(crate) fn is_ordered(&self) -> bool {
        matches!(
            self.kind,
            Type::DateTime | Type::DateTimeStamp | Type::Date | Type::Time
        )
    }

    #[inline]
    pub(crate) fn order(&self, other: &Self) -> Option<Ordering> {
        if self.kind != other.kind && self.kind.primitive() != other.kind.primitive() {
            None
        } else if self.timezone == other.timezone {
            Some(self.local().cmp(&other.local()))
        } else {
            Some(self.instant().cmp(&other.instant()))
        }
    }

    /// `None` when no value of this type can be cast to `kind`.
    pub(super) fn cast(&self, kind: Type) -> Result<Option<Self>> {
        let Fields {
            year,
            month,
            day,
            time,
        } = Fields::of(kind);
        let is_allowed = match self.kind.primitive() {
            Type::DateTime => year || month || day || time,
            Type::Date => year || month || day,
            _ => false,
        };
        if is_allowed && kind == Type::DateTimeStamp && self.timezone.is_none() {
            return Err(super::cast::invalid(&self.to_string(), kind));
        }
        (is_allowed.then(|| Self::new(kind, self.civil(), self.timezone))).transpose()
    }

    /// `None` when the text is not a value of this kind.
    pub(super) fn parse(text: &str, kind: Type) -> Result<Option<Self>> {
        // The usual types get code of their own, which need not test for their fields.
        match kind {
            Type::DateTime => Self::parse_as(text, Type::DateTime),
            Type::Date => Self::parse_as(text, Type::Date),
            _ => Self::parse_as(text, kind),
        }
    }

    #[inline(always)]
    fn parse_as(text: &str, kind: Type) -> Result<Option<Self>> {
        let moment = Reader(text.trim_matches(is_space))
            .moment(&Fields::of(kind))
            .filter(|(_, timezone)| timezone.is_some() || kind != Type::DateTimeStamp)
            .map(|(civil, timezone)| Self::new(kind, civil, timezone));
        moment.transpose().map_err(|error| error.with_value(text))
    }
}

#[cold]
fn overflow() -> Error {
    Error::dynamic("FODT0001", "the year has more than nine digits")
}

/// The unread part of a lexical date or time.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    #[inline(always)]
    fn skip(&mut self, expected: &str) -> bool {
        let rest = self.0.strip_prefix(expected);
        rest.map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn digits(&mut self) -> &'a str {
        let len = self.0.bytes().take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = self.0.split_at(len);
        digits
    }

    #[inline(always)]
    fn two_digits_after(&mut self, separator: &str) -> Option<u8> {
        let text = self.0.strip_prefix(separator)?;
        match *text.as_bytes() {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] => {
                self.0 = &text[2..];
                Some((tens - b'0') * 10 + (ones - b'0'))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn moment(&mut self, fields: &Fields) -> Option<(Civil, Option<i16>)> {
        let mut civil = fields.keep(Civil::default());
        if fields.year {
            let sign = if self.skip("-") { -1 } else { 1 };
            let digits = self.digits();
            if digits.len() < 4 || digits.len() > 4 && digits.starts_with('0') {
                return None;
            }
            civil.year = sign * digits.parse().unwrap_or(i64::MAX);
        }
        if fields.month {
            civil.month = self.two_digits_after(if fields.year { "-" } else { "--" })?;
        }
        if fields.day {
            civil.day = self.two_digits_after(if fields.month { "-" } else { "---" })?;
        }
        if fields.time {
            civil.hour = self.two_digits_after(if fields.day { "T" } else { "" })?;
            civil.minute = self.two_digits_after(":")?;
            civil.second = self.two_digits_after(":")?;
            if self.skip(".") {
                civil.nanosecond = read_fraction(self.digits())?;
            }
        }
        let timezone = match self.0 {
            "" => None,
            _ => Some(self.timezone()?),
        };
        (self.0.is_empty() && civil.is_valid()).then_some((civil, timezone))
    }

    fn timezone(&mut self) -> Option<i16> {
        if self.skip("Z") {
            return Some(0);
        }
        let is_west = self.0.starts_with('-');
        let hours = self.two_digits_after(if is_west { "-" } else { "+" })?;
        let minutes = self.two_digits_after(":")?;
        let offset = i16::from(hours) * 60 + i16::from(minutes);
        (minutes < 60 && offset <= 14 * 60).then_some(if is_west { -offset } else { offset })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fields, civil) = (Fields::of(self.kind), self.civil());
        if fields.year {
            let sign = if civil.year < 0 { "-" } else { "" };
            write!(f, "{sign}{:04}", civil.year.abs())?;
        }
        if fields.month {
            let separator = if fields.year { "-" } else { "--" };
            write!(f, "{separator}{:02}", civil.month)?;
        }
        if fields.day {
            let separator = if fields.month { "-" } else { "---" };
            write!(f, "{separator}{:02}", civil.day)?;
        }
        if fields.time {
            let separator = if fields.day { "T" } else { "" };
            let (hour, minute, second) = (civil.hour, civil.minute, civil.second);
            write!(f, "{separator}{hour:02}:{minute:02}:{second:02}")?;
            write_fraction(civil.nanosecond, f)?;
        }
        match self.timezone {
            None => Ok(()),
            Some(0) => f.write_str("Z"),
            Some(offset) => {
                let sign = if offset < 0 { '-' } else { '+' };
                write!(f, "{sign}{:02}:{:02}", offset.abs() / 60, offset.abs() % 60)
            }
        }
    }
}
