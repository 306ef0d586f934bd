//! Arranges paths and loops so that they go only downward, which is what can stream.
//!
//! | Written | Becomes |
//! |---|---|
//! | `a except b`, `/x/a \| /y/b` | One loop, with a test of each node (`sets`) |
//! | `a[p]/..`, `a/ancestor::b` | A predicate on the node above (`paths`) |
//! | `for $x in P/a return $x/../b` | A loop over `P` first, whose variable is the parent (`climbs`) |
//! | `$x/preceding-sibling::a[1]` | A loop over both, which remembers little (`siblings`) |
//! | `//*[p]/a` | A loop over each candidate, whose results are merged (`paths`) |
//!
//! One rewrite exposes the next, so they run in rounds.

mod climbs;
mod paths;
mod segments;
mod sets;
mod siblings;

use std::collections::HashSet;

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

pub(super) use paths::without_parents;
pub(super) use segments::{Path, Segment, follow};

use super::reduce::reduce;
use super::rewrite_roots;
use crate::core::builder::Builder;
use crate::core::demand::{Demands, Usage};
use crate::core::{Expr, ExprKind, VarId, narrowed, stays_within};
use crate::library::Builtin;

const MOST_ROUNDS: usize = 6;
/// The rewrites that a round makes at most, since each may copy a part of the query.
const MOST_REWRITES: usize = 200;

struct Arranger<'a, 'q> {
    builder: &'a mut Builder<'q>,
    /// The variables of the loops that read content around their nodes.
    climbing: &'a HashSet<VarId>,
    /// Whether results may be made out of turn, and merged.
    may_merge: bool,
}

pub(super) fn arrange(builder: &mut Builder) {
    let may_merge = builder.query.may_run_out_of_turn();
    for _ in 0..MOST_ROUNDS {
        let (climbing, mut left) = (climbing_loops(builder), MOST_REWRITES);
        rewrite_roots(builder, |builder, root, _| {
            let mut arranger = Arranger {
                builder,
                climbing: &climbing,
                may_merge,
            };
            // First, since a narrower test may spare a path any other change.
            root.visit_mut(|expr| {
                if let Some(narrower) = with_name_test(expr) {
                    (*expr, left) = (narrower, left.saturating_sub(1));
                }
            });
            root.visit_mut(|expr| {
                if left > 0
                    && let Some(arranged) = arranger.rewrite(expr)
                {
                    arranger.builder.types.bind_all(&arranged);
                    (*expr, left) = (arranged, left - 1);
                }
            });
        });
        if left == MOST_REWRITES {
            break;
        }
        reduce(builder);
    }
}

fn climbing_loops(builder: &mut Builder) -> HashSet<VarId> {
    let query = &mut *builder.query;
    let climbs =
        |expr: &Expr| matches!(expr.kind, ExprKind::Step { axis, .. } if !stays_within(axis));
    if !query.roots().flat_map(Expr::descendants).any(climbs) {
        return HashSet::new();
    }
    let demands = Demands::infer(query);
    let loops = query
        .roots()
        .flat_map(Expr::descendants)
        .filter_map(|expr| match &expr.kind {
            ExprKind::For { var, source, .. } => {
                (demands.usage(demands.of(source)) == Usage::Surroundings).then_some(*var)
            }
            _ => None,
        });
    loops.collect()
}

impl Arranger<'_, '_> {
    fn rewrite(&mut self, expr: &Expr) -> Option<Expr> {
        match expr.kind {
            ExprKind::Call {
                function: Builtin::Union | Builtin::Intersect | Builtin::Except,
                ..
            } => self.set_operation(expr),
            ExprKind::Step {
                ref input,
                axis: Axis::SelfAxis,
                ref test,
            } if input.as_variable().is_some()
                && let known = self.builder.types.of(input)
                && known.is_single()
                && known.is_nodes()
                && known.in_document =>
            {
                Some(
                    (**input)
                        .clone()
                        .only_if((**input).clone().passes(test.clone())),
                )
            }
            ExprKind::For { .. } => self.path(expr).or_else(|| self.by_parent(expr)),
            ExprKind::Step { .. }
            | ExprKind::Call {
                function: Builtin::DocumentOrder,
                ..
            } => self.with_union(expr).or_else(|| self.path(expr)),
            _ => None,
        }
    }
}

/// `*[local-name() = "a"]` as `*:a`, and `*[self::a]` as `a`.
fn with_name_test(expr: &Expr) -> Option<Expr> {
    let (var, source, body) = expr.as_loop()?;
    let (ExprKind::Step { input, axis, test }, (condition, rest)) =
        (&source.kind, body.as_filter()?)
    else {
        return None;
    };
    let (wanted, rest) = match (
        condition.as_node_test(),
        condition.as_comparison().children().as_slice(),
    ) {
        (Some((node, wanted)), _) if node == var => (wanted.clone(), rest),
        (_, [name, text] | [text, name])
            if condition.is_equality()
                && test.kind == Some(NodeKind::Element)
                && let Some(text) = text.as_str() =>
        {
            let is = |function| {
                name.arguments_of(function)
                    .is_some_and(|it| it[0].is_var(var))
            };
            let local = NodeTest::new(None, None, text.rsplit(':').next());
            match is(Builtin::LocalName) && !text.contains(':') {
                true => (local, rest),
                false => (is(Builtin::Name).then_some(local)?, body),
            }
        }
        _ => return None,
    };
    let narrow = narrowed(test, &wanted).filter(|it| it != test && *axis != Axis::Attribute)?;
    let source = (**input).clone().step(*axis, narrow, source.span);
    Some(Expr::for_each(var, None, source, rest.clone()))
}
