//! Sequence types and kind tests.

use xsm_runtime::value::Occurrence;

use super::ast::{ItemType, KindTest, Name, SequenceType};
use super::literal::collapse_space;
use super::parser::{Parser, Result};
use super::token::{TokenKind, word_length};
use crate::QueryError;

impl Parser<'_> {
    pub(super) fn sequence_type(&mut self) -> Result<SequenceType> {
        let start = self.token.start;
        let (item, occurrence) = if self.sees_pair("empty-sequence", "(") {
            self.call_form(|_| Ok((None, Occurrence::One)))?
        } else {
            (Some(self.item_type()?), self.occurrence())
        };
        Ok(SequenceType {
            item,
            occurrence,
            span: self.span_from(start),
        })
    }

    /// A `+` or `*` after a type is always its indicator, never an operator.
    fn occurrence(&mut self) -> Occurrence {
        let occurrence = match self.token.text {
            "?" => Occurrence::ZeroOrOne,
            "*" => Occurrence::ZeroOrMore,
            "+" => Occurrence::OneOrMore,
            _ => return Occurrence::One,
        };
        self.advance();
        occurrence
    }

    /// `keyword(inside)`, where the caller has seen the keyword.
    fn call_form<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.advance();
        self.expect("(")?;
        let parsed = inside(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// `*`, or else `rule`.
    fn unless_star<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        (!self.eat("*")).then(|| rule(self)).transpose()
    }

    pub(super) fn item_type(&mut self) -> Result<ItemType> {
        if self.sees_kind_test() {
            return self.kind_test().map(ItemType::Node);
        }
        let member = |parser: &mut Self| parser.nested(Self::sequence_type).map(Box::new);
        match (self.token.text, self.peek().text) {
            ("(", _) => {
                self.advance();
                let item = self.nested(Self::item_type)?;
                self.expect(")")?;
                Ok(item)
            }
            ("%", _) | ("function", "(") => self.nested(Self::function_test),
            ("item", "(") => self.call_form(|_| Ok(ItemType::Any)),
            ("array", "(") => self
                .call_form(|parser| parser.unless_star(member))
                .map(ItemType::Array),
            ("map", "(") => {
                let entry = |parser: &mut Self| {
                    let key = parser.name()?;
                    parser.expect(",")?;
                    Ok((key, member(parser)?))
                };
                self.call_form(|parser| parser.unless_star(entry))
                    .map(ItemType::Map)
            }
            _ if self.token.is_name() => self.name().map(ItemType::Atomic),
            _ => Err(self.expected("a type")),
        }
    }

    fn function_test(&mut self) -> Result<ItemType> {
        let annotations = self.annotations()?;
        self.expect("function")?;
        let signature = if self.sees_pair("(", "*") {
            ["(", "*", ")"]
                .into_iter()
                .try_for_each(|symbol| self.expect(symbol))?;
            None
        } else {
            let parameters = self.list("(", ")", Self::sequence_type)?;
            self.expect("as")?;
            Some((parameters, Box::new(self.sequence_type()?)))
        };
        Ok(ItemType::Function {
            annotations,
            signature,
        })
    }

    pub(super) fn sees_kind_test(&self) -> bool {
        matches!(
            self.token.text,
            "node"
                | "text"
                | "comment"
                | "namespace-node"
                | "document-node"
                | "element"
                | "attribute"
                | "schema-element"
                | "schema-attribute"
                | "processing-instruction"
        ) && self.peek().text == "("
    }

    /// A kind test, which the caller has seen.
    pub(super) fn kind_test(&mut self) -> Result<KindTest> {
        let keyword = self.token.text;
        self.call_form(|parser| {
            Ok(match keyword {
                "text" => KindTest::Text,
                "comment" => KindTest::Comment,
                "namespace-node" => KindTest::Namespace,
                "document-node" if parser.sees("element") || parser.sees("schema-element") => {
                    KindTest::Document(Some(parser.kind_test()?.into()))
                }
                "document-node" => KindTest::Document(None),
                "element" => {
                    let (name, type_name) = parser.name_and_type()?;
                    let nillable = type_name.is_some() && parser.eat("?");
                    KindTest::Element {
                        name,
                        type_name,
                        nillable,
                    }
                }
                "attribute" => {
                    let (name, type_name) = parser.name_and_type()?;
                    KindTest::Attribute { name, type_name }
                }
                "schema-element" => KindTest::SchemaElement(parser.name()?),
                "schema-attribute" => KindTest::SchemaAttribute(parser.name()?),
                "processing-instruction" => KindTest::Instruction(parser.instruction_target()?),
                _ => KindTest::Any,
            })
        })
    }

    fn name_and_type(&mut self) -> Result<(Option<Name>, Option<Name>)> {
        if self.sees(")") {
            return Ok((None, None));
        }
        Ok((
            self.unless_star(Self::name)?,
            self.optional(",", Self::name)?,
        ))
    }

    fn instruction_target(&mut self) -> Result<Option<String>> {
        if self.token.kind != TokenKind::String {
            return (!self.sees(")")).then(|| self.word()).transpose();
        }
        let start = self.token.start;
        let target = collapse_space(&self.string()?);
        if target.is_empty() || word_length(&target) < target.len() {
            let message = "a processing instruction's target must be a name without a prefix";
            return Err(QueryError::new("XPTY0004", self.span_from(start), message));
        }
        Ok(Some(target))
    }
}
