//! What a text does with the prepared statements and the cursors of its session.

use std::collections::HashMap;
use std::ops::Range;

use memchr::memchr_iter;
use sqlparser::tokenizer::Token;

use super::lex::tokenize;
use super::{Dialect, Rules};

/// Words that show a statement of some weight. Drivers add others around a call, such as
/// `SET NOCOUNT ON`, `BEGIN TRAN` and `SELECT @p1`.
const WORK: [&str; 16] = [
    "alter", "backup", "create", "dbcc", "delete", "drop", "exec", "execute", "from", "grant",
    "insert", "merge", "revoke", "truncate", "update", "waitfor",
];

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
    /// A call is given this statement as a string.
    Pass(String),
    /// The statements between two calls.
    Other(String),
}

impl Step {
    pub fn all_in(text: &str, dialect: Dialect) -> Vec<Self> {
        match dialect {
            Dialect::SqlServer
                if procedures(text).any(has_handles)
                    || procedures(text).any(passes_statement) && may_do_more(text) =>
            {
                calls(text)
            }
            Dialect::MySql if may_name_handle(text) => named(text),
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

fn passes_statement(procedure: &str) -> bool {
    Rules::LATEST.statement_argument(procedure).is_some()
}

/// Whether a batch may have work besides one call. It spares nearly every call a second tokenizing.
fn may_do_more(text: &str) -> bool {
    let code = || text.split('\'').step_by(2);
    let words = code().flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut work = words.filter(|word| WORK.iter().any(|it| word.eq_ignore_ascii_case(it)));
    // A comment may hold a quote.
    code().any(|part| part.contains("--") || part.contains("/*"))
        || work
            .next()
            .is_some_and(|first| !first.eq_ignore_ascii_case("exec") || work.next().is_some())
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

fn is_work(item: &Item) -> bool {
    WORK.contains(&word(item))
}

/// The text of each item, with the blank after it.
fn spellings(text: &str, dialect: Dialect) -> Vec<String> {
    let mut spellings = Vec::<String>::new();
    tokenize(
        &Rules::LATEST.spelling(text),
        dialect,
        |token| match token {
            Token::Whitespace(_) => spellings
                .last_mut()
                .into_iter()
                .for_each(|last| last.push(' ')),
            Token::SingleQuotedString(_)
            | Token::NationalStringLiteral(_)
            | Token::DoubleQuotedString(_) => spellings.push("''".into()),
            token => spellings.push(token.to_string()),
        },
    );
    spellings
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
    let (mut spelled, mut call_start, mut call_end) = (None, 0, 0);
    let mut other = |between: Range<usize>| {
        items.get(between.clone())?.iter().find(|it| is_work(it))?;
        let spelled = spelled.get_or_insert_with(|| spellings(text, Dialect::SqlServer));
        Some(Step::Other(spelled.get(between)?.concat()))
    };
    for (at, item) in items.iter().enumerate() {
        match (word(item), &items[at + 1..]) {
            ("set", [name, Item::Sign('='), value, ..])
            | ("declare", [name, _, Item::Sign('='), value, ..]) => {
                variables.insert(word(name), value);
            }
            ("exec" | "execute", _) => call_start = at,
            (name, rest) if may_call && (has_handles(name) || passes_statement(name)) => {
                let (mut values, length) = arguments(rest);
                values
                    .iter_mut()
                    .for_each(|it| *it = variables.get(word(it)).unwrap_or(it));
                let own = call(name, &values);
                // A call that shows nothing stays as it is written.
                if !own.is_empty() {
                    steps.extend(other(call_end..call_start).into_iter().chain(own));
                    call_end = at + 1 + length;
                }
            }
            _ => {}
        }
        // A call starts the batch or follows `EXEC`, and its name may be qualified.
        let leads_on = |item: Option<&Item>| matches!(item, Some(Item::Sign('.' | '=')));
        may_call = matches!(word(item), "exec" | "execute")
            || may_call && (leads_on(Some(item)) || leads_on(items.get(at + 1)));
    }
    steps.extend(other(call_end..items.len()));
    steps
}

/// The first item of each argument's value, and how many items the arguments have.
fn arguments(items: &[Item]) -> (Vec<&Item>, usize) {
    let (mut values, mut at) = (Vec::new(), 0);
    loop {
        if let Some([Item::Word(_), Item::Sign('='), ..]) = items.get(at..) {
            at += 2;
        }
        match items.get(at) {
            Some(first) if !is_work(first) => values.push(first),
            _ => return (values, at),
        }
        at += 1 + usize::from(matches!(items[at], Item::Sign('-')));
        at += usize::from(matches!(items.get(at).map(word), Some("out" | "output")));
        if !matches!(items.get(at), Some(Item::Sign(','))) {
            return (values, at);
        }
        at += 1;
    }
}

fn call(procedure: &str, arguments: &[&Item]) -> Vec<Step> {
    // A call that failed, or whose cursor has closed itself, returns 0, -1 or NULL.
    let number = |at: usize| match arguments.get(at) {
        Some(Item::Number(digits)) if digits != "0" => Some(digits.clone()),
        _ => None,
    };
    let cursor = |at| number(at).map(|number| format!("cursor {number}"));
    let handles = match procedure {
        "sp_executesql" => [None, None],
        "sp_cursoropen" => [cursor(0), None],
        "sp_cursorprepexec" => [number(0), cursor(1)],
        _ => [number(0), None],
    };
    if let Some(at) = Rules::LATEST.statement_argument(procedure) {
        let statement = arguments.get(at).copied();
        let mut steps =
            Vec::from_iter((handles.into_iter().flatten()).map(|it| prepare(it, statement)));
        if let Some(Item::Text(statement)) = statement {
            steps.push(Step::Pass(statement.clone()));
        }
        return steps;
    }
    Vec::from_iter(match procedure {
        "sp_execute" | "sp_cursorexecute" => number(0).map(|handle| Step::Run {
            handle,
            cursor: cursor(1).filter(|_| procedure == "sp_cursorexecute"),
        }),
        "sp_cursorfetch" => cursor(0).map(Step::Fetch),
        "sp_cursorclose" => cursor(0).map(Step::Release),
        "sp_reset_connection" => Some(Step::Reset),
        _ => number(0).map(Step::Release),
    })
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
fn named(text: &str) -> Vec<Step> {
    let items = items(text, Dialect::MySql);
    let Some(step) = named_step(&items) else {
        return Vec::new();
    };
    let end = items.iter().position(|it| matches!(it, Item::Sign(';')));
    let others = end.filter(|&end| items[end..].iter().any(is_work));
    let others = others.map(|end| Step::Other(spellings(text, Dialect::MySql)[end..].concat()));
    Vec::from_iter([step].into_iter().chain(others))
}

fn named_step(items: &[Item]) -> Option<Step> {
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
