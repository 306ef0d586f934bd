//! The parser's cursor, its errors, and the limits that keep the tree shallow.

use super::ast::{Expr, ExprKind, Module};
use super::token::{Token, TokenKind};
use super::{DEFAULT_NESTING_LIMIT, with_stack};
use crate::modules::FIRST_MODULE_OFFSET;
use crate::{QueryError, Span};
use std::mem;
use std::ops::Range;
use xsm_runtime::xml::is_xml_character;

pub(super) type Result<T> = std::result::Result<T, QueryError>;

/// How many links of a chain are allowed for each level of nesting.
const LINKS_PER_LEVEL: usize = 10;
const LIMIT_CODE: &str = "XPDY0130";
const LIMIT_HELP: &str = "split the expression with functions, or raise `--limit nesting=N`";

pub(super) struct Parser<'a> {
    pub source: &'a str,
    /// What is added to each span, so that those of different files differ.
    offset: usize,
    /// The span of everything, if the text is not as it stands in its file.
    pinned: Option<Span>,
    /// Whether it reads XPath, which has the namespace axis, and lacks the rest of XQuery.
    pub is_xpath: bool,
    /// The next token, not yet consumed.
    pub token: Token<'a>,
    /// The end of what has been consumed. Raw text is read from here.
    pub at: usize,
    /// How many constructs are open.
    nesting: usize,
    nesting_limit: usize,
    /// The height of the tallest tree built in the current [`Self::subtree`].
    height: usize,
}

impl<'a> Parser<'a> {
    /// Parses the whole of `source`.
    pub fn parse_all(source: &'a str, offset: u32, nesting_limit: usize) -> Result<Module> {
        if source.len() >= FIRST_MODULE_OFFSET as usize {
            let message = "the query is past the limit of 2 GiB";
            return Err(QueryError::new(LIMIT_CODE, Span::default(), message));
        }
        if let Some((at, character)) = source.char_indices().find(|&(_, c)| !is_xml_character(c)) {
            let message = format!("U+{:04X} is not allowed in a query", u32::from(character));
            return Err(syntax_error(at..at + character.len_utf8(), message));
        }
        let at = source.len() - source.strip_prefix('\u{FEFF}').unwrap_or(source).len();
        let mut parser = Self::new(source, at, offset, nesting_limit);
        let module = parser.module()?;
        match parser.token.kind {
            TokenKind::End => Ok(module),
            _ => Err(parser.expected("an operator or the end of the query")),
        }
    }

    fn new(source: &'a str, at: usize, offset: u32, nesting_limit: usize) -> Self {
        Self {
            source,
            offset: offset as usize,
            pinned: None,
            is_xpath: false,
            token: Token::cut(source, at),
            at,
            nesting: 0,
            nesting_limit,
            height: 0,
        }
    }

    /// A parser for XPath from `at` on. The text lies at `place`, exactly so if it is as long as that.
    #[cfg(feature = "xslt")]
    pub fn for_xpath(source: &'a str, at: usize, place: Span, nesting_limit: usize) -> Self {
        Self {
            pinned: (source.len() != (place.end - place.start) as usize).then_some(place),
            is_xpath: true,
            ..Self::new(source, at, place.start, nesting_limit)
        }
    }

    /// Consumes a token.
    pub fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.resume_at(token.end());
        token
    }

    /// Consumes all before `at`, and cuts tokens from there.
    pub fn resume_at(&mut self, at: usize) {
        self.at = at;
        self.token = Token::cut(self.source, at);
    }

    pub fn after(&self, token: Token<'a>) -> Token<'a> {
        Token::cut(self.source, token.end())
    }

    /// The token after the next.
    pub fn peek(&self) -> Token<'a> {
        self.after(self.token)
    }

    pub fn sees(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub fn sees_pair(&self, first: &str, second: &str) -> bool {
        self.sees(first) && self.peek().text == second
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    /// Consumes one of two keywords, and says whether it was the first.
    pub fn either(&mut self, first: &str, second: &str) -> Result<bool> {
        if self.sees(first) || self.sees(second) {
            Ok(self.advance().text == first)
        } else {
            Err(self.expected(&format!("`{first}` or `{second}`")))
        }
    }

    /// Applies `rule` if `keyword` introduces it.
    pub fn optional<T>(
        &mut self,
        keyword: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(keyword).then(|| rule(self)).transpose()
    }

    /// One or more of `rule`.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Zero or more of `rule`, with commas, between brackets.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.sees(close) {
            Vec::new()
        } else {
            self.separated(",", rule)?
        };
        if self.eat(close) {
            Ok(items)
        } else {
            Err(self.expected(&format!("`,` or `{close}`")))
        }
    }

    /// The error for a next token that is not `wanted`.
    pub fn expected(&self, wanted: &str) -> QueryError {
        let message = match self.token.kind {
            TokenKind::Invalid(reason) => reason.to_owned(),
            TokenKind::End => {
                let message = format!("expected {wanted}, found the end of the query");
                return syntax_error(self.at..self.at, message);
            }
            TokenKind::String => format!("expected {wanted}, found a string"),
            _ => format!("expected {wanted}, found `{:.40}`", self.token.text),
        };
        let error = self.error_at_token(message);
        let help = match self.token.text {
            "=" if wanted == "`:=`" => "a variable is bound with `:=`",
            "=" if self.source[..self.token.start].ends_with('=') => "equality is `=` or `eq`",
            "&" => "conjunction is `and`",
            "%" => "the remainder is `mod`",
            _ if wanted == "`else`" => "`if` needs an `else`; write `else ()` for nothing",
            _ => return error,
        };
        error.with_help(help)
    }

    pub fn error_at_token(&self, message: impl Into<String>) -> QueryError {
        syntax_error(self.token.start..self.token.end(), message)
    }

    /// From `start` to the end of what has been consumed.
    pub fn span_from(&self, start: usize) -> Span {
        self.span(start..self.at.max(start))
    }

    /// The span of a part of the tree. That of an error may leave out the offset.
    pub fn span(&self, range: Range<usize>) -> Span {
        (self.pinned).unwrap_or_else(|| span(self.offset + range.start..self.offset + range.end))
    }

    /// Applies `rule` one level of nesting deeper.
    pub fn nested<T: Send>(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Result<T> + Send,
    ) -> Result<T> {
        self.check_nesting(self.token.start)?;
        self.nesting += 1;
        let parsed = with_stack(|| self.subtree(rule));
        self.nesting -= 1;
        parsed
    }

    pub fn check_nesting(&self, at: usize) -> Result<()> {
        if self.nesting <= self.nesting_limit {
            return Ok(());
        }
        let message = format!(
            "the query nests deeper than the limit of {}",
            self.nesting_limit
        );
        Err(QueryError::new(LIMIT_CODE, span(at..at), message).with_help(LIMIT_HELP))
    }

    /// Applies `rule` to a sibling of what was built before, so that their heights do not add up.
    pub fn subtree<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let siblings = mem::take(&mut self.height);
        let parsed = rule(self);
        self.height = self.height.max(siblings);
        parsed
    }

    /// Counts `levels` more above all that the current subtree holds.
    pub fn add_height(&mut self, levels: usize) -> Result<()> {
        self.height += levels;
        let limit = self
            .nesting_limit
            .max(DEFAULT_NESTING_LIMIT)
            .saturating_mul(LINKS_PER_LEVEL);
        if self.height <= limit {
            return Ok(());
        }
        let message =
            format!("a chain of operators, steps or clauses is longer than the limit of {limit}");
        Err(QueryError::new(LIMIT_CODE, span(self.at..self.at), message).with_help(LIMIT_HELP))
    }

    /// An expression from `start` to here, the parent of all that the current subtree holds.
    pub fn node(&mut self, start: usize, kind: ExprKind) -> Result<Expr> {
        #[cfg(feature = "xslt")]
        if self.is_xpath
            && let Some(what) = super::xpath::beyond_xpath(&kind)
        {
            return Err(syntax_error(start..self.at, format!("XPath has no {what}")));
        }
        self.add_height(1)?;
        Ok(Expr {
            kind,
            span: self.span_from(start),
        })
    }
}

pub(super) fn span(range: Range<usize>) -> Span {
    let offset = |at| u32::try_from(at).unwrap_or(u32::MAX);
    Span {
        start: offset(range.start),
        end: offset(range.end),
    }
}

pub(super) fn syntax_error(range: Range<usize>, message: impl Into<String>) -> QueryError {
    QueryError::new("XPST0003", span(range), message)
}
