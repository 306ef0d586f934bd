//! PostgreSQL.
//!
//! Rows are copied into bare tables of the load's own. The commit gives each its name and keys, or
//! moves its rows into the table that it continues. So a child may come before its parent, a column
//! may come late, and readers are held up only at the end.
//!
//! Logical replication would send rows under the name of their draft. So where anything is published,
//! all drafts are temporary tables, which it does not see.

mod connect;
mod copy;

use postgres::Client;
use postgres::error::SqlState;

use super::catalog::CATALOG_TABLE;
use super::load::{ReadRow, Slot, Store};
use super::sql::{joined, quoted};
use super::{Notify, WAITING, refusal, shortened, would_change};
use crate::model::{Batch, Column, Role, Type};
use crate::{Error, Result};

/// PostgreSQL would cut a longer name, and make two alike.
const LONGEST_NAME: usize = 63;
/// Columns that every table has already.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
/// The first half of the advisory lock's key: "xsm" in ASCII. The second is the schema.
const LOCK_CLASS: i32 = 0x0078_736d;

pub struct Postgres {
    client: Client,
    schema: String,
    has_publications: bool,
    removed: Vec<String>,
    /// For each slot, how many columns its draft has.
    widths: Vec<usize>,
}

impl Postgres {
    pub fn open(url: &str, notify: &Notify) -> Result<Self> {
        let mut client = connect::connect(url, notify)?;
        // At a stricter level, what the lock's last holder wrote would not be seen.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL TIME ZONE 'UTC'";
        client.batch_execute(begin).map_err(fault)?;
        let select =
            "SELECT nspname::text, oid::int FROM pg_namespace WHERE nspname = current_schema()";
        let row = client
            .query_opt(select, &[])
            .map_err(fault)?
            .ok_or_else(|| {
                refusal("PostgreSQL: no schema on the search path exists; create it first")
            })?;
        let (schema, key): (String, i32) = (row.get(0), row.get(1));
        let attempt = client.query_one(
            "SELECT pg_try_advisory_xact_lock($1, $2)",
            &[&LOCK_CLASS, &key],
        );
        if !attempt.map_err(fault)?.get::<_, bool>(0) {
            notify(WAITING);
            (client.execute("SELECT pg_advisory_xact_lock($1, $2)", &[&LOCK_CLASS, &key]))
                .map_err(fault)?;
        }
        let published = client.query_one("SELECT EXISTS (SELECT FROM pg_publication)", &[]);
        Ok(Self {
            has_publications: published.map_err(fault)?.get(0),
            client,
            schema,
            removed: Vec::new(),
            widths: Vec::new(),
        })
    }

    fn execute(&mut self, statements: &str) -> Result<()> {
        self.client.batch_execute(statements).map_err(fault)
    }

    fn qualified(&self, table: &str) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&table_name(table)))
    }

    fn is_temporary(&self, slot: &Slot) -> bool {
        slot.continues || self.has_publications
    }

    fn draft(&self, slot: &Slot) -> String {
        let name = format!("_xsm_draft_{}", slot.index);
        if self.is_temporary(slot) {
            format!("pg_temp.{name}")
        } else {
            self.qualified(&name)
        }
    }

    /// The names of a table's columns, if it is there.
    fn columns_of(&mut self, table: &str) -> Result<Vec<String>> {
        let select = "SELECT attname::text FROM pg_attribute
            JOIN pg_class ON pg_class.oid = attrelid
            JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped";
        let rows = self
            .client
            .query(select, &[&self.schema, &table_name(table)]);
        Ok(rows.map_err(fault)?.iter().map(|row| row.get(0)).collect())
    }

    fn constraint(&self, column: &Column, slots: &[Slot]) -> Option<String> {
        let name = quoted_column(column);
        match &column.role {
            Role::Data => None,
            Role::PrimaryKey => Some(format!("ADD PRIMARY KEY ({name})")),
            Role::ForeignKey(parent) => {
                let parent = find(slots, parent).map_or(parent, |slot| &slot.entry.table.name);
                let parent = self.qualified(parent);
                Some(format!("ADD FOREIGN KEY ({name}) REFERENCES {parent}"))
            }
        }
    }

    /// Fails if a publication lists a table that is to be replaced. The new table would not be in
    /// it, so subscribers would be emptied and hear nothing more.
    fn check_unlisted(&mut self, table: &str) -> Result<()> {
        let select = "SELECT pubname::text FROM pg_publication
            JOIN pg_publication_rel ON prpubid = pg_publication.oid
            WHERE prrelid = to_regclass($1::text) ORDER BY 1 LIMIT 1";
        let Some(row) = self.client.query_opt(select, &[&table]).map_err(fault)? else {
            return Ok(());
        };
        Err(refusal(format!(
            "cannot replace table {table}: it would drop out of the publication {:?}; \
             empty it and use --append, or publish its whole schema",
            row.get::<_, &str>(0)
        )))
    }

    fn name_draft(&mut self, slot: &Slot) -> Result<()> {
        let draft = self.draft(slot);
        for (column, extent) in slot.entry.table.columns.iter().zip(&slot.entry.extents) {
            if column.kind == Type::Timestamp && !extent.zoned {
                let (name, kind) = (quoted_column(column), sql_type(column, false));
                self.execute(&format!("ALTER TABLE {draft} ALTER {name} TYPE {kind}"))?;
            }
        }
        if self.is_temporary(slot) {
            let table = self.qualified(&slot.entry.table.name);
            return self.execute(&format!(
                "CREATE TABLE {table} (LIKE {draft}); INSERT INTO {table} SELECT * FROM {draft}"
            ));
        }
        let name = quoted(&table_name(&slot.entry.table.name));
        self.execute(&format!("ALTER TABLE {draft} RENAME TO {name}"))
    }

    /// Fails if the table's column `held` would round or cut one of the draft's values, as an
    /// `INSERT` does without a word.
    fn check_kept(&mut self, slot: &Slot, column: &Column, held: &str) -> Result<()> {
        let table = &slot.entry.table.name;
        let select = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute
            WHERE attrelid = $1::text::regclass AND attname = $2";
        let qualified = self.qualified(table);
        let row = self.client.query_one(select, &[&qualified, &held]);
        let declared: String = row.map_err(fault)?.get(0);
        let own = sql_type(column, true);
        if declared == own || declared == sql_type(column, false) {
            return Ok(());
        }
        let (name, draft) = (quoted_column(column), self.draft(slot));
        // As a `real`, 0.1 is the same number only by its digits.
        let by_digits = if column.kind == Type::Double {
            "::text"
        } else {
            ""
        };
        let select = format!(
            "SELECT {name}::text FROM {draft} WHERE {name}::{declared}{by_digits}::{own} <> {name} LIMIT 1"
        );
        match self.client.query_opt(&select, &[]).map_err(fault)? {
            Some(row) => Err(would_change(table, &column.name, &declared, row.get(0))),
            None => Ok(()),
        }
    }

    /// Adds the columns that a continued table lacks. Gives those, and the statement that moves the
    /// rows.
    fn extend<'a>(&mut self, slot: &'a Slot) -> Result<(Vec<&'a Column>, String)> {
        let table = self.qualified(&slot.entry.table.name);
        let held = self.columns_of(&slot.entry.table.name)?;
        let (mut added, mut names) = (Vec::new(), Vec::new());
        for (column, &position) in slot.columns().zip(&slot.positions) {
            let name = held_name(&held, &column.name);
            if let Some(name) = name {
                self.check_kept(slot, column, name)?;
            } else {
                let kind = sql_type(column, slot.entry.extents[position].zoned);
                self.execute(&format!(
                    "ALTER TABLE {table} ADD {} {kind}",
                    quoted_column(column)
                ))?;
                added.push(column);
            }
            names.push(name.map_or_else(|| quoted_column(column), quoted));
        }
        let (names, draft) = (names.join(", "), self.draft(slot));
        Ok((
            added,
            format!("INSERT INTO {table} ({names}) SELECT * FROM {draft}"),
        ))
    }
}

impl Store for Postgres {
    fn batch_bytes(&self) -> usize {
        512 << 10
    }

    fn catalog(&mut self) -> Result<Option<String>> {
        if !self.exists(CATALOG_TABLE)? {
            return Ok(None);
        }
        let select = format!("SELECT catalog FROM {}", self.qualified(CATALOG_TABLE));
        let row = self.client.query_opt(&select, &[]).map_err(fault)?;
        row.map(|row| row.try_get(0).map_err(fault)).transpose()
    }

    fn exists(&mut self, table: &str) -> Result<bool> {
        Ok(!self.columns_of(table)?.is_empty())
    }

    fn remove(&mut self, table: &str) -> Result<()> {
        let table = self.qualified(table);
        self.check_unlisted(&table)?;
        self.removed.push(table);
        Ok(())
    }

    fn begin(&mut self, slot: &Slot) -> Result<Option<i64>> {
        let columns = joined(slot.columns().map(draft_column));
        let lifetime = if self.is_temporary(slot) {
            "ON COMMIT DROP"
        } else {
            ""
        };
        self.execute(&format!(
            "CREATE TABLE {} ({columns}) {lifetime}",
            self.draft(slot)
        ))?;
        self.widths.push(slot.positions.len());
        let key = slot
            .columns()
            .find(|column| column.role == Role::PrimaryKey);
        let Some(key) = key.filter(|_| slot.continues) else {
            return Ok(None);
        };
        let table = &slot.entry.table.name;
        let Some(key) = held_name(&self.columns_of(table)?, &key.name).map(quoted) else {
            let message = format!(
                "cannot append to table {table:?}: it lacks the key {:?}",
                key.name
            );
            return Err(refusal(message));
        };
        let select = format!("SELECT max({key})::bigint FROM {}", self.qualified(table));
        Ok(self.client.query_one(&select, &[]).map_err(fault)?.get(0))
    }

    fn read(&mut self, slot: &Slot, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
        let cast = |name: &&str| format!("{}::text", quoted(&column_name(name)));
        let table = self.qualified(&slot.entry.table.name);
        let select = format!("SELECT {} FROM {table}", joined(columns.iter().map(cast)));
        for row in self.client.query(&select, &[]).map_err(fault)? {
            visit(&Vec::from_iter((0..columns.len()).map(|at| row.get(at))))?;
        }
        Ok(())
    }

    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()> {
        let draft = self.draft(slot);
        for column in slot.columns().skip(self.widths[slot.index]) {
            self.execute(&format!("ALTER TABLE {draft} ADD {}", draft_column(column)))?;
        }
        self.widths[slot.index] = slot.positions.len();
        copy::copy(&mut self.client, &draft, batch)
    }

    fn finish(&mut self, slots: &mut [Slot]) -> Result<()> {
        if !self.removed.is_empty() {
            let tables = self.removed.join(", ");
            // Subscribers hear of this, and not of a table that is dropped.
            if self.has_publications {
                self.execute(&format!("TRUNCATE {tables}"))?;
            }
            // One may have been listed while the load ran.
            for table in self.removed.clone() {
                self.check_unlisted(&table)?;
            }
            self.execute(&format!("DROP TABLE {tables}"))?;
        }
        let (mut added, mut moves) = (Vec::new(), Vec::new());
        for slot in &*slots {
            let columns = if slot.continues {
                let (columns, statement) = self.extend(slot)?;
                moves.push(format!("moved_{} AS ({statement})", slot.index));
                columns
            } else {
                self.name_draft(slot)?;
                slot.columns().collect()
            };
            added.extend(columns.into_iter().map(|column| (slot, column)));
        }
        if !moves.is_empty() {
            // Keys are checked at the end of a statement, so within one the order does not matter.
            self.execute(&format!("WITH {} SELECT", moves.join(", ")))?;
        }
        added.sort_by_key(|(_, column)| column.role != Role::PrimaryKey);
        for (slot, column) in added {
            if let Some(constraint) = self.constraint(column, slots) {
                let table = self.qualified(&slot.entry.table.name);
                self.execute(&format!("ALTER TABLE {table} {constraint}"))?;
            }
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>, catalog: &str) -> Result<()> {
        let table = self.qualified(CATALOG_TABLE);
        // `IF NOT EXISTS` would need the right to create tables, even where it is there.
        if !self.exists(CATALOG_TABLE)? {
            self.execute(&format!("CREATE TABLE {table} (catalog text NOT NULL)"))?;
        }
        // A published table needs an identity to lose a row, and only its owner can give it one.
        let select = "SELECT relreplident = 'd' AND pg_has_role(relowner, 'USAGE')
            FROM pg_class WHERE oid = $1::text::regclass";
        if self
            .client
            .query_one(select, &[&table])
            .map_err(fault)?
            .get(0)
        {
            self.execute(&format!("ALTER TABLE {table} REPLICA IDENTITY FULL"))?;
        }
        self.execute(&format!("DELETE FROM {table}"))?;
        (self
            .client
            .execute(&format!("INSERT INTO {table} VALUES ($1)"), &[&catalog]))
        .map_err(fault)?;
        self.client
            .batch_execute("COMMIT")
            .map_err(|error| match error.as_db_error() {
                Some(_) => fault(error),
                None => fault(error)
                    .about("the server did not answer the commit, so see whether it has the rows"),
            })
    }
}

fn find<'a>(slots: &'a [Slot], table: &str) -> Option<&'a Slot> {
    let folded = table.to_lowercase();
    (slots.iter()).find(|slot| slot.entry.table.name.to_lowercase() == folded)
}

fn table_name(name: &str) -> String {
    shortened(name.to_owned(), LONGEST_NAME)
}

fn column_name(name: &str) -> String {
    // `xmin_` moves on too, to make room for `xmin`.
    let mark = if SYSTEM_COLUMNS.contains(&name.trim_end_matches('_')) {
        "_"
    } else {
        ""
    };
    shortened(format!("{name}{mark}"), LONGEST_NAME)
}

fn quoted_column(column: &Column) -> String {
    quoted(&column_name(&column.name))
}

/// How a table spells a column, if it has it in any letter case.
fn held_name<'a>(held: &'a [String], name: &str) -> Option<&'a str> {
    let name = column_name(name);
    let folded = name.to_lowercase();
    (held.iter().find(|held| **held == name))
        .or_else(|| held.iter().find(|held| held.to_lowercase() == folded))
        .map(String::as_str)
}

/// A draft's timestamps have zones, until it is known that none of its values has one.
fn draft_column(column: &Column) -> String {
    format!("{} {}", quoted_column(column), sql_type(column, true))
}

/// As the server spells it.
fn sql_type(column: &Column, is_zoned: bool) -> String {
    let kind = match column.kind {
        Type::Text => "text",
        Type::Integer => "bigint",
        Type::Decimal => "numeric",
        Type::Double => "double precision",
        Type::Boolean => "boolean",
        Type::Date => "date",
        Type::Timestamp if is_zoned => "timestamp with time zone",
        Type::Timestamp => "timestamp without time zone",
    };
    let digits = column.digits.map_or(String::new(), |it| it.to_string());
    format!("{kind}{digits}{}", if column.list { "[]" } else { "" })
}

/// No cause is kept as an I/O error: a broken pipe to the server must not pass for a closed output.
fn fault(error: postgres::Error) -> Error {
    let mut message = match (error.as_db_error(), std::error::Error::source(&error)) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    if let Some(detail) = error.as_db_error().and_then(|said| said.detail()) {
        message = format!("{message}: {detail}");
    }
    if let Some(hint) = error.as_db_error().and_then(|said| said.hint())
        && error.code() == Some(&SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE)
    {
        message = format!("{message}. {hint}");
    }
    if let Some(&SqlState::PROGRAM_LIMIT_EXCEEDED | &SqlState::TOO_MANY_COLUMNS) = error.code() {
        message.push_str("; use --paths, or load into a folder");
    }
    refusal(format!("PostgreSQL: {message}"))
}
