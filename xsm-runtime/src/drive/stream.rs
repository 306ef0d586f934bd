//! A run of one query, which is pushed its input or pulls it from a reader.

use std::fmt;
use std::io::{Read, Write};

use super::driver::Driver;
use super::{Machine, Stats};
use crate::Result;
use crate::ports::{Ports, Serialization};
use crate::scan::{Options, WINDOW};

/// A query that is running. After an error, every call gives that error again.
///
/// What a single window of input produces is written when that window ends, and counts against
/// [`Options::max_memory`] until then.
pub struct Stream<M> {
    machine: M,
    driver: Driver,
}

impl<M: Machine> Stream<M> {
    /// Starts a run.
    #[doc(hidden)]
    pub fn new(machine: M, options: &Options, serialization: &Serialization) -> Self {
        Self::with_ports(machine, options, Ports::for_markup(serialization))
    }

    /// Starts a run whose results go to these ports.
    #[doc(hidden)]
    pub fn with_ports(machine: M, options: &Options, ports: Ports) -> Self {
        Self {
            driver: Driver::new(&machine, options, ports),
            machine,
        }
    }

    /// Where its results go.
    #[doc(hidden)]
    pub fn ports(&mut self) -> &mut Ports {
        &mut self.driver.ports
    }

    /// For a caller that has several inputs.
    #[doc(hidden)]
    pub fn driver_and_machine(&mut self) -> (&mut Driver, &mut M) {
        (&mut self.driver, &mut self.machine)
    }

    /// Takes the next bytes of input, and writes all that the input so far decides.
    pub fn feed(&mut self, bytes: &[u8], out: &mut impl Write) -> Result<()> {
        self.driver.feed(&mut self.machine, bytes, out)
    }

    /// Ends the input, writes the rest of the result and flushes it.
    pub fn finish(&mut self, out: &mut impl Write) -> Result<()> {
        self.driver.end_input(&mut self.machine, out)?;
        self.driver.finish(&mut self.machine, out)
    }

    /// Takes all of the input, and finishes. A short one is then a single tape.
    pub fn feed_all(&mut self, bytes: &[u8], out: &mut impl Write) -> Result<()> {
        let (start, last) = bytes.split_at(bytes.len().saturating_sub(1) / WINDOW * WINDOW);
        self.feed(start, out)?;
        if !self.driver.no_input {
            self.driver.bytes_read += self.driver.scanner.push(last) as u64;
        }
        self.finish(out)
    }

    /// Reads the whole input and finishes. Results are flushed before a read that may block.
    pub fn run(&mut self, mut reader: impl Read, mut out: impl Write) -> Result<()> {
        self.driver.read(&mut self.machine, &mut reader, &mut out)?;
        self.driver.finish(&mut self.machine, &mut out)
    }

    /// Reads some, and returns whether there is more. If not, the run is finished. Until then it
    /// must be given input in no other way, since threads may have read ahead.
    pub fn read_once(&mut self, reader: &mut impl Read, out: &mut impl Write) -> Result<bool> {
        self.driver.read_once(&mut self.machine, reader, out)
    }

    /// The figures so far.
    pub fn stats(&self) -> Stats {
        self.driver.stats()
    }

    /// The warnings since the last call. Those of lenient repairs and of a path that matches
    /// nothing come when the run finishes.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.driver.take_warnings()
    }
}

impl<M> fmt::Debug for Stream<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("stats", &self.driver.stats())
            .finish_non_exhaustive()
    }
}
