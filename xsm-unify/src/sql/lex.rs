//! Runs sqlparser's tokenizer on text that may be huge, malformed or cut short.

use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::Dialect;

/// Bytes tokenized at a time. Tokens take many times the room of their text.
const WINDOW: usize = 64 << 10;
/// A text with more characters than this that the tokenizer refuses is cut short there.
const MOST_FAULTS: usize = 100;

/// Gives every token to `each`. What is left open at the end is given as if it had been closed.
pub fn tokenize(mut text: &str, dialect: Dialect, mut each: impl FnMut(Token)) {
    let mut tokens: Vec<TokenWithSpan> = Vec::with_capacity(text.len().min(WINDOW) / 2);
    let (mut window, mut faults) = (WINDOW, 0);
    while faults <= MOST_FAULTS {
        let part = &text[..text.floor_char_boundary(window)];
        tokens.clear();
        let outcome =
            Tokenizer::new(dialect.grammar(), part).tokenize_with_location_into_buf(&mut tokens);
        if part.len() < text.len() {
            // No token depends on what is before a comma, so the next window starts after one.
            let comma = tokens.iter().rposition(|token| token.token == Token::Comma);
            let seam = comma.map(|comma| (comma, offset(part, tokens[comma].span.end)));
            match seam.filter(|&(_, end)| part[..end].ends_with(',')) {
                Some((comma, end)) => {
                    tokens.drain(..=comma).for_each(|token| each(token.token));
                    (text, window) = (&text[end..], WINDOW);
                }
                None => window *= 2,
            }
            continue;
        }
        let end = tokens.last().map(|token| token.span.end);
        tokens.drain(..).for_each(|token| each(token.token));
        let Err(error) = outcome else { return };
        let mut rest = text[end.map_or(0, |end| offset(text, end))..].chars();
        let Some(first) = rest.next() else { return };
        text = rest.as_str();
        if first == '/' && text.starts_with('*') {
            return;
        }
        if matches!(first, '"' | '`' | '[') && error.message.contains("close delimiter") {
            return each(Token::make_word(text, Some(first)));
        }
        if error.message.starts_with("Unterminated") {
            let content = text.strip_prefix('\'').unwrap_or(text);
            return each(Token::SingleQuotedString(content.replace("''", "'")));
        }
        each(if first == '.' {
            Token::Period
        } else {
            Token::Char(first)
        });
        faults += 1;
    }
}

/// The byte at a line and column, both counted from 1.
fn offset(text: &str, place: Location) -> usize {
    let before = |count: u64| usize::try_from(count.saturating_sub(1)).unwrap_or(usize::MAX);
    let line: usize = text
        .split_inclusive('\n')
        .take(before(place.line))
        .map(str::len)
        .sum();
    let column = text[line..].char_indices().nth(before(place.column));
    column.map_or(text.len(), |(at, _)| line + at)
}
