//! Splits what a reader gives. The workers read on while the caller's thread reads more, or takes results.
//!
//! A read that fills its buffer is taken to mean that more has come, and so that the next will not
//! block. After any other, all that has been read is decided before the next read.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;

use super::crew::{Shared, Spawn};
use super::{PIECES_AHEAD, Progress, Source};
use crate::Result;
use crate::drive::{Driver, Machine};
use crate::scan::WINDOW;

/// The most pieces that the main thread reads alone before it tries again. They are in memory.
const LONGEST_WAIT: u64 = 8;
const LARGEST_BACKLOG: u64 = 256 << 20;

type Chunks = VecDeque<Arc<Vec<u8>>>;

/// What has been read and is still needed. Every chunk but the last is full.
#[derive(Clone, Default)]
struct Backlog {
    chunks: Chunks,
    start: u64,
    end: u64,
}

impl Source for Backlog {
    fn length(&self) -> u64 {
        self.end
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut skipped = offset
            .checked_sub(self.start)
            .ok_or(io::ErrorKind::NotFound)? as usize;
        let wanted = buffer.len().min(self.end.saturating_sub(offset) as usize);
        let mut room = &mut buffer[..wanted];
        for chunk in &self.chunks {
            _ = room.write(chunk.get(skipped..).unwrap_or_default())?;
            skipped = skipped.saturating_sub(chunk.len());
        }
        Ok(wanted)
    }
}

/// An input from a reader that is being split.
pub struct Inflow {
    backlog: Backlog,
    /// Those that have left the backlog, oldest first. A piece may still have one.
    spare_chunks: Chunks,
    progress: Progress<'static>,
}

impl Inflow {
    fn new(piece_bytes: usize, spare_chunks: Chunks) -> Self {
        Self {
            backlog: Backlog::default(),
            spare_chunks,
            progress: Progress::new(piece_bytes, LONGEST_WAIT),
        }
    }

    /// Reads until the backlog reaches `end`, or gives the length of the read that fell short.
    fn fill(
        &mut self,
        reader: &mut dyn Read,
        end: u64,
        piece_bytes: usize,
    ) -> io::Result<Option<usize>> {
        // No round number, since a reader may well pause after one.
        let chunk_bytes = piece_bytes.max(WINDOW) + 67;
        while self.backlog.end < end {
            let spare = (self.spare_chunks).pop_front_if(|it| Arc::strong_count(it) == 1);
            let mut chunk = spare.map_or_else(|| vec![0; chunk_bytes], Arc::unwrap_or_clone);
            let length = match reader.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?.min(chunk_bytes),
            };
            self.backlog.chunks.push_back(Arc::new(chunk));
            self.backlog.end += length as u64;
            if length < chunk_bytes {
                return Ok(Some(length));
            }
        }
        Ok(None)
    }

    /// Lets go of the chunks that end before `offset`.
    fn release(&mut self, offset: u64) {
        let Backlog { chunks, start, .. } = &mut self.backlog;
        while let Some(chunk) = chunks.pop_front_if(|it| *start + (it.len() as u64) < offset) {
            *start += chunk.len() as u64;
            self.spare_chunks.push_back(chunk);
        }
    }
}

impl Driver {
    /// Reads enough for all threads, and decides some of it. Returns whether there may be more.
    pub(in crate::drive) fn split_some(
        &mut self,
        machine: &mut dyn Machine,
        reader: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let piece_bytes = self.piece_bytes;
        let fresh = |spare_chunks| Inflow::new(piece_bytes, spare_chunks);
        let mut inflow = (self.inflow.take()).unwrap_or_else(|| Box::new(fresh(Chunks::new())));
        let Progress { offset, wait, .. } = inflow.progress;
        // The last piece that is dealt looks two further for its end.
        let pieces = self.threads.saturating_mul(PIECES_AHEAD).saturating_add(2) as u64;
        let dealt = (pieces.saturating_mul(piece_bytes as u64)).min(LARGEST_BACKLOG);
        let surveyed = if inflow.progress.crew.is_none() {
            wait
        } else {
            0
        };
        let short_read = inflow.fill(reader, offset + surveyed + dealt, piece_bytes);

        let source: Shared = Arc::new(inflow.backlog.clone());
        let spawn: &mut Spawn = &mut |thread, work| thread.spawn(work).is_ok();
        self.advance(machine, &source, &mut inflow.progress, spawn, out)?;
        let has_paused = !matches!(short_read, Ok(None));
        while has_paused && inflow.progress.offset < source.length() {
            self.advance(machine, &source, &mut inflow.progress, spawn, out)?;
        }
        drop(source);
        if has_paused {
            inflow.progress.crew = None;
            inflow.release(u64::MAX);
            *inflow = fresh(inflow.spare_chunks);
        } else {
            inflow.release(inflow.progress.offset);
        }
        let has_more = short_read? != Some(0);
        self.inflow = has_more.then_some(inflow);
        Ok(has_more)
    }
}
