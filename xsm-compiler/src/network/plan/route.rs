//! Paths that can be followed as the input passes.
//!
//! A route is the downward steps from the binding of a scope, which a machine can decide at each
//! open tag. An expression is a route only if it starts from a variable whose node is passing, and
//! if no use of its nodes reads content outside them. Anything else is computed over what is held
//! of a shorter route.
//!
//! Whether its nodes can nest decides the rest. Those that cannot are bound one after another. Of
//! those that can, an inner one ends before its outer one, yet comes after it in document order.

use std::fmt;
use std::ops::RangeInclusive;

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::loops::positions;
use super::{DOCUMENT, Planner, Scope, ScopeId};
use crate::core::demand::Usage;
use crate::core::{Expr, ExprKind, stays_within, with_stack};
use crate::library::Builtin;
use crate::machine::tests_overlap;
use crate::network::normalize::lies_within;
use crate::schema::Selection;

/// Downward steps from the binding of a scope.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// Where it starts.
    pub scope: ScopeId,
    /// None for the binding itself.
    pub steps: Vec<RouteStep>,
}

/// A step to the nodes that pass any of some tests.
#[derive(Clone, Debug, PartialEq)]
pub struct RouteStep {
    /// Child, descendant, or descendant-or-self.
    pub axis: Axis,
    /// Several for a union.
    pub tests: Vec<NodeTest>,
    /// For `//a[2]`, the positions that a node may have among its siblings that pass.
    pub ranks: Option<RangeInclusive<i64>>,
    /// Whether the schema says that none of these descendants contains another.
    pub is_flat: bool,
}

impl Route {
    /// The binding itself.
    pub fn binding(scope: ScopeId) -> Self {
        Self {
            scope,
            steps: Vec::new(),
        }
    }

    /// Whether it is `collection()`.
    fn is_collection(&self) -> bool {
        matches!(&self.steps[..], [only] if only.selects_documents())
    }

    /// Whether one of its nodes can contain another.
    pub fn nests(&self) -> bool {
        self.steps.iter().any(RouteStep::nests)
    }

    /// Whether it can select the binding itself.
    pub fn can_stay(&self) -> bool {
        self.steps
            .iter()
            .all(|step| step.axis == Axis::DescendantOrSelf)
    }

    /// Whether a node of this route and one of another from the same binding can share a token.
    pub fn overlaps(&self, other: &Self) -> bool {
        let pairs = self.steps.iter().zip(&other.steps);
        let mut children =
            pairs.take_while(|(a, b)| a.axis == Axis::Child && b.axis == Axis::Child);
        children.all(|(a, b)| a.overlaps(b))
    }

    /// Whether one of its nodes can be the root element or the document, given whether its start can.
    /// A route may also start at each document of a collection.
    pub fn can_span_input(&self, from_root: bool, scopes: &[Scope]) -> bool {
        let start = scopes[self.scope.0].route.as_ref();
        let from_document = start.is_none_or(Self::is_collection);
        let reaches_root =
            |step: &RouteStep| step.axis == Axis::Child || step.tests.iter().any(is_wildcard);
        let mut down = self
            .steps
            .iter()
            .filter(|step| step.axis != Axis::DescendantOrSelf && !step.selects_documents());
        let is_root = if from_document {
            down.next().is_none_or(reaches_root)
        } else {
            from_root
        };
        is_root && down.next().is_none()
    }
}

impl RouteStep {
    pub(super) fn new(axis: Axis, test: &NodeTest) -> Self {
        Self {
            axis,
            tests: vec![test.clone()],
            ranks: None,
            is_flat: false,
        }
    }

    /// Whether it is the step from a collection to its documents.
    pub fn selects_documents(&self) -> bool {
        self.axis == Axis::Child
            && self
                .tests
                .iter()
                .all(|it| it.kind == Some(NodeKind::Document))
    }

    /// Whether only elements pass.
    pub fn selects_elements(&self) -> bool {
        self.tests
            .iter()
            .all(|test| test.kind == Some(NodeKind::Element))
    }

    /// Whether one of its nodes can contain another, even from one starting point.
    pub fn nests(&self) -> bool {
        self.axis != Axis::Child && !self.is_flat
    }

    /// Whether a node can pass a test of each.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.tests
            .iter()
            .any(|test| other.tests.iter().any(|other| tests_overlap(test, other)))
    }
}

impl fmt::Display for RouteStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.selects_documents() {
            return f.write_str("collection()");
        }
        f.write_str(match self.axis {
            Axis::Child => "/",
            Axis::Descendant => "//",
            _ => "/descendant-or-self::",
        })?;
        let shown = self
            .tests
            .iter()
            .filter(|it| self.tests.len() == 1 || it.kind != Some(NodeKind::Document));
        let tests: Vec<_> = shown.map(name_test).collect();
        match tests.as_slice() {
            [only] => f.write_str(only),
            _ => write!(f, "({})", tests.join("|")),
        }?;
        match &self.ranks {
            Some(ranks) if ranks.start() == ranks.end() => write!(f, "[{}]", ranks.end()),
            Some(ranks) => write!(f, "[position() <= {}]", ranks.end()),
            None => Ok(()),
        }
    }
}

fn name_test(test: &NodeTest) -> String {
    match (test.kind, &test.local) {
        (Some(NodeKind::Element), Some(local)) => local.to_string(),
        (Some(NodeKind::Element), None) => "*".to_owned(),
        _ => test.to_string(),
    }
}

impl Planner {
    /// The path of a route from the document, for people.
    pub(super) fn path_of(&self, route: &Route) -> String {
        let steps = route.steps.iter().map(ToString::to_string);
        self.scopes[route.scope.0].path.clone() + &steps.collect::<String>()
    }

    /// What the schema knows of the nodes on a route.
    pub(super) fn selection_of(&self, route: &Route) -> Selection {
        let start = self.scopes[route.scope.0].selection.clone();
        let Some(schema) = &self.schema else {
            return start;
        };
        route.steps.iter().fold(start, |from, step| {
            schema.step(&from, step.axis, &step.tests)
        })
    }

    /// Adds a step. Descendants that the schema says do not nest are then read as children are.
    fn extended(&self, mut route: Route, step: RouteStep) -> Route {
        let may_be_flat =
            step.axis == Axis::Descendant && step.selects_elements() && !route.nests();
        route.steps.push(step);
        let is_flat = may_be_flat
            && self
                .schema
                .as_ref()
                .is_some_and(|schema| !schema.can_nest(&self.selection_of(&route)));
        route
            .steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.is_flat = is_flat);
        route
    }

    /// The route that `expr` is, if the query needs no content from outside its nodes.
    pub(super) fn route(&self, expr: &Expr) -> Option<Route> {
        self.if_enough(self.steps(expr)?, expr)
    }

    /// The route of `outermost(route)`.
    pub(super) fn outermost_route(&self, expr: &Expr) -> Option<Route> {
        let nodes = expr.arguments_of(Builtin::Outermost)?.first()?;
        self.route(nodes).filter(|route| self.can_loop(route))
    }

    /// The same, where the order of the nodes does not matter.
    pub(super) fn route_in_any_order(&self, expr: &Expr) -> Option<Route> {
        self.if_enough(self.ranked_steps(expr).or_else(|| self.steps(expr))?, expr)
    }

    fn if_enough(&self, route: Route, expr: &Expr) -> Option<Route> {
        let is_enough = route.steps.is_empty()
            || route.is_collection()
            || self.demands.usage(self.demands.of(expr)) != Usage::Surroundings;
        is_enough.then_some(route)
    }

    fn steps(&self, expr: &Expr) -> Option<Route> {
        if self.replacement(expr).is_some() {
            return None;
        }
        match &expr.kind {
            ExprKind::Var(var) => self.streamed.get(var).map(|scope| Route::binding(*scope)),
            ExprKind::Step { input, axis, test } if is_downward(*axis) => {
                let route = with_stack(|| self.ranked_steps(input).or_else(|| self.steps(input)))?;
                let is_document = route == Route::binding(DOCUMENT) || route.is_collection();
                let axis = match axis {
                    Axis::DescendantOrSelf if route.nests() => return None,
                    Axis::DescendantOrSelf
                        if is_document && test.kind == Some(NodeKind::Element) =>
                    {
                        Axis::Descendant
                    }
                    other => *other,
                };
                Some(self.extended(route, RouteStep::new(axis, test)))
            }
            _ if let Some([nodes]) = expr.arguments_of(Builtin::DocumentOrder) => {
                self.ranked_steps(nodes)
            }
            _ => {
                let [left, right] = expr.arguments_of(Builtin::Union)? else {
                    return None;
                };
                let (mut left, mut right) = (with_stack(|| self.steps(left))?, self.steps(right)?);
                let (mut last, other) = (left.steps.pop()?, right.steps.pop()?);
                (left == right
                    && last.axis == other.axis
                    && last.ranks.is_none()
                    && other.ranks.is_none())
                .then(|| {
                    last.tests.extend(other.tests);
                    self.extended(left, last)
                })
            }
        }
    }

    /// The route of `//a[2]`, which arrives as a loop over every node that may be a parent.
    fn ranked_steps(&self, expr: &Expr) -> Option<Route> {
        let (parent, start, body) = expr.as_loop_over_parents()?;
        let ExprKind::For {
            var,
            position: Some(position),
            source: children,
            body,
        } = &body.kind
        else {
            return None;
        };
        let test = children.as_children_of(parent)?;
        let selects = matches!(&body.kind, ExprKind::If { then, .. } if then.is_var(*var));
        let is_replaced = [expr, expr.children()[0]]
            .iter()
            .any(|expr| self.replacement(expr).is_some());
        if !selects || is_replaced || test.kind != Some(NodeKind::Element) {
            return None;
        }
        let ranks = Some(positions(body, *position)?);
        let mut route = with_stack(|| self.ranked_steps(start).or_else(|| self.steps(start)))?;
        route.steps.push(RouteStep {
            ranks,
            ..RouteStep::new(Axis::Descendant, test)
        });
        Some(route)
    }

    /// For a path that goes on downward from nodes that may nest, the route to those nodes.
    ///
    /// Its result within one outermost node needs sorting, but comes before that within the next.
    pub(super) fn nesting_start<'e>(&self, expr: &'e Expr) -> Option<(&'e Expr, Route)> {
        let (mut start, mut is_stepped_from) = (expr, false);
        loop {
            if self.replacement(start).is_some() {
                return None;
            }
            if let Some(route) = if is_stepped_from {
                self.route_in_any_order(start)
            } else {
                self.route(start)
            } {
                let is_start = route.nests() && !route.can_stay() && start.id != expr.id;
                return is_start.then_some((start, route));
            }
            is_stepped_from = matches!(start.kind, ExprKind::Step { .. });
            start = match &start.kind {
                ExprKind::Step { input, axis, .. } if stays_within(*axis) => input,
                ExprKind::For { .. } if start.id != expr.id => {
                    let (var, source, body) = start.as_loop()?;
                    lies_within(body, var).then_some(source)?
                }
                _ => {
                    let unsorted = start.arguments_of(Builtin::DocumentOrder)?.first()?;
                    let (var, source, body) = unsorted.as_loop()?;
                    lies_within(body, var).then_some(source)?
                }
            };
        }
    }
}

/// Whether elements of any name can pass.
pub fn is_wildcard(test: &NodeTest) -> bool {
    test.local.is_none() && matches!(test.kind, None | Some(NodeKind::Element))
}

fn is_downward(axis: Axis) -> bool {
    matches!(
        axis,
        Axis::Child | Axis::Descendant | Axis::DescendantOrSelf
    )
}
