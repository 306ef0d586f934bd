//! A fold whose error counts only if its result is read.

use crate::operators::{Fold, FoldKind, Slot};
use crate::value::{Carry, Item, Sequence, Sink, catch};
use crate::{ErrorKind, Result};

/// Gives what another fold does, or else its first error, caught.
pub struct Guarded(Slot<dyn Fold + Send>);

impl Guarded {
    /// Having seen nothing.
    pub fn new(kind: &FoldKind) -> Self {
        Self(Slot::new(kind.start()))
    }

    #[inline]
    fn take(&mut self, add: impl FnOnce(&mut dyn Fold) -> Result<()>) -> Result<()> {
        if self.0.is_open()
            && let Err(error) = add(&mut *self.0.inner)
        {
            if error.kind() != ErrorKind::Dynamic {
                return Err(error);
            }
            self.0.fail(error);
        }
        Ok(())
    }
}

impl Sink for Guarded {
    fn item(&mut self, item: &Item) -> Result<()> {
        self.take(|fold| fold.item(item))
    }

    fn items(&mut self, items: &Sequence) -> Result<()> {
        self.take(|fold| fold.items(items))
    }
}

impl Fold for Guarded {
    fn finish(&mut self) -> Result<Sequence> {
        self.0.settle();
        let result = self.0.value().cloned();
        self.reset();
        result.or_else(catch)
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn suspend(&mut self) -> Result<Sequence> {
        let state = self.0.get().map(drop).and_then(|()| self.0.inner.suspend());
        self.reset();
        state.or_else(catch)
    }

    fn resume(&mut self, state: &Sequence) -> Result<()> {
        self.take(|fold| fold.resume(state.unless_caught()?))
    }
}

impl Carry for Guarded {
    fn follow(&mut self, first: &Self) -> bool {
        self.0.follow(&first.0)
    }

    fn accepts(&self, later: &Self) -> bool {
        self.0.accepts(&later.0)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.0.absorb(&mut later.0)
    }
}
