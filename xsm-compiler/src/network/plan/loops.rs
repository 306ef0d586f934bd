//! Loops over the input.
//!
//! A loop's body can run as its binding passes only if it reads nothing else that is still to
//! come. Otherwise the loop is split: one half collects, for each binding, the operands that the
//! body needs, and the other replays them once the rest is known.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::rewrite::Flow;
use super::{Bindings, DOCUMENT, OperandKind, Planner, Route, Scope, ScopeId, Stream};
use crate::Span;
use crate::core::demand::{Demand, Usage};
use crate::core::{Expr, ExprKind, VarId};
use crate::library::Builtin;

/// Each loop over `//` can be inside a match or not, which multiplies the states of its record.
const NESTING_LOOPS_IN_A_RECORD: usize = 1;
/// A body is planned twice for each loop over `//` around it.
const NESTING_LOOPS_DEEP: usize = 4;

impl Planner {
    /// Whether a route's nodes should be bound as they pass, rather than held.
    pub(super) fn can_loop(&self, route: &Route) -> bool {
        let is_outermost = |scope: &&Scope| scope.bindings == Bindings::Outermost;
        let siblings = self.scopes.iter().filter(is_outermost);
        let siblings =
            siblings.filter(|scope| scope.route.as_ref().is_some_and(|r| r.scope == route.scope));
        let around = self
            .ancestry(route.scope)
            .map(|scope| &self.scopes[scope.0]);
        let has_room = self.scopes[route.scope.0].spans_input
            || siblings.count() < NESTING_LOOPS_IN_A_RECORD
                && around.filter(is_outermost).count() < NESTING_LOOPS_DEEP;
        !route.can_stay() && (!route.nests() || has_room)
    }

    /// A scope and those around it.
    fn ancestry(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        let parent = |scope: &ScopeId| self.scopes[scope.0].route.as_ref().map(|route| route.scope);
        std::iter::successors(Some(scope), parent)
    }

    pub(super) fn open_scope(&mut self, route: Route, reads_tag_only: bool) -> ScopeId {
        self.scopes.push(Scope {
            bindings: match (route.nests(), reads_tag_only) {
                (false, _) => Bindings::Disjoint,
                (true, true) => Bindings::Tags,
                (true, false) => Bindings::Outermost,
            },
            selection: self.selection_of(&route),
            position: None,
            limit: None,
            path: self.path_of(&route),
            spans_input: route.can_span_input(self.scopes[route.scope.0].spans_input, &self.scopes),
            route: Some(route),
            body: Expr::empty(Span::default()),
        });
        self.shared.push(Vec::new());
        ScopeId(self.scopes.len() - 1)
    }

    /// A scope for nodes on a route that another machine picks, and gives it one at a time.
    pub(super) fn open_picked_scope(&mut self, route: Route) -> ScopeId {
        let scope = self.open_scope(route, false);
        self.scopes[scope.0].bindings = Bindings::Disjoint;
        scope
    }

    pub(super) fn reads_tag_only(&self, demand: Demand) -> bool {
        matches!(self.demands.usage(demand), Usage::Existence | Usage::Tag)
    }

    /// The nodes on the scope's route within its binding, held.
    fn nested(&mut self, scope: ScopeId, demand: Demand, with_binding: bool, span: Span) -> VarId {
        let projection = self.demands.projection(demand);
        self.new_operand(
            scope,
            OperandKind::Nested {
                with_binding,
                projection,
            },
            span,
        )
    }

    /// The nodes on a route, one at a time.
    pub(super) fn each_node(
        &mut self,
        route: Route,
        demand: Demand,
        flow: &Flow,
        span: Span,
    ) -> Expr {
        let scope = self.open_scope(route, self.reads_tag_only(demand));
        let mut body = self.nodes(Route::binding(scope), demand, flow, span);
        if self.scopes[scope.0].bindings == Bindings::Outermost {
            body = Expr::sequence(
                [
                    body,
                    Expr::var(self.nested(scope, demand, false, span), span),
                ],
                span,
            );
        }
        self.close_scope(scope, body, flow, span)
    }

    /// Computes `expr`, a path from `start`, over what is held of each outermost node in turn.
    pub(super) fn within_outermost(
        &mut self,
        route: Route,
        start: &Expr,
        expr: &Expr,
        flow: &Flow,
    ) -> Expr {
        let scope = self.open_scope(route, false);
        let held = self.nested(scope, self.demands.of(start), true, start.span);
        self.replaced.extend(start.id.map(|id| (id, held)));
        let body = self.rewrite(expr, &Flow::Whole);
        start.id.and_then(|id| self.replaced.remove(&id));
        self.close_scope(scope, body, flow, expr.span)
    }

    pub(super) fn for_loop(&mut self, expr: &Expr, flow: &Flow) -> Expr {
        let ExprKind::For {
            var,
            position,
            source,
            body,
        } = &expr.kind
        else {
            return expr.clone();
        };
        let demand = self.demands.of(source);
        let reads_tag_only = self.reads_tag_only(demand);
        let route = self.route(source).filter(|route| {
            if reads_tag_only {
                !route.can_stay()
            } else {
                self.can_loop(route) && !(route.nests() && position.is_some())
            }
        });
        let outermost = self.outermost_route(source).filter(|_| position.is_none());
        let (takes_inner, reads_tag_only) =
            (outermost.is_none(), reads_tag_only && outermost.is_none());
        let Some(route) = route.or(outermost) else {
            let source = self.rewrite(source, &Flow::Items);
            let body = self.rewrite(body, flow);
            return self.map(source, *var, *position, body, flow);
        };
        let scope = self.open_scope(route, reads_tag_only);
        self.streamed.insert(*var, scope);
        if let Some(position) = position {
            let counter = self.new_operand(scope, OperandKind::Position, expr.span);
            self.scopes[scope.0].position = Some(counter);
            self.positions.insert(*position, counter);
        }
        let mut streamed = self.rewrite(body, flow);
        self.streamed.remove(var);
        position.and_then(|position| self.positions.remove(&position));
        if takes_inner && self.scopes[scope.0].bindings == Bindings::Outermost {
            let inner = Expr::var(self.nested(scope, demand, false, source.span), source.span);
            let replay = Expr::for_each(*var, None, inner, self.rewrite(body, flow));
            streamed = Expr::sequence([streamed, replay], expr.span);
        }
        self.close_scope(scope, streamed, flow, expr.span)
    }

    /// A loop over items. Over a stream, it is a stream too if it waits for nothing else.
    pub(super) fn map(
        &mut self,
        source: Expr,
        var: VarId,
        position: Option<VarId>,
        body: Expr,
        flow: &Flow,
    ) -> Expr {
        let Some((stream, scope)) = self.as_stream(&source) else {
            return Expr::for_each(var, position, source, body);
        };
        let is_known =
            |used: VarId| used == var || Some(used) == position || self.is_early_in(used, scope);
        if !body.free_variables().into_iter().all(is_known) {
            return Expr::for_each(var, position, source, body);
        }
        let map = Stream::Map {
            source: stream,
            var,
            position,
            body,
        };
        self.operand(scope, OperandKind::Stream(map, flow.form()), source.span)
    }

    /// Whether `var` is known from the start of each binding of `scope`.
    pub(super) fn is_early_in(&self, var: VarId, scope: ScopeId) -> bool {
        self.operands.get(&var).is_some_and(|operand| {
            operand.is_early() && self.ancestry(scope).any(|outer| outer == operand.scope)
        })
    }

    fn belongs_to(&self, var: VarId, scope: ScopeId) -> bool {
        self.operands
            .get(&var)
            .is_some_and(|operand| operand.scope == scope)
    }

    pub(super) fn can_run_in(&self, expr: &Expr, scope: ScopeId) -> bool {
        let is_known = |var| self.belongs_to(var, scope) || self.is_early_in(var, scope);
        expr.free_variables().into_iter().all(is_known)
    }

    /// The result of the loop, given that for one binding.
    pub(super) fn close_scope(
        &mut self,
        scope: ScopeId,
        body: Expr,
        flow: &Flow,
        span: Span,
    ) -> Expr {
        if self.can_run_in(&body, scope) {
            return self.stream_of(scope, body, flow, span);
        }
        let mut conditions = Vec::new();
        let mut replay = body;
        while let ExprKind::If {
            condition,
            then,
            otherwise,
        } = &mut replay.kind
            && otherwise.is_empty()
            && self.can_run_in(condition, scope)
        {
            conditions.push(condition.take());
            replay = then.take();
        }
        let row = self.fresh_variable("row");
        let fields = self.collect_fields(&mut replay, scope, row);
        let collect = conditions
            .into_iter()
            .rev()
            .fold(Expr::tuple(fields, span), Expr::only_if);
        let rows = self.stream_of(scope, collect, &Flow::Items, span);
        Expr::for_each(row, None, rows, replay)
    }

    /// Makes `replay` read the scope's operands from `row`, and gives the fields of that row.
    fn collect_fields(&mut self, replay: &mut Expr, scope: ScopeId, row: VarId) -> Vec<Expr> {
        let span = replay.span;
        let mut fields = Vec::new();
        let mut reads = HashMap::new();
        for var in replay.free_variables() {
            if !self.belongs_to(var, scope) {
                continue;
            }
            let (mut field, mut read) =
                (Expr::var(var, span), Expr::field(row, fields.len(), span));
            if self.can_fail(var) {
                // The error is the row's only if the replay reads this field.
                let error = self.fresh_variable("error");
                field = field.or_catch(error, Expr::var(error, span), span);
                read = read.passed_to(Builtin::UnlessCaught);
            }
            fields.push(field);
            reads.insert(var, read);
        }
        replay.visit_mut(|expr| {
            if let ExprKind::Var(var) = &expr.kind
                && let Some(read) = reads.get(var)
            {
                *expr = read.clone();
            }
        });
        fields
    }

    fn can_fail(&self, var: VarId) -> bool {
        use super::Keep::{Length, Search};
        matches!(
            self.operands[&var].kind,
            OperandKind::Fold(..)
                | OperandKind::Kept(_, Length | Search(_))
                | OperandKind::Stream(
                    Stream::Loop(_) | Stream::Map { .. } | Stream::Nest(..) | Stream::Dispatch(..),
                    _
                )
        )
    }

    fn stream_of(&mut self, scope: ScopeId, body: Expr, flow: &Flow, span: Span) -> Expr {
        let this = &mut self.scopes[scope.0];
        this.limit = this
            .position
            .and_then(|position| Some(*positions(&body, position)?.end()));
        this.body = body;
        let parent = this.route.as_ref().map_or(DOCUMENT, |route| route.scope);
        self.operand(
            parent,
            OperandKind::Stream(Stream::Loop(scope), flow.form()),
            span,
        )
    }
}

/// The positions for which `body` can give anything, if there is a last one.
pub fn positions(body: &Expr, position: VarId) -> Option<RangeInclusive<i64>> {
    let ExprKind::If {
        condition,
        otherwise,
        ..
    } = &body.kind
    else {
        return None;
    };
    let ExprKind::Call {
        function,
        arguments,
    } = &condition.kind
    else {
        return None;
    };
    let [counter, bound] = arguments.as_slice() else {
        return None;
    };
    let bound = bound
        .as_integer()
        .filter(|_| counter.is_var(position) && otherwise.is_empty())?;
    match function {
        Builtin::IntegerEq => Some(bound..=bound),
        Builtin::IntegerLe => Some(1..=bound),
        Builtin::IntegerLt => Some(1..=bound.checked_sub(1)?),
        _ => None,
    }
}
