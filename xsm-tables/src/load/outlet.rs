//! Where the rows, the rejects and the warnings of a load go.

use xsm_runtime::Place;

use super::{Field, Sheet};
use crate::model::{Column, Output, Table, Type, Value};
use crate::output::Nowhere;
use crate::{Error, Result};

pub const REJECTS: &str = "rejects";

/// Turns a place as a scanner has counted it into the place in the file.
pub type Relocate = Box<dyn FnMut(&mut Place) -> Result<()> + Send>;

/// A document, or several end to end.
#[derive(Clone, Default)]
pub struct Source {
    /// The name of its file.
    pub name: String,
    /// If it is a message, the line of its file on which it starts.
    pub line: Option<u64>,
    /// A message's other fields, or the name of its file if the load records that.
    pub fields: Vec<Field>,
}

pub struct Outlet {
    pub output: Box<dyn Output>,
    pub source: Source,
    pub warnings: Vec<String>,
    pub(crate) rejects: Option<Sheet>,
    pub(crate) rejected: u64,
    /// Present when a part of the file has been skipped.
    pub(crate) relocate: Option<Relocate>,
    /// Present in a fork, which writes nothing.
    piece: Option<Postponed>,
}

/// The rejects of a piece, which wait until it is known where in the file it lies.
#[derive(Default)]
struct Postponed {
    records: Vec<(Place, String, Error)>,
    bytes: usize,
}

impl Outlet {
    pub fn new(mut output: Box<dyn Output>, stored: &[Table], rejects: bool) -> Result<Self> {
        let columns = vec![
            Column::new("source", Type::Text),
            Column::new("line", Type::Integer),
            Column::new("invalid_payload", Type::Text),
            Column::new("error_status", Type::Text),
        ];
        let table = rejects.then(|| Table::new(REJECTS, columns));
        output.declare(table.as_slice())?;
        Ok(Self {
            output,
            source: Source::default(),
            warnings: Vec::new(),
            rejects: table.map(|table| Sheet::new(table, stored)),
            rejected: 0,
            relocate: None,
            piece: None,
        })
    }

    /// One for a later piece of the current source.
    pub fn fork(&self) -> Self {
        Self {
            output: Box::new(Nowhere),
            source: self.source.clone(),
            warnings: Vec::new(),
            rejects: self.rejects.as_ref().map(Sheet::fork),
            rejected: 0,
            relocate: None,
            piece: Some(Postponed::default()),
        }
    }

    /// The memory of the rejects that a fork keeps.
    pub fn postponed_bytes(&self) -> usize {
        self.piece.as_ref().map_or(0, |piece| piece.bytes)
    }

    /// Sets aside the records that a fork has rejected, in a piece that begins at `start`.
    pub fn absorb(&mut self, fork: &mut Self, start: &Place) -> Result<()> {
        let postponed = fork.piece.replace(Postponed::default());
        for (mut place, payload, mut error) in postponed.unwrap_or_default().records {
            place.shift(start);
            if let Some(place) = error.input_place_mut() {
                place.shift(start);
            }
            self.reject(place, &payload, error)?;
        }
        Ok(())
    }

    /// Writes the rows of a sheet if they are enough. Those of a piece wait to be absorbed.
    #[inline]
    pub fn write_if_full(&mut self, sheet: &mut Sheet) -> Result<()> {
        match self.piece {
            Some(_) => Ok(()),
            None => sheet.write_if_full(&mut *self.output),
        }
    }

    /// Whether a bad record of the current source is set aside by itself.
    pub fn rejects_records(&self) -> bool {
        self.rejects.is_some() && self.source.line.is_none()
    }

    /// Gives an error the place that it has in its file.
    pub(crate) fn locate(&mut self, mut error: Error) -> Error {
        if let (Some(relocate), Some(place)) = (&mut self.relocate, error.input_place_mut())
            && let Err(unreadable) = relocate(place)
        {
            return unreadable;
        }
        error
    }

    /// Sets a message or a record aside. With no table for that, its error is returned.
    pub fn reject(&mut self, mut place: Place, payload: &str, error: Error) -> Result<()> {
        let error = self.locate(error);
        let Some(sheet) = &mut self.rejects else {
            return Err(error);
        };
        if let Some(piece) = &mut self.piece {
            piece.bytes += payload.len() + error.message().len();
            piece.records.push((place, payload.to_owned(), error));
            return Ok(());
        }
        if let Some(relocate) = &mut self.relocate {
            relocate(&mut place)?;
        }
        let status = error.to_string().replace("\n  ", ", ");
        // PostgreSQL cannot store U+0000, and one such message must not end the load.
        let [payload, status] = [payload, &status].map(|text| text.replace('\0', "\u{2400}"));
        sheet.batch.push(0, Value::Text(&self.source.name))?;
        sheet
            .batch
            .push(1, Value::Integer(place.line.cast_signed()))?;
        sheet.batch.push(2, Value::Text(&payload))?;
        sheet.batch.push(3, Value::Text(&status))?;
        if self.source.line.is_some() {
            sheet.pass(&self.source.fields)?;
        }
        sheet.batch.end_row();
        self.rejected += 1;
        sheet.write_if_full(&mut *self.output)
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        if let Some(sheet) = &mut self.rejects {
            self.output.write(&mut sheet.batch)?;
        }
        std::mem::replace(&mut self.output, Box::new(Nowhere)).commit()
    }
}
