//! Character and entity references: reading them, resolving them and writing them.

#[cfg(feature = "run")]
use fearless_simd::prelude::*;
#[cfg(feature = "run")]
use fearless_simd::{Level, dispatch, mask8x64, u8x64};
use quick_xml::escape::resolve_xml_entity;

use super::{names, spelling};
use crate::xml::is_xml_character;

/// The second half of a surrogate pair is looked for in this many bytes.
pub(super) const LONGEST_HALF: usize = 16;

/// What an `&` begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reference<'a> {
    /// A reference to a legal character.
    Character(char),
    /// One of the five entities that need no declaration.
    Predefined(char),
    /// Any other entity, by name.
    Entity(&'a str),
    /// Two references to the halves of a UTF-16 surrogate pair.
    Surrogates(char),
    /// A reference to a control character that only XML 1.1 allows.
    Control(char),
    /// A reference to a number that is no XML character.
    Illegal,
    /// An `&` that begins no reference.
    Bare,
}

/// Whether this byte could be part of a reference that is not finished yet.
#[inline]
pub(super) fn is_inner_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || !byte.is_ascii()
        || matches!(byte, b'#' | b'-' | b'.' | b'_' | b':')
}

/// Reads the reference at the `&` that `text` starts with, and gives its length too.
#[inline]
pub(super) fn read(text: &str) -> (Reference<'_>, usize) {
    let name = names::leading_name(&text[1..]);
    if name.is_empty() || text.as_bytes().get(1 + name.len()) != Some(&b';') {
        return read_character(text);
    }
    let reference = match resolve_xml_entity(name) {
        Some(value) => Reference::Predefined(char::from(value.as_bytes()[0])),
        None => Reference::Entity(name),
    };
    (reference, name.len() + 2)
}

fn read_character(text: &str) -> (Reference<'_>, usize) {
    let Some((code, length)) = number(text) else {
        return (Reference::Bare, 1);
    };
    if let Some(character) = char::from_u32(code).filter(|it| is_xml_character(*it)) {
        return (Reference::Character(character), length);
    }
    if let Ok(control @ 1..b' ') = u8::try_from(code) {
        return (Reference::Control(control.into()), length);
    }
    if let Some((low, more)) =
        number(&text[length..text.floor_char_boundary(length + LONGEST_HALF)])
        && let (Ok(high), Ok(low)) = (u16::try_from(code), u16::try_from(low))
        && (0xD800..0xDC00).contains(&high)
        && let Some(Ok(character)) = char::decode_utf16([high, low]).next()
    {
        return (Reference::Surrogates(character), length + more);
    }
    (Reference::Illegal, length)
}

/// The number in a leading `&#…;`, and the length of it all.
#[inline]
fn number(text: &str) -> Option<(u32, usize)> {
    let (radix, first) = match text.as_bytes() {
        [b'&', b'#', b'x', ..] => (16, 3),
        [b'&', b'#', ..] => (10, 2),
        _ => return None,
    };
    let (mut code, mut end) = (0u32, first);
    while let Some(digit) = char::from(*text.as_bytes().get(end)?).to_digit(radix) {
        // Once it is too large it stays so.
        (code, end) = (code.min(1 << 24) * radix + digit, end + 1);
    }
    (end > first && text.as_bytes()[end] == b';').then_some((code, end + 1))
}

/// The character and length of a leading reference that needs neither a DTD nor a repair.
#[inline(always)]
pub(super) fn read_builtin(text: &str) -> Option<(char, usize)> {
    if let Some((value, length)) = text.as_bytes().first_chunk().and_then(spelling::leading) {
        return Some((value.into(), length));
    }
    read_any_builtin(text)
}

#[inline(never)]
fn read_any_builtin(text: &str) -> Option<(char, usize)> {
    let (code, length) = match text.as_bytes() {
        [b'&', b'#', ..] => number(text)?,
        // `spelling` has the predefined ones, but needs eight bytes.
        short @ [b'&', ..] if short.len() < 8 => {
            let mut padded = [0; 8];
            padded[..short.len()].copy_from_slice(short);
            spelling::leading(&padded).map(|(value, length)| (value.into(), length))?
        }
        _ => return None,
    };
    char::from_u32(code)
        .filter(|&character| is_xml_character(character))
        .map(|character| (character, length))
}

/// Whether no reference in `text` needs a DTD or a repair.
pub(super) fn are_builtin(text: &str) -> bool {
    memchr::memchr_iter(b'&', text.as_bytes()).all(|at| read_builtin(&text[at..]).is_some())
}

/// Gives each block of a text. The last is padded with zeros.
#[cfg(feature = "run")]
#[inline(always)]
fn each_block<S: Simd>(simd: S, text: &str, mut each: impl FnMut(u8x64<S>)) {
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for block in blocks.iter().chain([&last]) {
        each(u8x64::load_array_ref(simd, block));
    }
}

/// Appends the value of checked text.
pub(super) fn unescape(text: &str, value: &mut String) {
    let mut rest = text;
    while !rest.is_empty() {
        #[cfg(feature = "run")]
        let read = dispatch!(Level::new(), simd => unescape_common(simd, rest, value));
        #[cfg(not(feature = "run"))]
        let read = rest.find('&').unwrap_or(rest.len());
        #[cfg(not(feature = "run"))]
        value.push_str(&rest[..read]);
        rest = &rest[read..];
        // Where one letter is written as a number, the next often are.
        while rest.starts_with('&') {
            let (character, length) = read_builtin(rest).unwrap_or(('&', 1));
            value.push(character);
            rest = &rest[length..];
        }
    }
}

/// The same up to the first reference that is not a common one. Gives the bytes that it read.
///
/// Each `&` becomes its reference's value, and the rest of that is squeezed out.
#[cfg(feature = "run")]
#[inline(always)]
fn unescape_common<S: Simd>(simd: S, text: &str, value: &mut String) -> usize {
    // SAFETY: it appends the text up to an `&` or its end, with some ASCII replaced by other ASCII.
    let value = unsafe { value.as_mut_vec() };
    let (mut at, mut is_inside) = (0, false);
    let mut padded: [u8; spelling::SPAN];
    value.reserve(text.len() + 64);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        let bytes = match rest.first_chunk() {
            Some(bytes) => bytes,
            None => {
                padded = [0; _];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let block = u8x64::from_slice(simd, &bytes[..64]);
        let ampersands = block.simd_eq(b'&');
        let starts = ampersands.to_bitmask();
        let others = starts & !spelling::followed_by_one(simd, bytes);
        let length = rest.len().min(others.trailing_zeros() as usize);
        let tails = reference_tails(block, starts, &mut is_inside);
        let kept = !tails & u64::MAX.unbounded_shr(64 - length as u32);
        let block = ampersands.select(spelling::values(simd, bytes), block);
        let end = value.len() + kept.count_ones() as usize;
        value.extend_from_slice(
            block
                .compress(mask8x64::from_bitmask(simd, kept))
                .as_slice(),
        );
        value.truncate(end);
        at += length;
        if others != 0 {
            break;
        }
    }
    at
}

/// The bits of each reference in a block but for its `&`.
#[cfg(feature = "run")]
#[inline(always)]
fn reference_tails<S: Simd>(block: u8x64<S>, starts: u64, is_inside: &mut bool) -> u64 {
    let unended = !block.simd_eq(b';').to_bitmask();
    // A carry runs from each `&` to its `;`, and changes every bit on the way.
    let sum;
    (sum, *is_inside) = unended.carrying_add(starts, *is_inside);
    (sum ^ unended) & !starts
}

/// The number of characters in the value of checked text.
#[cfg(not(feature = "run"))]
pub(super) fn unescaped_length(text: &str) -> usize {
    let mut value = String::new();
    unescape(text, &mut value);
    value.chars().count()
}

/// The number of characters in the value of checked text.
#[cfg(feature = "run")]
pub(super) fn unescaped_length(text: &str) -> usize {
    let (mut length, mut is_inside) = (text.len(), false);
    dispatch!(Level::new(), simd => each_block(simd, text, #[inline(always)] |block| {
        let tails = reference_tails(block, block.simd_eq(b'&').to_bitmask(), &mut is_inside);
        let continuations = (block & 0xC0).simd_eq(0x80).to_bitmask();
        length -= (tails | continuations).count_ones() as usize;
    }));
    length
}

/// The normalized value of a checked attribute.
pub(super) fn attribute_value(written: &str) -> String {
    let mut value = String::new();
    append_attribute_value(written, &mut value);
    value
}

/// Appends the normalized value of a checked attribute.
pub(super) fn append_attribute_value(written: &str, value: &mut String) {
    if memchr::memchr3(b'\t', b'\n', b'\r', written.as_bytes()).is_some() {
        unescape(&written.replace(['\t', '\n', '\r'], " "), value);
    } else {
        unescape(written, value);
    }
}

/// Gives `value` as character data, in parts.
pub(super) fn escape_text(value: &str, each: &mut dyn FnMut(&str)) {
    escape(
        value,
        |byte| matches!(byte, b'<' | b'>' | b'&' | b'\r'),
        each,
    );
}

/// Appends `value` as it would stand between double quotes.
pub(crate) fn escape_attribute(value: &str, markup: &mut String) {
    escape(value, is_special_in_attribute, &mut |part| {
        markup.push_str(part)
    });
}

/// How many bytes [`escape_attribute`] would append.
pub(super) fn escaped_length(value: &str) -> usize {
    let mut length = 0;
    escape(value, is_special_in_attribute, &mut |part| {
        length += part.len()
    });
    length
}

fn is_special_in_attribute(byte: u8) -> bool {
    matches!(byte, b'<' | b'&' | b'"' | b'\t' | b'\n' | b'\r')
}

fn escape(value: &str, is_special: impl Fn(u8) -> bool, each: &mut dyn FnMut(&str)) {
    let mut rest = value;
    while let Some(at) = rest.bytes().position(&is_special) {
        if at > 0 {
            each(&rest[..at]);
        }
        each(match rest.as_bytes()[at] {
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'&' => "&amp;",
            b'"' => "&quot;",
            b'\t' => "&#x9;",
            b'\n' => "&#xA;",
            _ => "&#xD;",
        });
        rest = &rest[at + 1..];
    }
    if !rest.is_empty() {
        each(rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_read_wherever_blocks_cut_them() {
        let long = format!("&#{}65;", "0".repeat(150));
        let written = format!("é;&lt;;&gt;&amp;lt;&quot;€&apos;&#x1F600;{long}&lt;");
        for padding in 0..64 {
            let padding = "x".repeat(padding);
            let (text, mut value) = (format!("{padding}{written}"), String::new());
            unescape(&text, &mut value);
            assert_eq!(value, format!("{padding}é;<;>&lt;\"€'😀A<"));
            assert_eq!(unescaped_length(&text), value.chars().count());
        }
    }
}
