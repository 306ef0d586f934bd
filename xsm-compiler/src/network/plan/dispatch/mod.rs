//! Plans the call of a *mode*, a function `for $child in $parent/test return RULES`, as a dispatch.
//!
//! The rules are read as a tree of conditions. Those on a child's kind and name become cases, and
//! others that its tag decides are tests. What is left *descends* if it calls one mode on the child,
//! and reads nothing else but the tag. Anything else is a *leaf*: an ordinary scope, which holds
//! what it needs of that one child.

mod descent;
mod rules;

use std::collections::HashMap;
use std::sync::Arc;

use xsm_runtime::ports::Placement;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

pub use rules::{Descent, Dispatch, Mode, Part, Rule};

use super::rewrite::Flow;
use super::{OperandKind, Planner, Route, RouteStep, ScopeId, Stream};
use crate::core::demand::Usage;
use crate::core::{
    Expr, ExprKind, Function, FunctionId, SubexprId, VarId, covers, narrowed, with_stack,
};
use crate::machine::Capture;

/// How many dispatches the leaves of one may have in all.
const MOST_INNER: usize = 6;

const KINDS: [NodeKind; 4] = [
    NodeKind::Element,
    NodeKind::Text,
    NodeKind::Comment,
    NodeKind::Instruction,
];

/// The `let`s around an expression, outermost first. Each use computes again those that it needs.
type Lets<'f> = Vec<(VarId, &'f Expr)>;

/// A function that is a mode.
struct Shape<'f> {
    parameters: &'f [VarId],
    lets: Lets<'f>,
    child: VarId,
    test: &'f NodeTest,
    rules: &'f Expr,
}

struct Dispatcher<'p, 'f> {
    planner: &'p mut Planner,
    functions: &'f [Function],
    parents: Route,
    flow: Flow,
    arguments: VarId,
    /// The function of each mode that is called.
    called: Vec<FunctionId>,
    /// By their expression, and the test that their nodes are known to pass.
    leaves: HashMap<(Option<SubexprId>, NodeTest), ScopeId>,
    /// Whether a leaf needs something that is not known when its node starts.
    has_failed: bool,
    end_tag: Option<Expr>,
}

/// The mode that is being planned.
#[derive(Clone, Copy)]
struct Place<'f> {
    scope: ScopeId,
    child: VarId,
    parameters: &'f [VarId],
}

impl Planner {
    fn shape<'f>(&self, function: &'f Function) -> Option<Shape<'f>> {
        let (parent, parameters) = function.parameters.split_first()?;
        let (mut body, mut lets) = (&function.body, Lets::new());
        while let ExprKind::Let {
            var,
            value,
            body: rest,
        } = &body.kind
        {
            lets.push((*var, value));
            body = rest;
        }
        let (child, children, rules) = body.as_loop()?;
        let test = children
            .as_children_of(*parent)
            .filter(|it| it.kind != Some(NodeKind::Document))?;
        let uses = function.body.descendants().filter(|it| it.is_var(*parent));
        let is_local = self.demands.usage(self.demands.of(children)) != Usage::Surroundings;
        let can_repeat = lets.iter().all(|it| it.1.is_pure()) && rules.keeps_to_itself();
        (is_local && uses.count() == 1 && can_repeat).then_some(Shape {
            parameters,
            lets,
            child,
            test,
            rules,
        })
    }

    /// The stream of a call, if it is that of a mode on nodes that are passing.
    pub(super) fn dispatch(&mut self, call: &Expr, flow: &Flow) -> Option<Expr> {
        let ExprKind::Apply {
            function,
            arguments,
        } = &call.kind
        else {
            return None;
        };
        let (functions, span) = (self.functions.clone(), call.span);
        let inner_flow = match flow {
            Flow::Content(_) => Flow::Content(Placement::TopLevel),
            Flow::Items => Flow::Items,
            _ => return None,
        };
        self.inner_dispatches = if self.open_dispatches == 0 {
            0
        } else {
            self.inner_dispatches + 1
        };
        (self.open_dispatches < self.most_open_dispatches && self.inner_dispatches <= MOST_INNER)
            .then_some(())?;
        let parents = self
            .route(arguments.first()?)
            .filter(|route| !route.nests())?;
        self.shape(&functions[function.0 as usize])?;
        let scope = parents.scope;
        let first = Vec::from_iter(
            arguments[1..]
                .iter()
                .map(|it| self.rewrite(it, &Flow::Whole)),
        );
        let first = Expr::tuple(first, span);
        first
            .free_variables()
            .into_iter()
            .all(|var| self.is_early_in(var, scope))
            .then_some(())?;

        let outer = (
            self.parameters.clone(),
            self.streamed.clone(),
            std::mem::take(&mut self.nests_left),
        );
        self.open_dispatches += 1;
        let mut dispatcher = Dispatcher {
            arguments: self.new_operand(scope, OperandKind::Arguments, span),
            planner: self,
            functions: &functions,
            parents: parents.clone(),
            flow: inner_flow,
            called: vec![*function],
            leaves: HashMap::new(),
            has_failed: false,
            end_tag: None,
        };
        let mut modes = Vec::new();
        while let Some(function) = dispatcher.called.get(modes.len()) {
            let function = &functions[function.0 as usize];
            modes.push(dispatcher.mode(function));
        }
        let Dispatcher {
            arguments,
            called,
            leaves,
            has_failed,
            end_tag,
            ..
        } = dispatcher;
        self.open_dispatches -= 1;
        (self.parameters, self.streamed, self.nests_left) = outer;
        (!has_failed).then_some(())?;

        let takes_arguments = called
            .iter()
            .any(|it| functions[it.0 as usize].parameters.len() > 1);
        let progress = (self.reports_progress)
            .then(|| self.new_operand(modes[0].scope, OperandKind::Captured(Capture::Place), span));
        let mut leaves = Vec::from_iter(leaves.into_values());
        leaves.sort_by_key(|leaf| leaf.0);
        let dispatch = Dispatch {
            modes,
            leaves,
            end_tag,
            arguments: takes_arguments.then_some((arguments, first)),
            progress,
        };
        let stream = Stream::Dispatch(parents, Arc::new(dispatch));
        Some(self.operand(scope, OperandKind::Stream(stream, flow.form()), span))
    }
}

impl<'f> Dispatcher<'_, 'f> {
    /// A scope for nodes anywhere below the parents.
    fn open_scope(&mut self, test: &NodeTest) -> ScopeId {
        let mut route = self.parents.clone();
        route.steps.push(RouteStep::new(Axis::Descendant, test));
        self.planner.open_picked_scope(route)
    }

    fn mode(&mut self, function: &'f Function) -> Mode {
        let (scope, mut cases) = (self.open_scope(&NodeTest::default()), Vec::new());
        let Some(Shape {
            parameters,
            lets,
            child,
            test,
            rules,
        }) = self.planner.shape(function)
        else {
            return Mode { scope, cases };
        };
        for (index, var) in parameters.iter().enumerate() {
            self.planner
                .parameters
                .insert(*var, Expr::field(self.arguments, index, rules.span));
        }
        let place = Place {
            scope,
            child,
            parameters,
        };
        for kind in KINDS.map(|kind| NodeTest::new(Some(kind), None, None)) {
            if let Some(known) = narrowed(&kind, test) {
                self.add_cases(place, rules, &known, lets.clone(), &mut cases);
            }
            cases.extend((!covers(test, &kind)).then_some((kind, Rule::Skip)));
        }
        Mode { scope, cases }
    }

    /// Adds cases for all the nodes that pass `known`.
    fn add_cases(
        &mut self,
        place: Place<'f>,
        expr: &'f Expr,
        known: &NodeTest,
        mut lets: Lets<'f>,
        cases: &mut Vec<(NodeTest, Rule)>,
    ) {
        let expr = within_lets(expr, &mut lets);
        let Some((tests, [then, otherwise])) = as_switch(expr, place.child) else {
            return cases.push((known.clone(), self.rule(place, expr, known, lets)));
        };
        for narrow in tests.into_iter().filter_map(|test| narrowed(known, test)) {
            with_stack(|| self.add_cases(place, then, &narrow, lets.clone(), cases));
            if narrow == *known {
                return;
            }
        }
        with_stack(|| self.add_cases(place, otherwise, known, lets, cases));
    }

    fn rule(
        &mut self,
        place: Place<'f>,
        expr: &'f Expr,
        known: &NodeTest,
        mut lets: Lets<'f>,
    ) -> Rule {
        let expr = within_lets(expr, &mut lets);
        let branch =
            |this: &mut Self, expr| with_stack(|| this.rule(place, expr, known, lets.clone()));
        match as_switch(expr, place.child) {
            Some((tests, [then, _])) if tests.iter().any(|test| covers(test, known)) => {
                return branch(self, then);
            }
            Some((tests, [_, otherwise]))
                if tests.iter().all(|test| narrowed(test, known).is_none()) =>
            {
                return branch(self, otherwise);
            }
            _ => {}
        }
        let is_element = known.kind == Some(NodeKind::Element);
        match &expr.kind {
            _ if expr.is_empty() => Rule::Skip,
            _ if expr.is_var(place.child) && self.flow != Flow::Items => Rule::Copy,
            ExprKind::If {
                condition,
                then,
                otherwise,
            } if let Some(test) = self.of_tag(place, condition, &lets) => {
                Rule::Test(test, [branch(self, then), branch(self, otherwise)].into())
            }
            _ if is_element && let Some(descent) = self.descent(place, expr, &lets) => {
                Rule::Descend(descent)
            }
            _ if is_element && let Some((kept, content)) = self.refill(expr, place.child) => {
                Rule::Refill(kept, self.leaf(place, content, known, &lets))
            }
            _ => Rule::Leaf(self.leaf(place, expr, known, &lets)),
        }
    }

    fn leaf(
        &mut self,
        place: Place<'f>,
        expr: &Expr,
        known: &NodeTest,
        lets: &Lets<'f>,
    ) -> ScopeId {
        let is_element = known.kind == Some(NodeKind::Element);
        let key = (
            expr.id,
            if is_element {
                known.clone()
            } else {
                NodeTest::default()
            },
        );
        if let Some(&scope) = self.leaves.get(&key) {
            return scope;
        }
        let (scope, flow) = (self.open_scope(&key.1), self.flow.clone());
        self.planner.scopes[scope.0].spans_input &= is_element;
        // Any element may be large, but one that is named is seldom so within another.
        let most = self.planner.most_open_dispatches;
        self.planner.most_open_dispatches = most.min(if known.local.is_some() { 2 } else { most });
        let body = self.planned(Place { scope, ..place }, expr, lets, &flow);
        self.planner.most_open_dispatches = most;
        self.has_failed |= !self.planner.can_run_in(&body, scope);
        self.planner.scopes[scope.0].body = body;
        self.leaves.insert(key, scope);
        scope
    }

    /// `expr` with the child as the scope's binding, within the `let`s that it needs.
    fn planned(&mut self, place: Place<'f>, expr: &Expr, lets: &Lets<'f>, flow: &Flow) -> Expr {
        self.planner.streamed.insert(place.child, place.scope);
        let mut planned = self.planner.rewrite(expr, flow);
        let mut needed = if lets.is_empty() {
            Default::default()
        } else {
            expr.free_variables()
        };
        for (var, value) in lets.iter().rev() {
            if needed.contains(var) {
                needed.extend(value.free_variables());
                planned = Expr::let_in(*var, self.planner.rewrite(value, &Flow::Whole), planned);
            }
        }
        planned
    }

    /// `expr`, if the child's tag decides it.
    fn of_tag(&mut self, place: Place<'f>, expr: &Expr, lets: &Lets<'f>) -> Option<Expr> {
        let planned = self.planned(place, expr, lets, &Flow::Whole);
        let is_early = |var| self.planner.is_early_in(var, place.scope);
        planned
            .free_variables()
            .into_iter()
            .all(is_early)
            .then_some(planned)
    }
}

/// What is left after any `let`s that can be repeated, which are added to the others.
fn within_lets<'f>(mut expr: &'f Expr, lets: &mut Lets<'f>) -> &'f Expr {
    while let ExprKind::Let { var, value, body } = &expr.kind
        && value.is_pure()
    {
        lets.push((*var, value));
        expr = body;
    }
    expr
}

/// If `expr` chooses by the kind and name of `node`: the tests, and what it is if one passes or none does.
fn as_switch(expr: &Expr, node: VarId) -> Option<(Vec<&NodeTest>, [&Expr; 2])> {
    let ExprKind::If {
        condition,
        then,
        otherwise,
    } = &expr.kind
    else {
        return None;
    };
    let (mut chosen_by, mut branches) = (&**condition, [&**then, &**otherwise]);
    if let ExprKind::If {
        condition,
        then,
        otherwise,
    } = &condition.kind
        && (then.as_boolean(), otherwise.as_boolean()) == (Some(false), Some(true))
    {
        branches.reverse();
        chosen_by = condition;
    }
    let tests = chosen_by.alternatives().into_iter();
    let tests = tests.map(|it| Some(it.as_node_test().filter(|it| it.0 == node)?.1));
    Some((tests.collect::<Option<_>>()?, branches))
}
