//! Turns function items into ordinary functions and calls, so that no later stage knows of them.
//!
//! Lowering has made a function of each body, with a further parameter for each value that it
//! captures. It writes an item as `closure(function(captures), name)`, where the inner call only says
//! which function is meant, and a dynamic call as a call of a *switch* that has no body yet.
//!
//! First, a call whose function is known becomes a direct call, which can be inlined and can stream.
//! Then each item that is left becomes a number with its captures, and each switch gets its cases.

mod known;
mod switch;

use std::collections::BTreeMap;

use super::builder::Builder;
use super::{Expr, ExprKind, FunctionId, drop_unused};
use crate::library::Builtin;

/// How a switch is given the arguments of a call, after the function itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Passing {
    /// So many, one by one.
    Each(usize),
    /// As an array, as for `fn:apply`.
    Array,
}

/// What lowering has made for the function items of a query.
#[derive(Clone, Default)]
pub(super) struct Closures {
    pub(super) switches: BTreeMap<Passing, FunctionId>,
    /// The function behind `fn:concat` of any arity, which takes an array.
    pub(super) variadic: Option<FunctionId>,
    /// The function from a seed to a random number generator.
    pub(super) generator: Option<FunctionId>,
}

impl Closures {
    pub(super) fn link(&self, builder: &mut Builder) {
        let has_items =
            (builder.query.roots().flat_map(Expr::descendants)).any(|it| it.as_closure().is_some());
        if has_items {
            known::call_directly(builder, self);
        }
        if has_items || !self.switches.is_empty() {
            switch::write_switches(builder, self);
            drop_unused(builder.query);
        }
    }

    fn passing_of(&self, function: FunctionId) -> Option<Passing> {
        (self.switches.iter())
            .find_map(|(passing, switch)| (*switch == function).then_some(*passing))
    }
}

impl Expr {
    /// The function and the captures, if these are the parts of an item that has no number yet.
    pub(super) fn as_closure(&self) -> Option<(FunctionId, &[Self])> {
        match &self.arguments_of(Builtin::Closure)?.first()?.kind {
            ExprKind::Apply {
                function,
                arguments,
            } => Some((*function, arguments)),
            _ => None,
        }
    }

    /// The case that a search by halves finds. `is_before` tests for a case ahead of the one with a key.
    pub(crate) fn by_halves<K>(
        mut cases: Vec<(K, Self)>,
        is_before: &impl Fn(&K) -> Self,
    ) -> Option<Self> {
        if cases.len() <= 1 {
            return cases.pop().map(|(_, case)| case);
        }
        let later = cases.split_off(cases.len() / 2);
        let condition = is_before(&later[0].0);
        Some(Self::choose(
            condition,
            Self::by_halves(cases, is_before)?,
            Self::by_halves(later, is_before)?,
        ))
    }
}
