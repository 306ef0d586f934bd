//! The result of an operator, still packed.

use std::sync::OnceLock;

use super::storage::{Log, Sorted};
use crate::Result;
use crate::value::{Item, Packed, Packer, Sequence, SequenceBuilder, Sink};

/// Takes one item, and says whether to go on.
pub type EachItem<'a> = dyn FnMut(Packed<'_>) -> Result<bool> + 'a;

/// Items that can be read any number of times, and by any thread.
pub struct Rows {
    order: Order,
    packer: Packer,
    boxed: OnceLock<Sequence>,
}

/// Each row is one sequence.
pub(super) enum Order {
    Listed(Log),
    Sorted(Sorted),
}

impl Rows {
    pub(super) fn new(order: Order, packer: Packer) -> Self {
        Self {
            order,
            packer,
            boxed: OnceLock::new(),
        }
    }

    /// What [`Fold::close`](super::Fold::close) gives.
    pub(super) fn into_handle(self) -> Sequence {
        Item::opaque(self).into()
    }

    /// The rows that a fold has closed into.
    #[inline]
    pub fn of(handle: &Sequence) -> Result<&Self> {
        handle.as_opaque()
    }

    /// Calls `each` on every item, for as long as it gives `true`.
    pub fn for_each(&self, each: &mut EachItem<'_>) -> Result<()> {
        let mut each_in = |row: &[u8]| self.packer.packed(row).for_each(each);
        match &self.order {
            Order::Listed(log) => log.for_each(|_, row| each_in(row)),
            Order::Sorted(sorted) => sorted.for_each(|_, row| each_in(row)),
        }
    }

    /// Gives the items to a sink.
    pub fn feed(&self, sink: &mut (impl Sink + ?Sized)) -> Result<()> {
        self.for_each(&mut |item| sink.packed(item).map(|()| !sink.is_decided()))
    }

    /// The items, which are boxed only the first time.
    pub fn sequence(&self) -> Result<&Sequence> {
        if let Some(items) = self.boxed.get() {
            return Ok(items);
        }
        let mut items = SequenceBuilder::default();
        self.for_each(&mut |item| items.try_append(item.sequence()).map(|()| true))?;
        Ok(self.boxed.get_or_init(|| items.take()))
    }
}
