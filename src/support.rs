//! What the structs of `xsm!` call. It is not a stable interface.

use crate::input::{Content, Input};
use crate::stream::Run;
use crate::{Error, Options, Result, RowStream, Stream};
use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;
use xsm_runtime::functions::host::Function;
use xsm_runtime::ports::{Field, Ports, RowQueue, Serialization};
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
        self.start_with(&self.options, machine, self.markup_ports())
    }

    pub fn start_rows<Row: Send + 'static>(
        &self,
        names: &'static [&'static str],
        make_row: fn(&[Field<'_>]) -> Result<Row>,
        machine: fn(Context) -> Box<dyn Machine>,
    ) -> RowStream<Row> {
        let ports = Ports::for_rows(RowQueue::new(names, make_row));
        RowStream::new(self.start_with(&self.options, machine, Ok(ports)))
    }

    pub fn transform(
        &self,
        input: &dyn Input,
        machine: fn(Context) -> Box<dyn Machine>,
    ) -> Result<String> {
        let (mut stream, bytes) = match input.content() {
            Content::Bytes(bytes) => (self.start(machine), bytes),
            Content::Text(text) => (
                self.start_with(
                    &self.options.clone().encoding("UTF-8"),
                    machine,
                    self.markup_ports(),
                ),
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

    fn markup_ports(&self) -> Result<Ports> {
        let mut serialization = Serialization::default();
        for (name, value) in self.program.output {
            serialization.set(name, value)?;
        }
        Ok(Ports::for_markup(&serialization))
    }

    fn start_with(
        &self,
        options: &Options,
        machine: fn(Context) -> Box<dyn Machine>,
        ports: Result<Ports>,
    ) -> Stream {
        // Each run has its own context, and so its own current time.
        let mut context = Context::new();
        context.set_options(self.options.clone());
        context.set_functions(self.program.functions);
        for (name, value) in &self.variables {
            context.bind(*name, value.clone());
        }
        let options = &options.clone().grammar((self.program.grammar)());
        Stream {
            started: ports.map(|ports| Run::with_ports(machine(context), options, ports)),
            name: self.program.name,
        }
    }
}

/// A value for the query to cast to its variable's type.
pub fn untyped(value: impl ToString) -> Atomic {
    Atomic::untyped(value.to_string())
}
