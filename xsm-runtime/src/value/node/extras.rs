//! What only some trees have, mostly those of a stylesheet.

use std::ops::Range;
use std::sync::Arc;

use super::Node;
#[cfg(feature = "xslt")]
use super::{Draft, Name, NodeKind, Origin};
use crate::scan::dtd::Dtd;
#[cfg(feature = "xslt")]
use crate::value::QName;
use crate::value::Text;

#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// For the one node of a step on the namespace axis: its element, and its number there from 1.
    pub owner: Option<(Node, usize)>,
    /// The parts of the text that are written without escaping, in order.
    pub raw: Vec<Range<usize>>,
    /// The base URI of its root, if it was constructed.
    pub base_uri: Option<Text>,
    pub dtd: Option<Arc<Dtd>>,
}

impl Node {
    #[inline]
    pub(crate) fn extras(&self) -> Option<&Extras> {
        self.tree.extras.as_deref()
    }

    /// The element, if this is one of its namespace nodes.
    #[inline]
    pub(super) fn owner(&self) -> Option<&(Node, usize)> {
        self.extras()?.owner.as_ref()
    }

    /// The same node in a copy of its tree, whose root has this base URI.
    pub(crate) fn with_base_uri(&self, uri: Text) -> Self {
        let mut tree = super::Tree::clone(&self.tree);
        tree.extras.get_or_insert_default().base_uri = Some(uri);
        Self::new(tree.shared(), self.index)
    }

    /// The parts of a text node, each with whether it is written without escaping. `None` if none is.
    #[inline]
    pub(crate) fn raw_parts(&self) -> Option<Vec<(&str, bool)>> {
        let raw = &self.extras().filter(|it| !it.raw.is_empty())?.raw;
        let Range { mut start, end } = self.record().value.clone();
        let within = raw[raw.partition_point(|it| it.end <= start)..].iter();
        let mut parts = Vec::new();
        for part in within.take_while(|it| it.start < end) {
            parts.push((&self.tree.text[start..part.start], false));
            parts.push((&self.tree.text[part.clone()], true));
            start = part.end;
        }
        parts.push((&self.tree.text[start..end], false));
        parts.retain(|part| !part.0.is_empty());
        Some(parts)
    }
}

#[cfg(feature = "xslt")]
impl Node {
    /// One of this element's namespace nodes.
    pub(crate) fn namespace_node(&self, number: usize, prefix: &str, uri: &str) -> Self {
        let mut draft = Draft::default();
        let name = (!prefix.is_empty()).then(|| QName::new("", "", prefix));
        draft.leaf(NodeKind::Namespace, name.as_ref().map(Name::from), uri, 0);
        draft.extras().owner = Some((self.clone(), number));
        Self::new(draft.into_tree(Origin::constructed()), 0)
    }

    /// A new text node that is written without escaping.
    pub(crate) fn raw_text(text: &str) -> Self {
        let mut draft = Draft::default();
        draft.text(0).push_str(text);
        if !text.is_empty() {
            draft.mark_raw(text.len());
        }
        Self::new(draft.into_tree(Origin::constructed()), 0)
    }

    /// Its place in its tree, which [`Self::in_same_tree`] takes.
    pub(crate) fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn in_same_tree(&self, index: usize) -> Self {
        self.at(index)
    }

    /// The place in its tree after all that lies within it.
    pub(crate) fn end_index(&self) -> usize {
        self.record().end
    }
}
