//! Literals, operators, and the choice of how to lower each other expression.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{
    Atomic, AtomicType, Axis, ItemType, Occurrence, SequenceType, parse_decimal, parse_double,
    parse_integer,
};

use super::sequence_type::Casting;
use super::settings::static_error;
use super::{Lowerer, Result, raise, unsupported};
use crate::core::{Check, Expr, ExprKind, with_stack};
use crate::library::{Builtin, Operands};
use crate::syntax::ast::{self, BinaryOperator, ExprKind as Syntax, Literal, LookupKey};
use crate::{QueryError, Span};

pub(super) const ONE_ATOMIC: SequenceType =
    SequenceType::new(ItemType::Atomic(AtomicType::AnyAtomic), Occurrence::One);
pub(super) const OPTIONAL_ATOMIC: SequenceType = SequenceType::new(
    ItemType::Atomic(AtomicType::AnyAtomic),
    Occurrence::ZeroOrOne,
);

/// How deep a query may nest whatever limit the user sets, since dropping a tree recurses.
const DEEPEST: usize = 10_000;

/// How many unknown names are reported at once.
const MOST_REPORTED: usize = 20;

/// About how many levels of the core language an expression puts above its operands.
fn levels(kind: &Syntax) -> usize {
    match kind {
        Syntax::Parenthesized(_) => 0,
        Syntax::Flwor { clauses, .. } => clauses.len(),
        Syntax::Quantified { bindings, .. } => bindings.len(),
        Syntax::Transform { copies, .. } => 2 * copies.len() + 3,
        Syntax::Step { predicates, .. } => predicates.len(),
        Syntax::Switch { cases, .. } => cases.len(),
        Syntax::Typeswitch { cases, .. } => cases.len(),
        Syntax::Try { catches, .. } => catches.len(),
        _ => 1,
    }
}

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result {
        let levels = levels(&expr.kind);
        self.depth += levels;
        if self.depth > DEEPEST {
            let message = format!("the query nests deeper than the fixed limit of {DEEPEST}");
            return Err(QueryError::new("XPDY0130", expr.span, message)
                .with_help("split the expression with functions"));
        }
        let lowered = with_stack(|| self.expr_here(&expr.kind, expr.span));
        self.depth -= levels;
        lowered.or_else(|error| self.go_past(error))
    }

    /// Notes an unknown name and gives something in its place, so that the next is found too.
    pub(super) fn go_past(&mut self, error: QueryError) -> Result {
        let is_unknown_name = matches!(error.code.as_str(), "XPST0008" | "XPST0017" | "XPST0081");
        if !is_unknown_name || self.unknown_names.len() >= MOST_REPORTED {
            return Err(error);
        }
        let stand_in = raise(&error.code, &error.message, error.span);
        if self
            .unknown_names
            .iter()
            .all(|it| it.message != error.message)
        {
            self.unknown_names.push(error);
        }
        Ok(stand_in)
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The effective boolean value of `expr`.
    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Result {
        let value = self.expr(expr)?;
        Ok(self.core.boolean(value))
    }

    pub(super) fn converted(&mut self, expr: &ast::Expr, expected: &SequenceType) -> Result {
        let value = self.expr(expr)?;
        Ok(self.core.checked(Check::Convert, expected, value))
    }

    /// The atomized values of `expr` as one string, with spaces between.
    pub(super) fn spaced(&mut self, expr: &ast::Expr) -> Result {
        let value = self.expr(expr)?;
        Ok(self.core.fold(
            FoldKind::Join(" ".to_owned()),
            self.core.atomized(value),
            expr.span,
        ))
    }

    fn expr_here(&mut self, kind: &Syntax, span: Span) -> Result {
        match kind {
            Syntax::Literal(literal) => self.literal(literal, span),
            Syntax::Variable(name) => self.variable(name),
            Syntax::ContextItem => Ok(self.context_item(span)),
            Syntax::Sequence(parts) => Ok(Expr::sequence(self.exprs(parts)?, span)),
            Syntax::Parenthesized(inner) | Syntax::Ordered(inner) | Syntax::Unordered(inner) => {
                self.expr(inner)
            }
            Syntax::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            Syntax::Unary { negate, operand } => self.unary(*negate, operand, span),
            Syntax::Root => Ok(self.root(span)),
            Syntax::Path {
                left,
                descendants,
                right,
            } => self.path(left, *descendants, right),
            Syntax::Step {
                axis,
                test,
                predicates,
            } => self.relative_step(*axis, test, predicates, span),
            Syntax::Namespaces(test) => self.namespace_step(test, span),
            Syntax::Filter { base, predicate } => self.filter(base, predicate),
            Syntax::Call { name, arguments } => self.call(name, arguments, span),
            Syntax::DynamicCall {
                function,
                arguments,
            } => self.dynamic_call(function, arguments, span),
            Syntax::Placeholder => Err(QueryError::new(
                "XPST0003",
                span,
                "`?` can only be an argument",
            )),
            Syntax::FunctionReference { name, arity } => self.function_reference(name, *arity),
            Syntax::InlineFunction(function) => {
                self.scoped(|this| this.inline_function(function, span))
            }
            Syntax::Lookup { base, key } => self.lookup(base.as_deref(), key, span),
            Syntax::Flwor { clauses, result } => self.scoped(|this| this.flwor(clauses, result)),
            Syntax::Quantified {
                every,
                bindings,
                test,
            } => self.scoped(|this| this.quantified(*every, bindings, test)),
            Syntax::If {
                condition,
                then,
                otherwise,
            } => Ok(Expr::choose(
                self.condition(condition)?,
                self.expr(then)?,
                self.expr(otherwise)?,
            )),
            Syntax::Switch {
                operand,
                cases,
                default,
            } => self.switch(operand, cases, default),
            Syntax::Typeswitch {
                operand,
                cases,
                default_variable,
                default,
            } => self.typeswitch(operand, cases, default_variable.as_ref(), default),
            Syntax::Try { body, catches } => self.try_catch(body, catches, span),
            Syntax::InstanceOf(operand, expected) => self.check(Check::Instance, operand, expected),
            Syntax::Treat(operand, expected) => {
                self.check(Check::Require("XPDY0050"), operand, expected)
            }
            Syntax::Cast {
                operand,
                target,
                optional,
            }
            | Syntax::Castable {
                operand,
                target,
                optional,
            } => {
                let casting = if matches!(kind, Syntax::Cast { .. }) {
                    Casting::Value
                } else {
                    Casting::Test
                };
                let (target, operand) = (self.cast_target(target)?, self.expr(operand)?);
                Ok(self.cast(casting, operand, target, *optional, span))
            }
            Syntax::Map(entries) => self.map(entries, span),
            Syntax::SquareArray(members) => {
                Ok(Expr::call(Builtin::SquareArray, self.exprs(members)?, span))
            }
            Syntax::CurlyArray(members) => {
                Ok(Expr::call(Builtin::CurlyArray, [self.expr(members)?], span))
            }
            Syntax::StringConstructor(parts) => {
                let parts = parts
                    .iter()
                    .map(|part| self.spaced(part))
                    .collect::<Result<_>>()?;
                Ok(self.core.concatenated(parts, span))
            }
            Syntax::DirectElement(element) => self.direct_element(element, span),
            Syntax::DirectComment(text) => Ok(Expr::string(text, span).passed_to(Builtin::Comment)),
            Syntax::DirectInstruction { target, text } => Ok(Expr::call(
                Builtin::Instruction,
                [Expr::string(target, span), Expr::string(text, span)],
                span,
            )),
            Syntax::Computed { node, content } => self.computed(node, content, span),
            Syntax::Transform {
                copies,
                updates,
                result,
            } => self.scoped(|this| this.transform(copies, updates, result)),
            Syntax::TransformWith { source, updates } => self.transform_with(source, updates),
            Syntax::Update {
                action,
                target,
                content,
            } => self.update(*action, target, content.as_deref(), span),
            Syntax::Validate { .. } => Err(unsupported(span, "`validate` expressions")),
            Syntax::Extension { pragmas, body } => {
                let mut is_exact = false;
                for (name, _) in pragmas {
                    let name = self.plain_name(name)?;
                    is_exact |= name.namespace == crate::PRAGMAS && name.local == "exact";
                }
                let missing = || {
                    QueryError::new(
                        "XQST0079",
                        span,
                        "no pragma is known, so an expression must follow",
                    )
                };
                let body = body.as_deref().ok_or_else(missing)?;
                if is_exact {
                    self.exact(body)
                } else {
                    self.expr(body)
                }
            }
        }
    }

    fn literal(&self, literal: &Literal, span: Span) -> Result {
        let value = match literal {
            Literal::Integer(text) => parse_integer(text).map(Atomic::from),
            Literal::Decimal(text) => parse_decimal(text).map(Atomic::Decimal),
            Literal::Double(text) => parse_double(text).map(Atomic::Double),
            Literal::String(text) => Ok(Atomic::string(text.as_str())),
        };
        // A literal that is too large overflows; one that is too precise keeps its own code.
        let value = value.map_err(|error| match error.code() {
            Some("FOCA0006") => error,
            _ => error.with_code("FOAR0002"),
        });
        match value {
            Ok(Atomic::Double(double)) if double.is_infinite() => {
                Ok(Expr::string("INF", span).passed_to(Builtin::ParseDouble))
            }
            Ok(value) => Ok(Expr::literal(value, span)),
            Err(error) if self.open_tries > 0 => Ok(raise(
                error.code().unwrap_or_default(),
                error.message(),
                span,
            )),
            Err(error) => Err(static_error(&error, span)),
        }
    }

    fn unary(&mut self, negate: bool, operand: &ast::Expr, span: Span) -> Result {
        // The least integer has no positive twin.
        if negate
            && let Syntax::Literal(Literal::Integer(digits)) = &operand.kind
            && digits.bytes().any(|it| it != b'0')
        {
            return self.literal(&Literal::Integer(format!("-{digits}")), span);
        }
        let (function, mut operand) = (
            if negate {
                Builtin::Negate
            } else {
                Builtin::Plus
            },
            [self.expr(operand)?],
        );
        if let Some(result) = self.compatible_operator(function, &mut operand, span) {
            return Ok(result);
        }
        let operand = operand.map(|it| self.operand(it));
        Ok(self.core.call(function, operand, span))
    }

    fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result {
        let function = match operator {
            BinaryOperator::Or => return Ok(self.condition(left)?.or(self.condition(right)?)),
            BinaryOperator::And => return Ok(self.condition(left)?.and(self.condition(right)?)),
            BinaryOperator::SimpleMap => return self.simple_map(left, right),
            BinaryOperator::General(comparison) => {
                Builtin::comparison(Operands::General, comparison)
            }
            BinaryOperator::Value(comparison) => Builtin::comparison(Operands::Value, comparison),
            BinaryOperator::Concatenate => Builtin::Concat,
            BinaryOperator::Is => Builtin::Is,
            BinaryOperator::Precedes => Builtin::Precedes,
            BinaryOperator::Follows => Builtin::Follows,
            BinaryOperator::Range => Builtin::Range,
            BinaryOperator::Add => Builtin::Add,
            BinaryOperator::Subtract => Builtin::Subtract,
            BinaryOperator::Multiply => Builtin::Multiply,
            BinaryOperator::Divide => Builtin::Divide,
            BinaryOperator::IntegerDivide => Builtin::IntegerDivide,
            BinaryOperator::Modulo => Builtin::Modulo,
            BinaryOperator::Union => Builtin::Union,
            BinaryOperator::Intersect => Builtin::Intersect,
            BinaryOperator::Except => Builtin::Except,
        };
        let mut operands = [self.expr(left)?, self.expr(right)?];
        if let Some(result) = self.compatible_operator(function, &mut operands, span) {
            return Ok(result);
        }
        let [mut left, mut right] = operands;
        if function.facts.comparison.is_some()
            && let Some(collation) = self.default_collation(span)
        {
            return Ok(self.collated_comparison(function, [left, right], &collation, span));
        }
        if function.facts.computes {
            (left, right) = (self.operand(left), self.operand(right));
        }
        if let ExprKind::Call {
            function: Builtin::Concat,
            arguments,
        } = &mut left.kind
            && function == Builtin::Concat
        {
            arguments.push(self.core.argument(function, 0, right));
            return Ok(Expr { span, ..left });
        }
        Ok(self.core.call(function, [left, right], span))
    }

    fn check(&mut self, check: Check, operand: &ast::Expr, expected: &ast::SequenceType) -> Result {
        let operand = self.expr(operand)?;
        Ok(self
            .core
            .checked(check, &self.sequence_type(expected)?, operand))
    }

    fn map(&mut self, entries: &[(ast::Expr, ast::Expr)], span: Span) -> Result {
        let mut arguments = Vec::new();
        for (key, value) in entries {
            arguments.extend([self.key(key)?, self.expr(value)?]);
        }
        Ok(Expr::call(Builtin::Map, arguments, span))
    }

    /// A bare name is a child step, which is legal. Where it fails, it was likely meant as a string.
    fn key(&mut self, key: &ast::Expr) -> Result {
        let name = match &key.kind {
            Syntax::Step {
                axis: Axis::Child,
                test: ast::NodeTest::Name(ast::NameTest::Exact(name)),
                predicates,
            } if predicates.is_empty() && name.qualifier == ast::Qualifier::None => name,
            _ => return self.converted(key, &ONE_ATOMIC),
        };
        let advice = format!("to use the name itself, quote the key: `\"{name}\": ...`");
        self.core.query.unquoted_key.get_or_insert_with(|| {
            let message = format!("the key `{name}` is a path, and a row needs constant keys");
            QueryError::new("XPTY0004", key.span, message).with_help(&advice)
        });
        let message = format!("the key `{name}` is a path, and it selects nothing; {advice}");
        let value = self.converted(key, &OPTIONAL_ATOMIC)?;
        Ok(self.core.share(value, |_, value| {
            let missing = raise("XPTY0004", &message, key.span);
            Expr::choose(value.clone().fold(FoldKind::Exists), value, missing)
        }))
    }

    fn lookup(&mut self, base: Option<&ast::Expr>, key: &LookupKey, span: Span) -> Result {
        let base = match base {
            Some(base) => self.expr(base)?,
            None => self.context_item(span),
        };
        Ok(match key {
            LookupKey::All => Expr::call(Builtin::LookupAll, [base], span),
            LookupKey::Keys(keys) => {
                let keys = self.expr(keys)?;
                self.core.call(Builtin::Lookup, [base, keys], span)
            }
        })
    }
}
