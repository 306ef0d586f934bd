//! Functions on strings. Positions count characters, and comparison is by code point.

use memchr::memmem;
use smol_str::StrExt;

use super::sequences::selected_indexes;
use crate::value::{Atomic, Sequence, Str, Text, TextBuilder};
use crate::xml::is_xml_character;
use crate::{Error, Result};

/// ASCII white space is XML's and the form feed, which no XML string has.
#[inline]
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_ascii_whitespace()
}

#[inline]
fn push(output: &mut TextBuilder, value: &Atomic) -> Result<()> {
    match value.as_str() {
        Some(text) => output.push_str(text),
        None => output.push_str(&value.text()),
    }
}

/// `fn:concat`
pub fn concat(parts: &[Sequence]) -> Result<Text> {
    let mut output = TextBuilder::default();
    for part in parts {
        if let Some(value) = part.as_optional_atomic()? {
            push(&mut output, value)?;
        }
    }
    Ok(output.finish())
}

/// `fn:concat`, of strings.
#[inline]
pub fn concat_strings(parts: &[&str]) -> Result<Text> {
    let mut output = TextBuilder::default();
    parts.iter().try_for_each(|part| output.push_str(part))?;
    Ok(output.finish())
}

/// `fn:string-join#1`
#[inline]
pub fn string_join(values: &Sequence) -> Result<Text> {
    string_join_with(values, "")
}

/// `fn:string-join#2`
pub fn string_join_with(values: &Sequence, separator: &str) -> Result<Text> {
    let mut output = TextBuilder::default();
    let mut gap = "";
    values.bounded()?.try_for_each(|value| {
        output.push_str(std::mem::replace(&mut gap, separator))?;
        push(&mut output, value.as_atomic()?)
    })?;
    Ok(output.finish())
}

/// What follows the first `count` characters.
#[inline]
fn after(text: &str, count: usize) -> &str {
    match text.split_at_checked(count) {
        Some((skipped, rest)) if skipped.is_ascii() => rest,
        _ if count >= text.len() => "",
        _ => text
            .char_indices()
            .nth(count)
            .map_or("", |(start, _)| &text[start..]),
    }
}

/// `fn:substring#2`
#[inline]
pub fn substring_from(text: &str, start: f64) -> Result<Str<'_>> {
    Ok(slice(text, start, None))
}

/// `fn:substring#3`
#[inline]
pub fn substring(text: &str, start: f64, length: f64) -> Result<Str<'_>> {
    Ok(slice(text, start, Some(length)))
}

#[inline]
fn slice(text: &str, start: f64, length: Option<f64>) -> Str<'_> {
    let indexes = selected_indexes(start, length);
    let tail = after(text, indexes.start);
    Str::Borrowed(&tail[..tail.len() - after(tail, indexes.len()).len()])
}

/// `fn:string-length`
#[inline]
pub fn string_length(text: &str) -> Result<i64> {
    Ok(text.chars().count() as i64)
}

#[inline]
fn find(text: &str, part: &str) -> Option<usize> {
    match part.as_bytes() {
        &[byte] => memchr::memchr(byte, text.as_bytes()),
        bytes => memmem::find(text.as_bytes(), bytes),
    }
}

/// `fn:contains`
#[inline]
pub fn contains(text: &str, part: &str) -> Result<bool> {
    Ok(find(text, part).is_some())
}

/// `fn:starts-with`
#[inline]
pub fn starts_with(text: &str, part: &str) -> Result<bool> {
    Ok(text.starts_with(part))
}

/// `fn:ends-with`
#[inline]
pub fn ends_with(text: &str, part: &str) -> Result<bool> {
    Ok(text.ends_with(part))
}

/// `fn:substring-before`
#[inline]
pub fn substring_before<'a>(text: &'a str, part: &str) -> Result<Str<'a>> {
    Ok(find(text, part).map_or("", |start| &text[..start]).into())
}

/// `fn:substring-after`
#[inline]
pub fn substring_after<'a>(text: &'a str, part: &str) -> Result<Str<'a>> {
    Ok(find(text, part)
        .map_or("", |start| &text[start + part.len()..])
        .into())
}

/// `fn:contains-token`
pub fn contains_token(texts: &Sequence, token: &str) -> Result<bool> {
    let token = token.trim_ascii();
    let mut texts = texts
        .stored()
        .iter()
        .filter_map(|text| text.as_atomic().ok()?.as_str());
    Ok(texts.any(|text| words(text).any(|word| word == token)))
}

/// `fn:tokenize#1`
pub fn tokenize(text: &str) -> Result<Sequence> {
    Sequence::within_budget(words(text))
}

/// [`tokenize`], for a loop that needs no copies.
pub fn tokens(text: &str) -> Result<impl Iterator<Item = &str>> {
    Ok(words(text))
}

/// `fn:normalize-space`
pub fn normalize_space(text: &str) -> Result<Str<'_>> {
    let text = text.trim_ascii();
    // No early exit, so that the test is vectorized. Most text needs no change.
    let pairs = text.bytes().zip(text.bytes().skip(1));
    let needs_change = pairs.fold(false, |found, (byte, next)| {
        found | (byte < b' ') | ((byte == b' ') & (next == b' '))
    });
    if !needs_change {
        return Ok(text.into());
    }
    let mut output = String::with_capacity(text.len());
    for word in words(text) {
        output.push_str(word);
        output.push(' ');
    }
    output.pop();
    Ok(Str::Owned(output.into()))
}

/// `fn:upper-case`
pub fn upper_case(text: &str) -> Result<Text> {
    Ok(if text.is_ascii() {
        text.to_ascii_uppercase_smolstr().into()
    } else {
        text.to_uppercase().into()
    })
}

/// `fn:lower-case`
pub fn lower_case(text: &str) -> Result<Text> {
    Ok(if text.is_ascii() {
        text.to_ascii_lowercase_smolstr().into()
    } else {
        text.to_lowercase().into()
    })
}

/// `fn:translate`
pub fn translate(text: &str, from: &str, to: &str) -> Result<Text> {
    let mut ascii: [Option<Option<char>>; 128] = [None; 128];
    let mut others = std::collections::BTreeMap::new();
    let mut replacements = to.chars();
    for character in from.chars() {
        let replacement = replacements.next();
        match ascii.get_mut(character as usize) {
            Some(slot) => slot.get_or_insert(replacement),
            None => others.entry(character).or_insert(replacement),
        };
    }
    let translated = text.chars().filter_map(|character| {
        let replacement = match ascii.get(character as usize) {
            Some(slot) => *slot,
            None => others.get(&character).copied(),
        };
        replacement.unwrap_or(Some(character))
    });
    Ok(translated.collect())
}

/// `fn:codepoints-to-string`
pub fn codepoints_to_string(codepoints: &Sequence) -> Result<Text> {
    let character = |codepoint: Sequence| {
        let codepoint = codepoint.as_int()?;
        let character = u32::try_from(codepoint).ok().and_then(char::from_u32);
        character
            .filter(|&character| is_xml_character(character))
            .ok_or_else(|| {
                Error::dynamic("FOCH0001", "XML has no such character")
                    .with_value(codepoint.to_string())
            })
    };
    codepoints
        .iter()
        .map(Sequence::from)
        .map(character)
        .collect()
}

/// `fn:string-to-codepoints`
pub fn string_to_codepoints(text: &str) -> Result<Sequence> {
    Sequence::within_budget(
        text.chars()
            .map(|character| i64::from(u32::from(character))),
    )
}

fn ordering(left: &Sequence, right: &Sequence) -> Result<Option<std::cmp::Ordering>> {
    let ordering = left.as_str()?.cmp(right.as_str()?);
    Ok((!left.is_empty() && !right.is_empty()).then_some(ordering))
}

/// `fn:compare`
pub fn compare(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    Ok(ordering(left, right)?
        .map(|ordering| ordering as i64)
        .into())
}

/// `fn:codepoint-equal`
pub fn codepoint_equal(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    Ok(ordering(left, right)?.map(std::cmp::Ordering::is_eq).into())
}

/// `fn:normalize-unicode#1`
#[cfg(feature = "unicode")]
pub fn normalize_unicode(text: &str) -> Result<Text> {
    normalize_unicode_to(text, "NFC")
}

/// `fn:normalize-unicode#2`
#[cfg(feature = "unicode")]
pub fn normalize_unicode_to(text: &str, form: &str) -> Result<Text> {
    use unicode_normalization::UnicodeNormalization;
    Ok(
        match form.trim_ascii().to_ascii_uppercase_smolstr().as_str() {
            "" => text.into(),
            "NFC" | "NFD" | "NFKC" | "NFKD" if text.is_ascii() => text.into(),
            "NFC" => text.nfc().collect(),
            "NFD" => text.nfd().collect(),
            "NFKC" => text.nfkc().collect(),
            "NFKD" => text.nfkd().collect(),
            _ => {
                let message = "the normalization forms are NFC, NFD, NFKC and NFKD";
                return Err(Error::dynamic("FOCH0003", message).with_value(form));
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substrings_count_characters_from_rounded_positions() {
        for (text, start, length, expected) in [
            ("12345", 1.5, 2.6, "234"),
            ("12345", 0.0, 3.0, "12"),
            ("12345", -42.0, f64::INFINITY, "12345"),
            ("12345", f64::NEG_INFINITY, f64::INFINITY, ""),
            ("12345", 1.0, f64::NAN, ""),
            ("aé𝄞z", 2.0, 2.0, "é𝄞"),
            ("aé𝄞z", 4.0, 9.0, "z"),
            ("éé", 3.0, 1.0, ""),
        ] {
            assert_eq!(&*substring(text, start, length).unwrap(), expected);
        }
    }

    #[test]
    fn space_is_normalized() {
        for (text, expected) in [
            (" a b ", "a b"),
            ("a  b", "a b"),
            ("a\nb", "a b"),
            ("\t", ""),
            ("\u{A0}", "\u{A0}"),
        ] {
            assert_eq!(&*normalize_space(text).unwrap(), expected);
        }
    }

    #[test]
    fn the_first_translation_of_a_character_counts() {
        assert_eq!(translate("aébcé", "aéaéb", "𝄞Exy").unwrap(), "𝄞EcE");
    }
}
