//! The variables of a loop that changes them: the accumulator of a fold, or the parameters of tail calls.

use std::sync::{Mutex, PoisonError};

use super::Context;
use crate::scan::Limit;
use crate::value::{Item, Sequence, budget, lacks_field};
use crate::{Error, ErrorKind, Result};

/// A tail call takes no stack, so this many count as one call against the limit.
const TAIL_CALLS_PER_CALL: u64 = 1000;

#[derive(Default)]
struct Slot {
    value: Sequence,
    /// Appended only when the slot is next used. By then the round that read it has let go of the
    /// value, which can so grow in place.
    appended: Sequence,
}

impl Slot {
    #[inline]
    fn settle(&mut self) -> Result<()> {
        if self.appended.is_empty() {
            return Ok(());
        }
        self.value.extend(std::mem::take(&mut self.appended))
    }
}

#[inline]
fn with_slot<T>(
    state: &Sequence,
    index: i64,
    work: impl FnOnce(&mut Slot) -> Result<T>,
) -> Result<T> {
    let slots = state.as_opaque::<Mutex<Vec<Slot>>>()?;
    let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
    work(slots.get_mut(index as usize).ok_or_else(lacks_field)?)
}

/// A new state, with a slot for each value.
pub fn new(values: &[Sequence]) -> Result<Sequence> {
    let slot = |value: &Sequence| Slot {
        value: value.clone(),
        ..Slot::default()
    };
    Ok(Item::opaque(Mutex::new(Vec::from_iter(values.iter().map(slot)))).into())
}

/// The value in a slot.
#[inline]
pub fn read(state: &Sequence, index: i64) -> Result<Sequence> {
    with_slot(state, index, |slot| {
        slot.settle().map(|()| slot.value.clone())
    })
}

/// Replaces the value in a slot.
#[inline]
pub fn store(state: &Sequence, index: i64, value: &Sequence) -> Result<Sequence> {
    with_slot(state, index, |slot| {
        (slot.value, slot.appended) = (value.clone(), Sequence::empty());
        Ok(Sequence::empty())
    })
}

/// Appends to the value in a slot.
#[inline]
pub fn append(state: &Sequence, index: i64, more: &Sequence) -> Result<Sequence> {
    with_slot(state, index, |slot| {
        slot.settle()?;
        slot.appended = more.clone();
        Ok(Sequence::empty())
    })
}

/// Starts a round of a loop of tail calls, which may go on for as long as memory and time allow.
#[inline]
pub fn go_on() -> Result<Sequence> {
    budget::tick()?;
    budget::check(0).map(|()| Sequence::empty())
}

fn most_tail_calls(context: &Context) -> u64 {
    (context.options().get_limit(Limit::Calls)).saturating_mul(TAIL_CALLS_PER_CALL)
}

/// A number for each round that a loop of tail calls may take.
pub fn rounds(context: &Context) -> Result<Sequence> {
    Sequence::range(1, most_tail_calls(context).min(isize::MAX as u64) as i64)
}

/// The refusal for a loop that has had all of its rounds.
pub fn out_of_rounds(context: &Context) -> Result<Sequence> {
    let message = format!(
        "tail calls follow one another past the limit of {}, which is {TAIL_CALLS_PER_CALL} times \
         that on calls; raise it with --limit calls=N",
        most_tail_calls(context)
    );
    Err(Error::new(ErrorKind::Limit, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appending_leaves_a_value_that_was_read_as_it_is() -> Result<()> {
        let state = new(&[Sequence::from_iter([1_i64, 2])])?;
        let mut earlier = Vec::new();
        for round in 0..20_i64 {
            append(&state, 0, &round.into())?;
            let value = read(&state, 0)?;
            earlier.extend((round % 3 == 0).then_some((round, value)));
        }
        for (round, value) in earlier {
            assert_eq!(value.len() as i64, round + 3);
            assert_eq!(Sequence::from(value.last()).as_int()?, round);
        }
        Ok(())
    }
}
