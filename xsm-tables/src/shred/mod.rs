//! Shreds documents by rules.
//!
//! All the paths of the rules are one automaton, which reports where each matches. The
//! expressions of a table are one query, and so one more machine, with a row port of its own. The
//! driver runs them abreast, and `run` then walks the matches and rows of each window into records.
//!
//! A piece of the input on another thread has a fork of all that. It counts its keys from zero and
//! its lines from one, and both are shifted when it is absorbed. It is absorbed only if it has left
//! the records and columns around it as one thread would have, and is otherwise read again.

mod audit;
#[cfg(feature = "compile")]
mod compile;
mod computed;
pub(crate) mod convert;
mod places;
#[cfg(feature = "compile")]
mod reads;
mod record;
mod run;
mod table;
mod walk;
mod whole;

use std::fmt;
use std::sync::Arc;

use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;

use self::audit::Coverage;
#[cfg(feature = "compile")]
pub use self::compile::{Emitted, emit};
pub(crate) use self::record::is_blank;
#[cfg(feature = "arrow")]
pub(crate) use self::run::OffsetKeys;
pub(crate) use self::run::Run;
#[cfg(feature = "compile")]
pub(crate) use self::table::XSI;
pub(crate) use self::table::is_nil;
use crate::Result;
use crate::load::{Load, Settings};
use crate::matcher::Routes;
use crate::model::Output;
use crate::rules::Rules;
use crate::rules::cover::Cover;
use crate::rules::plan::{Action, Plan, TablePlan};

type Start = dyn Fn(Context) -> Box<dyn Machine> + Send + Sync;

/// The expressions of some rules, in the interpreter or as emitted code.
pub struct Machines {
    /// For each table.
    pub expressions: Vec<Option<Expressions>>,
}

/// The machine that computes the columns of one table.
pub struct Expressions {
    pub start: Box<Start>,
    /// Whether it needs nothing from outside each record.
    pub is_local: bool,
    /// The values that it reads, as JSON, since a native loader has no compiler to find them.
    pub reads: String,
}

pub(crate) struct Program {
    pub tables: Vec<Arc<TablePlan>>,
    pub routes: Arc<Routes>,
    /// By the number of a route.
    pub actions: Arc<[Action]>,
    variables: Vec<String>,
    coverage: Arc<Coverage>,
    pub machines: Machines,
}

/// Compiled rules, for any number of loads. [`Load`] has an example.
#[derive(Clone)]
pub struct Loader(pub(crate) Arc<Program>);

impl Loader {
    /// Joins rules to the code that was emitted for them.
    #[doc(hidden)]
    pub fn with_machines(rules: &Rules, machines: Machines) -> Result<Self> {
        let Plan {
            tables,
            routes,
            actions,
            mut covers,
            ..
        } = Plan::new(rules)?;
        for expressions in machines.expressions.iter().flatten() {
            let reads: Vec<Cover> =
                serde_json::from_str(&expressions.reads).map_err(std::io::Error::from)?;
            covers.extend(reads);
        }
        Ok(Self(Arc::new(Program {
            tables: tables.into_iter().map(Arc::new).collect(),
            routes: routes.into(),
            actions: actions.into(),
            variables: rules.variables.clone(),
            coverage: Arc::new(Coverage::new(rules, covers)),
            machines,
        })))
    }

    /// Begins a load into an output.
    ///
    /// # Errors
    /// If the output cannot take the tables, or a variable has no value.
    pub fn start(&self, mut output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        let stored = output.stored().to_vec();
        let run = Run::new(self, &mut *output, &stored, settings)?;
        Load::new(Box::new(run), output, settings)
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.0.tables.iter().map(|plan| &plan.table.name));
        f.debug_tuple("Loader").field(&names).finish()
    }
}
