//! Character and entity references: reading them, resolving them and writing them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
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

/// Gives each block of a text with its offset. The last is padded with zeros.
#[inline(always)]
fn each_block<S: Simd>(simd: S, text: &str, mut each: impl FnMut(u8x64<S>, usize)) {
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (block, base) in blocks.iter().chain([&last]).zip((0..).step_by(64)) {
        each(u8x64::load_array_ref(simd, block), base);
    }
}

/// Appends the value of checked text.
///
/// References come in crowds, so one test of a block beats a search for each.
pub(super) fn unescape(text: &str, value: &mut String) {
    value.reserve(text.len());
    let mut from = 0;
    dispatch!(Level::new(), simd => each_block(simd, text, #[inline(always)] |block, base| {
        let mut found = block.simd_eq(b'&').to_bitmask();
        while found != 0 {
            let at = base + found.trailing_zeros() as usize;
            if let Some((character, length)) = read_builtin(&text[at..]) {
                value.push_str(&text[from..at]);
                value.push(character);
                from = at + length;
            }
            found &= found - 1;
        }
    }));
    value.push_str(&text[from..]);
}

/// The number of characters in the value of checked text.
pub(super) fn unescaped_length(text: &str) -> usize {
    let (mut length, mut is_inside) = (text.len(), false);
    dispatch!(Level::new(), simd => each_block(simd, text, #[inline(always)] |block, _| {
        let starts = block.simd_eq(b'&').to_bitmask();
        let unended = !block.simd_eq(b';').to_bitmask();
        // A carry runs from each `&` to its `;`, and changes every bit on the way.
        let sum;
        (sum, is_inside) = unended.carrying_add(starts, is_inside);
        let continuations = (block & 0xC0).simd_eq(0x80).to_bitmask();
        length -= ((sum ^ unended) & !starts | continuations).count_ones() as usize;
    }));
    length
}

/// The normalized value of a checked attribute.
pub(super) fn attribute_value(written: &str) -> String {
    let mut value = String::new();
    if memchr::memchr3(b'\t', b'\n', b'\r', written.as_bytes()).is_some() {
        unescape(&written.replace(['\t', '\n', '\r'], " "), &mut value);
    } else {
        unescape(written, &mut value);
    }
    value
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
