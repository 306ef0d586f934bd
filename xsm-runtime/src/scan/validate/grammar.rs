//! A schema that a program carries with it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Checker;
use super::dtd::DtdChecker;
#[cfg(feature = "xsd")]
use super::xsd::{Plans, XsdChecker};
use crate::scan::Options;
use crate::scan::dtd::Dtd;
#[cfg(feature = "xsd")]
use crate::scan::{
    Tier,
    xsd::{File, Model},
};
use crate::{Error, ErrorKind, Result};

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
    idle: Mutex<Vec<Checker>>,
    #[cfg(feature = "xsd")]
    plans: std::sync::OnceLock<Result<Arc<Plans>>>,
}

enum Source {
    Dtd(String),
    #[cfg_attr(not(feature = "xsd"), allow(dead_code))]
    Xsd(Vec<XsdFile>),
    #[cfg(feature = "xsd")]
    Model(Arc<Model>),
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
        Self::new(Source::Xsd(files))
    }

    fn new(source: Source) -> Self {
        Self(Arc::new(Shared {
            source,
            idle: Mutex::default(),
            #[cfg(feature = "xsd")]
            plans: std::sync::OnceLock::new(),
        }))
    }

    /// Its text, if it is a DTD.
    #[must_use]
    pub fn dtd_text(&self) -> Option<&str> {
        match &self.0.source {
            Source::Dtd(text) => Some(text),
            _ => None,
        }
    }

    /// Compiles it now.
    ///
    /// # Errors
    /// If it is not a valid schema.
    pub fn prepare(&self) -> Result<()> {
        self.lend().map(|checker| self.take_back(checker))
    }

    pub(crate) fn is_xsd(&self) -> bool {
        self.dtd_text().is_none()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Checker>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn lend(&self) -> Result<Checker> {
        let idle = self.idle().pop();
        idle.map_or_else(|| self.compile(), Ok)
    }

    #[cfg_attr(not(feature = "xsd"), allow(unused_mut))]
    pub(super) fn take_back(&self, mut checker: Checker) {
        #[cfg(feature = "xsd")]
        if let Checker::Xsd(checker) = &mut checker {
            checker.reset();
        }
        self.idle().push(checker);
    }

    fn compile(&self) -> Result<Checker> {
        match &self.0.source {
            Source::Dtd(text) => {
                let dtd = Dtd::parse(text, &Options::new())?;
                Ok(Checker::Dtd(Box::new(DtdChecker::against(dtd)?)))
            }
            #[cfg(feature = "xsd")]
            Source::Xsd(files) => self.xsd_checker(|| read(files).map(Arc::new)),
            #[cfg(feature = "xsd")]
            Source::Model(model) => self.xsd_checker(|| Ok(model.clone())),
            #[cfg(not(feature = "xsd"))]
            Source::Xsd(_) => Err(Error::new(
                ErrorKind::Query,
                "validating against an XSD needs the Cargo feature `xsd`",
            )),
        }
    }
}

#[cfg(feature = "xsd")]
impl Grammar {
    /// An XSD that has been read.
    #[must_use]
    pub fn of_model(model: Arc<Model>) -> Self {
        Self::new(Source::Model(model))
    }

    fn xsd_checker(&self, model: impl FnOnce() -> Result<Arc<Model>>) -> Result<Checker> {
        let plans = self
            .0
            .plans
            .get_or_init(|| Plans::new(model()?).map(Arc::new));
        Ok(Checker::Xsd(Box::new(XsdChecker::new(plans.clone()?))))
    }
}

#[cfg(feature = "xsd")]
fn read(files: &[XsdFile]) -> Result<Model> {
    let invalid = |fault| {
        Error::new(
            ErrorKind::Query,
            format!("the schema is not valid: {fault}"),
        )
    };
    let parse = |XsdFile { name, text, links }: &XsdFile| {
        let parsed = File::parse(name.clone(), text.as_bytes(), Tier::fastest());
        let parsed = parsed.map_err(|error| invalid(format!("{name}: {error}")))?;
        let mut file = parsed.ok_or_else(|| invalid(format!("{name} is no XSD")))?;
        file.links.clone_from(links);
        Ok(file)
    };
    let files = files.iter().map(parse).collect::<Result<Vec<_>>>()?;
    Model::read(&files, 1).map_err(invalid)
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
