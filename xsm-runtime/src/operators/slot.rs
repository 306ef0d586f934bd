//! A register that is filled ahead of its use.
//!
//! Work that is done ahead of a condition may fail. A slot keeps the error, takes nothing more, and
//! raises it only if its value is used.

use super::{EachItem, Fold, HashIndex, Items, Queue};
use crate::ports::Writer;
use crate::scan::Tape;
use crate::value::{Carry, Hold, Located, Sequence};
use crate::{Error, Place, Result};

/// What a slot can hold.
pub trait Store {
    /// Gives all that it has taken as a value.
    fn settle(&mut self) -> Result<Sequence>;

    /// Forgets all that it has taken.
    fn clear(&mut self);

    /// About how much memory it holds that it has not charged to the budget.
    #[inline]
    fn size(&self) -> usize {
        0
    }

    /// Whether nothing more can change its value.
    #[inline]
    fn is_final(&self) -> bool {
        false
    }
}

impl<F: Fold + ?Sized> Store for F {
    #[inline]
    fn settle(&mut self) -> Result<Sequence> {
        self.close()
    }

    #[inline]
    fn clear(&mut self) {
        self.reset();
    }

    #[inline]
    fn is_final(&self) -> bool {
        self.is_decided()
    }
}

impl Store for Writer {
    fn settle(&mut self) -> Result<Sequence> {
        Ok(if self.is_empty() {
            Sequence::empty()
        } else {
            self.take_item().into()
        })
    }

    #[inline]
    fn clear(&mut self) {
        self.reset();
    }

    #[inline]
    fn size(&self) -> usize {
        self.uncharged_bytes()
    }
}

impl Store for Hold {
    fn settle(&mut self) -> Result<Sequence> {
        Ok(self.finish())
    }

    #[inline]
    fn clear(&mut self) {
        self.reset();
    }

    #[inline]
    fn size(&self) -> usize {
        self.held_bytes()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Open,
    Settled,
    /// It has an error, or has passed one on.
    Failed,
}

/// A store or a fold, with the error that ended it.
pub struct Slot<T: ?Sized> {
    status: Status,
    fault: Option<Error>,
    value: Sequence,
    /// To be written only while the slot [is open](Self::is_open).
    pub inner: Box<T>,
}

impl<T: Store + ?Sized> Slot<T> {
    /// An open slot.
    #[must_use]
    pub fn new(inner: Box<T>) -> Self {
        Self {
            status: Status::Open,
            fault: None,
            value: Sequence::empty(),
            inner,
        }
    }

    /// Whether what is written can still matter.
    #[inline]
    #[must_use]
    pub fn is_open(&self) -> bool {
        self.status == Status::Open && !self.inner.is_final()
    }

    /// Whether its value is known, whatever else comes.
    #[inline]
    #[must_use]
    pub fn is_decided(&self) -> bool {
        self.status == Status::Settled || self.inner.is_final()
    }

    /// Keeps the error, unless there is an earlier one or the value is known.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        if self.is_open() {
            (self.status, self.fault) = (Status::Failed, Some(error));
        }
    }

    /// Keeps the error in place of a row, so that the rows after it are kept too.
    #[cold]
    pub fn fail_row(&mut self, error: Error)
    where
        T: crate::value::Sink,
    {
        if self.is_open()
            && let Err(error) = crate::value::catch(error).and_then(|it| self.inner.items(&it))
        {
            self.fail(error);
        }
    }

    /// Makes [`Self::value`] ready. Doing so again changes nothing.
    #[inline]
    pub fn settle(&mut self) {
        if self.status == Status::Open {
            let value = self.inner.settle();
            self.assign(value);
        }
    }

    /// Sets the value, or the error.
    #[inline]
    pub fn assign(&mut self, value: Result<Sequence>) {
        match value {
            Ok(value) => (self.status, self.fault, self.value) = (Status::Settled, None, value),
            Err(error) => (self.status, self.fault) = (Status::Failed, Some(error)),
        }
    }

    /// The settled value.
    #[inline]
    pub fn value(&self) -> Result<&Sequence> {
        self.get().map(|_| &self.value)
    }

    /// The store itself, if nothing has failed.
    #[inline]
    pub fn get(&self) -> Result<&T> {
        match &self.fault {
            None => Ok(&self.inner),
            Some(error) => Err(error.clone()),
        }
    }

    /// Makes it as new.
    #[inline]
    pub fn reset(&mut self) {
        self.inner.clear();
        if self.status != Status::Open {
            (self.status, self.fault) = (Status::Open, None);
            self.value = Sequence::empty();
        }
    }

    /// Empties it for a reader that has no use for what it holds.
    #[inline]
    pub fn discard(&mut self) {
        self.inner.clear();
        self.fault = None;
    }

    /// About how much memory it holds that is not charged to the budget.
    #[inline]
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        self.inner.size()
    }

    #[inline]
    fn take_fault(&mut self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
    }
}

impl<T: Store + Carry + ?Sized> Carry for Slot<T> {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.reset();
        (self.status, self.fault) = (first.status, first.fault.clone());
        self.value = first.value.clone();
        match first.status {
            Status::Open => self.inner.copy_from(&first.inner),
            Status::Settled => true,
            Status::Failed => false,
        }
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.status == copy.status
            && (self.status != Status::Open || self.inner.is_same(&copy.inner))
    }

    fn catch_up(&mut self) -> Result<()> {
        self.inner.catch_up()
    }

    fn follow(&mut self, first: &Self) -> bool {
        self.reset();
        if !first.is_open() {
            self.status = Status::Failed;
            return true;
        }
        self.inner.follow(&first.inner)
    }

    fn accepts(&self, later: &Self) -> bool {
        !self.is_open() || (later.status == Status::Open && self.inner.accepts(&later.inner))
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        if !self.is_open() {
            return Ok(());
        }
        self.inner.absorb(&mut later.inner)
    }
}

impl Located for Slot<Hold> {
    fn locate(&self, tape: &Tape, value: &str) -> Option<Place> {
        self.inner.place_of(tape, value)
    }
}

/// A store that a reader empties.
pub trait Drained {
    /// Whether it holds nothing.
    fn holds_nothing(&self) -> bool;

    /// Whether it holds no part of an item.
    fn holds_whole_items(&self) -> bool {
        true
    }
}

impl Drained for Items {
    #[inline]
    fn holds_nothing(&self) -> bool {
        self.is_empty()
    }
}

impl Drained for Queue {
    #[inline]
    fn holds_nothing(&self) -> bool {
        self.is_empty()
    }
}

impl Drained for Writer {
    #[inline]
    fn holds_nothing(&self) -> bool {
        self.is_empty()
    }

    #[inline]
    fn holds_whole_items(&self) -> bool {
        self.is_balanced()
    }
}

impl<T: Drained> Slot<T> {
    /// Whether a reader would find anything.
    #[inline]
    #[must_use]
    pub fn has_stored(&self) -> bool {
        !self.inner.holds_nothing() || self.fault.is_some()
    }

    /// Whether a reader can take what is there while the writer goes on.
    #[inline]
    #[must_use]
    pub fn is_ready(&self) -> bool {
        !self.inner.holds_nothing() && self.inner.holds_whole_items() || self.fault.is_some()
    }
}

impl Slot<Items> {
    /// Gives the items to `read`, and then raises the error that followed them.
    #[inline]
    pub fn drain(&mut self, read: impl FnOnce(&Sequence) -> Result<()>) -> Result<()> {
        let (items, outcome) = (self.inner.finish()?, self.take_fault());
        read(&items).and(outcome)
    }
}

impl Slot<Queue> {
    /// Gives the items to `each` while it gives `true`, and then raises the error that followed them.
    #[inline]
    pub fn drain(&mut self, each: &mut EachItem<'_>) -> Result<()> {
        let read = self.inner.for_each(each);
        self.inner.reset();
        read.and(self.take_fault())
    }

    /// The same, for tuples of which `each` looks one field up in what `index` holds.
    pub fn drain_probing(
        &mut self,
        index: Result<&Sequence>,
        field: usize,
        each: &mut EachItem<'_>,
    ) -> Result<()> {
        let Ok(index) = index.and_then(HashIndex::of) else {
            return self.drain(each);
        };
        let read = self.inner.for_each_probing(index, field, each);
        self.inner.reset();
        read.and(self.take_fault())
    }
}

impl Slot<Writer> {
    /// Appends the output to `out`, and then raises the error that followed it.
    #[inline]
    pub fn drain(&mut self, out: &mut Writer) -> Result<()> {
        let outcome = self.take_fault();
        out.append(&mut self.inner).and(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operators::Exists;
    use crate::value::Sink;

    fn fault(code: &'static str) -> Error {
        Error::dynamic(code, "failed")
    }

    #[test]
    fn the_first_error_follows_the_items_before_it() {
        let mut slot = Slot::new(Box::new(Items::new()));
        slot.inner.string("a").unwrap();
        slot.fail(fault("FORG0001"));
        slot.fail(fault("FOAR0001"));
        let mut read = 0;
        let outcome = slot.drain(|items| {
            read = items.len();
            Ok(())
        });
        assert_eq!((read, outcome.unwrap_err().code()), (1, Some("FORG0001")));
        assert!(!slot.has_stored() && !slot.is_open());
    }

    #[test]
    fn an_error_after_the_answer_is_known_is_dropped() {
        let mut slot = Slot::new(Box::new(Exists::new()));
        slot.inner.increment();
        slot.fail(fault("FORG0001"));
        slot.settle();
        slot.settle();
        assert!(slot.value().unwrap().as_bool().unwrap());
    }
}
