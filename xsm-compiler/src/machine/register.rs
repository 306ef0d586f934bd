//! What a machine remembers.

use xsm_runtime::drive::Placing;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::{Axis, NodeTest, Projection, Text};

use crate::{MemoryClass, Span};

/// Something that keeps a value from one token to the next.
#[derive(Clone, Debug)]
pub struct Register {
    /// Its run-time type.
    pub kind: RegisterKind,
    /// What it is for, for people.
    pub label: String,
    /// Set when it can hold more than one value.
    pub holds: Option<Holding>,
}

/// The run-time type of a register.
#[derive(Clone, Debug, PartialEq)]
pub enum RegisterKind {
    /// The depth of a watched element.
    Depth,
    /// The depths of nested elements, or a number for each.
    Stack,
    /// A position.
    Counter,
    /// A position among the children of each open element.
    Ranks,
    /// The value of a `let`.
    Value,
    /// A node without its children.
    Tag {
        /// Whether its ancestors' tags come with it.
        ancestors: bool,
    },
    /// The string values of input nodes.
    Strings {
        /// Whether they atomize as untyped, which comments and instructions do not.
        are_untyped: bool,
    },
    /// The length of an input node's string value.
    Length,
    /// Whether an input node's string value contains this text.
    Search(String),
    /// Input nodes, with only the parts that the query can reach.
    Nodes(Projection),
    /// A store of items, for a reader that is not ready.
    Items,
    /// A store of serialized output, for a reader that is not ready.
    Markup(Placement),
    /// A running result.
    Fold(FoldKind),
    /// Runs the [nested program](super::Program::nested) of this number for each node that it takes.
    Nest(usize, Placing),
}

impl RegisterKind {
    /// Whether it only follows the input's structure, so that no expression reads it.
    pub fn is_position(&self) -> bool {
        matches!(
            self,
            Self::Depth | Self::Stack | Self::Ranks | Self::Nest(..)
        )
    }

    /// Whether its value must be settled before an expression reads it.
    pub fn settles(&self) -> bool {
        matches!(
            self,
            Self::Nodes(_) | Self::Items | Self::Markup(_) | Self::Fold(_)
        )
    }
}

/// What is read from an open tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Capture {
    /// The value of an attribute, if it is there.
    Attribute {
        /// Empty for none.
        namespace: Text,
        /// The local name.
        local: Text,
    },
    /// `fn:name`
    Name,
    /// `fn:local-name`
    LocalName,
    /// 1 if the node passes this test, and else 0.
    Passes(NodeTest),
    /// The token's place in the input, as `op:place` gives it.
    Place,
    /// The tag as a node.
    Tag {
        /// Whether its ancestors' tags come with it.
        ancestors: bool,
    },
}

/// How much a register can hold, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// What its size grows with.
    pub class: MemoryClass,
    /// What is held, and until when.
    pub reason: String,
    /// What is held of most inputs, if that is less.
    pub usually: Option<&'static str>,
    /// Where the nodes are that it holds parts of, unless those are of one node only.
    pub extent: Option<Extent>,
    /// How the query could hold less.
    pub advice: &'static str,
    /// The expression whose value is held.
    pub span: Span,
}

/// Downward steps from the document, each to the nodes that pass any of its tests.
pub type Steps = Vec<(Axis, Vec<NodeTest>)>;

/// Which nodes of the input are held together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// They lie within one of these.
    pub scope: Steps,
    /// They are these.
    pub held: Steps,
    /// Whether only their text is held.
    pub is_text: bool,
}
