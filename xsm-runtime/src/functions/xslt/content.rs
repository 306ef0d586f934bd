//! The instructions that make nodes, where they differ from XQuery's constructors.

use super::node_of;
use crate::functions::{arrays, constructors, nodes};
use crate::ports::TreeBuilder;
use crate::value::{
    Atomic, AtomicType, Item, ItemType, Map, Node, NodeKind, Occurrence, Sequence, SequenceType,
    Text, TextBuilder, is_ncname, is_space,
};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::{Error, Result};

/// The string of an attribute or a text node: adjacent text nodes are merged, and the rest separated.
pub fn simple_content(items: &Sequence, separator: &str) -> Result<Text> {
    let (mut text, mut follows_text, mut is_first) = (TextBuilder::default(), false, true);
    let mut add = |part: &str, is_text: bool| {
        if !(std::mem::take(&mut is_first) || is_text && follows_text) {
            text.push_str(separator)?;
        }
        follows_text = is_text;
        text.push_str(part)
    };
    items.try_for_each(|item| match item {
        Item::Node(node) if node.kind() == NodeKind::Text && node.string_value().is_empty() => {
            Ok(())
        }
        Item::Node(node) => add(node.string_value(), node.kind() == NodeKind::Text),
        _ => item.atomize(&mut |value| add(&value.text(), false)),
    })?;
    Ok(text.finish())
}

/// A text node with `disable-output-escaping`.
pub fn raw_text(text: &str) -> Result<Sequence> {
    Ok(Node::raw_text(text).into())
}

/// `xsl:copy-of`: new nodes, and other items as they are.
pub fn copy_of(items: &Sequence) -> Result<Sequence> {
    let copy = |item: Item| match &item {
        Item::Node(node) if matches!(node.kind(), NodeKind::Element | NodeKind::Document) => {
            let copy = TreeBuilder::copy_with_modes(node, true, true)?;
            let base = nodes::base_uri(&item.clone().into())?;
            match base.is_empty() || node.attribute(XML_NAMESPACE, "base").is_some() {
                true => Ok(copy),
                false => nodes::with_base_uri(&copy, base.as_str()?),
            }
        }
        Item::Node(node) => Ok(Node::leaf(node.kind(), node.name(), node.string_value()).into()),
        _ => Ok(item.into()),
    };
    items.iter().map(copy).collect()
}

/// `xsl:comment`
pub fn comment(text: &str) -> Result<Sequence> {
    let mut text = text.replace("--", "- -").replace("--", "- -");
    text.extend(text.ends_with('-').then_some(' '));
    constructors::comment(&text.into())
}

/// `xsl:processing-instruction`
pub fn instruction(target: &str, text: &str) -> Result<Sequence> {
    constructors::instruction(&target.into(), &text.replace("?>", "? >").into())
        .map_err(|error| error.with_code("XTDE0890"))
}

/// `xsl:namespace`
pub fn namespace(prefix: &str, uri: &str) -> Result<Sequence> {
    let prefix = prefix.trim_matches(is_space);
    let code = match uri {
        _ if prefix == "xmlns" || !prefix.is_empty() && !is_ncname(prefix) => "XTDE0920",
        "" => "XTDE0930",
        XMLNS_NAMESPACE => "XTDE0905",
        _ => "XTDE0925",
    };
    constructors::namespace(&prefix.into(), &uri.into()).map_err(|error| error.with_code(code))
}

/// The namespace nodes of an element, or of nothing else.
pub fn namespace_axis(origin: &Sequence) -> Result<Sequence> {
    let origin = node_of(origin)?;
    if origin.kind() != NodeKind::Element {
        return Ok(Sequence::empty());
    }
    let bindings = [("xml", XML_NAMESPACE)]
        .into_iter()
        .chain(origin.namespaces_in_scope());
    let nodes = bindings
        .zip(1..)
        .map(|((prefix, uri), number)| origin.namespace_node(number, prefix, uri));
    Ok(nodes.collect())
}

/// Whether the items would add nothing to a tree, for `xsl:on-empty`.
pub fn is_vacuous(items: &Sequence) -> Result<bool> {
    let is_vacuous = |item: Item| match &item {
        Item::Node(node) if node.kind() == NodeKind::Document => node.children().next().is_none(),
        Item::Node(node) => node.kind() == NodeKind::Text && node.string_value().is_empty(),
        Item::Atomic(value) => value.text().is_empty(),
        _ => false,
    };
    Ok(arrays::flatten(items)?.iter().all(is_vacuous))
}

/// `xsl:where-populated`
pub fn populated(items: &Sequence) -> Result<Sequence> {
    fn is_empty(item: &Item) -> bool {
        match item {
            Item::Node(node) if matches!(node.kind(), NodeKind::Document | NodeKind::Element) => {
                node.children().next().is_none()
            }
            Item::Node(node) => node.string_value().is_empty(),
            Item::Atomic(value) => value.text().is_empty(),
            Item::Map(map) => map.is_empty(),
            Item::Array(_) => arrays::flatten(&item.clone().into())
                .is_ok_and(|all| all.iter().all(|it| is_empty(&it))),
            Item::Opaque(_) => false,
        }
    }
    Ok(items.iter().filter(|item| !is_empty(item)).collect())
}

/// `xsl:map`
pub fn map(parts: &Sequence) -> Result<Sequence> {
    let mut all = Map::new();
    for part in parts {
        let entries = part.as_map().map_err(|error| error.with_code("XTTE3375"))?;
        for (key, value) in entries.iter() {
            if all.contains(key) {
                let message = "a map has two entries with one key";
                return Err(Error::dynamic("XTDE3365", message).with_value(key.text()));
            }
            all.insert(Atomic::clone(key), value.clone());
        }
    }
    Ok(all.into())
}

/// Casts and promotes values as a call would. One that cannot be is left for a check to refuse.
pub fn promoted(values: &Sequence, target: i64) -> Result<Sequence> {
    let Some(target) = AtomicType::from_code(target)
        .filter(|_| values.as_range().is_none() || target != AtomicType::Integer.code())
    else {
        return Ok(values.clone());
    };
    let expected = SequenceType::new(ItemType::Atomic(target), Occurrence::One);
    let promote = |item: Item| {
        expected
            .convert(item.clone().into())
            .unwrap_or_else(|_| item.into())
    };
    Ok(values.storable()?.iter().map(promote).collect())
}
