//! Gives inputs to one driver, and keeps those that fail out of its result.
//!
//! A query that runs on each input has its output held until the input has ended. One that runs on
//! the collection is first tried on each input alone, with a second machine.

use std::io::{self, BufRead, Write};

use xsm_runtime::drive::{Driver, Machine};
use xsm_runtime::ports::{Ports, Serialization};
use xsm_runtime::{Error, ErrorKind, Result};

use crate::{Input, Notice, Spool, Visitor};

/// Makes a new machine like the one given, if it can.
type Fresh<'a> = dyn Fn(&dyn Machine) -> Option<Box<dyn Machine>> + 'a;

pub(super) struct Runner<'a> {
    pub driver: &'a mut Driver,
    pub machine: &'a mut Box<dyn Machine>,
    pub out: &'a mut dyn Write,
    /// Present if the run goes on past faults.
    pub serialization: Option<Serialization>,
    fresh: &'a Fresh<'a>,
    hear: &'a mut dyn FnMut(Notice) -> Result<()>,
    /// The output for the current input, if it may have to be dropped.
    held: Option<Spool>,
    /// What tries inputs out. It is kept until one fails, so that its globals are too.
    trial: Option<(Driver, Box<dyn Machine>)>,
}

impl<'a> Runner<'a> {
    pub fn new(
        (driver, machine): (&'a mut Driver, &'a mut Box<dyn Machine>),
        out: &'a mut dyn Write,
        serialization: Option<Serialization>,
        fresh: &'a Fresh<'a>,
        hear: &'a mut dyn FnMut(Notice) -> Result<()>,
    ) -> Self {
        let undoes = serialization.is_some() && !machine.reads_collection();
        let held = undoes.then(|| Spool::new(driver.options().get_spill()));
        if let Some(held) = &held {
            driver.ports.markup.deliver_to(Box::new(held.clone()));
        }
        driver.batches_inputs = !undoes;
        Self {
            driver,
            machine,
            out,
            serialization,
            fresh,
            hear,
            held,
            trial: None,
        }
    }

    /// Writes the results that have waited for more.
    pub fn flush(&mut self) -> Result<()> {
        self.driver.ports.markup.write_ready(self.out)?;
        Ok(self.out.flush()?)
    }

    fn fresh_machine(&self) -> Result<Box<dyn Machine>> {
        (self.fresh)(&**self.machine)
            .ok_or_else(|| Error::new(ErrorKind::Query, "the query cannot be started again"))
    }

    fn read_or_undo(&mut self, input: Input<'_>, mut held: Spool) -> Result<()> {
        let checkpoint = self.driver.checkpoint()?;
        let outcome = read(input, self.driver, self.machine, &mut held);
        let mut written = held.take()?;
        if outcome.is_err() {
            let fresh = self.fresh_machine()?;
            self.driver.roll_back(checkpoint, self.machine, fresh);
            return outcome;
        }
        while let bytes @ [_, ..] = written.fill_buf()? {
            let length = bytes.len();
            self.out.write_all(bytes)?;
            written.consume(length);
        }
        Ok(())
    }
}

fn read(
    input: Input<'_>,
    driver: &mut Driver,
    machine: &mut dyn Machine,
    out: &mut dyn Write,
) -> Result<()> {
    let mut scanner = Driver::scanner_for(machine, &input.options(driver.options()));
    if machine.reads_collection() {
        scanner.name_input(input.name);
    }
    driver.start_input(scanner);
    input.read_into(driver, machine, out)
}

impl Visitor for Runner<'_> {
    fn read(&mut self, input: Input<'_>) -> Result<()> {
        let name = input.name;
        match self.held.clone() {
            Some(held) => self.read_or_undo(input, held)?,
            None => read(input, self.driver, self.machine, self.out)?,
        }
        let mut warnings = self.driver.take_warnings().into_iter();
        warnings.try_for_each(|text| (self.hear)(Notice::Warning(format!("{name}: {text}"))))
    }

    fn try_out(&mut self, input: Input<'_>) -> Result<()> {
        let (mut driver, mut machine) = match self.trial.take() {
            Some(trial) => trial,
            None => {
                let machine = self.fresh_machine()?;
                let mut ports = Ports::for_markup(&self.serialization.clone().unwrap_or_default());
                ports.markup.deliver_to(Box::new(io::sink()));
                (Driver::new(&machine, self.driver.options(), ports), machine)
            }
        };
        read(input, &mut driver, &mut machine, &mut io::sink())?;
        match driver.end_collection(&mut machine, &mut io::sink()) {
            Ok(()) => {
                driver.take_warnings();
                self.trial = Some((driver, machine));
                Ok(())
            }
            // An error that arose in the input has its name. Any other is about the collection as a
            // whole, such as an average of nothing, and need not arise with the other inputs there.
            Err(error) if error.input_place().is_some_and(|it| it.source.is_some()) => Err(error),
            Err(_) => Ok(()),
        }
    }

    fn hear(&mut self, notice: Notice) -> Result<()> {
        (self.hear)(notice)
    }
}
