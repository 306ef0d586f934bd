//! `order by`, and the first few of its results.

mod key;

use std::mem::take;

use super::rows::{Order, Rows};
use super::storage::Sorter;
use super::{Fold, SortKey, split_tuple, take_array};
use crate::Result;
use crate::value::{Carry, Field, Item, Packer, Reader, Sequence, Sink};
use key::Column;

/// Takes tuples `(key.., value)`, and gives the values in stable order.
pub struct Sort {
    columns: Vec<Column>,
    sorter: Sorter,
    packer: Packer,
    /// The key of the tuple that is being taken.
    key: Vec<u8>,
    /// How many rows are wanted. The others are dropped in batches.
    wanted: usize,
    /// Whether each tuple ends in that number.
    is_told: bool,
    /// The key of the last wanted row, once there are enough.
    bar: Option<Vec<u8>>,
}

impl Sort {
    /// For tuples of these keys, followed by a value.
    pub fn new(keys: &[SortKey]) -> Self {
        Self::top(keys, Some(usize::MAX))
    }

    /// The same, but it may leave out what comes after `wanted` items. With `None`, each tuple has
    /// that number in a further field.
    pub fn top(keys: &[SortKey], wanted: Option<usize>) -> Self {
        Self {
            columns: keys.iter().copied().map(Column::new).collect(),
            sorter: Sorter::default(),
            packer: Packer::default(),
            key: Vec::new(),
            wanted: wanted.unwrap_or(usize::MAX),
            is_told: wanted.is_none(),
            bar: None,
        }
    }

    #[inline]
    fn is_mixed(&self) -> bool {
        self.columns.iter().any(Column::is_mixed)
    }

    /// Adds a row with the current key, unless it cannot be wanted.
    #[inline(always)]
    fn push(&mut self, value: Field<'_>) -> Result<()> {
        let is_beaten = |bar: &Vec<u8>| self.key >= *bar && !self.is_mixed();
        if value.is_empty() || self.bar.as_ref().is_some_and(is_beaten) {
            return Ok(());
        }
        self.sorter.push(
            &self.key,
            #[inline(always)]
            |out| self.packer.field(value, out),
        )
    }

    #[inline(always)]
    fn drop_unwanted(&mut self) -> Result<()> {
        match self.sorter.count_in_memory() {
            Some(count) if count / 2 > self.wanted.saturating_add(8) => self.truncate(),
            _ => Ok(()),
        }
    }

    fn truncate(&mut self) -> Result<()> {
        if self.columns.iter().any(Column::may_widen_again) {
            return Ok(());
        }
        self.promote()?;
        let (sorted, packer) = (self.sorter.finish()?, take(&mut self.packer));
        let mut left = self.wanted.max(1);
        sorted.for_each(|key, value| {
            let value = packer.packed(value);
            (self.sorter).push(key, |out| self.packer.field(Field::Packed(&value), out))?;
            left -= 1;
            if left == 0 {
                self.bar = Some(key.to_vec());
            }
            Ok(left > 0)
        })
    }

    /// Writes the keys again, if a column has numbers of several types.
    fn promote(&mut self) -> Result<()> {
        if !self.is_mixed() {
            return Ok(());
        }
        // Keys that differed may now be equal, so the rows must be taken in their first order.
        take(&mut self.sorter).for_each_in_first_order(&mut |key, value| {
            let mut key = Reader(key);
            self.key.clear();
            (self.columns.iter()).for_each(|column| column.promote(&mut key, &mut self.key));
            (self.sorter).push(&self.key, |out| out.extend_from_slice(value))?;
            Ok(true)
        })?;
        self.columns.iter_mut().for_each(Column::keep_widest);
        self.bar = None;
        Ok(())
    }

    fn rows(&mut self) -> Result<Rows> {
        let sorted = self.promote().and_then(|()| self.sorter.finish());
        let packer = take(&mut self.packer);
        self.reset();
        Ok(Rows::new(Order::Sorted(sorted?), packer))
    }
}

impl Sink for Sort {
    #[inline(always)]
    fn tuple(&mut self, mut fields: &[Field<'_>]) -> Result<()> {
        if self.is_told
            && let Some(wanted) = fields.split_off_last()
        {
            self.wanted = usize::try_from(wanted.sequence().as_int()?).unwrap_or(0);
        }
        let (keys, value) = split_tuple(fields, fields.len().saturating_sub(1), 1)?;
        split_tuple(&self.columns, keys.len(), 0)?;
        self.key.clear();
        for (index, key) in keys.iter().enumerate() {
            self.columns[index].put(*key, &mut self.key)?;
        }
        self.push(value[0])?;
        self.drop_unwanted()
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        take_array(self, item)
    }
}

impl Fold for Sort {
    fn finish(&mut self) -> Result<Sequence> {
        self.rows()?.sequence().cloned()
    }

    fn close(&mut self) -> Result<Sequence> {
        self.rows().map(Rows::into_handle)
    }

    fn reset(&mut self) {
        self.columns.iter_mut().for_each(Column::reset);
        self.sorter.clear();
        self.packer.clear();
        self.bar = None;
    }
}

impl Carry for Sort {
    fn accepts(&self, later: &Self) -> bool {
        (self.columns.iter().zip(&later.columns)).all(|(column, later)| column.accepts(later))
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.wanted = self.wanted.min(later.wanted);
        for (column, later) in self.columns.iter_mut().zip(&mut later.columns) {
            column.absorb(later);
        }
        take(&mut later.sorter).for_each_in_first_order(&mut |key, value| {
            key.clone_into(&mut self.key);
            self.push(Field::Packed(&later.packer.packed(value)))?;
            Ok(true)
        })?;
        self.drop_unwanted()
    }
}
