//! The fields of a row, as types that implement `FromStr`.

use std::any::{Any, TypeId, type_name};
use std::cell::Cell;
use std::fmt::Display;
use std::str::FromStr;

use xsm_runtime::value::{Field, is_nil, is_space};

use crate::{Error, Result};

/// Converts a value to the type of the field called `name`. A row that is one value has no name.
///
/// # Errors
/// If it does not fit. What `FromStr` said is then in `cause`.
#[inline]
pub fn field<T: FromField<Shape>, Shape>(
    value: Field<'_>,
    name: &str,
    cause: &Cause<T::Refusal>,
) -> Result<T> {
    T::from_field(value, name, cause)
}

/// A type that a field can have. `Shape` only keeps the three implementations apart.
#[diagnostic::on_unimplemented(
    message = "one value of a row cannot have the type `{Self}`",
    note = "a value is a type that implements `FromStr`, or an `Option` or a `Vec` of one",
    note = "for a struct, return a map of its fields; for one that holds structs or is an enum, write `-> serde(Type)`"
)]
pub trait FromField<Shape>: Sized {
    type Refusal;

    fn from_field(field: Field<'_>, name: &str, cause: &Cause<Self::Refusal>) -> Result<Self>;
}

impl<T: FromStr + 'static> FromField<()> for T {
    type Refusal = T::Err;

    #[inline]
    fn from_field(field: Field<'_>, name: &str, cause: &Cause<T::Err>) -> Result<Self> {
        let value = at_most_one(field, name, |text, double| cause.parse(text, double, name))?;
        value.ok_or_else(|| Error::dynamic("XPTY0004", format!("{} {NO_VALUE}", subject(name))))
    }
}

impl<T: FromStr + 'static> FromField<Option<()>> for Option<T> {
    type Refusal = T::Err;

    #[inline]
    fn from_field(field: Field<'_>, name: &str, cause: &Cause<T::Err>) -> Result<Self> {
        let value = at_most_one(field, name, |text, double| {
            (!is_nil(text))
                .then(|| cause.parse(text, double, name))
                .transpose()
        });
        value.map(Option::flatten)
    }
}

impl<T: FromStr + 'static> FromField<Vec<()>> for Vec<T> {
    type Refusal = T::Err;

    #[inline]
    fn from_field(field: Field<'_>, name: &str, cause: &Cause<T::Err>) -> Result<Self> {
        let mut values = match field {
            Field::Texts(texts) => Self::with_capacity(texts.len()),
            _ => Self::new(),
        };
        field
            .each_text(|text, double| cause.parse(text, double, name).map(|it| values.push(it)))?;
        Ok(values)
    }
}

pub(super) const NO_VALUE: &str = "has no value; make it an `Option`";
pub(super) const MANY_VALUES: &str =
    "has more than one value; make it a `Vec`, or choose one with [1]";

pub(super) fn subject(name: &str) -> String {
    match name {
        "" => "the row".to_owned(),
        _ => format!("the field `{name}`"),
    }
}

#[inline]
fn at_most_one<T>(
    field: Field<'_>,
    name: &str,
    convert: impl Fn(&str, Option<f64>) -> Result<T>,
) -> Result<Option<T>> {
    let mut value = None;
    field.each_text(|text, double| {
        if value.is_some() {
            let message = format!("{} {MANY_VALUES}", subject(name));
            return Err(Error::dynamic("XPTY0004", message).with_value(text));
        }
        value = Some(convert(text, double)?);
        Ok(())
    })?;
    Ok(value)
}

/// Why a text is no value of a type.
pub(super) enum Misfit<Refusal> {
    Refused(Refusal),
    TooLarge,
}

/// The value of a text. `double` is the same value, if the query made it one.
#[inline]
pub(super) fn parse<T: FromStr + 'static>(
    text: &str,
    double: Option<f64>,
) -> Result<T, Misfit<T::Err>> {
    let value = (text.parse()).or_else(|_| parse_as_xml_spells_it(text, double));
    let value = value.map_err(Misfit::Refused)?;
    // Rust reads a number that is too large for a float as infinity.
    if is_infinite(&value) && text.bytes().any(|byte| byte.is_ascii_digit()) {
        return Err(Misfit::TooLarge);
    }
    Ok(value)
}

#[inline]
fn is_infinite(value: &dyn Any) -> bool {
    value.downcast_ref().copied().is_some_and(f64::is_infinite)
        || value.downcast_ref().copied().is_some_and(f32::is_infinite)
}

/// XML Schema allows blanks around any value but a string, and `1` and `0` as booleans.
#[cold]
fn parse_as_xml_spells_it<T: FromStr + 'static>(
    text: &str,
    double: Option<f64>,
) -> Result<T, T::Err> {
    // A sum of untyped numbers is a double, which from a million on is spelled with an exponent.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if let Some(double) = double
        && double.abs() < EXACT
        && let Ok(value) = double.to_string().parse()
    {
        return Ok(value);
    }
    match (
        text.trim_matches(is_space),
        TypeId::of::<T>() == TypeId::of::<bool>(),
    ) {
        ("1", true) => "true".parse(),
        ("0", true) => "false".parse(),
        (trimmed, _) => trimmed.parse(),
    }
}

/// What is said of a value that does not fit `T`.
#[cold]
pub(super) fn complaint<T, Refusal>(misfit: &Misfit<Refusal>) -> String {
    // `DateTime<Utc>` for `chrono::DateTime<chrono::Utc>`.
    let words = type_name::<T>().split_inclusive(['<', ',', ' ', '(', '[', '&']);
    let name: String = words.filter_map(|word| word.rsplit("::").next()).collect();
    match misfit {
        Misfit::Refused(_) => format!("is not a valid `{name}`"),
        Misfit::TooLarge => format!("is not a valid `{name}`: the number is too large"),
    }
}

/// Keeps the error of `FromStr`, of which generic code knows nothing, for the macro's code to explain.
///
/// `(&&&cause).explain(error)` finds the first of [`Sourced`], [`Shown`] and [`Silent`] that applies.
pub struct Cause<Refusal>(Cell<Option<Refusal>>);

impl<Refusal> Cause<Refusal> {
    #[allow(clippy::new_without_default)]
    #[must_use]
    pub fn new() -> Self {
        Self(Cell::new(None))
    }

    #[inline]
    fn parse<T: FromStr<Err = Refusal> + 'static>(
        &self,
        text: &str,
        double: Option<f64>,
        name: &str,
    ) -> Result<T> {
        parse(text, double).map_err(|misfit| {
            let message = format!("{} {}", subject(name), complaint::<T, _>(&misfit));
            if let Misfit::Refused(refusal) = misfit {
                self.0.set(Some(refusal));
            }
            Error::dynamic("FORG0001", message).with_value(text)
        })
    }
}

pub trait Sourced {
    fn explain(&self, error: Error) -> Error;
}

impl<Refusal: Into<Box<dyn std::error::Error + Send + Sync>>> Sourced for &&Cause<Refusal> {
    fn explain(&self, error: Error) -> Error {
        (self.0.take().into_iter()).fold(error, |error, cause| error.caused_by(cause.into()))
    }
}

pub trait Shown {
    fn explain(&self, error: Error) -> Error;
}

impl<Refusal: Display> Shown for &Cause<Refusal> {
    fn explain(&self, error: Error) -> Error {
        (self.0.take().into_iter()).fold(error, |error, cause| {
            error.caused_by(cause.to_string().into())
        })
    }
}

pub trait Silent {
    fn explain(&self, error: Error) -> Error {
        error
    }
}

impl<Refusal> Silent for Cause<Refusal> {}
