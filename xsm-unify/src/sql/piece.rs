//! The tokens of a pattern.

use std::borrow::Cow;

/// A token of a pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Constant,
    /// Unquoted, in lower case.
    Word(String),
    /// A name and its opening quote.
    Quoted(String, char),
    Symbol(Cow<'static, str>),
}

impl Piece {
    /// The text of a word or a symbol, and otherwise `""`.
    pub fn plain(&self) -> &str {
        match self {
            Self::Word(word) => word,
            Self::Symbol(symbol) => symbol,
            Self::Constant | Self::Quoted(..) => "",
        }
    }
}

/// The piece that is `back` places before the last, as [`Piece::plain`] gives it.
pub fn behind(pieces: &[Piece], back: usize) -> &str {
    pieces.iter().nth_back(back).map_or("", Piece::plain)
}

/// Whether a value starts after these pieces, so that `-` there is a sign and not a subtraction.
pub fn expects_value(pieces: &[Piece]) -> bool {
    match pieces {
        [] => true,
        [.., Piece::Symbol(symbol)] => !matches!(&**symbol, ")" | "]" | "}" | "."),
        [before @ .., Piece::Word(word)] if behind(before, 0) != "." => match word.as_str() {
            // These two are common names of columns as well.
            "offset" => before.last() == Some(&Piece::Constant),
            "top" => matches!(behind(before, 0), "select" | "distinct"),
            word => matches!(
                word,
                "all"
                    | "and"
                    | "any"
                    | "as"
                    | "between"
                    | "by"
                    | "case"
                    | "default"
                    | "distinct"
                    | "div"
                    | "else"
                    | "elsif"
                    | "eq"
                    | "exists"
                    | "for"
                    | "from"
                    | "ge"
                    | "gt"
                    | "having"
                    | "if"
                    | "ilike"
                    | "in"
                    | "interval"
                    | "is"
                    | "join"
                    | "le"
                    | "like"
                    | "limit"
                    | "lt"
                    | "mod"
                    | "ne"
                    | "not"
                    | "on"
                    | "or"
                    | "over"
                    | "print"
                    | "regexp"
                    | "return"
                    | "rlike"
                    | "select"
                    | "set"
                    | "then"
                    | "to"
                    | "union"
                    | "using"
                    | "values"
                    | "when"
                    | "where"
                    | "while"
                    | "with"
                    | "xor"
            ),
        },
        _ => false,
    }
}
