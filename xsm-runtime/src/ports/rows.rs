//! The ports that take rows.

use std::any::Any;

use super::{Field, Match};
use crate::scan::Scanner;
use crate::value::{Atomic, Item, Sink};
use crate::{Error, Place, Result};

/// What lies behind the row ports of a machine, which are numbered from 0.
pub trait RowTarget: Any + Send {
    /// Takes a row of which no map was made.
    fn row(&mut self, port: usize, fields: &[Field<'_>]) -> Result<()>;

    /// Takes a row that had to be held as a map, as for `order by`.
    fn item(&mut self, port: usize, item: &Item) -> Result<()>;

    /// Takes a row that is one item, which has not been boxed.
    fn unboxed(&mut self, port: usize, item: Field<'_>) -> Result<()> {
        item.sequence().try_for_each(|item| self.item(port, item))
    }

    /// Takes the error that the query raised in place of a row, or gives it back to end the run.
    fn fail(&mut self, error: Error) -> Result<()> {
        Err(error)
    }

    /// Has `locate` find the places of the errors that it has taken since the last call.
    fn place_errors(&mut self, _locate: &dyn Fn(Error) -> Error) {}

    /// Hears that the machine has read the scanner's tape, and what it has reported there.
    fn end_window(&mut self, _scanner: &Scanner, _matches: &mut [Match]) -> Result<()> {
        Ok(())
    }

    /// The memory that counts against the limit.
    fn held_bytes(&self) -> usize {
        0
    }

    /// The memory of the rows that only wait to be taken, in one that forks.
    fn ready_bytes(&self) -> usize {
        0
    }

    /// An empty target for a later piece of the input, if it can be cut here.
    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        None
    }

    /// Whether absorbing a fork gives exactly what reading its piece here would.
    fn accepts(&self, _fork: &dyn RowTarget) -> bool {
        true
    }

    /// Takes the rows of a fork, and leaves it ready for another piece. The fork has counted lines
    /// and columns as if the input began where its piece does.
    fn absorb(&mut self, _fork: &mut dyn RowTarget, _start: &Place) -> Result<()> {
        Ok(())
    }
}

impl dyn RowTarget {
    /// The target as its own type.
    pub fn downcast<T: RowTarget>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    /// The same, to be changed.
    pub fn downcast_mut<T: RowTarget>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }
}

/// Any number of row ports, of which a machine writes to the selected one.
#[derive(Default)]
pub struct RowPorts {
    target: Option<Box<dyn RowTarget>>,
    selected: usize,
}

impl RowPorts {
    pub(super) fn new(target: Box<dyn RowTarget>) -> Self {
        Self {
            target: Some(target),
            selected: 0,
        }
    }

    /// Has the rows that follow go to this port.
    #[inline]
    pub fn select(&mut self, port: usize) {
        self.selected = port;
    }

    /// Takes a row of which no map was made.
    #[inline]
    pub fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let target = self.target.as_mut().ok_or_else(unconnected)?;
        target.row(self.selected, fields)
    }

    /// Lets the run go on after an error in a row, if the target takes such errors.
    #[cold]
    pub fn fail(&mut self, error: Error) -> Result<()> {
        match &mut self.target {
            Some(target) => target.fail(error),
            None => Err(error),
        }
    }

    /// As [`RowTarget::place_errors`].
    #[inline]
    pub fn place_errors(&mut self, locate: &dyn Fn(Error) -> Error) {
        if let Some(target) = &mut self.target {
            target.place_errors(locate);
        }
    }

    #[inline]
    fn unboxed(&mut self, item: Field<'_>) -> Result<()> {
        let target = self.target.as_mut().ok_or_else(unconnected)?;
        target.unboxed(self.selected, item)
    }

    /// What lies behind them, if it has this type.
    #[must_use]
    pub fn target<T: RowTarget>(&self) -> Option<&T> {
        self.target.as_ref()?.downcast()
    }

    /// The same, to be changed.
    pub fn target_mut<T: RowTarget>(&mut self) -> Option<&mut T> {
        self.target.as_mut()?.downcast_mut()
    }

    pub(crate) fn end_window(&mut self, scanner: &Scanner, matches: &mut [Match]) -> Result<()> {
        (self.target.as_mut()).map_or(Ok(()), |target| target.end_window(scanner, matches))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.target.as_ref().map_or(0, |it| it.held_bytes())
    }

    pub(crate) fn ready_bytes(&self) -> usize {
        self.target.as_ref().map_or(0, |it| it.ready_bytes())
    }

    pub(super) fn fork(&self) -> Option<Self> {
        match &self.target {
            Some(target) => target.fork().map(Self::new),
            None => Some(Self::default()),
        }
    }

    pub(super) fn accepts(&self, fork: &Self) -> bool {
        let targets = self.target.as_deref().zip(fork.target.as_deref());
        targets.is_none_or(|(target, forked)| target.accepts(forked))
    }

    pub(super) fn absorb(&mut self, fork: &mut Self, start: &Place) -> Result<()> {
        let targets = self.target.as_deref_mut().zip(fork.target.as_deref_mut());
        targets.map_or(Ok(()), |(target, forked)| target.absorb(forked, start))
    }
}

impl Sink for RowPorts {
    fn item(&mut self, item: &Item) -> Result<()> {
        let target = self.target.as_mut().ok_or_else(unconnected)?;
        target.item(self.selected, item)
    }

    fn string(&mut self, text: &str) -> Result<()> {
        self.unboxed(Field::Text(text))
    }

    fn untyped(&mut self, text: &str) -> Result<()> {
        self.unboxed(Field::Untyped(text))
    }

    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        self.unboxed(Field::Tuple(fields))
    }
}

#[cold]
fn unconnected() -> Error {
    Error::dynamic("SENR0001", "the query gives rows, and nothing takes them")
}

/// The values of a map that has just these keys.
pub fn fields_of<'a>(item: &'a Item, names: &[impl AsRef<str>]) -> Result<Vec<Field<'a>>> {
    let (map, names) = (item.as_map()?, names.iter().map(AsRef::as_ref));
    let found = names.clone().map(|name| map.get(&Atomic::string(name)));
    let fields: Option<Vec<_>> = found.map(|value| value.map(Field::Items)).collect();
    fields.filter(|it| it.len() == map.len()).ok_or_else(|| {
        let message = format!(
            "each row must have just the keys {:?}",
            Vec::from_iter(names)
        );
        Error::dynamic("XPTY0004", message)
    })
}
