//! Turns the matches that a machine reports into records, in the order of the input.
//!
//! A match is only an open tag. Whatever needs an element's end, a record or a text that is being
//! gathered, goes on a stack, and is closed before the next match that lies after it. So the walk
//! touches only the elements that the rules name, and a tape need not hold a whole record.

use std::sync::Arc;

use xsm_runtime::Place;
use xsm_runtime::ports::Match;
use xsm_runtime::scan::Tape;
use xsm_runtime::scan::validate::Violation;

use super::audit::Audit;
use super::computed::{Computed, Results, values};
use super::places::Places;
use super::table::TableState;
use crate::load::Outlet;
use crate::rules::path::{Fact, Take};
use crate::rules::plan::{Action, Entry, Reach};
use crate::{Error, Result};

/// The close of an element that began on an earlier tape, until it has been looked for.
const UNKNOWN: usize = usize::MAX;

/// A tape, and what has been found on it.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub tape: &'a Tape,
    pub matches: &'a [Match],
    pub violations: &'a [Violation],
    /// The least key for a record at each match, or none at all if keys just count.
    pub keys: &'a [i64],
}

#[derive(Clone, Copy)]
enum Awaited {
    /// With the number of the match, for its expressions.
    Record(u64),
    /// A match that makes no record, whose expressions are computed all the same.
    Stray(u64),
    Capture,
}

/// Where an error at the close of an element is said to be, however the input was cut.
#[derive(Clone, Copy)]
enum Start {
    /// Its Open, on this tape.
    Token(usize),
    /// The line and column of an Open on an earlier tape.
    Earlier(u64, u64),
    /// It is a record whose values were all checked as they came, so no lines were counted for it.
    Unneeded,
}

/// An element whose close is awaited.
#[derive(Clone, Copy)]
struct Open {
    awaited: Awaited,
    table: usize,
    depth: u32,
    start: Start,
    close: usize,
}

/// An outermost record, which is loaded whole or set aside whole.
#[derive(Default)]
struct Unit {
    /// The height of the stack outside it.
    base: usize,
    /// Its first token on this tape.
    from: usize,
    /// Where it starts, and its markup, if it began on an earlier tape.
    place: Option<Place>,
    markup: Vec<u8>,
    fault: Option<Error>,
}

pub struct Walk {
    actions: Arc<[Action]>,
    pub tables: Vec<TableState>,
    pub audit: Audit,
    pub computed: Vec<Option<Computed>>,
    /// For each table, how often its path has matched since its expressions were started.
    pub matched: Vec<u64>,
    stack: Vec<Open>,
    places: Places,
    /// Whether any column needs them.
    counts_places: bool,
    /// For each table, the ordinal of its latest record's tag.
    latest: Vec<Option<u64>>,
    /// How many records have started, and the ordinal of the last one's tag.
    pub records: u64,
    last_record: Option<u64>,
    unit: Option<Unit>,
    /// The next match and violation of the window, and the last close that was passed.
    next_match: usize,
    next_violation: usize,
    passed: usize,
}

impl Walk {
    pub fn new(actions: Arc<[Action]>, tables: Vec<TableState>, audit: Audit) -> Self {
        let is_taken = |fact| {
            let own = tables.iter().flat_map(|it| &it.plan.own).map(|it| &it.1);
            let inner = actions.iter().filter_map(|action| match action {
                Action::Column { take, .. } => Some(take),
                _ => None,
            });
            own.chain(inner).any(|take| *take == Take::Fact(fact))
        };
        Self {
            places: Places::new(is_taken(Fact::Offset)),
            counts_places: is_taken(Fact::Offset) || is_taken(Fact::Position),
            latest: vec![None; tables.len()],
            actions,
            audit,
            computed: Vec::new(),
            matched: Vec::new(),
            tables,
            stack: Vec::new(),
            records: 0,
            last_record: None,
            unit: None,
            next_match: 0,
            next_violation: 0,
            passed: 0,
        }
    }

    /// Forgets the last source, however it ended.
    pub fn begin(&mut self) {
        self.stack.clear();
        self.audit.begin();
        self.places.begin();
        self.latest.fill(None);
        (self.unit, self.last_record) = (None, None);
        (self.next_match, self.next_violation, self.passed) = (0, 0, 0);
    }

    /// Notes a place to come back to. No record may be open.
    pub fn mark(&mut self) {
        self.tables.iter_mut().for_each(TableState::mark);
        self.audit.losses.mark();
    }

    pub fn rewind(&mut self) {
        self.tables.iter_mut().for_each(TableState::rewind);
        self.audit.losses.rewind();
    }

    pub fn held_bytes(&self) -> usize {
        let computed = self.computed.iter().flatten().map(|it| it.held_bytes);
        let tables = self.tables.iter().map(TableState::held_bytes);
        computed.chain(tables).sum::<usize>() + self.unit.as_ref().map_or(0, |it| it.markup.len())
    }

    /// One for a later piece of the input, unless a record is held to be set aside whole, or the
    /// text of an open element is being gathered.
    pub fn fork(&self) -> Option<Self> {
        self.is_settled().then_some(())?;
        let tables = self.tables.iter().map(TableState::fork);
        let (tables, audit) = (tables.collect::<Option<_>>()?, self.audit.fork()?);
        Some(Self {
            computed: self.computed.clone(),
            matched: self.matched.clone(),
            stack: self.stack.clone(),
            places: self.places.fork(),
            ..Self::new(self.actions.clone(), tables, audit)
        })
    }

    fn is_settled(&self) -> bool {
        self.unit.is_none() && self.computed.iter().flatten().all(Computed::is_empty)
    }

    /// For each table with expressions, how many of its matches have no results yet.
    fn awaited_results(&self) -> impl Iterator<Item = Option<u64>> {
        let tables = self.computed.iter().zip(&self.matched);
        tables.map(|(computed, matched)| matched.checked_sub(computed.as_ref()?.count))
    }

    /// Whether a fork has come back to this state.
    pub fn accepts(&self, fork: &Self, has_rejected: bool) -> bool {
        let mut tables = self.tables.iter().zip(&fork.tables);
        fork.is_settled()
            && self.stack.len() == fork.stack.len()
            && self.awaited_results().eq(fork.awaited_results())
            && fork.places.is_exact()
            && self.audit.accepts(&fork.audit)
            && tables.all(|(table, forked)| table.accepts(forked, has_rejected))
    }

    /// Takes the rows and losses of an accepted fork, whose piece begins at `start`.
    pub fn absorb(&mut self, fork: &mut Self, start: &Place, outlet: &mut Outlet) -> Result<()> {
        let next_keys = Vec::from_iter(self.tables.iter().map(|table| table.next_key));
        let siblings = self.places.absorb(&mut fork.places);
        for (table, forked) in self.tables.iter_mut().zip(&mut fork.tables) {
            table.absorb(forked, &next_keys, siblings)?;
        }
        self.records += std::mem::take(&mut fork.records);
        (self.audit.losses).absorb(&fork.audit.losses, start);
        self.write_full(outlet)
    }

    /// Reads a window. If it says false, a record is waiting for its expressions, and the same
    /// window must be given again.
    pub fn read(&mut self, window: Window<'_>, outlet: &mut Outlet) -> Result<bool> {
        let (tape, actions) = (window.tape, self.actions.clone());
        loop {
            let found = window.matches.get(self.next_match);
            let at = found.map_or(tape.pause(), |found| found.at as usize);
            while let Some(top) = self.stack.last_mut() {
                if top.close == UNKNOWN {
                    top.close = tape.next_close(self.passed, top.depth);
                }
                if top.close >= at {
                    break;
                }
                let top = *top;
                self.check(window, top.close + 1)?;
                if !self.close(top, tape, outlet)? {
                    return Ok(false);
                }
            }
            let Some(found) = found else { break };
            self.check(window, at)?;
            let opened = self.open(&actions[found.path as usize], window, at, outlet);
            opened.or_else(|error| self.fail(error.in_input(tape.place(at))))?;
            self.next_match += 1;
        }
        self.check(window, usize::MAX)?;
        self.audit_until(tape, tape.pause(), outlet)?;
        self.end_window(tape);
        Ok(true)
    }

    /// Hears the violations before a token.
    #[inline]
    fn check(&mut self, window: Window<'_>, until: usize) -> Result<()> {
        while let Some(violation) = window.violations.get(self.next_violation)
            && violation.at < until
        {
            self.next_violation += 1;
            self.fail(violation.error.clone())?;
        }
        Ok(())
    }

    /// Looks for lost values before a token. It need be called only where the blame changes hands.
    fn audit_until(&mut self, tape: &Tape, until: usize, outlet: &Outlet) -> Result<()> {
        self.audit.read(tape, until, &outlet.source);
        let fault = self.audit.losses.fault.take();
        fault.map_or(Ok(()), |error| self.fail(error))
    }

    /// Blames the record that can be set aside, or else ends the source.
    #[cold]
    fn fail(&mut self, error: Error) -> Result<()> {
        match &mut self.unit {
            Some(unit) => _ = unit.fault.get_or_insert(error),
            None => return Err(error),
        }
        Ok(())
    }

    #[inline]
    fn open(
        &mut self,
        action: &Action,
        window: Window<'_>,
        at: usize,
        outlet: &Outlet,
    ) -> Result<()> {
        let tape = window.tape;
        let depth = tape.depth(at);
        let innermost = |table: &TableState| table.open_records().last().map(|it| it.depth);
        let (table, awaits) = match *action {
            Action::Record { table, entry } => {
                return self.open_record((table, entry), window, at, outlet);
            }
            Action::Computed(table) => {
                if self.latest[table] != Some(tape.ordinal(at)) {
                    self.await_close(Awaited::Stray(self.matched[table]), table, tape, at);
                }
                self.matched[table] += 1;
                return Ok(());
            }
            Action::Column {
                table,
                column,
                reach,
                ref take,
            } => {
                let state = &mut self.tables[table];
                let is_own = innermost(state).is_some_and(|record| reach.spans(record, depth));
                (
                    table,
                    is_own && state.take(tape, at, column, take, &mut self.places)?,
                )
            }
            Action::Attributes {
                table,
                reach,
                ref wanted,
            } => {
                let state = &mut self.tables[table];
                return match innermost(state).is_some_and(|record| reach.spans(record, depth)) {
                    true => state.take_attributes(tape, at, wanted),
                    false => Ok(()),
                };
            }
            Action::Child(table) => {
                let state = &mut self.tables[table];
                let is_own = innermost(state) == Some(depth - 1)
                    && self.last_record != Some(tape.ordinal(at));
                (table, is_own && state.take_child(tape, at)?)
            }
        };
        if awaits {
            self.await_close(Awaited::Capture, table, tape, at);
        }
        Ok(())
    }

    #[inline]
    fn await_close(&mut self, awaited: Awaited, table: usize, tape: &Tape, at: usize) {
        self.stack.push(Open {
            awaited,
            table,
            depth: tape.depth(at),
            start: Start::Token(at),
            close: tape.close_of(at),
        });
    }

    /// The key of the record that it starts from, which may be none, if a match at this depth is a record.
    #[inline]
    fn holder_of(&self, entry: &Entry, depth: u32) -> Option<Option<i64>> {
        let Some(parent) = entry.from else {
            return Some(None);
        };
        let (reach, open) = (Reach::of(&entry.path), self.tables[parent].open_records());
        let above = open.partition_point(|record| record.depth <= reach.anchor(depth));
        match open[..above].last() {
            Some(record) if reach.spans(record.depth, depth) => Some(Some(record.key)),
            // The document stands in for the parent of the outermost records.
            _ => (entry.is_top && reach.spans(0, depth)).then_some(None),
        }
    }

    fn open_record(
        &mut self,
        (table, entry): (usize, usize),
        window: Window<'_>,
        at: usize,
        outlet: &Outlet,
    ) -> Result<()> {
        let (tape, number, plan) = (window.tape, self.matched[table], &self.tables[table].plan);
        let (ordinal, depth) = (Some(tape.ordinal(at)), tape.depth(at));
        let holder = self.holder_of(&plan.entries[entry], depth);
        let Some(holder) = holder.filter(|_| self.latest[table] != ordinal) else {
            return Ok(());
        };
        self.latest[table] = ordinal;
        let parent = match plan.parent {
            Some(parent) if plan.entries[entry].from != plan.parent => {
                let open = self.tables[parent].open_records();
                open.iter().rfind(|it| it.depth < depth).map(|it| it.key)
            }
            _ => holder.filter(|_| plan.parent.is_some()),
        };
        if self.unit.is_none() && outlet.rejects_records() {
            self.audit_until(tape, at, outlet)?;
            self.mark();
            self.unit = Some(Unit {
                base: self.stack.len(),
                from: at,
                ..Unit::default()
            });
        }
        self.records += 1;
        self.last_record = Some(tape.ordinal(at));
        self.await_close(Awaited::Record(number), table, tape, at);
        let state = &mut self.tables[table];
        if let Some(&least) = window.keys.get(self.next_match) {
            state.next_key = state.next_key.max(least);
        }
        state.start_record(tape, at, parent, (entry, holder));
        state.take_tag(tape, at, &outlet.source.fields)?;
        if state.plan.is_automatic && state.take_own_text(tape, at)? {
            self.await_close(Awaited::Capture, table, tape, at);
        }
        for (column, take) in &self.tables[table].plan.clone().own {
            if self.tables[table].take(tape, at, *column, take, &mut self.places)? {
                self.await_close(Awaited::Capture, table, tape, at);
            }
        }
        Ok(())
    }

    /// Closes the top of the stack, unless it must wait for its expressions.
    #[inline]
    fn close(&mut self, open: Open, tape: &Tape, outlet: &mut Outlet) -> Result<bool> {
        let results = match (open.awaited, &mut self.computed[open.table]) {
            (Awaited::Record(number) | Awaited::Stray(number), Some(computed)) => {
                let Some(results) = computed.take(number) else {
                    return Ok(false);
                };
                Some(results)
            }
            _ => None,
        };
        self.stack.pop();
        self.passed = open.close;
        let state = &mut self.tables[open.table];
        let closed = match open.awaited {
            Awaited::Stray(_) => Ok(()),
            Awaited::Capture => state.end_capture(tape, open.close),
            Awaited::Record(_) => {
                let computed = results.map_or(Ok(()), |results| set_computed(state, results));
                let checked = computed.and_then(|()| state.check_record());
                checked.and(state.end_record(tape, open.close))
            }
        };
        let place = || match open.start {
            Start::Token(at) => tape.place(at),
            Start::Earlier(line, column) => Place::new(line, column),
            Start::Unneeded => tape.place(open.close),
        };
        closed.or_else(|error| self.fail(error.in_input(place())))?;
        match &self.unit {
            Some(unit) if unit.base == self.stack.len() => {
                self.end_unit(tape, open.close, outlet)?
            }
            None if outlet.source.line.is_none() => {
                outlet.write_if_full(&mut self.tables[open.table].sheet)?;
            }
            _ => {}
        }
        Ok(true)
    }

    fn end_unit(&mut self, tape: &Tape, close: usize, outlet: &mut Outlet) -> Result<()> {
        self.audit_until(tape, close + 1, outlet)?;
        let mut unit = self.unit.take().unwrap_or_default();
        let Some(fault) = unit.fault else {
            return self.write_full(outlet);
        };
        self.rewind();
        tape.raw(unit.from..close + 1, |part| unit.markup.extend(part));
        let place = unit.place.unwrap_or_else(|| tape.place(unit.from));
        outlet.reject(place, &String::from_utf8_lossy(&unit.markup), fault)
    }

    pub fn write_full(&mut self, outlet: &mut Outlet) -> Result<()> {
        (self.tables.iter_mut()).try_for_each(|table| outlet.write_if_full(&mut table.sheet))
    }

    fn end_window(&mut self, tape: &Tape) {
        self.audit.end_window(tape);
        if self.counts_places {
            self.places.end_window(tape);
        }
        self.tables
            .iter_mut()
            .for_each(|table| table.end_window(tape));
        let mut place_of = tape.places();
        for open in &mut self.stack {
            open.close = UNKNOWN;
            let Start::Token(at) = open.start else {
                continue;
            };
            let plan = &self.tables[open.table].plan;
            open.start = match open.awaited {
                Awaited::Record(_) if !plan.is_automatic && plan.computed.is_empty() => {
                    Start::Unneeded
                }
                _ => {
                    let place = place_of(at);
                    Start::Earlier(place.line, place.column)
                }
            };
        }
        if let Some(unit) = &mut self.unit {
            let from = std::mem::take(&mut unit.from);
            unit.place.get_or_insert_with(|| tape.place(from));
            tape.raw(from..tape.pause(), |part| unit.markup.extend(part));
        }
        (self.next_match, self.next_violation, self.passed) = (0, 0, 0);
    }
}

fn set_computed(state: &mut TableState, results: Results) -> Result<()> {
    let plan = state.plan.clone();
    for (&column, results) in plan.computed.iter().zip(results) {
        let values = values(results);
        for value in values.map_err(|error| state.in_column(column, error))? {
            state.set(column, Some(&value))?;
        }
    }
    Ok(())
}
