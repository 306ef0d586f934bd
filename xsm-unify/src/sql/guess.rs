//! Guesses a pattern's tables from the words before them, where the parser fails.

use std::collections::BTreeSet;

use super::Dialect;
use super::piece::{Piece, behind};
use super::tables::{is_table_hint, selects_into_tables};

/// What is known within one pair of parentheses.
#[derive(Clone, Copy, Default)]
struct Level<'a> {
    /// The last word that starts a statement. `EXTRACT(x FROM y)` has none.
    verb: &'a str,
    /// Whether a comma here is followed by a table.
    is_in_list: bool,
    /// The name that these parentheses define, if they are the query of a `WITH`.
    defines: Option<&'a Piece>,
}

/// What a name in some place would be.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    None,
    /// A table, or a function if arguments follow.
    Source,
    /// A table, which its columns may follow.
    Table,
    /// A table, or an alias that is given later.
    Target,
}

pub fn guess(pieces: &[Piece], dialect: Dialect) -> BTreeSet<String> {
    let plain = |at: usize| pieces.get(at).map_or("", Piece::plain);
    let [mut tables, mut targets, mut aliases, mut defined] = [const { BTreeSet::new() }; 4];
    let (mut level, mut outer) = (Level::default(), Vec::new());
    let (mut slot, mut definition, mut is_recursive, mut at) = (Slot::None, None, false, 0);
    while let Some(piece) = pieces.get(at) {
        let (before, word) = (&pieces[..at], piece.plain());
        at += 1;
        if slot != Slot::None && is_modifier(word) {
            continue;
        }
        if slot != Slot::None && word == "top" && plain(at) == "(" && plain(at + 2) == ")" {
            at += 3 + usize::from(plain(at + 3) == "percent");
            continue;
        }
        if slot != Slot::None
            && let Some(mut name) = part(piece, dialect).filter(|_| !is_reserved(word))
        {
            while plain(at) == "." {
                name.push('.');
                at += 1;
                if let Some(next) = pieces.get(at).and_then(|piece| part(piece, dialect)) {
                    name.push_str(&next);
                    at += 1;
                }
            }
            let is_call = slot == Slot::Source && plain(at) == "(" && !is_table_hint(plain(at + 1));
            let alias = pieces.get(at + usize::from(plain(at) == "as"));
            let alias = alias
                .filter(|alias| !is_reserved(alias.plain()))
                .and_then(|alias| part(alias, dialect));
            if !is_call && !name.ends_with('.') && !defined.contains(&name) {
                let may_be_alias = slot == Slot::Target && alias.is_none();
                if may_be_alias {
                    &mut targets
                } else {
                    &mut tables
                }
                .insert(name);
            }
            aliases.extend(alias);
            slot = Slot::None;
            continue;
        }
        // `WITH name [(columns)] AS (query)`
        if matches!(behind(before, 0), "with" | "recursive" | ",")
            && matches!(plain(at), "as" | "(")
        {
            definition = Some(piece);
        }
        is_recursive |= word == "recursive";
        slot = match word {
            "(" => {
                let defines = definition.take_if(|_| behind(before, 0) == "as");
                if is_recursive || matches!(dialect, Dialect::SqlServer | Dialect::Oracle) {
                    defined.extend(defines.and_then(|name| part(name, dialect)));
                }
                let is_in_list = slot == Slot::Source;
                outer.push(std::mem::replace(
                    &mut level,
                    Level {
                        verb: "",
                        is_in_list,
                        defines,
                    },
                ));
                if is_in_list { slot } else { Slot::None }
            }
            ")" => {
                defined.extend(level.defines.and_then(|name| part(name, dialect)));
                level = outer.pop().unwrap_or_default();
                Slot::None
            }
            _ if behind(before, 0) == "." => Slot::None,
            _ => slot_after(word, before, plain(at), &mut level, dialect),
        };
    }
    tables.extend(targets.difference(&aliases).cloned());
    tables
}

/// What follows a word that is not a table's name.
fn slot_after<'a>(
    word: &'a str,
    before: &[Piece],
    next: &str,
    level: &mut Level<'a>,
    dialect: Dialect,
) -> Slot {
    let last = behind(before, 0);
    let is_clause = matches!(
        last,
        "for" | "key" | "on" | "then" | "do" | "grant" | "revoke" | ","
    );
    let (slot, is_in_list) = match (word, level.verb) {
        (",", _) if level.is_in_list => return Slot::Source,
        ("select", _) if !matches!(last, "grant" | "revoke") => {
            level.verb = word;
            (Slot::None, false)
        }
        ("grant" | "revoke" | "show" | "fetch" | "collect", _) if next != "(" => {
            level.verb = word;
            (Slot::None, false)
        }
        ("update" | "delete" | "insert" | "merge" | "truncate" | "replace", _)
            if !is_clause
                && next != "("
                && (word != "replace" || before.is_empty() || next == "into") =>
        {
            level.verb = word;
            let is_target = matches!(word, "update" | "delete");
            (
                if is_target { Slot::Target } else { Slot::Table },
                word == "update",
            )
        }
        ("from", "delete") if last == "delete" => (Slot::Target, true),
        ("from", "select" | "update" | "delete") if last != "distinct" => (Slot::Source, true),
        ("join" | "straight_join" | "apply", _) if last != "select" => (Slot::Source, true),
        ("using", "merge" | "delete") if next != "(" => (Slot::Source, true),
        ("into", "select") if !selects_into_tables(dialect) => (Slot::None, false),
        ("into", "insert" | "merge" | "replace" | "select") if last != "returning" => {
            (Slot::Table, false)
        }
        ("table" | "tables", verb) if verb != "show" => {
            (Slot::Table, matches!(last, "drop" | "lock"))
        }
        ("references" | "locking", _) => (Slot::Table, false),
        ("on", "grant" | "revoke" | "collect") => (Slot::Table, false),
        ("on", "")
            if matches!(last, "statistics" | "stats" | "stat") || behind(before, 1) == "index" =>
        {
            (Slot::Table, false)
        }
        (";", _) => {
            *level = Level::default();
            return Slot::None;
        }
        _ => (Slot::None, level.is_in_list && !ends_tables(word)),
    };
    level.is_in_list = is_in_list;
    slot
}

fn part(piece: &Piece, dialect: Dialect) -> Option<String> {
    match piece {
        Piece::Word(word) => Some(word.clone()),
        Piece::Quoted(name, _) => Some(dialect.quoted_name(name)),
        Piece::Constant | Piece::Symbol(_) => None,
    }
}

/// Whether a word may stand between a keyword and its table.
fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "delayed"
            | "exists"
            | "high_priority"
            | "if"
            | "ignore"
            | "lateral"
            | "low_priority"
            | "not"
            | "only"
            | "quick"
            | "statistics"
    )
}

/// Whether a word starts a clause in which commas do not part tables.
fn ends_tables(word: &str) -> bool {
    matches!(
        word,
        "connect"
            | "declare"
            | "except"
            | "exec"
            | "execute"
            | "group"
            | "having"
            | "intersect"
            | "into"
            | "limit"
            | "minus"
            | "option"
            | "order"
            | "output"
            | "qualify"
            | "returning"
            | "sample"
            | "set"
            | "union"
            | "update"
            | "values"
            | "when"
            | "where"
            | "window"
    )
}

fn is_reserved(word: &str) -> bool {
    ends_tables(word) && !matches!(word, "sample" | "option" | "output" | "window")
        || matches!(
            word,
            "all"
                | "as"
                | "cross"
                | "database"
                | "dumpfile"
                | "first"
                | "for"
                | "from"
                | "full"
                | "inner"
                | "join"
                | "left"
                | "natural"
                | "of"
                | "on"
                | "outfile"
                | "right"
                | "row"
                | "select"
                | "table"
                | "top"
                | "using"
                | "view"
                | "with"
        )
}
