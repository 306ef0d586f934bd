//! What the scanner knows between two tokens.

use crate::xml::XML_NAMESPACE;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;

use super::ancestor::Element;
use super::dtd::Dtd;

/// Everything about the tokens so far that bears on reading the rest.
///
/// Two scanners with equal states, encodings and options read the same bytes alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub(super) phase: Phase,
    pub(super) is_standalone: bool,
    pub(super) dtd: Option<Arc<Dtd>>,
    /// While a tape is being filled, those opened on it are not here yet.
    pub(super) open: Vec<OpenElement>,
    pub(super) namespaces: Namespaces,
    /// Whether a text node has begun and not ended.
    pub(super) in_text: bool,
    pub(super) in_cdata: bool,
    /// How many `]`, up to two, end the markup of the unfinished text node.
    pub(super) brackets: usize,
}

impl State {
    /// How many elements are open.
    #[must_use]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The current document's DTD.
    #[must_use]
    pub fn dtd(&self) -> Option<&Dtd> {
        self.dtd.as_deref()
    }
}

/// How far a document has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// DocumentStart is still to be written.
    #[default]
    Before,
    /// At the first byte, where the XML declaration belongs.
    Start,
    /// After nothing but white space.
    Blanks,
    Prolog,
    /// Inside the root, or after the first start tag of a fragment.
    Content,
    Epilog,
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct OpenElement {
    pub name: SmolStr,
    pub declares: bool,
    /// The whole start tag, when ancestors are kept.
    pub element: Option<Arc<Element>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Declaration {
    pub prefix: SmolStr,
    pub namespace: SmolStr,
    /// A hash of the namespace, so that long ones need not be compared at each use.
    pub fingerprint: u64,
    /// The declaration of the same prefix that this one hides.
    shadowed: Option<usize>,
}

impl Declaration {
    fn new(prefix: SmolStr, namespace: SmolStr, shadowed: Option<usize>) -> Self {
        let fingerprint = foldhash::fast::FixedState::default().hash_one(&namespace);
        Self {
            prefix,
            namespace,
            fingerprint,
            shadowed,
        }
    }
}

/// The namespace declarations in scope. The first two are the empty default and `xml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Namespaces {
    pub stack: Vec<Declaration>,
    /// The height of the stack before each open element that declares something.
    marks: Vec<usize>,
    /// Without the first two, so that a document with no declaration builds no table.
    nearest: HashMap<SmolStr, usize>,
}

impl Default for Namespaces {
    fn default() -> Self {
        let built_in = [("", ""), ("xml", XML_NAMESPACE)].map(|(prefix, namespace)| {
            Declaration::new(
                SmolStr::new_static(prefix),
                SmolStr::new_static(namespace),
                None,
            )
        });
        Self {
            stack: built_in.into(),
            marks: Vec::new(),
            nearest: HashMap::default(),
        }
    }
}

impl Namespaces {
    /// Begins the declarations of an element.
    pub fn enter(&mut self) {
        self.marks.push(self.stack.len());
    }

    pub fn declare(&mut self, prefix: &str, namespace: impl Into<SmolStr>) {
        let prefix = SmolStr::new(prefix);
        let shadowed = self.nearest.insert(prefix.clone(), self.stack.len());
        self.stack
            .push(Declaration::new(prefix, namespace.into(), shadowed));
    }

    /// Drops the declarations since the last [`enter`](Self::enter).
    pub fn leave(&mut self) {
        let mark = self.marks.pop().unwrap_or(self.stack.len());
        for declaration in self.stack.drain(mark..).rev() {
            match declaration.shadowed {
                Some(shadowed) => self.nearest.insert(declaration.prefix, shadowed),
                None => self.nearest.remove(&declaration.prefix),
            };
        }
    }

    /// Where on the stack the nearest declaration of `prefix` is.
    #[inline]
    pub fn find(&self, prefix: &str) -> Option<usize> {
        let built_in = || match prefix {
            "" => Some(0),
            "xml" => Some(1),
            _ => None,
        };
        self.nearest.get(prefix).copied().or_else(built_in)
    }
}
