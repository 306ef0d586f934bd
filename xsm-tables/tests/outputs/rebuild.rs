//! Each document can be rebuilt from its inferred tables, so documents that differ give tables that do.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value as Json;
use xsm_tables::Settings;
use xsm_tables::infer::Sample;
use xsm_tables::rules::{Rules, TableRule};

use super::*;
use crate::documents::Element;

type Row = HashMap<String, String>;

/// An element, as far as the rows have told of it.
#[derive(Default)]
struct Part {
    name: String,
    /// By the last step of their paths.
    values: BTreeMap<String, String>,
    /// The table of which it is a record.
    table: Option<String>,
    children: Vec<usize>,
    /// Of the text between its children, once it has been rebuilt.
    own_length: std::cell::Cell<usize>,
}

struct Rebuilder {
    /// The first is the document.
    parts: Vec<Part>,
    /// The order in which names have come, which the catalog keeps.
    shape: Json,
}

impl Rebuilder {
    fn add(&mut self, parent: usize, name: &str) -> usize {
        let (name, id) = (name.to_owned(), self.parts.len());
        self.parts.push(Part {
            name,
            ..Part::default()
        });
        self.parts[parent].children.push(id);
        id
    }

    /// The element at the end of some steps that do not repeat, and the step that follows them.
    fn follow<'a>(&mut self, from: usize, path: &'a str) -> (usize, &'a str) {
        let (steps, last) = path.rsplit_once('/').unwrap();
        let steps = steps.split('/').filter(|step| !["", "."].contains(step));
        let end = steps.fold(from, |at, name| {
            let mut children = self.parts[at].children.iter().copied();
            let known = children.find(|&it| self.parts[it].name == name);
            known.unwrap_or_else(|| self.add(at, name))
        });
        (end, last)
    }

    fn set(&mut self, record: usize, path: &str, value: &str) {
        let is_text = !path.contains(['@', '(']);
        let path = path.to_owned() + if is_text { "/." } else { "" };
        let (at, step) = self.follow(record, &path);
        self.parts[at]
            .values
            .insert(step.to_owned(), value.to_owned());
    }

    fn element(&self, id: usize, node: usize, table: Option<&String>) -> Element {
        let part = &self.parts[id];
        let table = part.table.as_ref().or(table);
        let edges = self.shape["nodes"][node]["children"].as_array().unwrap();
        let edge_of = |id: usize| {
            let name = &self.parts[id].name;
            let (namespace, local) = name
                .strip_prefix("p:")
                .map_or(("", &**name), |it| ("u", it));
            let name = serde_json::json!({"namespace": namespace, "local": local});
            edges.iter().position(|edge| edge["name"] == name).unwrap()
        };
        let number = |id: usize, step| {
            self.parts[id]
                .values
                .get(step)
                .map(|it| it.parse::<usize>().unwrap())
        };
        let (mut placed, mut order): (Vec<usize>, Vec<usize>) =
            (part.children.iter()).partition(|&&it| number(it, "position()").is_some());
        order.sort_by_key(|&it| earlier_names(edges, edge_of(it)));
        placed.sort_by_key(|&it| number(it, "position()"));
        placed
            .iter()
            .for_each(|&it| order.insert(number(it, "position()").unwrap() - 1, it));

        let attributes = part
            .values
            .iter()
            .filter_map(|(step, value)| Some((step.strip_prefix('@')?.to_owned(), value.clone())));
        let mut element = Element {
            name: part.name.clone(),
            attributes: attributes.collect(),
            ..Element::default()
        };
        // The column has the text of the children too, but not that of records of its own table.
        let (mut text, mut offset) = (part.values.get(".").map_or("", |it| it).chars(), 0);
        for child in order {
            let inner = edges[edge_of(child)]["node"].as_u64().unwrap() as usize;
            let built = self.element(child, inner, table);
            let next = number(child, "offset()").unwrap_or(0);
            element
                .texts
                .push(text.by_ref().take(next - offset).collect());
            text.by_ref().take(self.shown(child, table)).for_each(drop);
            offset = next;
            element.children.push(built);
        }
        element.texts.push(text.collect());
        self.parts[id]
            .own_length
            .set(element.texts.concat().chars().count());
        element
    }

    /// How many characters an element adds to a column of this table.
    fn shown(&self, id: usize, table: Option<&String>) -> usize {
        let part = &self.parts[id];
        let inner = part.children.iter().map(|&child| self.shown(child, table));
        match part.table.is_some() && part.table.as_ref() == table {
            true => 0,
            false => part.own_length.get() + inner.sum::<usize>(),
        }
    }
}

/// How many names have ever come before this one.
fn earlier_names(edges: &[Json], edge: usize) -> usize {
    let (mut found, mut pending) = (BTreeSet::new(), vec![edge]);
    while let Some(next) = pending.pop() {
        let after = edges[next]["after"].as_array().into_iter().flatten();
        pending.extend(
            after
                .map(|it| it.as_u64().unwrap() as usize)
                .filter(|&it| found.insert(it)),
        );
    }
    found.len()
}

fn rows(place: &Place, table: &Table) -> Vec<Row> {
    let connection = rusqlite::Connection::open(place.path("out.sqlite")).unwrap();
    let names = || table.columns.iter().map(|column| &column.name);
    let cells = Vec::from_iter(names().map(|name| format!("CAST(\"{name}\" AS TEXT)")));
    let select = format!(
        "SELECT {} FROM \"{}\" ORDER BY il_id",
        cells.join(", "),
        table.name
    );
    let mut statement = connection.prepare(&select).unwrap();
    let rows = statement.query_map((), |row| {
        let cells = names()
            .enumerate()
            .map(|(at, name)| (name, row.get::<_, Option<String>>(at).unwrap()));
        Ok(cells
            .filter_map(|(name, cell)| Some((name.clone(), cell?)))
            .collect())
    });
    rows.unwrap().map(|row| row.unwrap()).collect()
}

/// The table and the key of the row that holds this one, and the path from there.
fn holder<'a>(
    rule: &'a TableRule,
    row: &'a Row,
    spelling: Option<&String>,
) -> (Option<(&'a String, &'a String)>, &'a str) {
    let mut others = rule.also.iter().flat_map(|it| &it.parent);
    let other = others.find_map(|table| Some((table, row.get(&format!("il_{table}_id"))?)));
    let holder = other.or(rule.parent.as_ref().zip(row.get("il_parent_id")));
    let first = (
        rule.parent.as_ref().filter(|_| !rule.path.starts_with('/')),
        &rule.path,
    );
    let ways = [first]
        .into_iter()
        .chain(rule.also.iter().map(|it| (it.parent.as_ref(), &it.path)));
    let ways = Vec::from_iter(ways.filter(|(from, path)| {
        *from == holder.map(|it| it.0)
            && spelling.is_none_or(|it| it == path.trim_start_matches("./"))
    }));
    assert_eq!(ways.len(), 1, "{rule}{row:?}");
    (holder, ways[0].1)
}

fn rebuilt(place: &Place, rules: &Rules) -> Element {
    let mut output = place.target.open(Mode::Append).unwrap();
    let (stored, note) = (output.stored().to_vec(), output.note().unwrap().unwrap());
    drop(output);
    let mut all = Rebuilder {
        parts: vec![Part::default()],
        shape: serde_json::from_str::<Json>(&note).unwrap()["shape"].take(),
    };
    let (mut records, mut waiting) = (HashMap::new(), Vec::new());
    for rule in &rules.tables {
        let table = stored.iter().find(|it| it.name == rule.name).unwrap();
        let data = table.columns.iter().filter(|it| !it.source.is_empty());
        let listed = rule
            .columns
            .iter()
            .flatten()
            .map(|it| it.path.clone().unwrap());
        let automatic = data.clone().skip(listed.clone().count());
        let paths = Vec::from_iter(
            listed.chain(automatic.map(|it| format!("./{}", it.source.replace("{u}", "p:")))),
        );
        for row in rows(place, table) {
            let record = all.parts.len();
            all.parts.push(Part::default());
            all.parts[record].table = Some(rule.name.clone());
            for (column, path) in data.clone().zip(&paths) {
                row.get(&column.name)
                    .inspect(|value| all.set(record, path, value));
            }
            records.insert((rule.name.clone(), row["il_id"].clone()), record);
            waiting.push((rule, row, record));
        }
    }
    // A root that is a table must be there before any path leads through it.
    waiting.sort_by_key(|(rule, ..)| rule.path.matches('/').count() > 1);
    for (rule, row, record) in &waiting {
        let values = all.parts[*record].values.clone();
        let (holder, path) = holder(rule, row, values.get("path()"));
        let from = holder.map_or(0, |(table, key)| records[&(table.clone(), key.clone())]);
        let (parent, name) = all.follow(from, path);
        let prefix = values
            .get("namespace-uri()")
            .filter(|it| *it == "u")
            .map_or("", |_| "p:");
        all.parts[*record].name = values
            .get("local-name()")
            .map_or(name.to_owned(), |it| format!("{prefix}{it}"));
        all.parts[parent].children.push(*record);
    }
    all.element(0, 0, None).children.remove(0)
}

#[test]
fn a_random_document_is_rebuilt_from_its_tables() {
    for seed in seeds(80) {
        let document = Element::random(seed, 1 + seed as usize % 5);
        let (xml, place) = (document.to_xml(), Place::new(None));
        let mut sample = Sample::new(&Settings::default()).unwrap();
        sample.read("in", xml.as_bytes()).unwrap();
        let rules = Rules::parse(&sample.rules().unwrap().to_string(), "inferred").unwrap();
        place.auto(&xml);
        assert_eq!(
            rebuilt(&place, &rules).to_xml(),
            xml,
            "seed {seed}\n{rules}"
        );
    }
}

#[test]
fn documents_that_differ_in_a_path_or_a_place_give_rows_that_differ() {
    let account = "<Id><IBAN>A</IBAN></Id>";
    let other = "<Tx><To><Id><Othr><Id>1</Id></Othr></Id></To></Tx>";
    let payments = |first: &str, second: &str| {
        format!(
            "<r><Tx><{first}>{account}</{first}></Tx><Tx><{second}>{account}</{second}></Tx>{other}</r>"
        )
    };
    let pairs = [
        [payments("From", "To"), payments("To", "From")],
        [
            "<d><k>a</k><s>x</s><k>b</k><i>1</i></d>",
            "<d><k>a</k><i>1</i><k>b</k><s>x</s></d>",
        ]
        .map(String::from),
        [
            "<n v='1'><l><n v='2'/></l><r><n v='3'/></r></n>",
            "<n v='1'><r><n v='2'/></r><l><n v='3'/></l></n>",
        ]
        .map(String::from),
        ["<r><a/><a/><b/><b/></r>", "<r><b/><b/><a/><a/></r>"].map(String::from),
        ["<p>a<i>a</i></p>", "<p><i>a</i>a</p>"].map(String::from),
        [
            "<r><p><w><x/></w></p><p><w/></p></r>",
            "<r><p><w><x/></w></p><p/></r>",
        ]
        .map(String::from),
    ];
    for pair in pairs {
        let [one, other] = pair.each_ref().map(|xml| {
            let place = Place::new(None);
            place.auto(xml);
            let stored = place.target.open(Mode::Append).unwrap().stored().to_vec();
            BTreeMap::from_iter(stored.iter().map(|it| (it.name.clone(), rows(&place, it))))
        });
        assert_ne!(one, other, "{pair:?}");
    }
}
