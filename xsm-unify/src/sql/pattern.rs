//! A statement without its constants.

use std::fmt;

use sqlparser::tokenizer::Token;

use super::fold::Folder;
use super::lex::tokenize;
use super::piece::{Piece, behind, expects_value};
use super::tables::Mentions;
use super::{Dialect, Rules};

/// What statements that differ only in their constants, comments, spacing and letter case share.
///
/// ```
/// use xsm_unify::{Dialect, Pattern};
///
/// let pattern = Pattern::new("SELECT * FROM Orders o WHERE o.id IN (1, -2) -- x", Dialect::MySql);
/// assert_eq!(pattern.to_string(), "select * from orders o where o.id in (%)");
/// assert_eq!(pattern.tables(), ["orders"]);
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(super) pieces: Vec<Piece>,
    pub(crate) dialect: Dialect,
}

impl Pattern {
    /// The pattern of any text, even one that is not SQL or is cut short.
    #[must_use]
    pub fn new(statement: &str, dialect: Dialect) -> Self {
        Self::under(Rules::LATEST, statement, dialect)
    }

    pub(super) fn under(rules: Rules, statement: &str, dialect: Dialect) -> Self {
        let statement = rules.spelling(statement);
        let outer = Self::folded(rules, &statement, dialect);
        outer
            .wrapped(rules, &statement)
            .map_or(outer, |inner| Self::folded(rules, &inner, dialect))
    }

    /// The names of the tables that it uses, sorted.
    #[must_use]
    pub fn tables(&self) -> Vec<String> {
        Vec::from_iter(Mentions::of(self).names)
    }

    fn folded(rules: Rules, statement: &str, dialect: Dialect) -> Self {
        let mut folder = Folder::new(rules, dialect);
        tokenize(statement, dialect, |token| folder.push(token));
        Self {
            pieces: folder.finish(),
            dialect,
        }
    }

    /// SQL Server's drivers send a statement with parameters as a string, in a call that is the
    /// same for every statement.
    fn wrapped(&self, rules: Rules, statement: &str) -> Option<String> {
        if self.dialect != Dialect::SqlServer {
            return None;
        }
        // A procedure that is being defined runs nothing.
        if let [verb, kind, ..] = &self.pieces[..]
            && matches!(verb.plain(), "create" | "alter")
            && matches!(kind.plain(), "or" | "proc" | "procedure" | "trigger")
        {
            return None;
        }
        // A call starts the batch or follows `EXEC`, and its name may be qualified.
        let (mut may_call, mut before) = (true, ".");
        let mut calls = self.pieces.iter().filter_map(|piece| {
            let before = std::mem::replace(&mut before, piece.plain());
            let (Piece::Word(name) | Piece::Quoted(name, _)) = piece else {
                return None;
            };
            may_call =
                matches!(before, "exec" | "execute") || may_call && matches!(before, "." | "=");
            rules.statement_argument(name).filter(|_| may_call)
        });
        let (Some(mut commas), None) = (calls.next(), calls.next()) else {
            return None;
        };
        let (mut is_in_call, mut inner) = (false, None);
        tokenize(statement, self.dialect, |token| match token {
            Token::Word(word) if !is_in_call => {
                is_in_call = rules.statement_argument(&word.value).is_some()
            }
            _ if !is_in_call => {}
            Token::Comma if commas > 0 => commas -= 1,
            Token::SemiColon => is_in_call = false,
            _ if commas > 0 => {}
            // The argument may have a name.
            Token::Whitespace(_) | Token::Eq => {}
            Token::Word(word) if word.value.starts_with('@') => {}
            Token::NationalStringLiteral(text) | Token::SingleQuotedString(text) => {
                (inner, is_in_call) = (Some(text), false)
            }
            _ => is_in_call = false,
        });
        inner
    }

    /// Adds its text, with `constant` for each constant.
    pub(crate) fn write(&self, constant: char, text: &mut String) {
        for (at, piece) in self.pieces.iter().enumerate() {
            let before = &self.pieces[..at];
            let is_tight = match piece.plain() {
                ")" | "," | "." | ";" => true,
                _ if matches!(behind(before, 0), "(" | ".") => true,
                "(" => matches!(before.last(), Some(Piece::Word(_))) && !expects_value(before),
                _ => false,
            };
            if at > 0 && !is_tight {
                text.push(' ');
            }
            match piece {
                Piece::Constant => text.push(constant),
                Piece::Quoted(name, open) => {
                    let close = if *open == '[' { ']' } else { *open };
                    text.push(*open);
                    for letter in name.chars() {
                        text.extend(std::iter::repeat_n(
                            letter,
                            1 + usize::from(letter == close),
                        ));
                    }
                    text.push(close);
                }
                Piece::Word(_) | Piece::Symbol(_) => text.push_str(piece.plain()),
            }
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write('%', &mut text);
        f.write_str(&text)
    }
}
