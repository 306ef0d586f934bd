//! White space, and the spelling of values that are neither decimals nor times.

use std::borrow::Cow;
use std::str::FromStr;

use super::WhiteSpace;
use crate::scan::names::is_space;

#[inline]
pub(in crate::scan) fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| is_space(byte))
}

/// A text without XML's white space at its ends.
#[inline]
pub(in crate::scan) fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if *first > b' ' && *last > b' ' => text,
        _ => text.trim_matches([' ', '\t', '\n', '\r']),
    }
}

pub(in crate::scan) fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split([' ', '\t', '\n', '\r']);
    parts.filter(|word| !word.is_empty())
}

#[inline(always)]
pub(super) fn normalized(text: &str, rule: WhiteSpace) -> Cow<'_, str> {
    match rule {
        WhiteSpace::Preserve => text.into(),
        _ => without_breaks(text, rule),
    }
}

fn without_breaks(text: &str, rule: WhiteSpace) -> Cow<'_, str> {
    let has_breaks = |text: &str| text.bytes().fold(false, |has, byte| has | (byte < b' '));
    match rule {
        WhiteSpace::Replace if has_breaks(text) => text.replace(['\t', '\n', '\r'], " ").into(),
        WhiteSpace::Preserve | WhiteSpace::Replace => text.into(),
        WhiteSpace::Collapse => {
            let text = trimmed(text);
            let pairs = text.as_bytes().windows(2);
            let is_odd = |pair: &[u8]| (pair[0] < b' ') | (pair[0] == b' ') & (pair[1] == b' ');
            match pairs.fold(false, |has, pair| has | is_odd(pair)) {
                true => Vec::from_iter(words(text)).join(" ").into(),
                false => text.into(),
            }
        }
    }
}

/// The digits at the start, and the rest.
#[inline]
pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count())
}

pub(in crate::scan) fn boolean(text: &str) -> Option<bool> {
    match trimmed(text) {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

#[inline]
pub(super) fn is_float(text: &str) -> bool {
    fn unsigned(text: &[u8]) -> &[u8] {
        match text {
            [b'+' | b'-', rest @ ..] => rest,
            _ => text,
        }
    }
    let (whole, rest) = split_digits(unsigned(text.as_bytes()));
    let (fraction, rest) = match rest {
        [b'.', rest @ ..] => split_digits(rest),
        _ => (&[][..], rest),
    };
    match rest {
        _ if whole.is_empty() && fraction.is_empty() => matches!(text, "INF" | "-INF" | "NaN"),
        [b'e' | b'E', exponent @ ..] => matches!(split_digits(unsigned(exponent)), ([_, ..], [])),
        _ => rest.is_empty(),
    }
}

pub(super) fn float<T: FromStr>(text: &str) -> Option<T> {
    is_float(text).then(|| text.parse().ok())?
}

/// The number of bytes that hexadecimal digits stand for.
pub(super) fn hex_length(text: &str) -> Option<usize> {
    let is_valid = text.len().is_multiple_of(2) && text.bytes().all(|it| it.is_ascii_hexdigit());
    is_valid.then_some(text.len() / 2)
}

/// The number of bytes that base64 stands for. Blanks may be anywhere in it.
pub(super) fn base64_length(text: &str) -> Option<usize> {
    let data = text.trim_end_matches([' ', '\t', '\n', '\r', '=']);
    let padding = text[data.len()..].matches('=').count();
    let (mut digits, mut is_valid) = (0, true);
    // Byte-wide sums of short runs vectorize.
    for run in data.as_bytes().chunks(128) {
        let (mut in_run, mut strays) = (0u8, 0u8);
        for &byte in run {
            let is_digit = byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
            in_run += u8::from(is_digit);
            strays |= u8::from(!is_digit & !is_space(byte));
        }
        (digits, is_valid) = (digits + usize::from(in_run), is_valid && strays == 0);
    }
    // The bits that are left over must be zeros.
    let ends_well = match padding {
        0 => true,
        1 => data.ends_with(|last| "AEIMQUYcgkosw048".contains(last)),
        2 => data.ends_with(|last| "AQgw".contains(last)),
        _ => false,
    };
    (is_valid && ends_well && (digits + padding).is_multiple_of(4)).then_some(digits * 3 / 4)
}

pub(in crate::scan::xsd) fn is_language(text: &str) -> bool {
    text.split('-').enumerate().all(|(index, part)| {
        let is_allowed =
            |byte: u8| byte.is_ascii_alphabetic() || index > 0 && byte.is_ascii_digit();
        (1..=8).contains(&part.len()) && part.bytes().all(is_allowed)
    })
}

/// Whether it is a URI reference, once the characters that a URI cannot have are escaped.
pub(in crate::scan::xsd) fn is_uri(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_escape = |at: usize| {
        let digits = bytes.get(at + 1..at + 3);
        digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    let is_scheme = |scheme: &[u8]| {
        scheme.first().is_some_and(u8::is_ascii_alphabetic)
            && (scheme.iter()).all(|it| it.is_ascii_alphanumeric() || b"+-.".contains(it))
    };
    let first_mark = bytes.iter().position(|it| b":/?#".contains(it));
    first_mark.is_none_or(|at| bytes[at] != b':' || is_scheme(&bytes[..at]))
        && memchr::memchr_iter(b'%', bytes).all(is_escape)
        && memchr::memchr_iter(b'#', bytes).nth(1).is_none()
}
