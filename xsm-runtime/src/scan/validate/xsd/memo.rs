//! Remembers answers by a number and a name as it is on the tape, so that no name is interned twice.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::scan::xsd::Symbol;

/// Past so many answers all are forgotten, since a wildcard admits names without end.
const MOST_ENTRIES: usize = 1 << 15;
const RECENT_BITS: u32 = 10;
const LONGEST_NAME: usize = 256;
/// A name of this length is all in its [`Key`].
const SHORT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    /// The number and the namespace.
    context: u64,
    length: usize,
    /// The first bytes of the name and its last, which may overlap.
    ends: [u64; 2],
}

impl Key {
    #[inline(always)]
    pub fn new(number: u32, namespace: Symbol, name: &[u8]) -> Self {
        let ends = if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
            [*first, *last].map(|bytes| u32::from_le_bytes(bytes).into())
        } else if let (Some(&first), Some(&last)) = (name.first(), name.last()) {
            [
                u16::from_le_bytes([first, name[name.len() / 2]]).into(),
                last.into(),
            ]
        } else {
            [0; 2]
        };
        Self {
            context: u64::from(number) << 32 | u64::from(namespace),
            length: name.len(),
            ends,
        }
    }

    /// Its place among the recent answers.
    #[inline(always)]
    fn slot(&self) -> usize {
        let ends = self.ends[0] ^ self.ends[1].rotate_left(29);
        let mixed = ends.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let hash = (mixed ^ mixed >> 32 ^ self.context).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        (hash >> (u64::BITS - RECENT_BITS)) as usize
    }

    fn hash(&self, name: &[u8]) -> u64 {
        FixedState::default().hash_one((self.context, name))
    }
}

pub(super) struct Memo<T> {
    /// The last answer for each few bits of a hash. Reading it takes one load.
    recent: Box<[(Key, T)]>,
    /// The name of each of those that is not all in its key.
    long_names: Box<[Vec<u8>]>,
    all: HashTable<(Key, T, Box<[u8]>)>,
}

impl<T: Copy + Default> Memo<T> {
    pub fn new() -> Self {
        // No name is empty.
        let unused = (Key::new(0, 0, &[]), T::default());
        Self {
            recent: vec![unused; 1 << RECENT_BITS].into(),
            long_names: vec![Vec::new(); 1 << RECENT_BITS].into(),
            all: HashTable::new(),
        }
    }

    #[inline(always)]
    pub fn get(&mut self, key: Key, name: &[u8], find: impl FnOnce() -> T) -> &T {
        let slot = key.slot();
        if self.recent[slot].0 != key || name.len() > SHORT && self.long_names[slot] != name {
            self.recall(key, name, find);
        }
        &self.recent[slot].1
    }

    /// Makes an answer a recent one.
    #[inline(never)]
    fn recall(&mut self, key: Key, name: &[u8], find: impl FnOnce() -> T) {
        let known = self
            .all
            .find(key.hash(name), |it| it.0 == key && *it.2 == *name);
        let answer = match known {
            Some(entry) => entry.1,
            None => self.learn(key, name, find()),
        };
        self.recent[key.slot()] = (key, answer);
        if (SHORT + 1..=LONGEST_NAME).contains(&name.len()) {
            name.clone_into(&mut self.long_names[key.slot()]);
        }
    }

    #[cold]
    fn learn(&mut self, key: Key, name: &[u8], answer: T) -> T {
        if self.all.len() == MOST_ENTRIES {
            self.all.clear();
        }
        if name.len() <= LONGEST_NAME {
            let entry = (key, answer, name.into());
            self.all
                .insert_unique(key.hash(name), entry, |it| it.0.hash(&it.2));
        }
        answer
    }
}
