//! Reads several inputs at once.
//!
//! Entries are gathered into jobs, and each job goes to a [`Branch`] of the driver on another
//! thread, which opens, unpacks and queries it. Its output and notices wait for their turn. If a
//! branch does not count, for whatever reason, those after it are dropped and the main thread
//! reads its job, so every error is found there. Each such failure in a row doubles the number of
//! jobs that the main thread reads before it tries again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use xsm_runtime::drive::{Branch, Machine};
use xsm_runtime::ports::Serialization;
use xsm_runtime::{Error, ErrorKind, Result};

use super::Runner;
use crate::crew::Crew;
use crate::input::{Entry, Opener, Stored};
use crate::{Input, Notice, Spool, Visitor};

/// A job is full with so many bytes. Opening an entry counts as reading some.
const JOB_BYTES: u64 = 1 << 20;
const OPENING_BYTES: u64 = 2 << 10;
/// The most that waits for one job's turn. One that needs more is left to the main thread.
const MOST_OUTPUT: u64 = 1 << 30;
const MOST_NOTICES: usize = 10_000;
const LONGEST_WAIT: u32 = 256;

type Job = Arc<Vec<Entry>>;

/// A job that a branch has read to its end.
struct Done {
    branch: Branch,
    written: Stored,
    notices: Vec<Notice>,
}

pub(super) struct Branches<'a> {
    pub runner: Runner<'a>,
    opener: &'a Opener,
    crew: Crew<Option<Done>>,
    /// The next job, and its bytes. It is held back, since a job that comes alone gets all threads.
    gathered: (Vec<Entry>, u64),
    /// The jobs that the crew has, oldest first.
    dealt: VecDeque<Job>,
    is_abandoned: Arc<AtomicBool>,
    has_begun: bool,
    /// How many jobs the main thread is still to read, and how many after the next failure.
    wait: (u32, u32),
}

impl<'a> Branches<'a> {
    pub fn new(runner: Runner<'a>, opener: &'a Opener) -> Self {
        Self {
            runner,
            opener,
            crew: Crew::new(opener.threads),
            gathered: Default::default(),
            dealt: VecDeque::new(),
            is_abandoned: Arc::default(),
            has_begun: false,
            wait: (0, 0),
        }
    }

    fn take_gathered(&mut self) -> Job {
        Arc::new(std::mem::take(&mut self.gathered).0)
    }

    fn deal(&mut self, job: Job) -> Result<()> {
        while self.crew.is_full() {
            self.absorb_oldest()?;
        }
        let Runner {
            driver,
            machine,
            out,
            ..
        } = &mut self.runner;
        // The first job settles the output and computes the globals. Only a long one is worth a risk.
        let is_settled = std::mem::replace(&mut self.has_begun, true)
            || job.len() == 1 && driver.can_branch_at_once(*machine, *out)?;
        let branch = match self.wait.0 {
            0 if is_settled => {
                driver.branch(*machine, self.crew.capacity(), &self.is_abandoned, *out)?
            }
            _ => None,
        };
        let Some(branch) = branch else {
            self.wait.0 = self.wait.0.saturating_sub(1);
            self.absorb_all()?;
            return self.read_here(&job);
        };
        let (mut opener, serialization) = (self.opener.clone(), self.runner.serialization.clone());
        opener.threads = 1;
        self.dealt.push_back(job.clone());
        (self.crew).push(move || read_in(branch, &job, &opener, serialization).ok());
        Ok(())
    }

    fn absorb_all(&mut self) -> Result<()> {
        while !self.dealt.is_empty() {
            self.absorb_oldest()?;
        }
        Ok(())
    }

    fn absorb_oldest(&mut self) -> Result<()> {
        let (Some(job), Some(done)) = (self.dealt.pop_front(), self.crew.pop()) else {
            return Ok(());
        };
        let counts = done
            .ok()
            .flatten()
            .map_or(Ok(false), |done| self.absorb(done));
        if let Ok(true) = counts {
            self.wait.1 = 0;
            return Ok(());
        }
        std::mem::take(&mut self.is_abandoned).store(true, Ordering::Relaxed);
        // What they hold goes back to the budget.
        while self.crew.pop().is_some() {}
        let later = std::mem::take(&mut self.dealt);
        counts?;
        self.wait = (self.wait.1, (2 * self.wait.1 + 1).min(LONGEST_WAIT));
        self.read_here(&job)?;
        later.into_iter().try_for_each(|job| self.deal(job))
    }

    fn absorb(&mut self, mut done: Done) -> Result<bool> {
        let Runner {
            driver,
            machine,
            out,
            ..
        } = &mut self.runner;
        if !driver.absorb(*machine, &mut done.branch, &mut done.written, *out)? {
            return Ok(false);
        }
        done.notices
            .into_iter()
            .try_for_each(|it| self.runner.hear(it))?;
        Ok(true)
    }

    /// Reads a job with all threads, which the members of an archive in it may be dealt to.
    fn read_here(&mut self, job: &[Entry]) -> Result<()> {
        let opener = self.opener;
        let read = job.iter().try_for_each(|entry| opener.open(entry, self));
        self.catch_up().and(read)
    }
}

impl Drop for Branches<'_> {
    fn drop(&mut self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }
}

impl Visitor for Branches<'_> {
    fn read(&mut self, input: Input<'_>) -> Result<()> {
        self.runner.read(input)
    }

    fn try_out(&mut self, input: Input<'_>) -> Result<()> {
        self.runner.try_out(input)
    }

    fn hear(&mut self, notice: Notice) -> Result<()> {
        self.runner.hear(notice)
    }

    fn put_off(&mut self, entry: Entry) -> Result<Option<Entry>> {
        if self.opener.threads == 1 || entry.needs_all_threads() {
            return self.catch_up().map(|()| Some(entry));
        }
        let bytes = entry.length().saturating_add(OPENING_BYTES);
        if self.gathered.1 > 0 && self.gathered.1.saturating_add(bytes) > JOB_BYTES {
            let job = self.take_gathered();
            self.deal(job)?;
        }
        self.gathered.0.push(entry);
        self.gathered.1 += bytes;
        Ok(None)
    }

    /// After an error, nothing is left.
    fn catch_up(&mut self) -> Result<()> {
        if !self.gathered.0.is_empty() {
            let job = self.take_gathered();
            match self.dealt.is_empty() {
                true => self.read_here(&job)?,
                false => self.deal(job)?,
            }
        }
        self.absorb_all()
    }
}

fn read_in(
    mut branch: Branch,
    job: &[Entry],
    opener: &Opener,
    serialization: Option<Serialization>,
) -> Result<Done> {
    let mut spool = Spool::bounded(opener.spill.as_deref(), branch.allowance(), MOST_OUTPUT);
    let mut notices = Vec::new();
    let hear = &mut |notice| match notice {
        // The main thread has more room.
        Notice::Fault { error, .. } if error.kind() == ErrorKind::Limit => Err(error),
        _ if notices.len() == MOST_NOTICES => Err(Error::new(ErrorKind::Limit, "too many notices")),
        notice => {
            notices.push(notice);
            Ok(())
        }
    };
    let (driver, machine) = branch.enter();
    driver.ports.markup.deliver_to(Box::new(spool.clone()));
    let fresh = |machine: &dyn Machine| machine.sibling();
    let mut runner = Runner::new((driver, machine), &mut spool, serialization, &fresh, hear);
    job.iter()
        .try_for_each(|entry| opener.open(entry, &mut runner))?;
    runner.flush()?;
    drop(runner);
    Ok(Done {
        branch,
        written: spool.take()?,
        notices,
    })
}
