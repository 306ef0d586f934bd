//! Sequences as bytes, which is how operators keep their rows.
//!
//! Packed rows lie side by side with no allocation for each, are a few times smaller than boxed
//! values, and go to a file as they are. Each value starts with a tag, so its writer and its reader
//! need agree on nothing else. A reader borrows strings from the row, and boxes only what it must.
//!
//! What is cheaper to share than to copy is *pinned*: it stays as it is, and the row has its number.

mod bytes;
mod pack;
mod unpack;

use bytes::as_text;
pub(crate) use bytes::{Put, Reader};
pub(crate) use pack::Packer;
pub use unpack::{Fields, Packed};

/// The first byte of a packed sequence. One item stands for itself.
mod tag {
    pub const EMPTY: u8 = 0;
    /// A count, and so many items.
    pub const MANY: u8 = 1;
    /// The first and the last integer.
    pub const RANGE: u8 = 2;
    /// The number of a pinned sequence, which is not empty.
    pub const PINNED: u8 = 3;
    /// A frame.
    pub const STRING: u8 = 4;
    /// A frame.
    pub const UNTYPED: u8 = 5;
    pub const INTEGER: u8 = 6;
    /// The sign and scale in a byte, and the low and high part of the mantissa.
    pub const DECIMAL: u8 = 7;
    pub const DOUBLE: u8 = 8;
    pub const FALSE: u8 = 9;
    pub const TRUE: u8 = 10;
    /// A frame with the code of its type, and then what that type needs.
    pub const OTHER_ATOMIC: u8 = 11;
    /// A count, and so many sequences.
    pub const ARRAY: u8 = 12;
    /// A count, and so many keys and values in turn.
    pub const MAP: u8 = 13;
    /// A frame, and the sequence of its items.
    pub const MARKUP: u8 = 14;
    /// A frame with its whole tree.
    pub const NODE: u8 = 15;
    /// An empty frame, for the value of an element that is nil.
    pub const NIL: u8 = 16;
}
