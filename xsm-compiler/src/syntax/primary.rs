//! Primary expressions: literals, calls, maps, arrays and computed constructors.

use super::ast::{Annotation, Computed, ComputedName, Expr, ExprKind, InlineFunction, Name};
use super::parser::{Parser, Result};
use super::token::TokenKind;

/// Names that start other constructs, so no function may have them without a prefix.
const RESERVED_FUNCTION_NAMES: [&str; 18] = [
    "array",
    "attribute",
    "comment",
    "document-node",
    "element",
    "empty-sequence",
    "function",
    "if",
    "item",
    "map",
    "namespace-node",
    "node",
    "processing-instruction",
    "schema-attribute",
    "schema-element",
    "switch",
    "text",
    "typeswitch",
];

impl Parser<'_> {
    /// Whether the next token, a name, starts a primary expression rather than a name test.
    pub(super) fn name_starts_primary(&self) -> bool {
        let next = self.peek();
        match (self.token.text, next.text) {
            (_, "(" | "#")
            | ("map" | "array" | "ordered" | "unordered" | "document" | "text" | "comment", "{") => {
                true
            }
            ("element" | "attribute" | "namespace" | "processing-instruction", _) => {
                next.text == "{" || (next.is_name() && self.after(next).text == "{")
            }
            _ => false,
        }
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let start = self.token.start;
        let kind = match self.token.kind {
            TokenKind::Integer | TokenKind::Decimal | TokenKind::Double | TokenKind::String => {
                ExprKind::Literal(self.literal()?)
            }
            TokenKind::Word | TokenKind::QualifiedName => self.named_primary()?,
            _ => self.symbolic_primary()?,
        };
        self.node(start, kind)
    }

    fn symbolic_primary(&mut self) -> Result<ExprKind> {
        Ok(match self.token.text {
            "$" => ExprKind::Variable(self.variable_name()?),
            "." => {
                self.advance();
                ExprKind::ContextItem
            }
            "(" if self.peek().text == ")" => {
                ExprKind::Sequence(self.list("(", ")", Self::single)?)
            }
            "(" => ExprKind::Parenthesized(self.bracketed("(", ")")?.into()),
            "[" => ExprKind::SquareArray(self.list("[", "]", Self::single)?),
            "?" => ExprKind::Lookup {
                base: None,
                key: self.lookup_key()?,
            },
            "%" => self.inline_function()?,
            "<" => self.direct_constructor()?,
            "``[" => self.string_constructor()?,
            _ => return Err(self.expected("an expression")),
        })
    }

    fn named_primary(&mut self) -> Result<ExprKind> {
        match (self.token.text, self.peek().text) {
            ("function", "(") => return self.inline_function(),
            (_, "(") => {
                return Ok(ExprKind::Call {
                    name: self.function_name()?,
                    arguments: self.arguments()?,
                });
            }
            (_, "#") => return self.function_reference(),
            _ => {}
        }
        let node = match self.advance().text {
            "map" => return self.list("{", "}", Self::map_entry).map(ExprKind::Map),
            "array" => return Ok(ExprKind::CurlyArray(self.enclosed()?.into())),
            "ordered" => return Ok(ExprKind::Ordered(self.enclosed()?.into())),
            "unordered" => return Ok(ExprKind::Unordered(self.enclosed()?.into())),
            "document" => Computed::Document,
            "text" => Computed::Text,
            "comment" => Computed::Comment,
            "element" => Computed::Element(self.computed_name()?),
            "attribute" => Computed::Attribute(self.computed_name()?),
            _ if self.token.kind == TokenKind::QualifiedName => {
                return Err(self.expected("a name without a prefix"));
            }
            "namespace" if self.sees("{") => {
                Computed::Namespace(ComputedName::Dynamic(self.enclosed()?.into()))
            }
            "namespace" => Computed::Namespace(self.computed_name()?),
            _ => Computed::Instruction(self.computed_name()?),
        };
        Ok(ExprKind::Computed {
            node,
            content: self.enclosed()?.into(),
        })
    }

    fn map_entry(&mut self) -> Result<(Expr, Expr)> {
        let first = self.token;
        let key = self.single()?;
        // `id:title` is one name, which has swallowed the colon.
        if !self.sees(":")
            && first.kind == TokenKind::QualifiedName
            && let Some((name, _)) = first.text.split_once(':').filter(|it| !it.0.contains('{'))
        {
            let help = format!("if `{name}` is the key, quote it: `\"{name}\": ...`");
            return Err(self.expected("`:`").with_help(help));
        }
        Ok((key, self.single_after(":")?))
    }

    fn computed_name(&mut self) -> Result<ComputedName> {
        if self.sees("{") {
            Ok(ComputedName::Dynamic(self.bracketed("{", "}")?.into()))
        } else {
            self.name().map(ComputedName::Fixed)
        }
    }

    pub(super) fn function_name(&mut self) -> Result<Name> {
        let text = self.token.text;
        if !RESERVED_FUNCTION_NAMES.contains(&text) {
            return self.name();
        }
        let error = self.error_at_token(format!("`{text}` cannot be the name of a function"));
        Err(match text {
            "if" | "switch" | "typeswitch" => error.with_help(format!(
                "as an operand, `{text}` needs parentheses around it"
            )),
            _ => error,
        })
    }

    /// `(a, ?)`
    pub(super) fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.list("(", ")", |parser| {
            if parser.sees("?") && matches!(parser.peek().text, "," | ")") {
                let start = parser.advance().start;
                return Ok(Expr {
                    kind: ExprKind::Placeholder,
                    span: parser.span_from(start),
                });
            }
            parser.single()
        })
    }

    fn function_reference(&mut self) -> Result<ExprKind> {
        let name = self.function_name()?;
        self.expect("#")?;
        if self.token.kind != TokenKind::Integer {
            return Err(self.expected("the number of arguments"));
        }
        let arity = self.advance().text.parse().unwrap_or(usize::MAX);
        Ok(ExprKind::FunctionReference { name, arity })
    }

    fn inline_function(&mut self) -> Result<ExprKind> {
        let annotations = self.annotations()?;
        self.expect("function")?;
        Ok(ExprKind::InlineFunction(Box::new(InlineFunction {
            annotations,
            parameters: self.list("(", ")", Self::variable)?,
            result_type: self.optional("as", Self::sequence_type)?,
            body: self.enclosed()?,
        })))
    }

    pub(super) fn annotations(&mut self) -> Result<Vec<Annotation>> {
        let mut annotations = Vec::new();
        while self.eat("%") {
            let name = self.name()?;
            let values = self.optional("(", |parser| {
                let values = parser.separated(",", Self::literal)?;
                parser.expect(")")?;
                Ok(values)
            })?;
            annotations.push(Annotation {
                name,
                values: values.unwrap_or_default(),
            });
        }
        Ok(annotations)
    }
}
