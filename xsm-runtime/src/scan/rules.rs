//! What every part of the scanner consults: whether to repair, and whether a limit is passed.

use std::fmt::Display;
use std::mem::discriminant;

use super::options::{Limit, Options};
use super::repair::{Repair, Repairs};
use super::tape::Tape;
use super::token::Position;
use crate::scan::validate::{Aside, Asides, invalid};
use crate::{Error, Result};

/// An error, and how far into the text being read it lies.
pub(super) struct Fault {
    pub offset: usize,
    pub error: Error,
}

/// An error with no offset of its own lies at the start.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::at(0)(error)
    }
}

impl Fault {
    pub fn at(offset: usize) -> impl Fn(Error) -> Self {
        move |error| Self { offset, error }
    }
}

#[derive(Debug)]
pub(super) struct Rules {
    pub options: Options,
    pub repairs: Repairs,
    /// Bytes of the input before the markup being read.
    pub read: u64,
    /// Bytes of external files, which count as input.
    pub loaded: u64,
    /// Whether the document says it is XML 1.1, and so may use entities that say so.
    pub is_version_1_1: bool,
    /// What validation needs besides the tape, if the input is validated.
    pub asides: Option<Asides>,
    /// Whether the input is validated against its own DTD.
    pub validates_doctype: bool,
    expanded: u64,
}

impl Rules {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            repairs: Repairs::default(),
            read: 0,
            loaded: 0,
            is_version_1_1: false,
            asides: None,
            validates_doctype: false,
            expanded: 0,
        }
    }

    /// Counts from here, as for a range of the input.
    pub fn forget_counts(&mut self) {
        (self.read, self.loaded, self.expanded) = (0, 0, 0);
        self.repairs = Repairs::default();
    }

    /// Whether a range that starts after `read` bytes surely keeps within the limit on expansion.
    pub fn has_room_for(&self, range: &Self, read: u64) -> bool {
        let allowed = (read + self.loaded)
            .saturating_mul(self.options.get_limit(Limit::Expansion))
            .max(self.options.get_limit(Limit::ExpansionFloor));
        range.loaded == 0 && self.expanded + range.expanded <= allowed
    }

    /// Counts what was counted in a range that starts at `start`.
    pub fn add_counts(&mut self, range: &Self, start: Position) {
        self.repairs
            .absorb(&range.repairs.clone().counted_from(start));
        self.expanded += range.expanded;
    }

    /// Tells validation of markup that comes before the next token.
    pub fn note(&mut self, aside: Aside, tape: &Tape) {
        let Some(asides) = &mut self.asides else {
            return;
        };
        let ordinal = tape.ordinal(tape.tokens.len());
        let mut here = asides.iter().rev().take_while(|it| it.0 == ordinal);
        if !here.any(|it| discriminant(&it.1) == discriminant(&aside)) {
            asides.push_back((ordinal, aside));
        }
    }

    /// Refuses a breach of a validity constraint, if the document's DTD is being enforced.
    pub fn breach(&self, rule: &str, detail: impl Display) -> Result<()> {
        if self.validates_doctype {
            return Err(invalid(rule, detail));
        }
        Ok(())
    }

    /// Counts a repair that the caller will make, or refuses it.
    pub fn repair(&mut self, repair: Repair, detail: impl Display) -> Result<()> {
        if !self.options.lenient {
            return Err(repair.refusal(&detail.to_string()));
        }
        self.repairs.count(repair);
        Ok(())
    }

    #[inline]
    pub fn check(&self, limit: Limit, value: usize) -> Result<()> {
        if value as u64 > self.options.get_limit(limit) {
            return Err(self.options.limit_error(limit));
        }
        Ok(())
    }

    /// Accounts for bytes that a DTD adds to the input.
    #[inline]
    pub fn expand(&mut self, bytes: usize) -> Result<()> {
        if self.try_expand(bytes, 0) {
            Ok(())
        } else {
            Err(self.options.limit_error(Limit::Expansion))
        }
    }

    /// The same for a reference `offset` bytes further on. Bytes past the limit are not counted.
    #[inline]
    pub fn try_expand(&mut self, bytes: usize, offset: usize) -> bool {
        let expanded = self.expanded + bytes as u64;
        let input = self.read + offset as u64 + self.loaded;
        let is_allowed = expanded <= self.options.get_limit(Limit::ExpansionFloor)
            || expanded <= input.saturating_mul(self.options.get_limit(Limit::Expansion));
        if is_allowed {
            self.expanded = expanded;
        }
        is_allowed
    }
}
