//! Batches as a stream of Arrow's C interface.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

/// Some rows, which Python only hands on.
#[pyclass(frozen, module = "xsm._native")]
pub struct Batch(pub RecordBatch);

#[pymethods]
impl Batch {
    fn has_columns_of(&self, other: &Self) -> bool {
        self.0.schema_ref() == other.0.schema_ref()
    }
}

/// A stream of these batches, with the columns of `head`. Its reader may be on any thread.
#[pyfunction]
pub fn stream<'py>(
    head: &Batch,
    batches: Bound<'py, PyIterator>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let (py, batches) = (batches.py(), batches.unbind());
    // A reader that asks again must not take the silence after a failure for the end.
    let mut failure = None;
    let next = move || {
        if failure.is_none() {
            let taken =
                Python::try_attach(|py| take(batches.bind(py)).map_err(|it| words(py, &it)));
            match taken.unwrap_or_else(|| Err("Python is ending".to_owned())) {
                Ok(batch) => return batch.map(Ok),
                Err(message) => failure = Some(message),
            }
        }
        (failure.clone()).map(|message| Err(ArrowError::ExternalError(message.into())))
    };
    let reader = RecordBatchIterator::new(std::iter::from_fn(next), head.0.schema());
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(reader)),
        c"arrow_array_stream",
    )
}

fn take(batches: &Bound<'_, PyIterator>) -> PyResult<Option<RecordBatch>> {
    let Some(next) = batches.clone().next() else {
        return Ok(None);
    };
    Ok(Some(next?.cast::<Batch>()?.get().0.clone()))
}

/// The interface carries only a C string, so Ctrl-C is sent again, for Python to raise afterwards.
fn words(py: Python<'_>, error: &PyErr) -> String {
    let message = error.to_string().replace('\0', "\\0");
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        _ = (py.import("_thread")).and_then(|it| it.call_method0("interrupt_main"));
    }
    message
}
