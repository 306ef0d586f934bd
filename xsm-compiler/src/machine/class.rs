//! Sets of input tokens.

use xsm_runtime::value::{NodeKind, NodeTest};

use super::RegisterId;
use crate::core::narrowed;

/// A set of input tokens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Every token.
    Any,
    /// An open tag, a piece of text or another leaf that passes the test, which has a kind.
    Node(NodeTest),
    /// The close of the node that this register watches.
    Closes(RegisterId),
    /// The close of any element or document.
    Close,
    /// The end of the window.
    Pause,
}

impl Class {
    /// The nodes of a kind, whatever their names.
    pub fn kind(kind: NodeKind) -> Self {
        Self::Node(NodeTest::new(Some(kind), None, None))
    }

    /// Whether every token of `other` is one of these.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) | (Self::Close, Self::Closes(_)) => true,
            (Self::Node(wide), Self::Node(narrow)) => {
                wide.kind == narrow.kind
                    && (wide.local.is_none() || wide.local == narrow.local)
                    && (wide.namespace.is_none() || wide.namespace == narrow.namespace)
            }
            _ => self == other,
        }
    }

    /// Whether a token can be in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Node(first), Self::Node(second)) => tests_overlap(first, second),
            (Self::Closes(_), Self::Closes(_)) => true,
            _ => self.covers(other) || other.covers(self),
        }
    }
}

/// Whether a node can pass both tests.
pub fn tests_overlap(first: &NodeTest, second: &NodeTest) -> bool {
    narrowed(first, second).is_some()
}
