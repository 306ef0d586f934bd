//! Walks what the machines of some rules find in each window.
//!
//! An expression may need input that lies after its record. The windows from that record on then
//! wait, with their matches, until its machine has given the row.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use xsm_io::usage_error;
use xsm_runtime::drive::{Abreast, MainPathWatch};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Field, Match};
use xsm_runtime::scan::validate::Violation;
use xsm_runtime::scan::{Offsets, Scanner, Tape};
use xsm_runtime::value::{Atomic, Item, NodeTest};

use super::audit::Audit;
use super::computed::Computed;
use super::table::TableState;
use super::walk::{Walk, Window};
use super::{Loader, Program};
use crate::load::{Outlet, Settings, Shredder, listed};
use crate::matcher::Matcher;
use crate::model::{Output, Table};
use crate::rules::path::Start;
use crate::rules::plan::Action;
use crate::{Place, Result};

/// A window that waits until a later one has decided an expression.
struct Delayed {
    tape: Tape,
    matches: Vec<Match>,
    violations: Vec<Violation>,
}

/// Gives each record the offset of its start tag as its key, so that ranges need not know of each other.
pub struct OffsetKeys {
    pub offsets: Offsets,
    /// The key for offset 0.
    pub first: i64,
}

pub struct Run {
    program: Arc<Program>,
    context: Context,
    walk: Walk,
    delayed: VecDeque<(Delayed, Vec<i64>)>,
    delayed_bytes: usize,
    /// For each top table, until it has a match.
    watches: Vec<(usize, MainPathWatch)>,
    /// How many records had started before the current source.
    records_before: u64,
    /// How many sources have had no record, and which was the first.
    barren: (u64, String),
    /// Whether some source has been read to its end.
    has_ended: bool,
    /// Whether warnings say where. A part of a file does not know its lines.
    tells_places: bool,
    /// Present if keys do not just count.
    pub offset_keys: Option<OffsetKeys>,
}

impl Run {
    /// Declares the tables. Automatic columns get the names that they have in `stored`.
    pub fn new(
        loader: &Loader,
        output: &mut dyn Output,
        stored: &[Table],
        settings: &Settings,
    ) -> Result<Self> {
        let program = loader.0.clone();
        let context = context(&program, settings)?;
        output.declare(&Vec::from_iter(
            program.tables.iter().map(|plan| plan.table.clone()),
        ))?;
        let tables = program.tables.iter().map(|plan| {
            let next_key = output.next_key(&plan.table.name)?;
            Ok(TableState::new(plan.clone(), stored, next_key))
        });
        let tops = program
            .tables
            .iter()
            .enumerate()
            .filter(|(_, plan)| plan.is_top);
        let watches = tops.map(|(table, plan)| {
            let gap = (plan.path().start == Start::Anywhere).then(NodeTest::default);
            let steps = Vec::from_iter(gap.into_iter().chain(plan.path().steps.clone()));
            (table, MainPathWatch::new(&steps))
        });
        let mut run = Self {
            walk: Walk::new(
                program.actions.clone(),
                tables.collect::<Result<_>>()?,
                Audit::new(program.coverage.clone(), settings.strict),
            ),
            delayed: VecDeque::new(),
            delayed_bytes: 0,
            watches: watches.collect(),
            records_before: 0,
            barren: Default::default(),
            has_ended: false,
            tells_places: true,
            offset_keys: None,
            context,
            program,
        };
        run.start_expressions();
        Ok(run)
    }

    fn start_expressions(&mut self) {
        let tables = &self.program.tables;
        let columns = tables.iter().map(|plan| plan.computed.len());
        let computed = columns.map(|count| (count > 0).then(|| Computed::new(count)));
        self.walk.computed = computed.collect();
        self.walk.matched = vec![0; tables.len()];
    }

    #[cfg(feature = "arrow")]
    pub fn tables(&self) -> &[TableState] {
        &self.walk.tables
    }

    /// Gives no warning of a table without rows, which is no fault in a part of a file.
    #[cfg(feature = "arrow")]
    pub fn allow_empty_tables(&mut self) {
        self.watches.clear();
    }

    #[cfg(feature = "arrow")]
    pub fn omit_places(&mut self) {
        self.tells_places = false;
    }

    /// The least key for a record at each match, or none at all if keys just count.
    fn least_keys(&mut self, scanner: &Scanner, matches: &[Match]) -> Vec<i64> {
        let Some(OffsetKeys { offsets, first }) = &mut self.offset_keys else {
            return Vec::new();
        };
        let key = |found: &Match| match self.program.actions[found.path as usize] {
            Action::Record { .. } => *first + offsets.of(scanner, found.at as usize).cast_signed(),
            _ => 0,
        };
        matches.iter().map(key).collect()
    }

    /// Says which top tables have no rows because their paths match nothing.
    fn unmatched(&self) -> Vec<String> {
        /// So many are explained, and the others only named.
        const MOST_EXPLAINED: usize = 3;
        let name = |table: usize| &self.program.tables[table].table.name;
        let mut empty = (self.watches.iter()).filter(|it| self.walk.tables[it.0].rows == 0);
        let explained = empty.by_ref().take(MOST_EXPLAINED).map(|(table, watch)| {
            let name = name(*table);
            match watch.warning_with(|it| format!("add \"\" = {it:?} under [namespaces]")) {
                Some(why) => format!("table {name:?} got no rows: {why}"),
                None => format!("table {name:?} got no rows"),
            }
        });
        let mut warnings = Vec::from_iter(explained);
        let others = Vec::from_iter(empty.map(|it| format!("{:?}", name(it.0))));
        warnings.extend((!others.is_empty()).then(|| format!("nor did {}", listed(&others))));
        warnings
    }
}

fn context(program: &Program, settings: &Settings) -> Result<Context> {
    let mut context = Context::new();
    context.set_options(settings.input.clone());
    for (name, value) in &settings.variables {
        if !program.variables.contains(name) {
            return Err(usage_error(format!(
                "the rules have no variable ${name}; start them with variables = [{name:?}]"
            )));
        }
        context.bind(name, Atomic::untyped(value.as_str()).into());
    }
    let is_unbound = |name: &&String| settings.variables.iter().all(|(bound, _)| bound != *name);
    match program.variables.iter().find(is_unbound) {
        Some(name) => Err(usage_error(format!(
            "${name} has no value; give it one with --var {name}=VALUE"
        ))),
        None => Ok(context),
    }
}

impl Shredder for Run {
    fn machines(&self) -> Abreast {
        let (mut all, machines) = (Abreast::default(), &self.program.machines);
        for (table, expressions) in machines.expressions.iter().enumerate() {
            if let Some(expressions) = expressions {
                all.push(table, (expressions.start)(self.context.clone()));
            }
        }
        // It gives no rows, so its port does not matter.
        all.push(0, Box::new(Matcher::new(self.program.routes.clone())));
        all
    }

    fn begin(&mut self) {
        self.walk.begin();
        self.records_before = self.walk.records;
        self.walk.mark();
    }

    fn row(&mut self, table: usize, fields: &[Field<'_>]) -> Result<()> {
        (self.walk.computed[table].as_mut()).map_or(Ok(()), |computed| computed.row(fields))
    }

    fn item(&mut self, table: usize, item: &Item) -> Result<()> {
        (self.walk.computed[table].as_mut()).map_or(Ok(()), |computed| computed.item(item))
    }

    fn read(
        &mut self,
        scanner: &Scanner,
        matches: &mut [Match],
        outlet: &mut Outlet,
    ) -> Result<()> {
        let (tape, violations) = (scanner.tape(), scanner.violations());
        (self.watches.iter_mut()).for_each(|(_, watch)| watch.observe(tape));
        matches.sort();
        let keys = self.least_keys(scanner, matches);
        while let Some((
            Delayed {
                tape,
                matches,
                violations,
            },
            keys,
        )) = self.delayed.front()
            && self.walk.read(
                Window {
                    tape,
                    matches,
                    violations,
                    keys,
                },
                outlet,
            )?
        {
            self.delayed_bytes -= tape.held_bytes();
            self.delayed.pop_front();
        }
        let window = Window {
            tape,
            matches,
            violations,
            keys: &keys,
        };
        if !self.delayed.is_empty() || !self.walk.read(window, outlet)? {
            self.delayed_bytes += tape.held_bytes();
            let delayed = Delayed {
                tape: tape.clone(),
                matches: matches.to_vec(),
                violations: violations.to_vec(),
            };
            self.delayed.push_back((delayed, keys));
        }
        Ok(())
    }

    fn end(&mut self, outlet: &mut Outlet) -> Result<()> {
        if !self.delayed.is_empty() {
            return Err(usage_error("an expression gave no result for a record"));
        }
        self.has_ended = true;
        if self.walk.records == self.records_before {
            if self.barren.0 == 0 {
                let line = outlet.source.line.map(|line| format!(":{line}"));
                self.barren.1 = outlet.source.name.clone() + &line.unwrap_or_default();
            }
            self.barren.0 += 1;
        }
        self.walk.write_full(outlet)
    }

    fn abandon(&mut self) {
        self.walk.rewind();
        self.delayed.clear();
        self.delayed_bytes = 0;
        self.start_expressions();
    }

    fn finish(&mut self, outlet: &mut Outlet) -> Result<Vec<(String, u64)>> {
        // If all was rejected, the paths are not to blame.
        if self.has_ended || outlet.rejected == 0 {
            outlet.warnings.extend(self.unmatched());
        }
        if let (count @ 1.., first) = &self.barren
            && self.walk.records > 0
        {
            let warning = format!(
                "files or messages with no record of any table: {count}; the first is {first}"
            );
            outlet.warnings.push(warning);
        }
        (outlet.warnings).extend(self.walk.audit.losses.warning(self.tells_places));
        let tables = self.walk.tables.iter_mut().map(|table| {
            outlet.output.write(table.sheet.batch.fill())?;
            Ok((table.plan.table.name.clone(), table.rows))
        });
        tables.collect()
    }

    fn held_bytes(&self) -> usize {
        self.walk.held_bytes() + self.delayed_bytes
    }

    fn ready_bytes(&self) -> usize {
        self.walk.tables.iter().map(TableState::ready_bytes).sum()
    }

    fn fork(&self) -> Option<Box<dyn Shredder>> {
        (self.delayed.is_empty() && self.offset_keys.is_none()).then_some(())?;
        Some(Box::new(Self {
            program: self.program.clone(),
            context: self.context.clone(),
            walk: self.walk.fork()?,
            delayed: VecDeque::new(),
            watches: self.watches.clone(),
            barren: Default::default(),
            offset_keys: None,
            ..*self
        }))
    }

    fn accepts(&self, fork: &dyn Shredder, has_rejected: bool) -> bool {
        (fork as &dyn Any)
            .downcast_ref()
            .is_some_and(|fork: &Self| {
                fork.delayed.is_empty()
                    && self.watches == fork.watches
                    && self.walk.accepts(&fork.walk, has_rejected)
            })
    }

    fn absorb(
        &mut self,
        fork: &mut dyn Shredder,
        start: &Place,
        outlet: &mut Outlet,
    ) -> Result<()> {
        let fork = (fork as &mut dyn Any).downcast_mut::<Self>();
        fork.map_or(Ok(()), |fork| {
            self.walk.absorb(&mut fork.walk, start, outlet)
        })
    }
}
