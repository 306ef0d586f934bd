//! Whole inputs on another thread.
//!
//! A branch is a piece that starts and ends between two inputs, so it needs no guessed seam, and is
//! a driver of its own. As with any piece, it counts only if all before it have counted and it has
//! left the machine and the ports as they were forked. Otherwise the main thread reads its inputs.

use std::io::{BufRead, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::collection::Collection;
use super::driver::uncharged;
use super::{Driver, Machine, sibling};
use crate::value::budget::Entered;
use crate::value::{Origin, Role};
use crate::{Place, Result};

/// More ordinals than a branch is likely to have tokens.
const ORDINALS: u64 = 1 << 36;

/// Copies of a driver and its machine, for some of the inputs that are still to come.
pub struct Branch {
    driver: Driver,
    machine: Box<dyn Machine>,
    roles: Vec<(usize, Role)>,
    ordinals: Range<u64>,
    origins: Range<u64>,
    /// Last, so that all the others are dropped within it.
    farewell: Option<Entered>,
}

/// What the driver of a branch may not pass.
pub(super) struct Leash {
    allowance: u64,
    /// What its machine has charged.
    charged: i64,
    is_abandoned: Arc<AtomicBool>,
}

impl Leash {
    /// Notes the growth in one window, and says whether the branch may go on.
    pub fn allows(&mut self, growth: i64, uncharged: u64) -> bool {
        self.charged += growth;
        uncharged.saturating_add_signed(self.charged) <= self.allowance
            && !self.is_abandoned.load(Ordering::Relaxed)
    }
}

impl Drop for Branch {
    fn drop(&mut self) {
        self.farewell = Some(self.driver.budget.enter(0));
    }
}

impl Branch {
    /// Readies the calling thread to read the branch's inputs.
    pub fn enter(&mut self) -> (&mut Driver, &mut Box<dyn Machine>) {
        Origin::draw_from(self.origins.clone());
        (&mut self.driver, &mut self.machine)
    }

    /// The most that it may hold.
    #[must_use]
    pub fn allowance(&self) -> u64 {
        self.driver.leash.as_ref().map_or(0, |it| it.allowance)
    }
}

impl Driver {
    /// Whether a branch is likely to count although no input has been read. Most output methods
    /// write the first item differently, and the first use of a global changes a machine.
    pub fn can_branch_at_once(
        &mut self,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<bool> {
        self.unless_stopped(|driver| driver.open_collection(machine, out))?;
        let roles = machine.roles().unwrap_or_default();
        let has_globals = roles.iter().filter(|it| it.1 == Role::Compared).count() > 1;
        Ok(self.ports.markup.is_settled() && !(machine.reads_collection() && has_globals))
    }

    /// Forks between two inputs, if the query allows that. It is one of `count` at a time, which
    /// together take at most half of the limit. It fails soon after it `is_abandoned`.
    pub fn branch(
        &mut self,
        machine: &mut dyn Machine,
        count: usize,
        is_abandoned: &Arc<AtomicBool>,
        out: &mut dyn Write,
    ) -> Result<Option<Branch>> {
        self.unless_stopped(|driver| {
            driver.open_collection(machine, out)?;
            driver.ports.markup.write_ready(out)
        })?;
        let leash = Leash {
            allowance: self.budget.limit() / 2 / count as u64,
            charged: 0,
            is_abandoned: is_abandoned.clone(),
        };
        Ok(self.fork(machine, leash))
    }

    fn fork(&mut self, first: &mut dyn Machine, leash: Leash) -> Option<Branch> {
        let _entered = self.budget.enter(0);
        let (machine, roles) = if self.collection == Collection::None {
            // Nothing lasts from one document to the next. Copying only saves computing globals.
            let mut copied = first.roles().unwrap_or_default();
            copied.retain(|it| it.1 == Role::Compared);
            let machine = sibling::fork(first, &copied, 0).or_else(|| first.sibling())?;
            (machine, Vec::new())
        } else {
            let roles = first.roles()?;
            (sibling::fork(first, &roles, 0)?, roles)
        };
        let start = self.reserved_ordinals.max(self.scanner.next_ordinal());
        self.reserved_ordinals = start.checked_add(ORDINALS)?;
        let budget = self.budget.with_allowance(leash.allowance);
        let options = self.options.clone().threads(1);
        let mut driver = Self::within(budget, &*machine, &options, self.ports.fork()?);
        driver.scanner.count_from(start);
        (driver.collection, driver.leash) = (self.collection, Some(leash));
        Some(Branch {
            driver,
            machine,
            roles,
            ordinals: start..self.reserved_ordinals,
            origins: Origin::reserve(),
            farewell: None,
        })
    }

    /// Takes over from the oldest branch, which has read its inputs and has `written` their results.
    /// It does nothing, and says false, unless the outcome is exactly that of reading them here.
    pub fn absorb(
        &mut self,
        machine: &mut dyn Machine,
        branch: &mut Branch,
        written: &mut dyn BufRead,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let mut counts = false;
        self.unless_stopped(|driver| {
            counts = driver.join(machine, branch, out)?;
            while counts && let bytes @ [_, ..] = written.fill_buf()? {
                let length = bytes.len();
                (driver.ports.markup).pass(&mut branch.driver.ports.markup, bytes, out)?;
                written.consume(length);
            }
            Ok(())
        })?;
        Ok(counts)
    }

    fn join(
        &mut self,
        machine: &mut dyn Machine,
        branch: &mut Branch,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let (later, next_ordinal) = (&mut *branch.machine, branch.driver.scanner.next_ordinal());
        let charged = branch.driver.leash.as_ref().map_or(0, |it| it.charged);
        let absorbed = uncharged(later, &branch.driver.ports).saturating_add_signed(charged);
        let uncharged = uncharged(machine, &self.ports);
        let held = self.budget.held() + uncharged;
        let _entered = self.budget.enter(uncharged);
        let fits = sibling::can_join(machine, later, &branch.roles)?
            && sibling::has_room(held, absorbed, self.budget.limit())
            && self.ports.accepts(&branch.driver.ports)
            && next_ordinal <= branch.ordinals.end;
        if !fits {
            return Ok(false);
        }
        sibling::join(machine, later, &branch.roles)?;
        let later = &mut branch.driver;
        if let Some((misses, later)) = self.misses.as_mut().zip(later.misses.take()) {
            misses.absorb(later);
        }
        self.scanner.count_from(next_ordinal);
        (self.ports).absorb(&mut later.ports, &Place::new(1, 1), &[], out)?;
        self.bytes_read += later.bytes_read;
        self.peak_held_bytes = self.peak_held_bytes.max(held).max(later.peak_held_bytes);
        self.pieces += 1;
        Ok(true)
    }
}
