//! The state of a window clause, which holds only the items of windows that are not yet complete.
//!
//! If the clause has a `next` variable, it reads one item ahead. Positions count from 1.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::value::budget::Charge;
use crate::value::{Item, Sequence};

#[derive(Default)]
struct Windows {
    keeps_unclosed: bool,
    reads_ahead: bool,
    /// The items after the first `dropped`.
    items: VecDeque<Item>,
    charge: Charge,
    dropped: i64,
    /// The position of the item that the conditions are about.
    here: i64,
    is_last: bool,
    /// The starts of the windows that have no end yet.
    unclosed: BTreeSet<i64>,
    /// The end of each other window, by its start.
    closed: BTreeMap<i64, i64>,
    /// The start of the last window that was reported complete.
    reported: i64,
}

impl Windows {
    fn item(&self, position: i64) -> Option<Item> {
        self.items
            .get(usize::try_from(position - self.dropped - 1).ok()?)
            .cloned()
    }

    fn close_all(&mut self, end: i64) {
        self.closed.extend(
            std::mem::take(&mut self.unclosed)
                .into_iter()
                .map(|start| (start, end)),
        );
    }

    fn release(&mut self) {
        while let Some(first) = self
            .closed
            .first_entry()
            .filter(|first| *first.key() <= self.reported)
        {
            first.remove();
        }
        let starts = self
            .unclosed
            .first()
            .into_iter()
            .chain(self.closed.keys().next());
        let earliest = starts.fold(self.here, |earliest, start| earliest.min(*start));
        while self.dropped + 2 < earliest && self.items.pop_front().is_some() {
            self.dropped += 1;
        }
    }
}

fn lock(state: &Sequence) -> Result<MutexGuard<'_, Windows>> {
    Ok(state
        .as_opaque::<Mutex<Windows>>()?
        .lock()
        .unwrap_or_else(PoisonError::into_inner))
}

/// A new state. It is also the mark that follows the last item.
pub fn new(keeps_unclosed: bool, reads_ahead: bool) -> Result<Sequence> {
    let windows = Windows {
        keeps_unclosed,
        reads_ahead,
        here: -i64::from(reads_ahead),
        ..Windows::default()
    };
    Ok(Item::opaque(Mutex::new(windows)).into())
}

/// Takes an item or the end mark, and gives the position that the conditions are now about, or 0.
pub fn advance(state: &Sequence, next: &Sequence) -> Result<i64> {
    let (mut windows, next) = (lock(state)?, next.as_item()?);
    windows.is_last = next.downcast::<Mutex<Windows>>().is_some();
    if !windows.is_last {
        let entries = windows.items.capacity() + windows.unclosed.len() + windows.closed.len();
        windows.charge.grow_to(entries * size_of::<Item>())?;
        windows.items.push_back(next.clone());
    }
    let has_item = windows.reads_ahead || !windows.is_last;
    windows.here += i64::from(has_item);
    windows.release();
    Ok(if has_item { windows.here } else { 0 })
}

/// Whether no window is open.
pub fn is_idle(state: &Sequence) -> Result<bool> {
    Ok(lock(state)?.unclosed.is_empty())
}

/// Opens a window here. With `ends_last`, the window before it ends.
pub fn open(state: &Sequence, ends_last: bool) -> Result<Sequence> {
    let mut windows = lock(state)?;
    let here = windows.here;
    if ends_last {
        windows.close_all(here - 1);
    }
    windows.unclosed.insert(here);
    Ok(Sequence::empty())
}

/// The starts of the open windows.
pub fn unclosed(state: &Sequence) -> Result<Sequence> {
    Ok(lock(state)?
        .unclosed
        .iter()
        .copied()
        .map(Item::from)
        .collect())
}

/// Ends here the window that has this start.
pub fn close(state: &Sequence, start: i64) -> Result<Sequence> {
    let mut windows = lock(state)?;
    let here = windows.here;
    windows.unclosed.remove(&start);
    windows.closed.insert(start, here);
    Ok(Sequence::empty())
}

/// The starts of the closed windows that no open one precedes. They are held until [`advance`].
pub fn complete(state: &Sequence) -> Result<Sequence> {
    let mut windows = lock(state)?;
    let here = windows.here;
    if windows.is_last && windows.keeps_unclosed {
        windows.close_all(here);
    }
    let first_open = windows
        .unclosed
        .first()
        .filter(|_| !windows.is_last)
        .copied();
    let ready = || {
        windows
            .closed
            .range(..first_open.unwrap_or(i64::MAX))
            .map(|(start, _)| *start)
    };
    let starts = ready().map(Item::from).collect();
    windows.reported = ready().next_back().unwrap_or(windows.reported);
    Ok(starts)
}

/// The end of the complete window that has this start.
pub fn end(state: &Sequence, start: i64) -> Result<i64> {
    Ok(lock(state)?.closed.get(&start).copied().unwrap_or(start))
}

/// The item at `position + offset`, if there is one.
pub fn item(state: &Sequence, position: i64, offset: i64) -> Result<Sequence> {
    Ok(lock(state)?.item(position + offset).into())
}

/// The items from `start` to `end`.
pub fn items(state: &Sequence, start: i64, end: i64) -> Result<Sequence> {
    let windows = lock(state)?;
    Ok((start..=end)
        .filter_map(|position| windows.item(position))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_open_windows_are_held() -> Result<()> {
        let state = new(true, true)?;
        let mut windows = 0;
        for next in (1..=999_i64).map(Sequence::from).chain([state.clone()]) {
            if advance(&state, &next)? % 3 == 1 {
                open(&state, true)?;
            }
            for start in complete(&state)?.iter() {
                let start = Sequence::from(start).as_int()?;
                assert_eq!(items(&state, start, end(&state, start)?)?.len(), 3);
                assert_eq!(item(&state, start, -1)?.is_empty(), start == 1);
                windows += 1;
            }
            assert!(lock(&state)?.items.len() <= 6);
        }
        assert_eq!(windows, 333);
        Ok(())
    }
}
