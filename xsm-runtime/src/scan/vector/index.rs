//! One pass over a window that lists its tags, and marks the few other bytes that matter.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use crate::scan::spelling;

const BLOCK: usize = 64;

/// Room for the offsets of a block, and the junk after them.
const SLOTS: usize = 66;

/// The bytes that matter in an attribute's value, each at its low nibble.
const STOP_BY_LOW_NIBBLE: [u8; 16] = [
    1, 0, b'"', 0, 0, 0, b'&', b'\'', 0, b'\t', b'\n', 0, b'<', 0, 0, 0,
];

/// A bit for each byte of the indexed text and the first of the padding. A spare word follows.
#[derive(Debug, Default)]
pub(super) struct Marks(Vec<[u8; 8]>);

impl Marks {
    /// How many bytes the eight from any offset are sure to cover.
    pub const REACH: usize = 56;

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    /// The first that is marked from `from` on, or any offset from `until` on if that is sooner.
    #[inline(always)]
    pub fn next(&self, from: usize, until: usize) -> usize {
        let mut block = from / BLOCK;
        let mut bits = u64::from_le_bytes(self.0[block]) & (u64::MAX << (from % BLOCK));
        while bits == 0 {
            block += 1;
            if block * BLOCK >= until {
                return until;
            }
            bits = u64::from_le_bytes(self.0[block]);
        }
        block * BLOCK + bits.trailing_zeros() as usize
    }

    /// Unmarks the blocks from the one that holds `from` to the one that holds `end`, and gives them.
    fn cleared(&mut self, from: usize, end: usize) -> &mut [[u8; 8]] {
        self.0.truncate(from / BLOCK);
        self.0.resize(end / BLOCK + 2, [0; 8]);
        &mut self.0[from / BLOCK..=end / BLOCK]
    }
}

#[derive(Debug, Default)]
pub(super) struct Index {
    tags: Vec<u32>,
    tag_count: usize,
    /// Each quote, `&`, `<`, tab and line end.
    ///
    /// Each attribute starts where the last one ended. Reading these bits takes half as long as
    /// classifying the bytes again.
    pub stops: Marks,
    /// Each `&`, and the `>` of each `]]>`.
    pub rare: Marks,
    /// The rare bytes, but for each `&` that begins a common [spelling](spelling).
    pub odd: Marks,
    /// Whether the last window had so many blocks with a rare byte, and with an `&`, that a branch
    /// on them cannot be predicted.
    is_crowded: (bool, bool),
}

impl Index {
    /// The offset of each `<`, then the end of the text.
    #[inline(always)]
    pub fn tags(&self) -> &[u32] {
        &self.tags[..self.tag_count]
    }

    /// Indexes a window that is padded with `<`, from the block that holds `from` up to `end`.
    #[inline(always)]
    pub fn build<S: Simd>(&mut self, simd: S, window: &[u8], from: usize, end: usize) {
        // The last block reaches the padding, whose first `<` marks the end.
        let blocks = &window[..end + BLOCK].as_chunks::<BLOCK>().0[from / BLOCK..];
        let most = blocks.len() * BLOCK + SLOTS;
        if self.tags.len() < most {
            self.tags = vec![0; most.next_power_of_two()];
        }
        let (tags, mut count) = (&mut self.tags[..], 0);
        let stops = self.stops.cleared(from, end);
        let (rare, odd) = (self.rare.cleared(from, end), self.odd.cleared(from, end));
        let stop_by_low = u8x64::block_splat(u8x16::load_array(simd, STOP_BY_LOW_NIBBLE));
        let first = from - from % BLOCK;
        let always = (u64::from(self.is_crowded.0), u64::from(self.is_crowded.1));
        let (mut earlier_brackets, mut crowd) = (0u64, (0, 0));
        for (number, (block, stops)) in blocks.iter().zip(stops).enumerate() {
            let base = first + number * BLOCK;
            let block = u8x64::load_array_ref(simd, block);
            *stops = stop_by_low
                .swizzle_dyn_within_blocks(block & 15)
                .simd_eq(block)
                .to_bitmask()
                .to_le_bytes();
            let opens = block.simd_eq(b'<').to_bitmask();
            let slots = (&mut tags[count..count + SLOTS]).try_into().unwrap();
            flatten(simd, opens, base as u32, slots);
            count += opens.count_ones() as usize;

            let (ampersands, brackets) = (block.simd_eq(b'&'), block.simd_eq(b']'));
            if (ampersands | brackets).to_bitmask() | earlier_brackets | always.0 != 0 {
                let (ampersands, brackets) = (ampersands.to_bitmask(), brackets.to_bitmask());
                let after_two =
                    (brackets << 1 | earlier_brackets >> 1) & (brackets << 2 | earlier_brackets);
                let mut oddities = after_two & block.simd_eq(b'>').to_bitmask();
                rare[number] = (ampersands | oddities).to_le_bytes();
                if ampersands | always.1 != 0 {
                    let ahead = window[base..base + spelling::SPAN].try_into().unwrap();
                    oddities |= ampersands & !spelling::followed_by_one(simd, ahead);
                    crowd.1 += usize::from(ampersands != 0);
                }
                odd[number] = oddities.to_le_bytes();
                crowd.0 += usize::from(ampersands | brackets != 0);
                earlier_brackets = brackets >> 62;
            }
        }
        self.tag_count = count - (BLOCK - end % BLOCK) + 1;
        self.is_crowded = (crowd.0 > blocks.len() / 8, crowd.1 > blocks.len() / 4);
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
