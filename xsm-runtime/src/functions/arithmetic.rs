//! The arithmetic operators.

use crate::value::{Atomic, Decimal, Operator, Sequence, parse_decimal, parse_double};
use crate::{Error, Result};

macro_rules! operators {
    ($($name:ident $operator:ident $symbol:literal,)*) => {
        $(
            #[doc = concat!("`", $symbol, "` of two values, or nothing if one is missing.")]
            pub fn $name(left: &Sequence, right: &Sequence) -> Result<Sequence> {
                Operator::$operator.apply_to_operands(left, right)
            }
        )*
    };
}

operators! {
    add Add "+",
    subtract Subtract "-",
    multiply Multiply "*",
    divide Divide "div",
    integer_divide IntegerDivide "idiv",
    modulo Modulo "mod",
}

macro_rules! unboxed {
    ($($name:ident($operand:ty) $operator:ident $method:ident,)*) => {$(
        #[doc = concat!("`", stringify!($operator), "` on two `", stringify!($operand), "`.")]
        #[inline]
        pub fn $name(left: $operand, right: $operand) -> Result<$operand> {
            Operator::$operator.$method(left, right)
        }
    )*};
}

unboxed! {
    integer_add(i64) Add on_integers,
    integer_subtract(i64) Subtract on_integers,
    integer_multiply(i64) Multiply on_integers,
    integer_quotient(i64) IntegerDivide on_integers,
    integer_modulo(i64) Modulo on_integers,
    double_add(f64) Add on_floating,
    double_subtract(f64) Subtract on_floating,
    double_multiply(f64) Multiply on_floating,
    double_divide(f64) Divide on_floating,
}

/// An untyped value that is spelled as a decimal, as one. Any other value stays as it is.
pub fn untyped_as_decimal(value: &Sequence) -> Result<Sequence> {
    let Some(Atomic::Untyped(text)) = value.as_optional_atomic()? else {
        return Ok(value.clone());
    };
    match parse_decimal(text) {
        Err(error) if error.code() == Some("FORG0001") => Ok(value.clone()),
        decimal => Ok(Atomic::Decimal(decimal?).into()),
    }
}

/// A double or a float as an integer, unless it may have been rounded. Any other value stays.
pub fn require_exact(value: &Sequence) -> Result<Sequence> {
    let (number, digits, atomic) = match value.as_optional_atomic()? {
        Some(atomic @ Atomic::Double(number)) => (*number, f64::MANTISSA_DIGITS, atomic),
        Some(atomic @ Atomic::Float(number)) => (f64::from(*number), f32::MANTISSA_DIGITS, atomic),
        _ => return Ok(value.clone()),
    };
    if number.fract() == 0.0 && number.abs() < (1_u64 << digits) as f64 {
        return Ok((number as i64).into());
    }
    let message = "the result is a double, which is not exact; compute with decimals, as in \
                   `xs:decimal(price)` or `sum(price ! xs:decimal(.))`. The double is";
    Err(Error::dynamic(
        "FORG0001",
        format!("{message} {}", atomic.text()),
    ))
}

/// Unary `+`.
pub fn plus(operand: &Sequence) -> Result<Sequence> {
    Ok(match operand.as_optional_atomic()? {
        None => Sequence::empty(),
        Some(Atomic::Untyped(text)) => parse_double(text)?.into(),
        Some(number) if number.is_numeric() => operand.clone(),
        Some(_) => return Err(operand.mismatch("a number")),
    })
}

/// Unary `-`.
pub fn negate(operand: &Sequence) -> Result<Sequence> {
    Ok(match plus(operand)?.as_optional_atomic()? {
        Some(Atomic::Integer(integer, _)) => integer_subtract(0, *integer)?.into(),
        Some(Atomic::Decimal(decimal)) => Atomic::Decimal(Decimal::ZERO - decimal).into(),
        Some(Atomic::Float(float)) => Atomic::Float(-float).into(),
        Some(Atomic::Double(double)) => (-double).into(),
        _ => Sequence::empty(),
    })
}

/// `to`
pub fn range(first: &Sequence, last: &Sequence) -> Result<Sequence> {
    if first.is_empty() || last.is_empty() {
        return Ok(Sequence::empty());
    }
    Sequence::range(first.as_int()?, last.as_int()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_shows_its_operands() {
        for (result, code, value) in [
            (
                integer_multiply(i64::MAX, 2),
                "FOAR0002",
                "9223372036854775807 * 2",
            ),
            (
                integer_quotient(i64::MIN, -1),
                "FOAR0002",
                "-9223372036854775808 idiv -1",
            ),
            (integer_modulo(7, 0), "FOAR0001", "7 mod 0"),
        ] {
            let error = result.unwrap_err();
            assert_eq!((error.code(), error.value()), (Some(code), Some(value)));
        }
    }
}
