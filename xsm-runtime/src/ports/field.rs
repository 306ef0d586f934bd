//! The fields of a result, as the user's own types.

use std::any::{Any, TypeId, type_name};
use std::str::FromStr;

use crate::value::{Atomic, Field, is_space};
use crate::{Error, Result};

impl Field<'_> {
    /// Converts the value to the type of the field called `name`.
    #[inline]
    pub fn get<T: FromField<Shape>, Shape>(self, name: &str) -> Result<T> {
        T::from_field(self, name)
    }

    /// Gives the text of each value, and the number if the query made it a double or a float.
    #[inline]
    fn each(self, mut each: impl FnMut(&str, Option<f64>) -> Result<()>) -> Result<()> {
        match self {
            Self::Text(text) | Self::Untyped(text) => each(text, None),
            Self::Texts(texts) => (texts.iter().try_for_each(|text| each(text, None)))
                .map_err(|error| crate::value::blame(error, texts)),
            Self::Integer(integer) => each(itoa::Buffer::new().format(integer), None),
            other => other.sequence().try_for_each(|item| {
                item.atomize(&mut |value| match (value.as_str(), &value) {
                    (Some(text), _) => each(text, None),
                    (_, Atomic::Double(_) | Atomic::Float(_)) => {
                        each(&value.to_string(), value.as_double())
                    }
                    _ => each(&value.to_string(), None),
                })
            }),
        }
    }
}

/// A type that a field can have. `Shape` only keeps the three implementations apart.
#[diagnostic::on_unimplemented(
    message = "a field of a row cannot have the type `{Self}`",
    note = "a field is a type that implements `FromStr`, or an `Option` or a `Vec` of one"
)]
pub trait FromField<Shape>: Sized {
    /// Converts the value of the field called `name`.
    fn from_field(field: Field<'_>, name: &str) -> Result<Self>;
}

impl<T: FromStr + 'static> FromField<()> for T {
    #[inline]
    fn from_field(field: Field<'_>, name: &str) -> Result<Self> {
        let missing = || {
            Error::dynamic(
                "XPTY0004",
                format!("the field `{name}` has no value; make it an `Option`"),
            )
        };
        field
            .get::<Option<T>, Option<()>>(name)?
            .ok_or_else(missing)
    }
}

impl<T: FromStr + 'static> FromField<Option<()>> for Option<T> {
    #[inline]
    fn from_field(field: Field<'_>, name: &str) -> Result<Self> {
        let mut value = None;
        field.each(|text, double| {
            if value.is_some() {
                let message = format!("the field `{name}` has more than one value; make it a `Vec`, or choose one with [1]");
                return Err(Error::dynamic("XPTY0004", message).with_value(text));
            }
            value = Some(parse(text, double, name)?);
            Ok(())
        })?;
        Ok(value)
    }
}

impl<T: FromStr + 'static> FromField<Vec<()>> for Vec<T> {
    #[inline]
    fn from_field(field: Field<'_>, name: &str) -> Result<Self> {
        let mut values = Self::with_capacity(if let Field::Texts(texts) = field {
            texts.len()
        } else {
            0
        });
        field.each(|text, double| parse(text, double, name).map(|value| values.push(value)))?;
        Ok(values)
    }
}

#[inline]
fn parse<T: FromStr + 'static>(text: &str, double: Option<f64>, name: &str) -> Result<T> {
    let value = (text.parse()).or_else(|_| parse_as_xml_spells_it(text, double, name))?;
    // Rust reads a number that is too large for a float as infinity.
    if is_infinite(&value) && text.bytes().any(|byte| byte.is_ascii_digit()) {
        return Err(misfit::<T>(text, name, ": the number is too large"));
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
    name: &str,
) -> Result<T> {
    // A sum of untyped numbers is a double, which from a million on is spelled with an exponent.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if let Some(double) = double
        && double.abs() < EXACT
        && let Ok(value) = double.to_string().parse()
    {
        return Ok(value);
    }
    let respelled = match (
        text.trim_matches(is_space),
        TypeId::of::<T>() == TypeId::of::<bool>(),
    ) {
        ("1", true) => "true",
        ("0", true) => "false",
        (trimmed, _) => trimmed,
    };
    (respelled.parse())
        .map_err(|cause| misfit::<T>(text, name, &reason(&cause).unwrap_or_default()))
}

#[cold]
fn misfit<T>(text: &str, name: &str, reason: &str) -> Error {
    // Of `core::num::NonZero<u32>`, all but the path.
    let full = type_name::<T>();
    let path = full.split('<').next().and_then(|outer| outer.rfind("::"));
    let wanted = &full[path.map_or(0, |end| end + 2)..];
    let message = format!("the field `{name}` is not a valid `{wanted}`{reason}");
    Error::dynamic("FORG0001", message).with_value(text)
}

/// What a parse error says, for the common types. `FromStr` does not promise that it can be shown.
fn reason(cause: &dyn Any) -> Option<String> {
    macro_rules! shown_as {
        ($($error:ty),*) => { None$(.or_else(|| cause.downcast_ref::<$error>().map(|cause| format!(": {cause}"))))* };
    }
    shown_as!(
        String,
        &str,
        std::num::ParseIntError,
        Box<dyn std::error::Error>,
        Box<dyn std::error::Error + Send + Sync>
    )
}
