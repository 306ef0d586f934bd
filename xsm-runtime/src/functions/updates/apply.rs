//! Builds a tree again, with its updates made.

use foldhash::{HashMap, HashSet};

use super::{Action, Update, as_nodes};
use crate::ports::{Content, TreeBuilder};
use crate::value::{Item, Node, NodeKind, QName, Sequence, Sink, Text, with_stack};
use crate::{Error, Result};

/// Updates by their targets.
struct Pending<'a>(HashMap<(u64, u64, usize), Vec<&'a Update>>);

/// An element's start tag, after its updates.
struct Tag {
    name: QName,
    /// The bindings that new names bring.
    namespaces: Vec<(Text, Text)>,
    attributes: Vec<Node>,
}

impl<'a> Pending<'a> {
    fn new(updates: &'a Sequence) -> Result<Self> {
        let mut by_target = HashMap::<_, Vec<&Update>>::default();
        for update in updates.stored().iter().filter_map(Item::downcast::<Update>) {
            let earlier = by_target.entry(update.target.identity()).or_default();
            let conflict = match update.action {
                Action::Rename => Some(("XUDY0015", "a node is renamed twice")),
                Action::Replace => Some(("XUDY0016", "a node is replaced twice")),
                Action::Value => Some(("XUDY0017", "the value of a node is replaced twice")),
                _ => None,
            };
            if let Some((code, message)) = conflict
                && earlier.iter().any(|it| it.action == update.action)
            {
                return Err(Error::dynamic(code, message).with_value(update.target.local_name()));
            }
            earlier.push(update);
        }
        Ok(Self(by_target))
    }

    fn of(&self, node: &Node) -> &[&'a Update] {
        self.0.get(&node.identity()).map_or(&[], Vec::as_slice)
    }

    fn all(&self, node: &Node, action: Action) -> impl Iterator<Item = &'a Update> {
        (self.of(node).iter().copied()).filter(move |update| update.action == action)
    }

    fn find(&self, node: &Node, action: Action) -> Option<&'a Update> {
        self.all(node, action).next()
    }

    fn insert(&self, node: &Node, action: Action, out: &mut TreeBuilder) -> Result<()> {
        let mut nodes = self.all(node, action).flat_map(|update| &update.nodes);
        nodes.try_for_each(|node| out.item(&node.clone().into()))
    }

    /// Writes all that takes the place of a node. Unless it `is_root`, its parent has been written.
    fn write(&self, node: &Node, is_root: bool, out: &mut TreeBuilder) -> Result<()> {
        self.insert(node, Action::Before, out)?;
        self.insert(node, Action::Replace, out)?;
        let is_gone = |it: &&Update| matches!(it.action, Action::Replace | Action::Delete);
        match node.kind() {
            // A clash among its attributes is an error even so.
            NodeKind::Element if self.of(node).iter().any(is_gone) => _ = self.tag(node)?,
            _ if self.of(node).iter().any(is_gone) => {}
            NodeKind::Element => {
                let tag = self.tag(node)?;
                let mut namespaces = node.namespaces_to_copy(is_root);
                namespaces.extend(
                    tag.namespaces
                        .iter()
                        .map(|(prefix, uri)| (&**prefix, &**uri)),
                );
                out.start_element(&tag.name, &namespaces)?;
                (tag.attributes.into_iter()).try_for_each(|it| out.item(&it.into()))?;
                with_stack(|| self.write_children(node, out))?;
                out.end_element()?;
            }
            NodeKind::Document => out.items(&TreeBuilder::document(&{
                let mut children = TreeBuilder::new();
                self.write_children(node, &mut children)?;
                children.finish()?
            })?)?,
            _ => out.item(&self.leaf(node).into())?,
        }
        self.insert(node, Action::After, out)
    }

    fn write_children(&self, parent: &Node, out: &mut TreeBuilder) -> Result<()> {
        if let Some(update) = self.find(parent, Action::Value) {
            return out.item(&Node::leaf(NodeKind::Text, None, &update.value).into());
        }
        self.insert(parent, Action::First, out)?;
        (parent.children()).try_for_each(|child| self.write(&child, false, out))?;
        self.insert(parent, Action::Into, out)?;
        self.insert(parent, Action::Last, out)
    }

    fn leaf(&self, node: &Node) -> Node {
        if self.of(node).is_empty() {
            return node.clone();
        }
        let name = self
            .find(node, Action::Rename)
            .and_then(|it| it.name.as_ref());
        let value = self.find(node, Action::Value).map(|it| &*it.value);
        Node::leaf(
            node.kind(),
            name.or(node.name()),
            value.unwrap_or(node.string_value()),
        )
    }

    fn tag(&self, element: &Node) -> Result<Tag> {
        let mut attributes = Vec::new();
        for attribute in element.attributes() {
            match self.find(&attribute, Action::Replace) {
                Some(update) => attributes.extend_from_slice(&update.attributes),
                None if self.find(&attribute, Action::Delete).is_some() => {}
                None => attributes.push(self.leaf(&attribute)),
            }
        }
        let is_beside = |it: &&&Update| matches!(it.action, Action::Before | Action::After);
        let is_into =
            |it: &&&Update| matches!(it.action, Action::First | Action::Into | Action::Last);
        let beside =
            (element.children()).flat_map(|child| self.of(&child).iter().filter(is_beside));
        for update in self.of(element).iter().filter(is_into).chain(beside) {
            attributes.extend_from_slice(&update.attributes);
        }
        let new_name = self
            .find(element, Action::Rename)
            .and_then(|it| it.name.as_ref());
        let mut namespaces = Vec::new();
        if new_name.is_some() || !attributes.iter().cloned().eq(element.attributes()) {
            let names = attributes.iter().filter_map(Node::name);
            let mut seen = HashSet::default();
            if let Some(name) = names.clone().find(|name| !seen.insert(*name)) {
                let message = "an element would have two attributes of one name";
                return Err(Error::dynamic("XUDY0021", message).with_value(name.to_string()));
            }
            let prefixed = names.filter(|name| !name.prefix.is_empty());
            namespaces = new_bindings(element, new_name.into_iter().chain(prefixed))?;
        }
        let name = new_name.or(element.name()).cloned();
        Ok(Tag {
            name: name.ok_or_else(|| Item::from(element.clone()).mismatch("element()"))?,
            namespaces,
            attributes,
        })
    }
}

/// The bindings that an element must gain to have these names.
fn new_bindings<'n>(
    element: &Node,
    names: impl Iterator<Item = &'n QName>,
) -> Result<Vec<(Text, Text)>> {
    let (old, mut new) = (element.namespaces_in_scope(), Vec::<(Text, Text)>::new());
    for name in names.filter(|name| name.prefix != "xml") {
        let bound_before = old.iter().find(|it| name.prefix == it.0).map(|it| it.1);
        let bound_now = new.iter().find(|it| name.prefix == it.0).map(|it| &*it.1);
        let code = match (bound_before, bound_now) {
            (Some(uri), _) if name.namespace != uri => "XUDY0023",
            (_, Some(uri)) if name.namespace != uri => "XUDY0024",
            (None, None) if !name.namespace.is_empty() => {
                new.push((name.prefix.clone(), name.namespace.clone()));
                continue;
            }
            _ => continue,
        };
        let message =
            "a new name needs its prefix for another namespace than the element binds it to";
        return Err(Error::dynamic(code, message).with_value(name.to_string()));
    }
    Ok(new)
}

/// All that takes the place of a node once these updates are made. Those of other nodes are ignored.
pub fn updated(node: &Sequence, updates: &Sequence) -> Result<Sequence> {
    let mut out = TreeBuilder::new();
    Pending::new(updates)?.write(node.as_item()?.as_node()?, true, &mut out)?;
    out.finish()
}

/// The name that an element has after these updates.
pub fn updated_name(element: &Sequence, updates: &Sequence) -> Result<Sequence> {
    let tag = Pending::new(updates)?.tag(element.as_item()?.as_node()?)?;
    Ok(tag.name.into())
}

/// The attributes that it then has.
pub fn updated_tag(element: &Sequence, updates: &Sequence) -> Result<Sequence> {
    let tag = Pending::new(updates)?.tag(element.as_item()?.as_node()?)?;
    Ok(tag.attributes.into_iter().collect())
}

/// A namespace node for each binding that is in scope for an element.
pub fn namespaces(element: &Sequence) -> Result<Sequence> {
    let mut bindings = element.as_item()?.as_node()?.namespaces_in_scope();
    // Otherwise it would inherit the default of its new parent.
    bindings.extend(
        bindings
            .iter()
            .all(|it| !it.0.is_empty())
            .then_some(("", "")),
    );
    let nodes = bindings.into_iter().map(|(prefix, uri)| {
        let name = (!prefix.is_empty()).then(|| QName::new("", "", prefix));
        Node::leaf(NodeKind::Namespace, name.as_ref(), uri)
    });
    Ok(nodes.collect())
}

/// The nodes that inserting some content adds, other than attributes.
pub fn inserted(content: &Sequence) -> Result<Sequence> {
    let nodes = as_nodes(content)?.into_iter();
    Ok(nodes
        .filter(|it| it.kind() != NodeKind::Attribute)
        .collect())
}
