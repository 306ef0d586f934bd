//! The parts of `fn:random-number-generator`. It is SplitMix64, and is not for secrets.

use super::Context;
use crate::Result;
use crate::value::Sequence;

fn mixed(seed: i64) -> u64 {
    let bits = seed.cast_unsigned();
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

/// The first seed for a value, or for the time of the run if there is none.
pub fn seed(context: &Context, value: &Sequence) -> Result<i64> {
    let text = match value.as_optional_atomic()? {
        Some(value) => value.text(),
        None => format!("{:?}", context.now()).into(),
    };
    (text.bytes()).try_fold(next(0)?, |seed, byte| {
        next(mixed(seed).cast_signed() ^ i64::from(byte))
    })
}

/// The seed after this one.
pub fn next(seed: i64) -> Result<i64> {
    Ok(seed.wrapping_add(0x9E37_79B9_7F4A_7C15_u64.cast_signed()))
}

/// A number from 0 up to 1.
pub fn number(seed: i64) -> Result<f64> {
    let unused_bits = u64::BITS - f64::MANTISSA_DIGITS;
    Ok((mixed(seed) >> unused_bits) as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64)
}

/// The items in a random order.
pub fn permute(items: &Sequence, seed: i64) -> Result<Sequence> {
    let mut items = Vec::from_iter(items.storable()?);
    // A series of its own, so that the order says nothing of the numbers that follow.
    let mut seed = mixed(seed).cast_signed();
    for last in (1..items.len()).rev() {
        seed = next(seed)?;
        items.swap(last, (mixed(seed) % (last as u64 + 1)) as usize);
    }
    Ok(items.into())
}
