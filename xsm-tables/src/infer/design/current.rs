//! The design of new tables.

use std::collections::HashSet;

use super::view::Views;
use super::{Column, Entry, MOST_COLUMNS, MOST_STEPS, MOST_TABLES, Reach, Roots, Table, Take};
use crate::infer::shape::{DOCUMENT, Name, NodeId, Shape};
use crate::rules::path::Fact;

/// How much of a record's content gets columns and tables of its own.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    All,
    /// A child that has children is a table, though it does not repeat.
    Children,
    /// Only single children that have none.
    Leaves,
    Nothing,
}

/// What the columns of a row must say about its place.
#[derive(Clone, Copy, Default)]
struct Standing {
    needs_position: bool,
    is_in_text: bool,
}

/// What goes into one table, and below it.
#[derive(Default)]
struct Draft<'a> {
    columns: Vec<Column<'a>>,
    /// Columns about the places of elements. They come last, so that values have the first claim to a name.
    facts: Vec<Column<'a>>,
    tables: Vec<(Vec<&'a Name>, NodeId, Standing)>,
    /// The ways to what goes to the table of everything.
    rest: Vec<Entry<'a>>,
    /// Whether that is more than markup in prose.
    falls_back: bool,
    elements: usize,
}

impl<'a> Draft<'a> {
    fn leave(&mut self, steps: &[&'a Name], takes_children: bool, falls_back: bool) {
        self.falls_back |= falls_back;
        self.rest.push(Entry {
            from: None,
            steps: steps.to_vec(),
            takes_children,
        });
    }

    fn is_too_large(&self) -> bool {
        (self.columns.len() + self.facts.len()).max(self.elements / 4) > MOST_COLUMNS
    }
}

fn fact<'a>(steps: &[&'a Name], fact: Fact) -> Column<'a> {
    Column {
        steps: steps.to_vec(),
        take: Take::Fact(fact),
        kind: fact.kind(),
        digits: None,
    }
}

/// What is kept beside a table.
#[derive(Clone, Copy, Default)]
struct Sketch {
    /// The kind of its records, unless it is a table of everything.
    node: Option<NodeId>,
    /// The steps in its path and those of its parents.
    depth: usize,
    standing: Standing,
}

struct Designer<'a> {
    shape: &'a Shape,
    views: Views<'a>,
    tables: Vec<Table<'a>>,
    sketches: Vec<Sketch>,
    /// The types of a schema that are one table, wherever they are used.
    common: HashSet<NodeId>,
    /// Whether some record has had less detail than all.
    is_cramped: bool,
}

pub fn design<'a>(shape: &'a Shape, roots: &mut Option<Roots>) -> Vec<Table<'a>> {
    // A schema that builds on common parts has too many paths for each to get its own columns.
    let mut used = HashSet::new();
    let uses = shape.nodes.iter().flat_map(|node| &node.children);
    let common = HashSet::from_iter(uses.map(|edge| edge.node).filter(|&id| {
        let node = &shape.nodes[id];
        !used.insert(id) && node.is_declared && !node.is_shared && !node.children.is_empty()
    }));
    let mut designer = drafted(shape, HashSet::new(), !common.is_empty());
    if designer.is_cramped && !common.is_empty() {
        designer = drafted(shape, common, false);
    }
    designer.free_from_roots(roots);
    designer.finish()
}

/// If it `may_give_up`, it does so as soon as it is cramped.
fn drafted(shape: &Shape, common: HashSet<NodeId>, may_give_up: bool) -> Designer<'_> {
    let mut designer = Designer {
        shape,
        views: Views::new(shape),
        tables: Vec::new(),
        sketches: Vec::new(),
        common,
        is_cramped: false,
    };
    let (document, mut draft) = (&shape.nodes[DOCUMENT], Draft::default());
    if document.is_open || document.children.len() > MOST_TABLES / 2 {
        draft.leave(&[], true, true);
    } else {
        designer.add_children(DOCUMENT, &mut Vec::new(), 0, Detail::All, &mut draft);
    }
    designer.add_tables(None, 0, draft);
    let mut next = 0;
    while let Some(&Sketch { node, depth, .. }) = designer.sketches.get(next)
        && !(may_give_up && designer.is_cramped)
    {
        if let Some(node) = node {
            let mut draft = designer.draft(next, node, depth);
            draft.columns.append(&mut draft.facts);
            designer.tables[next].columns = std::mem::take(&mut draft.columns);
            designer.add_tables(Some(next), depth, draft);
        }
        next += 1;
    }
    designer
}

impl<'a> Designer<'a> {
    /// The content of a record, in the most detail that fits.
    fn draft(&mut self, table: usize, node: NodeId, depth: usize) -> Draft<'a> {
        let room = MOST_TABLES.saturating_sub(self.tables.len());
        let is_hopeless = self.shape.nodes[node].is_open || depth >= MOST_STEPS;
        let details = [Detail::All, Detail::Children, Detail::Leaves].into_iter();
        let draft = |detail| {
            let mut draft = Draft::default();
            self.add_element(node, &mut Vec::new(), depth, detail, &mut draft);
            draft
        };
        let fits = |draft: &Draft<'_>| {
            let new = (draft.tables.iter()).filter(|it| self.table_of(it.1, Some(table)).is_none());
            !draft.is_too_large() && new.count() <= room
        };
        let mut drafts = details.filter(|_| !is_hopeless).map(draft);
        let mut is_cramped = false;
        let fitting = drafts.find(|draft| {
            let fits = fits(draft);
            is_cramped |= !fits;
            fits
        });
        let draft = fitting.unwrap_or_else(|| draft(Detail::Nothing));
        self.is_cramped |= is_cramped;
        draft
    }

    fn add_element(
        &self,
        id: NodeId,
        steps: &mut Vec<&'a Name>,
        depth: usize,
        detail: Detail,
        draft: &mut Draft<'a>,
    ) {
        let (node, view) = (&self.shape.nodes[id], self.views.of(&[id]));
        draft.elements += 1;
        draft.columns.extend(view.values(steps));
        if detail == Detail::Nothing {
            if node.is_open || !node.children.is_empty() {
                draft.leave(steps, true, true);
            }
        } else if view.is_prose {
            draft.leave(steps, true, self.views.markup(&view).is_none());
        } else {
            self.add_children(id, steps, depth, detail, draft);
        }
    }

    fn add_children(
        &self,
        id: NodeId,
        steps: &mut Vec<&'a Name>,
        depth: usize,
        detail: Detail,
        draft: &mut Draft<'a>,
    ) {
        let parent = &self.shape.nodes[id];
        // Nothing says how the rows of two tables stand to each other, unless a schema does.
        let repeated = parent.children.iter().filter(|edge| edge.repeats);
        let has_rivals = repeated.count() > 1 && !parent.is_declared;
        for (edge, is_unordered) in parent.children.iter().zip(parent.unordered()) {
            if draft.is_too_large() {
                return;
            }
            let child = &self.shape.nodes[edge.node];
            let standing = Standing {
                needs_position: is_unordered || edge.repeats && has_rivals,
                is_in_text: parent.is_mixed,
            };
            steps.push(&edge.name);
            // Only a record gets columns for attributes that the rules do not name.
            let is_known =
                !child.is_open && child.attributes.iter().all(|it| it.0.namespace.is_some());
            let is_flat = !(edge.repeats || self.is_one_table(edge.node))
                && is_known
                && depth > 0
                && depth + steps.len() < MOST_STEPS
                && (detail == Detail::All || child.children.is_empty());
            if is_flat {
                // An element that holds nothing is seen only in a column of its own.
                let is_unseen = child.was_empty && !self.views.of(&[edge.node]).has_text_column();
                let needs_position = standing.needs_position || is_unseen;
                let standing = Standing {
                    needs_position,
                    ..standing
                };
                draft
                    .facts
                    .extend(standing.facts().map(|it| fact(steps, it)));
                self.add_element(edge.node, steps, depth, detail, draft);
            } else if detail == Detail::Leaves {
                draft.leave(steps, false, true);
            } else {
                draft.tables.push((steps.clone(), edge.node, standing));
            }
            steps.pop();
        }
    }

    fn is_one_table(&self, node: NodeId) -> bool {
        self.shape.nodes[node].is_recursive || self.common.contains(&node)
    }

    /// The one table of a kind. Unless it is a common part, its parent must be this table or one
    /// around it, so that every row has a parent.
    fn table_of(&self, node: NodeId, within: Option<usize>) -> Option<usize> {
        self.is_one_table(node).then_some(())?;
        let around = || std::iter::successors(Some(within), |it| Some(self.tables[(*it)?].parent));
        (self.tables.iter()).position(|it| {
            it.kind == Some(node)
                && (self.common.contains(&node) || around().any(|outer| outer == it.parent))
        })
    }

    fn add_tables(&mut self, from: Option<usize>, depth: usize, draft: Draft<'a>) {
        for (steps, node, standing) in draft.tables {
            let table = self.table_of(node, from).unwrap_or_else(|| {
                self.tables.push(Table {
                    kind: self.is_one_table(node).then_some(node),
                    ..Table::new(from, Reach::Steps(steps.clone()))
                });
                self.sketches.push(Sketch {
                    node: Some(node),
                    depth: depth + steps.len(),
                    standing,
                });
                self.tables.len() - 1
            });
            let known = &mut self.sketches[table].standing;
            known.needs_position |= standing.needs_position;
            known.is_in_text |= standing.is_in_text;
            self.tables[table].entries.push(Entry {
                from,
                steps,
                takes_children: false,
            });
        }
        if draft.rest.is_empty() {
            return;
        }
        let nested = Entry {
            from: Some(self.tables.len()),
            steps: Vec::new(),
            takes_children: true,
        };
        let entries = draft.rest.into_iter().map(|it| Entry { from, ..it });
        self.tables.push(Table {
            entries: entries.chain([nested]).collect(),
            is_markup: !draft.falls_back,
            ..Table::new(from, Reach::Everything)
        });
        self.sketches.push(Sketch {
            standing: Standing {
                needs_position: true,
                is_in_text: true,
            },
            ..Sketch::default()
        });
    }

    /// Has those tables start from the document that need no key of their root.
    fn free_from_roots(&mut self, roots: &mut Option<Roots>) {
        for root in 0..self.tables.len() {
            let table = &self.tables[root];
            let (None, None, Reach::Steps(name)) = (table.parent, table.kind, &table.reach) else {
                continue;
            };
            let (&[name], true) = (&name[..], self.sketches[root].depth == 1) else {
                continue;
            };
            // Rules from a schema are for any number of documents.
            if self.shape.nodes[DOCUMENT].is_declared && !table.columns.is_empty() {
                roots.get_or_insert(Roots::Many);
            }
            let roots = Roots::settled(roots, &table.columns);
            for table in self.tables.iter_mut().filter(|it| it.parent == Some(root)) {
                match (&mut table.reach, roots, table.kind) {
                    (Reach::Steps(steps), Roots::Bare, _)
                    | (Reach::Steps(steps), Roots::Single, Some(_)) => steps.insert(0, name),
                    _ => continue,
                }
                table.parent = None;
                for entry in table.entries.iter_mut().filter(|it| it.from == Some(root)) {
                    entry.from = None;
                    entry.steps.insert(0, name);
                }
            }
        }
    }

    /// Adds the columns that place each row, and drops the roots that nothing needs.
    fn finish(mut self) -> Vec<Table<'a>> {
        let namespaces = self.shape.nodes.iter().flat_map(|node| &node.children);
        let has_namespaces = namespaces
            .flat_map(|it| &it.name.namespace)
            .any(|it| !it.is_empty());
        let mut is_needed = vec![false; self.tables.len()];
        for (index, (table, sketch)) in self.tables.iter_mut().zip(&self.sketches).enumerate() {
            let mut starts = Vec::from_iter(table.entries.iter().map(|it| it.from));
            starts.sort_unstable();
            starts.dedup();
            starts.iter().flatten().for_each(|&it| is_needed[it] = true);
            let takes_all = table.reach == Reach::Everything;
            let may_nest = sketch
                .node
                .is_none_or(|it| self.shape.nodes[it].is_recursive);
            let nests = may_nest && table.entries.len() > 1;
            let wanted = [
                (Fact::LocalName, takes_all),
                (Fact::Namespace, takes_all && has_namespaces),
                (Fact::Path, starts.len() < table.entries.len()),
                (Fact::Depth, nests && table.parent.is_some()),
                (Fact::AllText, table.is_markup),
            ];
            let wanted = wanted.into_iter().filter(|it| it.1).map(|it| it.0);
            let facts = wanted.chain(sketch.standing.facts());
            table.columns.extend(facts.map(|it| fact(&[], it)));
            is_needed[index] |= sketch.depth != 1 || !table.columns.is_empty();
        }
        let numbers = Vec::from_iter(is_needed.iter().scan(0, |next, &is_needed| {
            *next += usize::from(is_needed);
            Some(next.saturating_sub(1))
        }));
        let mut is_needed = is_needed.into_iter();
        self.tables.retain(|_| is_needed.next() == Some(true));
        for table in &mut self.tables {
            let starts = table.entries.iter_mut().map(|entry| &mut entry.from);
            (starts.chain([&mut table.parent]).flatten()).for_each(|it| *it = numbers[*it]);
        }
        self.tables
    }
}

impl Standing {
    fn facts(self) -> impl Iterator<Item = Fact> {
        let position = self.needs_position.then_some(Fact::Position);
        position
            .into_iter()
            .chain(self.is_in_text.then_some(Fact::Offset))
    }
}
