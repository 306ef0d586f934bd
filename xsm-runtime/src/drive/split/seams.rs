//! Guesses where records start.
//!
//! A seam is the place after the last `>` before a start tag that has a record's name. No token
//! is cut there if the guess is right, and no character or line end even if it is wrong.
//!
//! Where records nest, the tags of their names are counted for a while, and the outermost is taken.
//! Where they are whole documents, the seam lies before the declaration.

use std::collections::BTreeMap;

use memchr::{memchr_iter, memchr2, memrchr, memrchr2};

use super::Source;
use crate::scan::{Kind, Scanner, Tape};

const MOST_NAMES: usize = 16;
const MOST_DEPTHS: usize = 8;
const LONGEST_NAME: usize = 256;
/// Declarations, comments and instructions before a root.
const LONGEST_PROLOG: usize = 8;
/// Bytes that a search reads first.
const FIRST_LOOK: usize = 4096;

/// Records that are searched for others inside them.
const NESTING_SAMPLE: usize = 256;
/// Records of the usual length that a search among nested ones looks at.
const NESTED_LOOK: u64 = 16;

/// The elements that have been seen at one depth.
#[derive(Default)]
struct Level {
    count: usize,
    names: Vec<Box<str>>,
    /// Whether one has held another of its name.
    nests: bool,
}

/// Notes the outermost elements of each tape.
#[derive(Default)]
pub struct Survey(BTreeMap<u32, Level>);

impl Survey {
    pub fn observe(&mut self, tape: &Tape) {
        let mut at = 0;
        while at < tape.pause() {
            if tape.kind(at) == Kind::Open {
                self.note(tape, at);
                at = Some(tape.close_of(at))
                    .filter(|&close| close < tape.pause())
                    .unwrap_or(at);
            }
            at += 1;
        }
    }

    fn note(&mut self, tape: &Tape, open: usize) {
        let (level, name) = (
            self.0.entry(tape.depth(open)).or_default(),
            tape.qualified_name(open),
        );
        level.count += 1;
        let has_room = level.names.len() < MOST_NAMES && name.len() <= LONGEST_NAME;
        if has_room && !level.names.iter().any(|known| **known == *name) {
            level.names.push(name.into());
        }
        let (mut inside, is_whole) = (
            open + 1..tape.close_of(open),
            tape.close_of(open) < tape.pause(),
        );
        let is_namesake = |at| tape.kind(at) == Kind::Open && tape.qualified_name(at) == name;
        level.nests =
            level.nests || (is_whole && level.count <= NESTING_SAMPLE && inside.any(is_namesake));
        if self.0.len() > MOST_DEPTHS {
            self.0.pop_last();
        }
    }

    /// The outermost elements of which there are `enough` in the `length` that was read, or failing
    /// that any.
    pub fn records(self, enough: usize, length: u64, scanner: &Scanner) -> Option<Records> {
        let (depth, level) = (self.0.into_iter()).min_by_key(|(_, level)| level.count < enough)?;
        let names = level.names.iter().filter_map(|name| scanner.encode(name));
        Some(Records {
            names: names.map(Vec::into_boxed_slice).collect(),
            nested_look: (level.nests)
                .then(|| (NESTED_LOOK * length / level.count as u64) as usize),
            are_roots: depth == 1,
        })
        .filter(|records| !records.names.is_empty())
    }
}

/// What records look like in the input.
pub struct Records {
    names: Vec<Box<[u8]>>,
    /// If they nest, how many bytes are likely to reach an outermost one.
    nested_look: Option<usize>,
    are_roots: bool,
}

impl Records {
    /// Records that are known to have these qualified names.
    pub fn named(names: Vec<Box<[u8]>>) -> Self {
        Self {
            names,
            nested_look: None,
            are_roots: false,
        }
    }

    /// The first seam at or after `from`, if that is about within `reach`.
    pub(super) fn seam(&self, source: &dyn Source, from: u64, reach: usize) -> Option<u64> {
        let from = from.checked_sub(1)?;
        let mut bytes = vec![0; self.nested_look.unwrap_or(0).min(reach).max(FIRST_LOOK)];
        loop {
            let length = source.read_at(&mut bytes, from).ok()?;
            let found = match self.nested_look {
                Some(_) => self.outermost_seam_in(&bytes[..length]),
                None => self.seam_in(&bytes[..length]),
            };
            if let Some(seam) = found {
                return Some(from + seam as u64);
            }
            if length < bytes.len() || length >= reach {
                return None;
            }
            bytes.resize(reach.min(4 * length), 0);
        }
    }

    /// The first seam whose `>` and record name are both in `bytes`.
    pub fn seam_in(&self, bytes: &[u8]) -> Option<usize> {
        memchr_iter(b'<', bytes)
            .filter(|&open| self.is_named(&bytes[open + 1..]))
            .find_map(|open| self.seam_before(&bytes[..open]))
    }

    /// The first seam at the least depth that the records in `bytes` come to.
    fn outermost_seam_in(&self, bytes: &[u8]) -> Option<usize> {
        let (mut depth, mut least, mut seam) = (0, 0, None);
        for open in memchr_iter(b'<', bytes) {
            let tag = &bytes[open + 1..];
            if tag.strip_prefix(b"/").is_some_and(|tag| self.is_named(tag)) {
                depth -= 1;
                if depth < least {
                    (least, seam) = (depth, None);
                }
            } else if self.is_named(tag) {
                if depth == least {
                    seam = seam.or_else(|| self.seam_before(&bytes[..open]));
                }
                let is_empty = memchr2(b'>', b'<', tag).is_none_or(|end| tag[end - 1] == b'/');
                depth += i32::from(!is_empty);
            }
        }
        seam
    }

    fn is_named(&self, tag: &[u8]) -> bool {
        self.names.iter().any(|name| {
            let rest = tag.strip_prefix(&**name);
            matches!(rest, Some([b'>' | b'/' | b' ' | b'\t' | b'\r' | b'\n', ..]))
        })
    }

    /// The seam for the record that starts after `bytes`.
    fn seam_before(&self, mut bytes: &[u8]) -> Option<usize> {
        for _ in 0..LONGEST_PROLOG {
            let end = memrchr2(b'<', b'>', bytes).filter(|&end| bytes[end] == b'>')?;
            if !self.are_roots {
                return Some(end + 1);
            }
            let start = memrchr(b'<', &bytes[..end])?;
            if !matches!(bytes[start + 1], b'?' | b'!') {
                return Some(end + 1);
            }
            bytes = &bytes[..start];
        }
        None
    }
}
