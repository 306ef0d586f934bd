//! A row for each record, with no query: `xsm convert`.
//!
//! ```text
//! survey or schema ─ plan ─ form ─┐
//!                    tape ─ machine ─ record ─┬─ whole ───────────→ JSON, or typed values
//!                                             └─ layout ─ cells ──→ CSV, or typed rows for `nested`
//! ```
//!
//! The machine writes to the ports as a query's does, so the driver gives it threads, several files
//! at once, the memory limit, and the undoing of a file that fails.

mod cells;
mod form;
mod json;
mod layout;
mod machine;
mod notes;
mod plan;
mod record;
mod whole;

use std::io::Write;
use std::sync::Arc;

use xsm_io::{Inputs, Recovery, Spool, Teller, run_inputs, usage_error};
use xsm_runtime::drive::{Driver, Machine, Stats};
use xsm_runtime::ports::{Method, Ports, Serialization, serialize};
use xsm_runtime::value::{Array, Sequence};

use self::json::JsonArray;
use self::layout::Layout;
use self::machine::{Converter, Written};
use self::notes::Notes;
use self::plan::Plan;
pub use self::plan::{Records, Request, survey_as_json};
use crate::load::past_memory;
use crate::nested::{self, EachBatch};
use crate::{Options, Result};

/// What a conversion has done.
#[non_exhaustive]
pub struct Report {
    pub stats: Stats,
    /// What it has taken for the records, unless it was told or there was no element.
    pub records: Option<Records>,
    pub warnings: Vec<String>,
}

/// Inputs whose shape is known.
pub struct Conversion {
    inputs: Inputs,
    options: Options,
    plan: Arc<Plan>,
}

impl Conversion {
    /// Finds the shape, which may take a first pass. `teller` shows its progress.
    pub fn new(
        inputs: Inputs,
        options: &Options,
        request: &Request,
        teller: impl FnOnce(&Inputs) -> Teller,
    ) -> Result<Self> {
        let (inputs, plan) = Plan::new(inputs, options, request, teller)?;
        Ok(Self {
            inputs,
            options: options.clone(),
            plan: plan.into(),
        })
    }

    /// What it reads.
    #[must_use]
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Writes JSON Lines.
    pub fn write_lines(self, out: &mut dyn Write, teller: &mut Teller) -> Result<Report> {
        self.run(
            Written::Json,
            &Serialization::new(Method::Lines),
            out,
            teller,
        )
    }

    /// Writes the same rows as [typed bytes](xsm_runtime::ports::typed).
    pub fn write_values(self, out: &mut dyn Write, teller: &mut Teller) -> Result<Report> {
        self.run(
            Written::Values,
            &Serialization::new(Method::Values),
            out,
            teller,
        )
    }

    /// Writes one JSON array.
    pub fn write_array(self, out: &mut dyn Write, teller: &mut Teller) -> Result<Report> {
        let mut array = JsonArray::new(out);
        let report = self.write_lines(&mut array, teller)?;
        array.finish().map(|()| report)
    }

    /// Writes CSV, as `csv` says.
    pub fn write_csv(
        self,
        csv: &Serialization,
        out: &mut dyn Write,
        teller: &mut Teller,
    ) -> Result<Report> {
        let layout = self.layout(true)?;
        // Apart from the rows, so that its `@name`s use up no warning about formulas.
        let header = Array::from_iter(layout.header.iter().map(|it| Sequence::from(&**it)));
        out.write_all(serialize(&header.into(), csv)?.as_bytes())?;
        self.run(Written::Columns(layout.into()), csv, out, teller)
    }

    /// Gives Arrow's batches, the first of which has only the schema.
    pub fn batches(self, each: &mut EachBatch<'_>, teller: &mut Teller) -> Result<Report> {
        let (layout, typed) = (self.layout(false)?, &Serialization::new(Method::Typed));
        let shape = layout.shape();
        if shape.is_settled() {
            return nested::as_written(&shape, each, |out| {
                self.run(Written::Columns(layout.into()), typed, out, teller)
            });
        }
        let mut spool = Spool::new(self.options.get_spill());
        let mut report = self.run(Written::Columns(layout.into()), typed, &mut spool, teller)?;
        (report.warnings).extend(nested::of_kept(shape, spool.into_reader()?, each)?);
        Ok(report)
    }

    fn layout(&self, is_flat: bool) -> Result<Layout> {
        let unstable = "--as-found gives each record a shape of its own, which only JSON can hold";
        let (seen, records) = self
            .plan
            .seen
            .as_ref()
            .ok_or_else(|| usage_error(unstable))?;
        Ok(Layout::new(&self.plan.form, seen, records, is_flat))
    }

    fn run(
        self,
        written: Written,
        serialization: &Serialization,
        out: &mut dyn Write,
        teller: &mut Teller,
    ) -> Result<Report> {
        let plan = self.plan;
        let start = &|| Box::new(Converter::new(plan.clone(), written.clone())) as Box<dyn Machine>;
        let mut ports = Ports::for_markup(serialization);
        ports.rows = Ports::for_rows(Notes::new(plan.clone())).rows;
        let mut machine = start();
        let mut driver = Driver::new(&machine, &self.options, ports);
        let recovery = plan.keeps_going.then_some(Recovery {
            start,
            serialization,
        });
        let run = (&mut driver, &mut machine);
        run_inputs(self.inputs, run, recovery, teller, out).map_err(|error| {
            let advice =
                "raise it with --max-memory SIZE, or choose smaller ones with --record PATH";
            past_memory(error, &self.options, "a record", advice)
        })?;
        let mut warnings = plan.warnings.clone();
        if let Written::Columns(layout) = &written {
            warnings.extend(layout.warning());
        }
        let (notes, stats) = (driver.ports.rows.target::<Notes>(), driver.stats());
        warnings.extend(notes.into_iter().flat_map(|it| it.warnings(stats.rows > 0)));
        Ok(Report {
            stats,
            records: plan.default.get().copied(),
            warnings,
        })
    }
}
