//! What a loop remembers of the items before the current one, so that their parent need not be held.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::operators::{Fold, FoldKind, RUNNING, Slot};
use crate::value::budget::{ALLOCATION, Charge};
use crate::value::{Array, Item, Sequence, Text, lacks_field};
use crate::{Error, ErrorKind, Result};

fn lock<T: Send + 'static>(state: &Sequence) -> Result<MutexGuard<'_, T>> {
    let state = state.as_opaque::<Mutex<T>>()?;
    Ok(state.lock().unwrap_or_else(PoisonError::into_inner))
}

fn state<T: Send + 'static>(state: T) -> Result<Sequence> {
    Ok(Item::opaque(Mutex::new(state)).into())
}

/// A fold for each key.
struct Running {
    kind: FoldKind,
    /// `Exists` needs only the keys.
    folds: HashMap<Text, Option<Box<Slot<dyn Fold + Send>>>>,
    /// An error in a key, which any key might have met.
    fault: Option<Error>,
    charge: Charge,
}

/// A new state for [`add`] and [`so_far`].
pub fn running(code: i64) -> Result<Sequence> {
    let code = usize::try_from(code).unwrap_or(0);
    let tail = || FoldKind::Tail(code - RUNNING.len());
    state(Running {
        kind: RUNNING.get(code).cloned().unwrap_or_else(tail),
        folds: HashMap::default(),
        fault: None,
        charge: Charge::default(),
    })
}

/// Adds items to the fold of each key. Either may be a caught error, which is raised if it is read.
pub fn add(state: &Sequence, items: &Sequence, keys: &Sequence) -> Result<Sequence> {
    let running = &mut *lock::<Running>(state)?;
    let is_set = running.kind == FoldKind::Exists;
    let mut faults = [Some(keys), is_set.then_some(items)].into_iter().flatten();
    if let Some(error) = faults.find_map(|it| it.unless_caught().err()) {
        running.fault.get_or_insert(error);
        return Ok(Sequence::empty());
    }
    for key in keys.iter().filter(|_| !items.is_empty()) {
        let start = || (!is_set).then(|| Box::new(Slot::new(running.kind.start())));
        let fold = running
            .folds
            .entry(key.string_value()?)
            .or_insert_with(start);
        if let Some(fold) = fold.as_mut().filter(|it| it.is_open()) {
            match items.unless_caught().and_then(|it| fold.inner.items(it)) {
                Err(error) if error.kind() == ErrorKind::Dynamic => fold.fail(error),
                outcome => outcome?,
            }
        }
    }
    let fold_bytes = if is_set { 0 } else { 8 * ALLOCATION };
    let bytes = running.folds.capacity() * size_of::<(Text, usize)>();
    (running.charge).grow_to(bytes + running.folds.len() * fold_bytes)?;
    Ok(Sequence::empty())
}

/// The result so far for one key, or for `Exists` whether any of the keys has had an item.
pub fn so_far(state: &Sequence, keys: &Sequence) -> Result<Sequence> {
    let running = &mut *lock::<Running>(state)?;
    for key in keys {
        let fold = match running.folds.get_mut(&key.string_value()?) {
            None => continue,
            Some(None) => return Ok(true.into()),
            Some(Some(fold)) => fold,
        };
        running.fault.clone().map_or(Ok(()), Err)?;
        fold.get()?;
        let suspended = fold.inner.suspend()?;
        fold.inner.resume(&suspended)?;
        let result = fold.inner.finish();
        fold.inner.resume(&suspended)?;
        return result;
    }
    match &running.fault {
        Some(error) => Err(error.clone()),
        None => running.kind.start().finish(),
    }
}

/// Items that wait for some of those that follow them.
#[derive(Default)]
struct Delay {
    wanted: usize,
    /// Each with the number of followers that came before it.
    waiting: VecDeque<(Item, usize)>,
    /// Those since the first that waits.
    followers: VecDeque<Item>,
    count: usize,
    charge: Charge,
}

impl Delay {
    /// A tuple of each item that has `enough` followers, and of those.
    fn release(&mut self, enough: usize) -> Result<Sequence> {
        let (mut tuples, count) = (Vec::new(), self.count);
        while let Some((item, before)) = self.waiting.pop_front_if(|it| count - it.1 >= enough) {
            let first = self.followers.len() - (count - before);
            let followers = self.followers.range(first..).take(self.wanted).cloned();
            tuples.push(Item::from(Array::new(vec![
                item.into(),
                followers.collect(),
            ])));
        }
        let needed = self.waiting.front().map_or(0, |(_, before)| count - before);
        self.followers.drain(..self.followers.len() - needed);
        Ok(tuples.into_iter().collect())
    }
}

/// A new state in which items [`wait`] for so many [followers](follow).
pub fn delay(wanted: i64) -> Result<Sequence> {
    state(Delay {
        wanted: usize::try_from(wanted).unwrap_or(0),
        ..Delay::default()
    })
}

/// Has an item wait.
pub fn wait(state: &Sequence, item: &Sequence) -> Result<Sequence> {
    let delay = &mut *lock::<Delay>(state)?;
    (delay.waiting).push_back((item.as_item()?.clone(), delay.count));
    (delay.charge).grow_to(delay.waiting.len() * size_of::<(Item, usize)>())?;
    Ok(Sequence::empty())
}

/// Takes followers, and gives a tuple for each item that now has all of its own.
pub fn follow(state: &Sequence, followers: &Sequence) -> Result<Sequence> {
    let delay = &mut *lock::<Delay>(state)?;
    delay.followers.extend(followers);
    delay.count += followers.len();
    delay.release(delay.wanted)
}

/// The tuples of the items that still wait when no more can follow.
pub fn rest(state: &Sequence) -> Result<Sequence> {
    lock::<Delay>(state)?.release(0)
}

/// A new state for [`is_new`].
pub fn latest() -> Result<Sequence> {
    state(None::<Text>)
}

/// Whether an identifier differs from the one before.
pub fn is_new(state: &Sequence, identifier: &str) -> Result<bool> {
    let before = lock::<Option<Text>>(state)?.replace(identifier.into());
    Ok(before.is_none_or(|before| before != identifier))
}

/// A new stack.
pub fn stack() -> Result<Sequence> {
    state(Vec::<Sequence>::new())
}

/// Puts a value on a stack.
pub fn push(state: &Sequence, value: &Sequence) -> Result<Sequence> {
    lock::<Vec<Sequence>>(state)?.push(value.clone());
    Ok(Sequence::empty())
}

/// Takes the last value off a stack.
pub fn pop(state: &Sequence) -> Result<Sequence> {
    lock::<Vec<Sequence>>(state)?.pop().ok_or_else(lacks_field)
}
