//! The build side of a hash join on `=`.
//!
//! What `=` means depends on both types: untyped text is a string beside a string and a double
//! beside a number. So keys are kept apart by type, and each list is hashed when first probed, in
//! the type that it is then compared in. Nearly always that makes one table.

use std::hash::{BuildHasher, Hasher};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};

use super::{each_atomic, split_tuple, weight};
use crate::Result;
use crate::operators::Fold;
use crate::value::{
    Atomic, AtomicType, Carry, Item, Sequence, Sink, budget, holds_generally, type_for_text,
};

/// What a table takes for each key.
const TABLE_ENTRY_BYTES: usize = 48;

/// Takes tuples `(keys, value)`, and gives what `op:probe` looks values up in.
#[derive(Default)]
pub struct Index(HashIndex);

#[derive(Default)]
pub(crate) struct HashIndex {
    lists: Vec<KeyList>,
    values: Vec<Sequence>,
    bytes: usize,
}

/// The keys of one type, each with the number of its tuple. It is never empty.
struct KeyList {
    kind: AtomicType,
    keys: Vec<(Atomic, usize)>,
    tables: Mutex<Vec<(AtomicType, Result<Arc<Table>>)>>,
}

/// Chains the positions in a list of keys that have the same hash.
struct Table {
    seed: RandomState,
    first: HashMap<u64, usize>,
    next: Vec<Option<NonZeroUsize>>,
}

impl Table {
    fn new(keys: &[(Atomic, usize)], kind: AtomicType) -> Result<Self> {
        let mut table = Self {
            seed: RandomState::default(),
            first: HashMap::with_capacity(keys.len()),
            next: vec![None; keys.len()],
        };
        for (position, (key, _)) in keys.iter().enumerate().rev() {
            if !is_nan(key, kind) {
                let earlier = table.first.insert(table.hash(key, kind)?, position);
                table.next[position] = earlier.and_then(NonZeroUsize::new);
            }
        }
        Ok(table)
    }

    fn hash(&self, key: &Atomic, kind: AtomicType) -> Result<u64> {
        let mut state = self.seed.build_hasher();
        if kind == AtomicType::String && key.as_str().is_some() {
            key.hash_as_key(&mut state);
        } else {
            key.cast(kind)?.hash_as_key(&mut state);
        }
        Ok(state.finish())
    }
}

/// Such a key equals none, and many of them would make a long chain.
fn is_nan(key: &Atomic, kind: AtomicType) -> bool {
    key.is_nan() || (kind == AtomicType::Double && key.as_str().map(str::trim_ascii) == Some("NaN"))
}

fn kind_of(key: &Atomic) -> AtomicType {
    match key {
        Atomic::Duration(duration) => duration.atomic_type(),
        _ => key.atomic_type().primitive(),
    }
}

/// The type in which keys of two comparable kinds are compared.
fn common_kind(left: AtomicType, right: AtomicType) -> AtomicType {
    use AtomicType::{AnyUri, Double, Duration, Float, String, UntypedAtomic};
    match (left, right) {
        (UntypedAtomic, UntypedAtomic) | (String, _) | (_, String) => String,
        (UntypedAtomic, other) | (other, UntypedAtomic) => type_for_text(other),
        (AnyUri, _) => String,
        (Double, _) | (_, Double) => Double,
        (Float, _) | (_, Float) => Float,
        _ if left == right => left,
        _ => Duration,
    }
}

impl KeyList {
    fn table(&self, kind: AtomicType) -> Result<Arc<Table>> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, table)) = tables.iter().find(|(known, _)| *known == kind) {
            return table.clone();
        }
        let table = Table::new(&self.keys, kind).map(Arc::new);
        tables.push((kind, table.clone()));
        table
    }

    fn find(&self, wanted: &Atomic, rows: &mut Vec<usize>) -> Result<()> {
        let is_wanted = |key| holds_generally(wanted, key, Atomic::equals);
        // Types that cannot be compared are an error, not a miss.
        is_wanted(&self.keys[0].0)?;
        let kind = common_kind(self.kind, kind_of(wanted));
        let table = self.table(kind)?;
        let first = table.first.get(&table.hash(wanted, kind)?).copied();
        let next = |&position: &usize| table.next[position].map(NonZeroUsize::get);
        for position in std::iter::successors(first, next) {
            let (key, row) = &self.keys[position];
            if is_wanted(key)? {
                rows.push(*row);
            }
        }
        Ok(())
    }
}

impl HashIndex {
    pub(crate) fn probe(&self, keys: &Sequence) -> Result<Sequence> {
        let mut rows = Vec::new();
        keys.try_for_each(|item| {
            each_atomic(item, |key| {
                (self.lists.iter()).try_for_each(|list| list.find(key, &mut rows))
            })
        })?;
        rows.sort_unstable();
        rows.dedup();
        Ok(rows.iter().map(|&row| self.values[row].clone()).collect())
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.bytes
    }

    fn add_key(&mut self, key: &Atomic, row: usize) {
        self.bytes += weight::of_atomic(key) + TABLE_ENTRY_BYTES;
        let (kind, entry) = (kind_of(key), (key.clone(), row));
        match self.lists.iter_mut().find(|list| list.kind == kind) {
            Some(list) => list.keys.push(entry),
            None => self.lists.push(KeyList {
                kind,
                keys: vec![entry],
                tables: Mutex::default(),
            }),
        }
    }
}

impl Index {
    /// With no tuples.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Sink for Index {
    fn tuple(&mut self, fields: &[Sequence]) -> Result<()> {
        let (keys, value) = split_tuple(fields, 1, 1)?;
        if keys[0].is_empty() {
            return Ok(());
        }
        let row = self.0.values.len();
        self.0.bytes += weight::of_sequence(&value[0]);
        budget::check(self.0.bytes)?;
        self.0.values.extend_from_slice(value);
        keys[0].try_for_each(|item| {
            each_atomic(item, |key| {
                self.0.add_key(key, row);
                Ok(())
            })
        })
    }

    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        self.tuple(item.as_array()?.members())
    }
}

impl Fold for Index {
    fn finish(&mut self) -> Result<Sequence> {
        Ok(Item::opaque(std::mem::take(&mut self.0)).into())
    }

    fn reset(&mut self) {
        *self = Self::new();
    }

    #[inline]
    fn held_bytes(&self) -> usize {
        self.0.bytes
    }
}

impl Carry for Index {
    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        let first_row = self.0.values.len();
        self.0.bytes += later
            .0
            .values
            .iter()
            .map(weight::of_sequence)
            .sum::<usize>();
        self.0.values.append(&mut later.0.values);
        for (key, row) in later.0.lists.iter().flat_map(|list| &list.keys) {
            self.0.add_key(key, first_row + row);
        }
        Ok(())
    }
}
