//! Keeps messages and result documents from being written ahead of their turn.
//!
//! A loop over the input runs as its nodes pass, even before a condition around it is known. Its
//! results can be dropped then, but a file cannot. So under a condition, or after something that may
//! stop the run, what writes stays in its scope's body, and the nodes that it needs are held.

use std::collections::HashSet;

use super::Planner;
use crate::core::groups::Group;
use crate::core::{Expr, ExprKind, FunctionId, Query};
use crate::library::Builtin;

/// The functions that can come to call a certain kind of built-in.
pub(super) struct Callers {
    is_such: fn(Builtin) -> bool,
    /// `None` if nothing in the query does.
    functions: Option<HashSet<FunctionId>>,
}

impl Callers {
    pub fn of(query: &Query, is_such: fn(Builtin) -> bool) -> Self {
        let is_call =
            |expr: &Expr| matches!(expr.kind, ExprKind::Call { function, .. } if is_such(function));
        let is_called = query.roots().flat_map(Expr::descendants).any(is_call);
        let mut found = Self {
            is_such,
            functions: is_called.then(HashSet::new),
        };
        if !is_called {
            return found;
        }
        for Group { members, .. } in query.call_groups() {
            if members
                .iter()
                .any(|it| found.are_in(&query.functions[*it].body))
            {
                let members = members.iter().map(|it| FunctionId(*it as u32));
                found.functions.get_or_insert_default().extend(members);
            }
        }
        found
    }

    pub fn are_in(&self, expr: &Expr) -> bool {
        self.functions.as_ref().is_some_and(|functions| {
            expr.descendants().any(|it| match it.kind {
                ExprKind::Call { function, .. } => (self.is_such)(function),
                ExprKind::Apply { function, .. } => functions.contains(&function),
                _ => false,
            })
        })
    }
}

impl Planner {
    /// The index from which the operands of `expr` may turn out not to be evaluated.
    pub(super) fn first_in_doubt(&self, expr: &Expr) -> usize {
        if matches!(
            expr.kind,
            ExprKind::If { .. } | ExprKind::For { .. } | ExprKind::Try { .. }
        ) {
            return 1;
        }
        let reads_input = |it: &Expr| {
            it.free_variables()
                .iter()
                .any(|var| self.streamed.contains_key(var))
        };
        let stop = expr
            .children()
            .into_iter()
            .position(|it| self.stoppers.are_in(it) && reads_input(it));
        stop.map_or(usize::MAX, |index| index + 1)
    }
}
