//! Where the rows, the rejects and the warnings of a load go.

use xsm_runtime::Place;

use super::{Field, Sheet};
use crate::model::{Column, Output, Table, Type, Value};
use crate::{Error, Result};

pub const REJECTS: &str = "rejects";

/// Turns a place as a scanner has counted it into the place in the file.
pub type Relocate = Box<dyn FnMut(&mut Place) -> Result<()> + Send>;

/// A document, or several end to end.
#[derive(Default)]
pub struct Source {
    /// The name of its file.
    pub name: String,
    /// If it is a message, the line of its file on which it starts.
    pub line: Option<u64>,
    /// A message's other fields.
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
        })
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
        sheet.pass(&self.source.fields)?;
        sheet.batch.end_row();
        self.rejected += 1;
        sheet.write_if_full(&mut *self.output)
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        if let Some(sheet) = &mut self.rejects {
            self.output.write(&mut sheet.batch)?;
        }
        self.output.commit()
    }
}
