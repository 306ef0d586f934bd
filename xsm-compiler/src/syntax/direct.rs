//! Constructs that are read from raw text: direct and string constructors, and pragmas.
//!
//! Within them `Parser::at` is the cursor and `Parser::token` is stale. No token is cut after the
//! `}` of an enclosed expression, since what follows it is not code.

use xsm_runtime::value::is_space;

use super::ast::{
    AttributePart, Content, DirectAttribute, DirectElement, Expr, ExprKind, Literal, Name,
};
use super::literal::{character_at, normalize_line_ends};
use super::parser::{Parser, Result, syntax_error};
use super::token::word_length;
use crate::QueryError;

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn eat_raw(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        if found {
            self.at += text.len();
        }
        found
    }

    fn expect_raw(&mut self, text: &str) -> Result<()> {
        if self.eat_raw(text) {
            Ok(())
        } else {
            Err(self.expected_raw(&format!("`{text}`")))
        }
    }

    fn expected_raw(&self, wanted: &str) -> QueryError {
        let (found, length) = match self.rest().chars().next() {
            Some(character) if is_space(character) => ("a space".to_owned(), 1),
            Some(character) => (format!("`{character}`"), character.len_utf8()),
            None => ("the end of the query".to_owned(), 0),
        };
        syntax_error(
            self.at..self.at + length,
            format!("expected {wanted}, found {found}"),
        )
    }

    /// Says whether there was any.
    fn skip_space(&mut self) -> bool {
        let length = self.rest().len() - self.rest().trim_start_matches(is_space).len();
        self.at += length;
        length > 0
    }

    /// Consumes text and the `close` after it, for the construct that opened at `start`.
    fn text_until(&mut self, close: &str, start: usize) -> Result<String> {
        let Some((text, _)) = self.rest().split_once(close) else {
            return Err(syntax_error(
                start..self.at,
                format!("this has no closing `{close}`"),
            ));
        };
        self.at += text.len() + close.len();
        Ok(normalize_line_ends(text))
    }

    /// What follows a target or a pragma's name: `close`, or a space and text up to `close`.
    fn text_after_name(&mut self, close: &str, start: usize) -> Result<String> {
        if !self.skip_space() && !self.rest().starts_with(close) {
            return Err(self.expected_raw(&format!("a space or `{close}`")));
        }
        self.text_until(close, start)
    }

    fn raw_word(&mut self) -> Result<&'a str> {
        let word = &self.rest()[..word_length(self.rest())];
        if word.is_empty() {
            return Err(self.expected_raw("a name"));
        }
        self.at += word.len();
        Ok(word)
    }

    fn raw_name(&mut self) -> Result<Name> {
        let start = self.at;
        self.raw_word()?;
        if self.eat_raw(":") {
            self.raw_word()?;
        }
        self.split_name(start..self.at)
    }

    /// An expression whose opening brace has been consumed, and its closing brace.
    fn raw_enclosed(&mut self) -> Result<Expr> {
        self.resume_at(self.at);
        let expr = self.expr_before("}")?;
        self.at = self.token.end();
        Ok(expr)
    }

    /// An element, a comment or a processing instruction, at the token `<`.
    pub(super) fn direct_constructor(&mut self) -> Result<ExprKind> {
        self.at = self.token.start;
        let kind = self.direct_node()?;
        self.resume_at(self.at);
        Ok(kind)
    }

    fn direct_node(&mut self) -> Result<ExprKind> {
        let start = self.at;
        if self.eat_raw("<!--") {
            let text = self.text_until("--", start)?;
            if !self.eat_raw(">") {
                return Err(syntax_error(
                    self.at - 2..self.at,
                    "a comment cannot contain `--`",
                ));
            }
            return Ok(ExprKind::DirectComment(text));
        }
        if self.eat_raw("<?") {
            let target = self.raw_word()?.to_owned();
            if target.eq_ignore_ascii_case("xml") {
                let message = "a processing instruction cannot be named `xml`";
                return Err(syntax_error(start..self.at, message));
            }
            return Ok(ExprKind::DirectInstruction {
                target,
                text: self.text_after_name("?>", start)?,
            });
        }
        self.check_nesting(start)?;
        self.expect_raw("<")?;
        let name = self.raw_name()?;
        let attributes = self.attributes()?;
        let content = if self.eat_raw("/>") {
            Vec::new()
        } else {
            self.expect_raw(">")?;
            self.element_content(&name)?
        };
        Ok(ExprKind::DirectElement(Box::new(DirectElement {
            name,
            attributes,
            content,
        })))
    }

    fn attributes(&mut self) -> Result<Vec<DirectAttribute>> {
        let mut attributes = Vec::new();
        while self.skip_space() && word_length(self.rest()) > 0 {
            let name = self.raw_name()?;
            self.skip_space();
            self.expect_raw("=")?;
            self.skip_space();
            attributes.push(DirectAttribute {
                name,
                value: self.attribute_value()?,
            });
        }
        Ok(attributes)
    }

    fn attribute_value(&mut self) -> Result<Vec<AttributePart>> {
        let start = self.at;
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat_raw(quote)) else {
            return Err(self
                .expected_raw("a quoted value")
                .with_help("write `name=\"{ expression }\"`"));
        };
        let mut parts = Vec::new();
        loop {
            let text = self.attribute_text(quote)?;
            if !text.is_empty() {
                parts.push(AttributePart::Text(text));
            }
            if self.eat_raw(quote) {
                return Ok(parts);
            } else if self.eat_raw("{") {
                parts.push(AttributePart::Enclosed(self.raw_enclosed()?));
            } else if self.rest().is_empty() {
                return Err(syntax_error(
                    start..start + 1,
                    "this value has no closing quote",
                ));
            } else {
                let message = "an attribute's value cannot contain `<`";
                return Err(syntax_error(self.at..self.at + 1, message).with_help("write `&lt;`"));
            }
        }
    }

    fn attribute_text(&mut self, quote: &str) -> Result<String> {
        let mut text = String::new();
        loop {
            if let Some(after) = self.rest().strip_prefix(quote) {
                if !after.starts_with(quote) {
                    return Ok(text);
                }
                self.at += 1;
            }
            let is_literal_space = self.rest().starts_with(is_space);
            match self.content_character()? {
                Some(_) if is_literal_space => text.push(' '),
                Some(character) => text.push(character),
                None => return Ok(text),
            }
        }
    }

    /// Consumes a character of content, or gives `None` before `<`, `{` or the end.
    fn content_character(&mut self) -> Result<Option<char>> {
        let (character, length) = match self.rest().as_bytes() {
            [b'{', b'{', ..] => ('{', 2),
            [b'}', b'}', ..] => ('}', 2),
            [] | [b'<' | b'{', ..] => return Ok(None),
            [b'}', ..] => {
                let error = syntax_error(self.at..self.at + 1, "this `}` closes nothing");
                return Err(error.with_help("write `}}` for a literal brace"));
            }
            _ => character_at(self.source, self.at)?,
        };
        self.at += length;
        Ok(Some(character))
    }

    /// All after a start tag, up to and with the end tag.
    fn element_content(&mut self, name: &Name) -> Result<Vec<Content>> {
        let mut content = Vec::new();
        loop {
            content.extend(self.element_text()?);
            let start = self.at;
            if self.eat_raw("</") {
                self.end_tag(name)?;
                return Ok(content);
            } else if self.eat_raw("{") {
                content.push(Content::Enclosed(self.raw_enclosed()?));
            } else if self.rest().is_empty() {
                let message = format!("`<{name}>` has no end tag");
                return Err(QueryError::new("XPST0003", name.span, message));
            } else {
                content.push(Content::Constructor(self.nested(|parser| {
                    let kind = parser.direct_node()?;
                    parser.node(start, kind)
                })?));
            }
        }
    }

    fn element_text(&mut self) -> Result<Option<Content>> {
        let start = self.at;
        let mut text = String::new();
        loop {
            let piece = self.at;
            if self.eat_raw("<![CDATA[") {
                text += &self.text_until("]]>", piece)?;
            } else if let Some(character) = self.content_character()? {
                text.push(character);
            } else {
                break;
            }
        }
        let is_boundary_space = self.source[start..self.at].chars().all(is_space);
        let span = self.span(start..self.at);
        Ok((!text.is_empty()).then_some(Content::Text {
            text,
            is_boundary_space,
            span,
        }))
    }

    fn end_tag(&mut self, open: &Name) -> Result<()> {
        let close = self.raw_name()?;
        self.skip_space();
        self.expect_raw(">")?;
        if (&close.qualifier, &close.local) == (&open.qualifier, &open.local) {
            return Ok(());
        }
        let message = format!("expected `</{open}>`, found `</{close}>`");
        Err(QueryError::new("XQST0118", close.span, message))
    }

    /// A string constructor, at its opening token.
    pub(super) fn string_constructor(&mut self) -> Result<ExprKind> {
        let opening = self.token;
        self.at = opening.end();
        let mut parts = Vec::new();
        loop {
            let (start, rest) = (self.at, self.rest());
            let is_delimiter = |at: &usize| {
                matches!(
                    rest.as_bytes()[*at..],
                    [b'`', b'{', ..] | [b']', b'`', b'`', ..]
                )
            };
            let Some(length) = (0..rest.len()).find(is_delimiter) else {
                let message = "this string constructor is not closed";
                return Err(syntax_error(opening.start..opening.end(), message));
            };
            self.at += length;
            if length > 0 {
                let kind = ExprKind::Literal(Literal::String(normalize_line_ends(&rest[..length])));
                parts.push(Expr {
                    kind,
                    span: self.span_from(start),
                });
            }
            if !self.eat_raw("`{") {
                self.resume_at(self.at + "]``".len());
                return Ok(ExprKind::StringConstructor(parts));
            }
            parts.push(self.raw_enclosed()?);
            self.expect_raw("`")?;
        }
    }

    /// `(# name text #)`, at its opening token.
    pub(super) fn pragma(&mut self) -> Result<(Name, String)> {
        let start = self.advance().start;
        self.skip_space();
        if self.at != self.token.start || !self.token.is_name() {
            return Err(self.expected_raw("a name"));
        }
        self.at = self.token.end();
        let name = self.split_name(self.token.start..self.at)?;
        let text = self.text_after_name("#)", start)?;
        self.resume_at(self.at);
        Ok((name, text))
    }
}
