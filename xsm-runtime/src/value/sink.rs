//! Where a machine sends items as it finds them.

use std::mem::ManuallyDrop;

use super::{Atomic, Item, Sequence};
use crate::Result;

/// Takes the items of a sequence, one at a time.
pub trait Sink {
    /// Takes the next item.
    fn item(&mut self, item: &Item) -> Result<()>;

    /// Takes the next items.
    #[inline]
    fn items(&mut self, items: &Sequence) -> Result<()> {
        items.try_for_each(|item| self.item(item))
    }

    /// Takes an `xs:string`.
    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        self.item(&Atomic::string(text).into())
    }

    /// Takes an `xs:untypedAtomic`.
    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.item(&Atomic::untyped(text).into())
    }

    /// Takes an `xs:integer`.
    #[inline(always)]
    fn integer(&mut self, integer: i64) -> Result<()> {
        // There is nothing to drop, and finding that out would take a call.
        self.item(&ManuallyDrop::new(integer.into()))
    }

    /// Takes an array of these members. The folds of tuples do not make one.
    #[inline]
    fn tuple(&mut self, fields: &[Sequence]) -> Result<()> {
        self.item(&Item::Array(fields.into()))
    }

    /// Whether later items cannot change the result.
    #[inline]
    fn is_decided(&self) -> bool {
        false
    }
}
