//! Tuples that wait for a table which is too large for the cache, so that their groups can be fetched
//! side by side.
//!
//! An error belongs to the record that caused it, so only a tuple that cannot fail may wait: one
//! whose members are counted, or are numbers too small to overflow any sum.

use super::table::Table;
use crate::Result;
use crate::operators::FoldKind;
use crate::operators::storage::FETCHED;
use crate::value::{Atomic, Field, Item, Packer, Put, Reader, Sequence, parse_double};

/// While the magnitudes of all numbers add up to less than this, no sum of integers overflows.
const SAFE_TOTAL: f64 = 9e18;

#[derive(Default)]
pub(super) struct Batch {
    /// A frame for each tuple.
    keys: Vec<u8>,
    packer: Packer,
    hashes: Vec<u32>,
    members: Vec<Sequence>,
    /// No sum has a larger magnitude.
    total: f64,
}

/// An upper bound on a number's magnitude, which for a float does not matter. Nothing for other values.
#[inline]
fn magnitude(item: &Item) -> Option<f64> {
    match item {
        Item::Atomic(Atomic::Integer(integer, _)) => Some(integer.unsigned_abs() as f64),
        Item::Atomic(Atomic::Decimal(decimal)) => {
            // A decimal digit is more than three bits.
            let bound = (decimal.mantissa().unsigned_abs() >> (3 * decimal.scale())) + 1;
            u64::try_from(bound).ok().map(|it| it as f64)
        }
        Item::Atomic(Atomic::Float(_) | Atomic::Double(_)) => Some(0.0),
        _ => None,
    }
}

/// Whether such a fold computes with its values. Nothing if it may hold on to them.
fn computes(kind: &FoldKind) -> Option<bool> {
    match kind {
        FoldKind::Count | FoldKind::Exists => Some(false),
        FoldKind::Sum | FoldKind::Average | FoldKind::Min | FoldKind::Max => Some(true),
        FoldKind::Guarded(kind) => computes(kind),
        _ => None,
    }
}

impl Batch {
    /// For a table whose folds have seen nothing but numbers.
    pub fn for_table(table: &mut Table) -> Option<Box<Self>> {
        let (groups, mut total) = (table.keys.len(), 0.0);
        for (kind, column) in table.kinds.iter().zip(&mut table.columns) {
            for group in 0..groups * usize::from(computes(kind)?) {
                let fold = column.fold_mut(group);
                let state = fold.suspend().ok()?;
                fold.resume(&state).ok()?;
                total += state.stored().iter().map(magnitude).sum::<Option<f64>>()?;
            }
        }
        Some(Box::new(Self {
            total,
            ..Self::default()
        }))
    }

    /// Takes a tuple, unless it could fail.
    #[inline(always)]
    pub fn push(
        &mut self,
        table: &mut Table,
        key: &[Field<'_>],
        members: &[Field<'_>],
    ) -> Result<bool> {
        let hash = table.keys.hash(key)?;
        for (index, member) in members.iter().enumerate() {
            if self.push_member(&table.kinds[index], *member).is_none() {
                self.members.truncate(self.hashes.len() * members.len());
                return Ok(false);
            }
        }
        let start = self.keys.start_frame();
        for field in key {
            self.packer.field(*field, &mut self.keys);
        }
        self.keys.end_frame(start);
        self.hashes.push(hash);
        Ok(true)
    }

    #[inline(always)]
    fn push_member(&mut self, kind: &FoldKind, member: Field<'_>) -> Option<()> {
        let computes = computes(kind)?;
        let value = match member {
            Field::Texts(texts) if computes && texts.len() == 1 => {
                parse_double(texts.get(0)).ok()?.into()
            }
            _ => member.sequence(),
        };
        match value.stored() {
            [] if value.is_empty() => {}
            [only] if computes => self.total += magnitude(only)?,
            [_, ..] if !computes => {}
            _ => return None,
        }
        self.members.push(value);
        (self.total < SAFE_TOTAL).then_some(())
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.hashes.len() >= FETCHED
    }

    /// Adds the tuples to their groups.
    pub fn empty_into(&mut self, table: &mut Table) -> Result<()> {
        table.fetch(&self.hashes);
        let (mut keys, mut members) = (Reader(&self.keys), self.members.iter());
        for _ in self.hashes.drain(..) {
            let group = self.packer.with_all(keys.frame(), |key| table.enter(key))?;
            for (column, member) in table.columns.iter_mut().zip(&mut members) {
                column.take(group, Field::Items(member))?;
            }
        }
        self.keys.clear();
        self.packer.clear();
        self.members.clear();
        Ok(())
    }
}
