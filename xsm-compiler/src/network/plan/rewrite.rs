//! Replaces each expression that reads the input by an operand.
//!
//! The walk goes down the expression with two things: the demand on it, which says how little of a
//! node will do, and its [`Flow`], which says who takes the result. Together they choose the
//! operand. The same `$a/b` is a copy if it goes to the output, a counter under `count`, strings in
//! a comparison, and projected nodes otherwise. What reads no input is left as it is, around its
//! rewritten operands.

use xsm_runtime::drive::Placing;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::{Form, Keep, OperandKind, Planner, Route, ScopeId, Stream};
use crate::Span;
use crate::core::demand::{Demand, Usage};
use crate::core::{Element, ElementName, Expr, ExprKind, with_stack};
use crate::library::Builtin;
use crate::machine::Capture;

/// Where the result of an expression goes.
#[derive(Clone, Debug, PartialEq)]
pub enum Flow {
    /// Into the output, unchanged.
    Content(Placement),
    /// To something that takes one item at a time.
    Items,
    /// As `Items`, to a sort of tuples whose last field then goes into the output.
    Sorted(Placement),
    /// To something that needs all of it.
    Whole,
}

impl Flow {
    pub fn form(&self) -> Form {
        match self {
            Self::Content(placement) => Form::Markup(*placement),
            _ => Form::Items,
        }
    }
}

impl Planner {
    pub(super) fn rewrite(&mut self, expr: &Expr, flow: &Flow) -> Expr {
        with_stack(|| self.rewrite_here(expr, flow))
    }

    fn rewrite_here(&mut self, expr: &Expr, flow: &Flow) -> Expr {
        let (span, demand) = (expr.span, self.demands.of(expr));
        if let Some(operand) = self.replacement(expr) {
            return Expr::var(operand, span);
        }
        if self.is_in_doubt && self.writers.are_in(expr) {
            return self.operands(expr, |_| Flow::Whole);
        }
        if let Some(route) = self.route(expr) {
            return self.nodes(route, demand, flow, span);
        }
        if let Some((route, test)) = self.attribute_step(expr) {
            return self.attributes(route, test, expr, flow);
        }
        if let Some((start, route)) = self.nesting_start(expr)
            && self.can_loop(&route)
        {
            return self.within_outermost(route, start, expr, flow);
        }
        if let Some(planned) = self.node_test(expr).or_else(|| self.growing(expr, flow)) {
            return planned;
        }
        match &expr.kind {
            ExprKind::Var(var) if let Some(argument) = self.parameters.get(var) => argument.clone(),
            ExprKind::Apply { .. } if let Some(stream) = self.dispatch(expr, flow) => stream,
            ExprKind::For { .. } if let Some(stream) = self.nest(expr, Placing::AtStart, flow) => {
                stream
            }
            ExprKind::Var(var) => Expr::var(*self.positions.get(var).unwrap_or(var), span),
            ExprKind::For { .. } => self.for_loop(expr, flow),
            ExprKind::Fold { kind, input } => self.fold(kind, input, flow, span),
            ExprKind::Call {
                function,
                arguments,
            } => self
                .call(*function, arguments, flow, span)
                .unwrap_or_else(|| self.operands(expr, |_| Flow::Whole)),
            ExprKind::Sequence(_) => self.operands(expr, |_| flow.clone()),
            ExprKind::Let { .. } | ExprKind::If { .. } => self.operands(expr, |index| {
                if index == 0 {
                    Flow::Whole
                } else {
                    flow.clone()
                }
            }),
            ExprKind::Element(element) => {
                let inside = content_flow(element, flow);
                let first_part = expr.children().len() - element.content.len();
                self.operands(expr, |i| {
                    if i < first_part {
                        Flow::Whole
                    } else {
                        inside.clone()
                    }
                })
            }
            ExprKind::Tuple(fields) => self.tuple(fields, flow, span),
            _ => self.operands(expr, |_| Flow::Whole),
        }
    }

    /// Tests a passing node by its first token.
    fn node_test(&mut self, expr: &Expr) -> Option<Expr> {
        let (node, test) = expr.as_node_test()?;
        let capture = OperandKind::Captured(Capture::Passes(test.clone()));
        let passes = self.operand(*self.streamed.get(&node)?, capture, expr.span);
        let yes = Expr::literal(1_i64, expr.span);
        Some(Expr::call(Builtin::IntegerEq, [passes, yes], expr.span))
    }

    /// `expr` with each of its operands rewritten.
    fn operands(&mut self, expr: &Expr, flow: impl Fn(usize) -> Flow) -> Expr {
        let (outer, first_in_doubt, mut rewritten) =
            (self.is_in_doubt, self.first_in_doubt(expr), Vec::new());
        for (index, operand) in expr.children().into_iter().enumerate() {
            self.is_in_doubt = outer || index >= first_in_doubt;
            rewritten.push(self.rewrite(operand, &flow(index)));
        }
        self.is_in_doubt = outer;
        expr.with_children(rewritten)
    }

    /// The nodes on a route, or as little as stands in for them.
    pub(super) fn nodes(&mut self, route: Route, demand: Demand, flow: &Flow, span: Span) -> Expr {
        let (scope, is_binding) = (route.scope, route.steps.is_empty());
        if matches!(flow, Flow::Content(_)) && !route.nests() {
            return self.operand(
                scope,
                OperandKind::Stream(Stream::Copy(route), flow.form()),
                span,
            );
        }
        if *flow != Flow::Whole && self.can_loop(&route) {
            return self.each_node(route, demand, flow, span);
        }
        let kind = match self.demands.usage(demand) {
            Usage::Existence if is_binding => return Expr::literal(true, span),
            Usage::Existence => {
                let count = self.operand(scope, OperandKind::Kept(route, Keep::Count), span);
                return Expr::call(Builtin::Range, [Expr::literal(1_i64, span), count], span);
            }
            Usage::Value => OperandKind::Kept(route, Keep::Strings),
            Usage::Tag if is_binding => OperandKind::Captured(Capture::Tag {
                ancestors: self.demands.climbs(demand),
            }),
            _ => OperandKind::Kept(route, Keep::Nodes(self.demands.projection(demand))),
        };
        // A stylesheet's cause is seldom near the template whose node is held.
        let climber = self.is_stylesheet.then(|| self.demands.climber(demand));
        self.operand(scope, kind, climber.flatten().unwrap_or(span))
    }

    /// The route and test of `route/@test`, if the tags on that route can be read as they pass.
    fn attribute_step<'e>(&self, expr: &'e Expr) -> Option<(Route, &'e NodeTest)> {
        let (input, test) = expr.as_step(Axis::Attribute)?;
        let route = self.route_in_any_order(input)?;
        let reads_tag = self.demands.usage(self.demands.of(input)) == Usage::Tag;
        (reads_tag && (route.steps.is_empty() || !route.can_stay())).then_some((route, test))
    }

    fn attributes(&mut self, route: Route, test: &NodeTest, expr: &Expr, flow: &Flow) -> Expr {
        let (span, demand) = (expr.span, self.demands.of(expr));
        if !route.steps.is_empty() {
            let scope = self.open_scope(route, true);
            let body = self.attributes(Route::binding(scope), test, expr, flow);
            return self.close_scope(scope, body, flow, span);
        }
        let reads_value = matches!(self.demands.usage(demand), Usage::Existence | Usage::Value);
        if let NodeTest {
            kind: Some(NodeKind::Attribute),
            namespace: Some(namespace),
            local: Some(local),
        } = test
            && reads_value
        {
            let capture = Capture::Attribute {
                namespace: namespace.clone(),
                local: local.clone(),
            };
            return self.operand(route.scope, OperandKind::Captured(capture), span);
        }
        let tag = Capture::Tag {
            ancestors: self.demands.climbs(self.demands.of(expr.children()[0])),
        };
        let tag = self.operand(route.scope, OperandKind::Captured(tag), span);
        tag.step(Axis::Attribute, test.clone(), span)
    }

    fn fold(&mut self, kind: &FoldKind, input: &Expr, flow: &Flow, span: Span) -> Expr {
        let keep = match kind {
            FoldKind::Count => Some(Keep::Count),
            FoldKind::Exists => Some(Keep::Exists),
            _ => None,
        };
        if let (Some(keep), Some(route)) = (keep, self.route_in_any_order(input))
            && !route.steps.is_empty()
        {
            return self.operand(route.scope, OperandKind::Kept(route, keep), span);
        }
        if let FoldKind::Merge(steps) = kind
            && let Some(stream) = self.nest(input, Placing::Given(steps.clone()), flow)
        {
            return stream;
        }
        let is_unordered = matches!(kind, FoldKind::Count | FoldKind::Min | FoldKind::Max);
        let unordered = is_unordered.then(|| self.nest(input, Placing::Free, &Flow::Items));
        let input_flow = match (kind, flow) {
            (FoldKind::Sort(_), Flow::Content(placement)) => Flow::Sorted(*placement),
            // The strings are all held either way.
            (FoldKind::Join(_), _) if self.atomized_route(input).is_some() => Flow::Whole,
            _ => Flow::Items,
        };
        let input = unordered
            .flatten()
            .unwrap_or_else(|| self.rewrite(input, &input_flow));
        match self.as_stream(&input) {
            Some((stream, scope)) => {
                self.operand(scope, OperandKind::Fold(kind.clone(), stream), span)
            }
            None => Expr {
                span,
                ..input.fold(kind.clone())
            },
        }
    }

    /// A result that waits to be sorted is held as output, not as a tree.
    fn tuple(&mut self, fields: &[Expr], flow: &Flow, span: Span) -> Expr {
        let mut rewritten = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let is_value = matches!(field.kind, ExprKind::Call { .. } | ExprKind::Literal(_));
            rewritten.push(match flow {
                Flow::Sorted(placement) if index + 1 == fields.len() && !is_value => {
                    self.serialized(field, *placement)
                }
                _ => self.rewrite(field, &Flow::Whole),
            });
        }
        Expr::tuple(rewritten, span)
    }

    /// One item that has the results of `expr` as output.
    pub(super) fn serialized(&mut self, expr: &Expr, placement: Placement) -> Expr {
        let input = self.rewrite(expr, &Flow::Content(placement)).into();
        Expr::new(ExprKind::Serialized { placement, input }, expr.span)
    }

    /// The route of `data(route)`.
    fn atomized_route(&self, expr: &Expr) -> Option<Route> {
        self.route(expr.arguments_of(Builtin::Data)?.first()?)
    }

    /// The route of `string(route)`, if its nodes do not nest.
    fn string_route(&self, expr: &Expr) -> Option<Route> {
        self.route(expr.arguments_of(Builtin::String)?.first()?)
            .filter(|route| !route.nests())
    }

    /// The calls that read the input with less than their arguments.
    fn call(
        &mut self,
        function: Builtin,
        arguments: &[Expr],
        flow: &Flow,
        span: Span,
    ) -> Option<Expr> {
        let (route, keep) = match (function, arguments) {
            (Builtin::Data, [nodes]) => return Some(self.atomize(nodes, flow, span)),
            (Builtin::String, [node]) if matches!(flow, Flow::Content(_)) => {
                let route = self.route(node).filter(|route| !route.nests())?;
                return self
                    .is_first_awaited(route.scope)
                    .then(|| self.text(route, flow, span));
            }
            (Builtin::Name | Builtin::LocalName, [node]) => {
                let route = self.route(node).filter(|route| route.steps.is_empty())?;
                let capture = if function == Builtin::Name {
                    Capture::Name
                } else {
                    Capture::LocalName
                };
                let name = self.operand(route.scope, OperandKind::Captured(capture), span);
                return Some(name.passed_to(Builtin::String));
            }
            (Builtin::Place, [node]) => {
                let route = self.route(node).filter(|route| route.steps.is_empty())?;
                return Some(self.operand(
                    route.scope,
                    OperandKind::Captured(Capture::Place),
                    span,
                ));
            }
            (Builtin::CurlyArray, [members])
                if *flow == Flow::Content(Placement::PlainTopLevel) =>
            {
                return Some(Expr::call(
                    function,
                    [self.rewrite(members, &Flow::Items)],
                    span,
                ));
            }
            (Builtin::StringLength, [text]) => (self.string_route(text)?, Keep::Length),
            (Builtin::Contains, [text, part]) => (
                self.string_route(text)?,
                Keep::Search(part.as_str()?.to_owned()),
            ),
            _ => return None,
        };
        Some(self.operand(route.scope, OperandKind::Kept(route, keep), span))
    }

    fn is_first_awaited(&self, scope: ScopeId) -> bool {
        self.shared[scope.0]
            .iter()
            .all(|var| self.operands[var].is_early())
    }

    /// `string(route)`, written as it passes.
    fn text(&mut self, route: Route, flow: &Flow, span: Span) -> Expr {
        let (scope, is_binding) = (route.scope, route.steps.is_empty());
        let text = self.operand(
            scope,
            OperandKind::Stream(Stream::Text(route.clone()), flow.form()),
            span,
        );
        if is_binding {
            return text;
        }
        let count = self.operand(scope, OperandKind::Kept(route, Keep::Count), span);
        Expr::sequence(
            [text, Expr::call(Builtin::StringOfNone, [count], span)],
            span,
        )
    }

    fn atomize(&mut self, nodes: &Expr, flow: &Flow, span: Span) -> Expr {
        let route = self
            .route(nodes)
            .or_else(|| self.attribute_step(nodes).map(|(route, _)| route));
        let is_small = route
            .as_ref()
            .is_some_and(|route| !self.scopes[route.scope.0].spans_input);
        let flow = match flow {
            Flow::Whole => Flow::Whole,
            Flow::Content(_) if is_small => Flow::Whole,
            _ => Flow::Items,
        };
        let items = self.rewrite(nodes, &flow);
        if self.gives_values(&items) {
            return items;
        }
        let var = self.fresh_variable("item");
        match self.as_stream(&items) {
            Some(_) => self.map(
                items,
                var,
                None,
                Expr::var(var, span).passed_to(Builtin::Data),
                &flow,
            ),
            None => Expr::call(Builtin::Data, [items], span),
        }
    }

    /// Whether `expr` is an operand that gives the values of nodes in their place.
    fn gives_values(&self, expr: &Expr) -> bool {
        let ExprKind::Var(var) = &expr.kind else {
            return false;
        };
        match self.operands.get(var).map(|operand| &operand.kind) {
            Some(
                OperandKind::Kept(_, Keep::Strings)
                | OperandKind::Captured(Capture::Attribute { .. }),
            ) => true,
            Some(OperandKind::Stream(Stream::Loop(scope), _)) => {
                self.gives_values(&self.scopes[scope.0].body)
            }
            _ => false,
        }
    }
}

/// Where the content of an element goes, given where the element does.
fn content_flow(element: &Element, flow: &Flow) -> Flow {
    match flow {
        Flow::Content(_) if matches!(&element.name, ElementName::Fixed(name) if name.namespace.is_empty()) => {
            Flow::Content(Placement::PlainInside)
        }
        Flow::Content(_) => Flow::Content(Placement::Inside),
        _ => Flow::Whole,
    }
}
