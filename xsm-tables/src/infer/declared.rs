//! What a DTD or an XSD tells of a shape.

use std::collections::BTreeSet;

use xsm_compiler::schema::{Contents, Schema};
use xsm_io::usage_error;

use super::Inference;
use super::evidence::Evidence;
use super::fold::{Likeness, absorb};
use super::shape::{DOCUMENT, Edge, Name, Node, NodeId, Shape};
use crate::load::listed;
use crate::{Error, ErrorKind, Result};

/// All that the schema allows under these roots, or else under its likely ones.
pub fn shape(schema: &Schema, roots: &[&str], inference: &Inference) -> Result<Shape> {
    let outline = schema.outline(roots).ok_or_else(|| {
        let message = "the schema declares no element, or changes its types in a way that needs \
                       XSD 1.1; use a sample in its place";
        Error::new(ErrorKind::Input, message)
    })?;
    if let (Some(root), []) = (&inference.root, &outline[DOCUMENT].children[..]) {
        let likely = schema.outline(&[]).unwrap_or_default();
        let likely = likely.first().into_iter().flat_map(|it| &it.children);
        let names = Vec::from_iter(likely.map(|it| it.name.1.to_owned()));
        return Err(usage_error(format!(
            "the schema has no root {root:?}; try {}",
            listed(&names)
        )));
    }
    let mut types = Shape {
        nodes: outline.iter().map(|it| node(it, inference)).collect(),
        prefixes: Vec::new(),
    };
    for contents in &outline {
        let children = contents.children.iter().map(|child| child.name);
        for (namespace, _) in children.chain(contents.attributes.iter().map(|it| it.0)) {
            types.note_prefix(namespace.unwrap_or_default(), "");
        }
    }
    // This makes one edge of a name that is listed twice.
    let mut shape = Shape::default();
    absorb(&mut shape, &types, &[(DOCUMENT, DOCUMENT)], Likeness::Type);
    Ok(shape)
}

fn node(contents: &Contents<'_>, inference: &Inference) -> Node {
    let evidence = |values| Evidence::declared(values, inference.types);
    let edges = contents.children.iter().map(|child| {
        let (namespace, local) = child.name;
        let is_namesake = |(other, name)| name == local && other != namespace;
        let mut names = contents.children.iter().map(|it| it.name);
        let name = (namespace.filter(|_| !inference.any_namespace), local);
        Edge {
            repeats: child.repeats || inference.any_namespace && names.any(is_namesake),
            mingles: child.mingles,
            ..Edge::new(name.into(), child.contents)
        }
    });
    let has_text = !contents.text.is_empty();
    Node {
        has_text,
        is_mixed: has_text && !contents.children.is_empty(),
        text: (contents.text.iter()).fold(Evidence::None, |all, &it| all.and(evidence(it))),
        attributes: (contents.attributes.iter())
            .map(|&(name, values)| (name.into(), evidence(values)))
            .collect(),
        children: edges.collect(),
        // Beside declared children a wildcard is only room for extensions.
        is_open: contents.is_open && contents.children.is_empty(),
        has_wildcard: contents.is_open || contents.has_other_members,
        is_declared: true,
        ..Node::default()
    }
}

/// Gives what a survey has met the types and the repeats that a schema declares for it, and
/// lists the elements for which it has no room.
pub fn apply(declared: &Shape, seen: &mut Shape) -> Vec<String> {
    let agree = |one: &Name, other: &Name| {
        let namespaces = one.namespace.as_ref().zip(other.namespace.as_ref());
        one.local == other.local && namespaces.is_none_or(|(one, other)| one == other)
    };
    let mut pending: Vec<(NodeId, NodeId)> = vec![(DOCUMENT, DOCUMENT)];
    let mut undeclared = BTreeSet::new();
    while let Some((id, kind)) = pending.pop() {
        let (node, kind) = (&mut seen.nodes[id], &declared.nodes[kind]);
        node.is_declared = true;
        if kind.has_text && kind.children.is_empty() && node.children.is_empty() {
            (node.has_text, node.text) = (true, kind.text);
        }
        for (name, evidence) in &mut node.attributes {
            let known = kind.attributes.iter().find(|it| agree(&it.0, name));
            *evidence = known.map_or(*evidence, |it| it.1);
        }
        let has_several = node.children.len() > 1;
        for edge in &mut node.children {
            if let Some(known) = kind.children.iter().find(|it| agree(&it.name, &edge.name)) {
                edge.repeats |= known.repeats;
                edge.mingles |= known.mingles && has_several;
                pending.extend((edge.node > id).then_some((edge.node, known.node)));
            } else if !kind.has_wildcard {
                undeclared.insert(edge.name.local.clone());
            }
        }
    }
    Vec::from_iter(undeclared)
}
