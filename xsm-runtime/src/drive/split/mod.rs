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

mod crew;
mod inflow;
mod piece;
mod ranges;
mod seams;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use crew::{Crew, Shared, Spawn};
pub(super) use inflow::Inflow;
pub use ranges::Ranges;
use seams::Records;
pub(super) use seams::Survey;

use super::Machine;
use super::driver::Driver;
use crate::Result;
use crate::scan::WINDOW;

/// How many pieces a worker may be ahead of the output.
const PIECES_AHEAD: usize = 2;
/// The most pieces of a file that the main thread reads alone before it tries again.
const LONGEST_WAIT: u64 = 32;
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

impl Source for &dyn Source {
    fn length(&self) -> u64 {
        (**self).length()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        (**self).read_at(buffer, offset)
    }

    fn progress(&self, bytes: u64) {
        (**self).progress(bytes);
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

/// How far a source has been read.
struct Progress<'a> {
    offset: u64,
    /// How much the main thread reads alone before the next fork.
    wait: u64,
    longest_wait: u64,
    crew: Option<Crew<'a>>,
}

impl Progress<'_> {
    fn new(piece_bytes: usize, most_waiting_pieces: u64) -> Self {
        Self {
            offset: 0,
            wait: piece_bytes.div_ceil(4) as u64,
            longest_wait: most_waiting_pieces * piece_bytes as u64,
            crew: None,
        }
    }

    /// Waits longer after each fork that has come to nothing.
    fn end_fork(&mut self, piece_bytes: usize) {
        self.wait = match self.crew.take().map_or(0, |crew| crew.joined) {
            0 | 1 => (2 * self.wait).min(self.longest_wait),
            _ => piece_bytes as u64,
        };
    }
}

impl Driver {
    /// Whether splitting is asked for, and has a chance.
    pub(super) fn may_split(&self, machine: &dyn Machine) -> bool {
        self.threads > 1 && !self.no_input && self.scanner.can_join() && machine.sibling().is_some()
    }

    /// Reads a source to its length.
    pub(super) fn split(
        &mut self,
        machine: &mut dyn Machine,
        source: &dyn Source,
        out: &mut dyn Write,
    ) -> Result<()> {
        thread::scope(|scope| {
            let source: Shared = Arc::new(source);
            let mut progress = Progress::new(self.piece_bytes, LONGEST_WAIT);
            let spawn: &mut Spawn = &mut |thread, work| thread.spawn_scoped(scope, work).is_ok();
            while progress.offset < source.length() {
                self.advance(machine, &source, &mut progress, spawn, out)?;
            }
            Ok(())
        })
    }

    /// Joins one piece, or reads up to a fork, or reads the little that is left.
    fn advance<'a>(
        &mut self,
        machine: &mut dyn Machine,
        source: &Shared<'a>,
        progress: &mut Progress<'a>,
        spawn: &mut Spawn<'_, 'a>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let Progress { offset, wait, .. } = *progress;
        let (piece, length) = (self.piece_bytes as u64, source.length());
        if let Some(crew) = &mut progress.crew {
            match crew.join_next(self, machine, source, offset, out)? {
                Some(end) => progress.offset = end,
                None => progress.end_fork(self.piece_bytes),
            }
            source.progress(progress.offset - offset);
            return Ok(());
        }
        if offset + wait + 2 * piece > length {
            progress.offset = length;
            return self.read_alone(machine, &**source, offset..length, out);
        }
        let [middle, end] = [offset + wait / 2, offset + wait]
            .map(|at| window_edge(at, self.piece_bytes).max(offset));
        self.read_alone(machine, &**source, offset..middle, out)?;
        self.survey = Some(Survey::default());
        self.read_alone(machine, &**source, middle..end, out)?;
        progress.offset = end;
        // Elements that are rarer than pieces are sections, and not records.
        let enough = 2 * (1 + (end - middle) / piece) as usize;
        let survey = self.survey.take().unwrap_or_default();
        if let Some(records) = survey.records(enough, end - middle, &self.scanner)
            && let Some(seam) = records.seam(&**source, end, self.piece_bytes)
        {
            self.read_alone(machine, &**source, end..seam, out)?;
            self.ports.markup.write_ready(out)?;
            progress.offset = seam;
            progress.crew = Crew::fork(self, machine, records, seam..length, spawn);
        }
        if progress.crew.is_none() {
            progress.end_fork(self.piece_bytes);
        }
        Ok(())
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
}

/// Rounds down, so that no window is cut inside a record unless one thread would cut it there.
fn window_edge(offset: u64, piece_bytes: usize) -> u64 {
    offset - offset % piece_bytes.div_ceil(8).min(WINDOW) as u64
}
