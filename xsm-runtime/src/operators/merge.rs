//! Results that are made out of turn, put back into document order.

use std::collections::BTreeMap;

use super::Fold;
use crate::Result;
use crate::value::budget::{ALLOCATION, Charge};
use crate::value::{Carry, Item, Sequence, SequenceBuilder, Sink, lacks_field};

const ENTRY_BYTES: usize = size_of::<(i64, Sequence)>() + ALLOCATION;

/// Takes tuples `(place, value)`, and gives one value for each place, in the order of the places.
#[derive(Default)]
pub struct Merge {
    waiting: BTreeMap<i64, Sequence>,
    charge: Charge,
}

impl Merge {
    /// Holding nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The place and the value of a tuple.
    pub(crate) fn split(tuple: &Item) -> Result<(i64, &Sequence)> {
        match tuple.as_array()?.members() {
            [place, value] => Ok((place.as_int()?, value)),
            _ => Err(lacks_field()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Adds a value, unless its place has one.
    pub(crate) fn insert(&mut self, place: i64, value: Sequence) -> Result<()> {
        if !value.is_empty() {
            self.waiting.entry(place).or_insert(value);
        }
        self.charge.grow_to(self.waiting.len() * ENTRY_BYTES)
    }

    /// Takes out the values that come before a place.
    pub(crate) fn take_before(&mut self, place: i64) -> Result<Sequence> {
        let mut values = SequenceBuilder::default();
        while let Some(first) = self.waiting.first_entry().filter(|it| *it.key() < place) {
            values.try_append(first.remove())?;
        }
        self.charge.set(self.waiting.len() * ENTRY_BYTES);
        Ok(values.take())
    }
}

impl Sink for Merge {
    fn item(&mut self, item: &Item) -> Result<()> {
        let (place, value) = Self::split(item)?;
        self.insert(place, value.clone())
    }
}

impl Fold for Merge {
    fn finish(&mut self) -> Result<Sequence> {
        self.take_before(i64::MAX)
    }

    fn reset(&mut self) {
        self.waiting.clear();
        self.charge.set(0);
    }
}

/// Places are counted apart in each piece of an input.
impl Carry for Merge {}
