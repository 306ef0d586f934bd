//! Rules that say which elements become rows of which tables.
//!
//! They are read from TOML, or built in code, and print as TOML.
//!
//! ```
//! use xsm_tables::model::Type;
//! use xsm_tables::rules::{ColumnRule, Repeat, Rules, TableRule};
//!
//! let mut year = ColumnRule::path("./year");
//! year.kind = Type::Integer;
//! let mut tags = ColumnRule::expr("tags", "tag ! lower-case(.)");
//! tags.repeat = Some(Repeat::List);
//! let mut book = TableRule::new("book", "/shelf/book");
//! book.columns = Some(vec![year, tags]);
//! let mut rules = Rules::default();
//! rules.tables.push(book);
//!
//! let text = rules.to_string();
//! assert!(text.contains(r#"{ path = "./year", type = "integer" }"#));
//! assert_eq!(Rules::parse(&text, "rules.toml")?.tables, rules.tables);
//! # Ok::<(), xsm_tables::Error>(())
//! ```

mod column;
pub(crate) mod cover;
pub(crate) mod path;
pub(crate) mod plan;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::de::{DeTable, DeValue};
use xsm_io::usage_error;
use xsm_runtime::value::{Axis, NodeTest};

use crate::model::{Digits, Type};
use crate::{Error, Result};

/// The format that this release writes, and the only one so far.
const VERSION: i64 = 1;

/// A whole rules file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    #[serde(default, rename = "version")]
    _version: i64,
    /// How generated keys are named.
    #[serde(default)]
    pub keys: Keys,
    /// Whether an element name without a prefix matches in any namespace.
    #[serde(default)]
    pub any_namespace: bool,
    /// The variables that expressions use, whose values each load gives.
    #[serde(default)]
    pub variables: Vec<String>,
    /// The paths of values that are meant to go to no column.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// The namespace of each prefix. That of `""` is for element names without one.
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    /// The file of the library module that expressions call by each prefix.
    #[serde(default)]
    pub(crate) modules: BTreeMap<String, String>,
    /// The tables, in any order.
    #[serde(default, rename = "table")]
    pub tables: Vec<TableRule>,
    /// The name and text of the file, for messages.
    #[serde(skip)]
    origin: Option<(String, String)>,
}

/// How generated keys are named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Keys {
    /// `il_id` and `il_parent_id`.
    #[default]
    Il,
    /// `XPK_<table>` and `XFK_<parent>`.
    Xpk,
}

/// A table, with a row for each element on its path.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableRule {
    /// Its name.
    pub name: String,
    /// The table whose records hold its own, which may be itself.
    pub parent: Option<String>,
    /// `/a/b` from the root, `a/b` at any depth, or `./a/b` from the parent record.
    pub path: String,
    /// Other ways to its records, which may lead in circles.
    #[serde(default)]
    pub also: Vec<OtherPath>,
    /// Its columns besides keys and attributes. With `None`, they are found in the data.
    pub columns: Option<Vec<ColumnRule>>,
    /// As [`Rules::ignore`], from its records.
    #[serde(default)]
    pub ignore: Vec<String>,
}

/// Another way to the records of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OtherPath {
    /// The table from whose records it starts, or else the document.
    pub parent: Option<String>,
    /// As [`TableRule::path`].
    pub path: String,
}

/// A column, which has either a path or an expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "column::Written")]
#[non_exhaustive]
pub struct ColumnRule {
    /// Its name, if not the last name in its path.
    pub name: Option<String>,
    /// `./a/b` from the record, `a/b` at any depth in it, or `.`. It may end in `@name` or `text()`.
    pub path: Option<String>,
    /// XQuery, whose context is the record.
    pub expr: Option<String>,
    /// The type of its values.
    pub kind: Type,
    /// The precision and scale, if the type is decimal. With `None`, they follow the data.
    pub digits: Option<Digits>,
    /// What a second value in one record means. With `None`, it is an error.
    pub repeat: Option<Repeat>,
}

/// What a column does with several values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Repeat {
    /// It keeps the first.
    First,
    /// It keeps them all, as a list.
    List,
}

impl TableRule {
    /// A table with no parent, whose columns are found in the data.
    pub fn new(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            parent: None,
            path: path.into(),
            also: Vec::new(),
            columns: None,
            ignore: Vec::new(),
        }
    }
}

impl ColumnRule {
    /// A column of the text on a path.
    pub fn path(path: impl Into<String>) -> Self {
        Self {
            path: Some(path.into()),
            ..Self::default()
        }
    }

    /// A column of text that XQuery computes.
    pub fn expr(name: impl Into<String>, expr: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            expr: Some(expr.into()),
            ..Self::default()
        }
    }

    /// The digits that count, since a program may have changed the type alone.
    pub(crate) fn fixed_digits(&self) -> Option<Digits> {
        self.digits.filter(|_| self.kind == Type::Decimal)
    }
}

/// A step towards a value in the TOML.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Key(&'a str),
    Item(usize),
}

impl Rules {
    /// The child and descendant steps to the records on a path, for commands that take one.
    #[doc(hidden)]
    pub fn route_to(&self, path: &str) -> std::result::Result<Vec<(Axis, NodeTest)>, String> {
        let path = path::Path::parse(path, self)?;
        if path.take != path::Take::Content || path.steps.is_empty() {
            return Err("a record is an element, as on the path /orders/order".to_owned());
        }
        let first = match path.start {
            path::Start::Anywhere => Axis::Descendant,
            path::Start::Root | path::Start::Record => Axis::Child,
        };
        let axes = [first].into_iter().chain(std::iter::repeat(Axis::Child));
        Ok(axes.zip(path.steps).collect())
    }

    /// Reads TOML. `name` is what messages call it, and the path that its modules are relative to.
    ///
    /// # Errors
    /// If it is not TOML, has an unknown key or value, or is of a later version.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let unreadable = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            fault_at(name, text, offset, error.message())
        };
        let table = DeTable::parse(text).map_err(unreadable)?;
        if let Some(version) = table.get_ref().get("version") {
            let number = version.get_ref().as_integer();
            let number = number.map(|it| i128::from_str_radix(it.as_str(), it.radix()));
            let message = match number {
                Some(Ok(number)) if number == i128::from(VERSION) => None,
                Some(Ok(earlier)) if earlier < i128::from(VERSION) => Some(format!(
                    "there is no version {earlier}; write version = {VERSION}"
                )),
                Some(_) => Some(format!(
                    "this xsm reads rules of version {VERSION}; use a later xsm"
                )),
                None => Some(format!(
                    "the version is a whole number without quotes; write version = {VERSION}"
                )),
            };
            if let Some(message) = message {
                return Err(fault_at(name, text, version.span().start, &message));
            }
        }
        Ok(Self {
            origin: Some((name.to_owned(), text.to_owned())),
            ..toml::from_str(text).map_err(unreadable)?
        })
    }

    /// What the locations of its modules are relative to.
    pub(crate) fn folder(&self) -> PathBuf {
        let file = self.origin.as_ref().map_or("", |(name, _)| name);
        Path::new(file)
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default()
    }

    /// That of an element's name without a prefix, or `None` for any.
    pub(crate) fn default_namespace(&self) -> Option<&str> {
        (!self.any_namespace).then(|| self.namespaces.get("").map_or("", String::as_str))
    }

    /// A mistake at the value that `parts` lead to, or as near to it as the file has one.
    pub(crate) fn fault(&self, parts: &[Part<'_>], message: impl AsRef<str>) -> Error {
        let printed = || ("<rules>".to_owned(), self.to_string());
        let (name, text) = self.origin.clone().unwrap_or_else(printed);
        let root = DeValue::Table(DeTable::parse_recoverable(&text).0.into_inner());
        let (mut value, mut offset) = (&root, 0);
        for part in parts {
            let inner = match *part {
                Part::Key(key) => value.get(key),
                Part::Item(index) => value.get(index),
            };
            let Some(inner) = inner else { break };
            (value, offset) = (inner.get_ref(), inner.span().start);
        }
        fault_at(&name, &text, offset, message.as_ref())
    }
}

fn fault_at(name: &str, text: &str, offset: usize, message: &str) -> Error {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    let line = before.matches('\n').count() + 1;
    let column = before[start..].chars().count() + 1;
    let shown = text[start..].trim_start().chars().take(120);
    let shown = String::from_iter(shown.take_while(|&it| it == '\t' || !it.is_control()));
    usage_error(format!(
        "{message}\n  in the rules at {name}:{line}:{column}: {shown}"
    ))
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

fn write_list(f: &mut fmt::Formatter<'_>, key: &str, items: &[String]) -> fmt::Result {
    match items {
        [] => Ok(()),
        _ => writeln!(f, "{key} = {}", toml::Value::from(items.to_vec())),
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "version = {VERSION}")?;
        if self.keys == Keys::Xpk {
            writeln!(f, "keys = \"xpk\"")?;
        }
        if self.any_namespace {
            writeln!(f, "any_namespace = true")?;
        }
        write_list(f, "variables", &self.variables)?;
        write_list(f, "ignore", &self.ignore)?;
        for (name, entries) in [("namespaces", &self.namespaces), ("modules", &self.modules)] {
            if !entries.is_empty() {
                let entries = toml::to_string(entries).map_err(|_| fmt::Error)?;
                write!(f, "\n[{name}]\n{entries}")?;
            }
        }
        (self.tables.iter()).try_for_each(|table| write!(f, "\n{table}"))
    }
}

impl fmt::Display for TableRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[[table]]\nname = {}", quoted(&self.name))?;
        if let Some(parent) = &self.parent {
            writeln!(f, "parent = {}", quoted(parent))?;
        }
        writeln!(f, "path = {}", quoted(&self.path))?;
        match &self.also[..] {
            [] => {}
            [only] => writeln!(f, "also = [{only}]")?,
            others => write_lines(f, "also", others)?,
        }
        write_list(f, "ignore", &self.ignore)?;
        match self.columns.as_deref() {
            None => Ok(()),
            Some([]) => writeln!(f, "columns = []"),
            Some(columns) => write_lines(f, "columns", columns),
        }
    }
}

fn write_lines(f: &mut fmt::Formatter<'_>, key: &str, items: &[impl fmt::Display]) -> fmt::Result {
    writeln!(f, "{key} = [")?;
    (items.iter()).try_for_each(|item| writeln!(f, "  {item},"))?;
    writeln!(f, "]")
}

impl fmt::Display for OtherPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = (self.parent.as_ref()).map(|it| format!("parent = {}, ", quoted(it)));
        let (parent, path) = (parent.unwrap_or_default(), quoted(&self.path));
        write!(f, "{{ {parent}path = {path} }}")
    }
}

impl fmt::Display for ColumnRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self
            .fixed_digits()
            .map_or(String::new(), |it| it.to_string());
        let kind = (self.kind != Type::Text).then(|| format!("{}{digits}", self.kind));
        let repeat = self.repeat.map(|repeat| match repeat {
            Repeat::First => "first",
            Repeat::List => "list",
        });
        let entries = [
            ("name", self.name.as_deref()),
            ("path", self.path.as_deref()),
            ("expr", self.expr.as_deref()),
            ("type", kind.as_deref()),
            ("repeat", repeat),
        ];
        let given = |(key, value): (_, Option<_>)| Some(format!("{key} = {}", quoted(value?)));
        let entries = Vec::from_iter(entries.into_iter().filter_map(given));
        write!(f, "{{ {} }}", entries.join(", "))
    }
}
