//! Runs a query on all its inputs.

mod branches;
mod runner;

use std::io::Write;

use xsm_runtime::Result;
use xsm_runtime::drive::{Driver, Machine};
use xsm_runtime::ports::Serialization;

use self::branches::Branches;
use self::runner::Runner;
use crate::{Inputs, Notice, OnFault, Teller};

/// What a run needs to go on past an input that fails.
pub struct Recovery<'a> {
    /// Makes the query's machine anew.
    pub start: &'a dyn Fn() -> Box<dyn Machine>,
    /// How its result is written.
    pub serialization: &'a Serialization,
}

/// Has the driver read every input, several at once where it can, and finishes the run. The result
/// and the notices are those of reading them in turn.
pub fn run_inputs(
    inputs: Inputs,
    (driver, machine): (&mut Driver, &mut Box<dyn Machine>),
    recovery: Option<Recovery<'_>>,
    teller: &mut Teller,
    out: &mut dyn Write,
) -> Result<()> {
    let inputs = inputs.on_fault(match (&recovery, machine.reads_collection()) {
        (None, _) => OnFault::Stop,
        (Some(_), false) => OnFault::Undo,
        // What an input has added to a count or a group cannot be taken back.
        (Some(_), true) => OnFault::Try,
    });
    let bar = teller.bar.clone();
    let fresh = |_: &dyn Machine| recovery.as_ref().map(|it| (it.start)());
    let hear = &mut |notice| {
        teller.tell(notice);
        Ok(())
    };
    let serialization = recovery.as_ref().map(|it| it.serialization.clone());
    let runner = Runner::new((driver, machine), out, serialization, &fresh, hear);
    let mut branches = Branches::new(runner, &inputs.opener);
    let read = inputs.visit_under(&bar, &mut branches);
    // The results before an error are written too.
    read.and(branches.runner.flush())?;
    drop(branches);
    driver.finish(machine, out)?;
    for warning in driver.take_warnings() {
        teller.tell(Notice::Warning(warning));
    }
    Ok(())
}
