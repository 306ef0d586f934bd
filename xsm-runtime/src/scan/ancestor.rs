//! Open elements, whether their start tags are on the current tape or an earlier one.

use std::borrow::Cow;
use std::sync::OnceLock;

use smol_str::SmolStr;

use super::tape::{Attribute, Tape};
use super::token::TagStart;

/// A start tag that outlives its tape.
#[derive(Debug)]
pub(super) struct Element {
    prefix: SmolStr,
    local: SmolStr,
    namespace: SmolStr,
    declared: Vec<(SmolStr, SmolStr)>,
    attributes: Vec<KeptAttribute>,
    pub ordinal: u64,
    /// Set once its tape is sealed, if the scanner keeps these.
    pub start: OnceLock<TagStart>,
}

#[derive(Debug, PartialEq, Eq)]
struct KeptAttribute {
    prefix: SmolStr,
    local: SmolStr,
    namespace: SmolStr,
    value: SmolStr,
    is_id: bool,
    is_idref: bool,
}

impl Element {
    pub fn new(tape: &Tape, open: usize) -> Self {
        let (prefix, local) = tape.split_name(open);
        let declared = tape.declared_namespaces(open);
        let attributes = tape.attributes(open).map(|attribute| KeptAttribute {
            prefix: attribute.prefix.into(),
            local: attribute.local.into(),
            namespace: attribute.namespace.into(),
            value: attribute.value.into(),
            is_id: attribute.is_id,
            is_idref: attribute.is_idref,
        });
        Self {
            prefix: prefix.into(),
            local: local.into(),
            namespace: tape.namespace(open).into(),
            declared: declared
                .map(|(prefix, namespace)| (prefix.into(), namespace.into()))
                .collect(),
            attributes: attributes.collect(),
            ordinal: tape.ordinal(open),
            start: OnceLock::new(),
        }
    }
}

/// Ordinals depend on how the input was cut, so they are not compared.
impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        (&self.prefix, &self.local, &self.declared, &self.attributes)
            == (
                &other.prefix,
                &other.local,
                &other.declared,
                &other.attributes,
            )
    }
}

impl Eq for Element {}

/// An element that is open around a token.
#[derive(Clone, Copy, Debug)]
pub struct Ancestor<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Tape(&'a Tape, usize),
    Kept(&'a Element),
}

impl<'a> Ancestor<'a> {
    pub(super) fn on_tape(tape: &'a Tape, open: usize) -> Self {
        Self(Source::Tape(tape, open))
    }

    pub(super) fn kept(element: &'a Element) -> Self {
        Self(Source::Kept(element))
    }

    /// Its prefix, which may be empty, and its local name.
    #[must_use]
    pub fn split_name(self) -> (&'a str, &'a str) {
        match self.0 {
            Source::Tape(tape, open) => tape.split_name(open),
            Source::Kept(element) => (&element.prefix, &element.local),
        }
    }

    /// Its namespace. Empty for none.
    #[must_use]
    pub fn namespace(self) -> &'a str {
        match self.0 {
            Source::Tape(tape, open) => tape.namespace(open),
            Source::Kept(element) => &element.namespace,
        }
    }

    /// The [`Tape::ordinal`] of its Open.
    #[must_use]
    pub fn ordinal(self) -> u64 {
        match self.0 {
            Source::Tape(tape, open) => tape.ordinal(open),
            Source::Kept(element) => element.ordinal,
        }
    }

    /// The [`Tape::tag_start`] of its Open.
    #[must_use]
    pub fn tag_start(self) -> Option<TagStart> {
        match self.0 {
            Source::Tape(tape, open) => tape.tag_start(open),
            Source::Kept(element) => element.start.get().copied(),
        }
    }

    /// The prefixes and namespaces that its tag declares.
    pub fn declared_namespaces(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (on_tape, kept) = match self.0 {
            Source::Tape(tape, open) => (Some(tape.declared_namespaces(open)), &[][..]),
            Source::Kept(element) => (None, &element.declared[..]),
        };
        let kept = kept
            .iter()
            .map(|(prefix, namespace)| (&**prefix, &**namespace));
        on_tape.into_iter().flatten().chain(kept)
    }

    /// Its attributes.
    pub fn attributes(self) -> impl Iterator<Item = Attribute<'a>> {
        let (on_tape, kept) = match self.0 {
            Source::Tape(tape, open) => (Some(tape.attributes(open)), &[][..]),
            Source::Kept(element) => (None, &element.attributes[..]),
        };
        let kept = kept.iter().map(|attribute| Attribute {
            prefix: &attribute.prefix,
            local: &attribute.local,
            namespace: &attribute.namespace,
            value: Cow::Borrowed(&attribute.value),
            is_id: attribute.is_id,
            is_idref: attribute.is_idref,
        });
        on_tape.into_iter().flatten().chain(kept)
    }
}
