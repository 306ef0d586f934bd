//! The tables of a load, as the row ports of its machine.

use std::any::Any;

use xsm_runtime::drive::Abreast;
use xsm_runtime::ports::{Field, Match, RowTarget};
use xsm_runtime::scan::Scanner;
use xsm_runtime::value::Item;

use super::Outlet;
use crate::{Place, Result};

/// Makes rows of documents. `Outlet::source` says where the current one comes from.
pub trait Shredder: Any + Send {
    /// The machines that read each tape before it does, as at the start of a source.
    fn machines(&self) -> Abreast {
        Abreast::default()
    }

    /// Begins a source. Nothing of a message may be written before `end`, since it may yet be
    /// abandoned.
    fn begin(&mut self);

    /// Takes a row that one of its machines gives for a table.
    fn row(&mut self, _table: usize, _fields: &[Field<'_>]) -> Result<()> {
        Ok(())
    }

    /// The same for a row that is a map.
    fn item(&mut self, _table: usize, _item: &Item) -> Result<()> {
        Ok(())
    }

    /// Reads the scanner's current tape, on which its machines have reported `matches`.
    fn read(&mut self, scanner: &Scanner, matches: &mut [Match], outlet: &mut Outlet)
    -> Result<()>;

    /// The source has been read to its end, and is good.
    fn end(&mut self, outlet: &mut Outlet) -> Result<()>;

    /// Takes back all that a message has added since `begin`.
    fn abandon(&mut self);

    /// Writes what is left, and gives the name of each table and its number of new rows.
    fn finish(&mut self, outlet: &mut Outlet) -> Result<Vec<(String, u64)>>;

    /// The memory that counts against the limit.
    fn held_bytes(&self) -> usize {
        0
    }

    /// The memory of the rows that only wait for their batch to fill, in one that forks.
    fn ready_bytes(&self) -> usize {
        0
    }

    /// One for a later piece of the current source, if that can be cut here.
    fn fork(&self) -> Option<Box<dyn Shredder>> {
        None
    }

    /// Whether absorbing a fork gives exactly what reading its piece here would.
    fn accepts(&self, _fork: &dyn Shredder, _has_rejected: bool) -> bool {
        false
    }

    /// Takes the rows of an accepted fork, whose piece begins at `start`.
    fn absorb(&mut self, _fork: &mut dyn Shredder, _start: &Place, _: &mut Outlet) -> Result<()> {
        Ok(())
    }
}

/// A shredder, and where its rows go.
pub struct Tables {
    pub shredder: Box<dyn Shredder>,
    pub outlet: Outlet,
}

impl RowTarget for Tables {
    fn row(&mut self, port: usize, fields: &[Field<'_>]) -> Result<()> {
        self.shredder.row(port, fields)
    }

    fn item(&mut self, port: usize, item: &Item) -> Result<()> {
        self.shredder.item(port, item)
    }

    fn end_window(&mut self, scanner: &Scanner, matches: &mut [Match]) -> Result<()> {
        self.shredder.read(scanner, matches, &mut self.outlet)
    }

    fn held_bytes(&self) -> usize {
        self.shredder.held_bytes()
    }

    fn ready_bytes(&self) -> usize {
        self.shredder.ready_bytes() + self.outlet.postponed_bytes()
    }

    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        Some(Box::new(Self {
            shredder: self.shredder.fork()?,
            outlet: self.outlet.fork(),
        }))
    }

    fn accepts(&self, fork: &dyn RowTarget) -> bool {
        fork.downcast::<Self>().is_some_and(|fork| {
            let has_rejected = fork.outlet.postponed_bytes() > 0;
            self.shredder.accepts(&*fork.shredder, has_rejected)
        })
    }

    fn absorb(&mut self, fork: &mut dyn RowTarget, start: &Place) -> Result<()> {
        fork.downcast_mut::<Self>().map_or(Ok(()), |fork| {
            (self.shredder).absorb(&mut *fork.shredder, start, &mut self.outlet)?;
            self.outlet.absorb(&mut fork.outlet, start)
        })
    }
}
