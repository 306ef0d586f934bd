//! Checks rules, and turns them into routes with something to do at each match.
//!
//! A path inside a record starts wherever a route to that table ends. Where records nest, that can
//! match more than is meant, so each match is also held against the depth of the open records.

use std::collections::BTreeMap;

use xsm_runtime::value::{Axis, NodeTest, is_ncname};

use super::Part::{self, Item, Key};
use super::cover::{Cover, Takes};
use super::path::{Fact, Path, Start, Take};
use super::{ColumnRule, Keys, Repeat, Rules, TableRule};
use crate::Result;
use crate::load::{Names, write_source};
use crate::matcher::{DOCUMENT, PointId, Routes};
use crate::model::{Column, Table, Type};

/// The most steps from the document to a column, since the compiler recurses on them.
const MOST_STEPS: usize = 200;

pub type Route = Vec<(Axis, NodeTest)>;

pub struct Plan {
    pub tables: Vec<TablePlan>,
    pub routes: Routes,
    /// For each route. Those of the tables come first, so a record starts before anything else at its tag.
    pub actions: Vec<Action>,
    /// For each table, where its paths start.
    records: Vec<PointId>,
    /// For each table, steps from the document that reach all its records, for its expressions.
    pub reaches: Vec<Route>,
    /// All that the rules account for, apart from what expressions read.
    pub covers: Vec<Cover>,
}

/// A way to the records of a table.
pub struct Entry {
    /// The table from whose records it starts, or else the document.
    pub from: Option<usize>,
    /// Whether the document may stand in for such a record.
    pub is_top: bool,
    pub path: Path,
    /// The value of `path()`.
    pub spelling: String,
    /// The column for the key of the record that it starts from, unless that is of the parent.
    pub key: Option<usize>,
}

pub struct TablePlan {
    /// Its keys and named columns.
    pub table: Table,
    pub parent: Option<usize>,
    /// Whether its records need no record of another table around them.
    pub is_top: bool,
    /// The first is its `path`.
    pub entries: Vec<Entry>,
    /// The columns of `position()`.
    pub positions: Vec<usize>,
    /// Those of `string()`.
    pub strings: Vec<usize>,
    pub is_automatic: bool,
    /// What a second value means, by column.
    pub repeats: Vec<Option<Repeat>>,
    /// The columns that take from the record's own element.
    pub own: Vec<(usize, Take)>,
    /// The positions of the columns that have an expression.
    pub computed: Vec<usize>,
}

/// How far below its record a match lies.
#[derive(Clone, Copy)]
pub struct Reach {
    steps: u32,
    is_exact: bool,
}

pub enum Action {
    /// A record starts, if none of its table has started there.
    Record { table: usize, entry: usize },
    /// The expressions of this table give a row, whether a record has started or not.
    Computed(usize),
    Column {
        table: usize,
        column: usize,
        reach: Reach,
        take: Take,
    },
    /// The columns of this table for the attributes of one element.
    Attributes {
        table: usize,
        reach: Reach,
        wanted: Vec<Wanted>,
    },
    /// A child of a record of this table, which may be an automatic column.
    Child(usize),
}

/// An attribute, and its column.
pub struct Wanted {
    pub namespace: String,
    pub local: String,
    pub column: usize,
}

impl Reach {
    pub fn of(path: &Path) -> Self {
        Self {
            steps: path.steps.len() as u32,
            is_exact: path.start != Start::Anywhere,
        }
    }

    /// The depth of the deepest element that the path to a match can start from.
    #[inline]
    pub fn anchor(self, depth: u32) -> u32 {
        depth.saturating_sub(self.steps)
    }

    /// Whether a match at `depth` belongs to a record at `record`.
    #[inline]
    pub fn spans(self, record: u32, depth: u32) -> bool {
        record + self.steps == depth || !self.is_exact && record + self.steps < depth
    }
}

impl Plan {
    pub fn new(rules: &Rules) -> Result<Self> {
        check_declarations(rules)?;
        let mut plan = Self {
            tables: Vec::new(),
            routes: Routes::default(),
            actions: Vec::new(),
            records: Vec::new(),
            reaches: Vec::new(),
            covers: ignored(rules, None, &rules.ignore)?,
        };
        for (index, rule) in rules.tables.iter().enumerate() {
            plan.tables.push(table(rules, index, rule)?);
            plan.records.push(plan.routes.add_point());
        }
        for index in 0..plan.tables.len() {
            plan.add_records(rules, index)?;
        }
        for (index, rule) in rules.tables.iter().enumerate() {
            match &rule.columns {
                Some(columns) => plan.add_columns(rules, index, columns)?,
                None => plan.add_route(index, &Path::children(), Action::Child(index)),
            }
            plan.cover_table(index);
            plan.covers
                .extend(ignored(rules, Some(index), &rule.ignore)?);
        }
        Ok(plan)
    }

    fn add_records(&mut self, rules: &Rules, table: usize) -> Result<()> {
        for (entry, it) in self.tables[table].entries.iter().enumerate() {
            for from in it.starts() {
                let from = from.map_or(DOCUMENT, |it| self.records[it]);
                (self.routes).add(from, &steps(&it.path), Some(self.records[table]));
                self.actions.push(Action::Record { table, entry });
            }
        }
        let reach = self.route_of(rules, table)?;
        let mut columns = rules.tables[table].columns.iter().flatten();
        if columns.any(|column| column.expr.is_some()) {
            self.routes.add(DOCUMENT, &reach, None);
            self.actions.push(Action::Computed(table));
        }
        self.reaches.push(reach);
        Ok(())
    }

    fn cover_table(&mut self, index: usize) {
        let table = &self.tables[index];
        for entry in &table.entries {
            let cover = |from| Cover::new(from, &entry.path, Takes::Record(index));
            self.covers.extend(entry.starts().map(cover));
        }
        if table.is_automatic {
            let children = Cover::new(Some(index), &Path::children(), Takes::MixedText);
            let own = Cover {
                steps: Vec::new(),
                ..children.clone()
            };
            self.covers.extend([own, children]);
        }
    }

    fn route_of(&self, rules: &Rules, index: usize) -> Result<Route> {
        let fault =
            |key, message: &str| rules.fault(&[Key("table"), Item(index), Key(key)], message);
        let (mut chain, mut top) = (vec![index], &self.tables[index]);
        while let Some(parent) = top.parent.filter(|_| !top.is_top) {
            if chain.contains(&parent) {
                let message =
                    "its parents go round in a circle; only a table itself can be its own ancestor";
                return Err(fault("parent", message));
            }
            chain.push(parent);
            top = &self.tables[parent];
        }
        let mut route = Route::new();
        for table in chain.iter().rev().map(|&table| &self.tables[table]) {
            let [first, others @ ..] = &table.entries[..] else {
                continue;
            };
            route.extend(steps(&first.path));
            if first.is_top && first.from.is_some() {
                route[0].0 = Axis::Descendant;
            }
            // No one path leads to them all, so they are looked for everywhere.
            if let (Some((_, mut test)), false) = (route.last().cloned(), others.is_empty()) {
                if others.iter().any(|it| it.path.steps.last() != Some(&test)) {
                    (test.namespace, test.local) = (None, None);
                }
                route = vec![(Axis::Descendant, test)];
            }
        }
        if route.len() > MOST_STEPS {
            return Err(fault("path", &too_long()));
        }
        Ok(route)
    }

    fn add_route(&mut self, table: usize, path: &Path, action: Action) {
        self.routes.add(self.records[table], &steps(path), None);
        self.actions.push(action);
    }

    fn add_columns(&mut self, rules: &Rules, table: usize, columns: &[ColumnRule]) -> Result<()> {
        let keys = self.tables[table].table.columns.iter();
        let keys = Vec::from_iter(keys.map(|key| key.name.clone()));
        let mut names = Names::default();
        keys.iter().for_each(|key| _ = names.take(key));
        // A name that is written out has the first claim.
        let written = columns
            .iter()
            .map(|rule| Some(names.take(rule.name.as_ref()?)));
        let written = Vec::from_iter(written);
        let mut attributes: BTreeMap<(Vec<NodeTest>, bool), (Path, Vec<Wanted>)> = BTreeMap::new();
        for (index, (rule, name)) in columns.iter().zip(written).enumerate() {
            let fault = |key, message: &str| {
                let place = [
                    Key("table"),
                    Item(table),
                    Key("columns"),
                    Item(index),
                    Key(key),
                ];
                rules.fault(&place, message)
            };
            if let Some(name) = &rule.name {
                check_name(name).map_err(|message| fault("name", message))?;
                if keys.contains(name) || columns[..index].iter().any(|it| it.name == rule.name) {
                    return Err(fault(
                        "name",
                        &format!("there is already a column {name:?}"),
                    ));
                }
            }
            let path = match (&rule.path, &rule.expr) {
                (Some(path), None) => {
                    Some(column_path(path, rules).map_err(|it| fault("path", &it))?)
                }
                (None, Some(_)) => None,
                _ => return Err(fault("expr", "a column needs either a `path` or an `expr`")),
            };
            (self.covers).extend(path.as_ref().map(|path| Cover::column(table, path)));
            let plan = &mut self.tables[table];
            let default = path.as_ref().and_then(|path| match path.last_name() {
                None if path.steps.is_empty() => Some(plan.own_name()),
                last => last,
            });
            let name = name.or_else(|| Some(names.take(default?)));
            let name = name.ok_or_else(|| fault("name", "this column needs a `name`"))?;
            let column = plan.table.columns.len();
            let mut kind = rule.kind;
            if let Some((&Take::Fact(fact), steps)) = path.as_ref().map(|it| (&it.take, &it.steps))
            {
                let step = fact.step();
                if matches!(fact, Fact::Depth | Fact::Path | Fact::AllText) && !steps.is_empty() {
                    return Err(fault(
                        "path",
                        &format!("only the record itself has a {step}"),
                    ));
                }
                if ![Type::Text, fact.kind()].contains(&kind) {
                    return Err(fault(
                        "type",
                        &format!("{step} has the type {}", fact.kind()),
                    ));
                }
                kind = fact.kind();
                (plan.positions).extend((fact == Fact::Position).then_some(column));
                (plan.strings).extend((fact == Fact::AllText).then_some(column));
            }
            plan.repeats.push(rule.repeat);
            plan.table.columns.push(Column {
                digits: rule.fixed_digits(),
                list: rule.repeat == Some(Repeat::List),
                source: source(rule, path.as_ref()),
                ..Column::new(name, kind)
            });
            match path {
                None => plan.computed.push(column),
                Some(path) if path.steps.is_empty() => plan.own.push((column, path.take)),
                Some(path) if let Take::Attribute(namespace, local) = path.take.clone() => {
                    let element =
                        attributes.entry((path.steps.clone(), path.start == Start::Anywhere));
                    (element.or_insert((path, Vec::new())).1).push(Wanted {
                        namespace,
                        local,
                        column,
                    });
                }
                Some(path) => {
                    let action = Action::Column {
                        table,
                        column,
                        reach: Reach::of(&path),
                        take: path.take.clone(),
                    };
                    self.add_route(table, &path, action);
                }
            }
        }
        for (path, wanted) in attributes.into_values() {
            let reach = Reach::of(&path);
            self.add_route(
                table,
                &path,
                Action::Attributes {
                    table,
                    reach,
                    wanted,
                },
            );
        }
        Ok(())
    }
}

impl Entry {
    /// The tables from whose records it starts, and `None` for the document.
    fn starts(&self) -> impl Iterator<Item = Option<usize>> {
        (self.is_top.then_some(None).into_iter()).chain(self.from.map(Some))
    }
}

/// The name of the column for the key of a row in another table.
pub fn holder_key(keys: Keys, table: &str) -> String {
    match keys {
        Keys::Il => format!("il_{table}_id"),
        Keys::Xpk => format!("XFK_{table}"),
    }
}

impl TablePlan {
    pub fn path(&self) -> &Path {
        &self.entries[0].path
    }

    /// What a column of the record's own text is called.
    pub fn own_name(&self) -> &str {
        self.path().last_name().unwrap_or("text")
    }
}

fn ignored(rules: &Rules, table: Option<usize>, paths: &[String]) -> Result<Vec<Cover>> {
    let covers = paths.iter().enumerate().map(|(index, path)| {
        Cover::ignored(path, table, rules).map_err(|message| {
            let within = table.into_iter().flat_map(|it| [Key("table"), Item(it)]);
            rules.fault(
                &Vec::from_iter(within.chain([Key("ignore"), Item(index)])),
                message,
            )
        })
    });
    covers.collect()
}

fn check_declarations(rules: &Rules) -> Result<()> {
    if rules.tables.is_empty() {
        return Err(rules.fault(&[], "the rules have no [[table]]"));
    }
    for (prefix, namespace) in &rules.namespaces {
        let is_usable = is_ncname(prefix) && prefix != "xmlns" && !namespace.is_empty();
        if !is_usable && !prefix.is_empty() {
            let message = "expected a prefix and its namespace, as in a = \"http://example.com/a\"";
            return Err(rules.fault(&[Key("namespaces"), Key(prefix)], message));
        }
    }
    for (index, name) in rules.variables.iter().enumerate() {
        if !is_ncname(name) || rules.variables[..index].contains(name) {
            let message = "each variable needs a name of its own, without the $";
            return Err(rules.fault(&[Key("variables"), Item(index)], message));
        }
    }
    Ok(())
}

fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.contains('\0') {
        return Err("a name must not be empty, or hold U+0000");
    }
    Ok(())
}

fn table(rules: &Rules, index: usize, rule: &TableRule) -> Result<TablePlan> {
    let fault = |key, message: &str| {
        let place: [Part<'_>; 3] = [Key("table"), Item(index), Key(key)];
        rules.fault(&place, message)
    };
    let name = &rule.name;
    check_name(name).map_err(|message| fault("name", message))?;
    let folded = name.to_lowercase();
    if let Some(other) = (rules.tables[..index].iter()).find(|it| it.name.to_lowercase() == folded)
    {
        return Err(fault(
            "name",
            &format!("there is already a table {:?}", other.name),
        ));
    }
    let first = entry(rules, index, rule.parent.as_deref(), &rule.path, true);
    let mut entries = vec![first.map_err(|(key, message)| fault(key, &message))?];
    let parent = rule
        .parent
        .as_ref()
        .map(|_| entries[0].from.unwrap_or(index));
    let mut columns = vec![Column::primary_key(match rules.keys {
        Keys::Il => "il_id".to_owned(),
        Keys::Xpk => format!("XPK_{name}"),
    })];
    columns.extend(rule.parent.as_ref().map(|parent| match rules.keys {
        Keys::Il => Column::foreign_key("il_parent_id", parent),
        Keys::Xpk => Column::foreign_key(format!("XFK_{parent}"), parent),
    }));
    let mut names = Names::default();
    columns.iter().for_each(|key| _ = names.take(&key.name));
    for (number, other) in rule.also.iter().enumerate() {
        let entry = entry(rules, index, other.parent.as_deref(), &other.path, false);
        let mut entry = entry.map_err(|(key, message)| {
            let place = [
                Key("table"),
                Item(index),
                Key("also"),
                Item(number),
                Key(key),
            ];
            rules.fault(&place, message)
        })?;
        if let Some(holder) = entry.from.filter(|_| entry.from != parent) {
            let earlier = entries.iter().find(|it| it.from == entry.from);
            entry.key = earlier.and_then(|it| it.key).or_else(|| {
                let name = names.take(&holder_key(rules.keys, &rules.tables[holder].name));
                columns.push(Column::new(name, Type::Integer));
                Some(columns.len() - 1)
            });
        }
        entries.push(entry);
    }
    Ok(TablePlan {
        repeats: vec![None; columns.len()],
        table: Table::new(name, columns),
        parent,
        is_top: parent.is_none_or(|parent| parent == index),
        entries,
        positions: Vec::new(),
        strings: Vec::new(),
        is_automatic: rule.columns.is_none(),
        own: Vec::new(),
        computed: Vec::new(),
    })
}

/// A fault comes with the key that has it.
fn entry(
    rules: &Rules,
    table: usize,
    parent: Option<&str>,
    text: &str,
    is_first: bool,
) -> Result<Entry, (&'static str, String)> {
    let from = parent.map(|parent| {
        let position = rules.tables.iter().position(|it| it.name == parent);
        position.ok_or_else(|| ("parent", format!("no table is named {parent:?}")))
    });
    let mut from = from.transpose()?;
    let path = Path::parse(text, rules).map_err(|message| ("path", message))?;
    let is_top = from.is_none_or(|from| is_first && from == table);
    let fault = match (path.start, from) {
        _ if path.steps.is_empty() || path.take != Take::Content => {
            "the path of a table must end in an element"
        }
        (Start::Root, Some(_)) if !is_top || rules.tables[table].also.is_empty() => {
            "a table with a parent needs a path from that parent, such as `./a` or `a`"
        }
        (Start::Record, None) => {
            "a path that starts with `./` needs a `parent`; start it with `/` for the root"
        }
        _ => {
            from.take_if(|_| path.start == Start::Root);
            return Ok(Entry {
                from,
                is_top,
                path,
                spelling: text.trim().trim_start_matches("./").to_owned(),
                key: None,
            });
        }
    };
    Err(("path", fault.to_owned()))
}

fn column_path(text: &str, rules: &Rules) -> Result<Path, String> {
    let path = Path::parse(text, rules)?;
    if path.start == Start::Root {
        let message = "the path of a column starts at its record, as `./a` or `a` does; \
                       for a value from elsewhere, use an `expr`";
        return Err(message.to_owned());
    }
    if path.steps.len() > MOST_STEPS {
        return Err(too_long());
    }
    Ok(path)
}

fn too_long() -> String {
    format!("the path has more steps than the limit of {MOST_STEPS}")
}

/// What a column is filled from, spelled as for an automatic column where there could be one.
fn source(rule: &ColumnRule, path: Option<&Path>) -> String {
    let mut source = String::new();
    match path.map(|path| (path.start, &path.steps[..], &path.take)) {
        None => source = format!("={}", rule.expr.as_deref().unwrap_or_default()),
        Some((_, [], Take::Attribute(namespace, local))) => {
            write_source(&mut source, "@", namespace, local);
        }
        Some((
            Start::Record,
            [
                NodeTest {
                    namespace,
                    local: Some(local),
                    ..
                },
            ],
            Take::Content,
        )) => {
            write_source(&mut source, "./", namespace.as_deref().unwrap_or(""), local);
        }
        Some(_) => source = rule.path.as_deref().unwrap_or_default().trim().to_owned(),
    }
    source
}

fn steps(path: &Path) -> Route {
    Route::from_iter(path.steps.iter().enumerate().map(|(index, test)| {
        let axis = match (index, path.start) {
            (0, Start::Anywhere) => Axis::Descendant,
            _ => Axis::Child,
        };
        (axis, test.clone())
    }))
}
