//! Builds sequences from their parts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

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
    /// How many leading items are known to be like the first: in kind, and in name too. A list long
    /// enough to have these set only ever grows.
    alike: [AtomicUsize; 2],
}

impl List {
    pub fn new(items: Vec<Item>) -> Self {
        let charge = Charge::new(Self::bytes(&items));
        Self {
            items,
            charge,
            alike: Default::default(),
        }
    }

    fn bytes(items: &Vec<Item>) -> usize {
        3 * ALLOCATION + items.capacity() * size_of::<Item>()
    }

    fn alike_up_to(&self, end: usize, by_name: bool) -> bool {
        let is_like_first = |item: &&Item| match (&self.items[0], item) {
            (Item::Atomic(first), Item::Atomic(other)) => {
                first.atomic_type() == other.atomic_type()
            }
            (Item::Node(first), Item::Node(other)) => {
                first.kind() == other.kind() && (!by_name || first.name() == other.name())
            }
            (Item::Map(_), Item::Map(_)) | (Item::Array(_), Item::Array(_)) => true,
            _ => false,
        };
        let known = &self.alike[usize::from(by_name)];
        let before = known.load(Ordering::Relaxed);
        let unseen = self.items.get(before..end).unwrap_or_default();
        let alike = before + unseen.iter().take_while(is_like_first).count();
        known.store(alike, Ordering::Relaxed);
        alike >= end
    }

    /// Spare room is charged too, so a long list grows by an eighth.
    #[cold]
    fn grow(&mut self, more: usize) {
        let len = self.items.len();
        (self.items).reserve_exact(more.max(len.clamp(2, 2048)).max(len / 8));
        self.charge.set(Self::bytes(&self.items));
    }
}

/// A loop that takes a sequence apart or adds to it must not go through all of it in each round.
impl Sequence {
    /// Whether this is a long list of items of one type. For nodes that is their kind, and perhaps their name.
    #[inline]
    pub(crate) fn are_alike(&self, by_name: bool) -> bool {
        let Items::Shared(list, range) = &self.0 else {
            return false;
        };
        range.len() > MOST_REUSED && list.alike_up_to(range.end, by_name)
    }

    /// Appends, without a copy if nothing else has these items.
    pub(crate) fn extend(&mut self, more: Self) -> Result<()> {
        if let Items::Shared(list, range) = &mut self.0
            && let Some(list) = Arc::get_mut(list)
            // A copy lets go of the items that were dropped from the front.
            && range.end == list.items.len() && range.start <= range.len()
        {
            check_length(range.end.saturating_add(more.len()))?;
            if more.len() > list.items.capacity() - range.end {
                budget::check(more.len() * size_of::<Item>())?;
                list.grow(more.len());
            }
            list.items.extend(more);
            range.end = list.items.len();
            return Ok(());
        }
        let mut whole = SequenceBuilder::default();
        whole.append(std::mem::take(self));
        whole.try_append(more)?;
        *self = whole.take();
        Ok(())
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
