//! Where a machine sends items as it finds them.

use std::mem::ManuallyDrop;

use super::{Atomic, Field, Item, Markup, Packed, Sequence};
use crate::Result;

/// Takes the items of a sequence, one at a time. Each form is boxed unless a sink knows better.
pub trait Sink: Send {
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
        self.scalar(integer.into())
    }

    /// Takes a number, a moment or a boolean.
    #[inline(always)]
    fn scalar(&mut self, value: Atomic) -> Result<()> {
        // There is nothing to drop, and finding that out would take a call.
        self.item(&ManuallyDrop::new(value.into()))
    }

    /// Takes an array with a member for each field.
    #[inline]
    fn tuple(&mut self, fields: &[Field<'_>]) -> Result<()> {
        self.item(&Field::array(fields).into())
    }

    /// Takes the parts of a [`Markup`].
    #[inline]
    fn markup(&mut self, bytes: &[u8], items: &Sequence) -> Result<()> {
        self.item(&Markup::item(bytes, items))
    }

    /// Takes items from an operator's row.
    #[inline]
    fn packed(&mut self, items: Packed<'_>) -> Result<()> {
        items.feed(self)
    }

    /// Whether later items cannot change the result.
    #[inline]
    fn is_decided(&self) -> bool {
        false
    }
}
