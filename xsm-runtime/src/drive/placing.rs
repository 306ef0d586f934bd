//! The order of the results of a loop over nodes that may lie within each other.

use crate::value::NodeTest;

/// Where the results of a [`Nest`](super::Nest) belong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placing {
    /// Anywhere.
    Free,
    /// At the start of their node.
    AtStart,
    /// They are the tuples of a [`Merge`](crate::operators::Merge) that has these steps.
    Given(Vec<NodeTest>),
}
