//! Learns the shape of documents from their tokens.
//!
//! Each path is a node, and `fold` decides later which of them are alike. Only far down is a step
//! that its path has taken before led back there, so that recursion of any depth is a small graph.
//! An element's node thus depends on its path alone, and pieces of the input can be surveyed apart.
//! Past fixed bounds a node is only marked as open.

use std::hash::BuildHasher;

use foldhash::HashMap;
use xsm_runtime::scan::{Kind, Tape};

use super::Types;
use super::evidence::{Evidence, LONGEST_TYPED};
use super::shape::{DOCUMENT, Edge, Name, Node, NodeId, Shape};
use crate::matcher::is_same_namespace;
use crate::shred::{is_blank, is_nil};

pub const MOST_NAMES: usize = 100_000;
/// Past so many, steps are led back at any depth.
const MANY_NAMES: usize = MOST_NAMES / 2;
/// Children or attributes of one node.
const MOST_MEMBERS: usize = 1_000;
/// Up to here, a search of the list is quicker than a hash.
const FEW_MEMBERS: usize = 8;
/// Down to here, every path has a node of its own.
const EXACT_DEPTH: usize = 24;
const MOST_DEPTH: usize = 200;
const LARGE_BYTES: u64 = 1 << 20;

/// What tells names and values apart.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    /// Whether an element is known by its local name alone.
    pub any_namespace: bool,
    /// Whether names keep their prefixes, and namespace declarations are attributes, as in JSON.
    pub is_as_written: bool,
    pub types: Types,
}

/// An open element.
#[derive(Clone, Default)]
struct Frame {
    node: NodeId,
    /// The edge of its latest child.
    last: Option<usize>,
    has_children: bool,
    has_attributes: bool,
    has_text: bool,
    is_nil: bool,
    text_before: u64,
    /// Where its part of [`Survey::marked`] starts.
    marks: usize,
}

/// What is kept beside a node.
#[derive(Default)]
struct Trail {
    /// The node and the edge that first led to it.
    origin: (NodeId, usize),
    depth: usize,
    /// For each edge, the depth of the last open element that has such a child.
    marks: Vec<usize>,
    /// Whether a fork has met it in the current piece.
    is_met: bool,
}

pub struct Survey {
    pub shape: Shape,
    pub roots: u64,
    manner: Manner,
    trails: Vec<Trail>,
    /// From the hash of a node and a name to a place in one of its lists.
    places: HashMap<u64, usize>,
    names: usize,
    /// The most members that any list has.
    widest: usize,
    /// The document, and the open elements down to the first that has no node.
    open: Vec<Frame>,
    /// How many are open, whether they have a node or not.
    depth: usize,
    /// What to put back into the marks as each element closes.
    marked: Vec<(usize, usize)>,
    /// The start of the innermost element's text.
    text: String,
    text_bytes: u64,
    /// In a fork, how many frames it began with, and the edges of the last one's children. Of a run
    /// of one edge, two are kept.
    inherited: (usize, Vec<usize>),
}

impl Survey {
    pub fn new(manner: Manner) -> Self {
        Self {
            shape: Shape::default(),
            roots: 0,
            manner,
            trails: vec![Trail::default()],
            places: HashMap::default(),
            names: 0,
            widest: 0,
            open: Vec::new(),
            depth: 0,
            marked: Vec::new(),
            text: String::new(),
            text_bytes: 0,
            inherited: Default::default(),
        }
    }

    pub fn read(&mut self, tape: &Tape) {
        for at in 0..tape.pause() {
            let is_known = self.depth == self.open.len();
            match tape.kind(at) {
                Kind::Text if is_known => self.add_text(&tape.text(at)),
                Kind::Open => {
                    if is_known {
                        self.open_element(tape, at);
                    }
                    self.depth += 1;
                }
                Kind::DocumentStart => {
                    self.enter(DOCUMENT);
                    self.depth += 1;
                }
                Kind::Close | Kind::DocumentEnd => {
                    if is_known {
                        self.close();
                    }
                    self.depth -= 1;
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn enter(&mut self, node: NodeId) {
        self.text.clear();
        self.trails[node].is_met = true;
        self.open.push(Frame {
            node,
            text_before: self.text_bytes,
            marks: self.marked.len(),
            ..Frame::default()
        });
    }

    #[inline]
    fn open_element(&mut self, tape: &Tape, at: usize) {
        let (depth, manner) = (self.open.len(), self.manner);
        self.roots += u64::from(depth == 1);
        self.open[depth - 1].has_children = true;
        let (parent, namespace) = (self.open[depth - 1].node, tape.namespace(at));
        let (prefix, local) = tape.split_name(at);
        let name = match (manner.is_as_written, manner.any_namespace) {
            (_, true) => (None, local),
            (true, _) => (None, tape.qualified_name(at)),
            _ => (Some(namespace), local),
        };
        let Some(edge) = self.member(parent, false, name, prefix) else {
            return;
        };
        self.count_child(edge);
        let node = self.shape.nodes[parent].children[edge].node;
        self.enter(node);
        if tape.attributes(at).len() > 0 {
            (self.open[depth].has_attributes, self.open[depth].is_nil) = (true, is_nil(tape, at));
        }
        if manner.is_as_written {
            for (prefix, uri) in tape
                .declared_namespaces(at)
                .filter(|_| !manner.any_namespace)
            {
                let name = qualified("xmlns", prefix);
                self.add_attribute(node, (None, &name), "", uri, Types::Text);
            }
        }
        for it in tape.attributes(at) {
            match manner.is_as_written {
                true => {
                    let name = qualified(it.prefix, it.local);
                    self.add_attribute(node, (None, &name), "", &it.value, manner.types);
                }
                false => {
                    let name = (Some(it.namespace), it.local);
                    self.add_attribute(node, name, it.prefix, &it.value, manner.types);
                }
            }
        }
    }

    /// Notes how a child of the innermost element stands to those before it.
    #[inline]
    fn count_child(&mut self, edge: usize) {
        let depth = self.open.len();
        if let (true, edges) = (depth == self.inherited.0, &mut self.inherited.1) {
            return edges.extend((!edges.ends_with(&[edge; 2])).then_some(edge));
        }
        let frame = &mut self.open[depth - 1];
        let child = &mut self.shape.nodes[frame.node].children[edge];
        if let Some(last) = frame.last.replace(edge).filter(|&last| last != edge) {
            child.follows(last);
        }
        if !child.repeats {
            match std::mem::replace(&mut self.trails[frame.node].marks[edge], depth) {
                mark if mark == depth => child.repeats = true,
                mark => self.marked.push((edge, mark)),
            }
        }
    }

    #[inline]
    fn add_attribute(
        &mut self,
        node: NodeId,
        name: (Option<&str>, &str),
        prefix: &str,
        value: &str,
        types: Types,
    ) {
        if let Some(place) = self.member(node, true, name, prefix) {
            self.shape.nodes[node].attributes[place].1.add(value, types);
        }
    }

    #[inline]
    fn add_text(&mut self, piece: &str) {
        self.text_bytes += piece.len() as u64;
        if let Some(frame) = self.open.last_mut() {
            frame.has_text = frame.has_text || !is_blank(piece);
            if !frame.has_children
                && self.shape.nodes[frame.node].text != Evidence::Text
                && self.text.len() <= LONGEST_TYPED
            {
                (self.text).push_str(&piece[..piece.ceil_char_boundary(LONGEST_TYPED + 1)]);
            }
        }
    }

    #[inline]
    fn close(&mut self) {
        let Some(frame) = self.open.pop() else {
            return;
        };
        for (edge, depth) in self.marked.drain(frame.marks..) {
            self.trails[frame.node].marks[edge] = depth;
        }
        let node = &mut self.shape.nodes[frame.node];
        node.is_large |= self.text_bytes - frame.text_before > LARGE_BYTES;
        node.has_text |= frame.has_text;
        node.is_mixed |= frame.has_text && frame.has_children;
        node.was_empty |= !(frame.has_text || frame.has_children || frame.has_attributes);
        if frame.has_children {
            node.text = Evidence::Text;
        } else if frame.has_text || !frame.is_nil {
            node.text.add(&self.text, self.manner.types);
        }
    }

    /// The place of a child or an attribute in its node's list, if there is room for it.
    #[inline]
    fn member(
        &mut self,
        node: NodeId,
        is_attribute: bool,
        (namespace, local): (Option<&str>, &str),
        prefix: &str,
    ) -> Option<usize> {
        let Node {
            attributes,
            children,
            ..
        } = &self.shape.nodes[node];
        let count = if is_attribute {
            attributes.len()
        } else {
            children.len()
        };
        let is_at = |&place: &usize| {
            let name = if is_attribute {
                &attributes[place].0
            } else {
                &children[place].name
            };
            name.local == local
                && match (&name.namespace, namespace) {
                    (Some(known), Some(namespace)) => is_same_namespace(known, namespace),
                    (known, namespace) => known.is_none() && namespace.is_none(),
                }
        };
        let hash = || (self.places.hasher()).hash_one((node, is_attribute, namespace, local));
        let hashed = (count > FEW_MEMBERS).then(|| self.places.get(&hash()).copied());
        let found = match hashed {
            Some(None) => None,
            Some(Some(place)) if place < count && is_at(&place) => Some(place),
            // There are few, or two names have one hash.
            _ => (0..count).find(is_at),
        };
        if found.is_some() {
            return found;
        }
        if count >= MOST_MEMBERS
            || self.names >= MOST_NAMES
            || self.trails[node].depth >= MOST_DEPTH
        {
            self.shape.nodes[node].is_open = true;
            return None;
        }
        self.places.insert(hash(), count);
        self.shape
            .note_prefix(namespace.unwrap_or_default(), prefix);
        self.add_member(node, is_attribute, (namespace, local).into());
        (self.names, self.widest) = (self.names + 1, self.widest.max(count + 1));
        Some(count)
    }

    #[cold]
    fn add_member(&mut self, parent: NodeId, is_attribute: bool, name: Name) {
        if is_attribute {
            return (self.shape.nodes[parent].attributes).push((name, Evidence::None));
        }
        let depth = self.trails[parent].depth + 1;
        let mut above = std::iter::successors(Some(parent), |&it| Some(self.trails[it].origin.0))
            .take_while(|&it| it != DOCUMENT && (depth > EXACT_DEPTH || self.names > MANY_NAMES));
        let earlier = above.find(|&it| {
            self.name_of(it) == Some(&name)
                && self.name_of(self.trails[it].origin.0) == self.name_of(parent)
        });
        let nodes = &mut self.shape.nodes;
        let node = earlier.unwrap_or(nodes.len());
        if earlier.is_none() {
            self.trails.push(Trail {
                origin: (parent, nodes[parent].children.len()),
                depth,
                ..Trail::default()
            });
            nodes.push(Node::default());
        }
        nodes[parent].children.push(Edge::new(name, node));
        self.trails[parent].marks.push(0);
    }

    fn name_of(&self, node: NodeId) -> Option<&Name> {
        let (parent, edge) = self.trails[node].origin;
        (node != DOCUMENT).then(|| &self.shape.nodes[parent].children[edge].name)
    }

    /// The place in one of its own lists of a name that another survey has.
    fn namesake(&mut self, node: NodeId, is_attribute: bool, name: &Name) -> Option<usize> {
        let name = (name.namespace.as_deref(), &*name.local);
        self.member(node, is_attribute, name, "")
    }

    /// One for a later piece of the input, which knows only the open elements.
    pub fn fork(&self) -> Option<Self> {
        let is_between_children = self.open.last().is_none_or(|it| it.has_children);
        (is_between_children && self.depth == self.open.len() && self.names < MANY_NAMES)
            .then_some(())?;
        let mut fork = Self::new(self.manner);
        fork.shape.prefixes.clone_from(&self.shape.prefixes);
        for frame in &self.open {
            let node = match fork.open.last().map(|it| it.node) {
                Some(parent) => {
                    let edge = fork.namesake(parent, false, self.name_of(frame.node)?)?;
                    fork.shape.nodes[parent].children[edge].node
                }
                None => DOCUMENT,
            };
            fork.enter(node);
        }
        fork.open.iter_mut().for_each(|it| it.has_children = true);
        (fork.depth, fork.inherited.0) = (self.depth, self.depth);
        Some(fork)
    }

    /// Whether no bound has a say in what the two know together.
    pub fn accepts(&self, fork: &Self) -> bool {
        self.names + fork.names < MANY_NAMES && self.widest + fork.widest < MOST_MEMBERS
    }

    /// Learns what an accepted fork has met in its piece.
    pub fn absorb(&mut self, fork: &mut Self) {
        for (namespace, prefix) in &fork.shape.prefixes {
            self.shape.note_prefix(namespace, prefix);
        }
        let (mut own, mut edges) = (vec![DOCUMENT; fork.trails.len()], Vec::new());
        let innermost = fork.open.last().map(|it| it.node);
        for (id, node) in fork.shape.nodes.iter().enumerate() {
            if !std::mem::take(&mut fork.trails[id].is_met) {
                continue;
            }
            let parent = own[id];
            self.shape.nodes[parent].learn_from(node);
            for (name, evidence) in &node.attributes {
                if let Some(place) = self.namesake(parent, true, name) {
                    let known = &mut self.shape.nodes[parent].attributes[place].1;
                    *known = known.and(*evidence);
                }
            }
            edges.clear();
            edges.extend(
                (node.children.iter()).filter_map(|it| self.namesake(parent, false, &it.name)),
            );
            for (edge, &place) in node.children.iter().zip(&edges) {
                let known = &mut self.shape.nodes[parent].children[place];
                known.repeats |= edge.repeats;
                edge.after.iter().for_each(|&it| known.follows(edges[it]));
                own[edge.node] = known.node;
            }
            if innermost == Some(id) {
                (fork.inherited.1.drain(..)).for_each(|edge| self.count_child(edges[edge]));
            }
        }
        for (frame, later) in self.open.iter_mut().zip(&fork.open) {
            frame.has_text |= later.has_text;
            fork.trails[later.node].is_met = true;
        }
        self.roots += std::mem::take(&mut fork.roots);
        self.text_bytes += std::mem::take(&mut fork.text_bytes);
    }
}

/// Joins the two sides of a name, either of which may be empty.
#[inline]
pub fn qualified<'a>(prefix: &'a str, local: &'a str) -> std::borrow::Cow<'a, str> {
    match (prefix, local) {
        ("", only) | (only, "") => only.into(),
        _ => [prefix, ":", local].concat().into(),
    }
}
