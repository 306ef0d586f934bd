//! Checks tapes against a DTD or an XSD, as they are scanned.
//!
//! Memory grows with the depth of the input and with its IDs and keys, not with its length.

mod dtd;
mod grammar;
#[cfg(feature = "xsd")]
mod xsd;

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

pub use self::dtd::flatten;
pub use self::grammar::{Grammar, XsdFile};
use crate::scan::dtd::Dtd;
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
trait Checker: Send {
    fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        options: &Options,
        report: &mut Report<'_>,
    ) -> Result<(), Violation>;
}

/// The validation of one input.
#[derive(Default)]
pub(crate) struct Validator {
    checker: Option<Box<dyn Checker>>,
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
            (none, None) => none.insert(Box::new(dtd::DtdChecker::default())),
            (none, Some(grammar)) => {
                none.insert(grammar.lend().map_err(|error| Violation { at: 0, error })?)
            }
        };
        tolerated.iter_mut().for_each(|list| list.clear());
        checker.check(tape, asides, options, &mut |Violation { at, error }| {
            let error = error.in_input(tape.place(at));
            match &mut tolerated {
                Some(list) if error.kind() == ErrorKind::Invalid => {
                    list.push(Violation { at, error });
                    Ok(())
                }
                _ => Err(Violation { at, error }),
            }
        })
    }
}

/// The input breaks `rule`, which is named as in its specification.
#[cold]
pub(crate) fn invalid(rule: &str, detail: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("not valid ({rule}): {detail}"))
}
