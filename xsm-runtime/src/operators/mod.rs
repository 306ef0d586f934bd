//! Folds: sinks that keep as little as their result needs.
//!
//! Most keep one value. The *operators* keep a row for each tuple or key: [`Sort`], [`Group`],
//! [`Index`] and [`Queue`]. Their rows are [packed](crate::value::Packed) bytes, which go on in a
//! temporary file when the budget is short, and which the next sink reads where they lie.

mod fold;
mod group;
mod guarded;
mod index;
mod merge;
mod numeric;
mod queue;
mod rows;
mod select;
mod simple;
mod slot;
mod sort;
mod storage;
#[cfg(test)]
mod tests;

pub(crate) use fold::RUNNING;
pub use fold::{Fold, FoldKind, SortKey, running_code};
pub use group::{Distinct, Group};
pub use index::{HashIndex, Index};
pub use merge::Merge;
pub use numeric::{Average, Extreme, Max, Min, Sum};
pub use queue::Queue;
pub use rows::{EachItem, Rows};
pub use select::{Leaders, Shortlist, Tail};
pub use simple::{Count, End, Exists, First, Items, Join, Last};
pub use slot::{Slot, Store};
pub use sort::Sort;

use crate::Result;
use crate::value::{Atomic, Field, Item, Sink, lacks_field};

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
            Self::Sort(keys) => Box::new(Sort::new(keys)),
            Self::Top(keys, wanted) => Box::new(Sort::top(keys, *wanted)),
            Self::Shortlist(keys, wanted) => Box::new(Shortlist::new(keys, *wanted)),
            Self::Tail(wanted) => Box::new(Tail::new(*wanted)),
            Self::Leaders => Box::new(Leaders::new()),
            Self::Merge(_) => Box::new(Merge::new()),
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
#[inline(always)]
fn split_tuple<T>(fields: &[T], keys: usize, values: usize) -> Result<(&[T], &[T])> {
    (fields.split_at_checked(keys))
        .filter(|(_, rest)| rest.len() == values)
        .ok_or_else(lacks_field)
}

/// Gives an operator a tuple that was boxed as an array.
fn take_array(operator: &mut dyn Sink, item: &Item) -> Result<()> {
    operator.tuple(&Vec::from_iter(
        item.as_array()?.members().iter().map(Field::Items),
    ))
}
