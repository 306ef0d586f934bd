//! Adds the batches of one log to the store.

use rusqlite::{Connection, OptionalExtension, Result};

use super::batch::{Batch, Entry};
use super::usage::{self, Usage};
use super::{Catalog, Summary};
use crate::logs::{DAY, written_day};
use crate::sql::Mentions;
use crate::{Dialect, Pattern};

pub struct Writer<'a> {
    database: &'a Connection,
    catalog: &'a Catalog,
    summary: &'a mut Summary,
    now: i64,
    /// The latest time in `temp.copies`, once this log has used that table.
    latest_copy: Option<i64>,
    /// The first day that the store has not forgotten.
    first_day: Option<i64>,
    last_sql_id: i64,
    too_old: u64,
    unknown_calls: u64,
    changed_texts: u64,
}

impl<'a> Writer<'a> {
    pub fn new(
        database: &'a Connection,
        catalog: &'a Catalog,
        summary: &'a mut Summary,
        now: i64,
    ) -> Result<Self> {
        let (first_day, last_sql_id) = database.query_row(
            "SELECT first_day, max(last_sql_id, (SELECT ifnull(max(sql_id), 0) FROM sql_texts)) FROM unified_ageing",
            (),
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        Ok(Self {
            database,
            catalog,
            summary,
            now,
            latest_copy: None,
            first_day,
            last_sql_id,
            too_old: 0,
            unknown_calls: 0,
            changed_texts: 0,
        })
    }

    pub fn warnings(self) -> Vec<String> {
        let first_day = written_day(self.first_day.unwrap_or_default());
        let warnings = [
            (
                self.changed_texts,
                "statements that were counted before with more or less of their text, and keep that pattern",
                "load all the rows of a statement in one run",
            ),
            (
                self.unknown_calls,
                "calls of a prepared statement that no log has shown, which keep the pattern of the call",
                "log each session from its start, with its number",
            ),
            (
                self.too_old,
                "executions that are left out, since they may have been counted before",
                &format!("the store has forgotten the days before {first_day}"),
            ),
        ];
        let warnings = warnings.into_iter().filter(|&(count, ..)| count > 0);
        Vec::from_iter(warnings.map(|(count, what, advice)| format!("{what}: {count}; {advice}")))
    }

    pub fn write(&mut self, mut batch: Batch) -> Result<()> {
        if let Some(first) = self.first_day {
            batch.entries.retain(|entry| {
                let is_old = entry.time.is_some_and(|time| time.div_euclid(DAY) < first);
                self.too_old += u64::from(is_old && entry.identity.is_counted);
                !is_old
            });
        }
        batch.entries.sort_unstable_by_key(key);
        let mut fresh = self.unseen(&batch.entries)?;
        fresh.retain(|entry| entry.identity.is_counted);
        let counted = batch
            .entries
            .iter()
            .filter(|entry| entry.identity.is_counted)
            .count();
        self.summary.executions += fresh.len() as u64;
        self.summary.repeats += (counted - fresh.len()) as u64;
        let patterns = self.add_patterns(&batch, &fresh)?;
        let texts = self.add_texts(&batch, &patterns)?;
        let mut usage = Vec::from_iter(fresh.into_iter().filter_map(|entry| {
            let (statement, id) = (entry.statement as usize, &entry.query_id);
            self.unknown_calls += u64::from(batch.statements[statement].is_unknown_call);
            Some(Usage {
                query_id: &batch.query_ids[id.start as usize..id.end as usize],
                text: texts[statement],
                pattern: patterns[statement]?,
                user: entry.user as usize,
                time: entry.time.unwrap_or(self.now),
                cost: entry.cost,
            })
        }));
        usage::add(self.database, &batch.users.in_order(), &mut usage, self.now)?;
        self.changed_texts += self.changed_texts(&batch, &patterns)?;
        Ok(())
    }

    /// The number of texts whose executions were all counted before with another text. Only
    /// Teradata's executions are known without their text.
    fn changed_texts(&self, batch: &Batch, patterns: &[Option<i64>]) -> Result<u64> {
        let mut select = self
            .database
            .prepare_cached("SELECT 1 FROM unified_seen_texts WHERE high = ?")?;
        // A text that has aged is unknown too, but its pattern is known.
        let mut aged = self.database.prepare_cached(
            "SELECT 1 FROM unified_ageing, unified_sql WHERE last_sql_id > 0 AND pattern = ?",
        )?;
        if batch.dialect != Dialect::Teradata {
            return Ok(0);
        }
        let (mut changed, names) = (0, batch.patterns.in_order());
        for (statement, _) in batch
            .statements
            .iter()
            .zip(patterns)
            .filter(|(_, id)| id.is_none())
        {
            changed += u64::from(
                !select.exists([statement.digest[0]])?
                    && !aged.exists([names[statement.pattern]])?,
            );
        }
        Ok(changed)
    }

    /// The entries that have not been counted. Of equal records with no id, the store counts as many
    /// as the fullest log has had.
    fn unseen<'b>(&mut self, entries: &'b [Entry]) -> Result<Vec<&'b Entry>> {
        let prepare = |sql| self.database.prepare_cached(sql);
        let mut insert = prepare("INSERT OR IGNORE INTO unified_seen_executions VALUES (?, ?, ?)")?;
        let mut select =
            prepare("SELECT copies FROM unified_seen_executions WHERE time = ? AND digest = ?")?;
        let mut update = prepare(
            "UPDATE unified_seen_executions SET copies = ?3 WHERE time = ?1 AND digest = ?2",
        )?;
        let (mut fresh, latest_before) = (Vec::new(), self.latest_copy);
        for equal in entries.chunk_by(|a, b| key(a) == key(b)) {
            let ((time, digest), is_unique) = (key(&equal[0]), equal[0].identity.is_unique);
            let copies = if is_unique {
                1
            } else {
                self.copies_so_far(equal, latest_before)?
            };
            let counted: i64 = match insert.execute((time, digest, copies))? {
                0 if is_unique => continue,
                0 => select.query_row((time, digest), |row| row.get(0))?,
                _ => 0,
            };
            if (1..copies).contains(&counted) {
                update.execute((time, digest, copies))?;
            }
            fresh.extend(
                equal
                    .iter()
                    .take(usize::try_from(copies - counted).unwrap_or(0)),
            );
        }
        Ok(fresh)
    }

    /// How many such records this log has had, with those of its earlier batches.
    fn copies_so_far(&mut self, equal: &[Entry], latest_before: Option<i64>) -> Result<i64> {
        if self.latest_copy.is_none() {
            self.database.execute_batch(
                "CREATE TEMP TABLE IF NOT EXISTS copies (time, digest, copies, PRIMARY KEY (time, digest)) WITHOUT ROWID;
                 DELETE FROM temp.copies",
            )?;
        }
        let ((time, digest), mut copies) = (key(&equal[0]), equal.len() as i64);
        self.latest_copy = self.latest_copy.max(Some(time));
        if Some(time) <= latest_before {
            let mut select = self
                .database
                .prepare_cached("SELECT copies FROM temp.copies WHERE time = ? AND digest = ?")?;
            copies += select
                .query_row((time, digest), |row| row.get(0))
                .optional()?
                .unwrap_or(0);
        }
        self.database
            .prepare_cached("REPLACE INTO temp.copies VALUES (?, ?, ?)")?
            .execute((time, digest, copies))?;
        Ok(copies)
    }

    /// The id of the pattern of each statement that has a fresh execution.
    fn add_patterns(&mut self, batch: &Batch, fresh: &[&Entry]) -> Result<Vec<Option<i64>>> {
        let mut is_used = vec![false; batch.statements.len()];
        for entry in fresh {
            is_used[entry.statement as usize] = true;
        }
        let patterns = batch.patterns.in_order();
        let mut ids = vec![None; patterns.len()];
        let prepare = |sql| self.database.prepare_cached(sql);
        let mut select = prepare("SELECT unified_sql_id FROM unified_sql WHERE pattern = ?")?;
        let mut insert = prepare("INSERT INTO unified_sql (pattern) VALUES (?)")?;
        let statements = batch.statements.iter().zip(is_used);
        for (statement, _) in statements.clone().filter(|&(_, is_used)| is_used) {
            let (id, pattern) = (&mut ids[statement.pattern], patterns[statement.pattern]);
            if id.is_none() {
                *id = select.query_row([pattern], |row| row.get(0)).optional()?;
            }
            if id.is_none() {
                let id = *id.insert(insert.insert([pattern])?);
                self.summary.patterns += 1;
                let text = &batch.texts[statement.text.clone()];
                let pattern =
                    Pattern::new(statement.prepared.as_deref().unwrap_or(text), batch.dialect);
                self.catalog
                    .add_mentions(self.database, id, &Mentions::of(&pattern))?;
            }
        }
        Ok(statements
            .map(|(statement, is_used)| ids[statement.pattern].filter(|_| is_used))
            .collect())
    }

    /// The id of the text of each statement that has a pattern. New ids rise in the order of the log.
    /// They leave gaps, so that the index is visited once.
    fn add_texts(&mut self, batch: &Batch, patterns: &[Option<i64>]) -> Result<Vec<i64>> {
        let used = || {
            let statements = batch.statements.iter().zip(patterns).enumerate();
            statements.filter_map(|(at, (statement, &pattern))| Some((at, statement, pattern?)))
        };
        let first = self.last_sql_id + 1;
        let mut keys =
            Vec::from_iter(used().zip(first..).map(|((at, statement, pattern), id)| {
                (text_key(statement.digest, pattern), id, at)
            }));
        keys.sort_unstable();
        let prepare = |sql| self.database.prepare_cached(sql);
        let mut insert = prepare("INSERT OR IGNORE INTO unified_seen_texts VALUES (?, ?, ?)")?;
        let mut select =
            prepare("SELECT sql_id FROM unified_seen_texts WHERE high = ? AND low = ?")?;
        let mut ids = vec![0; patterns.len()];
        for ([high, low], id, at) in keys {
            ids[at] = match insert.execute([high, low, id])? {
                0 => select.query_row([high, low], |row| row.get(0))?,
                _ => id,
            };
        }
        let mut insert =
            prepare("INSERT INTO sql_texts (sql_id, text, unified_sql_id) VALUES (?, ?, ?)")?;
        for ((at, statement, pattern), id) in used().zip(first..) {
            if ids[at] == id {
                insert.execute((id, &batch.texts[statement.text.clone()], pattern))?;
                self.summary.texts += 1;
                self.last_sql_id = id;
            }
        }
        Ok(ids)
    }
}

/// Two dialects, or two sessions, may give one text two patterns.
pub fn text_key([high, low]: [i64; 2], pattern: i64) -> [i64; 2] {
    [high, low ^ pattern]
}

fn key(entry: &Entry) -> (i64, i64) {
    (entry.time.unwrap_or(0), entry.identity.digest)
}
