//! What is known of the documents to be loaded: a graph of kinds of element.

use serde::{Deserialize, Serialize};
use xsm_compiler::schema::Named;

use super::evidence::Evidence;

/// An index into [`Shape::nodes`].
pub type NodeId = usize;

pub const DOCUMENT: NodeId = 0;
/// Past so many namespaces, a new one gets a prefix that is made up.
const MOST_PREFIXES: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name {
    /// Empty for none, and `None` for any.
    pub namespace: Option<String>,
    /// With its prefix, if names are taken as they are written.
    pub local: String,
}

impl From<Named<'_>> for Name {
    fn from((namespace, local): Named<'_>) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            local: local.to_owned(),
        }
    }
}

impl Name {
    pub fn without_prefix(&self) -> &str {
        (self.local.split_once(':')).map_or(&self.local, |(_, local)| local)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The children of one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub name: Name,
    pub node: NodeId,
    /// Whether one parent may have several.
    pub repeats: bool,
    /// The other edges whose children have come just before one of these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<usize>,
    /// Whether a schema lets them mingle with children of other names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mingles: bool,
}

impl Edge {
    pub fn new(name: Name, node: NodeId) -> Self {
        Self {
            name,
            node,
            repeats: false,
            after: Vec::new(),
            mingles: false,
        }
    }

    #[inline]
    pub fn follows(&mut self, earlier: usize) {
        if !self.after.contains(&earlier) {
            self.after.push(earlier);
        }
    }
}

/// A kind of element.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    /// Whether it may have text of its own that is not blank.
    pub has_text: bool,
    /// Whether it may have such text beside children.
    pub is_mixed: bool,
    /// Whether all the text in it may be too much for one cell.
    pub is_large: bool,
    pub text: Evidence,
    pub attributes: Vec<(Name, Evidence)>,
    pub children: Vec<Edge>,
    /// Whether it has children or attributes that are not listed.
    pub is_open: bool,
    /// Whether one has had no attribute, child or text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_empty: bool,
    /// Whether it stands for all the elements of its name that hold their like, or are so held.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_shared: bool,
    /// Whether it is one table for all depths. Every circle has such a node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_recursive: bool,
    /// Whether a schema has told the order of its children.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_declared: bool,
    /// Whether a schema leaves room for extensions beside what it declares.
    #[serde(skip)]
    pub has_wildcard: bool,
}

impl Node {
    /// Takes what another knows of the element itself, but not of its attributes and children.
    pub fn learn_from(&mut self, other: &Self) {
        self.has_text |= other.has_text;
        self.is_mixed |= other.is_mixed;
        self.is_large |= other.is_large;
        self.is_open |= other.is_open;
        self.was_empty |= other.was_empty;
        self.is_declared |= other.is_declared;
        self.has_wildcard |= other.has_wildcard;
        self.text = self.text.and(other.text);
    }

    /// For each edge, whether its name fails to tell where a child stands among the others.
    ///
    /// Names that only ever come first or last are taken off, until circles are all that is left.
    pub fn unordered(&self) -> Vec<bool> {
        let edges = &self.children;
        let mut later = vec![Vec::new(); edges.len()];
        for (at, edge) in edges.iter().enumerate() {
            edge.after.iter().for_each(|&it| later[it].push(at));
        }
        let mut counts = Vec::from_iter(
            (edges.iter().zip(&later)).map(|(edge, later)| [edge.after.len(), later.len()]),
        );
        let (mut is_left, mut pending) = (vec![true; edges.len()], Vec::from_iter(0..edges.len()));
        while let Some(at) = pending.pop() {
            if counts[at].contains(&0) && std::mem::take(&mut is_left[at]) {
                for (side, neighbours) in [&later[at], &edges[at].after].into_iter().enumerate() {
                    neighbours.iter().for_each(|&it| counts[it][side] -= 1);
                    pending.extend(neighbours);
                }
            }
        }
        Vec::from_iter((edges.iter().zip(is_left)).map(|(edge, is_left)| is_left || edge.mingles))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    /// Each comes after the node that first led to it.
    pub nodes: Vec<Node>,
    /// Each namespace, and the prefix that it first had, which may be empty.
    pub prefixes: Vec<(String, String)>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            prefixes: Vec::new(),
        }
    }
}

impl Shape {
    pub fn note_prefix(&mut self, namespace: &str, prefix: &str) {
        if !namespace.is_empty()
            && self.prefixes.len() < MOST_PREFIXES
            && self.prefixes.iter().all(|(known, _)| known != namespace)
        {
            (self.prefixes).push((namespace.to_owned(), prefix.to_owned()));
        }
    }

    /// For each node, the node and the edge that first led to it.
    pub fn origins(&self) -> Vec<Option<(NodeId, usize)>> {
        let mut origins = vec![None; self.nodes.len()];
        for (parent, node) in self.nodes.iter().enumerate() {
            for (at, edge) in node.children.iter().enumerate() {
                if edge.node > parent {
                    origins[edge.node].get_or_insert((parent, at));
                }
            }
        }
        origins
    }

    /// Takes the only kind of child of a root for a record, though a sample may have just one.
    pub fn assume_records(&mut self) {
        for root in Vec::from_iter(self.nodes[DOCUMENT].children.iter().map(|edge| edge.node)) {
            if let ([only], false) = (&self.nodes[root].children[..], self.nodes[root].is_declared)
            {
                let child = &self.nodes[only.node];
                let has_parts = !child.children.is_empty() || !child.attributes.is_empty();
                self.nodes[root].children[0].repeats |= has_parts;
            }
        }
    }

    /// Marks as recursive the first node of each circle that has no such node yet.
    pub fn cut_circles(&mut self) {
        let (mut is_seen, mut is_above) =
            (vec![false; self.nodes.len()], vec![false; self.nodes.len()]);
        for start in 0..self.nodes.len() {
            if std::mem::replace(&mut is_seen[start], true) {
                continue;
            }
            is_above[start] = true;
            let mut path = vec![(start, 0)];
            while let Some((node, next)) = path.last_mut() {
                let Some(child) = self.nodes[*node].children.get(*next).map(|it| it.node) else {
                    is_above[*node] = false;
                    path.pop();
                    continue;
                };
                *next += 1;
                self.nodes[child].is_recursive |= is_above[child];
                if !self.nodes[child].is_recursive && !std::mem::replace(&mut is_seen[child], true)
                {
                    is_above[child] = true;
                    path.push((child, 0));
                }
            }
        }
    }

    /// Whether every number in it stands for something, as in a stored shape it may not.
    pub fn is_whole(&self) -> bool {
        let is_whole = |node: &Node| {
            node.children.iter().all(|edge| {
                edge.node < self.nodes.len()
                    && edge.after.iter().all(|&it| it < node.children.len())
            })
        };
        !self.nodes.is_empty() && self.nodes.iter().all(is_whole)
    }
}
