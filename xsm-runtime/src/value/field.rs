//! A value that is borrowed from wherever a machine has it, in whatever form.

use super::{
    Array, Atomic, Decimal, Gather, Item, Markup, Moment, Packed, Sequence, Sink, not_nil,
};
use crate::{Error, Result};

/// One field of a row or tuple. Its reader takes the common forms as they are, and boxes the rest.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    /// No item.
    Empty,
    /// One `xs:string`.
    Text(&'a str),
    /// One `xs:untypedAtomic`.
    Untyped(&'a str),
    /// One `xs:integer`.
    Integer(i64),
    /// One `xs:decimal`.
    Decimal(&'a Decimal),
    /// One `xs:double`.
    Double(f64),
    /// One date or time.
    Moment(&'a Moment),
    /// One `xs:boolean`.
    Boolean(bool),
    /// The untyped values of input nodes.
    Texts(&'a Gather),
    /// One item.
    Item(&'a Item),
    /// Any items.
    Items(&'a Sequence),
    /// One array, with a member for each field.
    Tuple(&'a [Field<'a>]),
    /// One item that is already written.
    Markup(&'a Markup),
    /// A part of an operator's row.
    Packed(&'a Packed<'a>),
}

impl<'a> Field<'a> {
    /// The value, boxed.
    #[inline]
    #[must_use]
    pub fn sequence(self) -> Sequence {
        match self {
            Self::Empty => Sequence::empty(),
            Self::Text(text) => text.into(),
            Self::Untyped(text) => Atomic::untyped(text).into(),
            Self::Integer(integer) => integer.into(),
            Self::Decimal(decimal) => (*decimal).into(),
            Self::Double(double) => double.into(),
            Self::Moment(moment) => (*moment).into(),
            Self::Boolean(value) => value.into(),
            Self::Texts(texts) => texts.sequence(),
            Self::Item(item) => item.clone().into(),
            Self::Items(items) => items.clone(),
            Self::Tuple(fields) => Self::array(fields).into(),
            Self::Markup(markup) => Markup::item(&markup.bytes, &markup.items).into(),
            Self::Packed(packed) => packed.sequence(),
        }
    }

    /// An array with a member for each field.
    #[must_use]
    pub fn array(fields: &[Self]) -> Array {
        // A text that is made elsewhere and then moved here takes several times as long.
        Array::filled(fields.len(), |members| {
            for (member, field) in members.iter_mut().zip(fields) {
                match *field {
                    Self::Text(text) => member.start_with(|| Atomic::string(text)),
                    Self::Untyped(text) => member.start_with(|| Atomic::untyped(text)),
                    Self::Texts(texts) if texts.is_empty() => {}
                    Self::Texts(texts) if let Some(text) = texts.only_untyped() => {
                        member.start_with(|| Atomic::untyped(text));
                    }
                    other => *member = other.sequence(),
                }
            }
        })
    }

    /// Gives the text of each atomized value, and the number if the query made it a double or a float.
    #[inline]
    pub fn each_text(self, mut each: impl FnMut(&str, Option<f64>) -> Result<()>) -> Result<()> {
        match self {
            Self::Text(text) => each(not_nil(text), None),
            Self::Untyped(text) => each(text, None),
            Self::Texts(texts) => (texts.iter().try_for_each(|text| each(text, None)))
                .map_err(|error| super::blame(error, texts)),
            Self::Integer(integer) => each(itoa::Buffer::new().format(integer), None),
            other => other.sequence().try_for_each(|item| {
                item.atomize(&mut |value| match (value.as_str(), &value) {
                    (Some(text), Atomic::Untyped(_)) => each(text, None),
                    (Some(text), _) => each(not_nil(text), None),
                    (_, Atomic::Double(_) | Atomic::Float(_)) => {
                        each(&value.to_string(), value.as_double())
                    }
                    _ => each(&value.to_string(), None),
                })
            }),
        }
    }

    /// The text of each atomized value.
    pub fn texts(self) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        self.each_text(|text, _| {
            texts.push(text.to_owned());
            Ok(())
        })?;
        Ok(texts)
    }

    /// Whether there is no item.
    #[inline(always)]
    #[must_use]
    pub fn is_empty(self) -> bool {
        match self {
            Self::Empty => true,
            Self::Texts(texts) => texts.is_empty(),
            Self::Items(items) => items.is_empty(),
            Self::Packed(packed) => packed.is_empty(),
            _ => false,
        }
    }

    /// The bytes of the only item, if that is a string or is untyped, and can be borrowed.
    #[inline(always)]
    pub(crate) fn text_bytes(self) -> Option<&'a [u8]> {
        let of_items = |items: &'a [Item]| match items {
            [Item::Atomic(Atomic::String(text, _) | Atomic::Untyped(text))] => {
                Some(text.as_bytes())
            }
            _ => None,
        };
        match self {
            Self::Text(text) | Self::Untyped(text) => Some(text.as_bytes()),
            Self::Texts(texts) if texts.len() == 1 => Some(texts.get(0).as_bytes()),
            Self::Item(item) => of_items(std::slice::from_ref(item)),
            Self::Items(items) => of_items(items.stored()),
            Self::Packed(packed) => packed.text_bytes(),
            _ => None,
        }
    }

    /// The only item, an atomic value, if there is any.
    #[inline]
    pub(crate) fn optional_atomic(self) -> Result<Option<Atomic>> {
        match self {
            Self::Integer(integer) => Ok(Some(integer.into())),
            Self::Items(items) => Ok(items.as_optional_atomic()?.cloned()),
            _ => Ok(self.sequence().as_optional_atomic()?.cloned()),
        }
    }

    /// About how much memory the value would keep in use if it were held.
    pub(crate) fn weight(self) -> usize {
        match self {
            Self::Item(item) => item.weight(),
            Self::Items(items) => items.weight(),
            Self::Texts(texts) => texts.held_bytes(),
            Self::Markup(markup) => size_of::<Markup>() + markup.bytes.len(),
            Self::Tuple(fields) => fields.iter().map(|field| field.weight()).sum(),
            Self::Packed(packed) => packed.weight(),
            _ => size_of::<Item>() + self.text_bytes().map_or(0, <[u8]>::len),
        }
    }

    /// Gives the items to a sink.
    #[inline(always)]
    pub fn feed(self, sink: &mut (impl Sink + ?Sized)) -> Result<()> {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) => sink.string(text),
            Self::Untyped(text) => sink.untyped(text),
            Self::Integer(integer) => sink.integer(integer),
            Self::Decimal(decimal) => sink.scalar(Atomic::Decimal(*decimal)),
            Self::Double(double) => sink.scalar(double.into()),
            Self::Moment(moment) => sink.scalar(Atomic::Moment(*moment)),
            Self::Boolean(value) => sink.scalar(value.into()),
            Self::Texts(texts) => texts.iter().try_for_each(|text| sink.untyped(text)),
            Self::Item(item) => sink.item(item),
            Self::Items(items) => sink.items(items),
            Self::Tuple(fields) => sink.tuple(fields),
            Self::Markup(markup) => sink.markup(&markup.bytes, &markup.items),
            Self::Packed(packed) => sink.packed(*packed),
        }
    }
}

macro_rules! optional {
    ($($number:ty => $field:expr,)*) => {$(
        impl<'a> From<&'a Option<$number>> for Field<'a> {
            #[inline(always)]
            fn from(value: &'a Option<$number>) -> Self {
                value.as_ref().map_or(Self::Empty, $field)
            }
        }
    )*};
}

optional! {
    i64 => |integer| Self::Integer(*integer),
    f64 => |double| Self::Double(*double),
    Decimal => Self::Decimal,
    Moment => Self::Moment,
}

#[cold]
pub(crate) fn lacks_field() -> Error {
    Error::dynamic("XPTY0004", "a tuple has the wrong number of fields")
}

/// A field of a tuple.
#[inline]
pub fn field_of_tuple(tuple: &Item, index: usize) -> Result<&Sequence> {
    (tuple.as_array()?.members().get(index)).ok_or_else(lacks_field)
}
