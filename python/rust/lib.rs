//! `xsm._native`: the commands of `xsm_cli::hosted`, each as a `Job`.
//!
//! The Python half turns keywords into the words of a command line, so there is one list of options.

mod batches;
mod error;
mod job;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use pyo3::prelude::*;
use xsm_cli::hosted::{self, Rows};
use xsm_io::command::variable;
use xsm_io::usage_error;
use xsm_runtime::Result;
use xsm_runtime::value::{Atomic, AtomicType, Sequence};

use self::job::{Call, Event, Form, Job};

/// A compiled query.
#[pyclass(frozen, module = "xsm._native")]
pub struct Query(Arc<hosted::Query>);

/// The name of a type, and a value as XML spells it.
type Spelled = (String, String);

#[pymethods]
impl Query {
    fn run(&self, call: Call, variables: Vec<(String, Vec<Spelled>)>, form: Form) -> PyResult<Job> {
        let query = self.0.clone();
        Job::start(call, form, move |words, link| {
            let values = variables.into_iter().map(bound).collect::<Result<_>>()?;
            let each = &mut |batch| Ok(link.send(Event::Batch(batch))?);
            let rows = match form {
                Form::Bytes => None,
                Form::Values => Some(Rows::Values),
                Form::Batches => Some(Rows::Batches(each)),
            };
            query.run(words, values, link.clone(), rows)
        })
    }
}

fn bound((name, items): (String, Vec<Spelled>)) -> Result<(String, Sequence)> {
    let item = |(kind, text): Spelled| {
        let (_, text) = variable(&format!("={text}")).map_err(usage_error)?;
        let kind = AtomicType::from_name(&kind).unwrap_or(AtomicType::UntypedAtomic);
        Atomic::parse(&text, kind)
    };
    let value: Result<Sequence> = items.into_iter().map(item).collect();
    let name = name.trim_start_matches('$');
    Ok((
        name.to_owned(),
        value.map_err(|it| it.about(&format!("${name}")))?,
    ))
}

#[pyfunction]
fn compile(call: Call, no_input: bool) -> PyResult<Job> {
    Job::start(call, Form::Bytes, move |words, link| {
        let query = hosted::Query::compile(words, no_input, &*link)?;
        Ok(link.send(Event::Compiled(Query(query.into())))?)
    })
}

#[pyfunction]
fn survey(call: Call) -> PyResult<Job> {
    Job::start(call, Form::Bytes, |words, link| hosted::survey(words, link))
}

#[pyfunction]
fn convert(call: Call, form: Form, surveyed: Option<String>) -> PyResult<Job> {
    Job::start(call, form, move |words, link| {
        let each = &mut |batch| Ok(link.send(Event::Batch(batch))?);
        let rows = match form {
            Form::Batches => Rows::Batches(each),
            _ => Rows::Values,
        };
        hosted::convert(words, link.clone(), surveyed, rows)
    })
}

#[pyfunction]
fn validate(call: Call) -> PyResult<Job> {
    Job::start(call, Form::Bytes, |words, link| {
        hosted::validate(words, link)
    })
}

#[pyfunction]
fn shred(call: Call) -> PyResult<Job> {
    Job::start(call, Form::Bytes, |words, link| hosted::shred(words, link))
}

/// The whole command, which may end the process.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    let code = py.detach(|| xsm_cli::carry_out(clap::Parser::parse_from(words)));
    (0..=u8::MAX)
        .find(|&it| ExitCode::from(it) == code)
        .unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::batches::{Batch, stream};
    #[pymodule_export]
    use super::{Form, Job, Query, compile, convert, main, shred, survey, validate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
