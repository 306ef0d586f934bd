//! A command on a thread of its own, which never touches Python.
//!
//! All that it wants of Python, even a read of a file object, is an event that the caller's thread
//! takes in its turn. So that thread is free to hear Ctrl-C, an exception keeps its type, and a
//! job that is left behind cannot harm an interpreter that is ending.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{io, thread};

use arrow_array::RecordBatch;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use xsm_io::{Given, Host};
use xsm_runtime::drive::STACK_BYTES;

use crate::Query;
use crate::batches::Batch;
use crate::error::raised;
use crate::values::Decoder;

/// How far a job may run ahead of its caller.
const MOST_EVENTS: usize = 4;
/// The most output in one event, which bounds the Python objects that wait to be taken.
const OUTPUT_BYTES: usize = 256 << 10;
const BETWEEN_SIGNALS: Duration = Duration::from_millis(50);
/// How long a job that is stopped gets to take its output back, before it is left to end alone.
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// What a job gives.
#[pyclass(frozen, from_py_object, module = "xsm._native")]
#[derive(Clone, Copy)]
pub enum Form {
    Bytes,
    Values,
    Batches,
}

/// The members of `xsm._call.Call`.
#[derive(FromPyObject)]
pub struct Call {
    words: Vec<OsString>,
    /// For each input: none for a path, else its length, or a negative number for a stream.
    lengths: Vec<Option<i64>>,
    read: Py<PyAny>,
    warn: Py<PyAny>,
}

pub enum Event {
    Output(Vec<u8>),
    Batch(RecordBatch),
    Compiled(Query),
    Loaded(Vec<(String, u64)>),
    Warning(String),
    /// The position of an input, an offset and a length.
    Read((usize, u64, usize), SyncSender<Vec<u8>>),
    End(xsm_runtime::Result<()>),
}

/// The job's end of the channel.
#[derive(Debug)]
pub struct Link {
    events: SyncSender<Event>,
    lengths: Vec<Option<i64>>,
    is_stopped: Arc<AtomicBool>,
}

fn stopped() -> io::Error {
    io::Error::other("the caller has stopped")
}

impl Link {
    pub fn send(&self, event: Event) -> io::Result<()> {
        self.events.send(event).map_err(|_| stopped())
    }
}

impl Host for Link {
    fn given(&self, position: usize) -> Option<Given> {
        let length = (*self.lengths.get(position)?)?;
        Some(u64::try_from(length).map_or(Given::Stream, Given::Stored))
    }

    fn read_at(&self, position: usize, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.send(Event::Read((position, offset, buffer.len()), reply))?;
        let bytes = answer.recv().map_err(|_| stopped())?;
        let too_many = || io::Error::other("it gave more bytes than were asked for");
        (buffer.get_mut(..bytes.len()).ok_or_else(too_many)?).copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        (bytes.chunks(OUTPUT_BYTES)).try_for_each(|it| self.send(Event::Output(it.to_vec())))
    }

    fn warn(&self, text: &str) {
        _ = self.send(Event::Warning(text.to_owned()));
    }

    fn loaded(&self, tables: &[(String, u64)]) {
        _ = self.send(Event::Loaded(tables.to_vec()));
    }

    fn stop_flag(&self) -> Arc<AtomicBool> {
        self.is_stopped.clone()
    }
}

/// Iterates over what a command gives, and raises its error.
#[pyclass(module = "xsm._native")]
pub struct Job {
    /// Absent once it has ended. Only a Python class's need to be `Sync` asks for the locks.
    events: Mutex<Option<Receiver<Event>>>,
    /// Closes as the thread ends.
    life: Mutex<Receiver<()>>,
    is_stopped: Arc<AtomicBool>,
    decoder: Option<Decoder>,
    read: Py<PyAny>,
    warn: Py<PyAny>,
}

fn inner<T>(lock: &mut Mutex<T>) -> &mut T {
    lock.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    pub fn start(
        call: Call,
        form: Form,
        work: impl FnOnce(Vec<OsString>, Arc<Link>) -> xsm_runtime::Result<()> + Send + 'static,
    ) -> PyResult<Self> {
        let ((sender, events), (alive, life)) = (mpsc::sync_channel(MOST_EVENTS), mpsc::channel());
        let (words, is_stopped) = (call.words, Arc::<AtomicBool>::default());
        let link = Arc::new(Link {
            events: sender,
            lengths: call.lengths,
            is_stopped: is_stopped.clone(),
        });
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                _ = link.send(Event::End(work(words, link.clone())));
                drop(alive);
            })?;
        Ok(Self {
            events: Some(events).into(),
            life: life.into(),
            is_stopped,
            decoder: matches!(form, Form::Values).then(Decoder::default),
            read: call.read,
            warn: call.warn,
        })
    }
}

#[pymethods]
impl Job {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        loop {
            py.check_signals()?;
            let Some(events) = inner(&mut self.events) else {
                return Ok(None);
            };
            let event =
                match py.detach(move || Receiver::recv_timeout(&*{ events }, BETWEEN_SIGNALS)) {
                    Ok(event) => event,
                    Err(RecvTimeoutError::Timeout) => continue,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(PyRuntimeError::new_err(
                            "xsm has failed; please report this",
                        ));
                    }
                };
            let given = match (event, &mut self.decoder) {
                (Event::Output(bytes), Some(decoder)) => decoder.rows(py, &bytes)?.into_py_any(py),
                (Event::Output(bytes), None) => PyBytes::new(py, &bytes).into_py_any(py),
                (Event::Batch(batch), _) => Batch(batch).into_py_any(py),
                (Event::Compiled(query), _) => query.into_py_any(py),
                (Event::Loaded(tables), _) => tables.into_py_any(py),
                (Event::Warning(text), _) => {
                    self.warn.call1(py, (text,))?;
                    continue;
                }
                (Event::Read(wanted, reply), _) => {
                    let bytes = self.read.bind(py).call1(wanted)?;
                    _ = reply.send(bytes.cast::<PyBytes>()?.as_bytes().to_vec());
                    continue;
                }
                (Event::End(outcome), _) => {
                    *inner(&mut self.events) = None;
                    return outcome.map(|()| None).map_err(|error| raised(py, &error));
                }
            };
            return given.map(Some);
        }
    }

    /// Stops it, unless it has ended.
    fn close(&mut self, py: Python<'_>) {
        self.is_stopped.store(true, Ordering::Relaxed);
        if inner(&mut self.events).take().is_some() {
            let life = &mut self.life;
            py.detach(move || _ = inner(life).recv_timeout(TIME_TO_STOP));
        }
    }
}
