//! Whether the machine that a thread is running is a stylesheet.
//!
//! XSLT differs from XQuery in what a repeated attribute does, and in the codes of a few errors. Both
//! come up only far from the machine, in any of its writers, so they ask here.

use std::cell::Cell;

thread_local! {
    static IS_XSLT: Cell<bool> = const { Cell::new(false) };
}

/// Puts back the dialect of before when it is dropped.
#[must_use]
pub(crate) struct Dialect(bool);

impl Dialect {
    pub fn enter(is_xslt: bool) -> Self {
        Self(IS_XSLT.replace(is_xslt))
    }

    pub fn is_xslt() -> bool {
        IS_XSLT.get()
    }

    /// The code that the dialect has for an error.
    pub fn code(in_xquery: &'static str, in_xslt: &'static str) -> &'static str {
        if Self::is_xslt() { in_xslt } else { in_xquery }
    }
}

impl Drop for Dialect {
    fn drop(&mut self) {
        IS_XSLT.set(self.0);
    }
}
