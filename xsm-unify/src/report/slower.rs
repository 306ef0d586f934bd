//! The section on patterns that got slower, with who runs each and how.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Result};

use super::figures::{Days, Measure, Totals, count, duration};
use super::trend::{Rise, rise};
use super::{Chart, DETAILS, Line, Section};
use crate::logs::written_day;

pub struct Slower {
    id: i64,
    pub measure: Measure,
    pub rise: Rise,
    days: Days,
}

impl Slower {
    /// A rise in elapsed time alone is told too, since waiting takes no CPU time.
    pub fn of(id: i64, days: &Days) -> Option<Self> {
        [Measure::Cpu, Measure::Elapsed]
            .into_iter()
            .find_map(|measure| {
                Some(Self {
                    id,
                    measure,
                    rise: rise(days, measure)?,
                    days: days.clone(),
                })
            })
    }

    fn line(&self, database: &Connection) -> Result<Line> {
        let Rise {
            since,
            before,
            after,
            excess,
        } = self.rise;
        let factor = if before > 0.0 {
            format!("{:.1}×", after / before)
        } else {
            "-".to_owned()
        };
        let figures = vec![
            factor,
            self.measure.name().to_owned(),
            duration(before),
            duration(after),
            written_day(since),
            duration(excess),
        ];
        let costs =
            (self.days.iter()).filter_map(|(day, it)| Some((*day, it.time(self.measure).each()?)));
        let chart = Chart::Days {
            values: costs.collect(),
            written: duration,
            since: Some(since),
        };
        Ok(Line {
            details: self.details(database)?,
            ..Line::of_pattern(database, self.id, figures, chart)?
        })
    }

    /// Its users since the rise, and the text of a slow execution.
    fn details(&self, database: &Connection) -> Result<Vec<(String, String)>> {
        let mut select = database.prepare_cached(
            "SELECT user_name || ifnull(' (' || department || ')', ''), sql_id,
                    executions, timed, microseconds, clocked, elapsed
             FROM unified_days JOIN unified_users USING (user_id) WHERE day = ? AND unified_sql_id = ?",
        )?;
        let mut text_of = database.prepare_cached("SELECT text FROM sql_texts WHERE sql_id = ?")?;
        let (mut users, mut slowest, mut example) = (BTreeMap::<String, Totals>::new(), None, None);
        for &(day, _) in self.days.iter().filter(|(day, _)| *day >= self.rise.since) {
            let mut rows = select.query((day, self.id))?;
            while let Some(row) = rows.next()? {
                let totals = Totals::read(row, 2)?;
                *users.entry(row.get(0)?).or_default() += totals;
                let (each, text) = (
                    totals.time(self.measure).each(),
                    row.get::<_, Option<i64>>(1)?,
                );
                if each >= slowest
                    && let Some(text) = text_of.query_row([text], |row| row.get(0)).optional()?
                {
                    (slowest, example) = (each, Some(text));
                }
            }
        }
        // Those texts have aged, or were loaded before days had examples.
        if example.is_none() {
            let newest =
                "SELECT text FROM sql_texts WHERE unified_sql_id = ? ORDER BY sql_id DESC LIMIT 1";
            example = database
                .query_row(newest, [self.id], |row| row.get::<_, String>(0))
                .optional()?;
        }
        let mut users = Vec::from_iter(users);
        let time = |totals: &Totals| totals.time(self.measure).microseconds;
        users.sort_by(|a, b| time(&b.1).total_cmp(&time(&a.1)));
        let others = users.split_off(users.len().min(DETAILS.into()));
        let mut details = Vec::from_iter(users.into_iter().map(|(name, totals)| {
            let each = totals
                .time(self.measure)
                .each()
                .map_or_else(|| "-".to_owned(), duration);
            (format!("{} × {each}", count(totals.executions)), name)
        }));
        if !others.is_empty() {
            details.push(("Other users".to_owned(), count(others.len() as i64)));
        }
        details.extend(example.map(|text| ("Example".to_owned(), on_one_line(&text))));
        Ok(details)
    }
}

/// A line break stays visible where it may end a comment.
fn on_one_line(text: &str) -> String {
    let words = text.split(['\r', '\n']).flat_map(|line| {
        let has_comment = line.contains("--") || line.contains("# ");
        line.split_whitespace().chain(has_comment.then_some("⏎"))
    });
    Vec::from_iter(words).join(" ")
}

pub fn section(database: &Connection, risen: &[Slower], whole: &Totals) -> Result<Section> {
    Ok(Section {
        title: "Patterns that got slower",
        note: match (whole.cpu.count, whole.elapsed.count, risen.len()) {
            (0, 0, _) => "These logs have no CPU time or elapsed time to compare.",
            (_, 0, 0) => "No pattern's CPU time for each execution has risen.",
            (0, _, 0) => "No pattern's elapsed time for each execution has risen.",
            (_, _, 0) => "No pattern's CPU time or elapsed time for each execution has risen.",
            _ => {
                "The time of each execution. Rises in CPU time come first, and of those the one that has cost most."
            }
        },
        figures: vec!["Rise", "In", "Before", "After", "Since", "Extra", "Id"],
        chart: "Each, by day",
        subject: "Pattern, its users since, and an example",
        lines: risen
            .iter()
            .map(|it| it.line(database))
            .collect::<Result<_>>()?,
    })
}
