//! Rewrites that keep a query's meaning and let it stream, hold less and run faster.
//!
//! In order: functions are inlined; `let`s and loops are reduced to their plainest form; recursion
//! down the tree and updates get a form that can stream; folds are pushed into `group by`, and sorts
//! keep only what is wanted; paths are arranged to go only downward; what a loop repeats needlessly is
//! hoisted, and correlated equalities become hash joins; operators are specialized by static type;
//! what is unused is dropped.

mod accumulators;
mod arrange;
mod containers;
mod effects;
mod forward;
mod group;
mod hoist;
mod inline;
mod join;
mod prune;
mod recursion;
mod reduce;
mod select;
mod specialize;
mod text_trees;
mod updates;
mod usage;

pub(super) use inline::{GROWTH_BUDGET, LARGEST_INLINED, inlined};
pub use prune::drop_unused;

use super::builder::Builder;
use super::types::Types;
use super::{Expr, ExprKind, FunctionId, GlobalId, Query};

/// A stylesheet with more variables is rewritten in fewer rounds, since each takes most of a second.
const MOST_VARIABLES: usize = 20_000;

fn is_huge(query: &Query) -> bool {
    query.stylesheet.is_some() && query.variables.len() > MOST_VARIABLES
}

/// Simplifies `query`.
pub fn simplify(query: &mut Query) {
    // What is never called must not use up the budget for inlining.
    prune::drop_unused(query);
    inline::inline_functions(query);
    prune::drop_unused(query);
    let types = Types::of_query(query);
    let builder = &mut Builder { query, types };
    reduce::reduce(builder);
    if builder.query.stylesheet.is_some() && text_trees::flatten(builder) {
        reduce::reduce(builder);
    }
    if recursion::lift_descents(builder) | updates::dispatch_updates(builder) {
        reduce::reduce(builder);
    }
    rewrite_roots(builder, |builder, root, _| {
        select::keep_leaders(builder, root);
        group::push_folds(builder, root);
    });
    reduce::reduce(builder);
    rewrite_roots(builder, |builder, root, _| {
        root.visit_mut(|expr| select::shorten(builder, expr));
    });
    if !is_huge(builder.query) {
        arrange::arrange(builder);
    }
    // A maximum among siblings has only now become one over the same items.
    rewrite_roots(builder, |builder, root, _| {
        select::keep_leaders(builder, root)
    });
    hoist::hoist(builder);
    rewrite_roots(builder, |builder, root, _| {
        specialize::specialize(builder, root)
    });
    reduce::reduce(builder);
    rewrite_roots(builder, |builder, root, _| {
        root.visit_mut(|expr| accumulators::note_if_bounded(&builder.types, expr));
    });
    prune::drop_unused(query);
    query
        .roots_mut()
        .for_each(|root| root.visit_mut(state_as_filter));
}

/// Writes `if (c) then () else x` as `where not(c)`, the one form of filter that later stages know.
fn state_as_filter(expr: &mut Expr) {
    if let ExprKind::If {
        condition,
        then,
        otherwise,
    } = &mut expr.kind
        && then.is_empty()
        && !otherwise.is_empty()
    {
        **condition = condition.take().negated();
        std::mem::swap(then, otherwise);
    }
}

/// The places where a query has an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Global(GlobalId),
    Function(FunctionId),
    Body,
}

impl Root {
    fn of(self, query: &mut Query) -> &mut Expr {
        match self {
            Self::Global(global) => &mut query.globals[global.0 as usize].value,
            Self::Function(function) => &mut query.functions[function.0 as usize].body,
            Self::Body => &mut query.body,
        }
    }
}

/// Rewrites each global, each function and the body, and brings their types up to date.
fn rewrite_roots(builder: &mut Builder, mut rewrite: impl FnMut(&mut Builder, &mut Expr, Root)) {
    let globals =
        (0..builder.query.globals.len() as u32).map(|index| Root::Global(GlobalId(index)));
    let functions =
        (0..builder.query.functions.len() as u32).map(|index| Root::Function(FunctionId(index)));
    for root in globals.chain(functions).chain([Root::Body]) {
        let mut expr = root.of(builder.query).take();
        rewrite(builder, &mut expr, root);
        builder.types.bind_all(&expr);
        match root {
            Root::Global(global) => builder.types.bind_global(global, builder.types.of(&expr)),
            Root::Function(function) => builder
                .types
                .bind_function(function, builder.types.of(&expr)),
            Root::Body => {}
        }
        *root.of(builder.query) = expr;
    }
}
