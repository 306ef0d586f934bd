//! All the ports of a machine.

use std::io::Write;

use super::{RowPorts, RowTarget, Serialization, Writer};
use crate::{Place, Result};

/// An element that a path selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    /// Its Open on the current tape.
    pub at: u32,
    /// The number of the path.
    pub path: u32,
}

/// Where the results of a machine go. The driver owns them, so that it can fork them for a piece of
/// the input and absorb that piece again, whatever the machine is for.
pub struct Ports {
    /// Takes results that are serialized.
    pub markup: Writer,
    /// Takes results that are rows.
    pub rows: RowPorts,
    /// What has been reported on the current tape.
    pub matches: Vec<Match>,
}

impl Ports {
    /// The ports of a query whose result is serialized.
    #[must_use]
    pub fn for_markup(serialization: &Serialization) -> Self {
        Self {
            markup: Writer::new(serialization),
            rows: RowPorts::default(),
            matches: Vec::new(),
        }
    }

    /// The ports of a machine that gives rows or reports matches.
    pub fn for_rows(target: impl RowTarget) -> Self {
        Self {
            rows: RowPorts::new(Box::new(target)),
            ..Self::for_markup(&Serialization::default())
        }
    }

    /// Notes that a path selects the element that opens at this token.
    #[inline]
    pub fn report(&mut self, path: u32, at: usize) {
        let at = at as u32;
        self.matches.push(Match { at, path });
    }

    /// About how much memory they hold.
    pub(crate) fn held_bytes(&self) -> usize {
        self.markup.held_bytes() + self.rows.held_bytes()
    }

    /// Ports that carry on as these would, once all that is ready has been written.
    pub(crate) fn fork(&self) -> Option<Self> {
        Some(Self {
            markup: self.markup.fork()?,
            rows: self.rows.fork()?,
            matches: Vec::new(),
        })
    }

    /// Whether absorbing a fork gives exactly what reading its piece here would.
    pub(crate) fn accepts(&self, fork: &Self) -> bool {
        self.markup.is_matched_by(&fork.markup) && self.rows.accepts(&fork.rows)
    }

    /// Takes the results of an [accepted](Self::accepts) fork, which has read from `start` and
    /// written `bytes`.
    pub(crate) fn absorb(
        &mut self,
        fork: &mut Self,
        start: &Place,
        bytes: &[u8],
        out: &mut dyn Write,
    ) -> Result<()> {
        self.markup.pass(&mut fork.markup, bytes, out)?;
        self.rows.absorb(&mut fork.rows, start)
    }
}
