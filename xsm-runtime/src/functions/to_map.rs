//! `xsm:to-map`: an element in the shape that Python's xmltodict gives it.

use indexmap::IndexMap;

use crate::Result;
use crate::value::{Array, Atomic, Item, Map, Node, NodeKind, Sequence, with_stack};

/// `xsm:to-map`
pub fn to_map(node: &Sequence) -> Result<Sequence> {
    let node = node.as_optional_item()?.map(Item::as_node).transpose()?;
    Ok(node.map_or_else(Sequence::empty, value_of))
}

/// Text without the blanks at its ends, as Python counts blanks.
#[inline]
#[must_use]
pub fn stripped(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim_matches(|it: char| it.is_whitespace() || ('\x1C'..='\x1F').contains(&it)),
    }
}

fn value_of(node: &Node) -> Sequence {
    if !matches!(node.kind(), NodeKind::Element | NodeKind::Document) {
        return node.string_value().into();
    }
    let name_of = |node: &Node| node.name().map(ToString::to_string).unwrap_or_default();
    let (mut entries, mut text) = (IndexMap::<String, Vec<Sequence>>::new(), String::new());
    for (prefix, uri) in node.namespaces_to_copy(false) {
        let colon = if prefix.is_empty() { "" } else { ":" };
        entries.insert(format!("@xmlns{colon}{prefix}"), vec![uri.into()]);
    }
    for attribute in node.attributes() {
        let value = attribute.string_value().into();
        entries.insert(format!("@{}", name_of(&attribute)), vec![value]);
    }
    for child in node.children() {
        match child.kind() {
            NodeKind::Element => {
                let value = with_stack(|| value_of(&child));
                entries.entry(name_of(&child)).or_default().push(value);
            }
            NodeKind::Text => text.push_str(child.string_value()),
            _ => {}
        }
    }
    match (stripped(&text), entries.is_empty()) {
        ("", true) => return Sequence::empty(),
        (text, true) => return text.into(),
        ("", false) => {}
        (text, false) => _ = entries.insert("#text".to_owned(), vec![text.into()]),
    }
    let entry = |(key, mut values): (String, Vec<Sequence>)| match values.len() {
        1 => (Atomic::string(key), values.remove(0)),
        _ => (Atomic::string(key), Array::new(values).into()),
    };
    Map::from_iter(entries.into_iter().map(entry)).into()
}
