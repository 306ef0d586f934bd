//! The other ways in which people write a rule, as the ones that a mode has.

use xsm_runtime::value::{Axis, ItemType, NodeTest, Occurrence};

use crate::core::builder::Builder;
use crate::core::{Check, Expr, ExprKind, VarId, covers, with_stack};
use crate::library::Builtin;

/// Writes a loop over `$e/(@* | node())` as one over the attributes and one over the children.
pub fn split_attributes(builder: &mut Builder, expr: &mut Expr) {
    let Some((var, source, body)) = expr.as_loop() else {
        return;
    };
    let source = source
        .arguments_of(Builtin::DocumentOrder)
        .map_or(source, |it| &it[0]);
    let is_pair = matches!(source.kind, ExprKind::Sequence(_))
        || source.arguments_of(Builtin::Union).is_some();
    if let [attributes, children] = source.children()[..]
        && let (Some((owner, _)), Some((parent, _))) = (
            attributes.as_step(Axis::Attribute),
            children.as_step(Axis::Child),
        )
        && is_pair
        && owner
            .as_variable()
            .is_some_and(|owner| parent.is_var(owner))
        && builder.types.of(owner).is_single()
    {
        let loops = [attributes, children].map(|source| {
            builder.each(source.clone(), |builder, item| {
                builder.copy_for(body, var, item)
            })
        });
        *expr = Expr::sequence(loops, expr.span);
    }
}

/// Writes a loop over `$e/(* | text())` or `$e/node() except $e/a` as one over all children, with a test.
pub fn loop_over_all_children(builder: &mut Builder, expr: &mut Expr) {
    let Some((var, source, body)) = expr
        .as_loop()
        .filter(|it| matches!(it.1.kind, ExprKind::Call { .. }))
    else {
        return;
    };
    let parent = source.descendants().find_map(Expr::as_variable);
    if let Some(parent) = parent.filter(|it| {
        builder.types.of_variable(*it).is_single() && builder.types.of_variable(*it).is_nodes()
    }) && let Some(is_wanted) = is_among(source, parent, var)
    {
        let children =
            Expr::var(parent, source.span).step(Axis::Child, NodeTest::default(), source.span);
        *expr = Expr::for_each(var, None, children, body.clone().only_if(is_wanted));
    }
}

/// Whether a child of `parent` is one of `nodes`, if those are chosen among them by kind and name.
fn is_among(nodes: &Expr, parent: VarId, child: VarId) -> Option<Expr> {
    let among = |nodes| with_stack(|| is_among(nodes, parent, child));
    let ExprKind::Call {
        function,
        arguments,
    } = &nodes.kind
    else {
        return Some(Expr::var(child, nodes.span).passes(nodes.as_children_of(parent)?.clone()));
    };
    match (function, &**arguments) {
        (Builtin::DocumentOrder, [nodes]) => among(nodes),
        (Builtin::Union, [left, right]) => Some(among(left)?.or(among(right)?)),
        (Builtin::Except, [left, right]) => Some(among(left)?.and(among(right)?.negated())),
        _ => None,
    }
}

/// Moves the check of a declared result type to the branches, most of which need none.
pub fn check_each_result(builder: &mut Builder, expr: &mut Expr) {
    let ExprKind::Check {
        check: Check::Convert,
        expected,
        input,
    } = &mut expr.kind
    else {
        return;
    };
    let is_any_number = expected.occurrence == Occurrence::ZeroOrMore;
    let can_move = match input.kind {
        ExprKind::If { .. } | ExprKind::Let { .. } => true,
        ExprKind::For { .. } | ExprKind::Sequence(_) => is_any_number,
        _ => false,
    };
    if can_move && matches!(expected.item, ItemType::Node(_) | ItemType::Any) {
        let mut inner = input.take();
        for result in inner.results_mut() {
            *result = builder.checked(Check::Convert, expected, result.take());
        }
        *expr = inner;
    }
}

/// Drops the checks of a node that the condition around them has made already.
pub fn trust_node_test(expr: &mut Expr) {
    let ExprKind::If {
        condition, then, ..
    } = &mut expr.kind
    else {
        return;
    };
    let Some((node, known)) = condition.as_node_test() else {
        return;
    };
    then.visit_mut(|expr| {
        if let ExprKind::Check {
            check: Check::Convert | Check::Require(_),
            expected,
            input,
        } = &mut expr.kind
            && matches!(&expected.item, ItemType::Node(wanted) if covers(wanted, known))
            && expected.occurrence.allows(1)
            && input.is_var(node)
        {
            *expr = input.take();
        }
    });
}
