//! Checking a later piece of the input on another thread.
//!
//! A fork starts with the open elements as they are here, and with no keys. Its piece counts if it left
//! them as they were, and has no key that came before. Any fault makes it fail, and is then found again
//! by the main thread.

use super::keys::references_of;
use super::{Mode, XsdChecker};
use crate::scan::token::Position;

impl XsdChecker {
    /// Whether no value or key is half gathered.
    fn is_settled(&self) -> bool {
        !self.identities.has_targets()
            && !self.is_text_blamed
            && self.frames.last().is_some_and(|it| it.mode != Mode::Value)
    }

    /// Makes an idle checker a fork of this one, if it can be forked here.
    pub fn fork_into(&self, fork: &mut Self) -> Option<()> {
        self.is_settled().then_some(())?;
        fork.frames.clone_from(&self.frames);
        fork.rows.clone_from(&self.rows);
        fork.earlier.clone_from(&self.earlier);
        fork.troubles.clone_from(&self.troubles);
        fork.dtd.clone_from(&self.dtd);
        fork.identities = self.identities.fork();
        Some(())
    }

    pub fn is_matched_by(&self, fork: &Self, most_bytes: u64) -> bool {
        fork.is_settled()
            && (&self.frames, &self.rows, &self.troubles)
                == (&fork.frames, &fork.rows, &fork.troubles)
            && (self.held_bytes() + fork.held_bytes()) as u64 <= most_bytes
            && self.ids.is_disjoint(&fork.ids)
            && self.identities.is_disjoint(&fork.identities)
    }

    /// Takes the keys of a piece that starts at `start`, and leaves the fork ready for another.
    pub fn absorb(&mut self, fork: &mut Self, start: Position) {
        self.ids.absorb_keys(&mut fork.ids, start);
        for awaited in references_of(&mut fork.ids, start) {
            if !self.ids.lines.contains_key(&awaited.key) {
                self.ids.wait(awaited);
            }
        }
        (self.identities).absorb(&self.plans.model, &mut fork.identities, start);
    }
}
