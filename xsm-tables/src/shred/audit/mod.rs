//! Finds the values that no column takes.
//!
//! What the rules take depends only on an element's path, so it is worked out once for each path.
//! An element then costs one look-up, and one that is ignored or unknown is skipped whole.

mod losses;
mod paths;

use std::sync::Arc;

use xsm_runtime::scan::{Kind, Tape};

pub use self::losses::Losses;
pub use self::paths::Coverage;
use self::paths::{DOCUMENT, NodeId, Paths, Text};
use super::record::is_blank;
use super::table::{XSI, is_nil};
use crate::load::Source;

/// Whether an attribute is one of XML Schema's that speak of the markup, and are no data.
fn is_hint(namespace: &str, local: &str) -> bool {
    namespace == XSI && ["nil", "schemaLocation", "noNamespaceSchemaLocation"].contains(&local)
}

/// An open element, or the document.
#[derive(Clone, Copy, Default)]
struct Frame {
    node: NodeId,
    /// Whether it is or lies in an automatic column that has shown text of its own.
    is_mixed: bool,
    /// How many uncertain losses there were at its start.
    uncertain: usize,
    /// Whether no path names it, and it has held nothing so far.
    is_bare: bool,
}

#[derive(Clone)]
pub struct Audit {
    paths: Paths,
    pub losses: Losses,
    /// The document first.
    open: Vec<Frame>,
    /// The next token of the tape.
    next: usize,
    /// The depth of an element that is being skipped, and that began on an earlier tape.
    skipped: Option<u32>,
    /// How many automatic columns are open.
    automatic: usize,
}

impl Audit {
    pub fn new(coverage: Arc<Coverage>, is_strict: bool) -> Self {
        Self {
            paths: Paths::new(coverage),
            losses: Losses::new(is_strict),
            open: vec![Frame::default()],
            next: 0,
            skipped: None,
            automatic: 0,
        }
    }

    /// Forgets where it was in the last source.
    pub fn begin(&mut self) {
        self.open.truncate(1);
        (self.next, self.skipped, self.automatic) = (0, None, 0);
        self.losses.drop_uncertain(0);
    }

    /// One for a later piece of the input, unless later input decides on a loss before it.
    pub fn fork(&self) -> Option<Self> {
        (self.losses.uncertain() == 0).then(|| self.clone())
    }

    /// Whether a fork has come back to this state.
    pub fn accepts(&self, fork: &Self) -> bool {
        let state = |it: &Frame| (it.is_mixed, it.is_bare);
        fork.losses.uncertain() == 0
            && self.skipped == fork.skipped
            && self.open.iter().map(state).eq(fork.open.iter().map(state))
    }

    /// Reads on, up to a token.
    pub fn read(&mut self, tape: &Tape, until: usize, source: &Source) {
        if let (Some(depth), 0) = (self.skipped, self.next) {
            self.next = self.skip_to(tape, tape.next_close(0, depth), depth);
        }
        let mut at = self.next;
        while at < until {
            match tape.kind(at) {
                Kind::Open => {
                    at = self.enter(tape, at, source);
                    continue;
                }
                Kind::Text => self.text(tape, at, source),
                Kind::Close => self.leave(tape, at, source),
                _ => {}
            }
            at += 1;
        }
        self.next = at;
    }

    pub fn end_window(&mut self, tape: &Tape) {
        self.next = 0;
        self.losses.end_window(tape);
        if self.paths.prune(self.open.iter().map(|frame| frame.node)) {
            (self.open.iter_mut().zip(DOCUMENT..)).for_each(|(frame, id)| frame.node = id);
        }
    }

    #[inline]
    fn top(&self) -> Frame {
        self.open[self.open.len() - 1]
    }

    fn note_content(&mut self) {
        let last = self.open.len() - 1;
        self.open[last].is_bare = false;
    }

    #[inline]
    fn skip_to(&mut self, tape: &Tape, close: usize, depth: u32) -> usize {
        self.skipped = (close == tape.pause()).then_some(depth);
        close + 1
    }

    /// Gives the next token to read.
    #[inline]
    fn enter(&mut self, tape: &Tape, at: usize, source: &Source) -> usize {
        let outer = self.top();
        if outer.is_bare {
            self.note_content();
        }
        let id = (self.paths).child(outer.node, tape.namespace(at), tape.local_name(at));
        let (node, close) = (&self.paths.nodes[id], tape.close_of(at));
        if node.is_ignored || node.is_unknown && !is_nil(tape, at) {
            if !node.is_ignored && !node.noted.has_text(self.losses.era) {
                self.lose_text(id, tape, at, source);
            }
            return self.skip_to(tape, close, tape.depth(at));
        }
        let is_taken_leaf = node.text == Text::Taken && close <= at + 2 && close < tape.pause();
        let is_automatic = node.is_automatic;
        let is_bare = node.is_unnamed
            && !is_nil(tape, at)
            && tape
                .attributes(at)
                .all(|it| is_hint(it.namespace, it.local));
        if !node.takes_all_attributes && tape.attributes(at).len() > 0 {
            self.attributes(id, tape, at, source);
        }
        if is_taken_leaf {
            return close + 1;
        }
        self.automatic += usize::from(is_automatic);
        self.open.push(Frame {
            node: id,
            is_mixed: outer.is_mixed,
            uncertain: self.losses.uncertain(),
            is_bare,
        });
        at + 1
    }

    fn attributes(&mut self, id: NodeId, tape: &Tape, at: usize, source: &Source) {
        for attribute in tape.attributes(at) {
            let (node, era) = (&mut self.paths.nodes[id], self.losses.era);
            let (namespace, local) = (attribute.namespace, attribute.local);
            let is_taken = (node.attributes.iter()).any(|it| it.accepts(namespace, local))
                || is_hint(namespace, local);
            if !is_taken
                && !self.losses.is_full()
                && node.noted.add_attribute(era, namespace, local)
            {
                let path = self.paths.spell(id, Some((namespace, local)));
                self.losses.add(path, || tape.place(at), source);
            }
        }
    }

    #[inline]
    fn text(&mut self, tape: &Tape, at: usize, source: &Source) {
        let frame = self.top();
        if frame.is_bare && !is_blank(&tape.text(at)) {
            self.note_content();
        }
        let node = &self.paths.nodes[frame.node];
        let matters = match node.text {
            Text::Taken => node.is_automatic && !frame.is_mixed,
            Text::Uncertain if frame.is_mixed => false,
            _ => !node.noted.has_text(self.losses.era),
        };
        if !matters || is_blank(&tape.text(at)) {
            return;
        }
        if node.text == Text::Taken {
            self.losses.drop_uncertain(frame.uncertain);
            let last = self.open.len() - 1;
            self.open[last].is_mixed = true;
        } else {
            self.lose_text(frame.node, tape, at, source);
        }
    }

    #[cold]
    fn lose_text(&mut self, id: NodeId, tape: &Tape, at: usize, source: &Source) {
        self.paths.nodes[id].noted.add_text(self.losses.era);
        if self.losses.is_full() {
            return;
        }
        let path = self.paths.spell(id, None);
        match self.paths.nodes[id].text {
            Text::Uncertain => self.losses.add_uncertain(path, at),
            _ => self.losses.add(path, || tape.place(at), source),
        }
    }

    #[inline]
    fn leave(&mut self, tape: &Tape, at: usize, source: &Source) {
        if let [_, .., frame] = self.open[..] {
            self.open.pop();
            if frame.is_bare
                && self.paths.nodes[frame.node]
                    .noted
                    .add_empty(self.losses.era)
            {
                let path = self.paths.spell_element(frame.node);
                self.losses.add(path, || tape.place(at), source);
            }
            self.automatic -= usize::from(self.paths.nodes[frame.node].is_automatic);
            if self.automatic == 0 && self.losses.uncertain() > 0 {
                self.losses.confirm(tape, source);
            }
        }
    }
}
