//! One view of the forms in which a machine has the parts of a nested row.

use xsm_runtime::ports::{ARRAY_MARK, ARRAYS_MARK, NESTED_MARK};
use xsm_runtime::value::{Atomic, Field, Item, Map, Sequence, is_nil, nil, not_nil, says_nil};

/// The keys of each map that the query writes out.
pub type KeyLists = &'static [&'static [&'static str]];

/// Whether a part lies in an operator's row, which cannot be read piece by piece.
pub fn is_packed(field: Field<'_>) -> bool {
    match field {
        Field::Packed(_) | Field::Markup(_) => true,
        Field::Tuple(fields) => fields.iter().copied().any(is_packed),
        _ => false,
    }
}

/// The same items, with no item as `Empty` and one text as `Untyped`. Most values are one or the other.
#[inline(always)]
pub fn plain(field: Field<'_>) -> Field<'_> {
    let item = match field {
        Field::Text(text) => return Field::Untyped(not_nil(text)),
        Field::Texts(texts) if texts.len() == 1 => return Field::Untyped(texts.get(0)),
        Field::Item(item) => item,
        Field::Items(items) if let [item] = items.stored() => item,
        _ if field.is_empty() => return Field::Empty,
        _ => return field,
    };
    match item {
        Item::Atomic(Atomic::Untyped(text)) => Field::Untyped(text),
        Item::Atomic(Atomic::String(text, _)) => Field::Untyped(not_nil(text)),
        _ => Field::Item(item),
    }
}

/// Whether a [`plain`] value has no item.
#[inline(always)]
pub fn is_empty(value: Field<'_>) -> bool {
    let members = match value {
        Field::Empty => return true,
        Field::Tuple(fields @ [_, _]) => Members::Fields(fields),
        Field::Item(Item::Array(array)) if array.len() == 2 => Members::Sequences(array.members()),
        _ => return false,
    };
    only_text(members.get(0)) == Some(ARRAYS_MARK) && members.get(1).is_empty()
}

/// The values of a list, in order.
#[derive(Clone, Copy)]
pub enum Members<'a> {
    Fields(&'a [Field<'a>]),
    Sequences(&'a [Sequence]),
    /// Each item of a sequence.
    Items(Field<'a>),
}

impl<'a> Members<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        match self {
            Self::Fields(fields) => fields.len(),
            Self::Sequences(members) => members.len(),
            Self::Items(Field::Empty) => 0,
            Self::Items(Field::Texts(texts)) => texts.len(),
            Self::Items(Field::Items(items)) => items.len(),
            Self::Items(_) => 1,
        }
    }

    /// One that is before [`Self::len`].
    #[inline(always)]
    pub fn get(self, index: usize) -> Field<'a> {
        match self {
            Self::Fields(fields) => fields[index],
            Self::Sequences(members) => Field::Items(&members[index]),
            Self::Items(Field::Texts(texts)) => Field::Untyped(texts.get(index)),
            Self::Items(Field::Items(items)) => match items.as_range() {
                Some((first, _)) => Field::Integer(first + index as i64),
                None => Field::Item(&items.stored()[index]),
            },
            Self::Items(only) => only,
        }
    }
}

/// One item.
#[derive(Clone, Copy)]
pub enum Single<'a> {
    Text(&'a str),
    /// Any other, which is an atomic value unless it is a function.
    Typed(Field<'a>),
    /// A map that the query writes out. Its values follow its mark and its `xsi:nil`.
    Struct(&'static [&'static str], Members<'a>),
    Map(&'a Map),
    Array(Members<'a>),
    /// Stands for these items, which are a list even if there is one.
    Arrays(Field<'a>),
}

/// How many members of a [`Single::Struct`] are not values.
pub const HEAD: usize = 2;

impl<'a> Single<'a> {
    #[inline]
    pub fn of(item: Field<'a>, key_lists: KeyLists) -> Self {
        if let Some(text) = text_of(item) {
            return Self::Text(text);
        }
        match item {
            Field::Tuple(fields) => Self::of_tuple(Members::Fields(fields), key_lists),
            Field::Item(Item::Array(array)) => {
                Self::of_tuple(Members::Sequences(array.members()), key_lists)
            }
            Field::Item(Item::Map(map)) => Self::Map(map),
            other => Self::Typed(other),
        }
    }

    #[inline]
    fn of_tuple(members: Members<'a>, key_lists: KeyLists) -> Self {
        let mark = (members.len() >= HEAD)
            .then(|| only_text(members.get(0)))
            .flatten();
        let keys =
            |mark: &str| key_lists.get(mark.strip_prefix(NESTED_MARK)?.parse::<usize>().ok()?);
        match mark {
            Some(mark)
                if let Some(keys) = keys(mark).filter(|it| HEAD + it.len() == members.len()) =>
            {
                Self::Struct(keys, members)
            }
            Some(ARRAY_MARK) => Self::Array(Members::Items(members.get(1))),
            Some(ARRAYS_MARK) => Self::Arrays(members.get(1)),
            _ => Self::Array(members),
        }
    }

    #[inline]
    pub fn is_nil(&self) -> bool {
        match self {
            Self::Text(text) => is_nil(text),
            Self::Struct(_, members) => only_text(members.get(1)).is_some_and(says_nil),
            _ => false,
        }
    }
}

#[inline]
fn text_of(item: Field<'_>) -> Option<&str> {
    match item {
        Field::Text(text) | Field::Untyped(text) => Some(text),
        Field::Item(Item::Atomic(value)) => value.as_str(),
        Field::Item(Item::Node(node)) => Some(match node.string_value() {
            "" if node.typed_value().as_str().is_some_and(is_nil) => nil(),
            text => text,
        }),
        _ => None,
    }
}

#[inline(always)]
fn only_text(field: Field<'_>) -> Option<&str> {
    match plain(field) {
        Field::Untyped(text) => Some(text),
        _ => None,
    }
}

/// The key of a map, as a value.
pub fn key(key: &Atomic) -> Field<'_> {
    match key {
        Atomic::Integer(integer, _) => Field::Integer(*integer),
        Atomic::Decimal(decimal) => Field::Decimal(decimal),
        Atomic::Double(double) => Field::Double(*double),
        Atomic::Boolean(truth) => Field::Boolean(*truth),
        Atomic::Moment(moment) => Field::Moment(moment),
        other => other.as_str().map_or(Field::Empty, Field::Text),
    }
}
