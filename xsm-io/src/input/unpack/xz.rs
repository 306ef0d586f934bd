//! xz in several blocks, as `xz -T` writes it, a block for each thread.

use std::io::{Read, Seek, SeekFrom};

use lzma_rust2::XzReaderMt;

use crate::input::Stored;

const FOOTER_BYTES: i64 = 12;
const LARGEST_INDEX: i64 = 16 << 20;
/// The most that the threads may hold, each with one block in hand and one waiting.
const MOST_BYTES: u64 = 1 << 30;

/// Nothing unless the file is one stream whose blocks are several and small enough to hold.
pub(super) fn in_blocks(stored: &Stored, threads: usize) -> Option<XzReaderMt<Stored>> {
    let threads = (MOST_BYTES / 2)
        .checked_div(largest_block(stored.clone())?)?
        .min(threads as u64);
    let reader = XzReaderMt::new(stored.clone(), false, threads as u32).ok()?;
    (threads > 1 && reader.block_count() > 1).then_some(reader)
}

/// Its unpacked size, from the index, which the library reads and checks but does not show.
fn largest_block(mut file: Stored) -> Option<u64> {
    let mut footer = [0; FOOTER_BYTES as usize];
    file.seek(SeekFrom::End(-FOOTER_BYTES)).ok()?;
    file.read_exact(&mut footer).ok()?;
    let length = 4 * (1 + i64::from(u32::from_le_bytes(*footer[4..].first_chunk()?)));
    (footer.ends_with(b"YZ") && length <= LARGEST_INDEX).then_some(())?;
    let mut index = vec![0; length as usize];
    file.seek(SeekFrom::End(-FOOTER_BYTES - length)).ok()?;
    file.read_exact(&mut index).ok()?;
    // A zero, a count, and two sizes for each block. A number has seven bits in each byte.
    let number = |bytes: &[u8]| {
        let digits = bytes.iter().rev().map(|byte| u64::from(byte & 0x7F));
        digits.fold(0, |high: u64, low| high.saturating_mul(128) | low)
    };
    let mut numbers = index.split_inclusive(|&byte| byte < 0x80).map(number);
    let count = usize::try_from(numbers.nth(1)?).ok()?;
    numbers.skip(1).step_by(2).take(count).max()
}
