//! Finds out whether a query can do without its input.

use std::collections::HashSet;

use xsm_runtime::operators::FoldKind;

use super::{Expr, ExprKind, GlobalId, Query, VarId, with_stack};
use crate::library::Builtin;

/// Whether a query that was lowered with no input is sure to fail for the lack of it.
pub fn always_misses_input(query: &Query) -> bool {
    let mut failing = Failing::default();
    for (global, index) in query.globals.iter().zip(0..) {
        if failing.fails(&global.value, Read::Whole) {
            failing.globals.insert(GlobalId(index));
        }
    }
    failing.fails(&query.body, Read::Whole)
}

/// How much of a value is asked for.
#[derive(Clone, Copy)]
enum Read {
    First,
    Whole,
}

/// What fails if it is used.
#[derive(Default)]
struct Failing {
    globals: HashSet<GlobalId>,
    variables: HashSet<VarId>,
}

impl Failing {
    fn fails(&mut self, expr: &Expr, read: Read) -> bool {
        if let Some([code, _]) = expr.arguments_of(Builtin::Raise) {
            return code.as_str() == Some("XPDY0002");
        }
        with_stack(|| match (&expr.kind, read) {
            (ExprKind::Var(var), _) => self.variables.contains(var),
            (ExprKind::Global(global), _) => self.globals.contains(global),
            (ExprKind::Let { var, value, body }, _) => {
                if self.fails(value, read) {
                    self.variables.insert(*var);
                }
                self.fails(body, read)
            }
            (ExprKind::For { source, .. }, _) => self.fails(source, read),
            (
                ExprKind::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => {
                self.fails(condition, Read::Whole)
                    || self.fails(then, read) && self.fails(otherwise, read)
            }
            (ExprKind::Sequence(parts), Read::First) => {
                parts.first().is_some_and(|part| self.fails(part, read))
            }
            (
                ExprKind::Fold {
                    kind: FoldKind::First | FoldKind::Exists,
                    input,
                },
                _,
            ) => self.fails(input, Read::First),
            (ExprKind::Try { .. }, _) => false,
            _ => (expr.children().into_iter()).any(|child| self.fails(child, Read::Whole)),
        })
    }
}
