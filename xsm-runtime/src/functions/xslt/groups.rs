//! What sorting, grouping and merging need besides the operators of XQuery.

use std::fmt::Write;

use crate::functions::accessors::number;
use crate::value::{Array, Atomic, AtomicType, Sequence, SequenceBuilder, Text, field_of_tuple};
use crate::{Error, Result};

/// The key of `xsl:sort`, as its `data-type` makes it. That is `""` if none is given.
pub fn sort_key(values: &Sequence, data_type: &str) -> Result<Sequence> {
    if values.len() > 1 {
        return Err(values
            .mismatch("at most one value as a sort key")
            .with_code("XTTE1020"));
    }
    Ok(match data_type {
        "number" => number(values)?.into(),
        "text" => Text::from(values.string()?).into(),
        _ => values.clone(),
    })
}

/// One string for several values, which is the same for values that are equal one by one.
pub fn composite_key(values: &Sequence) -> Result<Text> {
    let mut key = String::new();
    for value in values {
        let (kind, text) = match value.as_atomic()? {
            value if let Some(text) = value.as_str() => ("text".into(), text.into()),
            value if let Some(number) = value.as_double() => {
                // Integers that no double tells apart stay different.
                let exact = value.as_integer().filter(|it| it.unsigned_abs() > 1 << 53);
                (
                    "number".into(),
                    exact.map_or_else(|| (number + 0.0).to_string(), |it| it.to_string()),
                )
            }
            Atomic::QName(name) => (
                "name".into(),
                format!("{{{}}}{}", name.namespace, name.local),
            ),
            value @ Atomic::Duration(_) => (
                "duration".into(),
                value.cast(AtomicType::Duration)?.to_string(),
            ),
            value @ Atomic::Moment(_) => {
                let utc = Sequence::from(Atomic::parse("PT0S", AtomicType::DayTimeDuration)?);
                let instant = value
                    .cast(AtomicType::DateTime)
                    .unwrap_or_else(|_| value.clone());
                let instant = crate::functions::dates::adjust_to(&instant.into(), &utc)?;
                (
                    value.atomic_type().to_string(),
                    instant.as_atomic()?.to_string(),
                )
            }
            value => (value.atomic_type().to_string(), value.to_string()),
        };
        _ = write!(key, "{kind} {} {text}", text.len());
    }
    Ok(key.into())
}

/// Joins runs of tuples `(key, items, more)` into one tuple each, with the first key and `more`.
///
/// `rule` is 0 for runs of equal keys, 1 where a true key starts a run, and 2 where it ends one.
pub fn runs(tuples: &Sequence, rule: i64) -> Result<Sequence> {
    let (mut runs, mut rest) = (SequenceBuilder::default(), tuples.stored());
    let key = |tuple| field_of_tuple(tuple, 0)?.as_atomic();
    while let Some(first) = rest.first() {
        let mut length = 1;
        while let Some(next) = rest.get(length)
            && match rule {
                0 => key(first)?.is_deep_equal(key(next)?),
                1 => !field_of_tuple(next, 0)?.as_bool()?,
                _ => !field_of_tuple(&rest[length - 1], 0)?.as_bool()?,
            }
        {
            length += 1;
        }
        let members = rest[..length]
            .iter()
            .map(|it| field_of_tuple(it, 1).cloned());
        let fields = [
            field_of_tuple(first, 0)?.clone(),
            members.collect::<Result<_>>()?,
            field_of_tuple(first, 2)?.clone(),
        ];
        runs.try_append(Array::from(fields).into())?;
        rest = &rest[length..];
    }
    Ok(runs.take())
}

/// Nothing, if sorting has left the positions of a source of `xsl:merge` in their order.
pub fn check_sorted(positions: &Sequence) -> Result<Sequence> {
    for (position, expected) in positions.iter().zip(1..) {
        if position.as_atomic()?.as_integer() != Some(expected) {
            return Err(Error::dynamic(
                "XTDE2220",
                "a source of xsl:merge is not sorted by its keys",
            ));
        }
    }
    Ok(Sequence::empty())
}
