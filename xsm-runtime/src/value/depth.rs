//! Recursion whose depth the input or the query decides.

use super::budget::Standing;
use super::{Dialect, Origin};
use crate::stack::{self, ALLOWANCE, EXTRA_BYTES, Level};

/// Runs one level of a recursion, on a new stack if it has gone deep.
#[inline]
pub fn with_stack<T: Send>(level: impl FnOnce() -> T + Send) -> T {
    match Level::enter(ALLOWANCE) {
        Some(_level) => level(),
        None => on_new_stack(level),
    }
}

/// Does `work` in another thread, which stands in for this one.
#[cold]
#[inline(never)]
pub(crate) fn on_new_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    stand_in(&mut || result = work.take().map(|work| work()));
    result.expect("the work was done")
}

fn stand_in(work: &mut (dyn FnMut() + Send)) {
    let mut lent = Lent::default();
    lent.exchange();
    let (lent, is_xslt) = (Returning(&mut lent), Dialect::is_xslt());
    stack::on_new_stack(EXTRA_BYTES, || {
        lent.0.exchange();
        let (_lent, _dialect) = (Returning(lent.0), Dialect::enter(is_xslt));
        work();
        stack::empty_caches();
    });
}

/// The thread-local state of a run.
#[derive(Default)]
struct Lent {
    standing: Standing,
    origins: std::ops::Range<u64>,
}

impl Lent {
    fn exchange(&mut self) {
        self.standing.exchange();
        self.origins = Origin::draw_from(self.origins.clone());
    }
}

/// Undoes an exchange, also if a `rust:` function panics.
struct Returning<'a>(&'a mut Lent);

impl Drop for Returning<'_> {
    fn drop(&mut self) {
        self.0.exchange();
    }
}

#[cfg(test)]
mod tests;
