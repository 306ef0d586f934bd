//! Arrays, which also serve as the tuples of FLWOR expressions.

use std::fmt;
use std::sync::Arc;

use super::budget::{self, ALLOCATION};
use super::{Item, Sequence};

/// A list of sequences. Cloning takes constant time.
#[derive(Clone)]
pub struct Array {
    members: Arc<[Sequence]>,
    skipped: usize,
}

impl Array {
    /// An array of these members.
    #[inline]
    pub fn new(members: Vec<Sequence>) -> Self {
        Self::of(members.into())
    }

    /// An array whose members are empty until `fill` sets them.
    #[inline]
    pub(super) fn filled(length: usize, fill: impl FnOnce(&mut [Sequence])) -> Self {
        let mut members: Arc<[_]> = (0..length).map(|_| Sequence::empty()).collect();
        fill(Arc::get_mut(&mut members).unwrap_or_default());
        Self::of(members)
    }

    /// The items of its members, with those of each array among them in its place.
    pub(super) fn flattened(&self) -> impl Iterator<Item = Item> {
        // For each open array, the number of its next member and the rest of the one before.
        let mut open = vec![(self.clone(), 0, Sequence::empty().into_iter())];
        std::iter::from_fn(move || {
            loop {
                let (array, next, items) = open.last_mut()?;
                match items.next() {
                    Some(Item::Array(inner)) => {
                        open.push((inner, 0, Sequence::empty().into_iter()))
                    }
                    Some(item) => return Some(item),
                    None => match array.members().get(*next) {
                        Some(member) => (*items, *next) = (member.iter(), *next + 1),
                        None => _ = open.pop(),
                    },
                }
            }
        })
    }

    #[inline]
    fn of(members: Arc<[Sequence]>) -> Self {
        budget::charge(Self::bytes(&members));
        Self {
            members,
            skipped: 0,
        }
    }

    #[inline]
    fn bytes(members: &[Sequence]) -> usize {
        ALLOCATION + size_of_val(members)
    }

    /// The members, in order.
    #[inline]
    pub fn members(&self) -> &[Sequence] {
        &self.members[self.skipped..]
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.members().len()
    }

    /// Whether there is no member.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members().is_empty()
    }

    /// The array without its first `count` members, in constant time.
    #[must_use]
    pub fn skip(&self, count: usize) -> Self {
        Self {
            members: self.members.clone(),
            skipped: self.skipped + count.min(self.len()),
        }
    }
}

impl Default for Array {
    fn default() -> Self {
        Self::from([])
    }
}

/// Allocates once, where [`Array::new`] needs a vector first.
impl<const N: usize> From<[Sequence; N]> for Array {
    #[inline]
    fn from(members: [Sequence; N]) -> Self {
        Self::of(members.into())
    }
}

impl From<&[Sequence]> for Array {
    #[inline]
    fn from(members: &[Sequence]) -> Self {
        Self::of(members.into())
    }
}

impl FromIterator<Sequence> for Array {
    fn from_iter<I: IntoIterator<Item = Sequence>>(members: I) -> Self {
        Self::of(members.into_iter().collect())
    }
}

/// Arrays nest as deep as a query makes them.
impl Drop for Array {
    fn drop(&mut self) {
        let may_nest =
            |member: &Sequence| !matches!(member.stored(), [] | [Item::Atomic(_) | Item::Node(_)]);
        if Arc::strong_count(&self.members) > 1 {
            return;
        }
        budget::refund(Self::bytes(&self.members));
        if self.members.iter().any(may_nest)
            && let Some(members) = Arc::get_mut(&mut self.members)
        {
            super::with_stack(|| members.fill_with(Sequence::empty));
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "array{:?}", self.members())
    }
}
