//! Held nodes as bytes.

use super::writer::{Last, Piece};
use super::{Content, Writer, after_content};
use crate::Result;
use crate::value::{Node, NodeKind, QName, Visit};

impl Writer {
    pub(super) fn node(&mut self, node: &Node) -> Result<()> {
        let value = node.string_value();
        match node.kind() {
            NodeKind::Text if let Some(parts) = node.raw_parts() => {
                parts.into_iter().try_for_each(|(text, is_raw)| {
                    match is_raw && !self.drops_markup() {
                        true => self.raw_text(text),
                        false => self.whole(Piece::Text, text),
                    }
                })
            }
            NodeKind::Text => self.whole(Piece::Text, value),
            NodeKind::Element | NodeKind::Document if self.drops_markup() => {
                self.whole(Piece::Text, value)
            }
            NodeKind::Element => self.tree(node),
            NodeKind::Document => {
                self.enter(Piece::Markup)?;
                node.children().try_for_each(|child| self.node(&child))?;
                self.leave()
            }
            NodeKind::Comment => self.leaf(&["<!--", value, "-->"]),
            NodeKind::Instruction => {
                let space = if value.is_empty() { "" } else { " " };
                self.leaf(&["<?", node.local_name(), space, value, "?>"])
            }
            _ if self.is_outermost() => self.outer_item(&node.clone().into()),
            _ if !self.is_tag_open() => Err(after_content(node.local_name())),
            kind => {
                self.last = Last::Other;
                match node.name() {
                    Some(name) if kind == NodeKind::Attribute => {
                        self.add_attribute_node(name, value)
                    }
                    _ => self.namespace_node(node.local_name(), value),
                }
            }
        }
    }

    /// Hands text to the layout, which writes it without escaping.
    fn raw_text(&mut self, text: &str) -> Result<()> {
        self.enter(Piece::Markup)?;
        super::layout::write_raw_instruction(text, &mut self.bytes);
        self.leave()
    }

    fn leaf(&mut self, parts: &[&str]) -> Result<()> {
        self.enter(Piece::Leaf)?;
        self.bytes
            .extend(parts.iter().flat_map(|part| part.as_bytes()));
        self.leave()
    }

    fn tree(&mut self, root: &Node) -> Result<()> {
        let mut is_root = true;
        root.walk().try_for_each(|visit| match visit {
            Visit::Leave => self.end_element(),
            Visit::Enter(node) => match node.name() {
                Some(name) if node.kind() == NodeKind::Element => {
                    self.start_tag(&node, name, std::mem::take(&mut is_root))
                }
                _ => self.node(&node),
            },
        })
    }

    fn start_tag(&mut self, element: &Node, name: &QName, is_root: bool) -> Result<()> {
        self.start_element(name, &element.namespaces_to_copy(is_root))?;
        element
            .attributes()
            .try_for_each(|attribute| match attribute.name() {
                Some(name) => self.attribute(name, attribute.string_value()),
                None => Ok(()),
            })
    }
}
