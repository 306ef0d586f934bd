//! Gives the parts of a row to serde's visitors.

mod access;

use std::any::type_name;
use std::str::FromStr;

use serde_core::de::{Deserializer, Visitor};
use xsm_runtime::value::{Atomic, Field, Text, is_nil};

use self::access::{Entries, List, Rest, Variant};
use super::fault::{Fault, Wanted};
use super::value::{self, Members, Single, is_empty, plain};
use super::{Attempt, Path, UNNAMED};
use crate::Error;
use crate::rows::field::{MANY_VALUES, Misfit, NO_VALUE, complaint, parse};
use crate::rows::queue::Owner;

/// serde's visitors recurse on the stack.
const DEEPEST: u32 = 128;

type Result<T> = std::result::Result<T, Fault>;

/// What a value is to the one around it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Field,
    Item,
    /// Of an array that is read as a list.
    Member,
}

/// One value.
#[derive(Clone, Copy)]
pub struct Node<'a, 'l> {
    /// They are [`plain`].
    items: Field<'a>,
    /// Of the nearest field.
    key: &'a str,
    /// Stands for the keys that lead to it, and so for its type.
    path: Path,
    role: Role,
    depth: u32,
    attempt: &'l Attempt<'l>,
}

impl<'a, 'l> Node<'a, 'l> {
    pub(super) fn root(items: Field<'a>, attempt: &'l Attempt<'l>) -> Self {
        Self {
            items: plain(items),
            key: "",
            path: Path::default(),
            role: Role::Field,
            depth: 0,
            attempt,
        }
    }

    #[inline(always)]
    fn inner(self, items: Field<'a>) -> Result<Self> {
        if self.depth >= DEEPEST {
            return Err(too_deep());
        }
        Ok(Self {
            items: plain(items),
            depth: self.depth + 1,
            ..self
        })
    }

    /// The only item, or else all of them.
    #[inline]
    fn open(self) -> std::result::Result<Single<'a>, Members<'a>> {
        let items = Members::Items(self.items);
        match (items.len() == 1).then(|| Single::of(items.get(0), self.attempt.key_lists)) {
            Some(Single::Arrays(arrays)) => Err(Members::Items(arrays)),
            Some(single) => Ok(single),
            None => Err(items),
        }
    }

    #[inline]
    fn single(self) -> Result<Single<'a>> {
        self.open().or_else(|items| {
            let item = |index| Single::of(items.get(index), self.attempt.key_lists);
            match items.len() {
                0 => Err(Fault::of_type(NO_VALUE)),
                1 => Ok(item(0)),
                _ if let Single::Text(text) = item(1) => {
                    Err(Fault::of_type(MANY_VALUES).reading(text))
                }
                _ => Err(Fault::of_type(MANY_VALUES)),
            }
        })
    }

    /// Gives `read` the text of the only item, and its number if it is a double.
    #[inline(always)]
    fn scalar<T>(self, read: impl FnOnce(&str, Option<f64>) -> Result<T>) -> Result<T> {
        let spelt;
        let (text, double) = match self.items {
            Field::Untyped(text) => (text, None),
            _ => {
                spelt = self.spelt()?;
                (&*spelt.0, spelt.1)
            }
        };
        read(text, double).map_err(|it| it.reading(text))
    }

    fn spelt(self) -> Result<(Text, Option<f64>)> {
        match self.single()? {
            Single::Text(text) => Ok((text.into(), None)),
            Single::Typed(item) => {
                let value = atomic(item)?;
                let is_double = matches!(value, Atomic::Double(_) | Atomic::Float(_));
                Ok((value.text(), value.as_double().filter(|_| is_double)))
            }
            other => Err(mismatch(&other, "one value")),
        }
    }

    #[inline]
    fn parsed<T: FromStr<Err: std::error::Error + Send + Sync> + 'static, V>(
        self,
        visit: impl FnOnce(T) -> Result<V>,
    ) -> Result<V> {
        self.scalar(|text, double| {
            visit(parse(text, double).map_err(|misfit| {
                let mut error = Error::dynamic("FORG0001", complaint::<T, _>(&misfit));
                if let Misfit::Refused(cause) = misfit {
                    error = error.caused_by(Box::new(cause));
                }

                Fault::new(error)
            })?)
        })
    }

    fn list<V: Visitor<'a>>(self, members: Members<'a>, visitor: V) -> Result<V::Value> {
        self.list_of(Role::Item, members, visitor)
    }

    fn list_of<V: Visitor<'a>>(
        self,
        role: Role,
        members: Members<'a>,
        visitor: V,
    ) -> Result<V::Value> {
        let mut list = List {
            node: Self { role, ..self },
            members,
            next: 0,
        };
        let value = visitor.visit_seq(&mut list)?;
        match members.len() {
            length if list.next < length => Err(Fault::of_type(format!(
                "has {length} values, and its type takes {}",
                list.next
            ))),
            _ => Ok(value),
        }
    }

    /// The keys and values of a map, for a struct of the type `owner`.
    #[inline]
    fn entries(self, map: &Single<'a>, owner: Owner) -> Result<Entries<'a, 'l>> {
        let rest = match *map {
            Single::Struct(keys, values) => Rest::Written(keys, values, 0),
            Single::Map(map) => Rest::Built(Box::new(
                map.iter()
                    .map(|(key, it)| (value::key(key), Field::Items(it))),
            )),
            _ => {
                return Err(mismatch(
                    map,
                    "a map; write it as in `address ! map { 'city': city }`",
                ));
            }
        };
        Ok(Entries {
            node: self,
            rest,
            owner,
            last: ("", Field::Empty),
        })
    }

    /// A text for a visitor that has not said what it wants.
    fn untyped<V: Visitor<'a>>(self, text: &'a str, visitor: V) -> Result<V::Value> {
        let wants = |wanted| self.attempt.wants(self.path, wanted);
        match () {
            () if self.role == Role::Field && wants(Wanted::List) => {
                self.list(Members::Items(self.items), visitor)
            }
            () if wants(Wanted::Integer)
                && let Ok(it) = parse(text, None) =>
            {
                visitor.visit_i64(it)
            }
            () if wants(Wanted::Integer)
                && let Ok(it) = parse(text, None) =>
            {
                visitor.visit_u64(it)
            }
            () if wants(Wanted::Float)
                && let Ok(it) = parse(text, None) =>
            {
                visitor.visit_f64(it)
            }
            () if wants(Wanted::NarrowFloat)
                && let Ok(it) = parse(text, None) =>
            {
                visitor.visit_f32(it)
            }
            () if wants(Wanted::Boolean)
                && let Ok(it) = parse(text, None) =>
            {
                visitor.visit_bool(it)
            }
            () => {
                (self.attempt.untyped.borrow_mut()).push((text.as_ptr().addr(), self.path));
                visitor
                    .visit_borrowed_str(text)
                    .map_err(|it: Fault| it.reading(text))
            }
        }
    }
}

fn atomic(item: Field<'_>) -> Result<Atomic> {
    (item.sequence().as_atomic().cloned()).map_err(|_| Fault::of_type("is a function"))
}

#[cold]
fn too_deep() -> Fault {
    Fault::of_type(format!("nests deeper than the limit of {DEEPEST}"))
}

#[cold]
fn mismatch(found: &Single<'_>, wanted: &str) -> Fault {
    let (kind, text) = match found {
        Single::Text(text) => ("a text", Some(*text)),
        Single::Typed(_) => ("one value", None),
        Single::Struct(..) | Single::Map(_) => ("a map", None),
        Single::Array(_) | Single::Arrays(_) => ("an array", None),
    };
    let fault = Fault::of_type(format!("is {kind}, and its type takes {wanted}"));
    text.into_iter().fold(fault, Fault::reading)
}

macro_rules! parsed {
    ($($method:ident => $visit:ident,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            self.parsed(|value| visitor.$visit(value))
        }
    )*};
}

macro_rules! same_as {
    ($($method:ident($($unused:ty),*) => $other:ident,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for Node<'a, '_> {
    type Error = Fault;

    parsed! {
        deserialize_bool => visit_bool,
        deserialize_char => visit_char,
        deserialize_f32 => visit_f32,
        deserialize_f64 => visit_f64,
        deserialize_i8 => visit_i8,
        deserialize_i16 => visit_i16,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
    }

    same_as! {
        deserialize_string() => deserialize_str,
        deserialize_identifier() => deserialize_str,
        deserialize_byte_buf() => deserialize_bytes,
        deserialize_ignored_any() => deserialize_unit,
        deserialize_unit_struct(&'static str) => deserialize_unit,
        deserialize_tuple_struct(&'static str, usize) => deserialize_tuple_of_any_length,
        deserialize_tuple(usize) => deserialize_tuple_of_any_length,
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let single = match self.open() {
            Ok(single) => single,
            Err(items) if items.len() > 0 || self.attempt.is_needed(UNNAMED, self.key) => {
                return self.list(items, visitor);
            }
            Err(_) => return visitor.visit_unit(),
        };
        match single {
            _ if single.is_nil() => visitor.visit_unit(),
            Single::Text(text) => self.untyped(text, visitor),
            Single::Typed(item) => match atomic(item)? {
                Atomic::Boolean(truth) => visitor.visit_bool(truth),
                Atomic::Integer(integer, _) => visitor.visit_i64(integer),
                value => match (value.as_double(), value.text()) {
                    // A decimal stays text if a double would lose digits.
                    (Some(double), text)
                        if !matches!(value, Atomic::Decimal(_)) || double.to_string() == *text =>
                    {
                        visitor.visit_f64(double)
                    }
                    (_, text) => visitor
                        .visit_str(&text)
                        .map_err(|it: Fault| it.reading(&text)),
                },
            },
            Single::Array(members) => self.list(members, visitor),
            _ => self.deserialize_map(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.scalar(|text, _| visitor.visit_str(text))
    }

    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.scalar(|text, _| visitor.visit_bytes(text.as_bytes()))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let is_none = match self.items {
            Field::Empty => true,
            Field::Untyped(text) => is_nil(text),
            items => is_empty(items) || self.open().is_ok_and(|it| it.is_nil()),
        };
        if is_none {
            return visitor.visit_none();
        }
        visitor.visit_some(self.inner(self.items)?)
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self.inner(self.items)?)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.open() {
            Ok(Single::Array(members)) => self.list_of(Role::Member, members, visitor),
            // That array may be the whole list of lists, or its only list.
            _ if self.role == Role::Member => Err(Fault::of_type(
                "is one array of values, and its type takes a list of lists; write it as in `array { row ! array { cell } }`",
            )),
            Err(items) => self.list(items, visitor),
            Ok(_) => self.list(Members::Items(self.items), visitor),
        }
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let map = match is_empty(self.items) {
            true => Single::Struct(&[], Members::Fields(&[])),
            false => self.single()?,
        };
        visitor.visit_map(self.entries(&map, UNNAMED)?)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.fields("", visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let map = match self.single()? {
            Single::Text(name) => {
                let (name, content) = (Field::Text(name.trim_ascii()), Field::Empty);
                return visitor.visit_enum(Variant {
                    name,
                    names,
                    content: self.inner(content)?,
                });
            }
            map => map,
        };
        // Of several keys, the one that has a value is the variant.
        let mut entries = Vec::from_iter(self.entries(&map, UNNAMED)?.rest);
        if entries.len() > 1 {
            entries.retain(|&(_, items)| !is_empty(plain(items)));
        }
        match entries[..] {
            [(name, content)] => visitor.visit_enum(Variant {
                name,
                names,
                content: self.inner(content)?,
            }),
            _ => Err(Fault::of_type(format!(
                "has {} keys with a value, and an enum takes one",
                entries.len()
            ))),
        }
    }
}

impl<'a> Node<'a, '_> {
    /// Unlike a list, a tuple can be the one array that a loop gives.
    fn deserialize_tuple_of_any_length<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.single() {
            Ok(Single::Array(members)) => self.list(members, visitor),
            _ => Self {
                role: Role::Item,
                ..self
            }
            .deserialize_seq(visitor),
        }
    }

    #[inline]
    fn fields<V: Visitor<'a>>(self, variant: &'static str, visitor: V) -> Result<V::Value> {
        let owner = Some((type_name::<V>(), variant));
        match self.single()? {
            Single::Array(members) => self.list(members, visitor),
            map => (visitor.visit_map(self.entries(&map, owner)?)).map_err(|it| it.leaving(owner)),
        }
    }
}
