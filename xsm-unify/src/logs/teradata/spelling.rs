//! How one export writes dates and decimals, from the evidence of all its rows.

use crate::logs::time::{DateOrder, ORDERS, SECOND, microseconds, readings};
use crate::{Error, Result};
use xsm_tables::delimited::Row;

const MARKS: [char; 2] = ['.', ','];

pub struct Spelling {
    pub order: DateOrder,
    pub decimal_mark: char,
    /// None if the elapsed times cannot be read. The rest of the export is of use without them.
    pub elapsed_mark: Option<char>,
}

impl Spelling {
    pub fn elapsed(&self, text: &str) -> Option<i64> {
        parse_elapsed(text, self.elapsed_mark?)
    }
}

/// The ways in which a column could be read.
struct Candidates<const N: usize> {
    /// A checksum of the values under each way that has fitted every row.
    sums: [Option<i64>; N],
    /// The first row that could be read in two ways.
    doubt: Option<Error>,
}

impl<const N: usize> Candidates<N> {
    /// Says whether some way still fits.
    fn observe(&mut self, values: [Option<i64>; N], doubt: impl FnOnce() -> Error) -> bool {
        for (sum, value) in self.sums.iter_mut().zip(values) {
            *sum = sum
                .zip(value)
                .map(|(sum, value)| sum.wrapping_mul(31).wrapping_add(value));
        }
        if self.doubt.is_none() && !self.agree() {
            self.doubt = Some(doubt());
        }
        self.sums.iter().any(Option::is_some)
    }

    fn agree(&self) -> bool {
        self.sums.iter().flatten().min() == self.sums.iter().flatten().max()
    }

    fn settle(mut self) -> Result<usize> {
        match self.doubt.take() {
            Some(doubt) if !self.agree() => Err(doubt),
            _ => Ok(self
                .sums
                .iter()
                .position(Option::is_some)
                .unwrap_or_default()),
        }
    }
}

/// The decimal mark of one column.
struct Marks {
    candidates: Candidates<2>,
    has_point: bool,
    has_comma: bool,
}

impl Marks {
    fn new() -> Self {
        Self {
            candidates: Candidates {
                sums: [Some(0); 2],
                doubt: None,
            },
            has_point: false,
            has_comma: false,
        }
    }

    /// Says whether some mark still fits.
    fn observe(&mut self, row: &Row, text: &str, parse: fn(&str, char) -> Option<i64>) -> bool {
        let two_numbers = || {
            row.fault("this CPU time could be two numbers; write it as 1234.5")
                .with_value(text)
        };
        self.has_point |= text.contains('.');
        self.has_comma |= text.contains(',');
        text.is_empty()
            || self
                .candidates
                .observe(MARKS.map(|mark| parse(text, mark)), two_numbers)
    }

    fn settle(self, separator: char) -> Result<char> {
        match self.candidates.settle() {
            Ok(mark) => Ok(MARKS[mark]),
            // Teradata writes three decimals, and so does a spreadsheet that parts cells with `;`.
            Err(_) if !self.has_comma => Ok('.'),
            Err(_) if !self.has_point && separator == ';' => Ok(','),
            Err(doubt) => Err(doubt),
        }
    }
}

pub struct Spellings {
    orders: Candidates<3>,
    cpu: Marks,
    elapsed: Option<Marks>,
}

impl Spellings {
    pub fn new(given: Option<DateOrder>) -> Self {
        let sums = ORDERS.map(|order| given.is_none_or(|given| given == order).then_some(0));
        Self {
            orders: Candidates { sums, doubt: None },
            cpu: Marks::new(),
            elapsed: Some(Marks::new()),
        }
    }

    pub fn observe(&mut self, row: &Row, time: &str, cpu_time: &str) -> Result<()> {
        let two_dates = || {
            row.fault("this could be two dates; give --date-order dmy, mdy or ymd")
                .with_value(time)
        };
        if !time.is_empty() && !self.orders.observe(readings(time), two_dates) {
            let message = "this is no date, or is not in the order of the others; write times as 2024-01-31 09:00:00";
            return Err(row.fault(message).with_value(time));
        }
        if !self.cpu.observe(row, cpu_time, parse_seconds) {
            let message = "this CPU time is no number of seconds, or has another decimal mark than the others";
            return Err(row.fault(message).with_value(cpu_time));
        }
        Ok(())
    }

    pub fn observe_elapsed(&mut self, row: &Row, text: &str) {
        self.elapsed
            .take_if(|marks| !marks.observe(row, text, parse_elapsed));
    }

    pub fn settle(self, separator: char) -> Result<Spelling> {
        Ok(Spelling {
            decimal_mark: self.cpu.settle(separator)?,
            elapsed_mark: self.elapsed.and_then(|marks| marks.settle(separator).ok()),
            order: ORDERS[self.orders.settle()?],
        })
    }
}

/// The microseconds in a number of seconds or in an interval: `0:01:02.5`, or a spreadsheet's `01:02.5`.
fn parse_elapsed(text: &str, decimal_mark: char) -> Option<i64> {
    let Some((larger, seconds)) = text.rsplit_once(':') else {
        return parse_seconds(text, decimal_mark);
    };
    // Without a fraction, `01:02` could as well be hours and minutes.
    let (hours, minutes) =
        (larger.split_once(':')).or_else(|| seconds.contains(MARKS).then_some(("0", larger)))?;
    let [hours, minutes] = [hours, minutes].map(|it| it.parse::<u16>().ok().map(i64::from));
    Some((hours? * 60 + minutes?) * 60 * SECOND + microseconds(&seconds.replace(',', "."))?)
}

/// The microseconds in a number of seconds, whose digits may be grouped in threes.
pub fn parse_seconds(text: &str, decimal_mark: char) -> Option<i64> {
    // BTEQ writes a float as `1.20000000000000E 001`.
    let text = text.replace("E ", "E");
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((&text, ""));
    let mut groups =
        whole.split(|c: char| c.is_whitespace() || matches!(c, ',' | '.' | '\'' | '’'));
    let mut digits = groups.next()?.to_owned();
    let may_be_grouped = matches!(digits.len(), 1..=3) && !digits.starts_with('0');
    for group in groups {
        digits.push_str(Some(group).filter(|group| may_be_grouped && group.len() == 3)?);
    }
    if !fraction.is_empty() {
        digits.extend([".", fraction]);
    }
    microseconds(&digits)
}
