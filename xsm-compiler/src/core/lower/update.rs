//! `copy ... modify`, `transform with` and the updates in them.
//!
//! An update is a value, so loops and branches carry it as they do any other. What the specification
//! forbids is checked on the syntax: an update stands only where it is the result of a `modify`.

use xsm_runtime::functions::updates::Action;
use xsm_runtime::value::{ItemType, NodeTest, Occurrence, SequenceType};

use super::names::FUNCTIONS;
use super::{Lowerer, Result};
use crate::core::clause::Clause;
use crate::core::{Check, Expr, VarId, with_stack};
use crate::library::Builtin;
use crate::syntax::ast::{self, ExprKind as Syntax, Name};
use crate::{QueryError, Span};

/// What an expression is, as the Update Facility sees it. A mix of parts is the greatest of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Category {
    /// `()` or `error()`, which may stand for either.
    Vacuous,
    Simple,
    Updating,
}

/// The operands whose results are its own.
fn results(kind: &Syntax) -> Vec<&ast::Expr> {
    match kind {
        Syntax::Sequence(parts) => parts.iter().collect(),
        Syntax::Parenthesized(result)
        | Syntax::Ordered(result)
        | Syntax::Unordered(result)
        | Syntax::Flwor { result, .. } => vec![result],
        Syntax::If {
            then, otherwise, ..
        } => vec![then, otherwise],
        Syntax::Switch { cases, default, .. } => cases
            .iter()
            .map(|it| &it.result)
            .chain([&**default])
            .collect(),
        Syntax::Typeswitch { cases, default, .. } => cases
            .iter()
            .map(|it| &it.result)
            .chain([&**default])
            .collect(),
        Syntax::Try { body, catches } => {
            catches.iter().map(|it| &it.body).chain([&**body]).collect()
        }
        Syntax::Extension { body, .. } => body.as_deref().into_iter().collect(),
        _ => Vec::new(),
    }
}

fn misplaced(span: Span, message: &str) -> QueryError {
    QueryError::new("XUST0001", span, message)
        .with_help("write `copy $copy := . modify (UPDATES) return $copy`")
}

impl Lowerer<'_> {
    /// Notes the updates that are the results of `expr`, which are the ones that may be lowered.
    fn category(&mut self, expr: &ast::Expr) -> Result<Category> {
        let parts = match &expr.kind {
            Syntax::Update { .. } => {
                self.placed_updates.insert(expr.span);
                return Ok(Category::Updating);
            }
            Syntax::Call { name, .. } if self.is_error_function(name)? => {
                return Ok(Category::Vacuous);
            }
            Syntax::Sequence(parts) if parts.is_empty() => return Ok(Category::Vacuous),
            kind => results(kind),
        };
        let categories = parts.iter().map(|part| with_stack(|| self.category(part)));
        let categories = categories.collect::<Result<Vec<_>>>()?;
        let greatest = categories.iter().copied().max().unwrap_or(Category::Simple);
        match categories.iter().position(|it| *it == Category::Simple) {
            Some(index) if greatest == Category::Updating => Err(misplaced(
                parts[index].span,
                "a value cannot stand beside an update",
            )),
            _ => Ok(greatest),
        }
    }

    fn is_error_function(&self, name: &Name) -> Result<bool> {
        let name = self.function_name(name)?;
        Ok(name.namespace == FUNCTIONS && name.local == "error")
    }

    /// The updates of a `modify` clause, for these copies.
    fn updates(&mut self, updates: &ast::Expr, copies: &[VarId]) -> Result {
        let (category, lowered) = (self.category(updates)?, self.expr(updates)?);
        if category == Category::Simple {
            return Err(QueryError::new(
                "XUST0002",
                updates.span,
                "this is a value, and an update is needed",
            )
            .with_help("use `insert node`, `delete node`, `replace node` or `rename node`"));
        }
        let copies = copies.iter().map(|copy| Expr::var(*copy, updates.span));
        let arguments = [Expr::sequence(copies, updates.span), lowered];
        Ok(Expr::call(Builtin::CheckedUpdates, arguments, updates.span))
    }

    fn copy_of(&mut self, source: &ast::Expr) -> Result {
        Ok(self.copied(source)?.passed_to(Builtin::Copy))
    }

    fn updated(&self, copy: VarId, updates: Expr, span: Span) -> Expr {
        let node = SequenceType::new(ItemType::Node(NodeTest::default()), Occurrence::One);
        let updated = Expr::call(Builtin::Updated, [Expr::var(copy, span), updates], span);
        self.core
            .checked(Check::Require("XUTY0013"), &node, updated)
    }

    pub(super) fn transform(
        &mut self,
        copies: &[(Name, ast::Expr)],
        updates: &ast::Expr,
        result: &ast::Expr,
    ) -> Result {
        let (mut clauses, mut old) = (Vec::new(), Vec::new());
        for (name, source) in copies {
            let value = self.copy_of(source)?;
            let var = self.declare(name, self.core.types.of(&value))?;
            old.push(var);
            clauses.push(Clause::Let { var, value });
        }
        let (mut updates, span) = (self.updates(updates, &old)?, updates.span);
        if copies.len() > 1 {
            let var = self.core.variable_for("updates", &updates);
            let value = std::mem::replace(&mut updates, Expr::var(var, span));
            clauses.push(Clause::Let { var, value });
        }
        for ((name, _), copy) in copies.iter().zip(old) {
            let mut value = self.updated(copy, updates.clone(), span);
            if copies.len() == 1 {
                // One expression, which `simplify` may make stream.
                value = value.within(std::mem::take(&mut clauses));
            }
            let var = self.declare(name, self.core.types.of(&value).detached())?;
            clauses.push(Clause::Let { var, value });
        }
        Ok(self.expr(result)?.within(clauses))
    }

    pub(super) fn transform_with(&mut self, source: &ast::Expr, updates: &ast::Expr) -> Result {
        let value = self.copy_of(source)?;
        let (focus, lowered) = self.focused(self.core.types.of(&value), |this| {
            let copy = this.context_item(updates.span).as_variable();
            this.updates(updates, copy.as_slice())
        })?;
        let updated = self.updated(focus.item, lowered, updates.span);
        let counts = [focus.position, focus.size].into_iter();
        let counts = counts
            .filter(|var| self.used.contains(var))
            .map(|var| Clause::Let {
                var,
                value: Expr::literal(1_i64, source.span),
            });
        Ok(Expr::let_in(focus.item, value, updated).within(counts.collect()))
    }

    pub(super) fn update(
        &mut self,
        action: Action,
        target: &ast::Expr,
        content: Option<&ast::Expr>,
        span: Span,
    ) -> Result {
        if !self.placed_updates.contains(&span) {
            return Err(misplaced(
                span,
                "an update can only be the result of a `modify` clause",
            ));
        }
        let content = match content {
            Some(content) if matches!(action, Action::Value | Action::Rename) => {
                let value = self.expr(content)?;
                self.core.atomized(value)
            }
            Some(content) => self.copied(content)?,
            None => Expr::empty(span),
        };
        let bindings = match action {
            Action::Rename => self.bindings(span),
            _ => Expr::empty(span),
        };
        let arguments = [
            Expr::literal(action as i64, span),
            self.expr(target)?,
            content,
            bindings,
        ];
        Ok(Expr::call(Builtin::Update, arguments, span))
    }
}
