//! Names as numbers.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use smol_str::SmolStr;

use crate::scan::leading_name;
use crate::xml::{XML_NAMESPACE, XSD_NAMESPACE, XSI_NAMESPACE};

/// A namespace or a local name.
pub type Symbol = u32;

pub(in crate::scan) const NO_NAMESPACE: Symbol = 0;
pub(super) const XSD: Symbol = 1;
pub(in crate::scan) const XSI: Symbol = 2;
pub(super) const XML: Symbol = 3;
/// Any text that the schema does not mention.
const FOREIGN: Symbol = Symbol::MAX;

/// An expanded name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// That of the empty string for none.
    pub namespace: Symbol,
    /// The name without its prefix.
    pub local: Symbol,
}

/// The text of each [`Symbol`].
#[derive(Debug)]
pub struct Symbols(IndexSet<SmolStr, RandomState>);

impl Default for Symbols {
    fn default() -> Self {
        let known = ["", XSD_NAMESPACE, XSI_NAMESPACE, XML_NAMESPACE];
        Self(known.into_iter().map(SmolStr::new_static).collect())
    }
}

impl Symbols {
    pub(super) fn add(&mut self, text: &str) -> Symbol {
        match self.0.get_index_of(text) {
            Some(index) => index as Symbol,
            None => self.0.insert_full(text.into()).0 as Symbol,
        }
    }

    pub(in crate::scan) fn find(&self, text: &str) -> Symbol {
        self.0.get_index_of(text).map_or(FOREIGN, |it| it as Symbol)
    }

    /// What a symbol stands for.
    #[must_use]
    pub fn text(&self, symbol: Symbol) -> &str {
        self.0.get_index(symbol as usize).map_or("", |text| text)
    }

    /// A namespace as messages give it.
    pub(in crate::scan) fn place(&self, namespace: Symbol) -> String {
        shown_namespace(self.text(namespace))
    }
}

pub(in crate::scan) fn shown_namespace(namespace: &str) -> String {
    match namespace {
        "" => "no namespace".to_owned(),
        _ => format!("the namespace {namespace:?}"),
    }
}

pub(super) fn is_ncname(text: &str) -> bool {
    !text.is_empty() && leading_name(text).len() == text.len() && !text.contains(':')
}

/// The prefix, which may be empty, and the local part of a qualified name.
pub(in crate::scan) fn split_qname(text: &str) -> Option<(&str, &str)> {
    match text.split_once(':') {
        Some((prefix, local)) => (is_ncname(prefix) && is_ncname(local)).then_some((prefix, local)),
        None => is_ncname(text).then_some(("", text)),
    }
}
