//! Steps over held nodes.
//!
//! Origins are taken in document order, and each axis skips what an earlier origin has covered.
//! So a step is linear in the size of the trees, however the origins nest.

use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{NONE, Node, NodeTest, Record, Tree};
use crate::value::{Item, Sequence};
use crate::{Error, Result};

/// The direction of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Axis {
    /// `child::`
    Child,
    /// `descendant::`
    Descendant,
    /// `descendant-or-self::`
    DescendantOrSelf,
    /// `self::`
    SelfAxis,
    /// `attribute::`
    Attribute,
    /// `parent::`
    Parent,
    /// `ancestor::`
    Ancestor,
    /// `ancestor-or-self::`
    AncestorOrSelf,
    /// `following::`
    Following,
    /// `following-sibling::`
    FollowingSibling,
    /// `preceding::`
    Preceding,
    /// `preceding-sibling::`
    PrecedingSibling,
}

impl Axis {
    /// Whether a predicate counts positions against document order.
    #[must_use]
    pub fn is_reverse(self) -> bool {
        matches!(
            self,
            Self::Parent
                | Self::Ancestor
                | Self::AncestorOrSelf
                | Self::Preceding
                | Self::PrecedingSibling
        )
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Child => "child",
            Self::Descendant => "descendant",
            Self::DescendantOrSelf => "descendant-or-self",
            Self::SelfAxis => "self",
            Self::Attribute => "attribute",
            Self::Parent => "parent",
            Self::Ancestor => "ancestor",
            Self::AncestorOrSelf => "ancestor-or-self",
            Self::Following => "following",
            Self::FollowingSibling => "following-sibling",
            Self::Preceding => "preceding",
            Self::PrecedingSibling => "preceding-sibling",
        })
    }
}

/// The nodes on an axis of any input node that pass a test, in document order and once each.
pub fn step(input: &Sequence, axis: Axis, test: &NodeTest) -> Result<Sequence> {
    if axis == Axis::Attribute
        && test.local.is_some()
        && test.namespace.is_some()
        && let [Item::Node(_)] = input.stored()
    {
        return first_of_step(input, axis, test);
    }
    let mut walker = Walker {
        test,
        found: Vec::new(),
    };
    let mut origins = input.iter().map(|item| match item {
        Item::Node(node) => Ok(node),
        Item::Atomic(value) => Err(not_a_node().with_value(value.text())),
        _ => Err(not_a_node()),
    });
    if input.len() == 1
        && let Some(origin) = origins.next()
    {
        walker.walk(&[origin?], axis);
    } else {
        let mut origins = origins.collect::<Result<Vec<_>>>()?;
        origins.sort_by_key(|node| (Arc::as_ptr(&node.tree), node.index));
        for same_tree in origins.chunk_by(|a, b| Arc::ptr_eq(&a.tree, &b.tree)) {
            walker.walk(same_tree, axis);
        }
    }
    Ok(in_document_order(walker.found))
}

/// The first node that [`step`] gives. From one origin, it looks no further than it has to.
pub fn first_of_step(input: &Sequence, axis: Axis, test: &NodeTest) -> Result<Sequence> {
    let [Item::Node(origin @ Node { tree, index })] = input.stored() else {
        return Ok(step(input, axis, test)?.first().into());
    };
    let Record { parent, end, .. } = tree.records[*index];
    let passes = |&at: &usize| tree.matches(at, test) && !tree.is_attribute(at);
    let found = match axis {
        Axis::Attribute => tree
            .attributes(*index)
            .find(|at| origin.owner().is_none() && tree.matches(*at, test)),
        Axis::Child => tree.children(*index).find(passes),
        Axis::Descendant => tree.search(index + 1..end, test),
        Axis::Following if origin.owner().is_none() => {
            (end..tree.records[tree.root(*index)].end).find(passes)
        }
        Axis::FollowingSibling if tree.has_siblings(*index) => {
            tree.siblings(end..tree.records[parent].end).find(passes)
        }
        _ => return Ok(step(input, axis, test)?.first().into()),
    };
    Ok(found.map(|at| origin.at(at)).into())
}

/// The last node that [`step`] gives. From one origin, a reverse axis looks no further than it has to.
pub fn last_of_step(input: &Sequence, axis: Axis, test: &NodeTest) -> Result<Sequence> {
    let [Item::Node(origin @ Node { tree, index })] = input.stored() else {
        return Ok(step(input, axis, test)?.last().into());
    };
    let passes = |&at: &usize| tree.matches(at, test) && !tree.is_attribute(at);
    let found = match axis {
        _ if origin.owner().is_some() => return Ok(step(input, axis, test)?.last().into()),
        Axis::Ancestor => tree.ancestors(*index).find(passes),
        Axis::Preceding => {
            (tree.root(*index)..*index).rfind(|at| passes(at) && tree.records[*at].end <= *index)
        }
        Axis::PrecedingSibling if tree.has_siblings(*index) => {
            tree.earlier_siblings(*index).find(passes)
        }
        _ => return Ok(step(input, axis, test)?.last().into()),
    };
    Ok(found.map(|at| origin.at(at)).into())
}

impl Tree {
    fn has_siblings(&self, index: usize) -> bool {
        !self.is_attribute(index) && self.records[index].parent != NONE
    }

    /// From the nearest, and then the parent's attributes.
    fn earlier_siblings(&self, index: usize) -> impl Iterator<Item = usize> {
        let parent = self.records[index].parent;
        let previous = move |&later: &usize| {
            let last_below = Some(later - 1).filter(|&at| at > parent)?;
            let mut lineage = std::iter::once(last_below).chain(self.ancestors(last_below));
            lineage.find(|&at| self.records[at].parent == parent)
        };
        std::iter::successors(previous(&index), previous)
    }
}

fn not_a_node() -> Error {
    Error::dynamic("XPTY0019", "a path step needs a node to start from")
}

/// Nodes in document order, without duplicates.
#[must_use]
pub fn in_document_order(mut nodes: Vec<Node>) -> Sequence {
    if !nodes.is_sorted_by(|a, b| a < b) {
        nodes.sort();
        nodes.dedup();
    }
    nodes.into_iter().map(Item::Node).collect()
}

struct Walker<'a> {
    test: &'a NodeTest,
    found: Vec<Node>,
}

impl Walker<'_> {
    #[inline]
    fn keep(&mut self, tree: &Arc<Tree>, indexes: impl IntoIterator<Item = usize>) {
        let passing = indexes
            .into_iter()
            .filter(|&index| tree.matches(index, self.test));
        self.found
            .extend(passing.map(|index| Node::new(Arc::clone(tree), index)));
    }

    /// Steps from origins that are in one tree, in document order.
    fn walk(&mut self, origins: &[Node], axis: Axis) {
        let Some(Node { tree, .. }) = origins.first() else {
            return;
        };
        if let Some((element, _)) = origins[0].owner() {
            return self.walk_from_namespace(&origins[0], element, axis);
        }
        let origins = origins.iter().map(|node| node.index);
        if matches!(
            axis,
            Axis::SelfAxis | Axis::DescendantOrSelf | Axis::AncestorOrSelf
        ) {
            self.keep(tree, origins.clone());
        }
        match axis {
            Axis::SelfAxis => {}
            Axis::Child => self.keep(tree, origins.flat_map(|at| tree.children(at))),
            Axis::Attribute => self.keep(tree, origins.flat_map(|at| tree.attributes(at))),
            Axis::Parent => self.keep(tree, origins.filter_map(|at| tree.ancestors(at).next())),
            Axis::Descendant | Axis::DescendantOrSelf => {
                let mut covered = 0;
                for at in origins {
                    let below = covered.max(at + 1)..tree.records[at].end;
                    covered = covered.max(below.end);
                    self.keep(tree, below.filter(|&at| !tree.is_attribute(at)));
                }
            }
            Axis::Ancestor | Axis::AncestorOrSelf => {
                // An ancestor that comes before the previous origin is an ancestor of that too.
                let mut previous = 0;
                for at in origins {
                    self.keep(
                        tree,
                        tree.ancestors(at).take_while(|&above| above >= previous),
                    );
                    previous = at;
                }
            }
            Axis::FollowingSibling | Axis::PrecedingSibling => self.siblings(tree, origins, axis),
            Axis::Following | Axis::Preceding => self.outside(tree, origins, axis),
        }
    }

    /// A namespace node has a tree of its own, and stands just after its element's name.
    #[cold]
    fn walk_from_namespace(&mut self, origin: &Node, element: &Node, axis: Axis) {
        if matches!(
            axis,
            Axis::SelfAxis | Axis::DescendantOrSelf | Axis::AncestorOrSelf
        ) {
            self.keep(&origin.tree, [origin.index]);
        }
        let from_element: &[Axis] = match axis {
            Axis::Parent => &[Axis::SelfAxis],
            Axis::Ancestor | Axis::AncestorOrSelf => &[Axis::AncestorOrSelf],
            Axis::Following => &[Axis::Descendant, Axis::Following],
            Axis::Preceding => &[Axis::Preceding],
            _ => &[],
        };
        for axis in from_element {
            self.walk(std::slice::from_ref(element), *axis);
        }
    }

    fn siblings(&mut self, tree: &Arc<Tree>, origins: impl Iterator<Item = usize>, axis: Axis) {
        let mut extremes = HashMap::new();
        for at in origins.filter(|&at| tree.has_siblings(at)) {
            extremes
                .entry(tree.records[at].parent)
                .or_insert((at, at))
                .1 = at;
        }
        for (parent, (first, last)) in extremes {
            let range = match axis {
                Axis::FollowingSibling => tree.records[first].end..tree.records[parent].end,
                _ => tree.attributes(parent).end..last,
            };
            self.keep(tree, tree.siblings(range));
        }
    }

    /// The following or preceding axis. Under each root, one origin reaches all that the rest do.
    fn outside(&mut self, tree: &Arc<Tree>, origins: impl Iterator<Item = usize>, axis: Axis) {
        let mut origins = origins.peekable();
        while let Some(mut last) = origins.next() {
            let root = tree.root(last);
            let root_end = tree.records[root].end;
            let mut earliest_end = tree.records[last].end;
            while let Some(at) = origins.next_if(|&at| at < root_end) {
                earliest_end = earliest_end.min(tree.records[at].end);
                last = at;
            }
            let (range, ended_by) = match axis {
                Axis::Following => (earliest_end..root_end, root_end),
                _ => (root..last, last),
            };
            let is_outside =
                |&at: &usize| !tree.is_attribute(at) && tree.records[at].end <= ended_by;
            self.keep(tree, range.filter(is_outside));
        }
    }
}
