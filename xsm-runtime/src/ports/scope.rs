//! The namespaces in scope while elements are constructed.
//!
//! Every binding that an element uses is recorded at that element's depth, declared there or not.
//! So conflicts are found by looking at one element alone, and a fragment, which cannot see the
//! elements around it, decides them as the final writer would.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use smol_str::format_smolstr;

use crate::value::{Dialect, QName, Text};
use crate::xml::XML_NAMESPACE;
use crate::{Error, Result};

/// How many invented prefixes of one element are numbered from 0.
const COUNTED_PREFIXES: u32 = 10;

/// The outermost bindings are searched in turn, since most documents have no more.
const UNHASHED: usize = 8;

/// What it takes to have a binding in scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Nothing,
    Declaration,
    /// It depends on the elements around the fragment.
    Unknown,
}

#[derive(Clone, PartialEq)]
struct Binding {
    prefix: Text,
    /// Where its URI starts in `Scope::uris`. It runs to the next binding's.
    start: usize,
    depth: usize,
    shadowed: Option<usize>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Scope {
    bindings: Vec<Binding>,
    uris: String,
    /// The innermost binding of each prefix but the empty one, unless that is among the [`UNHASHED`].
    innermost: HashMap<Text, usize>,
    default: Option<usize>,
    /// Whether there may be bindings outside those recorded.
    is_partial: bool,
    /// Whether one of those may be a default namespace.
    inherits_default: bool,
    may_have_default: bool,
}

impl Scope {
    pub fn partial(inherits_default: bool) -> Self {
        Self {
            is_partial: true,
            inherits_default,
            may_have_default: inherits_default,
            ..Self::default()
        }
    }

    /// Whether an unprefixed name might be in a namespace.
    #[inline]
    pub fn may_have_default(&self) -> bool {
        self.may_have_default
    }

    pub fn held_bytes(&self) -> usize {
        size_of_val(&*self.bindings) + self.uris.len()
    }

    fn uri(&self, index: usize) -> &str {
        let end = self
            .bindings
            .get(index + 1)
            .map_or(self.uris.len(), |next| next.start);
        &self.uris[self.bindings[index].start..end]
    }

    #[inline]
    fn find(&self, prefix: &str) -> Option<usize> {
        if prefix.is_empty() {
            return self.default;
        }
        if self.bindings.len() > UNHASHED
            && let Some(&index) = self.innermost.get(prefix)
        {
            return Some(index);
        }
        // Prefixes are too short for a call of `memcmp`.
        let mut first = self.bindings.iter().take(UNHASHED);
        first
            .rposition(|it| it.prefix.len() == prefix.len() && it.prefix.bytes().eq(prefix.bytes()))
    }

    /// The URI that the element at this depth itself gives a prefix.
    pub fn own(&self, prefix: &str, depth: usize) -> Option<&str> {
        if prefix == "xml" {
            return Some(XML_NAMESPACE);
        }
        let index = self.find(prefix)?;
        let uri = (self.bindings[index].depth == depth).then(|| self.uri(index));
        // A prefix that the element only refuses to inherit is still free.
        uri.filter(|uri| prefix.is_empty() || !uri.is_empty())
    }

    pub fn need(&self, prefix: &str, uri: &str) -> Need {
        match self.find(prefix) {
            Some(index) if self.uri(index) == uri => Need::Nothing,
            None if self.is_partial && (self.inherits_default || !prefix.is_empty()) => {
                Need::Unknown
            }
            None if uri.is_empty() => Need::Nothing,
            _ => Need::Declaration,
        }
    }

    /// Binds a prefix for the element at this depth, unless that element has bound it already.
    pub fn bind(&mut self, prefix: &str, uri: &str, depth: usize) -> Need {
        if self.own(prefix, depth).is_some() {
            return Need::Nothing;
        }
        let need = self.need(prefix, uri);
        let prefix = Text::new(prefix);
        self.bindings.push(Binding {
            prefix: prefix.clone(),
            start: self.uris.len(),
            depth,
            shadowed: self.find(&prefix),
        });
        self.uris.push_str(uri);
        self.point(prefix, Some(self.bindings.len() - 1));
        need
    }

    fn point(&mut self, prefix: Text, index: Option<usize>) {
        if prefix.is_empty() {
            self.default = index;
            self.may_have_default =
                index.map_or(self.inherits_default, |index| !self.uri(index).is_empty());
        } else if let Some(index) = index.filter(|&it| it >= UNHASHED) {
            self.innermost.insert(prefix, index);
        } else if !self.innermost.is_empty() {
            self.innermost.remove(&prefix);
        }
    }

    /// Forgets the bindings of the elements at this depth and deeper.
    #[inline]
    pub fn leave(&mut self, depth: usize) {
        while self
            .bindings
            .last()
            .is_some_and(|binding| binding.depth >= depth)
        {
            self.pop();
        }
    }

    fn pop(&mut self) {
        if let Some(binding) = self.bindings.pop() {
            self.uris.truncate(binding.start);
            self.point(binding.prefix, binding.shadowed);
        }
    }

    /// Takes on the bindings of a fragment's open elements, whose depths rise by `shift`.
    pub fn extend(&mut self, inner: &Self, shift: usize) {
        for (index, binding) in inner.bindings.iter().enumerate() {
            self.bind(&binding.prefix, inner.uri(index), binding.depth + shift);
        }
    }

    /// A prefix for an attribute in a namespace: its own, unless the element uses that otherwise.
    pub fn attribute_prefix(&self, name: &QName, depth: usize) -> Text {
        if name.namespace == XML_NAMESPACE {
            return Text::new_static("xml");
        }
        let mut prefix = name.prefix.clone();
        let mut tries = 0;
        while prefix.is_empty()
            || self
                .own(&prefix, depth)
                .is_some_and(|uri| name.namespace != uri)
        {
            // Counting on would be quadratic in the number of an element's attributes.
            prefix = match tries {
                0..COUNTED_PREFIXES => format_smolstr!("ns{tries}").into(),
                _ => format_smolstr!(
                    "ns{:x}",
                    FixedState::default().hash_one((&name.namespace, tries))
                )
                .into(),
            };
            tries += 1;
        }
        prefix
    }

    /// Checks that a namespace node does not contradict its element.
    /// Says whether to bind it: one that undeclares the default gives way to the element's name.
    pub fn check_namespace_node(
        &self,
        prefix: &str,
        uri: &str,
        depth: usize,
        is_prefixed: bool,
    ) -> Result<bool> {
        if uri.is_empty() {
            return Ok(self.own(prefix, depth).is_none());
        }
        let implied = (prefix.is_empty() && !is_prefixed).then_some("");
        if self
            .own(prefix, depth)
            .or(implied)
            .is_some_and(|own| own != uri)
        {
            let message = "an element binds one prefix to two namespaces";
            let is_unnamed = prefix.is_empty() && self.own(prefix, depth).is_none_or(str::is_empty);
            let code = Dialect::code("XQDY0102", if is_unnamed { "XTDE0440" } else { "XTDE0430" });
            return Err(Error::dynamic(code, message).with_value(prefix));
        }
        Ok(true)
    }
}
