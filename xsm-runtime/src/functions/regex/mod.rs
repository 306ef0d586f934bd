//! Functions that take a regular expression, which [`prepare`] has compiled.

mod analyze;
mod pattern;
mod translate;

use std::cell::RefCell;
use std::collections::VecDeque;

pub use analyze::analyze_string;
use pattern::Pattern;

pub use crate::char_class::is_digit;
use crate::value::{Array, Item, Sequence, SequenceBuilder, Text, TextBuilder, budget};
use crate::{Error, Result};

/// How many patterns a thread remembers, for queries that compute them.
const CACHE_SIZE: usize = 64;

thread_local! {
    /// Patterns with their flags and compiled forms, newest first.
    static RECENT: RefCell<VecDeque<(Text, Text, Item)>> = const { RefCell::new(VecDeque::new()) };
}

/// Checks and compiles a pattern.
pub fn prepare(pattern: &str, flags: &str) -> Result<Sequence> {
    RECENT.with_borrow_mut(|recent| {
        if let Some((.., known)) = recent
            .iter()
            .find(|known| known.0 == pattern && known.1 == flags)
        {
            return Ok(known.clone().into());
        }
        let compiled = Item::opaque(Pattern::new(pattern, flags)?);
        if recent.is_empty() {
            crate::stack::note_cache(|| drop(RECENT.take()));
        }
        recent.truncate(CACHE_SIZE - 1);
        recent.push_front((pattern.into(), flags.into(), compiled.clone()));
        Ok(compiled.into())
    })
}

/// `fn:matches`
pub fn matches(input: &str, pattern: &Sequence) -> Result<bool> {
    pattern.as_opaque::<Pattern>()?.is_match(input)
}

/// For `xsl:analyze-string`, a tuple for each part of the input: whether it matches, its text, and
/// if so its text and that of each group.
pub fn parts(input: &str, pattern: &Sequence) -> Result<Sequence> {
    let (pattern, mut parts, mut copied) = (
        pattern.as_opaque::<Pattern>()?,
        SequenceBuilder::default(),
        0,
    );
    let mut add = |text: &str, groups: Sequence| {
        let is_match = !groups.is_empty();
        match is_match || !text.is_empty() {
            true => parts.try_append(Array::from([is_match.into(), text.into(), groups]).into()),
            false => Ok(()),
        }
    };
    pattern.each_match_or_empty(input, pattern.parents.len(), |found, groups| {
        add(&input[copied..found.start], Sequence::empty())?;
        copied = found.end;
        let spans = [Some(found.clone())]
            .into_iter()
            .chain(groups.iter().cloned());
        add(
            &input[found],
            spans.map(|it| it.map_or("", |span| &input[span])).collect(),
        )
    })?;
    add(&input[copied..], Sequence::empty())?;
    Ok(parts.take())
}

/// `fn:tokenize#2` and `#3`
pub fn tokenize(input: &str, pattern: &Sequence) -> Result<Sequence> {
    let mut tokens = SequenceBuilder::default();
    each_token(input, pattern, |token| tokens.try_append(token.into()))?;
    Ok(tokens.take())
}

/// [`tokenize`], for a loop that needs no copies.
pub fn tokens<'a>(input: &'a str, pattern: &Sequence) -> Result<std::vec::IntoIter<&'a str>> {
    let mut tokens = Vec::new();
    each_token(input, pattern, |token| {
        tokens.push(token);
        budget::check(size_of_val(&*tokens))
    })?;
    Ok(tokens.into_iter())
}

fn each_token<'a>(
    input: &'a str,
    pattern: &Sequence,
    mut each: impl FnMut(&'a str) -> Result<()>,
) -> Result<()> {
    let mut start = 0;
    pattern
        .as_opaque::<Pattern>()?
        .each_match(input, 0, |separator, _| {
            each(&input[start..separator.start])?;
            start = separator.end;
            Ok(())
        })?;
    if !input.is_empty() {
        each(&input[start..])?;
    }
    Ok(())
}

/// `fn:replace`
pub fn replace(input: &str, pattern: &Sequence, replacement: &str) -> Result<Text> {
    let pattern: &Pattern = pattern.as_opaque()?;
    let mut groups_used = 0;
    each_piece(replacement, pattern, |piece| {
        if let Piece::Group(number) = piece {
            groups_used = groups_used.max(number);
        }
        Ok(())
    })?;
    let mut output = TextBuilder::default();
    let mut copied = 0;
    pattern.each_match(input, groups_used, |found, groups| {
        output.push_str(&input[copied..found.start])?;
        copied = found.end;
        each_piece(replacement, pattern, |piece| {
            output.push_str(match piece {
                Piece::Literal(text) => text,
                Piece::Group(0) => &input[found.clone()],
                Piece::Group(number) => groups[number - 1].clone().map_or("", |span| &input[span]),
            })
        })
    })?;
    if copied == 0 {
        return Ok(input.into());
    }
    output.push_str(&input[copied..])?;
    Ok(output.finish())
}

enum Piece<'a> {
    Literal(&'a str),
    Group(usize),
}

fn each_piece<'a>(
    replacement: &'a str,
    pattern: &Pattern,
    mut visit: impl FnMut(Piece<'a>) -> Result<()>,
) -> Result<()> {
    let highest = pattern.parents.len().max(9);
    let mut rest = replacement;
    while !pattern.is_literal
        && let Some(mark) = rest.bytes().position(|byte| matches!(byte, b'\\' | b'$'))
    {
        visit(Piece::Literal(&rest[..mark]))?;
        let mut end = mark + 2;
        match rest.as_bytes()[mark..] {
            [b'\\', b'\\' | b'$', ..] => visit(Piece::Literal(&rest[mark + 1..end]))?,
            [b'$', first @ b'0'..=b'9', ..] => {
                let mut number = usize::from(first - b'0');
                while let Some(digit @ b'0'..=b'9') = rest.as_bytes().get(end)
                    && let longer = number * 10 + usize::from(digit - b'0')
                    && longer <= highest
                {
                    (number, end) = (longer, end + 1);
                }
                if number <= pattern.parents.len() {
                    visit(Piece::Group(number))?;
                }
            }
            _ => {
                let message =
                    r"in a replacement, write a group as $1, a dollar as \$ and a backslash as \\";
                return Err(Error::dynamic("FORX0004", message).with_value(replacement));
            }
        }
        rest = &rest[end..];
    }
    visit(Piece::Literal(rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn patterns_have_their_xpath_meaning() {
        for (input, pattern, flags, expected) in [
            ("_", r"\w", "", false),
            ("\r", ".", "", false),
            ("\r", ".", "s", true),
            ("m", r"\p{Lu}", "i", false),
            ("i", "[A-Z-[OI]]", "i", false),
            ("b", "[a-z-[a-c-[b]]]", "", true),
            ("a", "[a-[a]]", "", false),
            ("λ", r"^\p{IsGreek}$", "", true),
            ("\u{2028}", r"\p{Zl}", "", true),
            ("a b", r"a [ ] b", "x", true),
            ("a.b", "A.B", "qi", true),
            ("a\n", "^$", "m", false),
            ("a\n\nb", "^$", "m", true),
            ("a\n", r"\n^", "m", false),
            ("a\n", r"^a\n", "m", true),
            ("aA", r"(a)\1", "i", true),
            ("b", r"^(a)?b\1$", "", true),
            ("aa1", r"(a)\11", "", true),
            ("aa", r"^*(a)()*\1$?", "", true),
            ("aaa", "a{2000000000}", "", false),
        ] {
            let prepared = prepare(pattern, flags).unwrap();
            assert_eq!(matches(input, &prepared).unwrap(), expected, "{pattern}");
        }
    }

    #[test]
    fn syntax_that_xpath_lacks_is_refused() {
        for pattern in [
            r"\b",
            "(?i)a",
            "a**",
            "a{2,1}",
            "[]",
            "[b-a]",
            r"(a\1)",
            r"\p{Greek}",
            "(",
            "}",
        ] {
            assert_eq!(
                prepare(pattern, "").unwrap_err().code(),
                Some("FORX0002"),
                "{pattern}"
            );
        }
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| {
            prepare(
                &format!("{}a{}", "(b|".repeat(depth), ")?".repeat(depth)),
                "",
            )
        };
        assert!(matches("a", &nested(20).unwrap()).unwrap());
        assert_eq!(nested(100_000).unwrap_err().kind(), ErrorKind::Limit);
    }

    #[test]
    fn backtracking_is_limited() {
        let error = matches(
            &"a".repeat(64),
            &prepare(r"^(a*)*(a*)*\1\2[bc]", "").unwrap(),
        );
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Limit);
    }

    #[test]
    fn replacements_name_groups() {
        for (pattern, replacement, expected) in [
            ("b", r"\$\\", Ok(r"a$\c")),
            ("(a)|(c)", "[$2$10$7]", Ok("[a0]b[c0]")),
            ("b", "$0$0", Ok("abbc")),
            ("x", "$", Err("FORX0004")),
            ("b*", "", Err("FORX0003")),
        ] {
            let result = replace("abc", &prepare(pattern, "").unwrap(), replacement);
            assert_eq!(
                result.as_deref().map_err(|error| error.code().unwrap()),
                expected
            );
        }
    }
}
