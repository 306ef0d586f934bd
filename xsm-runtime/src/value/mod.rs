//! The XQuery data model.

mod arithmetic;
mod array;
mod atomic;
mod atomic_type;
pub mod budget;
mod cast;
mod compare;
mod depth;
mod dialect;
mod duration;
mod field;
mod function;
mod input;
mod item;
mod map;
mod markup;
mod moment;
mod node;
mod number;
mod packed;
mod part;
mod qname;
mod sequence;
mod sequence_type;
mod sink;
mod spill;
mod subtype;
#[cfg(test)]
mod tests;
mod text;
mod weight;

pub(crate) use arithmetic::Operator;
pub use array::Array;
pub use atomic::Atomic;
pub use atomic_type::AtomicType;
pub use cast::parse_moment;
pub(crate) use compare::{NumberPair, Test, holds_generally, type_for_text};
pub(crate) use depth::on_new_stack;
pub use depth::with_stack;
pub(crate) use dialect::Dialect;
pub use duration::Duration;
pub(crate) use duration::read_fraction;
pub(crate) use field::lacks_field;
pub use field::{Field, field_of_tuple};
pub use function::{Function, Signature};
pub use input::*;
pub use item::{Item, catch};
pub use map::Map;
pub use markup::Markup;
#[cfg(feature = "dates")]
pub use moment::use_local_timezone;
pub use moment::{Civil, Moment, implicit_timezone};
pub use node::*;
pub(crate) use number::try_parse_double;
pub use number::{parse_decimal, parse_double, parse_integer};
pub use packed::{Fields, Packed};
pub(crate) use packed::{Packer, Put, Reader};
pub(crate) use part::Carry;
pub use part::{Part, Role};
pub use qname::{QName, is_ncname};
pub use rust_decimal::Decimal;
pub use sequence::{Iter, Sequence, SequenceBuilder};
pub use sequence_type::{ItemType, Occurrence, SequenceType};
pub use sink::Sink;
pub(crate) use spill::SpillFile;
pub(crate) use text::TextBuilder;
pub use text::{Str, Text, is_nil, nil, not_nil, says_nil};

const _: () = assert!(size_of::<Item>() <= 32 && size_of::<Sequence>() <= 32);

/// Whether `character` is one of XML's four whitespace characters.
#[inline]
pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}
