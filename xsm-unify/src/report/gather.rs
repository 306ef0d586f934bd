//! Reads the report's figures from the store, holding one pattern's days at a time.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, Result};

use super::figures::{Days, Totals, count, duration, percent};
use super::slower::{self, Slower};
use super::{Chart, DETAILS, Line, Report, ReportOptions, Section};
use crate::logs::written_day;

const NO_DEPARTMENT: &str = "(none)";

impl Report {
    pub(crate) fn gather(database: &Connection, options: &ReportOptions) -> Result<Self> {
        let Some((first, last)) = window(database, options.days)? else {
            return Ok(Self {
                overview: "The store has no usage.".to_owned(),
                days: 0..=0,
                sections: Vec::new(),
            });
        };
        let mut survey = Survey::new(database, first, options.rows);
        survey.read_patterns()?;
        let whole = survey.whole;
        let mut overview = format!(
            "{} to {}. Executions: {}. Patterns: {}. CPU time: {}.",
            written_day(first),
            written_day(last),
            count(whole.executions),
            count(survey.patterns),
            whole
                .cpu
                .total()
                .map_or_else(|| "not logged".to_owned(), duration),
        );
        overview.extend(
            whole
                .elapsed
                .total()
                .map(|it| format!(" Elapsed time: {}.", duration(it))),
        );
        let sections = vec![
            slower::section(database, &survey.risen, &whole)?,
            survey.costliest()?,
            survey.tables()?,
            survey.departments()?,
        ];
        Ok(Self {
            overview,
            days: first..=last,
            sections,
        })
    }
}

/// The first and last of the latest days that have usage.
fn window(database: &Connection, days: usize) -> Result<Option<(i64, i64)>> {
    let mut select = database.prepare("SELECT max(day) FROM unified_days WHERE day < ?")?;
    let mut window = None;
    for _ in 0..days {
        let (first, last) = window.unzip();
        let Some(day) = select.query_row([first.unwrap_or(i64::MAX)], |row| row.get(0))? else {
            break;
        };
        window = Some((day, last.unwrap_or(day)));
    }
    Ok(window)
}

/// Keeps the first `most` in order.
fn keep<T>(best: &mut Vec<T>, most: usize, item: T, compare: impl Fn(&T, &T) -> Ordering) {
    best.insert(
        best.partition_point(|kept| compare(kept, &item).is_le()),
        item,
    );
    best.truncate(most);
}

struct Survey<'a> {
    database: &'a Connection,
    first: i64,
    rows: usize,
    whole: Totals,
    patterns: i64,
    risen: Vec<Slower>,
    costliest: Vec<(i64, Totals, Days)>,
}

impl<'a> Survey<'a> {
    fn new(database: &'a Connection, first: i64, rows: usize) -> Self {
        Self {
            database,
            first,
            rows,
            whole: Totals::default(),
            patterns: 0,
            risen: Vec::new(),
            costliest: Vec::new(),
        }
    }

    fn read_patterns(&mut self) -> Result<()> {
        self.database.execute_batch(
            "CREATE TEMP TABLE IF NOT EXISTS totals (unified_sql_id INTEGER PRIMARY KEY, executions, timed, microseconds, clocked, elapsed);
             DELETE FROM temp.totals",
        )?;
        let mut select = self.database.prepare(
            "SELECT unified_sql_id, day, sum(executions), sum(timed), sum(microseconds), sum(clocked), sum(elapsed)
             FROM unified_days WHERE day >= ? GROUP BY day, unified_sql_id ORDER BY +unified_sql_id, +day",
        )?;
        let (mut rows, mut pattern, mut days) = (select.query([self.first])?, 0, Vec::new());
        while let Some(row) = rows.next()? {
            let next = row.get(0)?;
            if next != pattern && !days.is_empty() {
                self.add_pattern(pattern, std::mem::take(&mut days))?;
            }
            pattern = next;
            days.push((row.get(1)?, Totals::read(row, 2)?));
        }
        self.add_pattern(pattern, days)
    }

    fn add_pattern(&mut self, id: i64, days: Days) -> Result<()> {
        let totals = Totals::sum(&days);
        self.whole += totals;
        self.patterns += 1;
        let mut insert = self
            .database
            .prepare_cached("INSERT INTO temp.totals VALUES (?, ?, ?, ?, ?, ?)")?;
        let Totals {
            executions,
            cpu,
            elapsed,
        } = totals;
        insert.execute((
            id,
            executions,
            cpu.count,
            cpu.microseconds,
            elapsed.count,
            elapsed.microseconds,
        ))?;
        if let Some(slower) = Slower::of(id, &days) {
            keep(&mut self.risen, self.rows, slower, |a, b| {
                a.measure
                    .cmp(&b.measure)
                    .then(b.rise.excess.total_cmp(&a.rise.excess))
            });
        }
        keep(
            &mut self.costliest,
            self.rows,
            (id, totals, days),
            |a, b| a.1.compare(&b.1),
        );
        Ok(())
    }

    fn costs(&self, days: &Days) -> Chart {
        Chart::Days {
            values: Vec::from_iter(
                days.iter()
                    .map(|&(day, totals)| (day, totals.cost(&self.whole))),
            ),
            written: if self.whole.cpu.microseconds > 0.0 {
                duration
            } else {
                |executions| count(executions as i64)
            },
            since: None,
        }
    }

    fn ranking(&self) -> &'static str {
        if self.whole.cpu.microseconds > 0.0 {
            "By CPU time."
        } else {
            "By executions, since there is no CPU time."
        }
    }

    fn costliest(&self) -> Result<Section> {
        let lines = (self.costliest.iter()).map(|(id, totals, days)| {
            Line::of_pattern(
                self.database,
                *id,
                totals.written(&self.whole),
                self.costs(days),
            )
        });
        Ok(Section {
            title: "Costliest patterns",
            note: self.ranking(),
            figures: self.whole.headings("Id"),
            chart: "By day",
            subject: "Pattern",
            lines: lines.collect::<Result<_>>()?,
        })
    }

    fn tables(&self) -> Result<Section> {
        let mut tables = self.database.prepare(
            "SELECT table_name, count(*), sum(executions), sum(timed), sum(microseconds), sum(clocked), sum(elapsed)
             FROM unified_tables JOIN temp.totals USING (unified_sql_id)
             GROUP BY table_name ORDER BY 5 DESC, 3 DESC, 1 LIMIT ?",
        )?;
        let mut patterns = self.database.prepare(
            "SELECT unified_sql_id, pattern, executions, timed, microseconds, clocked, elapsed
             FROM unified_tables CROSS JOIN temp.totals USING (unified_sql_id) JOIN unified_sql USING (unified_sql_id)
             WHERE table_name = ? ORDER BY 5 DESC, 3 DESC, 1 LIMIT ?",
        )?;
        let lines = tables.query_map([i64::try_from(self.rows).unwrap_or(i64::MAX)], |row| {
            let (subject, totals): (String, _) = (row.get(0)?, Totals::read(row, 2)?);
            let details = patterns.query_map((&subject, DETAILS), |row| {
                let (id, share) = (
                    row.get::<_, i64>(0)?,
                    Totals::read(row, 2)?.share(&self.whole),
                );
                Ok((format!("{}, id {id}", percent(share)), row.get(1)?))
            })?;
            let (details, mut figures) =
                (details.collect::<Result<_>>()?, totals.written(&self.whole));
            figures.push(count(row.get(1)?));
            Ok(Line {
                figures,
                chart: Chart::Share(totals.share(&self.whole)),
                subject,
                details,
            })
        })?;
        Ok(Section {
            title: "Hottest tables",
            note: "A pattern counts in full for each of its tables.",
            figures: self.whole.headings("Patterns"),
            chart: "Of the whole",
            subject: "Table, and its costliest patterns",
            lines: lines.collect::<Result<_>>()?,
        })
    }

    fn departments(&self) -> Result<Section> {
        let mut by_user: HashMap<i64, Totals> = HashMap::new();
        let mut select = self.database.prepare(
            "SELECT user_id, executions, timed, microseconds, clocked, elapsed FROM unified_days WHERE day >= ?",
        )?;
        let mut rows = select.query([self.first])?;
        while let Some(row) = rows.next()? {
            *by_user.entry(row.get(0)?).or_default() += Totals::read(row, 1)?;
        }
        let mut departments: BTreeMap<String, (Totals, Vec<(String, Totals)>)> = BTreeMap::new();
        let mut select = self.database.prepare(
            "SELECT user_id, user_name, ifnull(department, ?) FROM unified_users ORDER BY 2",
        )?;
        let mut rows = select.query([NO_DEPARTMENT])?;
        while let Some(row) = rows.next()? {
            if let Some(&totals) = by_user.get(&row.get(0)?) {
                let (sum, users) = departments.entry(row.get(2)?).or_default();
                *sum += totals;
                users.push((row.get(1)?, totals));
            }
        }
        let mut departments = Vec::from_iter(departments);
        departments.sort_by(|(_, (a, _)), (_, (b, _))| a.compare(b));
        let lines =
            departments
                .into_iter()
                .take(self.rows)
                .map(|(subject, (totals, mut users))| {
                    let mut figures = totals.written(&self.whole);
                    figures.push(count(users.len() as i64));
                    users.sort_by(|a, b| a.1.compare(&b.1));
                    let details = users.into_iter().take(DETAILS.into());
                    let details =
                        details.map(|(name, totals)| (percent(totals.share(&self.whole)), name));
                    Line {
                        figures,
                        chart: Chart::Share(totals.share(&self.whole)),
                        subject,
                        details: details.collect(),
                    }
                });
        Ok(Section {
            title: "Departments",
            note: self.ranking(),
            figures: self.whole.headings("Users"),
            chart: "Of the whole",
            subject: "Department, and its costliest users",
            lines: lines.collect(),
        })
    }
}
