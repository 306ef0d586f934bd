//! Names and literals: from tokens to their values.

use xsm_runtime::value::is_space;
use xsm_runtime::xml::{XMLNS_NAMESPACE, is_xml_character};

use super::ast::{Literal, Name, Qualifier, Uri};
use super::parser::{Parser, Result, span, syntax_error};
use super::token::TokenKind;
use crate::QueryError;
use std::ops::Range;

impl Parser<'_> {
    /// `a`, `p:a` or `Q{uri}a`
    pub(super) fn name(&mut self) -> Result<Name> {
        if !self.token.is_name() {
            return Err(self.expected("a name"));
        }
        let token = self.advance();
        self.split_name(token.start..token.end())
    }

    /// The parts of the name or wildcard in `range`.
    pub(super) fn split_name(&self, range: Range<usize>) -> Result<Name> {
        let text = &self.source[range.clone()];
        let (qualifier, local) = if let Some((uri, local)) = text.split_once('}') {
            let uri = self.decode(range.start + "Q{".len()..range.start + uri.len(), None)?;
            let uri = collapse_space(&uri);
            if uri == XMLNS_NAMESPACE {
                let message = "no name may be in the `xmlns` namespace";
                return Err(QueryError::new("XQST0070", span(range), message));
            }
            (Qualifier::Uri(uri), local)
        } else if let Some((prefix, local)) = text.split_once(':') {
            (Qualifier::Prefix(prefix.to_owned()), local)
        } else {
            (Qualifier::None, text)
        };
        Ok(Name {
            qualifier,
            local: local.to_owned(),
            span: self.span(range),
        })
    }

    /// A name without a prefix.
    pub(super) fn word(&mut self) -> Result<String> {
        match self.token.kind {
            TokenKind::Word => Ok(self.advance().text.to_owned()),
            _ => Err(self.expected("a name without a prefix")),
        }
    }

    /// `$a`
    pub(super) fn variable_name(&mut self) -> Result<Name> {
        let start = self.token.start;
        if !self.eat("$") {
            return Err(self.expected("a variable such as `$x`"));
        }
        let name = self.name()?;
        Ok(Name {
            span: self.span_from(start),
            ..name
        })
    }

    pub(super) fn literal(&mut self) -> Result<Literal> {
        let number = match self.token.kind {
            TokenKind::Integer => Literal::Integer,
            TokenKind::Decimal => Literal::Decimal,
            TokenKind::Double => Literal::Double,
            TokenKind::String => return self.string().map(Literal::String),
            _ => return Err(self.expected("a string or a number")),
        };
        Ok(number(self.advance().text.to_owned()))
    }

    pub(super) fn string(&mut self) -> Result<String> {
        if self.token.kind != TokenKind::String {
            return Err(self.expected("a string"));
        }
        let token = self.advance();
        self.decode(token.start + 1..token.end() - 1, token.text.chars().next())
    }

    pub(super) fn uri(&mut self) -> Result<Uri> {
        let start = self.token.start;
        let text = collapse_space(&self.string()?);
        Ok(Uri {
            text,
            span: self.span_from(start),
        })
    }

    /// The value of the text in `range`, in which each `quote` is doubled.
    fn decode(&self, range: Range<usize>, quote: Option<char>) -> Result<String> {
        let source = &self.source[..range.end];
        let mut value = String::with_capacity(range.len());
        let mut at = range.start;
        while at < range.end {
            let (character, length) = match source[at..].chars().next() {
                Some(character) if self.is_xpath => (character, character.len_utf8()),
                _ => character_at(source, at)?,
            };
            value.push(character);
            let is_doubled = length == 1 && Some(character) == quote;
            at += length + usize::from(is_doubled);
        }
        Ok(value)
    }
}

/// The character that the text at `at` stands for, and that text's length: a reference, a line
/// end, or the character itself.
pub(super) fn character_at(source: &str, at: usize) -> Result<(char, usize)> {
    let rest = &source[at..];
    match rest.chars().next() {
        Some('&') => reference(rest, at),
        Some('\r') => Ok(('\n', if rest.starts_with("\r\n") { 2 } else { 1 })),
        Some(character) => Ok((character, character.len_utf8())),
        None => Err(syntax_error(at..at, "the query ends too early")),
    }
}

/// Decodes the reference that `text` starts with, which is at `at` in the query.
fn reference(text: &str, at: usize) -> Result<(char, usize)> {
    let body = text[1..]
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '#')
        .next();
    let body = body
        .filter(|body| text[1 + body.len()..].starts_with(';'))
        .unwrap_or("");
    let length = body.len() + "&;".len();
    let malformed = || {
        syntax_error(
            at..at + 1,
            "`&` must start a character reference or a predefined entity",
        )
        .with_help("write `&amp;` for an ampersand, or a number such as `&#160;`")
    };
    let (digits, radix) = match body.as_bytes() {
        b"lt" => return Ok(('<', length)),
        b"gt" => return Ok(('>', length)),
        b"amp" => return Ok(('&', length)),
        b"quot" => return Ok(('"', length)),
        b"apos" => return Ok(('\'', length)),
        [b'#', b'x', _, ..] => (&body[2..], 16),
        [b'#', _, ..] => (&body[1..], 10),
        _ => return Err(malformed()),
    };
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(malformed());
    }
    match u32::from_str_radix(digits, radix)
        .ok()
        .and_then(char::from_u32)
    {
        Some(character) if is_xml_character(character) => Ok((character, length)),
        _ => {
            let message = format!("`&{body:.40};` is not a character that XML allows");
            Err(QueryError::new("XQST0090", span(at..at + length), message))
        }
    }
}

pub(super) fn normalize_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn collapse_space(text: &str) -> String {
    text.split(is_space)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
