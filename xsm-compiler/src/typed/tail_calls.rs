//! Turns tail calls into loops.
//!
//! Functions that tail-call one another become one function, whose loop keeps the arguments in slots:
//!
//! ```text
//! let $state := slots((), member, arguments)
//! return if (exists(for $round in rounds() return BODY)) then read-slot($state, 0) else out-of-rounds()
//! ```
//!
//! In `BODY` a tail call stores its arguments, and any other result is appended to slot 0 and ends
//! the loop. What comes before a call in `(items, call)` is appended too, so that is a tail call.
//!
//! This comes after planning, since a slot would hide what each parameter demands of the input.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

use crate::Span;
use crate::core::groups;
use crate::core::types::Types;
use crate::core::{Check, Expr, ExprKind, Function, FunctionId, Query, VarId, with_stack};
use crate::library::Builtin;

/// The functions of a query that have become loops.
#[derive(Default)]
pub(super) struct Loops {
    /// What replaces each. Of a group, the first has the loop, and the others are left empty.
    pub functions: HashMap<FunctionId, Function>,
    /// For a member of a group: the function that has the loop, and the member's number.
    members: HashMap<FunctionId, (FunctionId, usize)>,
}

impl Loops {
    /// `variables` counts those in use, and is raised for the new ones.
    pub fn of(query: &Query, variables: &mut u32) -> Self {
        let mut loops = Self::default();
        if query.functions.is_empty() {
            return loops;
        }
        let tails = Tails {
            query,
            types: Types::of_query(query),
        };
        let callees = query.functions.iter().map(|function| {
            let callees = tails.callees(&function.body, &[]);
            callees.into_iter().map(|callee| callee.0 as usize)
        });
        for group in groups::in_dependency_order(callees) {
            if group.is_cycle {
                let mut members =
                    Vec::from_iter(group.members.iter().map(|it| FunctionId(*it as u32)));
                members.sort();
                loops.add(&tails, &members, variables);
            }
        }
        loops
    }

    fn add(&mut self, tails: &Tails<'_>, members: &[FunctionId], variables: &mut u32) {
        let mut fresh = || {
            *variables += 1;
            VarId(*variables - 1)
        };
        let group = Group {
            tails,
            members,
            state: fresh(),
            span: tails.function(members[0]).body.span,
        };
        let widest = members
            .iter()
            .map(|it| tails.function(*it).parameters.len())
            .max();
        let parameters =
            Vec::from_iter((1..group.first_argument() + widest.unwrap_or(0)).map(|_| fresh()));
        let mut body = Some((group.whole(&parameters, fresh(), fresh()), parameters));
        for (number, &member) in members.iter().enumerate() {
            let (body, parameters) = body
                .take()
                .unwrap_or_else(|| (Expr::empty(group.span), Vec::new()));
            let name = tails.function(member).name.clone();
            self.functions.insert(
                member,
                Function {
                    name,
                    parameters,
                    body,
                },
            );
            self.members
                .extend((members.len() > 1).then_some((member, (members[0], number))));
        }
    }

    /// The function and the arguments for a call of a member of a group.
    pub fn entry(
        &self,
        function: FunctionId,
        arguments: &[Expr],
        span: Span,
    ) -> Option<(FunctionId, Vec<Expr>)> {
        let &(first, number) = self.members.get(&function)?;
        let mut all = [&[Expr::literal(number as i64, span)], arguments].concat();
        all.resize(self.functions[&first].parameters.len(), Expr::empty(span));
        Some((first, all))
    }
}

/// The operand and the type of its result, if this only checks or converts that operand.
fn as_conversion(expr: &Expr) -> Option<(&Expr, SequenceType)> {
    match (&expr.kind, expr.arguments_of(Builtin::Data)) {
        (
            ExprKind::Check {
                check: Check::Convert | Check::Require(_),
                expected,
                input,
            },
            _,
        ) => Some((input, expected.clone())),
        (_, Some([input])) => Some((
            input,
            SequenceType::new(
                ItemType::Atomic(AtomicType::AnyAtomic),
                Occurrence::ZeroOrMore,
            ),
        )),
        _ => None,
    }
}

/// Whether these conversions can be made on each part of a sequence by itself.
fn are_by_item(conversions: &[&Expr]) -> bool {
    (conversions.iter().filter_map(|it| as_conversion(it)))
        .all(|it| it.1.occurrence == Occurrence::ZeroOrMore)
}

/// `value` within the conversions, of which the first is outermost.
fn converted(value: Expr, conversions: &[&Expr]) -> Expr {
    (conversions.iter()).rfold(value, |value, conversion| {
        conversion.with_children(vec![value])
    })
}

/// The expressions whose items are those of `expr`, each with the conversions around it.
fn results<'e>(expr: &'e Expr, conversions: &[&'e Expr]) -> Vec<(&'e Expr, Vec<&'e Expr>)> {
    let (mut found, mut pending) = (Vec::new(), vec![(expr, conversions.to_vec())]);
    while let Some((next, mut conversions)) = pending.pop() {
        if let ExprKind::Let { .. } | ExprKind::If { .. } = next.kind {
            pending.extend(
                next.children()
                    .into_iter()
                    .skip(1)
                    .map(|it| (it, conversions.clone())),
            );
        } else if let Some((input, _)) = as_conversion(next) {
            conversions.push(next);
            pending.push((input, conversions));
        } else {
            found.push((next, conversions));
        }
    }
    found
}

/// `expr` with something else for each of its [`results`], which is left to make the conversions.
fn with_results(
    expr: &Expr,
    conversions: &[&Expr],
    change: &(impl Fn(&Expr, &[&Expr]) -> Expr + Sync),
) -> Expr {
    with_stack(|| {
        if let ExprKind::Let { .. } | ExprKind::If { .. } = expr.kind {
            let children = expr.children();
            let rest = children[1..]
                .iter()
                .map(|it| with_results(it, conversions, change));
            return expr.with_children(std::iter::once(children[0].clone()).chain(rest).collect());
        }
        match as_conversion(expr) {
            Some((input, _)) => with_results(input, &[conversions, &[expr]].concat(), change),
            None => change(expr, conversions),
        }
    })
}

/// A store of `($earlier, more)` as a store and an append, so that the earlier items are not copied.
pub(super) fn store_by_appending(store: &Expr) -> Option<Expr> {
    fn split<'e>(result: &'e Expr, conversions: &[&Expr]) -> Option<(&'e Expr, &'e [Expr])> {
        let ExprKind::Sequence(parts) = &result.kind else {
            return None;
        };
        let is_named = |first: &Expr| {
            results(first, &[])
                .iter()
                .all(|it| it.0.as_variable().is_some())
        };
        parts
            .split_first()
            .filter(|(first, _)| is_named(first) && are_by_item(conversions))
    }
    let [state, index, value] = store.arguments_of(Builtin::StoreSlot)? else {
        return None;
    };
    let appends = results(value, &[])
        .iter()
        .any(|(result, conversions)| split(result, conversions).is_some());
    appends.then(|| {
        with_results(value, &[], &|result, conversions| {
            let span = result.span;
            let call = |function, value| {
                Expr::call(
                    function,
                    [state.clone(), index.clone(), converted(value, conversions)],
                    span,
                )
            };
            let Some((first, more)) = split(result, conversions) else {
                return call(Builtin::StoreSlot, result.clone());
            };
            let more = Expr::sequence(more.iter().cloned(), span);
            Expr::sequence(
                [
                    call(Builtin::StoreSlot, first.clone()),
                    call(Builtin::AppendToSlot, more),
                ],
                span,
            )
        })
    })
}

/// Finds the calls after which a function has nothing left to do.
struct Tails<'a> {
    query: &'a Query,
    types: Types,
}

impl Tails<'_> {
    fn function(&self, id: FunctionId) -> &Function {
        &self.query.functions[id.0 as usize]
    }

    fn callees(&self, expr: &Expr, conversions: &[&Expr]) -> Vec<FunctionId> {
        let mut callees = Vec::new();
        for (result, conversions) in results(expr, conversions) {
            match &result.kind {
                ExprKind::Apply { function, .. }
                    if self.needs_none(result, *function, &conversions) =>
                {
                    callees.push(*function)
                }
                ExprKind::Sequence(parts)
                    if let [_, .., last] = &**parts
                        && are_by_item(&conversions) =>
                {
                    callees.extend(with_stack(|| self.callees(last, &conversions)));
                }
                _ => {}
            }
        }
        callees
    }

    /// Whether the conversions would leave the result of a call as it is.
    fn needs_none(&self, call: &Expr, function: FunctionId, conversions: &[&Expr]) -> bool {
        let mut body = &self.function(function).body;
        while let ExprKind::Let { body: inner, .. } = &body.kind {
            body = inner;
        }
        let own = as_conversion(body).map(|it| it.1);
        conversions
            .iter()
            .filter_map(|it| as_conversion(it))
            .all(|(_, wanted)| {
                let coerces = matches!(wanted.item, ItemType::Signature(_));
                own.as_ref()
                    .is_some_and(|own| *own == wanted || !coerces && own.is_subtype_of(&wanted))
                    || self.types.of(call).is_within(&wanted)
            })
    }
}

/// Writes the loop of some functions.
struct Group<'a> {
    tails: &'a Tails<'a>,
    members: &'a [FunctionId],
    state: VarId,
    span: Span,
}

impl Group<'_> {
    const RESULTS: usize = 0;
    const MEMBER: usize = 1;

    fn first_argument(&self) -> usize {
        Self::MEMBER + usize::from(self.members.len() > 1)
    }

    fn on_slot(&self, function: Builtin, index: usize, value: Option<Expr>) -> Expr {
        let slot = [
            Expr::var(self.state, self.span),
            Expr::literal(index as i64, self.span),
        ];
        Expr::call(
            function,
            Vec::from_iter(slot.into_iter().chain(value)),
            self.span,
        )
    }

    fn whole(&self, parameters: &[VarId], round: VarId, member: VarId) -> Expr {
        let span = self.span;
        let cases = (0..self.members.len()).map(|number| (number as i64, self.round_of(number)));
        let is_before = |number: &i64| {
            Expr::call(
                Builtin::IntegerLt,
                [Expr::var(member, span), Expr::literal(*number, span)],
                span,
            )
        };
        let mut body =
            Expr::by_halves(cases.collect(), &is_before).unwrap_or_else(|| Expr::empty(span));
        if self.members.len() > 1 {
            body = Expr::let_in(
                member,
                self.on_slot(Builtin::ReadSlot, Self::MEMBER, None),
                body,
            );
        }
        let call = |function| Expr::call(function, [], span);
        let rounds = Expr::for_each(
            round,
            None,
            call(Builtin::Rounds),
            Expr::sequence([call(Builtin::GoOn), body], span),
        );
        let results = self.on_slot(Builtin::ReadSlot, Self::RESULTS, None);
        let first = std::iter::once(Expr::empty(span))
            .chain(parameters.iter().map(|var| Expr::var(*var, span)));
        Expr::let_in(
            self.state,
            Expr::call(Builtin::Slots, Vec::from_iter(first), span),
            Expr::choose(
                rounds.fold(FoldKind::Exists),
                results,
                call(Builtin::OutOfRounds),
            ),
        )
    }

    fn round_of(&self, number: usize) -> Expr {
        let function = self.tails.function(self.members[number]);
        let body = self.steps(number, &function.body, &[]);
        (function.parameters.iter().enumerate()).rfold(body, |body, (index, var)| {
            Expr::let_in(
                *var,
                self.on_slot(Builtin::ReadSlot, self.first_argument() + index, None),
                body,
            )
        })
    }

    /// Gives an item if the loop is to end.
    fn steps(&self, caller: usize, expr: &Expr, conversions: &[&Expr]) -> Expr {
        with_results(expr, conversions, &|result, conversions| {
            let give = |items| {
                self.on_slot(
                    Builtin::AppendToSlot,
                    Self::RESULTS,
                    Some(converted(items, conversions)),
                )
            };
            let callees = self.tails.callees(result, conversions);
            let callee = callees
                .iter()
                .find_map(|it| self.members.binary_search(it).ok());
            let steps = match (&result.kind, callee) {
                (ExprKind::Apply { arguments, .. }, Some(callee)) => {
                    self.jump(caller, callee, arguments)
                }
                (ExprKind::Sequence(parts), Some(_)) if let [before @ .., last] = &**parts => {
                    vec![
                        give(Expr::sequence(before.iter().cloned(), result.span)),
                        self.steps(caller, last, conversions),
                    ]
                }
                _ => vec![give(result.clone()), Expr::literal(true, result.span)],
            };
            Expr::sequence(steps, result.span)
        })
    }

    fn jump(&self, caller: usize, callee: usize, arguments: &[Expr]) -> Vec<Expr> {
        let current = &self.tails.function(self.members[caller]).parameters;
        let changed = arguments
            .iter()
            .enumerate()
            .filter(|(index, it)| !current.get(*index).is_some_and(|var| it.is_var(*var)));
        let member =
            (callee != caller).then(|| (Self::MEMBER, Expr::literal(callee as i64, self.span)));
        let stores = changed
            .map(|(index, it)| (self.first_argument() + index, it.clone()))
            .chain(member);
        stores
            .map(|(index, value)| self.on_slot(Builtin::StoreSlot, index, Some(value)))
            .collect()
    }
}
