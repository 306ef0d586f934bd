//! The value of any expression.

mod builder;

use builder::List;
pub use builder::SequenceBuilder;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Atomic, Item, Str, budget};
use crate::{Error, ErrorKind, Result};

/// The most items that a query may put into one list: 4 GiB of them.
const MOST_STORED: usize = 1 << 27;

#[inline]
fn check_length(len: usize) -> Result<()> {
    if len <= MOST_STORED {
        return Ok(());
    }
    let message = format!("a sequence to be held passes the limit of {MOST_STORED} items");
    Err(Error::new(ErrorKind::Limit, message).with_code("XPDY0130"))
}

/// An ordered list of items. Cloning and slicing take constant time.
#[derive(Clone, Default)]
pub struct Sequence(Items);

/// `Shared` and `Integers` hold at least two items.
#[derive(Clone, Default)]
enum Items {
    #[default]
    None,
    One(Item),
    Shared(Arc<List>, Range<usize>),
    Integers {
        first: i64,
        len: usize,
    },
}

impl Sequence {
    /// The empty sequence.
    #[inline]
    pub const fn empty() -> Self {
        Self(Items::None)
    }

    /// Gives an empty sequence its only item.
    #[inline(always)]
    pub(super) fn start_with(&mut self, value: impl FnOnce() -> Atomic) {
        std::mem::forget(std::mem::replace(self, value().into()));
    }

    /// The integers from `first` to `last` inclusive, which take no memory.
    pub fn range(first: i64, last: i64) -> Result<Self> {
        if first > last {
            return Ok(Self::empty());
        }
        let len = i64::try_from(i128::from(last) - i128::from(first) + 1).ok();
        match len.and_then(|len| usize::try_from(len).ok()) {
            Some(1) => Ok(first.into()),
            Some(len) => Ok(Self(Items::Integers { first, len })),
            None => Err(Error::dynamic("XPDY0130", "the range is too long")),
        }
    }

    /// The first and last integer, if this is a range that takes no memory.
    #[inline]
    pub fn as_range(&self) -> Option<(i64, i64)> {
        match self.0 {
            Items::Integers { first, len } => Some((first, first + (len - 1) as i64)),
            _ => None,
        }
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Items::None => 0,
            Items::One(_) => 1,
            Items::Shared(_, range) => range.len(),
            Items::Integers { len, .. } => *len,
        }
    }

    /// Whether there is no item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Items::None)
    }

    /// The items that are in memory: all of them, or none if this is a range.
    #[inline]
    pub fn stored(&self) -> &[Item] {
        match &self.0 {
            Items::None | Items::Integers { .. } => &[],
            Items::One(item) => std::slice::from_ref(item),
            Items::Shared(items, range) => &items.items[range.clone()],
        }
    }

    /// The item at an index counted from 0.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Item> {
        match self.0 {
            Items::Integers { first, len } => (index < len).then(|| (first + index as i64).into()),
            _ => self.stored().get(index).cloned(),
        }
    }

    /// The first item.
    #[inline]
    pub fn first(&self) -> Option<Item> {
        self.get(0)
    }

    /// The last item.
    #[inline]
    pub fn last(&self) -> Option<Item> {
        self.get(self.len().checked_sub(1)?)
    }

    /// The items at these indexes, as far as there are any.
    #[must_use]
    pub fn slice(&self, indexes: Range<usize>) -> Self {
        let Range { start, end } = indexes;
        let len = end.min(self.len()).saturating_sub(start);
        match &self.0 {
            _ if len == 0 => Self::empty(),
            Items::Shared(items, range) if len > 1 => {
                let start = range.start + start;
                Self(Items::Shared(items.clone(), start..start + len))
            }
            Items::Integers { first, .. } if len > 1 => Self(Items::Integers {
                first: first + start as i64,
                len,
            }),
            _ => self.get(start).into(),
        }
    }

    /// The items, in order.
    #[inline]
    pub fn iter(&self) -> Iter {
        self.clone().into_iter()
    }

    /// The items, in order, without cloning those in memory.
    #[inline]
    pub fn borrowed(&self) -> impl Iterator<Item = Cow<'_, Item>> {
        let stored = self.stored();
        (0..self.len()).map(move |index| match (stored.get(index), &self.0) {
            (Some(item), _) => Cow::Borrowed(item),
            (_, Items::Integers { first, .. }) => Cow::Owned((first + index as i64).into()),
            _ => unreachable!("only a range stores fewer items than it has"),
        })
    }

    /// Visits each item without cloning it, until an error.
    #[inline]
    pub fn try_for_each(&self, mut each: impl FnMut(&Item) -> Result<()>) -> Result<()> {
        match self.as_range() {
            Some((first, last)) => (first..=last)
                .try_for_each(|integer| super::budget::tick().and_then(|()| each(&integer.into()))),
            None => self.stored().iter().try_for_each(each),
        }
    }

    /// What `fn:data` gives.
    pub fn atomized(&self) -> Result<Self> {
        let judged = if self.are_alike(false) { 1 } else { usize::MAX };
        if (self.stored().iter().take(judged)).all(|item| matches!(item, Item::Atomic(_))) {
            return Ok(self.clone());
        }
        let mut values = SequenceBuilder::default();
        self.try_for_each(|item| item.atomize(&mut |value| values.try_append(value.into())))?;
        Ok(values.take())
    }

    /// What `fn:boolean` gives.
    #[inline]
    pub fn effective_boolean(&self) -> Result<bool> {
        let truth = match self.stored() {
            [] if self.is_empty() => Some(false),
            [Item::Node(_), ..] => Some(true),
            [Item::Atomic(value)] => value.truth(),
            _ => None,
        };
        truth.ok_or_else(|| {
            let message = format!("{} is neither true nor false", self.type_name());
            Error::dynamic("FORG0006", message)
        })
    }

    /// Refuses a range that is longer than any list can be.
    #[inline]
    pub(crate) fn bounded(&self) -> Result<&Self> {
        check_length(self.len()).map(|()| self)
    }

    /// Fails unless there is room for a copy, which a range that takes no memory now may lack.
    #[inline]
    pub(crate) fn storable(&self) -> Result<&Self> {
        budget::check(self.bounded()?.len() * size_of::<Item>()).map(|()| self)
    }

    /// These items, which may take many times the memory of what they are made from.
    pub(crate) fn within_budget<T: Into<Item>>(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut all = SequenceBuilder::default();
        (items.into_iter()).try_for_each(|item| all.try_append(item.into().into()))?;
        Ok(all.take())
    }

    /// What `fn:string` gives, without a copy of what is text already.
    #[inline]
    pub fn string(&self) -> Result<Str<'_>> {
        Ok(match self.as_optional_item()? {
            None => "".into(),
            Some(Item::Atomic(value)) if let Some(text) = value.as_str() => text.into(),
            Some(Item::Node(node)) => node.string_value().into(),
            Some(item) => Str::Owned(item.string_value()?),
        })
    }

    /// The same items, unless one is a caught error, which is raised again.
    #[inline]
    pub fn unless_caught(&self) -> Result<&Self> {
        match self.stored().iter().find_map(Item::downcast::<Error>) {
            Some(error) => Err(error.clone()),
            None => Ok(self),
        }
    }

    /// What this is, for messages.
    pub fn type_name(&self) -> String {
        match &self.0 {
            Items::None => "an empty sequence".into(),
            Items::One(item) => item.type_name(),
            _ => format!("a sequence of {} items", self.len()),
        }
    }

    /// The `XPTY0004` for finding this where something else is `expected`.
    #[cold]
    pub fn mismatch(&self, expected: &str) -> Error {
        match &self.0 {
            Items::One(item) => item.mismatch(expected),
            _ => Error::dynamic(
                "XPTY0004",
                format!("expected {expected}, found {}", self.type_name()),
            ),
        }
    }
}

/// Views of an argument whose type is known. Each is `XPTY0004` for anything else.
impl Sequence {
    /// The only item.
    #[inline]
    pub fn as_item(&self) -> Result<&Item> {
        match &self.0 {
            Items::One(item) => Ok(item),
            _ => Err(self.mismatch("exactly one item")),
        }
    }

    /// The only item, if there is any.
    #[inline]
    pub fn as_optional_item(&self) -> Result<Option<&Item>> {
        match &self.0 {
            Items::None => Ok(None),
            Items::One(item) => Ok(Some(item)),
            _ => Err(self.mismatch("at most one item")),
        }
    }

    /// The only item, an atomic value.
    #[inline]
    pub fn as_atomic(&self) -> Result<&Atomic> {
        self.as_item()?.as_atomic()
    }

    /// The only item, an atomic value, if there is any.
    #[inline]
    pub fn as_optional_atomic(&self) -> Result<Option<&Atomic>> {
        self.as_optional_item()?.map(Item::as_atomic).transpose()
    }

    /// The only item, an opaque `T`.
    #[inline]
    pub fn as_opaque<T: Any>(&self) -> Result<&T> {
        let value = self.as_item()?.downcast();
        value.ok_or_else(|| self.mismatch("a prepared value"))
    }

    /// A string, untyped value or URI. The empty sequence gives `""`.
    #[inline]
    pub fn as_str(&self) -> Result<&str> {
        match self.as_optional_atomic()? {
            None => Ok(""),
            Some(value) => value.as_str().ok_or_else(|| self.mismatch("xs:string")),
        }
    }

    /// One boolean.
    #[inline]
    pub fn as_bool(&self) -> Result<bool> {
        match self.as_atomic()? {
            Atomic::Boolean(value) => Ok(*value),
            _ => Err(self.mismatch("xs:boolean")),
        }
    }

    /// One integer.
    #[inline]
    pub fn as_int(&self) -> Result<i64> {
        let integer = self.as_atomic()?.as_integer();
        integer.ok_or_else(|| self.mismatch("xs:integer"))
    }

    /// One number, promoted to `xs:double`.
    #[inline]
    pub fn as_double(&self) -> Result<f64> {
        let double = self.as_atomic()?.as_double();
        double.ok_or_else(|| self.mismatch("xs:double"))
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_range() {
            Some((first, last)) => write!(f, "[{first} to {last}]"),
            None => self.stored().fmt(f),
        }
    }
}

impl From<Item> for Sequence {
    #[inline]
    fn from(item: Item) -> Self {
        Self(Items::One(item))
    }
}

impl From<Vec<Item>> for Sequence {
    fn from(mut items: Vec<Item>) -> Self {
        match items.len() {
            0 | 1 => items.pop().into(),
            len => Self(Items::Shared(Arc::new(List::new(items)), 0..len)),
        }
    }
}

impl<T: Into<Sequence>> From<Option<T>> for Sequence {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

impl<T: Into<Item>> FromIterator<T> for Sequence {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut builder = SequenceBuilder::default();
        items.into_iter().for_each(|item| builder.push(item.into()));
        builder.take()
    }
}

/// Concatenates.
impl FromIterator<Sequence> for Sequence {
    fn from_iter<I: IntoIterator<Item = Sequence>>(parts: I) -> Self {
        let mut builder = SequenceBuilder::default();
        parts.into_iter().for_each(|part| builder.append(part));
        builder.take()
    }
}

/// The items of a sequence, by value.
#[derive(Clone)]
pub struct Iter {
    sequence: Sequence,
    indexes: Range<usize>,
}

impl Iterator for Iter {
    type Item = Item;

    #[inline]
    fn next(&mut self) -> Option<Item> {
        self.sequence.get(self.indexes.next()?)
    }

    fn nth(&mut self, skipped: usize) -> Option<Item> {
        self.sequence.get(self.indexes.nth(skipped)?)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indexes.size_hint()
    }
}

impl DoubleEndedIterator for Iter {
    fn next_back(&mut self) -> Option<Item> {
        self.sequence.get(self.indexes.next_back()?)
    }
}

impl ExactSizeIterator for Iter {}

impl IntoIterator for Sequence {
    type Item = Item;
    type IntoIter = Iter;

    #[inline]
    fn into_iter(self) -> Iter {
        Iter {
            indexes: 0..self.len(),
            sequence: self,
        }
    }
}

impl IntoIterator for &Sequence {
    type Item = Item;
    type IntoIter = Iter;

    #[inline]
    fn into_iter(self) -> Iter {
        self.iter()
    }
}
