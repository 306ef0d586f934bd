//! The part of the input that is being read.

use super::tape::checked_text;
use super::token::{Position, count_lines};
use crate::Place;

/// How many bytes of input are admitted at a time.
pub const WINDOW: usize = 64 * 1024;

/// Bytes after the text that vector loads may touch.
pub(super) const PADDING: usize = 128;

/// Bytes that have been read and stay, so that the next ones do not land at the start of the buffer.
/// That is often just past the start of a page, where AMD's processors copy up to four times slower.
const KEPT: usize = 64;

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
    /// The last two offsets up to which lines have been counted, the later first, and where they are.
    counted: [(usize, Position); 2],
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
        self.counted = [(0, self.position); 2];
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
        self.position_of(self.first_kept());
        self.position_of(self.at)
    }

    fn first_kept(&self) -> usize {
        self.text()
            .floor_char_boundary(self.at.saturating_sub(KEPT))
    }

    fn position_of(&mut self, wanted: usize) -> Position {
        let known = self.counted.into_iter().find(|known| known.0 <= wanted);
        let (offset, position) = known.unwrap_or((0, self.position));
        let (read, rest) = self.bytes[offset..self.end].split_at(wanted - offset);
        // The total is known, so only the shorter side needs counting.
        let lines = if read.len() <= rest.len() {
            count_lines(read)
        } else {
            self.lines - (position.line - self.position.line) as usize - count_lines(rest)
        };
        self.counted = [
            (wanted, position.after_lines(read, lines)),
            (offset, position),
        ];
        self.counted[0].1
    }

    /// Forgets the tokens that have been read.
    pub fn drop_consumed(&mut self) {
        self.drop_before(self.first_kept());
    }

    /// Forgets every byte that has been read.
    pub fn drop_all_consumed(&mut self) {
        self.drop_before(self.at);
    }

    fn drop_before(&mut self, first: usize) {
        if first > 0 {
            let position = self.position_of(first);
            self.lines -= (position.line - self.position.line) as usize;
            (self.position, self.counted) = (position, [(0, position); 2]);
            if let Some(count) = &mut self.dropped_openers {
                *count += memchr::memchr_iter(b'<', &self.bytes[..first]).count() as u64;
            }
            self.bytes.copy_within(first..self.end, 0);
            self.dropped += first as u64;
            (self.at, self.end) = (self.at - first, self.end - first);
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
