//! Notices texts that the server has cut. Where the cut falls depends on the constants before it,
//! so one query gives many patterns.

use crate::digest::digest;

/// How much `QueryText` holds by default, and at most.
const LIMITS: [usize; 2] = [200, 10_000];

#[derive(Default)]
pub struct Cuts {
    at_limit: Option<Texts>,
    /// A site may set any limit, which shows as different texts of the same, round, greatest length.
    longest: Option<Texts>,
}

struct Texts {
    length: usize,
    count: u64,
    first: [i64; 2],
    do_differ: bool,
}

impl Cuts {
    /// `is_start` says that the text is a `QueryText`.
    pub fn observe(&mut self, text: &str, is_start: bool) {
        let length = text.chars().count();
        self.longest.take_if(|longest| longest.length < length);
        let is_ended = text.trim_end().ends_with(';');
        let add = |texts: &mut Option<Texts>, length| {
            let this = digest([text]);
            let texts = texts.get_or_insert(Texts {
                length,
                count: 0,
                first: this,
                do_differ: false,
            });
            texts.count += u64::from(!is_ended);
            texts.do_differ |= texts.first != this;
        };
        let limit = [length, text.len()]
            .into_iter()
            .find(|it| LIMITS.contains(it));
        if let Some(limit) = limit.filter(|_| is_start && !is_ended) {
            add(&mut self.at_limit, limit);
        }
        if self.longest.as_ref().is_none_or(|it| it.length == length) {
            add(&mut self.longest, length);
        }
    }

    pub fn warning(self) -> Option<String> {
        let is_round = |length: usize| length.is_multiple_of(50) || length.is_power_of_two();
        let longest = (self.longest)
            .filter(|it| it.do_differ && it.count > 1 && it.length >= 100 && is_round(it.length));
        let Texts { length, count, .. } = self
            .at_limit
            .into_iter()
            .chain(longest)
            .max_by_key(|it| it.count)?;
        Some(format!(
            "texts that seem cut at {length} characters, so that one query may get several patterns: \
             {count}; for whole texts, run BEGIN QUERY LOGGING WITH SQL, and export QueryID, SqlRowNo \
             and SqlTextInfo from DBC.QryLogSQLV"
        ))
    }
}
