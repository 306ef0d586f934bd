//! Checks rules, and turns them into paths from the document with something to do at each match.
//!
//! A path inside a record is joined to that record's own path. Where records nest, the whole can
//! match more than is meant, so each match is also held against the depth of the open records.

use xsm_runtime::value::{Axis, NodeTest, is_ncname};

use super::Part::{self, Item, Key};
use super::cover::{Cover, Takes};
use super::path::{Path, Start, Take};
use super::{ColumnRule, Keys, Repeat, Rules, TableRule};
use crate::Result;
use crate::load::{Names, write_source};
use crate::model::{Column, Table};

/// The most steps from the document to a column, since the compiler recurses on them.
const MOST_STEPS: usize = 200;

pub type Route = Vec<(Axis, NodeTest)>;

pub struct Plan {
    pub tables: Vec<TablePlan>,
    /// The first ones are those of the tables, so a record starts before anything else at its tag.
    pub routes: Vec<(Route, Action)>,
    /// All that the rules account for, apart from what expressions read.
    pub covers: Vec<Cover>,
}

pub struct TablePlan {
    /// Its keys and named columns.
    pub table: Table,
    pub parent: Option<usize>,
    /// Whether its records need no record of another table around them.
    pub is_top: bool,
    pub path: Path,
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
    /// A record of this table starts.
    Record(usize),
    Column {
        table: usize,
        column: usize,
        reach: Reach,
        take: Take,
    },
    /// A child of a record of this table, which may be an automatic column.
    Child(usize),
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
            routes: Vec::new(),
            covers: ignored(rules, None, &rules.ignore)?,
        };
        for (index, rule) in rules.tables.iter().enumerate() {
            plan.tables.push(table(rules, index, rule)?);
        }
        for index in 0..plan.tables.len() {
            let route = plan.route_of(rules, index)?;
            plan.routes.push((route, Action::Record(index)));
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

    fn cover_table(&mut self, index: usize) {
        let table = &self.tables[index];
        let starts = (table.is_top.then_some(None).into_iter()).chain(table.parent.map(Some));
        (self.covers)
            .extend(starts.map(|from| Cover::new(from, &table.path, Takes::Record(index))));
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
        for &table in chain.iter().rev() {
            extend(&mut route, &self.tables[table].path);
        }
        if top.parent.is_some() {
            route[0].0 = Axis::Descendant;
        }
        if route.len() > MOST_STEPS {
            return Err(fault("path", &too_long()));
        }
        Ok(route)
    }

    fn add_route(&mut self, table: usize, path: &Path, action: Action) {
        let mut route = self.routes[table].0.clone();
        extend(&mut route, path);
        self.routes.push((route, action));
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
            plan.repeats.push(rule.repeat);
            plan.table.columns.push(Column {
                digits: rule.fixed_digits(),
                list: rule.repeat == Some(Repeat::List),
                source: source(rule, path.as_ref()),
                ..Column::new(name, rule.kind)
            });
            match path {
                None => plan.computed.push(column),
                Some(path) if path.steps.is_empty() => plan.own.push((column, path.take)),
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
        Ok(())
    }
}

impl TablePlan {
    /// What a column of the record's own text is called.
    pub fn own_name(&self) -> &str {
        self.path.last_name().unwrap_or("text")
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
    let parent = rule.parent.as_ref().map(|parent| {
        let position = rules.tables.iter().position(|it| it.name == *parent);
        position.ok_or_else(|| fault("parent", &format!("no table is named {parent:?}")))
    });
    let parent = parent.transpose()?;
    let path = Path::parse(&rule.path, rules).map_err(|message| fault("path", &message))?;
    if path.steps.is_empty() || path.take != Take::Content {
        return Err(fault("path", "the path of a table must end in an element"));
    }
    match (path.start, parent) {
        (Start::Root, Some(_)) => {
            let message =
                "a table with a parent needs a path from that parent, such as `./a` or `a`";
            return Err(fault("path", message));
        }
        (Start::Record, None) => {
            let message =
                "a path that starts with `./` needs a `parent`; start it with `/` for the root";
            return Err(fault("path", message));
        }
        _ => {}
    }
    let mut columns = vec![Column::primary_key(match rules.keys {
        Keys::Il => "il_id".to_owned(),
        Keys::Xpk => format!("XPK_{name}"),
    })];
    columns.extend(rule.parent.as_ref().map(|parent| match rules.keys {
        Keys::Il => Column::foreign_key("il_parent_id", parent),
        Keys::Xpk => Column::foreign_key(format!("XFK_{parent}"), parent),
    }));
    Ok(TablePlan {
        repeats: vec![None; columns.len()],
        table: Table::new(name, columns),
        parent,
        is_top: parent.is_none_or(|parent| parent == index),
        path,
        is_automatic: rule.columns.is_none(),
        own: Vec::new(),
        computed: Vec::new(),
    })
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

fn extend(route: &mut Route, path: &Path) {
    route.extend(path.steps.iter().enumerate().map(|(index, test)| {
        let axis = match (index, path.start) {
            (0, Start::Anywhere) => Axis::Descendant,
            _ => Axis::Child,
        };
        (axis, test.clone())
    }));
}
