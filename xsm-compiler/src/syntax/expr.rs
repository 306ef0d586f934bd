//! Control expressions and operators, from the comma down to `!`.

use super::ast::{
    BinaryOperator, Catch, Comparison, Expr, ExprKind, Name, SwitchCase, TypeCase, ValidationMode,
};
use super::parser::{Parser, Result};
use super::token::TokenKind;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Comma,
    Or,
    And,
    Comparison,
    Concatenation,
    Range,
    Additive,
    Multiplicative,
    Union,
    Intersection,
}

fn binary_operator(text: &str) -> Option<(BinaryOperator, Precedence)> {
    use BinaryOperator as Operator;
    let general = |comparison| (Operator::General(comparison), Precedence::Comparison);
    let value = |comparison| (Operator::Value(comparison), Precedence::Comparison);
    Some(match text {
        "or" => (Operator::Or, Precedence::Or),
        "and" => (Operator::And, Precedence::And),
        "=" => general(Comparison::Equal),
        "!=" => general(Comparison::NotEqual),
        "<" => general(Comparison::Less),
        "<=" => general(Comparison::LessOrEqual),
        ">" => general(Comparison::Greater),
        ">=" => general(Comparison::GreaterOrEqual),
        "eq" => value(Comparison::Equal),
        "ne" => value(Comparison::NotEqual),
        "lt" => value(Comparison::Less),
        "le" => value(Comparison::LessOrEqual),
        "gt" => value(Comparison::Greater),
        "ge" => value(Comparison::GreaterOrEqual),
        "is" => (Operator::Is, Precedence::Comparison),
        "<<" => (Operator::Precedes, Precedence::Comparison),
        ">>" => (Operator::Follows, Precedence::Comparison),
        "||" => (Operator::Concatenate, Precedence::Concatenation),
        "to" => (Operator::Range, Precedence::Range),
        "+" => (Operator::Add, Precedence::Additive),
        "-" => (Operator::Subtract, Precedence::Additive),
        "*" => (Operator::Multiply, Precedence::Multiplicative),
        "div" => (Operator::Divide, Precedence::Multiplicative),
        "idiv" => (Operator::IntegerDivide, Precedence::Multiplicative),
        "mod" => (Operator::Modulo, Precedence::Multiplicative),
        "union" | "|" => (Operator::Union, Precedence::Union),
        "intersect" => (Operator::Intersect, Precedence::Intersection),
        "except" => (Operator::Except, Precedence::Intersection),
        _ => return None,
    })
}

impl Parser<'_> {
    /// `a, b`
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.subtree(|parser| {
            let start = parser.token.start;
            match <[Expr; 1]>::try_from(parser.separated(",", Self::single)?) {
                Ok([only]) => Ok(only),
                Err(items) => parser.node(start, ExprKind::Sequence(items)),
            }
        })
    }

    /// An expression, or the empty sequence if `close` comes first. `close` is not consumed.
    pub(super) fn expr_before(&mut self, close: &str) -> Result<Expr> {
        let expr = if self.sees(close) {
            Expr {
                kind: ExprKind::Sequence(Vec::new()),
                span: self.span_from(self.at),
            }
        } else {
            self.expr()?
        };
        if self.sees(close) {
            Ok(expr)
        } else {
            Err(self.expected(&format!("`{close}`")))
        }
    }

    /// `{ a }` or `{ }`
    pub(super) fn enclosed(&mut self) -> Result<Expr> {
        self.expect("{")?;
        let expr = self.expr_before("}")?;
        self.advance();
        Ok(expr)
    }

    /// An expression between brackets, which may not be empty.
    pub(super) fn bracketed(&mut self, open: &str, close: &str) -> Result<Expr> {
        self.expect(open)?;
        let expr = self.expr()?;
        self.expect(close)?;
        Ok(expr)
    }

    /// An expression without a comma at its top.
    pub(super) fn single(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.token.start;
            let next = if parser.token.kind == TokenKind::Word {
                parser.peek().text
            } else {
                ""
            };
            let kind = match (parser.token.text, next) {
                ("for", "$" | "tumbling" | "sliding") | ("let", "$") => parser.flwor(),
                ("some" | "every", "$") => parser.quantified(),
                ("switch", "(") => parser.switch(),
                ("typeswitch", "(") => parser.typeswitch(),
                ("try", "{") => parser.try_catch(),
                ("copy", "$") => parser.transform(),
                ("insert" | "delete", "node" | "nodes")
                | ("replace", "node" | "value")
                | ("rename", "node") => parser.update(),
                ("if", "(") => return parser.conditional(),
                _ => return parser.binary(Precedence::Comma),
            }?;
            parser.node(start, kind)
        })
    }

    /// `keyword a`
    pub(super) fn single_after(&mut self, keyword: &str) -> Result<Expr> {
        self.expect(keyword)?;
        self.single()
    }

    fn quantified(&mut self) -> Result<ExprKind> {
        let every = self.either("every", "some")?;
        let bindings = self.separated(",", |parser| {
            Ok((parser.variable()?, parser.single_after("in")?))
        })?;
        let test = Box::new(self.single_after("satisfies")?);
        self.add_height(bindings.len())?;
        Ok(ExprKind::Quantified {
            every,
            bindings,
            test,
        })
    }

    /// A loop reads `else if`, so that a long chain does not count as nesting.
    fn conditional(&mut self) -> Result<Expr> {
        let mut branches = Vec::new();
        while self.sees_pair("if", "(") {
            let start = self.advance().start;
            branches.push((start, self.bracketed("(", ")")?, self.single_after("then")?));
            self.expect("else")?;
        }
        let last = self.single()?;
        branches
            .into_iter()
            .try_rfold(last, |otherwise, (start, condition, then)| {
                let (condition, then, otherwise) =
                    (condition.into(), then.into(), otherwise.into());
                self.node(
                    start,
                    ExprKind::If {
                        condition,
                        then,
                        otherwise,
                    },
                )
            })
    }

    fn switch(&mut self) -> Result<ExprKind> {
        self.advance();
        let operand = Box::new(self.bracketed("(", ")")?);
        self.expect("case")?;
        let cases = self.separated("case", |parser| {
            let values = parser.separated("case", Self::single)?;
            Ok(SwitchCase {
                values,
                result: parser.single_after("return")?,
            })
        })?;
        self.expect("default")?;
        let default = Box::new(self.single_after("return")?);
        self.add_height(cases.iter().map(|case| case.values.len()).sum())?;
        Ok(ExprKind::Switch {
            operand,
            cases,
            default,
        })
    }

    fn typeswitch(&mut self) -> Result<ExprKind> {
        self.advance();
        let operand = Box::new(self.bracketed("(", ")")?);
        self.expect("case")?;
        let cases = self.separated("case", |parser| {
            let variable = parser.optional_variable_name()?;
            if variable.is_some() {
                parser.expect("as")?;
            }
            let types = parser.separated("|", Self::sequence_type)?;
            Ok(TypeCase {
                variable,
                types,
                result: parser.single_after("return")?,
            })
        })?;
        self.expect("default")?;
        let default_variable = self.optional_variable_name()?;
        let default = Box::new(self.single_after("return")?);
        self.add_height(cases.iter().map(|case| case.types.len()).sum())?;
        Ok(ExprKind::Typeswitch {
            operand,
            cases,
            default_variable,
            default,
        })
    }

    pub(super) fn optional_variable_name(&mut self) -> Result<Option<Name>> {
        self.sees("$").then(|| self.variable_name()).transpose()
    }

    fn try_catch(&mut self) -> Result<ExprKind> {
        self.advance();
        let body = Box::new(self.enclosed()?);
        self.expect("catch")?;
        let catches = self.separated("catch", |parser| {
            Ok(Catch {
                codes: parser.separated("|", Self::name_test)?,
                body: parser.enclosed()?,
            })
        })?;
        self.add_height(catches.iter().map(|catch| catch.codes.len()).sum())?;
        Ok(ExprKind::Try { body, catches })
    }

    /// Operands joined by operators that bind more tightly than `outer`.
    fn binary(&mut self, outer: Precedence) -> Result<Expr> {
        let start = self.token.start;
        let mut left = self.typed_operand()?;
        let mut previous = outer;
        while let Some((operator, precedence)) = binary_operator(self.token.text)
            && precedence > outer
        {
            if precedence == previous
                && matches!(precedence, Precedence::Comparison | Precedence::Range)
            {
                let message = format!("`{}` cannot be chained", self.token.text);
                return Err(self.error_at_token(message).with_help("add parentheses"));
            }
            previous = precedence;
            self.advance();
            let right = self.subtree(|parser| parser.binary(precedence))?;
            left = self.node(start, ExprKind::Binary(operator, left.into(), right.into()))?;
        }
        Ok(left)
    }

    /// An operand with `cast as`, `castable as`, `treat as` and `instance of`, in that order.
    fn typed_operand(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let mut expr = self.arrows()?;
        for (first, second) in [
            ("cast", "as"),
            ("castable", "as"),
            ("treat", "as"),
            ("instance", "of"),
        ] {
            if !self.eat(first) {
                continue;
            }
            self.expect(second)?;
            let operand = Box::new(expr);
            let kind = match first {
                "cast" => ExprKind::Cast {
                    operand,
                    target: self.name()?,
                    optional: self.eat("?"),
                },
                "castable" => ExprKind::Castable {
                    operand,
                    target: self.name()?,
                    optional: self.eat("?"),
                },
                "treat" => ExprKind::Treat(operand, self.sequence_type()?.into()),
                _ => ExprKind::InstanceOf(operand, self.sequence_type()?.into()),
            };
            expr = self.node(start, kind)?;
        }
        Ok(expr)
    }

    /// `a => f() => $g()`
    fn arrows(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let mut expr = self.signed()?;
        expr = self.transform_with(start, expr)?;
        while self.eat("=>") {
            let arguments = |parser: &mut Self| -> Result<Vec<Expr>> {
                Ok([expr].into_iter().chain(parser.arguments()?).collect())
            };
            let kind = if self.sees("$") || self.sees("(") {
                let function = self.subtree(Self::primary)?.into();
                ExprKind::DynamicCall {
                    function,
                    arguments: arguments(self)?,
                }
            } else {
                ExprKind::Call {
                    name: self.name()?,
                    arguments: arguments(self)?,
                }
            };
            expr = self.node(start, kind)?;
        }
        self.transform_with(start, expr)
    }

    fn signed(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let mut sign = None;
        while self.sees("-") || self.sees("+") {
            sign = Some(sign.unwrap_or(false) ^ (self.advance().text == "-"));
        }
        let operand = self.value()?;
        match sign {
            Some(negate) => self.node(
                start,
                ExprKind::Unary {
                    negate,
                    operand: operand.into(),
                },
            ),
            None => Ok(operand),
        }
    }

    fn value(&mut self) -> Result<Expr> {
        let start = self.token.start;
        if self.sees("(#") {
            let kind = self.extension()?;
            return self.node(start, kind);
        }
        if self.sees("validate") && matches!(self.peek().text, "{" | "lax" | "strict" | "type") {
            let kind = self.validate()?;
            return self.node(start, kind);
        }
        let mut left = self.path()?;
        while self.eat("!") {
            let right = self.subtree(Self::path)?;
            let kind = ExprKind::Binary(BinaryOperator::SimpleMap, left.into(), right.into());
            left = self.node(start, kind)?;
        }
        Ok(left)
    }

    fn validate(&mut self) -> Result<ExprKind> {
        self.advance();
        let mode = if self.eat("lax") {
            Some(ValidationMode::Lax)
        } else if self.eat("strict") {
            Some(ValidationMode::Strict)
        } else {
            self.optional("type", Self::name)?.map(ValidationMode::Type)
        };
        Ok(ExprKind::Validate {
            mode,
            body: self.bracketed("{", "}")?.into(),
        })
    }

    fn extension(&mut self) -> Result<ExprKind> {
        let mut pragmas = Vec::new();
        while self.sees("(#") {
            pragmas.push(self.pragma()?);
        }
        let is_empty = self.sees_pair("{", "}");
        let body = self.enclosed()?;
        Ok(ExprKind::Extension {
            pragmas,
            body: (!is_empty).then(|| body.into()),
        })
    }
}
