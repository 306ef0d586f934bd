//! Turns a correlated equality into a hash join.
//!
//! In `for $t in S where f($t) = g return R`, let `S` and `f` be the same in each round of an
//! outer loop, and `g` not. Then `S` is indexed by `f` once, before that loop, and the loop looks
//! `g` up. The index holds only the parts of `$t` that `R` uses.

use std::collections::{HashMap, HashSet};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis};

use super::effects::{is_repeatable, may_fail};
use super::hoist::{Hoister, Target};
use crate::core::clause::Clause;
use crate::core::types::{ItemKind, Order, Types};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

/// A list of at most this many nodes is searched faster than it is hashed.
pub(super) const SHORT_LIST: usize = 8;

/// Each join rewrites the rest of its loop.
const MOST_JOINS: usize = 100;
/// How many clauses after a `for` may hold the equality.
const MOST_SEARCHED: usize = 24;

/// How to split a chain of clauses.
struct Split {
    /// How many leading clauses build the index.
    built: usize,
    /// Which clause is the equality.
    equality: usize,
    /// Which of its operands is the key.
    key: usize,
    target: Target,
}

impl Hoister<'_, '_> {
    pub(super) fn join(&mut self, expr: &mut Expr) {
        let sorts = matches!(expr.kind, ExprKind::Step { .. })
            || expr.arguments_of(Builtin::DocumentOrder).is_some();
        let selection = if sorts {
            expr.children_mut().remove(0)
        } else {
            &mut *expr
        };
        if let Some(joined) = self.join_before_position(selection, sorts) {
            *selection = joined;
            return;
        }
        match &mut expr.kind {
            ExprKind::For { source, .. }
                if self.builder.types.of(source).cardinality.may_be_many
                    && self.target_of(source).is_some()
                    && self.joins < MOST_JOINS =>
            {
                let (mut clauses, result) = expr.take().leading_clauses(MOST_SEARCHED);
                // Filters on outer variables alone go first, and then stand in no equality's way.
                let is_outer_filter = |clause: &&Clause| {
                    matches!(clause, Clause::Where { condition, .. }
                        if condition.is_pure() && !clauses[0].binds().any(|var| condition.uses(var)))
                };
                let filters = clauses[1..].iter().take_while(is_outer_filter).count();
                clauses[..=filters].rotate_left(1);
                let rest = clauses.split_off(filters);
                let (filters, mut clauses) = (clauses, rest);
                self.merge_alternatives(&mut clauses);
                *expr = match (1..clauses.len()).find_map(|equality| self.split(&clauses, equality))
                {
                    Some(split) => self.probe_loop(&split, clauses, result).within(filters),
                    None => {
                        clauses.splice(1..1, filters);
                        result.within(clauses)
                    }
                };
            }
            ExprKind::Call {
                function: Builtin::GeneralEq,
                arguments,
            } => {
                if let Some(test) = self.membership(arguments) {
                    *expr = test;
                }
            }
            _ => {}
        }
    }

    /// Joins `S/c[@id = $x][1]`, whose loop over each parent in `S` hides that `S/c` never changes.
    fn join_before_position(&mut self, expr: &Expr, is_sorted_later: bool) -> Option<Expr> {
        let (parent, parents, body) = expr.as_loop()?;
        let (choice, matches) = match &body.kind {
            ExprKind::Fold {
                kind: FoldKind::First,
                input,
            } => (Builtin::FirstOfParents, input),
            ExprKind::Fold {
                kind: FoldKind::Last,
                input,
            } => (Builtin::LastOfParents, input),
            _ => return None,
        };
        let (var, source, filter) = matches.as_loop()?;
        let test = source.as_children_of(parent)?;
        self.target_of(parents)?;
        let (clauses, result) = filter.clone().into_clauses();
        let only_filters = result.is_var(var)
            && !clauses
                .iter()
                .any(|clause| matches!(clause, Clause::For { .. }));
        let is_in_order = is_sorted_later || self.builder.types.of(parents).order == Order::Flat;
        if filter.uses(parent) || !only_filters || !is_in_order {
            return None;
        }
        let children = self
            .builder
            .step(parents.clone(), Axis::Child, test.clone(), source.span);
        let mut all = Expr::for_each(var, None, children, filter.clone());
        let joins = self.joins;
        self.join(&mut all);
        (self.joins > joins).then(|| all.passed_to(choice))
    }

    /// Writes `a = x or b = y` as one equality of two lists, in which each text is marked with the
    /// number of its alternative.
    fn merge_alternatives(&mut self, clauses: &mut [Clause]) {
        let bound: HashSet<_> = clauses.iter().flat_map(Clause::binds).collect();
        let is_local = |operand: &Expr| {
            operand
                .free_variables()
                .iter()
                .any(|var| bound.contains(var))
        };
        for clause in clauses {
            let Clause::Where {
                condition,
                wanted: true,
            } = clause
            else {
                continue;
            };
            let (mut pairs, span) = (Vec::new(), condition.span);
            for alternative in condition.alternatives() {
                let types = &self.builder.types;
                // Only the first is always evaluated.
                let is_safe = |it: &Expr| pairs.is_empty() || !may_fail(types, it);
                let is_text = |it: &Expr| types.of(it).is_textual() && is_safe(it) && it.is_pure();
                pairs.push(match alternative.arguments_of(Builtin::GeneralEq) {
                    Some([key, wanted] | [wanted, key])
                        if is_local(key)
                            && !is_local(wanted)
                            && is_text(key)
                            && is_text(wanted) =>
                    {
                        Some([key.clone(), wanted.clone()])
                    }
                    _ => None,
                });
            }
            let Some(pairs) = pairs
                .into_iter()
                .collect::<Option<Vec<_>>>()
                .filter(|it| it.len() > 1)
            else {
                continue;
            };
            // Where nothing changes from one outer round to the next, there is no join.
            if pairs
                .iter()
                .all(|[_, wanted]| wanted.free_variables().is_empty())
            {
                continue;
            }
            let lists = [0, 1].map(|side| {
                let marked = pairs.iter().enumerate().map(|(number, pair)| {
                    self.builder.each(pair[side].clone(), |builder, text| {
                        let parts = vec![
                            Expr::string(&format!("{number} "), span),
                            builder.string(Expr::var(text, span)),
                        ];
                        builder.concatenated(parts, span)
                    })
                });
                Expr::sequence(marked, span)
            });
            *condition = Expr::call(Builtin::GeneralEq, lists, span);
        }
    }

    fn split(&self, clauses: &[Clause], equality: usize) -> Option<Split> {
        let Clause::Where {
            condition,
            wanted: true,
        } = &clauses[equality]
        else {
            return None;
        };
        let types = &self.builder.types;
        let operands = equality_operands(types, condition)?;
        let before = &clauses[..equality];
        let bound: HashSet<_> = before.iter().flat_map(Clause::binds).collect();
        let is_local = |operand: &Expr| {
            operand
                .free_variables()
                .iter()
                .any(|var| bound.contains(var))
        };
        let key = [0, 1]
            .into_iter()
            .find(|key| is_local(&operands[*key]) && !is_local(&operands[1 - key]))?;
        let (key_value, wanted) = (&operands[key], &operands[1 - key]);
        let outer_level = |operand: &Expr| {
            self.level(
                operand
                    .free_variables()
                    .into_iter()
                    .filter(|var| !bound.contains(var)),
            )
        };
        let target = self.target(outer_level(key_value).max(outer_level(before[0].operand())))?;
        let is_invariant = |operand: &Expr| match target {
            Target::Global => outer_level(operand).is_none(),
            Target::Before(index) => outer_level(operand) <= Some(index),
        };
        // An unrelated loop would put a cross product into the index.
        let belongs = |clause: &&Clause| {
            let operand = clause.operand();
            is_invariant(operand)
                && is_repeatable(types, operand)
                && (is_local(operand) || !matches!(clause, Clause::For { .. }))
        };
        let built = 1 + before[1..].iter().take_while(belongs).count();
        let skipped = &before[built..];
        let is_movable =
            |operand: &Expr| operand.is_pure() && (skipped.is_empty() || !may_fail(types, operand));
        let can_skip = |clause: &Clause| {
            clause.operand().is_pure() && !clause.binds().any(|var| key_value.uses(var))
        };
        let is_join = !is_invariant(wanted)
            && is_movable(key_value)
            && is_movable(wanted)
            && skipped.iter().all(can_skip);
        is_join.then_some(Split {
            built,
            equality,
            key,
            target,
        })
    }

    fn probe_loop(&mut self, split: &Split, mut clauses: Vec<Clause>, result: Expr) -> Expr {
        self.joins += 1;
        let equality = clauses.remove(split.equality);
        let (operands, span) = (
            equality.operand().as_comparison().children(),
            equality.operand().span,
        );
        let (key, wanted) = (operands[split.key].clone(), operands[1 - split.key].clone());
        let mut rest = result.within(clauses.split_off(split.built));
        let entry = self.builder.query.fresh_variable("match");
        let mut projection = Projection {
            sources: clauses.iter().flat_map(Clause::binds).collect(),
            entry,
            fields: Vec::new(),
            known: HashMap::new(),
        };
        projection.extract(&self.builder.types, &mut rest);
        let value = projection.into_value(&self.builder.types, &mut rest);
        let index = Expr::tuple([key, value], span)
            .within(clauses)
            .fold(FoldKind::Index);
        let matches = Expr::call(
            Builtin::Probe,
            [self.move_to(split.target, index), wanted],
            span,
        );
        let joined = Expr::for_each(entry, None, matches, rest);
        self.builder.types.bind_all(&joined);
        joined
    }

    /// Turns `a = b`, where `b` is one long list for the whole document, into a lookup.
    fn membership(&mut self, operands: &mut [Expr]) -> Option<Expr> {
        let (list, target) = [1, 0].into_iter().find_map(|list| {
            let values = &operands[list];
            let is_short =
                matches!(values.kind, ExprKind::Sequence(_)) && values.is_within_size(SHORT_LIST);
            let is_long = !is_short
                && values.arguments_of(Builtin::Range).is_none()
                && self.builder.types.of(values).cardinality.may_be_many;
            let target = self
                .target_of(values)
                .filter(|target| is_long && self.is_outermost(*target))?;
            (self.target_of(&operands[1 - list]) != Some(target)).then_some((list, target))
        })?;
        let (mut values, wanted) = (operands[list].take(), operands[1 - list].take());
        let (known, span) = (self.builder.types.of(&values), values.span);
        if known.is_of(AtomicType::UntypedAtomic) || known.is_of(AtomicType::String) {
            values = values.fold(FoldKind::Distinct);
        }
        let value = self.builder.variable_over("value", &values);
        let entry = Expr::tuple([Expr::var(value, span), Expr::literal(true, span)], span);
        let index = self.move_to(
            target,
            Expr::for_each(value, None, values, entry).fold(FoldKind::Index),
        );
        Some(Expr::call(Builtin::Probe, [index, wanted], span).fold(FoldKind::Exists))
    }
}

/// The operands of a condition that holds exactly when their general comparison does.
fn equality_operands<'e>(types: &Types, condition: &'e Expr) -> Option<&'e [Expr]> {
    if let Some(operands) = condition
        .arguments_of(Builtin::GeneralEq)
        .or_else(|| condition.arguments_of(Builtin::IntegerEq))
    {
        return Some(operands);
    }
    let operands = condition.as_comparison().arguments_of(Builtin::ValueEq)?;
    // `=` casts untyped text to suit the other side, and `eq` does not.
    let known = [types.of(&operands[0]), types.of(&operands[1])];
    let is_typed = |known: &ItemKind| {
        !matches!(
            known,
            ItemKind::Atomic(AtomicType::UntypedAtomic | AtomicType::AnyAtomic)
        )
    };
    (known.iter().all(|known| known.is_textual())
        || known.iter().all(|known| is_typed(&known.item)))
    .then_some(operands)
}

/// The parts of the indexed variables that the rest of the loop uses.
struct Projection {
    sources: HashSet<VarId>,
    /// The variable that holds those parts, for each match.
    entry: VarId,
    fields: Vec<Expr>,
    known: HashMap<String, usize>,
}

impl Projection {
    fn extract(&mut self, types: &Types, expr: &mut Expr) {
        if self.is_part(expr) && !may_fail(types, expr) {
            let (part, span) = (expr.take(), expr.span);
            let index = *self.known.entry(part.fingerprint()).or_insert_with(|| {
                self.fields.push(part);
                self.fields.len() - 1
            });
            *expr = Expr::field(self.entry, index, span);
            return;
        }
        for child in expr.children_mut() {
            with_stack(|| self.extract(types, child));
        }
    }

    fn is_part(&self, mut expr: &Expr) -> bool {
        loop {
            expr = match &expr.kind {
                ExprKind::Var(var) => return self.sources.contains(var),
                ExprKind::Step {
                    input,
                    axis: Axis::Child | Axis::Attribute | Axis::Descendant,
                    ..
                }
                | ExprKind::Fold { input, .. } => input,
                ExprKind::Call {
                    function: Builtin::Data | Builtin::String,
                    arguments,
                } => &arguments[0],
                _ => return false,
            };
        }
    }

    /// What the index is to hold for each entry: one item, and a tuple only if need be.
    fn into_value(mut self, types: &Types, rest: &mut Expr) -> Expr {
        match self.fields.as_mut_slice() {
            [] => Expr::literal(true, rest.span),
            [only] if types.of(only).is_single() => {
                rest.visit_mut(|expr| {
                    if matches!(&expr.kind, ExprKind::Field { tuple, .. } if tuple.is_var(self.entry)) {
                        expr.kind = ExprKind::Var(self.entry);
                    }
                });
                only.take()
            }
            _ => Expr::tuple(self.fields, rest.span),
        }
    }
}
