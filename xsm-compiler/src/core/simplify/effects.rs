//! What evaluating an expression may do besides giving its value, which limits where it may move.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::AtomicType;

use crate::core::types::Types;
use crate::core::{Check, Expr, ExprKind};

/// Built-ins that give a new node at each call.
const CONSTRUCTORS: &[&str] = &[
    "op:attribute",
    "op:comment",
    "op:document",
    "op:instruction",
    "op:namespace",
    "op:text",
    "op:analyze-string",
    "fn:json-to-xml",
    "fn:parse-xml",
    "fn:parse-xml-fragment",
];

/// Common built-ins that succeed on any arguments of their parameters' types.
const TOTAL: &[&str] = &[
    "fn:concat",
    "fn:contains",
    "fn:ends-with",
    "fn:local-name",
    "fn:lower-case",
    "fn:name",
    "fn:normalize-space",
    "fn:number",
    "fn:starts-with",
    "fn:string-length",
    "fn:substring",
    "fn:substring-after",
    "fn:substring-before",
    "fn:upper-case",
    "op:castable",
    "op:integer-eq",
    "op:is",
    "op:follows",
    "op:precedes",
];

/// Whether `expr` may raise an error. It is assumed to, unless it is known not to.
pub(super) fn may_fail(types: &Types, expr: &Expr) -> bool {
    expr.descendants().any(|expr| match &expr.kind {
        ExprKind::Step { input, .. } => !types.of(input).is_nodes(),
        ExprKind::Fold { kind, .. } => fold_may_fail(kind),
        ExprKind::Call {
            function,
            arguments,
        } => call_may_fail(types, function.name, arguments),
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

fn call_may_fail(types: &Types, name: &str, arguments: &[Expr]) -> bool {
    let mut known = arguments.iter().map(|argument| types.of(argument));
    let is_safe = match name {
        "fn:data" | "op:document-order" | "op:union" => known.all(|known| known.is_nodes()),
        "fn:string" => known
            .all(|known| !known.cardinality.may_be_many && (known.is_nodes() || known.is_atomic())),
        _ if name.starts_with("op:general-") || name.starts_with("op:value-") => {
            let known: Vec<_> = known.collect();
            known.iter().all(|known| known.is_textual())
                || known.iter().all(|known| known.is_of(AtomicType::Numeric))
        }
        _ => TOTAL.contains(&name),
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
    let calls = |names: &[&str]| {
        expr.descendants().any(|expr| matches!(expr.kind, ExprKind::Call { function, .. } if names.contains(&function.name)))
    };
    let has_function = expr
        .descendants()
        .any(|expr| matches!(expr.kind, ExprKind::Apply { .. }));
    let constructs = || {
        calls(CONSTRUCTORS)
            || expr
                .descendants()
                .any(|expr| matches!(expr.kind, ExprKind::Element(_)))
    };
    let shows_identity = || !types.of(expr).is_atomic() || calls(&["fn:generate-id"]);
    expr.is_pure() && !((has_function || constructs()) && shows_identity())
}
