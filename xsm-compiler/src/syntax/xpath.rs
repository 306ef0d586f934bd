//! The parts of a stylesheet that are XPath: expressions, types and name tests.

use super::ast::{Expr, ExprKind, NameTest, NodeTest, SequenceType};
use super::parser::{Parser, Result};
use super::token::TokenKind;
use crate::Span;

/// Some text, and where it lies in its file.
#[derive(Clone, Copy)]
pub(crate) struct XPath<'a> {
    pub text: &'a str,
    pub span: Span,
    pub nesting_limit: usize,
}

impl<'a> XPath<'a> {
    fn parse<T>(self, at: usize, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
        let mut parser = Parser::for_xpath(self.text, at, self.span, self.nesting_limit);
        rule(&mut parser).map_err(|mut error| {
            if error.span.start < self.span.start {
                error.span = parser.span(error.span.start as usize..error.span.end as usize);
            }
            error.message = error.message.replace("the query", "the expression");
            error
        })
    }

    fn whole<T>(self, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
        self.parse(0, |parser| {
            let parsed = rule(parser)?;
            match parser.token.kind {
                TokenKind::End => Ok(parsed),
                _ => Err(parser.expected("an operator or the end of the expression")),
            }
        })
    }

    pub fn expression(self) -> Result<Expr> {
        self.whole(Parser::expr)
    }

    pub fn sequence_type(self) -> Result<SequenceType> {
        self.whole(Parser::sequence_type)
    }

    pub fn name_test(self) -> Result<NameTest> {
        self.whole(Parser::name_test)
    }

    /// The expression from `at` to a closing brace, and the place after that.
    pub fn enclosed(self, at: usize) -> Result<(Expr, usize)> {
        self.parse(at, |parser| {
            Ok((parser.expr_before("}")?, parser.token.end()))
        })
    }
}

/// What only XQuery has, if this is such an expression.
pub(super) fn beyond_xpath(kind: &ExprKind) -> Option<&'static str> {
    use super::ast::ClauseKind::{For, Let};
    use ExprKind as Kind;
    Some(match kind {
        Kind::DirectElement(_) | Kind::DirectComment(_) | Kind::DirectInstruction { .. } => {
            "node constructors"
        }
        Kind::Computed { .. } | Kind::StringConstructor(_) => "such constructors",
        Kind::Switch { .. } | Kind::Typeswitch { .. } | Kind::Try { .. } => {
            "`switch`, `typeswitch` or `try`"
        }
        Kind::Transform { .. } | Kind::TransformWith { .. } | Kind::Update { .. } => "updates",
        Kind::Ordered(_) | Kind::Unordered(_) | Kind::Validate { .. } | Kind::Extension { .. } => {
            "such expressions"
        }
        Kind::Flwor { clauses, .. } => {
            let is_plain = clauses.iter().all(|clause| match &clause.kind {
                For {
                    variable,
                    position: None,
                    allowing_empty: false,
                    ..
                }
                | Let { variable, .. } => variable.declared_type.is_none(),
                _ => false,
            });
            return (!is_plain).then_some("such clauses");
        }
        _ => return None,
    })
}

impl Parser<'_> {
    /// A step on the namespace axis with its predicates, if one comes next.
    pub(super) fn namespace_step(&mut self) -> Result<Option<Expr>> {
        let start = self.token.start;
        if self.sees_pair("namespace", "::") {
            self.advance();
            self.advance();
        } else if !self.sees_pair("namespace-node", "(") {
            return Ok(None);
        }
        let test: NodeTest = self.node_test()?;
        let mut step = self.node(start, ExprKind::Namespaces(test))?;
        while self.sees("[") {
            let (base, predicate) = (step.into(), self.bracketed("[", "]")?.into());
            step = self.node(start, ExprKind::Filter { base, predicate })?;
        }
        Ok(Some(step))
    }
}
