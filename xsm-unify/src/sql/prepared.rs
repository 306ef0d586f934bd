//! What a text does with the prepared statements and the cursors of its session.

use std::collections::HashMap;

use memchr::memchr_iter;
use sqlparser::tokenizer::Token;

use super::lex::tokenize;
use super::{Dialect, Rules};

/// A handle is the number or the name by which a session knows a statement.
pub enum Step {
    /// The handle now means this statement.
    Prepare { handle: String, statement: String },
    /// Runs the statement of a handle, and may open a cursor on it.
    Run {
        handle: String,
        cursor: Option<String>,
    },
    /// Reads rows from a cursor.
    Fetch(String),
    /// The handle means nothing known any more.
    Release(String),
    /// Nor does any other.
    Reset,
}

impl Step {
    pub fn all_in(text: &str, dialect: Dialect) -> Vec<Self> {
        match dialect {
            Dialect::SqlServer if procedures(text).any(has_handles) => calls(text),
            Dialect::MySql if may_name_handle(text) => Vec::from_iter(named(text)),
            _ => Vec::new(),
        }
    }
}

/// The words of a text from each `sp_` on.
pub(super) fn procedures(text: &str) -> impl Iterator<Item = &str> {
    memchr_iter(b'_', text.as_bytes()).filter_map(|at| {
        let rest = text.get(at.checked_sub(2)?..)?;
        rest.get(..2).filter(|it| it.eq_ignore_ascii_case("sp"))?;
        rest.split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    })
}

fn has_handles(procedure: &str) -> bool {
    [
        "sp_prepare",
        "sp_prepexec",
        "sp_prepexecrpc",
        "sp_execute",
        "sp_unprepare",
        "sp_cursoropen",
        "sp_cursorprepare",
        "sp_cursorprepexec",
        "sp_cursorexecute",
        "sp_cursorfetch",
        "sp_cursorclose",
        "sp_cursorunprepare",
        "sp_reset_connection",
    ]
    .iter()
    .any(|name| procedure.eq_ignore_ascii_case(name))
}

/// A token, with only what a call needs.
enum Item {
    /// In lower case.
    Word(String),
    Number(String),
    Text(String),
    Sign(char),
}

fn items(text: &str, dialect: Dialect) -> Vec<Item> {
    let mut items = Vec::new();
    tokenize(&Rules::LATEST.spelling(text), dialect, |token| {
        items.push(match token {
            Token::Whitespace(_) => return,
            Token::Word(word) => Item::Word(word.value.to_lowercase()),
            Token::Number(digits, _) => Item::Number(digits),
            Token::SingleQuotedString(text)
            | Token::NationalStringLiteral(text)
            | Token::DoubleQuotedString(text) => Item::Text(text),
            Token::Comma => Item::Sign(','),
            Token::Eq => Item::Sign('='),
            Token::Period => Item::Sign('.'),
            Token::Minus => Item::Sign('-'),
            Token::SemiColon => Item::Sign(';'),
            _ => Item::Sign('?'),
        })
    });
    items
}

fn word(item: &Item) -> &str {
    match item {
        Item::Word(word) => word,
        _ => "",
    }
}

/// SQL Server logs what a call returned as if it had been set before:
/// `declare @p1 int set @p1=7 exec sp_prepare @p1 output, ...`.
fn calls(text: &str) -> Vec<Step> {
    let items = items(text, Dialect::SqlServer);
    // A procedure that is being defined runs nothing.
    if matches!(items.first().map(word), Some("create" | "alter")) {
        return Vec::new();
    }
    let (mut variables, mut steps, mut may_call) = (HashMap::new(), Vec::new(), true);
    for (at, item) in items.iter().enumerate() {
        match (word(item), &items[at + 1..]) {
            ("set", [name, Item::Sign('='), value, ..])
            | ("declare", [name, _, Item::Sign('='), value, ..]) => {
                variables.insert(word(name), value);
            }
            (name, rest) if may_call && has_handles(name) => {
                let values = arguments(rest).map(|it| variables.get(word(it)).map_or(it, |it| *it));
                call(name, &Vec::from_iter(values.take(4)), &mut steps);
            }
            _ => {}
        }
        // A call starts the batch or follows `EXEC`, and its name may be qualified.
        let leads_on = |item: Option<&Item>| matches!(item, Some(Item::Sign('.' | '=')));
        may_call = matches!(word(item), "exec" | "execute")
            || may_call && (leads_on(Some(item)) || leads_on(items.get(at + 1)));
    }
    steps
}

/// The first item of each argument's value.
fn arguments(mut rest: &[Item]) -> impl Iterator<Item = &Item> {
    std::iter::from_fn(move || {
        if let [Item::Word(_), Item::Sign('='), value @ ..] = rest {
            rest = value;
        }
        let first = rest.first()?;
        let mut length = 1 + usize::from(matches!(first, Item::Sign('-')));
        length += usize::from(matches!(rest.get(length).map(word), Some("out" | "output")));
        rest = match rest.get(length..) {
            Some([Item::Sign(','), others @ ..]) => others,
            _ => &[],
        };
        Some(first)
    })
}

fn call(procedure: &str, arguments: &[&Item], steps: &mut Vec<Step>) {
    // A call that failed, or whose cursor has closed itself, returns 0, -1 or NULL.
    let number = |at: usize| match arguments.get(at) {
        Some(Item::Number(digits)) if digits != "0" => Some(digits.clone()),
        _ => None,
    };
    let cursor = |at| number(at).map(|number| format!("cursor {number}"));
    let handles = match procedure {
        "sp_cursoropen" => [cursor(0), None],
        "sp_cursorprepexec" => [number(0), cursor(1)],
        _ => [number(0), None],
    };
    if let Some(at) = Rules::LATEST.statement_argument(procedure) {
        return steps.extend(
            (handles.into_iter().flatten()).map(|it| prepare(it, arguments.get(at).copied())),
        );
    }
    steps.extend(match procedure {
        "sp_execute" | "sp_cursorexecute" => number(0).map(|handle| Step::Run {
            handle,
            cursor: cursor(1).filter(|_| procedure == "sp_cursorexecute"),
        }),
        "sp_cursorfetch" => cursor(0).map(Step::Fetch),
        "sp_cursorclose" => cursor(0).map(Step::Release),
        "sp_reset_connection" => Some(Step::Reset),
        _ => number(0).map(Step::Release),
    });
}

fn prepare(handle: String, statement: Option<&Item>) -> Step {
    match statement {
        Some(Item::Text(statement)) => Step::Prepare {
            handle,
            statement: statement.clone(),
        },
        _ => Step::Release(handle),
    }
}

/// Spares nearly every statement a second tokenizing.
fn may_name_handle(text: &str) -> bool {
    let mut text = text.trim_start();
    while let Some((_, rest)) = text.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
        text = rest.trim_start();
    }
    ["prepare", "execute", "deallocate", "drop", "--", "#"]
        .iter()
        .any(|verb| (text.get(..verb.len())).is_some_and(|start| start.eq_ignore_ascii_case(verb)))
}

/// MySQL's `PREPARE name FROM '...'`, `EXECUTE name` and `DEALLOCATE PREPARE name`.
fn named(text: &str) -> Option<Step> {
    let items = items(text, Dialect::MySql);
    let name = |at| items.get(at).map(word).filter(|it| !it.is_empty());
    match (name(0)?, name(1)?) {
        ("prepare", handle) => {
            let is_whole = matches!(items.get(4), None | Some(Item::Sign(';')));
            Some(prepare(
                handle.to_owned(),
                items.get(3).filter(|_| is_whole),
            ))
        }
        ("execute", handle) if handle != "immediate" => Some(Step::Run {
            handle: handle.to_owned(),
            cursor: None,
        }),
        ("deallocate" | "drop", "prepare") => Some(Step::Release(name(2)?.to_owned())),
        _ => None,
    }
}
