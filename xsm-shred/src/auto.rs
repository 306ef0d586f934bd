//! `xsm infer` on samples, and `xsm shred --auto`, which reads its input twice.

use std::time::Instant;

use xsm_io::command::{InputArguments, cores};
use xsm_runtime::scan::validate::Grammar;
use xsm_tables::infer::{Inference, Sample};
use xsm_tables::rules::Rules;
use xsm_tables::{Load, Result, Settings};

use crate::LoadArguments;
use crate::inputs::Pass;

/// Infers rules from the inputs. `messages` is the column that has the documents, if they are CSV.
/// With them come any warnings.
pub fn infer(
    input: &InputArguments,
    messages: Option<&str>,
    inference: &Inference,
) -> Result<(Rules, Vec<String>)> {
    let mut settings = Settings::default();
    settings.input = input.options().threads(cores());
    let inputs = (input.inputs(&settings.input)?).taking_text(messages.is_some());
    let pass = Pass {
        settings: &settings,
        messages,
        keeps_going: input.sources.keep_going,
        is_quiet: input.quiet,
        is_first_of_two: false,
        start_trial: Some(&|| survey(&settings)),
    };
    let mut sample = Sample::with(None, &settings, inference)?;
    pass.read(&inputs, &mut sample.load)?;
    sample.rules_and_warnings()
}

/// Infers rules from the inputs, and loads them by those rules.
pub fn auto(
    arguments: &LoadArguments,
    grammar: Option<Grammar>,
    inference: &Inference,
) -> Result<()> {
    let started = Instant::now();
    let settings = arguments.settings(grammar);
    let mut output = arguments.open(&settings)?;
    let inputs = arguments.inputs(&settings)?.kept()?;
    let start_trial = || survey(&settings);
    let mut pass = Pass::new(arguments, &settings, &start_trial);
    let mut sample = Sample::with(Some(&mut *output), &settings, inference)?;
    pass.is_first_of_two = true;
    let count = pass.read(&inputs, &mut sample.load)?;
    let mut load = sample.start(output, &settings)?;
    if arguments.messages.is_none() {
        load.record_sources(count > 1);
    }
    pass.is_first_of_two = false;
    pass.read(&inputs, &mut load)?;
    arguments.report(&load.commit()?, started.elapsed());
    Ok(())
}

/// Inferred rules take every value, so an input fails by them only if it fails to be surveyed.
fn survey(settings: &Settings) -> Result<Load> {
    Ok(Sample::new(settings)?.load)
}
