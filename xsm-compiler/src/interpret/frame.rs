//! What a prepared expression is, and what it reads and writes as it runs.

use std::sync::Arc;

use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Content, RowPorts, TreeBuilder, Writer};
use xsm_runtime::support::Global;
use xsm_runtime::value::{Sequence, Sink};
use xsm_runtime::{Error, Result};

use super::cell::Cell;
use crate::core::VarId;
use crate::{LineIndex, ModuleFile, Span};

/// Computes an expression.
pub type Compute = Arc<dyn Fn(&mut Frame<'_>) -> Result<Sequence> + Send + Sync>;

/// Decides a condition.
pub type Test = Arc<dyn Fn(&mut Frame<'_>) -> Result<bool> + Send + Sync>;

/// Writes the result of an expression without first making a value of it.
pub type Put = Arc<dyn Fn(&mut Frame<'_>, &mut Out<'_>) -> Result<()> + Send + Sync>;

/// What expressions can refer to.
pub struct Prolog {
    pub text: Arc<str>,
    pub modules: Vec<Arc<ModuleFile>>,
    pub globals: Vec<Compute>,
    pub functions: Vec<Function>,
}

pub struct Function {
    /// Its parameters and then its other variables, which a call saves for its caller.
    pub variables: Vec<VarId>,
    pub parameters: usize,
    /// Has a value while the function runs.
    pub in_use: VarId,
    pub body: Body,
}

pub enum Body {
    Value(Compute),
    Writes(Put),
}

/// What stays the same for a whole run.
pub struct Environment {
    pub prolog: Arc<Prolog>,
    pub context: Context,
    pub globals: Vec<Global>,
}

pub struct Frame<'a> {
    pub environment: &'a Environment,
    pub cells: &'a [Cell],
    /// By variable.
    pub locals: &'a mut [Sequence],
}

impl Frame<'_> {
    #[inline]
    pub fn bind(&mut self, var: VarId, value: Sequence) {
        self.locals[var.0 as usize] = value;
    }

    /// Binds a variable only for `work`, so that its value is not held afterwards.
    #[inline]
    pub fn with<T>(&mut self, var: VarId, value: Sequence, work: impl FnOnce(&mut Self) -> T) -> T {
        self.bind(var, value);
        let outcome = work(self);
        self.bind(var, Sequence::empty());
        outcome
    }

    #[cold]
    pub fn place(&self, error: Error, span: Span) -> Error {
        if error.query_place().is_some() || span == Span::SHARED {
            return error;
        }
        let prolog = &self.environment.prolog;
        if let Some(file) = prolog.modules.iter().find(|file| file.holds(span)) {
            let (line, column) = LineIndex::new(&file.text).line_and_column(file.local(span));
            return (error.in_query(line as u32, column as u32)).with_query_name(&file.name);
        }
        let (line, column) = LineIndex::new(&prolog.text).line_and_column(span);
        error.in_query(line as u32, column as u32)
    }
}

/// Where results go.
pub enum Out<'a> {
    Writer(&'a mut Writer),
    Tree(&'a mut TreeBuilder),
    Rows(&'a mut RowPorts),
    Items(&'a mut dyn Sink),
}

impl Out<'_> {
    #[inline]
    pub fn sink(&mut self) -> &mut dyn Sink {
        match self {
            Self::Writer(out) => *out,
            Self::Tree(out) => *out,
            Self::Rows(out) => *out,
            Self::Items(out) => *out,
        }
    }

    #[inline]
    pub fn content(&mut self) -> Option<&mut dyn Content> {
        match self {
            Self::Writer(out) => Some(*out),
            Self::Tree(out) => Some(*out),
            Self::Rows(_) | Self::Items(_) => None,
        }
    }

    #[inline]
    pub fn writer(&mut self) -> Option<&mut Writer> {
        match self {
            Self::Writer(out) => Some(out),
            _ => None,
        }
    }

    #[inline]
    pub fn is_decided(&self) -> bool {
        matches!(self, Self::Items(out) if out.is_decided())
    }
}
