//! The array constructors and the `array:` functions.

use crate::value::{Array, Item, Sequence, SequenceBuilder, budget, with_stack};
use crate::{Error, Result};

fn as_array(argument: &Sequence) -> Result<&Array> {
    argument.as_item()?.as_array()
}

/// The index from 0 of a position from 1, which may be `overhang` past the end.
#[inline]
fn index(array: &Array, position: i64, overhang: usize) -> Result<usize> {
    match usize::try_from(position) {
        Ok(position @ 1..) if position <= array.len() + overhang => Ok(position - 1),
        _ => {
            let message = format!("no such position in an array of size {}", array.len());
            Err(Error::dynamic("FOAY0001", message).with_value(position.to_string()))
        }
    }
}

fn spliced(parts: &[&[Sequence]]) -> Sequence {
    Array::new(parts.concat()).into()
}

/// `[member, ...]`
#[inline]
pub fn square(members: &[Sequence]) -> Result<Sequence> {
    Ok(members.iter().cloned().collect::<Array>().into())
}

/// `array { items }`
pub fn curly(items: &Sequence) -> Result<Sequence> {
    // They are copied twice.
    budget::check(2 * items.bounded()?.len() * size_of::<Sequence>())?;
    Ok(items.iter().map(Sequence::from).collect::<Array>().into())
}

/// `array:size`
pub fn size(array: &Sequence) -> Result<i64> {
    Ok(as_array(array)?.len() as i64)
}

#[inline]
pub(super) fn member(array: &Array, position: i64) -> Result<Sequence> {
    Ok(array.members()[index(array, position, 0)?].clone())
}

/// `array:get`
#[inline]
pub fn get(array: &Sequence, position: i64) -> Result<Sequence> {
    member(as_array(array)?, position)
}

/// `array:put`
pub fn put(array: &Sequence, position: i64, member: &Sequence) -> Result<Sequence> {
    let array = as_array(array)?;
    let mut members = array.members().to_vec();
    members[index(array, position, 0)?] = member.clone();
    Ok(Array::new(members).into())
}

/// `array:append`
pub fn append(array: &Sequence, member: &Sequence) -> Result<Sequence> {
    Ok(spliced(&[
        as_array(array)?.members(),
        std::slice::from_ref(member),
    ]))
}

/// `array:subarray#2`
pub fn subarray_from(array: &Sequence, start: i64) -> Result<Sequence> {
    let array = as_array(array)?;
    Ok(array.skip(index(array, start, 1)?).into())
}

/// `array:subarray#3`
pub fn subarray(array: &Sequence, start: i64, length: i64) -> Result<Sequence> {
    let array = as_array(array)?;
    let first = index(array, start, 1)?;
    if length < 0 {
        let message = "the length of a subarray is negative";
        return Err(Error::dynamic("FOAY0002", message).with_value(length.to_string()));
    }
    square(&array.members()[first..index(array, start.saturating_add(length), 1)?])
}

/// `array:remove`
pub fn remove(array: &Sequence, positions: &Sequence) -> Result<Sequence> {
    let array = as_array(array)?;
    let mut members: Vec<_> = array.members().iter().map(Some).collect();
    for position in positions {
        members[index(array, Sequence::from(position).as_int()?, 0)?] = None;
    }
    Ok(members
        .into_iter()
        .flatten()
        .cloned()
        .collect::<Array>()
        .into())
}

/// `array:insert-before`
pub fn insert_before(array: &Sequence, position: i64, member: &Sequence) -> Result<Sequence> {
    let array = as_array(array)?;
    let (before, after) = array.members().split_at(index(array, position, 1)?);
    Ok(spliced(&[before, std::slice::from_ref(member), after]))
}

/// `array:head`
pub fn head(array: &Sequence) -> Result<Sequence> {
    get(array, 1)
}

/// `array:tail`
pub fn tail(array: &Sequence) -> Result<Sequence> {
    subarray_from(array, 2)
}

/// `array:reverse`
pub fn reverse(array: &Sequence) -> Result<Sequence> {
    Ok(as_array(array)?
        .members()
        .iter()
        .rev()
        .cloned()
        .collect::<Array>()
        .into())
}

/// `array:join`
pub fn join(arrays: &Sequence) -> Result<Sequence> {
    let mut members = Vec::new();
    for array in arrays {
        let more = array.as_array()?.members();
        budget::check(2 * (size_of_val(&*members) + size_of_val(more)))?;
        members.extend_from_slice(more);
    }
    Ok(Array::new(members).into())
}

/// `array:flatten`
pub fn flatten(input: &Sequence) -> Result<Sequence> {
    let mut items = SequenceBuilder::default();
    flatten_into(input, &mut items)?;
    Ok(items.take())
}

fn flatten_into(input: &Sequence, items: &mut SequenceBuilder) -> Result<()> {
    input.bounded()?.try_for_each(|item| {
        if let Item::Array(array) = item {
            let mut members = array.members().iter();
            return with_stack(|| members.try_for_each(|member| flatten_into(member, items)));
        }
        items.try_append(item.clone().into())
    })
}
