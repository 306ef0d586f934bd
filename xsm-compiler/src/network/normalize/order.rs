//! Sorts nodes into document order within each record, rather than across the input.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::Axis;

use super::{Normalizer, child_union, descendant_union, rotate};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

impl Normalizer<'_> {
    /// The items of a path's last step: if they are nodes, in order and without duplicates.
    pub(super) fn in_document_order(&mut self, mut items: Expr) -> Expr {
        if self.anchor(&items).is_some() {
            return items;
        }
        let path = descendant_union(&items).or_else(|| listed_children(&items));
        if let Some(path) = path.or_else(|| self.among_siblings(&items)) {
            return path;
        }
        let inner = match &mut items.kind {
            ExprKind::Let { body, .. } => body,
            ExprKind::If {
                then, otherwise, ..
            } if otherwise.is_empty() => then,
            ExprKind::For {
                var,
                position,
                source,
                body,
            } if self.anchor(source).is_some() => {
                let lies_within =
                    |above| depth(body, &mut HashMap::from([(*var, above)])).is_some();
                if lies_within(0) {
                    body
                } else {
                    if position.is_none() && lies_within(1) && self.has_parents(source) {
                        **source = self.by_parent(source.take());
                        return with_stack(|| self.in_document_order(rotate(items)));
                    }
                    return items.passed_to(Builtin::DocumentOrder);
                }
            }
            _ => return items.passed_to(Builtin::DocumentOrder),
        };
        **inner = with_stack(|| self.in_document_order(inner.take()));
        items
    }

    /// Whether this is a child step from nodes below its anchor.
    fn has_parents(&self, path: &Expr) -> bool {
        matches!(&path.kind, ExprKind::Step { input, axis: Axis::Child, .. }
            if self.anchor(input).is_some_and(|(_, depth)| depth > 0))
    }
}

/// `($v/a, $v/b)` as `$v/a | $v/b`.
fn listed_children(list: &Expr) -> Option<Expr> {
    let ExprKind::Sequence(parts) = &list.kind else {
        return None;
    };
    let (parent, _) = child_union(parts.first()?)?;
    let is_child = |part| child_union(part).is_some_and(|(other, _)| other == parent);
    // A union is a tree as deep as the list is long.
    (parts.len() <= 64 && parts.iter().all(is_child)).then_some(())?;
    let union = |left, right| Expr::call(Builtin::Union, [left, right], list.span);
    parts.iter().cloned().reduce(union)
}

/// If the result is nodes within some node, how far below it they are at least.
///
/// `known` gives the same for variables.
fn depth(expr: &Expr, known: &mut HashMap<VarId, usize>) -> Option<usize> {
    let least = |parts: &[&Expr], known: &mut HashMap<VarId, usize>| {
        let parts = parts.iter().filter(|part| !part.is_empty());
        parts.map(|part| depth(part, known)).min().flatten()
    };
    with_stack(|| match &expr.kind {
        ExprKind::Var(var) => known.get(var).copied(),
        ExprKind::Step { input, axis, .. } => {
            let from = depth(input, known)?;
            match axis {
                Axis::Child | Axis::Attribute | Axis::Descendant => Some(from + 1),
                Axis::SelfAxis | Axis::DescendantOrSelf => Some(from),
                Axis::Parent => from.checked_sub(1),
                Axis::FollowingSibling | Axis::PrecedingSibling => (from > 0).then_some(from),
                _ => None,
            }
        }
        ExprKind::Fold {
            kind: FoldKind::First | FoldKind::Last,
            input,
        } => depth(input, known),
        ExprKind::For {
            var, source, body, ..
        }
        | ExprKind::Let {
            var,
            value: source,
            body,
        } => {
            let bound = depth(source, known);
            known.extend(bound.map(|depth| (*var, depth)));
            depth(body, known)
        }
        ExprKind::If {
            then, otherwise, ..
        } => least(&[then, otherwise], known),
        ExprKind::Sequence(_) => least(&expr.children(), known),
        ExprKind::Call { function, .. }
            if function.facts.filters || *function == Builtin::Union =>
        {
            least(&expr.children(), known)
        }
        _ => None,
    })
}

/// Whether the result is nodes within that of `var`.
pub fn lies_within(expr: &Expr, var: VarId) -> bool {
    depth(expr, &mut HashMap::from([(var, 0)])).is_some()
}
