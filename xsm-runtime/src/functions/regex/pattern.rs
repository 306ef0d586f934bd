//! A compiled regular expression.
//!
//! The linear-time engine runs whatever it can. The backtracking one, under a limit, runs
//! back-references and counts too large to unroll. It also settles matches of line anchors that
//! reach a final newline, the one place where the linear engine accepts more than XPath does.

use std::ops::Range;

use super::translate::{Dialect, Flags, translate};
use crate::char_class::too_complex;
use crate::{Error, ErrorKind, Result};

/// Steps back that one search may take.
const BACKTRACK_LIMIT: usize = 10_000_000;
/// Bytes of the linear engine's program.
const PROGRAM_LIMIT: usize = 32 << 20;

enum Engine {
    /// One ASCII character, as most separators are.
    Byte(u8),
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
    LineAnchored(regex::Regex, fancy_regex::Regex),
}

pub(super) struct Pattern {
    engine: Engine,
    pub(super) source: Box<str>,
    /// For each capturing group from 1, the number of the one around it, or 0.
    pub(super) parents: Vec<usize>,
    /// Whether the `q` flag was given, which also makes a replacement literal.
    pub(super) is_literal: bool,
    matches_empty: bool,
}

/// Where each group from 1 matched.
pub(super) type Groups = [Option<Range<usize>>];

impl Pattern {
    pub(super) fn new(source: &str, flags: &str) -> Result<Self> {
        if let Some(byte) = only_byte(source).filter(|_| flags.is_empty()) {
            return Ok(Self {
                engine: Engine::Byte(byte),
                source: source.into(),
                parents: Vec::new(),
                is_literal: false,
                matches_empty: false,
            });
        }
        let flags = Flags::parse(flags)?;
        let translation = translate(source, flags, Dialect::Linear)?;
        let linear = (!translation.has_back_reference)
            .then(|| {
                regex::RegexBuilder::new(&translation.text)
                    .size_limit(PROGRAM_LIMIT)
                    .build()
            })
            .and_then(Result::ok);
        let backtracking = || {
            fancy_regex::RegexBuilder::new(&translate(source, flags, Dialect::Backtracking)?.text)
                .backtrack_limit(BACKTRACK_LIMIT)
                .build()
                .map_err(|_| too_complex().with_value(source))
        };
        let mut pattern = Self {
            engine: match linear {
                None => Engine::Backtracking(backtracking()?),
                Some(linear) if translation.has_line_anchor => {
                    Engine::LineAnchored(linear, backtracking()?)
                }
                Some(linear) => Engine::Linear(linear),
            },
            source: source.into(),
            parents: translation.parents,
            is_literal: flags.literal,
            matches_empty: false,
        };
        pattern.matches_empty = pattern.is_match("")?;
        Ok(pattern)
    }

    pub(super) fn is_match(&self, input: &str) -> Result<bool> {
        match &self.engine {
            Engine::Linear(linear) => Ok(linear.is_match(input)),
            _ => Ok(self.find(input, 0, &mut [])?.is_some()),
        }
    }

    /// Visits the matches in order, with the first `group_count` groups of each.
    pub(super) fn each_match(
        &self,
        input: &str,
        group_count: usize,
        mut visit: impl FnMut(Range<usize>, &Groups) -> Result<()>,
    ) -> Result<()> {
        let matches_empty = || {
            Error::dynamic(
                "FORX0003",
                "the regular expression matches the empty string",
            )
            .with_value(&*self.source)
        };
        if self.matches_empty {
            return Err(matches_empty());
        }
        self.each_match_or_empty(input, group_count, |found, groups| match found.is_empty() {
            true => Err(matches_empty()),
            false => visit(found, groups),
        })
    }

    /// The same, where a match may be empty. The next is then sought a character later.
    pub(super) fn each_match_or_empty(
        &self,
        input: &str,
        group_count: usize,
        mut visit: impl FnMut(Range<usize>, &Groups) -> Result<()>,
    ) -> Result<()> {
        let mut groups = vec![None; group_count];
        let mut from = 0;
        while from <= input.len()
            && let Some(found) = self.find(input, from, &mut groups)?
        {
            let next = input[found.end..].chars().next().map_or(1, char::len_utf8);
            from = found.end + if found.is_empty() { next } else { 0 };
            visit(found, &groups)?;
        }
        Ok(())
    }

    #[inline]
    fn find(&self, input: &str, from: usize, groups: &mut Groups) -> Result<Option<Range<usize>>> {
        match &self.engine {
            Engine::Byte(byte) => {
                let found = memchr::memchr(*byte, &input.as_bytes()[from..]);
                Ok(found.map(|at| from + at..from + at + 1))
            }
            Engine::Linear(linear) => Ok(find_linear(linear, input, from, groups)),
            Engine::Backtracking(exact) => self.find_backtracking(exact, input, from, groups),
            Engine::LineAnchored(linear, exact) => match find_linear(linear, input, from, groups) {
                Some(found) if found.end == input.len() && input.ends_with('\n') => {
                    self.find_backtracking(exact, input, found.start, groups)
                }
                found => Ok(found),
            },
        }
    }

    fn find_backtracking(
        &self,
        engine: &fancy_regex::Regex,
        input: &str,
        from: usize,
        groups: &mut Groups,
    ) -> Result<Option<Range<usize>>> {
        let captures = engine.captures_from_pos(input, from).map_err(|_| {
            let message = "a regular expression passes the limit on backtracking; \
                there is none without back-references and large counts";
            Error::new(ErrorKind::Limit, message).with_value(&*self.source)
        })?;
        Ok(
            captures
                .and_then(|captures| fill(groups, |number| Some(captures.get(number)?.range()))),
        )
    }
}

/// The character that is all of a pattern, if it is ASCII.
fn only_byte(source: &str) -> Option<u8> {
    const SPECIAL: &[u8] = br".\?*+{}()|[]^$";
    match *source.as_bytes() {
        [byte] if !SPECIAL.contains(&byte) => Some(byte),
        [b'\\', byte] if SPECIAL.contains(&byte) => Some(byte),
        [b'\\', b'n'] => Some(b'\n'),
        [b'\\', b't'] => Some(b'\t'),
        _ => None,
    }
}

fn find_linear(
    engine: &regex::Regex,
    input: &str,
    from: usize,
    groups: &mut Groups,
) -> Option<Range<usize>> {
    if groups.is_empty() {
        return Some(engine.find_at(input, from)?.range());
    }
    let captures = engine.captures_at(input, from)?;
    fill(groups, |number| Some(captures.get(number)?.range()))
}

/// Stores the groups and gives the whole match, which is group 0.
fn fill(groups: &mut Groups, get: impl Fn(usize) -> Option<Range<usize>>) -> Option<Range<usize>> {
    for (index, group) in groups.iter_mut().enumerate() {
        *group = get(index + 1);
    }
    get(0)
}
