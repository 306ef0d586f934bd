//! Reads the frames in a part of a file.

use std::ops::Range;

use super::BLOCK;
use crate::Result;
use crate::value::budget::Charge;
use crate::value::{Reader, SpillFile};

/// The most bytes that a frame's length takes.
const LONGEST_LENGTH: usize = 10;

pub(in crate::operators) struct Cursor<'a> {
    file: &'a SpillFile,
    /// What has not been read into the buffer.
    unread: Range<u64>,
    buffer: Vec<u8>,
    /// Where the current frame is in the buffer.
    frame: Range<usize>,
    charge: Charge,
}

impl<'a> Cursor<'a> {
    /// Before the first frame.
    pub fn new(file: &'a SpillFile, range: Range<u64>) -> Self {
        Self {
            file,
            unread: range,
            buffer: Vec::new(),
            frame: 0..0,
            charge: Charge::default(),
        }
    }

    #[inline]
    pub fn frame(&self) -> &[u8] {
        &self.buffer[self.frame.clone()]
    }

    /// Where in the file the next frame starts.
    pub fn next_offset(&self) -> u64 {
        self.unread.start - (self.buffer.len() - self.frame.end) as u64
    }

    /// Goes to the next frame, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.fill(LONGEST_LENGTH)?;
        let rest = &self.buffer[self.frame.end..];
        let mut reader = Reader(rest);
        let length = reader.length();
        let width = rest.len() - reader.0.len();
        self.fill(width + length)?;
        let start = self.frame.end + width;
        self.frame = start..self.buffer.len().min(start + length);
        Ok(width > 0)
    }

    /// Has so many bytes after the current frame in the buffer, as far as there are any.
    #[inline]
    fn fill(&mut self, wanted: usize) -> Result<()> {
        if self.buffer.len() - self.frame.end < wanted && !self.unread.is_empty() {
            return self.read(wanted);
        }
        Ok(())
    }

    fn read(&mut self, wanted: usize) -> Result<()> {
        self.buffer.drain(..self.frame.end);
        self.frame = 0..0;
        let (kept, left) = (self.buffer.len(), self.unread.end - self.unread.start);
        let more = left.min((wanted.max(BLOCK) - kept) as u64);
        self.charge
            .grow_to(self.buffer.capacity().max(kept + more as usize))?;
        self.buffer.reserve_exact(more as usize);
        self.buffer.resize(kept + more as usize, 0);
        self.file
            .read_at(&mut self.buffer[kept..], self.unread.start)?;
        self.unread.start += more;
        Ok(())
    }
}
