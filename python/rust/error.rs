//! Errors as `xsm.Error`.

use pyo3::prelude::*;
use xsm_cli::hosted::StaticFault;
use xsm_runtime::Error;

pub fn raised(py: Python<'_>, error: &Error) -> PyErr {
    exception(py, error).map_or_else(|failure| failure, PyErr::from_value)
}

fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let class = py.import("xsm._error")?.getattr("Error")?;
    let exception = class.call1((error.to_string(),))?;
    let (mut code, mut file, mut place) = (error.code(), None, None);
    if let Some(fault) = error.payload::<StaticFault>() {
        let (line, column) = fault.place;
        (code, file, place) = (
            Some(&*fault.code),
            Some(&*fault.name),
            Some((line as u64, column as u64)),
        );
    } else if let Some(it) = error.input_place().or(error.query_place()) {
        (file, place) = (it.source.as_deref(), Some((it.line, it.column)));
    }
    exception.setattr("kind", format!("{:?}", error.kind()).to_lowercase())?;
    exception.setattr("code", code)?;
    exception.setattr("file", file)?;
    exception.setattr("line", place.map(|it| it.0))?;
    exception.setattr("column", place.map(|it| it.1))?;
    Ok(exception)
}
