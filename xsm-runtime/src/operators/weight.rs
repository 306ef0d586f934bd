//! Estimates, in constant time, the memory that holding a value keeps in use.

use super::HashIndex;
use crate::ports::StoredFragment;
use crate::value::{Atomic, Item, Sequence};

/// How many parts of a sequence, array or map stand for all of them.
const SAMPLES: usize = 8;

/// How far into nested arrays and maps an estimate looks.
const DEPTH: u8 = 3;

/// An `Arc`'s counts and the allocator's own header.
pub(super) const ALLOCATION: usize = 32;

/// The bytes of a sequence and what it points to.
#[inline]
pub(super) fn of_sequence(sequence: &Sequence) -> usize {
    size_of::<Sequence>() + behind_sequence(sequence, DEPTH)
}

/// The bytes of an item and what it points to.
#[inline]
pub(super) fn of_item(item: &Item) -> usize {
    size_of::<Item>()
        + match item {
            Item::Atomic(value) => behind_atomic(value),
            _ => behind_item(item, DEPTH),
        }
}

impl Item {
    /// About how much memory holding it keeps in use, in constant time.
    #[inline]
    pub(crate) fn held_bytes(&self) -> usize {
        of_item(self)
    }
}

/// The bytes of an atomic value and what it points to.
#[inline]
pub(super) fn of_atomic(value: &Atomic) -> usize {
    size_of::<Atomic>() + behind_atomic(value)
}

#[inline]
fn behind_atomic(value: &Atomic) -> usize {
    match value {
        Atomic::Untyped(text) | Atomic::String(text, _) | Atomic::AnyUri(text)
            if text.is_heap_allocated() =>
        {
            ALLOCATION + text.len()
        }
        Atomic::HexBinary(bytes) | Atomic::Base64Binary(bytes) => ALLOCATION + bytes.len(),
        Atomic::QName(name) => ALLOCATION + size_of_val(&**name),
        _ => 0,
    }
}

#[inline]
fn behind_sequence(sequence: &Sequence, depth: u8) -> usize {
    match sequence.stored() {
        [] => 0,
        [Item::Atomic(value)] => behind_atomic(value),
        [item] => behind_item(item, depth),
        items => {
            let weights = (items.iter()).map(|item| size_of::<Item>() + behind_item(item, depth));
            // A list that every tuple refers to is held only once. One owner is the giver.
            extrapolate(weights, items.len()) / (sequence.owners() - 1).max(1)
        }
    }
}

fn behind_item(item: &Item, depth: u8) -> usize {
    let member = |member| size_of::<Sequence>() + behind_sequence(member, depth - 1);
    match item {
        Item::Atomic(value) => behind_atomic(value),
        Item::Node(node) => node.held_bytes(),
        Item::Opaque(_) => (item.downcast().map(HashIndex::held_bytes))
            .or_else(|| item.downcast().map(StoredFragment::held_bytes))
            .unwrap_or(ALLOCATION),
        _ if depth == 0 => ALLOCATION,
        Item::Array(array) => extrapolate(array.members().iter().map(member), array.len()),
        Item::Map(map) => {
            let entries = map.latest_entries();
            let len = entries.size_hint().1.unwrap_or(0);
            let weights = entries.map(|(key, value)| of_atomic(key) + member(value));
            4 * ALLOCATION + extrapolate(weights, len)
        }
    }
}

fn extrapolate(weights: impl Iterator<Item = usize>, len: usize) -> usize {
    let sampled: usize = weights.take(SAMPLES).sum();
    // Capped, so that sums of estimates cannot overflow.
    let all = sampled.saturating_mul(len.max(SAMPLES)) / SAMPLES;
    ALLOCATION + all.min(usize::MAX >> 24 | u32::MAX as usize >> 4)
}
