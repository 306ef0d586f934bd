//! Typed rows as Python's values.

use foldhash::HashMap;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDate, PyDateTime, PyDelta, PyDict, PyList, PyString, PyType, PyTzInfo};
use xsm_runtime::Error;
use xsm_runtime::ports::typed::{Token, take_row};

use crate::error::raised;

/// Rows share the strings of so many keys.
const MOST_KEYS: usize = 10_000;
const ORDINAL_OF_1970: i64 = 719_163;
const MICROSECONDS_IN_A_DAY: i64 = 86_400_000_000;

#[derive(Default)]
pub struct Decoder {
    /// The start of a row whose end has not come.
    pending: Vec<u8>,
    keys: HashMap<Box<str>, Py<PyString>>,
    /// The start of 1970 in each time zone so far.
    epochs: HashMap<Option<i16>, Py<PyDateTime>>,
}

/// A value that is being filled. Rows may nest deeper than the stack would allow.
enum Open<'py> {
    List(Bound<'py, PyList>),
    /// With the key of its next value, and how many it has had.
    Dict(Bound<'py, PyDict>, Option<Bound<'py, PyString>>, usize),
}

fn damaged() -> PyErr {
    PyRuntimeError::new_err("xsm has written a row that it cannot read; please report this")
}

impl Decoder {
    /// The rows that these bytes complete.
    pub fn rows<'py>(&mut self, py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyList>> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let (rows, mut rest, mut open) = (PyList::empty(py), &pending[..], Vec::new());
        while let Some(row) = take_row(&mut rest) {
            rows.append(self.row(py, row, &mut open)?)?;
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
        Ok(rows)
    }

    fn row<'py>(
        &mut self,
        py: Python<'py>,
        mut row: &[u8],
        open: &mut Vec<Open<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        loop {
            let value = match Token::read(&mut row).ok_or_else(damaged)? {
                Token::List => {
                    open.push(Open::List(PyList::empty(py)));
                    continue;
                }
                Token::Struct => {
                    open.push(Open::Dict(PyDict::new(py), None, 0));
                    continue;
                }
                Token::Key(name) => {
                    if let Some(Open::Dict(_, key, count)) = open.last_mut() {
                        (*key, *count) = (Some(self.key(py, name)), *count + 1);
                    }
                    continue;
                }
                Token::End => match open.pop().ok_or_else(damaged)? {
                    Open::List(list) => list.into_any(),
                    Open::Dict(dict, _, count) if dict.len() == count => dict.into_any(),
                    Open::Dict(..) => {
                        let message = "two keys of a map are the same string";
                        return Err(raised(py, &Error::dynamic("SERE0022", message)));
                    }
                },
                single => self.single(py, single)?,
            };
            match open.last_mut() {
                None => return Ok(value),
                Some(Open::List(list)) => list.append(value)?,
                Some(Open::Dict(dict, key, _)) => {
                    dict.set_item(key.take().ok_or_else(damaged)?, value)?
                }
            }
        }
    }

    fn key<'py>(&mut self, py: Python<'py>, name: &str) -> Bound<'py, PyString> {
        if let Some(known) = self.keys.get(name) {
            return known.bind(py).clone();
        }
        let key = PyString::new(py, name);
        if self.keys.len() < MOST_KEYS {
            self.keys.insert(name.into(), key.clone().unbind());
        }
        key
    }

    fn single<'py>(&mut self, py: Python<'py>, token: Token<'_>) -> PyResult<Bound<'py, PyAny>> {
        static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        match token {
            Token::Text(text) => text.into_bound_py_any(py),
            Token::Integer(number) => number.into_bound_py_any(py),
            Token::Double(number) => number.into_bound_py_any(py),
            Token::Boolean(truth) => truth.into_bound_py_any(py),
            Token::Decimal(text) => DECIMAL.import(py, "decimal", "Decimal")?.call1((text,)),
            Token::Date(days) => (py.get_type::<PyDate>()).call_method1(
                pyo3::intern!(py, "fromordinal"),
                (ORDINAL_OF_1970 + i64::from(days),),
            ),
            Token::Timestamp(microseconds, zone) => {
                let local = microseconds + i64::from(zone.unwrap_or(0)) * 60_000_000;
                let (days, rest) = (local / MICROSECONDS_IN_A_DAY, local % MICROSECONDS_IN_A_DAY);
                let (seconds, fraction) = ((rest / 1_000_000) as i32, (rest % 1_000_000) as i32);
                (self.epoch(py, zone)?).add(PyDelta::new(py, days as i32, seconds, fraction, true)?)
            }
            _ => Ok(py.None().into_bound(py)),
        }
    }

    fn epoch<'py>(
        &mut self,
        py: Python<'py>,
        zone: Option<i16>,
    ) -> PyResult<Bound<'py, PyDateTime>> {
        if let Some(known) = self.epochs.get(&zone) {
            return Ok(known.bind(py).clone());
        }
        let east = |minutes| PyDelta::new(py, 0, i32::from(minutes) * 60, 0, true);
        let offset = zone
            .map(|it| PyTzInfo::fixed_offset(py, east(it)?))
            .transpose()?;
        let epoch = PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, offset.as_ref())?;
        self.epochs.insert(zone, epoch.clone().unbind());
        Ok(epoch)
    }
}
