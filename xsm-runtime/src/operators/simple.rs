//! Folds that do not look into the values they take.

use std::fmt::Write;
use std::mem::take;

use super::each_atomic;
use crate::operators::Fold;
use crate::value::budget::{self, Charge};
use crate::value::{Atomic, Carry, Field, Item, Sequence, SequenceBuilder, Sink, Text};
use crate::{Error, Result};

/// Keeps every item.
#[derive(Default)]
pub struct Items {
    items: SequenceBuilder,
}

impl Items {
    /// Holding nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Takes the next items without copying them.
    #[inline]
    pub fn keep_all(&mut self, items: Sequence) -> Result<()> {
        self.items.try_append(items)
    }

    /// Takes the next item without copying it.
    #[inline]
    pub fn keep(&mut self, item: Item) -> Result<()> {
        self.items.try_append(item.into())
    }
}

impl Sink for Items {
    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        self.keep(item.clone())
    }

    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        self.keep(text.into())
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.keep(Atomic::untyped(text).into())
    }

    #[inline]
    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        self.keep(Field::array(fields).into())
    }

    #[inline]
    fn items(&mut self, items: &Sequence) -> Result<()> {
        self.keep_all(items.clone())
    }
}

impl Fold for Items {
    #[inline]
    fn finish(&mut self) -> Result<Sequence> {
        Ok(self.items.lend())
    }

    #[inline]
    fn reset(&mut self) {
        self.items.clear();
    }
}

/// `fn:count`
#[derive(Default)]
pub struct Count(i64);

impl Count {
    /// At zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts an item without seeing it.
    #[inline]
    pub fn increment(&mut self) {
        self.0 = self.0.saturating_add(1);
    }

    /// The count so far.
    #[inline]
    pub fn count(&self) -> i64 {
        self.0
    }
}

/// `fn:exists`
#[derive(Default)]
pub struct Exists(bool);

impl Exists {
    /// Having found nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Notes an item without seeing it.
    #[inline]
    pub fn increment(&mut self) {
        self.0 = true;
    }

    /// Whether there has been an item.
    #[inline]
    pub fn found(&self) -> bool {
        self.0
    }
}

/// Implements a fold that only notes that items came, given its remaining `Sink` methods.
macro_rules! tally {
    ($fold:ty, $read:ident { $($methods:item)* }) => {
        impl Sink for $fold {
            #[inline]
            fn item(&mut self, _: &Item) -> Result<()> {
                self.string("")
            }

            #[inline]
            fn string(&mut self, _: &str) -> Result<()> {
                self.increment();
                Ok(())
            }

            #[inline]
            fn untyped(&mut self, text: &str) -> Result<()> {
                self.string(text)
            }

            $(#[inline] $methods)*
        }

        impl Fold for $fold {
            #[inline]
            fn finish(&mut self) -> Result<Sequence> {
                Ok(take(&mut self.0).into())
            }

            #[inline]
            fn reset(&mut self) {
                *self = Self::new();
            }

            fn resume(&mut self, state: &Sequence) -> Result<()> {
                self.0 = state.$read()?;
                Ok(())
            }
        }
    };
}

tally!(Count, as_int {
    fn items(&mut self, items: &Sequence) -> Result<()> {
        let count = self.0.checked_add_unsigned(items.len() as u64);
        self.0 = count.ok_or_else(|| Error::dynamic("FOAR0002", "too many items to count"))?;
        Ok(())
    }
});

tally!(Exists, as_bool {
    fn items(&mut self, items: &Sequence) -> Result<()> {
        self.0 |= !items.is_empty();
        Ok(())
    }

    fn is_decided(&self) -> bool {
        self.0
    }
});

/// Keeps the first item or the last.
#[derive(Default)]
pub struct End<const IS_FIRST: bool>(Option<Item>);

/// `[1]`
pub type First = End<true>;

/// `[last()]`
pub type Last = End<false>;

impl<const IS_FIRST: bool> End<IS_FIRST> {
    /// Holding nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<const IS_FIRST: bool> Sink for End<IS_FIRST> {
    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        if !self.is_decided() {
            self.0 = Some(item.clone());
        }
        Ok(())
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        if !self.is_decided() {
            self.0 = Some(Atomic::untyped(text).into());
        }
        Ok(())
    }

    #[inline]
    fn items(&mut self, items: &Sequence) -> Result<()> {
        let end = if IS_FIRST {
            items.first()
        } else {
            items.last()
        };
        end.map_or(Ok(()), |item| self.item(&item))
    }

    #[inline]
    fn is_decided(&self) -> bool {
        IS_FIRST && self.0.is_some()
    }
}

impl<const IS_FIRST: bool> Fold for End<IS_FIRST> {
    #[inline]
    fn finish(&mut self) -> Result<Sequence> {
        Ok(self.0.take().into())
    }

    #[inline]
    fn reset(&mut self) {
        self.0 = None;
    }
}

/// The longest text whose room a join uses again.
const MOST_KEPT: usize = 64 << 10;

/// `fn:string-join`
pub struct Join {
    separator: Text,
    text: String,
    has_started: bool,
    charge: Charge,
}

impl Join {
    /// With no text yet.
    pub fn new(separator: &str) -> Self {
        Self {
            separator: separator.into(),
            text: String::new(),
            has_started: false,
            charge: Charge::default(),
        }
    }

    /// The text so far.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl Sink for Join {
    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        each_atomic(item, |value| {
            let text = value.as_str();
            self.string(text.unwrap_or(""))?;
            if text.is_none() {
                // Writing to a string cannot fail.
                _ = write!(self.text, "{value}");
            }
            Ok(())
        })
    }

    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        let length = self.text.len() + self.separator.len() + text.len();
        if length > self.charge.bytes() {
            self.charge.grow_to(length + length.min(4096))?;
        }
        if self.has_started {
            self.text.push_str(&self.separator);
        }
        self.has_started = true;
        self.text.push_str(text);
        Ok(())
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.string(text)
    }
}

impl Fold for Join {
    #[inline]
    fn finish(&mut self) -> Result<Sequence> {
        budget::check(self.text.len())?;
        let joined = self.text().into();
        self.reset();
        Ok(joined)
    }

    #[inline]
    fn reset(&mut self) {
        self.text.clear();
        self.has_started = false;
        if self.charge.bytes() > MOST_KEPT {
            (self.text, self.charge) = Default::default();
        }
    }

    fn suspend(&mut self) -> Result<Sequence> {
        Ok(self.has_started.then(|| self.finish()).transpose()?.into())
    }
}

impl Carry for Items {
    fn copy_from(&mut self, first: &Self) -> bool {
        first.is_empty()
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.is_empty() && copy.is_empty()
    }

    fn accepts(&self, later: &Self) -> bool {
        self.items.has_room_for(&later.items)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.items.try_append(later.items.take())
    }
}

impl Carry for Count {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.0 = first.0;
        true
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.0 == copy.0
    }

    fn accepts(&self, later: &Self) -> bool {
        self.0.checked_add(later.0).is_some()
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.0 += later.0;
        Ok(())
    }
}

impl Carry for Exists {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.0 = first.0;
        true
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.0 == copy.0
    }

    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.0 |= later.0;
        Ok(())
    }
}

impl<const IS_FIRST: bool> Carry for End<IS_FIRST> {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.0.clone_from(&first.0);
        IS_FIRST
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.0.is_some() == copy.0.is_some()
    }

    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        later.0.as_ref().map_or(Ok(()), |item| self.item(item))
    }
}

impl Carry for Join {
    fn copy_from(&mut self, first: &Self) -> bool {
        (self.text, self.has_started) = (first.text.clone(), first.has_started);
        true
    }

    fn is_same(&self, copy: &Self) -> bool {
        (self.text.len(), self.has_started) == (copy.text.len(), copy.has_started)
    }

    fn accepts(&self, _: &Self) -> bool {
        true
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        if !later.has_started {
            return Ok(());
        }
        self.string(&later.text)
    }
}
