//! Writes a design as rules, with names and prefixes.

use std::collections::BTreeMap;
use xsm_runtime::xml::XML_NAMESPACE;

use serde::{Deserialize, Serialize};

use super::design::{self, Column, Entry, Reach, Roots, Take};
use super::names::{Register, Wanted, suggestions};
use super::shape::{Name, Shape};
use crate::model::{Table, Type};
use crate::rules::plan::holder_key;
use crate::rules::{ColumnRule, Keys, OtherPath, Rules, TableRule};

const KEYS: [&str; 2] = ["il_id", "il_parent_id"];
/// Bytes in a suggested name, which a number may follow.
const LONGEST_NAME: usize = 200;

/// What was chosen, and must be chosen again for the same things when rows are added.
#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    pub roots: Option<Roots>,
    tables: BTreeMap<String, String>,
    /// By the name of their table.
    columns: BTreeMap<String, BTreeMap<String, String>>,
}

/// Gives new things no name that is in `taken`. With the rules come the names of the tables that
/// take what was too varied for columns.
pub fn rules(
    shape: &Shape,
    choices: &mut Choices,
    taken: &[Table],
    version: u64,
) -> (Rules, Vec<String>) {
    let tables = design::design(shape, &mut choices.roots, version);
    let mut reserved = vec!["rejects"];
    reserved.extend(taken.iter().map(|table| table.name.as_str()));
    let names = table_names(&tables, Register::new(&mut choices.tables, &reserved));
    let mut speller = Speller::new(shape);
    let mut rules = Vec::new();
    for (table, name) in tables.iter().zip(&names) {
        let earlier = taken
            .iter()
            .filter(|it| it.name == *name)
            .flat_map(|it| &it.columns);
        let holders = table.entries.iter().filter_map(|entry| entry.from);
        let holders = Vec::from_iter(holders.map(|it| holder_key(Keys::Il, &names[it])));
        let reserved = earlier.map(|it| &it.name).chain(&holders);
        let reserved = Vec::from_iter(reserved.map(String::as_str).chain(KEYS));
        let register = Register::new(choices.columns.entry(name.clone()).or_default(), &reserved);
        let mut rule = speller.table(table, name, register);
        let is_own_parent =
            matches!(table.reach, Reach::Nested(_) | Reach::Everything) || table.entries.len() > 1;
        let parent = table.parent.map(|parent| &names[parent]);
        rule.parent = parent.or(is_own_parent.then_some(name)).cloned();
        if let [first, others @ ..] = &table.entries[..] {
            rule.path = speller.entry(first);
            rule.also = Vec::from_iter(others.iter().map(|entry| OtherPath {
                parent: entry.from.map(|it| names[it].clone()),
                path: speller.entry(entry),
            }));
        }
        rules.push(Some(rule));
    }
    let falls_back = |it: &design::Table<'_>| it.reach == Reach::Everything && !it.is_markup;
    let fallbacks = tables.iter().zip(names).filter(|it| falls_back(it.0));
    let fallbacks = fallbacks.map(|it| it.1).collect();
    let tables = &tables;
    let children = |parent| {
        (0..tables.len())
            .rev()
            .filter(move |&it| tables[it].parent == parent)
    };
    let mut pending = Vec::from_iter(children(None));
    while let Some(next) = pending.pop() {
        speller.rules.tables.extend(rules[next].take());
        pending.extend(children(Some(next)));
    }
    (speller.rules, fallbacks)
}

fn key(parts: impl Serialize) -> String {
    serde_json::to_string(&parts).unwrap_or_default()
}

fn short(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

fn table_names(tables: &[design::Table<'_>], mut register: Register<'_>) -> Vec<String> {
    let mut wanted: Vec<Wanted<'_>> = Vec::new();
    for table in tables {
        let mut words = (table.parent).map_or(Vec::new(), |parent| wanted[parent].words.clone());
        match &table.reach {
            Reach::Steps(steps) => words.extend(steps.iter().map(|step| step.local.as_str())),
            Reach::Nested(name) | Reach::Markup(name) => words.push(&name.local),
            Reach::Everything if table.is_markup => words.push("markup"),
            Reach::Everything => words.push("element"),
        }
        // A type that has many names most likely has its own as the shortest.
        let names = table.entries.iter().filter_map(|entry| entry.steps.last());
        let shortest = names.min_by_key(|name| name.local.len());
        if let Some((last, name)) = words.last_mut().zip(table.kind.and(shortest)) {
            *last = &name.local;
        }
        let least = 1 + usize::from(table.reach == Reach::Everything);
        wanted.push(Wanted { words, least });
    }
    let mut names: Vec<String> = Vec::new();
    for (table, mut suggestion) in tables.iter().zip(suggestions(&wanted)) {
        let folded = suggestion.to_lowercase();
        if folded.starts_with("sqlite_") || folded.starts_with("_xsm_") {
            suggestion.insert_str(0, "t_");
        }
        let parent = table.parent.map(|parent| &names[parent]);
        let (by_reach, suggestion) = (key((parent, &table.reach)), short(&suggestion));
        names.push(match (table.kind, &table.reach) {
            // A later load may find another way to its records first.
            (Some(node), Reach::Steps(steps)) => {
                let root = steps.first().filter(|_| parent.is_none());
                register.name_by_either([key((parent, root, node)), by_reach], suggestion)
            }
            _ => register.name(by_reach, suggestion),
        });
    }
    names
}

/// Spells paths, and declares the prefixes that they use.
struct Speller<'a> {
    shape: &'a Shape,
    rules: Rules,
}

impl<'a> Speller<'a> {
    fn new(shape: &'a Shape) -> Self {
        let mut rules = Rules::default();
        let edges = shape.nodes.iter().flat_map(|node| &node.children);
        let namespaces = Vec::from_iter(edges.map(|edge| edge.name.namespace.as_deref()));
        rules.any_namespace = namespaces.contains(&None);
        if let [Some(first), ..] = namespaces[..]
            && !namespaces.contains(&Some(""))
        {
            rules.namespaces.insert(String::new(), first.to_owned());
        }
        Self { shape, rules }
    }

    fn table(
        &mut self,
        table: &design::Table<'_>,
        name: &str,
        mut names: Register<'_>,
    ) -> TableRule {
        let (path, own) = match &table.reach {
            Reach::Steps(steps) => {
                let start = if table.parent.is_some() { "." } else { "" };
                (
                    self.path(start, steps),
                    steps.last().map_or("", |it| &it.local),
                )
            }
            Reach::Nested(name) | Reach::Markup(name) => (self.name(name, true), &*name.local),
            Reach::Everything => ("*".to_owned(), "text"),
        };
        let wanted = Vec::from_iter(table.columns.iter().map(|column| wanted(column, own)));
        let named = table.columns.iter().zip(suggestions(&wanted)).zip(&wanted);
        let mut columns = Vec::from_iter(named.map(|((column, suggestion), wanted)| {
            let name = names.name(key(column), short(&suggestion));
            let mut rule = ColumnRule::path(self.column_path(column));
            (rule.kind, rule.digits) = (column.kind, column.digits);
            let is_default = wanted.words.last() == Some(&&*name);
            rule.name = (!is_default).then_some(name);
            rule
        }));
        let mut computed = |name: &str, expr: String, kind| {
            let mut rule = ColumnRule::expr(names.name(name.to_owned(), name), expr);
            rule.kind = kind;
            columns.push(rule);
        };
        let is_version_1 = table.entries.is_empty();
        if table.reach == Reach::Everything && is_version_1 {
            computed("name", "local-name()".to_owned(), Type::Text);
        }
        // With keys in document order, the depth tells which row holds which.
        if let (Reach::Nested(_) | Reach::Everything, Some(_)) = (&table.reach, table.parent)
            && is_version_1
        {
            computed("depth", format!("count(ancestor::{path})"), Type::Integer);
        }
        if let Reach::Markup(_) | Reach::Everything = table.reach {
            let mut text = ColumnRule::path(".");
            text.name = Some(names.name(".".to_owned(), own)).filter(|name| name != own);
            columns.push(text);
        }
        let mut rule = TableRule::new(name, path);
        rule.columns = Some(columns);
        rule
    }

    fn column_path(&mut self, column: &Column<'_>) -> String {
        let path = self.path(".", &column.steps);
        match column.take {
            Take::Content => path,
            Take::OwnText => format!("{path}/text()"),
            Take::Attribute(name) => format!("{path}/@{}", self.name(name, false)),
            Take::Fact(fact) => format!("{path}/{}", fact.step()),
        }
    }

    fn entry(&mut self, entry: &Entry<'_>) -> String {
        let path = self.path(entry.from.map_or("", |_| "."), &entry.steps);
        path + if entry.takes_children { "/*" } else { "" }
    }

    fn path(&mut self, start: &str, steps: &[&Name]) -> String {
        (steps.iter()).fold(start.to_owned(), |path, step| {
            path + "/" + &self.name(step, true)
        })
    }

    fn name(&mut self, Name { namespace, local }: &Name, is_element: bool) -> String {
        let declared = &mut self.rules.namespaces;
        let namespace = match namespace.as_deref() {
            None | Some("") => return local.clone(),
            Some(XML_NAMESPACE) => return format!("xml:{local}"),
            Some(_) if is_element && declared.get("") == namespace.as_ref() => {
                return local.clone();
            }
            Some(namespace) => namespace,
        };
        let written = self.shape.prefixes.iter().find(|(it, _)| it == namespace);
        let stem = written
            .map(|(_, prefix)| &**prefix)
            .filter(|it| !it.is_empty());
        let stem = stem.unwrap_or("ns");
        let (mut prefix, mut number) = (stem.to_owned(), 1);
        while declared
            .entry(prefix.clone())
            .or_insert_with(|| namespace.to_owned())
            != namespace
        {
            number += 1;
            prefix = format!("{stem}{number}");
        }
        format!("{prefix}:{local}")
    }
}

/// `own` is the name of the record's element.
fn wanted<'a>(column: &Column<'a>, own: &'a str) -> Wanted<'a> {
    let mut words = Vec::from_iter(column.steps.iter().map(|step| step.local.as_str()));
    let mut least = 1;
    match column.take {
        Take::Attribute(name) => {
            words.push(&name.local);
            least = words.len().min(2);
        }
        Take::Fact(fact) => {
            words.push(fact.name());
            least = words.len().min(2);
        }
        _ if words.is_empty() => words.push(own),
        _ => {}
    }
    Wanted { words, least }
}
