//! A loop over nodes that may lie within each other, with a machine for each one that is undecided.
//!
//! A machine starts at its node's first token and reads ahead at once, until its result is complete
//! or the window ends. So one that is ruled out by its tag, or by its first child, is gone before the
//! next node starts, and only those of a few open elements outlive a window. Each holds just what its
//! own result still needs.
//!
//! Every result has a *place*. At the end of a window, those are released that come before the
//! earliest place that a live machine can still give.

use super::{Machine, Placing};
use crate::operators::{Fold, Merge};
use crate::ports::{Ports, RowTarget};
use crate::scan::{Kind, Tape};
use crate::value::{Carry, Field, Item, Map, NodeTest, Sequence, budget, passes};
use crate::{Error, Result};

/// The machine of one node.
struct Round {
    machine: Box<dyn Machine>,
    start: i64,
    depth: u32,
    /// No result that is still to come is before this. `None` stands for the end of the window.
    floor: Option<i64>,
    /// While it is `None`, how many of the steps the open elements below its node have passed.
    steps_passed: usize,
    /// For [`Placing::AtStart`].
    results: Vec<Item>,
}

#[derive(Default)]
struct Collected(Vec<Item>);

impl RowTarget for Collected {
    fn row(&mut self, port: usize, _: &[Field<'_>]) -> Result<()> {
        self.item(port, &Map::default().into())
    }

    fn item(&mut self, _: usize, item: &Item) -> Result<()> {
        self.0.push(item.clone());
        budget::check(size_of_val(&*self.0))
    }
}

/// The machines of the nodes that are undecided, and the results that wait for them.
pub struct Nest {
    make: Box<dyn Fn() -> Box<dyn Machine> + Send>,
    placing: Placing,
    /// The outermost first.
    live: Vec<Round>,
    idle: Vec<Box<dyn Machine>>,
    /// Whether the live machines have yet to read the current tape.
    is_behind: bool,
    ports: Ports,
    waiting: Merge,
    /// The earliest error, and its place.
    fault: Option<(i64, Error)>,
}

impl Nest {
    /// `make` gives a machine that [reads one node](Machine::read_node).
    pub fn new(placing: Placing, make: impl Fn() -> Box<dyn Machine> + Send + 'static) -> Self {
        Self {
            make: Box::new(make),
            placing,
            live: Vec::new(),
            idle: Vec::new(),
            is_behind: false,
            ports: Ports::for_rows(Collected::default()),
            waiting: Merge::new(),
            fault: None,
        }
    }

    /// Starts on the node that begins at this token.
    pub fn begin(&mut self, tape: &Tape, at: usize) {
        self.catch_up_with(tape);
        let start = tape.ordinal(at).cast_signed();
        if self.fault.as_ref().is_some_and(|(place, _)| *place < start) {
            return;
        }
        let has_steps = matches!(&self.placing, Placing::Given(steps) if !steps.is_empty());
        let round = Round {
            machine: self.idle.pop().unwrap_or_else(&self.make),
            start,
            depth: tape.depth(at),
            floor: (!has_steps).then_some(start),
            steps_passed: 0,
            results: Vec::new(),
        };
        self.run(round, tape, at, at + 1);
    }

    /// Notes the end of a window.
    pub fn pause(&mut self, tape: &Tape, _: usize) {
        self.catch_up_with(tape);
        self.is_behind = true;
    }

    /// Notes that no more nodes will come, and that all have ended.
    pub fn end(&mut self, tape: &Tape, _: usize) {
        self.catch_up_with(tape);
    }

    /// Gives `read` the results that are now due, and then raises the error that follows them.
    pub fn drain(&mut self, read: impl FnOnce(&Sequence) -> Result<()>) -> Result<()> {
        let floors = self.live.iter().filter_map(|round| round.floor);
        let floor = floors.filter(|_| self.placing != Placing::Free).min();
        let floor = floor.unwrap_or(i64::MAX);
        let fault = self.fault.take_if(|(place, _)| *place < floor);
        let end = fault.as_ref().map_or(floor, |(place, _)| place + 1);
        read(&self.waiting.take_before(end)?)?;
        fault.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Forgets everything, for a reader that has no use for it.
    pub fn discard(&mut self) {
        self.reset();
    }

    /// Makes it as new.
    pub fn reset(&mut self) {
        self.live.clear();
        self.waiting.reset();
        self.fault = None;
    }

    /// About how much memory its machines hold that is not charged to the budget.
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        let held = |round: &Round| round.machine.held_bytes() + size_of_val(&*round.results);
        self.live.iter().map(held).sum()
    }

    fn catch_up_with(&mut self, tape: &Tape) {
        if std::mem::take(&mut self.is_behind) {
            for round in std::mem::take(&mut self.live) {
                self.run(round, tape, 0, 0);
            }
        }
    }

    /// Has a machine read from `at`. The content of its node goes on at `inside`.
    fn run(&mut self, mut round: Round, tape: &Tape, at: usize, inside: usize) {
        self.ports.matches.clear();
        let outcome = round.machine.read_node(tape, at, &mut self.ports);
        let is_complete = !matches!(outcome, Ok(false));
        let taken = self.take_results(&mut round, is_complete);
        match outcome.and(taken) {
            Err(error) => {
                let place = round.floor.unwrap_or(round.start);
                if self.fault.as_ref().is_none_or(|(first, _)| place < *first) {
                    self.fault = Some((place, error));
                }
            }
            Ok(()) if is_complete => self.idle.push(round.machine),
            Ok(()) => {
                if let (Placing::Given(steps), None) = (&self.placing, round.floor) {
                    round.look_for(steps, tape, inside);
                }
                self.live.push(round);
            }
        }
    }

    fn take_results(&mut self, round: &mut Round, is_complete: bool) -> Result<()> {
        let Some(Collected(results)) = self.ports.rows.target_mut() else {
            return Ok(());
        };
        if let Placing::Given(_) = self.placing {
            return results.drain(..).try_for_each(|tuple| {
                let (place, value) = Merge::split(&tuple)?;
                round.floor = Some(place);
                self.waiting.insert(place, value.clone())
            });
        }
        round.results.append(results);
        let is_due = is_complete || self.placing == Placing::Free;
        if is_due && !round.results.is_empty() {
            (self.waiting).insert(round.start, round.results.drain(..).collect())?;
        }
        Ok(())
    }
}

impl Round {
    /// Finds the first node that the steps reach, if it starts in the rest of this window.
    fn look_for(&mut self, steps: &[NodeTest], tape: &Tape, from: usize) {
        for at in from..tape.pause() {
            let Some(level) = tape.depth(at).checked_sub(self.depth + 1) else {
                return;
            };
            let level = level as usize;
            if level > self.steps_passed {
                continue;
            }
            let is_close = tape.kind(at) == Kind::Close;
            self.steps_passed = level + usize::from(!is_close && passes(tape, at, &steps[level]));
            if self.steps_passed == steps.len() {
                self.floor = Some(tape.ordinal(at).cast_signed());
                return;
            }
        }
    }
}

/// An input can be cut only where nothing is undecided.
impl Carry for Nest {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.reset();
        self.is_same(first)
    }

    fn is_same(&self, copy: &Self) -> bool {
        let is_idle = |it: &Self| it.live.is_empty() && it.waiting.is_empty() && it.fault.is_none();
        is_idle(self) && is_idle(copy)
    }
}
