//! The rules of XPath 1.0, for operands whose types are not known at build time.

use std::cmp::Ordering;

use crate::Result;
use crate::value::{Atomic, AtomicType, Item, Sequence, budget, holds_generally, try_parse_double};

fn number_of(value: &Atomic) -> f64 {
    let number = match value {
        Atomic::Untyped(text) | Atomic::String(text, _) => try_parse_double(text),
        Atomic::Boolean(value) => Some(f64::from(*value)),
        other => other.as_double(),
    };
    number.unwrap_or(f64::NAN)
}

fn first_value(items: &Sequence) -> Result<Option<Atomic>> {
    let first = Sequence::from(items.first()).atomized()?.first();
    first.map(|it| it.as_atomic().cloned()).transpose()
}

/// An operand of arithmetic: a double, unless it is a date, a time or a duration.
pub fn operand(items: &Sequence) -> Result<Sequence> {
    Ok(match first_value(items)? {
        Some(value @ (Atomic::Moment(_) | Atomic::Duration(_))) => value.into(),
        value => value.as_ref().map_or(f64::NAN, number_of).into(),
    })
}

/// A general comparison. `relation` counts from 0 through `=`, `!=`, `<`, `<=`, `>` and `>=`.
pub fn compare(left: &Sequence, right: &Sequence, relation: i64) -> Result<bool> {
    let is_boolean = |it: &Sequence| matches!(it.stored(), [Item::Atomic(Atomic::Boolean(_))]);
    if is_boolean(left) || is_boolean(right) {
        let order = left.effective_boolean()?.cmp(&right.effective_boolean()?);
        return Ok(holds(relation, Some(order)));
    }
    if let ([left], [right], 0 | 1) = (left.stored(), right.stored(), relation)
        && let Some((left, right)) = text_of(left).zip(text_of(right))
    {
        return Ok((left == right) == (relation == 0));
    }
    let (left, right) = (left.atomized()?, right.atomized()?);
    for left in &left {
        for right in &right {
            budget::tick()?;
            if compare_values(left.as_atomic()?, right.as_atomic()?, relation)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn text_of(item: &Item) -> Option<&str> {
    match item {
        Item::Node(node) => Some(node.string_value()),
        Item::Atomic(value) => value.as_str(),
        _ => None,
    }
}

fn holds(relation: i64, order: Option<Ordering>) -> bool {
    match relation {
        0 => order.is_some_and(Ordering::is_eq),
        1 => order.is_none_or(Ordering::is_ne),
        2 => order.is_some_and(Ordering::is_lt),
        3 => order.is_some_and(Ordering::is_le),
        4 => order.is_some_and(Ordering::is_gt),
        _ => order.is_some_and(Ordering::is_ge),
    }
}

fn compare_values(left: &Atomic, right: &Atomic, relation: i64) -> Result<bool> {
    if relation > 1 || left.is_numeric() || right.is_numeric() {
        return Ok(holds(
            relation,
            number_of(left).partial_cmp(&number_of(right)),
        ));
    }
    let is_string = |it: &Atomic| it.atomic_type().is_subtype_of(AtomicType::String);
    let are_equal = match is_string(left) || is_string(right) {
        true => left.text() == right.text(),
        false => holds_generally(left, right, Atomic::equals)?,
    };
    Ok(are_equal == (relation == 0))
}
