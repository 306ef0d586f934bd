//! Normalizes line ends and finds illegal characters, in place, in valid UTF-8.

#[cfg(feature = "run")]
use fearless_simd::prelude::*;
#[cfg(feature = "run")]
use fearless_simd::{u8x16, u8x64};

use crate::scan::scanner::Tier;
use crate::scan::vector::dispatch;

const BLOCK: usize = 64;

/// The two controls that need no work, and the byte that starts U+FFFE and U+FFFF, each at its low nibble.
const SPECIAL_BY_LOW_NIBBLE: [u8; 16] = [1, 0, 0, 0, 0, 0, 0, 0, 0, b'\t', b'\n', 0, 0, 0, 0, 0xEF];

/// Text before `write` is clean; text from `read` on has not been looked at.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub read: usize,
    pub write: usize,
    /// How many line ends come before `write`.
    pub lines: usize,
}

/// Cleans `text` to its end, or to just past an illegal character, which it drops and returns.
pub(super) fn clean(text: &mut [u8], progress: &mut Progress, tier: Tier) -> Option<u32> {
    while progress.read < text.len() {
        if let Some(level) = tier.level() {
            *progress = dispatch!(level, simd => clean_blocks(simd, text, *progress));
        }
        let stop = text.len().min(progress.read + BLOCK);
        while progress.read < stop {
            let (byte, length) = match text[progress.read..] {
                [b'\r', b'\n', ..] => (b'\n', 2),
                [b'\r', ..] => (b'\n', 1),
                [byte @ (0..=8 | 0xB..=0x1F), ..] => {
                    progress.read += 1;
                    return Some(byte.into());
                }
                [0xEF, 0xBF, last @ (0xBE | 0xBF), ..] => {
                    progress.read += 3;
                    return Some(0xFFFE + u32::from(last & 1));
                }
                _ => (text[progress.read], 1),
            };
            text[progress.write] = byte;
            progress.read += length;
            progress.write += 1;
            progress.lines += usize::from(byte == b'\n');
        }
    }
    None
}

/// As `<[u8]>::is_ascii`, which would cost more than the validation that it saves.
pub(super) fn is_ascii(text: &[u8], tier: Tier) -> bool {
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    match tier.level() {
        Some(level) => dispatch!(level, simd => are_ascii(simd, blocks)) && rest.is_ascii(),
        None => text.is_ascii(),
    }
}

#[cfg(feature = "run")]
#[inline(always)]
fn are_ascii<S: Simd>(simd: S, blocks: &[[u8; BLOCK]]) -> bool {
    let mut all = u8x64::splat(simd, 0);
    for block in blocks {
        all |= u8x64::load_array_ref(simd, block);
    }
    all.simd_lt(0x80).all_true()
}

/// Passes over blocks that hold nothing worse than CR.
#[cfg(feature = "run")]
#[inline(always)]
fn clean_blocks<S: Simd>(simd: S, text: &mut [u8], progress: Progress) -> Progress {
    let Progress {
        mut read,
        mut write,
        mut lines,
    } = progress;
    let special_by_low = u8x64::block_splat(u8x16::load_array(simd, SPECIAL_BY_LOW_NIBBLE));
    loop {
        if read == write {
            for block in text[read..].as_chunks::<BLOCK>().0 {
                let block = u8x64::load_array_ref(simd, block);
                let special = special_by_low
                    .swizzle_dyn_within_blocks(block & 15)
                    .simd_eq(block);
                // Tab and line feed are in the table to cancel out.
                if (block.simd_le(0x1F) ^ special).any_true() {
                    break;
                }
                lines += block.simd_eq(b'\n').to_bitmask().count_ones() as usize;
                read += BLOCK;
            }
            write = read;
        }
        let Some(ahead) = text.get(read..read + BLOCK + 2) else {
            break;
        };
        let block = u8x64::from_slice(simd, &ahead[..BLOCK]);
        let next = u8x64::from_slice(simd, &ahead[1..=BLOCK]);
        let last = u8x64::from_slice(simd, &ahead[2..]);
        let returns = block.simd_eq(b'\r');
        let dropped = returns & next.simd_eq(b'\n');
        let line_ends = block.simd_eq(b'\n') | returns;
        let controls = block.simd_le(0x1F) & !(line_ends | block.simd_eq(b'\t'));
        let noncharacters = block.simd_eq(0xEF) & next.simd_eq(0xBF) & last.simd_ge(0xBE);
        if (controls | noncharacters).any_true() {
            break;
        }
        (returns.select(u8x64::splat(simd, b'\n'), block))
            .compress(!dropped)
            .store_slice(&mut text[write..write + BLOCK]);
        lines += (line_ends & !dropped).to_bitmask().count_ones() as usize;
        write += BLOCK - dropped.to_bitmask().count_ones() as usize;
        read += BLOCK;
    }
    Progress { read, write, lines }
}
