//! Lets the templates around a stylesheet's records stream, however large those for the records are.
//!
//! A function is given its node whole, so a template for the document or for a list of records must be
//! inlined. It can be once the large bodies of its loops are functions of their own, which then each
//! hold one record.

use std::collections::HashMap;

use xsm_runtime::value::Axis;

use super::inline::{LARGEST_INLINED, inlined};
use crate::core::{Expr, ExprKind, Function, FunctionId, Query, VarId, with_stack};

/// The body of a loop with fewer nodes than this stays where it is.
const SMALLEST_OUTLINED: usize = 250;
/// The nodes that may be inlined for being given the document.
const GROWTH_BUDGET: usize = 20_000;

/// A template that takes more steps from its node is for a record, which is held in any case.
const MOST_STEPS: usize = 16;

/// Whether this is the body of a choice among templates.
pub(super) fn is_choice(body: &Expr) -> bool {
    matches!(&body.kind, ExprKind::If { condition, .. } if condition.as_node_test().is_some())
}

/// Whether it is a template that reads much of the node that it is given.
pub(super) fn roams(template: &Function) -> bool {
    let is_below = |expr: &&Expr| {
        let step = expr.as_step(Axis::Child).or(expr.as_step(Axis::Descendant));
        step.is_some_and(|it| it.0.as_variable() == template.parameters.first().copied())
    };
    !is_choice(&template.body)
        && template
            .body
            .descendants()
            .filter(is_below)
            .nth(MOST_STEPS)
            .is_some()
}

/// Whether a template may stand around records. Any other that is not tiny is for their fields.
pub(super) fn may_contain_records(query: &Query, template: FunctionId) -> bool {
    let body = &query.functions[template.0 as usize].body;
    let leads_on = |expr: &Expr| match expr.kind {
        ExprKind::Apply { function, .. } => {
            let callee = &query.functions[function.0 as usize];
            roams(callee) || is_choice(&callee.body)
        }
        _ => false,
    };
    body.is_within_size(40) || body.descendants().any(leads_on)
}

/// Inlines each call that is given the document, but none within itself.
pub(super) fn open_document_level(query: &mut Query) {
    let mut body = query.body.take();
    open(query, &mut body, &mut Vec::new(), &mut { GROWTH_BUDGET });
    query.body = body;
}

fn open(query: &mut Query, expr: &mut Expr, callers: &mut Vec<FunctionId>, budget: &mut usize) {
    let (document, depth) = (query.document, callers.len());
    loop {
        match &mut expr.kind {
            ExprKind::Let {
                var,
                value: source,
                body,
            }
            | ExprKind::For {
                var,
                source,
                body,
                position: None,
            } if source.is_var(document) => {
                body.rename(&HashMap::from([(*var, document)]));
                *expr = body.take();
            }
            ExprKind::For {
                source,
                position: Some(position),
                body,
                var,
            } if source.is_var(document) => {
                let first = Expr::literal(1_i64, source.span);
                *expr = Expr::let_in(
                    *var,
                    source.take(),
                    Expr::let_in(*position, first, body.take()),
                );
            }
            ExprKind::Apply {
                function,
                arguments,
            } if arguments.first().is_some_and(|it| it.is_var(document))
                && !callers.contains(function) =>
            {
                let function = *function;
                let mut body = query.functions[function.0 as usize].body.take();
                outline_loops(query, &mut body, LARGEST_INLINED);
                let left = budget
                    .checked_sub(body.descendants().count())
                    .filter(|_| !body.remembers());
                query.functions[function.0 as usize].body = body;
                let Some(left) = left else { break };
                *budget = left;
                callers.push(function);
                *expr = inlined(query, function, std::mem::take(arguments));
            }
            _ => break,
        }
    }
    for child in expr.children_mut() {
        with_stack(|| open(query, child, callers, budget));
    }
    callers.truncate(depth);
}

/// Makes a function small enough to be inlined, if all that is large in it is the bodies of loops.
pub(super) fn shrink(query: &mut Query, body: &mut Expr) {
    let size = body.descendants().count();
    let outlined: usize = large_bodies(body, SMALLEST_OUTLINED)
        .iter()
        .map(|it| it.descendants().count())
        .sum();
    if size > LARGEST_INLINED && size - outlined < LARGEST_INLINED / 2 {
        outline_loops(query, body, SMALLEST_OUTLINED);
    }
}

/// The innermost bodies of loops that have most of what is in the loops around them.
fn large_bodies(root: &mut Expr, smallest: usize) -> Vec<&mut Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(next) = pending.pop() {
        let is_large = matches!(&next.kind, ExprKind::For { body, .. } if !body.is_within_size(smallest) && !is_around_one_loop(body, smallest));
        let mut children = next.children_mut();
        found.extend(children.pop_if(|_| is_large));
        pending.extend(children);
    }
    found
}

/// Whether nearly all of it is the body of one further loop.
fn is_around_one_loop(expr: &Expr, smallest: usize) -> bool {
    let inner = expr.descendants().find_map(|it| match &it.kind {
        ExprKind::For { body, .. } if !body.is_within_size(smallest) => {
            Some(body.descendants().count())
        }
        _ => None,
    });
    inner.is_some_and(|size| expr.is_within_size(size + SMALLEST_OUTLINED / 2))
}

fn outline_loops(query: &mut Query, root: &mut Expr, smallest: usize) {
    // The slots of a loop must stay in sight of the planner.
    for body in large_bodies(root, smallest)
        .into_iter()
        .filter(|it| it.is_pure())
    {
        let (span, free) = (body.span, body.free_variables());
        let mut names = HashMap::<VarId, VarId>::new();
        for &var in &free {
            let name = query.name_of(var).to_owned();
            names.insert(var, query.fresh_variable(&name));
        }
        let call = Expr::apply(
            FunctionId(query.functions.len() as u32),
            free.iter().map(|var| Expr::var(*var, span)).collect(),
            span,
        );
        let mut body = std::mem::replace(body, call);
        body.rename(&names);
        query.functions.push(Function {
            name: "loop".to_owned(),
            parameters: free.iter().map(|var| names[var]).collect(),
            body,
        });
    }
}
