//! Takes from templates the parameters that they do not need.
//!
//! Each is given the focus, the ambient values and every parameter of its mode. Few read all of that,
//! and a caller that counts its items for a `last()` that nobody calls could not stream. A parameter
//! that is always given one literal becomes that literal, and any other gets the type of its arguments.

use std::collections::{HashMap, HashSet};

use crate::core::builder::Builder;
use crate::core::types::{ItemKind, Type};
use crate::core::{Expr, ExprKind, FunctionId, Query, VarId};

/// What the calls give one parameter.
#[derive(Clone)]
struct Given {
    /// If they all give this literal, or nothing.
    constant: Option<Expr>,
    known: Type,
}

impl Given {
    /// Says whether that is more than it was.
    fn add(&mut self, other: &Self) -> bool {
        let is_same = |one: &Expr, other: &Expr| match (one.as_literal(), other.as_literal()) {
            (Some(one), Some(other)) => {
                one.atomic_type() == other.atomic_type()
                    && one.text() == other.text()
                    && one.is_deep_equal(other)
            }
            (one, other) => one.is_none() && other.is_none(),
        };
        let is_lost = self
            .constant
            .take_if(|own| !other.constant.as_ref().is_some_and(|it| is_same(own, it)))
            .is_some();
        let known = self.known.or(&other.known);
        std::mem::replace(&mut self.known, known.clone()) != known || is_lost
    }
}

/// A type that says nothing of where its nodes are from, which is so only at one call.
fn at_any_call(known: Type) -> Type {
    let item = if matches!(known.item, ItemKind::Tuple(_) | ItemKind::Index(_)) {
        ItemKind::Any
    } else {
        known.item
    };
    Type {
        order: known.order,
        in_document: false,
        ..Type::new(item, known.cardinality)
    }
}

pub(super) fn trim(builder: &mut Builder, generated: &HashSet<FunctionId>) {
    blank_unreachable(builder.query);
    let functions = builder.query.functions.iter().zip(0..);
    let parameters = Vec::from_iter(functions.map(|(it, id)| {
        generated
            .contains(&FunctionId(id))
            .then(|| it.parameters.clone())
    }));
    let given = propagate(builder, &parameters);
    for root in builder.query.roots_mut() {
        root.visit_mut(|expr| {
            if let Some(constant) = expr
                .as_variable()
                .and_then(|var| given.get(&var)?.constant.as_ref())
            {
                *expr = Expr {
                    span: expr.span,
                    ..constant.clone()
                };
            }
        });
    }
    let live = live_parameters(builder.query, &parameters);
    for root in builder.query.roots_mut() {
        root.visit_mut(|expr| {
            if let ExprKind::Apply {
                function,
                arguments,
            } = &mut expr.kind
                && let Some(parameters) = &parameters[function.0 as usize]
            {
                let mut parameters = parameters.iter();
                arguments.retain(|_| parameters.next().is_some_and(|it| live.contains(it)));
            }
        });
    }
    for function in generated {
        builder.query.functions[function.0 as usize]
            .parameters
            .retain(|it| live.contains(it));
    }
    let types = given
        .into_iter()
        .filter(|it| live.contains(&it.0))
        .map(|(var, given)| (var, given.known));
    builder.query.parameter_types = types.collect();
}

/// Their numbers must stay as they are until function items have been linked.
fn blank_unreachable(query: &mut Query) {
    let (mut globals, mut functions) = (
        vec![false; query.globals.len()],
        vec![false; query.functions.len()],
    );
    let mut pending = vec![&query.body];
    while let Some(root) = pending.pop() {
        pending.extend(root.descendants().filter_map(|expr| match expr.kind {
            ExprKind::Global(id) if !std::mem::replace(&mut globals[id.0 as usize], true) => {
                Some(&query.globals[id.0 as usize].value)
            }
            ExprKind::Apply { function, .. }
                if !std::mem::replace(&mut functions[function.0 as usize], true) =>
            {
                Some(&query.functions[function.0 as usize].body)
            }
            _ => None,
        }));
    }
    for (root, is_reached) in query.roots_mut().zip(globals.into_iter().chain(functions)) {
        if !is_reached {
            _ = root.take();
        }
    }
}

fn propagate(builder: &Builder, parameters: &[Option<Vec<VarId>>]) -> HashMap<VarId, Given> {
    let all = HashSet::<_>::from_iter(parameters.iter().flatten().flatten().copied());
    let (mut pending, mut passed_on) = (Vec::new(), HashMap::<VarId, HashSet<VarId>>::new());
    for expr in builder.query.roots().flat_map(Expr::descendants) {
        let ExprKind::Apply {
            function,
            arguments,
        } = &expr.kind
        else {
            continue;
        };
        for (argument, &parameter) in arguments
            .iter()
            .zip(parameters[function.0 as usize].iter().flatten())
        {
            match argument.as_variable().filter(|it| all.contains(it)) {
                Some(source) => _ = passed_on.entry(source).or_default().insert(parameter),
                None => {
                    let constant = (argument.as_literal().is_some() || argument.is_empty())
                        .then(|| argument.clone());
                    pending.push((
                        parameter,
                        Given {
                            constant,
                            known: at_any_call(builder.types.of(argument)),
                        },
                    ));
                }
            }
        }
    }
    let mut given = HashMap::<VarId, Given>::new();
    while let Some((parameter, mut more)) = pending.pop() {
        // A dispatch has tested the item, so a template may know more of it than its caller's type says.
        let declared = at_any_call(builder.types.of_variable(parameter));
        if declared.is_single() {
            more.known = declared;
        }
        let has_grown = match given.get_mut(&parameter) {
            Some(known) => known.add(&more),
            None => given.insert(parameter, more).is_none(),
        };
        let later = passed_on
            .get(&parameter)
            .filter(|_| has_grown)
            .into_iter()
            .flatten();
        pending.extend(later.map(|it| (*it, given[&parameter].clone())));
    }
    given
}

/// The variables that are read, other than for an argument that is not.
fn live_parameters(query: &Query, parameters: &[Option<Vec<VarId>>]) -> HashSet<VarId> {
    let (mut live, mut feeds) = (Vec::new(), HashMap::<VarId, Vec<VarId>>::new());
    let mut pending = Vec::from_iter(query.roots().map(|root| (root, None)));
    while let Some((expr, argument_for)) = pending.pop() {
        match (&expr.kind, argument_for) {
            (ExprKind::Var(var), Some(parameter)) => feeds.entry(parameter).or_default().push(*var),
            (ExprKind::Var(var), None) => live.push(*var),
            (
                ExprKind::Apply {
                    function,
                    arguments,
                },
                _,
            ) if let Some(parameters) = &parameters[function.0 as usize] => {
                pending.extend(arguments.iter().zip(parameters.iter().copied().map(Some)));
            }
            _ => pending.extend(
                expr.children()
                    .into_iter()
                    .map(|child| (child, argument_for)),
            ),
        }
    }
    let mut found = HashSet::new();
    while let Some(var) = live.pop() {
        if found.insert(var) {
            live.extend(feeds.remove(&var).into_iter().flatten());
        }
    }
    found
}
