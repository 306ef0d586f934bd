//! Pushes folds into `group by`, so that a group is a counter and not its members.
//!
//! After grouping, a variable is the concatenation of its values in the group's tuples. An
//! expression of it can be evaluated for each tuple instead if concatenating those results gives
//! the same sequence, or one that is the same as far as the fold around it can tell.

use std::collections::{HashMap, HashSet};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis};

use super::effects::{guards, is_repeatable, may_fail};
use super::forward::forward_folds;
use super::select::shorten;
use crate::core::builder::Builder;
use crate::core::clause::Clause;
use crate::core::types::{Order, Origin, Type, Types};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

/// Each `group by` that is rewritten takes time in proportion to all that is around and in it.
const MOST_GROUPINGS: usize = 64;

pub(super) fn push_folds(builder: &mut Builder, root: &mut Expr) {
    let mut budget = MOST_GROUPINGS;
    root.visit_mut(|expr| {
        if budget > 0 && (forward_folds(builder, expr) || push_into_group(builder, expr)) {
            budget -= 1;
        }
    });
}

/// Rewrites `expr` if it loops over groups, and says whether it did.
fn push_into_group(builder: &mut Builder, expr: &mut Expr) -> bool {
    let ExprKind::For {
        var, source, body, ..
    } = &mut expr.kind
    else {
        return false;
    };
    let ExprKind::Fold {
        kind: FoldKind::Group { keys, members },
        input,
    } = &mut source.kind
    else {
        return false;
    };
    let (mut clauses, mut tuple) = input.take().into_clauses();
    if let ExprKind::Tuple(fields) = &mut tuple.kind {
        let (mut columns, mut bindings) = (Vec::new(), Vec::new());
        for value in fields.drain(*keys..) {
            let order = builder
                .types
                .of(&value.clone().within(clauses.clone()))
                .order;
            let var = builder.variable_for("member", &value);
            columns.push((var, order));
            bindings.push(Clause::Let { var, value });
        }
        let inner = body.descendants().flat_map(Expr::binds).collect();
        let mut pusher = Pusher {
            group: *var,
            keys: *keys,
            inner,
            columns,
            bindings,
            members: Vec::new(),
            known: HashMap::new(),
        };
        pusher.push(builder, body, false);
        let (kinds, values): (Vec<_>, Vec<_>) = pusher.members.into_iter().unzip();
        *members = kinds;
        fields.extend(values);
        clauses.extend(pusher.bindings);
    }
    **input = tuple.within(clauses);
    builder.types.bind_all(expr);
    true
}

/// Whether folding values of this type may fail, by their types or by overflow.
fn may_refuse(kind: &FoldKind, values: &Type) -> bool {
    use AtomicType::{Date, DateTime, Double, Numeric, String};
    let safe: &[AtomicType] = match kind {
        FoldKind::Sum | FoldKind::Average => &[Double],
        FoldKind::Min | FoldKind::Max => &[Numeric, String, Date, DateTime],
        _ => return false,
    };
    !safe.iter().any(|safe| values.is_of(*safe))
}

/// How closely the concatenated results for each tuple match the result for the whole group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// The same items, perhaps repeated.
    Set,
    /// The same items as often, in any order.
    Bag,
    /// The same sequence.
    Exact,
}

impl Likeness {
    fn needed_by(kind: &FoldKind) -> Option<Self> {
        match kind {
            FoldKind::Exists | FoldKind::Min | FoldKind::Max => Some(Self::Set),
            FoldKind::Count | FoldKind::Sum | FoldKind::Average => Some(Self::Bag),
            FoldKind::Sort(_) | FoldKind::Top(..) | FoldKind::Group { .. } | FoldKind::Index => {
                None
            }
            _ => Some(Self::Exact),
        }
    }
}

struct Pusher {
    /// The variable that holds each group's tuple.
    group: VarId,
    keys: usize,
    /// The variables bound after grouping.
    inner: HashSet<VarId>,
    /// For each old member, its value in one tuple and the order of all its values.
    columns: Vec<(VarId, Order)>,
    /// What the new members are computed from.
    bindings: Vec<Clause>,
    /// The new members.
    members: Vec<(FoldKind, Expr)>,
    known: HashMap<(FoldKind, String), usize>,
}

impl Pusher {
    fn push(&mut self, builder: &mut Builder, expr: &mut Expr, is_guarded: bool) {
        let span = expr.span;
        shorten(builder, expr);
        if let ExprKind::Fold {
            kind: FoldKind::Top(keys, wanted),
            input,
        } = &mut expr.kind
            && (self.likeness(&builder.types, input)).is_some_and(|it| it.0 == Likeness::Exact)
        {
            let shortlist = FoldKind::Shortlist(keys.clone(), *wanted);
            **input = self.folded(builder, shortlist, input, is_guarded);
            return;
        }
        let (kind, input) = match &mut expr.kind {
            ExprKind::Fold { kind, input } => (kind.clone(), &mut **input),
            _ => (FoldKind::Items, &mut *expr),
        };
        if let Some(needed) = Likeness::needed_by(&kind)
            && self
                .likeness(&builder.types, input)
                .is_some_and(|(likeness, _)| likeness >= needed)
        {
            let folded = self.folded(builder, kind, input, is_guarded);
            *expr = Expr { span, ..folded };
            return;
        }
        let guards = guards(expr);
        for (index, child) in expr.children_mut().into_iter().enumerate() {
            with_stack(|| self.push(builder, child, is_guarded || guards(index)));
        }
    }

    /// Takes `input` into the grouping, and gives what reads its fold.
    ///
    /// Under a guard, a group keeps its first error, which is raised only if the fold is read.
    fn folded(
        &mut self,
        builder: &mut Builder,
        kind: FoldKind,
        input: &mut Expr,
        is_guarded: bool,
    ) -> Expr {
        let span = input.span;
        let defers_fold = is_guarded && may_refuse(&kind, &builder.types.of(input));
        let defers_input = is_guarded && may_fail(&builder.types, input);
        let mut value = input.take();
        value.visit_mut(|expr| {
            if let Some((var, _)) = self.column(expr) {
                expr.kind = ExprKind::Var(var);
            }
        });
        let mut failure = None;
        if defers_input {
            let outcome = builder.outcome(value);
            let var = builder.variable_for("outcome", &outcome);
            self.bindings.push(Clause::Let {
                var,
                value: outcome,
            });
            failure = Some(self.member(FoldKind::First, Expr::field(var, 1, span)));
            value = Expr::field(var, 0, span);
        }
        let result = if defers_fold {
            self.member(FoldKind::Guarded(kind.into()), value)
                .passed_to(Builtin::UnlessCaught)
        } else {
            self.member(kind, value)
        };
        failure.into_iter().fold(result, Expr::unless_failed)
    }

    fn column(&self, expr: &Expr) -> Option<(VarId, Order)> {
        match &expr.kind {
            ExprKind::Field { tuple, index } if tuple.is_var(self.group) => {
                self.columns.get(index.checked_sub(self.keys)?).copied()
            }
            _ => None,
        }
    }

    fn member(&mut self, kind: FoldKind, value: Expr) -> Expr {
        let span = value.span;
        let index = *self
            .known
            .entry((kind.clone(), value.fingerprint()))
            .or_insert_with(|| {
                self.members.push((kind, value));
                self.members.len() - 1
            });
        Expr::field(self.group, self.keys + index, span)
    }

    /// For an expression that maps over one member: the likeness, and the order of the results.
    fn likeness(&self, types: &Types, expr: &Expr) -> Option<(Likeness, Order)> {
        with_stack(|| match &expr.kind {
            ExprKind::Field { .. } => Some((Likeness::Exact, self.column(expr)?.1)),
            ExprKind::Call {
                function: Builtin::Data,
                arguments,
            } => Some((self.likeness(types, &arguments[0])?.0, Order::Unknown)),
            ExprKind::Step { input, axis, .. } => {
                let (likeness, order) = self.likeness(types, input)?;
                let (kept, order) = match (axis, order) {
                    (Axis::Child, Order::Flat)
                    | (Axis::Attribute | Axis::SelfAxis, Order::Flat | Order::Sorted) => {
                        (Likeness::Exact, order)
                    }
                    (Axis::Descendant | Axis::DescendantOrSelf, Order::Flat) => {
                        (Likeness::Exact, Order::Sorted)
                    }
                    // Distinct parents have distinct children, however they nest.
                    (Axis::Child, Order::Sorted) => (Likeness::Bag, Order::Sorted),
                    _ => (Likeness::Set, Order::Unknown),
                };
                Some((likeness.min(kept), order))
            }
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } => {
                let (likeness, order) = self.likeness(types, source)?;
                let is_outer =
                    |used: &VarId| used == var || *used != self.group && !self.inner.contains(used);
                let result = types.of(body);
                let is_filter =
                    result.origin == Origin::Among(*var) && !result.cardinality.may_be_many;
                let can_move =
                    body.free_variables().iter().all(is_outer) && is_repeatable(types, body);
                can_move.then_some((likeness, if is_filter { order } else { Order::Unknown }))
            }
            _ => None,
        })
    }
}
