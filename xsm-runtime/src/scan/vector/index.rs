//! One pass over a window that lists its tags, and marks the few other bytes that matter.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::classes::Classes;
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

/// Marks, to be read from any offset.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a>(&'a [u8]);

impl Bits<'_> {
    /// The bits from `at` on. Those past the 57th may be missing.
    ///
    /// # Safety
    /// `at` is at most the end of the text.
    #[inline(always)]
    pub unsafe fn after(self, at: usize) -> u64 {
        // SAFETY: a spare word follows that of the end.
        let word = unsafe { self.0.get_unchecked(at / 8..at / 8 + 8) };
        u64::from_le_bytes(word.try_into().unwrap()) >> (at % 8)
    }
}

impl Marks {
    #[inline(always)]
    pub fn bits(&self) -> Bits<'_> {
        Bits(self.0.as_flattened())
    }

    /// As [`next`](Self::next), where that may be far away.
    #[inline(always)]
    pub fn next_far(&self, from: usize, until: usize) -> usize {
        const STRIDE: usize = 8;
        let near = (from / BLOCK + STRIDE) * BLOCK;
        let found = self.next(from, until.min(near));
        if found < near {
            return found;
        }
        let runs = self.0[(near / BLOCK).min(self.0.len())..]
            .as_chunks::<STRIDE>()
            .0;
        let empty = runs
            .iter()
            .take_while(|&&run| run == [[0; 8]; STRIDE])
            .count();
        self.next((near + empty * STRIDE * BLOCK).min(until), until)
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

    /// The words of the blocks from the one that holds `from` to the one that holds `end`.
    fn words(&mut self, from: usize, end: usize) -> &mut [[u8; 8]] {
        self.0.resize(end / BLOCK + 2, [0; 8]);
        &mut self.0[from / BLOCK..=end / BLOCK]
    }

    /// Unmarks those blocks.
    fn clear(&mut self, from: usize, end: usize) {
        self.0.truncate(from / BLOCK);
        self.words(from, end);
    }
}

#[derive(Debug, Default)]
pub(super) struct Index {
    tags: Vec<u32>,
    tag_count: usize,
    /// Each byte that can stand in a plain name. These and the stops may be missing from a block that
    /// seems to have no part of a tag, which only makes an attribute there seem not to be plain.
    ///
    /// Each name and value starts where the last one ended. Reading these bits takes half as long
    /// as classifying the bytes then.
    pub names: Marks,
    /// Each quote, `&`, `<`, tab and line end.
    pub stops: Marks,
    /// Each `&`, and the start of each `]]>`.
    pub rare: Marks,
    /// The rare bytes, but for each `&` that begins a common [spelling](spelling).
    pub odd: Marks,
    /// Whether the last window had few tags.
    is_sparse: bool,
    /// The blocks that may have a rare byte. Whatever follows them is stale.
    suspects: Vec<u32>,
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
        let blocks = end / BLOCK - from / BLOCK + 1;
        if self.tags.len() < blocks * BLOCK + SLOTS {
            self.tags = vec![0; (blocks * BLOCK + SLOTS).next_power_of_two()];
        }
        self.suspects.resize(self.suspects.len().max(blocks), 0);
        let (opens, suspects) = if self.is_sparse {
            self.mark::<S, true>(simd, window, from, end)
        } else {
            self.mark::<S, false>(simd, window, from, end)
        };
        self.tag_count = opens - (BLOCK - end % BLOCK) + 1;
        self.is_sparse = self.tag_count < blocks / 4;
        self.rare.clear(from, end);
        self.odd.clear(from, end);
        for &base in &self.suspects[..suspects] {
            let (rare, odd) = rare_bytes(simd, window[base as usize..].first_chunk().unwrap());
            self.rare.0[base as usize / BLOCK] = rare.to_le_bytes();
            self.odd.0[base as usize / BLOCK] = odd.to_le_bytes();
        }
    }

    /// Fills in the tags, names, stops and suspects, and counts the first and the last.
    ///
    /// Unless tags are few, nothing branches on what a block has, since that cannot be predicted.
    #[inline(always)]
    fn mark<S: Simd, const IS_SPARSE: bool>(
        &mut self,
        simd: S,
        window: &[u8],
        from: usize,
        end: usize,
    ) -> (usize, usize) {
        let (names, stops) = (self.names.words(from, end), self.stops.words(from, end));
        let (tags, suspects) = (&mut self.tags[..], &mut self.suspects[..]);
        let (classes, mut base) = (Classes { simd }, (from - from % BLOCK) as u32);
        let blocks = window[base as usize..].as_chunks::<BLOCK>().0;
        let ahead = window[base as usize + 2..].as_chunks::<BLOCK>().0;
        let (mut tag_count, mut suspect_count, mut is_in_tag) = (0u32, 0, false);
        for (((block, ahead), names), stops) in blocks.iter().zip(ahead).zip(names).zip(stops) {
            let block = u8x64::load_array_ref(simd, block);
            let opens = block.simd_eq(b'<').to_bitmask();
            if !IS_SPARSE || opens != 0 || is_in_tag {
                *names = classes.plain_name_bytes(block).to_le_bytes();
                let stop = classes.look_up(STOP_BY_LOW_NIBBLE, block & 15);
                *stops = stop.simd_eq(block).to_bitmask().to_le_bytes();
                let slots = &mut tags[tag_count as usize..tag_count as usize + SLOTS];
                flatten(simd, opens, base, slots.try_into().unwrap());
                tag_count += opens.count_ones();
                is_in_tag = opens >= block.simd_eq(b'>').to_bitmask();
            } else {
                (*names, *stops) = ([0; 8], [0; 8]);
            }
            let may_end_section =
                block.simd_eq(b']') & u8x64::load_array_ref(simd, ahead).simd_eq(b'>');
            suspects[suspect_count] = base;
            suspect_count += usize::from((block.simd_eq(b'&') | may_end_section).any_true());
            base += BLOCK as u32;
        }
        (tag_count as usize, suspect_count)
    }
}

/// The rare bytes of a block, and the odd ones.
#[inline(always)]
fn rare_bytes<S: Simd>(simd: S, bytes: &[u8; spelling::SPAN]) -> (u64, u64) {
    let ampersands = u8x64::from_slice(simd, &bytes[..BLOCK])
        .simd_eq(b'&')
        .to_bitmask();
    let uncommon = ampersands & !spelling::followed_by_one(simd, bytes);
    let section_ends = section_ends(simd, bytes.first_chunk().unwrap());
    (ampersands | section_ends, uncommon | section_ends)
}

/// A bit for each of a block's bytes that begins `]]>`.
#[inline(always)]
pub(super) fn section_ends<S: Simd>(simd: S, bytes: &[u8; BLOCK + 2]) -> u64 {
    let ends = u8x64::from_slice(simd, &bytes[..BLOCK]).simd_eq(b']')
        & u8x64::from_slice(simd, &bytes[1..=BLOCK]).simd_eq(b']')
        & u8x64::from_slice(simd, &bytes[2..]).simd_eq(b'>');
    ends.to_bitmask()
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
