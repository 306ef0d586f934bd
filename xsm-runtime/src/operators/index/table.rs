//! Finds the rows of an index by the hash of a key.
//!
//! The rows of a bucket lie together, in their first order, so many rows with one key cost no more
//! than many keys. In memory a bucket lists offsets. In a file it has the rows themselves, so that a
//! probe is one read, and the other side of the join can stream in its own order.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use super::{HashIndex, is_text, kind_of};
use crate::Result;
use crate::operators::storage::{Cursor, FETCHED, Log, Sorter, fetch};
use crate::value::budget::{self, Charge};
use crate::value::{Atomic, AtomicType, Put, Reader};

/// The low bits of an entry, which are a row's offset. The others are the low bits of its hash.
const OFFSET_BITS: u32 = 40;

/// What a key takes while a table in memory is made.
const BYTES_FOR_KEY: usize = 28;

/// About how much a probe reads from a file, if there is room to list so many buckets.
const BUCKET_BYTES: u64 = 256;

pub(super) struct Table {
    seed: RandomState,
    compared_as: AtomicType,
    /// Where each bucket starts, and where the last ends.
    starts: Vec<u64>,
    buckets: Buckets,
    _charge: Charge,
}

enum Buckets {
    Entries(Vec<u64>),
    /// A row here is a hash, the offset of a row of the index, and that row.
    File(Log),
}

/// Buckets are in the order of their hashes.
#[inline(always)]
fn bucket_of(hash: u64, starts: &[u64]) -> usize {
    ((u128::from(hash) * (starts.len() as u128 - 1)) >> 64) as usize
}

impl Table {
    /// For the keys of one `kind`.
    pub fn new(index: &HashIndex, kind: AtomicType, compared_as: AtomicType) -> Result<Self> {
        let mut table = Self {
            seed: RandomState::default(),
            compared_as,
            starts: Vec::new(),
            buckets: Buckets::Entries(Vec::new()),
            _charge: Charge::default(),
        };
        let needed = index.key_count.saturating_mul(BYTES_FOR_KEY);
        if index.rows.in_memory().is_none() || budget::should_spill(needed) {
            table.fill_file(index, kind)?;
        } else {
            budget::check(needed)?;
            table.fill_memory(index, kind)?;
        }
        Ok(table)
    }

    #[inline]
    pub fn hash_text(&self, text: &[u8]) -> u64 {
        let mut state = self.seed.build_hasher();
        state.write(text);
        state.finish()
    }

    pub fn hash(&self, key: &Atomic) -> Result<u64> {
        if let Some(text) = key
            .as_str()
            .filter(|_| self.compared_as == AtomicType::String)
        {
            return Ok(self.hash_text(text.as_bytes()));
        }
        let mut state = self.seed.build_hasher();
        key.cast(self.compared_as)?.hash_as_key(&mut state);
        Ok(state.finish())
    }

    /// Gives `each` the hash of every key of this kind, with the offset and bytes of its row.
    fn for_each_key(
        &self,
        index: &HashIndex,
        kind: AtomicType,
        mut each: impl FnMut(u64, u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let are_texts = index.kinds.len() == 1 && is_text(kind) && is_text(self.compared_as);
        index.rows.for_each(|offset, row| {
            let keys = index.split(row).0;
            if let Some(text) = keys.text_bytes().filter(|_| are_texts) {
                return each(self.hash_text(text), offset, row).map(|()| true);
            }
            keys.sequence().try_for_each(|key| match key.as_atomic()? {
                key if kind_of(key) != kind || self.is_nan(key) => Ok(()),
                key => each(self.hash(key)?, offset, row),
            })?;
            Ok(true)
        })
    }

    /// Such a key equals none, and many of them would make a long bucket.
    fn is_nan(&self, key: &Atomic) -> bool {
        let is_spelled_so = || key.as_str().map(str::trim_ascii) == Some("NaN");
        key.is_nan() || (self.compared_as == AtomicType::Double && is_spelled_so())
    }

    fn fill_memory(&mut self, index: &HashIndex, kind: AtomicType) -> Result<()> {
        let mut keys = Vec::with_capacity(index.key_count);
        self.for_each_key(index, kind, |hash, offset, _| {
            keys.push((hash, offset));
            Ok(())
        })?;
        let mut starts = vec![0; keys.len() / 2 + 2];
        for &(hash, _) in &keys {
            let bucket = bucket_of(hash, &starts);
            starts[bucket] += 1;
        }
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut entries = vec![0; keys.len()];
        for &(hash, offset) in keys.iter().rev() {
            let bucket = bucket_of(hash, &starts);
            starts[bucket] -= 1;
            entries[starts[bucket] as usize] = hash << OFFSET_BITS | offset;
        }
        self._charge = Charge::new(size_of_val(&*starts) + size_of_val(&*entries));
        (self.starts, self.buckets) = (starts, Buckets::Entries(entries));
        Ok(())
    }

    fn fill_file(&mut self, index: &HashIndex, kind: AtomicType) -> Result<()> {
        let mut by_hash = Sorter::default();
        self.for_each_key(index, kind, |hash, offset, row| {
            by_hash.push(&hash.to_be_bytes(), |out| {
                out.put_number(offset);
                out.extend_from_slice(row);
            })
        })?;
        let by_hash = by_hash.finish()?;
        let most = budget::room() / 8 / size_of::<u64>();
        let mut starts = vec![0; 2 + most.min((index.rows.len() / BUCKET_BYTES) as usize)];
        self._charge = Charge::new(size_of_val(&*starts));
        let (mut file, mut started) = (Log::default(), 0);
        file.spill()?;
        by_hash.for_each(|hash, rest| {
            let next = 1 + bucket_of(u64::from_be_bytes(Reader(hash).array()), &starts);
            starts[started..next].fill(file.len());
            started = next;
            file.push(|out| [hash, rest].iter().for_each(|it| out.extend_from_slice(it)))?;
            Ok(true)
        })?;
        starts[started..].fill(file.len());
        file.spill()?;
        (self.starts, self.buckets) = (starts, Buckets::File(file));
        Ok(())
    }

    /// Brings the buckets and rows of some hashes into the cache.
    pub fn fetch(&self, rows: &Log, hashes: &[u64]) {
        let (Buckets::Entries(entries), Some(rows)) = (&self.buckets, rows.in_memory()) else {
            return;
        };
        let bucket = |hash: u64| {
            let starts = &self.starts[bucket_of(hash, &self.starts)..];
            &entries[starts[0] as usize..starts[1] as usize]
        };
        fetch(hashes.iter().map(|&hash| bucket(hash).len() as u8));
        fetch(
            hashes
                .iter()
                .map(|&hash| bucket(hash).first().map_or(0, |it| *it as u8)),
        );
        let mut offsets = [0; FETCHED];
        for (offset, &hash) in offsets.iter_mut().zip(hashes) {
            let mut candidates = bucket(hash)
                .iter()
                .take(8)
                .map(|it| it ^ hash << OFFSET_BITS);
            *offset = candidates.find(|it| it >> OFFSET_BITS == 0).unwrap_or(0) as usize;
        }
        let byte = |at: usize| rows.get(at).copied().unwrap_or(0);
        fetch(
            offsets
                .iter()
                .map(|&offset| byte(offset) ^ byte(offset + 24)),
        );
    }

    /// Gives `each`, once and in order, the offset and bytes of each row that may have this hash.
    #[inline(always)]
    pub fn for_each_candidate(
        &self,
        rows: &Log,
        hash: u64,
        mut each: impl FnMut(u64, &[u8]) -> Result<bool>,
    ) -> Result<()> {
        let bucket = bucket_of(hash, &self.starts);
        let range = self.starts[bucket]..self.starts[bucket + 1];
        let mut last = None;
        let mut each = |offset, row: &[u8]| match last.replace(offset) == Some(offset) {
            true => Ok(true),
            false => each(offset, row),
        };
        match &self.buckets {
            Buckets::Entries(entries) => {
                let rows = rows.in_memory().unwrap_or_default();
                for entry in &entries[range.start as usize..range.end as usize] {
                    let offset = entry ^ hash << OFFSET_BITS;
                    if offset >> OFFSET_BITS == 0
                        && !each(offset, Reader(&rows[offset as usize..]).frame())?
                    {
                        break;
                    }
                }
                Ok(())
            }
            Buckets::File(log) => (log.in_file().into_iter())
                .try_for_each(|file| search(Cursor::new(file, range.clone()), hash, &mut each)),
        }
    }
}

fn search(
    mut bucket: Cursor<'_>,
    hash: u64,
    each: &mut dyn FnMut(u64, &[u8]) -> Result<bool>,
) -> Result<()> {
    while bucket.advance()? {
        let mut row = Reader(bucket.frame());
        if row.array() == hash.to_be_bytes() && !each(row.number(), row.0)? {
            break;
        }
    }
    Ok(())
}
