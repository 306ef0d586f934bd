//! What evaluating an expression may do besides giving its value, which limits where it may move.
//!
//! An expression that may fail cannot move out of a condition or a `try` as it is, or the query
//! would raise an error that it never reached. One that makes nodes cannot be computed once for
//! many uses, or many times for one, since each node is distinct. For a call, both are facts in the
//! table of built-ins.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::AtomicType;

use crate::core::types::Types;
use crate::core::{Check, Expr, ExprKind};
use crate::library::{Builtin, Facts, Fails};

/// Whether `expr` may raise an error. It is assumed to, unless it is known not to.
pub(super) fn may_fail(types: &Types, expr: &Expr) -> bool {
    expr.descendants().any(|expr| match &expr.kind {
        ExprKind::Step { input, .. } => !types.of(input).is_nodes(),
        ExprKind::Fold { kind, .. } => fold_may_fail(kind),
        ExprKind::Call {
            function,
            arguments,
        } => call_may_fail(types, *function, arguments),
        ExprKind::Check { check, .. } => *check != Check::Instance,
        ExprKind::Global(_) | ExprKind::Apply { .. } | ExprKind::Element(_) => true,
        _ => false,
    })
}

fn fold_may_fail(kind: &FoldKind) -> bool {
    use FoldKind::{Average, Group, Max, Min, Sort, Sum, Top};
    matches!(
        kind,
        Sum | Average | Min | Max | Sort(_) | Top(..) | Group { .. }
    )
}

fn call_may_fail(types: &Types, function: Builtin, arguments: &[Expr]) -> bool {
    let mut known = arguments.iter().map(|argument| types.of(argument));
    let is_safe = match function.facts.fails {
        Fails::Maybe => false,
        Fails::Never => true,
        Fails::UnlessNodes => known.all(|known| known.is_nodes()),
        Fails::UnlessOneValue => known
            .all(|known| !known.cardinality.may_be_many && (known.is_nodes() || known.is_atomic())),
        Fails::UnlessComparable => {
            let known: Vec<_> = known.collect();
            known.iter().all(|known| known.is_textual())
                || known.iter().all(|known| known.is_of(AtomicType::Numeric))
        }
    };
    !is_safe
}

/// Tells, by index, which operands of `expr` may be skipped or have their errors caught.
pub(super) fn guards(expr: &Expr) -> fn(usize) -> bool {
    match expr.kind {
        ExprKind::If { .. } | ExprKind::For { .. } => |index| index > 0,
        ExprKind::Try { .. } => |_| true,
        _ => |_| false,
    }
}

/// Whether one evaluation of `expr` can stand for many, and many for one.
pub(super) fn is_repeatable(types: &Types, expr: &Expr) -> bool {
    let calls = |is_such: fn(&Facts) -> bool| {
        expr.descendants().any(
            |expr| matches!(expr.kind, ExprKind::Call { function, .. } if is_such(&function.facts)),
        )
    };
    let has_function = expr
        .descendants()
        .any(|expr| matches!(expr.kind, ExprKind::Apply { .. }));
    let constructs = || {
        calls(|facts| facts.constructs)
            || expr
                .descendants()
                .any(|expr| matches!(expr.kind, ExprKind::Element(_)))
    };
    let shows_identity = || !types.of(expr).is_atomic() || calls(|facts| facts.shows_identity);
    expr.is_pure() && !((has_function || constructs()) && shows_identity())
}
