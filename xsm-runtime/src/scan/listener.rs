//! The caller's function for warnings, with the traits that `Options` has.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// Is told of warnings.
pub struct Listener(AssertUnwindSafe<Arc<Tell>>);

type Tell = dyn Fn(&str) + Send + Sync;

impl Listener {
    pub(super) fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(AssertUnwindSafe(Arc::new(listener)))
    }

    /// Gives it one.
    pub fn tell(&self, warning: &str) {
        (self.0.0)(warning);
    }
}

impl Clone for Listener {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl PartialEq for Listener {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Listener {}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}
