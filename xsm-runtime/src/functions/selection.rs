//! Chooses an item by position, and a file by address.

use super::uris::resolve_uri;
use crate::Result;
use crate::value::{Atomic, Sequence, parse_double};

/// `$items[$predicate]`, for a predicate that is the same for every item.
pub fn select(items: &Sequence, predicate: &Sequence) -> Result<Sequence> {
    let Some(number) = predicate
        .as_atomic()
        .ok()
        .filter(|value| value.is_numeric())
    else {
        let keeps_all = !items.is_empty() && predicate.effective_boolean()?;
        return Ok(if keeps_all {
            items.clone()
        } else {
            Sequence::empty()
        });
    };
    let position = number
        .as_integer()
        .or_else(|| Some(number.as_double()? as i64))
        .unwrap_or(0);
    let is_exact = super::sequences::predicate(predicate, position)?;
    let index = usize::try_from(position)
        .ok()
        .and_then(|position| position.checked_sub(1));
    Ok(index
        .filter(|_| is_exact)
        .and_then(|index| items.get(index))
        .into())
}

/// How many of the first items `position() <= $bound` can select, at most.
pub fn most_wanted(bound: &Sequence) -> Result<i64> {
    let number = bound.as_atomic().ok().and_then(|bound| match bound {
        Atomic::Untyped(text) => parse_double(text).ok(),
        _ => bound.as_double(),
    });
    Ok(number.map_or(i64::MAX, |number| number.ceil() as i64))
}

/// An address resolved against a base URI. One that cannot be is left for its reader to refuse.
pub fn locate(address: &Sequence, base: &str) -> Result<Sequence> {
    match resolve_uri(address, base) {
        Ok(resolved) if !resolved.is_empty() => Ok(resolved.as_str()?.into()),
        _ => Ok(address.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_number_in_range_selects() -> Result<()> {
        let items = Sequence::range(11, 13)?;
        assert_eq!(select(&items, &2.0.into())?.as_int()?, 12);
        assert_eq!(select(&items, &"yes".into())?.len(), 3);
        for number in [0.0, 1.5, 4.0, -1.0, f64::NAN] {
            assert!(select(&items, &number.into())?.is_empty());
        }
        Ok(())
    }
}
