//! XQuery 3.1 text to a syntax tree.
//!
//! The parser is recursive descent over tokens that are cut on demand. XQuery reserves no words,
//! so a keyword is a name with the right token or two after it; nothing backtracks, and time is
//! linear. Direct and string constructors have their own lexical rules, so they are read from the
//! raw text and tokens resume after them.

pub mod ast;

mod direct;
mod expr;
mod flwor;
mod literal;
mod parser;
mod path;
mod primary;
mod prolog;
#[cfg(test)]
mod tests;
mod token;
mod types;
mod update;
#[cfg(feature = "xslt")]
pub(crate) mod xpath;

pub use xsm_runtime::value::with_stack;

use crate::QueryError;
use parser::Parser;

/// How deep a query may nest, unless the user raises the limit.
pub const DEFAULT_NESTING_LIMIT: usize = 200;

/// Parses a query or a library module.
///
/// # Errors
/// `XPST0003` and the other errors that need only the text, or a limit.
pub fn parse(text: &str) -> Result<ast::Module, QueryError> {
    parse_with_limit(text, DEFAULT_NESTING_LIMIT)
}

/// Parses a query that may nest `nesting_limit` deep.
///
/// Chains of operators, steps and clauses may make the tree ten times as high as that, or as
/// [`DEFAULT_NESTING_LIMIT`] if that is more.
///
/// # Errors
/// As [`parse`].
pub fn parse_with_limit(text: &str, nesting_limit: usize) -> Result<ast::Module, QueryError> {
    Parser::parse_all(text, 0, nesting_limit)
}

/// Parses an imported file, whose spans start at `offset`.
pub(crate) fn parse_at(
    text: &str,
    offset: u32,
    nesting_limit: usize,
) -> Result<ast::Module, QueryError> {
    Parser::parse_all(text, offset, nesting_limit).map_err(|mut error| {
        if error.span.start < offset {
            error.span.start += offset;
            error.span.end += offset;
        }
        error
    })
}
