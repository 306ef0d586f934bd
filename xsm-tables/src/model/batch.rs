//! Rows on their way to an output.

use super::{Cells, Column, Table, Value};
use crate::{Error, ErrorKind, Result};

/// The size at which a batch is worth writing to any output.
pub(crate) const FULL_BYTES: usize = 1 << 20;
/// What a cell takes besides its text, roughly.
const CELL_BYTES: usize = 8;

/// Some rows of one table, held by column. Once it has grown, filling it allocates nothing.
///
/// ```
/// use xsm_tables::model::{Batch, Column, Table, Type, Value};
///
/// let mut batch = Batch::new(Table::new("book", vec![Column::primary_key("id")]));
/// batch.push(0, Value::Integer(1))?;
/// batch.end_row();
///
/// let title = batch.add_column(Column::new("title", Type::Text));
/// batch.push(title, Value::Text("Emma"))?;
/// batch.push(0, Value::Integer(2))?;
/// batch.end_row();
///
/// assert_eq!(batch.columns()[title].get(0), Value::Null);
/// assert_eq!(batch.columns()[title].get(1), Value::Text("Emma"));
/// # Ok::<(), xsm_tables::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Batch {
    table: Table,
    columns: Vec<Cells>,
    rows: usize,
    bytes: usize,
    has_lists: bool,
    /// Whether some columns still lack the NULLs at their ends.
    is_ragged: bool,
}

impl Batch {
    /// An empty batch for a table.
    #[must_use]
    pub fn new(table: Table) -> Self {
        Self {
            columns: table.columns.iter().map(Cells::new).collect(),
            has_lists: table.columns.iter().any(|column| column.list),
            table,
            rows: 0,
            bytes: 0,
            is_ragged: false,
        }
    }

    /// The table, with the columns that were added.
    #[must_use]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The cells of each column.
    #[must_use]
    pub fn columns(&self) -> &[Cells] {
        &self.columns
    }

    /// The number of rows that were ended.
    #[must_use]
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether no row was ended.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Roughly the memory that the rows take.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it is time to write the batch. More rows still fit.
    #[inline]
    #[must_use]
    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    /// Adds a column, at any time, and gives its position. It is NULL in all earlier rows, also
    /// those that were written.
    pub fn add_column(&mut self, column: Column) -> usize {
        let mut cells = Cells::new(&column);
        (0..self.rows).for_each(|row| cells.end_row(row));
        self.bytes += self.rows * CELL_BYTES;
        self.has_lists |= column.list;
        self.columns.push(cells);
        self.table.columns.push(column);
        self.columns.len() - 1
    }

    /// Whether a column has been given a value in the current row.
    #[inline]
    #[must_use]
    pub fn is_set(&self, column: usize) -> bool {
        self.columns[column].is_set(self.rows)
    }

    /// Sets a cell of the current row, or adds to its list. Columns may come in any order.
    ///
    /// # Errors
    ///
    /// If the value has another type than the column, or the cell is set and is not a list.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: Value<'_>) -> Result<()> {
        let cells = &mut self.columns[column];
        if cells.lists.is_some() {
            self.bytes += CELL_BYTES;
        } else if cells.present.len() != self.rows {
            if cells.present.len() > self.rows {
                return Err(self.set_twice(column));
            }
            cells.pad(self.rows);
        }
        if let Value::Text(text) | Value::Decimal(text) = value {
            self.bytes += text.len();
        }
        cells.push(value)
    }

    /// Ends the current row. Its cells that were not set are NULL.
    #[inline]
    pub fn end_row(&mut self) {
        self.fill();
        for cells in &mut self.columns {
            cells.end_row(self.rows);
        }
        self.rows += 1;
        self.bytes += self.columns.len() * CELL_BYTES;
    }

    /// The same at a cost that does not grow with the columns. The batch must be
    /// [filled](Self::fill) before its cells are read.
    #[inline]
    pub(crate) fn end_sparse_row(&mut self) {
        if self.has_lists {
            return self.end_row();
        }
        (self.rows, self.is_ragged) = (self.rows + 1, true);
        self.bytes += self.columns.len() * CELL_BYTES;
    }

    /// Adds the NULLs that sparse rows have left out.
    #[inline]
    pub(crate) fn fill(&mut self) -> &mut Self {
        if std::mem::take(&mut self.is_ragged) {
            let short = self.columns.iter_mut().filter(|it| it.lists.is_none());
            let short = short.filter(|it| it.present.len() < self.rows);
            short.for_each(|cells| cells.pad(self.rows));
        }
        self
    }

    /// Keeps at most the first `rows` rows, and drops what was pushed to the current one.
    pub fn truncate(&mut self, rows: usize) {
        self.rows = rows.min(self.rows);
        self.fill();
        self.bytes = 0;
        for cells in &mut self.columns {
            cells.truncate(self.rows);
            self.bytes += cells.text.len() + cells.present.len() * CELL_BYTES;
        }
    }

    /// Moves the rows of another batch here. `positions` says where each of its columns goes.
    pub(crate) fn append(&mut self, later: &mut Self, positions: &[usize]) -> Result<()> {
        if later.is_empty() {
            return Ok(());
        }
        self.fill();
        later.fill();
        let mut is_given = vec![false; self.columns.len()];
        for (cells, &position) in later.columns.iter().zip(positions) {
            self.columns[position].append(cells)?;
            is_given[position] = true;
        }
        let rows = self.rows..self.rows + later.rows;
        for (cells, _) in (self.columns.iter_mut().zip(is_given)).filter(|it| !it.1) {
            rows.clone().for_each(|row| cells.end_row(row));
            self.bytes += rows.len() * CELL_BYTES;
        }
        (self.rows, self.bytes) = (rows.end, self.bytes + later.bytes);
        later.clear();
        Ok(())
    }

    /// Changes each integer of a column that is not NULL.
    pub(crate) fn renumber(&mut self, column: usize, renumbered: impl Fn(i64) -> i64) {
        let Cells {
            numbers, present, ..
        } = &mut self.columns[column];
        for (number, _) in numbers.iter_mut().zip(present).filter(|it| *it.1) {
            *number = renumbered(*number);
        }
    }

    /// Keeps the first columns. The others must not have been written.
    pub(crate) fn truncate_columns(&mut self, count: usize) {
        self.columns.truncate(count);
        self.table.columns.truncate(count);
    }

    /// Drops all rows, and keeps the columns and the memory.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Moves the cells out, and leaves room for as many.
    #[cfg(feature = "arrow")]
    pub(crate) fn take_columns(&mut self) -> Vec<Cells> {
        let fresh = (self.table.columns.iter().zip(&self.columns)).map(|(column, cells)| {
            let mut fresh = Cells::new(column);
            let room = |used: usize| (used + used / 8).min(FULL_BYTES);
            fresh.present.reserve(room(cells.present.len()));
            fresh.numbers.reserve(room(cells.numbers.len()));
            fresh.text.reserve(room(cells.text.len()));
            fresh.ends.reserve(room(cells.ends.len()));
            fresh
        });
        let fresh = fresh.collect();
        (self.rows, self.bytes) = (0, 0);
        std::mem::replace(&mut self.columns, fresh)
    }

    #[cold]
    fn set_twice(&self, column: usize) -> Error {
        let (table, column) = (&self.table.name, &self.table.columns[column].name);
        let message = format!("column {column:?} of table {table:?} was given two values in a row");
        Error::new(ErrorKind::Dynamic, message)
    }
}
