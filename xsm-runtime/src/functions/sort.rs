//! `fn:sort` and `array:sort`.

use std::cmp::Ordering;

use crate::Result;
use crate::value::field_of_tuple;
use crate::value::{Array, Sequence, budget};

/// `fn:sort#1`
pub fn sort(items: &Sequence) -> Result<Sequence> {
    if items.as_range().is_some() {
        return Ok(items.clone());
    }
    budget::check(3 * size_of_val(items.stored()))?;
    let items = Vec::from_iter(items.iter().map(Sequence::from));
    sorted(&items, &items)
}

/// `array:sort#1`
pub fn sort_array(array: &Sequence) -> Result<Sequence> {
    let members = array.as_item()?.as_array()?.members();
    sorted::<Array>(members, members).map(Sequence::from)
}

/// The values of tuples of a key and a value, in the order of the keys.
pub fn sort_by(tuples: &Sequence) -> Result<Sequence> {
    budget::check(4 * size_of_val(tuples.stored()))?;
    let column = |index| -> Result<Vec<_>> {
        (tuples.stored().iter())
            .map(|tuple| field_of_tuple(tuple, index).cloned())
            .collect()
    };
    sorted(&column(0)?, &column(1)?)
}

/// A stable merge sort. The standard one cannot fail, and may panic where promoting numbers of
/// different types makes their order inconsistent.
fn sorted<T: FromIterator<Sequence>>(keys: &[Sequence], values: &[Sequence]) -> Result<T> {
    let keys = keys
        .iter()
        .map(Sequence::atomized)
        .collect::<Result<Vec<_>>>()?;
    let mut order: Vec<usize> = (0..values.len()).collect();
    let mut merged = Vec::with_capacity(order.len());
    let mut width = 1;
    while width < order.len() {
        for runs in order.chunks(2 * width) {
            let (mut left, mut right) = runs.split_at(width.min(runs.len()));
            while let (&[first, ..], &[second, ..]) = (left, right) {
                let is_swapped = compare(&keys[first], &keys[second])?.is_gt();
                let run = if is_swapped { &mut right } else { &mut left };
                merged.extend(run.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut order, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(order
        .into_iter()
        .map(|index| values[index].clone())
        .collect())
}

/// Compares item by item, with NaN least.
fn compare(left: &Sequence, right: &Sequence) -> Result<Ordering> {
    if let (Some(left), Some(right)) = (left.as_range(), right.as_range()) {
        return Ok(left.cmp(&right));
    }
    for (left, right) in left.iter().zip(right) {
        let (left, right) = (left.as_atomic()?, right.as_atomic()?);
        match left.compare(right) {
            Ok(Some(Ordering::Equal)) => {}
            Ok(Some(ordering)) => return Ok(ordering),
            // Values that have no order, such as names, may still be equal.
            _ if left.is_deep_equal(right) => {}
            unordered => return unordered.map(|_| right.is_nan().cmp(&left.is_nan())),
        }
    }
    Ok(left.len().cmp(&right.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Item;

    #[test]
    fn numbers_sort_stably_with_nan_first() {
        let items: Vec<Item> = vec![3.into(), 1.0.into(), f64::NAN.into(), 1.into(), 2.into()];
        let expected: Vec<Item> = [2, 1, 3, 4, 0].map(|index| items[index].clone()).into();
        assert_eq!(
            format!("{:?}", sort(&items.into()).unwrap()),
            format!("{expected:?}")
        );
    }

    #[test]
    fn strings_and_numbers_do_not_mix() {
        let items: Vec<Item> = vec![1.into(), "a".into()];
        assert_eq!(sort(&items.into()).unwrap_err().code(), Some("XPTY0004"));
    }
}
