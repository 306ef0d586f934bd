//! `fn:format-dateTime`, `fn:format-date` and `fn:format-time`, with a picture that [`prepare`]
//! has analysed. The language is English and the calendar Gregorian, with ISO weeks.

mod picture;
mod timezone;

pub use picture::prepare;
use picture::{Marker, Part, Style};

use super::dates::as_moment;
use super::format_integer::DigitPattern;
use super::ietf_date::{MONTHS, WEEKDAYS};
use crate::value::{AtomicType, Civil, Moment, QName, Sequence, is_ncname};
use crate::{Error, Result};

const CALENDARS: &str = "AD AH AME AM AP AS BE CB CE CL CS EE FE ISO JE KE KY ME MS NS OS RS SE SH \
    SS TE VE VS";

const SHORT_WEEKDAYS: [&str; 7] = ["Mon", "Tues", "Weds", "Thurs", "Fri", "Sat", "Sun"];

/// The forms with two arguments.
pub fn format(moment: &Sequence, picture: &Sequence) -> Result<Sequence> {
    format_for(moment, picture, "", &Sequence::empty(), "")
}

/// The forms with five arguments. The result says so if it falls back from one of them.
pub fn format_for(
    moment: &Sequence,
    picture: &Sequence,
    language: &str,
    calendar: &Sequence,
    place: &str,
) -> Result<Sequence> {
    let Some(moment) = as_moment(moment)? else {
        return Ok(Sequence::empty());
    };
    let mut output = String::new();
    let primary = language.split('-').next().unwrap_or("");
    if !primary.is_empty() && !primary.eq_ignore_ascii_case("en") {
        output.push_str("[Language: en]");
    }
    if !calendar.is_empty() && !is_gregorian(calendar.as_str()?)? {
        output.push_str("[Calendar: AD]");
    }
    let (moment, zone_name) = timezone::at_place(moment, place)?;
    let fields = Fields {
        moment,
        civil: moment.civil(),
        zone_name,
    };
    for part in picture.as_opaque::<Vec<Part>>()? {
        match part {
            Part::Literal(text) => output.push_str(text),
            Part::Marker(marker) => fields.write(marker, &mut output)?,
        }
    }
    Ok(output.into())
}

fn is_gregorian(calendar: &str) -> Result<bool> {
    let braced = (calendar.strip_prefix("Q{")).and_then(|rest| rest.split_once('}'));
    match braced.or_else(|| QName::split(calendar)) {
        Some(("", "AD" | "CE" | "ISO")) => Ok(true),
        Some(("", name)) if CALENDARS.split(' ').any(|known| known == name) => Ok(false),
        Some((space, name)) if !space.is_empty() && is_ncname(name) => Ok(false),
        _ => Err(Error::dynamic("FOFD1340", "no calendar has this name").with_value(calendar)),
    }
}

struct Fields {
    moment: Moment,
    civil: Civil,
    zone_name: Option<String>,
}

fn day_of_year(date: Civil) -> i64 {
    date.day_number()
        - Civil {
            month: 1,
            day: 1,
            ..date
        }
        .day_number()
        + 1
}

impl Fields {
    fn write(&self, marker: &Marker, output: &mut String) -> Result<()> {
        let (kind, component) = (self.moment.atomic_type(), marker.component);
        let lacking = match kind {
            AtomicType::Date => "HhPmsf",
            AtomicType::Time => "YMDdFWwE",
            _ => "",
        };
        if lacking.contains(component) {
            let message = format!("the picture has [{component}], which an {kind} lacks");
            return Err(Error::dynamic("FOFD1350", message).with_value(self.moment.to_string()));
        }
        if matches!(component, 'Z' | 'z') {
            timezone::write(
                self.moment.timezone(),
                self.zone_name.as_deref(),
                marker,
                output,
            );
            return Ok(());
        }
        let start = output.len();
        match &marker.style {
            Style::Name(case) => case.write(self.name(marker), output),
            Style::Number(numbering) => {
                numbering.write(self.number(marker), marker.modifier == Some('o'), output);
            }
            Style::Fraction(pattern) => self.write_fraction(pattern, marker.most, output),
            Style::Military => {}
        }
        let padding = marker.least.saturating_sub(output.len() - start);
        output.extend(std::iter::repeat_n(' ', padding));
        Ok(())
    }

    /// From 0 for Monday.
    fn weekday(&self) -> i64 {
        (self.civil.day_number() + 3).rem_euclid(7)
    }

    fn number(&self, marker: &Marker) -> u64 {
        let civil = self.civil;
        // A week belongs to the month and the year that its Thursday is in.
        let thursday = || Civil::from_day_number(civil.day_number() - self.weekday() + 3);
        let number = match marker.component {
            'Y' => {
                let modulus = marker
                    .most
                    .and_then(|digits| 10_i64.checked_pow(digits as u32));
                civil.year % modulus.unwrap_or(i64::MAX)
            }
            'M' => civil.month.into(),
            'D' => civil.day.into(),
            'd' => day_of_year(civil),
            'F' => self.weekday() + 1,
            'W' => (day_of_year(thursday()) + 6) / 7,
            'w' => thursday().day.div_ceil(7).into(),
            'H' => civil.hour.into(),
            'h' => ((civil.hour + 11) % 12 + 1).into(),
            'm' => civil.minute.into(),
            _ => civil.second.into(),
        };
        number.unsigned_abs()
    }

    fn name(&self, marker: &Marker) -> &'static str {
        let (most, weekday) = (marker.most.unwrap_or(usize::MAX), self.weekday() as usize);
        let name = match marker.component {
            'M' => MONTHS[usize::from(self.civil.month) - 1],
            'F' if WEEKDAYS[weekday].len() > most => SHORT_WEEKDAYS[weekday],
            'F' => WEEKDAYS[weekday],
            'P' if self.civil.hour < 12 => "am",
            'P' => "pm",
            'E' if self.civil.year > 0 => "AD",
            'E' => "BC",
            _ => "Gregorian",
        };
        &name[..name.len().min(most)]
    }

    /// Reversed, a fraction pads and groups as an integer does. It is cut, not rounded.
    fn write_fraction(&self, pattern: &DigitPattern, most: Option<usize>, output: &mut String) {
        let mut digits = format!("{:09}", self.civil.nanosecond);
        digits.truncate(most.unwrap_or(usize::MAX));
        let reversed: Vec<u8> = digits.trim_end_matches('0').bytes().rev().collect();
        let mut written = String::new();
        pattern.write_digits(&reversed, &mut written);
        output.extend(written.chars().rev());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Atomic;

    #[test]
    fn pictures_format_as_specified() {
        let moment = Atomic::parse("2021-01-03T15:04:05.0678+05:30", AtomicType::DateTime);
        let moment = moment.unwrap().into();
        for (picture, expected) in [
            (
                "[Y]-[M01]-[D01]T[H01]:[m]:[s].[f001][Z]",
                "2021-01-03T15:04:05.067+05:30",
            ),
            ("[FNn], [D1o] [MNn] '[Y01]", "Sunday, 3rd January '21"),
            ("[FN,*-3] [Mn,3-3] [h][P]", "SUN jan 3pm"),
            ("[[[W] [w] [d] [F1]]]", "[53 5 3 7]"),
            ("[YI] [Dwo] [f] [f,6]", "MMXXI third 0678 067800"),
            ("[Z0000] [z0] [ZZ] [ZN]", "+0530 GMT+5:30 +05:30 +05:30"),
            ("[Q]", "FOFD1340"),
            ("[é]", "FOFD1340"),
            ("[Y", "FOFD1340"),
            ("[Y,99999999999]", "FOFD1340"),
        ] {
            let shown = match prepare(picture).and_then(|picture| format(&moment, &picture)) {
                Ok(text) => text.as_str().unwrap().to_owned(),
                Err(error) => error.code().unwrap().into(),
            };
            assert_eq!(shown, expected, "{picture}");
        }
    }
}
