//! Results that are written before their place in the output is known.

use super::budget::{ALLOCATION, Charge};
use super::{Item, Sequence};

/// A finished fragment of output. Only a writer knows what its bytes mean.
#[derive(Default)]
pub struct Markup {
    pub(crate) bytes: Vec<u8>,
    /// The items in it that have no bytes yet.
    pub(crate) items: Sequence,
    _charge: Charge,
}

impl Markup {
    /// A copy, as an item that any writer takes any number of times.
    pub(crate) fn item(bytes: &[u8], items: &Sequence) -> Item {
        Item::opaque(Self {
            bytes: bytes.to_vec(),
            items: items.clone(),
            _charge: Charge::new(2 * ALLOCATION + size_of::<Self>() + bytes.len()),
        })
    }
}
