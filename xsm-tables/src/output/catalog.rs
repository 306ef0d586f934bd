//! What is stored beside the tables: their definitions and next keys, as JSON with a version.

use serde::{Deserialize, Serialize};

use super::refusal;
use crate::Result;
use crate::model::{Cells, Digits, Table, Type, Value};

const VERSION: u64 = 1;

/// The name of the table that holds the catalog in a database.
pub const CATALOG_TABLE: &str = "_xsm_catalog";

#[derive(Serialize, Deserialize)]
struct Catalog<T> {
    version: u64,
    tables: T,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// What is known of one table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub table: Table,
    /// Past every key that was ever given, though its row be deleted.
    pub next_key: i64,
    /// One for each column.
    pub extents: Vec<Extent>,
    /// The length of its file, in a folder.
    pub bytes: u64,
}

/// What a column's values have needed of formats that fix their types ahead.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    /// The most digits before a decimal point.
    pub whole: u32,
    /// The most digits after it.
    pub scale: u32,
    /// Whether any timestamp had a time zone.
    pub zoned: bool,
}

impl Extent {
    /// Grows to hold these cells, which must fit the digits of their column.
    pub fn cover(&mut self, cells: &Cells, digits: Option<Digits>) -> Result<()> {
        self.zoned |= cells.zones.iter().any(Option::is_some);
        if cells.kind != Type::Decimal {
            return Ok(());
        }
        for at in 0..cells.present.len() {
            if let Value::Decimal(text) = cells.get(at) {
                let (_, whole, mut fraction) = decimal_parts(text)?;
                if let Some(digits) = digits {
                    digits.check(text)?;
                    fraction = fraction.trim_end_matches('0');
                }
                self.whole = self.whole.max(whole.len() as u32);
                self.scale = self.scale.max(fraction.len() as u32);
            }
        }
        Ok(())
    }
}

/// The sign, the digits before the point without leading zeros, and those after it.
pub fn decimal_parts(text: &str) -> Result<(&str, &str, &str)> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !digits.all(|byte| byte.is_ascii_digit()) {
        return Err(refusal("a decimal column was given other text").with_value(text));
    }
    Ok((sign, whole.trim_start_matches('0'), fraction))
}

/// Gives the tables and the note.
pub fn parse(text: &str) -> Result<(Vec<Entry>, Option<String>)> {
    let damaged = |cause: String| {
        refusal(format!(
            "the output's catalog of tables is damaged: {cause}"
        ))
    };
    let catalog: Catalog<Option<serde_json::Value>> =
        serde_json::from_str(text).map_err(|cause| damaged(cause.to_string()))?;
    if catalog.version > VERSION {
        return Err(refusal(format!(
            "the output was written in format version {}, and this xsm knows version {VERSION}; \
             use a newer xsm",
            catalog.version
        )));
    }
    let entries: Vec<Entry> = serde_json::from_value(catalog.tables.unwrap_or_default())
        .map_err(|cause| damaged(cause.to_string()))?;
    match (entries.iter()).find(|entry| entry.extents.len() != entry.table.columns.len()) {
        Some(entry) => Err(damaged(format!("see table {:?}", entry.table.name))),
        None => Ok((entries, catalog.note)),
    }
}

pub fn print<'a>(entries: impl Iterator<Item = &'a Entry>, note: Option<String>) -> Result<String> {
    let catalog = Catalog {
        version: VERSION,
        tables: Vec::from_iter(entries),
        note,
    };
    Ok(serde_json::to_string(&catalog).map_err(std::io::Error::from)?)
}
