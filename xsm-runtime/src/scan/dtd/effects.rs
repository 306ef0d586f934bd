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
    pub name: SmolStr,
    /// The [key](names::key) of its local name.
    pub key: u64,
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
    is_incomplete: bool,
}

impl Effects {
    pub(super) fn add(&mut self, name: &SmolStr, declaration: &AttributeDeclaration) {
        self.is_incomplete = self.is_incomplete || self.try_add(name, declaration).is_none();
    }

    fn try_add(&mut self, name: &SmolStr, declaration: &AttributeDeclaration) -> Option<()> {
        (self.effects.len() < MOST_EFFECTS).then_some(())?;
        let (prefix, local) = names::split_qualified(name).ok()?;
        let (flags, mut bit) = (declaration.kind.identity_flag(), 0);
        if let Some(value) = declaration.default_value() {
            let bytes = name.len() + value.len();
            (bytes <= LONGEST_DEFAULT).then_some(())?;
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
        self.effects.push(Effect {
            name: name.clone(),
            key: names::key(local.as_bytes()),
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

    /// The effects, and the defaults in the order declared, unless the list was too large or odd to
    /// work out.
    #[inline(always)]
    pub fn worked_out(&self) -> Option<(&[Effect], &[Supplied])> {
        (!self.is_incomplete).then_some((&self.effects, &self.supplied))
    }
}
