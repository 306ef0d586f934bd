//! Reads JSON text as events, without recursion.
//!
//! XPath needs what JSON libraries hide: duplicate keys, numbers as written, and lone surrogates.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;

use crate::value::Map;
use crate::xml::is_xml_character;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Container {
    Object,
    Array,
}

#[derive(Debug, PartialEq)]
pub(super) enum Event<'a> {
    Start(Container),
    End,
    Key(Cow<'a, str>),
    String(Cow<'a, str>),
    Number(&'a str),
    Boolean(bool),
    Null,
}

/// What becomes of the special characters in strings: the `escape` option.
#[derive(Clone, Copy)]
pub(super) enum Specials<'a> {
    /// They stand for themselves, or U+FFFD where XML has no such character.
    Decoded,
    Escaped,
    /// As decoded, but this has what stands for each that XML lacks, by its escape.
    Replaced(&'a Map),
}

pub(super) fn read<'a>(
    text: &'a str,
    specials: Specials<'a>,
    mut visit: impl FnMut(Event<'a>) -> Result<()>,
) -> Result<()> {
    let rest = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    let mut reader = Reader {
        text,
        rest,
        specials,
    };
    let mut open = Vec::new();
    loop {
        if open.last() == Some(&Container::Object) {
            reader.expect('"', "a key in double quotes")?;
            visit(Event::Key(reader.string()?))?;
            reader.expect(':', "`:`")?;
        }
        let event = reader.value()?;
        let mut has_member = true;
        if let Event::Start(container) = event {
            open.push(container);
            has_member = false;
        }
        visit(event)?;
        loop {
            let close = match open.last() {
                Some(Container::Object) => '}',
                Some(Container::Array) => ']',
                None => return reader.finish(),
            };
            if !reader.eat(close) {
                break;
            }
            open.pop();
            visit(Event::End)?;
            has_member = true;
        }
        if has_member {
            reader.expect(',', "`,` or a closing bracket")?;
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    specials: Specials<'a>,
}

impl<'a> Reader<'a> {
    fn expected(&self, what: &str) -> Error {
        let position = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        let message = format!("invalid JSON: expected {what} at character {position}");
        Error::dynamic("FOJS0001", message).with_value(self.text)
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn eat(&mut self, mark: char) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(mark)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn expect(&mut self, mark: char, what: &str) -> Result<()> {
        self.eat(mark)
            .then_some(())
            .ok_or_else(|| self.expected(what))
    }

    fn finish(&mut self) -> Result<()> {
        self.skip_blanks();
        self.rest
            .is_empty()
            .then_some(())
            .ok_or_else(|| self.expected("the end"))
    }

    fn value(&mut self) -> Result<Event<'a>> {
        if self.eat('"') {
            return Ok(Event::String(self.string()?));
        }
        let (word, event) = match self.rest.as_bytes().first() {
            Some(b'{') => ("{", Event::Start(Container::Object)),
            Some(b'[') => ("[", Event::Start(Container::Array)),
            Some(b't') => ("true", Event::Boolean(true)),
            Some(b'f') => ("false", Event::Boolean(false)),
            Some(b'n') => ("null", Event::Null),
            _ => {
                let rest = after_number(self.rest).ok_or_else(|| self.expected("a value"))?;
                let number = &self.rest[..self.rest.len() - rest.len()];
                (number, Event::Number(number))
            }
        };
        self.rest = self
            .rest
            .strip_prefix(word)
            .ok_or_else(|| self.expected("a value"))?;
        Ok(event)
    }

    /// Reads what follows an opening quote.
    fn string(&mut self) -> Result<Cow<'a, str>> {
        let mut value = String::new();
        loop {
            let stop = self.rest.find(|next: char| next == '"' || is_special(next));
            let (plain, rest) = self.rest.split_at(stop.unwrap_or(self.rest.len()));
            self.rest = rest;
            let mut characters = rest.chars();
            let (code, rest) = match characters.next() {
                Some('"') => {
                    self.rest = characters.as_str();
                    return Ok(if value.is_empty() {
                        plain.into()
                    } else {
                        (value + plain).into()
                    });
                }
                Some('\\') => {
                    read_escape(characters.as_str()).ok_or_else(|| self.expected("an escape"))?
                }
                Some(character @ ' '..) => (character.into(), characters.as_str()),
                _ => return Err(self.expected("a closing quote")),
            };
            self.rest = rest;
            value.push_str(plain);
            match (char::from_u32(code), self.specials) {
                (Some(character), Specials::Escaped) if !is_special(character) => {
                    value.push(character);
                }
                (_, Specials::Escaped) => write_escape(code, &mut value),
                (Some(character), _) if is_xml_character(character) => value.push(character),
                (_, Specials::Replaced(results))
                    if let Some(text) = results.get(&escape(code).as_str().into()) =>
                {
                    value.push_str(text.as_str()?);
                }
                _ => value.push(char::REPLACEMENT_CHARACTER),
            }
        }
    }
}

fn escape(code: u32) -> String {
    let mut text = String::new();
    write_escape(code, &mut text);
    text
}

/// The escapes in valid JSON whose characters XML lacks.
pub(super) fn unfit_escapes(mut text: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    while let Some((code, rest)) = text.split_once('\\').and_then(|it| read_escape(it.1)) {
        if !char::from_u32(code).is_some_and(is_xml_character) {
            found.insert(escape(code));
        }
        text = rest;
    }
    found
}

fn after_number(text: &str) -> Option<&str> {
    fn after_digits(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|next: char| next.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mut rest = unsigned
        .strip_prefix('0')
        .or_else(|| after_digits(unsigned))?;
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = after_digits(fraction)?;
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        rest = after_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))?;
    }
    Some(rest)
}

/// Whether XPath always writes this character of a JSON string as an escape.
pub(super) fn is_special(character: char) -> bool {
    character == '\\' || character.is_control() || !is_xml_character(character)
}

const SHORT_ESCAPES: [(char, char); 8] = [
    ('"', '"'),
    ('\\', '\\'),
    ('/', '/'),
    ('b', '\u{8}'),
    ('f', '\u{C}'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
];

/// Reads what follows a backslash: a character or a lone surrogate, and the text after it.
pub(super) fn read_escape(text: &str) -> Option<(u32, &str)> {
    fn unit(text: &str) -> Option<(u16, &str)> {
        let (digits, rest) = text.strip_prefix('u')?.split_at_checked(4)?;
        let unit = u16::from_str_radix(digits, 16).ok()?;
        (!digits.starts_with('+')).then_some((unit, rest))
    }
    let Some((first, rest)) = unit(text) else {
        return SHORT_ESCAPES
            .iter()
            .find_map(|&(letter, meaning)| Some((meaning.into(), text.strip_prefix(letter)?)));
    };
    if let (0xD800..0xDC00, Some((second, after_pair))) =
        (first, rest.strip_prefix('\\').and_then(unit))
        && let Some(Ok(character)) = char::decode_utf16([first, second]).next()
    {
        return Some((character.into(), after_pair));
    }
    Some((first.into(), rest))
}

/// Writes the shortest escape for a code below U+10000.
pub(super) fn write_escape(code: u32, output: &mut String) {
    let _ = match SHORT_ESCAPES
        .iter()
        .find(|&&(_, meaning)| u32::from(meaning) == code)
    {
        Some((letter, _)) => write!(output, "\\{letter}"),
        None => write!(output, "\\u{code:04X}"),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_strict_json_is_read() {
        let accepts = |text| read(text, Specials::Decoded, |_| Ok(())).is_ok();
        for text in ["0", " -1.5E+2 ", "[[],{}]", r#"{"a":[true,null],"a":"é"}"#] {
            assert!(accepts(text), "{text}");
        }
        for text in [
            "",
            "01",
            "1.",
            "[1,]",
            "[,1]",
            "[1}",
            "{1:2}",
            "[] []",
            "tru",
            r#""\u+123""#,
            "\"\n\"",
        ] {
            assert!(!accepts(text), "{text}");
        }
    }

    #[test]
    fn special_characters_are_decoded_or_escaped() {
        let text = r#""\uD834\uDD1E\uDEAD\b\u000A\/\\""#;
        for (specials, expected) in [
            (Specials::Decoded, "𝄞\u{FFFD}\u{FFFD}\n/\\"),
            (Specials::Escaped, r"𝄞\uDEAD\b\n/\\"),
        ] {
            let mut events = Vec::new();
            let outcome = read(text, specials, |event| {
                events.push(event);
                Ok(())
            });
            assert!(outcome.is_ok());
            assert_eq!(events, [Event::String(expected.into())]);
        }
    }
}
