//! Reads white space, and the names of XML 1.0 and Namespaces 1.0.

use crate::xml::{continues_name, starts_name};
use crate::{Error, ErrorKind, Result};

/// An error for input that is not well-formed.
#[cold]
pub(super) fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

/// The start of `text`, to show what was found in place of what was expected.
pub(super) fn excerpt(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(40)];
    start.lines().next().unwrap_or_default()
}

#[inline]
pub(super) const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// How many bytes of white space `text` starts with.
#[inline]
pub(super) fn leading_space(text: &str) -> usize {
    text.bytes().take_while(|&byte| is_space(byte)).count()
}

/// Which bytes are name characters by themselves.
const ASCII_NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = continues_name(byte as char);
        byte += 1;
    }
    table
};

/// The run of name characters that `text` starts with.
#[inline]
pub(crate) fn leading_token(text: &str) -> &str {
    let ascii = text
        .bytes()
        .take_while(|&byte| ASCII_NAME_BYTES[usize::from(byte)])
        .count();
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return &text[..ascii];
    }
    &text[..text
        .find(|character| !continues_name(character))
        .unwrap_or(text.len())]
}

/// The `Name` that `text` starts with. Empty if there is none.
#[inline]
pub(crate) fn leading_name(text: &str) -> &str {
    if text.starts_with(starts_name) {
        leading_token(text)
    } else {
        ""
    }
}

/// A number that few other local names have.
#[inline]
pub(super) fn key(name: &[u8]) -> u64 {
    let first = name
        .iter()
        .take(8)
        .rfold(0, |word, &byte| word << 8 | u64::from(byte));
    key_of_ends(first, *name.last_chunk().unwrap_or(&[b' ', first as u8]))
}

/// The [`key`] of a name, given its first eight bytes, padded with zeros, and its last two, with a
/// space before it if it has only one.
#[inline(always)]
pub(super) fn key_of_ends(first: u64, last: [u8; 2]) -> u64 {
    first.wrapping_add(u16::from_le_bytes(last).into())
}

/// Splits a `Name` into its prefix, which may be empty, and its local part.
#[inline]
pub(super) fn split_qualified(name: &str) -> Result<(&str, &str)> {
    let Some(colon) = name.bytes().position(|byte| byte == b':') else {
        return Ok(("", name));
    };
    let (prefix, local) = (&name[..colon], &name[colon + 1..]);
    if prefix.is_empty() || !local.starts_with(starts_name) || local.contains(':') {
        return Err(
            malformed("a name may have only one colon, between two names").with_value(name),
        );
    }
    Ok((prefix, local))
}

/// Refuses a colon in the name of an entity, a notation or a processing instruction.
pub(super) fn require_no_colon(name: &str) -> Result<()> {
    if name.contains(':') {
        return Err(
            malformed("only element and attribute names may have a colon").with_value(name),
        );
    }
    Ok(())
}
