//! The paths of some updates as modes, one for each set of steps that can be next.

use std::collections::{BTreeSet, HashMap};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::Update;
use crate::Span;
use crate::core::builder::Builder;
use crate::core::simplify::arrange::Segment;
use crate::core::types::Type;
use crate::core::{Expr, ExprKind, Function, FunctionId, VarId, covers, narrowed, with_stack};
use crate::library::Builtin;

/// Each test of a child doubles the rules of its mode, unless its name decides that test.
const MOST_RULES: usize = 600;

/// An update, and the index of the segment that is next on its path.
pub(super) type Position = (usize, usize);

/// What is known of a node, on one way through its tests.
#[derive(Clone)]
pub(super) struct Outcome {
    pub node: VarId,
    /// The narrowest test that it has passed.
    pub test: NodeTest,
    failed: Vec<NodeTest>,
    /// The updates that it is the node of.
    pub matched: Vec<usize>,
    /// Where paths go on to its attributes.
    pub attributes: Vec<Position>,
    /// Where they go on to its children.
    pub next: BTreeSet<Position>,
    /// Where they go on in a way that needs all of it.
    pub held: Vec<Position>,
}

/// A test that is still to be made of a node.
#[derive(Clone, Copy)]
enum Pending {
    /// Whether it passes this step.
    Step(Position),
    /// What comes after it has passed the segment before this.
    Reached(Position),
}

pub(super) struct Automaton<'a, 'q> {
    pub builder: &'a mut Builder<'q>,
    pub updates: Vec<Update>,
    /// Whether the nodes are copied. If not, the results are those of the bodies.
    pub copies: bool,
    /// The outer variables, which are passed from mode to mode.
    outer: Vec<VarId>,
    modes: HashMap<BTreeSet<Position>, FunctionId>,
    /// The modes that have no body yet.
    unwritten: Vec<(BTreeSet<Position>, FunctionId)>,
    rules: usize,
    pub span: Span,
}

impl<'a, 'q> Automaton<'a, 'q> {
    pub fn new(builder: &'a mut Builder<'q>, updates: &[Update], copies: bool) -> Self {
        let mut outer = BTreeSet::new();
        let updates = Vec::from_iter(updates.iter().map(|update| {
            let bound = update.segments.iter().filter_map(|segment| match segment {
                Segment::Step(..) => None,
                Segment::Filter(var, expr)
                | Segment::Each(var, expr)
                | Segment::Children(var, expr) => Some((var, expr)),
            });
            for (var, expr) in bound.chain([(&update.node, &update.body)]) {
                outer.extend(expr.free_variables().into_iter().filter(|used| used != var));
            }
            Update {
                segments: update
                    .segments
                    .iter()
                    .flat_map(|it| as_steps(builder, it))
                    .collect(),
                node: update.node,
                body: update.body.clone(),
            }
        }));
        Self {
            builder,
            updates,
            copies,
            outer: Vec::from_iter(outer),
            modes: HashMap::new(),
            unwritten: Vec::new(),
            rules: 0,
            span: Span::default(),
        }
    }

    /// The result for the node that all paths start from.
    pub fn start(mut self, root: VarId, kind: NodeKind, span: Span) -> Option<Expr> {
        self.span = span;
        let first_mode = self.builder.query.functions.len();
        let pending = Vec::from_iter((0..self.updates.len()).map(|it| Pending::Reached((it, 0))));
        let outcome = Outcome::new(root, NodeTest::new(Some(kind), None, None));
        let mut result = self.decide(&pending, outcome, true);
        while let Some((positions, mode)) = self.unwritten.pop().filter(|_| result.is_some()) {
            result = self.write(&positions, mode).and(result);
        }
        if result.is_none() {
            self.builder.query.functions.truncate(first_mode);
        }
        result
    }

    /// The call of the mode for the children of a node.
    pub fn children(&mut self, outcome: &Outcome) -> Expr {
        let (span, functions) = (self.span, &mut self.builder.query.functions);
        let mode = *self.modes.entry(outcome.next.clone()).or_insert_with(|| {
            let mode = FunctionId(functions.len() as u32);
            functions.push(Function {
                name: "children".to_owned(),
                parameters: Vec::new(),
                body: Expr::empty(span),
            });
            self.unwritten.push((outcome.next.clone(), mode));
            mode
        });
        let arguments = [&outcome.node].into_iter().chain(&self.outer);
        Expr::apply(
            mode,
            arguments.map(|var| Expr::var(*var, span)).collect(),
            span,
        )
    }

    fn write(&mut self, positions: &BTreeSet<Position>, mode: FunctionId) -> Option<()> {
        let parent = self.builder.variable("parent", Type::any());
        let children =
            Expr::var(parent, self.span).step(Axis::Child, NodeTest::default(), self.span);
        let child = self.builder.variable_over("child", &children);
        let pending = Vec::from_iter(positions.iter().copied().map(Pending::Step));
        let mut rules = self.decide(&pending, Outcome::new(child, NodeTest::default()), false)?;
        let mut parameters = vec![parent];
        for var in &self.outer {
            let parameter = self
                .builder
                .variable("outer", self.builder.types.of_variable(*var).detached());
            rules.rename(&HashMap::from([(*var, parameter)]));
            parameters.push(parameter);
        }
        let function = &mut self.builder.query.functions[mode.0 as usize];
        (function.parameters, function.body) =
            (parameters, Expr::for_each(child, None, children, rules));
        Some(())
    }

    /// Makes the pending tests one after another, and then gives the rule for what they have shown.
    fn decide(&mut self, pending: &[Pending], mut outcome: Outcome, is_root: bool) -> Option<Expr> {
        let Some((&first, rest)) = pending.split_first() else {
            self.rules += 1;
            return (self.rules <= MOST_RULES).then(|| self.rule(outcome, is_root))?;
        };
        let (Pending::Step(position @ (update, index))
        | Pending::Reached(position @ (update, index))) = first;
        let onward = [&[Pending::Reached((update, index + 1))], rest].concat();
        let segment = self.updates[update].segments.get(index).cloned();
        let (mut passed, node) = (outcome.clone(), outcome.node);
        let condition = match (first, segment) {
            (Pending::Step(_), Some(Segment::Step(axis, test)))
            | (
                Pending::Reached(_),
                Some(Segment::Step(axis @ (Axis::SelfAxis | Axis::DescendantOrSelf), test)),
            ) => {
                if matches!(axis, Axis::Descendant | Axis::DescendantOrSelf) {
                    outcome.next.insert(position);
                    passed.next.insert(position);
                }
                match outcome.narrowed(&test) {
                    None => Some(Expr::literal(false, self.span)),
                    Some(narrow) if narrow == outcome.test => Some(Expr::literal(true, self.span)),
                    Some(narrow) => {
                        passed.test = narrow;
                        outcome.failed.push(test.clone());
                        Some(Expr::var(node, self.span).passes(test))
                    }
                }
            }
            (_, Some(Segment::Filter(var, condition))) => {
                Some(self.builder.copy_for(&condition, var, node))
            }
            (_, segment) => {
                match segment {
                    None => outcome.matched.push(update),
                    Some(Segment::Step(Axis::Attribute, _)) => outcome.attributes.push(position),
                    Some(Segment::Step(..)) => _ = outcome.next.insert(position),
                    Some(_) => outcome.held.push(position),
                }
                None
            }
        };
        with_stack(|| match condition {
            None => self.decide(rest, outcome, is_root),
            Some(condition) => match condition.as_boolean() {
                Some(true) => self.decide(&onward, passed, is_root),
                Some(false) => self.decide(rest, outcome, is_root),
                None => Some(Expr::choose(
                    condition,
                    self.decide(&onward, passed, is_root)?,
                    self.decide(rest, outcome, is_root)?,
                )),
            },
        })
    }
}

impl Outcome {
    fn new(node: VarId, test: NodeTest) -> Self {
        Self {
            node,
            test,
            failed: Vec::new(),
            matched: Vec::new(),
            attributes: Vec::new(),
            next: BTreeSet::new(),
            held: Vec::new(),
        }
    }

    /// What is known of it if it passes a test, unless it cannot.
    pub fn narrowed(&self, test: &NodeTest) -> Option<NodeTest> {
        narrowed(&self.test, test).filter(|it| !self.failed.iter().any(|failed| covers(failed, it)))
    }
}

/// `a[2]` and `(a | b)` as a step and a filter, so that their parent need not be held.
fn as_steps(builder: &mut Builder, segment: &Segment) -> Vec<Segment> {
    let Segment::Each(parent, body) = segment else {
        return vec![segment.clone()];
    };
    let span = body.span;
    let child = builder.variable_over("child", body);
    let (node, rank) = (
        Expr::var(child, span),
        Expr::var(child, span).passed_to(Builtin::Rank),
    );
    let named = |nodes: &Expr| {
        let test = nodes.as_children_of(*parent)?;
        (test.local.is_some() && test.namespace.is_some()).then(|| test.clone())
    };
    let found = match &body.kind {
        ExprKind::Fold {
            kind: FoldKind::First,
            input,
        } => named(input).map(|test| {
            (
                test,
                Expr::call(Builtin::IntegerEq, [rank, Expr::literal(1_i64, span)], span),
            )
        }),
        ExprKind::For {
            var,
            position: Some(position),
            source,
            body,
        } if body.unfiltered().is_var(*var) && !body.uses(*parent) => named(source).map(|test| {
            let selected =
                Expr::let_in(*position, rank, Expr::let_in(*var, node, (**body).clone()));
            (test, selected.fold(FoldKind::Exists))
        }),
        _ => {
            let is_step =
                |it: &&Expr| it.arguments_of(Builtin::Union).is_none() && !it.is_var(*parent);
            let tests = body
                .descendants()
                .filter(is_step)
                .map(|it| Some(node.clone().passes(it.as_children_of(*parent)?.clone())));
            let tests = tests
                .collect::<Option<Vec<_>>>()
                .and_then(|it| it.into_iter().reduce(Expr::or));
            tests.map(|any| (NodeTest::default(), any))
        }
    };
    match found {
        Some((test, condition)) => vec![
            Segment::Step(Axis::Child, test),
            Segment::Filter(child, condition),
        ],
        None => vec![segment.clone()],
    }
}
