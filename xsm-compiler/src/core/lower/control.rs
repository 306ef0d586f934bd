//! Quantifiers, `switch`, `typeswitch` and `try`.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{NodeKind, QName};

use super::names::ERRORS;
use super::{Lowerer, Result};
use crate::Span;
use crate::core::clause::Clause;
use crate::core::types::Type;
use crate::core::{Check, Expr, VarId};
use crate::library::Builtin;
use crate::syntax::ast::{self, Catch, Name, NameTest, SwitchCase, TypeCase, Variable};

/// The variables of a `catch`, and the built-in that gives each. The others are empty.
const ERROR_VARIABLES: [(&str, Option<Builtin>); 7] = [
    ("code", Some(Builtin::ErrorCode)),
    ("description", Some(Builtin::ErrorDescription)),
    ("value", Some(Builtin::ErrorValue)),
    ("line-number", Some(Builtin::ErrorLine)),
    ("column-number", Some(Builtin::ErrorColumn)),
    ("module", Some(Builtin::ErrorModule)),
    ("additional", None),
];

/// Whether any of the conditions holds, testing them in order. The result is a shallow tree.
pub(super) fn any_of(mut conditions: Vec<Expr>, span: Span) -> Expr {
    if conditions.len() <= 1 {
        return conditions
            .pop()
            .unwrap_or_else(|| Expr::literal(false, span));
    }
    let later = conditions.split_off(conditions.len() / 2);
    any_of(conditions, span).or(any_of(later, span))
}

/// The result of the first branch whose condition holds.
pub(super) fn first_match(branches: Vec<(Expr, Expr)>, default: Expr) -> Expr {
    branches
        .into_iter()
        .rfold(default, |otherwise, (condition, then)| {
            Expr::choose(condition, then, otherwise)
        })
}

impl Lowerer<'_> {
    pub(super) fn quantified(
        &mut self,
        every: bool,
        bindings: &[(Variable, ast::Expr)],
        test: &ast::Expr,
    ) -> Result {
        let mut clauses = Vec::new();
        for (variable, source) in bindings {
            let source = self.expr(source)?;
            self.bind_each(variable, None, source, &mut clauses)?;
        }
        // `every` holds unless there is a counterexample.
        clauses.push(Clause::Where {
            condition: self.condition(test)?,
            wanted: !every,
        });
        let is_found = Expr::literal(true, test.span)
            .within(clauses)
            .fold(FoldKind::Exists);
        Ok(if every { is_found.negated() } else { is_found })
    }

    pub(super) fn switch(
        &mut self,
        operand: &ast::Expr,
        cases: &[SwitchCase],
        default: &ast::Expr,
    ) -> Result {
        let operand = self.collated_key(operand, None)?;
        let var = self.core.variable_for("switch", &operand);
        let mut branches = Vec::new();
        for case in cases {
            let mut matches = Vec::new();
            for value in &case.values {
                let operands = [
                    Expr::var(var, operand.span),
                    self.collated_key(value, None)?,
                ];
                matches.push(Expr::call(Builtin::DeepEqual, operands, value.span));
            }
            branches.push((any_of(matches, operand.span), self.expr(&case.result)?));
        }
        Ok(Expr::let_in(
            var,
            operand,
            first_match(branches, self.expr(default)?),
        ))
    }

    pub(super) fn typeswitch(
        &mut self,
        operand: &ast::Expr,
        cases: &[TypeCase],
        default_variable: Option<&Name>,
        default: &ast::Expr,
    ) -> Result {
        let operand = self.expr(operand)?;
        let var = self.core.variable_for("typeswitch", &operand);
        let mut branches = Vec::new();
        for case in cases {
            let mut matches = Vec::new();
            for expected in &case.types {
                matches.push(self.core.checked(
                    Check::Instance,
                    &self.sequence_type(expected)?,
                    Expr::var(var, expected.span),
                ));
            }
            branches.push((
                any_of(matches, operand.span),
                self.with_alias(case.variable.as_ref(), var, &case.result)?,
            ));
        }
        let default = self.with_alias(default_variable, var, default)?;
        Ok(Expr::let_in(var, operand, first_match(branches, default)))
    }

    fn with_alias(&mut self, name: Option<&Name>, var: VarId, body: &ast::Expr) -> Result {
        self.scoped(|this| {
            if let Some(name) = name {
                this.variables.push(this.plain_name(name)?, var);
            }
            this.expr(body)
        })
    }

    pub(super) fn try_catch(&mut self, body: &ast::Expr, catches: &[Catch], span: Span) -> Result {
        self.open_tries += 1;
        let body = self.expr(body)?;
        self.open_tries -= 1;
        let error = self.core.variable("error", Type::any().one_item());
        let handler = self.scoped(|this| this.handler(error, catches, span))?;
        Ok(body.or_catch(error, handler, span))
    }

    /// The branch of a handler that lets the error of a global variable pass, since that is computed elsewhere.
    pub(super) fn past_the_prolog(&self, error: VarId, span: Span) -> Option<(Expr, Expr)> {
        let read = |reader| Expr::var(error, span).passed_to(reader);
        (!self.core.query.globals.is_empty())
            .then(|| (read(Builtin::IsOfGlobal), read(Builtin::Rethrow)))
    }

    /// Declares `$err:code` and the like.
    pub(super) fn error_details(&mut self, error: VarId, span: Span) -> Vec<Clause> {
        let declare = |(local, reader): (&str, Option<Builtin>)| {
            let value = reader.map_or_else(
                || Expr::empty(span),
                |it| Expr::var(error, span).passed_to(it),
            );
            let var =
                self.declare_expanded(QName::new(ERRORS, "err", local), self.core.types.of(&value));
            Clause::Let { var, value }
        };
        ERROR_VARIABLES.map(declare).into()
    }

    fn handler(&mut self, error: VarId, catches: &[Catch], span: Span) -> Result {
        let read = |reader| Expr::var(error, span).passed_to(reader);
        let details = self.error_details(error, span);
        let mut branches = Vec::from_iter(self.past_the_prolog(error, span));
        for catch in catches {
            let matches = catch
                .codes
                .iter()
                .map(|test| self.is_named(&read(Builtin::ErrorCode), test));
            branches.push((
                any_of(matches.collect::<Result<_>>()?, span),
                self.expr(&catch.body)?,
            ));
        }
        Ok(first_match(branches, read(Builtin::Rethrow)).within(details))
    }

    pub(super) fn is_named(&self, code: &Expr, test: &NameTest) -> Result {
        let (test, span) = (self.name_test(NodeKind::Element, test)?, code.span);
        let parts = [
            (Builtin::NamespaceUriFromQName, test.namespace),
            (Builtin::LocalNameFromQName, test.local),
        ];
        let equalities = parts.into_iter().filter_map(|(reader, wanted)| {
            let operands = [
                code.clone().passed_to(reader).passed_to(Builtin::String),
                Expr::string(&wanted?, span),
            ];
            Some(Expr::call(Builtin::StringEq, operands, span))
        });
        Ok(equalities
            .reduce(Expr::and)
            .unwrap_or_else(|| Expr::literal(true, span)))
    }
}
