//! A stable sort of rows by keys that compare as bytes. No key may be the start of another.
//!
//! Rows stay where they were written. What is sorted is a list of their offsets, each with 16 bytes
//! of its key, so that a comparison follows no pointer. Rows that tie get their next 16 bytes and
//! are sorted again. When memory is short, the rows so far go to a file as one sorted *run*.

use std::io::{BufWriter, Write};
use std::ops::Range;

use super::merge::{PLACE, Runs};
use super::{BLOCK, FETCHED, empty, fetch};
use crate::Result;
use crate::value::budget::{self, Charge};
use crate::value::{Put, Reader};

const PREFIX: usize = 16;

/// Takes a key and a value, and says whether to go on.
pub(super) type EachRow<'a> = dyn FnMut(&[u8], &[u8]) -> Result<bool> + 'a;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(8))]
struct Entry {
    prefix: u128,
    offset: usize,
}

/// Each row is a frame, which has a frame for the key and then the value.
#[derive(Default)]
pub(in crate::operators) struct Sorter {
    bytes: Vec<u8>,
    count: usize,
    runs: Option<Box<Runs>>,
    charge: Charge,
}

/// The rows of a sorter, in order.
pub(in crate::operators) struct Sorted {
    rows: Sorter,
    order: Vec<Entry>,
}

/// The first bytes of a key, filled up with zeros.
#[inline]
pub(super) fn prefix(key: &[u8]) -> u128 {
    match key.first_chunk() {
        Some(bytes) => u128::from_be_bytes(*bytes),
        None => (key.iter().rev()).fold(0, |later, &byte| u128::from(byte) << 120 | later >> 8),
    }
}

/// The key and the value of a row.
#[inline(always)]
pub(super) fn split(row: &[u8]) -> (&[u8], &[u8]) {
    let mut reader = Reader(row);
    (reader.frame(), reader.0)
}

impl Sorter {
    /// How many rows there are, unless some are in a file.
    #[inline]
    pub fn count_in_memory(&self) -> Option<usize> {
        self.runs.is_none().then_some(self.count)
    }

    /// Adds a row, whose value `write` appends.
    #[inline(always)]
    pub fn push(&mut self, key: &[u8], write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.bytes.start_frame();
        self.bytes.put_frame(key);
        write(&mut self.bytes);
        self.bytes.end_frame(start);
        self.count += 1;
        let kept = self.bytes.len() + self.count * size_of::<Entry>();
        self.charge.set(kept);
        if budget::should_spill(kept) {
            self.write_run()?;
        }
        budget::check(0)
    }

    /// Gives `each` the rows in the order that they came.
    pub fn for_each_in_first_order(mut self, each: &mut EachRow<'_>) -> Result<()> {
        if self.runs.is_some() {
            self.write_run()?;
        }
        let Some(runs) = self.runs.take() else {
            let mut reader = Reader(&self.bytes);
            while !reader.is_empty() {
                let (key, value) = split(reader.frame());
                each(key, value)?;
            }
            return Ok(());
        };
        runs.for_each_unmerged(&mut |place, row| {
            self.push(place, |out| out.extend_from_slice(row))
                .map(|()| true)
        })?;
        drop(runs);
        self.finish()?.for_each(|_, row| {
            let (key, value) = split(row);
            each(key, value)
        })
    }

    /// Sorts the rows, and leaves this empty.
    pub fn finish(&mut self) -> Result<Sorted> {
        let mut rows = std::mem::take(self);
        if rows.runs.is_some() {
            rows.write_run()?;
        }
        if let Some(runs) = &mut rows.runs {
            rows.bytes = Vec::new();
            runs.reduce()?;
        }
        let order = rows.order();
        Ok(Sorted { rows, order })
    }

    #[inline]
    pub fn clear(&mut self) {
        empty(&mut self.bytes);
        (self.count, self.runs) = (0, None);
        self.charge.set(0);
    }

    #[cold]
    fn write_run(&mut self) -> Result<()> {
        let mut runs = match self.runs.take() {
            Some(runs) => runs,
            None => Box::new(Runs::create()?),
        };
        runs.add(|file| {
            let first = file.len();
            let (mut file, mut head) = (BufWriter::with_capacity(4 * BLOCK, file), Vec::new());
            self.in_order(&self.order(), |offset, row| {
                head.clear();
                head.put_number((PLACE + row.len()) as u64);
                head.extend_from_slice(&(first + offset as u64).to_be_bytes()[8 - PLACE..]);
                file.write_all(&head).and_then(|()| file.write_all(row))?;
                Ok(true)
            })?;
            Ok(file.flush()?)
        })?;
        self.clear();
        self.runs = Some(runs);
        Ok(())
    }

    /// Gives `each` the offset and the bytes of each row.
    #[inline(always)]
    fn in_order(
        &self,
        order: &[Entry],
        mut each: impl FnMut(usize, &[u8]) -> Result<bool>,
    ) -> Result<()> {
        for entries in order.chunks(FETCHED) {
            let byte = |at: usize| self.bytes.get(at).copied().unwrap_or(0);
            fetch(
                entries
                    .iter()
                    .map(|it| byte(it.offset) ^ byte(it.offset + 64)),
            );
            for entry in entries {
                if !each(entry.offset, Reader(&self.bytes[entry.offset..]).frame())? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn key(&self, entry: &Entry) -> &[u8] {
        split(Reader(&self.bytes[entry.offset..]).frame()).0
    }

    fn order(&self) -> Vec<Entry> {
        let (mut order, mut reader) = (Vec::with_capacity(self.count), Reader(&self.bytes));
        let mut longest = 0;
        while !reader.is_empty() {
            let offset = self.bytes.len() - reader.0.len();
            let key = split(reader.frame()).0;
            longest = longest.max(key.len());
            let prefix = prefix(key);
            order.push(Entry { prefix, offset });
        }
        order.sort_unstable();
        if longest > PREFIX {
            self.break_ties(&mut order);
        }
        order
    }

    fn break_ties(&self, order: &mut [Entry]) {
        // Each range is sorted by so many bytes.
        let mut pending: Vec<(Range<usize>, usize)> = vec![(0..order.len(), PREFIX)];
        while let Some((range, depth)) = pending.pop() {
            let first = order[range.clone()].first().map(|entry| entry.prefix);
            let is_tied = |entry: &&Entry| Some(entry.prefix) == first;
            let end = range.start + order[range.clone()].iter().take_while(is_tied).count();
            if end < range.end {
                pending.push((end..range.end, depth));
            }
            let tied = &mut order[range.start..end];
            if tied.len() > 1 && self.key(&tied[0]).len() > depth {
                for entry in tied.iter_mut() {
                    entry.prefix = prefix(self.key(entry).get(depth..).unwrap_or_default());
                }
                tied.sort_unstable();
                pending.push((range.start..end, depth + PREFIX));
            }
        }
    }
}

impl Sorted {
    /// Gives `each` the key and value of every row, for as long as it gives `true`.
    #[inline]
    pub fn for_each(&self, mut each: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
        match &self.rows.runs {
            Some(runs) => runs.for_each(&mut each),
            None => self.rows.in_order(&self.order, |_, row| {
                let (key, value) = split(row);
                each(key, value)
            }),
        }
    }
}
