//! Items that wait, packed, for a reader that takes each once.

use super::storage::{FETCHED, Log};
use super::{EachItem, Fold, HashIndex};
use crate::Result;
use crate::value::{Carry, Field, Item, Packed, Packer, Reader, Sequence, SequenceBuilder, Sink};

/// Keeps every item, as [`Items`](super::Items) does, in less memory or in a file.
#[derive(Default)]
pub struct Queue {
    log: Log,
    packer: Packer,
}

impl Queue {
    /// Holding nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.log.is_empty()
    }

    /// Calls `each` on every item, for as long as it gives `true`.
    #[inline]
    pub fn for_each(&self, each: &mut EachItem<'_>) -> Result<()> {
        (self.log).for_each(|_, row| self.packer.packed(row).for_each(each))
    }

    /// The same, for tuples of which `each` looks one field up in an index.
    pub fn for_each_probing(
        &self,
        index: &HashIndex,
        field: usize,
        each: &mut EachItem<'_>,
    ) -> Result<()> {
        let Some(mut rows) = self.log.in_memory().map(Reader) else {
            return self.for_each(each);
        };
        while !rows.is_empty() {
            let batch: [_; FETCHED] = std::array::from_fn(|_| self.packer.packed(rows.frame()));
            index.fetch(batch.iter().filter_map(|row| row.field(field)));
            for row in batch {
                if !row.for_each(each)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, field: Field<'_>) -> Result<()> {
        if field.is_empty() {
            return Ok(());
        }
        self.log.push(|out| self.packer.field(field, out))
    }
}

impl Sink for Queue {
    fn item(&mut self, item: &Item) -> Result<()> {
        self.push(Field::Item(item))
    }

    fn items(&mut self, items: &Sequence) -> Result<()> {
        self.push(Field::Items(items))
    }

    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        self.push(Field::Text(text))
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.push(Field::Untyped(text))
    }

    #[inline(always)]
    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        self.log.push(
            #[inline(always)]
            |out| self.packer.tuple(fields, out),
        )
    }

    fn packed(&mut self, items: Packed<'_>) -> Result<()> {
        self.push(Field::Packed(&items))
    }
}

impl Fold for Queue {
    fn finish(&mut self) -> Result<Sequence> {
        let mut items = SequenceBuilder::default();
        let read = self.for_each(&mut |item| items.try_append(item.sequence()).map(|()| true));
        self.reset();
        read.map(|()| items.take())
    }

    #[inline]
    fn reset(&mut self) {
        self.log.clear();
        self.packer.clear();
    }
}

impl Carry for Queue {
    fn copy_from(&mut self, first: &Self) -> bool {
        first.is_empty()
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.is_empty() && copy.is_empty()
    }

    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        (later.log).for_each(|_, row| self.packed(later.packer.packed(row)).map(|()| true))
    }
}
