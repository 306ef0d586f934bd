//! Times as servers write them and as spreadsheets save them, in microseconds since 1970.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

pub const DATE_ADVICE: &str = "a time that is no date, or could be two; write it as 2024-01-31 09:00:00, or give --date-order";

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// A spreadsheet's number for 1 January 1970.
const SERIAL_OF_1970: f64 = 25_569.0;

/// The order of the numbers in a date that does not show it, such as `01/02/03`.
///
/// ```
/// use xsm_unify::{DateOrder, LogOptions};
///
/// let american = LogOptions::new().date_order(DateOrder::Mdy);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
    /// Year, month, day
    Ymd,
}

pub const ORDERS: [DateOrder; 3] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];

/// A time that has only one reading.
#[derive(Clone, Copy)]
pub struct Moment(pub i64);

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut readings = readings(text).into_iter().flatten();
        let time = readings.next().ok_or("it is not a date and time")?;
        readings
            .all(|other| other == time)
            .then_some(Self(time))
            .ok_or("it could be two dates")
    }
}

/// A [`Moment`], or a blank.
pub struct Stamp(pub Option<i64>);

impl FromStr for Stamp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Ok(Self(None));
        }
        text.parse().map(|Moment(time)| Self(Some(time)))
    }
}

/// The time in each of the [`ORDERS`].
pub fn readings(text: &str) -> [Option<i64>; 3] {
    let starts_with_year = text.bytes().take_while(u8::is_ascii_digit).count() >= 4;
    if starts_with_year {
        [parse_time(text, DateOrder::Ymd); 3]
    } else {
        ORDERS.map(|order| parse_time(text, order))
    }
}

/// A time with no zone is taken as UTC.
pub fn parse_time(text: &str, order: DateOrder) -> Option<i64> {
    let text = text.trim();
    let time = match text.find(':') {
        Some(colon) => {
            let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
            parse_date(date.trim_end_matches('T'), order)? + parse_clock(&text[date.len()..])?
        }
        None => parse_date(text, order).or_else(|| parse_count(text))?,
    };
    Timestamp::from_microsecond(time).is_ok().then_some(time)
}

fn parse_date(text: &str, order: DateOrder) -> Option<i64> {
    let mut fields = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|field| !field.is_empty());
    let is_word = |field: &str| field.starts_with(char::is_alphabetic);
    let (year, month, day) = match [(); 4].map(|()| fields.next()) {
        [Some(all), None, ..] if all.len() == 8 => (all.get(..4)?, all.get(4..6)?, all.get(6..)?),
        [Some(a), Some(b), Some(c), None] => match order {
            _ if a.len() == 4 && !is_word(a) => (a, b, c),
            _ if is_word(a) => (c, a, b),
            _ if is_word(b) || text.contains('.') => (c, b, a),
            DateOrder::Dmy => (c, b, a),
            DateOrder::Mdy => (c, a, b),
            DateOrder::Ymd => (a, b, c),
        },
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year) => year + if year < 70 { 2000 } else { 1900 },
        _ => return None,
    };
    let month = month.parse().ok().or_else(|| {
        let name = Some(month.to_ascii_lowercase()).filter(|name| name.len() >= 3)?;
        (1..)
            .zip(MONTHS)
            .find_map(|(number, full)| full.starts_with(&name).then_some(number))
    })?;
    let midnight = Date::new(year, month, day.parse().ok()?)
        .ok()?
        .at(0, 0, 0, 0);
    Some(Offset::UTC.to_timestamp(midnight).ok()?.as_microsecond())
}

/// The time since midnight in UTC, from `9:05`, `09:05:07.25 PM` or `09:05:07+01:00`.
fn parse_clock(text: &str) -> Option<i64> {
    let (clock, rest) = text.split_at(
        text.find(|c| !matches!(c, '0'..='9' | ':' | '.' | ','))
            .unwrap_or(text.len()),
    );
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let mut fields = clock.splitn(3, ':');
    let mut field = |most: u8| {
        fields.next().map_or(Some(0), |field| {
            field.parse().ok().filter(|&value| value <= most)
        })
    };
    let (mut hour, minute, second) = (field(23)?, field(59)?, field(60)?);
    let mut digits = fraction.chars().chain(std::iter::repeat('0')).take(6);
    let fraction = digits.try_fold(0, |sum, digit| {
        Some(sum * 10 + i64::from(digit.to_digit(10)?))
    })?;

    let mut zone = rest.trim_start();
    for (half, start) in [("am", 0), ("pm", 12)] {
        if zone
            .get(..2)
            .is_some_and(|word| word.eq_ignore_ascii_case(half))
            && hour <= 12
        {
            (hour, zone) = (hour % 12 + start, zone[2..].trim_start());
        }
    }
    let zone = ["UTC", "GMT", "Z"]
        .iter()
        .find_map(|name| zone.strip_prefix(name))
        .unwrap_or(zone);
    let offset = match zone.split_at_checked(1) {
        None if zone.is_empty() => 0,
        Some((sign @ ("+" | "-"), digits)) => {
            let (hours, minutes) = digits
                .split_once(':')
                .or_else(|| digits.split_at_checked(2))?;
            let minutes = if minutes.is_empty() {
                0
            } else {
                minutes.parse::<u8>().ok()?
            };
            (i64::from(hours.parse::<u8>().ok()?) * 60 + i64::from(minutes))
                * if sign == "-" { -1 } else { 1 }
        }
        _ => return None,
    };
    Some(
        ((i64::from(hour) * 60 + i64::from(minute) - offset) * 60 + i64::from(second)) * SECOND
            + fraction,
    )
}

/// A spreadsheet's count of days, or Unix time in seconds or milliseconds. Their ranges do not meet.
fn parse_count(text: &str) -> Option<i64> {
    let count: f64 = text.replace(',', ".").parse().ok()?;
    match count {
        30e3..80e3 => Some(((count - SERIAL_OF_1970) * 86_400.0).round() as i64 * SECOND),
        5e8..5e9 => Some((count * 1e6).round() as i64),
        5e11..5e12 => Some((count * 1e3).round() as i64),
        _ => None,
    }
}

/// Reads a number of seconds.
pub fn microseconds(seconds: &str) -> Option<i64> {
    let seconds = seconds
        .parse::<f64>()
        .ok()
        .filter(|seconds| (0.0..1e12).contains(seconds))?;
    Some((seconds * 1e6).round() as i64)
}

/// As SQLite writes a time: `2024-01-31 09:00:00`.
pub fn written_time(time: i64) -> String {
    let time = Timestamp::from_second(time.div_euclid(SECOND)).unwrap_or_default();
    let mut text = String::with_capacity(20);
    let printer = jiff::fmt::temporal::DateTimePrinter::new().separator(b' ');
    // Writing to a string cannot fail.
    let _ = printer.print_datetime(&Offset::UTC.to_datetime(time), &mut text);
    text
}

/// The date of a day that is counted from 1970.
pub fn written_day(day: i64) -> String {
    written_time(day.saturating_mul(DAY))
        .split(' ')
        .take(1)
        .collect()
}
