//! Results to bytes or rows, and constructed nodes to trees.
//!
//! A machine writes to its [`Ports`]: markup to a [`Writer`], and rows to a [`RowTarget`].
//!
//! A [`Writer`] turns constructors and copies straight into XML. Only the top level of the result
//! depends on the output method: there the writer either hands each item to a `Serializer`, or, when
//! it is a fragment, logs it for the writer that it will be appended to.

mod adaptive;
mod builder;
mod bundle;
mod csv;
mod delivery;
mod encoded;
mod escape;

mod fork;
mod fragment;
mod html;
mod json;
mod layout;
mod log;
mod mark;
mod nodes;
mod output;
mod placement;
mod record;
mod rows;
mod scope;
mod serialization;
mod span;
mod tag;
mod tags;
pub mod typed;
mod writer;

pub use crate::value::Field;
pub use builder::TreeBuilder;
pub use bundle::{Match, Ports};
pub use csv::is_formula;
pub use encoded::json_string;
pub use escape::{escaped_attribute, escaped_text};

pub use fragment::Fragment;
pub(crate) use mark::Mark;
pub use placement::{ARRAY_MARK, ARRAYS_MARK, NESTED_MARK, Namespaces, Placement};
pub use rows::{RowPorts, RowTarget, fields_of};
pub use serialization::{Method, Serialization};
pub use writer::Writer;

use crate::value::{Dialect, Item, QName, Sequence, Sink};
use crate::{Error, Result};

/// Takes element constructors, and items as their content.
pub trait Content: Sink {
    /// Opens an element that has these prefixes and URIs in scope. Each prefix is given once.
    /// One with an empty URI is not inherited.
    fn start_element(&mut self, name: &QName, namespaces: &[(&str, &str)]) -> Result<()>;

    /// Adds a direct attribute, whose name differs from those before it.
    fn attribute(&mut self, name: &QName, value: &str) -> Result<()>;

    /// Adds what `text { text }` makes, without making it where that can be spared.
    fn text_node(&mut self, text: &str) -> Result<()>;

    /// The same for an attribute, whose name has been checked.
    fn attribute_node(&mut self, name: &QName, value: &str) -> Result<()>;

    /// Ends one part of the content: the next atomic value gets no space before it.
    fn boundary(&mut self);

    /// Closes the element that [`Self::start_element`] opened last.
    fn end_element(&mut self) -> Result<()>;
}

/// A whole sequence as text.
pub fn serialize(items: &Sequence, options: &Serialization) -> Result<String> {
    Ok(String::from_utf8(encoded(items, options)?)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// The same as the bytes of a file.
pub(crate) fn encoded(items: &Sequence, options: &Serialization) -> Result<Vec<u8>> {
    let mut writer = Writer::new(options);
    writer.items(items)?;
    writer.end_document()?;
    let mut bytes = Vec::new();
    writer.write_ready(&mut bytes)?;
    Ok(bytes)
}

#[cold]
fn after_content(name: impl ToString) -> Error {
    let message = "an attribute or namespace must come before the other content of its element";
    Error::dynamic(Dialect::code("XQTY0024", "XTDE0410"), message).with_value(name.to_string())
}

#[cold]
fn duplicate_attribute(name: &QName) -> Error {
    Error::dynamic("XQDY0025", "an element has two attributes of one name")
        .with_value(name.to_string())
}

#[cold]
fn not_content(item: &Item) -> Error {
    let message = format!("{} cannot be the content of a node", item.type_name());
    Error::dynamic(Dialect::code("XQTY0105", "XTDE0450"), message)
}
