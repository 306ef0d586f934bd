//! Numbers distinct keys in order of first appearance.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::text_keys::{TextKeys, is_short};
use super::weight;
use crate::value::{Atomic, Item, Sequence};
use crate::{Error, ErrorKind, Result};

/// A set of keys under the equality of `deep-equal`. A key is `width` optional atomic values.
pub(super) struct KeyTable {
    width: usize,
    /// The keys, one after another.
    fields: Vec<Sequence>,
    len: usize,
    texts: TextKeys,
    /// The numbers of the other keys.
    numbers: HashTable<usize>,
    hashing: Hashing,
    bytes: usize,
    /// A bit for each of exact numbers, floats and doubles that it has been given.
    precisions: u8,
}

#[derive(Default)]
struct Hashing {
    seed: RandomState,
    /// An `xs:float` equals every decimal that rounds to it, so once there is one, all numbers
    /// are hashed as floats. Until then they are not, since large integers would collide.
    has_floats: bool,
}

impl Hashing {
    #[inline]
    fn of(&self, key: &[Sequence]) -> u64 {
        let mut state = self.seed.build_hasher();
        for field in key {
            match value(field) {
                None => state.write_u8(0),
                Some(value)
                    if self.has_floats
                        && let Some(double) = value.as_double() =>
                {
                    Atomic::Float(double as f32).hash_as_key(&mut state);
                }
                Some(value) if let Some(text) = value.as_str() => text.hash(&mut state),
                Some(value) => value.hash_as_key(&mut state),
            }
        }
        state.finish()
    }
}

#[inline]
fn value(field: &Sequence) -> Option<&Atomic> {
    match field.stored() {
        [Item::Atomic(value)] => Some(value),
        _ => None,
    }
}

/// The fields of a key, if each is empty or a short string.
#[inline]
fn as_texts(key: &[Sequence]) -> Option<impl ExactSizeIterator<Item = Option<&str>> + Clone> {
    let is_text = |field| value(field).is_none_or(|value| value.as_str().is_some_and(is_short));
    (key.iter().all(is_text)).then(|| key.iter().map(|field| value(field)?.as_str()))
}

/// Empties a table. That takes time in proportion to its capacity, which one large use must not fix.
pub(super) fn clear<T>(table: &mut HashTable<T>) {
    if table.capacity() > 8 * table.len().max(8) {
        *table = HashTable::new();
    }
    table.clear();
}

#[inline]
fn is_same(left: &Sequence, right: &Sequence) -> bool {
    match (value(left), value(right)) {
        (Some(left), Some(right)) if let Some(text) = left.as_str() => right.as_str() == Some(text),
        (Some(left), Some(right)) => left.is_deep_equal(right),
        (left, right) => left.is_none() && right.is_none(),
    }
}

impl KeyTable {
    pub(super) fn new(width: usize) -> Self {
        Self {
            width,
            fields: Vec::new(),
            len: 0,
            texts: TextKeys::default(),
            numbers: HashTable::new(),
            hashing: Hashing::default(),
            bytes: 0,
            precisions: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub(super) fn key(&self, number: usize) -> &[Sequence] {
        &self.fields[number * self.width..][..self.width]
    }

    /// The number of a key that is these strings, if they are short and it is there.
    #[inline(always)]
    pub(super) fn find_texts(&self, key: &[&str]) -> Option<usize> {
        (key.len() == self.width && key.iter().all(|text| is_short(text))).then_some(())?;
        self.texts.find(key.iter().map(|&text| Some(text)))
    }

    /// Whether equality is transitive over the keys of both, so that those of `later` can be
    /// numbered here without the ones that it found equal to them.
    pub(super) fn agrees_with(&self, later: &Self) -> bool {
        (self.precisions | later.precisions).count_ones() <= 1
    }

    #[inline]
    pub(super) fn find(&self, key: &[Sequence]) -> Option<usize> {
        if let Some(texts) = as_texts(key) {
            return self.texts.find(texts);
        }
        let is_key = |number: &usize| {
            let mut pairs = self.key(*number).iter().zip(key);
            pairs.all(|(known, field)| is_same(known, field))
        };
        self.numbers.find(self.hashing.of(key), is_key).copied()
    }

    /// The number of `key`, which has `width` fields. A new key gets the next number.
    #[inline]
    pub(super) fn number(&mut self, key: &[Sequence]) -> Result<usize> {
        for field in key {
            match field.as_optional_atomic()? {
                Some(Atomic::Integer(..) | Atomic::Decimal(_)) => self.precisions |= 1,
                Some(Atomic::Double(_)) => self.precisions |= 2,
                Some(Atomic::Float(_)) if !self.hashing.has_floats => {
                    self.precisions |= 4;
                    self.hash_numbers_as_floats();
                }
                _ => {}
            }
        }
        if let Some(number) = self.find(key) {
            return Ok(number);
        }
        let number = self.len;
        self.bytes += 2 * size_of::<usize>() + key.iter().map(weight::of_sequence).sum::<usize>();
        if let Some(texts) = as_texts(key) {
            let too_many = || Error::new(ErrorKind::Limit, "too many keys").with_code("XPDY0130");
            self.bytes += self.texts.insert(texts, number).ok_or_else(too_many)?;
            self.fields.extend_from_slice(key);
        } else {
            self.fields.extend_from_slice(key);
            self.enter(number);
        }
        self.len += 1;
        Ok(number)
    }

    /// Puts a stored key into the table of the other keys.
    fn enter(&mut self, number: usize) {
        let hash =
            |number: &usize| (self.hashing).of(&self.fields[number * self.width..][..self.width]);
        self.numbers.insert_unique(hash(&number), number, hash);
    }

    #[cold]
    fn hash_numbers_as_floats(&mut self) {
        self.hashing.has_floats = true;
        let mut numbers = Vec::from_iter(self.numbers.drain());
        numbers.sort_unstable();
        numbers.into_iter().for_each(|number| self.enter(number));
    }

    /// Empties the table, giving the fields of all keys in order.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = Sequence> {
        clear(&mut self.numbers);
        self.texts.clear();
        self.hashing.has_floats = false;
        (self.len, self.bytes, self.precisions) = (0, 0, 0);
        self.fields.drain(..)
    }
}
