//! The types of the typed stage.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::{Atomic, AtomicType, Axis, NodeTest, QName, SequenceType};

use crate::Span;
use crate::core::{Check, FunctionId, GlobalId, VarId, with_stack};
use crate::library::Builtin;
use crate::machine::RegisterId;

/// How a value is held. Any but `Rows` can stand where another is wanted, by way of `Dynamic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    /// One `xs:boolean`.
    Bool,
    /// One number or moment.
    One(Scalar),
    /// The same, or none.
    Optional(Scalar),
    /// One `xs:string`, borrowed where it can be.
    Str,
    /// One borrowed `xs:untypedAtomic`.
    Untyped,
    /// The untyped values in a register.
    Texts,
    /// One borrowed item.
    Item,
    /// One borrowed item that is already written.
    Markup,
    /// A sequence that is still in an operator's row.
    Packed,
    /// All the rows of an operator. They can be looped over, given, bound or [boxed](Op::Boxed).
    Rows,
    /// A boxed sequence.
    Dynamic,
}

/// An atomic type that needs no box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Integer,
    Decimal,
    Double,
    /// Any of the types of dates and times.
    Moment,
}

impl Repr {
    pub const INT: Self = Self::One(Scalar::Integer);

    /// Whether it holds nothing but atomic values.
    pub fn is_atomic(self) -> bool {
        use Repr::{Bool, One, Optional, Str, Texts, Untyped};
        matches!(self, Bool | One(_) | Optional(_) | Str | Untyped | Texts)
    }

    /// The one in which it can outlive what it borrows from.
    pub fn owned(self) -> Self {
        match self {
            Self::Bool | Self::One(_) | Self::Optional(_) | Self::Str => self,
            _ => Self::Dynamic,
        }
    }
}

/// What takes the results of a statement.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// The output, or a fragment of it.
    Writer,
    /// Builds nodes.
    Tree,
    /// A row port.
    Rows,
    /// A store of packed items.
    Queue,
    Fold(FoldKind),
}

impl Destination {
    pub const ITEMS: Self = Self::Fold(FoldKind::Items);

    /// Whether it takes the parts of elements.
    pub fn takes_content(&self) -> bool {
        matches!(self, Self::Writer | Self::Tree)
    }

    /// Whether it may come to need no more items.
    pub fn can_be_decided(&self) -> bool {
        matches!(self, Self::Fold(FoldKind::Exists | FoldKind::First))
    }
}

/// Computes one value.
pub struct Value {
    pub op: Op,
    pub repr: Repr,
    pub span: Span,
}

/// An instruction that gives a value.
pub enum Op {
    Empty,
    Literal(Atomic),
    Local(VarId),
    Register(RegisterId),
    Global(GlobalId),
    Let(VarId, Box<[Value; 2]>),
    /// The condition, and the two branches.
    If(Box<[Value; 3]>),
    /// A step, or only its node at one end.
    Step(Box<Value>, Axis, NodeTest, Option<End>),
    /// Some of the children of these nodes.
    Picked(Box<Value>, Box<Picked>),
    /// The same items as `Dynamic`.
    Boxed(Box<Value>),
    /// `fn:string`
    String(Box<Value>),
    /// `fn:concat` of strings.
    Concat(Vec<Value>),
    /// `fn:string-join` of `Texts`.
    Join(Box<Value>, String),
    /// `fn:count` of `Texts`.
    Count(Box<Value>),
    /// `fn:exists` of `Texts`, `Packed` or `Dynamic`.
    Exists(Box<Value>),
    End(Box<Value>, End),
    /// The scalar that one text spells, or that `Texts` do if they are not empty.
    Parse(Box<Value>, AtomicType),
    /// Any other cast of a text or of `Texts`, and whether those may be empty.
    CastText(Box<Value>, AtomicType, bool),
    /// The results of the second value for each of the `Texts`.
    MapTexts(VarId, Box<[Value; 2]>),
    /// Raises the error that a `Packed` or `Dynamic` value may be.
    UnlessCaught(Box<Value>),
    /// An array. As a field of a tuple, it is not made.
    Tuple(Vec<Value>),
    /// A member of a boxed tuple.
    Field(Box<Value>, usize),
    Call(Builtin, Vec<Value>),
    Apply(FunctionId, Vec<Value>),
    Check(Check, SequenceType, Box<Value>),
    /// The body, and the handler, for which the variable is the error.
    Try(VarId, Box<[Value; 2]>),
    /// The result of a new fold.
    Fold(FoldKind, Box<Statement>),
    /// The nodes that constructors make.
    Tree(Box<Statement>),
    /// A document with this content.
    Document(Box<Statement>),
    /// One item that is already written.
    Markup(Placement, Box<Statement>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

/// The children that pass a test, and whose attribute `key` has one of some values.
#[derive(Clone)]
pub struct Picked {
    pub test: NodeTest,
    pub key: NodeTest,
    pub sought: Sought,
}

#[derive(Clone, Debug)]
pub enum Sought {
    Texts(Vec<String>),
    Numbers(Vec<f64>),
}

/// Gives results to a destination.
pub struct Statement {
    pub effect: Effect,
    pub span: Span,
}

/// An instruction that gives results to a destination.
pub enum Effect {
    /// Each in turn, until the destination is decided.
    All(Vec<Statement>),
    Let(VarId, Value, Box<Statement>),
    /// Binds what the first statement writes as `Markup`, for the second.
    WithMarkup(VarId, Placement, Box<[Statement; 2]>),
    /// Binds the leading fields of a `Packed` tuple, each as `Packed`.
    Unpack(VarId, Vec<Option<VarId>>, Box<Statement>),
    If(Value, Box<[Statement; 2]>),
    For(Box<Loop>),
    Start(Box<StartTag>),
    /// Literal content of an element, as it is written.
    Text(String),
    /// A text node that is not made, of one string.
    TextNode(Value),
    /// The same for an attribute.
    Attribute(QName, Value),
    /// Calls a function's form that writes to this destination.
    Apply(FunctionId, Vec<Value>),
    /// The division between two parts of an element's content.
    Boundary,
    /// With the end tag, if the element is plain.
    End(Option<String>),
    /// A map with these keys, which is not made.
    Record(Vec<String>, Vec<Value>),
    /// The same for a row port, which knows the keys.
    Row(Vec<Value>),
    Tuple(Vec<Value>),
    Give(Value),
}

pub struct Loop {
    pub source: Source,
    pub var: VarId,
    pub position: Option<VarId>,
    pub body: Statement,
}

/// Where the items of a loop come from.
pub enum Source {
    /// Those of a value, each as [`Source::item`] says.
    Items(Value),
    /// The `Packed` items that an index has for some keys.
    Matches { index: Value, keys: Value },
    /// The parts of a string, between blanks or the matches of a pattern.
    Tokens { text: Value, pattern: Option<Value> },
}

impl Source {
    /// How it gives each item.
    pub fn item(&self) -> Repr {
        match self {
            Self::Items(value) => match value.repr {
                Repr::Texts => Repr::Untyped,
                Repr::Packed | Repr::Rows => Repr::Packed,
                _ => Repr::Item,
            },
            Self::Matches { .. } => Repr::Packed,
            Self::Tokens { .. } => Repr::Str,
        }
    }
}

pub struct StartTag {
    pub name: TagName,
    /// Those that are not part of a plain tag. Each is one string.
    pub attributes: Vec<(QName, Value)>,
}

pub enum TagName {
    /// The whole tag as it is written, for an element that has no namespaces.
    Plain(String),
    /// An `xs:QName`, and the prefixes and URIs in scope.
    Named(Value, Vec<(String, String)>),
}

impl Op {
    pub fn typed(self, repr: Repr, span: Span) -> Value {
        Value {
            op: self,
            repr,
            span,
        }
    }

    /// Whether it has no operand.
    pub fn is_leaf(&self) -> bool {
        use Op::{Empty, Global, Literal, Local, Register};
        matches!(
            self,
            Empty | Literal(_) | Local(_) | Register(_) | Global(_)
        )
    }
}

impl Effect {
    pub fn at(self, span: Span) -> Statement {
        Statement { effect: self, span }
    }
}

impl Statement {
    pub fn is_empty(&self) -> bool {
        matches!(&self.effect, Effect::All(parts) if parts.is_empty())
    }

    /// If this unpacks a tuple and joins on a field of it, the register of the index and that field.
    /// The rows of the next few tuples can then be fetched ahead.
    pub fn probed_field(&self) -> Option<(RegisterId, usize)> {
        let Effect::Unpack(_, fields, body) = &self.effect else {
            return None;
        };
        let mut next = &**body;
        while let Effect::Let(_, _, body) = &next.effect {
            next = body;
        }
        let Effect::For(each) = &next.effect else {
            return None;
        };
        let Source::Matches { index, keys } = &each.source else {
            return None;
        };
        let keys = match &keys.op {
            Op::UnlessCaught(keys) => keys,
            _ => keys,
        };
        match (&index.op, &keys.op) {
            (Op::Register(index), Op::Local(keys)) => {
                Some((*index, fields.iter().position(|it| *it == Some(*keys))?))
            }
            _ => None,
        }
    }
}

/// Expressions nest as deep as a query makes them.
impl Drop for Value {
    fn drop(&mut self) {
        if !self.op.is_leaf() {
            with_stack(|| self.op = Op::Empty);
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        with_stack(|| self.effect = Effect::Boundary);
    }
}
