//! Generated queries and documents, and the ways to run one on the other.

mod analyses;
mod documents;
mod everyday;
mod queries;
mod random;
mod records;
mod schemas;
mod splittable;
mod tables;

use std::ops::Range;

use xsm_compiler::{CompileOptions, Compiled, Compose};
use xsm_runtime::drive::{Machine, Stats, Stream};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Method, Serialization};
use xsm_runtime::scan::Options;

pub use analyses::{Analysis, analysis};
pub use documents::document;
pub use everyday::everyday;
pub use queries::{DOCUMENT, query};
pub use records::records;
pub use schemas::Grammar;
pub use splittable::SPLITTABLE;
pub use tables::table;

include!(concat!(env!("OUT_DIR"), "/emitted.rs"));

/// Makes an emitted machine.
pub type Start = fn(Context) -> Box<dyn Machine>;

/// The output, or the code of the error.
pub type Outcome = Result<String, String>;

/// A document, and how it is cut.
pub struct Input<'a> {
    /// The document, which is also the value of `$xml`.
    pub xml: &'a str,
    /// How many bytes are fed at a time.
    pub chunk: usize,
}

impl Input<'_> {
    /// The context to start a machine with.
    pub fn context(&self) -> Context {
        let mut context = Context::new();
        context.bind("xml", self.xml.into());
        context
    }

    /// Runs a machine.
    pub fn run(&self, machine: impl Machine) -> Outcome {
        self.measure(machine).map(|(output, _)| output)
    }

    /// Runs a query in the interpreter.
    pub fn interpret(&self, compiled: &Compiled) -> Outcome {
        self.run(compiled.interpreter(self.context()))
    }

    /// Runs a machine, and gives the figures of the run too.
    pub fn measure(&self, machine: impl Machine) -> Result<(String, Stats), String> {
        let mut stream = Stream::new(machine, &Options::new(), &Serialization::new(Method::Lines));
        let mut output = Vec::new();
        let fed = self
            .xml
            .as_bytes()
            .chunks(self.chunk)
            .try_for_each(|chunk| stream.feed(chunk, &mut output));
        match fed.and_then(|()| stream.finish(&mut output)) {
            Ok(()) => Ok((
                String::from_utf8_lossy(&output).into_owned(),
                stream.stats(),
            )),
            Err(error) => Err(error.code().unwrap_or(error.message()).to_owned()),
        }
    }
}

/// The seeds in `XSM_SEEDS`, or else these.
pub fn seeds(usual: &str) -> Range<u64> {
    let range = std::env::var("XSM_SEEDS").unwrap_or(usual.into());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Compiles a query that is known to be right.
pub fn compile(text: &str, compose: Compose) -> Compiled {
    compile_with(
        text,
        CompileOptions {
            compose,
            ..CompileOptions::default()
        },
    )
}

/// The network of a query as it was lowered: nothing is inlined, hoisted, joined or specialized.
pub fn compile_unsimplified(text: &str) -> Compiled {
    compile_with(
        text,
        CompileOptions {
            compose: Compose::None,
            skips_simplify: true,
            ..CompileOptions::default()
        },
    )
}

fn compile_with(text: &str, options: CompileOptions) -> Compiled {
    xsm_compiler::compile(text, &options)
        .unwrap_or_else(|error| panic!("{}", error.render(text, "query")))
}
