//! Builds sequences from their parts.

use std::sync::Arc;

use super::{Items, Sequence, check_length};
use crate::Result;
use crate::value::Item;
use crate::value::budget::{self, ALLOCATION, Charge};

/// The longest list whose allocation a builder uses again.
const MOST_REUSED: usize = 256;

/// Items, and the charge for the room that they have.
#[derive(Default)]
pub(super) struct List {
    pub items: Vec<Item>,
    charge: Charge,
}

impl List {
    pub fn new(items: Vec<Item>) -> Self {
        let charge = Charge::new(Self::bytes(&items));
        Self { items, charge }
    }

    fn bytes(items: &Vec<Item>) -> usize {
        3 * ALLOCATION + items.capacity() * size_of::<Item>()
    }

    /// Spare room is charged too, so a long list grows by an eighth.
    #[cold]
    fn grow(&mut self, more: usize) {
        let len = self.items.len();
        (self.items).reserve_exact(more.max(len.clamp(2, 2048)).max(len / 8));
        self.charge.set(Self::bytes(&self.items));
    }
}

/// Builds a sequence, without allocating while it has only one part.
#[derive(Default)]
pub struct SequenceBuilder {
    only_part: Sequence,
    list: List,
    lent: Option<Arc<List>>,
}

impl SequenceBuilder {
    /// Whether nothing has been added.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.only_part.is_empty() && self.list.items.is_empty()
    }

    #[inline]
    fn len(&self) -> usize {
        self.only_part.len() + self.list.items.len()
    }

    /// Adds one item.
    #[inline]
    pub fn push(&mut self, item: Item) {
        self.append(item.into());
    }

    /// Adds all the items of `part`.
    #[inline]
    pub fn append(&mut self, part: Sequence) {
        if self.is_empty() {
            self.only_part = part;
        } else if !part.is_empty() {
            let earlier = std::mem::take(&mut self.only_part);
            self.store(earlier);
            self.store(part);
        }
    }

    /// Like [`Self::append`], but a sequence too long to hold is an error and not an abort.
    #[inline]
    pub fn try_append(&mut self, part: Sequence) -> Result<()> {
        if !self.is_empty() && !part.is_empty() {
            self.check_room_for(part.len())?;
        }
        self.append(part);
        Ok(())
    }

    #[inline]
    fn check_room_for(&self, more: usize) -> Result<()> {
        let length = self.len().saturating_add(more);
        check_length(length)?;
        budget::check(length.saturating_sub(self.list.items.capacity()) * size_of::<Item>())
    }

    /// Whether all of another can be appended.
    pub(crate) fn has_room_for(&self, other: &Self) -> bool {
        self.check_room_for(other.len()).is_ok()
    }

    #[inline]
    fn store(&mut self, part: Sequence) {
        if part.len() > self.list.items.capacity() - self.list.items.len() {
            self.list.grow(part.len());
        }
        match part.0 {
            Items::None => {}
            Items::One(item) => self.list.items.push(item),
            _ => self.list.items.extend(part),
        }
    }

    /// Gives what was added, and starts again.
    #[inline]
    pub fn take(&mut self) -> Sequence {
        match self.list.items.len() {
            0 => std::mem::take(&mut self.only_part),
            len => Sequence(Items::Shared(
                Arc::new(std::mem::take(&mut self.list)),
                0..len,
            )),
        }
    }

    /// Like [`Self::take`], but a short list is only lent, so that a loop allocates nothing.
    pub(crate) fn lend(&mut self) -> Sequence {
        let len = self.list.items.len();
        if !(2..=MOST_REUSED).contains(&len) {
            return self.take();
        }
        let mut list = self.lent.take().unwrap_or_default();
        match Arc::get_mut(&mut list) {
            Some(returned) => std::mem::swap(returned, &mut self.list),
            None => list = Arc::new(std::mem::take(&mut self.list)),
        }
        self.list.items.clear();
        self.lent = Some(list.clone());
        Sequence(Items::Shared(list, 0..len))
    }

    /// Forgets all items, lent ones too, and keeps the room for a short list.
    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.only_part.is_empty() {
            self.only_part = Sequence::empty();
        }
        let has_lent = self.lent.as_ref().is_some_and(|it| !it.items.is_empty());
        if has_lent || !self.list.items.is_empty() {
            self.clear_lists();
        }
    }

    fn clear_lists(&mut self) {
        self.list.items.clear();
        if self.list.items.capacity() > 2 * MOST_REUSED {
            self.list = List::default();
        }
        match self.lent.as_mut().and_then(Arc::get_mut) {
            Some(returned) => returned.items.clear(),
            None => self.lent = None,
        }
    }
}
