//! Chooses tables for a shape, so that the documents can be told from them.
//!
//! An element that repeats is a table. One that does not gives columns to the table around it. An
//! element that can hold its like is one table for all depths. Markup in prose, and content that is
//! too varied for columns, go to a table with a row for each element. Where the tables would not
//! tell an element's path or its place, a column does.

mod current;
mod version_1;
mod view;

use serde::{Deserialize, Serialize};

use super::shape::{Name, NodeId, Shape};
use crate::model::{Digits, Type};

/// Past these, content goes to a table of all its elements. PostgreSQL cannot store a full row of
/// many more columns.
const MOST_COLUMNS: usize = 1_000;
const MOST_TABLES: usize = 500;
const MOST_STEPS: usize = 60;

/// Which elements are the records of a table.
#[derive(Clone, PartialEq, Serialize)]
pub enum Reach<'a> {
    /// Those at the end of these steps from the parent's record, or from the document.
    Steps(Vec<&'a Name>),
    /// In version 1, all of this name in the parent's record, which can hold each other.
    Nested(&'a Name),
    /// In version 1, all of this name in the parent's record, whose text is part of a longer one.
    Markup(&'a Name),
    /// All in the parent's record that no other table or column has.
    Everything,
}

/// A way to the records of a table.
#[derive(Clone)]
pub struct Entry<'a> {
    /// The table from whose records it starts, or else the document.
    pub from: Option<usize>,
    pub steps: Vec<&'a Name>,
    /// Whether a step to any child follows.
    pub takes_children: bool,
}

pub struct Table<'a> {
    pub parent: Option<usize>,
    pub reach: Reach<'a>,
    /// The first is from the parent. Version 1 has none, since the reach says all.
    pub entries: Vec<Entry<'a>>,
    /// The kind of its records, if it takes them on more than one path.
    pub kind: Option<NodeId>,
    /// Whether it is a table of everything that has only markup in prose.
    pub is_markup: bool,
    pub columns: Vec<Column<'a>>,
}

impl<'a> Table<'a> {
    fn new(parent: Option<usize>, reach: Reach<'a>) -> Self {
        Self {
            parent,
            reach,
            entries: Vec::new(),
            kind: None,
            is_markup: false,
            columns: Vec::new(),
        }
    }
}

#[derive(Serialize)]
pub struct Column<'a> {
    /// From the record.
    pub steps: Vec<&'a Name>,
    pub take: Take<'a>,
    pub kind: Type,
    /// A column stays the same one if these change.
    #[serde(skip)]
    pub digits: Option<Digits>,
}

#[derive(Clone, Copy, Serialize)]
pub enum Take<'a> {
    Content,
    OwnText,
    Attribute(&'a Name),
    Fact(crate::rules::path::Fact),
}

/// How rows relate to their root. The first load settles it, since keys cannot change later.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Roots {
    /// The root has no values, and there is just one, so no row refers to it.
    Bare,
    /// Rows refer to the root, unless they refer to a row of their own table.
    Single,
    /// Every row refers to its root.
    Many,
}

impl Roots {
    /// What the first root with these columns settles.
    fn settled(roots: &mut Option<Self>, columns: &[Column<'_>]) -> Self {
        *roots.get_or_insert(match columns {
            [] => Self::Bare,
            _ => Self::Single,
        })
    }
}

/// The tables, each after its parent. Without `roots`, the shape decides that.
pub fn design<'a>(shape: &'a Shape, roots: &mut Option<Roots>, version: u64) -> Vec<Table<'a>> {
    match version {
        1 => version_1::design(shape, roots),
        _ => current::design(shape, roots),
    }
}
