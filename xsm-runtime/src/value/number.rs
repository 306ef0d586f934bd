//! Numbers to and from text.

use std::fmt;
use std::str::FromStr;

use smol_str::{ToSmolStr, format_smolstr};

use super::cast::invalid;
use super::{AtomicType, Decimal, Text, is_space};
use crate::{Error, Result};

/// So many digits always fit the 53 bits of a double.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// Casts text to `xs:double`.
#[inline]
pub fn parse_double(text: &str) -> Result<f64> {
    try_parse_double(text).ok_or_else(|| invalid(text, AtomicType::Double))
}

#[inline]
pub(crate) fn try_parse_double(text: &str) -> Option<f64> {
    short_plain_double(text.as_bytes()).or_else(|| parse_floating(text))
}

/// Both operands of the division are exact, so its result is correctly rounded.
#[inline]
fn short_plain_double(bytes: &[u8]) -> Option<f64> {
    let (sign, bytes) = match bytes {
        [b'-', rest @ ..] => (-1.0, rest),
        _ => (1.0, bytes),
    };
    let (digits, scale) = short_digits(bytes)?;
    let whole = sign * digits as f64;
    Some(scale.map_or(whole, |scale| whole / POWERS_OF_TEN[scale]))
}

/// The digits of a short number with no sign, and how many follow its point if it has one.
#[inline(always)]
fn short_digits(bytes: &[u8]) -> Option<(i64, Option<usize>)> {
    if bytes.len() > EXACT_DIGITS || !bytes.first()?.is_ascii_digit() {
        return None;
    }
    let mut digits = 0_i64;
    let mut scale = None;
    for (index, byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some(bytes.len() - index - 1),
            _ => return None,
        }
    }
    Some((digits, scale))
}

/// Rust's grammar is that of XML Schema, but for how it spells the special values.
pub(super) fn parse_floating<F: FromStr>(text: &str) -> Option<F> {
    let text = text.trim_matches(is_space);
    let is_plain = |byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
    if matches!(text, "INF" | "+INF" | "-INF" | "NaN") || text.bytes().all(is_plain) {
        text.parse().ok()
    } else {
        None
    }
}

/// Casts text to `xs:integer`.
#[inline]
pub fn parse_integer(text: &str) -> Result<i64> {
    match short_digits(text.as_bytes()) {
        Some((digits, None)) => Ok(digits),
        _ => parse_any_integer(text),
    }
}

fn parse_any_integer(text: &str) -> Result<i64> {
    let trimmed = text.trim_matches(is_space);
    trimmed.parse().map_err(|_| {
        let digits = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
        if !digits.is_empty() && is_digits(digits) {
            too_large_for_integer(text)
        } else {
            invalid(text, AtomicType::Integer)
        }
    })
}

#[cold]
pub(super) fn too_large_for_integer(text: &str) -> Error {
    Error::dynamic("FOCA0003", "too large for xs:integer, which has 64 bits").with_value(text)
}

/// Casts text to `xs:decimal`, exactly.
#[inline]
pub fn parse_decimal(text: &str) -> Result<Decimal> {
    let Some((mut digits, scale)) = short_digits(text.as_bytes()) else {
        return parse_any_decimal(text);
    };
    let mut scale = scale.unwrap_or(0) as u32;
    while scale > 0 && digits % 10 == 0 {
        (digits, scale) = (digits / 10, scale - 1);
    }
    Ok(Decimal::new(digits, scale))
}

fn parse_any_decimal(text: &str) -> Result<Decimal> {
    let trimmed = text.trim_matches(is_space);
    let unsigned = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.len() + fraction.len() == 0 || !is_digits(whole) || !is_digits(fraction) {
        return Err(invalid(text, AtomicType::Decimal));
    }
    let sign = if trimmed.starts_with('-') { -1 } else { 1 };
    let exact = |fraction: &str| {
        let mut digits = whole.bytes().chain(fraction.bytes());
        let mantissa = digits.try_fold(0_i128, |mantissa, digit| {
            mantissa.checked_mul(10)?.checked_add((digit - b'0').into())
        })?;
        Decimal::try_from_i128_with_scale(sign * mantissa, fraction.len().try_into().ok()?).ok()
    };
    exact(fraction.trim_end_matches('0')).ok_or_else(|| {
        let code = exact("").map_or("FOCA0001", |_| "FOCA0006");
        Error::dynamic(code, "too many digits for xs:decimal, which has 28").with_value(text)
    })
}

/// The text of a decimal whose digits fit a machine word.
pub(super) fn short_decimal_text(decimal: Decimal) -> Option<Text> {
    let (mut digits, mut scale) = (
        u64::try_from(decimal.mantissa().unsigned_abs()).ok()?,
        decimal.scale(),
    );
    while scale > 0 && digits.is_multiple_of(10) {
        (digits, scale) = (digits / 10, scale - 1);
    }
    let is_negative = digits > 0 && decimal.is_sign_negative();
    let (mut bytes, mut start) = ([b'-'; 32], 32);
    for place in 0.. {
        if place == scale && place > 0 {
            start -= 1;
            bytes[start] = b'.';
        }
        start -= 1;
        (bytes[start], digits) = (b'0' + (digits % 10) as u8, digits / 10);
        if digits == 0 && place >= scale {
            break;
        }
    }
    std::str::from_utf8(&bytes[start - usize::from(is_negative)..])
        .ok()
        .map(Text::new)
}

pub(super) fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The nearest double, which `Decimal`'s own conversion does not promise.
pub(super) fn decimal_to_double(decimal: Decimal) -> f64 {
    let mantissa = i64::try_from(decimal.mantissa());
    match (mantissa, POWERS_OF_TEN.get(decimal.scale() as usize)) {
        (Ok(mantissa), Some(power)) if mantissa.unsigned_abs() < 1 << 53 => mantissa as f64 / power,
        _ => decimal.to_smolstr().parse().unwrap_or(f64::NAN),
    }
}

/// Spares whole numbers the slow expansion into decimal digits.
pub(super) fn as_small_integer(double: f64) -> Option<i64> {
    (double.fract() == 0.0 && double.abs() < 1e18).then_some(double as i64)
}

/// The nearest decimal, if the double is in range.
pub(super) fn double_to_decimal(double: f64) -> Option<Decimal> {
    if let Some(integer) = as_small_integer(double) {
        return Some(integer.into());
    }
    let decimal = Decimal::from_str(&format!("{double:.28}")).ok()?;
    Some(decimal.normalize())
}

/// Writes a float or double, which `is_moderate` when it needs no exponent.
pub(super) fn write_floating(
    number: impl fmt::Display + fmt::UpperExp + Into<f64> + Copy,
    is_moderate: bool,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let double: f64 = number.into();
    if double.is_infinite() {
        return f.write_str(if double < 0.0 { "-INF" } else { "INF" });
    }
    if is_moderate || double == 0.0 || double.is_nan() {
        return write!(f, "{number}");
    }
    let scientific = format_smolstr!("{number:E}");
    match scientific.split_once('E') {
        Some((digit, exponent)) if !digit.contains('.') => write!(f, "{digit}.0E{exponent}"),
        _ => f.write_str(&scientific),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn short_numbers_parse_as_the_standard_library_does(text in "-?[0-9]{1,9}(\\.[0-9]{0,9})?") {
            let expected: f64 = text.parse().unwrap();
            prop_assert_eq!(parse_double(&text).unwrap().to_bits(), expected.to_bits());
            prop_assert_eq!(decimal_to_double(parse_decimal(&text).unwrap()), expected);
        }
    }
}
