//! Expressions as values.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, AtomicType};

use super::tail_calls::store_by_appending;
use super::{Destination, End, Lowering, Op, Repr, Scalar, Value};
use crate::Span;
use crate::core::{Check, Expr, ExprKind, VarId, with_stack};
use crate::library::{self, Builtin};

impl Value {
    pub(super) fn boxed(self) -> Self {
        let span = self.span;
        Op::Boxed(self.into()).typed(Repr::Dynamic, span)
    }

    /// The same items in a representation that any instruction takes.
    fn without_rows(mut self) -> Self {
        match (&self.op, self.repr) {
            (Op::Fold(..), Repr::Rows) => self.repr = Repr::Dynamic,
            (_, Repr::Rows) => return self.boxed(),
            _ => {}
        }
        self
    }

    fn string(self, span: Span) -> Self {
        match self.repr {
            Repr::Str => self,
            _ => Op::String(self.into()).typed(Repr::Str, span),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        self.value_or_rows(expr).without_rows()
    }

    pub(super) fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Value> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn value_or_rows(&mut self, expr: &Expr) -> Value {
        with_stack(|| self.value_here(expr))
    }

    /// The value for a variable of `let`, which this binds.
    pub(super) fn bound_value(&mut self, var: VarId, value: &Expr) -> Value {
        let mut value = self.value_or_rows(value);
        if value.repr == Repr::Packed && !self.usage.may_stay_packed(var, None) {
            value = value.boxed();
        }
        self.bind(var, value.repr);
        value
    }

    pub(super) fn local(&self, var: VarId, span: Span) -> Value {
        Op::Local(var).typed(self.reprs.get(&var).copied().unwrap_or(Repr::Dynamic), span)
    }

    fn variable(&self, var: VarId, span: Span) -> Value {
        match self.program.data.by_variable.get(&var) {
            Some(&register) => {
                let repr = Repr::of_register(&self.program.register(register).kind);
                Op::Register(register).typed(repr, span)
            }
            None => self.local(var, span),
        }
    }

    /// The representation of an expression that is only a variable.
    fn repr_of_variable(&self, expr: &Expr) -> Option<Repr> {
        match expr.kind {
            ExprKind::Var(var) => Some(self.variable(var, expr.span).repr),
            _ => None,
        }
    }

    fn value_here(&mut self, expr: &Expr) -> Value {
        let span = expr.span;
        let dynamic = |op: Op| op.typed(Repr::Dynamic, span);
        match &expr.kind {
            ExprKind::Literal(value) => Op::Literal(value.clone()).typed(of_literal(value), span),
            ExprKind::Var(var) => self.variable(*var, span),
            ExprKind::Global(global) => dynamic(Op::Global(*global)),
            ExprKind::Sequence(parts) if parts.is_empty() => dynamic(Op::Empty),
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } if self.repr_of_variable(source) == Some(Repr::Texts)
                && matches!(body.kind, ExprKind::Call { .. }) =>
            {
                let var = self.bind(*var, Repr::Untyped);
                dynamic(Op::MapTexts(
                    var,
                    [self.value(source), self.value(body)].into(),
                ))
            }
            ExprKind::Sequence(_) | ExprKind::For { .. } => self.fold(&FoldKind::Items, expr, span),
            ExprKind::Let { var, value, body } => {
                let (value, body) = (self.bound_value(*var, value), self.value(body));
                let repr = body.repr.owned();
                Op::Let(*var, [value, body].into()).typed(repr, span)
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let parts = [condition, then, otherwise].map(|part| self.value(part));
                let repr = if parts[1].repr == parts[2].repr {
                    parts[1].repr
                } else {
                    Repr::Dynamic
                };
                Op::If(parts.into()).typed(repr, span)
            }
            ExprKind::Step { input, axis, test } => dynamic(Op::Step(
                self.value(input).into(),
                *axis,
                test.clone(),
                None,
            )),
            ExprKind::Fold {
                kind: FoldKind::Items,
                input,
            } => self.value_or_rows(input),
            ExprKind::Fold { kind, input } => self.fold(kind, input, span),
            ExprKind::Tuple(fields) => dynamic(Op::Tuple(self.values(fields))),
            ExprKind::Field { tuple, index } => match tuple.kind {
                ExprKind::Var(var) if let Some(&field) = self.fields.get(&(var, *index)) => {
                    self.local(field, span)
                }
                _ => dynamic(Op::Field(self.value(tuple).into(), *index)),
            },
            ExprKind::Call {
                function: Builtin::Document,
                arguments,
            } => dynamic(Op::Document(
                self.statement(&arguments[0], &Destination::Tree).into(),
            )),
            ExprKind::Call { .. } if let Some(appending) = store_by_appending(expr) => {
                self.value(&appending)
            }
            ExprKind::Call {
                function,
                arguments,
            } => self.call(*function, arguments, span),
            ExprKind::Apply {
                function,
                arguments,
            } => dynamic(match self.loops.entry(*function, arguments, span) {
                Some((first, arguments)) => {
                    Op::Apply(self.form(first, None), self.values(&arguments))
                }
                None => Op::Apply(self.form(*function, None), self.values(arguments)),
            }),
            ExprKind::Check {
                check,
                expected,
                input,
            } => {
                let repr = if *check == Check::Instance {
                    Repr::Bool
                } else {
                    Repr::Dynamic
                };
                Op::Check(*check, expected.clone(), self.value(input).into()).typed(repr, span)
            }
            ExprKind::Element(_) => {
                dynamic(Op::Tree(self.statement(expr, &Destination::Tree).into()))
            }
            ExprKind::Serialized { placement, input } => dynamic(Op::Markup(
                *placement,
                self.statement(input, &Destination::Writer).into(),
            )),
            ExprKind::Try {
                body,
                error,
                handler,
            } => {
                let error = self.bind(*error, Repr::Dynamic);
                dynamic(Op::Try(
                    error,
                    [self.value(body), self.value(handler)].into(),
                ))
            }
        }
    }

    fn fold(&mut self, kind: &FoldKind, input: &Expr, span: Span) -> Value {
        let end = match kind {
            FoldKind::First => Some(End::First),
            FoldKind::Last => Some(End::Last),
            _ => None,
        };
        let op = match (kind, end, self.repr_of_variable(input), &input.kind) {
            (_, Some(_), _, ExprKind::Step { input, axis, test }) => {
                Op::Step(self.value(input).into(), *axis, test.clone(), end)
            }
            (_, Some(end), Some(Repr::Dynamic), _) => Op::End(self.value(input).into(), end),
            (FoldKind::Exists, _, _, ExprKind::Step { .. }) => {
                Op::Exists(self.fold(&FoldKind::First, input, span).into())
            }
            (FoldKind::Join(separator), _, Some(Repr::Texts), _) => {
                Op::Join(self.value(input).into(), separator.clone())
            }
            (FoldKind::Count, _, Some(Repr::Texts), _) => Op::Count(self.value(input).into()),
            (FoldKind::Exists, _, Some(Repr::Texts | Repr::Packed | Repr::Dynamic), _) => {
                Op::Exists(self.value(input).into())
            }
            _ => {
                let into = Destination::Fold(kind.clone());
                Op::Fold(kind.clone(), self.statement(input, &into).into())
            }
        };
        op.typed(Repr::of_fold(kind), span)
    }

    fn call(&mut self, function: Builtin, arguments: &[Expr], span: Span) -> Value {
        let mut values = self.values(arguments);
        let first = values.first().map(|first| first.repr);
        match (function, first) {
            (Builtin::String, Some(_)) => return values.remove(0).string(span),
            (Builtin::Data, Some(repr)) if repr.is_atomic() => return values.remove(0),
            (Builtin::UnlessCaught, Some(repr @ (Repr::Packed | Repr::Dynamic))) => {
                return Op::UnlessCaught(values.remove(0).into()).typed(repr, span);
            }
            (Builtin::Concat, _) => {
                let parts = values.into_iter().map(|part| part.string(span));
                return Op::Concat(parts.collect()).typed(Repr::Str, span);
            }
            (Builtin::Cast, Some(Repr::Str | Repr::Untyped | Repr::Texts))
                if let [_, target, allows_empty] = arguments
                    && let Some(target) = target.as_integer().and_then(AtomicType::from_code)
                    && let Some(allows_empty) = allows_empty.as_boolean() =>
            {
                return cast_text(values.remove(0), target, allows_empty, span);
            }
            _ => {}
        }
        let repr = match function.result {
            library::Passed::Str | library::Passed::Part => Repr::Str,
            library::Passed::Bool => Repr::Bool,
            library::Passed::Int => Repr::INT,
            library::Passed::Double => Repr::One(Scalar::Double),
            _ => Repr::Dynamic,
        };
        Op::Call(function, values).typed(repr, span)
    }
}

fn of_literal(value: &Atomic) -> Repr {
    match value {
        Atomic::Boolean(_) => Repr::Bool,
        Atomic::Integer(_, AtomicType::Integer) => Repr::INT,
        Atomic::Double(double) if double.is_finite() => Repr::One(Scalar::Double),
        Atomic::String(_, AtomicType::String) => Repr::Str,
        _ => Repr::Dynamic,
    }
}

fn cast_text(text: Value, target: AtomicType, allows_empty: bool, span: Span) -> Value {
    let scalar = match target {
        AtomicType::Integer => Some(Scalar::Integer),
        AtomicType::Decimal => Some(Scalar::Decimal),
        AtomicType::Double => Some(Scalar::Double),
        _ => target.is_moment().then_some(Scalar::Moment),
    };
    match (scalar, text.repr) {
        (Some(scalar), Repr::Str | Repr::Untyped) => {
            Op::Parse(text.into(), target).typed(Repr::One(scalar), span)
        }
        (Some(scalar), _) if allows_empty => {
            Op::Parse(text.into(), target).typed(Repr::Optional(scalar), span)
        }
        _ => Op::CastText(text.into(), target, allows_empty).typed(Repr::Dynamic, span),
    }
}
