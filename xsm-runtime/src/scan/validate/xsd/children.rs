//! Steps a parent's content model by a child.

use super::memo::Key;
use super::{Frame, Mode, Pass, XsdChecker};
use crate::scan::xsd::automaton::{Move, Position, START};
use crate::scan::xsd::content::ContentModel;
use crate::scan::xsd::{Element, ElementId, Model, Name, Process, Term};
use crate::{Error, ErrorKind};

/// How a child is to be checked.
#[derive(Clone, Copy)]
pub(super) enum Child {
    Declared(ElementId),
    /// The same with its type, where the declaration asks for nothing more.
    Usual(u32, u32),
    /// It must have an `xsi:type`, since it has no declaration.
    Strict,
    /// As `xs:anyType`, unless it has an `xsi:type`.
    Lax,
    Skip,
}

impl Child {
    pub fn at(model: &Model, content: &ContentModel, leaf: Position, name: Name) -> Self {
        let process = match &content.particle(model, leaf).term {
            Term::Wildcard(wildcard) => wildcard.process,
            _ => Process::Strict,
        };
        match (process, content.declaration(model, leaf, name)) {
            (Process::Skip, _) => Self::Skip,
            (_, Some(element)) => Self::Declared(element),
            (Process::Lax, None) => Self::Lax,
            (Process::Strict, None) => Self::Strict,
        }
    }
}

/// What a name does at a position where it can do just one thing.
#[derive(Clone, Copy)]
pub(super) struct Step {
    way: Move,
    /// Whether the parent may end after it.
    is_final: bool,
    child: Child,
}

#[cold]
fn find_step(pass: &Pass<'_>, frame: Frame, at: usize) -> Option<Step> {
    let content = pass.plans[frame.kind].content.as_ref()?;
    let (name, mut ways) = (pass.name(at), Vec::new());
    for leaf in content.leaves_for(pass.model, name) {
        (content.automaton).moves(frame.position, leaf, |way| ways.push(way));
    }
    ways.dedup();
    let [way] = ways[..] else {
        return None;
    };
    Some(Step {
        way,
        is_final: content.automaton.is_final(way.to),
        child: match Child::at(pass.model, content, way.to, name) {
            Child::Declared(id) if is_usual(pass, &pass.model.elements[id]) => {
                Child::Usual(id as u32, pass.model.elements[id].kind as u32)
            }
            child => child,
        },
    })
}

fn is_usual(pass: &Pass<'_>, element: &Element) -> bool {
    !(element.is_abstract || pass.plans[element.kind].is_abstract)
        && element.preset.is_none()
        && element.constraints.is_empty()
}

/// Where the bit of a member of an `all` is.
pub(super) fn bit(leaf: Position) -> (usize, u64) {
    (leaf as usize / 64, 1 << (leaf % 64))
}

impl XsdChecker {
    /// Moves the innermost element past the child that starts here.
    #[inline(always)]
    pub(super) fn step(&mut self, pass: &Pass<'_>, at: usize) -> Child {
        let depth = self.frames.len() - 1;
        let frame = &mut self.frames[depth];
        if !matches!(frame.mode, Mode::Position | Mode::Rows | Mode::All) {
            return self.child_without_model(pass, at);
        }
        let local = pass.tape.local_name(at);
        let key = Key::new(
            frame.first_state + frame.position,
            pass.namespace(at),
            local,
        );
        match *self.steps.get(key, local, || find_step(pass, *frame, at)) {
            Some(step) if frame.mode == Mode::Position => {
                (frame.position, frame.is_final) = (step.way.to, step.is_final);
                step.child
            }
            step => self.step_rows(pass, at, step),
        }
    }

    /// The same for an `all`, for counters, and for a child that has no single step.
    #[inline(never)]
    fn step_rows(&mut self, pass: &Pass<'_>, at: usize, step: Option<Step>) -> Child {
        let depth = self.frames.len() - 1;
        let frame = &mut self.frames[depth];
        let (rows, Some(content)) = (
            &mut self.rows[frame.rows..],
            &pass.plans[frame.kind].content,
        ) else {
            return Child::Skip;
        };
        match step {
            Some(Step { way, child, .. }) if frame.mode == Mode::All => {
                let (word, bit) = bit(way.to);
                if rows[word] & bit == 0 {
                    rows[word] |= bit;
                    return child;
                }
            }
            Some(Step { way, child, .. })
                if rows.len() == content.automaton.width && content.automaton.make(rows, way) =>
            {
                frame.position = way.to;
                return child;
            }
            _ => {}
        }
        let name = pass.name(at);
        let leaves = content.leaves_for(pass.model, name);
        if self.top().mode != Mode::All {
            let next = self.advance(content, &self.current_rows(content), &leaves);
            if let Some(&leaf) = next.first() {
                self.set_rows(content, &next);
                return Child::at(pass.model, content, leaf as Position, name);
            } else if !self.faults.is_empty() {
                return Child::Skip;
            }
        }
        self.misplaced(pass, content, at, &leaves)
    }

    pub(super) fn advance(
        &mut self,
        content: &ContentModel,
        rows: &[u64],
        leaves: &[Position],
    ) -> Vec<u64> {
        let mut leaves = leaves.to_vec();
        leaves.sort_unstable();
        content.automaton.advance(rows, &leaves).unwrap_or_else(|_| {
            let message =
                "the nested counts of a content model leave too many ways to read these children";
            self.faults.push(Error::new(ErrorKind::Limit, message));
            Vec::new()
        })
    }

    /// The rows of the innermost element. In an `all`, anything may follow the start.
    pub(super) fn current_rows(&self, content: &ContentModel) -> Vec<u64> {
        let (frame, mut rows) = (&self.frames[self.frames.len() - 1], Vec::new());
        match frame.mode {
            Mode::Rows => rows.extend_from_slice(&self.rows[frame.rows..]),
            _ => content.automaton.push_row(frame.position, &mut rows),
        }
        rows
    }

    pub(super) fn set_rows(&mut self, content: &ContentModel, rows: &[u64]) {
        let frame = self.top();
        frame.position = rows.first().map_or(START, |&it| it as Position);
        frame.is_final = content.automaton.is_final(frame.position);
        let is_plain = rows.len() == 1 && content.automaton.width == 1;
        frame.mode = if is_plain { Mode::Position } else { Mode::Rows };
        let start = frame.rows;
        self.rows.truncate(start);
        self.rows
            .extend_from_slice(if is_plain { &[] } else { rows });
    }

    #[inline]
    pub(super) fn may_end(&self, pass: &Pass<'_>, frame: &Frame) -> bool {
        let Some(content) = &pass.plans[frame.kind].content else {
            return true;
        };
        if frame.mode == Mode::Position {
            return frame.is_final;
        }
        let rows = &self.rows[frame.rows..];
        let Some((needed, is_optional)) = &content.all else {
            return content.automaton.may_end(rows);
        };
        *is_optional && rows.iter().all(|&word| word == 0)
            || (needed.iter().map(|&leaf| bit(leaf))).all(|(word, bit)| rows[word] & bit != 0)
    }

    /// A root, or a child of an element that may have none.
    #[inline(never)]
    fn child_without_model(&mut self, pass: &Pass<'_>, at: usize) -> Child {
        let (rule, content) = match self.top().mode {
            Mode::Skip => return Child::Skip,
            Mode::Document => {
                let root = pass.model.global_elements.get(&pass.name(at));
                return root.map_or(Child::Strict, |&it| Child::Declared(it));
            }
            Mode::Nil => ("cvc-elt.3.2.1", "is nil, so it must be empty"),
            Mode::Empty => ("cvc-complex-type.2.1", "must be empty"),
            _ => ("cvc-complex-type.2.2", "may hold only text"),
        };
        let (parent, child) = (self.innermost_name(pass), pass.tape.qualified_name(at));
        self.fault(rule, format!("<{parent}> {content}, but has <{child}>"));
        // Nothing more is said of the rest of its content.
        let frame = self.top();
        (frame.mode, frame.takes_text) = (Mode::Skip, true);
        Child::Skip
    }
}
