//! The components of a schema.

use std::ops::BitOr;
use std::sync::Arc;

use foldhash::HashMap;

use super::automaton::Occurs;
use super::names::{Name, Symbol, Symbols};
use super::path::Path;
use super::pattern::Pattern;
use super::simple::{Simple, Variety};
use super::wildcard::Wildcard;
use crate::{Error, ErrorKind};

/// An index into [`Model::elements`].
pub type ElementId = usize;
/// An index into [`Model::types`].
pub type TypeId = usize;
pub(super) type ParticleId = usize;
pub(in crate::scan) type ConstraintId = usize;

/// `xs:anyType`
pub const ANY_TYPE: TypeId = 0;
pub(super) const ANY_SIMPLE_TYPE: TypeId = 1;
pub(in crate::scan) const STRING: TypeId = 2;

/// A set of ways to derive or substitute, as `block` and `final` list them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::scan) struct Methods(u8);

impl Methods {
    pub const NONE: Self = Self(0);
    pub const EXTENSION: Self = Self(1);
    pub const RESTRICTION: Self = Self(2);
    pub const SUBSTITUTION: Self = Self(4);
    pub const LIST: Self = Self(8);
    pub const UNION: Self = Self(16);

    pub fn named(word: &str) -> Self {
        match word {
            "extension" => Self::EXTENSION,
            "restriction" => Self::RESTRICTION,
            "substitution" => Self::SUBSTITUTION,
            "list" => Self::LIST,
            "union" => Self::UNION,
            "#all" => Self(u8::MAX),
            _ => Self::NONE,
        }
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Methods {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Where a component is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Spot {
    pub file: usize,
    pub line: u64,
    pub column: u64,
}

/// A default or fixed value.
#[derive(Debug)]
pub(in crate::scan) struct Preset {
    pub text: String,
    pub is_fixed: bool,
    /// The same for all spellings of the value.
    pub key: Vec<u8>,
}

/// An element declaration.
#[derive(Debug, Default)]
pub struct Element {
    /// Its name.
    pub name: Name,
    /// Its type.
    pub kind: TypeId,
    /// The direct members of its substitution group.
    pub substitutes: Vec<ElementId>,
    pub(super) head: Option<ElementId>,
    pub is_abstract: bool,
    pub(in crate::scan) is_nillable: bool,
    pub(in crate::scan) preset: Option<Arc<Preset>>,
    pub(in crate::scan) blocked: Methods,
    pub(super) barred: Methods,
    pub(in crate::scan) constraints: Vec<ConstraintId>,
}

/// An attribute, as a type uses it.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: Name,
    /// Its simple type.
    pub kind: TypeId,
    pub(in crate::scan) is_required: bool,
    pub(in crate::scan) preset: Option<Arc<Preset>>,
    pub(super) spot: Spot,
}

/// A type definition. It comes after its base.
#[derive(Debug)]
pub struct Type {
    /// What it is derived from.
    pub base: TypeId,
    /// What it allows.
    pub body: Body,
    pub(in crate::scan) name: Option<Name>,
    pub(super) method: Methods,
    /// Its `final`.
    pub(super) barred: Methods,
    /// How many derivations lead to it.
    pub(super) depth: usize,
    pub(super) spot: Spot,
}

/// The two kinds of type.
#[derive(Debug)]
pub enum Body {
    /// Text alone.
    Simple(Box<Simple>),
    /// Attributes, and children or text.
    Complex(Complex),
}

/// What a complex type allows, with all that it inherits.
#[derive(Debug, Default)]
pub struct Complex {
    /// The type of its text, if it has simple content.
    pub value: Option<TypeId>,
    /// Its children, as an index into [`Model::particles`].
    pub particle: Option<usize>,
    /// Whether text may stand between them.
    pub is_mixed: bool,
    /// Its own attributes, and then those that it inherits.
    pub attributes: Vec<Attribute>,
    /// Its `anyAttribute`.
    pub wildcard: Option<Wildcard>,
    pub(in crate::scan) is_abstract: bool,
    pub(in crate::scan) blocked: Methods,
}

/// How a group orders its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compositor {
    /// One after another.
    Sequence,
    /// One of them.
    Choice,
    /// In any order.
    All,
}

/// What a particle repeats.
#[derive(Clone, Debug)]
pub enum Term {
    /// An element, or any that may stand in for it.
    Element(ElementId),
    /// An element of any name.
    Wildcard(Arc<Wildcard>),
    /// Earlier particles.
    Group(Compositor, Arc<[usize]>),
}

/// A part of a content model.
#[derive(Debug)]
pub struct Particle {
    /// What occurs.
    pub term: Term,
    /// How often. The most is never 0.
    pub occurs: Occurs,
    pub(super) is_emptiable: bool,
    /// How many levels of groups it has.
    pub(super) height: usize,
    pub(super) spot: Spot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scan) enum Category {
    Unique,
    Key,
    /// With the constraint that it refers to.
    Reference(ConstraintId),
}

/// `unique`, `key` or `keyref`.
#[derive(Debug)]
pub(in crate::scan) struct Constraint {
    pub name: Name,
    pub category: Category,
    pub selector: Path,
    pub fields: Vec<Path>,
}

/// A schema, with all that it includes and imports.
#[derive(Debug, Default)]
pub struct Model {
    /// The text of its names.
    pub symbols: Symbols,
    /// Every element declaration.
    pub elements: Vec<Element>,
    /// The global ones, in the order declared.
    pub roots: Vec<ElementId>,
    /// Every type, the built-in ones first.
    pub types: Vec<Type>,
    /// Every particle. A group comes after its members.
    pub particles: Vec<Particle>,
    /// Whether a construct of XSD 1.1 changes its types in ways that the model does not show.
    pub is_opaque: bool,
    /// The namespace of each reference to one that is imported with no file.
    pub lacking: Vec<Symbol>,
    pub(in crate::scan) constraints: Vec<Constraint>,
    pub(in crate::scan) global_elements: HashMap<Name, ElementId>,
    pub(in crate::scan) global_attributes: HashMap<Name, Attribute>,
    pub(in crate::scan) global_types: HashMap<Name, TypeId>,
    pub(super) patterns: Vec<Pattern>,
    /// Each redefined group that must be a restriction, and its original.
    pub(super) narrowed_groups: Vec<(ParticleId, ParticleId)>,
    pub(super) file_names: Vec<String>,
    /// Why nothing can be validated against it.
    pub(super) fault: Option<Error>,
}

impl Model {
    /// The simple type of a type's text, if that is all its content.
    #[must_use]
    pub fn value_type(&self, kind: TypeId) -> Option<TypeId> {
        self.complex(kind).map_or(Some(kind), |it| it.value)
    }

    /// A type that is known to be simple.
    #[inline]
    #[must_use]
    pub fn simple(&self, kind: TypeId) -> &Simple {
        match &self.types[kind].body {
            Body::Simple(simple) => simple,
            Body::Complex(_) => self.simple(ANY_SIMPLE_TYPE),
        }
    }

    #[inline]
    pub(in crate::scan) fn complex(&self, kind: TypeId) -> Option<&Complex> {
        match &self.types[kind].body {
            Body::Simple(_) => None,
            Body::Complex(complex) => Some(complex),
        }
    }

    /// Whether a type may have no children.
    pub(super) fn is_emptiable(&self, complex: &Complex) -> bool {
        (complex.particle).is_none_or(|it| self.particles[it].is_emptiable)
    }

    pub(super) fn is_all(&self, particle: ParticleId) -> bool {
        matches!(
            self.particles[particle].term,
            Term::Group(Compositor::All, _)
        )
    }

    /// The `block` of a type.
    pub(in crate::scan) fn blocked_by(&self, kind: TypeId) -> Methods {
        self.complex(kind).map_or(Methods::NONE, |it| it.blocked)
    }

    /// Whether `derived` is `base`, or comes from it by none of the `excluded` methods.
    pub(in crate::scan) fn derives(
        &self,
        derived: TypeId,
        base: TypeId,
        excluded: Methods,
    ) -> bool {
        let mut kind = derived;
        while kind > base && !excluded.meets(self.types[kind].method) {
            kind = self.types[kind].base;
        }
        kind == base
            || match &self.types[base].body {
                Body::Simple(simple) if let Variety::Union(members) = &simple.variety => {
                    !excluded.meets(Methods::RESTRICTION)
                        && (members.iter()).any(|&it| self.derives(derived, it, excluded))
                }
                _ => false,
            }
    }

    /// The elements that `member` may stand in for, nearest first.
    pub(super) fn heads(&self, member: ElementId) -> impl Iterator<Item = ElementId> {
        let heads = std::iter::successors(self.elements[member].head, |&it| self.elements[it].head);
        heads.filter(move |&head| {
            let (head, kind) = (&self.elements[head], self.elements[member].kind);
            let mut blocked = head.blocked;
            let mut base = kind;
            while base > head.kind {
                base = self.types[base].base;
                blocked = blocked | self.blocked_by(base);
            }
            !blocked.meets(Methods::SUBSTITUTION) && self.derives(kind, head.kind, blocked)
        })
    }

    /// An element, and all that may stand in for it.
    pub(in crate::scan) fn with_substitutes(
        &self,
        head: ElementId,
    ) -> impl Iterator<Item = ElementId> {
        let mut pending = vec![head];
        let all = std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(self.elements[next].substitutes.iter().rev());
            Some(next)
        });
        all.filter(move |&it| it == head || self.heads(it).any(|above| above == head))
    }

    pub(in crate::scan) fn local(&self, name: Name) -> &str {
        self.symbols.text(name.local)
    }

    /// What messages call a type.
    pub(in crate::scan) fn type_name(&self, kind: TypeId) -> &str {
        let name = self.types[kind].name;
        name.map_or("an anonymous type", |name| self.local(name))
    }

    pub(super) fn locate(&self, spot: Spot, message: &str) -> String {
        let file = self.file_names.get(spot.file).map_or("", |name| name);
        format!("{file}:{}:{}: {message}", spot.line, spot.column)
    }

    /// The refusal to validate, for a fault at `spot`.
    pub(super) fn refusal(&self, spot: Spot, message: &str) -> Error {
        let message = format!("the schema is not valid: {}", self.locate(spot, message));
        Error::new(ErrorKind::Query, message)
    }

    /// The refusal to validate, for what only a later version has.
    pub(super) fn needs_later_version(&self, spot: Spot, reason: &str) -> Error {
        let reason = self.locate(spot, reason);
        let message = format!("the schema needs XSD 1.1, and xsm validates only XSD 1.0: {reason}");
        Error::new(ErrorKind::Query, message)
    }

    /// The refusal to validate, for passing a limit at `spot`.
    pub(super) fn too_large(&self, spot: Spot, excess: &str) -> Error {
        let message = format!("the schema is too large: {}", self.locate(spot, excess));
        Error::new(ErrorKind::Query, message)
    }
}
