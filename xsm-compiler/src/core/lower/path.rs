//! Paths, predicates and `!`.
//!
//! Core has no focus: `E[p]`, `E/F` and `E ! F` become loops, whose variables stand for `.` and
//! `position()`. `last()` needs all of `E` first, so a loop counts its items only if it is used,
//! and `[1]` and `[last()]` become folds, which keep one item. A bare axis step stays a `Step`,
//! which is in document order by definition; any other right side is sorted, unless its type shows
//! that it is already.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, ItemType, NodeKind, NodeTest, Occurrence, SequenceType};

use super::scope::LoopFocus;
use super::{Lowerer, Result, check_chain};
use crate::Span;
use crate::core::types::Type;
use crate::core::{Check, Expr};
use crate::library::Builtin;
use crate::syntax::ast::{self, ExprKind as Syntax};

/// A lowered predicate that is yet to be applied.
struct Predicate {
    focus: LoopFocus,
    /// Exactly one boolean.
    condition: Expr,
}

impl Predicate {
    /// The fold that selects the same item, for `[1]` and `[last()]`.
    fn as_fold(&self, is_reverse: bool) -> Option<FoldKind> {
        let Self { focus, condition } = self;
        let equality = condition.as_comparison();
        let operands = [Builtin::IntegerEq, Builtin::GeneralEq, Builtin::ValueEq]
            .into_iter()
            .find_map(|operator| equality.arguments_of(operator))?;
        let wanted = &operands[1 - operands
            .iter()
            .position(|operand| operand.is_var(focus.position))?];
        let is_last = wanted.is_var(focus.size);
        let kind = if is_last == is_reverse {
            FoldKind::First
        } else {
            FoldKind::Last
        };
        (is_last || wanted.as_integer() == Some(1)).then_some(kind)
    }

    /// If it selects only among the last few items, and the same of those alone, how many they are.
    fn last_few(&self, is_reverse: bool, uses_size: bool) -> Option<usize> {
        let LoopFocus { position, size, .. } = self.focus;
        let is_position = |expr: &Expr| expr.is_var(position);
        let before_last = |expr: &Expr| match expr.arguments_of(Builtin::Subtract)? {
            [last, distance] if last.is_var(size) => Some(distance.clone()),
            _ => None,
        };
        let wanted = match self.condition.as_at_most()? {
            (count, bound) if is_reverse => {
                (is_position(count) && !uses_size).then(|| bound.as_integer())??
            }
            (small, large) => {
                let distance = match (before_last(small), before_last(large)) {
                    (Some(distance), _) if is_position(large) => distance,
                    (Some(counted), _) if is_position(&counted) => large.clone(),
                    (_, Some(distance)) if is_position(small) && self.condition.is_equality() => {
                        distance
                    }
                    _ => return None,
                };
                distance.as_integer()?.checked_add(1)?
            }
        };
        usize::try_from(wanted).ok().filter(|wanted| *wanted > 0)
    }
}

fn nodes(kind: Option<NodeKind>, occurrence: Occurrence) -> SequenceType {
    SequenceType::new(ItemType::Node(NodeTest::new(kind, None, None)), occurrence)
}

impl Lowerer<'_> {
    pub(super) fn context_node(&mut self, span: Span) -> Expr {
        let item = self.context_item(span);
        self.core.checked(
            Check::Require("XPTY0020"),
            &nodes(None, Occurrence::One),
            item,
        )
    }

    /// A leading `/`.
    pub(super) fn root(&mut self, span: Span) -> Expr {
        let node = self.context_node(span);
        let document = nodes(Some(NodeKind::Document), Occurrence::One);
        self.core
            .checked(Check::Require("XPDY0050"), &document, self.core.root(node))
    }

    pub(super) fn relative_step(
        &mut self,
        axis: Axis,
        test: &ast::NodeTest,
        predicates: &[ast::Expr],
        span: Span,
    ) -> Result {
        let node = self.context_node(span);
        self.step(node, axis, test, predicates, span)
    }

    pub(super) fn path(
        &mut self,
        left: &ast::Expr,
        descendants: bool,
        right: &ast::Expr,
    ) -> Result {
        let mut input = self.expr(left)?;
        if descendants {
            input = self.core.step(
                input,
                Axis::DescendantOrSelf,
                NodeTest::default(),
                right.span,
            );
        }
        if let Syntax::Step {
            axis,
            test,
            predicates,
        } = &right.kind
        {
            check_chain(predicates.len(), "predicates", right.span)?;
            return self.step(input, *axis, test, predicates, right.span);
        }
        let input = self.origins(input);
        let (focus, body) = self.focused(self.core.types.of(&input), |this| this.expr(right))?;
        let results = self.each_item(focus, input, body);
        // A single origin may still give nodes in any order.
        Ok(self.core.in_document_order(results))
    }

    fn origins(&self, input: Expr) -> Expr {
        self.core.checked(
            Check::Require("XPTY0019"),
            &nodes(None, Occurrence::ZeroOrMore),
            input,
        )
    }

    pub(super) fn simple_map(&mut self, left: &ast::Expr, right: &ast::Expr) -> Result {
        let input = self.expr(left)?;
        let (focus, body) = self.focused(self.core.types.of(&input), |this| this.expr(right))?;
        Ok(self.each_item(focus, input, body))
    }

    pub(super) fn filter(&mut self, base: &ast::Expr, predicate: &ast::Expr) -> Result {
        let base = self.expr(base)?;
        self.filtered(base, predicate)
    }

    pub(super) fn filtered(&mut self, base: Expr, predicate: &ast::Expr) -> Result {
        let predicate = self.predicate(self.core.types.of(&base), predicate)?;
        Ok(self.apply(predicate, base, false))
    }

    fn step(
        &mut self,
        input: Expr,
        axis: Axis,
        test: &ast::NodeTest,
        written: &[ast::Expr],
        span: Span,
    ) -> Result {
        let (test, further) = match self.step_test(axis, test) {
            Ok(found) => found,
            Err(error) => self.go_past(error).map(|_| (NodeTest::default(), None))?,
        };
        if written.is_empty() && further.is_none() {
            return Ok(self.core.step(input, axis, test, span));
        }
        let origins = self.core.types.of(&input);
        let items = origins.step(axis, &test);
        let mut predicates = Vec::new();
        if let Some(expected) = further {
            let (focus, condition) = self.focused(items.clone(), |this| {
                let item = this.context_item(span);
                Ok(this.core.checked(Check::Instance, &expected, item))
            })?;
            predicates.push(Predicate { focus, condition });
        }
        for predicate in written {
            predicates.push(self.predicate(items.clone(), predicate)?);
        }
        let counts = predicates
            .iter()
            .rposition(|predicate| self.counts(predicate.focus));
        let is_reverse = axis.is_reverse();
        let selected = match counts {
            // Positions count from each origin. Later predicates can wait until those are merged.
            Some(last) if origins.cardinality.may_be_many => {
                let input = self.origins(input);
                let origin = self.core.variable_over("item", &input);
                let step = Expr::var(origin, span).step(axis, test, span);
                let body = predicates.drain(..=last).fold(step, |items, predicate| {
                    self.apply(predicate, items, is_reverse)
                });
                self.core
                    .in_document_order(Expr::for_each(origin, None, input, body))
            }
            _ => self.core.step(input, axis, test, span),
        };
        Ok(predicates.into_iter().fold(selected, |items, predicate| {
            self.apply(predicate, items, is_reverse)
        }))
    }

    /// The test of a step, and a type for what that cannot express.
    pub(super) fn step_test(
        &self,
        axis: Axis,
        test: &ast::NodeTest,
    ) -> Result<(NodeTest, Option<SequenceType>)> {
        let item = match test {
            ast::NodeTest::Name(name) => {
                let kind = if axis == Axis::Attribute {
                    NodeKind::Attribute
                } else {
                    NodeKind::Element
                };
                return Ok((self.name_test(kind, name)?, None));
            }
            ast::NodeTest::Kind(kind) => self.kind_test(kind)?,
        };
        let test = match &item {
            ItemType::Node(test) => return Ok((test.clone(), None)),
            ItemType::Annotated(test, _) => test.clone(),
            _ => NodeTest::new(Some(NodeKind::Document), None, None),
        };
        Ok((test, Some(SequenceType::new(item, Occurrence::One))))
    }

    fn predicate(&mut self, items: Type, predicate: &ast::Expr) -> Result<Predicate> {
        let (focus, condition) = self.focused(items, |this| {
            let value = this.expr(predicate)?;
            if !this.core.may_be_number(&value) {
                return Ok(this.core.boolean(value));
            }
            let position = this.context_number(|focus| focus.position, predicate.span);
            Ok(this.core.predicate(value, position))
        })?;
        Ok(Predicate { focus, condition })
    }

    /// Whether `position()` or `last()` of this focus is used.
    fn counts(&self, focus: LoopFocus) -> bool {
        self.used.contains(&focus.position) || self.used.contains(&focus.size)
    }

    /// Filters `items`. They are in document order before and after, also on a reverse axis.
    fn apply(&mut self, predicate: Predicate, mut items: Expr, is_reverse: bool) -> Expr {
        if let Some(kind) = predicate.as_fold(is_reverse) {
            let span = items.span;
            return self.core.fold(kind, items, span);
        }
        if let Some(wanted) =
            predicate.last_few(is_reverse, self.used.contains(&predicate.focus.size))
        {
            items = items.fold(FoldKind::Tail(wanted));
        }
        let Predicate { focus, condition } = predicate;
        let body = Expr::var(focus.item, items.span).only_if(condition);
        if is_reverse && self.used.contains(&focus.position) {
            self.each_item(focus, items.passed_to(Builtin::Reverse), body)
                .passed_to(Builtin::Reverse)
        } else {
            self.each_item(focus, items, body)
        }
    }

    pub(super) fn each_item(&mut self, focus: LoopFocus, items: Expr, body: Expr) -> Expr {
        let position = self
            .used
            .contains(&focus.position)
            .then_some(focus.position);
        if !self.used.contains(&focus.size) {
            return Expr::for_each(focus.item, position, items, body);
        }
        self.core.share(items, |_, items| {
            let size = items.clone().fold(FoldKind::Count);
            Expr::let_in(
                focus.size,
                size,
                Expr::for_each(focus.item, position, items, body),
            )
        })
    }
}
