//! Counts how each variable is used.

use xsm_runtime::operators::FoldKind;

use crate::core::{Expr, ExprKind, Query, VarId, with_stack};
use crate::library::Builtin;

/// The uses of one variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub(super) count: usize,
    /// How many are the whole input of a fold that keeps one value.
    pub(super) folded: usize,
    /// Some use is in a loop that the variable is bound outside.
    pub(super) in_loop: bool,
    /// Some use is in a `try` that the variable is bound outside.
    pub(super) in_try: bool,
    bound_at: Nesting,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    loops: usize,
    tries: usize,
}

/// The uses of every variable of a query.
pub(super) struct Usage(Vec<Uses>);

impl Usage {
    pub(super) fn of_query(query: &Query) -> Self {
        let mut usage = Self(vec![Uses::default(); query.variables.len()]);
        for root in query.roots() {
            usage.count(root, Nesting::default());
        }
        usage
    }

    pub(super) fn of(&self, var: VarId) -> Uses {
        self.0[var.0 as usize]
    }

    fn count(&mut self, expr: &Expr, nesting: Nesting) {
        with_stack(|| match &expr.kind {
            ExprKind::Var(var) => {
                let uses = &mut self.0[var.0 as usize];
                uses.count += 1;
                uses.in_loop |= nesting.loops > uses.bound_at.loops;
                uses.in_try |= nesting.tries > uses.bound_at.tries;
            }
            ExprKind::For { source, body, .. } => {
                self.count(source, nesting);
                self.count(
                    body,
                    Nesting {
                        loops: nesting.loops + 1,
                        ..nesting
                    },
                );
            }
            ExprKind::Try { body, handler, .. } => {
                self.count(
                    body,
                    Nesting {
                        tries: nesting.tries + 1,
                        ..nesting
                    },
                );
                self.count(handler, nesting);
            }
            ExprKind::Fold { kind, input } => {
                use FoldKind::{Average, Count, Exists, First, Last, Max, Min, Sum};
                let values = input
                    .arguments_of(Builtin::Data)
                    .map_or(&**input, |inner| &inner[0]);
                if let ExprKind::Var(var) = values.kind
                    && matches!(
                        kind,
                        Average | Count | Exists | First | Last | Max | Min | Sum
                    )
                {
                    self.0[var.0 as usize].folded += 1;
                }
                self.count(input, nesting);
            }
            _ => {
                for var in expr.binds() {
                    self.0[var.0 as usize].bound_at = nesting;
                }
                for child in expr.children() {
                    self.count(child, nesting);
                }
            }
        });
    }
}
