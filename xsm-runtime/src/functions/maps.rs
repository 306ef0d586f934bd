//! The map constructor and the `map:` functions.

use super::options::{Duplicates, FunctionOptions};
use crate::value::{Array, Atomic, Item, Map, Sequence, budget, with_stack};
use crate::{Error, Result};

fn as_map(argument: &Sequence) -> Result<&Map> {
    argument.as_item()?.as_map()
}

/// `map { key: value, ... }`, given keys and values in turn.
pub fn construct(keys_and_values: &[Sequence]) -> Result<Sequence> {
    let mut map = Map::with_capacity(keys_and_values.len() / 2);
    for [key, value] in keys_and_values.as_chunks().0 {
        let key = key.atomized()?;
        let key = key.as_atomic()?;
        if !map.insert(key.clone(), value.clone()) {
            return Err(
                Error::dynamic("XQDY0137", "a map has this key twice").with_value(key.text())
            );
        }
    }
    Ok(map.into())
}

/// `map:merge#1`
pub fn merge(maps: &Sequence) -> Result<Sequence> {
    merge_by(maps, Duplicates::UseFirst)
}

/// `map:merge#2`
pub fn merge_with(maps: &Sequence, options: &Sequence) -> Result<Sequence> {
    use Duplicates::{Combine, Reject, UseAny, UseFirst, UseLast};
    let allowed = [UseFirst, UseLast, UseAny, Combine, Reject];
    merge_by(maps, FunctionOptions::new(options)?.duplicates(&allowed)?)
}

fn merge_by(maps: &Sequence, duplicates: Duplicates) -> Result<Sequence> {
    if duplicates == Duplicates::Combine {
        return combine(maps);
    }
    // Starting from the first map keeps `merge(($large, $small))` in a loop from being quadratic.
    let mut maps = maps.iter();
    let mut merged = match maps.next() {
        Some(first) => first.as_map()?.clone(),
        None => Map::new(),
    };
    for map in maps {
        for (key, value) in map.as_map()?.iter() {
            if !merged.contains(key) || duplicates.admits(&key.text())? {
                merged.insert(key.clone(), value.clone());
                budget::check(0)?;
            }
        }
    }
    Ok(merged.into())
}

/// Gathers each key's values before joining them, so that none is copied twice.
fn combine(maps: &Sequence) -> Result<Sequence> {
    let (mut group_of_key, mut total) = (Map::new(), 0);
    let mut groups: Vec<(Atomic, Vec<Sequence>)> = Vec::new();
    for map in maps {
        for (key, value) in map.as_map()?.iter() {
            let value = value.bounded()?.clone();
            total += value.len() + 1;
            budget::check(2 * total.saturating_mul(size_of::<Item>()))?;
            if let Some(group) = group_of_key.get(key) {
                groups[group.as_int()? as usize].1.push(value);
            } else {
                group_of_key.insert(key.clone(), (groups.len() as i64).into());
                groups.push((key.clone(), vec![value]));
            }
        }
    }
    let entries = groups
        .into_iter()
        .map(|(key, values)| (key, Sequence::from_iter(values)));
    Ok(Map::from_iter(entries).into())
}

/// `map:size`
pub fn size(map: &Sequence) -> Result<i64> {
    Ok(as_map(map)?.len() as i64)
}

/// `map:keys`
pub fn keys(map: &Sequence) -> Result<Sequence> {
    Ok(as_map(map)?.iter().map(|(key, _)| key.clone()).collect())
}

/// `map:contains`
#[inline]
pub fn contains(map: &Sequence, key: &Sequence) -> Result<bool> {
    Ok(as_map(map)?.contains(key.as_atomic()?))
}

/// `map:get`
#[inline]
pub fn get(map: &Sequence, key: &Sequence) -> Result<Sequence> {
    Ok(as_map(map)?.get(key.as_atomic()?).cloned().into())
}

/// `map:find`
pub fn find(input: &Sequence, key: &Sequence) -> Result<Sequence> {
    let mut found = Vec::new();
    search(input, key.as_atomic()?, &mut found)?;
    Ok(Array::new(found).into())
}

fn search(input: &Sequence, key: &Atomic, found: &mut Vec<Sequence>) -> Result<()> {
    budget::check(2 * size_of_val(&**found))?;
    input.stored().iter().try_for_each(|item| match item {
        Item::Array(array) => {
            with_stack(|| (array.members().iter()).try_for_each(|it| search(it, key, found)))
        }
        Item::Map(map) => with_stack(|| {
            found.extend(map.get(key).cloned());
            map.iter().try_for_each(|(_, it)| search(it, key, found))
        }),
        _ => Ok(()),
    })
}

/// `map:put`
pub fn put(map: &Sequence, key: &Sequence, value: &Sequence) -> Result<Sequence> {
    Ok(as_map(map)?
        .put(key.as_atomic()?.clone(), value.clone())
        .into())
}

/// `map:entry`
pub fn entry(key: &Sequence, value: &Sequence) -> Result<Sequence> {
    Ok(Map::from_iter([(key.as_atomic()?.clone(), value.clone())]).into())
}

/// `map:remove`
pub fn remove(map: &Sequence, keys: &Sequence) -> Result<Sequence> {
    let mut map = as_map(map)?.clone();
    for key in keys.bounded()? {
        map = map.remove(key.as_atomic()?);
    }
    Ok(map.into())
}
