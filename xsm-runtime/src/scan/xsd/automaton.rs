//! A regular expression with counts, run without unrolling them.
//!
//! It is Glushkov's automaton: a state is a *position*, the leaf that matched last. No table of
//! transitions is built, since that is quadratic. Whether one leaf can follow another is read off the
//! tree, in as many steps as it is deep, and callers remember the answers that they needed.
//!
//! A particle whose bounds are not those of `?`, `*` or `+` has a counter. A *row* is a position, and
//! then the counters of the particles around it, outermost first. Where an expression is ambiguous, as
//! `(a{1,2}){2}` is, a run has several rows. A row that can do nothing which another cannot is dropped,
//! so their number does not grow with the input.

use std::ops::Range;

/// A leaf, by its place in the tree.
pub(in crate::scan) type Position = u32;

/// The position before any input.
pub(in crate::scan) const START: Position = 1;

/// A count that meets every bound. A run that has lost its way goes on with it.
const FREE: u64 = 0;

const ROOT: u32 = 0;

/// The most rows in a run, beyond one for each node, and the most pairs of a row and a leaf in one step.
const MOST_ROWS: usize = 2000;
const MOST_PAIRS: usize = 1 << 20;

/// How often something may occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurs {
    /// At least.
    pub min: u64,
    /// At most, or `u64::MAX` for no bound.
    pub max: u64,
}

impl Occurs {
    pub(in crate::scan) const UNBOUNDED: u64 = u64::MAX;
    pub(super) const ONCE: Self = Self { min: 1, max: 1 };
    pub(super) const ANY: Self = Self {
        min: 0,
        max: Self::UNBOUNDED,
    };

    fn needs_counter(self) -> bool {
        self.min > 1 || (self.max > 1 && self.max != Self::UNBOUNDED)
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        self.min >= other.min && self.max <= other.max
    }

    /// Whether the count `one` allows all that `other` does.
    fn covers(self, one: u64, other: u64) -> bool {
        one == other
            || one == FREE
            || other != FREE
                && match self.max {
                    Self::UNBOUNDED => one > other,
                    _ => one >= self.min && one < other,
                }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// With a label, which means something to the caller.
    Leaf(usize),
    Sequence,
    Choice,
}

#[derive(Clone, Debug)]
struct Node {
    shape: Shape,
    occurs: Occurs,
    parent: u32,
    depth: u32,
    /// How many of its earlier siblings must occur, without it and with it.
    required: (u32, u32),
    /// Whether its parent can start with it, and end with it.
    is_first: bool,
    is_last: bool,
    /// Whether the whole can end with it.
    is_final: bool,
    /// The innermost node with a counter, of itself and those around it. The root stands for none.
    counter: u32,
    /// How many of those have one.
    counters: u32,
    /// The nodes among which is every leaf that can match after one of its last leaves.
    reach: Range<u32>,
}

/// One way from a position to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scan) struct Move {
    pub to: Position,
    /// How many counters outlive it.
    kept: u32,
    /// Whether the last of those goes up.
    repeats: bool,
}

/// A run has more rows than the limit.
#[derive(Debug)]
pub(in crate::scan) struct TooAmbiguous;

/// Takes the nodes of an expression, each before its members.
pub(super) struct Builder(Vec<Node>);

impl Builder {
    pub const TOP: u32 = ROOT;

    pub fn new() -> Self {
        let mut builder = Self(Vec::new());
        builder.add(ROOT, Shape::Sequence, Occurs::ONCE);
        builder.add(ROOT, Shape::Leaf(usize::MAX), Occurs::ONCE);
        builder
    }

    /// Adds a node that may occur, and gives the parent for its members.
    pub fn add(&mut self, parent: u32, shape: Shape, occurs: Occurs) -> u32 {
        let above = self.0.get(parent as usize);
        if occurs == Occurs::ONCE && above.is_some_and(|it| it.shape == shape) {
            return parent;
        }
        self.0.push(Node {
            shape,
            occurs,
            parent,
            depth: above.map_or(0, |it| it.depth + 1),
            required: (0, 0),
            is_first: true,
            is_last: true,
            is_final: true,
            counter: ROOT,
            counters: 0,
            reach: 0..0,
        });
        self.0.len() as u32 - 1
    }

    pub fn finish(self) -> Automaton {
        let mut nodes = self.0;
        // For each group, how many of its members must occur, and how many need not.
        let mut members = vec![(0, 0); nodes.len()];
        for (index, node) in nodes.iter_mut().enumerate().skip(1).rev() {
            let (required, optional) = members[index];
            if node.shape == Shape::Sequence && required == 0
                || node.shape == Shape::Choice && optional > 0
            {
                node.occurs.min = 0;
            }
            match (node.occurs.min, &mut members[node.parent as usize]) {
                (0, (_, optional)) => *optional += 1,
                (_, (required, _)) => *required += 1,
            }
        }
        let mut seen = vec![0; nodes.len()];
        for index in 1..nodes.len() {
            let above = nodes[index].parent as usize;
            let (parent, node) = (nodes[above].clone(), &mut nodes[index]);
            node.required = (seen[above], seen[above] + u32::from(node.occurs.min > 0));
            seen[above] = node.required.1;
            if parent.shape == Shape::Sequence {
                node.is_first = node.required.0 == 0;
                node.is_last = node.required.1 == members[above].0;
            }
            node.is_final = node.is_last && parent.is_final;
            (node.counter, node.counters) = match node.occurs.needs_counter() {
                true => (index as u32, parent.counters + 1),
                false => (parent.counter, parent.counters),
            };
        }
        find_reaches(&mut nodes);
        let counters = nodes.iter().map(|node| node.counters as usize).max();
        Automaton {
            width: 1 + counters.unwrap_or(0),
            nodes,
        }
    }
}

/// Lets a step pass over the other branches of a long choice, as in a pattern that lists codes.
fn find_reaches(nodes: &mut [Node]) {
    // Where each node ends, and where its next member that must occur does.
    let mut ends = Vec::from_iter(1..=nodes.len() as u32);
    let mut barriers = vec![None; nodes.len()];
    for (index, node) in nodes.iter_mut().enumerate().skip(1).rev() {
        let (parent, end) = (node.parent as usize, ends[index]);
        ends[parent] = ends[parent].max(end);
        node.reach = index as u32..barriers[parent].unwrap_or(end);
        if node.occurs.min > 0 {
            barriers[parent] = Some(end);
        }
    }
    nodes[ROOT as usize].reach = 0..ends[ROOT as usize];
    for index in 1..nodes.len() {
        if nodes[index].is_last {
            nodes[index].reach = nodes[nodes[index].parent as usize].reach.clone();
        }
    }
}

#[derive(Debug)]
pub(in crate::scan) struct Automaton {
    nodes: Vec<Node>,
    /// The length of a row.
    pub width: usize,
}

impl Automaton {
    #[inline]
    fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    /// More than any position.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Each leaf of the expression and its label, in order.
    pub fn leaves(&self) -> impl Iterator<Item = (Position, usize)> {
        let nodes = (0..).zip(&self.nodes).skip(START as usize + 1);
        nodes.filter_map(|(position, node)| match node.shape {
            Shape::Leaf(label) => Some((position, label)),
            _ => None,
        })
    }

    /// The label of a position other than the start.
    pub fn label(&self, position: Position) -> usize {
        match self.node(position).shape {
            Shape::Leaf(label) => label,
            _ => usize::MAX,
        }
    }

    /// About what it costs to find the moves from or to a position.
    pub fn depth(&self, position: Position) -> usize {
        self.node(position).depth as usize
    }

    /// Appends the row of a position whose counts are not known, or that has none.
    pub fn push_row(&self, position: Position, rows: &mut Vec<u64>) {
        rows.push(position.into());
        rows.resize(rows.len() + self.width - 1, FREE);
    }

    /// Gives each way from one position to another, whatever the counts.
    pub fn moves(&self, from: Position, to: Position, mut each: impl FnMut(Move)) {
        // Climb to the group that holds both: one must end, and the other start, all on the way.
        let (mut left, mut entered) = (from, to);
        while self.node(left).parent != self.node(entered).parent {
            let (one, other) = (self.node(left), self.node(entered));
            let (can_climb, climber, parent) = match one.depth > other.depth {
                true => (one.is_last, &mut left, one.parent),
                false => (other.is_first, &mut entered, other.parent),
            };
            if !can_climb {
                return;
            }
            *climber = parent;
        }
        let mut way = |node: &Node, repeats| {
            let kept = node.counters;
            each(Move { to, kept, repeats });
        };
        let mut node = self.node(left);
        if left != entered {
            let (group, other) = (self.node(node.parent), self.node(entered));
            let is_next = left < entered && node.required.1 == other.required.0;
            if group.shape == Shape::Sequence && is_next {
                way(group, false);
            }
            if !(node.is_last && other.is_first) {
                return;
            }
            node = group;
        }
        while node.depth > 0 {
            if node.occurs.max > 1 {
                way(node, node.occurs.needs_counter());
            }
            if !(node.is_last && node.is_first) {
                return;
            }
            node = self.node(node.parent);
        }
    }

    /// The nodes whose counters a position has, innermost first.
    #[inline]
    fn counted(&self, position: Position) -> impl Iterator<Item = &Node> {
        let innermost = self.node(self.node(position).counter);
        let outward = std::iter::successors(Some(innermost), |node| {
            Some(self.node(self.node(node.parent).counter))
        });
        outward.take(innermost.counters as usize)
    }

    /// Whether no counts allow both of two moves from a position.
    pub fn are_exclusive(&self, from: Position, one: Move, other: Move) -> bool {
        let (inner, outer) = match one.kept > other.kept {
            true => (one, other),
            false => (other, one),
        };
        let is_exact = |it: &Node| it.counters == inner.kept && it.occurs.min == it.occurs.max;
        inner.repeats && inner.kept > outer.kept && self.counted(from).any(is_exact)
    }

    /// Makes a move if the counts allow it, and otherwise leaves the row alone.
    #[inline]
    pub fn make(&self, row: &mut [u64], way: Move) -> bool {
        for node in self.counted(row[0] as Position) {
            let (count, Occurs { min, max }) = (&mut row[node.counters as usize], node.occurs);
            if node.counters <= way.kept {
                if way.repeats && *count != FREE {
                    if *count == max {
                        return false;
                    }
                    *count += u64::from(max != Occurs::UNBOUNDED || *count < min);
                }
                break;
            } else if *count != FREE && *count < min {
                return false;
            }
        }
        row[0] = way.to.into();
        let counters = self.node(way.to).counters as usize;
        for (index, count) in row.iter_mut().enumerate().skip(way.kept as usize + 1) {
            *count = u64::from(index <= counters);
        }
        true
    }

    /// Whether the input may end at a position that has no counters.
    #[inline]
    pub fn is_final(&self, position: Position) -> bool {
        self.node(position).is_final
    }

    pub fn may_end(&self, rows: &[u64]) -> bool {
        rows.chunks(self.width).any(|row| {
            let is_met = |node: &Node| {
                let count = row[node.counters as usize];
                count == FREE || count >= node.occurs.min
            };
            self.is_final(row[0] as Position) && self.counted(row[0] as Position).all(is_met)
        })
    }

    /// The rows after an input that these sorted leaves match. There are none if it may not come.
    pub fn advance(&self, rows: &[u64], leaves: &[Position]) -> Result<Vec<u64>, TooAmbiguous> {
        let (mut next, mut pairs) = (Vec::new(), 0);
        for row in rows.chunks(self.width) {
            let Range { start, end } = self.node(row[0] as Position).reach;
            let [first, last] = [start, end].map(|bound| leaves.partition_point(|&it| it < bound));
            pairs += last - first;
            if pairs > MOST_PAIRS {
                return Err(TooAmbiguous);
            }
            for &leaf in &leaves[first..last] {
                self.moves(row[0] as Position, leaf, |way| {
                    let start = next.len();
                    next.extend_from_slice(row);
                    if !self.make(&mut next[start..], way) {
                        next.truncate(start);
                    }
                });
                if next.len() > 8 * MOST_PAIRS {
                    return Err(TooAmbiguous);
                }
            }
        }
        if next.len() > self.width {
            next = self.pruned(&next);
        }
        let fits = next.len() <= (MOST_ROWS + self.len()) * self.width;
        fits.then_some(next).ok_or(TooAmbiguous)
    }

    /// Sorts rows, and drops those that a neighbour covers.
    pub fn pruned(&self, rows: &[u64]) -> Vec<u64> {
        let covers = |one: &[u64], other: &[u64]| {
            one[0] == other[0]
                && self.counted(one[0] as Position).all(|node| {
                    let index = node.counters as usize;
                    node.occurs.covers(one[index], other[index])
                })
        };
        let mut sorted = Vec::from_iter(rows.chunks(self.width));
        // Only rows that agree on the counts that are still too low can cover each other.
        let unmet = |row: &[u64]| {
            let counts = self.counted(row[0] as Position).map(|node| {
                let (count, Occurs { min, max }) = (row[node.counters as usize], node.occurs);
                if count < min && max != Occurs::UNBOUNDED {
                    count
                } else {
                    FREE
                }
            });
            (
                row[0],
                counts.fold(0u64, |hash, count| hash.rotate_left(21) ^ count),
            )
        };
        sorted.sort_unstable_by_key(|&row| (unmet(row), row));
        sorted.dedup_by(|later, kept| {
            if covers(later, kept) {
                *kept = later;
            }
            covers(kept, later)
        });
        sorted.concat()
    }
}
