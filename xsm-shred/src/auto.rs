//! `xsm infer` on samples, and `xsm shred --auto`, which reads its input twice.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Instant;

use xsm_io::command::InputArguments;
use xsm_io::failed;
use xsm_runtime::scan::validate::Grammar;

use crate::{LoadArguments, read_inputs};
use xsm_tables::infer::Sample;
use xsm_tables::rules::Rules;
use xsm_tables::{Load, Result, Settings};

/// Infers rules from the inputs. `messages` is the column that has the documents, if they are CSV.
pub fn infer(input: &InputArguments, messages: Option<&str>) -> Result<Rules> {
    let mut settings = Settings::default();
    settings.input = input.options();
    let mut sample = Sample::new(&settings)?;
    read_inputs(&mut sample.load, input, messages)?;
    sample.rules()
}

/// Infers rules from the inputs, and loads them by those rules.
pub fn auto(arguments: &LoadArguments, grammar: Option<Grammar>) -> Result<()> {
    let started = Instant::now();
    let settings = arguments.settings(grammar);
    let (input, messages) = (&arguments.input, arguments.messages.as_deref());
    let mut output = arguments.open(&settings)?;
    let is_file = |path: &PathBuf| path != Path::new("-") && (path.is_file() || !path.exists());
    let can_read_twice = !input.paths.is_empty() && input.paths.iter().all(is_file);
    let mut spool = (!can_read_twice).then(|| Spool::of(input)).transpose()?;
    let mut read = |load: &mut Load| match &mut spool {
        Some(spool) => spool.read(load, messages, &settings),
        None => read_inputs(load, input, messages),
    };
    let mut sample = Sample::continuing(&mut *output, &settings)?;
    read(&mut sample.load)?;
    let mut load = sample.start(output, &settings)?;
    read(&mut load)?;
    arguments.report(&load.commit()?, started.elapsed());
    Ok(())
}

/// Inputs that can be read only once, end to end in a temporary file.
struct Spool {
    file: File,
    /// The name, path and length of each.
    inputs: Vec<(String, Option<PathBuf>, u64)>,
}

impl Spool {
    fn of(arguments: &InputArguments) -> Result<Self> {
        let unkept = |cause| failed("keep", "a copy of the input in TMPDIR", &cause);
        let (mut file, mut inputs) = (tempfile::tempfile().map_err(unkept)?, Vec::new());
        arguments.visit(&mut |input| {
            let length = io::copy(input.reader, &mut file).map_err(unkept)?;
            inputs.push((
                input.name.to_owned(),
                input.path.map(Path::to_owned),
                length,
            ));
            Ok(())
        })?;
        Ok(Self { file, inputs })
    }

    fn read(&mut self, load: &mut Load, messages: Option<&str>, settings: &Settings) -> Result<()> {
        self.file.rewind()?;
        self.inputs.iter().try_for_each(|(name, path, length)| {
            let options = settings.input.at(path.as_deref());
            load.read_with(name, &mut (&self.file).take(*length), &options, messages)
        })
    }
}
