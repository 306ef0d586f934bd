//! The tables that a pattern uses, from sqlparser's syntax tree where there is one.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sqlparser::ast::{
    Delete, Expr, FromTable, Ident, ObjectName, Query, Select, Statement, TableFactor, Update,
    Visit, Visitor,
};
use sqlparser::parser::Parser;

use super::guess::guess;
use super::piece::Piece;
use super::{Dialect, Pattern};

/// The parser backtracks, and its trees are dropped by recursion, so it gets only modest patterns.
const MOST_PIECES: usize = 2000;
const DEEPEST: usize = 16;

/// The tables of a pattern.
pub struct Mentions {
    pub names: BTreeSet<String>,
    /// Whether they come from a syntax tree, and not from a guess.
    pub is_certain: bool,
}

impl Mentions {
    pub fn of(pattern: &Pattern) -> Self {
        let parsed = parse(pattern);
        let is_certain = parsed.is_some();
        let mut names = parsed.unwrap_or_else(|| guess(&pattern.pieces, pattern.dialect));
        // Variables, and what MySQL writes for no table.
        names.retain(|name| {
            !name.starts_with('@') && (name != "dual" || pattern.dialect != Dialect::MySql)
        });
        Self { names, is_certain }
    }
}

fn parse(pattern: &Pattern) -> Option<BTreeSet<String>> {
    // The parser takes `UPDATE TOP (5)` for a function.
    let is_misread = |[a, b]: &[Piece; 2]| (a.plain(), b.plain()) == ("update", "top");
    if pattern.pieces.len() > MOST_PIECES || pattern.pieces.array_windows().any(is_misread) {
        return None;
    }
    let mut text = String::new();
    pattern.write('0', &mut text);
    let parser = Parser::new(pattern.dialect.grammar()).with_recursion_limit(DEEPEST);
    let statements = parser.try_with_sql(&text).ok()?.parse_statements().ok()?;
    let mut finder = Finder {
        dialect: pattern.dialect,
        ..Finder::default()
    };
    statements
        .visit(&mut finder)
        .is_continue()
        .then_some(finder.names)
}

/// The common table expressions of one query.
struct Scope {
    /// Each one's name and query. The address tells when the walk has passed it.
    definitions: Vec<(String, *const Query)>,
    /// How many of them the walk can see from where it is.
    visible: usize,
}

#[derive(Default)]
struct Finder {
    dialect: Dialect,
    names: BTreeSet<String>,
    scopes: Vec<Scope>,
    /// Names in the tree that are functions, or are among the `targets`.
    not_tables: Vec<*const ObjectName>,
    /// What an `UPDATE` or `DELETE` changes, where that may be an alias from its `FROM`.
    targets: Vec<String>,
    aliases: BTreeSet<String>,
}

impl Finder {
    fn part(&self, ident: &Ident) -> String {
        match ident.quote_style {
            Some(_) => self.dialect.quoted_name(&ident.value),
            None => ident.value.clone(),
        }
    }

    fn name<'a>(&self, parts: impl IntoIterator<Item = &'a Ident>) -> String {
        Vec::from_iter(parts.into_iter().map(|part| self.part(part))).join(".")
    }

    fn object(&self, name: &ObjectName) -> String {
        self.name(name.0.iter().filter_map(|part| part.as_ident()))
    }

    fn add(&mut self, name: String) {
        let mut visible = self
            .scopes
            .iter()
            .flat_map(|scope| &scope.definitions[..scope.visible]);
        if !visible.any(|(defined, _)| *defined == name) {
            self.names.insert(name);
        }
    }

    fn target(&mut self, factor: &TableFactor) {
        if let TableFactor::Table {
            name, alias: None, ..
        } = factor
        {
            self.not_tables.push(name);
            self.targets.push(self.object(name));
        }
    }
}

impl Visitor for Finder {
    /// The tree does not mark every table of other kinds of statement.
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Update(Update {
                table,
                from: Some(_),
                ..
            }) => self.target(&table.relation),
            Statement::Delete(Delete {
                tables,
                from,
                using,
                ..
            }) => {
                for table in tables {
                    // MySQL may write a target as `t.*`.
                    self.targets
                        .push(self.object(table).trim_end_matches(".*").to_owned());
                }
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = from;
                for table in from.iter().filter(|_| using.is_some()) {
                    self.target(&table.relation);
                }
            }
            Statement::Query(_)
            | Statement::Insert(_)
            | Statement::Update(_)
            | Statement::Merge(_) => {}
            _ => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    }

    fn post_visit_statement(&mut self, _: &Statement) -> ControlFlow<()> {
        for name in std::mem::take(&mut self.targets) {
            if !self.aliases.contains(&name) {
                self.add(name);
            }
        }
        self.aliases.clear();
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let mut scope = Scope {
            definitions: Vec::new(),
            visible: 0,
        };
        if let Some(with) = &query.with {
            let definitions = with.cte_tables.iter();
            scope
                .definitions
                .extend(definitions.map(|cte| (self.part(&cte.alias.name), &raw const *cte.query)));
            // Two dialects recurse without the keyword, Oracle only where the columns are listed.
            let lists_columns = with
                .cte_tables
                .iter()
                .any(|cte| !cte.alias.columns.is_empty());
            if with.recursive
                || self.dialect == Dialect::SqlServer
                || self.dialect == Dialect::Oracle && lists_columns
            {
                scope.visible = scope.definitions.len();
            }
        }
        self.scopes.push(scope);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.scopes.pop();
        if let Some(scope) = self.scopes.last_mut()
            && scope
                .definitions
                .get(scope.visible)
                .is_some_and(|next| std::ptr::eq(next.1, query))
        {
            scope.visible += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        let into = select
            .into
            .as_ref()
            .filter(|_| selects_into_tables(self.dialect));
        for target in into.map_or(&[][..], |into| &into.targets) {
            match target {
                Expr::Identifier(name) => self.add(self.part(name)),
                Expr::CompoundIdentifier(parts) => self.add(self.name(parts)),
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table {
            alias: Some(alias), ..
        }
        | TableFactor::Derived {
            alias: Some(alias), ..
        } = factor
        {
            self.aliases.insert(self.part(&alias.name));
        }
        // A function, unless it is the old way to write a hint: `t (nolock)`.
        if let TableFactor::Table {
            name,
            args: Some(arguments),
            ..
        } = factor
            && !arguments
                .args
                .iter()
                .any(|argument| is_table_hint(&argument.to_string()))
        {
            self.not_tables.push(name);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        if !self.not_tables.contains(&std::ptr::from_ref(name)) {
            self.add(self.object(name));
        }
        ControlFlow::Continue(())
    }
}

/// Whether `SELECT ... INTO x` makes a table, and does not set a variable.
pub fn selects_into_tables(dialect: Dialect) -> bool {
    matches!(
        dialect,
        Dialect::SqlServer | Dialect::PostgreSql | Dialect::Generic
    )
}

pub fn is_table_hint(word: &str) -> bool {
    matches!(
        word,
        "nolock" | "holdlock" | "readpast" | "readuncommitted" | "rowlock" | "tablock" | "updlock"
    )
}
