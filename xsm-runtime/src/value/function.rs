//! Function items.
//!
//! The code of one is a function of the query, which the item knows only by number. A call is a
//! switch on that number, which the compiler writes, so nothing here ever calls one.

use std::fmt;
use std::sync::Arc;

use super::{Array, AtomicType, Item, ItemType, Occurrence, QName, Sequence, SequenceType};
use crate::Result;

/// The types that a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// One for each argument.
    pub parameters: Vec<SequenceType>,
    /// What a call gives.
    pub result: SequenceType,
}

/// A function item that is neither a map nor an array.
pub struct Function {
    /// Its types.
    pub signature: Arc<Signature>,
    /// Its number, its name if it has one, and then each value that it has captured.
    parts: Array,
}

impl Function {
    /// The number of a function that converts for another, which is its one capture.
    pub const COERCED: i64 = -1;
    /// The number that stands for a map or an array.
    pub const CONTAINER: i64 = -2;
    const FIRST_CAPTURE: usize = 2;

    /// The function with this signature, given an array of its parts.
    pub fn declared(signature: Arc<Signature>, parts: &Sequence) -> Result<Sequence> {
        let parts = parts.as_item()?.as_array()?.clone();
        Ok(Item::opaque(Self { signature, parts }).into())
    }

    /// Which code it runs.
    #[inline]
    pub fn number(&self) -> Result<i64> {
        self.part(0)?.as_int()
    }

    /// Its name, unless it is anonymous.
    pub fn name(&self) -> Option<&QName> {
        self.part(1).ok()?.as_optional_atomic().ok()??.as_qname()
    }

    /// A value that it has captured, counted from 0.
    #[inline]
    pub fn capture(&self, index: usize) -> Result<&Sequence> {
        self.part(Self::FIRST_CAPTURE.saturating_add(index))
    }

    #[inline]
    fn part(&self, index: usize) -> Result<&Sequence> {
        self.parts
            .members()
            .get(index)
            .ok_or_else(super::lacks_field)
    }

    /// Function coercion (XQuery 3.1, 3.1.5.3). What is not a function of that arity is left as it is.
    pub(super) fn coerced(item: Item, wanted: &Arc<Signature>) -> Item {
        let function = item.downcast::<Self>();
        // So a recursion that passes a function on does not wrap it at each level.
        let is_same = function.is_some_and(|it| it.signature == *wanted);
        if is_same || item.arity() != Some(wanted.parameters.len()) {
            return item;
        }
        let name = function.and_then(Self::name).cloned();
        Item::opaque(Self {
            signature: wanted.clone(),
            parts: Array::from([Self::COERCED.into(), name.into(), item.into()]),
        })
    }
}

impl Item {
    /// How many arguments it takes, if it is a function, a map or an array.
    #[inline]
    pub fn arity(&self) -> Option<usize> {
        match self {
            Self::Map(_) | Self::Array(_) => Some(1),
            _ => Some(self.downcast::<Function>()?.signature.parameters.len()),
        }
    }
}

impl Signature {
    /// That of a map whose values have this type. A missing key gives nothing.
    pub(crate) fn of_map(values: &SequenceType) -> Self {
        let occurrence = match values.occurrence {
            Occurrence::One => Occurrence::ZeroOrOne,
            Occurrence::OneOrMore => Occurrence::ZeroOrMore,
            optional => optional,
        };
        Self::keyed(
            AtomicType::AnyAtomic,
            SequenceType::new(values.item.clone(), occurrence),
        )
    }

    /// That of an array whose members have this type.
    pub(crate) fn of_array(members: &SequenceType) -> Self {
        Self::keyed(AtomicType::Integer, members.clone())
    }

    fn keyed(key: AtomicType, result: SequenceType) -> Self {
        Self {
            parameters: vec![SequenceType::new(ItemType::Atomic(key), Occurrence::One)],
            result,
        }
    }

    /// Whether `item` is an instance of `function(parameters) as result`.
    pub(super) fn matches(&self, item: &Item) -> bool {
        match item {
            Item::Map(map) => {
                Self::of_map(&SequenceType::EMPTY).is_subtype_of(self)
                    && map.iter().all(|(_, value)| self.result.matches(value))
            }
            Item::Array(array) => {
                Self::of_array(&self.result).is_subtype_of(self)
                    && array.members().iter().all(|it| self.result.matches(it))
            }
            _ => (item.downcast::<Function>()).is_some_and(|it| it.signature.is_subtype_of(self)),
        }
    }
}

/// `fn:abs#1`, as the adaptive method writes it.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arity = self.signature.parameters.len();
        let Some(QName {
            namespace, local, ..
        }) = self.name()
        else {
            return write!(f, "(anonymous-function)#{arity}");
        };
        match namespace.strip_prefix("http://www.w3.org/") {
            Some("2001/XMLSchema") => f.write_str("xs:"),
            Some("2005/xpath-functions") => f.write_str("fn:"),
            Some("2005/xpath-functions/math") => f.write_str("math:"),
            Some("2005/xpath-functions/map") => f.write_str("map:"),
            Some("2005/xpath-functions/array") => f.write_str("array:"),
            _ => write!(f, "Q{{{namespace}}}"),
        }?;
        write!(f, "{local}#{arity}")
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters =
            super::with_stack(|| Vec::from_iter(self.parameters.iter().map(ToString::to_string)));
        let result = super::with_stack(|| self.result.to_string());
        write!(f, "function({}) as {result}", parameters.join(", "))
    }
}
