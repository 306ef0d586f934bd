//! The ways in which a driver is given an input.

use std::io::{Read, Write};

use super::{Driver, Machine, Source};
use crate::{Error, Result};

impl Driver {
    /// Takes the next bytes of input, and writes all that they decide.
    pub fn feed(
        &mut self,
        machine: &mut dyn Machine,
        mut bytes: &[u8],
        out: &mut dyn Write,
    ) -> Result<()> {
        self.unless_stopped(|driver| {
            while !bytes.is_empty() && !driver.no_input {
                let taken = driver.scanner.push(bytes);
                driver.bytes_read += taken as u64;
                bytes = &bytes[taken..];
                driver.run_windows(machine, out)?;
            }
            Ok(())
        })
    }

    /// Reads one input to its end.
    pub fn read(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_with(machine, out, |driver, machine, out| {
            while driver.read_some(machine, reader, out)? {}
            Ok(())
        })
    }

    /// Reads one input to its end, on several threads. `rest` reads the same bytes in order, and
    /// any that the source has gained since.
    pub fn read_source(
        &mut self,
        machine: &mut dyn Machine,
        source: &dyn Source,
        rest: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_with(machine, out, |driver, machine, out| {
            if source.length() > 2 * driver.piece_bytes as u64 && driver.may_split(machine) {
                driver.split(machine, source, out)?;
                source.skip_to_end()?;
            }
            driver.read_windows(machine, rest, out)
        })
    }

    /// Reads one input that is in memory.
    pub fn read_bytes(
        &mut self,
        machine: &mut dyn Machine,
        bytes: &[u8],
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_with(machine, out, |driver, machine, out| {
            driver.feed(machine, bytes, out)
        })
    }

    /// Reads one input to its end, and writes before a read that may block. If it `may_run_ahead` of
    /// the query, as one that other threads unpack can, whatever has piled up is split among threads.
    pub fn read_stream(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        may_run_ahead: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_with(machine, out, |driver, machine, out| {
            let small = driver.bytes_read + driver.piece_bytes as u64;
            while driver.bytes_read < small {
                if !driver.read_window(machine, reader, out)? {
                    return Ok(());
                }
            }
            if !may_run_ahead || !driver.may_split(machine) {
                return driver.read_windows(machine, reader, out);
            }
            while driver.split_some(machine, reader, out)? {}
            Ok(())
        })
    }

    /// Ends an input after `read` has read all of it.
    fn read_with(
        &mut self,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
        read: impl FnOnce(&mut Self, &mut dyn Machine, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.unless_stopped(|driver| {
            let read = read(driver, machine, out).and_then(|()| driver.end_input(machine, out));
            if read.is_ok() && driver.batches_inputs && driver.batches_output {
                return read;
            }
            let written = driver.ports.markup.write_ready(out);
            read.and(written).and(out.flush().map_err(Error::from))
        })
    }

    /// Reads some, and returns whether there is more. If not, the run is finished.
    pub fn read_once(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let mut has_more = false;
        self.unless_stopped(|driver| {
            driver
                .read_some(machine, reader, out)
                .map(|more| has_more = more)
        })?;
        if !has_more {
            self.end_input(machine, out)?;
            self.finish(machine, out)?;
        }
        Ok(has_more)
    }

    /// Reads a window, or enough for all threads. Returns whether there was anything to read.
    fn read_some(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        if self.inflow.is_some() || self.may_split(machine) {
            return self.split_some(machine, reader, out);
        }
        self.read_window(machine, reader, out)
    }

    /// Returns whether there was anything to read.
    pub(super) fn read_window(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let length = if self.no_input {
            0
        } else {
            self.scanner.read_from(reader)?
        };
        self.bytes_read += length as u64;
        if length > 0 {
            self.run_windows(machine, out)?;
            out.flush()?;
        }
        Ok(length > 0)
    }

    fn read_windows(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<()> {
        while self.read_window(machine, reader, out)? {}
        Ok(())
    }
}
