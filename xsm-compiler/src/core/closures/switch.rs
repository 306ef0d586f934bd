//! Numbers the function items that exist at run time, and writes the switches that call them.

use std::collections::{BTreeMap, HashSet};

use xsm_runtime::value::{Function, ItemType};

use super::{Closures, Passing};
use crate::Span;
use crate::core::builder::Builder;
use crate::core::lower::raise;
use crate::core::types::Type;
use crate::core::{Check, Expr, ExprKind, FunctionId, Query};
use crate::library::Builtin;

/// The items that the body can come to make.
#[derive(Default)]
struct Items {
    /// How many values each captures.
    captures: BTreeMap<FunctionId, usize>,
    may_coerce: bool,
}

impl Items {
    fn of(query: &Query) -> Self {
        let (mut items, mut pending) = (Self::default(), vec![&query.body]);
        let (mut globals, mut functions) = (HashSet::new(), HashSet::new());
        while let Some(root) = pending.pop() {
            for expr in root.descendants() {
                items
                    .captures
                    .extend(expr.as_closure().map(|(function, it)| (function, it.len())));
                match &expr.kind {
                    ExprKind::Global(id) if globals.insert(*id) => {
                        pending.push(&query.globals[id.0 as usize].value)
                    }
                    ExprKind::Apply { function, .. } if functions.insert(*function) => {
                        pending.push(&query.functions[function.0 as usize].body);
                    }
                    ExprKind::Check {
                        check: Check::Convert,
                        expected,
                        ..
                    } => {
                        items.may_coerce |= matches!(expected.item, ItemType::Signature(_));
                    }
                    _ => {}
                }
            }
        }
        items
    }
}

pub(super) fn write_switches(builder: &mut Builder, closures: &Closures) {
    let items = Items::of(builder.query);
    let is_plain = items.captures.is_empty() && !items.may_coerce;
    let mut roots = Vec::from_iter(builder.query.roots_mut().map(Expr::take));
    for root in &mut roots {
        root.visit_mut(|expr| {
            let span = expr.span;
            if let Some((function, captures)) = expr.as_closure() {
                let number = Expr::literal(i64::from(function.0), span);
                let parts = [number, expr.children()[1].clone()]
                    .into_iter()
                    .chain(captures.to_vec());
                *expr = Expr::call(Builtin::Closure, Vec::from_iter(parts), span);
            } else if let ExprKind::Apply {
                function,
                arguments,
            } = &mut expr.kind
                && is_plain
                && closures.passing_of(*function) == Some(Passing::Each(1))
            {
                *expr = builder.call(Builtin::CallWithKey, std::mem::take(arguments), span);
            }
        });
    }
    for (place, root) in builder.query.roots_mut().zip(roots) {
        *place = root;
    }
    for (&passing, &id) in &closures.switches {
        let count = match passing {
            Passing::Each(count) => count,
            Passing::Array => 1,
        };
        let parameters =
            Vec::from_iter((0..=count).map(|_| builder.variable("argument", Type::any())));
        let span = Span::SHARED;
        let switch = Switch {
            id,
            passing,
            item: Expr::var(parameters[0], span),
            given: Vec::from_iter(parameters[1..].iter().map(|var| Expr::var(*var, span))),
            span,
        };
        let body = switch.body(builder, &items, closures.variadic);
        let function = &mut builder.query.functions[id.0 as usize];
        (function.parameters, function.body) = (parameters, body);
    }
}

struct Switch {
    id: FunctionId,
    passing: Passing,
    item: Expr,
    given: Vec<Expr>,
    span: Span,
}

impl Switch {
    fn body(&self, builder: &mut Builder, items: &Items, variadic: Option<FunctionId>) -> Expr {
        let mut cases = Vec::new();
        if let Some(key) = self.arguments(1) {
            let arguments = [vec![self.item.clone()], key].concat();
            cases.push((
                Function::CONTAINER,
                builder.call(Builtin::CallWithKey, arguments, self.span),
            ));
        }
        if items.may_coerce {
            cases.push((Function::COERCED, self.coerced()));
        }
        for (&function, &captures) in &items.captures {
            let arguments = match self.passing {
                Passing::Array if variadic == Some(function) => Some(self.given.clone()),
                _ if variadic == Some(function) => Some(vec![Expr::call(
                    Builtin::SquareArray,
                    self.given.clone(),
                    self.span,
                )]),
                _ => self.arguments(
                    builder.query.functions[function.0 as usize]
                        .parameters
                        .len()
                        - captures,
                ),
            };
            if let Some(mut arguments) = arguments {
                arguments.extend((0..captures).map(|index| self.capture(index)));
                cases.push((
                    function.0.into(),
                    Expr::apply(function, arguments, self.span),
                ));
            }
        }
        let number = match self.passing {
            Passing::Each(count) => self.on_item(Builtin::FunctionNumber, [self.integer(count)]),
            Passing::Array => self.on_item(Builtin::AppliedNumber, [self.given[0].clone()]),
        };
        builder.share(number, |_, number| {
            let is_before = |key: &i64| {
                Expr::call(
                    Builtin::IntegerLt,
                    [number.clone(), Expr::literal(*key, self.span)],
                    self.span,
                )
            };
            // Finding the number checks the call, so it must be read even if there is one case.
            while cases.len() < 2 {
                cases.push((
                    i64::MAX,
                    raise("XPTY0004", "no function takes these arguments", self.span),
                ));
            }
            Expr::by_halves(cases, &is_before).unwrap_or(number)
        })
    }

    /// The arguments for a function of this arity, if the switch can call one.
    fn arguments(&self, arity: usize) -> Option<Vec<Expr>> {
        let member = |position| {
            Expr::call(
                Builtin::ArrayGet,
                [self.given[0].clone(), self.integer(position)],
                self.span,
            )
        };
        match self.passing {
            Passing::Each(count) => (count == arity).then(|| self.given.clone()),
            Passing::Array => Some((1..=arity).map(member).collect()),
        }
    }

    /// Converts the arguments, calls the function within, and converts its result.
    fn coerced(&self) -> Expr {
        let converted = self
            .given
            .iter()
            .cloned()
            .enumerate()
            .map(|(index, value)| match self.passing {
                Passing::Each(_) => self.on_item(Builtin::AsArgument, [self.integer(index), value]),
                Passing::Array => self.on_item(Builtin::AsArguments, [value]),
            });
        let arguments = std::iter::once(self.capture(0)).chain(converted);
        self.on_item(
            Builtin::AsResult,
            [Expr::apply(self.id, arguments.collect(), self.span)],
        )
    }

    fn capture(&self, index: usize) -> Expr {
        self.on_item(Builtin::Capture, [self.integer(index)])
    }

    fn on_item(&self, function: Builtin, others: impl IntoIterator<Item = Expr>) -> Expr {
        let arguments = std::iter::once(self.item.clone()).chain(others);
        Expr::call(function, Vec::from_iter(arguments), self.span)
    }

    fn integer(&self, value: usize) -> Expr {
        Expr::literal(value as i64, self.span)
    }
}
