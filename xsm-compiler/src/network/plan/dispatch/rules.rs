//! What a dispatch does with each node.

use xsm_runtime::ports::Namespaces;
use xsm_runtime::value::NodeTest;

use crate::core::{Expr, VarId};
use crate::network::plan::ScopeId;

/// Recursion down the tree, as rules for the children of a node.
#[derive(Debug)]
pub struct Dispatch {
    /// The first is for the children of the nodes that it starts from.
    pub modes: Vec<Mode>,
    /// The scopes of its [leaves](Rule::Leaf).
    pub leaves: Vec<ScopeId>,
    /// The end of a copied tag, if any rule is a [refill](Rule::Refill).
    pub end_tag: Option<Expr>,
    /// The operand for the arguments of the current mode, and those of the first, if any mode has some.
    pub arguments: Option<(VarId, Expr)>,
    /// The operand for a token's place, if that is a result at the end of each window.
    pub progress: Option<VarId>,
}

/// The rules of one function.
#[derive(Debug)]
pub struct Mode {
    /// Its operands are what the rules read of a child's tag.
    pub scope: ScopeId,
    /// A child has the rule of the first test that it passes. Each test has a kind.
    pub cases: Vec<(NodeTest, Rule)>,
}

/// What one node gives.
#[derive(Debug)]
pub enum Rule {
    /// Nothing.
    Skip,
    /// Itself.
    Copy,
    /// The result of a scope, which takes from the node what it needs.
    Leaf(ScopeId),
    /// A copy of its tag, with these namespaces, around the result of such a scope.
    Refill(Namespaces, ScopeId),
    /// The first rule if a condition on its tag holds, and else the second.
    Test(Expr, Box<[Rule; 2]>),
    Descend(Descent),
}

/// The results for an element's children, between some that depend only on its tag.
#[derive(Debug)]
pub struct Descent {
    pub before: Vec<Part>,
    /// For the children.
    pub mode: usize,
    /// The tuple of arguments for that mode, unless they stay as they are.
    pub arguments: Option<Expr>,
    /// Set if those results are directly within a copy of the element's tag.
    pub within_copy: Option<Namespaces>,
    pub after: Vec<Part>,
}

/// Something that is written before or after the children.
#[derive(Debug)]
pub enum Part {
    Value(Expr),
    /// The start of a constructor, which is given without its content.
    Start(Expr),
    /// A copy of the start tag.
    Tag(Namespaces),
    Boundary,
    /// The end of such a constructor, or of that copy.
    End(Expr),
}

impl Part {
    /// What is evaluated to write it.
    pub fn computed(&self) -> Option<&Expr> {
        match self {
            Self::Value(expr) | Self::Start(expr) => Some(expr),
            Self::Tag(_) | Self::Boundary | Self::End(_) => None,
        }
    }
}

impl Descent {
    /// If it is just a copy of the element around the results for its children, the namespaces of that.
    pub fn as_copy(&self) -> Option<Namespaces> {
        self.within_copy
            .filter(|_| self.before.len() == 1 && self.after.len() == 1)
    }
}
