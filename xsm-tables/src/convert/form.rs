//! The keys and the types that each kind of element gets.

use std::ops::Range;

use foldhash::HashMap;
use xsm_runtime::ports::json_string;
use xsm_runtime::xml::XML_NAMESPACE;

use crate::infer::Inference;
use crate::infer::evidence::Evidence;
use crate::infer::shape::{self, DOCUMENT, Name, NodeId, Shape};
use crate::model::Type;
use crate::nested::Scalar;

pub type KeyId = usize;

/// The kind of every record.
pub const RECORD: NodeId = DOCUMENT;

pub const TEXT_KEY: &str = "#text";
/// For the name of a record, where records have several.
pub const NAME_KEY: &str = "#name";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Style {
    /// Its text, or NULL, or an object, by what it happens to hold.
    AsFound,
    #[default]
    Scalar,
    Object,
}

#[derive(Default)]
pub struct Node {
    pub style: Style,
    /// The type of its text, if it may have any.
    pub text: Option<Scalar>,
    pub is_mixed: bool,
    /// Whether it takes children and attributes that it has no key for.
    pub is_open: bool,
    pub keys: Range<KeyId>,
    /// By the names of attributes, and by those of children.
    pub members: [HashMap<Box<[u8]>, KeyId>; 2],
}

pub struct Key {
    pub name: String,
    /// As it is written, with its quotes and its colon.
    pub json: Box<[u8]>,
    pub is_list: bool,
    pub node: NodeId,
    /// The only one that it takes, if a schema says so.
    pub namespace: Option<String>,
    /// The next key for the same local name.
    pub namesake: Option<KeyId>,
}

impl Key {
    pub fn new(is_element: bool, name: &str, is_list: bool, node: NodeId) -> Self {
        let name = [if is_element { "" } else { "@" }, name].concat();
        let mut json = Vec::new();
        json_string(&name, &mut json);
        json.push(b':');
        Self {
            name,
            json: json.into(),
            is_list,
            node,
            namespace: None,
            namesake: None,
        }
    }
}

#[derive(Default)]
pub struct Form {
    pub nodes: Vec<Node>,
    pub keys: Vec<Key>,
    /// The kinds of the attributes, and of the children, that an open node has no key for.
    pub unknown: [NodeId; 2],
    pub is_stable: bool,
    /// Whether it comes from a schema, which knows no prefixes.
    pub is_declared: bool,
    /// Whether elements of one local name share a key, whatever their namespaces.
    pub any_namespace: bool,
    /// Whether the keys of elements have no prefixes, and namespace declarations get none.
    pub is_local: bool,
    pub has_names: bool,
}

impl Form {
    pub fn as_found(is_local: bool) -> Self {
        let mut form = Self {
            is_local,
            any_namespace: is_local,
            ..Self::default()
        };
        form.nodes.push(Node {
            style: Style::AsFound,
            is_open: true,
            ..Node::default()
        });
        form.unknown = [form.add_scalar(Evidence::Text), RECORD];
        form
    }

    pub fn stable(shape: &Shape, inference: &Inference, has_names: bool) -> Self {
        let is_declared = inference.schema.is_some();
        let mut form = Self {
            nodes: Vec::from_iter((0..=shape.nodes.len()).map(|_| Node::default())),
            is_stable: true,
            is_local: is_declared || inference.any_namespace,
            any_namespace: inference.any_namespace,
            is_declared,
            has_names,
            ..Self::default()
        };
        form.unknown = [form.add_scalar(Evidence::Text), shape.nodes.len()];
        let anything = shape::Node {
            has_text: true,
            is_open: true,
            ..shape::Node::default()
        };
        for (id, node) in shape.nodes.iter().chain([&anything]).enumerate() {
            // What a survey has listed of an open node does not hold for all that it met there.
            let is_trusted = is_declared || !node.is_open;
            form.nodes[id] = form.node(if is_trusted { node } else { &anything }, id == RECORD);
        }
        form
    }

    fn node(&mut self, seen: &shape::Node, is_record: bool) -> Node {
        let (first, mut members) = (self.keys.len(), <[HashMap<_, _>; 2]>::default());
        let attributes = (seen.attributes.iter())
            .map(|(name, evidence)| (false, name, false, self.add_scalar(*evidence)));
        let attributes = Vec::from_iter(attributes);
        let children = (seen.children.iter()).map(|it| (true, &it.name, it.repeats, it.node));
        for (is_element, name, is_list, node) in attributes.into_iter().chain(children) {
            let local = if is_element {
                name.local.clone()
            } else {
                attribute_key(name)
            };
            let known = &mut members[usize::from(is_element)];
            let namesake = known.get(local.as_bytes()).copied();
            let written = match namesake {
                None => local.clone(),
                Some(_) if self.is_declared => {
                    format!("{{{}}}{local}", name.namespace.as_deref().unwrap_or("*"))
                }
                Some(_) => continue,
            };
            known.insert(local.as_bytes().into(), self.keys.len());
            self.keys.push(Key {
                namespace: name.namespace.clone().filter(|_| self.is_declared),
                namesake,
                ..Key::new(is_element, &written, is_list, node)
            });
        }
        let is_open = seen.is_open || seen.has_wildcard;
        let is_object = is_record || is_open || first < self.keys.len();
        let text = match seen.children.is_empty() && !seen.is_open {
            true => seen.text,
            false => Evidence::Text,
        };
        Node {
            style: if is_object {
                Style::Object
            } else {
                Style::Scalar
            },
            text: (seen.has_text || !is_object).then(|| scalar(text)),
            is_mixed: seen.is_mixed,
            is_open,
            keys: first..self.keys.len(),
            members,
        }
    }

    /// Of a key and its namesakes, the one that takes a namespace.
    pub fn key_for(&self, last: KeyId, namespace: &str) -> Option<KeyId> {
        let keys = std::iter::successors(Some(last), |&it| self.keys[it].namesake);
        let with = |wanted| {
            keys.clone()
                .find(|&it| self.keys[it].namespace.as_deref() == wanted)
        };
        with(Some(namespace)).or_else(|| with(None))
    }

    fn add_scalar(&mut self, evidence: Evidence) -> NodeId {
        self.nodes.push(Node {
            text: Some(scalar(evidence)),
            ..Node::default()
        });
        self.nodes.len() - 1
    }
}

/// The key of an attribute, without its `@`.
pub fn attribute_key(name: &Name) -> String {
    match name.namespace.as_deref() {
        Some(XML_NAMESPACE) => format!("xml:{}", name.local),
        _ => name.local.clone(),
    }
}

fn scalar(evidence: Evidence) -> Scalar {
    Scalar {
        digits: evidence.digits(),
        is_whole: evidence == Evidence::Wholes,
        is_zoned: match evidence {
            Evidence::Timestamps { are_utc } => Some(are_utc),
            _ => None,
        },
        ..Scalar::of(evidence.kind())
    }
}

/// The type of JSON in a cell, and of a name.
pub fn text() -> Scalar {
    Scalar::of(Type::Text)
}
