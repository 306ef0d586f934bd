//! General comparisons such as `=`, and value comparisons such as `eq`, of atomized operands.

use std::cmp::Ordering;

use foldhash::HashSet;

use crate::Result;
use crate::value::{Atomic, AtomicType, Item, Sequence, Test, holds_generally};

/// With more strings than this on both sides, `=` hashes one side.
const FEW_VALUES: usize = 16;

macro_rules! comparisons {
    ($($operator:tt $test:ident: $general:ident $value:ident $integer:ident $double:ident $string:ident;)*) => {$(
        #[doc = concat!("Whether `", stringify!($operator), "` holds for some pair of values.")]
        #[inline]
        pub fn $general(left: &Sequence, right: &Sequence) -> Result<bool> {
            if stringify!($operator) == "==" && let Some(found) = share_a_string(left, right) {
                return Ok(found);
            }
            holds_for_any(left, right, $test)
        }

        #[doc = concat!("`", stringify!($operator), "` of two values, or nothing if one is missing.")]
        #[inline]
        pub fn $value(left: &Sequence, right: &Sequence) -> Result<Sequence> {
            match (left.as_optional_atomic()?, right.as_optional_atomic()?) {
                (Some(left), Some(right)) => Ok($test(left, right)?.into()),
                _ => Ok(Sequence::empty()),
            }
        }

        comparisons!(@unboxed $operator $integer: i64, $double: f64, $string: &str);
    )*};
    (@unboxed $operator:tt $($name:ident: $operand:ty),*) => {$(
        #[doc = concat!("`", stringify!($operator), "` of two `", stringify!($operand), "`.")]
        #[inline]
        pub fn $name(left: $operand, right: $operand) -> Result<bool> {
            Ok(left $operator right)
        }
    )*};
}

comparisons! {
    == is_eq: general_eq value_eq integer_eq double_eq string_eq;
    != is_ne: general_ne value_ne integer_ne double_ne string_ne;
    < is_lt: general_lt value_lt integer_lt double_lt string_lt;
    <= is_le: general_le value_le integer_le double_le string_le;
    > is_gt: general_gt value_gt integer_gt double_gt string_gt;
    >= is_ge: general_ge value_ge integer_ge double_ge string_ge;
}

fn is_eq(left: &Atomic, right: &Atomic) -> Result<bool> {
    left.equals(right)
}

fn is_ne(left: &Atomic, right: &Atomic) -> Result<bool> {
    Ok(!left.equals(right)?)
}

fn is_lt(left: &Atomic, right: &Atomic) -> Result<bool> {
    Ok(left.compare(right)?.is_some_and(Ordering::is_lt))
}

fn is_le(left: &Atomic, right: &Atomic) -> Result<bool> {
    Ok(left.compare(right)?.is_some_and(Ordering::is_le))
}

fn is_gt(left: &Atomic, right: &Atomic) -> Result<bool> {
    Ok(left.compare(right)?.is_some_and(Ordering::is_gt))
}

fn is_ge(left: &Atomic, right: &Atomic) -> Result<bool> {
    Ok(left.compare(right)?.is_some_and(Ordering::is_ge))
}

/// The answer of `=` in linear time, when both sides are many strings.
fn share_a_string(left: &Sequence, right: &Sequence) -> Option<bool> {
    fn text(item: &Item) -> Option<&str> {
        match item {
            Item::Atomic(Atomic::Untyped(text) | Atomic::String(text, _)) => Some(text),
            _ => None,
        }
    }
    if left.stored().len().min(right.stored().len()) <= FEW_VALUES {
        return None;
    }
    let known: HashSet<_> = left.stored().iter().map(text).collect::<Option<_>>()?;
    (right.stored().iter()).try_fold(false, |found, item| {
        Some(found || known.contains(text(item)?))
    })
}

fn holds_for_any(left: &Sequence, right: &Sequence, test: Test) -> Result<bool> {
    if left.as_range().is_some() && right.as_range().is_none() {
        return any_value(right, None, |right| {
            any_value(left, Some(right), |left| holds_generally(left, right, test))
        });
    }
    let right_start = right.as_range().map(|(first, _)| Atomic::from(first));
    any_value(left, right_start.as_ref(), |left| {
        any_value(right, Some(left), |right| {
            holds_generally(left, right, test)
        })
    })
}

/// Of a range, only the ends and the integer nearest to the `other` operand need a test.
#[inline]
fn any_value(
    values: &Sequence,
    other: Option<&Atomic>,
    test: impl Fn(&Atomic) -> Result<bool>,
) -> Result<bool> {
    let witnesses = values.as_range().map(|(first, last)| {
        let nearest = other.and_then(|other| {
            let rounded = || Some(other.cast(AtomicType::Double).ok()?.as_double()? as i64);
            other.as_integer().or_else(rounded)
        });
        [first, last, nearest.unwrap_or(first).clamp(first, last)].map(Item::from)
    });
    for item in witnesses.as_ref().map_or(values.stored(), |items| items) {
        if test(item.as_atomic()?)? {
            return Ok(true);
        }
    }
    Ok(false)
}
