//! The report: what it holds, and its two forms.

mod figures;
mod gather;
mod html;
mod slower;
mod text;
mod trend;

use std::ops::RangeInclusive;

/// How many patterns are shown under a table, and users under a department or a pattern.
const DETAILS: u8 = 3;

/// How much a [`Report`] covers.
///
/// ```
/// let last_week = xsm_unify::ReportOptions::new().days(7).rows(25);
/// ```
#[derive(Clone, Debug)]
pub struct ReportOptions {
    days: usize,
    rows: usize,
}

impl ReportOptions {
    /// Ninety days, and ten rows in each section.
    #[must_use]
    pub fn new() -> Self {
        Self { days: 90, rows: 10 }
    }

    /// Covers the last days that have any usage.
    #[must_use]
    pub fn days(mut self, count: usize) -> Self {
        self.days = count;
        self
    }

    /// Sets the most rows in a section.
    #[must_use]
    pub fn rows(mut self, count: usize) -> Self {
        self.rows = count;
        self
    }
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// The patterns that got slower, the costliest patterns, the hottest tables and the departments.
/// It displays as text for a terminal.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let mut store = xsm_unify::Store::open(folder.path().join("usage.sqlite"), |_| ())?;
/// let report = store.report(&Default::default())?;
/// println!("{report}");
/// assert!(report.html().starts_with("<!doctype html>"));
/// # Ok::<(), xsm_unify::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    overview: String,
    days: RangeInclusive<i64>,
    sections: Vec<Section>,
}

#[derive(Clone, Debug)]
struct Section {
    title: &'static str,
    note: &'static str,
    /// The headings of the figures, of the chart, and of what each line is about.
    figures: Vec<&'static str>,
    chart: &'static str,
    subject: &'static str,
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    figures: Vec<String>,
    chart: Chart,
    subject: String,
    /// Patterns, users or an example, each after its figures.
    details: Vec<(String, String)>,
}

impl Line {
    fn of_pattern(
        database: &rusqlite::Connection,
        id: i64,
        mut figures: Vec<String>,
        chart: Chart,
    ) -> rusqlite::Result<Self> {
        let select = "SELECT pattern FROM unified_sql WHERE unified_sql_id = ?";
        figures.push(id.to_string());
        Ok(Self {
            figures,
            chart,
            subject: database.query_row(select, [id], |row| row.get(0))?,
            details: Vec::new(),
        })
    }
}

#[derive(Clone, Debug)]
enum Chart {
    Days {
        values: Vec<(i64, f64)>,
        written: fn(f64) -> String,
        /// The day from which they are marked.
        since: Option<i64>,
    },
    /// A part of the whole, from 0 to 1.
    Share(f64),
}

/// At most `most` characters, with none that a terminal or a browser would act on.
fn shown(text: &str, most: usize) -> String {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut letters = text.chars().map(|c| {
        if is_active(c) {
            char::REPLACEMENT_CHARACTER
        } else {
            c
        }
    });
    let mut shown = String::from_iter(letters.by_ref().take(most));
    shown.extend(letters.next().map(|_| '…'));
    shown
}
