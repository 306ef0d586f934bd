//! The values of an `xsl:accumulator` throughout one tree, which are kept with that tree.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::node_of;
use crate::value::{Array, Item, Node, Sequence, SequenceBuilder};
use crate::{Error, Result};

/// By the place of a node, and whether the value is that after it.
type Values = Mutex<HashMap<(usize, bool), Sequence>>;

/// Has a root remember values under this number, and gives `(node, is after it)` for each visit.
pub fn begin_accumulating(root: &Sequence, number: i64) -> Result<Sequence> {
    let (root, mut visits) = (node_of(root)?, SequenceBuilder::default());
    root.remember(number, Item::opaque(Values::default()));
    let mut pending: Vec<(Node, bool)> = vec![(root.clone(), false)];
    while let Some((node, is_after)) = pending.pop() {
        if !is_after {
            pending.push((node.clone(), true));
            let first = pending.len();
            pending.extend(node.children().map(|child| (child, false)));
            pending[first..].reverse();
        }
        visits.try_append(Array::from([node.into(), is_after.into()]).into())?;
    }
    Ok(visits.take())
}

fn with_values<T>(
    node: &Sequence,
    number: i64,
    work: impl FnOnce(&mut HashMap<(usize, bool), Sequence>, usize) -> Option<T>,
) -> Result<T> {
    let node = node_of(node)?;
    let memo = Sequence::from(node.root().memo(number));
    let mut values = memo
        .as_opaque::<Values>()?
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    work(&mut values, node.index())
        .ok_or_else(|| Error::dynamic("XTDE3400", "an accumulator depends on its own later value"))
}

/// Notes the value at one visit. It may be a caught error.
pub fn accumulate(
    node: &Sequence,
    number: i64,
    is_after: bool,
    value: &Sequence,
) -> Result<Sequence> {
    with_values(node, number, |values, place| {
        values.insert((place, is_after), value.clone());
        Some(Sequence::empty())
    })
}

/// `fn:accumulator-before` or `fn:accumulator-after`
pub fn accumulated(node: &Sequence, number: i64, is_after: bool) -> Result<Sequence> {
    with_values(node, number, |values, place| {
        values.get(&(place, is_after)).cloned()
    })?
    .unless_caught()
    .cloned()
}
