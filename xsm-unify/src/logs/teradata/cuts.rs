//! Notices texts that the server has cut. Where the cut falls depends on the constants before it,
//! so one query gives many patterns.
//!
//! A site may set any limit. It shows as a heap of texts at a round length, or just short of it if
//! the exporter trims blanks, with few that are longer: those come from a user with another limit.

use std::collections::BTreeMap;

use crate::digest::digest;

/// How much `QueryText` holds by default, and at most.
const LIMITS: [usize; 2] = [200, 10_000];
const LEAST_LIMIT: usize = 100;
/// The blanks that a cut text may have lost, such as a line's indentation.
const MOST_TRIMMED: usize = 16;
/// A heap has at least this many texts for each that is longer.
const HEAP_FOR_EACH_LONGER: u64 = 4;
/// Words that cannot end a statement.
const LEADING_WORDS: [&str; 14] = [
    "and", "between", "by", "from", "group", "having", "in", "join", "not", "on", "or", "order",
    "select", "where",
];

/// The texts by the least round length that holds them.
#[derive(Default)]
pub struct Cuts(BTreeMap<usize, Texts>);

#[derive(Default)]
struct Texts {
    all: u64,
    /// Those that have about that length, and no `;` at their end.
    near: u64,
    /// Of those, each `QueryText` that seems cut by itself, at one of the server's own limits.
    at_limit: u64,
    first_of_full_length: Option<[i64; 2]>,
    /// Whether one breaks off, or two different ones have just that length.
    seem_cut: bool,
}

impl Cuts {
    /// `is_start` says that the text is a `QueryText`.
    pub fn observe(&mut self, text: &str, is_start: bool) {
        let length = match text.len() {
            bytes if is_start && LIMITS.contains(&bytes) => bytes,
            _ => text.chars().count(),
        };
        let round = length.next_multiple_of(50).min(length.next_power_of_two());
        let limit = round.max(LEAST_LIMIT);
        let texts = self.0.entry(limit).or_default();
        texts.all += 1;
        if length + MOST_TRIMMED < limit || text.trim_end().ends_with(';') {
            return;
        }
        texts.near += 1;
        let (is_full, is_broken) = (length == limit, breaks_off(text));
        texts.at_limit += u64::from(is_start && LIMITS.contains(&limit) && (is_full || is_broken));
        texts.seem_cut |= is_broken;
        if is_full {
            let this = digest([text]);
            texts.seem_cut |= *texts.first_of_full_length.get_or_insert(this) != this;
        }
    }

    pub fn warning(self) -> Option<String> {
        let mut longer = 0;
        let counts = self.0.into_iter().rev().map(|(limit, texts)| {
            let is_heap = texts.seem_cut && texts.near >= (longer * HEAP_FOR_EACH_LONGER).max(2);
            longer += texts.all;
            (if is_heap { texts.near } else { texts.at_limit }, limit)
        });
        let (count, length) = counts.max().filter(|&(count, _)| count > 0)?;
        Some(format!(
            "texts that seem cut at {length} characters, so that one query may get several patterns: \
             {count}; for whole texts, run BEGIN QUERY LOGGING WITH SQL, and export QueryID, SqlRowNo \
             and SqlTextInfo from DBC.QryLogSQLV"
        ))
    }
}

/// Whether a text ends where no statement can.
fn breaks_off(text: &str) -> bool {
    // A comment may hold anything.
    if text.contains("--") || text.contains("/*") {
        return false;
    }
    let count = |sign| {
        let outside_strings = text.split('\'').step_by(2);
        outside_strings.flat_map(|part| part.matches(sign)).count()
    };
    let last = text.split_whitespace().next_back().unwrap_or_default();
    // A shorter start of a word is as likely an alias.
    let is_leading = |word: &&str| {
        (word.get(..last.len().max(3).min(word.len())))
            .is_some_and(|it| it.eq_ignore_ascii_case(last))
    };
    text.matches('\'').count() % 2 == 1
        || count('(') > count(')')
        || last.ends_with([',', '=', '<', '>', '+', '-', '/', '|'])
        || LEADING_WORDS.iter().any(is_leading)
}
