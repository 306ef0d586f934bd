//! Single-byte encodings and UTF-16 to UTF-8, 64 characters at a time.
//!
//! Both are first split into the low and the high bytes of their code points. Each character then
//! gets a fixed number of bytes, and the unused ones are squeezed out, so nothing branches on a
//! character's length.

#[cfg(feature = "run")]
use fearless_simd::prelude::*;
#[cfg(feature = "run")]
use fearless_simd::u8x64;

use crate::scan::vector::{Level, dispatch};

const BLOCK: usize = 64;

/// UTF-8 never has this byte.
const UNUSED: u8 = 0xFF;

/// The room that so many bytes of any encoding need as UTF-8, with some for vectors to overrun.
pub(super) const fn room_for(length: usize) -> usize {
    3 * length + BLOCK
}

/// How far transcoding got.
#[derive(Default)]
pub(super) struct Transcoded {
    pub read: usize,
    pub written: usize,
    /// Whether it stopped at bytes that are no character.
    pub is_bad: bool,
}

impl Transcoded {
    #[inline(always)]
    fn push(&mut self, character: char, length: usize, room: &mut [u8]) {
        self.written += character.encode_utf8(&mut room[self.written..]).len();
        self.read += length;
    }

    /// Writes a block of characters, unless one is a surrogate.
    #[cfg(feature = "run")]
    #[inline(always)]
    fn push_block<S: Simd>(&mut self, low: u8x64<S>, high: u8x64<S>, room: &mut [u8]) -> bool {
        let is_ascii = (high | (low & 0x80)).simd_eq(0);
        if is_ascii.all_true() {
            low.store_slice(&mut room[self.written..][..BLOCK]);
            self.written += BLOCK;
            return true;
        }
        let unused = u8x64::splat(low.simd, UNUSED);
        let last = is_ascii.select(low, (low & 0x3F) | 0x80);
        let (middle, is_short) = (((high << 2) | (low >> 6)) & 0x3F, high.simd_lt(8));
        let second = is_ascii.select(unused, is_short.select(middle | 0xC0, middle | 0x80));
        if is_short.all_true() {
            let (left, right) = second.interleave(last);
            self.squeeze(left, room);
            self.squeeze(right, room);
            return true;
        } else if (high & 0xF8).simd_eq(0xD8).any_true() {
            return false;
        }
        let first = is_short.select(unused, (high >> 4) | 0xE0);
        let (even, odd) = (first.interleave(last), second.interleave(unused));
        for (even, odd) in [(even.0, odd.0), (even.1, odd.1)] {
            let (left, right) = even.interleave(odd);
            self.squeeze(left, room);
            self.squeeze(right, room);
        }
        true
    }

    #[cfg(feature = "run")]
    #[inline(always)]
    fn squeeze<S: Simd>(&mut self, bytes: u8x64<S>, room: &mut [u8]) {
        let used = bytes.simd_ne(UNUSED);
        (bytes.compress(used)).store_slice(&mut room[self.written..][..BLOCK]);
        self.written += used.to_bitmask().count_ones() as usize;
    }
}

/// The characters of the bytes from 128 on. A byte that is none has a surrogate.
#[derive(Clone)]
pub(super) struct CodePage {
    low: [u8; 128],
    high: [u8; 128],
}

impl CodePage {
    pub fn new(character: impl Fn(u8) -> Option<u16>) -> Self {
        let unit = |index: usize| character(128 + index as u8).unwrap_or(0xD800);
        let units: [_; 128] = std::array::from_fn(|index| unit(index).to_le_bytes());
        Self {
            low: units.map(|[low, _]| low),
            high: units.map(|[_, high]| high),
        }
    }

    fn character(&self, byte: u8) -> Option<char> {
        match usize::from(byte).checked_sub(128) {
            None => Some(byte.into()),
            Some(at) => char::from_u32(u16::from_le_bytes([self.low[at], self.high[at]]).into()),
        }
    }

    /// The bytes of a text, if it has only characters of this code page.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let byte = |wanted| (0..=u8::MAX).find(|&byte| self.character(byte) == Some(wanted));
        text.chars().map(byte).collect()
    }

    pub fn transcode(&self, bytes: &[u8], room: &mut [u8], level: Option<Level>) -> Transcoded {
        let mut done = Transcoded::default();
        if let Some(level) = level {
            done = dispatch!(level, simd => self.transcode_blocks(simd, bytes, room));
        }
        for &byte in &bytes[done.read..] {
            let Some(character) = self.character(byte) else {
                done.is_bad = true;
                break;
            };
            done.push(character, 1, room);
        }
        done
    }

    #[cfg(feature = "run")]
    #[inline(always)]
    fn transcode_blocks<S: Simd>(&self, simd: S, bytes: &[u8], room: &mut [u8]) -> Transcoded {
        let mut done = Transcoded::default();
        for block in bytes.as_chunks::<BLOCK>().0 {
            let (mut low, mut high) = (u8x64::load_array_ref(simd, block), u8x64::splat(simd, 0));
            let (is_ascii, index) = (low.simd_lt(0x80), low & 0x7F);
            if !is_ascii.all_true() {
                low = is_ascii.select(low, look_up(&self.low, index));
                high = is_ascii.select(high, look_up(&self.high, index));
            }
            if !done.push_block(low, high, room) {
                break;
            }
            done.read += BLOCK;
        }
        done
    }
}

#[cfg(feature = "run")]
#[inline(always)]
fn look_up<S: Simd>(table: &[u8; 128], index: u8x64<S>) -> u8x64<S> {
    let (first, second) = table.split_at(BLOCK);
    u8x64::from_slice(index.simd, first)
        .concat_swizzle_dyn(u8x64::from_slice(index.simd, second), index)
}

pub(super) fn from_utf_16(
    bytes: &[u8],
    is_big_endian: bool,
    room: &mut [u8],
    level: Option<Level>,
) -> Transcoded {
    let unit = |&pair: &[u8; 2]| {
        if is_big_endian {
            u16::from_be_bytes(pair)
        } else {
            u16::from_le_bytes(pair)
        }
    };
    let mut done = Transcoded::default();
    loop {
        if let Some(level) = level {
            done = dispatch!(level, simd => utf_16_blocks(simd, bytes, is_big_endian, room, done));
        }
        let (stop, units) = (done.read + 2 * BLOCK, bytes[done.read..].as_chunks().0);
        let mut characters = char::decode_utf16(units.iter().map(unit));
        while done.read < stop {
            match characters.next() {
                Some(Ok(character)) => done.push(character, 2 * character.len_utf16(), room),
                // A high surrogate at the very end may yet get its other half.
                Some(Err(error)) => {
                    done.is_bad =
                        bytes.len() - done.read >= 4 || error.unpaired_surrogate() >= 0xDC00;
                    return done;
                }
                None => return done,
            }
        }
    }
}

#[cfg(feature = "run")]
#[inline(always)]
fn utf_16_blocks<S: Simd>(
    simd: S,
    bytes: &[u8],
    is_big_endian: bool,
    room: &mut [u8],
    mut done: Transcoded,
) -> Transcoded {
    for block in bytes[done.read..].as_chunks::<{ 2 * BLOCK }>().0 {
        let (first, second) = block.split_at(BLOCK);
        let (even, odd) =
            u8x64::from_slice(simd, first).deinterleave(u8x64::from_slice(simd, second));
        let (low, high) = if is_big_endian {
            (odd, even)
        } else {
            (even, odd)
        };
        if !done.push_block(low, high, room) {
            break;
        }
        done.read += 2 * BLOCK;
    }
    done
}
