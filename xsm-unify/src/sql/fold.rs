//! Folds tokens into the pieces of a pattern.
//!
//! Each rule looks only at the pieces so far, so the rows of a huge `VALUES` are never all held.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use sqlparser::tokenizer::{Token, Word};

use super::piece::{Piece, behind, expects_value};
use super::{Dialect, Rules};

/// Items nested deeper than this are not compared with all before them, so that time stays linear.
const DEEPEST_LIST: usize = 16;

/// An open parenthesis.
struct Group {
    start: usize,
    role: Role,
    /// Where the last item of a list starts.
    item: usize,
    /// The items of a list so far, or the rows before the one that a row follows.
    seen: HashSet<Vec<Piece>>,
}

enum Role {
    Other,
    /// The list after `IN`.
    List,
    /// A row of `VALUES` or a tuple in a list, and the one before it.
    Row(Option<Range<usize>>),
}

pub struct Folder {
    rules: Rules,
    dialect: Dialect,
    pieces: Vec<Piece>,
    open: Vec<Group>,
    last_row: Option<Range<usize>>,
    /// The rows before `last_row`.
    earlier_rows: HashSet<Vec<Piece>>,
    /// Whether no blank or comment came after the last token.
    is_touching: bool,
    /// Whether the last piece is a `:` that may start a bind marker.
    is_after_colon: bool,
    /// Whether the last piece is a name that the tokenizer broke off at a mark.
    is_after_mark: bool,
    /// Whether these are the arguments of `EXEC`, which have no parentheses.
    is_in_call: bool,
}

impl Folder {
    pub fn new(rules: Rules, dialect: Dialect) -> Self {
        Self {
            rules,
            is_after_mark: false,
            dialect,
            pieces: Vec::with_capacity(64),
            open: Vec::new(),
            last_row: None,
            earlier_rows: HashSet::new(),
            is_touching: false,
            is_after_colon: false,
            is_in_call: false,
        }
    }

    pub fn push(&mut self, token: Token) {
        if self.continue_name(&token) {
            return;
        }
        let is_after_colon = std::mem::take(&mut self.is_after_colon);
        match token {
            Token::Whitespace(_) | Token::EOF | Token::Char('\0' | '\u{feff}') => {
                self.is_touching = false;
                return;
            }
            Token::Word(_) | Token::Number(..) if is_after_colon => {
                self.pieces.pop();
                self.typed_constant();
            }
            Token::Word(Word {
                value,
                quote_style: Some(quote),
                ..
            }) => {
                self.pieces.push(Piece::Quoted(value, quote));
            }
            Token::Word(Word { value, .. }) => self.word(value),
            Token::Number(..) => self.constant(),
            Token::Placeholder(name)
                if name.starts_with('$') && name[1..].starts_with(char::is_alphabetic) =>
            {
                self.word(name);
            }
            // That is an alias, as in `SELECT date "d"`.
            Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)
                if self.dialect == Dialect::MySql
                    && matches!(behind(&self.pieces, 0), "date" | "time" | "timestamp")
                    && text.starts_with(char::is_alphabetic) =>
            {
                self.constant()
            }
            // After a value, it is one of PostgreSQL's operators.
            Token::Question if expects_value(&self.pieces) => self.constant(),
            Token::CustomBinaryOperator(operator)
                if operator.ends_with('?') && !operator.starts_with(['@', '?']) =>
            {
                self.symbol(operator.trim_end_matches('?').replace("!=", "<>"));
                self.constant();
            }
            Token::Placeholder(_)
            | Token::SingleQuotedString(_)
            | Token::DoubleQuotedString(_)
            | Token::TripleSingleQuotedString(_)
            | Token::TripleDoubleQuotedString(_)
            | Token::DollarQuotedString(_)
            | Token::SingleQuotedByteStringLiteral(_)
            | Token::DoubleQuotedByteStringLiteral(_)
            | Token::SingleQuotedRawStringLiteral(_)
            | Token::DoubleQuotedRawStringLiteral(_)
            | Token::NationalStringLiteral(_)
            | Token::QuoteDelimitedStringLiteral(_)
            | Token::NationalQuoteDelimitedStringLiteral(_)
            | Token::EscapedStringLiteral(_)
            | Token::UnicodeStringLiteral(_)
            | Token::HexStringLiteral(_)
            | Token::CopyData { .. } => self.typed_constant(),
            // PostgreSQL's tokenizer reads `a>-1` with one operator, as its server does not.
            Token::CustomBinaryOperator(operator)
                if operator.len() > 1 && operator.ends_with(['-', '+']) =>
            {
                let (first, sign) = operator.split_at(operator.len() - 1);
                self.symbol(first.to_owned());
                self.symbol(sign.to_owned());
            }
            Token::Colon => {
                self.is_after_colon = !self.is_touching || expects_value(&self.pieces);
                self.symbol(":");
            }
            Token::LParen => self.open_group(),
            Token::RParen => self.close_group(),
            Token::RBrace => self.close_brace(),
            Token::SemiColon => {
                self.is_in_call = false;
                self.symbol(";");
            }
            Token::Comma => {
                self.end_item();
                self.symbol(",");
                if let Some(group) = self.open.last_mut() {
                    group.item = self.pieces.len();
                }
            }
            Token::Period => self.symbol("."),
            Token::Eq => self.symbol("="),
            other => self.symbol(other.to_string()),
        }
        self.is_touching = true;
    }

    /// Ends the text. Wherever a list of constants is cut short, the pattern is the same.
    pub fn finish(mut self) -> Vec<Piece> {
        while behind(&self.pieces, 0) == ";" {
            self.pieces.pop();
        }
        if let Some(row) = self.row_before() {
            self.pieces.truncate(row.end);
        }
        while let Some(Group { start, role, .. }) = self.open.pop() {
            let is_constant = self.pieces[start + 1..].iter().all(is_listed_constant);
            match role {
                Role::Row(Some(row))
                    if is_constant
                        || self.pieces[row.clone()].starts_with(&self.pieces[start..]) =>
                {
                    self.pieces.truncate(row.end);
                }
                Role::List | Role::Row(_) => self.collapse(start),
                Role::Other => {}
            }
        }
        self.pieces
    }

    /// Adds a mark, or the rest of a name that follows one, to the name. Says whether it did.
    fn continue_name(&mut self, token: &Token) -> bool {
        let is_after_mark = std::mem::take(&mut self.is_after_mark);
        let rest = match token {
            Token::Char(mark) if self.is_touching && self.rules.joins_name(*mark) => {
                mark.to_string()
            }
            _ if !is_after_mark => return false,
            Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
            Token::Number(..) | Token::Char('_') => token.to_string().to_lowercase(),
            _ => return false,
        };
        let (rest, qualifies) = rest
            .strip_suffix('.')
            .map_or((&*rest, false), |it| (it, true));
        match self.pieces.last_mut() {
            Some(Piece::Word(name)) if !rest.starts_with('.') => name.push_str(rest),
            // The name of a bind marker.
            Some(Piece::Constant) => {}
            _ => return false,
        }
        if qualifies {
            self.symbol(".");
        }
        self.is_after_mark = !qualifies;
        true
    }

    fn symbol(&mut self, symbol: impl Into<Cow<'static, str>>) {
        self.pieces.push(Piece::Symbol(symbol.into()));
    }

    fn word(&mut self, mut word: String) {
        if word.is_ascii() {
            word.make_ascii_lowercase();
        } else {
            word = word.to_lowercase();
        }
        if let Some(keyword) = self.keyword_after_number(&word) {
            self.constant();
            word = keyword.into();
        }
        if self.is_constant_word(&word) {
            return self.constant();
        }
        if self.is_touching && self.pieces.last() == Some(&Piece::Constant) && is_suffix(&word) {
            return;
        }
        match (word.as_str(), self.dialect) {
            ("exec" | "execute", Dialect::SqlServer) => self.is_in_call = true,
            ("select" | "insert" | "update" | "delete" | "set" | "if", _) => {
                self.is_in_call = false
            }
            ("sel", Dialect::Teradata) => word = "select".into(),
            ("ins", Dialect::Teradata) => word = "insert".into(),
            ("upd", Dialect::Teradata) => word = "update".into(),
            ("del", Dialect::Teradata) => word = "delete".into(),
            _ => {}
        }
        // The commas of a subquery part no items.
        if matches!(word.as_str(), "select" | "with")
            && let Some(Group {
                role: role @ Role::List,
                ..
            }) = self.open.last_mut()
        {
            *role = Role::Other;
        }
        self.pieces.push(Piece::Word(word));
    }

    /// MySQL's names may start with digits, so its tokenizer reads `1and` as one.
    fn keyword_after_number(&self, word: &str) -> Option<&'static str> {
        if !word.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            || !expects_value(&self.pieces)
            || matches!(behind(&self.pieces, 0), "from" | "join" | "as")
        {
            return None;
        }
        [
            "and", "or", "xor", "then", "else", "end", "when", "from", "where", "group", "order",
            "limit", "union",
        ]
        .into_iter()
        .find(|keyword| {
            word.strip_suffix(keyword)
                .is_some_and(|number| number.parse::<f64>().is_ok())
        })
    }

    fn is_constant_word(&self, word: &str) -> bool {
        let before = |back| behind(&self.pieces, back);
        match word.as_bytes() {
            b"null" | b"true" | b"false" => {
                let is_test = before(0) == "is"
                    || before(0) == "not" && (word == "null" || before(1) == "is");
                !is_test && (self.is_in_call || expects_value(&self.pieces))
            }
            [b'0', b'b', digits @ ..] => {
                !digits.is_empty() && digits.iter().all(|digit| b"01".contains(digit))
            }
            [b'0', b'x', digits @ ..] => {
                !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
            }
            // A parameter, unless it names an argument, a table or what is being set.
            [b'@', second, ..]
                if *second != b'@'
                    && matches!(self.dialect, Dialect::SqlServer | Dialect::Generic) =>
            {
                match before(0) {
                    "=" => true,
                    "declare" | "set" | "from" | "join" | "into" | "insert" | "update"
                    | "delete" => false,
                    _ => !self.is_in_call,
                }
            }
            _ => false,
        }
    }

    /// A string or a bind marker, which may follow its type or its character set.
    fn typed_constant(&mut self) {
        let before = |back| behind(&self.pieces, back);
        let prefix = match before(0) {
            _ if before(1) == "." => 0,
            "date" | "time" | "timestamp" => 1,
            "zone"
                if before(1) == "time"
                    && before(2).starts_with("with")
                    && matches!(before(3), "time" | "timestamp") =>
            {
                4
            }
            "n" if self.is_touching => 1,
            word if word.starts_with('_')
                && matches!(self.dialect, Dialect::MySql | Dialect::Teradata) =>
            {
                1
            }
            _ => 0,
        };
        self.pieces.truncate(self.pieces.len() - prefix);
        self.constant();
    }

    fn constant(&mut self) {
        while let [before @ .., last] = &self.pieces[..]
            && matches!(last.plain(), "-" | "+")
            && (self.is_in_call || expects_value(before))
        {
            self.pieces.pop();
        }
        // Strings side by side are one, and so are the parts of `$1.50`.
        if self.pieces.last() != Some(&Piece::Constant) {
            self.pieces.push(Piece::Constant);
        }
    }

    /// ODBC writes a date as `{d '2024-01-31'}`.
    fn close_brace(&mut self) {
        if let [before @ .., brace, kind, Piece::Constant] = &self.pieces[..]
            && brace.plain() == "{"
            && matches!(kind.plain(), "d" | "t" | "ts")
        {
            self.pieces.truncate(before.len());
            self.last_row = None;
            return self.constant();
        }
        self.symbol("}");
    }

    /// The row that the last pieces follow, if they lead to another.
    fn row_before(&self) -> Option<Range<usize>> {
        self.last_row.clone().filter(|row| {
            let between = self
                .pieces
                .get(row.end..)
                .unwrap_or_default()
                .iter()
                .map(Piece::plain);
            between.clone().eq([","]) || between.eq([",", "row"])
        })
    }

    fn open_group(&mut self) {
        let is_in_list = matches!(
            self.open.last(),
            Some(Group {
                role: Role::List,
                ..
            })
        );
        let role = match (behind(&self.pieces, 0), self.row_before()) {
            (_, Some(row)) => Role::Row(Some(row)),
            ("in", _) => Role::List,
            ("values" | "value", _) => Role::Row(None),
            ("row", _) if behind(&self.pieces, 1) == "values" => Role::Row(None),
            ("(", _) if is_in_list => Role::Row(None),
            _ => Role::Other,
        };
        let seen = match role {
            Role::Row(Some(_)) => std::mem::take(&mut self.earlier_rows),
            _ => HashSet::new(),
        };
        let start = self.pieces.len();
        self.open.push(Group {
            start,
            role,
            item: start + 1,
            seen,
        });
        self.symbol("(");
    }

    /// Drops the last item of a list, with the comma before it, if an earlier one is the same.
    fn end_item(&mut self) {
        if self.open.len() <= DEEPEST_LIST
            && let Some(Group {
                role: Role::List,
                item,
                seen,
                ..
            }) = self.open.last_mut()
            && let Some([before, last @ ..]) = self.pieces.get(*item - 1..)
        {
            if before.plain() == "," && seen.contains(last) {
                self.pieces.truncate(*item - 1);
                self.last_row = None;
            } else {
                seen.insert(last.to_vec());
            }
        }
    }

    fn close_group(&mut self) {
        self.end_item();
        let Some(Group {
            start,
            role,
            mut seen,
            ..
        }) = self.open.pop()
        else {
            return self.symbol(")");
        };
        if !matches!(role, Role::Other) {
            self.collapse(start);
        }
        self.symbol(")");
        let (this, is_shallow) = (&self.pieces[start..], self.open.len() < DEEPEST_LIST);
        self.last_row = match role {
            Role::Row(Some(row))
                if self.pieces[row.clone()] == *this || is_shallow && seen.contains(this) =>
            {
                self.pieces.truncate(row.end);
                Some(row)
            }
            Role::Row(before) => {
                seen.extend(
                    before
                        .filter(|_| is_shallow)
                        .map(|row| self.pieces[row].to_vec()),
                );
                Some(start..self.pieces.len())
            }
            Role::List | Role::Other => None,
        };
        self.earlier_rows = seen;
    }

    /// Makes one constant of a list of them, which follows the parenthesis at `start`.
    fn collapse(&mut self, start: usize) {
        let list = &self.pieces[start + 1..];
        if !list.is_empty() && list.iter().all(is_listed_constant) {
            self.pieces.truncate(start + 1);
            self.pieces.push(Piece::Constant);
        }
    }
}

fn is_listed_constant(piece: &Piece) -> bool {
    *piece == Piece::Constant || matches!(piece.plain(), "," | "default")
}

/// Whether a word is the end of the constant that it touches: Oracle's `1.5f`, Teradata's
/// `'0a'xb`, or the rest of `0X0A`.
fn is_suffix(word: &str) -> bool {
    match word.as_bytes() {
        b"f" | b"d" | b"xbv" | b"xcv" | [b'x', b'i'] | [b'x', b'i', b'1'..=b'8'] => true,
        [b'x', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}
