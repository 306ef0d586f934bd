//! A flag that ends a run, with the traits that `Options` has.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// What a caller sets to end a run. Two are equal if they are the same.
#[derive(Clone, Debug)]
pub struct StopFlag(pub Arc<AtomicBool>);

impl PartialEq for StopFlag {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for StopFlag {}
