//! Says what is wrong with a child that may not come, and goes on so that one mistake is one message.
//!
//! The child may be extra, may stand for the one that was expected, or may follow some that are missing.
//! The run goes on with a row for each of these readings, and the children that follow choose. An element
//! that has been moved is out of place twice, so each fault also excuses its counterpart.

use super::children::{Child, bit};
use super::{Mode, Pass, XsdChecker};
use crate::scan::xsd::automaton::{Position, START};
use crate::scan::xsd::content::ContentModel;
use crate::scan::xsd::simple::listed;
use crate::scan::xsd::{ElementId, Model, Occurs, Symbol, Term, shown_namespace};

/// How many readings are kept, and how many excuses.
const MOST_READINGS: usize = 200;
const MOST_EXCUSES: usize = 16;

/// What has been said of the children of one open element.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Trouble {
    pub depth: usize,
    /// The leaves of children that came too early, and so may be missed later.
    early: Vec<Position>,
    /// Leaves that were missed, and so may come late.
    late: Vec<Position>,
    /// A namespace that its children have in place of the right one.
    wrong_namespace: Option<Symbol>,
}

/// The elements that a leaf stands for.
fn elements<'a>(
    model: &'a Model,
    content: &ContentModel,
    leaf: Position,
) -> impl Iterator<Item = ElementId> + use<'a> {
    let declared = match content.particle(model, leaf).term {
        Term::Element(id) => Some(id),
        _ => None,
    };
    let all = declared
        .into_iter()
        .flat_map(|id| model.with_substitutes(id));
    all.filter(|&id| !model.elements[id].is_abstract)
}

impl XsdChecker {
    fn trouble(&mut self) -> &mut Trouble {
        let depth = self.frames.len() - 1;
        if self.troubles.last().is_none_or(|it| it.depth != depth) {
            self.troubles.push(Trouble {
                depth,
                ..Trouble::default()
            });
        }
        let last = self.troubles.len() - 1;
        &mut self.troubles[last]
    }

    /// The leaves that may come next.
    fn expected(&mut self, content: &ContentModel, rows: &[u64]) -> Vec<Position> {
        let (frame, automaton) = (*self.top(), &content.automaton);
        // A few of many readings say enough.
        let rows = &rows[..rows.len().min(MOST_EXCUSES * automaton.width)];
        let may_come = |&leaf: &Position| match (frame.mode, bit(leaf)) {
            (Mode::All, (word, bit)) => self.rows[frame.rows + word] & bit == 0,
            _ => automaton
                .advance(rows, &[leaf])
                .is_ok_and(|it| !it.is_empty()),
        };
        automaton.leaves().map(|it| it.0).filter(may_come).collect()
    }

    /// The rows after each child that came too early, had it come now.
    fn excused(&mut self, content: &ContentModel, rows: &[u64]) -> Vec<u64> {
        let early = self.trouble().early.clone();
        let (mut all, mut latest) = (Vec::new(), rows.to_vec());
        for _ in &early {
            latest = self.advance(content, &latest, &early);
            all.extend_from_slice(&latest);
        }
        content.automaton.pruned(&all)
    }

    /// Deals with a child that these leaves match, none of which may come.
    #[cold]
    pub(super) fn misplaced(
        &mut self,
        pass: &Pass<'_>,
        content: &ContentModel,
        at: usize,
        leaves: &[Position],
    ) -> Child {
        let (model, automaton, name) = (pass.model, &content.automaton, pass.name(at));
        let (is_all, mut rows) = (self.top().mode == Mode::All, self.current_rows(content));
        let excused = self.excused(content, &rows);
        let next = self.advance(content, &excused, leaves);
        if let Some(&leaf) = next.first() {
            self.trouble().early.clear();
            self.set_rows(content, &next);
            return Child::at(model, content, leaf as Position, name);
        }
        let late = &mut self.trouble().late;
        if let Some(index) = late.iter().position(|leaf| leaves.contains(leaf)) {
            return Child::at(model, content, late.remove(index), name);
        }
        let expected = self.expected(content, &rows);
        let namesake = expected.iter().find_map(|&leaf| {
            let mut names = elements(model, content, leaf).map(|it| model.elements[it].name);
            Some((leaf, names.find(|it| it.local == name.local)?.namespace))
        });
        let (found, parent) = (
            pass.tape.qualified_name(at),
            self.innermost_name(pass).to_owned(),
        );
        let actual = shown_namespace(pass.tape.namespace(at));
        let mut readings = expected.clone();
        if let Some((leaf, wanted)) = namesake {
            if self.trouble().wrong_namespace.replace(name.namespace) != Some(name.namespace) {
                let wanted = model.symbols.place(wanted);
                let detail =
                    format!("in <{parent}>, <{found}> must be in {wanted}, but is in {actual}");
                self.fault("cvc-complex-type.2.4", detail);
            }
            readings = vec![leaf];
        } else {
            let note = self.note(pass, content, at, leaves, &expected);
            let choices = self.choices(pass, content, &expected, found);
            self.fault(
                "cvc-complex-type.2.4",
                format!("in <{parent}>, expected {choices}, found <{found}>{note}"),
            );
        }
        if is_all {
            // It may be a misspelling of the one that will be missed.
            self.trouble()
                .late
                .extend(leaves.is_empty().then_some(START));
        } else {
            let is_ahead = |&leaf: &Position| expected.first().is_some_and(|&first| leaf > first);
            let last = self.top().position;
            let trouble = self.trouble();
            trouble.early.truncate(MOST_EXCUSES);
            if let Some(leaf) = leaves.iter().copied().find(is_ahead) {
                let passed = automaton
                    .leaves()
                    .map(|it| it.0)
                    .filter(|it| (expected[0]..leaf).contains(it));
                trouble.late = passed
                    .filter(|&it| content.particle(model, it).occurs.min > 0)
                    .collect();
                trouble.early.push(leaf);
            } else if leaves.iter().any(|&leaf| leaf < last) {
                // It may be the child before that was moved.
                trouble.early.push(last);
            }
            rows.truncate(MOST_READINGS * automaton.width);
            for &leaf in leaves.iter().chain(&readings).take(MOST_READINGS) {
                automaton.push_row(leaf, &mut rows);
            }
            self.set_rows(content, &automaton.pruned(&rows));
        }
        match (leaves.first(), model.global_elements.get(&name)) {
            (Some(&leaf), _) => Child::at(model, content, leaf, name),
            (None, Some(&global)) if namesake.is_none() => Child::Declared(global),
            _ => Child::Skip,
        }
    }

    /// What else there is to say of a child that is out of place.
    fn note(
        &mut self,
        pass: &Pass<'_>,
        content: &ContentModel,
        at: usize,
        leaves: &[Position],
        expected: &[Position],
    ) -> String {
        let (model, frame) = (pass.model, *self.top());
        if let Some(&leaf) = leaves
            .iter()
            .find(|&&it| it == frame.position || frame.mode == Mode::All)
        {
            return match content.particle(model, leaf).occurs.max {
                Occurs::UNBOUNDED => String::new(),
                1 => ", which may come only once here".to_owned(),
                most => format!(", which may come at most {most} times here"),
            };
        }
        let wanted = expected
            .iter()
            .flat_map(|&leaf| elements(model, content, leaf).take(1));
        let wanted = Vec::from_iter(wanted.map(|it| model.elements[it].name.namespace));
        if !leaves.is_empty() || wanted.contains(&pass.namespace(at)) || expected.is_empty() {
            return String::new();
        }
        let actual = shown_namespace(pass.tape.namespace(at));
        match wanted.last() {
            Some(&wanted) => format!(
                ", which is in {actual}, not in {}",
                model.symbols.place(wanted)
            ),
            None => format!(", which is in {actual}"),
        }
    }

    /// Lists what may come. Those that must, and those that start as `found` does, are never left out.
    fn choices(
        &mut self,
        pass: &Pass<'_>,
        content: &ContentModel,
        expected: &[Position],
        found: &str,
    ) -> String {
        const FEW: usize = 10;
        let model = pass.model;
        let start = |name: &str| String::from_iter(name.chars().take(4)).to_lowercase();
        let found = start(found.rsplit(':').next().unwrap_or_default());
        let mut choices = Vec::new();
        for &leaf in expected {
            let particle = content.particle(model, leaf);
            let is_optional = particle.occurs.min == 0;
            if let Term::Wildcard(wildcard) = &particle.term {
                choices.push((
                    true,
                    is_optional,
                    format!("an element {}", wildcard.describe(&model.symbols)),
                ));
            }
            let names =
                elements(model, content, leaf).map(|it| model.local(model.elements[it].name));
            choices
                .extend(names.map(|name| (start(name) != found, is_optional, format!("<{name}>"))));
        }
        let frame = *self.top();
        if self.may_end(pass, &frame) {
            choices.push((false, false, format!("</{}>", self.innermost_name(pass))));
        }
        if choices.len() > FEW {
            choices
                .sort_by_key(|&(is_unlike, is_optional, _)| (is_unlike && is_optional, is_unlike));
        }
        match choices.is_empty() {
            true => "an element that this schema does not declare".to_owned(),
            false => listed(choices.into_iter().map(|it| it.2)),
        }
    }

    #[cold]
    pub(super) fn premature_end(&mut self, pass: &Pass<'_>) {
        let Some(content) = &pass.plans[self.top().kind].content else {
            return;
        };
        let rows = self.current_rows(content);
        let mut expected = self.expected(content, &rows);
        let is_excused = match &content.all {
            Some((needed, _)) => {
                expected.retain(|leaf| needed.binary_search(leaf).is_ok());
                expected.len() <= self.trouble().late.len()
            }
            None => content.automaton.may_end(&self.excused(content, &rows)),
        };
        if !is_excused {
            let choices = self.choices(pass, content, &expected, "");
            let parent = self.innermost_name(pass);
            self.fault(
                "cvc-complex-type.2.4",
                format!("in <{parent}>, expected {choices}, found its end"),
            );
        }
    }
}
