//! The values and the markup of a kind of element, or of several kinds as one.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Column, Take};
use crate::infer::evidence::Evidence;
use crate::infer::shape::{Name, NodeId, Shape};
use crate::shred::XSI;

const MOST_MARKUP: usize = 8;

/// Several nodes as one.
#[derive(Default)]
pub struct View<'a> {
    pub has_text: bool,
    pub text: Evidence,
    pub attributes: Vec<(&'a Name, Evidence)>,
    pub children: Vec<Children<'a>>,
    pub is_open: bool,
    pub is_prose: bool,
    pub is_large: bool,
}

pub struct Children<'a> {
    pub name: &'a Name,
    pub nodes: Vec<NodeId>,
    pub repeats: bool,
}

impl<'a> View<'a> {
    /// An element that is always empty has one too, which says that it is there.
    pub fn has_text_column(&self) -> bool {
        let is_nil = |name: &Name| name.local == "nil" && name.namespace.as_deref() == Some(XSI);
        self.has_text || self.children.is_empty() && self.attributes.iter().all(|it| is_nil(it.0))
    }

    /// The columns for its text and its attributes, if it lies at the end of these steps.
    pub fn values(&self, steps: &[&'a Name]) -> impl Iterator<Item = Column<'a>> {
        let is_apart = self.is_large && !self.is_prose && !self.children.is_empty();
        let take = if is_apart {
            Take::OwnText
        } else {
            Take::Content
        };
        let text = self.has_text_column().then_some((take, self.text));
        let attributes = self.attributes.iter().filter(|it| it.0.namespace.is_some());
        let attributes = attributes.map(|it| (Take::Attribute(it.0), it.1));
        (text.into_iter().chain(attributes)).map(|(take, evidence)| Column {
            steps: steps.to_vec(),
            take,
            kind: evidence.kind(),
            digits: evidence.digits(),
        })
    }
}

pub struct Views<'a> {
    shape: &'a Shape,
    /// For each node, whether it is text with markup that nests.
    pub is_prose: Vec<bool>,
}

impl<'a> Views<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        let is_prose = Vec::from_iter((0..shape.nodes.len()).map(|id| is_prose(shape, id)));
        Self { shape, is_prose }
    }

    pub fn of(&self, nodes: &[NodeId]) -> View<'a> {
        let mut view = View::default();
        let (mut seen, mut attributes, mut children) =
            (HashSet::new(), HashMap::new(), HashMap::new());
        for &id in nodes.iter().filter(|&&id| seen.insert(id)) {
            let node = &self.shape.nodes[id];
            view.has_text |= node.has_text;
            view.text = view.text.and(node.text);
            view.is_open |= node.is_open;
            view.is_large |= node.is_large;
            view.is_prose |= self.is_prose[id];
            for (name, evidence) in &node.attributes {
                let at = *attributes.entry(name).or_insert_with(|| {
                    view.attributes.push((name, Evidence::None));
                    view.attributes.len() - 1
                });
                view.attributes[at].1 = view.attributes[at].1.and(*evidence);
            }
            for edge in &node.children {
                let at = *children.entry(&edge.name).or_insert_with(|| {
                    view.children.push(Children {
                        name: &edge.name,
                        nodes: Vec::new(),
                        repeats: false,
                    });
                    view.children.len() - 1
                });
                view.children[at].nodes.push(edge.node);
                view.children[at].repeats |= edge.repeats;
            }
        }
        if !view.children.is_empty() {
            view.text = Evidence::Text;
        }
        view
    }

    /// The names of all the elements in prose, if they are few.
    pub fn markup(&self, view: &View<'a>) -> Option<Vec<&'a Name>> {
        let children = view.children.iter();
        let edges = children.flat_map(|it| it.nodes.iter().map(|&node| (it.name, node)));
        let mut pending = VecDeque::from_iter(edges);
        let (mut names, mut seen) = (Vec::new(), HashSet::new());
        while let Some((name, id)) = pending.pop_front() {
            let node = &self.shape.nodes[id];
            if !names.contains(&name) {
                names.push(name);
            }
            if node.is_open || names.len() > MOST_MARKUP {
                return None;
            }
            if seen.insert(id) {
                pending.extend(node.children.iter().map(|edge| (&edge.name, edge.node)));
            }
        }
        Some(names)
    }
}

/// Whether mixed content has a mixed child that shares a child with it, as `<i>` in `<b>` or not.
fn is_prose(shape: &Shape, id: NodeId) -> bool {
    let node = &shape.nodes[id];
    if !node.is_mixed {
        return false;
    }
    let names: HashSet<&Name> = node.children.iter().map(|edge| &edge.name).collect();
    let children = node.children.iter().filter(|edge| edge.node != id);
    (children.map(|edge| &shape.nodes[edge.node]))
        .any(|child| child.is_mixed && child.children.iter().any(|it| names.contains(&it.name)))
}
