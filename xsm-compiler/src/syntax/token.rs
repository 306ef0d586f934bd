//! Cuts one token from the text. This never fails: a fault is a token that no rule accepts.

use xsm_runtime::value::is_space;
use xsm_runtime::xml::{continues_name, starts_name};

/// The classes of token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// `a`, which may be a keyword.
    Word,
    /// `p:a` or `Q{uri}a`
    QualifiedName,
    /// `p:*`, `*:a` or `Q{uri}*`. A lone `*` is a symbol.
    Wildcard,
    Integer,
    Decimal,
    Double,
    /// With its quotes.
    String,
    Symbol,
    /// Text that is no token, and why.
    Invalid(&'static str),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    /// The first token at or after `from`.
    pub fn cut(source: &'a str, from: usize) -> Self {
        let mut rest = source[from..].trim_start_matches(is_space);
        while let Some(length) = comment_length(rest) {
            rest = rest[length..].trim_start_matches(is_space);
        }
        let (kind, length) = classify(rest);
        Self {
            kind,
            text: &rest[..length],
            start: source.len() - rest.len(),
        }
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QualifiedName)
    }
}

/// The length of the closed comment that `text` starts with. Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    if !text.starts_with("(:") {
        return None;
    }
    let (mut open, mut at) = (1_usize, 2);
    while open > 0 {
        match text.as_bytes()[at..] {
            [] => return None,
            [b'(', b':', ..] => (open, at) = (open + 1, at + 2),
            [b':', b')', ..] => (open, at) = (open - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

fn classify(text: &str) -> (TokenKind, usize) {
    match text.as_bytes() {
        [] => (TokenKind::End, 0),
        [b'(', b':', ..] => (TokenKind::Invalid("this comment has no closing `:)`"), 2),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [quote @ (b'"' | b'\''), ..] => string(text, char::from(*quote)),
        [b'Q', b'{', ..] => braced_name(text),
        [b'*', b':', ..] if word_length(&text[2..]) > 0 => {
            (TokenKind::Wildcard, 2 + word_length(&text[2..]))
        }
        [b'`', b'`', b'[', ..] => (TokenKind::Symbol, 3),
        [b'!' | b'<' | b'>' | b':', b'=', ..] | [b'=', b'>', ..] | [b'(', b'#', ..] => {
            (TokenKind::Symbol, 2)
        }
        [
            first @ (b'<' | b'>' | b'/' | b'|' | b':' | b'.'),
            second,
            ..,
        ] if first == second => (TokenKind::Symbol, 2),
        _ => match word_length(text) {
            0 => (
                TokenKind::Symbol,
                text.chars().next().map_or(0, char::len_utf8),
            ),
            length if text[length..].starts_with(':') => {
                local_part(text, length + 1).unwrap_or((TokenKind::Word, length))
            }
            length => (TokenKind::Word, length),
        },
    }
}

/// The name or wildcard whose qualifier ends at `at`.
fn local_part(text: &str, at: usize) -> Option<(TokenKind, usize)> {
    match word_length(&text[at..]) {
        0 => text[at..]
            .starts_with('*')
            .then_some((TokenKind::Wildcard, at + 1)),
        length => Some((TokenKind::QualifiedName, at + length)),
    }
}

fn braced_name(text: &str) -> (TokenKind, usize) {
    text[2..]
        .find(['{', '}'])
        .map(|length| length + 2)
        .filter(|&brace| text[brace..].starts_with('}'))
        .and_then(|brace| local_part(text, brace + 1))
        .unwrap_or((
            TokenKind::Invalid("expected a name of the form `Q{uri}local`"),
            2,
        ))
}

fn number(text: &str) -> (TokenKind, usize) {
    let after_digits = |at: usize| at + text[at..].bytes().take_while(u8::is_ascii_digit).count();
    let (mut kind, mut end) = (TokenKind::Integer, after_digits(0));
    if text[end..].starts_with('.') {
        (kind, end) = (TokenKind::Decimal, after_digits(end + 1));
    }
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
        text.as_bytes()[end..]
    {
        (kind, end) = (TokenKind::Double, after_digits(end + 2));
    }
    match word_length(&text[end..]) {
        0 => (kind, end),
        length => (
            TokenKind::Invalid("a space must separate a number from a name"),
            end + length,
        ),
    }
}

fn string(text: &str, quote: char) -> (TokenKind, usize) {
    let mut end = 0;
    // A doubled quote reads as a second string that touches the first.
    while text[end..].starts_with(quote) {
        match text[end + 1..].find(quote) {
            Some(length) => end += length + 2,
            None => return (TokenKind::Invalid("this string has no closing quote"), 1),
        }
    }
    (TokenKind::String, end)
}

/// The length of the NCName that `text` starts with, or 0.
pub(super) fn word_length(text: &str) -> usize {
    let ends_word = |character| character == ':' || !continues_name(character);
    match text.starts_with(starts_name) {
        true => text.find(ends_word).unwrap_or(text.len()),
        false => 0,
    }
}
