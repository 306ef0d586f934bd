//! The push interface.

use crate::advice::in_rust;
use crate::{Error, Result};
use std::io::{Read, Write};
use xsm_runtime::drive::{self, Machine, Stats};
use xsm_runtime::scan::Listener;

/// A run in progress, which the caller feeds with input.
///
/// It does no I/O of its own and is `Send + 'static`, so it can be held across an `await`.
/// After an error, every call gives that error again.
///
/// ```
/// xsm::xsm!(struct Readings = "/feed/reading/@value");
///
/// let mut output = Vec::new();
/// let mut stream = Readings::new().start();
/// stream.feed(b"<feed><reading value='1'/><read", &mut output)?;
/// assert_eq!(output, b"1\n");
/// stream.feed(b"ing value='2'/></feed>", &mut output)?;
/// stream.finish(&mut output)?;
/// assert_eq!(output, b"1\n2\n");
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Debug)]
pub struct Stream {
    /// Boxed, since it is large, and a short message would spend its time on moving it.
    pub(crate) started: Result<Box<Run>>,
    /// What errors call the query.
    pub(crate) name: &'static str,
    pub(crate) listener: Option<Listener>,
}

pub(crate) type Run = drive::Stream<Box<dyn Machine>>;

impl Stream {
    /// Takes the next bytes, cut anywhere, and writes all that the input so far decides.
    ///
    /// # Errors
    /// If the input is malformed, the query fails on it, a limit is passed or writing fails.
    pub fn feed(&mut self, bytes: impl AsRef<[u8]>, mut out: impl Write) -> Result<()> {
        self.step(|run| run.feed(bytes.as_ref(), &mut out))
    }

    /// Ends the input, writes the rest of the result and flushes it.
    ///
    /// # Errors
    /// As [`feed`](Self::feed), and if the input is cut short.
    pub fn finish(&mut self, mut out: impl Write) -> Result<()> {
        self.step(|run| run.finish(&mut out))
    }

    /// Reads the rest of the input from `reader`, and finishes. Unlike the query's own `run`, it
    /// leaves the warnings and figures to be asked for.
    ///
    /// ```
    /// xsm::xsm!(struct Name = "string(/name)");
    ///
    /// let mut stream = Name::new().options(xsm::Options::new().lenient(true)).start();
    /// let mut output = Vec::new();
    /// stream.run("<name>R & D</name>".as_bytes(), &mut output)?;
    /// assert_eq!(output, b"R & D\n");
    /// assert_eq!(stream.take_warnings().len(), 1);
    /// assert_eq!(stream.stats().rows, 1);
    /// # Ok::<(), xsm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`finish`](Self::finish), and if reading fails.
    pub fn run(&mut self, reader: impl Read, out: impl Write) -> Result<()> {
        self.step(|run| run.run(reader, out))
    }

    /// The figures so far.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.started.as_deref().map(Run::stats).unwrap_or_default()
    }

    /// The warnings since the last call. Those of lenient repairs, and of a path that matches
    /// nothing, come with [`finish`](Self::finish).
    ///
    /// ```
    /// xsm::xsm!(struct Titles = "/book/title");
    ///
    /// let mut stream = Titles::new().start();
    /// stream.feed("<book xmlns='urn:books'><title/></book>", std::io::sink())?;
    /// stream.finish(std::io::sink())?;
    /// assert!(stream.take_warnings()[0].contains("urn:books"));
    /// # Ok::<(), xsm::Error>(())
    /// ```
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = self
            .started
            .as_deref_mut()
            .map(Run::take_warnings)
            .unwrap_or_default();
        warnings.iter_mut().for_each(in_rust);
        warnings
    }

    pub(crate) fn step<T>(&mut self, step: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let run = self.started.as_deref_mut().map_err(|error| error.clone());
        let outcome = run.and_then(step);
        self.tell_listener();
        outcome.map_err(|error| self.explained(error))
    }

    fn tell_listener(&mut self) {
        if let Some(listener) = self.listener.clone() {
            self.take_warnings().iter().for_each(|it| listener.tell(it));
        }
    }

    /// The error as a Rust program should see it.
    pub(crate) fn explained(&self, mut error: Error) -> Error {
        // The others' messages can be the user's own text.
        if error.kind() != crate::ErrorKind::Dynamic || error.code() == Some("XPDY0002") {
            in_rust(error.message_mut());
        }
        error.with_query_name(self.name)
    }
}
