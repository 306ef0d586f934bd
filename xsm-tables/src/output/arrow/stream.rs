//! One table as an Arrow IPC stream.

use std::io::Write;

use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;

use super::{NARROW_DIGITS, fault, record_batch, schema};
use crate::Result;
use crate::model::{Batch, Output, Table};
use crate::output::catalog::Extent;
use crate::output::refusal;

/// An output that writes one table as an Arrow IPC stream, and drops the rows of all others.
///
/// The schema is fixed before any row: plain decimals have 38 digits, 18 of them after the point,
/// and timestamps are in UTC. A value that does not fit it is an error. The stream gets its end
/// marker only at the commit.
///
/// ```
/// use xsm_tables::model::{Batch, Column, Output, Table, Value};
/// use xsm_tables::output::ArrowStream;
///
/// let table = Table::new("item", vec![Column::primary_key("id")]);
/// let mut bytes = Vec::new();
/// let mut stream = Box::new(ArrowStream::new(&mut bytes, table.clone())?);
/// let mut batch = Batch::new(table);
/// batch.push(0, Value::Integer(1))?;
/// batch.end_row();
/// stream.write(&mut batch)?;
/// stream.commit()?;
/// assert!(bytes.ends_with(&[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]));
/// # Ok::<(), xsm_tables::Error>(())
/// ```
pub struct ArrowStream<W: Write> {
    writer: StreamWriter<W>,
    table: Table,
    schema: SchemaRef,
}

impl<W: Write> ArrowStream<W> {
    /// Writes the schema of `table`. The columns of its batches are then found by name.
    pub fn new(writer: W, table: Table) -> Result<Self> {
        Self::with_scale(writer, table, 18)
    }

    /// As [`Self::new`], with another number of digits after a decimal's point, up to 38.
    pub fn with_scale(writer: W, table: Table, scale: u8) -> Result<Self> {
        let whole = (NARROW_DIGITS.checked_sub(scale))
            .ok_or_else(|| refusal(format!("a decimal's scale is at most {NARROW_DIGITS}")))?;
        let extent = Extent {
            whole: whole.into(),
            scale: scale.into(),
            zoned: true,
        };
        let schema = schema(&table, &vec![extent; table.columns.len()])?;
        Ok(Self {
            writer: StreamWriter::try_new(writer, &schema).map_err(fault)?,
            table,
            schema,
        })
    }
}

impl<W: Write + Send> Output for ArrowStream<W> {
    fn stored(&self) -> &[Table] {
        &[]
    }

    fn declare(&mut self, _tables: &[Table]) -> Result<()> {
        Ok(())
    }

    fn next_key(&mut self, _table: &str) -> Result<i64> {
        Ok(1)
    }

    fn read(&mut self, _table: &Table, _visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        if batch.table().name != self.table.name || batch.is_empty() {
            batch.clear();
            return Ok(());
        }
        batch.truncate(batch.len());
        let mut sources = vec![None; self.table.columns.len()];
        for (source, column) in batch.table().columns.iter().enumerate() {
            let position = (self.table.columns.iter()).position(|fixed| {
                (&fixed.name, fixed.kind, fixed.list) == (&column.name, column.kind, column.list)
            });
            match position {
                Some(position) if sources[position].is_none() => sources[position] = Some(source),
                _ if batch.columns()[source].present.contains(&true) => {
                    return Err(refusal(format!(
                        "the fixed schema of table {:?} has no column {:?} of type {}; \
                         name it in the rules",
                        self.table.name, column.name, column.kind
                    )));
                }
                _ => {}
            }
        }
        let rows = record_batch(&self.schema, &sources, batch)?;
        (self.writer.write(&rows).and_then(|()| self.writer.flush())).map_err(fault)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        (self.writer.finish().and_then(|()| self.writer.flush())).map_err(fault)
    }
}
