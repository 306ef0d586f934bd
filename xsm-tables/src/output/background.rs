//! Writes batches on a second thread, while the first reads on.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use super::refusal;
use crate::model::{Batch, Output, Table};
use crate::{Error, Result};

/// Batches that may be on their way at once, and emptied ones that are kept for their memory.
const MOST_BATCHES: usize = 8;
/// Past this, as with one huge value, the reader waits rather than hold another.
const MOST_BYTES: usize = 16 << 20;

type Shared = Arc<Mutex<Box<dyn Output>>>;

pub struct Background {
    // Dropped in this order: the thread ends, and only then is the load given up.
    batches: Sender<Batch>,
    written: Receiver<Result<Batch>>,
    worker: Worker,
    output: Shared,
    stored: Vec<Table>,
    batch_bytes: usize,
    scales_decimals: bool,
    /// The sizes of the batches on their way.
    pending: VecDeque<usize>,
    spare: VecDeque<Batch>,
}

struct Worker(Option<JoinHandle<()>>);

impl Drop for Worker {
    fn drop(&mut self) {
        // A panic has been reported as a batch that never came back.
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Background {
    pub fn start(output: Box<dyn Output>) -> Result<Self> {
        let (stored, batch_bytes) = (output.stored().to_vec(), output.batch_bytes());
        let scales_decimals = output.scales_decimals();
        let output = Arc::new(Mutex::new(output));
        let (batches, inbox) = channel::<Batch>();
        let (outbox, written) = channel();
        let shared = output.clone();
        let worker = thread::Builder::new().spawn(move || {
            for mut batch in inbox {
                let outcome = lock(&shared).write(&mut batch);
                let has_failed = outcome.is_err();
                if outbox.send(outcome.map(|()| batch)).is_err() || has_failed {
                    break;
                }
            }
        })?;
        Ok(Self {
            batches,
            written,
            worker: Worker(Some(worker)),
            output,
            stored,
            batch_bytes,
            scales_decimals,
            pending: VecDeque::new(),
            spare: VecDeque::new(),
        })
    }

    fn await_one(&mut self) -> Result<()> {
        let batch = self.written.recv().map_err(|_| stopped())??;
        if self.pending.pop_front() < Some(MOST_BYTES) {
            self.spare.push_front(batch);
            self.spare.truncate(MOST_BATCHES);
        }
        Ok(())
    }

    /// The output, once it has written all that it was given.
    fn settled(&mut self) -> Result<MutexGuard<'_, Box<dyn Output>>> {
        while !self.pending.is_empty() {
            self.await_one()?;
        }
        Ok(lock(&self.output))
    }
}

impl Output for Background {
    fn stored(&self) -> &[Table] {
        &self.stored
    }

    fn batch_bytes(&self) -> usize {
        self.batch_bytes
    }

    fn scales_decimals(&self) -> bool {
        self.scales_decimals
    }

    fn note(&mut self) -> Result<Option<String>> {
        self.settled()?.note()
    }

    fn keep_note(&mut self, note: String) -> Result<()> {
        self.settled()?.keep_note(note)
    }

    fn declare(&mut self, tables: &[Table]) -> Result<()> {
        self.settled()?.declare(tables)
    }

    fn next_key(&mut self, table: &str) -> Result<i64> {
        self.settled()?.next_key(table)
    }

    fn read(&mut self, table: &Table, visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        self.settled()?.read(table, visit)
    }

    fn write(&mut self, batch: &mut Batch) -> Result<()> {
        let spare = (self.spare.iter()).position(|spare| spare.table() == batch.table());
        let empty = (spare.and_then(|at| self.spare.remove(at)))
            .unwrap_or_else(|| Batch::new(batch.table().clone()));
        self.pending.push_back(batch.bytes());
        if self.batches.send(std::mem::replace(batch, empty)).is_err() {
            return self.settled().map(drop);
        }
        while self.pending.len() >= MOST_BATCHES || self.pending.iter().sum::<usize>() > MOST_BYTES
        {
            self.await_one()?;
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        drop(self.settled()?);
        drop((self.batches, self.worker));
        let output = Arc::into_inner(self.output).ok_or_else(stopped)?;
        output.into_inner().map_err(|_| stopped())?.commit()
    }
}

fn lock(output: &Shared) -> MutexGuard<'_, Box<dyn Output>> {
    output.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stopped() -> Error {
    refusal("a load that has failed cannot go on")
}
