//! A table that gains columns as the data shows them.

use foldhash::{HashMap, HashSet};

use super::Field;
use crate::model::{Batch, Column, Output, Table, Type, Value};
use crate::{Error, ErrorKind, Result};

/// Every row costs time for each column, so names that never repeat must be refused.
const MOST_COLUMNS: usize = 10_000;

/// Hands out names that differ by more than letter case.
#[derive(Clone, Default)]
pub struct Names {
    taken: HashSet<String>,
    /// The last number that a name was given, so that many clashes do not each start from 2.
    numbers: HashMap<String, u64>,
}

impl Names {
    /// The name itself if it is free, or else the first free one of `name_2`, `name_3` and so on.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.to_lowercase()) {
            let number = self.numbers.entry(wanted.to_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

/// Spells what a column is filled from. `mark` is `@` for an attribute and `./` for a child.
#[inline]
pub fn write_source(source: &mut String, mark: &str, namespace: &str, local: &str) {
    source.clear();
    source.push_str(mark);
    if !namespace.is_empty() {
        source.extend(["{", namespace, "}"]);
    }
    source.push_str(local);
}

/// The rows of one table that are not yet written, and the names of its columns.
pub struct Sheet {
    pub batch: Batch,
    names: Names,
    by_source: HashMap<String, usize>,
    /// The names that earlier loads gave, by source, unless this load has another use for them.
    stored: HashMap<String, String>,
    source: String,
    /// In a fork, how many columns it started with.
    inherited: usize,
    /// Whether a new column could not have the name that it wanted.
    has_clashed: bool,
}

/// The rows and columns that a sheet had at some time.
#[derive(Clone, Copy, Default)]
pub struct Mark(usize, usize);

impl Sheet {
    /// `stored` is what [`Output::stored`] gives.
    pub fn new(table: Table, stored: &[Table]) -> Self {
        let mut names = Names::default();
        (table.columns.iter()).for_each(|column| _ = names.take(&column.name));
        let is_same = |other: &&Table| other.name.to_lowercase() == table.name.to_lowercase();
        let earlier = stored.iter().filter(is_same).flat_map(|it| &it.columns);
        let free = earlier.filter(|column| names.taken.insert(column.name.to_lowercase()));
        let stored = free
            .map(|it| (it.source.clone(), it.name.clone()))
            .collect();
        let sources = table.columns.iter().map(|column| column.source.clone());
        Self {
            by_source: sources.zip(0..).collect(),
            batch: Batch::new(table),
            names,
            stored,
            source: String::new(),
            inherited: 0,
            has_clashed: false,
        }
    }

    /// The position of the column for a source. A new one is of text, and is named after `name`.
    #[inline]
    pub fn column(
        &mut self,
        mark: &str,
        namespace: &str,
        local: &str,
        name: &str,
    ) -> Result<usize> {
        write_source(&mut self.source, mark, namespace, local);
        match self.by_source.get(&self.source) {
            Some(&column) => Ok(column),
            None => self.add_column(name),
        }
    }

    #[cold]
    fn add_column(&mut self, name: &str) -> Result<usize> {
        if self.batch.columns().len() >= MOST_COLUMNS {
            let message = format!(
                "table {:?} has more columns than the limit of {MOST_COLUMNS}; \
                 name its columns in the rules, or use --paths",
                self.batch.table().name
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let stored = self.stored.get(&self.source).cloned();
        let name = stored.unwrap_or_else(|| {
            let given = self.names.take(name);
            self.has_clashed |= given != name;
            given
        });
        let column = Column::new(name, Type::Text).with_source(&self.source);
        let position = self.batch.add_column(column);
        self.by_source.insert(self.source.clone(), position);
        Ok(position)
    }

    /// The position of the column for one of a message's other fields.
    pub fn field_column(&mut self, field: &Field) -> Result<usize> {
        self.column("$", "", &field.name.to_lowercase(), &field.name)
    }

    /// Puts a message's other fields into the current row.
    pub fn pass(&mut self, fields: &[Field]) -> Result<()> {
        fields.iter().try_for_each(|field| {
            let column = self.field_column(field)?;
            let value = field.value.as_deref().map_or(Value::Null, Value::Text);
            self.batch.push(column, value)
        })
    }

    pub fn mark(&self) -> Mark {
        Mark(self.batch.len(), self.batch.columns().len())
    }

    /// Takes back the rows and columns since a mark. Nothing may have been written in between.
    pub fn rewind(&mut self, Mark(rows, columns): Mark) {
        for column in &self.batch.table().columns[columns..] {
            self.by_source.remove(&column.source);
            if !self.stored.contains_key(&column.source) {
                self.names.taken.remove(&column.name.to_lowercase());
                self.names.numbers.clear();
            }
        }
        self.batch.truncate_columns(columns);
        self.batch.truncate(rows);
    }

    /// The same columns with no rows, for a later piece of the input.
    pub fn fork(&self) -> Self {
        Self {
            batch: Batch::new(self.batch.table().clone()),
            names: self.names.clone(),
            by_source: self.by_source.clone(),
            stored: self.stored.clone(),
            source: String::new(),
            inherited: self.batch.columns().len(),
            has_clashed: false,
        }
    }

    fn gained(&self) -> &[Column] {
        &self.batch.table().columns[self.inherited..]
    }

    /// Whether the columns that a fork has gained get the same names here. If it has rejected a
    /// record, whose columns it has forgotten but may have named, it must know all that are here.
    pub fn accepts(&self, fork: &Self, has_rejected: bool) -> bool {
        let own = &self.batch.table().columns;
        let gets_its_name = |column: &Column| match self.by_source.get(&column.source) {
            Some(&position) => own[position].name == column.name,
            None => {
                self.stored.contains_key(&column.source)
                    || !self.names.taken.contains(&column.name.to_lowercase())
            }
        };
        let is_known = |column: &Column| fork.by_source.contains_key(&column.source);
        !fork.has_clashed
            && own.len() + fork.gained().len() <= MOST_COLUMNS
            && fork.gained().iter().all(gets_its_name)
            && (!has_rejected || own[fork.inherited..].iter().all(is_known))
    }

    /// Takes the rows of an [accepted](Self::accepts) fork.
    pub fn absorb(&mut self, fork: &mut Self) -> Result<()> {
        let mut positions = Vec::from_iter(0..fork.inherited);
        for column in fork.gained() {
            self.source.clone_from(&column.source);
            positions.push(match self.by_source.get(&self.source) {
                Some(&position) => position,
                None => self.add_column(&column.name)?,
            });
        }
        self.batch.append(&mut fork.batch, &positions)
    }

    #[inline]
    pub fn write_if_full(&mut self, output: &mut dyn Output) -> Result<()> {
        /// A write costs something for each column, which a few wide rows would not repay.
        const FEW_ROWS: usize = 128;
        let batch = &mut self.batch;
        if batch.bytes() >= output.batch_bytes() && (batch.len() >= FEW_ROWS || batch.is_full()) {
            output.write(batch.fill())?;
        }
        Ok(())
    }
}
