//! The row port of a query whose results are the caller's own type.

use std::collections::VecDeque;

use xsm_runtime::ports::{Ports, RowTarget, fields_of};
use xsm_runtime::value::{Field, Item};

use crate::{Error, Place, Result};

/// The name of a struct's type and of its variant. serde does not name a flattened one.
pub type Owner = Option<(&'static str, &'static str)>;

/// The fields that serde has been found to need even when they have no value.
pub type NeededFields = Vec<(Owner, &'static str)>;

type Make<Row> = fn(&[Field<'_>], &mut NeededFields) -> Result<Row>;

/// Turns what a machine gives into a row.
pub struct RowMaker<Row> {
    keys: Option<&'static [&'static str]>,
    make: Make<Row>,
}

impl<Row> RowMaker<Row> {
    /// `make` is given a field for each key, or without keys the one item that is the row.
    pub const fn new(keys: Option<&'static [&'static str]>, make: Make<Row>) -> Self {
        Self { keys, make }
    }
}

/// Keeps rows until the caller takes them.
pub(super) struct Queue<Row> {
    pub rows: VecDeque<Result<Row>>,
    /// How many more errors may take the place of rows.
    pub tolerance: u64,
    /// The first error that has not been given its place in the input.
    unplaced: Option<usize>,
    maker: RowMaker<Row>,
    needed: NeededFields,
}

impl<Row: Send + 'static> Queue<Row> {
    pub fn new(maker: RowMaker<Row>) -> Self {
        Self {
            rows: VecDeque::new(),
            tolerance: 0,
            unplaced: None,
            maker,
            needed: Vec::new(),
        }
    }

    pub fn behind(ports: &mut Ports) -> Option<&mut Self> {
        ports.rows.target_mut()
    }
}

impl<Row: Send + 'static> RowTarget for Queue<Row> {
    fn row(&mut self, _port: usize, fields: &[Field<'_>]) -> Result<()> {
        if fields.is_empty() && self.maker.keys.is_none() {
            return self.fail(Error::dynamic("FOTY0013", "a map has no atomic value"));
        }
        match (self.maker.make)(fields, &mut self.needed) {
            Ok(row) => self.rows.push_back(Ok(row)),
            Err(error) => self.fail(error)?,
        }
        Ok(())
    }

    fn item(&mut self, port: usize, item: &Item) -> Result<()> {
        match (item.downcast::<Error>(), self.maker.keys) {
            (Some(caught), _) => self.fail(caught.clone()),
            (None, None) => self.row(port, &[Field::Item(item)]),
            (None, Some(keys)) => match fields_of(item, keys) {
                Ok(fields) => self.row(port, &fields),
                Err(error) => self.fail(error),
            },
        }
    }

    fn unboxed(&mut self, port: usize, item: Field<'_>) -> Result<()> {
        match self.maker.keys {
            None => self.row(port, &[item]),
            Some(_) => item.sequence().try_for_each(|item| self.item(port, item)),
        }
    }

    fn fail(&mut self, error: Error) -> Result<()> {
        if self.tolerance == 0 || error.kind() != crate::ErrorKind::Dynamic {
            return Err(error);
        }
        self.tolerance -= 1;
        self.unplaced.get_or_insert(self.rows.len());
        self.rows.push_back(Err(error));
        Ok(())
    }

    fn place_errors(&mut self, locate: &dyn Fn(Error) -> Error) {
        let Some(first) = self.unplaced.take() else {
            return;
        };
        let first = first.min(self.rows.len());
        for error in self
            .rows
            .range_mut(first..)
            .filter_map(|row| row.as_mut().err())
        {
            *error = locate(error.clone());
        }
    }

    fn ready_bytes(&self) -> usize {
        self.rows.len() * size_of::<Row>()
    }

    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        let RowMaker { keys, make } = self.maker;
        Some(Box::new(Self {
            tolerance: self.tolerance,
            ..Self::new(RowMaker { keys, make })
        }))
    }

    fn absorb(&mut self, fork: &mut dyn RowTarget, start: &Place) -> Result<()> {
        if let Some(fork) = fork.downcast_mut::<Self>() {
            let errors = fork.rows.iter_mut().filter_map(|row| row.as_mut().err());
            errors
                .filter_map(Error::input_place_mut)
                .for_each(|place| place.shift(start));
            self.rows.append(&mut fork.rows);
        }
        Ok(())
    }
}
