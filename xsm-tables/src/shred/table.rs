//! The open records of one table, and how elements become their values.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use xsm_runtime::scan::{Kind, Tape};

use super::places::Places;
use super::record::{Capture, MOST_TENTATIVE_BYTES, Purpose, Record, is_blank};
use super::whole::WholeText;
use crate::load::{Field, Mark, Sheet};
use crate::matcher::is_same_namespace;
use crate::model::Table;
use crate::rules::Repeat;
use crate::rules::path::{Fact, Take};
use crate::rules::plan::{TablePlan, Wanted};
use crate::{Error, ErrorKind, Result};

pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// Nested records wait for those around them, to be written in the order of their keys, up to this.
const MOST_WAITING_BYTES: usize = 1 << 20;

const MOST_SPARE: usize = 64;

pub struct TableState {
    pub plan: Arc<TablePlan>,
    pub sheet: Sheet,
    pub next_key: i64,
    pub rows: u64,
    /// The first `open` are the open records, the outermost first. The rest are spare.
    records: Vec<Record>,
    open: usize,
    waiting: Vec<Record>,
    waiting_bytes: usize,
    /// Those that have waited, for their memory.
    spare: Vec<Record>,
    whole: WholeText,
    mark: (Mark, i64, u64),
    /// The entry by which the latest record was reached.
    entry: usize,
}

impl TableState {
    pub fn new(plan: Arc<TablePlan>, stored: &[Table], next_key: i64) -> Self {
        Self {
            sheet: Sheet::new(plan.table.clone(), stored),
            plan,
            next_key,
            rows: 0,
            records: Vec::new(),
            open: 0,
            waiting: Vec::new(),
            waiting_bytes: 0,
            spare: Vec::new(),
            whole: WholeText::default(),
            mark: Default::default(),
            entry: 0,
        }
    }

    #[inline]
    pub fn open_records(&self) -> &[Record] {
        &self.records[..self.open]
    }

    /// The innermost open record, which alone takes values.
    #[inline]
    fn record(&mut self) -> &mut Record {
        &mut self.records[self.open - 1]
    }

    /// `holder` is the key of the record from which the entry has led here.
    #[inline]
    pub fn start_record(
        &mut self,
        tape: &Tape,
        at: usize,
        parent: Option<i64>,
        (entry, holder): (usize, Option<i64>),
    ) {
        if self.open > 0 {
            self.record().gather(tape, at + 1);
        }
        if self.open == self.records.len() {
            self.records.push(Record::default());
        }
        let key = self.next_key;
        (self.open, self.next_key) = (self.open + 1, key + 1);
        self.record().reset(key, parent, tape.depth(at));
        self.entry = entry;
        if !self.plan.strings.is_empty() {
            self.whole.open(tape, at);
        }
        if let Some((column, key)) = self.plan.entries[entry].key.zip(holder) {
            self.record().add_integer(column, key);
        }
    }

    /// Takes a message's other fields, and the attributes that no named column has.
    #[inline]
    pub fn take_tag(&mut self, tape: &Tape, at: usize, fields: &[Field]) -> Result<()> {
        let record = &mut self.records[self.open - 1];
        for field in fields.iter().filter(|_| self.plan.is_top) {
            record.add_text(self.sheet.field_column(field)?, field.value.as_deref());
        }
        for attribute in tape.attributes(at) {
            let (namespace, local) = (attribute.namespace, attribute.local);
            if (namespace, local) != (XSI, "nil") {
                let column = self.sheet.column("@", namespace, local, local)?;
                if column >= self.plan.repeats.len() {
                    record.add_text(column, Some(&attribute.value));
                }
            }
        }
        Ok(())
    }

    /// Takes a column's value from the element at `at`, or says that its close must be awaited.
    #[inline]
    pub fn take(
        &mut self,
        tape: &Tape,
        at: usize,
        column: usize,
        take: &Take,
        places: &mut Places,
    ) -> Result<bool> {
        let purpose = match (take, leaf_text(tape, at)) {
            (&Take::Fact(fact), _) => {
                return self
                    .take_fact(tape, at, column, fact, places)
                    .map(|()| false);
            }
            (Take::Attribute(namespace, local), _) => {
                let value = tape.attribute(at, namespace, local);
                value.map_or(Ok(()), |value| self.set(column, Some(&value)))?;
                return Ok(false);
            }
            (_, Some(text)) => {
                self.set(column, unless_nil(&text, || is_nil(tape, at)))?;
                return Ok(false);
            }
            (Take::Content, _) => Purpose::Content(column),
            (Take::OwnText, _) => Purpose::OwnText(column, String::new()),
        };
        // The first to start is the first in the document, though one inside it ends sooner.
        let is_first = self.plan.repeats[column] == Some(Repeat::First);
        if is_first && !self.record().claim(column) {
            return Ok(false);
        }
        self.capture(tape, at, purpose);
        Ok(true)
    }

    /// Gives each attribute of an element to the columns that want it.
    #[inline]
    pub fn take_attributes(&mut self, tape: &Tape, at: usize, wanted: &[Wanted]) -> Result<()> {
        for attribute in tape.attributes(at) {
            let is_for = |it: &&Wanted| {
                it.local == attribute.local && is_same_namespace(&it.namespace, attribute.namespace)
            };
            (wanted.iter().filter(is_for))
                .try_for_each(|it| self.set(it.column, Some(&attribute.value)))?;
        }
        Ok(())
    }

    fn take_fact(
        &mut self,
        tape: &Tape,
        at: usize,
        column: usize,
        fact: Fact,
        places: &mut Places,
    ) -> Result<()> {
        let number = match fact {
            Fact::Position => places.position(tape, at),
            Fact::Offset => places.offset(tape, at),
            Fact::Depth => self.open as i64 - 1,
            // It is known when the record ends.
            Fact::AllText => return Ok(()),
            Fact::LocalName => return self.set(column, Some(tape.split_name(at).1)),
            Fact::Namespace => return self.set(column, Some(tape.namespace(at))),
            Fact::Path => {
                let spelling = &self.plan.entries[self.entry].spelling;
                self.records[self.open - 1].add_text(column, Some(spelling));
                return Ok(());
            }
        };
        if self.record().claim(column) {
            self.record().add_integer(column, number);
            return Ok(());
        }
        self.set(column, Some(itoa::Buffer::new().format(number)))
    }

    /// The same for a child that may be an automatic column.
    #[inline]
    pub fn take_child(&mut self, tape: &Tape, at: usize) -> Result<bool> {
        let (namespace, local) = (tape.namespace(at), tape.split_name(at).1);
        let Some(text) = leaf_text(tape, at) else {
            self.capture(tape, at, Purpose::Child(namespace.into(), local.into()));
            return Ok(true);
        };
        self.set_child(namespace, local, unless_nil(&text, || is_nil(tape, at)))?;
        Ok(false)
    }

    /// The same for the text of a record whose columns are automatic.
    #[inline]
    pub fn take_own_text(&mut self, tape: &Tape, at: usize) -> Result<bool> {
        match leaf_text(tape, at) {
            Some(text) if is_blank(&text) => {}
            Some(text) => self.set_own_text(&text)?,
            None if may_have_text(tape, at) => {
                self.capture(tape, at, Purpose::Record);
                return Ok(true);
            }
            None => {}
        }
        Ok(false)
    }

    fn capture(&mut self, tape: &Tape, at: usize, purpose: Purpose) {
        let record = self.record();
        record.gather(tape, at + 1);
        record.captures.push(Capture {
            purpose,
            depth: tape.depth(at),
            start: Some(record.gathered.len()),
            is_nil: is_nil(tape, at),
            has_text: false,
            has_elements: false,
            cells_before: record.cell_count(),
        });
    }

    /// Ends the innermost capture at its close.
    pub fn end_capture(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let record = self.record();
        record.gather(tape, at);
        let Some(capture) = record.captures.pop() else {
            return Ok(());
        };
        let mut gathered = std::mem::take(&mut record.gathered);
        let text = capture.start.map(|start| &gathered[start..]);
        let outcome = self.use_capture(&capture, text);
        let record = self.record();
        if record.captures.is_empty() {
            gathered.clear();
        }
        record.gathered = gathered;
        outcome
    }

    fn use_capture(&mut self, capture: &Capture, text: Option<&str>) -> Result<()> {
        let value = |text| unless_nil(text, || capture.is_nil);
        match (&capture.purpose, text) {
            (Purpose::OwnText(column, own), _) => self.set_captured(capture, *column, value(own)),
            (Purpose::Record, _) if !capture.has_text => Ok(()),
            (Purpose::Child(..), _) if capture.has_elements && !capture.has_text => Ok(()),
            (Purpose::Content(column), Some(text)) => {
                self.set_captured(capture, *column, value(text))
            }
            (Purpose::Child(namespace, local), Some(text)) => {
                self.set_child(namespace, local, value(text))
            }
            (Purpose::Record, Some(text)) => self.set_own_text(text),
            (_, None) => {
                let message = format!(
                    "an element of table {:?} has text of its own after more than the limit of \
                     {MOST_TENTATIVE_BYTES} bytes in its children; name the columns in the rules",
                    self.plan.table.name
                );
                Err(Error::new(ErrorKind::Limit, message))
            }
        }
    }

    fn set_captured(&mut self, capture: &Capture, column: usize, text: Option<&str>) -> Result<()> {
        match self.plan.repeats[column] {
            Some(Repeat::First) => self.add(column, text),
            Some(Repeat::List) => {
                self.add(column, text)?;
                self.record().move_last_cell(capture.cells_before);
                Ok(())
            }
            None => self.set(column, text),
        }
    }

    /// Gives a named column a value.
    #[inline]
    pub fn set(&mut self, column: usize, text: Option<&str>) -> Result<()> {
        match (self.record().claim(column), self.plan.repeats[column]) {
            (true, _) | (_, Some(Repeat::List)) => self.add(column, text),
            (_, Some(Repeat::First)) => Ok(()),
            (_, None) => Err(self.twice(column, "give it", text.unwrap_or_default())),
        }
    }

    #[inline]
    fn add(&mut self, column: usize, text: Option<&str>) -> Result<()> {
        let added = self.records[self.open - 1].add(column, &self.plan.table.columns[column], text);
        added.map_err(|error| self.in_column(column, error))
    }

    #[inline]
    fn set_child(&mut self, namespace: &str, local: &str, text: Option<&str>) -> Result<()> {
        let column = self.sheet.column("./", namespace, local, local)?;
        let record = self.record();
        if record.claim(column) {
            record.add_text(column, text);
        } else {
            (record.repeated).get_or_insert_with(|| (column, text.unwrap_or_default().to_owned()));
        }
        Ok(())
    }

    #[inline]
    fn set_own_text(&mut self, text: &str) -> Result<()> {
        let column = self.sheet.column(".", "", "", self.plan.own_name())?;
        let record = self.record();
        record.is_mixed = true;
        record.add_text(column, Some(text));
        Ok(())
    }

    #[cold]
    pub fn in_column(&self, column: usize, error: Error) -> Error {
        let table = self.sheet.batch.table();
        let name = &table.columns[column].name;
        error.about(&format!("column {name:?} of table {:?}", table.name))
    }

    #[cold]
    fn twice(&self, column: usize, advice: &str, text: &str) -> Error {
        let message = format!(
            "it matches twice in one record; {advice} repeat = \"list\" or \"first\", \
             or make it a table. The second value is"
        );
        self.in_column(column, Error::dynamic("XPTY0004", message).with_value(text))
    }

    /// Fails if the record that is about to end would lose a child.
    #[inline]
    pub fn check_record(&self) -> Result<()> {
        let record = &self.records[self.open - 1];
        match &record.repeated {
            // The text of mixed content is all in one column already.
            Some((column, text)) if !record.is_mixed => {
                Err(self.twice(*column, "list it under `columns` with", text))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn end_record(&mut self, tape: &Tape, at: usize) -> Result<()> {
        if !self.plan.strings.is_empty() {
            let (text, record) = (self.whole.close(tape, at), &mut self.records[self.open - 1]);
            (self.plan.strings.iter()).for_each(|&column| record.add_text(column, text));
        }
        self.open -= 1;
        self.rows += 1;
        if self.open == 0 {
            self.records[0].append_to(&mut self.sheet.batch)?;
        } else {
            let fresh = self.spare.pop().unwrap_or_default();
            let nested = std::mem::replace(&mut self.records[self.open], fresh);
            self.waiting_bytes += nested.held_bytes() + size_of::<Record>();
            self.waiting.push(nested);
            self.record().from = at;
        }
        if self.waiting_bytes
            > if self.open == 0 {
                0
            } else {
                MOST_WAITING_BYTES
            }
        {
            self.waiting.sort_by_key(|record| record.key);
            self.waiting_bytes = 0;
            for record in self.waiting.drain(..) {
                record.append_to(&mut self.sheet.batch)?;
                if self.spare.len() < MOST_SPARE
                    && record.held_bytes() < MOST_WAITING_BYTES / MOST_SPARE
                {
                    self.spare.push(record);
                }
            }
        }
        Ok(())
    }

    pub fn end_window(&mut self, tape: &Tape) {
        self.whole.end_window(tape);
        if self.open > 0 {
            let record = self.record();
            record.gather(tape, tape.pause());
            record.from = 0;
            record.trim();
        }
    }

    /// Rows that only wait for their batch to fill are not held against the limit.
    pub fn held_bytes(&self) -> usize {
        let open = self.open_records().iter().map(Record::held_bytes);
        let open = open.chain([self.whole.held_bytes()]);
        open.sum::<usize>() + self.waiting_bytes + self.sheet.batch.bytes() - self.ready_bytes()
    }

    pub fn ready_bytes(&self) -> usize {
        let batch = Some(&self.sheet.batch).filter(|batch| !batch.is_full());
        batch.map_or(0, |batch| batch.bytes())
    }

    /// One for a later piece, whose keys count from zero. The records that are open around the
    /// piece have their keys already, and get the complements, so that the two kinds differ by sign.
    pub fn fork(&self) -> Option<Self> {
        let mut records = Vec::new();
        for record in self.open_records() {
            (record.captures.is_empty() && self.plan.strings.is_empty() && record.key >= 0)
                .then_some(())?;
            records.push(record.clone());
        }
        records
            .iter_mut()
            .for_each(|record| record.key = !record.key);
        Some(Self {
            plan: self.plan.clone(),
            sheet: self.sheet.fork(),
            next_key: 0,
            rows: 0,
            records,
            open: self.open,
            waiting: Vec::new(),
            waiting_bytes: 0,
            spare: Vec::new(),
            whole: WholeText::default(),
            mark: Default::default(),
            entry: 0,
        })
    }

    /// Whether a fork has only added rows, and has left the records around its piece alone.
    pub fn accepts(&self, fork: &Self, has_rejected: bool) -> bool {
        let state = |it: &Record| (it.cell_count(), it.repeated.is_some());
        let (own, forked) = (self.open_records().iter(), fork.open_records().iter());
        // A record within one of its own table is written after that one.
        (self.open == 0 || fork.rows == 0)
            && own.map(state).eq(forked.map(state))
            && self.next_key.checked_add(fork.next_key).is_some()
            && self.sheet.accepts(&fork.sheet, has_rejected)
    }

    /// Takes the rows of an accepted fork. `next_keys` are those of all tables before its piece,
    /// and so many `siblings` came before its first element.
    pub fn absorb(&mut self, fork: &mut Self, next_keys: &[i64], siblings: i64) -> Result<()> {
        let shifted = |first: i64| move |key: i64| if key < 0 { !key } else { first + key };
        fork.sheet.batch.renumber(0, shifted(self.next_key));
        if let Some(parent) = self.plan.parent {
            fork.sheet.batch.renumber(1, shifted(next_keys[parent]));
        }
        let holders = self
            .plan
            .entries
            .iter()
            .filter_map(|it| it.key.zip(it.from));
        for (column, holder) in BTreeMap::from_iter(holders) {
            fork.sheet
                .batch
                .renumber(column, shifted(next_keys[holder]));
        }
        for &column in &self.plan.positions {
            (fork.sheet.batch).renumber(column, |it| if it < 0 { siblings - it } else { it });
        }
        self.next_key += std::mem::take(&mut fork.next_key);
        self.rows += std::mem::take(&mut fork.rows);
        self.sheet.absorb(&mut fork.sheet)
    }

    /// Notes a place to come back to. No record may be open.
    pub fn mark(&mut self) {
        self.mark = (self.sheet.mark(), self.next_key, self.rows);
    }

    pub fn rewind(&mut self) {
        self.sheet.rewind(self.mark.0);
        (_, self.next_key, self.rows) = self.mark;
        self.records.drain(..std::mem::take(&mut self.open));
        self.waiting.clear();
        self.whole = WholeText::default();
        self.waiting_bytes = 0;
    }
}

/// The text of an element that closes on this tape and holds one piece of text at most.
#[inline]
fn leaf_text(tape: &Tape, open: usize) -> Option<Cow<'_, str>> {
    let close = Some(tape.close_of(open)).filter(|&close| close < tape.pause())?;
    match close - open {
        1 => Some(Cow::Borrowed("")),
        2 if tape.kind(open + 1) == Kind::Text => Some(tape.text(open + 1)),
        _ => None,
    }
}

/// False if this tape shows that an element has no text of its own but blanks.
fn may_have_text(tape: &Tape, open: usize) -> bool {
    let (mut at, close) = (open + 1, tape.close_of(open));
    while at < close {
        match tape.kind(at) {
            Kind::Open => at = tape.close_of(at),
            Kind::Text if !is_blank(&tape.text(at)) => return true,
            _ => {}
        }
        at += 1;
    }
    close >= tape.pause()
}

pub fn is_nil(tape: &Tape, open: usize) -> bool {
    let nil = tape.attribute(open, XSI, "nil");
    nil.is_some_and(|nil| matches!(nil.trim_ascii(), "true" | "1"))
}

/// An element that says it is nil, and has text all the same, keeps that text.
#[inline]
fn unless_nil(text: &str, is_nil: impl FnOnce() -> bool) -> Option<&str> {
    (!is_blank(text) || !is_nil()).then_some(text)
}
