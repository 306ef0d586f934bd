//! What an attribute list does to a tag, worked out once, in the form that the vector tier reads.

use smol_str::SmolStr;

use super::model::{AttributeDeclaration, AttributeType};
use crate::scan::token::flag;
use crate::scan::{names, reference};

/// A list that passes one of these is left to the general tier.
const MOST_EFFECTS: usize = u64::BITS as usize;
const LONGEST_DEFAULT: usize = 1024;

/// A declaration that has a default, or a type other than CDATA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::scan) struct Effect {
    name: SmolStr,
    pub is_typed: bool,
    pub flags: u8,
    /// The bit for its place among the [`Supplied`] attributes, if it is one.
    pub bit: u64,
}

/// An attribute that a tag gets unless it has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::scan) struct Supplied {
    /// As in ` name="value"`.
    pub markup: String,
    pub name_length: u16,
    /// With its colon.
    pub prefix_length: u16,
    pub declares: bool,
    pub flags: u8,
    /// The bytes of its name and value.
    pub bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::scan) struct Effects {
    effects: Vec<Effect>,
    supplied: Vec<Supplied>,
    /// A bit for each of their names.
    names: u64,
    is_incomplete: bool,
}

#[inline(always)]
fn name_bit(length: usize, last: u8) -> u64 {
    1 << ((usize::from(last) + 7 * length) % 64)
}

impl Effects {
    pub(super) fn add(&mut self, name: &SmolStr, declaration: &AttributeDeclaration) {
        self.is_incomplete = self.is_incomplete || self.try_add(name, declaration).is_none();
    }

    fn try_add(&mut self, name: &SmolStr, declaration: &AttributeDeclaration) -> Option<()> {
        (self.effects.len() < MOST_EFFECTS).then_some(())?;
        let (flags, mut bit) = (declaration.kind.identity_flag(), 0);
        if let Some(value) = declaration.default_value() {
            let bytes = name.len() + value.len();
            (bytes <= LONGEST_DEFAULT).then_some(())?;
            let (prefix, local) = names::split_qualified(name).ok()?;
            let mut markup = format!(" {name}=\"");
            reference::escape_attribute(value, &mut markup);
            markup.push('"');
            bit = 1 << self.supplied.len();
            self.supplied.push(Supplied {
                name_length: name.len() as u16,
                prefix_length: (name.len() - local.len()) as u16,
                declares: prefix == "xmlns" || name == "xmlns",
                flags: flags
                    | if markup.contains('&') {
                        flag::ESCAPED
                    } else {
                        0
                    },
                bytes,
                markup,
            });
        }
        self.names |= name_bit(name.len(), name.bytes().last()?);
        self.effects.push(Effect {
            name: name.clone(),
            is_typed: declaration.kind != AttributeType::Text,
            flags,
            bit,
        });
        Some(())
    }

    /// Whether no declaration can change a tag.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.effects.is_empty() && !self.is_incomplete
    }

    /// A quick test of a qualified name's length and last byte, which few pass that have no effect.
    #[inline(always)]
    pub fn may_be_on(&self, length: usize, last: u8) -> bool {
        self.names & name_bit(length, last) != 0
    }

    /// The effect on the attribute with this qualified name.
    pub fn on(&self, name: &[u8]) -> Option<&Effect> {
        (self.effects.iter()).find(|effect| effect.name.as_bytes() == name)
    }

    /// The defaults in the order declared, unless the list was too large or odd to work out.
    #[inline(always)]
    pub fn supplied(&self) -> Option<&[Supplied]> {
        (!self.is_incomplete).then_some(&self.supplied)
    }
}
