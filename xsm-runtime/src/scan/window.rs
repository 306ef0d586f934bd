//! The part of the input that is being read.

use super::tape::checked_text;
use super::token::{Position, count_lines};
use crate::Place;

/// How many bytes of input are admitted at a time.
pub(crate) const WINDOW: usize = 64 * 1024;

/// Bytes after the text that vector loads may touch.
pub(super) const PADDING: usize = 128;

#[derive(Debug, Default)]
pub(super) struct Window {
    /// Decoded text up to `end`, then at least [`PADDING`] more bytes.
    pub bytes: Vec<u8>,
    /// Where the next token starts.
    pub at: usize,
    pub end: usize,
    /// How many line ends the text has.
    pub lines: usize,
    /// Where `bytes` starts.
    pub position: Position,
    /// An offset up to which lines have been counted, and where that is.
    counted: (usize, Position),
    /// How many bytes came before `bytes`.
    pub dropped: u64,
    /// How many of those were `<`, if that is being counted.
    pub dropped_openers: Option<u64>,
}

impl Window {
    /// An empty window at the start of a range.
    pub fn reusing(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// Moves past all that another window has dropped. Both must be empty.
    pub fn pass(&mut self, other: &Self) {
        self.position = self.position.then(other.position);
        self.counted = (0, self.position);
        self.dropped += other.dropped;
    }

    pub fn text(&self) -> &str {
        // SAFETY: the decoder moves `end` only over whole, valid characters.
        unsafe { checked_text(&self.bytes[..self.end]) }
    }

    pub fn place(&self, offset: usize) -> Place {
        self.position.after(&self.bytes[..offset]).into()
    }

    /// Where the next token is. No byte is counted twice.
    pub fn next_position(&mut self) -> Position {
        let (offset, position) = match self.counted {
            (offset, _) if offset > self.at => (0, self.position),
            counted => counted,
        };
        let (read, rest) = self.bytes[offset..self.end].split_at(self.at - offset);
        // The total is known, so only the shorter side needs counting.
        let lines = if read.len() <= rest.len() {
            count_lines(read)
        } else {
            self.lines - (position.line - self.position.line) as usize - count_lines(rest)
        };
        self.counted = (self.at, position.after_lines(read, lines));
        self.counted.1
    }

    /// Forgets the tokens that have been read.
    pub fn drop_consumed(&mut self) {
        if self.at > 0 {
            let position = self.next_position();
            self.lines -= (position.line - self.position.line) as usize;
            self.position = position;
            self.counted.0 = 0;
            if let Some(count) = &mut self.dropped_openers {
                *count += memchr::memchr_iter(b'<', &self.bytes[..self.at]).count() as u64;
            }
            self.bytes.copy_within(self.at..self.end, 0);
            self.dropped += self.at as u64;
            self.end -= self.at;
            self.at = 0;
        }
    }

    /// The next `length` bytes after the text.
    pub fn room(&mut self, length: usize) -> &mut [u8] {
        let needed = self.end + length + PADDING;
        if self.bytes.len() < needed {
            self.bytes.resize(needed, 0);
        }
        &mut self.bytes[self.end..self.end + length]
    }

    /// Fills the padding with `<`, which ends any name, value or text that reaches it.
    pub fn pad(&mut self) {
        self.room(0);
        self.bytes[self.end..self.end + PADDING].fill(b'<');
    }
}
