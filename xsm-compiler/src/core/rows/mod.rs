//! Finds the fields of a query whose results are rows.

use std::collections::BTreeSet;

use xsm_runtime::operators::FoldKind;

use super::{Expr, ExprKind, Query};
use crate::QueryError;
use crate::library::Builtin;

/// The keys of the maps that the query returns. Their values are atomized, so that no node is held.
///
/// # Errors
/// If no map has constant keys, or two maps that it returns have different ones.
pub fn fields(query: &mut Query) -> Result<Vec<String>, QueryError> {
    let mut found = Vec::new();
    for result in results(&mut query.body) {
        let Some(keys) = keys(result) else { continue };
        found.push((keys, result.span));
        for value in result
            .children_mut()
            .into_iter()
            .skip(1)
            .step_by(2)
            .filter(|value| value.arguments_of(Builtin::Data).is_none())
        {
            *value = value.take().passed_to(Builtin::Data);
        }
    }
    if found.is_empty() {
        let all = query.roots().flat_map(Expr::descendants);
        found.extend(all.filter_map(|expr| Some((keys(expr)?, expr.span))));
    }
    let Some(((first, _), others)) = found.split_first() else {
        let error = QueryError::new(
            "XPTY0004",
            query.body.span,
            "a query for rows must return a map with constant keys for each",
        );
        return Err(error.with_help("end it as in `return map { \"title\": $book/title }`"));
    };
    match others
        .iter()
        .find(|(keys, _)| BTreeSet::from_iter(keys) != BTreeSet::from_iter(first))
    {
        Some((_, span)) => Err(QueryError::new(
            "XPTY0004",
            *span,
            format!("every row must have the same keys, and another has {first:?}"),
        )),
        None => Ok(first.clone()),
    }
}

/// The keys of a map constructor, if they are distinct strings.
pub fn keys(expr: &Expr) -> Option<Vec<String>> {
    let keys = expr
        .arguments_of(Builtin::Map)?
        .iter()
        .step_by(2)
        .map(|key| key.as_str().map(str::to_owned));
    keys.collect::<Option<Vec<_>>>()
        .filter(|keys| BTreeSet::from_iter(keys).len() == keys.len())
}

/// The expressions whose items are those of `expr`.
fn results(expr: &mut Expr) -> Vec<&mut Expr> {
    let (mut pending, mut results) = (vec![expr], Vec::new());
    while let Some(next) = pending.pop() {
        let first = match &next.kind {
            ExprKind::Sequence(_) | ExprKind::Try { .. } => 0,
            ExprKind::Fold {
                kind:
                    FoldKind::Sort(_)
                    | FoldKind::Top(..)
                    | FoldKind::Merge(_)
                    | FoldKind::First
                    | FoldKind::Last,
                ..
            } => 0,
            ExprKind::For { .. } | ExprKind::Let { .. } | ExprKind::If { .. } => 1,
            // What is sorted or merged: keys, the value, and perhaps how many are wanted.
            ExprKind::Tuple(fields) => {
                let is_count = |it: &&Expr| it.arguments_of(Builtin::MostWanted).is_some();
                let counts = fields.last().iter().copied().filter(is_count).count();
                pending.extend(next.children_mut().into_iter().nth_back(counts));
                continue;
            }
            _ => {
                results.push(next);
                continue;
            }
        };
        pending.extend(next.children_mut().into_iter().skip(first).rev());
    }
    results
}
