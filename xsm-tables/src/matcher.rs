//! Matches any number of paths with one automaton, which is built as the input calls for it.
//!
//! The paths are a graph of *points*, and may lead in circles. A state is the set of points that an
//! element's path has reached. Built ahead, there could be exponentially many, but a document has
//! few paths. So an element costs one look-up, and one that no path leads into is skipped whole.

use std::any::Any;
use std::sync::Arc;

use foldhash::HashMap;
use xsm_runtime::drive::Machine;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::{Kind, Tape};
use xsm_runtime::value::{Axis, NodeTest, Part, Role};

use crate::Result;

/// Past about so much memory, the states of elements that are not open are forgotten.
const MOST_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 64;

/// Most are empty, and on some CPUs `memcmp` takes very long over the dangling pointer of an empty string.
#[inline]
pub(crate) fn is_same_namespace(one: &str, other: &str) -> bool {
    one.len() == other.len() && (one.is_empty() || one == other)
}

/// Where paths start or end.
pub type PointId = usize;
pub type StateId = usize;

pub const DOCUMENT: PointId = 0;

#[derive(Default)]
struct Point {
    steps: Vec<(NodeTest, PointId)>,
    /// Whether any child is here again, as between the two sides of `//`.
    is_gap: bool,
    /// Points that are reached with it.
    implied: Vec<PointId>,
    /// The paths that end here.
    ends: Vec<u32>,
}

/// Paths of child and descendant steps, numbered from 0.
pub struct Routes {
    points: Vec<Point>,
    /// From a point and a step, or a gap, to the next point, so that paths share their beginnings.
    next: HashMap<(PointId, Option<NodeTest>), PointId>,
    count: u32,
}

impl Default for Routes {
    fn default() -> Self {
        Self {
            points: vec![Point::default()],
            next: HashMap::default(),
            count: 0,
        }
    }
}

impl Routes {
    /// Just one path from the document.
    #[must_use]
    pub fn of(steps: &[(Axis, NodeTest)]) -> Self {
        let mut routes = Self::default();
        routes.add(DOCUMENT, steps, None);
        routes
    }

    /// A point that only the paths which name it lead to.
    pub(crate) fn add_point(&mut self) -> PointId {
        self.points.push(Point::default());
        self.points.len() - 1
    }

    /// Adds the next path. Where it matches, those that start from `then` go on.
    pub(crate) fn add(&mut self, from: PointId, steps: &[(Axis, NodeTest)], then: Option<PointId>) {
        let end = steps.iter().fold(from, |at, (axis, test)| {
            let at = match axis {
                Axis::Child => at,
                _ => self.after(at, None),
            };
            self.after(at, Some(test))
        });
        self.points[end].ends.push(self.count);
        self.points[end].implied.extend(then);
        self.count += 1;
    }

    fn after(&mut self, from: PointId, test: Option<&NodeTest>) -> PointId {
        let key = (from, test.cloned());
        if let Some(&known) = self.next.get(&key) {
            return known;
        }
        let point = self.add_point();
        self.points[point].is_gap = test.is_none();
        match test {
            Some(test) => self.points[from].steps.push((test.clone(), point)),
            None => self.points[from].implied.push(point),
        }
        self.next.insert(key, point);
        point
    }

    /// The points that a child of this name reaches from those of its parent.
    pub(crate) fn step(&self, from: &[PointId], namespace: &str, local: &[u8]) -> Vec<PointId> {
        let accepts = |test: &NodeTest| {
            (test.local.as_deref()).is_none_or(|it| it.as_bytes() == local)
                && test.namespace.as_deref().is_none_or(|it| it == namespace)
        };
        let steps = from.iter().flat_map(|&point| &self.points[point].steps);
        let gaps = from.iter().copied().filter(|&it| self.points[it].is_gap);
        let taken = steps.filter(|step| accepts(&step.0)).map(|step| step.1);
        self.with_implied(taken.chain(gaps).collect())
    }

    /// The points of the document.
    pub(crate) fn start(&self) -> Vec<PointId> {
        self.with_implied(vec![DOCUMENT])
    }

    pub(crate) fn ends(&self, points: &[PointId]) -> impl Iterator<Item = u32> {
        (points.iter()).flat_map(|&point| self.points[point].ends.iter().copied())
    }

    /// Whether any path goes on from these points.
    pub(crate) fn leads_on(&self, points: &[PointId]) -> bool {
        let mut points = points.iter().map(|&point| &self.points[point]);
        points.any(|point| point.is_gap || !point.steps.is_empty())
    }

    /// Only the end of a path implies a point that implies another, so this comes to an end.
    fn with_implied(&self, mut points: Vec<PointId>) -> Vec<PointId> {
        let mut next = 0;
        while let Some(&point) = points.get(next) {
            points.extend(&self.points[point].implied);
            next += 1;
        }
        points.sort_unstable();
        points.dedup();
        points
    }
}

/// The states of the children of one local name, by their namespace.
type Namesakes = Vec<(Box<str>, StateId)>;

#[derive(Clone)]
struct State {
    points: Arc<[PointId]>,
    ends: Box<[u32]>,
    leads_on: bool,
    children: HashMap<Box<[u8]>, Namesakes>,
}

/// Follows routes through documents. As a machine, it reports each match to its ports.
#[derive(Clone)]
pub struct Matcher {
    routes: Arc<Routes>,
    states: Vec<State>,
    numbers: HashMap<Arc<[PointId]>, StateId>,
    /// The document, and then by depth the latest elements that paths lead into.
    open: Vec<StateId>,
    bytes: usize,
    most_bytes: usize,
}

impl Matcher {
    #[must_use]
    pub fn new(routes: Arc<Routes>) -> Self {
        let mut matcher = Self {
            states: Vec::new(),
            numbers: HashMap::default(),
            open: Vec::new(),
            bytes: 0,
            most_bytes: MOST_BYTES,
            routes,
        };
        let document = matcher.state(matcher.routes.start().into());
        matcher.open.push(document);
        matcher
    }

    /// Takes an Open, and gives the paths that end there, and whether any leads into it. The caller
    /// may skip what any element holds.
    #[inline]
    pub(crate) fn enter(&mut self, tape: &Tape, at: usize) -> (&[u32], bool) {
        let depth = tape.depth(at) as usize;
        if depth > self.open.len() {
            return (&[], false);
        }
        self.open.truncate(depth);
        let (namespace, local) = (tape.namespace(at), tape.local_name(at));
        let namesakes = self.states[self.open[depth - 1]].children.get(local);
        let mut namesakes = namesakes.map_or(&[][..], Vec::as_slice).iter();
        let id = match namesakes.find(|it| is_same_namespace(&it.0, namespace)) {
            Some(known) => known.1,
            None => self.add_child(namespace, local),
        };
        let state = &self.states[id];
        if state.leads_on {
            self.open.push(id);
        }
        (&state.ends, state.leads_on)
    }

    #[cold]
    fn add_child(&mut self, namespace: &str, local: &[u8]) -> StateId {
        if self.bytes > self.most_bytes {
            self.forget();
        }
        let parent = self.open[self.open.len() - 1];
        let points = (self.routes).step(&self.states[parent].points, namespace, local);
        let child = self.state(points.into());
        let namesakes = self.states[parent].children.entry(local.into());
        let namesakes = namesakes.or_default();
        namesakes.push((namespace.into(), child));
        // A long list counts for more, since it is searched.
        self.bytes += ENTRY_BYTES * namesakes.len() + namespace.len() + local.len();
        child
    }

    fn state(&mut self, points: Arc<[PointId]>) -> StateId {
        *self.numbers.entry(points).or_insert_with_key(|points| {
            let ends = Box::from_iter(self.routes.ends(points));
            self.bytes += 2 * ENTRY_BYTES + size_of_val(&**points) + size_of_val(&*ends);
            self.states.push(State {
                points: points.clone(),
                ends,
                leads_on: self.routes.leads_on(points),
                children: HashMap::default(),
            });
            self.states.len() - 1
        })
    }

    fn forget(&mut self) {
        let states = std::mem::take(&mut self.states);
        (self.numbers, self.bytes) = Default::default();
        for depth in 0..self.open.len() {
            self.open[depth] = self.state(states[self.open[depth]].points.clone());
        }
        self.most_bytes = MOST_BYTES + 2 * self.bytes;
    }
}

impl Machine for Matcher {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        let mut at = 0;
        while at < tape.pause() {
            if tape.kind(at) == Kind::Open {
                let (ends, leads_on) = self.enter(tape, at);
                ends.iter().for_each(|&path| ports.report(path, at));
                if !leads_on {
                    at = tape.close_of(at);
                }
            }
            at += 1;
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        0
    }

    fn keeps_ancestors(&self) -> bool {
        false
    }

    fn reads_epilog(&self) -> bool {
        false
    }

    fn reads_input(&self) -> bool {
        true
    }

    fn main_path(&self) -> &[NodeTest] {
        &[]
    }

    fn sibling(&self) -> Option<Box<dyn Machine>> {
        Some(Box::new(Self::new(self.routes.clone())))
    }

    fn parts(&mut self) -> Vec<&mut dyn Part> {
        vec![self]
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        Some(vec![(0, Role::Compared)])
    }
}

/// Only the open elements matter, and a piece that counts has left those as they were.
impl Part for Matcher {
    fn fork(&mut self, first: &dyn Part, _role: Role) -> bool {
        let first = (first as &dyn Any).downcast_ref();
        first.map(|first| self.clone_from(first)).is_some()
    }

    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn can_join(&self, _later: &dyn Part, _role: Role) -> bool {
        true
    }

    fn join(&mut self, _later: &mut dyn Part) -> Result<()> {
        Ok(())
    }
}
