//! The work of a run. It is not generic, so it is compiled once and not for each query.

use std::io::{Read, Write};

use super::Machine;
use super::main_path::{DocumentMisses, MainPathWatch};
use super::split::Survey;
use crate::ports::Ports;
use crate::scan::{Options, Scanner};
use crate::value::budget;
use crate::{Error, ErrorKind, Result};

/// Bytes of output that are worth a write of their own.
const BATCH_BYTES: usize = 64 << 10;
/// Windows that a smaller result waits for at most, so that a rare match still shows at once.
const BATCH_WINDOWS: u32 = 64;

/// The figures of a run.
///
/// ```
/// xsm::xsm!(struct Each = "/a/b");
///
/// let mut stream = Each::new().start();
/// stream.run("<a><b/><b/></a>".as_bytes(), std::io::sink())?;
/// assert_eq!((stream.stats().bytes_read, stream.stats().rows), (15, 2));
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes of input, after any unpacking.
    pub bytes_read: u64,
    /// Bytes of output.
    pub bytes_written: u64,
    /// Items in the result.
    pub rows: u64,
    /// The most bytes that the query held between two windows of input.
    pub peak_held_bytes: u64,
    /// Pieces of the input that other threads have read.
    pub pieces: u64,
}

pub(super) struct Driver {
    pub(super) scanner: Scanner,
    pub(super) ports: Ports,
    pub(super) watch: MainPathWatch,
    /// Present if an input is many documents.
    pub(super) misses: Option<DocumentMisses>,
    /// Present while a seam is about to be guessed.
    pub(super) survey: Option<Survey>,
    pub(super) threads: usize,
    pub(super) piece_bytes: usize,
    pub(super) pieces: u64,
    /// Whether results may wait for more, as they may when reading the input never blocks.
    pub(super) batches_output: bool,
    unwritten_windows: u32,
    pub(super) no_input: bool,
    pub(super) max_memory: u64,
    pub(super) bytes_read: u64,
    pub(super) peak_held_bytes: u64,
    warnings: Vec<String>,
    /// What every further call gives, once the run has failed or finished.
    refusal: Option<Error>,
}

impl Driver {
    pub fn new(machine: &dyn Machine, options: &Options, mut ports: Ports) -> Self {
        ports.markup.hold_at_most(options.get_max_memory());
        Self {
            scanner: scanner_for(machine, options),
            ports,
            watch: MainPathWatch::new(machine.main_path()),
            misses: options.documents.then(DocumentMisses::default),
            survey: None,
            threads: options.get_threads(),
            piece_bytes: options.piece_bytes,
            pieces: 0,
            batches_output: false,
            unwritten_windows: 0,
            no_input: options.no_input,
            max_memory: options.get_max_memory(),
            bytes_read: 0,
            peak_held_bytes: 0,
            warnings: Vec::new(),
            refusal: None,
        }
    }

    /// Starts on another input, whose results join those before.
    #[cfg(feature = "command")]
    pub fn start_input(&mut self, machine: &dyn Machine, options: &Options) {
        self.scanner = scanner_for(machine, options);
    }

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
            if driver.may_split(machine) {
                return driver.split_batches(machine, reader, out);
            }
            driver.read_windows(machine, reader, out)
        })
    }

    /// Ends an input after `read` has read all of it.
    pub fn read_with(
        &mut self,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
        read: impl FnOnce(&mut Self, &mut dyn Machine, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.unless_stopped(|driver| {
            let read = read(driver, machine, out).and_then(|()| driver.end_input(machine, out));
            let written = driver.ports.markup.write_ready(out);
            read.and(written).and(out.flush().map_err(Error::from))
        })
    }

    /// Reads once, and returns whether there is more. If not, the run is finished.
    pub fn read_once(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let mut has_more = false;
        self.unless_stopped(|driver| {
            driver
                .read_window(machine, reader, out)
                .map(|more| has_more = more)
        })?;
        if !has_more {
            self.end_input(machine, out)?;
            self.finish(out)?;
        }
        Ok(has_more)
    }

    /// Returns whether there was anything to read.
    pub fn read_window(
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

    pub fn read_windows(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<()> {
        while self.read_window(machine, reader, out)? {}
        Ok(())
    }

    pub fn end_input(&mut self, machine: &mut dyn Machine, out: &mut dyn Write) -> Result<()> {
        self.unless_stopped(|driver| {
            if driver.no_input && machine.reads_input() {
                return Err(Error::dynamic(
                    "XPDY0002",
                    "the query reads a document, and there is no input",
                ));
            }
            driver.scanner.end();
            driver.run_windows(machine, out)?;
            driver.warnings.extend(driver.scanner.warnings());
            let unmatched = match &mut driver.misses {
                Some(misses) => std::mem::take(misses).warning(),
                None => driver.watch.warning(),
            };
            driver.warnings.extend(unmatched);
            driver.watch.restart();
            Ok(())
        })
    }

    /// Ends the output, after the last input has ended.
    pub fn finish(&mut self, out: &mut dyn Write) -> Result<()> {
        self.unless_stopped(|driver| {
            driver.ports.markup.finish()?;
            driver.ports.markup.write_ready(out)?;
            out.flush()?;
            driver.refusal = Some(Error::new(
                ErrorKind::Input,
                "the stream has already finished",
            ));
            Ok(())
        })
    }

    pub fn stats(&self) -> Stats {
        let (bytes_written, rows) = self.ports.markup.totals();
        Stats {
            bytes_read: self.bytes_read,
            bytes_written,
            rows,
            peak_held_bytes: self.peak_held_bytes,
            pieces: self.pieces,
        }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.extend(self.ports.markup.take_warnings());
        std::mem::take(&mut self.warnings)
    }

    fn unless_stopped(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        work(self).inspect_err(|error| self.refusal = Some(error.clone()))
    }

    /// Runs the machine over all that the scanner can make of its input so far.
    fn run_windows(&mut self, machine: &mut dyn Machine, out: &mut dyn Write) -> Result<()> {
        while let Some(tape) = self.scanner.next_tape()? {
            match &mut self.misses {
                Some(misses) => misses.observe(tape, &mut self.watch),
                None => self.watch.observe(tape),
            }
            if let Some(survey) = &mut self.survey {
                survey.observe(tape);
            }
            let ran = read_tape(&self.scanner, machine, &mut self.ports, self.max_memory);
            let mut held = (machine.held_bytes() + self.ports.rows.held_bytes()) as u64;
            self.unwritten_windows += 1;
            let can_wait = self.batches_output
                && self.ports.markup.held_bytes() < BATCH_BYTES
                && self.unwritten_windows < BATCH_WINDOWS;
            if can_wait {
                ran?;
            } else {
                // The results before an error are written too, so that chunking cannot change them.
                ran.and(self.ports.markup.write_ready(out))?;
                self.unwritten_windows = 0;
                held = held.saturating_add(self.ports.markup.held_bytes() as u64);
            }
            self.peak_held_bytes = self.peak_held_bytes.max(held);
            if held > self.max_memory {
                let tape = self.scanner.tape();
                return Err(Error::memory_limit(self.max_memory).in_input(tape.place(tape.pause())));
            }
        }
        Ok(())
    }
}

/// Has the machine and then its ports read the scanner's tape. No machine is run anywhere else.
pub(super) fn read_tape(
    scanner: &Scanner,
    machine: &mut dyn Machine,
    ports: &mut Ports,
    max_memory: u64,
) -> Result<()> {
    budget::within(max_memory, || {
        ports.matches.clear();
        machine.run(scanner.tape(), ports)?;
        ports.rows.end_window(scanner, &mut ports.matches)
    })
}

fn scanner_for(machine: &dyn Machine, options: &Options) -> Scanner {
    if options.no_input {
        // The machine runs on an empty document.
        return Scanner::new(&Options::new().fragment(true));
    }
    Scanner::new(options)
        .validate(options.validate)
        .keep_ancestors(machine.keeps_ancestors())
        .end_at_root(!machine.reads_epilog())
}
