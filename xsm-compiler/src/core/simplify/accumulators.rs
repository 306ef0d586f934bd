//! Finds the folds whose accumulator cannot grow with the input, for the memory class.

use xsm_runtime::operators::FoldKind::{Average, Max, Min, Sum};
use xsm_runtime::value::AtomicType;

use crate::core::types::{ItemKind, Types};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::{Builtin, Typing};

pub(super) fn note_if_bounded(types: &Types, expr: &mut Expr) {
    let ExprKind::Let { var, value, body } = &mut expr.kind else {
        return;
    };
    let ExprKind::Call {
        function: function @ Builtin::Slots,
        ..
    } = &mut value.kind
    else {
        return;
    };
    let mut fold = Fold {
        types,
        state: *var,
        derived: Vec::new(),
    };
    if body.descendants().all(|part| fold.stays_bounded(part)) {
        *function = Builtin::BoundedSlots;
    }
}

struct Fold<'a> {
    types: &'a Types,
    state: VarId,
    /// The variables that depend on the accumulator, and whether each is no larger than it.
    derived: Vec<(VarId, bool)>,
}

impl Fold<'_> {
    /// Must be given each expression before those within it.
    fn stays_bounded(&mut self, expr: &Expr) -> bool {
        if let Some([state, _, value]) = expr.arguments_of(Builtin::StoreSlot) {
            return !state.is_var(self.state) || self.is_bounded(value);
        }
        self.note_binding(expr);
        true
    }

    fn note_binding(&mut self, expr: &Expr) {
        if let ExprKind::Let { var, value, .. }
        | ExprKind::For {
            var, source: value, ..
        } = &expr.kind
            && self.depends(value)
        {
            let is_bounded = self.is_bounded(value);
            self.derived.push((*var, is_bounded));
        }
    }

    fn depends(&self, expr: &Expr) -> bool {
        let mut used = expr.descendants().filter_map(Expr::as_variable);
        used.any(|var| var == self.state || self.derived.iter().any(|it| it.0 == var))
    }

    /// Whether this is the accumulator, a number or the like, or made from the current item alone.
    fn is_bounded(&mut self, expr: &Expr) -> bool {
        let known = self.types.of(expr);
        let is_scalar = known.is_of(AtomicType::Numeric) || known.is_of(AtomicType::Boolean);
        if known.item == ItemKind::Never || is_scalar && !known.cardinality.may_be_many {
            return true;
        }
        with_stack(|| match &expr.kind {
            ExprKind::Var(var) => self.derived.iter().all(|it| it.0 != *var || it.1),
            ExprKind::Let { body, .. } => {
                self.note_binding(expr);
                self.is_bounded(body)
            }
            ExprKind::If {
                then, otherwise, ..
            } => self.is_bounded(then) && self.is_bounded(otherwise),
            ExprKind::Check { input, .. } => self.is_bounded(input),
            ExprKind::Fold {
                kind: Min | Max | Sum | Average,
                ..
            } => true,
            ExprKind::Call {
                function,
                arguments,
            } => match function.facts.typing {
                Typing::Arithmetic => true,
                Typing::Atomized => self.is_bounded(&arguments[0]),
                _ => {
                    *function == Builtin::ReadSlot && arguments[0].is_var(self.state)
                        || !self.depends(expr)
                }
            },
            _ => !self.depends(expr),
        })
    }
}
