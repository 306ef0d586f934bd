//! Paths, steps, and what may follow a primary expression.

use xsm_runtime::value::Axis;

use super::ast::{Expr, ExprKind, KindTest, Literal, LookupKey, NameTest, NodeTest, Qualifier};
use super::parser::{Parser, Result};
use super::token::{TokenKind, word_length};
use crate::QueryError;

impl Parser<'_> {
    pub(super) fn path(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let mut left = if self.sees("/") || self.sees("//") {
            if self.sees("/") && !self.step_follows() {
                self.advance();
                return self.node(start, ExprKind::Root);
            }
            Expr {
                kind: ExprKind::Root,
                span: self.span(start..start + 1),
            }
        } else {
            self.step()?
        };
        while self.sees("/") || self.sees("//") {
            let descendants = self.advance().text == "//";
            let right = self.subtree(Self::step)?.into();
            left = self.node(
                start,
                ExprKind::Path {
                    left: left.into(),
                    descendants,
                    right,
                },
            )?;
        }
        Ok(left)
    }

    /// A slash stands alone only if what follows it cannot start a step.
    fn step_follows(&self) -> bool {
        let next = self.peek();
        match next.kind {
            TokenKind::End => false,
            TokenKind::Symbol => matches!(
                next.text,
                "*" | "@" | "." | ".." | "$" | "(" | "<" | "[" | "?" | "%" | "``["
            ),
            _ => true,
        }
    }

    fn step(&mut self) -> Result<Expr> {
        #[cfg(feature = "xslt")]
        if self.is_xpath
            && let Some(step) = self.namespace_step()?
        {
            return Ok(step);
        }
        let start = self.token.start;
        let Some((axis, test)) = self.axis_and_test()? else {
            return self.postfix();
        };
        let mut predicates = Vec::new();
        while self.sees("[") {
            predicates.push(self.bracketed("[", "]")?);
        }
        self.add_height(predicates.len())?;
        self.node(
            start,
            ExprKind::Step {
                axis,
                test,
                predicates,
            },
        )
    }

    /// The start of an axis step, or `None` before any other expression.
    fn axis_and_test(&mut self) -> Result<Option<(Axis, NodeTest)>> {
        let start = self.token.start;
        if self.eat("..") {
            return Ok(Some((Axis::Parent, NodeTest::Kind(KindTest::Any))));
        }
        if self.eat("@") {
            return Ok(Some((Axis::Attribute, self.node_test()?)));
        }
        if self.token.kind == TokenKind::Word && self.peek().text == "::" {
            return Ok(Some((self.axis()?, self.node_test()?)));
        }
        let is_test = if self.token.is_name() {
            self.sees_kind_test() || !self.name_starts_primary()
        } else {
            self.token.kind == TokenKind::Wildcard || self.sees("*")
        };
        if !is_test {
            return Ok(None);
        }
        let test = self.node_test()?;
        let axis = match test {
            NodeTest::Kind(KindTest::Attribute { .. } | KindTest::SchemaAttribute(_)) => {
                Axis::Attribute
            }
            NodeTest::Kind(KindTest::Namespace) => {
                let message = "XQuery has no namespace axis";
                return Err(QueryError::new("XQST0134", self.span_from(start), message));
            }
            _ => Axis::Child,
        };
        Ok(Some((axis, test)))
    }

    /// `child::`
    fn axis(&mut self) -> Result<Axis> {
        let axis = match self.token.text {
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "self" => Axis::SelfAxis,
            "attribute" => Axis::Attribute,
            "parent" => Axis::Parent,
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            _ => return Err(self.expected("an axis of XQuery, such as `child` or `ancestor`")),
        };
        self.advance();
        self.expect("::")?;
        Ok(axis)
    }

    pub(super) fn node_test(&mut self) -> Result<NodeTest> {
        if self.sees_kind_test() {
            return self.kind_test().map(NodeTest::Kind);
        }
        let test = self.name_test()?;
        if self.sees("(") {
            return Err(self.error_at_token("an axis takes a node test, not a function call"));
        }
        Ok(NodeTest::Name(test))
    }

    pub(super) fn name_test(&mut self) -> Result<NameTest> {
        if self.eat("*") {
            return Ok(NameTest::Any);
        }
        if self.token.kind != TokenKind::Wildcard {
            return self.name().map(NameTest::Exact);
        }
        let token = self.advance();
        let name = self.split_name(token.start..token.end())?;
        Ok(match name.qualifier {
            Qualifier::Uri(uri) => NameTest::Uri(uri),
            Qualifier::Prefix(prefix) if name.local == "*" => NameTest::Prefix(prefix, name.span),
            _ => NameTest::Local(name.local),
        })
    }

    /// A primary expression with its predicates, arguments and lookups.
    fn postfix(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let mut base = self.primary()?;
        loop {
            let kind = match self.token.text {
                "[" => {
                    let predicate = self.bracketed("[", "]")?.into();
                    ExprKind::Filter {
                        base: base.into(),
                        predicate,
                    }
                }
                "(" => ExprKind::DynamicCall {
                    function: base.into(),
                    arguments: self.arguments()?,
                },
                "?" => ExprKind::Lookup {
                    base: Some(base.into()),
                    key: self.lookup_key()?,
                },
                _ => return Ok(base),
            };
            base = self.node(start, kind)?;
        }
    }

    /// `?key`
    pub(super) fn lookup_key(&mut self) -> Result<LookupKey> {
        self.expect("?")?;
        let (start, text) = (self.token.start, self.token.text);
        // In `map { $m?a:b }` and `map { $m?*:b }` the key is only the start of the token.
        if text.starts_with('*') {
            self.resume_at(start + 1);
            return Ok(LookupKey::All);
        }
        let word = &text[..word_length(text)];
        let keys = self.subtree(|parser| {
            if parser.sees("(") || parser.token.kind == TokenKind::Integer {
                parser.primary()
            } else if word.is_empty() || text.starts_with("Q{") {
                Err(parser.expected("a name, an integer, `*` or `(` after `?`"))
            } else {
                parser.resume_at(start + word.len());
                parser.node(start, ExprKind::Literal(Literal::String(word.to_owned())))
            }
        })?;
        Ok(LookupKey::Keys(keys.into()))
    }
}
