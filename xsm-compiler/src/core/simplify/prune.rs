//! Drops the globals and functions that the body cannot reach.

use std::collections::HashSet;

use super::Root;
use crate::core::{ExprKind, FunctionId, GlobalId, Query};

pub fn drop_unused(query: &mut Query) {
    let mut reached = HashSet::new();
    let mut pending = vec![Root::Body];
    while let Some(root) = pending.pop() {
        let used = root
            .of(query)
            .descendants()
            .filter_map(|expr| match expr.kind {
                ExprKind::Global(global) => Some(Root::Global(global)),
                ExprKind::Apply { function, .. } => Some(Root::Function(function)),
                _ => None,
            });
        pending.extend(used.filter(|root| reached.insert(*root)));
    }
    let globals = retain(&mut query.globals, |index| {
        reached.contains(&Root::Global(GlobalId(index)))
    });
    let functions = retain(&mut query.functions, |index| {
        reached.contains(&Root::Function(FunctionId(index)))
    });
    for root in query.roots_mut() {
        root.visit_mut(|expr| match &mut expr.kind {
            ExprKind::Global(global) => global.0 = globals[global.0 as usize],
            ExprKind::Apply { function, .. } => function.0 = functions[function.0 as usize],
            _ => {}
        });
    }
}

/// Keeps the wanted entries, and gives the new index for each old one.
fn retain<T>(entries: &mut Vec<T>, is_wanted: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut new_indexes = Vec::new();
    let mut kept = 0;
    entries.retain(|_| {
        let keep = is_wanted(new_indexes.len() as u32);
        new_indexes.push(kept);
        kept += u32::from(keep);
        keep
    });
    new_indexes
}
