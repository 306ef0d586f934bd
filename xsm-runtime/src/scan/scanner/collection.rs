//! The inputs of a run as the children of one node, which `collection()` steps down from.

use super::Scanner;
use crate::scan::recorder::Span;
use crate::scan::{COLLECTION_DEPTH, Kind, Options};

impl Scanner {
    /// A scanner that reads nothing, and gives one tape: the DocumentStart before all the
    /// documents of a collection, or the DocumentEnd after them.
    pub(crate) fn at_edge_of_collection(kind: Kind) -> Self {
        let mut scanner = Self::new(&Options::new());
        scanner.edge = Some(kind);
        scanner
    }

    pub(super) fn record_edge(&mut self, kind: Kind) {
        self.window.pad();
        let token = (self.general.recorder).push(kind, Span::in_window(0, 0), 0, 0);
        (token.depth, token.close) = (COLLECTION_DEPTH, 1);
    }

    /// Has a query's errors name this input as they arise, since it may keep them for later.
    pub fn name_input(&mut self, name: &str) {
        self.general.recorder.tape.input_name = Some(name.into());
    }

    /// Gives the next token this ordinal, so that nodes come after those of an earlier input.
    pub(crate) fn count_from(&mut self, ordinal: u64) {
        let tape = &mut self.general.recorder.tape;
        tape.tokens.clear();
        tape.first_ordinal = ordinal;
    }
}
