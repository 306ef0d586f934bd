//! Adds what a survey or a schema tells to a shape, and decides which elements are of one kind.
//!
//! An edge that the shape has keeps its node, so what earlier loads decided stays decided.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::evidence::Evidence;
use super::shape::{DOCUMENT, Edge, Name, Node, NodeId, Shape};
use super::survey::MOST_NAMES;

/// When a new child is of a kind that is known already.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// If an element around it has its name, as in version 1 of what `--auto` stores.
    Name,
    /// If it holds its like, or its like holds it.
    Structure,
    /// If a schema gives it the same type.
    Type,
}

/// Adds each pair's node of `seen`, with all that it leads to, to its node of `shape`.
pub fn absorb(shape: &mut Shape, seen: &Shape, pairs: &[(NodeId, NodeId)], likeness: Likeness) {
    for (namespace, prefix) in &seen.prefixes {
        shape.note_prefix(namespace, prefix);
    }
    let mut folder = Folder::new(shape, seen, likeness);
    let (mut pending, mut done) = (VecDeque::from(pairs.to_vec()), HashSet::default());
    while let Some(pair @ (own, other)) = pending.pop_front() {
        if done.insert(pair) {
            folder.add_node(own, &seen.nodes[other], &mut pending);
        }
    }
}

struct Folder<'a> {
    shape: &'a mut Shape,
    likeness: Likeness,
    origins: Vec<Option<(NodeId, usize)>>,
    /// From a node, whether an attribute is meant, and a name, to a place in its list.
    places: HashMap<(NodeId, bool, Name), usize>,
    /// For each node that was seen, whether it is part of a structure that repeats.
    recurs: Vec<bool>,
    shared: HashMap<Name, NodeId>,
    /// By the type of a schema.
    copies: HashMap<NodeId, NodeId>,
}

impl<'a> Folder<'a> {
    fn new(shape: &'a mut Shape, seen: &Shape, likeness: Likeness) -> Self {
        let (mut places, mut shared) = (HashMap::default(), HashMap::default());
        for (id, node) in shape.nodes.iter().enumerate() {
            let children = node.children.iter().map(|it| (id, false, it.name.clone()));
            let attributes = node.attributes.iter().map(|it| (id, true, it.0.clone()));
            places.extend(children.zip(0..).chain(attributes.zip(0..)));
            let edges = node.children.iter();
            let edges = edges.filter(|it| shape.nodes[it.node].is_shared);
            shared.extend(edges.map(|it| (it.name.clone(), it.node)));
        }
        Self {
            origins: shape.origins(),
            recurs: match likeness {
                Likeness::Structure => recurring(seen),
                _ => Vec::new(),
            },
            copies: HashMap::default(),
            shape,
            likeness,
            places,
            shared,
        }
    }

    fn add_node(&mut self, own: NodeId, seen: &Node, pending: &mut VecDeque<(NodeId, NodeId)>) {
        self.shape.nodes[own].learn_from(seen);
        for (name, evidence) in &seen.attributes {
            let known = &mut self.shape.nodes[own].attributes;
            let place = self.places.entry((own, true, name.clone()));
            let place = *place.or_insert_with(|| {
                known.push((name.clone(), Evidence::None));
                known.len() - 1
            });
            known[place].1 = known[place].1.and(*evidence);
        }
        let places = Vec::from_iter(seen.children.iter().map(|edge| self.place_of(own, edge)));
        let mut earlier = HashMap::default();
        for (edge, place) in seen.children.iter().zip(&places) {
            let Some(place) = *place else { continue };
            let known = &mut self.shape.nodes[own].children[place];
            // Names that were told apart there may be one here. A schema also lists one name twice.
            let is_second = earlier.insert(place, edge.node).is_some();
            known.repeats |= edge.repeats || is_second && self.likeness != Likeness::Type;
            known.mingles |= edge.mingles;
            let before = edge.after.iter().filter_map(|&it| places[it]);
            before
                .filter(|&it| it != place)
                .for_each(|it| known.follows(it));
            known.after.sort_unstable();
            pending.push_back((known.node, edge.node));
        }
    }

    fn place_of(&mut self, parent: NodeId, seen: &Edge) -> Option<usize> {
        let key = (parent, false, seen.name.clone());
        if let Some(&place) = self.places.get(&key) {
            return Some(place);
        }
        if self.shape.nodes.len() >= MOST_NAMES {
            self.shape.nodes[parent].is_open = true;
            return None;
        }
        let (fresh, place) = (
            self.shape.nodes.len(),
            self.shape.nodes[parent].children.len(),
        );
        let node = match self.likeness {
            Likeness::Name => self.namesake_around(parent, &seen.name),
            Likeness::Structure if self.recurs[seen.node] => {
                let shared = self.shared.get(&seen.name).copied();
                shared.or_else(|| self.namesake_around(parent, &seen.name))
            }
            Likeness::Structure => None,
            Likeness::Type => Some(*self.copies.entry(seen.node).or_insert(fresh)),
        };
        let node = node.unwrap_or(fresh);
        if node == fresh {
            self.shape.nodes.push(Node::default());
            self.origins.push(Some((parent, place)));
        }
        if self.recurs.get(seen.node) == Some(&true) {
            self.shape.nodes[node].is_shared = true;
            self.shared.insert(seen.name.clone(), node);
        }
        (self.shape.nodes[parent].children).push(Edge::new(seen.name.clone(), node));
        self.places.insert(key, place);
        Some(place)
    }

    fn namesake_around(&self, inner: NodeId, name: &Name) -> Option<NodeId> {
        let mut around = std::iter::successors(Some(inner), |&it| Some(self.origins[it]?.0));
        around.find(|&it| name_of(self.shape, &self.origins, it) == Some(name))
    }
}

fn name_of<'a>(
    shape: &'a Shape,
    origins: &[Option<(NodeId, usize)>],
    node: NodeId,
) -> Option<&'a Name> {
    origins[node].map(|(parent, edge)| &shape.nodes[parent].children[edge].name)
}

/// For each node of a survey, whether it is part of a structure that repeats.
///
/// A name inside itself is not enough: in `Id/Othr/Id` the one is an account and the other a number.
fn recurring(seen: &Shape) -> Vec<bool> {
    let (origins, nodes) = (seen.origins(), &seen.nodes);
    let name = |node| name_of(seen, &origins, node);
    let parent = |node: &NodeId| origins[*node].map(|it| it.0);
    let mut recurs = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        let back = node.children.iter().filter(|edge| edge.node <= id);
        back.for_each(|edge| recurs[edge.node] = true);
        for outer in std::iter::successors(parent(&id), parent).filter(|&it| name(it) == name(id)) {
            let repeats_a_step = parent(&outer).and_then(name) == parent(&id).and_then(name);
            if repeats_a_step || are_alike(&nodes[outer], node) {
                (recurs[outer], recurs[id]) = (true, true);
            }
        }
    }
    // Others of such a name join them, though they happen not to nest.
    // The model is the outermost, since the numbers of nodes depend on how the input was split.
    let (mut models, mut pending) = (HashMap::default(), VecDeque::from([DOCUMENT]));
    while let Some(id) = pending.pop_front() {
        if recurs[id] {
            models.entry(name(id)).or_insert(&nodes[id]);
        }
        let children = nodes[id].children.iter().map(|edge| edge.node);
        pending.extend(children.filter(|&child| child > id));
    }
    for (id, node) in nodes.iter().enumerate() {
        let model = models.get(&name(id)).filter(|_| !node.children.is_empty());
        recurs[id] |= model.is_some_and(|model| are_alike(model, node));
    }
    recurs
}

/// Whether half of their children have the same names, or most of what a leaf has is in the other.
fn are_alike(outer: &Node, inner: &Node) -> bool {
    if !inner.children.is_empty() {
        let names = HashSet::from_iter(outer.children.iter().map(|edge| &edge.name));
        let common = inner.children.iter().filter(|it| names.contains(&it.name));
        return 2 * common.count() >= inner.children.len().min(names.len()).max(1);
    }
    let names = HashSet::from_iter(outer.attributes.iter().map(|it| &it.0));
    let common = inner.attributes.iter().filter(|it| names.contains(&it.0));
    2 * (common.count() + usize::from(inner.has_text && outer.has_text))
        > inner.attributes.len() + usize::from(inner.has_text)
}
