//! Rough sizes in constant time, for choosing what to copy and when to spill. The budget is exact.

use super::{Item, Markup, Sequence};

/// What a member of an array, or an entry of a map, is taken to weigh.
const PART: usize = 64;

impl Item {
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Atomic(value) => value.as_str().map_or(0, str::len),
                Self::Node(node) => node.weight(),
                Self::Array(array) => PART * array.len(),
                Self::Map(map) => 2 * PART * map.len(),
                Self::Opaque(_) => self.downcast().map_or(0, |it: &Markup| it.bytes.len()),
            }
    }
}

impl Sequence {
    /// The first item stands for all.
    pub(crate) fn weight(&self) -> usize {
        let stored = self.stored();
        stored
            .first()
            .map_or(0, Item::weight)
            .saturating_mul(stored.len())
    }
}
