//! Patterns. Each is tested from its last step upward, so that mostly only tags are read.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::Within;
use super::selected::Selected;
use crate::core::lower::scope::{Focus, LoopFocus};
use crate::core::lower::{Lowerer, Result};
use crate::core::types::Type;
use crate::core::{Check, Expr, VarId, with_stack};
use crate::library::Builtin;
use crate::syntax::ast::{self, BinaryOperator, ExprKind as Syntax, KindTest, NameTest};
use crate::xslt::{Attribute, Element};
use crate::{QueryError, Span};

/// Whether it is `.` with any predicates, which matches items of any kind.
fn is_predicate_pattern(pattern: &ast::Expr) -> bool {
    match &pattern.kind {
        Syntax::Filter { base, .. } => is_predicate_pattern(base),
        kind => matches!(kind, Syntax::ContextItem),
    }
}

/// `is_first` says whether it starts its path.
fn is_path_pattern(pattern: &ast::Expr, is_first: bool) -> bool {
    use BinaryOperator::{Except, Intersect, Union};
    with_stack(|| match &pattern.kind {
        Syntax::Root | Syntax::Variable(_) => is_first,
        Syntax::Namespaces(_) => true,
        Syntax::Step { axis, .. } => crate::core::stays_within(*axis),
        Syntax::Path { left, right, .. } => {
            is_path_pattern(left, is_first) && is_path_pattern(right, false)
        }
        Syntax::Binary(Union | Intersect | Except, left, right) => {
            is_path_pattern(left, true) && is_path_pattern(right, true)
        }
        Syntax::Parenthesized(inner) => is_path_pattern(inner, true),
        Syntax::Filter { base, .. } => is_path_pattern(base, is_first),
        Syntax::Call { name, arguments } => {
            is_first
                && matches!(
                    &*name.local,
                    "doc" | "id" | "element-with-id" | "key" | "root"
                )
                && arguments
                    .iter()
                    .all(|it| matches!(it.kind, Syntax::Literal(_) | Syntax::Variable(_)))
        }
        _ => false,
    })
}

/// The operands of its outermost `|`, or else itself.
pub(super) fn alternatives(pattern: &ast::Expr) -> Vec<&ast::Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![pattern]);
    while let Some(next) = pending.pop() {
        match &next.kind {
            Syntax::Binary(BinaryOperator::Union, left, right) => pending.extend([&**right, left]),
            Syntax::Parenthesized(inner) => pending.push(inner),
            _ => found.push(next),
        }
    }
    found
}

pub(super) fn name_priority(test: &NameTest) -> f64 {
    match test {
        NameTest::Exact(_) => 0.0,
        NameTest::Any => -0.5,
        _ => -0.25,
    }
}

fn kind_priority(test: &KindTest) -> f64 {
    match test {
        KindTest::Element {
            name, type_name, ..
        }
        | KindTest::Attribute { name, type_name } => match (name, type_name) {
            (Some(_), Some(_)) => 0.25,
            (None, None) => -0.5,
            _ => 0.0,
        },
        KindTest::Document(Some(root)) => kind_priority(root),
        KindTest::Instruction(Some(_)) => 0.0,
        _ => -0.5,
    }
}

/// XSLT 3.0, 6.5.
pub(super) fn default_priority(pattern: &ast::Expr) -> f64 {
    match &pattern.kind {
        Syntax::ContextItem => -1.0,
        _ if is_predicate_pattern(pattern) => 1.0,
        Syntax::Root => -0.5,
        Syntax::Binary(_, left, _) => default_priority(left),
        Syntax::Step { predicates, .. } if !predicates.is_empty() => 0.5,
        Syntax::Step { test, .. } | Syntax::Namespaces(test) => match test {
            ast::NodeTest::Name(name) => name_priority(name),
            ast::NodeTest::Kind(kind) => kind_priority(kind),
        },
        _ => 0.5,
    }
}

/// Whether a pattern matches all that [`Lowerer::matched_by`] says that it may.
pub(super) fn is_plain(pattern: &ast::Expr) -> bool {
    match &pattern.kind {
        Syntax::Step {
            test:
                ast::NodeTest::Kind(
                    KindTest::Document(Some(_))
                    | KindTest::Element {
                        type_name: Some(_), ..
                    }
                    | KindTest::Attribute {
                        type_name: Some(_), ..
                    },
                ),
            ..
        } => false,
        Syntax::Step {
            axis: Axis::Child | Axis::Attribute,
            predicates,
            ..
        } => predicates.is_empty(),
        kind => matches!(kind, Syntax::Root | Syntax::ContextItem),
    }
}

impl Lowerer<'_> {
    pub(super) fn parse_pattern(&self, attribute: &Attribute) -> Result<ast::Expr> {
        let parsed = self.xpath(&attribute.value, attribute.span).expression();
        let pattern = parsed.map_err(|error| QueryError {
            code: error.code.replace("XPST0003", "XTSE0340"),
            ..error
        })?;
        match is_predicate_pattern(&pattern) || is_path_pattern(&pattern, true) {
            true => Ok(pattern),
            false => Err(QueryError::new(
                "XTSE0340",
                attribute.span,
                "this expression is not a pattern",
            )
            .with_help("a pattern is a path that only goes down, with any predicates")),
        }
    }

    /// The items that a pattern may match.
    pub(super) fn matched_by(&self, pattern: &ast::Expr) -> Result<Selected> {
        with_stack(|| {
            Ok(match &pattern.kind {
                _ if is_predicate_pattern(pattern) => Selected::ANY,
                Syntax::Root
                | Syntax::Step {
                    test: ast::NodeTest::Kind(KindTest::Document(_)),
                    axis: Axis::Child,
                    ..
                } => Selected::of_kind(NodeKind::Document),
                Syntax::Namespaces(_) => Selected::of_kind(NodeKind::Namespace),
                Syntax::Step { axis, test, .. } => {
                    Selected::of_step(*axis, &self.step_test(*axis, test)?.0)
                }
                Syntax::Binary(BinaryOperator::Union, left, right) => {
                    self.matched_by(left)?.or(&self.matched_by(right)?)
                }
                Syntax::Path { right: inner, .. }
                | Syntax::Binary(_, inner, _)
                | Syntax::Parenthesized(inner)
                | Syntax::Filter { base: inner, .. } => self.matched_by(inner)?,
                _ => Selected::NODES,
            })
        })
    }

    /// Whether `item`, which is among those that are `known`, matches the pattern of an element.
    pub(super) fn is_match(
        &mut self,
        element: &Element,
        pattern: &ast::Expr,
        item: VarId,
        known: &Selected,
    ) -> Result {
        let span = pattern.span;
        self.enter(&element.settings);
        let test = self.enclosed(|this| {
            this.xslt.within = Within {
                is_pattern: true,
                ..Within::default()
            };
            this.at_item(item, span, |this| {
                this.xslt.current = this.focus;
                this.passes(pattern, item, known)
            })
        })?;
        let has_predicate = |it: &Expr| {
            !matches!(it.kind, crate::core::ExprKind::Literal(_)) && it.as_node_test().is_none()
        };
        if self.is_compatible() || !has_predicate(&test) {
            return Ok(test);
        }
        // An error means only that the item does not match, unless something depends on itself.
        let error = self.core.variable("error", Type::any().one_item());
        let code = Expr::var(error, span)
            .passed_to(Builtin::ErrorCode)
            .passed_to(Builtin::String);
        let is_circular = Expr::call(
            Builtin::StringEq,
            [code, Expr::string("err:XTDE0640", span)],
            span,
        );
        let handler = Expr::choose(
            is_circular,
            Expr::var(error, span).passed_to(Builtin::Rethrow),
            Expr::literal(false, span),
        );
        Ok(test.or_catch(error, handler, span))
    }

    /// Lowers something with just this item as the focus.
    pub(super) fn at_item(
        &mut self,
        item: VarId,
        span: Span,
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let focus = LoopFocus {
            item,
            ..self.new_focus(Type::any())
        };
        let outer = std::mem::replace(&mut self.focus, Focus::Loop(focus));
        let lowered = lower(self);
        self.focus = outer;
        let numbers = [focus.position, focus.size]
            .into_iter()
            .filter(|it| self.used.contains(it));
        Ok(numbers.fold(lowered?, |body, var| {
            Expr::let_in(var, Expr::literal(1_i64, span), body)
        }))
    }

    fn passes(&mut self, pattern: &ast::Expr, item: VarId, known: &Selected) -> Result {
        let span = pattern.span;
        with_stack(|| match &pattern.kind {
            _ if is_plain(pattern) => Ok(self.matched_by(pattern)?.includes(item, known, span)),
            Syntax::Parenthesized(inner) => self.passes(inner, item, known),
            Syntax::Binary(operator, left, right) => {
                let (left, right) = (
                    self.passes(left, item, known)?,
                    self.passes(right, item, known)?,
                );
                Ok(match operator {
                    BinaryOperator::Union => left.or(right),
                    BinaryOperator::Intersect => left.and(right),
                    _ => left.and(right.negated()),
                })
            }
            _ if is_predicate_pattern(pattern) => self.at_item(item, span, |this| {
                Ok(this.expr(pattern)?.fold(FoldKind::Exists))
            }),
            Syntax::Step {
                axis: Axis::Child | Axis::Attribute,
                ..
            } => self.passes_step(pattern, item, known),
            Syntax::Path {
                left,
                descendants,
                right,
            } if matches!(
                right.kind,
                Syntax::Step {
                    axis: Axis::Child | Axis::Attribute,
                    ..
                }
            ) =>
            {
                let own = self.passes_step(right, item, known)?;
                let axis = if *descendants {
                    Axis::Ancestor
                } else {
                    Axis::Parent
                };
                let wanted = self.matched_by(left)?.and(&Selected::PARENTS);
                let test = wanted
                    .only_kind()
                    .map(|kind| wanted.test(kind))
                    .unwrap_or_default();
                let known = Selected::of_step(axis, &test);
                let above = Expr::var(item, span).step(axis, test, span);
                let var = self.core.variable_over("parent", &above);
                Ok(own.and(match self.passes(left, var, &known)? {
                    always if always.as_boolean() == Some(true) => above.fold(FoldKind::Exists),
                    condition => Expr::some(var, above, condition),
                }))
            }
            Syntax::Path {
                left,
                descendants: false,
                right,
            } if !is_rooted(pattern) => {
                let is_candidate = self.matched_by(pattern)?.includes(item, known, span);
                let above =
                    Expr::var(item, span).step(Axis::AncestorOrSelf, NodeTest::default(), span);
                let origin = self.core.variable_over("origin", &above);
                let (is_left, is_right) = (
                    self.passes(left, origin, &Selected::NODES)?,
                    self.selects(origin, right, item)?,
                );
                Ok(is_candidate.and(Expr::some(origin, above, is_left.and(is_right))))
            }
            _ => {
                let is_candidate = self.matched_by(pattern)?.includes(item, known, span);
                let axis = if is_rooted(pattern) {
                    Axis::SelfAxis
                } else {
                    Axis::AncestorOrSelf
                };
                let mut is_selected = self.is_selected_from(axis, pattern, item)?;
                if let Some(alone) = self.as_lone_namespace(pattern, item)? {
                    let parent =
                        Expr::var(item, span).step(Axis::Parent, NodeTest::default(), span);
                    let has_parent = parent.fold(FoldKind::Exists);
                    is_selected =
                        Expr::choose(has_parent, is_selected, alone.fold(FoldKind::Exists));
                }
                Ok(is_candidate.and(is_selected))
            }
        })
    }

    /// What a pattern that is one step on the namespace axis selects of a node with no parent.
    fn as_lone_namespace(&mut self, pattern: &ast::Expr, item: VarId) -> Result<Option<Expr>> {
        let span = pattern.span;
        with_stack(|| match &pattern.kind {
            Syntax::Namespaces(test) => {
                self.namespaces_among(Expr::var(item, span), test).map(Some)
            }
            Syntax::Filter { base, predicate } => (self.as_lone_namespace(base, item)?)
                .map(|base| self.filtered(base, predicate))
                .transpose(),
            _ => Ok(None),
        })
    }

    /// Whether `path` selects a node from any of those on one of its axes.
    fn is_selected_from(&mut self, axis: Axis, path: &ast::Expr, node: VarId) -> Result {
        let span = path.span;
        let origins = Expr::var(node, span).step(axis, NodeTest::default(), span);
        let origin = self.core.variable_over("origin", &origins);
        Ok(Expr::some(
            origin,
            origins,
            self.selects(origin, path, node)?,
        ))
    }

    fn selects(&mut self, origin: VarId, path: &ast::Expr, node: VarId) -> Result {
        let span = path.span;
        let nodes = self.at_item(origin, span, |this| this.expr(path))?;
        let is_node = self.core.each(nodes, |_, it| {
            Expr::var(it, span).only_if(Expr::var(it, span).passes(NodeTest::default()))
        });
        let common = self
            .core
            .call(Builtin::Intersect, [Expr::var(node, span), is_node], span);
        Ok(common.fold(FoldKind::Exists))
    }

    fn passes_step(&mut self, step: &ast::Expr, item: VarId, known: &Selected) -> Result {
        let (
            Syntax::Step {
                axis,
                test,
                predicates,
            },
            span,
        ) = (&step.kind, step.span)
        else {
            return Ok(Expr::literal(false, step.span));
        };
        let (selected, (test, further)) = (self.matched_by(step)?, self.step_test(*axis, test)?);
        let mut all = selected.includes(item, known, span);
        let node = || Expr::var(item, span);
        if let Some(expected) = &further {
            all = all.and(self.core.checked(Check::Instance, expected, node()));
        }
        // The test has been passed by the time that a predicate runs.
        let own = self.core.variable("item", selected.and(known).item_type());
        let mut conditions = Vec::new();
        for (index, predicate) in predicates.iter().enumerate() {
            let focus = LoopFocus {
                item: own,
                ..self.new_focus(Type::any())
            };
            let outer = std::mem::replace(&mut self.focus, Focus::Loop(focus));
            let value = self.expr(predicate);
            self.focus = outer;
            let value = value?;
            let is_number = self.core.may_be_number(&value);
            let counts =
                is_number || self.used.contains(&focus.position) || self.used.contains(&focus.size);
            if counts && (index > 0 || *axis == Axis::Attribute) {
                return Ok(all.and(self.is_selected_from(Axis::Parent, step, item)?));
            }
            conditions.push(match counts {
                true => self.among_siblings(value, focus, &test),
                false => self.core.boolean(value),
            });
        }
        Ok(match conditions.into_iter().reduce(Expr::and) {
            Some(conditions) => all.and(Expr::let_in(own, node(), conditions)),
            None => all,
        })
    }

    /// Whether a node passes a predicate with this value, among its siblings that pass `test`.
    fn among_siblings(&mut self, value: Expr, focus: LoopFocus, test: &NodeTest) -> Expr {
        let span = value.span;
        let siblings = |axis| Expr::var(focus.item, span).step(axis, test.clone(), span);
        let is_named = test.kind == Some(NodeKind::Element)
            && test.namespace.is_some()
            && test.local.is_some();
        if value.is_var(focus.size) || value.as_integer() == Some(1) && !is_named {
            let axis = if value.is_var(focus.size) {
                Axis::FollowingSibling
            } else {
                Axis::PrecedingSibling
            };
            return self
                .core
                .fold(
                    if axis.is_reverse() {
                        FoldKind::Last
                    } else {
                        FoldKind::First
                    },
                    siblings(axis),
                    span,
                )
                .fold(FoldKind::Exists)
                .negated();
        }
        let plus_count = |number: Expr, axis| {
            Expr::call(
                Builtin::IntegerAdd,
                [number, siblings(axis).fold(FoldKind::Count)],
                span,
            )
        };
        let position = match is_named {
            true => Expr::var(focus.item, span).passed_to(Builtin::Rank),
            false => plus_count(Expr::literal(1_i64, span), Axis::PrecedingSibling),
        };
        let size = plus_count(Expr::var(focus.position, span), Axis::FollowingSibling);
        let mut condition = self.core.predicate(value, Expr::var(focus.position, span));
        if self.used.contains(&focus.size) {
            condition = Expr::let_in(focus.size, size, condition);
        }
        Expr::let_in(focus.position, position, condition)
    }

    pub(super) fn pattern_function(&mut self, rank: usize) -> Result<(Vec<VarId>, Expr)> {
        let rule = self.xslt.rules.ranked[rank].clone();
        let item = self.core.variable("item", rule.selected.item_type());
        let element = self.xslt.rules.templates[rule.template].element;
        Ok((
            vec![item],
            self.is_match(element, &rule.pattern, item, &rule.selected)?,
        ))
    }
}

/// Whether it selects the same from any node of a tree.
fn is_rooted(pattern: &ast::Expr) -> bool {
    match &pattern.kind {
        Syntax::Path { left: first, .. } | Syntax::Filter { base: first, .. } => is_rooted(first),
        kind => matches!(
            kind,
            Syntax::Root | Syntax::Variable(_) | Syntax::Call { .. }
        ),
    }
}
