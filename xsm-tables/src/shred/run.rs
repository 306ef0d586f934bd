//! Runs the machines of some rules over each window, and walks what they find.

use std::collections::VecDeque;
use std::sync::Arc;

use xsm_io::usage_error;
use xsm_runtime::drive::{Machine, MainPathWatch};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Match, Ports, Serialization};
use xsm_runtime::scan::validate::Violation;
use xsm_runtime::scan::{Scanner, Tape};
use xsm_runtime::value::{Atomic, NodeTest};

use super::audit::Audit;
use super::computed::Computed;
use super::table::TableState;
use super::walk::{Walk, Window};
use super::{Loader, Program};
use crate::load::{Outlet, Settings, Shredder};
use crate::model::{Output, Table};
use crate::rules::path::Start;
use crate::{Error, ErrorKind, Result};

/// A window that waits until a later one has decided an expression.
struct Delayed {
    tape: Tape,
    matches: Vec<Match>,
    violations: Vec<Violation>,
}

pub struct Run {
    program: Arc<Program>,
    context: Context,
    paths: Box<dyn Machine>,
    ports: Ports,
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
    peak_held_bytes: u64,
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
            let gap = (plan.path.start == Start::Anywhere).then(NodeTest::default);
            let steps = Vec::from_iter(gap.into_iter().chain(plan.path.steps.clone()));
            (table, MainPathWatch::new(&steps))
        });
        let mut run = Self {
            paths: (program.machines.paths)(context.clone()),
            ports: Ports::for_markup(&Serialization::default()),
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
            peak_held_bytes: 0,
            context,
            program,
        };
        run.start_expressions();
        Ok(run)
    }

    fn start_expressions(&mut self) {
        let Program {
            tables, machines, ..
        } = &*self.program;
        let computed = tables
            .iter()
            .zip(&machines.expressions)
            .map(|(plan, expressions)| {
                Some(Computed::new(
                    expressions.as_ref()?,
                    plan.computed.len(),
                    self.context.clone(),
                ))
            });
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

    /// Reads the scanner's tape. `least_key` gives the least key for a record at a token, if keys
    /// do not just count.
    pub fn read_keyed(
        &mut self,
        scanner: &Scanner,
        outlet: &mut Outlet,
        least_key: Option<&mut dyn FnMut(usize) -> i64>,
    ) -> Result<()> {
        let (tape, violations) = (scanner.tape(), scanner.violations());
        self.watches
            .iter_mut()
            .for_each(|(_, watch)| watch.observe(tape));
        for computed in self.walk.computed.iter_mut().flatten() {
            computed.run(tape)?;
        }
        self.ports.matches.clear();
        self.paths.run(tape, &mut self.ports)?;
        let matches = &mut self.ports.matches;
        matches.sort();
        let tables = self.program.tables.len();
        let keys = least_key.map_or(Vec::new(), |key| {
            let is_record = |found: &Match| (found.path as usize) < tables;
            Vec::from_iter(matches.iter().map(|it| {
                if is_record(it) {
                    key(it.at as usize)
                } else {
                    0
                }
            }))
        });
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
                matches: matches.clone(),
                violations: violations.to_vec(),
            };
            self.delayed.push_back((delayed, keys));
        }
        self.check_memory()
            .map_err(|error| error.in_input(tape.place(tape.pause())))
    }

    fn check_memory(&mut self) -> Result<()> {
        let held = (self.walk.held_bytes() + self.delayed_bytes) as u64;
        self.peak_held_bytes = self.peak_held_bytes.max(held);
        // Rows that only wait for their batch to fill are not held against the limit.
        let batched = self.walk.tables.iter().map(|table| &table.sheet.batch);
        let batched = batched
            .filter(|batch| !batch.is_full())
            .map(|batch| batch.bytes() as u64);
        let limit = self.context.options().get_max_memory();
        if held > limit && held - batched.sum::<u64>() > limit {
            return Err(memory_limit(limit));
        }
        Ok(())
    }

    /// Says which top tables have no rows because their paths match nothing.
    fn unmatched(&self) -> impl Iterator<Item = String> {
        let empty = self
            .watches
            .iter()
            .filter(|(table, _)| self.walk.tables[*table].rows == 0);
        empty.map(|(table, watch)| {
            let name = &self.program.tables[*table].table.name;
            match watch.warning_with(|it| format!("add \"\" = {it:?} under [namespaces]")) {
                Some(why) => format!("table {name:?} got no rows: {why}"),
                None => format!("table {name:?} got no rows"),
            }
        })
    }
}

pub fn memory_limit(limit: u64) -> Error {
    let message = format!(
        "the load holds more than the memory limit of {limit} bytes; \
         raise it with --max-memory SIZE"
    );
    Error::new(ErrorKind::Limit, message)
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
    fn begin(&mut self, scanner: Scanner, outlet: &mut Outlet) -> Result<Scanner> {
        self.walk.begin();
        self.records_before = self.walk.records;
        self.walk.mark();
        let mut machines = self.walk.computed.iter().flatten();
        let keeps_ancestors = machines.any(|it| it.machine.keeps_ancestors());
        Ok(scanner
            .keep_ancestors(keeps_ancestors)
            .tolerate_violations(outlet.rejects_records()))
    }

    fn read(&mut self, scanner: &Scanner, outlet: &mut Outlet) -> Result<()> {
        self.read_keyed(scanner, outlet, None)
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
        self.paths = (self.program.machines.paths)(self.context.clone());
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
            outlet.output.write(&mut table.sheet.batch)?;
            Ok((table.plan.table.name.clone(), table.rows))
        });
        tables.collect()
    }

    fn peak_held_bytes(&self) -> u64 {
        self.peak_held_bytes
    }
}
