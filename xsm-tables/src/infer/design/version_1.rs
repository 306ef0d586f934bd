//! The design of tables that version 1 of `--auto` began, which loads that append to them keep.
//!
//! Every element inside one of its own name is recursive, each kind of markup in prose is a table,
//! and no column tells a path or a place. Nothing here may change what it gives.

use std::collections::{HashMap, VecDeque};

use super::view::{View, Views};
use super::{Column, MOST_COLUMNS, MOST_STEPS, MOST_TABLES, Reach, Roots, Table};
use crate::infer::shape::{DOCUMENT, Name, NodeId, Shape};

pub fn design<'a>(shape: &'a Shape, roots: &mut Option<Roots>) -> Vec<Table<'a>> {
    let designer = Designer::new(shape);
    let mut document = Draft::default();
    match designer.views.of(&[DOCUMENT]) {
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
            let roots = Roots::settled(roots, &columns);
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
    tables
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

    fn is_too_large(&self) -> bool {
        self.columns.len().max(self.elements / 4) > MOST_COLUMNS
    }

    fn into_parts(self) -> (Vec<Column<'a>>, Vec<Pending<'a>>) {
        let pending = |(reach, nodes)| Pending {
            depth: match &reach {
                Reach::Steps(steps) => self.depth + steps.len(),
                _ => self.depth + 1,
            },
            table: Table::new(None, reach),
            nodes,
            covered: self.covered.clone(),
        };
        (self.columns, self.tables.into_iter().map(pending).collect())
    }
}

struct Designer<'a> {
    views: Views<'a>,
    /// Every cycle outside prose has one of these names. With each, all the nodes that bear it.
    recursive: HashMap<&'a Name, Vec<NodeId>>,
}

impl<'a> Designer<'a> {
    fn new(shape: &'a Shape) -> Self {
        let views = Views::new(shape);
        let is_prose = &views.is_prose;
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
        Self { views, recursive }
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
        let view = self.views.of(&pending.nodes);
        if view.is_open
            || pending.depth >= MOST_STEPS
            || !self.add_element(&view, &mut Vec::new(), &mut draft)
            || draft.is_too_large()
            || draft.tables.len() > room
        {
            draft = start();
            draft.columns.extend(view.values(&[]));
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
            draft.columns.extend(view.values(steps));
            self.add_children(view, steps, draft);
            return true;
        }
        let Some(names) = self.views.markup(view) else {
            return false;
        };
        draft.columns.extend(view.values(steps));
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
            let view = is_flat.then(|| self.views.of(&child.nodes));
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
}
