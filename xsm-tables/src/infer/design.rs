//! Chooses tables for a shape, so that every value has a cell.
//!
//! An element that repeats is a table. One that does not gives columns to the table around it. An
//! element that can hold itself is one table for all depths, and so is each kind of markup in prose.
//! Content that is too varied for columns goes to a table with a row for each element.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::shape::{DOCUMENT, Name, NodeId, Shape};
use crate::model::{Digits, Type};
use crate::shred::XSI;

/// Past these, an element's content goes to a table of all its elements. PostgreSQL cannot store a
/// full row of many more columns.
const MOST_COLUMNS: usize = 1_000;
const MOST_TABLES: usize = 500;
const MOST_STEPS: usize = 60;
const MOST_MARKUP: usize = 8;

/// Which elements are the records of a table.
#[derive(Clone, PartialEq, Serialize)]
pub enum Reach<'a> {
    /// Those at the end of these steps from the parent's record, or from the document.
    Steps(Vec<&'a Name>),
    /// All of this name in the parent's record, which can hold each other.
    Nested(&'a Name),
    /// All of this name in the parent's record, whose text is part of a longer one.
    Markup(&'a Name),
    /// All in the parent's record.
    Everything,
}

pub struct Table<'a> {
    pub parent: Option<usize>,
    pub reach: Reach<'a>,
    pub columns: Vec<Column<'a>>,
}

#[derive(Serialize)]
pub struct Column<'a> {
    /// From the record.
    pub steps: Vec<&'a Name>,
    pub take: Take<'a>,
    pub kind: Type,
    /// A column stays the same one if these change.
    #[serde(skip)]
    pub digits: Option<Digits>,
}

#[derive(Clone, Copy, Serialize)]
pub enum Take<'a> {
    Content,
    OwnText,
    Attribute(&'a Name),
}

/// How rows relate to their root. The first load settles it, since keys cannot change later.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Roots {
    /// The root has no values, and there is just one, so no row refers to it.
    Bare,
    /// Rows refer to the root, unless they refer to a row of their own table.
    Single,
    /// Every row refers to its root.
    Many,
}

/// The tables, each after its parent. Without `roots`, the shape decides that.
pub fn design(shape: &Shape, mut roots: Option<Roots>) -> (Vec<Table<'_>>, Option<Roots>) {
    let designer = Designer::new(shape);
    let mut document = Draft::default();
    match designer.view(&[DOCUMENT]) {
        view if view.is_open || view.children.len() > MOST_TABLES => {
            document.add_table(Reach::Everything, &[]);
        }
        view => designer.add_children(&view, &mut Vec::new(), &mut document),
    }
    let mut pending = VecDeque::from_iter(document.into_parts().1);
    let mut tables: Vec<Table> = Vec::new();
    while let Some(next) = pending.pop_front() {
        let room = MOST_TABLES.saturating_sub(tables.len() + pending.len());
        // Several kinds of root may hold the same recursive element.
        let is_twin =
            |it: &Table<'_>| it.parent == next.table.parent && it.reach == next.table.reach;
        if tables.iter().any(is_twin) {
            continue;
        }
        let (columns, mut children) = designer.draft(&next, room).into_parts();
        let mut table = next.table;
        children
            .iter_mut()
            .for_each(|child| child.table.parent = Some(tables.len()));
        if let (1, Reach::Steps(root)) = (next.depth, &table.reach) {
            let found = if columns.is_empty() {
                Roots::Bare
            } else {
                Roots::Single
            };
            let roots = *roots.get_or_insert(found);
            for child in children.iter_mut().map(|child| &mut child.table) {
                match (&mut child.reach, roots) {
                    (Reach::Steps(steps), Roots::Bare) => *steps = [&root[..], steps].concat(),
                    (Reach::Nested(_), Roots::Bare | Roots::Single) => {}
                    _ => continue,
                }
                child.parent = None;
            }
            if columns.is_empty() && children.iter().all(|child| child.table.parent.is_none()) {
                pending.extend(children);
                continue;
            }
        }
        pending.extend(children);
        table.columns = columns;
        tables.push(table);
    }
    (tables, roots)
}

/// A table whose columns are yet to be chosen.
struct Pending<'a> {
    table: Table<'a>,
    nodes: Vec<NodeId>,
    /// The steps in its path and those of its parents.
    depth: usize,
    /// What the tables around it take at any depth.
    covered: Vec<Reach<'a>>,
}

/// What goes into one table, and below it.
#[derive(Default)]
struct Draft<'a> {
    columns: Vec<Column<'a>>,
    tables: Vec<(Reach<'a>, Vec<NodeId>)>,
    elements: usize,
    depth: usize,
    covered: Vec<Reach<'a>>,
}

impl<'a> Draft<'a> {
    fn add_table(&mut self, reach: Reach<'a>, nodes: &[NodeId]) {
        if let Reach::Nested(_) | Reach::Markup(_) = reach {
            if self.covered.contains(&reach) {
                return;
            }
            self.covered.push(reach.clone());
        }
        self.tables.push((reach, nodes.to_vec()));
    }

    fn add_values(&mut self, view: &View<'a>, steps: &[&'a Name]) {
        let is_nil = |name: &Name| name.local == "nil" && name.namespace.as_deref() == Some(XSI);
        // An element that is always empty still says that it is there.
        let is_bare = view.children.is_empty() && view.attributes.iter().all(|it| is_nil(it.0));
        let is_apart = view.is_large && !view.is_prose && !view.children.is_empty();
        let take = if is_apart {
            Take::OwnText
        } else {
            Take::Content
        };
        let text = (view.has_text || is_bare).then_some((take, view.text));
        let attributes = view.attributes.iter().filter(|it| it.0.namespace.is_some());
        let attributes = attributes.map(|it| (Take::Attribute(it.0), it.1));
        (self.columns).extend(
            text.into_iter()
                .chain(attributes)
                .map(|(take, evidence)| Column {
                    steps: steps.to_vec(),
                    take,
                    kind: evidence.kind(),
                    digits: evidence.digits(),
                }),
        );
    }

    fn is_too_large(&self) -> bool {
        self.columns.len().max(self.elements / 4) > MOST_COLUMNS
    }

    fn into_parts(self) -> (Vec<Column<'a>>, Vec<Pending<'a>>) {
        let pending = |(reach, nodes)| Pending {
            depth: match &reach {
                Reach::Steps(steps) => self.depth + steps.len(),
                _ => self.depth + 1,
            },
            table: Table {
                parent: None,
                reach,
                columns: Vec::new(),
            },
            nodes,
            covered: self.covered.clone(),
        };
        (self.columns, self.tables.into_iter().map(pending).collect())
    }
}

/// Several nodes as one.
#[derive(Default)]
struct View<'a> {
    has_text: bool,
    text: Evidence,
    attributes: Vec<(&'a Name, Evidence)>,
    children: Vec<Children<'a>>,
    is_open: bool,
    is_prose: bool,
    is_large: bool,
}

struct Children<'a> {
    name: &'a Name,
    nodes: Vec<NodeId>,
    repeats: bool,
}

struct Designer<'a> {
    shape: &'a Shape,
    /// For each node, whether it is text with markup that nests.
    is_prose: Vec<bool>,
    /// Every cycle outside prose has one of these names. With each, all the nodes that bear it.
    recursive: HashMap<&'a Name, Vec<NodeId>>,
}

impl<'a> Designer<'a> {
    fn new(shape: &'a Shape) -> Self {
        let is_prose = Vec::from_iter((0..shape.nodes.len()).map(|id| is_prose(shape, id)));
        let mut recursive = HashMap::new();
        let (mut is_seen, mut is_above) =
            (vec![false; is_prose.len()], vec![false; is_prose.len()]);
        let mut path = vec![(DOCUMENT, shape.nodes[DOCUMENT].children.iter())];
        while let Some((node, edges)) = path.last_mut() {
            let Some(edge) = edges.next() else {
                is_above[*node] = false;
                path.pop();
                continue;
            };
            if is_above[edge.node] {
                recursive.insert(&edge.name, Vec::new());
            } else if !is_seen[edge.node] && !is_prose[edge.node] {
                (is_seen[edge.node], is_above[edge.node]) = (true, true);
                path.push((edge.node, shape.nodes[edge.node].children.iter()));
            }
        }
        for edge in shape.nodes.iter().flat_map(|node| &node.children) {
            if let Some(nodes) = recursive.get_mut(&edge.name) {
                nodes.push(edge.node);
            }
        }
        Self {
            shape,
            is_prose,
            recursive,
        }
    }

    fn view(&self, nodes: &[NodeId]) -> View<'a> {
        let mut view = View::default();
        let (mut seen, mut attributes, mut children) =
            (HashSet::new(), HashMap::new(), HashMap::new());
        for &id in nodes.iter().filter(|&&id| seen.insert(id)) {
            let node = &self.shape.nodes[id];
            view.has_text |= node.has_text;
            view.text = view.text.and(node.text);
            view.is_open |= node.is_open;
            view.is_large |= node.is_large;
            view.is_prose |= self.is_prose[id];
            for (name, evidence) in &node.attributes {
                let at = *attributes.entry(name).or_insert_with(|| {
                    view.attributes.push((name, Evidence::None));
                    view.attributes.len() - 1
                });
                view.attributes[at].1 = view.attributes[at].1.and(*evidence);
            }
            for edge in &node.children {
                let at = *children.entry(&edge.name).or_insert_with(|| {
                    view.children.push(Children {
                        name: &edge.name,
                        nodes: Vec::new(),
                        repeats: false,
                    });
                    view.children.len() - 1
                });
                view.children[at].nodes.push(edge.node);
                view.children[at].repeats |= edge.repeats;
            }
        }
        if !view.children.is_empty() {
            view.text = Evidence::Text;
        }
        view
    }

    /// The content of a record. `room` is the number of tables that it may add.
    fn draft(&self, pending: &Pending<'a>, room: usize) -> Draft<'a> {
        let start = || Draft {
            depth: pending.depth,
            covered: pending.covered.clone(),
            ..Draft::default()
        };
        let mut draft = start();
        if pending.nodes.is_empty() {
            return draft;
        }
        let view = self.view(&pending.nodes);
        if view.is_open
            || pending.depth >= MOST_STEPS
            || !self.add_element(&view, &mut Vec::new(), &mut draft)
            || draft.is_too_large()
            || draft.tables.len() > room
        {
            draft = start();
            draft.add_values(&view, &[]);
            if view.is_open || !view.children.is_empty() {
                draft.add_table(Reach::Everything, &[]);
            }
        }
        draft
    }

    /// Adds nothing, and says false, if the element has too many kinds of markup.
    fn add_element(
        &self,
        view: &View<'a>,
        steps: &mut Vec<&'a Name>,
        draft: &mut Draft<'a>,
    ) -> bool {
        draft.elements += 1;
        if !view.is_prose {
            draft.add_values(view, steps);
            self.add_children(view, steps, draft);
            return true;
        }
        let Some(names) = self.markup(view) else {
            return false;
        };
        draft.add_values(view, steps);
        (names.into_iter()).for_each(|name| draft.add_table(Reach::Markup(name), &[]));
        true
    }

    fn add_children(&self, view: &View<'a>, steps: &mut Vec<&'a Name>, draft: &mut Draft<'a>) {
        for child in &view.children {
            if draft.is_too_large() {
                return;
            }
            if let Some(nodes) = self.recursive.get(child.name) {
                draft.add_table(Reach::Nested(child.name), nodes);
                continue;
            }
            steps.push(child.name);
            let is_flat =
                !child.repeats && draft.depth > 0 && draft.depth + steps.len() < MOST_STEPS;
            let view = is_flat.then(|| self.view(&child.nodes));
            // Only a record gets columns for attributes that the rules do not name.
            let is_known = |view: &View<'_>| {
                !view.is_open && view.attributes.iter().all(|it| it.0.namespace.is_some())
            };
            if !(view.filter(is_known)).is_some_and(|view| self.add_element(&view, steps, draft)) {
                draft.add_table(Reach::Steps(steps.clone()), &child.nodes);
            }
            steps.pop();
        }
    }

    /// The names of all the elements in prose, if they are few.
    fn markup(&self, view: &View<'a>) -> Option<Vec<&'a Name>> {
        let children = view.children.iter();
        let edges = children.flat_map(|it| it.nodes.iter().map(|&node| (it.name, node)));
        let mut pending = VecDeque::from_iter(edges);
        let (mut names, mut seen) = (Vec::new(), HashSet::new());
        while let Some((name, id)) = pending.pop_front() {
            let node = &self.shape.nodes[id];
            if !names.contains(&name) {
                names.push(name);
            }
            if node.is_open || names.len() > MOST_MARKUP {
                return None;
            }
            if seen.insert(id) {
                pending.extend(node.children.iter().map(|edge| (&edge.name, edge.node)));
            }
        }
        Some(names)
    }
}

/// Whether mixed content has a mixed child that shares a child with it, as `<i>` in `<b>` or not.
fn is_prose(shape: &Shape, id: NodeId) -> bool {
    let node = &shape.nodes[id];
    if !node.is_mixed {
        return false;
    }
    let names: HashSet<&Name> = node.children.iter().map(|edge| &edge.name).collect();
    let children = node.children.iter().filter(|edge| edge.node != id);
    (children.map(|edge| &shape.nodes[edge.node]))
        .any(|child| child.is_mixed && child.children.iter().any(|it| names.contains(&it.name)))
}
