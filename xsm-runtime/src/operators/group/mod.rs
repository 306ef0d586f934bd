//! `group by` and `distinct-values`, which keep one entry for each key.

mod batch;
mod column;
mod keys;
mod overflow;
mod table;

use super::rows::{Order, Rows};
use super::storage::{FETCHED, Log};
use super::{Fold, FoldKind, each_atomic, split_tuple, take_array};
use crate::Result;
use crate::value::{Carry, Field, Item, Packer, Sequence, SequenceBuilder, Sink};
use batch::Batch;
use overflow::Overflow;
use table::{Table, holds_items};

/// A table with so many groups no longer fits the nearer caches.
const MANY_GROUPS: usize = 20_000;

/// Takes tuples `(key.., member..)`, and gives `(key.., folded member..)` for each distinct key in
/// order of first appearance.
pub struct Group {
    key_count: usize,
    table: Table,
    holds_items: bool,
    can_spill: bool,
    /// The number of groups at which tuples start to wait in a batch.
    batches_from: usize,
    batch: Option<Box<Batch>>,
    /// Whether there is a batch or an overflow.
    is_indirect: bool,
    /// Once there is one, it has all the groups.
    overflow: Option<Box<Overflow>>,
}

impl Group {
    /// For tuples of so many `keys`, followed by a field for each of `members`.
    pub fn new(keys: usize, members: Vec<FoldKind>) -> Self {
        Self {
            key_count: keys,
            holds_items: members.iter().any(holds_items),
            can_spill: members.iter().all(can_suspend),
            table: Table::new(members),
            batches_from: MANY_GROUPS,
            batch: None,
            is_indirect: false,
            overflow: None,
        }
    }

    /// As [`Sink::tuple`], for code that knows where the keys end.
    #[inline(always)]
    pub fn keyed(&mut self, key: &[Field<'_>], members: &[Field<'_>]) -> Result<()> {
        split_tuple(&self.table.columns, members.len(), 0)?;
        if self.is_indirect && self.take_later(key, members)? {
            return Ok(());
        }
        let groups = self.table.keys.len();
        let group = self.table.enter(key)?;
        self.table.take(group, members)?;
        if self.holds_items {
            self.table.weigh(members)?;
        }
        if self.holds_items || group == groups {
            self.spill_if_short()?;
            if self.table.keys.len() == self.batches_from {
                self.start_batches();
            }
        }
        Ok(())
    }

    #[cold]
    fn start_batches(&mut self) {
        self.batches_from = usize::MAX;
        if !self.table.is_following {
            self.batch = Batch::for_table(&mut self.table);
            self.is_indirect |= self.batch.is_some();
        }
    }

    /// Says whether the batch or the overflow has taken the tuple.
    #[inline(never)]
    fn take_later(&mut self, key: &[Field<'_>], members: &[Field<'_>]) -> Result<bool> {
        if let Some(batch) = &mut self.batch {
            if batch.push(&mut self.table, key, members)? {
                if batch.is_full() {
                    batch.empty_into(&mut self.table)?;
                    self.spill_if_short()?;
                }
                return Ok(true);
            }
            self.end_batches()?;
        }
        let Some(overflow) = &mut self.overflow else {
            return Ok(false);
        };
        self.table.keys.hashing.note(key)?;
        overflow.push(key, members).map(|()| true)
    }

    fn end_batches(&mut self) -> Result<()> {
        self.is_indirect = self.overflow.is_some();
        (self.batch.take()).map_or(Ok(()), |mut batch| batch.empty_into(&mut self.table))
    }

    #[inline]
    fn spill_if_short(&mut self) -> Result<()> {
        if self.table.should_spill() && self.can_spill {
            self.end_batches()?;
            self.is_indirect = true;
            self.overflow = Some(Box::new(Overflow::new(&mut self.table)?));
        }
        Ok(())
    }

    /// `width` is that of a result, if it is a tuple and not a bare key.
    fn rows(&mut self, width: Option<usize>) -> Result<Rows> {
        self.end_batches()?;
        let rows = match self.overflow.take() {
            Some(overflow) => overflow.finish(&mut self.table, self.key_count, width),
            None => {
                let (mut log, mut packer) = (Log::default(), Packer::default());
                let drained = self.table.drain(
                    |fold| fold.finish(),
                    |_, pack| {
                        log.push(|out| {
                            width.inspect(|&width| Packer::start_tuple(width, out));
                            pack(&mut packer, out);
                        })
                    },
                );
                drained.map(|()| Rows::new(Order::Listed(log), packer))
            }
        };
        self.reset();
        rows
    }

    fn tuples(&mut self) -> Result<Rows> {
        self.rows(Some(self.key_count + self.table.columns.len()))
    }
}

/// The result of these is not enough to carry on from.
fn can_suspend(kind: &FoldKind) -> bool {
    use FoldKind::{Group, Guarded, Index, Merge, Sort, Top};
    match kind {
        Guarded(kind) => can_suspend(kind),
        _ => !matches!(kind, Sort(_) | Top(..) | Group { .. } | Index | Merge(_)),
    }
}

impl Sink for Group {
    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let (key, members) = split_tuple(fields, self.key_count, self.table.columns.len())?;
        self.keyed(key, members)
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        take_array(self, item)
    }
}

impl Fold for Group {
    fn finish(&mut self) -> Result<Sequence> {
        self.tuples()?.sequence().cloned()
    }

    fn close(&mut self) -> Result<Sequence> {
        self.tuples().map(Rows::into_handle)
    }

    fn reset(&mut self) {
        self.table.clear();
        self.table.keys.reset();
        (self.batch, self.overflow) = (None, None);
        (self.batches_from, self.is_indirect) = (MANY_GROUPS, false);
    }
}

impl Carry for Group {
    fn catch_up(&mut self) -> Result<()> {
        self.end_batches()
    }

    fn follow(&mut self, first: &Self) -> bool {
        self.table.is_following = true;
        first.overflow.is_none()
    }

    fn accepts(&self, later: &Self) -> bool {
        let (table, later) = (&self.table, &later.table);
        let mut hashes = Vec::new();
        if table.keys.len() >= MANY_GROUPS {
            later.keys.all(|_, key| {
                hashes.push(table.keys.hashing.of(key) as u32);
                true
            });
        }
        let mut batches = hashes.chunks(FETCHED);
        let accepts_group = |group: usize, key: &[Field<'_>]| {
            if group.is_multiple_of(FETCHED)
                && let Some(batch) = batches.next()
            {
                table.fetch(batch);
            }
            let known = table.keys.find(key);
            table.kinds.iter().enumerate().all(|(member, kind)| {
                let fold = later.columns[member].fold(group);
                match known {
                    Some(known) => table.columns[member].fold(known).accepts(fold),
                    None => kind.start().accepts(fold),
                }
            })
        };
        !self.is_indirect
            && table.keys.hashing.agrees_with(&later.keys.hashing)
            && later.keys.all(accepts_group)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.table.absorb_weight(&later.table);
        let Table { keys, columns, .. } = &mut later.table;
        keys.for_each(|group, key| {
            let known = self.table.enter(key)?;
            for (column, members) in self.table.columns.iter_mut().zip(&mut *columns) {
                column.fold_mut(known).absorb(members.fold_mut(group))?;
            }
            Ok(())
        })?;
        self.spill_if_short()
    }
}

/// `fn:distinct-values`, in order of first appearance.
pub struct Distinct(Group);

impl Default for Distinct {
    fn default() -> Self {
        Self(Group::new(1, Vec::new()))
    }
}

impl Distinct {
    /// Having seen nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Sink for Distinct {
    fn item(&mut self, item: &Item) -> Result<()> {
        each_atomic(item, |value| {
            self.0.keyed(&[Field::Item(&value.clone().into())], &[])
        })
    }

    fn string(&mut self, text: &str) -> Result<()> {
        self.0.keyed(&[Field::Text(text)], &[])
    }

    fn untyped(&mut self, text: &str) -> Result<()> {
        self.0.keyed(&[Field::Untyped(text)], &[])
    }
}

impl Fold for Distinct {
    fn finish(&mut self) -> Result<Sequence> {
        self.0.end_batches()?;
        if self.0.overflow.is_some() {
            return self.0.rows(None)?.sequence().cloned();
        }
        let mut values = SequenceBuilder::default();
        let read = (self.0.table.keys).for_each(|_, key| values.try_append(key[0].sequence()));
        self.reset();
        read.map(|()| values.take())
    }

    fn close(&mut self) -> Result<Sequence> {
        self.0.rows(None).map(Rows::into_handle)
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}

impl Carry for Distinct {
    fn catch_up(&mut self) -> Result<()> {
        self.0.catch_up()
    }

    fn follow(&mut self, first: &Self) -> bool {
        self.0.follow(&first.0)
    }

    fn accepts(&self, later: &Self) -> bool {
        self.0.accepts(&later.0)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.0.absorb(&mut later.0)
    }
}
