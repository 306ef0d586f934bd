//! The arguments and results of Rust functions.

use std::borrow::Cow;
use std::fmt::Display;

use crate::value::{Atomic, Item, Sequence};
use crate::xml::is_xml_character;
use crate::{Error, Result};

/// A Rust function, behind the conversions of its arguments and result.
pub type Function = fn(&[Sequence]) -> Result<Sequence>;

/// An argument of a type that Rust takes as text.
pub fn text(argument: &Sequence) -> Result<Sequence> {
    argument.iter().map(|item| item.string_value()).collect()
}

/// An argument that may be absent, given how to read one that is there.
pub fn optional<'a, T>(
    argument: &'a Sequence,
    read: impl Fn(&'a Sequence) -> Result<T>,
) -> Result<Option<T>> {
    (!argument.is_empty()).then(|| read(argument)).transpose()
}

/// Each item of an argument, alone.
#[must_use]
pub fn each(argument: &Sequence) -> Vec<Sequence> {
    argument.iter().map(Sequence::from).collect()
}

/// The result of the function called `name`, for the query to check against its declared type.
pub fn returned<Declared: ?Sized>(name: &str, result: impl Returned<Declared>) -> Result<Sequence> {
    let mut items = Vec::new();
    match result.add_to(&mut items) {
        Ok(()) => Ok(items.into()),
        Err(reason) => Err(Error::dynamic(
            "FOER0000",
            format!("{name} failed: {reason}"),
        )),
    }
}

/// Integers as untyped values, which the query casts to a narrower type and so checks.
pub fn narrowable(integers: Sequence) -> Result<Sequence> {
    let untyped = |item: Item| item.string_value().map(Atomic::untyped);
    integers.iter().map(untyped).collect()
}

/// What a function can return, if the query declares that each item is `Declared`.
#[diagnostic::on_unimplemented(
    message = "the query declares that this function returns `{Declared}`, and it returns `{Self}`",
    note = "it may also return an `Option`, a `Vec` or a `Result` of that"
)]
pub trait Returned<Declared: ?Sized> {
    /// Adds its items, or says why it has none.
    fn add_to(self, items: &mut Vec<Item>) -> Result<(), String>;
}

macro_rules! returns {
    ($($declared:ty: $($rust:ty),* => $convert:expr;)*) => {$($(
        impl Returned<$declared> for $rust {
            fn add_to(self, items: &mut Vec<Item>) -> Result<(), String> {
                $convert(self).map(|value| items.push(Item::from(value)))
            }
        }
    )*)*};
}

returns! {
    str: String, &str, Cow<'_, str> => untyped;
    i64: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => integer;
    f64: f32 => |value| Ok(f64::from(value));
    f64: f64 => Ok;
    bool: bool => Ok;
}

/// The query casts it to the declared type.
fn untyped(text: impl AsRef<str>) -> Result<Atomic, String> {
    match text
        .as_ref()
        .chars()
        .find(|character| !is_xml_character(*character))
    {
        Some(character) => Err(format!(
            "its result has {character:?}, which XML does not allow"
        )),
        None => Ok(Atomic::untyped(text.as_ref())),
    }
}

fn integer<T: TryInto<i64> + Display + Copy>(value: T) -> Result<i64, String> {
    value
        .try_into()
        .map_err(|_| format!("{value} is too large for xs:integer"))
}

impl<Declared: ?Sized, T: Returned<Declared>> Returned<Declared> for Option<T> {
    fn add_to(self, items: &mut Vec<Item>) -> Result<(), String> {
        self.map_or(Ok(()), |value| value.add_to(items))
    }
}

impl<Declared: ?Sized, T: Returned<Declared>> Returned<Declared> for Vec<T> {
    fn add_to(self, items: &mut Vec<Item>) -> Result<(), String> {
        self.into_iter().try_for_each(|value| value.add_to(items))
    }
}

impl<Declared: ?Sized, T: Returned<Declared>, E: Display> Returned<Declared> for Result<T, E> {
    fn add_to(self, items: &mut Vec<Item>) -> Result<(), String> {
        self.map_err(|cause| cause.to_string())?.add_to(items)
    }
}
