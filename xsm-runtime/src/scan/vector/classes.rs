//! Classifies the bytes of names, and compares names.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u8x64};

pub(super) const LANES: usize = 32;

/// The first bytes of a tag or attribute. An offset that a word of marks gives needs no further
/// check of bounds in it.
pub(super) type Head = [u8; 80];

/// A byte can stand in a plain name when its two nibbles share a bit. These are the ASCII name
/// characters but the colon, and the bytes of each character whose first byte begins only letters.
const NAME_BY_HIGH_NIBBLE: [u8; 16] = [0, 0, 1, 2, 4, 8, 4, 16, 32, 32, 32, 32, 64, 32, 128, 0];
const NAME_BY_LOW_NIBBLE: [u8; 16] = [
    186, 190, 62, 62, 254, 254, 254, 254, 254, 254, 252, 228, 164, 165, 101, 108,
];

/// The tables to classify bytes with.
#[derive(Clone, Copy)]
pub(super) struct Classes<S: Simd> {
    pub simd: S,
}

impl<S: Simd> Classes<S> {
    #[inline(always)]
    pub fn look_up(self, table: [u8; 16], nibbles: u8x64<S>) -> u8x64<S> {
        u8x64::block_splat(u8x16::load_array(self.simd, table)).swizzle_dyn_within_blocks(nibbles)
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> u8x32<S> {
        u8x32::from_slice(self.simd, &bytes[..LANES])
    }

    /// A bit for each byte that can stand in a plain name.
    #[inline(always)]
    pub fn plain_name_bytes(self, bytes: u8x64<S>) -> u64 {
        let high = self.look_up(NAME_BY_HIGH_NIBBLE, bytes >> 4);
        let low = self.look_up(NAME_BY_LOW_NIBBLE, bytes & 15);
        (high & low).simd_ne(0).to_bitmask()
    }

    /// How many bytes of a name it starts with, up to 64. Beyond a plain name it knows the accented
    /// letters of Latin-1 and the kana, which take a look at their second bytes.
    #[inline(always)]
    pub fn name_length(self, head: &Head) -> usize {
        let bytes = u8x64::from_slice(self.simd, &head[..64]);
        let plain = self.plain_name_bytes(bytes);
        if head[plain.trailing_ones() as usize].is_ascii() {
            return plain.trailing_ones() as usize;
        }
        let next = u8x64::from_slice(self.simd, &head[1..65]);
        let accented = bytes.simd_eq(0xC3) & (next | 0x20).simd_ne(0xB7);
        let kana = bytes.simd_eq(0xE3) & next.simd_ne(0x80);
        (plain | (accented | kana).to_bitmask()).trailing_ones() as usize
    }

    /// How much white space it starts with: at most [`LANES`].
    #[inline(always)]
    pub fn space_length(self, head: &Head) -> usize {
        (self.load(head).simd_le(b' ').to_bitmask() as u32).trailing_ones() as usize
    }

    /// How many of the first [`LANES`] bytes of each are the same.
    #[inline(always)]
    pub fn common_length(self, left: &[u8], right: &[u8]) -> u32 {
        (self.load(left).simd_eq(self.load(right)).to_bitmask() as u32).trailing_ones()
    }
}

/// The first eight bytes of a name of this length, padded with zeros.
#[inline(always)]
pub(super) fn word(bytes: &[u8; 8], length: usize) -> u64 {
    static MASKS: [u64; 65] = {
        let (mut masks, mut length) = ([u64::MAX; _], 0);
        while length < 8 {
            masks[length] = !(u64::MAX << (8 * length));
            length += 1;
        }
        masks
    };
    u64::from_le_bytes(*bytes) & MASKS[length.min(MASKS.len() - 1)]
}

/// The top bits of a word's hash.
#[inline(always)]
pub(super) fn hash(word: u64, bits: u32) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - bits)) as usize
}

/// Whether a byte that can stand in a plain name may also start it.
#[inline(always)]
pub(super) const fn starts_name(byte: u8) -> bool {
    byte >= b'A'
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::xml;

    #[test]
    fn plain_names_have_only_name_characters() {
        let is_plain = |byte: u8| {
            NAME_BY_HIGH_NIBBLE[usize::from(byte >> 4)] & NAME_BY_LOW_NIBBLE[usize::from(byte & 15)]
                != 0
        };
        let mut plain = String::new();
        for character in '\0'..=char::MAX {
            let mut buffer = [0; 4];
            let bytes = character.encode_utf8(&mut buffer).as_bytes();
            assert!(bytes[1..].iter().all(|&byte| is_plain(byte)));
            if is_plain(bytes[0]) {
                assert!(xml::continues_name(character) && character != ':');
                assert_eq!(starts_name(bytes[0]), xml::starts_name(character));
                plain.push(character);
            }
        }
        assert!("azAZ09_-.łЯΩא日한".chars().all(|it| plain.contains(it)));
    }
}
