//! Gives the inputs to a load, and keeps whole bad files out of it.
//!
//! Rows cannot be taken back from an output, so a load that goes on past a bad file reads each file
//! twice: first to no effect, and then, if nothing was wrong, for its rows.

use xsm_io::{Input, Inputs, Notice, OnFault, Teller, Visitor};
use xsm_tables::{Error, Load, Result, Settings};

use crate::LoadArguments;

/// One pass over the inputs.
pub(crate) struct Pass<'a> {
    pub settings: &'a Settings,
    /// The column that has the documents, if the inputs are messages.
    pub messages: Option<&'a str>,
    pub keeps_going: bool,
    pub is_quiet: bool,
    /// Whether a later pass tells of what this one finds.
    pub is_first_of_two: bool,
    /// Starts a load that writes nowhere, if a well-formed file can still fail.
    pub start_trial: Option<&'a dyn Fn() -> Result<Load>>,
}

impl LoadArguments {
    pub(crate) fn inputs(&self, settings: &Settings) -> Result<Inputs> {
        let inputs = (self.input.inputs(&settings.input)?).taking_text(self.messages.is_some());
        let sets_files_aside = self.rejects && self.messages.is_none();
        Ok(match sets_files_aside && !self.input.sources.keep_going {
            true => inputs.on_fault(OnFault::TryAmongSeveral),
            false => inputs,
        })
    }
}

impl<'a> Pass<'a> {
    pub fn new(
        arguments: &'a LoadArguments,
        settings: &'a Settings,
        start_trial: &'a dyn Fn() -> Result<Load>,
    ) -> Self {
        let fails_only_if_malformed = settings.rejects
            && !settings.strict
            && !settings.input.get_validate()
            && arguments.messages.is_none();
        Self {
            settings,
            messages: arguments.messages.as_deref(),
            keeps_going: arguments.input.sources.keep_going,
            is_quiet: arguments.input.quiet,
            is_first_of_two: false,
            start_trial: (!fails_only_if_malformed).then_some(start_trial),
        }
    }

    /// Gives how many inputs there were, good or bad.
    pub fn read(&self, inputs: &Inputs, load: &mut Load) -> Result<u64> {
        let teller = &mut Teller::new(inputs, self.is_quiet);
        let reader = inputs.visit(teller, |teller| Reader {
            pass: self,
            load,
            teller,
            trial: None,
            loaded: 0,
            failed: 0,
            first_fault: None,
        })?;
        match reader.first_fault {
            Some(error) if reader.loaded == 0 && !self.keeps_going => Err(error),
            _ => Ok(reader.loaded + reader.failed),
        }
    }
}

struct Reader<'a> {
    pass: &'a Pass<'a>,
    load: &'a mut Load,
    teller: &'a mut Teller,
    /// It is kept until an input fails.
    trial: Option<Load>,
    loaded: u64,
    failed: u64,
    first_fault: Option<Error>,
}

impl Visitor for Reader<'_> {
    fn read(&mut self, input: Input<'_>) -> Result<()> {
        self.loaded += 1;
        self.load.read_input(input, self.pass.messages)
    }

    fn try_out(&mut self, input: Input<'_>) -> Result<()> {
        let Some(start) = self.pass.start_trial else {
            return input.scan(&self.pass.settings.input);
        };
        let mut trial = self.trial.take().map_or_else(start, Ok)?;
        trial.read_input(input, self.pass.messages)?;
        self.trial = Some(trial);
        Ok(())
    }

    fn hear(&mut self, notice: Notice) -> Result<()> {
        let mut is_told = !self.pass.is_first_of_two;
        if let Notice::Fault { name, error, .. } = &notice {
            self.failed += 1;
            self.first_fault.get_or_insert_with(|| error.clone());
            if self.pass.settings.rejects {
                self.load.reject_input(name, error.clone())?;
            }
            is_told &= self.pass.keeps_going;
        }
        if is_told {
            self.teller.tell(notice);
        }
        Ok(())
    }
}
