//! Gives a deep recursion its stack, by going on in a new thread while the old one waits.
//!
//! Safe Rust cannot ask how much stack is left. So the outermost level of a recursion sets a *floor*
//! some way below itself, and a level that starts under the floor moves to a thread of known size.

use std::cell::{Cell, RefCell};
use std::thread;

/// What a recursion may take of a stack of unknown size. Windows gives a main thread twice this.
pub const ALLOWANCE: usize = 512 << 10;

/// The stack of each further thread. Only the part that is used takes memory.
pub const EXTRA_BYTES: usize = 32 << 20;

/// What is left under the floor of a known stack, for one level of any recursion, unoptimized.
const RESERVE: usize = 1 << 20;

const NO_FLOOR: usize = 0;

type Emptier = fn();

thread_local! {
    static FLOOR: Cell<usize> = const { Cell::new(NO_FLOOR) };
    static MOVES: Cell<u32> = const { Cell::new(0) };
    /// Present in a thread that only lends its stack.
    static CACHES: RefCell<Option<Vec<Emptier>>> = const { RefCell::new(None) };
}

#[inline(always)]
fn here() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

/// A level of a recursion that fits on this thread's stack.
pub struct Level {
    outer_floor: usize,
}

impl Level {
    /// `None` if the recursion has used up its room. If it starts here, that is `allowance` bytes.
    #[inline(always)]
    #[must_use]
    pub fn enter(allowance: usize) -> Option<Self> {
        let (outer_floor, here) = (FLOOR.get(), here());
        if outer_floor == NO_FLOOR {
            FLOOR.set(here.saturating_sub(allowance));
        }
        (here >= outer_floor).then(|| Self { outer_floor })
    }

    /// Lets recursions use a stack that is known to have `bytes` left, while the result lives.
    #[must_use]
    pub fn with_bytes_left(bytes: usize) -> Self {
        let room = bytes.saturating_sub(RESERVE).max(bytes / 4);
        Self {
            outer_floor: FLOOR.replace(here().saturating_sub(room)),
        }
    }
}

impl Drop for Level {
    #[inline(always)]
    fn drop(&mut self) {
        FLOOR.set(self.outer_floor);
    }
}

/// Does `work` on a new stack of so many bytes, or on this one if no thread can be had.
#[cold]
pub fn on_new_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    let mut once = || result = work.take().map(|work| work());
    if !try_in_thread(bytes, &mut once) {
        once();
    }
    result.expect("the work was done on one thread or the other")
}

fn try_in_thread(bytes: usize, work: &mut (dyn FnMut() + Send)) -> bool {
    MOVES.set(MOVES.get().wrapping_add(1));
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(bytes);
        let started = builder.spawn_scoped(scope, || {
            let _level = Level::with_bytes_left(bytes);
            CACHES.set(Some(Vec::new()));
            work();
        });
        let ended = started.map(|thread| thread.join().map_err(std::panic::resume_unwind));
        ended.is_ok()
    })
}

/// How often this thread has had work done on a new stack. The count wraps around.
pub(crate) fn moves() -> u32 {
    MOVES.get()
}

/// Notes how to empty a thread-local cache whose contents are charged to the budget. A thread that
/// lends its stack must do that before it hands the budget back.
pub(crate) fn note_cache(empty: Emptier) {
    CACHES.with_borrow_mut(|caches| caches.iter_mut().for_each(|it| it.push(empty)));
}

/// Empties the caches that were noted.
pub(crate) fn empty_caches() {
    let caches = CACHES.try_with(|caches| caches.borrow_mut().as_mut().map(std::mem::take));
    for empty in caches.ok().flatten().unwrap_or_default() {
        empty();
    }
}
