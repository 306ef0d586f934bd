//! Rows in the order that they came.

use std::io::Write;

use super::{BLOCK, Cursor, empty};
use crate::Result;
use crate::value::budget::{self, Charge};
use crate::value::{Put, Reader, SpillFile};

/// The earlier rows may be in a file. A row's *offset* counts from the start of that.
#[derive(Default)]
pub(in crate::operators) struct Log {
    file: Option<Box<SpillFile>>,
    bytes: Vec<u8>,
    charge: Charge,
}

impl Log {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.file.is_none()
    }

    /// The offset of the next row.
    #[inline]
    pub fn len(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.len()) + self.bytes.len() as u64
    }

    /// All the rows, unless some are in a file.
    #[inline]
    pub fn in_memory(&self) -> Option<&[u8]> {
        self.file.is_none().then_some(&self.bytes)
    }

    /// The file, if it has all the rows.
    pub fn in_file(&self) -> Option<&SpillFile> {
        self.file.as_deref().filter(|_| self.bytes.is_empty())
    }

    /// Adds the row that `write` appends.
    #[inline(always)]
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.bytes.start_frame();
        write(&mut self.bytes);
        self.bytes.end_frame(start);
        let kept = self.bytes.len();
        if budget::should_spill(kept) || (self.file.is_some() && kept > BLOCK) {
            return self.spill();
        }
        self.charge.grow_to(kept)
    }

    /// Moves the rows to the file, where later ones follow them.
    #[cold]
    pub fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Box::new(SpillFile::create()?)),
        };
        file.write_all(&self.bytes)?;
        self.bytes.clear();
        self.bytes.shrink_to(2 * BLOCK);
        self.charge.grow_to(0)
    }

    /// Gives `each` every row and its offset, for as long as it gives `true`.
    #[inline]
    pub fn for_each(&self, mut each: impl FnMut(u64, &[u8]) -> Result<bool>) -> Result<()> {
        if let Some(file) = &self.file
            && !for_each_in_file(file, &mut each)?
        {
            return Ok(());
        }
        let (end, mut reader) = (self.len(), Reader(&self.bytes));
        while !reader.is_empty() && each(end - reader.0.len() as u64, reader.frame())? {}
        Ok(())
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.file = None;
            empty(&mut self.bytes);
            self.charge.set(0);
        }
    }
}

fn for_each_in_file(
    file: &SpillFile,
    each: &mut dyn FnMut(u64, &[u8]) -> Result<bool>,
) -> Result<bool> {
    let mut cursor = Cursor::new(file, 0..file.len());
    loop {
        let offset = cursor.next_offset();
        if !cursor.advance()? {
            return Ok(true);
        }
        if !each(offset, cursor.frame())? {
            return Ok(false);
        }
    }
}
