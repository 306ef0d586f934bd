//! The build side of a hash join on `=`.
//!
//! What `=` means depends on both types: untyped text is a string beside a string and a double
//! beside a number. So the keys of each type have a table for each type that they are compared in,
//! which is made when it is first needed. Nearly always that makes one table.

mod table;

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::OnceLock;

use super::storage::{FETCHED, Log};
use super::{EachItem, Fold, each_atomic, split_tuple, take_array};
use crate::value::budget::Charge;
use crate::value::{
    Atomic, AtomicType, Carry, Field, Item, Packed, Packer, Reader, Sequence, SequenceBuilder,
    Sink, holds_generally, type_for_text,
};
use crate::{ErrorKind, Result};
use table::Table;

/// Takes tuples `(keys, value)`, and gives a [`HashIndex`].
#[derive(Default)]
pub struct Index(HashIndex);

/// Finds the values whose keys `=` some others.
#[derive(Default)]
pub struct HashIndex {
    /// A row is the keys and then the value.
    rows: Log,
    packer: Packer,
    key_count: usize,
    kinds: Vec<KeyKind>,
}

/// The keys of one type.
struct KeyKind {
    kind: AtomicType,
    first: Atomic,
    tables: Tables,
}

/// A list that only grows, so that reading it takes no lock.
#[derive(Default)]
struct Tables(OnceLock<Box<(AtomicType, Result<Table>, Tables)>>);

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

fn is_text(kind: AtomicType) -> bool {
    matches!(kind, AtomicType::String | AtomicType::UntypedAtomic)
}

impl HashIndex {
    /// The index that a fold has made.
    #[inline]
    pub fn of(handle: &Sequence) -> Result<&Self> {
        handle.as_opaque()
    }

    /// Calls `each` on every item that [`Self::probe`] gives, for as long as it gives `true`.
    #[inline]
    pub fn for_each_match(&self, keys: Field<'_>, each: &mut EachItem<'_>) -> Result<()> {
        match (keys.text_bytes(), &*self.kinds) {
            (Some(text), [only]) if is_text(only.kind) => self.match_text(only, text, each),
            _ if keys.is_empty() => Ok(()),
            _ => self.match_any(&keys.sequence().atomized()?, each),
        }
    }

    /// The values, in order and once each, of the tuples whose keys `=` these.
    pub fn probe(&self, keys: Field<'_>) -> Result<Sequence> {
        let mut values = SequenceBuilder::default();
        self.for_each_match(keys, &mut |item| {
            values.try_append(item.sequence()).map(|()| true)
        })?;
        Ok(values.take())
    }

    /// Gets ready for probes with these keys.
    pub(super) fn fetch<'a>(&self, keys: impl Iterator<Item = Packed<'a>>) {
        if let [only] = &*self.kinds
            && is_text(only.kind)
            && let Ok(table) = self.table(only, AtomicType::String)
        {
            let (mut hashes, mut count) = ([0; FETCHED], 0);
            for text in keys.filter_map(Packed::text_bytes).take(FETCHED) {
                hashes[count] = table.hash_text(text);
                count += 1;
            }
            table.fetch(&self.rows, &hashes[..count]);
        }
    }

    #[inline(always)]
    fn split<'a>(&'a self, row: &'a [u8]) -> (Packed<'a>, Packed<'a>) {
        let mut reader = Reader(row);
        let keys = self.packer.packed(row).next(&mut reader);
        (keys, self.packer.packed(reader.0))
    }

    fn match_text(&self, keys: &KeyKind, text: &[u8], each: &mut EachItem<'_>) -> Result<()> {
        let table = self.table(keys, AtomicType::String)?;
        table.for_each_candidate(&self.rows, table.hash_text(text), |_, row| {
            let (keys, value) = self.split(row);
            let is_wanted = |key: Packed<'_>| match key.text_bytes() {
                Some(key) => Ok(key == text),
                None => Ok(key.string()?.as_bytes() == text),
            };
            let is_match = match keys.text_bytes() {
                Some(key) => key == text,
                None => !keys.for_each(&mut |key| is_wanted(key).map(|found: bool| !found))?,
            };
            if is_match {
                value.for_each(each)
            } else {
                Ok(true)
            }
        })
    }

    fn match_any(&self, keys: &Sequence, each: &mut EachItem<'_>) -> Result<()> {
        if let ([Item::Atomic(wanted)], [only]) = (keys.stored(), &*self.kinds) {
            return self.find(only, wanted, &mut |_, value| value.for_each(each));
        }
        let mut found = BTreeMap::new();
        let mut charge = Charge::default();
        keys.try_for_each(|wanted| {
            self.kinds.iter().try_for_each(|kind| {
                self.find(kind, wanted.as_atomic()?, &mut |offset, value| {
                    found.entry(offset).or_insert_with(|| value.sequence());
                    charge
                        .grow_to(2 * size_of::<Sequence>() * found.len())
                        .map(|()| true)
                })
            })
        })?;
        for value in found.into_values() {
            if !Packed::with_boxed(value, |value| value.for_each(each))? {
                break;
            }
        }
        Ok(())
    }

    /// Gives `each` the offset and the value of every row that has such a key.
    fn find(
        &self,
        keys: &KeyKind,
        wanted: &Atomic,
        each: &mut dyn FnMut(u64, Packed<'_>) -> Result<bool>,
    ) -> Result<()> {
        let is_wanted = |key: &Atomic| holds_generally(wanted, key, Atomic::equals);
        // Types that cannot be compared are an error, not a miss.
        is_wanted(&keys.first)?;
        let table = self.table(keys, common_kind(keys.kind, kind_of(wanted)))?;
        table.for_each_candidate(&self.rows, table.hash(wanted)?, |offset, row| {
            let ((own, value), mut is_match) = (self.split(row), false);
            own.sequence().try_for_each(|key| {
                let key = key.as_atomic()?;
                is_match |= kind_of(key) == keys.kind && is_wanted(key)?;
                Ok(())
            })?;
            if is_match {
                each(offset, value)
            } else {
                Ok(true)
            }
        })
    }

    #[inline]
    fn table<'a>(&self, keys: &'a KeyKind, compared_as: AtomicType) -> Result<&'a Table> {
        let mut tables = &keys.tables;
        loop {
            match tables.0.get().map(|link| &**link) {
                Some((kind, table, _)) if *kind == compared_as => {
                    return table.as_ref().map_err(Clone::clone);
                }
                Some((_, _, more)) => tables = more,
                None => match Table::new(self, keys.kind, compared_as) {
                    // Another thread may have more room.
                    Err(error) if error.kind() != ErrorKind::Dynamic => return Err(error),
                    table => {
                        _ = tables
                            .0
                            .set(Box::new((compared_as, table, Tables::default())))
                    }
                },
            }
        }
    }

    fn note(&mut self, key: &Atomic) {
        let kind = kind_of(key);
        if !self.kinds.iter().any(|known| known.kind == kind) {
            self.kinds.push(KeyKind {
                kind,
                first: key.clone(),
                tables: Tables::default(),
            });
        }
    }

    #[inline(always)]
    fn push(&mut self, keys: Field<'_>, value: Field<'_>) -> Result<()> {
        self.rows.push(
            #[inline(always)]
            |out| {
                self.packer.field(keys, out);
                self.packer.field(value, out);
            },
        )
    }

    fn push_any(&mut self, keys: &Sequence, value: Field<'_>) -> Result<()> {
        let keys = keys.atomized()?;
        keys.try_for_each(|item| {
            each_atomic(item, |key| {
                self.note(key);
                Ok(())
            })
        })?;
        self.key_count = self.key_count.saturating_add(keys.len());
        self.push(Field::Items(&keys), value)
    }
}

impl Index {
    /// With no tuples.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Sink for Index {
    #[inline(always)]
    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let (keys, value) = split_tuple(fields, 1, 1)?;
        let known = self.0.kinds.first().map(|it| it.kind);
        self.0.key_count += match (keys[0], known) {
            (keys, _) if keys.is_empty() => return Ok(()),
            (Field::Texts(texts), Some(AtomicType::UntypedAtomic)) => texts.len(),
            (Field::Untyped(_), Some(AtomicType::UntypedAtomic))
            | (Field::Text(_), Some(AtomicType::String))
            | (Field::Integer(_), Some(AtomicType::Decimal)) => 1,
            (keys, _) => return self.0.push_any(&keys.sequence(), value[0]),
        };
        self.0.push(keys[0], value[0])
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        take_array(self, item)
    }
}

impl Fold for Index {
    fn finish(&mut self) -> Result<Sequence> {
        let index = take(&mut self.0);
        // Made now, so that it is not left to a thread that has less room.
        if let [only] = &*index.kinds {
            _ = index.table(only, common_kind(only.kind, only.kind));
        }
        Ok(Item::opaque(index).into())
    }

    fn reset(&mut self) {
        *self = Self::new();
    }
}

impl Carry for Index {
    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        let later = &later.0;
        later.kinds.iter().for_each(|kind| self.0.note(&kind.first));
        self.0.key_count += later.key_count;
        later.rows.for_each(|_, row| {
            let (keys, value) = later.split(row);
            self.0
                .push(Field::Packed(&keys), Field::Packed(&value))
                .map(|()| true)
        })
    }
}
