//! Checks tapes against a DTD or an XSD, as they are scanned.
//!
//! Memory grows with the depth of the input and with its IDs and keys, not with its length.

mod catalog;
mod dtd;
mod grammar;
#[cfg(feature = "xsd")]
mod xsd;

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

pub use self::catalog::Catalog;
pub use self::dtd::flatten;
pub use self::grammar::{Grammar, XsdFile};
use crate::scan::dtd::Dtd;
use crate::scan::token::Position;
use crate::scan::{Options, Tape};
use crate::{Error, ErrorKind, Result};

/// Markup that bears on validity and leaves no token.
#[derive(Debug)]
pub(crate) enum Aside {
    Doctype(Arc<Dtd>),
    Cdata,
    Reference,
}

/// Asides in order, each with the ordinal of the token after it.
pub(crate) type Asides = VecDeque<(u64, Aside)>;

/// A token that is not valid.
#[derive(Clone, Debug)]
pub struct Violation {
    /// Its index on the tape.
    pub at: usize,
    /// Why.
    pub error: Error,
}

/// Hears of each violation, and gives it back to stop the check.
type Report<'a> = dyn FnMut(Violation) -> Result<(), Violation> + 'a;

/// Validates documents one after another. Each DocumentStart makes it forget the one before.
enum Checker {
    Dtd(Box<dtd::DtdChecker>),
    #[cfg(feature = "xsd")]
    Xsd(Box<xsd::XsdChecker>),
}

/// The validation of one input.
#[derive(Default)]
pub(crate) struct Validator {
    checker: Option<Checker>,
    /// The grammar that the checker goes back to.
    lender: Option<Grammar>,
    /// How many violations of one tape may be tolerated, if not all.
    pub(super) most_tolerated: Option<usize>,
}

impl Drop for Validator {
    fn drop(&mut self) {
        if let Some((grammar, checker)) = self.lender.take().zip(self.checker.take()) {
            grammar.take_back(checker);
        }
    }
}

impl Validator {
    /// Checks against the grammar in `options`, or else against each document's own DTD.
    ///
    /// It stops at the first violation, unless there is a list for the `tolerated` ones.
    pub fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        options: &Options,
        mut tolerated: Option<&mut Vec<Violation>>,
    ) -> Result<(), Violation> {
        let checker = match (&mut self.checker, options.get_grammar()) {
            (Some(checker), _) => checker,
            (none, None) => none.insert(Checker::Dtd(Box::default())),
            (none, Some(grammar)) => {
                self.lender = Some(grammar.clone());
                none.insert(grammar.lend().map_err(|error| Violation { at: 0, error })?)
            }
        };
        tolerated.iter_mut().for_each(|list| list.clear());
        let most = self.most_tolerated.unwrap_or(usize::MAX);
        let report = &mut |Violation { at, error }| {
            let error = match error.input_place() {
                Some(_) => error,
                None => error.in_input(tape.place(at)),
            };
            match &mut tolerated {
                Some(list) if error.kind() == ErrorKind::Invalid && list.len() < most => {
                    list.push(Violation { at, error });
                    Ok(())
                }
                _ => Err(Violation { at, error }),
            }
        };
        match checker {
            Checker::Dtd(checker) => checker.check(tape, asides, options, report),
            #[cfg(feature = "xsd")]
            Checker::Xsd(checker) => checker.check(tape, asides, options, report),
        }
    }
}

/// Only validation against an XSD can be shared between threads.
#[cfg_attr(not(feature = "xsd"), allow(unused_variables))]
impl Validator {
    /// One for a later piece of the input, if it can be cut here.
    pub fn fork(&self) -> Option<Self> {
        let mut fork = Self::default();
        if self.checker.is_some() {
            fork.checker = Some(self.lender.as_ref()?.lend().ok()?);
            fork.lender.clone_from(&self.lender);
        }
        match (&self.checker, &mut fork.checker) {
            (None, _) => {}
            #[cfg(feature = "xsd")]
            (Some(Checker::Xsd(own)), Some(Checker::Xsd(other))) => own.fork_into(other)?,
            _ => return None,
        }
        Some(fork)
    }

    /// Whether a fork has found just what reading its piece here would.
    pub fn is_matched_by(&self, fork: &Self, options: &Options) -> bool {
        match (&self.checker, &fork.checker) {
            #[cfg(feature = "xsd")]
            (Some(Checker::Xsd(own)), Some(Checker::Xsd(other))) => {
                own.is_matched_by(other, options.get_max_memory())
            }
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    /// Takes over from a matching fork, whose piece starts at `start`.
    pub(super) fn absorb(&mut self, fork: &mut Self, start: Position) {
        #[cfg(feature = "xsd")]
        if let (Some(Checker::Xsd(own)), Some(Checker::Xsd(other))) =
            (&mut self.checker, &mut fork.checker)
        {
            own.absorb(other, start);
        }
    }
}

/// The input breaks `rule`, which is named as in its specification.
#[cold]
pub(crate) fn invalid(rule: &str, detail: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("not valid ({rule}): {detail}"))
}

/// The rule that an error says is broken, if it names one, and the rest of its message.
#[must_use]
pub fn rule_and_detail(error: &Error) -> (Option<&str>, &str) {
    let rest = error.message().strip_prefix("not valid (");
    match rest.and_then(|rest| rest.split_once("): ")) {
        Some((rule, detail)) => (Some(rule), detail),
        None => (None, error.message()),
    }
}
