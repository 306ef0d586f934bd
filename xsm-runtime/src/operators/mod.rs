//! The folds: sinks that keep as little as their result needs.

mod column;
mod fold;
mod group;
mod guarded;
mod index;
mod keys;
mod numeric;
mod simple;
mod slot;
mod sort;
#[cfg(test)]
mod tests;
mod text_keys;
mod weight;

pub use fold::{Fold, FoldKind, SortKey};
pub use group::{Distinct, Group};
pub(crate) use index::HashIndex;
pub use index::Index;
pub use numeric::{Average, Extreme, Max, Min, Sum};
pub use simple::{Count, End, Exists, First, Items, Join, Last};
pub use slot::{Slot, Store};
pub use sort::{Sort, Top};

use crate::value::{Atomic, Item, Sequence};
use crate::{Error, Result};

impl FoldKind {
    /// A new fold of this kind.
    pub fn start(&self) -> Box<dyn Fold + Send> {
        match self {
            Self::Items => Box::new(Items::new()),
            Self::Count => Box::new(Count::new()),
            Self::Exists => Box::new(Exists::new()),
            Self::First => Box::new(First::new()),
            Self::Last => Box::new(Last::new()),
            Self::Sum => Box::new(Sum::new()),
            Self::Average => Box::new(Average::new()),
            Self::Min => Box::new(Min::new()),
            Self::Max => Box::new(Max::new()),
            Self::Join(separator) => Box::new(Join::new(separator)),
            Self::Distinct => Box::new(Distinct::new()),
            Self::Sort(keys) => Box::new(Sort::new(keys.clone())),
            Self::Top(keys, wanted) => Box::new(Top::new(keys.clone(), *wanted)),
            Self::Group { keys, members } => Box::new(Group::new(*keys, members.clone())),
            Self::Guarded(kind) => Box::new(guarded::Guarded::new(kind)),
            Self::Index => Box::new(Index::new()),
        }
    }
}

/// Like [`Item::atomize`], but without a clone of what is atomic already.
#[inline]
fn each_atomic(item: &Item, mut each: impl FnMut(&Atomic) -> Result<()>) -> Result<()> {
    match item {
        Item::Atomic(value) => each(value),
        _ => item.atomize(&mut |value| each(&value)),
    }
}

/// The keys of a tuple, and the `values` fields that follow them.
#[inline]
fn split_tuple(
    fields: &[Sequence],
    keys: usize,
    values: usize,
) -> Result<(&[Sequence], &[Sequence])> {
    (fields.split_at_checked(keys))
        .filter(|(_, rest)| rest.len() == values)
        .ok_or_else(|| Error::dynamic("XPTY0004", "a tuple has the wrong number of fields"))
}
