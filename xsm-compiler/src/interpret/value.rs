//! Values as closures. A variable is always boxed here, but a register's text is borrowed.

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::functions::{accessors, casts, strings};
use xsm_runtime::operators::{Fold, FoldKind, Items, Rows};
use xsm_runtime::ports::{Fragment, TreeBuilder};
use xsm_runtime::support;
use xsm_runtime::value::{
    Array, AtomicType, Field, Sequence, SequenceBuilder, Str, catch, children_with_number,
    children_with_text, first_of_step, last_of_step, step,
};

use super::Preparer;
use super::frame::{Body, Compute, Frame, Function, Out, Prolog};
use super::operand::{Held, Operand, texts};
use super::peek::Peek;
use crate::Span;
use crate::core::{Check, FunctionId, Query, with_stack};
use crate::library::{Builtin, Passed};
use crate::typed::{self, End, Op, Picked, Repr, Sought, Statement, Typed, Value};

/// The stack is checked once in so many levels of an expression.
const UNCHECKED_LEVELS: usize = 8;

/// No built-in takes more strings, and few take more other arguments.
const FEW: usize = 3;

/// A closure that is far down an expression. Dropping it recurses too.
pub struct Deep<T: Send + Sync>(Option<T>);

impl<T: Send + Sync> Deep<T> {
    pub fn new(closure: T) -> Self {
        Self(Some(closure))
    }

    pub fn run<R: Default + Send>(&self, call: impl FnOnce(&T) -> Result<R> + Send) -> Result<R> {
        with_stack(|| self.0.as_ref().map_or_else(|| Ok(R::default()), call))
    }
}

impl<T: Send + Sync> Drop for Deep<T> {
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

fn all(values: &[Compute], frame: &mut Frame<'_>) -> Result<Vec<Sequence>> {
    let mut all = Vec::with_capacity(values.len());
    for value in values {
        all.push(value(frame)?);
    }
    Ok(all)
}

impl Preparer {
    pub fn prolog(&mut self, typed: &Typed, query: &Query, text: Arc<str>) -> Prolog {
        let functions = typed.functions.iter().map(|function| Function {
            variables: [&*function.parameters, &function.locals].concat(),
            parameters: function.parameters.len(),
            in_use: function.in_use,
            body: match &function.body {
                typed::Body::Value(value) => Body::Value(checking_stack(self.value(value))),
                typed::Body::Writes(_, body) => {
                    let body = Deep::new(self.put(body));
                    Body::Writes(Arc::new(move |frame, out| {
                        body.run(|body| body(frame, out))
                    }))
                }
            },
        });
        let functions = functions.collect();
        let globals = typed
            .globals
            .iter()
            .map(|it| checking_stack(self.value(it)));
        Prolog {
            text,
            modules: query.modules.clone(),
            globals: globals.collect(),
            functions,
        }
    }

    /// Prepares something one level down. Also says whether it must check the stack.
    pub fn nested<T: Send>(&mut self, prepare: impl FnOnce(&mut Self) -> T + Send) -> (T, bool) {
        self.depth += 1;
        let is_deep = self.depth.is_multiple_of(UNCHECKED_LEVELS);
        let prepared = with_stack(|| prepare(self));
        self.depth -= 1;
        (prepared, is_deep)
    }

    pub fn value(&mut self, value: &Value) -> Compute {
        match self.nested(|this| this.value_here(value)) {
            (value, true) => checking_stack(value),
            (value, false) => value,
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Vec<Compute> {
        values.iter().map(|value| self.value(value)).collect()
    }

    /// A function of one operand.
    fn unary(
        &mut self,
        input: &Value,
        span: Span,
        work: impl Fn(&Sequence) -> Result<Sequence> + Send + Sync + 'static,
    ) -> Compute {
        let input = self.operand(input);
        computing(span, move |frame| input.with(frame, &work))
    }

    fn value_here(&mut self, value: &Value) -> Compute {
        let span = value.span;
        match &value.op {
            Op::Empty => Arc::new(|_| Ok(Sequence::empty())),
            Op::Literal(value) => {
                let value = Sequence::from(value.clone());
                Arc::new(move |_| Ok(value.clone()))
            }
            &Op::Local(var) => Arc::new(move |frame| Ok(frame.locals[var.0 as usize].clone())),
            &Op::Register(register) => {
                computing(span, move |frame| frame.cells[register.0].value())
            }
            &Op::Global(global) => computing(span, move |frame| {
                let (environment, index) = (frame.environment, global.0 as usize);
                environment.globals[index]
                    .get(|| environment.prolog.globals[index](frame))
                    .cloned()
            }),
            Op::Let(var, parts) => {
                let (var, [value, body]) = (*var, parts.each_ref().map(|it| self.value(it)));
                Arc::new(move |frame| {
                    let value = value(frame)?;
                    frame.with(var, value, |frame| body(frame))
                })
            }
            Op::If(parts) => {
                let condition = self.test(&parts[0], span);
                let [then, otherwise] = [&parts[1], &parts[2]].map(|it| self.value(it));
                computing(span, move |frame| match condition(frame)? {
                    true => then(frame),
                    false => otherwise(frame),
                })
            }
            Op::Step(input, axis, test, end) => {
                let take = match end {
                    None => step,
                    Some(End::First) => first_of_step,
                    Some(End::Last) => last_of_step,
                };
                let (axis, test) = (*axis, test.clone());
                self.unary(input, span, move |nodes| take(nodes, axis, &test))
            }
            Op::Picked(input, picked) => {
                let Picked { test, key, sought } = (**picked).clone();
                self.unary(input, span, move |nodes| match &sought {
                    Sought::Texts(values) => children_with_text(nodes, &test, &key, values),
                    Sought::Numbers(values) => children_with_number(nodes, &test, &key, values),
                })
            }
            Op::Boxed(rows) if rows.repr == Repr::Rows => {
                self.unary(rows, span, |rows| Rows::of(rows)?.sequence().cloned())
            }
            Op::Boxed(input) => self.value(input),
            Op::String(input) => match texts(input) {
                Some(texts) => computing(span, move |frame| {
                    Ok(frame.cells[texts].strings().one()?.into())
                }),
                None => {
                    let computed = self.unary(input, span, |it| Ok(accessors::string(it)?.into()));
                    match Peek::of(value) {
                        // Any other may be a text that can be shared.
                        Some(peek @ (Peek::Attribute(..) | Peek::Child(..))) => {
                            Arc::new(move |frame| match peek.get(frame) {
                                Some(text) => Ok(text.into()),
                                None => computed(frame),
                            })
                        }
                        _ => computed,
                    }
                }
            },
            Op::Concat(parts) => {
                let parts = self.operands(parts);
                computing(span, move |frame| {
                    let cells = frame.cells;
                    let texts: Vec<_> =
                        (parts.iter().map(|it| it.text(frame, cells))).collect::<Result<_>>()?;
                    Ok(
                        strings::concat_strings(&Vec::from_iter(texts.iter().map(|it| &**it)))?
                            .into(),
                    )
                })
            }
            Op::Join(input, separator) => {
                let (input, separator) = (self.operand(input), separator.clone());
                computing(span, move |frame| match input.get(frame, frame.cells)? {
                    Held::Texts(texts) => Ok(texts.joined(&separator).into()),
                    held => {
                        Ok(strings::string_join_with(&held.field().sequence(), &separator)?.into())
                    }
                })
            }
            Op::Count(input) => match texts(input) {
                Some(texts) => {
                    Arc::new(move |frame| Ok((frame.cells[texts].strings().len() as i64).into()))
                }
                None => self.unary(input, span, |items| Ok((items.len() as i64).into())),
            },
            Op::Exists(input) => {
                let input = self.operand(input);
                Arc::new(move |frame| {
                    Ok((!input.get(frame, frame.cells)?.field().is_empty()).into())
                })
            }
            Op::End(input, End::First) => self.unary(input, span, |items| Ok(items.first().into())),
            Op::End(input, End::Last) => self.unary(input, span, |items| Ok(items.last().into())),
            Op::Parse(text, target) => self.cast(text, *target, true, span),
            Op::CastText(text, target, allows_empty) => {
                self.cast(text, *target, *allows_empty, span)
            }
            Op::MapTexts(var, parts) => {
                let (var, [texts, body]) = (*var, parts.each_ref().map(|it| self.value(it)));
                computing(span, move |frame| {
                    let mut results = SequenceBuilder::default();
                    for text in texts(frame)? {
                        frame.bind(var, text.into());
                        results.try_append(body(frame)?)?;
                    }
                    Ok(results.take())
                })
            }
            Op::UnlessCaught(input) => {
                self.unary(input, span, |items| items.unless_caught().cloned())
            }
            Op::Tuple(fields) => {
                let fields = self.values(fields);
                Arc::new(move |frame| Ok(Array::new(all(&fields, frame)?).into()))
            }
            &Op::Field(ref tuple, index) => self.unary(tuple, span, move |it| {
                support::field(it.as_item()?, index).cloned()
            }),
            Op::Call(function, arguments) => self.call(*function, arguments, span),
            Op::Apply(function, arguments) => {
                let (function, arguments) = (*function, self.values(arguments));
                computing(span, move |frame| apply(function, &arguments, frame, None))
            }
            Op::Check(check, expected, input) => {
                let (check, expected, input) = (*check, expected.clone(), self.value(input));
                computing(span, move |frame| match (check, input(frame)?) {
                    (Check::Instance, value) => Ok(expected.matches(&value).into()),
                    (Check::Require(code), value) => expected.require(value, code),
                    (Check::Convert, value) => expected.convert(value),
                    (Check::Declare, parts) => expected.declare(&parts),
                })
            }
            Op::Try(error, parts) => {
                let (error, [body, handler]) = (*error, parts.each_ref().map(|it| self.value(it)));
                computing(span, move |frame| {
                    body(frame).or_else(|caught| {
                        frame.bind(error, catch(caught)?);
                        handler(frame)
                    })
                })
            }
            Op::Fold(kind, input) => self.fold(kind, input, value),
            Op::Tree(input) => {
                let put = self.put(input);
                computing(span, move |frame| {
                    let mut builder = TreeBuilder::new();
                    put(frame, &mut Out::Tree(&mut builder))?;
                    builder.finish()
                })
            }
            Op::Document(input) => {
                let put = self.put(input);
                computing(span, move |frame| {
                    let mut builder = TreeBuilder::for_document();
                    put(frame, &mut Out::Tree(&mut builder))?;
                    builder.finish_document()
                })
            }
            Op::Markup(placement, input) => self.markup(*placement, input),
        }
    }

    pub fn markup(
        &mut self,
        placement: xsm_runtime::ports::Placement,
        input: &Statement,
    ) -> Compute {
        let put = self.put(input);
        computing(input.span, move |frame| {
            Fragment::written(
                placement,
                |out| put(frame, &mut Out::Writer(out)),
                |markup| Ok(Field::Markup(markup).sequence()),
            )
        })
    }

    fn cast(
        &mut self,
        text: &Value,
        target: AtomicType,
        allows_empty: bool,
        span: Span,
    ) -> Compute {
        let (text, target) = (self.operand(text), target.code());
        computing(span, move |frame| match text.get(frame, frame.cells)? {
            Held::Text(text) => casts::cast_text(text, target),
            Held::Texts(texts) => casts::cast_texts(texts, target, allows_empty),
            held => casts::cast(&held.field().sequence(), target, allows_empty),
        })
    }

    fn fold(&mut self, kind: &FoldKind, input: &Statement, result: &Value) -> Compute {
        let (kind, put, is_rows) = (kind.clone(), self.put(input), result.repr == Repr::Rows);
        if kind == FoldKind::Items {
            return computing(result.span, move |frame| {
                let mut items = Items::new();
                put(frame, &mut Out::Items(&mut items))?;
                items.finish()
            });
        }
        computing(result.span, move |frame| {
            let mut fold = kind.start();
            put(frame, &mut Out::Items(&mut *fold))?;
            if is_rows { fold.close() } else { fold.finish() }
        })
    }

    fn call(&mut self, function: Builtin, arguments: &[Value], span: Span) -> Compute {
        let (call, operands) = (function.call, self.operands(arguments));
        let is_text = Vec::from_iter(
            function
                .passed()
                .take(operands.len())
                .map(|it| it == Passed::Str),
        );
        match *is_text {
            [false] => computing(span, move |frame| {
                let context = &frame.environment.context;
                operands[0].with(frame, |only| call(context, &[], std::slice::from_ref(only)))
            }),
            [false, false] => computing(span, move |frame| {
                let arguments = [operands[0].sequence(frame)?, operands[1].sequence(frame)?];
                call(&frame.environment.context, &[], &arguments)
            }),
            [true] => computing(span, move |frame| {
                let context = &frame.environment.context;
                operands[0].with_text(frame, |text| call(context, &[text], &[]))
            }),
            [true, true] => computing(span, move |frame| {
                let context = &frame.environment.context;
                Operand::with_texts(&operands[0], &operands[1], frame, |first, second| {
                    call(context, &[first, second], &[])
                })
            }),
            // As `fn:substring` has them. The string is read last, so that it need not be copied.
            [true, false, false]
                if matches!(operands[0], Operand::Local(_) | Operand::Peeked(..)) =>
            {
                computing(span, move |frame| {
                    let context = &frame.environment.context;
                    // The string's error still comes first.
                    let others = (operands[1].sequence(frame))
                        .and_then(|second| Ok([second, operands[2].sequence(frame)?]));
                    operands[0].with_text(frame, |text| call(context, &[text], &others?))
                })
            }
            _ if operands.len() <= FEW => computing(span, move |frame| {
                let mut texts: [Str<'_>; FEW] = std::array::from_fn(|_| "".into());
                let (mut others, mut counts) = (<[Sequence; FEW]>::default(), [0; 2]);
                for (operand, &is_text) in operands.iter().zip(&is_text) {
                    match is_text {
                        true => texts[counts[1]] = operand.text(frame, frame.cells)?,
                        false => others[counts[0]] = operand.sequence(frame)?,
                    }
                    counts[usize::from(is_text)] += 1;
                }
                call(
                    &frame.environment.context,
                    &texts.each_ref().map(|it| &**it),
                    &others[..counts[0]],
                )
            }),
            _ => computing(span, move |frame| {
                let arguments = operands.iter().map(|it| Operand::sequence(it, frame));
                let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
                match is_text.contains(&true) {
                    true => function.apply(&frame.environment.context, &arguments),
                    false => call(&frame.environment.context, &[], &arguments),
                }
            }),
        }
    }
}

fn checking_stack(value: Compute) -> Compute {
    let value = Deep::new(value);
    Arc::new(move |frame| value.run(|value| value(frame)))
}

/// A function with more variables than this saves them only if it is running already.
const ALWAYS_SAVED: usize = 12;

/// `out` is for a function that writes.
pub fn apply(
    function: FunctionId,
    arguments: &[Compute],
    frame: &mut Frame<'_>,
    out: Option<&mut Out<'_>>,
) -> Result<Sequence> {
    let environment = frame.environment;
    let Function {
        variables,
        parameters,
        in_use,
        body,
    } = &environment.prolog.functions[function.0 as usize];
    let was_in_use = frame.locals[in_use.0 as usize].clone();
    let saved = if variables.len() <= ALWAYS_SAVED || !was_in_use.is_empty() {
        variables.len()
    } else {
        *parameters
    };
    let mut values = Vec::with_capacity(saved);
    for argument in arguments {
        values.push(argument(frame)?);
    }
    values.resize(saved, Sequence::empty());
    let mut swap = |locals: &mut [Sequence]| {
        for (var, value) in variables.iter().zip(&mut values) {
            std::mem::swap(&mut locals[var.0 as usize], value);
        }
    };
    swap(frame.locals);
    frame.bind(*in_use, true.into());
    let result = environment.context.call(|| match (body, out) {
        (Body::Value(body), _) => body(frame),
        (Body::Writes(body), Some(out)) => body(frame, out).map(|()| Sequence::empty()),
        (Body::Writes(_), None) => unreachable!("only a statement calls a function that writes"),
    });
    frame.bind(*in_use, was_in_use);
    swap(frame.locals);
    result
}
