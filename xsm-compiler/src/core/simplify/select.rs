//! Keeps only the few items that a query goes on to select: the first of a sort, the last of a
//! sequence, or those that have the greatest or least value.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::AtomicType;

use super::effects::is_repeatable;
use crate::core::builder::Builder;
use crate::core::types::Types;
use crate::core::{Expr, ExprKind, VarId};
use crate::library::Builtin;

/// A sort that is asked for more items than this keeps them all.
const LONGEST_TOP: i64 = 100_000;
/// A larger expression is not compared with another.
const LARGEST_COMPARED: usize = 200;

/// The greatest position for which the body of a loop gives anything, if that is the same for all.
pub(super) fn last_position(types: &Types, mut body: &Expr, position: VarId) -> Option<Expr> {
    while let Some((condition, rest)) = body.as_filter() {
        let bound = match (
            condition.as_at_most(),
            condition.arguments_of(Builtin::Predicate),
        ) {
            (Some((count, bound)), _) if count.is_var(position) => Some(bound),
            (_, Some([bound, count])) if count.is_var(position) => {
                types.of(bound).is_of(AtomicType::Numeric).then_some(bound)
            }
            _ => None,
        };
        let bound = bound.map(|it| it.arguments_of(Builtin::Range).map_or(it, |ends| &ends[1]));
        if let Some(bound) = bound.filter(|it| it.free_variables().is_empty() && it.is_pure()) {
            return Some(bound.clone());
        }
        body = rest;
    }
    None
}

/// Where `expr` takes only the first items of a sort or of `reverse`, has that keep no others.
pub(super) fn shorten(builder: &mut Builder, expr: &mut Expr) {
    let span = expr.span;
    let (mut items, wanted) = match &mut expr.kind {
        ExprKind::Fold {
            kind: FoldKind::First,
            input,
        } => (&mut **input, Some(Expr::literal(1_i64, span))),
        ExprKind::For {
            position: Some(position),
            source,
            body,
            ..
        } => (
            &mut **source,
            last_position(&builder.types, body, *position),
        ),
        ExprKind::Call {
            function: Builtin::Subsequence3,
            arguments,
        } if arguments[1..]
            .iter()
            .all(|it| it.free_variables().is_empty() && it.is_pure()) =>
        {
            let ends = [arguments[1].clone(), arguments[2].clone()];
            let end = builder.call(Builtin::Add, ends, span);
            (&mut arguments[0], Some(end))
        }
        _ => return,
    };
    let Some(wanted) = wanted else { return };
    // A `count` clause makes one tuple of each that is sorted.
    if matches!(&items.kind, ExprKind::For { body, .. } if matches!(body.kind, ExprKind::Tuple(_)))
    {
        items = items.children_mut().swap_remove(0);
    }
    let count = (wanted.as_literal()).map(|it| it.as_double().map_or(0, |it| it.ceil() as i64));
    if count.is_some_and(|count| !(1..=LONGEST_TOP).contains(&count)) {
        return;
    }
    let count = count.map(|count| count as usize);
    match &mut items.kind {
        ExprKind::Fold { kind, input } if let FoldKind::Sort(keys) = &*kind => {
            let keys = keys.clone();
            if count.is_none() {
                let (clauses, mut tuple) = input.take().into_clauses();
                let is_tuple = matches!(tuple.kind, ExprKind::Tuple(_));
                if let ExprKind::Tuple(fields) = &mut tuple.kind {
                    fields.push(builder.copy(&wanted).passed_to(Builtin::MostWanted));
                }
                **input = tuple.within(clauses);
                if !is_tuple {
                    return;
                }
            }
            *kind = FoldKind::Top(keys, count);
        }
        ExprKind::Call {
            function: Builtin::Reverse,
            arguments,
        } if let Some(count) = count
            && !matches!(
                arguments[0].kind,
                ExprKind::Fold {
                    kind: FoldKind::Tail(_),
                    ..
                }
            ) =>
        {
            arguments[0] = arguments[0].take().fold(FoldKind::Tail(count));
        }
        _ => {}
    }
}

/// Has `$items[price = max($items/price)]` look only at the items that lead as they pass.
pub(super) fn keep_leaders(builder: &mut Builder, root: &mut Expr) {
    let mut extremes = HashMap::new();
    root.visit_mut(|expr| match &mut expr.kind {
        ExprKind::Let { var, value, .. } if as_extreme(value).is_some() => {
            extremes.insert(*var, (**value).clone());
        }
        ExprKind::For {
            var,
            position: None,
            source,
            body,
        } => {
            let Some(score) = score(builder, (*var, source, body), &extremes) else {
                return;
            };
            let (old, span) = (*var, source.span);
            let scored = builder.each(source.take(), |builder, item| {
                Expr::tuple(
                    [builder.copy_for(&score, old, item), Expr::var(item, span)],
                    span,
                )
            });
            **source = scored.fold(FoldKind::Leaders);
            *var = builder.variable_over("leader", source);
            **body = Expr::let_in(old, Expr::field(*var, 1, span), body.take());
        }
        _ => {}
    });
}

fn as_extreme(expr: &Expr) -> Option<(&FoldKind, &Expr)> {
    match &expr.kind {
        ExprKind::Fold { kind, input }
            if matches!(kind, FoldKind::Max | FoldKind::Min)
                && input.is_within_size(LARGEST_COMPARED) =>
        {
            Some((kind, input))
        }
        _ => None,
    }
}

/// If a loop takes only the items whose key is the greatest or least of all, a double that is
/// greatest for those.
fn score(
    builder: &mut Builder,
    (var, source, body): (VarId, &Expr, &Expr),
    extremes: &HashMap<VarId, Expr>,
) -> Option<Expr> {
    let operands = body.as_filter()?.0.arguments_of(Builtin::GeneralEq)?;
    [0, 1].into_iter().find_map(|side| {
        let (key, extreme) = (&operands[side], &operands[1 - side]);
        let named = extreme.as_variable().and_then(|var| extremes.get(&var));
        let (kind, values) = as_extreme(named.unwrap_or(extreme))?;
        let known = builder.types.of(key);
        let is_double = known.is_of(AtomicType::Double) || known.is_of(AtomicType::UntypedAtomic);
        let is_each_key = Expr::for_each(var, None, source.clone(), key.clone()).fingerprint()
            == values.fingerprint()
            || mapped(key, var, source)
                .is_some_and(|keys| keys.fingerprint() == values.fingerprint());
        (is_double && is_each_key && is_repeatable(&builder.types, values)).then(|| {
            let best = key.clone().fold(kind.clone());
            match kind {
                FoldKind::Min => best.passed_to(Builtin::Negate),
                _ => best,
            }
        })
    })
}

/// A path from `$var`, from all of `source` instead.
fn mapped(path: &Expr, var: VarId, source: &Expr) -> Option<Expr> {
    match (&path.kind, path.children().as_slice()) {
        _ if path.is_var(var) => Some(source.clone()),
        (
            ExprKind::Step { .. }
            | ExprKind::Call {
                function: Builtin::Data,
                ..
            },
            [input],
        ) if path.is_within_size(LARGEST_COMPARED) => {
            Some(path.with_children(vec![mapped(input, var, source)?]))
        }
        _ => None,
    }
}
