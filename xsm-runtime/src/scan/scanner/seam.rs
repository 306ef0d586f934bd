//! Reading a later range of the input with a second scanner, and taking over from it.

use std::mem::swap;

use super::Scanner;
use crate::Place;
use crate::scan::general::General;
use crate::scan::token::{AttributeSpan, Token};
use crate::scan::validate::{Asides, Grammar};
use crate::scan::vector::Vector;
use crate::scan::window::Window;

/// More ordinals than one range has tokens.
const RANGE_ORDINALS: u64 = 1 << 32;

/// The large buffers of a scanner, which one thread lends to each fork that it runs.
#[derive(Default)]
pub(crate) struct Scratch {
    tokens: Vec<Token>,
    attributes: Vec<AttributeSpan>,
    vector: Vector,
}

impl Scanner {
    /// Exchanges buffers. The last tape is forgotten.
    pub(crate) fn swap_scratch(&mut self, scratch: &mut Scratch) {
        let next_ordinal = self.next_ordinal();
        let tape = &mut self.general.recorder.tape;
        tape.first_ordinal = next_ordinal;
        tape.tokens.clear();
        swap(&mut tape.tokens, &mut scratch.tokens);
        swap(&mut tape.attributes, &mut scratch.attributes);
        swap(&mut self.vector, &mut scratch.vector);
        self.vector.forget_scanner();
    }

    /// Whether every byte so far is in a token of content or ends a document, and the next byte
    /// starts a character.
    #[must_use]
    pub fn is_at_seam(&self) -> bool {
        self.failure.is_none()
            && self.window.at == self.window.end
            && (self.general.is_in_content() || self.is_between_documents())
            && self.general.decoder.is_idle()
    }

    /// Whether a document's DocumentEnd has been given, and more documents may follow.
    pub(crate) fn is_between_documents(&self) -> bool {
        self.general.has_ended_at_root() && self.general.is_between_tokens()
    }

    /// Whether this input can be read in ranges that are then joined. A DTD's validation counts
    /// across them, as lines do, and nothing shows where a document that is a fragment ends.
    pub(crate) fn can_join(&self) -> bool {
        let rules = &self.general.rules;
        let has_xsd = rules.options.get_grammar().is_some_and(Grammar::is_xsd);
        !(rules.options.documents && rules.options.fragment)
            && (rules.asides.is_none() || has_xsd)
            && self.offsets.is_none()
    }

    /// Whether it can be read in ranges that never meet again. Repairs and validation span them.
    #[must_use]
    pub fn can_fork(&self) -> bool {
        let options = &self.general.rules.options;
        self.general.rules.asides.is_none() && !(options.lenient || options.documents)
    }

    /// The bytes that a name has in the input, unless its encoding cannot be searched.
    pub(crate) fn encode(&self, name: &str) -> Option<Vec<u8>> {
        self.general.decoder.encode(name)
    }

    /// Whether the input is in UTF-8.
    #[must_use]
    pub fn reads_utf8(&self) -> bool {
        self.general.decoder.reads_utf8()
    }

    /// A scanner for the bytes after any seam at which the state is what it is here.
    #[must_use]
    pub fn fork(&self) -> Option<Self> {
        let general = (self.can_join() && self.is_at_seam()).then_some(&self.general)?;
        let mut fork = Self::new(&general.rules.options);
        *fork.general = General::fork(general)?;
        fork.validator = self.validator.fork()?;
        fork.stripper.clone_from(&self.stripper);
        fork.general.rules.asides = general.rules.asides.as_ref().map(|_| Asides::new());
        Some(fork)
    }

    /// Has a fork count afresh, for the range that is so many after the place where it was made.
    pub(crate) fn start_range(&mut self, first_ordinal: u64, number: u64) {
        self.reclaim();
        self.window = Window::reusing(std::mem::take(&mut self.window.bytes));
        self.general.rules.forget_counts();
        self.count_from(first_ordinal + number * RANGE_ORDINALS);
    }

    /// The ordinal of the next token.
    pub(crate) fn next_ordinal(&self) -> u64 {
        let tape = &self.general.recorder.tape;
        tape.first_ordinal + tape.tokens.len() as u64
    }

    /// Whether a fork has come back to this state, and would have passed no limit if it had
    /// counted from here.
    pub(crate) fn is_matched_by(&self, fork: &Self) -> bool {
        let read = self.window.dropped + self.window.at as u64;
        fork.is_at_seam()
            && fork.state() == self.state()
            && (self.stripper.iter().zip(&fork.stripper))
                .all(|(own, forked)| own.is_matched_by(forked, self.state()))
            && fork.general.decoder.reads_like(&self.general.decoder)
            && self.general.rules.has_room_for(&fork.general.rules, read)
            && (self.validator).is_matched_by(&fork.validator, &self.general.rules.options)
    }

    /// Moves past the range that a [matching](Self::is_matched_by) fork has read, and gives the
    /// place where it starts.
    pub(crate) fn pass(&mut self, fork: &mut Self) -> Place {
        for scanner in [&mut *self, &mut *fork] {
            scanner.reclaim();
            scanner.window.drop_all_consumed();
        }
        (self.general.rules).add_counts(&fork.general.rules, self.window.position);
        (self.validator).absorb(&mut fork.validator, self.window.position);
        let start = self.window.position.into();
        self.window.pass(&fork.window);
        self.stripper.clone_from(&fork.stripper);
        self.general.decoder.has_wide_characters |= fork.general.decoder.has_wide_characters;
        let inherited = &mut self.general.inherited_encoding;
        *inherited = inherited.or(fork.general.inherited_encoding);
        self.count_from(fork.next_ordinal());
        start
    }
}
