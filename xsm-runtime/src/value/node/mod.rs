//! Nodes: the ones held from the input, and the ones that a query constructs or loads.
//!
//! A [`Node`] is a position in a shared, immutable [`Tree`]. A tree is a flat list of records in
//! document order, so a subtree is a range and nothing here recurses.

mod axis;
mod extras;
mod input;
mod pack;
mod picked;
mod tables;
mod test;
mod tree;

use crate::value::{nil, says_nil};
use crate::xml::XSI_NAMESPACE;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

pub use axis::{Axis, first_of_step, in_document_order, last_of_step, step};
pub use picked::{children_with_number, children_with_text};
pub use test::{NodeKind, NodeTest};
pub(crate) use tree::{Draft, IdRole, Mark, Name, Origin, Tree};
use tree::{NONE, Record};

use super::{Atomic, QName, Text};

/// In the order within a tag, attributes come after so many places for namespace nodes.
const MOST_NAMESPACES: usize = 1 << 24;

/// A node. It equals only itself, and is ordered in document order.
#[derive(Clone)]
pub struct Node {
    tree: Arc<Tree>,
    index: usize,
}

/// What a walk through a subtree meets, in document order.
pub(crate) enum Visit {
    /// Any node but an attribute of a visited element.
    Enter(Node),
    /// The end of an element.
    Leave,
}

impl Node {
    pub(crate) fn new(tree: Arc<Tree>, index: usize) -> Self {
        Self { tree, index }
    }

    /// A new node without a parent or children.
    pub(crate) fn leaf(kind: NodeKind, name: Option<&QName>, value: &str) -> Self {
        let mut draft = Draft::default();
        match kind {
            NodeKind::Text => draft.text(0).push_str(value),
            _ => {
                draft.leaf(kind, name.map(Name::from), value, 0);
            }
        }
        Self::new(draft.into_tree(Origin::constructed()), 0)
    }

    #[inline]
    fn record(&self) -> &Record {
        &self.tree.records[self.index]
    }

    #[inline]
    fn at(&self, index: usize) -> Self {
        Self::new(Arc::clone(&self.tree), index)
    }

    /// Which of the seven kinds it is.
    #[inline]
    #[must_use]
    pub fn kind(&self) -> NodeKind {
        self.record().kind
    }

    /// The name of an element or attribute, an instruction's target, or a namespace's prefix.
    #[inline]
    #[must_use]
    pub fn name(&self) -> Option<&QName> {
        self.tree.name(self.index)
    }

    /// The local part of its name, or `""`.
    #[inline]
    #[must_use]
    pub fn local_name(&self) -> &str {
        self.name().map_or("", |name| &name.local)
    }

    /// Its text, or for an element or document that of all the text nodes below it.
    #[inline]
    #[must_use]
    pub fn string_value(&self) -> &str {
        self.tree.value(self.index)
    }

    /// The result of atomizing it.
    #[must_use]
    pub fn typed_value(&self) -> Atomic {
        let text = self.string_value();
        let is_nil = text.is_empty() && self.attribute(XSI_NAMESPACE, "nil").is_some_and(says_nil);
        self.kind().typed_value(if is_nil { nil() } else { text })
    }

    /// The element or document that it belongs to.
    #[must_use]
    pub fn parent(&self) -> Option<Self> {
        let parent = self.record().parent;
        match parent {
            NONE => self.owner().map(|owner| owner.0.clone()),
            _ => Some(self.at(parent)),
        }
    }

    /// The node itself, then its ancestors from the nearest.
    pub fn ancestors_or_self(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Its outermost ancestor, or itself.
    #[must_use]
    pub fn root(&self) -> Self {
        match self.owner() {
            Some((element, _)) => element.root(),
            None => self.at(self.tree.root(self.index)),
        }
    }

    /// Its attributes, in the order written.
    pub fn attributes(&self) -> impl Iterator<Item = Self> {
        self.tree.attributes(self.index).map(|index| self.at(index))
    }

    /// The value of one of its attributes.
    #[must_use]
    pub fn attribute(&self, namespace: &str, local: &str) -> Option<&str> {
        let is_wanted = |name: &QName| name.local == local && name.namespace == namespace;
        let mut attributes = self.tree.attributes(self.index);
        let index = attributes.find(|&index| self.tree.name(index).is_some_and(is_wanted))?;
        Some(self.tree.value(index))
    }

    /// Its children, in document order.
    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.tree.children(self.index).map(|index| self.at(index))
    }

    /// Whether it passes a node test.
    #[inline]
    #[must_use]
    pub fn matches(&self, test: &NodeTest) -> bool {
        self.tree.matches(self.index, test)
    }

    /// The prefixes and URIs in scope for an element, outermost first, without `xml`.
    #[must_use]
    pub fn namespaces_in_scope(&self) -> Vec<(&str, &str)> {
        let mut bindings = self.tree.bindings(self.record().scope, NONE);
        bindings.retain(|(_, uri)| !uri.is_empty());
        bindings
    }

    /// The bindings that a copy of an element needs: all for the root of the copy, and below it
    /// those that differ from the parent's. An empty URI undeclares the default.
    pub(crate) fn namespaces_to_copy(&self, is_root: bool) -> Vec<(&str, &str)> {
        if is_root {
            return self.namespaces_in_scope();
        }
        let record = self.record();
        let parent = self.tree.records.get(record.parent);
        let inherited = parent.map_or(NONE, |parent| parent.scope);
        self.tree.bindings(record.scope, inherited)
    }

    pub(crate) fn is_from_input(&self) -> bool {
        self.tree.origin == Origin::INPUT
    }

    pub(crate) fn is_sealed(&self) -> bool {
        self.record().is_sealed
    }

    /// The address of the file that its tree was read from.
    #[must_use]
    pub fn source_uri(&self) -> Option<&Text> {
        let (uris, root) = (&self.tree.uris, self.tree.root(self.index));
        Some(&uris[uris.binary_search_by_key(&root, |it| it.0).ok()?].1)
    }

    /// Where the tag of an element or attribute of the input starts, if the scanner has kept that.
    pub(crate) fn tag_start(&self) -> Option<crate::scan::TagStart> {
        let element = match self.kind() {
            NodeKind::Attribute => self.record().parent,
            _ => self.index,
        };
        let starts = &self.tree.tag_starts;
        Some(starts[starts.binary_search_by_key(&element, |it| it.0).ok()?].1)
    }

    /// Walks over the node and everything below it.
    pub(crate) fn walk(&self) -> impl Iterator<Item = Visit> {
        let (mut next, end) = (self.index, self.record().end);
        let mut open_ends = Vec::new();
        std::iter::from_fn(move || {
            if open_ends.pop_if(|&mut open_end| open_end == next).is_some() {
                return Some(Visit::Leave);
            }
            let node = (next < end).then(|| self.at(next))?;
            if node.kind() == NodeKind::Element {
                open_ends.push(node.record().end);
            }
            next = self.tree.attributes(next).end;
            Some(Visit::Enter(node))
        })
    }

    /// The tree, the place in it, and for an attribute the place in its tag.
    ///
    /// Trees held from the input all count as one, since two of them may hold the same node.
    #[inline]
    pub(crate) fn identity(&self) -> (u64, u64, usize) {
        let record = self.record();
        let tree = self.tree.origin.0;
        match record.kind {
            NodeKind::Namespace if let Some((element, number)) = self.owner() => {
                let (tree, place, _) = element.identity();
                (tree, place, *number)
            }
            _ if !self.is_from_input() => (tree, self.index as u64, 0),
            NodeKind::Attribute => {
                let number = self.index.wrapping_sub(record.parent);
                (tree, record.ordinal, number.wrapping_add(MOST_NAMESPACES))
            }
            _ => (tree, record.ordinal, 0),
        }
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl std::hash::Hash for Node {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let local = self.local_name();
        write!(f, "{}({local}) {:?}", self.kind(), self.string_value())
    }
}
