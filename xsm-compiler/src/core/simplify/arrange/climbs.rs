//! Loops whose bodies read content of the parent or an ancestor, as loops over that node first.
//!
//! The climb then becomes a variable, from which paths go down. So only what they reach is kept, and
//! what is the same for all the children is hoisted or joined like anything else.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis, NodeKind, NodeTest};

use super::Arranger;
use super::paths::placed;
use super::segments::{Path, any_of, is_reached};
use crate::core::clause::Clause;
use crate::core::types::{ItemKind, Order, Type};
use crate::core::{Expr, ExprKind, VarId, covers, narrowed, stays_within, with_stack};
use crate::library::Builtin;

/// The steps from `node` in `body`.
fn steps_from(body: &Expr, node: VarId) -> impl Iterator<Item = (Axis, &NodeTest)> {
    body.descendants().filter_map(move |expr| match &expr.kind {
        ExprKind::Step { input, axis, test } if input.is_var(node) => Some((*axis, test)),
        _ => None,
    })
}

fn is_ancestor(axis: Axis) -> bool {
    matches!(axis, Axis::Ancestor | Axis::AncestorOrSelf)
}

impl Arranger<'_, '_> {
    pub(super) fn by_parent(&mut self, expr: &Expr) -> Option<Expr> {
        let ExprKind::For {
            var,
            position,
            source,
            body,
        } = &expr.kind
        else {
            return None;
        };
        self.climbing.contains(var).then_some(())?;
        let goes_around = steps_from(body, *var).any(|(axis, _)| !stays_within(axis));
        if let Some(position) = position {
            // A count that goes on from one parent to the next.
            let span = source.span;
            let is_flat =
                self.builder.types.of(source).order == Order::Flat && !source.is_trivial();
            let is_near = source
                .as_step(Axis::Child)
                .is_some_and(|it| it.0.is_trivial());
            (is_flat && (goes_around || !is_near) && is_child_selection(source)).then_some(())?;
            let counter = self.builder.variable("counter", Type::any().one_item());
            self.builder
                .types
                .bind(*position, Type::atomic(AtomicType::Integer));
            let next = Expr::var(counter, span).passed_to(Builtin::CounterNext);
            let body = Expr::let_in(*position, next, (**body).clone());
            let each = Expr::for_each(*var, None, (**source).clone(), body);
            return Some(Expr::let_in(
                counter,
                Expr::call(Builtin::Counter, [], span),
                each,
            ));
        }
        let ExprKind::Step { input, axis, test } = &source.kind else {
            return None;
        };
        let parents = self.builder.types.of(input);
        match axis {
            Axis::Child
                if parents.is_single()
                    && let Some(parent) = input.as_variable() =>
            {
                let climbed = self.with_parent(body, *var, test, parent);
                let each = self.with_siblings(*var, source, climbed.as_ref().unwrap_or(body));
                each.or_else(|| Some(Expr::for_each(*var, None, (**source).clone(), climbed?)))
            }
            Axis::Child if parents.order == Order::Flat && parents.is_nodes() => {
                Some(self.over_parents((**input).clone(), *var, test, (**body).clone()))
            }
            Axis::Child | Axis::Descendant if goes_around => self.over_nested(*var, source, body),
            _ => None,
        }
    }

    /// `for $parent in parents, $var in $parent/test return body`
    fn over_parents(&mut self, parents: Expr, var: VarId, test: &NodeTest, body: Expr) -> Expr {
        let (span, parent) = (parents.span, self.builder.variable_over("parent", &parents));
        let children = Expr::var(parent, span).step(Axis::Child, test.clone(), span);
        let body = self.with_parent(&body, var, test, parent).unwrap_or(body);
        let each = Expr::for_each(
            parent,
            None,
            parents,
            Expr::for_each(var, None, children, body),
        );
        // The next ancestor is a level further up.
        match each.as_loop() {
            Some((_, parents, body))
                if steps_from(body, parent).any(|it| is_ancestor(it.0))
                    && let Some((above, test)) = parents.as_step(Axis::Child)
                    && self.builder.types.of(above).order == Order::Flat =>
            {
                with_stack(|| self.over_parents(above.clone(), parent, test, body.clone()))
            }
            _ => each,
        }
    }

    /// `body`, with the steps up from `node` taken from its parent. `node` passes `own`.
    fn with_parent(&self, body: &Expr, node: VarId, own: &NodeTest, parent: VarId) -> Option<Expr> {
        steps_from(body, node).find(|it| it.0 == Axis::Parent || is_ancestor(it.0))?;
        let is_document =
            self.builder.types.of_variable(parent).item == ItemKind::Node(Some(NodeKind::Document));
        let mut body = body.clone();
        body.visit_mut(|expr| {
            let (span, ExprKind::Step { input, axis, test }) = (expr.span, &expr.kind) else {
                return;
            };
            let step = |from, axis| Expr::var(from, span).step(axis, test.clone(), span);
            let itself = || match narrowed(own, test) {
                None => Expr::empty(span),
                Some(_) if covers(test, own) => Expr::var(node, span),
                Some(_) => step(node, Axis::SelfAxis),
            };
            let above = || match is_document {
                true if test.kind == Some(NodeKind::Element) => Expr::empty(span),
                true => step(parent, Axis::SelfAxis),
                false => step(parent, Axis::AncestorOrSelf),
            };
            *expr = match axis {
                _ if !input.is_var(node) => return,
                Axis::Parent if *test == NodeTest::default() => Expr::var(parent, span),
                Axis::Parent => step(parent, Axis::SelfAxis),
                Axis::Ancestor => above(),
                Axis::AncestorOrSelf => Expr::sequence([above(), itself()], span),
                _ => return,
            };
        });
        Some(body)
    }

    /// The same for nodes that may be at any depth of the input.
    fn over_nested(&mut self, var: VarId, source: &Expr, body: &Expr) -> Option<Expr> {
        let path =
            Path::of(&self.builder.types, source).filter(|it| it.is_from_document(self.builder))?;
        let (span, ExprKind::Step { input, axis, test }) = (source.span, &source.kind) else {
            return None;
        };
        let ancestors = steps_from(body, var).filter(|it| is_ancestor(it.0));
        let mut wanted = Vec::from_iter(ancestors.map(|it| it.1.clone()));
        if !wanted.is_empty() && wanted.iter().all(|test| test.local.is_some()) {
            wanted.push(test.clone());
            return self.within_outermost(var, &path, &wanted, body);
        }
        let is_closed = body.free_variables().into_iter().all(|used| used == var);
        let is_merged = body
            .descendants()
            .any(|it| it.arguments_of(Builtin::Place).is_some());
        (self.may_merge && is_closed && body.is_pure() && !is_merged).then_some(())?;
        let parents = match axis {
            Axis::Child => (**input).clone(),
            _ => (**input)
                .clone()
                .step(Axis::DescendantOrSelf, NodeTest::default(), span),
        };
        let (clauses, result) = body.clone().into_clauses();
        let filters = clauses
            .iter()
            .take_while(|it| matches!(it, Clause::Where { .. }))
            .count();
        let (filters, others) = clauses.split_at(filters);
        let tuple = placed(var, result.within(others.to_vec())).within(filters.to_vec());
        Some(
            self.over_parents(parents, var, test, tuple)
                .fold(FoldKind::Merge(vec![test.clone()])),
        )
    }

    /// Loops over the outermost nodes that pass any of `tests`, each of which then has every wanted
    /// ancestor of the nodes within it. The last test is that of the path.
    fn within_outermost(
        &mut self,
        var: VarId,
        path: &Path,
        tests: &[NodeTest],
        body: &Expr,
    ) -> Option<Expr> {
        let span = path.start.span;
        let is_on_path = is_reached(self.builder, var, &path.segments, span)?;
        let outermost = any_of(&path.start, Axis::Descendant, tests).passed_to(Builtin::Outermost);
        let outer = self.builder.variable_over("outermost", &outermost);
        let within = |test: &NodeTest| {
            Expr::var(outer, span).step(Axis::DescendantOrSelf, test.clone(), span)
        };
        let (mut body, mut bindings, mut made) = (body.clone(), Vec::new(), 0);
        body.visit_mut(|expr| match &expr.kind {
            // The walk comes next to the step that has just been wrapped.
            ExprKind::Step { input, axis, .. }
                if input.is_var(var) && is_ancestor(*axis) && made > 0 =>
            {
                made -= 1
            }
            ExprKind::Step { input, axis, test } if input.is_var(var) && is_ancestor(*axis) => {
                let value = within(test).fold(FoldKind::Items);
                let candidates = self.builder.variable_for("candidates", &value);
                bindings.push(Clause::Let {
                    var: candidates,
                    value,
                });
                made += 1;
                *expr = Expr::call(
                    Builtin::Among,
                    [Expr::var(candidates, span), expr.take()],
                    span,
                );
            }
            _ => {}
        });
        let each = Expr::for_each(var, None, within(tests.last()?), body.only_if(is_on_path));
        Some(Expr::for_each(
            outer,
            None,
            outermost,
            each.within(bindings),
        ))
    }
}

/// Whether this is a child step, perhaps with predicates.
fn is_child_selection(mut expr: &Expr) -> bool {
    while let Some((_, source, _)) = expr.as_loop() {
        expr = source;
    }
    expr.as_step(Axis::Child).is_some()
}
