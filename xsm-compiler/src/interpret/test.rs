//! Conditions as closures that give a plain `bool`. Boxing it, and its operands, would be most of their work.

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::functions::{accessors, strings};
use xsm_runtime::value::{Atomic, Sequence};

use super::Preparer;
use super::cell::Cell;
use super::frame::{Frame, Test};
use super::operand::Operand;
use super::value::Deep;
use crate::Span;
use crate::library::{Builtin, Operands};
use crate::syntax::ast::Comparison;
use crate::typed::{Op, Value};

/// A closure whose errors have this place, unless they have one already.
fn testing(
    span: Span,
    work: impl Fn(&mut Frame<'_>) -> Result<bool> + Send + Sync + 'static,
) -> Test {
    Arc::new(move |frame| work(frame).map_err(|error| frame.place(error, span)))
}

#[inline(always)]
fn holds<T: PartialOrd>(relation: Comparison, left: T, right: T) -> bool {
    match relation {
        Comparison::Equal => left == right,
        Comparison::NotEqual => left != right,
        Comparison::Less => left < right,
        Comparison::LessOrEqual => left <= right,
        Comparison::Greater => left > right,
        Comparison::GreaterOrEqual => left >= right,
    }
}

impl Preparer {
    /// Errors that have no place of their own get `span`.
    pub fn test(&mut self, condition: &Value, span: Span) -> Test {
        let (test, is_deep) = self.nested(|this| this.plain_test(condition));
        let Some(test) = test else {
            let value = self.operand(condition);
            return testing(span, move |frame| value.with(frame, Sequence::as_bool));
        };
        if !is_deep {
            return test;
        }
        let test = Deep::new(test);
        Arc::new(move |frame| test.run(|test| test(frame)))
    }

    fn plain_test(&mut self, condition: &Value) -> Option<Test> {
        let span = condition.span;
        Some(match &condition.op {
            &Op::Literal(Atomic::Boolean(truth)) => Arc::new(move |_| Ok(truth)),
            Op::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|it| self.test(it, span));
                Arc::new(move |frame| match condition(frame)? {
                    true => then(frame),
                    false => otherwise(frame),
                })
            }
            Op::Call(function, arguments) if let [left, right] = &arguments[..] => {
                match (*function, function.facts.comparison) {
                    (Builtin::StringEq, _) => self.of_texts(left, right, span, |a, b| {
                        Ok(a.len() == b.len() && (a.is_empty() || a == b))
                    }),
                    (Builtin::Contains, _) => self.of_texts(left, right, span, strings::contains),
                    (_, Some((operands, relation))) if let Op::Literal(bound) = &right.op => {
                        self.against_number(operands, left, relation, bound, span)?
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn of_texts(
        &mut self,
        left: &Value,
        right: &Value,
        span: Span,
        work: impl Fn(&str, &str) -> Result<bool> + Send + Sync + 'static,
    ) -> Test {
        let (left, right) = (self.operand(left), self.operand(right));
        testing(span, move |frame| {
            Operand::with_texts(&left, &right, frame, &work)
        })
    }

    fn against_number(
        &mut self,
        operands: Operands,
        value: &Value,
        relation: Comparison,
        bound: &Atomic,
        span: Span,
    ) -> Option<Test> {
        Some(match (operands, bound, &value.op) {
            (Operands::Integer, &Atomic::Integer(bound, _), op) => {
                let register = match op {
                    Op::Register(register) => Some(register.0),
                    _ => None,
                };
                let value = self.operand(value);
                testing(span, move |frame| {
                    let count = match register.map(|it| &frame.cells[it]) {
                        Some(Cell::Counter(count)) => *count,
                        _ => value.with(frame, Sequence::as_int)?,
                    };
                    Ok(holds(relation, count, bound))
                })
            }
            (Operands::Double, &Atomic::Double(bound), Op::Call(Builtin::ParseNumber, text)) => {
                let text = self.operand(text.first()?);
                testing(span, move |frame| {
                    let number = text.with_text(frame, accessors::parse_number)?;
                    Ok(holds(relation, number, bound))
                })
            }
            (Operands::Double, &Atomic::Double(bound), _) => {
                let value = self.operand(value);
                testing(span, move |frame| {
                    Ok(holds(
                        relation,
                        value.with(frame, Sequence::as_double)?,
                        bound,
                    ))
                })
            }
            _ => return None,
        })
    }
}
