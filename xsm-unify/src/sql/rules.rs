//! The versions of the pattern rules. The first is kept since a store does not say what dialect a
//! text had, and only the rules that made its pattern can tell.

use std::borrow::Cow;

use memchr::memchr_iter;
use unicode_normalization::char::is_combining_mark;

use super::{Dialect, Mentions, Pattern};
use crate::composed;

/// A new one is needed whenever some statement would get another pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    First = 1,
    /// A lone CR ends a line, an accent stays in its name, and two more calls pass a statement.
    Second = 2,
}

impl Rules {
    pub const LATEST: Self = Self::Second;

    /// The text as the tokenizer should see it.
    pub(super) fn spelling(self, text: &str) -> Cow<'_, str> {
        if self == Self::First {
            return text.into();
        }
        let mut text = composed(text);
        if has_lone_return(&text) {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        text
    }

    /// Whether this is a mark that has no composed form, and belongs to the name before it.
    pub(super) fn joins_name(self, letter: char) -> bool {
        self != Self::First && is_combining_mark(letter)
    }

    /// How many arguments come before the statement, if this procedure runs or prepares one.
    pub(super) fn statement_argument(self, procedure: &str) -> Option<usize> {
        let calls = [
            ("sp_executesql", 0),
            ("sp_cursoropen", 1),
            ("sp_prepexec", 2),
            ("sp_prepare", 2),
            ("sp_cursorprepexec", 3),
        ];
        (calls.iter())
            .chain(LATER_CALLS.iter().filter(|_| self != Self::First))
            .find_map(|&(name, before)| procedure.eq_ignore_ascii_case(name).then_some(before))
    }
}

const LATER_CALLS: [(&str, usize); 2] = [("sp_cursorprepare", 2), ("sp_prepexecrpc", 1)];

fn has_lone_return(text: &str) -> bool {
    memchr_iter(b'\r', text.as_bytes()).any(|at| text.as_bytes().get(at + 1) != Some(&b'\n'))
}

/// Whether the latest rules could give a text another pattern than the first. It is quick.
pub fn may_differ(text: &str) -> bool {
    has_lone_return(text)
        || !text.is_ascii() && (composed(text) != text || text.chars().any(is_combining_mark))
        || names_later_call(text)
}

fn names_later_call(text: &str) -> bool {
    super::prepared::procedures(text)
        .any(|name| (LATER_CALLS.iter()).any(|(call, _)| name.eq_ignore_ascii_case(call)))
}

/// The pattern of a text to which the first rules gave the pattern `old`, if it is now another.
pub fn revised(text: &str, old: &str) -> Option<Pattern> {
    // Of the dialects that fit, the first that can parse the text, or else the likeliest.
    let likeliest = names_later_call(text).then_some(Dialect::SqlServer);
    (likeliest.into_iter())
        .chain(Dialect::ALL)
        .filter(|&dialect| Pattern::under(Rules::First, text, dialect).to_string() == old)
        .map(|dialect| Pattern::new(text, dialect))
        .min_by_key(|pattern| !Mentions::of(pattern).is_certain)
        .filter(|pattern| pattern.to_string() != old)
}
