//! What a DTD or an XSD says of the input.
//!
//! Every answer errs on the side of "it can": a valid document never contradicts one.

mod check;
mod dtd;
mod embed;
mod model;
mod order;
mod outline;
mod select;
mod xsd;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xsm_runtime::scan::validate::{Catalog, Grammar, XsdFile};
use xsm_runtime::scan::{Options, Tier};

use self::model::Model;
pub use self::order::Order;
pub use self::outline::{Child, Contents, Named, Values};
pub use self::select::Selection;
pub use self::xsd::locate;
use crate::{QueryError, Span};

/// The code of an error in a schema.
const BAD_SCHEMA: &str = "XQST0059";

/// A DTD or an XSD, with all that it includes.
#[derive(Debug)]
pub struct Schema {
    model: Model,
    files: Vec<PathBuf>,
    /// What generated code carries of an XSD.
    documents: Vec<XsdFile>,
    grammar: Grammar,
    namespaces: Vec<String>,
    unmet_imports: Vec<String>,
}

impl Schema {
    /// Reads a schema, and the local files that it refers to.
    ///
    /// An error has no place in the query. Its message names the file and the line.
    pub fn load(path: &Path) -> Result<Self, QueryError> {
        // Vector code is slow in an unoptimized macro.
        let schema = Self::read(&[path.to_owned()], &Arc::default(), Tier::GENERAL)?;
        // A macro has no way to warn.
        match schema.unmet_imports.first() {
            Some(message) => Err(bad_schema(message)),
            None => Ok(schema),
        }
    }

    /// The same with a catalog, for a DTD or for an XSD that may have several main files.
    ///
    /// It does without [imports that are missing and unused](Self::unmet_imports).
    pub fn load_all(paths: &[PathBuf], catalog: &Arc<Catalog>) -> Result<Self, QueryError> {
        Self::read(paths, catalog, Tier::fastest())
    }

    fn read(paths: &[PathBuf], catalog: &Arc<Catalog>, tier: Tier) -> Result<Self, QueryError> {
        let path = paths
            .first()
            .ok_or_else(|| bad_schema("no schema is given"))?;
        let head = head_of(path).map_err(|cause| {
            bad_schema(format!(
                "cannot read the schema {}: {cause}",
                path.display()
            ))
        })?;
        if is_xml(&head) {
            xsd::load(paths, catalog, tier)
        } else {
            dtd::load(path, &Options::new().catalog(catalog.clone()))
        }
    }

    /// Every file that was read, the main one first.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether one of its files is for this namespace.
    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.iter().any(|it| it == namespace)
    }

    /// What is wrong with each import that leads to no file, though nothing refers to what it has.
    pub fn unmet_imports(&self) -> &[String] {
        &self.unmet_imports
    }
}

/// The start of a file, in which ASCII reads as itself even if the file is UTF-16.
fn head_of(path: &Path) -> std::io::Result<String> {
    const LENGTH: u64 = 1 << 20;
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(LENGTH)
        .read_to_end(&mut bytes)?;
    bytes.retain(|&byte| byte != 0 && byte.is_ascii());
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether the first markup, past comments and instructions, is a tag or a DOCTYPE.
fn is_xml(mut text: &str) -> bool {
    loop {
        text = text.trim_ascii_start();
        let closing = match text.as_bytes() {
            [b'<', b'?', ..] => "?>",
            [b'<', b'!', b'-', b'-', ..] => "-->",
            [b'<', b'!', ..] => return text.starts_with("<!DOCTYPE"),
            other => return other.starts_with(b"<"),
        };
        text = text.split_once(closing).map_or("", |(_, rest)| rest);
    }
}

fn bad_schema(message: impl Into<String>) -> QueryError {
    QueryError::new(BAD_SCHEMA, Span::default(), message)
}

/// A fault that the scanner found in `file`, or in a file that it refers to.
fn unreadable(error: xsm_runtime::Error, file: &Path) -> QueryError {
    let name = file.display().to_string();
    let error = error.with_input_name(&name);
    let place = error.input_place().map_or(name, ToString::to_string);
    // The scanner's advice on reading a damaged input does not apply to a schema.
    let message = error.message();
    let fault = message
        .rsplit_once(" (--lenient ")
        .map_or(message, |it| it.0);
    let value = error.value().map(|value| format!(": {value:?}"));
    bad_schema(format!("{place}: {fault}{}", value.unwrap_or_default()))
}
