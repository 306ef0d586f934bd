//! Finds the ends of names and compares them, 32 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32};

pub(super) const LANES: usize = 32;

/// The first bytes of a tag or attribute. Indexing them needs no further check of bounds.
pub(super) type Head = [u8; LANES + 4];

/// A byte can stand in a plain name when its two nibbles share a bit. These are the ASCII name
/// characters but the colon, and the bytes of each character whose first byte begins only letters.
const NAME_BY_HIGH_NIBBLE: [u8; 16] = [0, 0, 1, 2, 4, 8, 4, 16, 32, 32, 32, 32, 64, 32, 128, 0];
const NAME_BY_LOW_NIBBLE: [u8; 16] = [
    186, 190, 62, 62, 254, 254, 254, 254, 254, 254, 252, 228, 164, 165, 101, 108,
];

/// The bytes that can follow an element's name, and the padding, each at its low nibble.
const DELIMITER_BY_LOW_NIBBLE: [u8; 16] = [
    b' ', 0, 0, 0, 0, 0, 0, 0, 0, b'\t', b'\n', 0, b'<', 0, b'>', b'/',
];

/// The tables to classify bytes with.
#[derive(Clone, Copy)]
pub(super) struct Classes<S: Simd> {
    pub simd: S,
}

impl<S: Simd> Classes<S> {
    #[inline(always)]
    fn look_up(self, table: [u8; 16], nibbles: u8x32<S>) -> u8x32<S> {
        u8x32::block_splat(u8x16::load_array(self.simd, table)).swizzle_dyn_within_blocks(nibbles)
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> u8x32<S> {
        u8x32::from_slice(self.simd, &bytes[..LANES])
    }

    /// How many bytes of a plain name follow the first byte: at most [`LANES`].
    #[inline(always)]
    pub fn name_length(self, head: &Head) -> usize {
        let bytes = self.load(&head[1..]);
        let high = self.look_up(NAME_BY_HIGH_NIBBLE, bytes >> 4);
        let low = self.look_up(NAME_BY_LOW_NIBBLE, bytes & 15);
        ((high & low).simd_eq(0).to_bitmask() as u32).trailing_zeros() as usize
    }

    /// How many bytes come after the first and before a delimiter: at most [`LANES`].
    #[inline(always)]
    pub fn undelimited_length(self, head: &Head) -> usize {
        let bytes = self.load(&head[1..]);
        let delimiters = self.look_up(DELIMITER_BY_LOW_NIBBLE, bytes & 15);
        (delimiters.simd_eq(bytes).to_bitmask() as u32).trailing_zeros() as usize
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
