//! Moves folds back through the `order by` and `count` clauses that follow a `group by`.
//!
//! The tuples between then carry a fold's result in place of a group's members, and the fold ends
//! up where it can be pushed into the grouping.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;

use super::effects::{guards, is_repeatable, may_fail};
use crate::core::builder::Builder;
use crate::core::types::Type;
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

/// Rewrites `expr` if it loops over tuples that are made from groups, and says whether it did.
pub(super) fn forward_folds(builder: &mut Builder, expr: &mut Expr) -> bool {
    let ExprKind::For {
        var, source, body, ..
    } = &mut expr.kind
    else {
        return false;
    };
    let is_group = |expr: &Expr| {
        matches!(
            expr.kind,
            ExprKind::Fold {
                kind: FoldKind::Group { .. },
                ..
            }
        )
    };
    if tuple_fields(source).is_none() || !source.descendants().any(is_group) {
        return false;
    }
    let reads = body
        .descendants()
        .filter(|expr| field_index(expr, *var).is_some())
        .count();
    let is_only_read = reads == body.descendants().filter(|expr| expr.is_var(*var)).count();
    let Some(fields) = tuple_fields(source).filter(|_| is_only_read) else {
        return false;
    };
    let old = std::mem::take(fields);
    let mut forwarder = Forwarder {
        builder,
        tuple: *var,
        old,
        new: fields,
        kept: HashMap::new(),
    };
    forwarder.rewrite(body, false);
    builder.types.bind_all(expr);
    true
}

/// The fields of the one expression that makes the tuples of `source`.
fn tuple_fields(source: &mut Expr) -> Option<&mut Vec<Expr>> {
    with_stack(|| match &mut source.kind {
        ExprKind::Tuple(fields) => Some(fields),
        ExprKind::For { body, .. } | ExprKind::Let { body, .. } => tuple_fields(body),
        ExprKind::If {
            then, otherwise, ..
        } => match (then.is_empty(), otherwise.is_empty()) {
            (_, true) => tuple_fields(then),
            (true, _) => tuple_fields(otherwise),
            _ => None,
        },
        ExprKind::Fold {
            kind: FoldKind::Sort(_),
            input,
        } => tuple_fields(tuple_fields(input)?.last_mut()?),
        _ => None,
    })
}

fn field_index(expr: &Expr, var: VarId) -> Option<usize> {
    match &expr.kind {
        ExprKind::Field { tuple, index } if tuple.is_var(var) => Some(*index),
        _ => None,
    }
}

struct Forwarder<'f, 'q> {
    builder: &'f mut Builder<'q>,
    tuple: VarId,
    old: Vec<Expr>,
    new: &'f mut Vec<Expr>,
    /// The new index of each old field that is still read.
    kept: HashMap<usize, usize>,
}

impl Forwarder<'_, '_> {
    fn rewrite(&mut self, expr: &mut Expr, is_guarded: bool) {
        let span = expr.span;
        if let Some(old) = field_index(expr, self.tuple) {
            let index = *self.kept.entry(old).or_insert_with(|| {
                self.new.push(self.old[old].clone());
                self.new.len() - 1
            });
            *expr = Expr::field(self.tuple, index, span);
        } else if self.can_move(expr) {
            let defers_error = is_guarded && may_fail(&self.builder.types, expr);
            let mut fold = std::mem::replace(expr, Expr::field(self.tuple, self.new.len(), span));
            fold.visit_mut(|part| {
                if let Some(old) = field_index(part, self.tuple) {
                    *part = self.old[old].clone();
                }
            });
            if defers_error {
                let error = self.builder.variable("error", Type::any().one_item());
                fold = fold.or_catch(error, Expr::var(error, span), span);
                *expr = expr.take().passed_to(Builtin::UnlessCaught);
            }
            self.new.push(fold);
        } else {
            let guards = guards(expr);
            for (index, child) in expr.children_mut().into_iter().enumerate() {
                with_stack(|| self.rewrite(child, is_guarded || guards(index)));
            }
        }
    }

    fn can_move(&self, expr: &Expr) -> bool {
        let mut read = expr
            .descendants()
            .filter_map(|part| field_index(part, self.tuple));
        matches!(expr.kind, ExprKind::Fold { .. })
            && expr.free_variables().into_iter().eq([self.tuple])
            && read.all(|index| self.old[index].is_trivial())
            && is_repeatable(&self.builder.types, expr)
    }
}
