//! The indexes of `xsl:key` and `xsl:number`. Each is kept with the tree of the node that it is for.

use super::node_of;
use crate::Result;
use crate::value::budget::Charge;
use crate::value::{Atomic, Item, Map, Sequence, field_of_tuple};

/// It has the places of nodes, since nodes would keep their own tree alive.
struct Index {
    /// The number of each key's list.
    keys: Map,
    /// Each in document order.
    lists: Vec<Vec<usize>>,
    _charge: Charge,
}

impl Index {
    fn list(&self, key: &Atomic) -> &[usize] {
        let number = self.keys.get(key).and_then(|it| it.as_int().ok());
        number.map_or(&[], |number| &self.lists[number as usize])
    }
}

/// What has been remembered of a node under this number, if anything.
pub fn remembered(node: &Sequence, number: i64) -> Result<Sequence> {
    Ok(node_of(node)?.memo(number).into())
}

/// Makes an index of tuples `(keys, node)` in document order, and remembers it for a node of their tree.
pub fn remember_index(entries: &Sequence, node: &Sequence, number: i64) -> Result<Sequence> {
    let (mut keys, mut lists, mut count) = (Map::new(), Vec::<Vec<usize>>::new(), 0);
    for entry in entries {
        let place = node_of(field_of_tuple(&entry, 1)?)?.index();
        for key in field_of_tuple(&entry, 0)? {
            let key = key.as_atomic()?;
            count += 1;
            match keys.get(key).map(Sequence::as_int).transpose()? {
                _ if key.is_nan() => {}
                Some(known) if lists[known as usize].last() == Some(&place) => {}
                Some(known) => lists[known as usize].push(place),
                None => {
                    keys.insert(key.clone(), (lists.len() as i64).into());
                    lists.push(vec![place]);
                }
            }
        }
    }
    let _charge = Charge::new(2 * count * size_of::<usize>() + size_of_val(&*lists));
    let index = Item::opaque(Index {
        keys,
        lists,
        _charge,
    });
    node_of(node)?.remember(number, index.clone());
    Ok(index.into())
}

/// The nodes with any of some keys that are, or lie within, a node of the index's tree.
pub fn keyed(index: &Sequence, top: &Sequence, keys: &Sequence) -> Result<Sequence> {
    let (index, top, mut places) = (index.as_opaque::<Index>()?, node_of(top)?, Vec::new());
    for key in keys {
        let list = index.list(key.as_atomic()?);
        let [start, end] =
            [top.index(), top.end_index()].map(|it| list.partition_point(|at| *at < it));
        places.extend_from_slice(&list[start..end]);
    }
    if keys.len() > 1 {
        places.sort_unstable();
        places.dedup();
    }
    Ok(places
        .into_iter()
        .map(|place| top.in_same_tree(place))
        .collect())
}

fn up_to<'a>(index: &'a Sequence, node: &Sequence, key: &Sequence) -> Result<&'a [usize]> {
    let (list, place) = (
        index.as_opaque::<Index>()?.list(key.as_atomic()?),
        node_of(node)?.index(),
    );
    Ok(&list[..list.partition_point(|at| *at <= place)])
}

/// How many nodes with a key are not after a node of the index's tree, nor before `from`, if that is given.
pub fn count_keyed(
    index: &Sequence,
    node: &Sequence,
    key: &Sequence,
    from: &Sequence,
) -> Result<i64> {
    let list = up_to(index, node, key)?;
    let first = from
        .as_optional_item()?
        .map_or(Ok(0), |it| it.as_node().map(|it| it.index()))?;
    Ok((list.len() - list.partition_point(|at| *at < first)) as i64)
}

/// The last node with a key that is not after a node of the index's tree.
pub fn last_keyed(index: &Sequence, node: &Sequence, key: &Sequence) -> Result<Sequence> {
    let (last, node) = (up_to(index, node, key)?.last(), node_of(node)?);
    Ok(last.map(|place| node.in_same_tree(*place)).into())
}
