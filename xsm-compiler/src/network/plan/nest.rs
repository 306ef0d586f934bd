//! Loops in which each binding has a machine of its own, since any may lie within another.
//!
//! Holding the outermost node is cheap if it is a record. With `//*` it is the root, so here each
//! node is decided apart, and the results are put back into order.

use xsm_runtime::drive::Placing;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::{NodeKind, NodeTest};

use super::rewrite::Flow;
use super::{OperandKind, Planner, Route, Stream};
use crate::core::{Expr, with_stack};

/// Each is a program of its own.
pub const MOST_NESTS: usize = 16;

impl Planner {
    /// The stream of a loop, if it can be such a one and gains by it.
    pub(super) fn nest(&mut self, each: &Expr, placing: Placing, flow: &Flow) -> Option<Expr> {
        let (var, source, body) = each.as_loop().filter(|_| self.nests_left > 0)?;
        let mut route = self.route(source)?;
        let gains = matches!(placing, Placing::Given(_))
            || is_any_element(&route)
                && self.scopes[route.scope.0].spans_input
                && !self.reads_tag_only(self.demands.of(source));
        let is_closed = || body.free_variables().into_iter().all(|used| used == var);
        (gains && !route.steps.is_empty() && is_closed()).then_some(())?;

        if matches!(&placing, Placing::Given(steps) if !steps.is_empty())
            && let Some(last) = route
                .steps
                .last_mut()
                .filter(|it| it.tests == [NodeTest::default()])
        {
            // Only these have children to give.
            last.tests = [NodeKind::Element, NodeKind::Document]
                .map(|kind| NodeTest::new(Some(kind), None, None))
                .into();
        }
        let (parent, scope) = (route.scope, self.open_picked_scope(route));
        let nests_left = std::mem::take(&mut self.nests_left);
        self.streamed.insert(var, scope);
        self.scopes[scope.0].body = match (flow, &placing) {
            (Flow::Content(placement), Placing::Given(_)) => {
                self.rewrite(body, &Flow::Sorted(*placement))
            }
            (Flow::Content(placement), _) => self.serialized_if_wanted(body, *placement),
            (Flow::Sorted(_), Placing::AtStart) => self.rewrite(body, flow),
            _ => self.rewrite(body, &Flow::Items),
        };
        self.streamed.remove(&var);
        self.nests_left = nests_left - 1;
        let stream = OperandKind::Stream(Stream::Nest(scope, placing), flow.form());
        Some(self.operand(parent, stream, each.span))
    }

    /// Its conditions stay outside, so that the copy of a node stops as soon as one fails.
    fn serialized_if_wanted(&mut self, expr: &Expr, placement: Placement) -> Expr {
        let Some((condition, rest)) = expr.as_filter() else {
            return self.serialized(expr, placement);
        };
        let condition = self.rewrite(condition, &Flow::Whole);
        with_stack(|| self.serialized_if_wanted(rest, placement)).only_if(condition)
    }
}

fn is_any_element(route: &Route) -> bool {
    let last = route.steps.last().filter(|_| route.nests());
    last.is_some_and(|step| step.tests.iter().any(super::route::is_wildcard))
}
