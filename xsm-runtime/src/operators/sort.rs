//! `order by`.

use std::array::from_fn;
use std::cmp::Ordering;
use std::mem::take;

use super::{split_tuple, weight};
use crate::Result;
use crate::operators::{Fold, SortKey};
use crate::value::{Atomic, AtomicType, Carry, Item, Sequence, SequenceBuilder, Sink, budget};

/// What sorting takes for each tuple, beyond the tuple itself.
const ROW_BYTES: usize = size_of::<(u64, usize)>();

/// Takes tuples `(key.., value)`, and gives the values in stable order.
pub struct Sort {
    columns: Vec<Column>,
    values: Vec<Sequence>,
    bytes: usize,
}

/// One key of every tuple.
struct Column {
    order: SortKey,
    keys: Vec<Option<Atomic>>,
    /// A key of the type that all are compared in. Each is checked against it as it comes, so
    /// that the order is total and an error has a place in the input.
    widest: Option<Atomic>,
}

impl Column {
    fn admit(&mut self, key: &Sequence) -> Result<()> {
        let Some(key) = key.as_optional_atomic()? else {
            return Ok(());
        };
        if let Some(widest) = &self.widest {
            key.compare(widest)?;
        }
        if let (None, _)
        | (Some(Atomic::Integer(..) | Atomic::Decimal(_)), Atomic::Float(_))
        | (_, Atomic::Double(_)) = (&self.widest, key)
        {
            self.widest = Some(key.clone());
        }
        Ok(())
    }

    fn promote(&mut self) {
        let widest = self.widest.as_ref().map(Atomic::atomic_type);
        if let Some(widest @ (AtomicType::Float | AtomicType::Double)) = widest {
            for key in &mut self.keys {
                *key = key.as_ref().and_then(|key| key.cast(widest).ok());
            }
        }
    }

    /// A number that never contradicts the order, so that most comparisons follow no pointer.
    fn abbreviation(&self, row: usize) -> u64 {
        let rank = match self.keys[row].as_ref().filter(|key| !key.is_nan()) {
            None if self.order.empty_greatest => u64::MAX,
            None => 0,
            Some(key) => match (key.as_str(), key.as_double()) {
                (Some(text), _) => {
                    u64::from_be_bytes(from_fn(|index| *text.as_bytes().get(index).unwrap_or(&0)))
                }
                (_, Some(negative @ ..0.0)) => !negative.to_bits(),
                (_, Some(number)) => number.to_bits() | 1 << 63,
                _ => 0,
            },
        };
        if self.order.descending { !rank } else { rank }
    }

    #[inline]
    fn compare(&self, left: usize, right: usize) -> Ordering {
        let (left, right) = (&self.keys[left], &self.keys[right]);
        let order = match (left, right) {
            (Some(left), Some(right)) => left.compare(right).ok().flatten(),
            _ => None,
        };
        let order = order.unwrap_or_else(|| {
            // NaN lies between the empty sequence and all other values.
            let presence = |key: &Option<Atomic>| key.as_ref().map(|key| !key.is_nan());
            reverse_if(
                self.order.empty_greatest,
                presence(left).cmp(&presence(right)),
            )
        });
        reverse_if(self.order.descending, order)
    }
}

fn reverse_if(condition: bool, order: Ordering) -> Ordering {
    if condition { order.reverse() } else { order }
}

impl Sort {
    /// For tuples of these keys, followed by a value.
    pub fn new(keys: Vec<SortKey>) -> Self {
        let column = |order| Column {
            order,
            keys: Vec::new(),
            widest: None,
        };
        Self {
            columns: keys.into_iter().map(column).collect(),
            values: Vec::new(),
            bytes: 0,
        }
    }

    /// The index of each tuple, after its abbreviated key.
    fn sorted_rows(&mut self) -> Vec<(u64, usize)> {
        self.columns.iter_mut().for_each(Column::promote);
        let abbreviation = |row| {
            self.columns
                .first()
                .map_or(0, |column| column.abbreviation(row))
        };
        let mut rows: Vec<_> = (0..self.values.len())
            .map(|row| (abbreviation(row), row))
            .collect();
        rows.sort_unstable();
        for run in rows.chunk_by_mut(|left, right| left.0 == right.0) {
            run.sort_by(|&(_, left), &(_, right)| {
                let mut orders = (self.columns.iter()).map(|column| column.compare(left, right));
                orders
                    .find(|order| order.is_ne())
                    .unwrap_or(Ordering::Equal)
            });
        }
        rows
    }

    /// Keeps only the first `wanted` tuples that have a value, in sorted order.
    fn truncate(&mut self, wanted: usize) {
        let rows = self.sorted_rows().into_iter().map(|(_, row)| row);
        let rows = rows.filter(|row| !self.values[*row].is_empty());
        let rows: Vec<_> = rows.take(wanted).collect();
        self.values = rows
            .iter()
            .map(|row| take(&mut self.values[*row]))
            .collect();
        let values = self.values.iter();
        self.bytes = values
            .map(|value| ROW_BYTES + weight::of_sequence(value))
            .sum();
        for Column { keys, .. } in &mut self.columns {
            *keys = rows.iter().map(|row| keys[*row].take()).collect();
            self.bytes += keys.iter().flatten().map(weight::of_atomic).sum::<usize>();
        }
    }
}

impl Sink for Sort {
    fn tuple(&mut self, fields: &[Sequence]) -> Result<()> {
        let (keys, value) = split_tuple(fields, self.columns.len(), 1)?;
        // All are checked before any is stored, so that an error leaves the columns level.
        for (column, key) in self.columns.iter_mut().zip(keys) {
            column.admit(key)?;
        }
        for (column, key) in self.columns.iter_mut().zip(keys) {
            column.keys.push(key.as_optional_atomic()?.cloned());
        }
        self.bytes += ROW_BYTES + fields.iter().map(weight::of_sequence).sum::<usize>();
        self.values.extend_from_slice(value);
        budget::check(self.bytes)
    }

    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        self.tuple(item.as_array()?.members())
    }
}

impl Fold for Sort {
    fn finish(&mut self) -> Result<Sequence> {
        let rows = self.sorted_rows();
        let mut values = take(&mut self.values);
        self.reset();
        let mut sorted = SequenceBuilder::default();
        (rows.into_iter()).try_for_each(|(_, row)| sorted.try_append(take(&mut values[row])))?;
        Ok(sorted.take())
    }

    fn reset(&mut self) {
        for column in &mut self.columns {
            column.keys = Vec::new();
            column.widest = None;
        }
        self.values.clear();
        self.bytes = 0;
    }

    #[inline]
    fn held_bytes(&self) -> usize {
        self.bytes
    }
}

impl Carry for Sort {
    fn accepts(&self, later: &Self) -> bool {
        self.columns
            .iter()
            .zip(&later.columns)
            .all(|(column, later)| {
                let widest = column.widest.as_ref().zip(later.widest.as_ref());
                widest.is_none_or(|(known, key)| key.compare(known).is_ok())
            })
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        for (column, later) in self.columns.iter_mut().zip(&mut later.columns) {
            column.admit(&later.widest.take().into())?;
            column.keys.append(&mut later.keys);
        }
        self.values.append(&mut later.values);
        self.bytes += later.bytes;
        Ok(())
    }
}

/// A sort of which only the first items are wanted. It drops the others in batches.
pub struct Top {
    sort: Sort,
    wanted: usize,
}

impl Top {
    /// For tuples of these keys, followed by a value.
    pub fn new(keys: Vec<SortKey>, wanted: usize) -> Self {
        let sort = Sort::new(keys);
        Self { sort, wanted }
    }
}

impl Sink for Top {
    fn tuple(&mut self, fields: &[Sequence]) -> Result<()> {
        if self.sort.values.len() / 2 > self.wanted + 8 {
            self.sort.truncate(self.wanted);
        }
        self.sort.tuple(fields)
    }

    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        self.tuple(item.as_array()?.members())
    }
}

impl Fold for Top {
    fn finish(&mut self) -> Result<Sequence> {
        self.sort.finish()
    }

    fn reset(&mut self) {
        self.sort.reset();
    }

    #[inline]
    fn held_bytes(&self) -> usize {
        self.sort.held_bytes()
    }
}

impl Carry for Top {
    fn accepts(&self, later: &Self) -> bool {
        self.sort.accepts(&later.sort)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.sort.absorb(&mut later.sort)?;
        self.sort.truncate(self.wanted);
        Ok(())
    }
}
