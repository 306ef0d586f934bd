//! Expressions as closures that give their values.

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::operators::{Fold, FoldKind, Items};
use xsm_runtime::ports::{TreeBuilder, Writer};
use xsm_runtime::support;
use xsm_runtime::value::{Array, Axis, NodeTest, Sequence, first_of_step, last_of_step, step};

use super::frame::{Compute, Frame, Function, Out, Prolog};
use crate::Span;
use crate::core::{Check, Expr, ExprKind, FunctionId, with_stack};
use crate::library::Builtin;
use crate::machine::{Data, RegisterId, RegisterKind};

/// The stack is checked once in so many levels of an expression.
const UNCHECKED_LEVELS: usize = 8;

/// Turns expressions into closures, so that what is the same for every record is decided once.
pub struct Preparer<'a> {
    pub data: &'a Data,
    depth: usize,
}

/// An argument, which need not be copied if it is only looked at.
pub enum Operand {
    Constant(Sequence),
    Local(usize),
    Computed(Compute),
}

impl Operand {
    #[inline(always)]
    pub fn with<T>(
        &self,
        frame: &mut Frame<'_>,
        work: impl FnOnce(&Sequence) -> Result<T>,
    ) -> Result<T> {
        let computed;
        work(match self {
            Self::Constant(value) => value,
            Self::Local(var) => &frame.locals[*var],
            Self::Computed(compute) => {
                computed = compute(frame)?;
                &computed
            }
        })
    }
}

/// A closure that is far down an expression. Dropping it recurses too.
pub struct Deep<T>(Option<T>);

impl<T> Deep<T> {
    pub fn new(closure: T) -> Self {
        Self(Some(closure))
    }

    pub fn run<R: Default>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        with_stack(|| self.0.as_ref().map_or_else(|| Ok(R::default()), call))
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        with_stack(|| self.0 = None);
    }
}

/// A closure whose errors have this place, unless they have one already.
fn computing(
    span: Span,
    work: impl Fn(&mut Frame<'_>) -> Result<Sequence> + Send + Sync + 'static,
) -> Compute {
    Arc::new(move |frame| work(frame).map_err(|error| frame.place(error, span)))
}

pub fn all(values: &[Compute], frame: &mut Frame<'_>) -> Result<Vec<Sequence>> {
    let mut all = Vec::with_capacity(values.len());
    for value in values {
        all.push(value(frame)?);
    }
    Ok(all)
}

impl<'a> Preparer<'a> {
    pub fn new(data: &'a Data) -> Self {
        Self { data, depth: 0 }
    }

    pub fn prolog(&mut self, text: Arc<str>) -> Prolog {
        let query = &self.data.query;
        let functions = query.functions.iter().map(|function| {
            let locals = function.body.descendants().flat_map(Expr::binds);
            Function {
                variables: function.parameters.iter().copied().chain(locals).collect(),
                body: self.deep_value(&function.body),
            }
        });
        let functions = functions.collect();
        let globals = query.globals.iter().map(|it| self.deep_value(&it.value));
        Prolog {
            text,
            globals: globals.collect(),
            functions,
        }
    }

    /// Prepares something one level down. Also says whether it must check the stack.
    pub fn nested<T>(&mut self, prepare: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.depth += 1;
        let is_deep = self.depth.is_multiple_of(UNCHECKED_LEVELS);
        let prepared = with_stack(|| prepare(self));
        self.depth -= 1;
        (prepared, is_deep)
    }

    pub fn value(&mut self, expr: &Expr) -> Compute {
        match self.nested(|this| this.value_here(expr)) {
            (value, true) => checking_stack(value),
            (value, false) => value,
        }
    }

    fn deep_value(&mut self, expr: &Expr) -> Compute {
        checking_stack(self.value(expr))
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Compute> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub fn operand(&mut self, expr: &Expr) -> Operand {
        match &expr.kind {
            ExprKind::Literal(value) => Operand::Constant(value.clone().into()),
            ExprKind::Var(var) if self.register(expr).is_none() => Operand::Local(var.0 as usize),
            _ => Operand::Computed(self.value(expr)),
        }
    }

    fn register(&self, expr: &Expr) -> Option<RegisterId> {
        match &expr.kind {
            ExprKind::Var(var) => self.data.by_variable.get(var).copied(),
            _ => None,
        }
    }

    /// The register of untyped strings that an expression reads.
    pub fn strings(&self, expr: &Expr) -> Option<RegisterId> {
        let kind = RegisterKind::Strings { are_untyped: true };
        self.register(expr)
            .filter(|register| self.data.registers[register.0].kind == kind)
    }

    /// The register whose only string is the value of an expression.
    pub fn string(&self, expr: &Expr) -> Option<RegisterId> {
        self.strings(expr.arguments_of(Builtin::String)?.first()?)
    }

    fn value_here(&mut self, expr: &Expr) -> Compute {
        let span = expr.span;
        if let Some(register) = self.string(expr) {
            return computing(span, move |frame| {
                Ok(frame.cells[register.0].strings().one()?.into())
            });
        }
        match &expr.kind {
            ExprKind::Literal(value) => {
                let value = Sequence::from(value.clone());
                Arc::new(move |_| Ok(value.clone()))
            }
            &ExprKind::Var(var) => match self.register(expr) {
                Some(register) => computing(span, move |frame| frame.cells[register.0].value()),
                None => Arc::new(move |frame| Ok(frame.locals[var.0 as usize].clone())),
            },
            &ExprKind::Global(global) => computing(span, move |frame| {
                let (environment, index) = (frame.environment, global.0 as usize);
                environment.globals[index]
                    .get(|| environment.prolog.globals[index](frame))
                    .cloned()
            }),
            ExprKind::Sequence(parts) if parts.is_empty() => Arc::new(|_| Ok(Sequence::empty())),
            ExprKind::Sequence(_) | ExprKind::For { .. } => {
                let put = self.put(expr);
                computing(span, move |frame| {
                    let mut items = Items::new();
                    put(frame, &mut Out::Items(&mut items))?;
                    items.finish()
                })
            }
            ExprKind::Let { var, value, body } => {
                let (var, value, body) = (*var, self.value(value), self.value(body));
                Arc::new(move |frame| {
                    let value = value(frame)?;
                    frame.bind(var, value);
                    body(frame)
                })
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.value(part));
                computing(span, move |frame| match condition(frame)?.as_bool()? {
                    true => then(frame),
                    false => otherwise(frame),
                })
            }
            ExprKind::Step { input, axis, test } => self.step(step, input, *axis, test, span),
            ExprKind::Fold { kind, input } => self.fold(kind, input, span),
            ExprKind::Tuple(fields) => {
                let fields = self.values(fields);
                Arc::new(move |frame| Ok(Array::new(all(&fields, frame)?).into()))
            }
            ExprKind::Field { tuple, index } => {
                let (tuple, index) = (self.operand(tuple), *index);
                computing(span, move |frame| {
                    tuple.with(frame, |it| support::field(it.as_item()?, index).cloned())
                })
            }
            ExprKind::Call {
                function,
                arguments,
            } => self.call(function, arguments, span),
            ExprKind::Apply {
                function,
                arguments,
            } => {
                let (function, arguments) = (*function, self.values(arguments));
                computing(span, move |frame| apply(function, &arguments, frame))
            }
            ExprKind::Check {
                check,
                expected,
                input,
            } => {
                let (check, expected, input) = (*check, expected.clone(), self.value(input));
                computing(span, move |frame| match (check, input(frame)?) {
                    (Check::Instance, value) => Ok(expected.matches(&value).into()),
                    (Check::Require(code), value) => expected.require(value, code),
                    (Check::Convert, value) => expected.convert(value),
                })
            }
            ExprKind::Element(_) => {
                let put = self.put(expr);
                computing(span, move |frame| {
                    let mut builder = TreeBuilder::new();
                    put(frame, &mut Out::Tree(&mut builder))?;
                    builder.finish()
                })
            }
            ExprKind::Try {
                body,
                error,
                handler,
            } => {
                let (body, error, handler) = (self.value(body), *error, self.value(handler));
                computing(span, move |frame| {
                    body(frame).or_else(|caught| {
                        frame.bind(error, xsm_runtime::value::catch(caught)?);
                        handler(frame)
                    })
                })
            }
            ExprKind::Serialized { placement, input } => {
                let (placement, put) = (*placement, self.put(input));
                computing(span, move |frame| {
                    let mut fragment = Writer::fragment(placement);
                    put(frame, &mut Out::Writer(&mut fragment))?;
                    Ok(fragment.take_item().into())
                })
            }
        }
    }

    fn step(
        &mut self,
        take: fn(&Sequence, Axis, &NodeTest) -> Result<Sequence>,
        input: &Expr,
        axis: Axis,
        test: &NodeTest,
        span: Span,
    ) -> Compute {
        let (input, test) = (self.operand(input), test.clone());
        computing(span, move |frame| {
            input.with(frame, |nodes| take(nodes, axis, &test))
        })
    }

    fn fold(&mut self, kind: &FoldKind, input: &Expr, span: Span) -> Compute {
        match (kind, &input.kind) {
            (FoldKind::Items, _) => self.value(input),
            (FoldKind::First, ExprKind::Step { input, axis, test }) => {
                self.step(first_of_step, input, *axis, test, span)
            }
            (FoldKind::Last, ExprKind::Step { input, axis, test }) => {
                self.step(last_of_step, input, *axis, test, span)
            }
            (FoldKind::First, ExprKind::Var(_)) => self.read(input, |it| it.first().into()),
            (FoldKind::Last, ExprKind::Var(_)) => self.read(input, |it| it.last().into()),
            (FoldKind::Exists, ExprKind::Var(_)) => self.read(input, |it| (!it.is_empty()).into()),
            _ => {
                let (kind, put) = (kind.clone(), self.put(input));
                computing(span, move |frame| {
                    let mut fold = kind.start();
                    put(frame, &mut Out::Items(&mut *fold))?;
                    fold.finish()
                })
            }
        }
    }

    fn read(&mut self, input: &Expr, part: fn(&Sequence) -> Sequence) -> Compute {
        let input = self.operand(input);
        Arc::new(move |frame| input.with(frame, |value| Ok(part(value))))
    }

    fn call(&mut self, function: &Builtin, arguments: &[Expr], span: Span) -> Compute {
        let call = function.call;
        match arguments {
            [only] => {
                let only = self.operand(only);
                computing(span, move |frame| {
                    let context = &frame.environment.context;
                    only.with(frame, |only| call(context, std::slice::from_ref(only)))
                })
            }
            [first, second] => {
                let (first, second) = (self.value(first), self.value(second));
                computing(span, move |frame| {
                    call(&frame.environment.context, &[first(frame)?, second(frame)?])
                })
            }
            [first, second, third] => {
                let [first, second, third] = [first, second, third].map(|it| self.value(it));
                computing(span, move |frame| {
                    let arguments = [first(frame)?, second(frame)?, third(frame)?];
                    call(&frame.environment.context, &arguments)
                })
            }
            _ => {
                let arguments = self.values(arguments);
                computing(span, move |frame| {
                    call(&frame.environment.context, &all(&arguments, frame)?)
                })
            }
        }
    }
}

fn checking_stack(value: Compute) -> Compute {
    let value = Deep::new(value);
    Arc::new(move |frame| value.run(|value| value(frame)))
}

fn apply(function: FunctionId, arguments: &[Compute], frame: &mut Frame<'_>) -> Result<Sequence> {
    let environment = frame.environment;
    let Function { variables, body } = &environment.prolog.functions[function.0 as usize];
    let mut values = all(arguments, frame)?;
    values.resize(variables.len(), Sequence::empty());
    let mut swap = |locals: &mut [Sequence]| {
        for (var, value) in variables.iter().zip(&mut values) {
            std::mem::swap(&mut locals[var.0 as usize], value);
        }
    };
    swap(frame.locals);
    let result = environment.context.call(|| body(frame));
    swap(frame.locals);
    result
}
