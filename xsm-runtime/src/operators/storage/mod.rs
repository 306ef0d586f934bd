//! Where operators keep rows, in memory or in a temporary file. A row here is only a frame of bytes.

mod cursor;
mod log;
mod merge;
mod sorter;

pub(super) use cursor::Cursor;
pub(super) use log::Log;
pub(super) use sorter::{Sorted, Sorter};

/// What is read from a file, or written to it, at once.
const BLOCK: usize = 32 << 10;

/// So many rows are fetched from memory side by side, ahead of their use.
pub(super) const FETCHED: usize = 32;

/// Brings what these were loaded from into the cache. A table that is far larger than the cache makes
/// each lookup wait for memory, but loads that do not depend on each other wait together.
#[inline(always)]
pub(super) fn fetch(loads: impl Iterator<Item = u8>) {
    std::hint::black_box(loads.fold(0, |all, byte| all ^ byte));
}

/// Empties a buffer, and frees it unless it is small enough to keep for the next use.
#[inline]
pub(super) fn empty<T>(buffer: &mut Vec<T>) {
    buffer.clear();
    if buffer.capacity() * size_of::<T>() > BLOCK {
        *buffer = Vec::new();
    }
}
