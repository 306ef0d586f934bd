//! What the structs of `xsm!` call. It is not a stable interface.

use crate::input::{Content, Input};
use crate::stream::Run;
use crate::{Error, Options, Result, RowStream, Stream};
use std::sync::mpsc;
use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;
use xsm_runtime::functions::host::Function;
use xsm_runtime::ports::{Field, RowOutput, Serialization};
use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::value::{Atomic, Sequence};

pub use xsm_macros::queries;

/// A compiled query.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    /// What errors call it.
    pub name: &'static str,
    /// Its `output:` options.
    pub output: &'static [(&'static str, &'static str)],
    /// Gives what input is validated against.
    pub grammar: fn() -> Option<Grammar>,
    /// Its `rust:` functions.
    pub functions: &'static [Function],
}

/// A query with its variables and options.
#[derive(Clone, Debug)]
pub struct Setup {
    program: Program,
    variables: Vec<(&'static str, Sequence)>,
    options: Options,
}

impl Setup {
    #[must_use]
    pub fn new(program: Program) -> Self {
        Self {
            program,
            variables: Vec::new(),
            options: Options::new(),
        }
    }

    #[must_use]
    pub fn bind(mut self, name: &'static str, values: impl IntoIterator<Item = Atomic>) -> Self {
        self.variables.retain(|(bound, _)| *bound != name);
        self.variables.push((name, values.into_iter().collect()));
        self
    }

    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    #[must_use]
    pub fn start(&self, machine: fn(Context) -> Box<dyn Machine>) -> Stream {
        self.start_with(&self.options, machine)
    }

    pub fn start_rows<Row: Send + 'static>(
        &self,
        names: &'static [&'static str],
        make_row: fn(&[Field<'_>]) -> Result<Row>,
        machine: fn(Context, RowOutput) -> Box<dyn Machine>,
    ) -> RowStream<Row> {
        let (sender, receiver) = mpsc::channel();
        // The receiver lives as long as the machine, so sending cannot fail.
        let rows = RowOutput::new(names, move |fields| {
            make_row(fields).map(|row| _ = sender.send(row))
        });
        RowStream::new(
            self.start_with(&self.options, |context| machine(context, rows)),
            receiver,
        )
    }

    pub fn transform(
        &self,
        input: &dyn Input,
        machine: fn(Context) -> Box<dyn Machine>,
    ) -> Result<String> {
        let (mut stream, bytes) = match input.content() {
            Content::Bytes(bytes) => (self.start(machine), bytes),
            Content::Text(text) => (
                self.start_with(&self.options.clone().encoding("UTF-8"), machine),
                text.as_bytes(),
            ),
        };
        let mut output = Vec::new();
        stream.feed(bytes, &mut output)?;
        stream.finish(&mut output)?;
        String::from_utf8(output).map_err(|_| {
            Error::dynamic(
                "SESU0007",
                "a String cannot hold this output encoding; use `run`",
            )
        })
    }

    fn start_with(
        &self,
        options: &Options,
        machine: impl FnOnce(Context) -> Box<dyn Machine>,
    ) -> Stream {
        // Each run has its own context, and so its own current time.
        let mut context = Context::new();
        context.set_options(self.options.clone());
        context.set_functions(self.program.functions);
        for (name, value) in &self.variables {
            context.bind(*name, value.clone());
        }
        let options = &options.clone().grammar((self.program.grammar)());
        let mut serialization = Serialization::default();
        let started = (self.program.output.iter())
            .try_for_each(|(name, value)| serialization.set(name, value))
            .map(|()| Run::new(machine(context), options, &serialization));
        Stream {
            started,
            name: self.program.name,
        }
    }
}

/// A value for the query to cast to its variable's type.
pub fn untyped(value: impl ToString) -> Atomic {
    Atomic::untyped(value.to_string())
}
