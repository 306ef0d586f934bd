//! Reduces `let`s, loops and conditions to their plainest form.
//!
//! A round counts the uses of each variable, then walks the query once. It decides each `let` on
//! the way down, and applies the other rules on the way up. A rule may expose more work, so rounds
//! repeat while there is any, up to a limit.

use std::collections::HashMap;

use xsm_runtime::operators::{FoldKind, SortKey};
use xsm_runtime::value::AtomicType;

use super::effects::{is_repeatable, may_fail};
use super::usage::Usage;
use super::{Root, rewrite_roots};
use crate::Span;
use crate::core::builder::{Builder, folded};
use crate::core::clause::Clause;
use crate::core::types::{ItemKind, Type};
use crate::core::{Check, Expr, ExprKind, GlobalId, VarId, with_stack};
use crate::library::Builtin;

const MOST_ROUNDS: usize = 8;
const MOST_FUSED: usize = 16;
/// A selection with more nodes than this is not copied to each of its uses.
const LARGEST_COPIED: usize = 60;
/// A value with more folds over it than this is not computed again for each.
const MOST_FOLDS: usize = 8;
/// A value with more nodes than this is not moved to its use, which bounds the query's depth.
const LARGEST_MOVED: usize = 1000;

pub(super) fn reduce(builder: &mut Builder) {
    let rounds = if super::is_huge(builder.query) {
        2
    } else {
        MOST_ROUNDS
    };
    for _ in 0..rounds {
        let usage = Usage::of_query(builder.query);
        let mut constants = HashMap::new();
        let mut has_changed = false;
        rewrite_roots(builder, |builder, expr, root| {
            let mut reducer = Reducer {
                builder,
                usage: &usage,
                constants: &constants,
                values: HashMap::new(),
                has_changed: false,
            };
            *expr = reducer.reduce(expr.take());
            has_changed |= reducer.has_changed;
            if let (Root::Global(global), ExprKind::Literal(_)) = (root, &expr.kind) {
                constants.insert(global, expr.clone());
            }
        });
        if !has_changed {
            break;
        }
    }
}

/// Fusing a loop walks down the clauses of its source, so a long chain is fused in pieces.
fn has_few_clauses(source: &Expr) -> bool {
    let bodies = std::iter::successors(Some(source), |expr| match &expr.kind {
        ExprKind::For { body, .. } | ExprKind::Let { body, .. } => Some(body),
        ExprKind::If {
            then, otherwise, ..
        } => Some(if then.is_empty() { otherwise } else { then }),
        _ => None,
    });
    bodies.take(MOST_FUSED + 1).count() <= MOST_FUSED
}

/// Whether `fn:sort` orders these tuples as `order by` would.
fn has_one_plain_key(tuples: &Type) -> bool {
    let ItemKind::Tuple(fields) = &tuples.item else {
        return false;
    };
    let is_ordered = |key: &Type| {
        use AtomicType::{Date, DateTime, Numeric};
        key.is_textual()
            || [Numeric, Date, DateTime]
                .into_iter()
                .any(|it| key.is_of(it))
    };
    (fields.first()).is_some_and(|key| !key.cardinality.may_be_many && is_ordered(key))
}

struct Reducer<'r, 'q> {
    builder: &'r mut Builder<'q>,
    usage: &'r Usage,
    /// The globals that are literals.
    constants: &'r HashMap<GlobalId, Expr>,
    /// The reduced values of the variables being inlined.
    values: HashMap<VarId, Expr>,
    has_changed: bool,
}

impl Reducer<'_, '_> {
    fn reduce(&mut self, mut expr: Expr) -> Expr {
        with_stack(|| {
            let span = expr.span;
            match expr.kind {
                ExprKind::Var(var) => return self.inlined(var, span).unwrap_or(expr),
                ExprKind::Global(global) => {
                    return self.constants.get(&global).cloned().unwrap_or(expr);
                }
                ExprKind::Let { var, value, body } => return self.binding(var, *value, *body),
                ExprKind::For {
                    var,
                    position,
                    source,
                    body,
                } => {
                    let position = position.filter(|position| self.usage.of(*position).count > 0);
                    let source = self.reduce(*source);
                    self.builder
                        .types
                        .bind(var, self.builder.types.of(&source).one_item());
                    let body = self.reduce(*body);
                    return self.iteration(var, position, source, body);
                }
                _ => {}
            }
            for child in expr.children_mut() {
                *child = self.reduce(child.take());
            }
            match expr.kind {
                ExprKind::Sequence(parts) => Expr::sequence(parts, span),
                ExprKind::If {
                    condition,
                    then,
                    otherwise,
                } => self.choice(*condition, *then, *otherwise),
                ExprKind::Step { input, axis, test } => self.builder.step(*input, axis, test, span),
                ExprKind::Fold { kind, input } => self.fold(kind, *input, span),
                ExprKind::Call {
                    function,
                    arguments,
                } if function.facts.feature == Some("xslt") => {
                    self.builder.stylesheet_call(function, arguments, span)
                }
                ExprKind::Call {
                    function,
                    arguments,
                } => self.call(function, arguments, span),
                ExprKind::Check {
                    check,
                    expected,
                    input,
                } => self.builder.checked(check, &expected, *input),
                _ => expr,
            }
        })
    }

    fn changed(&mut self, expr: Expr) -> Expr {
        self.has_changed = true;
        expr
    }

    fn inlined(&mut self, var: VarId, span: Span) -> Option<Expr> {
        let mut value = if self.usage.of(var).count == 1 {
            self.values.remove(&var)?
        } else {
            self.builder.copy(self.values.get(&var)?)
        };
        if value.is_trivial() {
            value.span = span;
        }
        Some(value)
    }

    fn binding(&mut self, var: VarId, value: Expr, body: Expr) -> Expr {
        let value = self.reduce(value);
        if self.should_inline(var, &value) {
            self.values.insert(var, value);
            let body = self.reduce(body);
            return self.changed(body);
        }
        self.builder.types.bind(var, self.builder.types.of(&value));
        Expr::let_in(var, value, self.reduce(body))
    }

    fn should_inline(&self, var: VarId, value: &Expr) -> bool {
        let (uses, types) = (self.usage.of(var), &self.builder.types);
        if value.is_trivial() {
            return true;
        }
        if !value.is_within_size(LARGEST_MOVED)
            || !value.is_pure()
            || uses.in_try && may_fail(types, value)
        {
            return false;
        }
        match uses.count {
            // A declared type is checked, and an error raised, whether or not the value is used.
            0 => {
                !matches!(value.kind, ExprKind::Check { .. })
                    && types.of(value).item != ItemKind::Never
            }
            1 if !uses.in_loop => true,
            count => {
                // Computing values again for each fold saves holding one for each record.
                let is_only_folded = count == uses.folded && count <= MOST_FOLDS && !uses.in_loop;
                value.is_within_size(LARGEST_COPIED)
                    && (self.is_selection(value) || is_only_folded && self.maps_input(value))
                    && is_repeatable(types, value)
            }
        }
    }

    /// Whether `expr` computes something for each node of a selection from the whole input.
    fn maps_input(&self, expr: &Expr) -> bool {
        let document = self.builder.query.document;
        match (&expr.kind, expr.arguments_of(Builtin::Data)) {
            (_, Some([nodes])) => self.is_selection(nodes) && nodes.uses(document),
            (ExprKind::For { source, body, .. }, _) => {
                let is_selection = self.is_selection(source) && source.uses(document);
                (is_selection || self.maps_input(source)) && !body.uses(document)
            }
            _ => false,
        }
    }

    /// Whether `expr` only steps to and filters nodes of the input.
    fn is_selection(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => self.builder.types.of_variable(*var).in_document,
            ExprKind::Step { input, .. }
            | ExprKind::Fold {
                kind: FoldKind::First | FoldKind::Last,
                input,
            } => self.is_selection(input),
            ExprKind::For { source, body, .. } => {
                self.is_selection(source) && self.is_selection(body)
            }
            ExprKind::If {
                then, otherwise, ..
            } => [then, otherwise]
                .iter()
                .all(|branch| branch.is_empty() || self.is_selection(branch)),
            _ => false,
        }
    }

    fn iteration(&mut self, var: VarId, position: Option<VarId>, source: Expr, body: Expr) -> Expr {
        if source.is_empty() || body.is_var(var) {
            return self.changed(source);
        }
        if self.builder.types.of(&source).is_single() {
            let first = position.map(|var| Clause::Let {
                var,
                value: Expr::literal(1_i64, source.span),
            });
            return self.changed(Expr::let_in(
                var,
                source,
                body.within(first.into_iter().collect()),
            ));
        }
        let is_fusable = (position.is_none() || !matches!(source.kind, ExprKind::For { .. }))
            && has_few_clauses(&source);
        let (clause, source) = if is_fusable {
            source.split_clause()
        } else {
            (None, source)
        };
        if let Some(clause) = clause {
            let inner = with_stack(|| self.iteration(var, position, source, body));
            return self.changed(clause.around(inner));
        }
        let (outer, body) = self.invariant_guards(&[Some(var), position], &source, body);
        Expr::for_each(var, position, source, body).within(outer)
    }

    /// Takes from a loop's leading conditions those that can be tested once, before the loop.
    fn invariant_guards(
        &mut self,
        bound: &[Option<VarId>],
        source: &Expr,
        mut body: Expr,
    ) -> (Vec<Clause>, Expr) {
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        while matches!(body.kind, ExprKind::If { .. }) && inner.len() < MOST_FUSED {
            let clause;
            (clause, body) = body.split_clause();
            let Some(clause) = clause else { break };
            let condition = clause.operand();
            let varies = bound.iter().flatten().any(|var| condition.uses(*var));
            if varies || may_fail(&self.builder.types, condition) || !source.is_pure() {
                inner.push(clause);
            } else {
                outer.push(clause);
            }
        }
        (outer, body.within(inner))
    }

    fn choice(&mut self, mut condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        if let Some(holds) = condition.as_boolean() {
            return self.changed(if holds { then } else { otherwise });
        }
        if then.as_boolean() == Some(true) && otherwise.as_boolean() == Some(false) {
            return condition;
        }
        if let ExprKind::If {
            condition: first,
            then: second,
            otherwise: fallback,
        } = &mut condition.kind
        {
            match (second.as_boolean(), fallback.as_boolean()) {
                (Some(false), Some(true)) => return self.choice(first.take(), otherwise, then),
                (_, Some(false)) if otherwise.is_empty() => {
                    return with_stack(|| {
                        let inner = self.choice(second.take(), then, otherwise.clone());
                        self.choice(first.take(), inner, otherwise)
                    });
                }
                (Some(false), _) if otherwise.is_empty() => {
                    return with_stack(|| {
                        let inner = self.choice(fallback.take(), then, otherwise.clone());
                        self.choice(first.take(), otherwise, inner)
                    });
                }
                _ => {}
            }
        }
        Expr::choose(condition, then, otherwise)
    }

    fn fold(&mut self, kind: FoldKind, mut input: Expr, span: Span) -> Expr {
        let known = self.builder.types.of(&input);
        match kind {
            FoldKind::Exists
                if input.is_computed() && (input.is_empty() || !known.cardinality.may_be_empty) =>
            {
                return self.changed(Expr::literal(!input.is_empty(), span));
            }
            FoldKind::Count | FoldKind::Exists => {
                self.ignore_values(&mut input, kind == FoldKind::Exists);
            }
            FoldKind::Group { keys, ref members } => self.ignore_counted(&mut input, keys, members),
            _ => {}
        }
        self.builder.fold(kind, input, span)
    }

    /// Makes cheaper the members of a group that are only counted.
    fn ignore_counted(&mut self, tuples: &mut Expr, keys: usize, members: &[FoldKind]) {
        let (clauses, mut tuple) = tuples.take().into_clauses();
        if let ExprKind::Tuple(fields) = &mut tuple.kind {
            for (field, kind) in fields[keys..].iter_mut().zip(members) {
                if matches!(kind, FoldKind::Count | FoldKind::Exists) {
                    self.ignore_values(field, *kind == FoldKind::Exists);
                }
            }
        }
        *tuples = tuple.within(clauses);
    }

    /// Makes `expr` cheaper, given that only its length matters, or only whether it has items.
    fn ignore_values(&mut self, mut expr: &mut Expr, is_existence: bool) {
        loop {
            let mut keeps_length = [Builtin::Data, Builtin::Reverse]
                .into_iter()
                .chain(is_existence.then_some(Builtin::DocumentOrder));
            let is_needless = keeps_length.any(|function| {
                expr.arguments_of(function)
                    .is_some_and(|inner| self.builder.types.of(&inner[0]).is_nodes())
            });
            if is_needless {
                *expr = expr.children_mut()[0].take();
                continue;
            }
            if matches!(expr.kind, ExprKind::Var(var) if self.builder.types.of_variable(var).is_single())
            {
                *expr = self.changed(Expr::literal(true, expr.span));
            }
            expr = match &mut expr.kind {
                ExprKind::For { body, .. } | ExprKind::Let { body, .. } => body,
                ExprKind::If {
                    then, otherwise, ..
                } => {
                    if then.is_empty() {
                        otherwise
                    } else {
                        then
                    }
                }
                _ => return,
            };
        }
    }

    fn call(&self, function: Builtin, mut arguments: Vec<Expr>, span: Span) -> Expr {
        let builder = &*self.builder;
        match (function, arguments.as_mut_slice()) {
            (Builtin::Data, [value]) => return builder.atomized(value.take()),
            (Builtin::String, [value]) => return builder.string(value.take()),
            (Builtin::Boolean, [value]) => return builder.boolean(value.take()),
            (Builtin::SortBy, [tuples]) if has_one_plain_key(&builder.types.of(tuples)) => {
                let order = SortKey {
                    descending: false,
                    empty_greatest: false,
                };
                return builder.fold(FoldKind::Sort(vec![order]), tuples.take(), span);
            }
            (Builtin::Root, [node]) => return builder.root(node.take()),
            (Builtin::DocumentOrder, [items]) => return builder.in_document_order(items.take()),
            (Builtin::Predicate, [value, position]) => {
                return builder.predicate(value.take(), position.take());
            }
            _ => {}
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            if let ExprKind::Check {
                check: Check::Convert,
                expected,
                input,
            } = &mut argument.kind
                && *expected == *function.parameter_type(index)
            {
                *argument = builder.argument(function, index, input.take());
            }
        }
        folded(Expr::call(function, arguments, span))
    }
}
