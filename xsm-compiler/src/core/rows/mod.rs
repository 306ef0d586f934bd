//! Gives the results of a query the form that a row port takes.

mod nested;

use std::collections::BTreeSet;

use xsm_runtime::operators::FoldKind;

use super::types::{ItemKind, Types};
use super::{Expr, ExprKind, Query, VarId};
use crate::QueryError;
use crate::library::Builtin;

/// What takes the rows of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowType {
    /// A struct if the query returns maps, and otherwise a type for one item.
    Named,
    /// A type for one item.
    Item,
    /// A tuple of so many fields.
    Tuple(usize),
    /// Any nest of structs, enums, lists and maps.
    Nested,
}

/// What a row port is given for each row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RowLayout {
    /// One item.
    #[default]
    Item,
    /// The values of these keys.
    Fields(Vec<String>),
    /// One item, in which a marked tuple stands for a map that has one of these lists of keys.
    Nested(Vec<Vec<String>>),
}

/// Prepares the results. Their values are atomized, so that no node is held. Another form of the same
/// query, whose rows go to the same reader, may have had an `earlier` layout.
///
/// # Errors
/// If they cannot be rows of this type.
pub fn lay_out(
    query: &mut Query,
    wanted: RowType,
    earlier: RowLayout,
) -> Result<RowLayout, QueryError> {
    let types = Types::of_query(query);
    let result = types.of(&query.body);
    let is_plain = result.item != ItemKind::Never
        && (result.is_nodes() || result.is_atomic() || result.item == ItemKind::Array);
    let layout = match (wanted, earlier) {
        (RowType::Nested, RowLayout::Nested(keys)) => nested::lay_out(query, &types, keys),
        (RowType::Nested, _) => nested::lay_out(query, &types, Vec::new()),
        (RowType::Tuple(length), _) => {
            number_members(&mut query.body, length)?;
            RowLayout::Fields(fields(query)?)
        }
        (RowType::Named, RowLayout::Fields(earlier)) => {
            fields(query).map(|_| RowLayout::Fields(earlier))?
        }
        (RowType::Named, _) if !is_plain => RowLayout::Fields(fields(query)?),
        _ if result.item == ItemKind::Map => {
            let error = QueryError::new(
                "XPTY0004",
                query.body.span,
                "a row of this type is one value, and the query returns maps",
            );
            return Err(error.with_help(
                "return the value itself, or name a struct or `serde(Type)` after `->`",
            ));
        }
        _ => {
            if result.is_nodes() {
                query.body = query.body.take().passed_to(Builtin::Data);
            }
            RowLayout::Item
        }
    };
    query.row_fields = Some(match &layout {
        RowLayout::Fields(names) => names.clone(),
        _ => Vec::new(),
    });
    Ok(layout)
}

/// Turns each array among the results into a map whose keys are 0, 1 and so on.
fn number_members(body: &mut Expr, length: usize) -> Result<(), QueryError> {
    for (result, _) in results(body) {
        let span = result.span;
        match &mut result.kind {
            ExprKind::Call {
                function: Builtin::SquareArray,
                arguments,
            } if arguments.len() == length => {
                let members = std::mem::take(arguments).into_iter().enumerate();
                let entries =
                    members.flat_map(|(index, it)| [Expr::string(&index.to_string(), span), it]);
                *result = Expr::call(Builtin::Map, Vec::from_iter(entries), span);
            }
            ExprKind::Call {
                function: Builtin::Map | Builtin::SquareArray | Builtin::CurlyArray,
                ..
            }
            | ExprKind::Step { .. }
            | ExprKind::Var(_) => {
                let message = format!("a row of this type is an array of {length} members");
                return Err(QueryError::new("XPTY0004", span, message)
                    .with_help("write it as in `[@id, title]`"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The keys of the maps that the query returns, which must all have the same.
fn fields(query: &mut Query) -> Result<Vec<String>, QueryError> {
    let mut found = Vec::new();
    for (result, _) in results(&mut query.body) {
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
        query.unquoted_key.clone().map_or(Ok(()), Err)?;
        let error = QueryError::new(
            "XPTY0004",
            query.body.span,
            "a query for rows must return a map with constant keys for each",
        );
        return Err(error.with_help(
            "end it as in `return map { \"title\": $book/title }`, or use `-> serde(Type)`",
        ));
    };
    match others
        .iter()
        .find(|(keys, _)| BTreeSet::from_iter(keys) != BTreeSet::from_iter(first))
    {
        Some((_, span)) => Err(QueryError::new(
            "XPTY0004",
            *span,
            format!("every row must have the same keys, and another has {first:?}"),
        )
        .with_help("for rows of several kinds, use an enum with `-> serde(Type)`")),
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

/// The expressions whose items are those of `expr`. Each comes with the variable of the nearest loop
/// around it.
fn results(expr: &mut Expr) -> Vec<(&mut Expr, Option<VarId>)> {
    let (mut pending, mut results) = (vec![(expr, None)], Vec::new());
    while let Some((next, mut nearest)) = pending.pop() {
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
            ExprKind::For { var, .. } => {
                nearest = Some(*var);
                1
            }
            ExprKind::Let { .. } | ExprKind::If { .. } => 1,
            // What is sorted or merged: keys, the value, and perhaps how many are wanted.
            ExprKind::Tuple(fields) => {
                let is_count = |it: &&Expr| it.arguments_of(Builtin::MostWanted).is_some();
                let counts = fields.last().iter().copied().filter(is_count).count();
                let value = next.children_mut().into_iter().nth_back(counts);
                pending.extend(value.map(|it| (it, nearest)));
                continue;
            }
            _ => {
                results.push((next, nearest));
                continue;
            }
        };
        let operands = next.children_mut().into_iter().skip(first).rev();
        pending.extend(operands.map(|it| (it, nearest)));
    }
    results
}
