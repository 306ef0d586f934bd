//! How each value is used: what must be kept of a node for the rest of the query to be right.
//!
//! Demands form a graph, read as an automaton over paths from a node. Every expression has a
//! demand; a variable's has a `Same` edge to that of each use, so one top-down pass builds the
//! graph, even through recursive functions.

mod projection;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, ItemType, NodeKind, NodeTest};

use crate::Span;
use crate::core::{Check, Expr, ExprKind, Query, SubexprId, VarId, with_stack};
use crate::library::{Above, Builtin, Reads};

/// A demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Demand(usize);

/// That there is an item.
const EXISTS: Demand = Demand(0);
/// The typed value.
const VALUE: Demand = Demand(1);
/// The node, with its name and attributes.
const TAG: Demand = Demand(2);
/// The node and all within it.
const WHOLE: Demand = Demand(3);

/// How many steps the searches of the graph may take. Its paths up and down take cubic time at worst.
const MOST_STEPS: usize = 4_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Edge {
    Same,
    Attribute,
    Child(NodeTest),
    Descendant(NodeTest),
    Parent,
    Ancestor,
    Field(usize),
}

/// The least that stands in for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Any item.
    Existence,
    /// Its typed value.
    Value,
    /// Its open tag, and perhaps those of its ancestors.
    Tag,
    /// The node with some or all of its content.
    Content,
    /// Nothing within it: the query leaves it for content elsewhere.
    Surroundings,
}

/// The demand on every expression and variable of a query.
pub struct Demands {
    edges: Vec<Vec<(Edge, Demand)>>,
    /// By [`SubexprId`].
    expressions: Vec<Demand>,
    variables: HashMap<VarId, Demand>,
    parameters: Vec<Vec<VarId>>,
    results: Vec<Demand>,
    globals: Vec<Demand>,
    /// On every document that `doc()` reads, since two calls may name one file.
    documents: Demand,
    /// On the values given to `fn:error`, which a `catch` can read.
    caught: Demand,
    /// Whether a position among siblings is asked for, which a projection would change.
    ranks: bool,
    /// A field's demand, its tuple's, and its index.
    fields: Vec<(Demand, Demand, usize)>,
    /// What each expression that leaves its node demands above it, and where it stands.
    climbers: Vec<(Demand, Span)>,
    /// The steps taken so far.
    steps: AtomicUsize,
}

impl Demands {
    /// Numbers the query's expressions, and finds the demand on each.
    pub fn infer(query: &mut Query) -> Self {
        let mut this = Self {
            edges: vec![Vec::new(); 6],
            expressions: vec![WHOLE; query.number_expressions()],
            variables: HashMap::new(),
            parameters: query
                .functions
                .iter()
                .map(|f| f.parameters.clone())
                .collect(),
            results: Vec::new(),
            globals: Vec::new(),
            caught: Demand(4),
            documents: Demand(5),
            ranks: false,
            fields: Vec::new(),
            steps: AtomicUsize::new(0),
            climbers: Vec::new(),
        };
        this.results = query.functions.iter().map(|_| this.add([])).collect();
        this.globals = query.globals.iter().map(|_| this.add([])).collect();
        this.visit(&query.body, WHOLE);
        for (index, global) in query.globals.iter().enumerate() {
            this.visit(&global.value, this.globals[index]);
        }
        for (index, function) in query.functions.iter().enumerate() {
            this.visit(&function.body, this.results[index]);
        }
        while this.connect_fields() {}
        while this.lift_climbs() {}
        if this.is_exhausted() {
            this.demand_everything();
        }
        this
    }

    fn is_exhausted(&self) -> bool {
        self.steps.load(Relaxed) > MOST_STEPS
    }

    fn demand_everything(&mut self) {
        let all = self.add([(Edge::Same, WHOLE), (Edge::Ancestor, WHOLE)]);
        self.expressions.fill(all);
        self.edges[self.documents.0].clear();
    }

    /// The demand on an expression that the query had when demands were inferred.
    pub fn of(&self, expr: &Expr) -> Demand {
        debug_assert!(expr.id.is_some(), "no demand is known for {expr}");
        expr.id
            .map_or(WHOLE, |SubexprId(index)| self.expressions[index as usize])
    }

    /// What must stand in for a node under this demand.
    pub fn usage(&self, demand: Demand) -> Usage {
        let same = self.closure(demand);
        let edges = || same.iter().flat_map(|demand| &self.edges[demand.0]);
        if self
            .above(demand)
            .iter()
            .any(|&above| self.reads_content(above))
        {
            Usage::Surroundings
        } else if edges().any(|(edge, _)| *edge != Edge::Same) || same.contains(&TAG) {
            let reads_content = same.iter().any(|&demand| self.reads_content(demand));
            if reads_content {
                Usage::Content
            } else {
                Usage::Tag
            }
        } else if same.contains(&WHOLE) {
            Usage::Content
        } else if same.contains(&VALUE) {
            Usage::Value
        } else {
            Usage::Existence
        }
    }

    /// The place of an expression that comes up to a node from below, and reads its content.
    pub fn climber(&self, demand: Demand) -> Option<Span> {
        let same = self.closure(demand);
        let mut climbers = self
            .climbers
            .iter()
            .filter(|it| self.is_exhausted() || same.binary_search(&it.0).is_ok());
        climbers
            .find(|it| self.closure(it.0).iter().any(|it| self.reads_content(*it)))
            .map(|it| it.1)
    }

    /// Whether anything above the node is read.
    pub fn climbs(&self, demand: Demand) -> bool {
        !self.above(demand).is_empty()
    }

    fn reads_content(&self, demand: Demand) -> bool {
        let mut edges = self.edges[demand.0].iter();
        demand == WHOLE
            || demand == VALUE
            || edges.any(|(edge, _)| matches!(edge, Edge::Child(_) | Edge::Descendant(_)))
    }

    /// In ascending order.
    fn reach(&self, from: Vec<Demand>, follows: impl Fn(&Edge) -> bool) -> Vec<Demand> {
        let (mut pending, mut reached, mut steps) = (from, Vec::new(), self.edges.len() / 1024);
        let mut seen = vec![0_u64; self.edges.len().div_ceil(64)];
        while let Some(next) = pending.pop() {
            let (word, bit) = (&mut seen[next.0 / 64], 1 << (next.0 % 64));
            if *word & bit == 0 {
                *word |= bit;
                reached.push(next);
                steps += 1 + self.edges[next.0].len();
                let edges = self.edges[next.0].iter().filter(|(edge, _)| follows(edge));
                pending.extend(edges.map(|(_, target)| *target));
            }
        }
        self.steps.fetch_add(steps, Relaxed);
        reached.sort_unstable();
        reached
    }

    fn closure(&self, demand: Demand) -> Vec<Demand> {
        self.reach(vec![demand], |edge| *edge == Edge::Same)
    }

    fn edges_from(&self, demand: Demand) -> impl Iterator<Item = &(Edge, Demand)> {
        self.closure(demand)
            .into_iter()
            .flat_map(|same| &self.edges[same.0])
    }

    /// The demands on the ancestors of a node.
    fn above(&self, demand: Demand) -> Vec<Demand> {
        let climbs = |edge: &Edge| matches!(edge, Edge::Parent | Edge::Ancestor);
        let first = self.edges_from(demand).filter(|(edge, _)| climbs(edge));
        let first = first.map(|(_, target)| *target).collect();
        self.reach(first, |edge| climbs(edge) || *edge == Edge::Same)
    }

    fn add(&mut self, edges: impl IntoIterator<Item = (Edge, Demand)>) -> Demand {
        self.edges.push(edges.into_iter().collect());
        Demand(self.edges.len() - 1)
    }

    fn both(&mut self, first: Demand, second: Demand) -> Demand {
        self.add([(Edge::Same, first), (Edge::Same, second)])
    }

    /// Returns whether any of the edges was new.
    fn link_all(&mut self, links: Vec<(Demand, Edge, Demand)>) -> bool {
        let (mut changed, mut known) = (false, HashMap::<_, HashSet<_>>::new());
        if self.is_exhausted() {
            return false;
        }
        for (from, edge, to) in links {
            let edges = &mut self.edges[from.0];
            if known
                .entry(from)
                .or_insert_with(|| edges.iter().cloned().collect())
                .insert((edge.clone(), to))
            {
                edges.push((edge, to));
                changed = true;
            }
        }
        changed
    }

    fn variable(&mut self, var: VarId) -> Demand {
        if let Some(&demand) = self.variables.get(&var) {
            return demand;
        }
        let demand = self.add([]);
        self.variables.insert(var, demand);
        demand
    }

    fn visit(&mut self, expr: &Expr, demand: Demand) {
        if let Some(SubexprId(index)) = expr.id {
            self.expressions[index as usize] = demand;
        }
        let demands = self.operand_demands(expr, demand);
        let first = demands.first().map_or(&[][..], |it| &self.edges[it.0]);
        if matches!(expr.kind, ExprKind::Step { .. } | ExprKind::Call { .. })
            && demands.first() != Some(&demand)
            && let Some((_, above)) = first
                .iter()
                .find(|it| matches!(it.0, Edge::Parent | Edge::Ancestor))
        {
            self.climbers.push((*above, expr.span));
        }
        for (operand, demand) in expr.children().into_iter().zip(demands) {
            with_stack(|| self.visit(operand, demand));
        }
    }

    fn operand_demands(&mut self, expr: &Expr, demand: Demand) -> Vec<Demand> {
        match &expr.kind {
            ExprKind::Literal(_) => Vec::new(),
            ExprKind::Global(global) => {
                self.edges[self.globals[global.0 as usize].0].push((Edge::Same, demand));
                Vec::new()
            }
            ExprKind::Var(var) => {
                let variable = self.variable(*var);
                self.edges[variable.0].push((Edge::Same, demand));
                Vec::new()
            }
            ExprKind::Sequence(parts) => vec![demand; parts.len()],
            ExprKind::Let { var, .. } | ExprKind::For { var, .. } => {
                vec![self.variable(*var), demand]
            }
            ExprKind::If { .. } => vec![VALUE, demand, demand],
            ExprKind::Step { axis, test, .. } => vec![self.step(*axis, test, demand)],
            ExprKind::Fold { kind, .. } => vec![self.fold(kind, demand)],
            ExprKind::Tuple(fields) => (0..fields.len()).map(|i| self.field(demand, i)).collect(),
            ExprKind::Field { index, .. } => vec![self.add([(Edge::Field(*index), demand)])],
            ExprKind::Call {
                function,
                arguments,
            } => self.call(*function, arguments, demand),
            ExprKind::Apply { function, .. } => {
                self.edges[self.results[function.0 as usize].0].push((Edge::Same, demand));
                let parameters = self.parameters[function.0 as usize].clone();
                parameters
                    .into_iter()
                    .map(|parameter| self.variable(parameter))
                    .collect()
            }
            ExprKind::Check {
                check, expected, ..
            } => {
                // A test on a document node looks at its children.
                let tested = if matches!(expected.item, ItemType::Document(_)) {
                    WHOLE
                } else {
                    TAG
                };
                vec![match check {
                    Check::Convert if matches!(expected.item, ItemType::Atomic(_)) => VALUE,
                    Check::Instance => tested,
                    _ => self.both(tested, demand),
                }]
            }
            ExprKind::Element(_) => vec![WHOLE; expr.children().len()],
            ExprKind::Try { error, .. } => {
                let caught = self.variable(*error);
                self.edges[self.caught.0].push((Edge::Same, caught));
                vec![demand, demand]
            }
            ExprKind::Serialized { .. } => vec![WHOLE],
        }
    }

    fn step(&mut self, axis: Axis, test: &NodeTest, demand: Demand) -> Demand {
        // The test reads the name of each node that it is tried on.
        let tested = self.both(TAG, demand);
        let below = (Edge::Descendant(test.clone()), demand);
        match axis {
            Axis::SelfAxis => tested,
            Axis::Attribute => self.add([(Edge::Attribute, demand)]),
            Axis::Child => self.add([(Edge::Child(test.clone()), demand)]),
            Axis::Descendant => self.add([below]),
            Axis::DescendantOrSelf => self.add([(Edge::Same, tested), below]),
            Axis::Parent => self.add([(Edge::Parent, tested)]),
            Axis::Ancestor => self.add([(Edge::Ancestor, tested)]),
            Axis::AncestorOrSelf => self.add([(Edge::Same, tested), (Edge::Ancestor, tested)]),
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                let parent = self.add([(Edge::Child(test.clone()), demand)]);
                self.add([(Edge::Parent, parent)])
            }
            Axis::Following | Axis::Preceding => {
                let ancestor = self.add([below]);
                self.add([(Edge::Ancestor, ancestor)])
            }
        }
    }

    fn field(&mut self, tuple: Demand, index: usize) -> Demand {
        let field = self.add([]);
        self.fields.push((field, tuple, index));
        field
    }

    fn fold(&mut self, kind: &FoldKind, demand: Demand) -> Demand {
        let tuple = |this: &mut Self, keys: usize, rest: Vec<Demand>| {
            let fields = std::iter::repeat_n(VALUE, keys).chain(rest);
            this.add(
                fields
                    .enumerate()
                    .map(|(index, demand)| (Edge::Field(index), demand)),
            )
        };
        match kind {
            FoldKind::Items | FoldKind::First | FoldKind::Last | FoldKind::Tail(_) => demand,
            FoldKind::Leaders => {
                let key = tuple(self, 1, Vec::new());
                self.both(key, demand)
            }
            FoldKind::Shortlist(keys, _) => {
                let keys = tuple(self, keys.len(), vec![EXISTS, VALUE]);
                self.both(keys, demand)
            }
            FoldKind::Count | FoldKind::Exists => EXISTS,
            FoldKind::Sort(keys) | FoldKind::Top(keys, _) => {
                tuple(self, keys.len(), vec![demand, VALUE])
            }
            FoldKind::Index | FoldKind::Merge(_) => tuple(self, 1, vec![demand]),
            FoldKind::Group { keys, members } => {
                let members = members.iter().enumerate().map(|(index, member)| {
                    let folded = self.field(demand, keys + index);
                    self.fold(member, folded)
                });
                let members = members.collect();
                tuple(self, *keys, members)
            }
            FoldKind::Guarded(kind) => self.fold(kind, demand),
            FoldKind::Sum
            | FoldKind::Average
            | FoldKind::Min
            | FoldKind::Max
            | FoldKind::Join(_)
            | FoldKind::Distinct => VALUE,
        }
    }

    fn call(&mut self, function: Builtin, arguments: &[Expr], demand: Demand) -> Vec<Demand> {
        let facts = &function.facts;
        self.ranks |= facts.ranks;
        let state = match arguments.first().map(|first| &first.kind) {
            Some(ExprKind::Var(state)) if facts.impure => Some(self.variable(*state)),
            _ => None,
        };
        let leading = |first: &[Demand]| {
            let demands = first.iter().copied().chain(std::iter::repeat(VALUE));
            demands.take(arguments.len()).collect()
        };
        let each = match (facts.reads, state) {
            (Reads::Value, _) => VALUE,
            (Reads::Tag, _) => TAG,
            // No instruction has this name, and only the close shows that a child is missing.
            (Reads::Ends, _) => {
                let absent = NodeTest {
                    kind: Some(NodeKind::Instruction),
                    namespace: None,
                    local: Some("xml".into()),
                };
                self.add([(Edge::Same, TAG), (Edge::Child(absent), EXISTS)])
            }
            (Reads::Identity, _) => self.both(TAG, demand),
            (Reads::Document, _) => {
                self.edges[self.documents.0].push((Edge::Same, demand));
                VALUE
            }
            (Reads::Thrown, _) => self.both(WHOLE, self.caught),
            // The state of a window clause stands for the items in it.
            (Reads::Position, _) | (Reads::FromWindow, Some(_)) => return leading(&[demand]),
            (Reads::IntoWindow, Some(items)) => return leading(&[EXISTS, self.both(TAG, items)]),
            (Reads::IntoField(index), Some(tuples)) => {
                let field = self.field(tuples, index);
                // Only the call that adds to the last field gives tuples.
                return vec![if index > 0 { demand } else { EXISTS }, field];
            }
            (Reads::Target, _) => return leading(&[VALUE, TAG, WHOLE]),
            (Reads::TagAndUpdates, _) => return vec![TAG, WHOLE],
            (Reads::Among, _) => return leading(&[self.both(TAG, demand), TAG]),
            (Reads::Indexes, _) => {
                let node = self.both(TAG, demand);
                return leading(&[self.fold(&FoldKind::Index, node), TAG]);
            }
            (Reads::Namespaces, _) => self.add([(Edge::Attribute, demand)]),
            (Reads::Window, Some(_)) => return leading(&[EXISTS]),
            // Items go into the state, which is the first argument, and come out of a later call.
            _ if facts.impure => {
                let stored = self.both(state.unwrap_or(WHOLE), demand);
                self.both(WHOLE, stored)
            }
            _ => self.both(WHOLE, demand),
        };
        let above = match facts.climbs {
            Above::Nothing => return vec![each; arguments.len()],
            Above::Tags => TAG,
            Above::Root => each,
            Above::Anything => {
                let anywhere = NodeTest::default();
                self.add([(Edge::Same, WHOLE), (Edge::Descendant(anywhere), demand)])
            }
        };
        let each = self.add([
            (Edge::Same, each),
            (Edge::Same, above),
            (Edge::Ancestor, above),
        ]);
        vec![each; arguments.len()]
    }

    /// Gives each field of a tuple the demands made on that field. Returns whether any was new.
    fn connect_fields(&mut self) -> bool {
        let mut links = Vec::new();
        for &(field, tuple, index) in self.fields.iter().take_while(|_| !self.is_exhausted()) {
            let uses = self
                .edges_from(tuple)
                .filter(|(edge, _)| *edge == Edge::Field(index));
            links.extend(uses.map(|(_, target)| (field, Edge::Same, *target)));
            // The tuple is given to a function that knows it only as an array.
            if self.closure(tuple).contains(&WHOLE) {
                links.push((field, Edge::Same, tuple));
            }
        }
        self.link_all(links)
    }

    /// Where a path goes down and then up, demands the same of where it began.
    fn lift_climbs(&mut self) -> bool {
        let is_climb = |edge: &Edge| matches!(edge, Edge::Parent | Edge::Ancestor);
        if !self.edges.iter().flatten().any(|(edge, _)| is_climb(edge)) {
            return false;
        }
        let any_element = NodeTest::new(Some(NodeKind::Element), None, None);
        let (mut links, mut climbs) = (Vec::new(), HashMap::new());
        for (from, edges) in self
            .edges
            .iter()
            .enumerate()
            .take_while(|_| !self.is_exhausted())
        {
            let (from, mut seen) = (Demand(from), BTreeSet::new());
            for (down, below) in edges {
                if !matches!(down, Edge::Attribute | Edge::Child(_) | Edge::Descendant(_)) {
                    continue;
                }
                let ups = climbs.entry(*below).or_insert_with(|| {
                    Vec::from_iter(self.edges_from(*below).filter(|(edge, _)| is_climb(edge)))
                });
                // Each may become a link, which costs as much as many steps.
                self.steps.fetch_add(16 * ups.len(), Relaxed);
                let is_deep = matches!(down, Edge::Descendant(_));
                for (up, above) in ups.iter().copied() {
                    if !seen.insert((*above, *up == Edge::Ancestor, is_deep)) {
                        continue;
                    }
                    links.push((from, Edge::Same, *above));
                    if *up == Edge::Ancestor {
                        links.push((from, Edge::Ancestor, *above));
                    }
                    if is_deep {
                        links.push((from, Edge::Descendant(any_element.clone()), *above));
                    }
                }
            }
        }
        self.link_all(links)
    }
}
