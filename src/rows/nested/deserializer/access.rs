//! Gives serde the members of a list, the entries of a map and the variant of an enum.

use serde_core::de::value::StrDeserializer;
use serde_core::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use xsm_runtime::value::Field;

use super::{Node, Result, Role};
use crate::rows::nested::fault::Fault;
use crate::rows::nested::value::{HEAD, Members, is_empty, plain};
use crate::rows::queue::Owner;

pub(super) struct List<'a, 'l> {
    pub node: Node<'a, 'l>,
    pub members: Members<'a>,
    pub next: usize,
}

impl<'a> SeqAccess<'a> for List<'a, '_> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.next == self.members.len() {
            return Ok(None);
        }
        self.next += 1;
        seed.deserialize(self.node.inner(self.members.get(self.next - 1))?)
            .map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.members.len() - self.next)
    }
}

/// The entries that have not been read.
pub(super) enum Rest<'a> {
    Written(&'static [&'static str], Members<'a>, usize),
    Built(Box<dyn Iterator<Item = (Field<'a>, Field<'a>)> + 'a>),
}

impl<'a> Iterator for Rest<'a> {
    type Item = (Field<'a>, Field<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Written(keys, values, next) => {
                let entry = (Field::Text(keys.get(*next)?), values.get(HEAD + *next));
                *next += 1;
                Some(entry)
            }
            Self::Built(entries) => entries.next(),
        }
    }
}

pub(super) struct Entries<'a, 'l> {
    pub node: Node<'a, 'l>,
    pub rest: Rest<'a>,
    pub owner: Owner,
    /// The name and the value of the key that was read last.
    pub last: (&'a str, Field<'a>),
}

/// What messages call a key.
#[inline]
fn name_of(key: Field<'_>) -> &str {
    if let Field::Text(name) = key {
        name
    } else {
        "*"
    }
}

impl<'a> MapAccess<'a> for Entries<'a, '_> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let attempt = self.node.attempt;
        for (key, items) in &mut self.rest {
            self.last = (name_of(key), items);
            if is_empty(plain(items)) && !attempt.is_needed(self.owner, self.last.0) {
                if self.owner.is_some() || attempt.lessons.without_empty.contains(&self.node.path) {
                    continue;
                }
                attempt.last_with_empty.set(Some(self.node.path));
            }
            return match key {
                Field::Text(name) if self.owner.is_some() => {
                    seed.deserialize(StrDeserializer::new(name))
                }
                _ => seed.deserialize(Node {
                    items: plain(key),
                    key: "*",
                    ..self.node
                }),
            }
            .map(Some);
        }
        Ok(None)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, items) = self.last;
        let node = Node {
            key,
            path: self
                .node
                .path
                .then(key, matches!(self.rest, Rest::Written(..))),
            role: Role::Field,
            ..self.node.inner(items)?
        };
        seed.deserialize(node)
            .map_err(|it| it.within(items).under(key))
    }
}

pub(super) struct Variant<'a, 'l> {
    pub name: Field<'a>,
    pub names: &'static [&'static str],
    pub content: Node<'a, 'l>,
}

impl<'a> EnumAccess<'a> for Variant<'a, '_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((
            seed.deserialize(Node {
                items: plain(self.name),
                ..self.content
            })?,
            self,
        ))
    }
}

impl<'a> VariantAccess<'a> for Variant<'a, '_> {
    type Error = Fault;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.content)
            .map_err(|it| it.under(name_of(self.name)))
    }

    fn tuple_variant<V: Visitor<'a>>(self, length: usize, visitor: V) -> Result<V::Value> {
        (self.content.deserialize_tuple(length, visitor)).map_err(|it| it.under(name_of(self.name)))
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let name = name_of(self.name);
        let known = self.names.iter().find(|it| **it == name);
        (self.content.fields(known.unwrap_or(&""), visitor)).map_err(|it| it.under(name))
    }
}
