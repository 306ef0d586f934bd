//! Follows the machine through the tapes, and has each node changed that it has selected.
//!
//! A change can be known only after its node has passed, as with a condition on its content. So a tape
//! waits until the machine says that all changes on it have come.

use std::collections::VecDeque;
use std::sync::Arc;

use xsm_runtime::ports::{Field, Match, RowTarget};
use xsm_runtime::scan::{Kind, Scanner, Tape};
use xsm_runtime::value::{Item, Sequence};
use xsm_runtime::{Error, ErrorKind, Result};

use super::bytes::{Bytes, uneditable};
use super::node::{Closing, NodeEdit};
use super::{Action, Edit};

/// What one edit does to one node.
pub struct Change {
    /// The ordinal of its first token.
    pub place: u64,
    /// Its name, if it is an attribute.
    pub attribute: Sequence,
    pub edit: usize,
    pub value: Sequence,
}

/// The most that an edit has found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    Nodes,
    /// A node for which its expression gives something.
    Values,
}

pub struct Splicer {
    pub bytes: Bytes,
    /// By edit.
    pub reached: Vec<Reach>,
    edits: Arc<[Edit]>,
    is_fragment: bool,
    changes: Vec<Change>,
    /// No further change will be before this ordinal.
    frontier: u64,
    waiting: VecDeque<Tape>,
    waiting_bytes: usize,
    /// The changed nodes that have not ended, outermost first.
    open: Vec<Closing>,
    /// Whether the bytes have been passed exactly to the end of the last tape's last tag.
    follows_markup: bool,
    has_seen_tag: bool,
}

impl Splicer {
    pub fn new(edits: Arc<[Edit]>, is_fragment: bool) -> Self {
        Self {
            bytes: Bytes::default(),
            reached: vec![Reach::Nothing; edits.len()],
            edits,
            is_fragment,
            changes: Vec::new(),
            frontier: 0,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            open: Vec::new(),
            follows_markup: false,
            has_seen_tag: false,
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        self.frontier = u64::MAX;
        self.release(None)?;
        self.bytes.pass_to(usize::MAX);
        Ok(())
    }

    /// Splices the tapes whose changes have all come, and keeps the current one unless it is among them.
    fn release(&mut self, current: Option<&Tape>) -> Result<()> {
        let frontier = self.frontier;
        let is_due = |tape: &Tape| tape.ordinal(tape.pause()) <= frontier;
        if self.waiting.front().or(current).is_some_and(is_due) {
            let mut changes = std::mem::take(&mut self.changes);
            changes.sort_by_key(|change| (change.place, change.edit));
            changes.dedup_by(|a, b| {
                (a.place, a.edit) == (b.place, b.edit)
                    && a.attribute.as_str().ok() == b.attribute.as_str().ok()
            });
            let mut rest = &changes[..];
            while let Some(tape) = self.waiting.pop_front_if(|tape| is_due(tape)) {
                self.waiting_bytes -= tape.held_bytes();
                self.splice(&tape, &mut rest)?;
            }
            if let Some(tape) = current.filter(|tape| is_due(tape)) {
                self.splice(tape, &mut rest)?;
            }
            changes.drain(..changes.len() - rest.len());
            self.changes = changes;
        }
        if let Some(tape) = current.filter(|tape| !is_due(tape)) {
            self.waiting_bytes += tape.held_bytes();
            self.waiting.push_back(tape.clone());
        }
        Ok(())
    }

    /// Takes the changes on a tape off the front of `changes`.
    fn splice(&mut self, tape: &Tape, changes: &mut &[Change]) -> Result<()> {
        self.bytes.start(tape);
        let (first, pause) = (tape.ordinal(0), tape.pause());
        self.open.iter_mut().for_each(|open| open.end = None);
        let own;
        (own, *changes) =
            changes.split_at(changes.partition_point(|it| it.place < tape.ordinal(pause)));
        let mut from = 0;
        for of_node in own.chunk_by(|a, b| a.place == b.place) {
            let at = of_node[0].place.saturating_sub(first) as usize;
            self.close_before(tape, from, at)?;
            self.change(tape, at, of_node)
                .map_err(|error| error.in_input(tape.place(at)))?;
            from = at;
        }
        self.close_before(tape, from, pause)?;
        let end = self.end_of_markup(tape, pause);
        self.follows_markup = end.is_some();
        let end = end.unwrap_or_else(|| self.bytes.start_of(tape, pause));
        self.bytes.pass_to(end);
        Ok(())
    }

    /// The end of the token before this one, if that is a tag, comment or instruction of the input itself.
    fn end_of_markup(&mut self, tape: &Tape, at: usize) -> Option<usize> {
        let Some(mut last) = at.checked_sub(1) else {
            return self.follows_markup.then_some(self.bytes.passed);
        };
        last -= usize::from(tape.closes_empty_tag(last));
        let is_markup = matches!(
            tape.kind(last),
            Kind::Open | Kind::Close | Kind::Comment | Kind::Instruction
        );
        let start =
            (is_markup && tape.is_in_place(last)).then(|| self.bytes.start_of(tape, last))?;
        Some(self.bytes.end_of(tape.kind(last), start))
    }

    /// Ends the changed nodes that end before a token. None of them has ended before `from`.
    fn close_before(&mut self, tape: &Tape, mut from: usize, at: usize) -> Result<()> {
        while let Some(mut open) = self.open.pop() {
            let end = *open.end.get_or_insert_with(|| match open.depth {
                Some(depth) => tape.next_close(from, depth),
                None => (from..tape.pause())
                    .find(|&it| tape.kind(it) != Kind::Text)
                    .unwrap_or(tape.pause()),
            });
            // A text ends as the next token starts, which may be changed too.
            if end == tape.pause() || end > at || end == at && open.depth.is_some() {
                self.open.push(open);
                break;
            }
            open.close(&mut self.bytes, tape, end)
                .map_err(|error| error.in_input(tape.place(end)))?;
            from = end;
        }
        Ok(())
    }

    fn change(&mut self, tape: &Tape, at: usize, changes: &[Change]) -> Result<()> {
        // Its other characters have the bytes of delimiters in them.
        if self.bytes.encoding == "ISO-2022-JP" {
            return Err(uneditable(self.bytes.encoding));
        }
        let edits = self.edits.clone();
        if let Some(outer) = self.open.last().and_then(|open| open.emptied_by) {
            let is_lost =
                |it: &&Change| it.edit != outer && edits[it.edit].action != Action::Delete;
            return match changes
                .iter()
                .find(is_lost)
                .filter(|_| edits[outer].action == Action::Set)
            {
                Some(lost) => Err(edits[lost.edit].refusal(format!(
                    "it conflicts with {}, which replaces this node",
                    edits[outer].label
                ))),
                None => Ok(()),
            };
        }
        let start = match tape.kind(at) {
            Kind::DocumentStart => {
                return Err(edits[changes[0].edit]
                    .refusal("it selects the document; select its root with /*"));
            }
            Kind::Text => self.end_of_markup(tape, at),
            _ => tape.is_in_place(at).then(|| self.bytes.start_of(tape, at)),
        };
        let edit = NodeEdit {
            bytes: &mut self.bytes,
            edits: &edits,
            tape,
            at,
            is_outside_root: tape.depth(at) == 1 && !self.is_fragment,
        };
        self.open.extend(edit.start(start, changes)?);
        Ok(())
    }
}

impl RowTarget for Splicer {
    fn row(&mut self, _port: usize, _fields: &[Field<'_>]) -> Result<()> {
        Err(Error::new(ErrorKind::Query, "an edit gives no maps"))
    }

    fn item(&mut self, _port: usize, item: &Item) -> Result<()> {
        let Ok([edit, place, attribute, value]) = item.as_array().map(|it| it.members()) else {
            self.frontier = self
                .frontier
                .max(Sequence::from(item.clone()).as_int()?.cast_unsigned());
            return Ok(());
        };
        let edit = edit.as_int()? as usize;
        let place = u64::try_from(place.as_int()?)
            .map_err(|_| self.edits[edit].refusal("it selects a node that is not of the input"))?;
        self.reached[edit] = self.reached[edit].max(if value.is_empty() {
            Reach::Nodes
        } else {
            Reach::Values
        });
        self.changes.push(Change {
            place,
            attribute: attribute.clone(),
            edit,
            value: value.clone(),
        });
        Ok(())
    }

    fn end_window(&mut self, scanner: &Scanner, _matches: &mut [Match]) -> Result<()> {
        let tape = scanner.tape();
        self.bytes.read_as(scanner.encoding(), self.has_seen_tag)?;
        self.has_seen_tag =
            self.has_seen_tag || (0..tape.pause()).any(|at| tape.kind(at) == Kind::Open);
        self.release(Some(tape))
    }

    fn held_bytes(&self) -> usize {
        self.bytes.held_bytes() + self.waiting_bytes + size_of_val(&*self.changes)
    }
}
