//! Definitions of tables and columns.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Digits;

/// The type of a column's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Type {
    /// Unicode text.
    #[default]
    Text,
    /// A whole number of 64 bits.
    Integer,
    /// An exact decimal number.
    Decimal,
    /// A floating-point number of 64 bits.
    Double,
    /// True or false.
    Boolean,
    /// A day.
    Date,
    /// A moment, to the microsecond.
    Timestamp,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The part that a column plays in relating tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It holds values from the input.
    #[default]
    Data,
    /// It is the table's primary key.
    PrimaryKey,
    /// It holds the primary key of a row in the named table, or NULL.
    ForeignKey(String),
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// Any text but the empty one. Names in a table differ by more than letter case.
    pub name: String,
    /// The type of its values, or of the items of its lists.
    #[serde(rename = "type")]
    pub kind: Type,
    /// The precision and scale of its decimals, if they are fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digits: Option<Digits>,
    /// Whether each cell is a list.
    pub list: bool,
    /// Whether it is a key.
    pub role: Role,
    /// What it is filled from, such as `@id`. It is stored, so that a later load can give the same
    /// name to the same thing.
    pub source: String,
}

impl Column {
    /// A column of single values.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self {
            name: name.into(),
            kind,
            digits: None,
            list: false,
            role: Role::Data,
            source: String::new(),
        }
    }

    /// An integer column that is the primary key.
    pub fn primary_key(name: impl Into<String>) -> Self {
        Self {
            role: Role::PrimaryKey,
            ..Self::new(name, Type::Integer)
        }
    }

    /// An integer column that refers to the primary key of `table`.
    pub fn foreign_key(name: impl Into<String>, table: impl Into<String>) -> Self {
        Self {
            role: Role::ForeignKey(table.into()),
            ..Self::new(name, Type::Integer)
        }
    }

    /// Sets whether each cell is a list.
    #[must_use]
    pub fn with_list(mut self, list: bool) -> Self {
        self.list = list;
        self
    }

    /// Sets what the column is filled from.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<String>) -> Self {
        self.source = source.into();
        self
    }
}

/// A table: its name, and its columns in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Table {
    /// Any text but the empty one. Names in a load differ by more than letter case.
    pub name: String,
    /// At least one, and at most one primary key.
    pub columns: Vec<Column>,
}

impl Table {
    /// A table with these columns.
    pub fn new(name: impl Into<String>, columns: Vec<Column>) -> Self {
        Self {
            name: name.into(),
            columns,
        }
    }

    /// The position of the primary key, if there is one.
    #[must_use]
    pub fn primary_key(&self) -> Option<usize> {
        (self.columns.iter()).position(|column| column.role == Role::PrimaryKey)
    }
}
