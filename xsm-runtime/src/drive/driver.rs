//! The one loop that runs a machine, for a query, typed rows or tables.
//!
//! For each window the scanner makes a tape, the machine reads it and writes to its ports, and the
//! driver delivers what is ready and checks the memory limit. Input may be fed, read, or split
//! among threads, and all three end in that same step, so they give the same results and errors.
//! The driver is not generic, so it is compiled once and not for each query.

use std::io::Write;

use super::Machine;
use super::branch::Leash;
use super::collection::{Collection, FIRST_ORDINAL};
use super::deep::DeepWindows;
use super::main_path::{DocumentMisses, MainPathWatch};
use super::split::{Inflow, Survey};
use crate::ports::{Ports, Writer};
use crate::scan::{Options, Scanner};
use crate::value::budget::Budget;
use crate::value::{Dialect, SpillFile};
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

/// The output between two inputs, for [`Driver::roll_back`].
pub struct Checkpoint(Writer);

/// A run of one machine over any number of inputs. After an error, it gives that error again.
pub struct Driver {
    /// Reads the current input.
    pub scanner: Scanner,
    /// Where the results go.
    pub ports: Ports,
    pub(super) options: Options,
    pub(super) collection: Collection,
    /// Present in a branch.
    pub(super) leash: Option<Leash>,
    /// The end of the ordinals that its branches may use.
    pub(super) reserved_ordinals: u64,
    pub(super) watch: MainPathWatch,
    /// Present if an input is many documents.
    pub(super) misses: Option<DocumentMisses>,
    /// Present while a seam is about to be guessed.
    pub(super) survey: Option<Survey>,
    pub(super) threads: usize,
    pub(super) piece_bytes: usize,
    pub(super) pieces: u64,
    /// Present while an input from a reader is being split.
    pub(super) inflow: Option<Box<Inflow>>,
    /// Whether results may wait for more, as they may when reading the input never blocks.
    pub batches_output: bool,
    /// Whether they may then wait for the next input too. The caller must finish or flush.
    pub batches_inputs: bool,
    unwritten_windows: u32,
    deep_windows: DeepWindows,
    pub(super) no_input: bool,
    pub(super) budget: Budget,
    pub(super) bytes_read: u64,
    pub(super) peak_held_bytes: u64,
    pub(super) warnings: Vec<String>,
    /// What every further call gives, once the run has failed.
    refusal: Option<Error>,
    is_finished: bool,
}

impl Driver {
    /// Starts a run on its first input.
    pub fn new(machine: &dyn Machine, options: &Options, ports: Ports) -> Self {
        let spill = options.spill.as_deref();
        let budget = Budget::timed(
            options.get_max_memory(),
            spill,
            options.most_kept,
            options.time_limit,
            options.stop_flag.clone(),
        );
        let mut driver = Self::within(budget, machine, options, ports);
        // Tried now, so that a long run does not fail for it at its end.
        driver.refusal =
            (spill.and_then(|it| SpillFile::create_in(it.into()).err())).map(Error::from);
        driver
    }

    pub(super) fn within(
        budget: Budget,
        machine: &dyn Machine,
        options: &Options,
        ports: Ports,
    ) -> Self {
        let (mut scanner, mut collection) = (Self::scanner_for(machine, options), Collection::None);
        if machine.reads_collection() {
            scanner.count_from(FIRST_ORDINAL);
            collection = Collection::Unopened;
        }
        Self {
            scanner,
            ports,
            options: options.clone(),
            collection,
            leash: None,
            reserved_ordinals: 0,
            watch: MainPathWatch::new(machine.main_path()),
            misses: (options.documents || machine.reads_collection()).then(DocumentMisses::default),
            survey: None,
            threads: options.get_threads(),
            piece_bytes: options.piece_bytes,
            pieces: 0,
            inflow: None,
            batches_output: false,
            batches_inputs: false,
            unwritten_windows: 0,
            deep_windows: DeepWindows::default(),
            no_input: options.no_input,
            budget,
            bytes_read: 0,
            peak_held_bytes: 0,
            warnings: Vec::new(),
            refusal: None,
            is_finished: false,
        }
    }

    /// A scanner that keeps what this machine needs.
    pub fn scanner_for(machine: &dyn Machine, options: &Options) -> Scanner {
        if options.no_input {
            // The machine runs on an empty document.
            return Scanner::new(&Options::new().fragment(true));
        }
        let for_stylesheet = machine.stylesheet().map(|stylesheet| {
            let mut options = options.clone();
            options.stylesheet = Some(stylesheet.clone());
            options
        });
        Scanner::new(for_stylesheet.as_ref().unwrap_or(options))
            .validate(options.validate)
            .keep_ancestors(machine.keeps_ancestors())
            .keep_tag_starts(machine.reads_tag_starts())
            .count_siblings(machine.counts_siblings())
            .end_at_root(!machine.reads_epilog())
    }

    /// Starts on another input, whose results join those before.
    pub fn start_input(&mut self, mut scanner: Scanner) {
        if self.collection != Collection::None {
            scanner.count_from(self.scanner.next_ordinal());
        }
        self.scanner = scanner;
    }

    /// The options that it was started with.
    #[must_use]
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Notes the output between two inputs, all of which must have been written.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let refusal = || Error::new(ErrorKind::Query, "this output cannot leave an input out");
        (self.ports.markup.save().map(Checkpoint)).ok_or_else(refusal)
    }

    /// Forgets an input that has failed. The caller drops the bytes that it wrote.
    pub fn roll_back<M: Machine>(&mut self, checkpoint: Checkpoint, machine: &mut M, fresh: M) {
        self.recover(machine, |_| fresh);
        self.ports.markup.restore(checkpoint.0);
        self.watch.restart();
        self.misses = self.misses.take().map(|_| DocumentMisses::default());
        (self.survey, self.inflow) = (None, None);
    }

    /// Lets another input follow one that has failed. The caller puts the ports in order. The
    /// machine is replaced here, so that what it held goes back to the budget.
    pub fn recover<M: Machine>(&mut self, machine: &mut M, fresh: impl FnOnce(&Ports) -> M) {
        let _entered = self.budget.enter(0);
        (*machine, self.refusal, self.is_finished) = (fresh(&self.ports), None, false);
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
                Some(_) if driver.collection != Collection::None => None,
                Some(misses) => std::mem::take(misses).warning(),
                None => driver.watch.warning(),
            };
            driver.warnings.extend(unmatched);
            driver.watch.restart();
            Ok(())
        })
    }

    /// Ends the output, after the last input has ended.
    pub fn finish(&mut self, machine: &mut dyn Machine, out: &mut dyn Write) -> Result<()> {
        self.end_collection(machine, out)?;
        self.unless_stopped(|driver| {
            driver.ports.markup.finish()?;
            driver.ports.markup.write_ready(out)?;
            out.flush()?;
            driver.is_finished = true;
            Ok(())
        })
    }

    /// Takes the warnings and the outcome of a caller that has found the inputs, as its own.
    pub fn end_with(&mut self, warnings: Vec<String>, outcome: Result<()>) -> Result<()> {
        self.warnings.extend(warnings);
        outcome.inspect_err(|error| self.refusal = Some(error.clone()))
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

    pub(super) fn unless_stopped(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        if self.is_finished {
            return Err(Error::new(
                ErrorKind::Input,
                "the stream has already finished",
            ));
        }
        work(self).inspect_err(|error| self.refusal = Some(error.clone()))
    }

    /// Runs the machine over all that the scanner can make of its input so far.
    pub(super) fn run_windows(
        &mut self,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.open_collection(machine, out)?;
        while let Some(tape) = self.scanner.next_tape()? {
            match &mut self.misses {
                Some(misses) => misses.observe(tape, &mut self.watch),
                None => self.watch.observe(tape),
            }
            if let Some(survey) = &mut self.survey {
                survey.observe(tape);
            }
            // A shared borrow of the scanner could not go to another thread.
            let (scanner, ports, budget) = (&mut self.scanner, &mut self.ports, &self.budget);
            let reader = &mut *machine;
            let ran = (self.deep_windows).read(move || read_tape(scanner, reader, ports, budget));
            let (growth, uncharged) =
                (*ran.as_ref().unwrap_or(&0), uncharged(machine, &self.ports));
            let mut held = self.budget.held() + uncharged;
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
            let may_go_on = (self.leash.as_mut()).is_none_or(|it| it.allows(growth, uncharged));
            if held > self.budget.limit() || !may_go_on {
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
    budget.check_time()?;
    let entered = budget.enter(uncharged(machine, ports));
    let _dialect = Dialect::enter(machine.stylesheet().is_some());
    ports.matches.clear();
    machine.run(scanner.tape(), ports)?;
    ports.rows.end_window(scanner, &mut ports.matches)?;
    Ok(entered.growth())
}

/// What is held in buffers that grow only with the input, and so are measured once for each window.
pub(super) fn uncharged(machine: &dyn Machine, ports: &Ports) -> u64 {
    (machine.held_bytes() + ports.rows.held_bytes()) as u64
}
