//! Threads that work on tasks in any order, and give the results in the order of the tasks.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use xsm_runtime::drive::STACK_BYTES;

type Task = Box<dyn FnOnce() + Send>;

/// Its threads start when there is work for them, and end after it is dropped. A crew of one works
/// on the caller's thread.
pub(crate) struct Crew<T> {
    size: usize,
    started: usize,
    tasks: Sender<Task>,
    waiting: Arc<Mutex<Receiver<Task>>>,
    results: VecDeque<Receiver<T>>,
}

impl<T: Send + 'static> Crew<T> {
    pub fn new(size: usize) -> Self {
        let (tasks, waiting) = mpsc::channel();
        Self {
            size,
            started: 0,
            tasks,
            waiting: Arc::new(Mutex::new(waiting)),
            results: VecDeque::new(),
        }
    }

    /// How many tasks keep it busy while their results are taken in order.
    pub fn capacity(&self) -> usize {
        match self.size {
            0 | 1 => 1,
            size => size.saturating_mul(2),
        }
    }

    pub fn is_full(&self) -> bool {
        self.results.len() >= self.capacity()
    }

    pub fn push(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        let (done, result) = mpsc::sync_channel(1);
        self.results.push_back(result);
        if self.size > 1 && self.started < self.size.min(self.results.len()) {
            self.started += usize::from(self.start_thread().is_ok());
        }
        let task = move || _ = done.send(work());
        match self.started {
            0 => task(),
            _ => _ = self.tasks.send(Box::new(task)),
        }
    }

    /// Waits for the oldest result, if any is to come.
    pub fn pop(&mut self) -> Option<io::Result<T>> {
        let result = self.results.pop_front()?.recv();
        Some(result.map_err(|_| io::Error::other("a thread has stopped")))
    }

    fn start_thread(&self) -> io::Result<()> {
        let waiting = self.waiting.clone();
        let next = move || waiting.lock().ok()?.recv().ok();
        let work = move || std::iter::from_fn(next).for_each(|task| task());
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(work).map(drop)
    }
}
