//! Sequence types: what `instance of`, `treat as` and function signatures name.

use std::fmt;
use std::sync::Arc;

use super::{Atomic, AtomicType, Function, Item, Node, NodeKind, NodeTest, Sequence, Signature};
use crate::{Error, Result};

/// How many items a sequence may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Occurrence {
    /// `empty-sequence()`
    Zero,
    /// No indicator.
    One,
    /// `?`
    ZeroOrOne,
    /// `*`
    ZeroOrMore,
    /// `+`
    OneOrMore,
}

impl Occurrence {
    /// Whether a sequence may have `len` items.
    #[inline]
    pub fn allows(self, len: usize) -> bool {
        match self {
            Self::Zero => len == 0,
            Self::One => len == 1,
            Self::ZeroOrOne => len <= 1,
            Self::ZeroOrMore => true,
            Self::OneOrMore => len >= 1,
        }
    }
}

/// The type of one item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ItemType {
    /// `item()`
    Any,
    /// `xs:integer`
    Atomic(AtomicType),
    /// `node()`, `element(a)`, `text()`
    Node(NodeTest),
    /// `element(a, xs:untyped)`, with the local name of the type. Elements are all
    /// `xs:untyped` and attributes `xs:untypedAtomic`.
    Annotated(NodeTest, super::Text),
    /// `document-node(element(a))`, with the test of the element.
    Document(Box<ItemType>),
    /// `map(*)`, or `map(xs:string, item())` with the types of keys and values.
    Map(Option<(AtomicType, Box<SequenceType>)>),
    /// `array(*)`, or `array(item())` with the type of members.
    Array(Option<Box<SequenceType>>),
    /// `function(*)`, which maps and arrays match.
    Function,
    /// `function(xs:string) as item()`
    Signature(Arc<Signature>),
}

impl ItemType {
    /// Whether `item` is an instance of this type.
    pub fn matches(&self, item: &Item) -> bool {
        match (self, item) {
            (Self::Any, _)
            | (Self::Map(None), Item::Map(_))
            | (Self::Array(None), Item::Array(_)) => true,
            (Self::Function, _) => item.arity().is_some(),
            (Self::Signature(signature), _) => signature.matches(item),
            (Self::Atomic(wanted), Item::Atomic(value)) => {
                value.atomic_type().is_subtype_of(*wanted)
            }
            (Self::Node(test), Item::Node(node)) => node.matches(test),
            (Self::Annotated(test, annotation), Item::Node(node)) => {
                let wider: &[&str] = match node.kind() {
                    NodeKind::Attribute => {
                        &["untypedAtomic", "anyAtomicType", "anySimpleType", "anyType"]
                    }
                    _ => &["untyped", "anyType"],
                };
                node.matches(test) && wider.contains(&annotation.as_str())
            }
            (Self::Document(root), Item::Node(node)) => {
                only_element(node).is_some_and(|element| root.matches(&element))
            }
            (Self::Map(Some((keys, values))), Item::Map(map)) => map.has_types(*keys, values),
            (Self::Array(Some(members)), Item::Array(array)) => {
                array.members().iter().all(|member| members.matches(member))
            }
            _ => false,
        }
    }

    /// Whether it is known that all of the items match, or none does.
    fn judges_alike(&self, items: &Sequence) -> bool {
        match self {
            Self::Atomic(_) | Self::Map(None) | Self::Array(None) => items.are_alike(false),
            Self::Node(test) => items.are_alike(test.namespace.is_some() || test.local.is_some()),
            _ => false,
        }
    }
}

/// The element of a document that has just one, and no text beside it.
fn only_element(document: &Node) -> Option<Item> {
    if document.kind() != NodeKind::Document {
        return None;
    }
    let mut content = (document.children())
        .filter(|child| matches!(child.kind(), NodeKind::Element | NodeKind::Text));
    let only = content.next()?;
    content.next().is_none().then(|| only.into())
}

/// The type of a sequence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SequenceType {
    /// The type of each item.
    pub item: ItemType,
    /// How many there may be.
    pub occurrence: Occurrence,
}

impl SequenceType {
    /// `item()*`
    pub const ANY: Self = Self::new(ItemType::Any, Occurrence::ZeroOrMore);

    /// `empty-sequence()`
    pub const EMPTY: Self = Self::new(ItemType::Any, Occurrence::Zero);

    /// A type from its parts.
    pub const fn new(item: ItemType, occurrence: Occurrence) -> Self {
        Self { item, occurrence }
    }

    /// Whether `value` is an instance of this type.
    pub fn matches(&self, value: &Sequence) -> bool {
        self.occurrence.allows(value.len()) && self.first_mismatch(value).is_none()
    }

    fn first_mismatch(&self, value: &Sequence) -> Option<Item> {
        match value.stored() {
            _ if self.item == ItemType::Any => None,
            // All items of a range have the same type.
            [] => value.first().filter(|item| !self.item.matches(item)),
            [first, _, ..] if self.item.judges_alike(value) => {
                (!self.item.matches(first)).then(|| first.clone())
            }
            items => items.iter().find(|item| !self.item.matches(item)).cloned(),
        }
    }

    /// Gives `value` back if it is an instance of this type, or else the error `code`.
    pub fn require(&self, value: Sequence, code: &'static str) -> Result<Sequence> {
        let error = if !self.occurrence.allows(value.len()) {
            value.mismatch(&self.to_string())
        } else if let Some(item) = self.first_mismatch(&value) {
            item.mismatch(&self.to_string())
        } else {
            return Ok(value);
        };
        Err(error.with_code(code))
    }

    /// The function of this type that has these parts.
    pub fn declare(&self, parts: &Sequence) -> Result<Sequence> {
        match &self.item {
            ItemType::Signature(signature) => Function::declared(signature.clone(), parts),
            _ => Err(parts.mismatch(&self.to_string())),
        }
    }

    /// Applies the function conversion rules: atomizes, casts what is untyped, promotes and coerces.
    #[inline]
    pub fn convert(&self, value: Sequence) -> Result<Sequence> {
        match (&self.item, value.stored()) {
            (&ItemType::Atomic(wanted), [Item::Atomic(only)]) if self.occurrence.allows(1) => {
                if wanted == AtomicType::AnyAtomic || wanted == only.atomic_type() {
                    return Ok(value);
                }
                Ok(promote(only, wanted)?.into())
            }
            _ => self.convert_any(value),
        }
    }

    fn convert_any(&self, value: Sequence) -> Result<Sequence> {
        let converted = match self.item {
            ItemType::Atomic(wanted) if self.first_mismatch(&value).is_some() => {
                let values = value.atomized()?;
                if !self.occurrence.allows(values.len()) {
                    return Err(values.mismatch(&self.to_string()));
                }
                (values.iter())
                    .map(|item| promote(item.as_atomic()?, wanted))
                    .collect::<Result<_>>()?
            }
            ItemType::Signature(ref wanted) if value.as_range().is_none() => value
                .iter()
                .map(|item| Function::coerced(item, wanted))
                .collect(),
            _ => value,
        };
        self.require(converted, "XPTY0004")
    }
}

fn promote(value: &Atomic, wanted: AtomicType) -> Result<Atomic> {
    match (value, wanted) {
        _ if value.atomic_type().is_subtype_of(wanted) => Ok(value.clone()),
        (Atomic::Untyped(text), AtomicType::QName | AtomicType::Notation) => {
            let message = "untyped text cannot be taken as a name";
            Err(Error::dynamic("XPTY0117", message).with_value(text.as_str()))
        }
        (Atomic::Untyped(_), _)
        | (Atomic::AnyUri(_), AtomicType::String)
        | (Atomic::Integer(..) | Atomic::Decimal(_), AtomicType::Float | AtomicType::Double)
        | (Atomic::Float(_), AtomicType::Double) => value.cast(wanted),
        _ => Err(Item::from(value.clone()).mismatch(&wanted.to_string())),
    }
}

impl fmt::Display for ItemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("item()"),
            Self::Atomic(atomic) => atomic.fmt(f),
            Self::Node(test) => test.fmt(f),
            Self::Annotated(test, annotation) => write!(f, "{test} of type xs:{annotation}"),
            Self::Document(root) => write!(f, "document-node({root})"),
            Self::Map(None) => f.write_str("map(*)"),
            Self::Map(Some((keys, values))) => write!(f, "map({keys}, {values})"),
            Self::Array(None) => f.write_str("array(*)"),
            Self::Array(Some(members)) => write!(f, "array({members})"),
            Self::Function => f.write_str("function(*)"),
            Self::Signature(signature) => signature.fmt(f),
        }
    }
}

impl fmt::Display for SequenceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indicator = match self.occurrence {
            Occurrence::Zero => return f.write_str("empty-sequence()"),
            Occurrence::One => "",
            Occurrence::ZeroOrOne => "?",
            Occurrence::ZeroOrMore => "*",
            Occurrence::OneOrMore => "+",
        };
        match self.item {
            ItemType::Signature(_) if !indicator.is_empty() => {
                write!(f, "({}){indicator}", self.item)
            }
            _ => write!(f, "{}{indicator}", self.item),
        }
    }
}
