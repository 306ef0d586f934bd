//! Strings that can be read where they lie, with no value made of them.

use xsm_runtime::value::{Axis, Item, NodeTest, Sequence};

use super::frame::Frame;
use crate::typed::{End, Op, Repr, Value};

/// Where the string of an expression is.
pub enum Peek {
    /// `string($variable)`
    StringOf(usize),
    /// The string of an attribute of a variable.
    Attribute(usize, NodeTest),
    /// The string of its first such child.
    Child(usize, NodeTest),
    /// The string of a register that is no `Texts`.
    Register(usize),
}

impl Peek {
    pub fn of(value: &Value) -> Option<Self> {
        let local = |value: &Value| match value.op {
            Op::Local(var) => Some(var.0 as usize),
            _ => None,
        };
        let Op::String(input) = &value.op else {
            return None;
        };
        let is_one_name = |test: &NodeTest| test.local.is_some() && test.namespace.is_some();
        match &input.op {
            Op::Step(node, Axis::Attribute, test, None | Some(End::First)) if is_one_name(test) => {
                Some(Self::Attribute(local(node)?, test.clone()))
            }
            Op::Step(node, Axis::Child, test, Some(End::First)) => {
                Some(Self::Child(local(node)?, test.clone()))
            }
            Op::Register(register) if input.repr == Repr::Dynamic => {
                Some(Self::Register(register.0))
            }
            Op::End(items, End::First) => local(items).map(Self::StringOf),
            _ => local(input).map(Self::StringOf),
        }
    }

    /// `None` if it has to be computed after all, as a number or an error has to.
    #[inline]
    pub fn get<'a>(&self, frame: &'a Frame<'_>) -> Option<&'a str> {
        let node = |var: &usize| match frame.locals[*var].stored() {
            [Item::Node(node)] => Some(node),
            _ => None,
        };
        match self {
            Self::StringOf(var) => string_of(&frame.locals[*var]),
            Self::Attribute(var, test) => Some(node(var)?.attribute_value(test)),
            Self::Child(var, test) => Some(node(var)?.child_value(test)),
            Self::Register(register) => string_of(frame.cells[*register].settled()?),
        }
    }
}

#[inline]
fn string_of(items: &Sequence) -> Option<&str> {
    match items.stored() {
        [Item::Node(node)] => Some(node.string_value()),
        [Item::Atomic(value)] => value.as_str(),
        _ => items.is_empty().then_some(""),
    }
}
