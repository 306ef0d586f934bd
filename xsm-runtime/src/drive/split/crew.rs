//! The threads that read the pieces after one fork.

use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::piece::{Fork, Piece};
use super::seams::Records;
use super::{PIECES_AHEAD, STACK_BYTES, Source};
use crate::Result;
use crate::drive::{Driver, Machine};
use crate::scan::Scratch;

/// The input, as far as it has come.
pub type Shared<'a> = Arc<dyn Source + Send + 'a>;

/// Starts a thread, and says whether it could.
pub type Spawn<'s, 'a> = dyn FnMut(thread::Builder, Box<dyn FnOnce() + Send + 'a>) -> bool + 's;

struct Worker<'a> {
    queue: Sender<(Box<Piece>, Shared<'a>)>,
    results: Receiver<Box<Piece>>,
}

/// Deals pieces to its workers in turn, and takes them back in the same order.
pub struct Crew<'a> {
    fork: Arc<Fork>,
    workers: Vec<Worker<'a>>,
    idle: VecDeque<Box<Piece>>,
    dealt: u64,
    /// How many pieces have counted.
    pub joined: u64,
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        self.fork.is_abandoned.store(true, Ordering::Relaxed);
        // So that what the pieces hold is back in the budget before the main thread reads on.
        for Worker { queue, results } in self.workers.drain(..) {
            drop(queue);
            results.into_iter().for_each(drop);
        }
    }
}

impl<'a> Crew<'a> {
    /// Forks at the seam where `rest` starts.
    pub fn fork(
        driver: &Driver,
        machine: &mut dyn Machine,
        records: Records,
        rest: Range<u64>,
        spawn: &mut Spawn<'_, 'a>,
    ) -> Option<Self> {
        // A machine starts each document afresh, unless they are one collection.
        let is_fresh = driver.scanner.is_between_documents() && !machine.reads_collection();
        let fork = Arc::new(Fork {
            records,
            roles: is_fresh.then(Vec::new).or_else(|| machine.roles())?,
            start: rest.start,
            piece_bytes: driver.piece_bytes,
            first_ordinal: driver.scanner.next_ordinal(),
            depth: driver.scanner.state().depth(),
            is_abandoned: AtomicBool::new(false),
        });
        let whole_pieces = rest.end.saturating_sub(rest.start) / driver.piece_bytes as u64;
        let threads = whole_pieces.min(driver.threads as u64) as usize;
        let pieces = (0..threads * PIECES_AHEAD).map(|_| Piece::fork(driver, machine, &fork));
        let idle = pieces.map(|it| it.map(Box::new)).collect::<Option<_>>()?;
        let workers = Vec::from_iter((0..threads).map_while(|_| Worker::start(&fork, spawn)));
        (!workers.is_empty()).then(|| Self {
            fork,
            workers,
            idle,
            dealt: 0,
            joined: 0,
        })
    }

    /// Gives the end of the piece that starts at `offset`, if it counts.
    pub fn join_next(
        &mut self,
        driver: &mut Driver,
        machine: &mut dyn Machine,
        source: &Shared<'a>,
        offset: u64,
        out: &mut dyn Write,
    ) -> Result<Option<u64>> {
        let worker = |number: u64| &self.workers[(number % self.workers.len() as u64) as usize];
        for piece in self.idle.drain(..) {
            // A worker that has gone is noticed when its piece does not come back.
            _ = (worker(self.dealt).queue).send((piece.assign(self.dealt), source.clone()));
            self.dealt += 1;
        }
        let Ok(mut piece) = worker(self.joined).results.recv() else {
            return Ok(None);
        };
        let end = piece.join(driver, machine, &self.fork, offset, out)?;
        self.joined += u64::from(end.is_some());
        self.idle.push_back(piece);
        Ok(end)
    }
}

impl<'a> Worker<'a> {
    fn start(fork: &Arc<Fork>, spawn: &mut Spawn<'_, 'a>) -> Option<Self> {
        let (queue, waiting) = mpsc::channel::<(Box<Piece>, Shared<'a>)>();
        let (fork, (finished, results)) = (fork.clone(), mpsc::channel());
        let work = move || {
            let _stack = crate::stack::Level::with_bytes_left(STACK_BYTES);
            let mut scratch = Scratch::default();
            for (mut piece, source) in waiting {
                piece.run(&fork, &*source, &mut scratch);
                // First, so that the main thread can use its room again.
                drop(source);
                _ = finished.send(piece);
            }
        };
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        spawn(thread, Box::new(work)).then_some(Self { queue, results })
    }
}
