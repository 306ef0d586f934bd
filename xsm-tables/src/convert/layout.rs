//! Unfolds a form, which may lead in circles, into the finite tree of columns that a file needs.
//!
//! It goes level by level, and only along the paths that were seen. What lies beyond is one column
//! of JSON, so no value is lost.

use foldhash::HashMap;

use super::form::{Form, NAME_KEY, RECORD, Style, TEXT_KEY, attribute_key, text};
use crate::infer::shape::{NodeId, Shape};
use crate::load::{Names, listed};
use crate::nested::{self, Scalar};

/// Each costs a writer of Parquet memory, and every row time.
const MOST_COLUMNS: usize = 4_000;
/// Each may be a list of structs, and readers refuse a schema that nests much deeper.
const MOST_LEVELS: usize = 20;
/// For what a shape has no key for.
const OTHER_KEY: &str = "#other";

#[derive(Clone, Copy)]
pub enum Content {
    Scalar(Scalar),
    /// All the values of its key, as JSON.
    Json,
    Struct(usize),
}

pub struct Column {
    pub name: String,
    pub content: Content,
    pub is_list: bool,
    /// Its place in a flat row.
    pub cell: usize,
}

/// The columns for a kind of element on one path.
#[derive(Default)]
pub struct Struct {
    pub columns: Vec<Column>,
    /// For each key of its node, its column.
    pub members: Vec<Option<usize>>,
    pub name: Option<usize>,
    pub text: Option<usize>,
    pub other: Option<usize>,
    node: NodeId,
    /// What was seen on its path.
    seen: Vec<NodeId>,
    parent: Option<usize>,
    path: String,
}

impl Struct {
    fn add(&mut self, name: &str, content: Content, is_list: bool) -> usize {
        self.columns.push(Column {
            name: name.to_owned(),
            content,
            is_list,
            cell: 0,
        });
        self.columns.len() - 1
    }
}

pub struct Layout {
    /// The first is the row.
    pub structs: Vec<Struct>,
    /// Whether it is for CSV, where lists are JSON and structs are flattened.
    pub is_flat: bool,
    /// The names of the cells of a flat row.
    pub header: Vec<String>,
    /// How many more columns there may be.
    room: usize,
    /// The paths that are JSON for want of room.
    cut: Vec<String>,
}

impl Layout {
    pub fn new(form: &Form, seen: &Shape, records: &[NodeId], is_flat: bool) -> Self {
        let row = Struct {
            node: RECORD,
            seen: records.to_vec(),
            ..Struct::default()
        };
        let mut layout = Self {
            structs: vec![row],
            is_flat,
            header: Vec::new(),
            room: MOST_COLUMNS.saturating_sub(form.nodes[RECORD].keys.len()),
            cut: Vec::new(),
        };
        let mut next = 0;
        while next < layout.structs.len() {
            layout.fill(next, form, seen);
            next += 1;
        }
        if is_flat {
            layout.flatten(0, &mut Names::default());
        }
        layout
    }

    fn fill(&mut self, index: usize, form: &Form, seen: &Shape) {
        let mut members: HashMap<String, Vec<NodeId>> = HashMap::default();
        for node in self.structs[index].seen.iter().map(|&it| &seen.nodes[it]) {
            for (name, _) in &node.attributes {
                members
                    .entry(format!("@{}", attribute_key(name)))
                    .or_default();
            }
            for edge in &node.children {
                members
                    .entry(edge.name.local.clone())
                    .or_default()
                    .push(edge.node);
            }
        }
        let node = &form.nodes[self.structs[index].node];
        if index == 0 && form.has_names {
            let row = &mut self.structs[0];
            row.name = Some(row.add(NAME_KEY, Content::Scalar(text()), false));
        }
        for key in &form.keys[node.keys.clone()] {
            // The first of namesakes has the plain name.
            let namesakes = std::iter::successors(Some(key), |it| Some(&form.keys[it.namesake?]));
            let plain = &namesakes.last().unwrap_or(key).name;
            let column = members.get(plain).cloned().map(|mut inner| {
                inner.sort_unstable();
                inner.dedup();
                let child = &form.nodes[key.node];
                let content = match (child.style, child.text) {
                    _ if key.is_list && self.is_flat => Content::Json,
                    (Style::Scalar, Some(scalar)) => Content::Scalar(scalar),
                    _ => self.unfold(index, &key.name, key.node, inner, seen),
                };
                let is_list = key.is_list && !matches!(content, Content::Json);
                self.structs[index].add(&key.name, content, is_list)
            });
            self.structs[index].members.push(column);
        }
        let own = &mut self.structs[index];
        // A struct must have a column.
        let scalar = node.text.or(own.columns.is_empty().then(text));
        own.text = scalar.map(|it| own.add(TEXT_KEY, Content::Scalar(it), false));
        own.other = (node.is_open).then(|| own.add(OTHER_KEY, Content::Json, false));
    }

    fn unfold(
        &mut self,
        parent: usize,
        name: &str,
        node: NodeId,
        inner: Vec<NodeId>,
        seen: &Shape,
    ) -> Content {
        let around = || std::iter::successors(Some(parent), |&it| self.structs[it].parent);
        let nests = around().any(|it| inner.iter().any(|id| self.structs[it].seen.contains(id)));
        let kinds = inner.iter().map(|&it| &seen.nodes[it]);
        let size: usize = kinds
            .map(|it| it.attributes.len() + it.children.len())
            .sum();
        let path = format!("{}{name}", self.structs[parent].path);
        if nests || around().count() >= MOST_LEVELS || size > self.room {
            self.cut.push(path);
            return Content::Json;
        }
        self.room -= size;
        self.structs.push(Struct {
            node,
            seen: inner,
            parent: Some(parent),
            path: path + ".",
            ..Struct::default()
        });
        Content::Struct(self.structs.len() - 1)
    }

    fn flatten(&mut self, index: usize, names: &mut Names) {
        for at in 0..self.structs[index].columns.len() {
            let Struct { columns, path, .. } = &mut self.structs[index];
            if let Content::Struct(inner) = columns[at].content {
                self.flatten(inner, names);
            } else {
                columns[at].cell = self.header.len();
                self.header
                    .push(names.take(&format!("{path}{}", columns[at].name)));
            }
        }
    }

    pub fn shape(&self) -> nested::Shape {
        self.shape_of(0)
    }

    fn shape_of(&self, index: usize) -> nested::Shape {
        nested::Shape::from_iter(self.structs[index].columns.iter().map(|column| {
            let one = match column.content {
                Content::Scalar(scalar) => nested::Shape::Scalar(scalar),
                Content::Json => nested::Shape::Scalar(text()),
                Content::Struct(inner) => self.shape_of(inner),
            };
            let all = match column.is_list {
                true => nested::Shape::List(one.into()),
                false => one,
            };
            (column.name.clone(), all)
        }))
    }

    pub fn warning(&self) -> Option<String> {
        (!self.cut.is_empty()).then(|| {
            let names = listed(&self.cut);
            format!(
                "these are too deep or too wide for columns, so each is one column of JSON: {names}"
            )
        })
    }
}
