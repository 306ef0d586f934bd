//! Replaces operators that look at types at run time by ones for the types known now.
//!
//! A general comparison of a path becomes a search for a node that passes, so the path streams.
//!
//! So `$a/b = 1` is `some $v in $a/b satisfies double-eq(parse-double(string($v)), 1)`: it holds
//! one value at a time, and stops at the first that passes. This runs after joins are found, since
//! those look for the general form.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, AtomicType, Axis, ItemType, Occurrence, SequenceType};

use super::join::SHORT_LIST;
use crate::Span;
use crate::core::builder::{Builder, folded};
use crate::core::clause::Clause;
use crate::core::types::{Cardinality, Type};
use crate::core::{Check, Expr, ExprKind, with_stack};
use crate::library::{Builtin, Operands};
use crate::syntax::ast::Comparison;

const DOUBLE: SequenceType =
    SequenceType::new(ItemType::Atomic(AtomicType::Double), Occurrence::One);

pub(super) fn specialize(builder: &mut Builder, expr: &mut Expr) {
    let is_condition = expr.arguments_of(Builtin::Boolean).is_some();
    for child in expr.children_mut() {
        with_stack(|| specialize(builder, child));
    }
    let span = expr.span;
    let (function, arguments) = match &mut expr.kind {
        ExprKind::Call { arguments, .. } if is_condition => match &mut arguments[0].kind {
            // An empty operand makes a value comparison false, as it does a general one.
            ExprKind::Call {
                function,
                arguments,
            } if matches!(function.facts.comparison, Some((Operands::Value, _))) => {
                (*function, arguments)
            }
            _ => return,
        },
        ExprKind::Call {
            function,
            arguments,
        } => (*function, arguments),
        _ => return,
    };
    if let Some(specialized) =
        (Specializer { builder, span }).call(function, arguments, is_condition)
    {
        *expr = specialized;
    }
}

/// The type in which two values are compared or combined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    String,
    Integer,
    Double,
}

impl Domain {
    /// `casts_untyped` says whether untyped text beside a number is read as one.
    fn of_comparison(operands: &[Type; 2], casts_untyped: bool) -> Option<Self> {
        let is_text = |known: &Type| {
            known.is_of(AtomicType::String) || known.is_of(AtomicType::UntypedAtomic)
        };
        if operands.iter().all(is_text) {
            return Some(Self::String);
        }
        let has_text = operands.iter().any(is_text);
        Self::of_arithmetic(operands).filter(|_| casts_untyped || !has_text)
    }

    fn of_arithmetic(operands: &[Type; 2]) -> Option<Self> {
        let is_double = |known: &Type| {
            known.is_of(AtomicType::Double) || known.is_of(AtomicType::UntypedAtomic)
        };
        let is_number = |known: &Type| is_double(known) || known.is_of(AtomicType::Numeric);
        if operands
            .iter()
            .all(|known| known.is_of(AtomicType::Integer))
        {
            return Some(Self::Integer);
        }
        (operands.iter().all(is_number) && operands.iter().any(is_double)).then_some(Self::Double)
    }

    fn comparison(self, relation: Comparison) -> Builtin {
        let operands = match self {
            Self::String => Operands::String,
            Self::Integer => Operands::Integer,
            Self::Double => Operands::Double,
        };
        Builtin::comparison(operands, relation)
    }
}

struct Specializer<'s, 'q> {
    builder: &'s mut Builder<'q>,
    span: Span,
}

impl Specializer<'_, '_> {
    /// Leaves `arguments` as they are if it gives nothing.
    fn call(
        &mut self,
        function: Builtin,
        arguments: &mut [Expr],
        is_condition: bool,
    ) -> Option<Expr> {
        match (function, arguments) {
            (Builtin::Cast, [value, target, _]) => {
                self.cast(value, AtomicType::from_code(target.as_integer()?)?)
            }
            (Builtin::Number, [value]) if self.type_of(value).is_of(AtomicType::UntypedAtomic) => {
                Some(Expr::call(
                    Builtin::ParseNumber,
                    [self.builder.string(value.take())],
                    self.span,
                ))
            }
            (Builtin::DeepEqual, [value, wanted]) if wanted.as_str().is_some() => {
                let known = self.type_of(value);
                (known.is_textual() && !known.cardinality.may_be_many)
                    .then(|| self.comparison(Comparison::Equal, [value, wanted], true))?
            }
            (Builtin::Tail, [items]) => self.slice(items, 2, None),
            (Builtin::Subsequence2, [items, start]) => {
                self.slice(items, whole_number(start)?, None)
            }
            (Builtin::Subsequence3, [items, start, length]) => {
                self.slice(items, whole_number(start)?, Some(whole_number(length)?))
            }
            (_, [left, right]) => match function.facts.comparison {
                Some((Operands::General, relation)) => self
                    .comparison(relation, [left, right], true)
                    .or_else(|| self.search(function, [left, right])),
                Some((Operands::Value, relation)) => {
                    let is_boolean = is_condition
                        || self.type_of(left).is_single() && self.type_of(right).is_single();
                    is_boolean.then(|| self.comparison(relation, [left, right], false))?
                }
                _ => self.arithmetic(function, [left, right]),
            },
            _ => None,
        }
    }

    fn type_of(&self, expr: &Expr) -> Type {
        self.builder.types.of(expr)
    }

    /// One value or node, as the operand of an operator on `domain`.
    fn operand(&self, value: Expr, domain: Domain) -> Expr {
        let known = self.type_of(&value).atomized();
        match domain {
            Domain::String => self.builder.string(value),
            Domain::Double if known.is_of(AtomicType::UntypedAtomic) => {
                self.builder.string(value).passed_to(Builtin::ParseDouble)
            }
            Domain::Double => self.builder.checked(Check::Convert, &DOUBLE, value),
            Domain::Integer => value,
        }
    }

    fn apply(&self, domain: Domain, operation: Builtin, operands: [Expr; 2]) -> Expr {
        let operands = operands.map(|operand| self.operand(operand, domain));
        folded(Expr::call(operation, operands, self.span))
    }

    fn arithmetic(&self, function: Builtin, operands: [&mut Expr; 2]) -> Option<Expr> {
        let (of_integers, of_doubles) = match function {
            Builtin::Add => (Some(Builtin::IntegerAdd), Some(Builtin::DoubleAdd)),
            Builtin::Subtract => (
                Some(Builtin::IntegerSubtract),
                Some(Builtin::DoubleSubtract),
            ),
            Builtin::Multiply => (
                Some(Builtin::IntegerMultiply),
                Some(Builtin::DoubleMultiply),
            ),
            Builtin::Divide => (None, Some(Builtin::DoubleDivide)),
            Builtin::IntegerDivide => (Some(Builtin::IntegerQuotient), None),
            Builtin::Modulo => (Some(Builtin::IntegerModulo), None),
            _ => return None,
        };
        let known = [self.type_of(operands[0]), self.type_of(operands[1])];
        let domain = Domain::of_arithmetic(&known).filter(|_| known.iter().all(Type::is_single))?;
        let operation = if domain == Domain::Integer {
            of_integers
        } else {
            of_doubles
        }?;
        Some(self.apply(domain, operation, operands.map(Expr::take)))
    }

    fn cast(&self, value: &mut Expr, target: AtomicType) -> Option<Expr> {
        let known = self.type_of(value);
        let is_text = known.is_of(AtomicType::UntypedAtomic) || known.is_of(AtomicType::String);
        let parser = match target {
            _ if !known.is_single() => return None,
            AtomicType::String => return Some(self.builder.string(value.take())),
            AtomicType::Double if is_text => Builtin::ParseDouble,
            AtomicType::Integer if is_text => Builtin::ParseInteger,
            _ => return None,
        };
        Some(Expr::call(
            parser,
            [self.builder.string(value.take())],
            self.span,
        ))
    }

    fn comparison(
        &mut self,
        relation: Comparison,
        operands: [&mut Expr; 2],
        casts_untyped: bool,
    ) -> Option<Expr> {
        let mut known = [self.type_of(operands[0]), self.type_of(operands[1])];
        let domain = Domain::of_comparison(&known, casts_untyped)?;
        let list = operands.iter().position(|operand| is_short_list(operand));
        if let Some(side) = list {
            known[side].cardinality = Cardinality::ONE;
        }
        if known.iter().all(|known| known.cardinality.may_be_many) {
            return None;
        }
        // No value then compares as the empty string does.
        let is_blank_safe = relation == Comparison::Equal
            && operands
                .iter()
                .any(|operand| operand.as_str().is_some_and(|text| !text.is_empty()));
        let is_ready = |cardinality: Cardinality| {
            !cardinality.may_be_many && (is_blank_safe || !cardinality.may_be_empty)
        };
        let mut operands = operands.map(Expr::take);
        let mut order = [0, 1];
        // A path streams only in the outer loop, and anything else is best computed before that.
        order.sort_by_key(|side| {
            (
                operands[*side].is_trivial(),
                known[*side].cardinality.may_be_many,
                known[*side].cardinality.may_be_empty,
            )
        });
        let has_loop = list.is_some() || known.iter().any(|known| !is_ready(known.cardinality));
        let mut clauses = Vec::new();
        for side in order {
            let value = &mut operands[side];
            if !is_ready(known[side].cardinality) {
                clauses.push(self.each_value(value));
            } else if has_loop && !value.is_trivial() && list != Some(side) {
                let var = self.builder.variable_for("value", value);
                clauses.push(Clause::Let {
                    var,
                    value: std::mem::replace(value, Expr::var(var, value.span)),
                });
            }
        }
        let test = match list {
            Some(side) => {
                let literals = operands[side].take();
                let tests = literals.children().into_iter().map(|literal| {
                    operands[side] = literal.clone();
                    self.apply(domain, domain.comparison(relation), operands.clone())
                });
                tests.reduce(Expr::or)?
            }
            None => self.apply(domain, domain.comparison(relation), operands),
        };
        Some(if has_loop {
            any_tuple(clauses, test)
        } else {
            test
        })
    }

    /// A clause that stands one item in for `values`. It is a node where those are atomized nodes.
    fn each_value(&mut self, values: &mut Expr) -> Clause {
        let span = values.span;
        let is_nodes = values
            .arguments_of(Builtin::Data)
            .is_some_and(|inner| self.type_of(&inner[0]).is_nodes());
        let source = if is_nodes {
            values.children_mut()[0].take()
        } else {
            values.take()
        };
        if is_attribute_of_variable(&source) && !self.type_of(&source).cardinality.may_be_many {
            *values = source.clone();
            return Clause::guard(source.fold(FoldKind::Exists));
        }
        let var = self.builder.variable_over("value", &source);
        *values = Expr::var(var, span);
        Clause::each(var, source)
    }

    /// A general comparison in no known domain, of a path and a value that is at hand.
    fn search(&mut self, function: Builtin, mut operands: [&mut Expr; 2]) -> Option<Expr> {
        let is_at_hand = |operand: &Expr| {
            operand.is_trivial()
                || matches!(&operand.kind, ExprKind::Sequence(parts) if parts.iter().all(Expr::is_trivial))
        };
        let side = [0, 1].into_iter().find(|side| {
            operands[*side]
                .arguments_of(Builtin::Data)
                .is_some_and(|inner| self.is_input_path(&inner[0]))
                && is_at_hand(operands[1 - side])
        })?;
        let clause = self.each_value(operands[side]);
        *operands[side] = operands[side].take().passed_to(Builtin::Data);
        Some(any_tuple(
            vec![clause],
            Expr::call(
                function,
                operands.each_mut().map(|operand| operand.take()),
                self.span,
            ),
        ))
    }

    fn is_input_path(&self, expr: &Expr) -> bool {
        let known = self.type_of(expr);
        known.in_document && known.cardinality.may_be_many && !expr.is_trivial()
    }

    /// Some of the nodes of a path, chosen by position as they pass.
    fn slice(&mut self, items: &mut Expr, start: i64, length: Option<i64>) -> Option<Expr> {
        let is_sort =
            matches!(&items.kind, ExprKind::Fold { kind, .. } if matches!(kind, FoldKind::Sort(_)));
        if !is_sort && !self.is_input_path(items) {
            return None;
        }
        let span = self.span;
        let var = self.builder.variable_over("item", items);
        let position = self
            .builder
            .variable("position", Type::atomic(AtomicType::Integer));
        let test = |function, bound: i64| {
            Clause::guard(Expr::call(
                function,
                [Expr::var(position, span), Expr::literal(bound, span)],
                span,
            ))
        };
        let tests = [
            length.map(|length| test(Builtin::IntegerLt, start + length)),
            (start > 1).then(|| test(Builtin::IntegerGe, start)),
        ];
        let body = Expr::var(var, span).within(tests.into_iter().flatten().collect());
        Some(Expr::for_each(var, Some(position), items.take(), body))
    }
}

/// Whether `test` holds for some tuple of `clauses`.
fn any_tuple(clauses: Vec<Clause>, test: Expr) -> Expr {
    if clauses
        .iter()
        .any(|clause| matches!(clause, Clause::For { .. }))
    {
        return Expr::literal(true, test.span)
            .only_if(test)
            .within(clauses)
            .fold(FoldKind::Exists);
    }
    clauses
        .into_iter()
        .rfold(test, |test, clause| match clause {
            Clause::Where { condition, .. } => condition.and(test),
            binding => binding.around(test),
        })
}

/// Whether `expr` is a few literals, each of which is best compared on its own.
fn is_short_list(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Sequence(parts) if (2..=SHORT_LIST).contains(&parts.len()) && parts.iter().all(|part| part.as_literal().is_some()))
}

fn is_attribute_of_variable(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Step { input, axis: Axis::Attribute, .. } if input.is_trivial())
}

fn whole_number(expr: &Expr) -> Option<i64> {
    match expr.as_literal()? {
        Atomic::Double(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            Some(*number as i64)
        }
        _ => None,
    }
}
