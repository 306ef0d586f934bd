//! Reads one input on several threads, with the outcome of reading it on one.
//!
//! The main thread reads up to a guessed seam, and there forks its scanner, machine and ports.
//! Workers start from those states at seams that they guess further on. A piece counts only if the
//! one before it ended at its start, and it left all three as they were forked. By induction it
//! then did just what the main thread would have done. At the first piece that does not count,
//! whatever the reason, the main thread reads on by itself, so every error is found there.
//!
//! Separate processes cannot fall back on a main thread, so `ranges` cuts at the same seams and
//! fails where a guess was wrong.

mod piece;
mod ranges;
mod seams;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use piece::{Fork, Piece};
pub use ranges::Ranges;
use seams::Records;
pub(super) use seams::Survey;

use super::Machine;
use super::driver::Driver;
use crate::Result;
use crate::scan::{Scratch, WINDOW};

/// How many pieces a worker may be ahead of the output.
const PIECES_AHEAD: usize = 2;
/// The most pieces that the main thread reads alone before it tries again.
const LONGEST_WAIT: u64 = 32;
/// Pieces for each thread that are taken from a reader at once.
const PIECES_IN_BATCH: usize = 8;
const LARGEST_BATCH: usize = 256 << 20;
/// The same as a main thread usually has.
pub const STACK_BYTES: usize = 8 << 20;

/// Bytes that several threads can read at once.
pub trait Source: Sync {
    /// How many there are.
    fn length(&self) -> u64;

    /// Reads as much as there is, up to a full buffer.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Hears that so many more bytes are done with.
    fn progress(&self, _bytes: u64) {}

    /// Has the reader of the same bytes, if there is one, go on from their end.
    fn skip_to_end(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Source for &[u8] {
    fn length(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut rest = self.get(offset as usize..).unwrap_or_default();
        rest.read(buffer)
    }
}

/// A range of a source, in the windows that reading it from its start would give.
struct Section<'a> {
    source: &'a dyn Source,
    range: Range<u64>,
}

impl<'a> Section<'a> {
    fn new(source: &'a dyn Source, range: Range<u64>) -> Self {
        Self { source, range }
    }
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Range { start, end } = self.range;
        let end = end.min((start + 1).next_multiple_of(WINDOW as u64));
        let wanted = buffer.len().min(end.saturating_sub(start) as usize);
        let length = self.source.read_at(&mut buffer[..wanted], start)?;
        self.range.start += length as u64;
        Ok(length)
    }
}

/// The two ends of a worker's queue.
type Worker = (Sender<Box<Piece>>, Receiver<Box<Piece>>);

impl Driver {
    /// Whether splitting is asked for, and has a chance.
    pub(super) fn may_split(&self, machine: &dyn Machine) -> bool {
        self.threads > 1 && !self.no_input && self.scanner.can_join() && machine.sibling().is_some()
    }

    /// Splits whatever one read gives, so that nothing waits for a reader that has no more yet.
    /// Returns whether there was anything to read.
    pub(super) fn split_batch(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let mut batch = std::mem::take(&mut self.batch);
        if batch.is_empty() {
            let length = (self.threads).saturating_mul(PIECES_IN_BATCH * self.piece_bytes);
            batch = vec![0; length.clamp(WINDOW, LARGEST_BATCH)];
        }
        let length = loop {
            match reader.read(&mut batch) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read?,
            }
        };
        self.split(machine, &&batch[..length], 0, out)?;
        if length > 0 {
            self.batch = batch;
        }
        Ok(length > 0)
    }

    /// Reads a source from `offset` to its length.
    pub(super) fn split(
        &mut self,
        machine: &mut dyn Machine,
        source: &dyn Source,
        mut offset: u64,
        out: &mut dyn Write,
    ) -> Result<()> {
        let piece = self.piece_bytes as u64;
        let mut wait = piece.div_ceil(4);
        while offset + wait + 2 * piece <= source.length() {
            let (middle, end) = (offset + wait / 2, offset + wait);
            let [middle, end] =
                [middle, end].map(|at| window_edge(at, self.piece_bytes).max(offset));
            self.read_alone(machine, source, offset..middle, out)?;
            self.survey = Some(Survey::default());
            self.read_alone(machine, source, middle..end, out)?;
            offset = end;
            let pieces = self.pieces;
            // Elements that are rarer than pieces are sections, and not records.
            let enough = 2 * (1 + (end - middle) / piece) as usize;
            let survey = self.survey.take().unwrap_or_default();
            if let Some(records) = survey.records(enough, end - middle, &self.scanner)
                && let Some(seam) = records.seam(source, offset, self.piece_bytes)
            {
                self.read_alone(machine, source, offset..seam, out)?;
                offset = self.read_pieces(machine, source, records, seam, out)?;
            }
            wait = match self.pieces - pieces {
                0 | 1 => (2 * wait).min(LONGEST_WAIT * piece),
                _ => piece,
            };
        }
        self.read_alone(machine, source, offset..source.length(), out)
    }

    fn read_alone(
        &mut self,
        machine: &mut dyn Machine,
        source: &dyn Source,
        range: Range<u64>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut reported = range.start;
        let mut section = Section::new(source, range);
        while self.read_window(machine, &mut section, out)? {
            source.progress(section.range.start - reported);
            reported = section.range.start;
        }
        Ok(())
    }

    /// Forks at a seam, and gives the end of the last piece that counts.
    fn read_pieces(
        &mut self,
        machine: &mut dyn Machine,
        source: &dyn Source,
        records: Records,
        start: u64,
        out: &mut dyn Write,
    ) -> Result<u64> {
        // A machine starts each document afresh, unless they are one collection.
        let is_fresh = self.scanner.is_between_documents() && !machine.reads_collection();
        let fresh = is_fresh.then(Vec::new);
        let Some(roles) = fresh.or_else(|| machine.roles()) else {
            return Ok(start);
        };
        self.ports.markup.write_ready(out)?;
        let fork = Fork {
            source,
            records,
            roles,
            start,
            piece_bytes: self.piece_bytes,
            first_ordinal: self.scanner.next_ordinal(),
            depth: self.scanner.state().depth(),
            is_abandoned: AtomicBool::new(false),
        };
        let whole_pieces = source.length().saturating_sub(start) / self.piece_bytes as u64;
        let threads = whole_pieces.min(self.threads as u64) as usize;
        let pieces = (0..threads * PIECES_AHEAD).map(|_| Piece::fork(self, machine, &fork));
        let Some(pieces) = pieces.collect() else {
            return Ok(start);
        };
        thread::scope(|scope| {
            let workers = Vec::from_iter((0..threads).map_while(|_| start_worker(scope, &fork)));
            let end = self.join_in_order(machine, &fork, pieces, &workers, out);
            fork.is_abandoned.store(true, Ordering::Relaxed);
            end
        })
    }

    /// Deals pieces to the workers in turn, and takes them back in the same order.
    fn join_in_order(
        &mut self,
        machine: &mut dyn Machine,
        fork: &Fork,
        pieces: Vec<Piece>,
        workers: &[Worker],
        out: &mut dyn Write,
    ) -> Result<u64> {
        let mut numbers = 0..;
        // A worker that has gone is noticed when its piece does not come back.
        let mut deal = |piece: Box<Piece>, (queue, _): &Worker| {
            _ = queue.send(piece.assign(numbers.next().unwrap_or_default()));
        };
        let turns = workers.iter().cycle();
        let first_round = turns.clone().take(workers.len() * PIECES_AHEAD);
        pieces
            .into_iter()
            .zip(first_round)
            .for_each(|(piece, worker)| deal(Box::new(piece), worker));
        let mut offset = fork.start;
        for worker in turns {
            let Ok(mut piece) = worker.1.recv() else {
                break;
            };
            let Some(end) = piece.join(self, machine, fork, offset, out)? else {
                break;
            };
            fork.source.progress(end - offset);
            offset = end;
            deal(piece, worker);
        }
        Ok(offset)
    }
}

/// Rounds down, so that no window is cut inside a record unless one thread would cut it there.
fn window_edge(offset: u64, piece_bytes: usize) -> u64 {
    offset - offset % piece_bytes.div_ceil(8).min(WINDOW) as u64
}

fn start_worker<'scope>(scope: &'scope Scope<'scope, '_>, fork: &'scope Fork) -> Option<Worker> {
    let ((queue, waiting), (finished, results)) = (mpsc::channel::<Box<Piece>>(), mpsc::channel());
    let work = move || {
        let _stack = crate::stack::Level::with_bytes_left(STACK_BYTES);
        let mut scratch = Scratch::default();
        for mut piece in waiting {
            piece.run(fork, &mut scratch);
            _ = finished.send(piece);
        }
    };
    let builder = thread::Builder::new().stack_size(STACK_BYTES);
    builder.spawn_scoped(scope, work).ok()?;
    Some((queue, results))
}
