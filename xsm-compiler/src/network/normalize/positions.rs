//! Rewrites selections by position that would otherwise hold all that they select from.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::{Normalizer, has_one_branch, is_filter};
use crate::core::{Expr, ExprKind, VarId};
use crate::library::Builtin;
use crate::network::plan::positions;

impl Normalizer<'_> {
    /// `//x[p][2]` or `//x[p][last()]` as one loop over `//x[p]`, in document order.
    ///
    /// It arrives as a loop over every node that may be a parent.
    pub(super) fn among_siblings(&mut self, expr: &Expr) -> Option<Expr> {
        let (parent, start, body) = expr.as_loop_over_parents()?;
        let uses = body.descendants().filter(|part| part.is_var(parent));
        if !self.is_path_from_document(start) || uses.count() != 1 || !body.is_pure() {
            return None;
        }
        let span = expr.span;
        let (children, wanted) = match &body.kind {
            ExprKind::Fold {
                kind: FoldKind::Last,
                input,
            } => (input, None),
            ExprKind::Fold {
                kind: FoldKind::First,
                input,
            } => (input, Some(self.only_first(span))),
            // The path machine itself counts children that only have to pass a name test.
            ExprKind::For {
                var,
                position: Some(position),
                source,
                body,
            } if is_filter(*var, body)
                && (positions(body, *position).is_none()
                    || !matches!(source.kind, ExprKind::Step { .. })) =>
            {
                (source, Some((*var, *position, (**body).clone())))
            }
            _ => return None,
        };
        let candidates = as_descendants(children, parent, start)?;
        let state = self.query.fresh_variable("siblings");
        let node = wanted.as_ref().map(|(node, ..)| *node);
        let node = node.unwrap_or_else(|| self.single("last"));
        let ancestor = self.single("ancestor");
        let ancestors = Expr::for_each(
            ancestor,
            None,
            Expr::var(node, span).step(Axis::Ancestor, NodeTest::default(), span),
            Expr::var(ancestor, span).passed_to(Builtin::GenerateId),
        );
        let read = |var| Expr::var(var, span);
        let (new_state, each, rest) = match wanted {
            Some((_, position, body)) => {
                let counted = Expr::call(Builtin::AmongSiblings, [read(state), ancestors], span);
                (
                    Builtin::Siblings,
                    Expr::let_in(position, counted, body),
                    None,
                )
            }
            None => (
                Builtin::WaitingSiblings,
                Expr::call(
                    Builtin::LastSiblings,
                    [read(state), ancestors, read(node)],
                    span,
                ),
                Some(read(state).passed_to(Builtin::RemainingSiblings)),
            ),
        };
        let each = self.rewrite(Expr::for_each(node, None, candidates, each));
        let selected = Expr::sequence([each].into_iter().chain(rest), span);
        Some(Expr::let_in(
            state,
            Expr::call(new_state, [], span),
            selected,
        ))
    }

    fn is_path_from_document(&self, mut path: &Expr) -> bool {
        while let ExprKind::Step { input, .. } = &path.kind {
            path = input;
        }
        path.is_var(self.query.document)
    }

    /// The variable, position and body of a loop that gives its first item.
    pub(super) fn only_first(&mut self, span: crate::Span) -> (VarId, VarId, Expr) {
        let (var, position) = (self.single("first"), self.query.fresh_variable("position"));
        let first = [Expr::var(position, span), Expr::literal(1_i64, span)];
        let body = Expr::var(var, span).only_if(Expr::call(Builtin::IntegerEq, first, span));
        (var, position, body)
    }

    /// A loop with a position over windows or the like, moved to where their results are made.
    pub(super) fn counted_in_place(&mut self, expr: &mut Expr) -> Option<Expr> {
        let span = expr.span;
        let ExprKind::For {
            var,
            position: Some(position),
            source,
            body,
        } = &mut expr.kind
        else {
            return None;
        };
        let has_state = |part: &Expr| matches!(part.kind, ExprKind::Call { function, .. } if function.facts.feeds_state);
        if !has_one_branch(source) || !source.descendants().any(has_state) {
            return None;
        }
        let (var, counter) = (*var, self.query.fresh_variable("counter"));
        let next = Expr::var(counter, span).passed_to(Builtin::CounterNext);
        let mut body = Some(Expr::let_in(*position, next, body.take()));
        let counted = self.each_result(source.take(), &mut |result| {
            let body = body.take().unwrap_or_else(|| Expr::empty(span));
            Expr::for_each(var, None, result, body)
        });
        Some(Expr::let_in(
            counter,
            Expr::call(Builtin::Counter, [], span),
            counted,
        ))
    }
}

/// `$parent/x[p]` as `start//x[p]`.
fn as_descendants(children: &Expr, parent: VarId, start: &Expr) -> Option<Expr> {
    let mut descendants = children.clone();
    let mut path = &mut descendants;
    loop {
        path = match &mut path.kind {
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } => is_filter(*var, body).then_some(source)?,
            ExprKind::Step { input, axis, test } => {
                let is_element = test.kind == Some(NodeKind::Element);
                (*axis == Axis::Child && is_element && input.is_var(parent)).then_some(())?;
                (**input, *axis) = (start.clone(), Axis::Descendant);
                return Some(descendants);
            }
            _ => return None,
        };
    }
}
