//! The references that are common, recognized by table: one at a time, or 64 bytes at a time.
//!
//! Which reference comes next cannot be predicted, so it is looked up and not tested for.

#[cfg(feature = "run")]
use fearless_simd::prelude::*;
#[cfg(feature = "run")]
use fearless_simd::{u8x16, u8x64};

const COMMON: [(&[u8], u8); 11] = [
    (b"&lt;", b'<'),
    (b"&gt;", b'>'),
    (b"&amp;", b'&'),
    (b"&quot;", b'"'),
    (b"&apos;", b'\''),
    (b"&#xA;", b'\n'),
    (b"&#xD;", b'\r'),
    (b"&#10;", b'\n'),
    (b"&#13;", b'\r'),
    (b"&#34;", b'"'),
    (b"&#39;", b'\''),
];

const LONGEST: usize = 6;
const SLOTS: usize = 16;

/// The bytes that bear on the references that begin in a block of 64.
pub(super) const SPAN: usize = 64 + LONGEST - 1;

/// The three bytes after the `&` tell them apart.
const fn slot(bytes: &[u8]) -> usize {
    (bytes[1] ^ bytes[2] ^ bytes[3]) as usize % SLOTS
}

/// A reference, as the low bytes of a word.
#[derive(Clone, Copy)]
struct Spelling {
    word: u64,
    mask: u64,
    length: u8,
    value: u8,
}

static SPELLINGS: [Spelling; SLOTS] = {
    let unmatched = Spelling {
        word: 1,
        mask: 0,
        length: 0,
        value: 0,
    };
    let (mut spellings, mut index) = ([unmatched; _], 0);
    while index < COMMON.len() {
        let ((bytes, value), mut word) = (COMMON[index], [0; 8]);
        word.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        assert!(spellings[slot(bytes)].length == 0);
        spellings[slot(bytes)] = Spelling {
            word: u64::from_le_bytes(word),
            mask: u64::MAX >> (64 - 8 * bytes.len()),
            length: bytes.len() as u8,
            value,
        };
        index += 1;
    }
    spellings
};

/// Each slot's value, then its byte at each place after the `&`. Text has no zeros, so an empty
/// slot matches nothing.
const COLUMNS: [[u8; SLOTS]; LONGEST] = {
    let (mut columns, mut cell) = ([[0; _]; _], 0);
    while cell < COMMON.len() * LONGEST {
        let ((bytes, value), place) = (COMMON[cell / LONGEST], cell % LONGEST);
        if place < bytes.len() {
            columns[place][slot(bytes)] = if place == 0 { value } else { bytes[place] };
        }
        cell += 1;
    }
    columns
};

/// The value and length of the common reference that these bytes start with.
#[inline(always)]
pub(super) fn leading(bytes: &[u8; 8]) -> Option<(u8, usize)> {
    let spelling = SPELLINGS[slot(bytes)];
    (u64::from_le_bytes(*bytes) & spelling.mask == spelling.word)
        .then_some((spelling.value, spelling.length.into()))
}

/// A bit for each of 64 bytes after which comes the rest of a common reference.
#[cfg(feature = "run")]
#[inline(always)]
pub(super) fn followed_by_one<S: Simd>(simd: S, bytes: &[u8; SPAN]) -> u64 {
    let mut differences = u8x64::splat(simd, 0);
    for place in 1..LONGEST {
        let expected = column(simd, bytes, place);
        let difference = expected ^ u8x64::from_slice(simd, &bytes[place..place + 64]);
        // After the end of a short one, nothing is expected.
        differences |= if place < 4 {
            difference
        } else {
            difference.min(expected)
        };
    }
    differences.simd_eq(0).to_bitmask()
}

/// For each of 64 bytes that begins a common reference, its value.
#[cfg(feature = "run")]
#[inline(always)]
pub(super) fn values<S: Simd>(simd: S, bytes: &[u8; SPAN]) -> u8x64<S> {
    column(simd, bytes, 0)
}

#[cfg(feature = "run")]
#[inline(always)]
fn column<S: Simd>(simd: S, bytes: &[u8; SPAN], place: usize) -> u8x64<S> {
    let slots = u8x64::from_slice(simd, &bytes[1..65])
        ^ u8x64::from_slice(simd, &bytes[2..66])
        ^ u8x64::from_slice(simd, &bytes[3..67]);
    u8x64::block_splat(u8x16::load_array(simd, COLUMNS[place]))
        .swizzle_dyn_within_blocks(slots & 15)
}
