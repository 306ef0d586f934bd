//! The one account of the memory that a run holds.
//!
//! Whatever can grow owns a [`Charge`], which pays into the account as it grows and is refunded when
//! it is dropped. A value that many share is so counted once, for just as long as it lives.
//!
//! Values are made far from any run, so a thread *enters* a budget, and charges then go to a
//! thread-local figure. Making a value cannot fail. What loops or multiplies checks the figure.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use crate::scan::StopFlag;
use crate::{Error, ErrorKind, Result};

/// What the allocator and an `Arc` add to a block.
pub(crate) const ALLOCATION: usize = 32;

/// Far from overflow, whatever is charged or refunded.
const UNLIMITED: i64 = i64::MAX / 4;

/// Less than this is not worth a file.
const LEAST_SPILLED: usize = 64 << 10;

/// The clock is read once for so many steps.
const STEPS_UNTIMED: u32 = 256;

thread_local! {
static STEPS_LEFT: Cell<u32> = const { Cell::new(0) };
    /// The bytes that this thread may still take.
    static ROOM: Cell<i64> = const { Cell::new(UNLIMITED) };
    /// The most that an operator may keep in memory, however much room there is.
    static MOST_KEPT: Cell<usize> = const { Cell::new(usize::MAX) };
    static ENTERED: RefCell<Option<Budget>> = const { RefCell::new(None) };
}

/// A limit on memory, and what is held against it. Clones share both.
#[derive(Clone)]
pub struct Budget {
    account: Arc<Account>,
    /// Set for another thread's piece, which may take only this much more, and may not spill.
    allowance: Option<u64>,
}

struct Account {
    limit: u64,
    held: AtomicI64,
    spill_folder: Option<PathBuf>,
    most_kept: usize,
    /// When the run started, and how long it may take.
    time_limit: Option<(Instant, Duration)>,
    stop_flag: Option<StopFlag>,
}

impl Budget {
    /// With a folder, operators go on there when room is short, or they keep over `most_kept` bytes.
    #[must_use]
    pub fn new(limit: u64, spill_folder: Option<&Path>, most_kept: usize) -> Self {
        Self::timed(limit, spill_folder, most_kept, None, None)
    }

    /// The same, for a run that may take only so long from now, and stops once a flag is set.
    #[must_use]
    pub fn timed(
        limit: u64,
        spill_folder: Option<&Path>,
        most_kept: usize,
        time: Option<Duration>,
        stop_flag: Option<StopFlag>,
    ) -> Self {
        let account = Account {
            limit,
            held: AtomicI64::new(0),
            spill_folder: spill_folder.map(Path::to_owned),
            most_kept,
            time_limit: time.map(|time| (Instant::now(), time)),
            stop_flag,
        };
        Self {
            account: Arc::new(account),
            allowance: None,
        }
    }

    /// The same account, for a thread that may take this much more each time that it enters.
    #[must_use]
    pub fn with_allowance(&self, bytes: u64) -> Self {
        Self {
            account: Arc::clone(&self.account),
            allowance: Some(bytes),
        }
    }

    /// The most that may be held.
    #[must_use]
    pub fn limit(&self) -> u64 {
        self.account.limit
    }

    /// What was charged by the threads that have left.
    #[must_use]
    pub fn held(&self) -> u64 {
        self.account.held.load(Ordering::Relaxed).max(0) as u64
    }

    /// The error for passing the limit.
    #[cold]
    #[must_use]
    pub fn exceeded(&self) -> Error {
        Error::memory_limit(self.limit(), self.account.spill_folder.is_some())
    }

    /// Fails if the run has had its time.
    pub(crate) fn check_time(&self) -> Result<()> {
        if (self.account.stop_flag.as_ref()).is_some_and(|it| it.0.load(Ordering::Relaxed)) {
            // Of this kind, it is no input's fault, and nothing goes on past it.
            return Err(std::io::Error::other("the caller has stopped").into());
        }
        match self.account.time_limit {
            Some((start, limit)) if start.elapsed() > limit => {
                let message = format!(
                    "the run takes longer than the limit of {limit:?}; raise it with `Options::time_limit`"
                );
                Err(Error::new(ErrorKind::Limit, message))
            }
            _ => Ok(()),
        }
    }

    /// Has this thread charge here until the result is dropped. `uncharged` bytes are held besides.
    pub fn enter(&self, uncharged: u64) -> Entered {
        let free = (self.limit()).saturating_sub(self.held().saturating_add(uncharged));
        let room = free.min(self.allowance.unwrap_or(u64::MAX));
        let room = room.min(UNLIMITED as u64) as i64;
        Entered {
            first_room: room,
            outer_room: ROOM.replace(room),
            outer_most_kept: MOST_KEPT.replace(self.account.most_kept),
            outer: ENTERED.replace(Some(self.clone())),
        }
    }
}

/// A thread's stay in a budget.
#[must_use]
pub struct Entered {
    first_room: i64,
    outer_room: i64,
    outer_most_kept: usize,
    outer: Option<Budget>,
}

impl Entered {
    /// How much more is held than when the thread entered.
    #[must_use]
    pub fn growth(&self) -> i64 {
        self.first_room - ROOM.get()
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(budget) = ENTERED.replace(self.outer.take()) {
            (budget.account.held).fetch_add(self.growth(), Ordering::Relaxed);
        }
        ROOM.set(self.outer_room);
        MOST_KEPT.set(self.outer_most_kept);
    }
}

/// Where a thread stands in its budget, for another thread to take over.
pub(super) struct Standing {
    room: i64,
    most_kept: usize,
    entered: Option<Budget>,
}

impl Default for Standing {
    fn default() -> Self {
        Self {
            room: UNLIMITED,
            most_kept: usize::MAX,
            entered: None,
        }
    }
}

impl Standing {
    /// Swaps it with that of this thread.
    pub fn exchange(&mut self) {
        self.room = ROOM.replace(self.room);
        self.most_kept = MOST_KEPT.replace(self.most_kept);
        // A deep value may be dropped while its thread ends.
        _ = ENTERED.try_with(|it| std::mem::swap(&mut *it.borrow_mut(), &mut self.entered));
    }
}

/// Charges bytes that the caller will [`refund`].
#[inline]
pub(crate) fn charge(bytes: usize) {
    ROOM.set(ROOM.get().wrapping_sub(bytes as i64));
}

#[inline]
pub(crate) fn refund(bytes: usize) {
    ROOM.set(ROOM.get().wrapping_add(bytes as i64));
}

/// The bytes that are left.
#[inline]
pub(crate) fn room() -> usize {
    usize::try_from(ROOM.get().max(0)).unwrap_or(usize::MAX)
}

/// Fails unless `more` bytes fit beside all that is charged.
#[inline]
pub(crate) fn check(more: usize) -> Result<()> {
    if ROOM.get() < (more as u64).min(UNLIMITED as u64) as i64 {
        return refuse();
    }
    Ok(())
}

#[cold]
fn refuse() -> Result<()> {
    ENTERED.with_borrow(|budget| budget.as_ref().map_or(Ok(()), |it| Err(it.exceeded())))
}

/// Counts a step of a loop that the input does not bound, and fails once the run has had its time.
#[inline]
pub fn tick() -> Result<()> {
    match STEPS_LEFT.get().checked_sub(1) {
        Some(left) => {
            STEPS_LEFT.set(left);
            Ok(())
        }
        None => read_clock(),
    }
}

#[cold]
fn read_clock() -> Result<()> {
    STEPS_LEFT.set(STEPS_UNTIMED);
    ENTERED.with_borrow(|budget| budget.as_ref().map_or(Ok(()), Budget::check_time))
}

/// Whether an operator that keeps so many bytes should move them to a file.
///
/// It should once they are more than is left. So the first takes at most half of the limit, and
/// the next half of the rest, and none has to be asked to give memory back.
#[inline]
pub(crate) fn should_spill(kept: usize) -> bool {
    (kept > MOST_KEPT.get() || kept > room().max(LEAST_SPILLED)) && spill_folder(|_| ()).is_some()
}

/// Gives `use_folder` the folder for temporary files, if this thread may spill.
pub(crate) fn spill_folder<T>(use_folder: impl FnOnce(&Path) -> T) -> Option<T> {
    ENTERED.with_borrow(|budget| {
        let budget = budget.as_ref().filter(|it| it.allowance.is_none())?;
        budget.account.spill_folder.as_deref().map(use_folder)
    })
}

/// Bytes that are charged for as long as this lives.
#[derive(Default)]
pub struct Charge(usize);

impl Charge {
    /// Charges so many bytes, whether or not they fit.
    #[inline]
    #[must_use]
    pub fn new(bytes: usize) -> Self {
        charge(bytes);
        Self(bytes)
    }

    /// How much it is.
    #[inline]
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.0
    }

    /// Changes it, whether or not that fits.
    #[inline]
    pub fn set(&mut self, bytes: usize) {
        charge(bytes);
        refund(std::mem::replace(&mut self.0, bytes));
    }

    /// Changes it, and fails if the limit is then passed.
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        self.set(bytes);
        check(0)
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        refund(self.0);
    }
}
