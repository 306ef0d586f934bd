//! Moves out of loops what they would compute again and again.
//!
//! The walk keeps a stack of the loops, branches and `try`s that it is in. A variable's *level* is
//! the height of that stack where it is bound, and an expression's is the highest of its free
//! variables'. An expression can move to just outside the outermost loop at or above its level.
//! One without variables becomes a global, which is only computed if it is used.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;

use super::effects::{is_repeatable, may_fail};
use super::{Root, rewrite_roots};
use crate::core::builder::{Builder, evaluate, is_call_of_literals};
use crate::core::clause::Clause;
use crate::core::{Expr, ExprKind, Global, GlobalId, VarId, with_stack};
use crate::library::{Builtin, Cost};

/// A deeper expression is not moved as a whole, so each part is looked at a bounded number of times.
const DEEPEST_HOISTED: usize = 48;

pub(super) fn hoist(builder: &mut Builder) {
    let mut globals = HashMap::new();
    rewrite_roots(builder, |builder, expr, root| {
        let is_repeated = matches!(root, Root::Function(_));
        Hoister {
            builder,
            globals: &mut globals,
            frames: Vec::new(),
            levels: HashMap::new(),
            joins: 0,
            is_repeated,
        }
        .walk(expr);
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Loop,
    Branch,
    Try,
}

struct Frame {
    scope: Scope,
    /// What is to be computed just before this loop.
    hoisted: Vec<Clause>,
    /// The same, by fingerprint.
    known: HashMap<String, VarId>,
}

/// Where an expression can be computed instead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Global,
    /// Just outside the loop at this index of the stack.
    Before(usize),
}

pub(super) struct Hoister<'h, 'q> {
    pub(super) builder: &'h mut Builder<'q>,
    /// The hoisted globals, by fingerprint.
    globals: &'h mut HashMap<String, GlobalId>,
    frames: Vec<Frame>,
    /// The levels of the variables in scope. Parameters and the document are not listed.
    levels: HashMap<VarId, usize>,
    /// Whether this is a function's body, which may run any number of times.
    is_repeated: bool,
    /// How many hash joins have been made.
    pub(super) joins: usize,
}

impl Hoister<'_, '_> {
    fn walk(&mut self, expr: &mut Expr) {
        with_stack(|| {
            if let Some(target) = self.worthwhile_target(expr) {
                *expr = self.move_to(target, expr.take());
                return;
            }
            self.join(expr);
            self.select_by_position(expr);
            let bound: Vec<_> = expr.binds().collect();
            let (first, rest) = match expr.kind {
                ExprKind::For { .. } => (None, Some(Scope::Loop)),
                ExprKind::If { .. } => (None, Some(Scope::Branch)),
                ExprKind::Try { .. } => (Some(Scope::Try), Some(Scope::Branch)),
                _ => (None, None),
            };
            let mut hoisted = Vec::new();
            for (index, child) in expr.children_mut().into_iter().enumerate() {
                let scope = if index == 0 { first } else { rest };
                self.frames.extend(scope.map(|scope| Frame {
                    scope,
                    hoisted: Vec::new(),
                    known: HashMap::new(),
                }));
                if index > 0 {
                    self.levels
                        .extend(bound.iter().map(|var| (*var, self.frames.len())));
                }
                self.walk(child);
                hoisted.extend(
                    scope
                        .and_then(|_| self.frames.pop())
                        .into_iter()
                        .flat_map(|frame| frame.hoisted),
                );
            }
            *expr = expr.take().within(hoisted);
        });
    }

    fn is_in(&self, scope: Scope) -> bool {
        self.frames.iter().any(|frame| frame.scope == scope)
    }

    /// The level of an expression with these free variables, or `None` if there are none.
    pub(super) fn level(&self, free: impl IntoIterator<Item = VarId>) -> Option<usize> {
        free.into_iter()
            .map(|var| self.levels.get(&var).copied().unwrap_or(0))
            .max()
    }

    /// The best place for an expression of this level, if that is outside some loop.
    pub(super) fn target(&self, level: Option<usize>) -> Option<Target> {
        // An error must be raised inside the `try` that is to catch it.
        let floor = self
            .frames
            .iter()
            .rposition(|frame| frame.scope == Scope::Try);
        if level.is_none() && floor.is_none() {
            return (self.is_repeated || self.is_in(Scope::Loop)).then_some(Target::Global);
        }
        let lowest = level.max(floor).unwrap_or(0);
        (lowest..self.frames.len())
            .find(|index| self.frames[*index].scope == Scope::Loop)
            .map(Target::Before)
    }

    pub(super) fn target_of(&self, expr: &Expr) -> Option<Target> {
        let is_repeated =
            (self.is_repeated || self.is_in(Scope::Loop)) && is_shallow(expr, DEEPEST_HOISTED);
        let target = is_repeated.then(|| self.target(self.level(expr.free_variables())))??;
        is_repeatable(&self.builder.types, expr).then_some(target)
    }

    /// Whether an expression at `target` is computed just once for the document.
    pub(super) fn is_outermost(&self, target: Target) -> bool {
        target == Target::Global || self.target(Some(0)) == Some(target)
    }

    fn worthwhile_target(&self, expr: &Expr) -> Option<Target> {
        let is_costly = match &expr.kind {
            ExprKind::Call { function, .. } => match function.facts.cost {
                Cost::Prepares if matches!(evaluate(expr), Some(Ok(_))) => {
                    return Some(Target::Global);
                }
                Cost::Prepares | Cost::Builds => true,
                Cost::Ordinary => false,
                Cost::Nothing => return None,
            },
            ExprKind::Fold { kind, input } => {
                !matches!(kind, FoldKind::First | FoldKind::Last) && !is_cheap_fold(kind, input)
            }
            ExprKind::Apply { .. }
            | ExprKind::Check { .. }
            | ExprKind::Step { .. }
            | ExprKind::For { .. } => false,
            ExprKind::Sequence(parts) if !parts.is_empty() => false,
            _ => return None,
        };
        // Literal content is better written straight to the output.
        let is_literal_list = matches!(expr.kind, ExprKind::Sequence(_)) && expr.is_within_size(8);
        self.target_of(expr)
            .filter(|target| is_costly || *target == Target::Global && !is_literal_list)
    }

    /// Arranges for `value` to be computed at `target`, and gives what stands for it here.
    pub(super) fn move_to(&mut self, target: Target, value: Expr) -> Expr {
        let span = value.span;
        let Target::Before(index) = target else {
            return Expr::new(ExprKind::Global(self.global(value)), span);
        };
        // The loop may be empty or skip this part, and then its error must not be raised.
        if may_fail(&self.builder.types, &value) {
            let outcome = self.builder.outcome(value);
            let outcome = self.bind_before(index, outcome);
            return Expr::field(outcome, 0, span).unless_failed(Expr::field(outcome, 1, span));
        }
        Expr::var(self.bind_before(index, value), span)
    }

    fn bind_before(&mut self, index: usize, mut value: Expr) -> VarId {
        let fingerprint = value.fingerprint();
        if let Some(var) = self.frames[index].known.get(&fingerprint) {
            return *var;
        }
        let inner = self.frames.split_off(index);
        self.walk(&mut value);
        self.frames.extend(inner);
        self.builder.types.bind_all(&value);
        let var = self.builder.variable_for("hoisted", &value);
        self.levels.insert(var, index);
        self.frames[index].known.insert(fingerprint, var);
        self.frames[index].hoisted.push(Clause::Let { var, value });
        var
    }

    fn global(&mut self, mut value: Expr) -> GlobalId {
        let fingerprint = value.fingerprint();
        if let Some(global) = self.globals.get(&fingerprint) {
            return *global;
        }
        if !is_call_of_literals(&value) {
            Hoister {
                builder: self.builder,
                globals: self.globals,
                frames: Vec::new(),
                levels: HashMap::new(),
                joins: 0,
                is_repeated: false,
            }
            .walk(&mut value);
        }
        let global = GlobalId(self.builder.query.globals.len() as u32);
        self.builder.types.bind_all(&value);
        self.builder
            .types
            .bind_global(global, self.builder.types.of(&value));
        self.builder.query.globals.push(Global {
            name: "constant".to_owned(),
            value,
        });
        self.globals.insert(fingerprint, global);
        global
    }

    /// Turns `$items[$n]` from a search into a direct access, where the items are at hand.
    fn select_by_position(&mut self, expr: &mut Expr) {
        let ExprKind::For {
            var,
            position: Some(position),
            source,
            body,
        } = &mut expr.kind
        else {
            return;
        };
        let ExprKind::If {
            condition,
            then,
            otherwise,
        } = &mut body.kind
        else {
            return;
        };
        let wanted = match (
            condition.arguments_of(Builtin::IntegerEq),
            condition.arguments_of(Builtin::Predicate),
        ) {
            (Some([at, wanted]), _) | (_, Some([wanted, at])) if at.is_var(*position) => wanted,
            _ => return,
        };
        let is_fixed = !wanted.uses(*var)
            && !wanted.uses(*position)
            && is_repeatable(&self.builder.types, wanted);
        let streams = self.builder.types.of(source).in_document && !source.is_trivial()
            || matches!(source.kind, ExprKind::For { .. });
        let target = self
            .target_of(source)
            .filter(|_| streams && wanted.as_literal().is_none());
        let keeps_positions =
            then.is_var(*var) || condition.arguments_of(Builtin::IntegerEq).is_some();
        if !is_fixed
            || !keeps_positions
            || !otherwise.is_empty()
            || then.uses(*position)
            || streams && target.is_none()
        {
            return;
        }
        let (wanted, span) = (wanted.clone(), condition.span);
        let items = match target {
            Some(target) => self.move_to(target, source.take()),
            None => source.take(),
        };
        let selected = self.builder.share(items, |_, items| {
            Expr::call(Builtin::Select, [items.clone(), wanted], span)
                .only_if(items.fold(FoldKind::Exists))
        });
        *expr = Expr::for_each(*var, None, selected, then.take());
    }
}

fn is_shallow(expr: &Expr, depth: usize) -> bool {
    depth > 0
        && with_stack(|| {
            expr.children()
                .into_iter()
                .all(|child| is_shallow(child, depth - 1))
        })
}

fn is_cheap_fold(kind: &FoldKind, input: &Expr) -> bool {
    input.is_trivial() && matches!(kind, FoldKind::Count | FoldKind::Exists)
}
