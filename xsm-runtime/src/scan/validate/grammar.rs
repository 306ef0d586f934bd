//! A schema that a program carries with it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::dtd::DtdChecker;
use super::{Asides, Checker, Report, Violation};
use crate::Result;
use crate::scan::dtd::Dtd;
use crate::scan::{Options, Tape};

/// One document of an XSD.
#[derive(Clone, Debug)]
pub struct XsdFile {
    /// What messages call it.
    pub name: String,
    /// Its markup.
    pub text: String,
    /// Each `schemaLocation` in it, and the index of the file that this means.
    pub links: Vec<(String, usize)>,
}

/// The text of a schema, which needs no file. It is compiled when it is first used.
#[derive(Clone)]
pub struct Grammar(Arc<Shared>);

struct Shared {
    source: Source,
    /// Checkers whose runs are over, so that a small message does not pay for compiling.
    idle: Mutex<Vec<Box<dyn Checker>>>,
}

enum Source {
    Dtd(String),
    Xsd(Arc<[XsdFile]>),
}

impl Grammar {
    /// A DTD that refers to no file.
    #[must_use]
    pub fn dtd(text: &str) -> Self {
        Self::new(Source::Dtd(text.to_owned()))
    }

    /// An XSD, whose main file comes first.
    #[must_use]
    pub fn xsd(files: Vec<XsdFile>) -> Self {
        Self::new(Source::Xsd(files.into()))
    }

    fn new(source: Source) -> Self {
        Self(Arc::new(Shared {
            source,
            idle: Mutex::default(),
        }))
    }

    /// Its text, if it is a DTD.
    #[must_use]
    pub fn dtd_text(&self) -> Option<&str> {
        match &self.0.source {
            Source::Dtd(text) => Some(text),
            Source::Xsd(_) => None,
        }
    }

    /// Its files, if it is an XSD.
    #[must_use]
    pub fn xsd_files(&self) -> &[XsdFile] {
        match &self.0.source {
            Source::Dtd(_) => &[],
            Source::Xsd(files) => files,
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Box<dyn Checker>>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A checker that comes back when it is dropped.
    pub(super) fn lend(&self) -> Result<Box<dyn Checker>> {
        let idle = self.idle().pop();
        Ok(Box::new(Loan {
            checker: Some(idle.map_or_else(|| self.compile(), Ok)?),
            grammar: self.clone(),
        }))
    }

    fn compile(&self) -> Result<Box<dyn Checker>> {
        match &self.0.source {
            Source::Dtd(text) => Ok(Box::new(DtdChecker::against(Dtd::parse(
                text,
                &Options::new(),
            )?)?)),
            #[cfg(feature = "xsd")]
            Source::Xsd(files) => Ok(Box::new(super::xsd::XsdChecker::start(files.clone())?)),
            #[cfg(not(feature = "xsd"))]
            Source::Xsd(_) => Err(crate::Error::new(
                crate::ErrorKind::Query,
                "validating against an XSD needs the Cargo feature `xsd`",
            )),
        }
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").finish_non_exhaustive()
    }
}

impl PartialEq for Grammar {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Grammar {}

struct Loan {
    checker: Option<Box<dyn Checker>>,
    grammar: Grammar,
}

impl Checker for Loan {
    fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        options: &Options,
        report: &mut Report<'_>,
    ) -> Result<(), Violation> {
        let checker = self.checker.as_mut();
        checker.map_or(Ok(()), |checker| {
            checker.check(tape, asides, options, report)
        })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.grammar.idle().extend(self.checker.take());
    }
}
