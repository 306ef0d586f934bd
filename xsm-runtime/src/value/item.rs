//! One item of a sequence.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{Array, Atomic, Decimal, Function, Map, Moment, Node, QName, Sequence, Str, Text};
use crate::{Error, ErrorKind, Result};

/// One item of a sequence. Cloning takes constant time.
#[derive(Clone)]
pub enum Item {
    /// A string, number, date or other atomic value.
    Atomic(Atomic),
    /// A node of a held tree.
    Node(Node),
    /// A map.
    Map(Map),
    /// An array, or a tuple of a FLWOR expression.
    Array(Array),
    /// A [function](Function), or what queries never see: prepared patterns, caught errors, indexes, written fragments.
    Opaque(Arc<dyn Any + Send + Sync>),
}

impl Item {
    /// Wraps a value that queries never see.
    pub fn opaque(value: impl Any + Send + Sync) -> Self {
        Self::Opaque(Arc::new(value))
    }

    /// The wrapped value, if this is an opaque `T`.
    #[inline]
    pub fn downcast<T: Any>(&self) -> Option<&T> {
        match self {
            Self::Opaque(value) => value.downcast_ref(),
            _ => None,
        }
    }

    /// The atomic value that this is, or `XPTY0004`.
    #[inline]
    pub fn as_atomic(&self) -> Result<&Atomic> {
        match self {
            Self::Atomic(value) => Ok(value),
            _ => Err(self.mismatch("an atomic value")),
        }
    }

    /// The node that this is, or `XPTY0004`.
    #[inline]
    pub fn as_node(&self) -> Result<&Node> {
        match self {
            Self::Node(node) => Ok(node),
            _ => Err(self.mismatch("a node")),
        }
    }

    /// The map that this is, or `XPTY0004`.
    #[inline]
    pub fn as_map(&self) -> Result<&Map> {
        match self {
            Self::Map(map) => Ok(map),
            _ => Err(self.mismatch("a map")),
        }
    }

    /// The array that this is, or `XPTY0004`.
    #[inline]
    pub fn as_array(&self) -> Result<&Array> {
        match self {
            Self::Array(array) => Ok(array),
            _ => Err(self.mismatch("an array")),
        }
    }

    /// What `fn:string` gives.
    pub fn string_value(&self) -> Result<Text> {
        match self {
            Self::Atomic(value) => Ok(value.text()),
            Self::Node(node) => Ok(Text::new(node.string_value())),
            _ => Err(Error::dynamic(
                "FOTY0014",
                format!("{} has no string value", self.type_name()),
            )),
        }
    }

    /// Gives `each` the atomic values that `fn:data` gives.
    pub fn atomize(&self, each: &mut impl FnMut(Atomic) -> Result<()>) -> Result<()> {
        match self {
            Self::Atomic(value) => each(value.clone()),
            Self::Node(node) => each(node.typed_value()),
            Self::Array(array) => array.flattened().try_for_each(|item| item.atomize(each)),
            _ => Err(Error::dynamic(
                "FOTY0013",
                format!("{} has no atomic value", self.type_name()),
            )),
        }
    }

    /// The item's type as a query would write it, for messages.
    pub fn type_name(&self) -> String {
        match self {
            Self::Atomic(value) => value.atomic_type().to_string(),
            Self::Node(node) => super::NodeTest::new(Some(node.kind()), None, None).to_string(),
            Self::Map(_) => "map(*)".into(),
            Self::Array(_) => "array(*)".into(),
            Self::Opaque(_) => (self.downcast::<Function>())
                .map_or_else(|| "item()".into(), |it| it.signature.to_string()),
        }
    }

    /// The `XPTY0004` for finding this item where something else is `expected`.
    #[cold]
    pub fn mismatch(&self, expected: &str) -> Error {
        let message = format!("expected {expected}, found {}", self.type_name());
        let error = Error::dynamic("XPTY0004", message);
        match self {
            Self::Atomic(value) => error.with_value(value.text()),
            _ => error,
        }
    }
}

/// Turns a dynamic error into a value. `try` catches no other kind.
pub fn catch(error: Error) -> Result<Sequence> {
    match error.kind() {
        ErrorKind::Dynamic => Ok(Item::opaque(error).into()),
        _ => Err(error),
    }
}

impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atomic(value) => value.fmt(f),
            Self::Map(map) => f.write_str(&super::with_stack(|| format!("{map:?}"))),
            Self::Array(array) => f.write_str(&super::with_stack(|| format!("{array:?}"))),
            Self::Node(_) | Self::Opaque(_) => f.write_str(&self.type_name()),
        }
    }
}

macro_rules! convert {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Item {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }

        impl From<$source> for Sequence {
            #[inline]
            fn from(value: $source) -> Self {
                Item::from(value).into()
            }
        }
    )*};
}

convert! {
    Atomic => Atomic, bool => Atomic, i64 => Atomic, f64 => Atomic, Text => Atomic,
    &str => Atomic, String => Atomic, Cow<'_, str> => Atomic, Str<'_> => Atomic,
    Decimal => Atomic, Moment => Atomic, QName => Atomic, Node => Node, Map => Map, Array => Array
}
