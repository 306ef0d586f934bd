//! The implicit operations of XQuery, each left out where static types show it does nothing.
//!
//! Lowering builds them through these methods. Simplification rebuilds them in the same way once
//! inlining has made more types known.

use std::collections::HashMap;

use xsm_runtime::functions::Context;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{
    Atomic, AtomicType, Axis, ItemType, NodeTest, Occurrence, Sequence, SequenceType,
};

use super::types::{ItemKind, Order, Type, Types};
use super::{Check, Expr, ExprKind, Query, VarId};
use crate::Span;
use crate::library::{Builtin, Passed};

const ONE_STRING: SequenceType =
    SequenceType::new(ItemType::Atomic(AtomicType::String), Occurrence::One);

/// A query under construction, and the types of its variables.
pub(super) struct Builder<'q> {
    pub(super) query: &'q mut Query,
    pub(super) types: Types,
}

impl Builder<'_> {
    pub(super) fn variable(&mut self, name: &str, known: Type) -> VarId {
        let var = self.query.fresh_variable(name);
        self.types.bind(var, known);
        var
    }

    /// A variable for the whole of `value`.
    pub(super) fn variable_for(&mut self, name: &str, value: &Expr) -> VarId {
        self.variable(name, self.types.of(value))
    }

    /// A variable for each item of `source`.
    pub(super) fn variable_over(&mut self, name: &str, source: &Expr) -> VarId {
        self.variable(name, self.types.of(source).one_item())
    }

    pub(super) fn copy(&mut self, expr: &Expr) -> Expr {
        let copy = self.query.copy(expr);
        self.types.bind_all(&copy);
        copy
    }

    /// Evaluates `value` once, for a body that may clone what it is given.
    pub(super) fn share(
        &mut self,
        value: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Expr {
        if value.is_trivial() {
            return body(self, value);
        }
        let var = self.variable_for("value", &value);
        let body = body(self, Expr::var(var, value.span));
        Expr::let_in(var, value, body)
    }

    /// A tuple of `value` and nothing, or of nothing and the error that it raises.
    pub(super) fn outcome(&mut self, value: Expr) -> Expr {
        let (error, span) = (self.variable("error", Type::any().one_item()), value.span);
        let handler = Expr::tuple([Expr::empty(span), Expr::var(error, span)], span);
        Expr::tuple([value, Expr::empty(span)], span).or_catch(error, handler, span)
    }

    pub(super) fn atomized(&self, value: Expr) -> Expr {
        if self.types.of(&value).is_atomic() {
            value
        } else {
            value.passed_to(Builtin::Data)
        }
    }

    /// `fn:string(value)`
    pub(super) fn string(&self, mut value: Expr) -> Expr {
        let is_string = match &mut value.kind {
            ExprKind::Call {
                function: Builtin::Data,
                arguments,
            } if !self.may_be_array(&arguments[0]) => {
                return self.string(arguments[0].take());
            }
            // `fn:string` itself refuses more than one item.
            ExprKind::Check {
                check: Check::Convert,
                expected,
                input,
            } if expected.item == ItemType::Atomic(AtomicType::AnyAtomic)
                && expected.occurrence == Occurrence::ZeroOrOne =>
            {
                return self.string(input.take());
            }
            ExprKind::Call { function, .. } => {
                matches!(function.result, Passed::Str | Passed::Part)
                    && *function.result_type() == ONE_STRING
            }
            ExprKind::Literal(literal) => return Expr::string(&literal.text(), value.span),
            ExprKind::Fold {
                kind: FoldKind::Join(_),
                ..
            } => true,
            _ => false,
        };
        if is_string {
            value
        } else {
            value.passed_to(Builtin::String)
        }
    }

    fn may_be_array(&self, value: &Expr) -> bool {
        let known = self.types.of(value);
        !known.is_nodes() && !known.is_atomic()
    }

    /// The effective boolean value.
    pub(super) fn boolean(&self, value: Expr) -> Expr {
        let known = self.types.of(&value);
        if known.is_single() && known.is_of(AtomicType::Boolean) {
            value
        } else if value.is_empty() {
            Expr::literal(false, value.span)
        } else if known.is_nodes() {
            value.fold(FoldKind::Exists)
        } else {
            folded(value.passed_to(Builtin::Boolean))
        }
    }

    /// Whether a predicate with this value may compare the position.
    pub(super) fn may_be_number(&self, value: &Expr) -> bool {
        let known = self.types.of(value);
        !(known.is_nodes() || known.is_textual() || known.is_of(AtomicType::Boolean))
    }

    /// Whether the item at `position` passes a predicate with this value.
    pub(super) fn predicate(&self, value: Expr, position: Expr) -> Expr {
        let (known, span) = (self.types.of(&value), value.span);
        if !self.may_be_number(&value) {
            self.boolean(value)
        } else if known.is_single() && known.is_of(AtomicType::Integer) {
            Expr::call(Builtin::IntegerEq, [position, value], span)
        } else {
            Expr::call(Builtin::Predicate, [value, position], span)
        }
    }

    pub(super) fn checked(&self, check: Check, expected: &SequenceType, mut input: Expr) -> Expr {
        let span = input.span;
        if check == Check::Convert && matches!(expected.item, ItemType::Atomic(_)) {
            input = self.atomized(input);
        }
        let matches = self.types.of(&input).is_within(expected);
        match (check, input.as_literal()) {
            (Check::Instance, _) if matches && input.is_computed() => {
                return Expr::literal(true, span);
            }
            (Check::Instance, _) if input.is_computed() && self.is_other_kind(&input, expected) => {
                return Expr::literal(false, span);
            }
            (Check::Convert | Check::Require(_), _) if matches => return input,
            (Check::Convert, Some(literal)) => {
                if let Some(converted) = expected
                    .convert(literal.clone().into())
                    .ok()
                    .and_then(|value| literal_of(&value))
                {
                    return Expr::literal(converted, span);
                }
            }
            _ => {}
        }
        Expr::new(
            ExprKind::Check {
                check,
                expected: expected.clone(),
                input: input.into(),
            },
            span,
        )
    }

    /// Whether `input` is one node, and of another kind than is expected.
    fn is_other_kind(&self, input: &Expr, expected: &SequenceType) -> bool {
        let known = self.types.of(input);
        matches!((&known.item, &expected.item), (ItemKind::Node(Some(kind)), ItemType::Node(test))
            if known.is_single() && test.kind.is_some_and(|wanted| wanted != *kind))
    }

    /// A copy of `expr` that has `new` for the variable `old`.
    pub(super) fn copy_for(&mut self, expr: &Expr, old: VarId, new: VarId) -> Expr {
        let mut copy = self.query.copy(expr);
        copy.rename(&HashMap::from([(old, new)]));
        self.types.bind_all(&copy);
        copy
    }

    /// `for $item in source return body`, where `body` is given the variable.
    pub(super) fn each(
        &mut self,
        source: Expr,
        body: impl FnOnce(&mut Self, VarId) -> Expr,
    ) -> Expr {
        let var = self.variable_over("item", &source);
        let body = body(self, var);
        Expr::for_each(var, None, source, body)
    }

    /// The items of `value`, or else the error that it raises, caught.
    pub(super) fn or_caught(&mut self, value: Expr) -> Expr {
        let (error, span) = (self.variable("error", Type::any().one_item()), value.span);
        value.or_catch(error, Expr::var(error, span), span)
    }

    /// Calls a built-in, applying the function conversion rules.
    pub(super) fn call(
        &self,
        function: Builtin,
        arguments: impl Into<Vec<Expr>>,
        span: Span,
    ) -> Expr {
        let arguments = arguments
            .into()
            .into_iter()
            .enumerate()
            .map(|(index, argument)| self.argument(function, index, argument));
        folded(Expr::call(function, Vec::from_iter(arguments), span))
    }

    /// Strings, end to end.
    pub(super) fn concatenated(&self, mut parts: Vec<Expr>, span: Span) -> Expr {
        if parts.len() > 1 {
            return self.call(Builtin::Concat, parts, span);
        }
        parts.pop().unwrap_or_else(|| Expr::string("", span))
    }

    pub(super) fn fold(&self, kind: FoldKind, input: Expr, span: Span) -> Expr {
        let is_one = || !self.types.of(&input).cardinality.may_be_many;
        match kind {
            FoldKind::First | FoldKind::Last if is_one() => input,
            FoldKind::Join(_) if is_one() => self.string(input),
            _ => Expr {
                span,
                ..input.fold(kind)
            },
        }
    }

    pub(super) fn argument(&self, function: Builtin, index: usize, argument: Expr) -> Expr {
        let expected = function.parameter_type(index);
        let mut reprs = function
            .parameters
            .iter()
            .filter(|repr| **repr != Passed::Context);
        let is_concat = function == Builtin::Concat;
        if is_concat
            || reprs.nth(index) == Some(&Passed::Str)
                && expected.item == ItemType::Atomic(AtomicType::String)
        {
            let known = self.types.of(&argument).atomized();
            let empty_is_blank =
                expected.occurrence == Occurrence::ZeroOrOne || !known.cardinality.may_be_empty;
            if known.is_of(AtomicType::UntypedAtomic) && empty_is_blank {
                return self.string(argument);
            }
        }
        self.checked(Check::Convert, expected, argument)
    }

    pub(super) fn in_document_order(&self, items: Expr) -> Expr {
        let known = self.types.of(&items);
        let is_single = !known.cardinality.may_be_many;
        let has_no_node =
            known.is_atomic() || matches!(known.item, ItemKind::Map | ItemKind::Array);
        if is_single || has_no_node || known.is_nodes() && known.order >= Order::Sorted {
            items
        } else {
            items.passed_to(Builtin::DocumentOrder)
        }
    }

    pub(super) fn step(&self, mut input: Expr, axis: Axis, test: NodeTest, span: Span) -> Expr {
        match &mut input.kind {
            ExprKind::Call {
                function: Builtin::DocumentOrder,
                arguments,
            } if self.types.of(&arguments[0]).is_nodes() => {
                return arguments[0].take().step(axis, test, span);
            }
            ExprKind::Step {
                input: origin,
                axis: Axis::DescendantOrSelf,
                test: any,
            } if *any == NodeTest::default() => match axis {
                Axis::Child | Axis::Descendant => {
                    return origin.take().step(Axis::Descendant, test, span);
                }
                Axis::Attribute => any.kind = Some(xsm_runtime::value::NodeKind::Element),
                _ => {}
            },
            _ => {}
        }
        input.step(axis, test, span)
    }

    /// `fn:root(node)`
    pub(super) fn root(&self, node: Expr) -> Expr {
        let known = self.types.of(&node);
        if known.in_document
            && !self.query.reads_collection
            && known.item != ItemKind::Never
            && known.is_single()
            && node.is_trivial()
        {
            Expr::var(self.query.document, node.span)
        } else {
            node.passed_to(Builtin::Root)
        }
    }
}

/// The value of a literal, or of a list of them.
fn constant(expr: &Expr) -> Option<Sequence> {
    match &expr.kind {
        ExprKind::Sequence(parts) => parts
            .iter()
            .map(|part| part.as_literal().cloned())
            .collect(),
        _ => Some(expr.as_literal()?.clone().into()),
    }
}

/// Whether it is a pure call whose arguments are all literals.
pub(super) fn is_call_of_literals(call: &Expr) -> bool {
    matches!(&call.kind, ExprKind::Call { function, arguments }
        if !function.facts.impure && arguments.iter().all(|it| constant(it).is_some()))
}

/// The result of such a call. No file is opened while a query is compiled.
pub(super) fn evaluate(call: &Expr) -> Option<xsm_runtime::Result<Sequence>> {
    let ExprKind::Call {
        function,
        arguments,
    } = &call.kind
    else {
        return None;
    };
    let values: Option<Vec<_>> = arguments.iter().map(constant).collect();
    let values = values.filter(|_| !function.facts.impure && !function.facts.opens_file)?;
    Some(function.apply(&Context::default(), &values))
}

/// Replaces arithmetic, a comparison or a cast of literals by its result, unless it fails.
pub(super) fn folded(call: Expr) -> Expr {
    let ExprKind::Call { function, .. } = &call.kind else {
        return call;
    };
    let result = function
        .facts
        .folds
        .then(|| literal_of(&evaluate(&call)?.ok()?))
        .flatten();
    match result {
        Some(value) => Expr::literal(value, call.span),
        None => call,
    }
}

/// The value, if it is of a type that a literal can have.
fn literal_of(value: &Sequence) -> Option<Atomic> {
    let atomic = value.as_atomic().ok()?;
    let is_literal = match atomic {
        Atomic::Double(double) => double.is_finite(),
        Atomic::Boolean(_) | Atomic::Decimal(_) | Atomic::QName(_) => true,
        _ => matches!(
            atomic.atomic_type(),
            AtomicType::String | AtomicType::Integer
        ),
    };
    is_literal.then(|| atomic.clone())
}
