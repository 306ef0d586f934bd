//! Sums of usage, and how they are written.

use std::cmp::Ordering;
use std::ops::AddAssign;

pub type Days = Vec<(i64, Totals)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Cpu,
    Elapsed,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU",
            Self::Elapsed => "elapsed",
        }
    }
}

/// One measure, of the executions that have it.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub count: i64,
    pub microseconds: f64,
}

impl Time {
    pub fn each(self) -> Option<f64> {
        (self.count > 0).then(|| self.microseconds / self.count as f64)
    }

    pub fn total(self) -> Option<f64> {
        (self.count > 0).then_some(self.microseconds)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub executions: i64,
    pub cpu: Time,
    pub elapsed: Time,
}

impl Totals {
    /// Reads the five columns from `first` on.
    pub fn read(row: &rusqlite::Row, first: usize) -> rusqlite::Result<Self> {
        let time = |at| {
            Ok::<_, rusqlite::Error>(Time {
                count: row.get(at)?,
                microseconds: row.get(at + 1)?,
            })
        };
        Ok(Self {
            executions: row.get(first)?,
            cpu: time(first + 1)?,
            elapsed: time(first + 3)?,
        })
    }

    pub fn time(&self, measure: Measure) -> Time {
        match measure {
            Measure::Cpu => self.cpu,
            Measure::Elapsed => self.elapsed,
        }
    }

    pub fn sum(days: &[(i64, Self)]) -> Self {
        days.iter().fold(Self::default(), |mut sum, &(_, day)| {
            sum += day;
            sum
        })
    }

    /// The costlier comes first.
    pub fn compare(&self, other: &Self) -> Ordering {
        other
            .cpu
            .microseconds
            .total_cmp(&self.cpu.microseconds)
            .then(other.executions.cmp(&self.executions))
    }

    /// The CPU time if `whole` has any, and otherwise the executions.
    pub fn cost(&self, whole: &Self) -> f64 {
        if whole.cpu.microseconds > 0.0 {
            self.cpu.microseconds
        } else {
            self.executions as f64
        }
    }

    pub fn share(&self, whole: &Self) -> f64 {
        self.cost(whole) / whole.cost(whole)
    }

    /// The headings of what [`Self::written`] gives when this is the whole, and one more.
    pub fn headings(&self, last: &'static str) -> Vec<&'static str> {
        let mut headings = vec!["Share", "CPU", "Executions", "Each"];
        headings.extend(self.elapsed.total().map(|_| "Elapsed"));
        headings.push(last);
        headings
    }

    /// The share, the CPU time, the executions, the CPU time of each, and any elapsed time.
    pub fn written(&self, whole: &Self) -> Vec<String> {
        let time = |time: Option<f64>| time.map_or_else(|| "-".to_owned(), duration);
        let mut figures = vec![
            percent(self.share(whole)),
            time(self.cpu.total()),
            count(self.executions),
            time(self.cpu.each()),
        ];
        figures.extend(whole.elapsed.total().map(|_| time(self.elapsed.total())));
        figures
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        for (time, other) in [
            (&mut self.cpu, other.cpu),
            (&mut self.elapsed, other.elapsed),
        ] {
            time.count += other.count;
            time.microseconds += other.microseconds;
        }
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn duration(microseconds: f64) -> String {
    let (amount, unit) = match microseconds {
        ..1e6 => (microseconds / 1e3, "ms"),
        ..7.2e9 => (microseconds / 1e6, "s"),
        _ => (microseconds / 3.6e9, "h"),
    };
    let decimals = [100.0, 10.0, 1.0]
        .into_iter()
        .filter(|&step| amount < step)
        .count();
    format!("{amount:.decimals$} {unit}")
}

pub fn count(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
