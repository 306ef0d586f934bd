//! `fn:deep-equal`.

use super::collations::Collation;
use crate::value::{Function, Item, Node, NodeKind, Sequence, Visit, with_stack};
use crate::{Error, Result};

/// `fn:deep-equal#2`
pub fn deep_equal(left: &Sequence, right: &Sequence) -> Result<bool> {
    same_sequence(left, right, Collation::Codepoint)
}

/// `fn:deep-equal#3`
pub fn deep_equal_by(left: &Sequence, right: &Sequence, collation: &str) -> Result<bool> {
    same_sequence(left, right, Collation::new(collation)?)
}

/// Whether all hold, which is found without going past one that does not.
fn all(mut tests: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    tests
        .find(|test| !matches!(test, Ok(true)))
        .unwrap_or(Ok(true))
}

fn same_sequence(left: &Sequence, right: &Sequence, collation: Collation) -> Result<bool> {
    if let (Some(left), Some(right)) = (left.as_range(), right.as_range()) {
        return Ok(left == right);
    }
    let pairs = left.iter().zip(right);
    Ok(left.len() == right.len()
        && all(pairs.map(|(left, right)| same_item(&left, &right, collation)))?)
}

fn same_item(left: &Item, right: &Item, collation: Collation) -> Result<bool> {
    match (left, right) {
        (Item::Atomic(left), Item::Atomic(right)) => {
            Ok(collation.key(left).is_deep_equal(&collation.key(right)))
        }
        (Item::Node(left), Item::Node(right)) => Ok(same_tree(left, right, collation)),
        (Item::Map(left), Item::Map(right)) if left.len() == right.len() => with_stack(|| {
            all(left.iter().map(|(key, left)| {
                (right.get(key)).map_or(Ok(false), |right| same_sequence(left, right, collation))
            }))
        }),
        (Item::Array(left), Item::Array(right)) if left.len() == right.len() => with_stack(|| {
            let pairs = left.members().iter().zip(right.members());
            all(pairs.map(|(left, right)| same_sequence(left, right, collation)))
        }),
        _ if left.downcast::<Function>().or(right.downcast()).is_some() => {
            Err(Error::dynamic("FOTY0015", "functions cannot be compared"))
        }
        _ => Ok(false),
    }
}

fn same_tree(left: &Node, right: &Node, collation: Collation) -> bool {
    let (mut left, mut right) = (compared_visits(left), compared_visits(right));
    loop {
        match (left.next(), right.next()) {
            (Some(Visit::Enter(left)), Some(Visit::Enter(right)))
                if same_node(&left, &right, collation) => {}
            (Some(Visit::Leave), Some(Visit::Leave)) => {}
            (None, None) => return true,
            _ => return false,
        }
    }
}

/// Comments and instructions count only when they are themselves what is compared.
fn compared_visits(root: &Node) -> impl Iterator<Item = Visit> {
    root.walk().filter(move |visit| match visit {
        Visit::Enter(node) if matches!(node.kind(), NodeKind::Comment | NodeKind::Instruction) => {
            node == root
        }
        _ => true,
    })
}

/// Compares everything but the children.
fn same_node(left: &Node, right: &Node, collation: Collation) -> bool {
    left.kind() == right.kind()
        && left.name() == right.name()
        && match left.kind() {
            NodeKind::Document => true,
            NodeKind::Element => {
                let (left, right) = (sorted_attributes(left), sorted_attributes(right));
                left.len() == right.len()
                    && left
                        .iter()
                        .zip(&right)
                        .all(|(left, right)| same_node(left, right, collation))
            }
            _ => {
                collation.text_key(left.string_value()) == collation.text_key(right.string_value())
            }
        }
}

fn sorted_attributes(element: &Node) -> Vec<Node> {
    fn key(attribute: &Node) -> Option<(&str, &str)> {
        attribute
            .name()
            .map(|name| (&*name.local, &*name.namespace))
    }
    let mut attributes: Vec<_> = element.attributes().collect();
    attributes.sort_unstable_by(|left, right| key(left).cmp(&key(right)));
    attributes
}
