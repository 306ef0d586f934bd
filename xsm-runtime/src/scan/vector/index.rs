//! One pass over a window that lists its tags and the few other bytes that matter in text.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use crate::scan::reference;
use crate::scan::token::flag;

const BLOCK: usize = 64;

/// Room for the offsets of a block, and the junk after them.
const SLOTS: usize = 66;

/// The bytes that matter in an attribute's value, each at its low nibble.
const STOP_BY_LOW_NIBBLE: [u8; 16] = [
    1, 0, b'"', 0, 0, 0, b'&', b'\'', 0, b'\t', b'\n', 0, b'<', 0, 0, 0,
];

/// How many bytes [`Stops::after`] is sure to cover.
const STOPS_REACH: usize = 56;

/// A bit for each quote, `&`, `<`, tab and line end of the indexed text.
///
/// Each attribute starts where the last one ended. Reading these bits takes half as long as
/// classifying the bytes again.
#[derive(Clone, Copy)]
pub(super) struct Stops<'a>(&'a [u8]);

impl Stops<'_> {
    /// The bits from `at` on. Those past [`STOPS_REACH`] may be missing.
    #[inline(always)]
    pub fn after(self, at: usize) -> u64 {
        u64::from_le_bytes(self.0[at / 8..at / 8 + 8].try_into().unwrap()) >> (at % 8)
    }

    /// The first stop from `at` on.
    #[inline(always)]
    pub fn next(self, mut at: usize) -> usize {
        while self.after(at) == 0 {
            at += STOPS_REACH;
        }
        at + self.after(at).trailing_zeros() as usize
    }
}

/// The offset of each `&`, and of the `>` of each `]]>`.
#[derive(Debug, Default)]
pub(super) struct Rare {
    /// They end with `u32::MAX`. Whatever follows that is stale.
    offsets: Vec<u32>,
    passed: usize,
    /// The first that has not been passed.
    pub next: u32,
}

impl Rare {
    /// Goes back to those from `from` on, in case text was checked and then left unread.
    #[inline]
    pub fn rewind(&mut self, from: usize) {
        while self.passed > 0 && self.offsets[self.passed - 1] as usize >= from {
            self.passed -= 1;
            self.next = self.offsets[self.passed];
        }
    }

    /// Gives how far from `from` to `until` character data needs no DTD, repair or error, and its flags.
    #[inline(never)]
    pub fn check(&mut self, text: &str, from: usize, until: usize) -> (usize, u8) {
        let mut flags = 0;
        while (self.next as usize) < until {
            let at = self.next as usize;
            if at >= from {
                if reference::read_builtin(&text[at..]).is_none() {
                    return (at, flags);
                }
                flags = flag::ESCAPED;
            }
            self.passed += 1;
            self.next = self.offsets[self.passed];
        }
        (until, flags)
    }
}

#[derive(Debug, Default)]
pub(in crate::scan) struct Index {
    tags: Vec<u32>,
    tag_count: usize,
    stops: Vec<[u8; 8]>,
    /// Whether the last window had so many rare bytes that a branch on them cannot be predicted.
    is_crowded: bool,
    pub(super) rare: Rare,
}

impl Index {
    /// The offset of each `<`, then the end of the text.
    #[inline(always)]
    pub fn tags(&self) -> &[u32] {
        &self.tags[..self.tag_count]
    }

    #[inline(always)]
    pub(super) fn parts(&mut self) -> (&[u32], Stops<'_>, &mut Rare) {
        (
            &self.tags[..self.tag_count],
            Stops(self.stops.as_flattened()),
            &mut self.rare,
        )
    }

    /// Indexes a window that is padded with `<`, from the block that holds `from` up to `end`.
    #[inline(always)]
    pub fn build<S: Simd>(&mut self, simd: S, window: &[u8], from: usize, end: usize) {
        // The last block reaches the padding, whose first `<` marks the end.
        let blocks = &window[..end + BLOCK].as_chunks::<BLOCK>().0[from / BLOCK..];
        let most = blocks.len() * BLOCK + SLOTS;
        if self.tags.len() < most {
            self.tags.resize(most, 0);
            self.rare.offsets.resize(most, 0);
        }
        self.stops.resize(end / BLOCK + 2, [0; 8]);
        let mut tags = Offsets {
            slots: &mut self.tags,
            count: 0,
        };
        let mut rare = Offsets {
            slots: &mut self.rare.offsets,
            count: 0,
        };
        let stop_by_low = u8x64::block_splat(u8x16::load_array(simd, STOP_BY_LOW_NIBBLE));
        let mut base = (from - from % BLOCK) as u32;
        let (mut earlier_brackets, always) = (0u64, u64::from(self.is_crowded));
        for (block, stops) in blocks.iter().zip(&mut self.stops[from / BLOCK..]) {
            let block = u8x64::load_array_ref(simd, block);
            *stops = stop_by_low
                .swizzle_dyn_within_blocks(block & 15)
                .simd_eq(block)
                .to_bitmask()
                .to_le_bytes();
            tags.extend(simd, block.simd_eq(b'<').to_bitmask(), base);

            let (ampersands, brackets) = (block.simd_eq(b'&'), block.simd_eq(b']'));
            if (ampersands | brackets).to_bitmask() | earlier_brackets | always != 0 {
                let brackets = brackets.to_bitmask();
                let after_two =
                    (brackets << 1 | earlier_brackets >> 1) & (brackets << 2 | earlier_brackets);
                let section_ends = after_two & block.simd_eq(b'>').to_bitmask();
                rare.extend(simd, ampersands.to_bitmask() | section_ends, base);
                earlier_brackets = brackets >> 62;
            }
            base += BLOCK as u32;
        }
        self.tag_count = tags.count as usize - (BLOCK - end % BLOCK) + 1;
        self.is_crowded = rare.count as usize > blocks.len() / 8;
        rare.slots[rare.count as usize] = u32::MAX;
        (self.rare.passed, self.rare.next) = (0, self.rare.offsets[0]);
    }
}

/// A list that is being filled, with [`SLOTS`] to spare.
struct Offsets<'a> {
    slots: &'a mut [u32],
    count: u32,
}

impl Offsets<'_> {
    #[inline(always)]
    fn extend<S: Simd>(&mut self, simd: S, bits: u64, base: u32) {
        let slots = &mut self.slots[self.count as usize..self.count as usize + SLOTS];
        flatten(simd, bits, base, slots.try_into().unwrap());
        self.count += bits.count_ones();
    }
}

/// Writes the offset of each bit. Writing a fixed number, some of them junk, spares a branch that
/// cannot be predicted.
#[inline(always)]
fn flatten<S: Simd>(simd: S, mut bits: u64, base: u32, slots: &mut [u32; SLOTS]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512()
        && bits.count_ones() <= 16
    {
        slots[..16].copy_from_slice(&first_offsets(avx512, bits, base));
        return;
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = simd;
    for run in slots.as_chunks_mut::<6>().0 {
        for slot in run {
            *slot = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn first_offsets(avx512: Avx512, bits: u64, base: u32) -> [u32; 16] {
        use std::arch::x86_64::{
            _mm512_castsi512_si128, _mm512_cvtepu8_epi32, _mm512_maskz_compress_epi8,
        };
        let lanes = u8x64::from_fn(avx512, |lane| lane as u8);
        let packed = _mm512_castsi512_si128(_mm512_maskz_compress_epi8(bits, lanes.into()));
        let offsets: fearless_simd::u32x16<_> = _mm512_cvtepu8_epi32(packed).simd_into(avx512);
        (offsets + base).into()
    }
);
