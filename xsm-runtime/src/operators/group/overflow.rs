//! Groups that do not fit the budget.
//!
//! The groups so far are suspended to a file, and later tuples follow them there as they are. At the
//! end all are sorted by the hash of their key. That brings a group's tuples together in their first
//! order, which a sum of doubles depends on. They are folded a batch at a time, and the results
//! are sorted back into the order of first appearance.

use super::table::Table;
use crate::Result;
use crate::operators::rows::{Order, Rows};
use crate::operators::storage::{Log, Sorter};
use crate::value::{Field, Packer, Put, Reader};

/// About so many groups are folded at once.
const BATCH: usize = 256;

/// A row is a key and then its members.
pub(super) struct Overflow {
    log: Log,
    packer: Packer,
    /// The rows before this offset have suspended folds for members.
    suspended: u64,
}

impl Overflow {
    /// Takes over the groups of a table.
    pub fn new(table: &mut Table) -> Result<Self> {
        let (mut log, mut packer) = (Log::default(), Packer::for_file());
        log.spill()?;
        table.drain(
            |fold| fold.suspend(),
            |_, pack| log.push(|out| pack(&mut packer, out)),
        )?;
        let suspended = log.len();
        Ok(Self {
            log,
            packer,
            suspended,
        })
    }

    pub fn push(&mut self, key: &[Field<'_>], members: &[Field<'_>]) -> Result<()> {
        (self.log).push(|out| {
            key.iter()
                .chain(members)
                .for_each(|field| self.packer.field(*field, out))
        })
    }

    /// `table` is empty, and has noted every key. `width` is that of a result, if it is a tuple.
    pub fn finish(mut self, table: &mut Table, keys: usize, width: Option<usize>) -> Result<Rows> {
        let mut by_hash = Sorter::default();
        std::mem::take(&mut self.log).for_each(|offset, row| {
            let hash = (self.packer).with_all(row, |fields| table.keys.hashing.of(&fields[..keys]));
            by_hash.push(&hash.to_be_bytes(), |out| {
                out.put_number(offset);
                out.extend_from_slice(row);
            })?;
            Ok(true)
        })?;
        let (mut results, mut packer) = (Sorter::default(), Packer::for_file());
        let mut end_batch = |table: &mut Table, firsts: &mut Vec<u64>| {
            let drained = table.drain(
                |fold| fold.finish(),
                |group, pack| {
                    results.push(&firsts[group].to_be_bytes(), |out| {
                        width.inspect(|&width| Packer::start_tuple(width, out));
                        pack(&mut packer, out);
                    })
                },
            );
            firsts.clear();
            drained
        };
        let (mut firsts, mut last_hash) = (Vec::new(), Vec::new());
        by_hash.finish()?.for_each(|hash, row| {
            if hash != last_hash && (firsts.len() >= BATCH || table.should_spill()) {
                end_batch(table, &mut firsts)?;
            }
            hash.clone_into(&mut last_hash);
            let mut reader = Reader(row);
            let offset = reader.number();
            self.packer.with_all(reader.0, |fields| {
                let (key, members) = fields.split_at(keys);
                let group = table.enter(key)?;
                if group == firsts.len() {
                    firsts.push(offset);
                }
                if offset >= self.suspended {
                    table.take(group, members)?;
                } else {
                    for (column, state) in table.columns.iter_mut().zip(members) {
                        column.fold_mut(group).resume(&state.sequence())?;
                    }
                }
                table.weigh(members).map(|()| true)
            })
        })?;
        end_batch(table, &mut firsts)?;
        Ok(Rows::new(Order::Sorted(results.finish()?), packer))
    }
}
