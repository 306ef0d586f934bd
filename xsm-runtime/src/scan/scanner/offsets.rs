//! Finds where start tags were before the input was decoded.
//!
//! Decoding changes lengths and line ends, but the nth `<` of the text is the nth of the bytes.

use std::num::NonZeroU64;

use memchr::{memchr, memchr_iter};

use super::Scanner;
use crate::scan::decode::Opener;

use crate::scan::{Kind, TagStart};

/// The byte offsets of start tags, which must be asked for in order.
#[derive(Debug, Default)]
pub struct Offsets {
    /// Bytes that the scanner was given, from `start` on.
    bytes: Vec<u8>,
    start: u64,
    /// How far into them the search has come, and how many `<` lie before that.
    found: (usize, u64),
    /// The same for the decoded text, from its beginning.
    counted: (u64, u64),
}

impl Offsets {
    /// Follows a scanner that has read nothing yet.
    pub fn new(scanner: &mut Scanner) -> Self {
        scanner.window.dropped_openers = Some(0);
        Self::default()
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Notes the next bytes that the scanner is given, and their offset. If that skips some, the
    /// scanner must be at a seam.
    pub fn note(&mut self, scanner: &Scanner, bytes: &[u8], offset: u64) {
        let passed = match offset == self.end() {
            true => scanner.window.dropped_openers.unwrap_or(0),
            false => u64::MAX,
        };
        // Until then the encoding may not be known.
        if passed > 0 {
            self.find(passed, scanner.general.decoder.opener());
        }
        self.bytes.drain(..std::mem::take(&mut self.found.0));
        self.start = offset - self.bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
    }

    /// The offset of the Open at `at` on the scanner's tape. One from an entity has that of the next
    /// tag. In ISO-2022-JP it is the offset in the decoded text.
    pub fn of(&mut self, scanner: &Scanner, at: usize) -> u64 {
        let (window, tape) = (&scanner.window, scanner.tape());
        let (origin, opener) = (tape.origin(at), scanner.general.decoder.opener());
        if opener == Opener::Ambiguous {
            return window.dropped + origin as u64;
        }
        let (from, before) = match self.counted.0.checked_sub(window.dropped) {
            Some(from) if from as usize <= origin => (from as usize, self.counted.1),
            _ => (0, window.dropped_openers.unwrap_or(0)),
        };
        let openers = before + memchr_iter(b'<', &tape.window[from..origin]).count() as u64;
        self.counted = (window.dropped + origin as u64, openers);
        self.find(openers, opener);
        self.start + self.found.0 as u64
    }

    /// The offset after the element that the Close at `at` ends, unless that came from an entity.
    fn after(&mut self, scanner: &Scanner, at: usize) -> Option<NonZeroU64> {
        let tape = scanner.tape();
        // After an empty-element tag, a Close has no bytes.
        let tag = at.checked_sub(usize::from(tape.tokens[at].start == tape.tokens[at].end))?;
        (tape.window.get(tape.origin(tag)) == Some(&b'<')).then_some(())?;
        let start = self.of(scanner, tag);
        let length = match scanner.general.decoder.opener() {
            Opener::Ambiguous => tag_length(tape.window[tape.origin(tag)..].iter().copied())?,
            Opener::Byte => tag_length(self.bytes[self.found.0..].iter().copied())?,
            Opener::Unit(opener) => {
                let units = self.bytes[self.found.0..].as_chunks().0.iter();
                let ascii = |&[first, second]: &[u8; 2]| match (opener[0], first, second) {
                    (b'<', byte, 0) | (0, 0, byte) => byte,
                    _ => 0,
                };
                2 * tag_length(units.map(ascii))?
            }
        };
        NonZeroU64::new(start + length as u64)
    }

    /// Moves to the `<` that has so many before it, or past all the whole characters.
    fn find(&mut self, openers: u64, opener: Opener) {
        let (at, passed) = &mut self.found;
        loop {
            let rest = &self.bytes[*at..];
            let (distance, width) = match opener {
                Opener::Byte => (memchr(b'<', rest), 1),
                Opener::Unit(unit) => {
                    let index = rest.as_chunks().0.iter().position(|it| *it == unit);
                    (index.map(|index| 2 * index), 2)
                }
                Opener::Ambiguous => (None, 1),
            };
            *at += distance.unwrap_or(rest.len() - rest.len() % width);
            if distance.is_none() || *passed >= openers {
                return;
            }
            (*at, *passed) = (*at + width, *passed + 1);
        }
    }
}

/// How many characters the tag has that these start with.
fn tag_length(mut characters: impl Iterator<Item = u8>) -> Option<usize> {
    let mut quote = None;
    let last = characters.position(|character| {
        match (quote, character) {
            (None, b'"' | b'\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && character == b'>'
    });
    last.map(|last| last + 1)
}

impl Scanner {
    pub(super) fn push_noting_offsets(&mut self, bytes: &[u8]) -> usize {
        let mut offsets = self.offsets.take().unwrap_or_default();
        offsets.note(self, bytes, offsets.end());
        let taken = self.push(bytes);
        self.offsets = Some(offsets);
        taken
    }

    /// Fills in the start tags of the tape that has just been sealed.
    pub(super) fn find_tag_starts(&mut self) {
        let mut offsets = self.offsets.take().unwrap_or_default();
        let mut starts = std::mem::take(&mut self.general.recorder.tape.tag_starts);
        let (tape, mut place_of) = (self.tape(), self.tape().places());
        starts.extend((0..tape.pause()).map(|at| match tape.kind(at) {
            Kind::Open => TagStart {
                line: place_of(at).line,
                offset: offsets.of(self, at),
                end: None,
            },
            Kind::Close => TagStart {
                end: offsets.after(self, at),
                ..TagStart::default()
            },
            _ => TagStart::default(),
        }));
        let open = self.state().open.iter().rev();
        for element in open.map_while(|open| open.element.as_ref()) {
            let Some(at) = element.ordinal.checked_sub(tape.first_ordinal) else {
                break;
            };
            _ = element.start.set(starts[at as usize]);
        }
        drop(place_of);
        self.general.recorder.tape.tag_starts = starts;
        self.offsets = Some(offsets);
    }
}
