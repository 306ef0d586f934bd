//! Escaping of text, on UTF-8 bytes.

use std::io::Write;

#[cfg(feature = "run")]
use fearless_simd::prelude::*;
#[cfg(feature = "run")]
use fearless_simd::{Level, dispatch, u8x16};

const BLOCK: usize = 16;

/// A set of bytes.
#[derive(Clone, Copy)]
pub(super) struct Specials<const N: usize> {
    /// Whether it has all bytes below the space.
    pub controls: bool,
    pub others: [u8; N],
}

impl<const N: usize> Specials<N> {
    pub const fn of(others: [u8; N]) -> Self {
        Self {
            controls: false,
            others,
        }
    }

    /// A bit for each of a block's bytes that is one of these.
    #[cfg(feature = "run")]
    #[inline(always)]
    fn within<S: Simd>(self, simd: S, block: &[u8; BLOCK]) -> u64 {
        let block = u8x16::load_array_ref(simd, block);
        let mut found = if self.controls {
            block.simd_le(0x1F)
        } else {
            block.simd_eq(self.others[0])
        };
        for byte in self.others {
            found |= block.simd_eq(byte);
        }
        found.to_bitmask()
    }

    #[inline(always)]
    fn contains(self, byte: u8) -> bool {
        let is_control = self.controls & (byte < b' ');
        (self.others.iter()).fold(is_control, |any, &other| any | (other == byte))
    }

    /// The position of the first byte of `text` that is one of these. Texts are short, so the
    /// vectors that every CPU has, which the compiler finds for a block, beat a call to wider ones.
    #[inline(always)]
    pub fn find(self, text: &[u8]) -> Option<usize> {
        let has_one = |block: &[u8; BLOCK]| {
            block
                .iter()
                .fold(false, |any, &byte| any | self.contains(byte))
        };
        let blocks = text.as_chunks().0;
        // The rest is tested as one block too, which overlaps the last or repeats bytes.
        let start = match blocks.iter().position(has_one) {
            Some(index) => index * BLOCK,
            None if has_one(&last_block(text)) => blocks.len() * BLOCK,
            None => return None,
        };
        Some(start + text[start..].iter().position(|&byte| self.contains(byte))?)
    }
}

/// A block that has at least the last [`BLOCK`] bytes of a text in it, in any order.
#[inline(always)]
fn last_block(text: &[u8]) -> [u8; BLOCK] {
    let mut block = [b'a'; BLOCK];
    if let Some(last) = text.last_chunk() {
        block = *last;
    } else if let (Some(first), Some(last)) = (text.first_chunk::<8>(), text.last_chunk::<8>()) {
        block[..8].copy_from_slice(first);
        block[8..].copy_from_slice(last);
    } else if let (Some(first), Some(last)) = (text.first_chunk::<4>(), text.last_chunk::<4>()) {
        block[..4].copy_from_slice(first);
        block[4..8].copy_from_slice(last);
    } else if let (Some(&first), Some(&last)) = (text.first(), text.last()) {
        block[..3].copy_from_slice(&[first, text[text.len() / 2], last]);
    }
    block
}

/// Copies `text`, but lets `replace` write what starts at each of the `specials`.
/// `replace` is given the rest of the text, and returns how many bytes it has dealt with.
#[inline(always)]
pub(super) fn escape<const N: usize>(
    out: &mut Vec<u8>,
    text: &[u8],
    specials: Specials<N>,
    replace: impl Fn(&mut Vec<u8>, &[u8]) -> usize,
) {
    let Some(first) = specials.find(text) else {
        return out.extend_from_slice(text);
    };
    let (before, rest) = text.split_at(first);
    out.extend_from_slice(before);
    #[cfg(feature = "run")]
    dispatch!(Level::baseline(), simd => escape_blocks(simd, out, rest, specials, &replace));
    #[cfg(not(feature = "run"))]
    {
        let mut rest = rest;
        while let Some(at) = specials.find(rest) {
            out.extend_from_slice(&rest[..at]);
            rest = &rest[at + replace(out, &rest[at..])..];
        }
        out.extend_from_slice(rest);
    }
}

/// Special bytes come in crowds, so whole blocks are copied, and then cut back to the first.
#[cfg(feature = "run")]
#[inline(always)]
fn escape_blocks<S: Simd, const N: usize>(
    simd: S,
    out: &mut Vec<u8>,
    mut text: &[u8],
    specials: Specials<N>,
    replace: &impl Fn(&mut Vec<u8>, &[u8]) -> usize,
) {
    while !text.is_empty() {
        // A block, and as much again, so that a whole block can be copied from anywhere in it.
        let mut padded = [b'a'; 2 * BLOCK];
        let bytes = match text.first_chunk() {
            Some(bytes) => bytes,
            None => {
                padded[..text.len()].copy_from_slice(text);
                &padded
            }
        };
        let (mut found, mut done) = (specials.within(simd, bytes.first_chunk().unwrap()), 0);
        let end = text.len().min(BLOCK);
        loop {
            let at = end.min(found.trailing_zeros() as usize);
            let length = out.len() + (at - done);
            out.extend_from_slice(&bytes[done..done + BLOCK]);
            out.truncate(length);
            done = if at < end {
                at + replace(out, &text[at..])
            } else {
                end
            };
            if done >= end {
                break;
            }
            found &= u64::MAX << done;
        }
        text = &text[done..];
    }
}

/// Appends formatted text.
pub(super) fn append(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    // Writing to a vector cannot fail.
    let _ = out.write_fmt(text);
}

/// Writes a character reference.
pub(super) fn reference(out: &mut Vec<u8>, character: u32) {
    match character {
        0xA => out.extend_from_slice(b"&#xA;"),
        _ => append(out, format_args!("&#x{character:X};")),
    }
}

/// Parsers turn CR, NEL and LINE SEPARATOR into line feeds, and XML 1.1 bars raw C1 controls.
const IN_TEXT: Specials<7> = Specials::of(*b"&<>\r\x7F\xC2\xE2");
const IN_ATTRIBUTE: Specials<10> = Specials::of(*b"&<>\r\x7F\xC2\xE2\"\n\t");

/// Less than a block is quicker to look up than to gather into one.
#[inline(always)]
fn is_short_and_plain(text: &[u8]) -> bool {
    text.len() < BLOCK && is_plain(text)
}

#[inline(always)]
fn is_plain(text: &[u8]) -> bool {
    static IS_SPECIAL: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < IN_ATTRIBUTE.others.len() {
            table[IN_ATTRIBUTE.others[index] as usize] = true;
            index += 1;
        }
        table
    };
    !text.iter().any(|&byte| IS_SPECIAL[usize::from(byte)])
}

/// As [`attribute`], for a URI, which has a block or two and hardly ever a special byte.
#[inline]
pub(super) fn namespace(out: &mut Vec<u8>, uri: &[u8]) {
    match is_plain(uri) {
        true => out.extend_from_slice(uri),
        false => attribute(out, uri),
    }
}

#[inline(always)]
fn replace_markup(out: &mut Vec<u8>, rest: &[u8]) -> usize {
    // Which of the two comes cannot be predicted.
    if rest[0] | 2 == b'>' {
        out.extend_from_slice([b"&lt;", b"&gt;"][usize::from(rest[0] == b'>')]);
        return 1;
    }
    match *rest {
        [b'&', ..] => out.extend_from_slice(b"&amp;"),
        [b'"', ..] => out.extend_from_slice(b"&quot;"),
        [control @ ..=0x7F, ..] => reference(out, control.into()),
        [0xC2, control @ ..=0x9F, ..] => {
            reference(out, control.into());
            return 2;
        }
        [0xE2, 0x80, 0xA8, ..] => {
            reference(out, 0x2028);
            return 3;
        }
        _ => out.push(rest[0]),
    }
    1
}

/// Appends the content of a text node.
#[inline]
pub(super) fn text(out: &mut Vec<u8>, text: &[u8]) {
    if is_short_and_plain(text) {
        return out.extend_from_slice(text);
    }
    any_text(out, text);
}

fn any_text(out: &mut Vec<u8>, text: &[u8]) {
    escape(out, text, IN_TEXT, replace_markup);
}

/// Appends an attribute value that stands between double quotes.
#[inline]
pub(super) fn attribute(out: &mut Vec<u8>, value: &[u8]) {
    if is_short_and_plain(value) {
        return out.extend_from_slice(value);
    }
    any_attribute(out, value);
}

fn any_attribute(out: &mut Vec<u8>, value: &[u8]) {
    escape(out, value, IN_ATTRIBUTE, replace_markup);
}

/// Appends text with each double quote doubled, as CSV and XQuery have it.
pub(super) fn doubling_quotes(out: &mut Vec<u8>, text: &[u8]) {
    let double = |out: &mut Vec<u8>, _: &[u8]| {
        out.extend_from_slice(b"\"\"");
        1
    };
    escape(out, text, Specials::of([b'"']), double);
}

fn escaped(value: &str, write: fn(&mut Vec<u8>, &[u8])) -> String {
    let mut out = Vec::new();
    write(&mut out, value.as_bytes());
    String::from_utf8_lossy(&out).into_owned()
}

/// Text as a writer would write it in an element.
#[must_use]
pub fn escaped_text(value: &str) -> String {
    escaped(value, text)
}

/// A value as a writer would write it between an attribute's double quotes.
#[must_use]
pub fn escaped_attribute(value: &str) -> String {
    escaped(value, attribute)
}
