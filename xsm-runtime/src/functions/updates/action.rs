//! The kinds of update, and the targets that suit each.

use crate::value::NodeKind;

/// What an update does to its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `delete node`
    Delete,
    /// `insert ... before`
    Before,
    /// `insert ... after`
    After,
    /// `insert ... as first into`
    First,
    /// `insert ... into`, which comes before what is inserted `as last`.
    Into,
    /// `insert ... as last into`
    Last,
    /// `replace node`
    Replace,
    /// `replace value of node`
    Value,
    /// `rename node`
    Rename,
}

impl Action {
    const ALL: [Self; 9] = [
        Self::Delete,
        Self::Before,
        Self::After,
        Self::First,
        Self::Into,
        Self::Last,
        Self::Replace,
        Self::Value,
        Self::Rename,
    ];

    /// The action whose discriminant this is.
    #[must_use]
    pub fn from_code(code: i64) -> Option<Self> {
        Self::ALL.get(usize::try_from(code).ok()?).copied()
    }

    /// The error code for a target that is not one node of a suitable kind, and what would be.
    #[must_use]
    pub fn wrong_target(self) -> (&'static str, &'static str) {
        match self {
            Self::Delete => ("XUTY0007", "only nodes can be deleted"),
            Self::Before | Self::After => (
                "XUTY0006",
                "`before` and `after` need one element, text, comment or instruction; loop over several with `for`",
            ),
            Self::First | Self::Into | Self::Last => (
                "XUTY0005",
                "`into` needs one element or document; loop over several with `for`",
            ),
            Self::Replace | Self::Value => (
                "XUTY0008",
                "`replace` needs one node that is no document; loop over several with `for`",
            ),
            Self::Rename => (
                "XUTY0012",
                "`rename` needs one element, attribute or instruction; loop over several with `for`",
            ),
        }
    }

    pub(super) fn suits(self, kind: NodeKind) -> bool {
        use NodeKind::{Attribute, Document, Element, Instruction, Namespace};
        match self {
            Self::Delete => true,
            Self::Before | Self::After => !matches!(kind, Attribute | Document | Namespace),
            Self::First | Self::Into | Self::Last => matches!(kind, Element | Document),
            Self::Replace | Self::Value => !matches!(kind, Document | Namespace),
            Self::Rename => matches!(kind, Element | Attribute | Instruction),
        }
    }
}

/// The message of `XUDY0027`.
pub const NO_TARGET: &str =
    "the target of an update selects nothing; `for $x in PATH return ...` allows that";
/// The message of `XUTY0013`.
pub const NOT_ONE_NODE: &str = "`copy` and `transform with` need exactly one node";
