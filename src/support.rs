//! What the structs of `xsm!` call. It is not a stable interface.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;
use xsm_runtime::functions::host::Function;
use xsm_runtime::ports::{Ports, Serialization};
use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::value::{Atomic, Sequence};

use crate::input::{Bytes, Content, Input};
use crate::stream::Run;
use crate::{Error, Options, Result, RowStream, Rows, Stream};

pub use crate::__deserializer as deserializer;
pub use crate::rows::field::{Cause, FromField, Shown, Silent, Sourced, field};
#[cfg(feature = "serde")]
pub use crate::rows::nested::deserialize;
pub use crate::rows::queue::RowMaker;
pub use xsm_macros::queries;

/// The [`RowMaker`] for `-> serde(Row)`, given the keys of the query's maps.
#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __deserializer {
    ($key_lists:expr) => {
        $crate::__support::RowMaker::new(::core::option::Option::None, |fields, needed| {
            $crate::__support::deserialize(fields[0], $key_lists, needed)
        })
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __deserializer {
    ($key_lists:expr) => {
        ::core::compile_error!("`-> serde(Type)` needs the Cargo feature `serde` of xsm-xquery")
    };
}

type Start = fn(Context) -> Box<dyn Machine>;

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
    variables: Vec<(Cow<'static, str>, Sequence)>,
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
    pub fn bind(
        mut self,
        name: impl Into<Cow<'static, str>>,
        values: impl IntoIterator<Item = Atomic>,
    ) -> Self {
        let name = name.into();
        self.variables.retain(|(bound, _)| *bound != name);
        self.variables.push((name, values.into_iter().collect()));
        self
    }

    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    #[must_use]
    pub fn start(&self, machine: Start) -> Stream {
        self.start_with(false, &machine, markup_ports(self.program.output))
    }

    pub fn start_rows<Row: Send + 'static>(
        &self,
        maker: RowMaker<Row>,
        machine: Start,
    ) -> RowStream<Row> {
        RowStream::new(maker, |ports| self.start_with(false, &machine, Ok(ports)))
    }

    pub fn rows_in<Row: Send + 'static, Xml: Input>(
        &self,
        xml: Xml,
        maker: RowMaker<Row>,
        machine: Start,
    ) -> Rows<Row, impl Read + use<Row, Xml>> {
        let is_text = matches!(xml.content(), Content::Text(_));
        let (stream, xml) = (
            RowStream::new(maker, |ports| self.start_with(is_text, &machine, Ok(ports))),
            Bytes(xml),
        );
        let length = xml.as_ref().len();
        stream.rows(Cursor::new(xml)).of_length(length)
    }

    pub fn transform(&self, xml: &dyn Input, machine: Start) -> Result<String> {
        transform(xml, |is_text| {
            self.start_with(is_text, &machine, markup_ports(self.program.output))
        })
    }

    /// Input that `is_text` has been decoded already, whatever encoding it declares.
    pub(crate) fn start_with(
        &self,
        is_text: bool,
        machine: &dyn Fn(Context) -> Box<dyn Machine>,
        ports: Result<Ports>,
    ) -> Stream {
        // Each run has its own context, and so its own current time.
        let mut context = Context::new();
        context.set_options(self.options.clone());
        context.set_functions(self.program.functions);
        for (name, value) in &self.variables {
            context.bind(&**name, value.clone());
        }
        let mut options = self.options.clone().grammar((self.program.grammar)());
        if is_text {
            options = options.decoded();
        }
        Stream {
            started: ports
                .map(|ports| Box::new(Run::with_ports(machine(context), &options, ports))),
            name: self.program.name,
            listener: options.get_listener(),
        }
    }
}

/// The result for a document in memory. `start` is told whether that is text.
pub(crate) fn transform(xml: &dyn Input, start: impl FnOnce(bool) -> Stream) -> Result<String> {
    let mut stream = start(matches!(xml.content(), Content::Text(_)));
    let mut output = Vec::new();
    stream.step(|run| run.feed_all(Bytes(xml).as_ref(), &mut output))?;
    String::from_utf8(output).map_err(|_| {
        Error::dynamic(
            "SESU0007",
            "a String cannot hold this output encoding; use `run`",
        )
    })
}

/// The ports of a query with these `output:` options.
pub(crate) fn markup_ports(output: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Ports> {
    let mut serialization = Serialization::default();
    for (name, value) in output {
        serialization.set(name.as_ref(), value.as_ref())?;
    }
    Ok(Ports::for_markup(&serialization))
}

/// Gives the `?`s of a row's literal a function to return from.
///
/// # Errors
/// Those of `make`.
#[inline]
pub fn attempt<Row>(make: impl FnOnce() -> Result<Row>) -> Result<Row> {
    make()
}

/// A value for the query to cast to its variable's type.
pub fn untyped(value: impl ToString) -> Atomic {
    Atomic::untyped(value.to_string())
}
