//! The one loop that runs a machine, for a query, typed rows or tables.
//!
//! For each window the scanner makes a tape, the machine reads it and writes to its ports, and the
//! driver delivers what is ready and checks the memory limit. Input may be fed, read, or split
//! among threads, and all three end in that same step, so they give the same results and errors.
//! The driver is not generic, so it is compiled once and not for each query.

use std::io::{Read, Write};

use super::main_path::{DocumentMisses, MainPathWatch};
use super::split::{Source, Survey};
use super::{Machine, read_ahead};
use crate::ports::Ports;
use crate::scan::{Options, Scanner};
use crate::value::SpillFile;
use crate::value::budget::Budget;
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

/// A run of one machine over any number of inputs. After an error, it gives that error again.
pub struct Driver {
    /// Reads the current input.
    pub scanner: Scanner,
    /// Where the results go.
    pub ports: Ports,
    pub(super) watch: MainPathWatch,
    /// Present if an input is many documents.
    pub(super) misses: Option<DocumentMisses>,
    /// Present while a seam is about to be guessed.
    pub(super) survey: Option<Survey>,
    pub(super) threads: usize,
    pub(super) piece_bytes: usize,
    pub(super) pieces: u64,
    /// Room for what one read gives, once an input from a reader is being split.
    pub(super) batch: Vec<u8>,
    /// Whether results may wait for more, as they may when reading the input never blocks.
    pub batches_output: bool,
    unwritten_windows: u32,
    pub(super) no_input: bool,
    pub(super) budget: Budget,
    pub(super) bytes_read: u64,
    pub(super) peak_held_bytes: u64,
    warnings: Vec<String>,
    /// What every further call gives, once the run has failed or finished.
    refusal: Option<Error>,
}

impl Driver {
    /// Starts a run on its first input.
    pub fn new(machine: &dyn Machine, options: &Options, ports: Ports) -> Self {
        Self {
            scanner: Self::scanner_for(machine, options),
            ports,
            watch: MainPathWatch::new(machine.main_path()),
            misses: options.documents.then(DocumentMisses::default),
            survey: None,
            threads: options.get_threads(),
            piece_bytes: options.piece_bytes,
            pieces: 0,
            batch: Vec::new(),
            batches_output: false,
            unwritten_windows: 0,
            no_input: options.no_input,
            budget: Budget::new(
                options.get_max_memory(),
                options.spill.as_deref(),
                options.most_kept,
            ),
            bytes_read: 0,
            peak_held_bytes: 0,
            warnings: Vec::new(),
            // Tried now, so that a long run does not fail for it at its end.
            refusal: (options.spill.clone())
                .and_then(|it| SpillFile::create_in(it).err())
                .map(Error::from),
        }
    }

    /// A scanner that keeps what this machine needs.
    pub fn scanner_for(machine: &dyn Machine, options: &Options) -> Scanner {
        if options.no_input {
            // The machine runs on an empty document.
            return Scanner::new(&Options::new().fragment(true));
        }
        Scanner::new(options)
            .validate(options.validate)
            .keep_ancestors(machine.keeps_ancestors())
            .end_at_root(!machine.reads_epilog())
    }

    /// Starts on another input, whose results join those before.
    pub fn start_input(&mut self, scanner: Scanner) {
        self.scanner = scanner;
    }

    /// Lets another input follow one that has failed. The caller puts the ports in order. The
    /// machine is replaced here, so that what it held goes back to the budget.
    pub fn recover<M: Machine>(&mut self, machine: &mut M, fresh: impl FnOnce(&Ports) -> M) {
        let _entered = self.budget.enter(0);
        (*machine, self.refusal) = (fresh(&self.ports), None);
    }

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
                // The reader explains a file that is still packed.
                let earlier = driver.bytes_read;
                driver.read_window(machine, rest, out)?;
                driver.split(machine, source, driver.bytes_read - earlier, out)?;
                source.skip_to_end()?;
            }
            driver.read_windows(machine, rest, out)
        })
    }

    /// Reads one input to its end, and writes before each read. If reading is work and never waits
    /// for another program, a second thread does it once the input has proved not to be small.
    ///
    /// Scanning is not done ahead: moving a tape to another core costs about as much as making it.
    pub fn read_stream(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut (dyn Read + Send),
        may_read_ahead: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_with(machine, out, |driver, machine, out| {
            if may_read_ahead && driver.threads > 1 {
                let small = driver.bytes_read + driver.piece_bytes as u64;
                while driver.bytes_read < small {
                    if !driver.read_window(machine, reader, out)? {
                        return Ok(());
                    }
                }
                let consume = |reader: &mut dyn Read| driver.read_windows(machine, reader, out);
                if let Some(outcome) = read_ahead(reader, consume) {
                    return outcome;
                }
            }
            driver.read_windows(machine, reader, out)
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
                .read_some(machine, reader, out)
                .map(|more| has_more = more)
        })?;
        if !has_more {
            self.end_input(machine, out)?;
            self.finish(out)?;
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
        if !self.batch.is_empty() || self.may_split(machine) {
            return self.split_batch(machine, reader, out);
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

    /// Has the machine read the rest of an input of which no more will come.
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

    /// The figures so far.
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

    /// The warnings since the last call.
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
            let ran = read_tape(&self.scanner, machine, &mut self.ports, &self.budget).map(drop);
            let mut held = self.budget.held() + uncharged(machine, &self.ports);
            self.unwritten_windows += 1;
            let can_wait = self.batches_output
                && self.ports.markup.held_bytes() < BATCH_BYTES
                && !self.ports.markup.has_overflowed()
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
            if held > self.budget.limit() {
                let tape = self.scanner.tape();
                return Err(self.budget.exceeded().in_input(tape.place(tape.pause())));
            }
        }
        Ok(())
    }
}

/// Has the machine and then its ports read the scanner's tape. No machine is run anywhere else.
///
/// Gives how much more is charged to the budget than before.
pub(super) fn read_tape(
    scanner: &Scanner,
    machine: &mut dyn Machine,
    ports: &mut Ports,
    budget: &Budget,
) -> Result<i64> {
    let entered = budget.enter(uncharged(machine, ports));
    ports.matches.clear();
    machine.run(scanner.tape(), ports)?;
    ports.rows.end_window(scanner, &mut ports.matches)?;
    Ok(entered.growth())
}

/// What is held in buffers that grow only with the input, and so are measured once for each window.
pub(super) fn uncharged(machine: &dyn Machine, ports: &Ports) -> u64 {
    (machine.held_bytes() + ports.rows.held_bytes()) as u64
}
