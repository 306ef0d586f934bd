//! Sorted runs in a file, and their merge.

use std::io::{BufWriter, Write};
use std::ops::Range;

use super::sorter::{EachRow, prefix, split};
use super::{BLOCK, Cursor};
use crate::Result;
use crate::value::{Put, SpillFile, budget};

/// Even with no room left, so many runs are merged at once.
const FEWEST_MERGED: usize = 4;

/// A frame starts with so many bytes, which give the row's place in the order that they came.
pub(super) const PLACE: usize = 6;

/// Earlier runs have earlier rows.
pub(super) struct Runs {
    file: SpillFile,
    ranges: Vec<Range<u64>>,
}

impl Runs {
    pub fn create() -> Result<Self> {
        Ok(Self {
            file: SpillFile::create()?,
            ranges: Vec::new(),
        })
    }

    /// Adds the run that `write` appends.
    pub fn add(&mut self, write: impl FnOnce(&mut SpillFile) -> Result<()>) -> Result<()> {
        let start = self.file.len();
        write(&mut self.file)?;
        self.ranges.push(start..self.file.len());
        Ok(())
    }

    /// Merges runs until a block of each takes at most a quarter of the room.
    pub fn reduce(&mut self) -> Result<()> {
        let most = (budget::room() / 4 / BLOCK).max(FEWEST_MERGED);
        while self.ranges.len() > most {
            let mut fewer = Self::create()?;
            for ranges in self.ranges.chunks(most) {
                fewer.add(|file| {
                    let (mut file, mut length) =
                        (BufWriter::with_capacity(BLOCK, file), Vec::new());
                    self.merge(ranges, |row| {
                        length.clear();
                        length.put_number(row.len() as u64);
                        file.write_all(&length).and_then(|()| file.write_all(row))?;
                        Ok(true)
                    })?;
                    Ok(file.flush()?)
                })?;
            }
            *self = fewer;
        }
        Ok(())
    }

    pub fn for_each(&self, each: &mut EachRow<'_>) -> Result<()> {
        self.merge(&self.ranges, |row| {
            let (key, value) = split(&row[PLACE..]);
            each(key, value)
        })
    }

    /// Gives `each` the place and the bytes of every row, one run after another.
    pub fn for_each_unmerged(&self, each: &mut EachRow<'_>) -> Result<()> {
        let mut cursor = Cursor::new(&self.file, 0..self.file.len());
        while cursor.advance()? {
            let (place, row) = cursor.frame().split_at(PLACE);
            each(place, row)?;
        }
        Ok(())
    }

    fn merge(
        &self,
        ranges: &[Range<u64>],
        mut each: impl FnMut(&[u8]) -> Result<bool>,
    ) -> Result<()> {
        let cursors = ranges
            .iter()
            .map(|range| Cursor::new(&self.file, range.clone()));
        let mut heap = Heap {
            cursors: cursors.collect(),
            heads: Vec::new(),
        };
        for run in 0..ranges.len() {
            let head = heap.next_head(run)?;
            heap.heads.extend(head);
        }
        (0..heap.heads.len()).rev().for_each(|at| heap.sink(at));
        while let Some(&(_, run)) = heap.heads.first()
            && each(heap.cursors[run].frame())?
        {
            match heap.next_head(run)? {
                Some(head) => heap.heads[0] = head,
                None => _ = heap.heads.swap_remove(0),
            }
            heap.sink(0);
        }
        Ok(())
    }
}

/// The start of the key of a run's current row, and the number of the run.
type Head = (u128, usize);

/// The standard heap cannot compare by keys that lie in the cursors.
struct Heap<'a> {
    cursors: Vec<Cursor<'a>>,
    heads: Vec<Head>,
}

impl Heap<'_> {
    fn key(&self, run: usize) -> &[u8] {
        split(&self.cursors[run].frame()[PLACE..]).0
    }

    fn next_head(&mut self, run: usize) -> Result<Option<Head>> {
        Ok((self.cursors[run].advance()?).then(|| (prefix(self.key(run)), run)))
    }

    #[inline(always)]
    fn is_before(&self, left: Head, right: Head) -> bool {
        if left.0 != right.0 {
            return left.0 < right.0;
        }
        (self.key(left.1), left.1) < (self.key(right.1), right.1)
    }

    fn sink(&mut self, mut at: usize) {
        while let Some(&left) = self.heads.get(2 * at + 1) {
            let right = self.heads.get(2 * at + 2);
            let child = 2 * at + 1 + usize::from(right.is_some_and(|&it| self.is_before(it, left)));
            if self.is_before(self.heads[at], self.heads[child]) {
                return;
            }
            self.heads.swap(at, child);
            at = child;
        }
    }
}
