//! What a load does the same way everywhere: modes, keys, late columns and the catalog.

use std::collections::HashMap;

use super::catalog::{self, CATALOG_TABLE, Entry, Extent};
use super::{Notify, refusal};
use crate::Result;
use crate::model::{Batch, Column, FULL_BYTES, Mode, Output, Role, Table, Type, Value};

/// A table that is being loaded.
pub struct Slot {
    /// Its place among the declared tables.
    pub index: usize,
    /// The columns that earlier loads made, and then the new ones.
    pub entry: Entry,
    /// For each column of a batch, its place in `entry`.
    pub positions: Vec<usize>,
    /// Whether rows are added to a table that was there.
    pub continues: bool,
    /// How many columns earlier loads made.
    pub earlier_columns: usize,
}

impl Slot {
    /// The columns of a batch, as the target names them.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        (self.positions.iter()).map(|&position| &self.entry.table.columns[position])
    }

    /// For each column of the table, its place in a batch.
    pub fn sources(&self) -> Vec<Option<usize>> {
        let mut sources = vec![None; self.entry.table.columns.len()];
        for (source, &position) in self.positions.iter().enumerate() {
            sources[position] = Some(source);
        }
        sources
    }

    /// Finds a place for each column of `table` that has none yet.
    fn take_columns(&mut self, table: &Table, notify: &Notify) -> Result<()> {
        let name = &table.name;
        let columns = &mut self.entry.table.columns;
        let folded = columns.iter().map(|column| column.name.to_lowercase());
        let mut known: HashMap<String, usize> = folded.zip(0..).collect();
        let mut changed = Vec::new();
        for column in &table.columns[self.positions.len()..] {
            check_name(&column.name)?;
            let position = *(known.entry(column.name.to_lowercase())).or_insert(columns.len());
            if position == columns.len() {
                columns.push(column.clone());
                self.entry.extents.push(Extent::default());
            } else if self.positions.contains(&position) {
                let message = format!("table {name:?} has two columns named {:?}", column.name);
                return Err(refusal(message));
            }
            let (stored, wanted) = (describe(&columns[position]), describe(column));
            if stored != wanted {
                return Err(refusal(format!(
                    "column {:?} of table {name:?} holds {stored}, and this load has {wanted}; \
                     give it the same type in the rules, or use --replace",
                    column.name
                )));
            }
            if let Some(digits) = column.digits {
                let Extent { whole, scale, .. } = self.entry.extents[position];
                if !digits.holds(whole as usize, scale as usize) {
                    return Err(refusal(format!(
                        "column {:?} of table {name:?} holds decimals with {whole} digits before \
                         the point and {scale} after it, and this load has decimal{digits}; \
                         give the type more digits in the rules, or use --replace",
                        column.name
                    )));
                }
                columns[position].digits = Some(digits);
            }
            let (earlier, source) = (&columns[position].source, &column.source);
            if earlier != source && !earlier.is_empty() && !source.is_empty() {
                changed.push(format!(
                    "column {:?} of table {name:?} was filled from {earlier:?}, and this load \
                     fills it from {source:?}; if those differ in meaning, give it another name",
                    column.name
                ));
            }
            self.positions.push(position);
        }
        match &changed[..] {
            [] => {}
            [only] => notify(only),
            [first, more @ ..] => notify(&format!("{first}\n  more such columns: {}", more.len())),
        }
        Ok(())
    }
}

/// A kind of target, inside a transaction that ends when it is dropped.
pub trait Store: Send {
    /// A database takes small batches as cheaply, and then starts sooner and ends sooner.
    fn batch_bytes(&self) -> usize {
        FULL_BYTES
    }

    /// As [`Output::scales_decimals`].
    fn scales_decimals(&self) -> bool {
        false
    }

    fn catalog(&mut self) -> Result<Option<String>>;

    fn exists(&mut self, table: &str) -> Result<bool>;

    fn remove(&mut self, table: &str) -> Result<()>;

    /// Prepares for a table's batches. Gives its largest key, if others may have added rows.
    fn begin(&mut self, slot: &Slot) -> Result<Option<i64>>;

    /// Hands over each row that the table held, as the text of the columns that are asked for.
    fn read(&mut self, slot: &Slot, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()>;

    /// The slot may have gained columns since the last call.
    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()>;

    /// Completes the tables, ahead of the commit.
    fn finish(&mut self, slots: &mut [Slot]) -> Result<()>;

    fn commit(self: Box<Self>, catalog: &str) -> Result<()>;
}

pub type ReadRow<'a> = dyn FnMut(&[Option<String>]) -> Result<()> + 'a;

pub struct Load {
    store: Box<dyn Store>,
    mode: Mode,
    notify: Notify,
    stored: Vec<Table>,
    note: Option<String>,
    /// The tables of earlier loads that this one has not touched.
    others: Vec<Entry>,
    slots: Vec<Slot>,
    /// From a declared name in lower case to its slot.
    declared: HashMap<String, usize>,
    /// A store may hold half a batch after an error, and must not commit.
    has_failed: bool,
}

impl Load {
    pub fn new(mut store: Box<dyn Store>, mode: Mode, notify: Notify) -> Result<Self> {
        let mut others = Vec::new();
        let catalog = store.catalog()?.map(|text| catalog::parse(&text));
        let (entries, note) = catalog.transpose()?.unwrap_or_default();
        for entry in entries {
            if store.exists(&entry.table.name)? {
                others.push(entry);
            }
        }
        let continued = others.iter().filter(|_| mode == Mode::Append);
        Ok(Self {
            stored: continued.map(|entry| entry.table.clone()).collect(),
            note: note.filter(|_| !others.is_empty()),
            store,
            mode,
            notify,
            others,
            slots: Vec::new(),
            declared: HashMap::new(),
            has_failed: false,
        })
    }

    fn slot(&self, table: &str) -> Result<usize> {
        let index = self.declared.get(&table.to_lowercase()).copied();
        index.ok_or_else(|| refusal(format!("table {table:?} was not declared")))
    }

    fn declare_table(&mut self, table: &Table) -> Result<()> {
        let (name, folded) = (&table.name, table.name.to_lowercase());
        check_name(name)?;
        if table.columns.is_empty() {
            return Err(refusal(format!("table {name:?} has no columns")));
        }
        if folded == CATALOG_TABLE || self.declared.contains_key(&folded) {
            return Err(refusal(format!("the table name {name:?} is taken")));
        }
        let known = (self.others.iter()).position(|it| it.table.name.to_lowercase() == folded);
        let mut earlier = known.map(|at| self.others.remove(at));
        let exists = earlier.is_some() || self.store.exists(name)?;
        match self.mode {
            Mode::Create if exists => {
                return Err(refusal(format!(
                    "table {name:?} already exists; \
                     use --append to add to it, or --replace to load it anew"
                )));
            }
            Mode::Replace if exists => {
                let earlier = earlier.take();
                (self.store).remove(earlier.as_ref().map_or(name, |it| &it.table.name))?;
            }
            _ => {}
        }
        let mut slot = Slot {
            index: self.slots.len(),
            earlier_columns: earlier.as_ref().map_or(0, |it| it.table.columns.len()),
            entry: earlier.unwrap_or_else(|| Entry {
                table: Table::new(name, Vec::new()),
                next_key: 1,
                extents: Vec::new(),
                bytes: 0,
            }),
            positions: Vec::new(),
            continues: exists && self.mode == Mode::Append,
        };
        let stored_key = slot.entry.table.primary_key();
        slot.take_columns(table, &self.notify)?;
        if let Some(key) = stored_key.filter(|key| !slot.positions.contains(key)) {
            return Err(refusal(format!(
                "the key of table {name:?} is {:?}, which this load lacks; \
                 use the same style of keys, or --replace",
                slot.entry.table.columns[key].name
            )));
        }
        if let Some(largest) = self.store.begin(&slot)? {
            slot.entry.next_key = slot.entry.next_key.max(largest.saturating_add(1));
        }
        self.declared.insert(folded, slot.index);
        self.slots.push(slot);
        Ok(())
    }

    fn write_batch(&mut self, batch: &mut Batch) -> Result<()> {
        let index = self.slot(&batch.table().name)?;
        let slot = &mut self.slots[index];
        // A row that was begun and not ended is no row.
        batch.truncate(batch.len());
        if batch.columns().len() > slot.positions.len() {
            slot.take_columns(batch.table(), &self.notify)?;
        }
        let has_same_types = (slot.columns().map(|it| (it.kind, it.list))).eq(batch
            .table()
            .columns
            .iter()
            .map(|it| (it.kind, it.list)));
        if !has_same_types {
            let name = &batch.table().name;
            return Err(refusal(format!("a batch lacks columns of table {name:?}")));
        }
        for (cells, &position) in batch.columns().iter().zip(&slot.positions) {
            let Table { name, columns } = &slot.entry.table;
            let column = &columns[position];
            (slot.entry.extents[position].cover(cells, column.digits))
                .map_err(|it| it.about(&format!("column {:?} of table {name:?}", column.name)))?;
        }
        if let Some(key) = batch.table().primary_key()
            && let Some(largest) = batch.columns()[key].numbers.iter().max()
        {
            slot.entry.next_key = slot.entry.next_key.max(largest.saturating_add(1));
        }
        self.store.write(slot, batch)?;
        batch.clear();
        Ok(())
    }

    /// Removes the children of replaced tables, whose keys would lead to the wrong rows.
    fn remove_orphans(&mut self) -> Result<()> {
        let mut gone = Vec::from_iter(self.declared.keys().cloned());
        while let Some(at) = self.others.iter().position(|entry| {
            entry.table.columns.iter().any(|column| {
                matches!(&column.role, Role::ForeignKey(parent) if gone.contains(&parent.to_lowercase()))
            })
        }) {
            let name = self.others.remove(at).table.name;
            self.store.remove(&name)?;
            (self.notify)(&format!(
                "table {name:?} is removed, since the rows that it belongs to are replaced"
            ));
            gone.push(name.to_lowercase());
        }
        Ok(())
    }
}

impl Output for Load {
    fn batch_bytes(&self) -> usize {
        self.store.batch_bytes()
    }

    fn scales_decimals(&self) -> bool {
        self.store.scales_decimals()
    }

    fn stored(&self) -> &[Table] {
        &self.stored
    }

    fn note(&mut self) -> Result<Option<String>> {
        Ok(self.note.clone().filter(|_| self.mode == Mode::Append))
    }

    fn keep_note(&mut self, note: String) -> Result<()> {
        self.note = Some(note);
        Ok(())
    }

    fn declare(&mut self, tables: &[Table]) -> Result<()> {
        (tables.iter().try_for_each(|it| self.declare_table(it)))
            .inspect_err(|_| self.has_failed = true)
    }

    fn next_key(&mut self, table: &str) -> Result<i64> {
        Ok(self.slots[self.slot(table)?].entry.next_key)
    }

    fn read(&mut self, table: &Table, visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        let slot = &self.slots[self.slot(&table.name)?];
        if !slot.continues {
            return Ok(());
        }
        let names = Vec::from_iter(table.columns.iter().map(|column| column.name.as_str()));
        let mut batch = Batch::new(table.clone());
        self.store.read(slot, &names, &mut |row| {
            for (at, (cell, column)) in row.iter().zip(&table.columns).enumerate() {
                let value = match (cell.as_deref(), column.kind) {
                    (None, _) | (Some(""), Type::Integer) => Value::Null,
                    (Some(text), Type::Integer) => Value::Integer(text.parse().map_err(|_| {
                        let message = format!("table {:?} holds a wrong number", table.name);
                        refusal(message).with_value(text)
                    })?),
                    (Some(text), _) => Value::Text(text),
                };
                batch.push(at, value)?;
            }
            batch.end_row();
            if batch.is_full() {
                visit(&batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        visit(&batch)
    }

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        (self.write_batch(batch)).inspect_err(|_| self.has_failed = true)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        if self.has_failed {
            return Err(refusal("a load that has failed cannot be committed"));
        }
        if self.mode == Mode::Replace {
            self.remove_orphans()?;
        }
        self.store.finish(&mut self.slots)?;
        let loaded = self.slots.iter().map(|slot| &slot.entry);
        let catalog = catalog::print(self.others.iter().chain(loaded), self.note)?;
        self.store.commit(&catalog)
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains('\0') {
        return Err(refusal("a name must not be empty, or hold U+0000").with_value(name));
    }
    Ok(())
}

/// All that must agree when rows are added to a column.
fn describe(column: &Column) -> String {
    match &column.role {
        Role::PrimaryKey => "the primary key".to_owned(),
        Role::ForeignKey(table) => format!("keys of table {:?}", table.to_lowercase()),
        Role::Data if column.list => format!("lists of type {}", column.kind),
        Role::Data => format!("values of type {}", column.kind),
    }
}
