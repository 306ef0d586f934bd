//! All the inputs of a run as one collection.
//!
//! A query that calls `collection()` is compiled for a node whose children are the documents. The
//! driver gives its machine one token before the first input and one after the last, so counts,
//! groups and joins over many files are the machines that they are over one.

use std::io::Write;
use std::mem::{replace, take};

use super::{Driver, Machine};
use crate::Result;
use crate::scan::{Kind, Scanner};

/// How far a run has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    /// The query runs on each document.
    None,
    Unopened,
    Open,
}

/// The ordinal of the first document, after the token before it and that tape's Pause.
pub(super) const FIRST_ORDINAL: u64 = 2;

impl Driver {
    #[inline]
    pub(super) fn open_collection(
        &mut self,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<()> {
        if self.collection != Collection::Unopened {
            return Ok(());
        }
        self.collection = Collection::Open;
        self.run_edge(Kind::DocumentStart, 0, machine, out)
    }

    /// Has the machine give what waits for the last document. Any further input starts it afresh.
    pub fn end_collection(&mut self, machine: &mut dyn Machine, out: &mut dyn Write) -> Result<()> {
        if self.collection == Collection::None {
            return Ok(());
        }
        self.unless_stopped(|driver| {
            driver.open_collection(machine, out)?;
            let ordinal = driver.scanner.next_ordinal();
            driver.run_edge(Kind::DocumentEnd, ordinal, machine, out)?;
            driver.collection = Collection::Unopened;
            let misses = driver.misses.as_mut().map(take);
            driver.warnings.extend(misses.and_then(|it| it.warning()));
            Ok(())
        })
    }

    #[cold]
    fn run_edge(
        &mut self,
        kind: Kind,
        ordinal: u64,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut edge = Scanner::at_edge_of_collection(kind);
        edge.count_from(ordinal);
        let input = replace(&mut self.scanner, edge);
        let ran = self.run_windows(machine, out);
        self.scanner = input;
        ran
    }
}
