//! Functions and operators on nodes.

use std::cmp::Ordering;
use std::fmt::Write;

use foldhash::HashSet;

use super::uris::resolve_uri;
use crate::value::{
    Atomic, Axis, IdRole, Item, Node, NodeKind, NodeTest, QName, Sequence, Text, in_document_order,
    is_ncname, is_space, step,
};
use crate::xml::XML_NAMESPACE;
use crate::{Error, Result};

fn optional(node: &Sequence) -> Result<Option<&Node>> {
    node.as_optional_item()?.map(Item::as_node).transpose()
}

fn one(node: &Sequence) -> Result<&Node> {
    node.as_item()?.as_node()
}

fn all(nodes: &Sequence) -> Result<Vec<Node>> {
    nodes.iter().map(|item| item.as_node().cloned()).collect()
}

fn name_of(node: &Sequence) -> Result<Option<&QName>> {
    Ok(optional(node)?.and_then(Node::name))
}

/// `fn:name`
pub fn name(node: &Sequence) -> Result<Text> {
    Ok(match name_of(node)? {
        Some(name) if name.prefix.is_empty() => name.local.clone(),
        Some(name) => smol_str::format_smolstr!("{name}").into(),
        None => Text::default(),
    })
}

/// `fn:local-name`
pub fn local_name(node: &Sequence) -> Result<Text> {
    Ok(name_of(node)?
        .map(|name| name.local.clone())
        .unwrap_or_default())
}

/// `fn:namespace-uri`
pub fn namespace_uri(node: &Sequence) -> Result<Sequence> {
    Ok(Atomic::any_uri(
        name_of(node)?
            .map(|name| name.namespace.clone())
            .unwrap_or_default(),
    )
    .into())
}

/// `fn:node-name`
pub fn node_name(node: &Sequence) -> Result<Sequence> {
    Ok(name_of(node)?.cloned().into())
}

/// `fn:root`
pub fn root(node: &Sequence) -> Result<Sequence> {
    Ok(optional(node)?.map(Node::root).into())
}

/// `fn:has-children`
pub fn has_children(node: &Sequence) -> Result<bool> {
    Ok(optional(node)?.is_some_and(|node| node.children().next().is_some()))
}

/// `fn:nilled`. Only validation makes an element nilled.
pub fn nilled(node: &Sequence) -> Result<Sequence> {
    Ok(optional(node)?
        .filter(|node| node.kind() == NodeKind::Element)
        .map(|_| false)
        .into())
}

/// `fn:generate-id`
pub fn generate_id(node: &Sequence) -> Result<Text> {
    let id =
        |(tree, place, attribute)| smol_str::format_smolstr!("t{tree}n{place}a{attribute}").into();
    Ok(optional(node)?
        .map(Node::identity)
        .map(id)
        .unwrap_or_default())
}

/// A number that grows with the place of an input node, which its attributes share. Any other has -1.
pub fn place(node: &Sequence) -> Result<i64> {
    let node = one(node)?;
    Ok(if node.is_from_input() {
        node.identity().1.cast_signed()
    } else {
        -1
    })
}

/// The position of a node among its siblings of the same kind and name.
pub fn rank(node: &Sequence) -> Result<i64> {
    Ok(one(node)?.position() as i64)
}

/// Those of some `nodes` in document order that are also among a few `wanted`.
pub fn among(nodes: &Sequence, wanted: &Sequence) -> Result<Sequence> {
    let find = |wanted: Node| {
        let nodes = nodes.stored();
        let index = nodes.partition_point(|item| item.as_node().is_ok_and(|node| *node < wanted));
        let is_wanted = |item: &&Item| item.as_node().is_ok_and(|node| *node == wanted);
        nodes.get(index).filter(is_wanted).cloned()
    };
    Ok(all(wanted)?.into_iter().filter_map(find).collect())
}

/// `fn:innermost`
pub fn innermost(nodes: &Sequence) -> Result<Sequence> {
    except(nodes, &step(nodes, Axis::Ancestor, &NodeTest::default())?)
}

/// `fn:outermost`
pub fn outermost(nodes: &Sequence) -> Result<Sequence> {
    let mut outermost = all(nodes)?;
    let given: HashSet<_> = outermost.iter().map(Node::identity).collect();
    // Document order puts each parent before its children, so one pass finds all that are inside.
    let mut inside = HashSet::default();
    for node in all(&step(nodes, Axis::AncestorOrSelf, &NodeTest::default())?)? {
        let parent = node.parent().as_ref().map(Node::identity);
        if parent.is_some_and(|parent| given.contains(&parent) || inside.contains(&parent)) {
            inside.insert(node.identity());
        }
    }
    outermost.retain(|node| !inside.contains(&node.identity()));
    Ok(in_document_order(outermost))
}

/// Of nodes in document order, the first that has each parent.
pub fn first_of_parents(nodes: &Sequence) -> Result<Sequence> {
    Ok(one_for_each_parent(all(nodes)?.into_iter()).collect())
}

/// Of nodes in document order, the last that has each parent.
pub fn last_of_parents(nodes: &Sequence) -> Result<Sequence> {
    let last = one_for_each_parent(all(nodes)?.into_iter().rev());
    Ok(in_document_order(last.collect()))
}

fn one_for_each_parent(nodes: impl Iterator<Item = Node>) -> impl Iterator<Item = Node> {
    let mut parents = HashSet::default();
    nodes.filter(move |node| parents.insert(node.parent().as_ref().map(Node::identity)))
}

/// `fn:lang`
pub fn lang(wanted: &str, node: &Sequence) -> Result<bool> {
    let declared = |node: Node| node.attribute(XML_NAMESPACE, "lang").map(str::to_lowercase);
    let language = one(node)?.ancestors_or_self().find_map(declared);
    let rest = language
        .as_deref()
        .and_then(|language| language.strip_prefix(&wanted.to_lowercase()));
    Ok(rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-')))
}

/// `fn:path`
pub fn path(node: &Sequence) -> Result<Sequence> {
    const FUNCTIONS: &str = "Q{http://www.w3.org/2005/xpath-functions}";
    let Some(node) = optional(node)? else {
        return Ok(Sequence::empty());
    };
    let mut path = String::new();
    for node in node.ancestors_or_self().collect::<Vec<_>>().iter().rev() {
        let (namespace, local) = node
            .name()
            .map_or(("", ""), |name| (&name.namespace, &name.local));
        if node.parent().is_none() {
            if node.kind() != NodeKind::Document {
                path = format!("{FUNCTIONS}root()");
            }
            continue;
        }
        let position = node.position();
        // Writing to a string cannot fail.
        let _ = match node.kind() {
            NodeKind::Attribute if namespace.is_empty() => write!(path, "/@{local}"),
            NodeKind::Attribute => write!(path, "/@Q{{{namespace}}}{local}"),
            NodeKind::Element => write!(path, "/Q{{{namespace}}}{local}[{position}]"),
            kind => write!(path, "/{kind}({local})[{position}]"),
        };
    }
    Ok(if path.is_empty() {
        "/".into()
    } else {
        path.into()
    })
}

/// `fn:base-uri`, in a query without a static base URI.
pub fn base_uri(node: &Sequence) -> Result<Sequence> {
    base_uri_within(node, "")
}

/// `fn:base-uri`, where constructed nodes have this static base URI.
pub fn base_uri_within(node: &Sequence, static_base: &str) -> Result<Sequence> {
    let Some(node) = optional(node)? else {
        return Ok(Sequence::empty());
    };
    let lineage: Vec<_> = node.ancestors_or_self().collect();
    let has_base = lineage
        .last()
        .is_some_and(|root| matches!(root.kind(), NodeKind::Element | NodeKind::Document));
    let constructed =
        (has_base && !node.is_from_input() && !static_base.is_empty()).then(|| static_base.into());
    let constructed = (node.extras().and_then(|it| it.base_uri.clone()))
        .or(constructed)
        .filter(|it| !it.is_empty());
    let mut base: Option<Text> = node.source_uri().cloned().or(constructed);
    for declared in lineage
        .iter()
        .rev()
        .filter_map(|node| node.attribute(XML_NAMESPACE, "base"))
    {
        let resolved = base.and_then(|base| resolve_uri(&declared.into(), &base).ok());
        base = Some(
            resolved
                .as_ref()
                .map_or(Ok(declared), Sequence::as_str)?
                .into(),
        );
    }
    Ok(base.map(Atomic::any_uri).into())
}

/// Gives each new element or document the base URI of the place where it was made.
pub fn with_base_uri(items: &Sequence, uri: &str) -> Result<Sequence> {
    let based = |item: Item| match &item {
        Item::Node(node)
            if matches!(node.kind(), NodeKind::Element | NodeKind::Document)
                && node.extras().is_none_or(|it| it.base_uri.is_none()) =>
        {
            node.with_base_uri(uri.into()).into()
        }
        _ => item,
    };
    Ok(items.iter().map(based).collect())
}

/// `fn:document-uri`
pub fn document_uri(node: &Sequence) -> Result<Sequence> {
    let document = optional(node)?.filter(|node| node.kind() == NodeKind::Document);
    Ok(document
        .and_then(Node::source_uri)
        .cloned()
        .map(Atomic::any_uri)
        .into())
}

/// `xsm:line`
pub fn line(node: &Sequence) -> Result<Sequence> {
    let start = optional(node)?.and_then(Node::tag_start);
    Ok(start.map(|it| Atomic::from(it.line.cast_signed())).into())
}

/// `xsm:offset`
pub fn offset(node: &Sequence) -> Result<Sequence> {
    let start = optional(node)?.and_then(Node::tag_start);
    Ok(start.map(|it| Atomic::from(it.offset.cast_signed())).into())
}

/// `xsm:end-offset`
pub fn end_offset(node: &Sequence) -> Result<Sequence> {
    let element = optional(node)?.filter(|it| it.kind() == NodeKind::Element);
    let end = element.and_then(|it| it.tag_start()?.end);
    Ok(end.map(|it| Atomic::from(it.get().cast_signed())).into())
}

fn document_of(node: &Sequence) -> Result<Node> {
    let root = one(node)?.root();
    if root.kind() != NodeKind::Document {
        return Err(Error::dynamic(
            "FODC0001",
            "IDs can only be looked up in a tree whose root is a document",
        ));
    }
    Ok(root)
}

/// `fn:id` and `fn:element-with-id`, which only differ after validation.
pub fn id(references: &Sequence, node: &Sequence) -> Result<Sequence> {
    let (document, mut found) = (document_of(node)?, Vec::new());
    for list in references {
        let list = list.string_value()?;
        let ids = list.split(is_space).filter(|id| is_ncname(id));
        found.extend(
            ids.filter_map(|id| document.attributes_by_id(IdRole::Id, id).next()?.parent()),
        );
    }
    Ok(in_document_order(found))
}

/// `fn:idref`
pub fn idref(ids: &Sequence, node: &Sequence) -> Result<Sequence> {
    let document = document_of(node)?;
    let ids: Vec<Text> = ids
        .iter()
        .map(|id| id.string_value())
        .collect::<Result<_>>()?;
    let wanted: HashSet<&str> = ids
        .iter()
        .map(|id| id.trim_matches(is_space))
        .filter(|id| is_ncname(id))
        .collect();
    let found = wanted
        .into_iter()
        .flat_map(|id| document.attributes_by_id(IdRole::Reference, id));
    Ok(in_document_order(found.collect()))
}

fn bindings(element: &Sequence) -> Result<impl Iterator<Item = (&str, &str)>> {
    Ok([("xml", XML_NAMESPACE)]
        .into_iter()
        .chain(one(element)?.namespaces_in_scope()))
}

fn bound_to<'a>(prefix: &str, element: &'a Sequence) -> Result<Option<&'a str>> {
    Ok(bindings(element)?
        .find(|(bound, _)| *bound == prefix)
        .map(|(_, uri)| uri))
}

/// `fn:in-scope-prefixes`
pub fn in_scope_prefixes(element: &Sequence) -> Result<Sequence> {
    Ok(bindings(element)?
        .map(|(prefix, _)| Item::from(prefix))
        .collect())
}

/// `fn:namespace-uri-for-prefix`
pub fn namespace_uri_for_prefix(prefix: &str, element: &Sequence) -> Result<Sequence> {
    Ok(bound_to(prefix, element)?.map(Atomic::any_uri).into())
}

/// `fn:resolve-QName`
pub fn resolve_qname(name: &Sequence, element: &Sequence) -> Result<Sequence> {
    if name.is_empty() {
        return Ok(Sequence::empty());
    }
    let text = name.as_str()?;
    let invalid = || Error::dynamic("FOCA0002", "not a valid name").with_value(text);
    let (prefix, local) = QName::split(text.trim_matches(is_space)).ok_or_else(invalid)?;
    match bound_to(prefix, element)?.or(prefix.is_empty().then_some("")) {
        Some(namespace) => Ok(QName::new(namespace, prefix, local).into()),
        None => Err(Error::dynamic(
            "FONS0004",
            "the element does not declare this name's prefix",
        )
        .with_value(text)),
    }
}

/// The result of `/`: nodes in document order without duplicates, or other items as they are.
pub fn document_order(items: &Sequence) -> Result<Sequence> {
    let stored = items.stored();
    let nodes = || {
        stored.iter().filter_map(|item| match item {
            Item::Node(node) => Some(node),
            _ => None,
        })
    };
    match nodes().count() {
        0 => Ok(items.clone()),
        count if count < stored.len() => Err(Error::dynamic(
            "XPTY0018",
            "a path gives both nodes and other items",
        )),
        _ if nodes().is_sorted_by(|a, b| a < b) => Ok(items.clone()),
        _ => Ok(in_document_order(nodes().cloned().collect())),
    }
}

/// `left | right`
pub fn union(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    Ok(in_document_order([all(left)?, all(right)?].concat()))
}

fn by_membership(left: &Sequence, right: &Sequence, keeps_members: bool) -> Result<Sequence> {
    let (mut left, mut right) = (all(left)?, all(right)?);
    right.sort();
    left.retain(|node| right.binary_search(node).is_ok() == keeps_members);
    Ok(in_document_order(left))
}

/// `left intersect right`
pub fn intersect(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    by_membership(left, right, true)
}

/// `left except right`
pub fn except(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    by_membership(left, right, false)
}

fn compare(left: &Sequence, right: &Sequence, wanted: Ordering) -> Result<Sequence> {
    Ok(optional(left)?
        .zip(optional(right)?)
        .map(|(left, right)| left.cmp(right) == wanted)
        .into())
}

/// `left is right`
pub fn is(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    compare(left, right, Ordering::Equal)
}

/// `left << right`
pub fn precedes(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    compare(left, right, Ordering::Less)
}

/// `left >> right`
pub fn follows(left: &Sequence, right: &Sequence) -> Result<Sequence> {
    compare(left, right, Ordering::Greater)
}
