//! `copy ... modify`, of the XQuery Update Facility.
//!
//! No tree ever changes. An updating expression gives an item for each update that it asks for, and
//! `apply` builds the changed tree from the old one and those items.

mod action;
mod apply;

use foldhash::HashSet;

pub use action::{Action, NO_TARGET, NOT_ONE_NODE};
pub use apply::{inserted, namespaces, updated, updated_name, updated_tag};

use super::constructors;
use crate::ports::TreeBuilder;
use crate::value::{Item, Node, NodeKind, QName, Sequence, Text, with_stack};
use crate::{Error, Result};

struct Update {
    action: Action,
    target: Node,
    /// Those that it inserts or replaces with.
    attributes: Vec<Node>,
    /// The same, for the other nodes.
    nodes: Vec<Node>,
    value: Text,
    name: Option<QName>,
}

fn one_node(item: Sequence) -> Result<Node> {
    item.as_item()?.as_node().cloned()
}

/// The value of a `copy` clause.
pub fn copy(source: &Sequence) -> Result<Sequence> {
    let [Item::Node(node)] = source.stored() else {
        return Err(Error::dynamic("XUTY0013", NOT_ONE_NODE));
    };
    match node.kind() {
        NodeKind::Element | NodeKind::Document => TreeBuilder::copy_with_modes(node, true, true),
        kind => Ok(Node::leaf(kind, node.name(), node.string_value()).into()),
    }
}

/// An update for each target. `bindings` resolve a new name, as they do in a constructor.
pub fn update(
    action: i64,
    targets: &Sequence,
    content: &Sequence,
    bindings: &Sequence,
) -> Result<Sequence> {
    let action = Action::from_code(action).unwrap_or(Action::Delete);
    let (code, message) = action.wrong_target();
    let is_replacement = action == Action::Replace;
    let (mut attributes, mut nodes) = (Vec::new(), Vec::new());
    if !matches!(action, Action::Delete | Action::Value | Action::Rename) {
        nodes = as_nodes(content)?;
        let is_attribute = |node: &Node| node.kind() == NodeKind::Attribute;
        attributes =
            Vec::from_iter(nodes.drain(..nodes.iter().take_while(|it| is_attribute(it)).count()));
        if nodes.iter().any(is_attribute) {
            let code = if is_replacement {
                "XUTY0010"
            } else {
                "XUTY0004"
            };
            return Err(Error::dynamic(
                code,
                "an attribute cannot follow other nodes",
            ));
        }
    }
    match targets.len() {
        _ if action == Action::Delete => {}
        0 => return Err(Error::dynamic("XUDY0027", NO_TARGET)),
        1 => {}
        _ => return Err(Error::dynamic(code, message)),
    }
    let each = |target: Item| match target {
        Item::Node(target) if action.suits(target.kind()) => {
            let mut update = Update {
                action,
                target,
                attributes: attributes.clone(),
                nodes: nodes.clone(),
                value: Text::default(),
                name: None,
            };
            update.complete(content, bindings)?;
            Ok(Item::opaque(update))
        }
        _ => Err(Error::dynamic(code, message)),
    };
    targets.iter().map(each).collect()
}

impl Update {
    /// Checks the content against the kind of target, and reads a new value or name.
    fn complete(&mut self, content: &Sequence, bindings: &Sequence) -> Result<()> {
        let (kind, has_attributes) = (self.target.kind(), !self.attributes.is_empty());
        let refuse = |code, message| Err(Error::dynamic(code, message));
        match (self.action, kind) {
            (Action::Replace, NodeKind::Attribute) if !self.nodes.is_empty() => {
                return refuse("XUTY0011", "only attributes can replace an attribute");
            }
            (Action::Replace, _) if has_attributes && kind != NodeKind::Attribute => {
                return refuse("XUTY0010", "attributes can replace only an attribute");
            }
            (_, NodeKind::Document) if has_attributes => {
                return refuse("XUTY0022", "a document cannot have attributes");
            }
            (Action::Value, _) => {
                let values = content.atomized()?;
                let node = match kind {
                    NodeKind::Comment => constructors::comment(&values)?,
                    NodeKind::Instruction => constructors::instruction(&"a".into(), &values)?,
                    _ => constructors::text(&values)?,
                };
                self.value = node
                    .first()
                    .map_or(Ok(Text::default()), |it| it.string_value())?;
            }
            (Action::Rename, _) => {
                let name = content.atomized()?;
                let name = match (kind, name.as_atomic()?.as_qname()) {
                    (NodeKind::Element, _) => constructors::element_name(&name, bindings)?,
                    (NodeKind::Attribute, _) => constructors::attribute_name(&name, bindings)?,
                    (_, Some(name)) if !name.namespace.is_empty() => {
                        return refuse("XUDY0025", "an instruction cannot be in a namespace");
                    }
                    (_, qualified) => {
                        let target = qualified.map_or(name.clone(), |it| it.local.clone().into());
                        let node =
                            one_node(constructors::instruction(&target, &Sequence::empty())?)?;
                        node.name().cloned().into()
                    }
                };
                self.name = name.as_atomic()?.as_qname().cloned();
            }
            _ => {}
        }
        Ok(())
    }
}

/// Content as a constructor takes it: a run of values is a text node, and a document is its children.
fn as_nodes(content: &Sequence) -> Result<Vec<Node>> {
    fn add(content: &Sequence, nodes: &mut Vec<Node>, values: &mut Vec<Item>) -> Result<()> {
        content.try_for_each(|item| match item {
            Item::Array(array) => (array.members().iter())
                .try_for_each(|member| with_stack(|| add(member, nodes, values))),
            Item::Node(node) => {
                end_text(nodes, values)?;
                match node.kind() {
                    NodeKind::Document => nodes.extend(node.children()),
                    _ => nodes.push(node.clone()),
                }
                Ok(())
            }
            _ => item.atomize(&mut |value| {
                values.push(value.into());
                Ok(())
            }),
        })
    }
    fn end_text(nodes: &mut Vec<Node>, values: &mut Vec<Item>) -> Result<()> {
        if !values.is_empty() {
            nodes.push(one_node(constructors::text(&values.drain(..).collect())?)?);
        }
        Ok(())
    }
    let (mut nodes, mut values) = (Vec::new(), Vec::new());
    add(content, &mut nodes, &mut values)?;
    end_text(&mut nodes, &mut values).map(|()| nodes)
}

/// The updates of a `modify` clause, if all are to these copies and can be made there.
pub fn checked(copies: &Sequence, updates: &Sequence) -> Result<Sequence> {
    let roots = copies.iter().map(|copy| Ok(copy.as_node()?.identity()));
    let roots: HashSet<_> = roots.collect::<Result<_>>()?;
    for update in updates.stored().iter().filter_map(Item::downcast::<Update>) {
        let parent = update.target.parent().map(|parent| parent.kind());
        let (code, message) = match (update.action, parent) {
            (Action::Before | Action::After, None) => {
                ("XUDY0029", "a node without a parent has no siblings")
            }
            (Action::Before | Action::After, Some(NodeKind::Document))
                if !update.attributes.is_empty() =>
            {
                ("XUDY0030", "a document cannot have attributes")
            }
            (Action::Replace, None) => ("XUDY0009", "a node without a parent cannot be replaced"),
            _ if roots.contains(&update.target.root().identity()) => continue,
            _ => (
                "XUDY0014",
                "`modify` can change only what its `copy` clause has copied",
            ),
        };
        return Err(Error::dynamic(code, message));
    }
    // Deleting a node without a parent does nothing.
    let has_effect = |item: &Item| {
        (item.downcast::<Update>())
            .is_some_and(|it| it.action != Action::Delete || it.target.parent().is_some())
    };
    Ok(updates.iter().filter(has_effect).collect())
}
