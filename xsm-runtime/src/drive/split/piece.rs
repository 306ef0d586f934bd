//! One piece of the input, read by copies of the scanner, the machine and the ports.

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::seams::Records;
use super::{Section, Source, window_edge};
use crate::Result;
use crate::drive::driver::{Driver, read_tape};
use crate::drive::main_path::{DocumentMisses, MainPathWatch};
use crate::drive::{Machine, sibling};
use crate::ports::Ports;
use crate::scan::{Scanner, Scratch};
use crate::value::budget::{Budget, Charge, Entered};
use crate::value::{Origin, Role};

/// The most that a piece may write and hold. One that needs more is left to the main thread.
const MOST_BYTES: u64 = 16 << 20;

/// What the pieces after one fork have in common.
pub struct Fork {
    pub records: Records,
    pub roles: Vec<(usize, Role)>,
    /// The seam of the fork.
    pub start: u64,
    pub piece_bytes: usize,
    pub first_ordinal: u64,
    /// How many elements are open at the fork.
    pub depth: usize,
    /// Set when no further piece will count.
    pub is_abandoned: AtomicBool,
}

/// It is used for one piece after another, since each that counts leaves it as it was forked.
pub struct Piece {
    scanner: Scanner,
    machine: Box<dyn Machine>,
    ports: Ports,
    watch: MainPathWatch,
    misses: Option<DocumentMisses>,
    budget: Budget,
    /// The most that it may write and hold.
    allowance: u64,
    number: u64,
    origins: Range<u64>,
    /// What it has read, if nothing went wrong.
    range: Option<Range<u64>>,
    output: Vec<u8>,
    /// What the machine holds as copies, before it reads anything.
    copied_bytes: u64,
    /// What the machine has charged for this piece.
    charged: i64,
    /// For the output and all else that is measured.
    charge: Charge,
    /// Last, so that all the others are dropped within it.
    farewell: Option<Entered>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.farewell = Some(self.budget.enter(0));
    }
}

impl Piece {
    pub fn fork(driver: &Driver, first: &mut dyn Machine, fork: &Fork) -> Option<Self> {
        let _entered = driver.budget.enter(0);
        let (scanner, ports) = (driver.scanner.fork()?, driver.ports.fork()?);
        // All pieces together take at most half of the limit.
        let share = driver.budget.limit() / 2 / (driver.threads * super::PIECES_AHEAD) as u64;
        let allowance = share.min(MOST_BYTES);
        let machine = sibling::fork(first, &fork.roles, fork.depth)?;
        Some(Self {
            scanner,
            copied_bytes: machine.held_bytes() as u64,
            machine,
            ports,
            budget: driver.budget.with_allowance(allowance),
            allowance,
            watch: driver.watch.clone(),
            misses: driver.misses.as_ref().map(|_| DocumentMisses::default()),
            number: 0,
            origins: 0..0,
            range: None,
            output: Vec::new(),
            charged: 0,
            charge: Charge::default(),
            farewell: None,
        })
    }

    /// Says which piece is next. The calls must be in order, as constructed nodes then are.
    pub fn assign(mut self: Box<Self>, number: u64) -> Box<Self> {
        (self.number, self.origins) = (number, Origin::reserve());
        self
    }

    pub fn run(&mut self, fork: &Fork, source: &dyn Source, scratch: &mut Scratch) {
        self.scanner.swap_scratch(scratch);
        Origin::draw_from(self.origins.clone());
        self.scanner.start_range(fork.first_ordinal, self.number);
        self.output.clear();
        self.charged = 0;
        self.range = self.read_between_seams(fork, source);
        self.scanner.swap_scratch(scratch);
    }

    fn read_between_seams(&mut self, fork: &Fork, source: &dyn Source) -> Option<Range<u64>> {
        let mark = |number: u64| fork.start + number * fork.piece_bytes as u64;
        let seam = |from| {
            (!fork.is_abandoned.load(Ordering::Relaxed)).then_some(())?;
            fork.records.seam(source, from, 2 * fork.piece_bytes)
        };
        let start = match self.number {
            0 => fork.start,
            number => seam(mark(number))?,
        };
        // Reading comes before the second search, which is long where the records have ended.
        let next = mark(self.number + 1).max(start);
        let edge = window_edge(next, fork.piece_bytes).max(start);
        self.read(fork, source, start..edge)?;
        let end = seam(next)?;
        self.read(fork, source, edge..end)?;
        Some(start..end)
    }

    fn read(&mut self, fork: &Fork, source: &dyn Source, range: Range<u64>) -> Option<()> {
        let mut section = Section::new(source, range);
        while self.scanner.read_from(&mut section).ok()? > 0 {
            while let Some(tape) = self.scanner.next_tape().ok()? {
                (tape.least_depth >= fork.depth).then_some(())?;
                match &mut self.misses {
                    Some(misses) => misses.observe(tape, &mut self.watch),
                    None => self.watch.observe(tape),
                }
                self.charged += read_tape(
                    &self.scanner,
                    &mut *self.machine,
                    &mut self.ports,
                    &self.budget,
                )
                .ok()?;
                self.ports.markup.write_ready(&mut self.output).ok()?;
                let held = (self.machine.held_bytes() + self.ports.held_bytes()) as u64;
                let pending = self.output.len() + self.ports.rows.ready_bytes();
                let _entered = self.budget.enter(0);
                (self.charge).set(held.saturating_sub(self.copied_bytes) as usize + pending);
                let is_small = self.held_bytes() <= self.allowance;
                (is_small && !fork.is_abandoned.load(Ordering::Relaxed)).then_some(())?;
            }
        }
        section.range.is_empty().then_some(())
    }

    fn held_bytes(&self) -> u64 {
        (self.charge.bytes() as u64).saturating_add_signed(self.charged)
    }

    /// Has the main thread take over from this piece, and gives its end. It does nothing unless
    /// the piece starts at `offset`, and the outcome is exactly that of reading it there.
    pub fn join(
        &mut self,
        driver: &mut Driver,
        machine: &mut dyn Machine,
        fork: &Fork,
        offset: u64,
        out: &mut dyn Write,
    ) -> Result<Option<u64>> {
        let Some(range) = self.range.take().filter(|range| range.start == offset) else {
            return Ok(None);
        };
        let uncharged = (machine.held_bytes() + driver.ports.held_bytes()) as u64;
        let held = driver.budget.held() + uncharged;
        let _entered = driver.budget.enter(uncharged);
        let fits = sibling::can_join(machine, &mut *self.machine, &fork.roles)?
            && sibling::has_room(held, self.held_bytes(), driver.budget.limit())
            && driver.scanner.is_matched_by(&self.scanner)
            && driver.ports.accepts(&self.ports)
            && driver.watch == self.watch;
        if !fits {
            return Ok(None);
        }
        sibling::join(machine, &mut *self.machine, &fork.roles)?;
        if let Some((misses, later)) = driver.misses.as_mut().zip(self.misses.as_mut()) {
            misses.absorb(std::mem::take(later));
        }
        let start = driver.scanner.pass(&mut self.scanner);
        driver
            .ports
            .absorb(&mut self.ports, &start, &self.output, out)?;
        out.flush()?;
        driver.bytes_read += range.end - range.start;
        driver.peak_held_bytes = driver.peak_held_bytes.max(held);
        self.charge.set(0);
        driver.pieces += 1;
        Ok(Some(range.end))
    }
}
