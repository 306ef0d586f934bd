//! What a compiled query holds in memory, and why.

mod bound;
#[cfg(feature = "interpret")]
mod picture;

use std::fmt;
use std::str::FromStr;

pub use bound::MemoryBound;

use crate::core::ExprKind;
use crate::library::Passed;
use crate::machine::{Holding, Program};
use crate::{LineIndex, QueryError};

/// The most holdings that a reason names.
const NAMED_HOLDINGS: usize = 3;

const STYLESHEET_ADVICE: &str = "have the templates for a record read only that record and the attributes around it, and go through the input once";

/// What the memory of a query grows with. Later classes hold more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MemoryClass {
    /// Nothing but the size of single values.
    Constant,
    /// The size of one binding.
    Record,
    /// The number of distinct keys.
    Groups,
    /// The size of the input.
    Input,
}

const NAMES: [(MemoryClass, &str); 4] = [
    (MemoryClass::Constant, "constant"),
    (MemoryClass::Record, "record"),
    (MemoryClass::Groups, "groups"),
    (MemoryClass::Input, "input"),
];

impl fmt::Display for MemoryClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

impl FromStr for MemoryClass {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|(_, known)| *known == name);
        found
            .map(|(class, _)| *class)
            .ok_or_else(|| "expected constant, record, groups or input".to_owned())
    }
}

/// The memory class of a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoryReport {
    /// What its memory grows with.
    pub class: MemoryClass,
    /// What it holds, and until when.
    pub reason: String,
    /// What it holds of most inputs, if that is less.
    pub usually: Option<&'static str>,
    /// The file, line and column of what makes a stylesheet hold its input.
    pub place: Option<String>,
    holdings: Vec<Holding>,
}

impl MemoryReport {
    /// Reads the class from the buffers that remain.
    pub(crate) fn of(program: &Program) -> Self {
        let file = file_holding(program);
        let mut holdings = program.holdings();
        holdings.extend(&file);
        let mut all = Vec::from_iter(holdings.iter().copied().cloned());
        all.sort_by_key(|holding| (std::cmp::Reverse(holding.class), holding.usually.is_some()));
        let Some(&Holding { class, usually, .. }) = all.first() else {
            let reason = "it holds nothing but counters and single values".to_owned();
            return Self {
                class: MemoryClass::Constant,
                reason,
                usually: None,
                place: None,
                holdings: all,
            };
        };
        holdings.retain(|holding| holding.class == class);
        holdings.dedup_by_key(|holding| &holding.reason);
        let mut reasons: Vec<_> = holdings
            .iter()
            .take(NAMED_HOLDINGS)
            .map(|holding| holding.reason.clone())
            .collect();
        if holdings.len() > NAMED_HOLDINGS {
            reasons.push(format!("and {} more", holdings.len() - NAMED_HOLDINGS));
        }
        let mut reason = format!("it holds {}", reasons.join("; "));
        if class == MemoryClass::Input && program.data.waits_for_header {
            reason += ". Every record needs a value from outside itself, and another such value may follow the last record: \
                if there is only one, say so with [1] or a schema";
        }
        let query = &program.data.query;
        let mut place = None;
        if query.stylesheet.is_some() && class == MemoryClass::Input {
            let span = all[0].span;
            place = query
                .modules
                .iter()
                .find(|file| file.holds(span))
                .map(|file| {
                    let (line, column) =
                        LineIndex::new(&file.text).line_and_column(file.local(span));
                    format!("{}:{line}:{column}", file.name)
                });
            all.iter_mut()
                .filter(|it| file.as_ref().is_none_or(|file| file.span != it.span))
                .for_each(|it| it.advice = STYLESHEET_ADVICE);
        }
        Self {
            class,
            reason,
            usually,
            place,
            holdings: all,
        }
    }

    /// How the query could hold less, if what it holds can grow with the input or depends on the data.
    pub fn remedy(&self) -> Option<&'static str> {
        let first = self.holdings.first()?;
        (first.class == MemoryClass::Input || first.usually.is_some()).then_some(first.advice)
    }

    /// Fails if the query needs more than is `allowed`.
    pub(crate) fn check(&self, allowed: &MemoryBound) -> Result<(), QueryError> {
        let Some(holding) = self
            .holdings
            .iter()
            .find(|holding| !allowed.allows(holding))
        else {
            return Ok(());
        };
        let (message, reason) = match &allowed.record {
            Some(record) if self.class <= allowed.class => (
                format!("the query can hold more than one {}", record.text),
                format!("it holds {}", holding.reason),
            ),
            _ => (
                format!(
                    "the query's memory class is {}, and at most {} is allowed",
                    self.class, allowed.class
                ),
                self.reason.clone(),
            ),
        };
        let help = format!("{reason}\nto hold less, {}", holding.advice);
        Err(QueryError::new("XSM0002", holding.span, message).with_help(help))
    }
}

/// What the query holds of a file that it opens itself.
fn file_holding(program: &Program) -> Option<Holding> {
    program.all_expressions().find_map(|expr| {
        let ExprKind::Call { function, .. } = expr.kind else {
            return None;
        };
        // A test for a file keeps nothing of it.
        (function.facts.opens_file && function.result != Passed::Bool).then_some(())?;
        Some(Holding {
            class: MemoryClass::Input,
            reason: format!(
                "what it uses of the file that {}() reads",
                function.name.trim_start_matches("fn:")
            ),
            usually: None,
            extent: None,
            advice: "make the larger file the input, and pass small values as variables",
            span: expr.span,
        })
    })
}
