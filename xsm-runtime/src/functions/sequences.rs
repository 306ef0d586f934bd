//! Functions on sequences of any items.

use std::io::Write;
use std::ops::Range;

use crate::value::{Atomic, Item, Sequence, SequenceBuilder};
use crate::{Error, Result};

/// The indexes from 0 that `fn:subsequence` and `fn:substring` select.
#[inline]
pub(super) fn selected_indexes(start: f64, length: Option<f64>) -> Range<usize> {
    let round_half_up = |number: f64| {
        // `floor` is a call on CPUs that every binary must run on.
        if number == f64::from(number as i32) {
            return number;
        }
        let floor = number.floor();
        if number - floor >= 0.5 {
            floor + 1.0
        } else {
            floor
        }
    };
    let start = round_half_up(start);
    let end = length.map_or(f64::INFINITY, |length| start + round_half_up(length));
    if start < end {
        (start as usize).saturating_sub(1)..(end as usize).saturating_sub(1)
    } else {
        0..0
    }
}

/// Whether a predicate with this value keeps the item at `position`.
#[inline]
pub fn predicate(value: &Sequence, position: i64) -> Result<bool> {
    match value.stored() {
        [Item::Atomic(Atomic::Integer(wanted, _))] => Ok(*wanted == position),
        [Item::Atomic(wanted)] if wanted.is_numeric() => wanted.equals(&position.into()),
        _ => value.effective_boolean(),
    }
}

/// `fn:true`
#[inline]
pub fn true_value() -> Result<bool> {
    Ok(true)
}

/// `fn:false`
#[inline]
pub fn false_value() -> Result<bool> {
    Ok(false)
}

/// `fn:not`
#[inline]
pub fn not(value: &Sequence) -> Result<bool> {
    Ok(!value.effective_boolean()?)
}

/// `fn:index-of`
pub fn index_of(values: &Sequence, wanted: &Sequence) -> Result<Sequence> {
    let wanted = wanted.as_atomic()?;
    if let (Some((first, last)), Some(integer)) = (values.as_range(), wanted.as_integer()) {
        return Ok((first..=last)
            .contains(&integer)
            .then(|| integer - first + 1)
            .into());
    }
    let is_wanted = |item: &Item| matches!(item, Item::Atomic(value) if value.is_deep_equal(wanted) && !value.is_nan());
    let numbered = values.bounded()?.iter().zip(1i64..);
    Sequence::within_budget(
        numbered
            .filter(|(item, _)| is_wanted(item))
            .map(|(_, position)| position),
    )
}

fn concatenated<const N: usize>(parts: [Sequence; N]) -> Result<Sequence> {
    let mut whole = SequenceBuilder::default();
    (parts.into_iter()).try_for_each(|part| whole.try_append(part))?;
    Ok(whole.take())
}

/// How many items come before `position`, in a sequence that is long enough.
fn count_before(position: i64) -> usize {
    usize::try_from(position.max(1) - 1).unwrap_or(usize::MAX)
}

/// `fn:insert-before`
pub fn insert_before(items: &Sequence, position: i64, inserted: &Sequence) -> Result<Sequence> {
    let index = count_before(position);
    concatenated([
        items.slice(0..index),
        inserted.clone(),
        items.slice(index..usize::MAX),
    ])
}

/// `fn:remove`
pub fn remove(items: &Sequence, position: i64) -> Result<Sequence> {
    let index = count_before(position);
    if position < 1 || index >= items.len() {
        return Ok(items.clone());
    }
    concatenated([items.slice(0..index), items.slice(index + 1..usize::MAX)])
}

/// `fn:reverse`
pub fn reverse(items: &Sequence) -> Result<Sequence> {
    Ok(items.storable()?.iter().rev().collect::<Vec<_>>().into())
}

/// `fn:subsequence#2`
#[inline]
pub fn subsequence_from(items: &Sequence, start: f64) -> Result<Sequence> {
    Ok(items.slice(selected_indexes(start, None)))
}

/// `fn:subsequence#3`
#[inline]
pub fn subsequence(items: &Sequence, start: f64, length: f64) -> Result<Sequence> {
    Ok(items.slice(selected_indexes(start, Some(length))))
}

/// `fn:tail`
#[inline]
pub fn tail(items: &Sequence) -> Result<Sequence> {
    Ok(items.slice(1..usize::MAX))
}

/// `fn:unordered`
#[inline]
pub fn unordered(items: &Sequence) -> Result<Sequence> {
    Ok(items.clone())
}

#[inline]
fn counted(items: &Sequence, fits: bool, code: &'static str, expected: &str) -> Result<Sequence> {
    if fits {
        return Ok(items.clone());
    }
    Err(Error::dynamic(
        code,
        format!("expected {expected}, found {}", items.type_name()),
    ))
}

/// `fn:zero-or-one`
#[inline]
pub fn zero_or_one(items: &Sequence) -> Result<Sequence> {
    counted(items, items.len() <= 1, "FORG0003", "at most one item")
}

/// `fn:one-or-more`
#[inline]
pub fn one_or_more(items: &Sequence) -> Result<Sequence> {
    counted(items, !items.is_empty(), "FORG0004", "at least one item")
}

/// `fn:exactly-one`
#[inline]
pub fn exactly_one(items: &Sequence) -> Result<Sequence> {
    counted(items, items.len() == 1, "FORG0005", "exactly one item")
}

/// `fn:trace#1`
pub fn trace(value: &Sequence) -> Result<Sequence> {
    trace_labelled(value, "trace")
}

/// `fn:trace#2`
pub fn trace_labelled(value: &Sequence, label: &str) -> Result<Sequence> {
    // A closed standard error is no reason to fail the query.
    let _ = writeln!(std::io::stderr(), "{label}: {value:?}");
    Ok(value.clone())
}
