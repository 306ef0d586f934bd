//! Cuts a file into ranges for processes that never meet, as a scheduler such as Spark needs.
//!
//! Each process reads what comes before the first record, jumps to the seam that it guesses for its
//! own start, and reads up to the one that the next process guesses. There its scanner must be as it
//! was before the first record, which proves that guess. So if every process succeeds, each record
//! has been read exactly once.

use std::io;
use std::ops::Range;

use memchr::memmem;

use super::{Records, Source};
use crate::scan::Scanner;

/// How far a guess is tried out.
const TRIAL_BYTES: usize = 64 << 10;
const SEARCH_BYTES: usize = 256 << 10;
const STEP_BYTES: usize = 4096;

/// Where the ranges of one file start.
pub struct Ranges {
    /// The seam before the first record.
    pub first: u64,
    /// A scanner that has read up to there.
    pub prolog: Scanner,
    records: Records,
}

impl Ranges {
    /// `names` are the qualified names of the records.
    #[must_use]
    pub fn new(first: u64, prolog: Scanner, names: Vec<Box<[u8]>>) -> Self {
        Self {
            first,
            prolog,
            records: Records::named(names),
        }
    }

    /// The seams between which the records of a range lie, if it has any. The last has no end.
    pub fn seams(
        &self,
        source: &dyn Source,
        range: &Range<u64>,
    ) -> io::Result<Option<(u64, Option<u64>)>> {
        let start = match range.start {
            0 => Some(self.first).filter(|_| !range.is_empty()),
            _ => self.guess(source, range.clone())?,
        };
        let with_end = |start| Ok((start, self.guess(source, range.end..u64::MAX)?));
        start.map(with_end).transpose()
    }

    /// Whether a scanner is between two records, as it was before the first.
    #[must_use]
    pub fn is_reached_by(&self, scanner: &Scanner) -> bool {
        scanner.is_at_seam() && scanner.state() == self.prolog.state()
    }

    /// The first likely seam within a range. Whether a place is one does not depend on the range,
    /// so neighbours agree.
    fn guess(&self, source: &dyn Source, within: Range<u64>) -> io::Result<Option<u64>> {
        let mut from = within.start.max(self.first + 1);
        let mut buffer = vec![0; SEARCH_BYTES + TRIAL_BYTES];
        while from < within.end {
            // The byte before a seam is its `>`.
            let start = from - 1;
            let length = source.read_at(&mut buffer, start)?;
            let (bytes, mut at) = (&buffer[..length], 0);
            while let Some(distance) = self.records.seam_in(&bytes[at..]) {
                at += distance;
                if at > SEARCH_BYTES || start + at as u64 >= within.end {
                    break;
                }
                if self.is_likely(&bytes[at..length.min(at + TRIAL_BYTES)]) {
                    return Ok(Some(start + at as u64));
                }
            }
            if length <= SEARCH_BYTES {
                break;
            }
            from += SEARCH_BYTES as u64;
        }
        Ok(None)
    }

    /// Whether bytes read as what follows a seam, and not as the inside of something.
    fn is_likely(&self, ahead: &[u8]) -> bool {
        let ends_unopened = |(opener, closer): (&str, &str)| {
            let end = memmem::find(ahead, closer.as_bytes());
            end.is_some_and(|end| memmem::find(&ahead[..end], opener.as_bytes()).is_none())
        };
        let mut tags = ahead.iter().skip_while(|byte| byte.is_ascii_whitespace());
        let reads = |mut trial: Scanner| {
            (ahead.chunks(STEP_BYTES)).all(|step| trial.feed(step, |_| Ok(())).is_ok())
        };
        tags.next() == Some(&b'<')
            && self.prolog.fork().is_some_and(reads)
            && ![("<!--", "-->"), ("<?", "?>")]
                .into_iter()
                .any(ends_unopened)
    }
}
