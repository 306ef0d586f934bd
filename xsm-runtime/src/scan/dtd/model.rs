//! What a DTD declares, as plain data.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Table;
use super::effects::Effects;
use crate::scan::token::flag;

/// What an element may contain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// `EMPTY`
    Empty,
    /// `ANY`
    Any,
    /// `(#PCDATA | a | b)*`: text, and these elements in any order.
    Mixed(Vec<SmolStr>),
    /// `(a, (b | c)*)`: elements only. A group comes after its members, so the last is the whole.
    Children(Vec<Particle>),
}

/// One name or group of a content model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Particle {
    /// What occurs.
    pub term: Term,
    /// Whether it has `?` or `*`.
    pub is_optional: bool,
    /// Whether it has `+` or `*`.
    pub repeats: bool,
}

/// A name, or a group whose members are given by their indexes in the content model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Term {
    /// An element, by its qualified name.
    Name(SmolStr),
    /// `(a, b)`, or `(a)`.
    Sequence(Vec<usize>),
    /// `(a | b)`
    Choice(Vec<usize>),
}

/// The declared type of an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttributeType {
    /// `CDATA`
    Text,
    /// `ID`
    Id,
    /// `IDREF`
    IdRef,
    /// `IDREFS`
    IdRefs,
    /// `ENTITY`
    Entity,
    /// `ENTITIES`
    Entities,
    /// `NMTOKEN`
    NameToken,
    /// `NMTOKENS`
    NameTokens,
    /// `NOTATION (a | b)`
    Notation(Vec<SmolStr>),
    /// `(a | b)`
    Enumeration(Vec<SmolStr>),
}

impl AttributeType {
    pub(in crate::scan) fn identity_flag(&self) -> u8 {
        match self {
            Self::Id => flag::ID,
            Self::IdRef | Self::IdRefs => flag::IDREF,
            _ => 0,
        }
    }

    /// The value with its spaces trimmed and joined, if this type asks for that and it differs.
    pub(crate) fn collapse(&self, value: &str) -> Option<String> {
        let has_extra = value.starts_with(' ') || value.ends_with(' ') || value.contains("  ");
        (has_extra && *self != Self::Text).then(|| {
            value
                .split(' ')
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ")
        })
    }
}

/// What holds when an attribute is not written. Values are normalized.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// `#REQUIRED`
    Required,
    /// `#IMPLIED`
    Implied,
    /// `#FIXED "value"`
    Fixed(String),
    /// `"value"`
    Default(String),
}

/// One attribute of an `<!ATTLIST`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttributeDeclaration {
    /// Its type.
    pub kind: AttributeType,
    /// Its default.
    pub presence: Presence,
    /// Whether it was declared outside the document's own internal subset.
    pub is_external: bool,
}

impl AttributeDeclaration {
    /// The value of the attribute when it is not written.
    #[must_use]
    pub fn default_value(&self) -> Option<&str> {
        match &self.presence {
            Presence::Fixed(value) | Presence::Default(value) => Some(value),
            Presence::Required | Presence::Implied => None,
        }
    }
}

/// The attributes declared for one element.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AttributeList {
    declarations: Table<AttributeDeclaration>,
    /// Which declarations have a default, so that a tag does not pay for the others.
    defaulted: Vec<usize>,
    pub(in crate::scan) effects: Effects,
}

impl AttributeList {
    /// The declaration of the attribute with this qualified name.
    #[must_use]
    pub fn get(&self, name: &str) -> Option<&AttributeDeclaration> {
        self.declarations.get(name)
    }

    /// Each qualified name and its declaration, in the order declared.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &AttributeDeclaration)> {
        self.declarations
            .iter()
            .map(|(name, declaration)| (&**name, declaration))
    }

    /// The name and value of each attribute that has a default.
    pub fn defaults(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.defaulted.iter().map(|&index| {
            let declared = self.declarations.get_index(index);
            declared.map_or(("", ""), |(name, it)| {
                (&**name, it.default_value().unwrap_or_default())
            })
        })
    }

    /// The first declaration of a name is the one that holds.
    pub(super) fn declare(&mut self, name: SmolStr, declaration: AttributeDeclaration) {
        if self.declarations.contains_key(&name) {
            return;
        }
        if declaration.default_value().is_some() {
            self.defaulted.push(self.declarations.len());
        }
        if declaration.default_value().is_some() || declaration.kind != AttributeType::Text {
            self.effects.add(&name, &declaration);
        }
        self.declarations.insert(name, declaration);
    }
}

/// What an entity stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntityValue {
    /// Its replacement text.
    Internal(Arc<str>),
    /// XML in another file.
    External {
        /// Its system identifier.
        address: String,
        /// Where a relative address starts.
        directory: Arc<Path>,
    },
    /// Something that is not XML.
    Unparsed {
        /// Its system identifier.
        address: String,
        /// The name after `NDATA`.
        notation: SmolStr,
    },
}
