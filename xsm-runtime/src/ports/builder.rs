//! Constructors as trees.

use foldhash::HashSet;

use super::scope::{Need, Scope};
use super::{Content, after_content, duplicate_attribute, not_content};
use crate::value::budget::Charge;
use crate::value::{
    Dialect, Draft, Item, Name, Node, NodeKind, Origin, QName, Sequence, SequenceBuilder, Sink,
    Text, Visit, with_stack,
};
use crate::{Error, Result};

/// Builds the nodes that constructors make. Items outside any constructor pass through.
#[derive(Default)]
pub struct TreeBuilder {
    finished: SequenceBuilder,
    /// For the draft.
    charge: Charge,
    draft: Draft,
    scope: Scope,
    /// The element that still takes attributes: whether its name has a prefix.
    open_tag: Option<bool>,
    attribute_names: HashSet<(Text, Text)>,
    follows_atomic: bool,
    is_document: bool,
    /// `declare copy-namespaces no-preserve`
    drops_unused_namespaces: bool,
    /// `declare copy-namespaces no-inherit`
    seals_copies: bool,
}

impl TreeBuilder {
    /// A builder that has built nothing.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// The items so far. The builder is then as new.
    pub fn finish(&mut self) -> Result<Sequence> {
        let items = self.finished.take();
        self.reset();
        Ok(items)
    }

    /// Forgets everything, also in the middle of an element.
    pub fn reset(&mut self) {
        self.finished.clear();
        self.charge.set(0);
        self.draft.clear();
        self.scope.leave(0);
        self.open_tag = None;
        self.is_document = false;
    }

    /// A builder whose content is that of a new document, which [`Self::finish_document`] gives.
    #[must_use]
    pub fn for_document() -> Self {
        let mut builder = Self {
            is_document: true,
            ..Self::default()
        };
        builder.draft.open(None, 0);
        builder
    }

    /// The document. The builder is then of no more use.
    pub fn finish_document(&mut self) -> Result<Sequence> {
        let tree = std::mem::take(&mut self.draft).into_tree(Origin::constructed());
        Ok(Node::new(tree, 0).into())
    }

    /// A new document node.
    pub(crate) fn document(content: &Sequence) -> Result<Sequence> {
        let mut builder = Self::for_document();
        builder.items(content)?;
        builder.finish_document()
    }

    /// A copy of an element or document under a `copy-namespaces` mode, which later copies keep.
    pub(crate) fn copy_with_modes(
        node: &Node,
        preserves: bool,
        inherits: bool,
    ) -> Result<Sequence> {
        let mut builder = Self {
            drops_unused_namespaces: !preserves,
            seals_copies: !inherits,
            ..Self::default()
        };
        if node.kind() == NodeKind::Document {
            builder.draft.open(None, 0);
            node.children().try_for_each(|child| builder.copy(&child))?;
            builder.end_element()?;
        } else {
            builder.copy(node)?;
        }
        builder.finish()
    }

    fn charge_draft(&mut self) -> Result<()> {
        self.charge.grow_to(self.draft.held_bytes())
    }

    fn bind(&mut self, prefix: &str, uri: &str) {
        if self.scope.bind(prefix, uri, self.draft.depth()) == Need::Declaration {
            self.draft.bind(prefix, uri);
        }
    }

    fn open(&mut self, name: &QName, namespaces: &[(&str, &str)], is_sealed: bool) {
        self.draft.open(Some(name.into()), 0);
        if is_sealed {
            self.draft.seal();
        }
        if !name.namespace.is_empty() || self.scope.may_have_default() {
            self.bind(&name.prefix, &name.namespace);
        }
        for &(prefix, uri) in namespaces
            .iter()
            .filter(|(prefix, _)| name.prefix != *prefix)
        {
            self.bind(prefix, uri);
        }
        if is_sealed {
            // The scope takes these for inherited, but the element inherits nothing.
            namespaces
                .iter()
                .for_each(|(prefix, uri)| self.draft.bind(prefix, uri));
        }
        self.open_tag = Some(!name.prefix.is_empty());
        if !self.attribute_names.is_empty() {
            self.attribute_names = HashSet::default();
        }
        self.follows_atomic = false;
    }

    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.draft.more_text().push_str(text);
            self.open_tag = None;
        }
    }

    fn atomic_text(&mut self, text: &str) {
        if std::mem::replace(&mut self.follows_atomic, true) {
            self.text(" ");
        }
        self.text(text);
    }

    fn copy(&mut self, root: &Node) -> Result<()> {
        let mut is_root = true;
        root.walk().try_for_each(|visit| {
            let Visit::Enter(node) = visit else {
                return self.end_element();
            };
            self.follows_atomic = false;
            match (node.kind(), node.name()) {
                (NodeKind::Element, Some(name)) => {
                    return self.copy_tag(&node, name, std::mem::take(&mut is_root));
                }
                (NodeKind::Attribute | NodeKind::Namespace, _) => return self.add_to_tag(&node),
                (NodeKind::Document, _) => {}
                (NodeKind::Text, _) if let Some(parts) = node.raw_parts() => {
                    for (text, is_raw) in parts {
                        self.text(text);
                        if is_raw {
                            self.draft.mark_raw(text.len());
                        }
                    }
                }
                (NodeKind::Text, _) => self.text(node.string_value()),
                (kind, name) => {
                    self.draft
                        .leaf(kind, name.map(Name::from), node.string_value(), 0);
                    self.open_tag = None;
                }
            }
            Ok(())
        })
    }

    fn copy_tag(&mut self, element: &Node, name: &QName, is_root: bool) -> Result<()> {
        let is_sealed =
            element.is_sealed() || (self.seals_copies && (is_root || self.drops_unused_namespaces));
        let mut namespaces = element.namespaces_to_copy(is_root || is_sealed);
        if self.drops_unused_namespaces {
            let attributes = element
                .attributes()
                .filter_map(|node| Some(node.name()?.prefix.clone()));
            let mut used: HashSet<Text> = attributes.filter(|prefix| !prefix.is_empty()).collect();
            used.insert(name.prefix.clone());
            namespaces.retain(|(prefix, _)| used.contains(*prefix));
        }
        self.open(name, &namespaces, is_sealed);
        element
            .attributes()
            .try_for_each(|attribute| self.add_to_tag(&attribute))
    }

    fn add_to_tag(&mut self, node: &Node) -> Result<()> {
        if self.is_document && self.draft.depth() == 1 {
            let message = "a document cannot have an attribute or namespace node";
            return Err(
                Error::dynamic(Dialect::code("XPTY0004", "XTDE0420"), message)
                    .with_value(node.local_name()),
            );
        }
        match (node.name(), self.open_tag) {
            (Some(name), _) if node.kind() == NodeKind::Attribute => {
                self.attribute(name, node.string_value())
            }
            (_, None) => Err(after_content(node.local_name())),
            (_, Some(is_prefixed)) => {
                let (prefix, uri) = (node.local_name(), node.string_value());
                if self
                    .scope
                    .check_namespace_node(prefix, uri, self.draft.depth(), is_prefixed)?
                {
                    self.bind(prefix, uri);
                }
                Ok(())
            }
        }
    }
}

impl Sink for TreeBuilder {
    fn item(&mut self, item: &Item) -> Result<()> {
        match item {
            _ if self.draft.depth() == 0 => self.finished.try_append(item.clone().into())?,
            Item::Atomic(value) => self.atomic_text(&value.text()),
            Item::Node(node) => self.copy(node)?,
            Item::Array(array) => with_stack(|| {
                array
                    .members()
                    .iter()
                    .try_for_each(|member| self.items(member))
            })?,
            _ => return Err(not_content(item)),
        }
        self.charge_draft()
    }
}

impl Content for TreeBuilder {
    fn start_element(&mut self, name: &QName, namespaces: &[(&str, &str)]) -> Result<()> {
        self.open(name, namespaces, false);
        Ok(())
    }

    fn attribute(&mut self, name: &QName, value: &str) -> Result<()> {
        if self.open_tag.is_none() {
            return Err(after_content(name));
        }
        if !self
            .attribute_names
            .insert((name.namespace.clone(), name.local.clone()))
        {
            Dialect::is_xslt()
                .then_some(())
                .ok_or_else(|| duplicate_attribute(name))?;
            self.draft.replace_attribute(name, value);
            return Ok(());
        }
        let mut prefix = Text::default();
        if !name.namespace.is_empty() {
            prefix = self.scope.attribute_prefix(name, self.draft.depth());
            self.bind(&prefix, &name.namespace);
        }
        let name = Name {
            prefix: &prefix,
            ..name.into()
        };
        self.draft.leaf(NodeKind::Attribute, Some(name), value, 0);
        Ok(())
    }

    fn text_node(&mut self, text: &str) -> Result<()> {
        if self.draft.depth() == 0 {
            return self.item(&Node::leaf(NodeKind::Text, None, text).into());
        }
        self.follows_atomic = false;
        self.text(text);
        self.charge_draft()
    }

    fn attribute_node(&mut self, name: &QName, value: &str) -> Result<()> {
        if self.open_tag.is_none() {
            return self.item(&Node::leaf(NodeKind::Attribute, Some(name), value).into());
        }
        self.follows_atomic = false;
        self.attribute(name, value)
    }

    fn boundary(&mut self) {
        self.follows_atomic = false;
    }

    fn end_element(&mut self) -> Result<()> {
        self.scope.leave(self.draft.depth());
        self.draft.close();
        self.open_tag = None;
        self.follows_atomic = false;
        if self.draft.depth() == 0 && self.draft.len() > 0 {
            let root = Node::new(self.draft.finish(Origin::constructed()), 0);
            self.finished.try_append(root.into())?;
        }
        self.charge_draft()
    }
}
