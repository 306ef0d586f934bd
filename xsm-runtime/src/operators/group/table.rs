//! Groups in memory.

use super::column::Column;
use super::keys::KeyTable;
use crate::Result;
use crate::operators::{Fold, FoldKind};
use crate::value::budget::{self, Charge};
use crate::value::{Carry, Field, Packer, Sequence};

pub(super) struct Table {
    pub keys: KeyTable,
    pub kinds: Vec<FoldKind>,
    /// One for each kind.
    pub columns: Vec<Column>,
    fold_bytes: usize,
    /// About what the folds hold, which they charge for themselves.
    member_weight: usize,
    charge: Charge,
    /// Whether another thread's groups will absorb these.
    pub is_following: bool,
}

impl Table {
    pub fn new(kinds: Vec<FoldKind>) -> Self {
        Self {
            keys: KeyTable::default(),
            columns: kinds.iter().map(Column::new).collect(),
            kinds,
            fold_bytes: 0,
            member_weight: 0,
            charge: Charge::default(),
            is_following: false,
        }
    }

    /// The number of a key's group.
    #[inline(always)]
    pub fn enter(&mut self, key: &[Field<'_>]) -> Result<usize> {
        let next = self.keys.len();
        let group = self.keys.number(key)?;
        if group == next {
            self.add_group()?;
        }
        Ok(group)
    }

    fn add_group(&mut self) -> Result<()> {
        for (kind, column) in self.kinds.iter().zip(&mut self.columns) {
            self.fold_bytes += column.add();
            if self.is_following {
                column.fold_mut(self.keys.len() - 1).follow(&*kind.start());
            }
        }
        self.charge.grow_to(self.keys.size().0 + self.fold_bytes)
    }

    #[inline(always)]
    pub fn take(&mut self, group: usize, members: &[Field<'_>]) -> Result<()> {
        for (index, member) in members.iter().enumerate() {
            self.columns[index].take(group, *member)?;
        }
        Ok(())
    }

    /// Brings the groups of keys with these hashes into the cache.
    pub fn fetch(&self, hashes: &[u32]) {
        let groups = self.keys.fetch(hashes);
        self.columns.iter().for_each(|column| column.fetch(&groups));
    }

    /// Notes what folds that hold items have been given.
    pub fn weigh(&mut self, members: &[Field<'_>]) -> Result<()> {
        for (kind, member) in self.kinds.iter().zip(members) {
            self.member_weight += usize::from(holds_items(kind)) * member.weight();
        }
        budget::check(0)
    }

    /// Notes what folds may have been given in some other way.
    pub fn absorb_weight(&mut self, later: &Self) {
        self.member_weight += later.member_weight;
    }

    #[inline(always)]
    pub fn should_spill(&self) -> bool {
        let (keys, growth) = self.keys.size();
        budget::should_spill(keys + growth + self.fold_bytes + self.member_weight)
    }

    /// Takes the groups out in order. Gives `each` the number of one, and what packs its key and the
    /// `result` of each of its folds.
    pub fn drain(
        &mut self,
        result: fn(&mut (dyn Fold + Send)) -> Result<Sequence>,
        mut each: impl FnMut(usize, &dyn Fn(&mut Packer, &mut Vec<u8>)) -> Result<()>,
    ) -> Result<()> {
        let mut members = Vec::new();
        let drained = self.keys.for_each(|group, key| {
            members.clear();
            for column in &mut self.columns {
                members.push(result(column.fold_mut(group))?);
            }
            each(group, &|packer, out| {
                for field in key.iter().copied().chain(members.iter().map(Field::Items)) {
                    packer.field(field, out);
                }
            })
        });
        self.clear();
        drained
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.columns.iter_mut().for_each(Column::clear);
        (self.fold_bytes, self.member_weight) = (0, 0);
        self.charge.set(0);
    }
}

/// Whether such a fold can keep more than a number.
pub(super) fn holds_items(kind: &FoldKind) -> bool {
    use FoldKind::{Average, Count, Exists, Guarded, Max, Min, Sum};
    match kind {
        Count | Exists | Sum | Average | Min | Max => false,
        Guarded(kind) => holds_items(kind),
        _ => true,
    }
}
