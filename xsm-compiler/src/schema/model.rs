//! The grammar that both kinds of schema are reduced to.
//!
//! It keeps upper bounds only: what may occur, not what must.

use std::collections::{HashMap, HashSet};

use xsm_runtime::value::{NodeKind, NodeTest, Text};

use super::Values;

/// An index into [`Model::elements`].
pub(super) type ElementId = usize;
/// An index into [`Model::types`].
pub(super) type TypeId = usize;
/// An index into [`Model::particles`].
pub(super) type ParticleId = usize;

/// The type of which nothing is known.
pub(super) const ANY_TYPE: TypeId = 0;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Name {
    pub local: Text,
    /// `None` where a DTD leaves it to the document.
    pub namespace: Option<Text>,
}

impl Name {
    pub fn new(namespace: Option<&str>, local: &str) -> Self {
        Self {
            local: Text::new(local),
            namespace: namespace.map(Text::new),
        }
    }

    /// Whether a node of this kind and name may pass `test`.
    pub fn may_pass(&self, kind: NodeKind, test: &NodeTest) -> bool {
        test.kind.is_none_or(|wanted| wanted == kind)
            && test.local.as_ref().is_none_or(|local| *local == self.local)
            && match (&test.namespace, &self.namespace) {
                (Some(wanted), Some(namespace)) => wanted == namespace,
                _ => true,
            }
    }

    pub fn may_pass_any(&self, kind: NodeKind, tests: &[NodeTest]) -> bool {
        tests.iter().any(|test| self.may_pass(kind, test))
    }
}

#[derive(Debug)]
pub(super) struct Element {
    pub name: Name,
    pub kind: TypeId,
    /// What its text stands for, unless it has a type that tells of its content.
    pub values: Option<Values>,
    /// Whether only others may stand in its place.
    pub is_abstract: bool,
}

#[derive(Debug, Default)]
pub(super) struct Type {
    /// Its child elements.
    pub content: Option<ParticleId>,
    /// What its own text stands for, if it may have any.
    pub text: Option<Values>,
    pub attributes: Vec<Name>,
    /// What its attributes stand for, where that is known.
    pub attribute_values: HashMap<Name, Values>,
    pub has_any_attribute: bool,
    /// The types that `xsi:type` may put in its place, one step down.
    pub derived: Vec<TypeId>,
}

/// Part of a content model. Groups share members, and never contain themselves.
#[derive(Debug)]
pub(super) enum Particle {
    Element(ElementId),
    /// One element with any name and content.
    Wildcard,
    Sequence(Vec<ParticleId>),
    Choice(Vec<ParticleId>),
    /// Its members in any order.
    All(Vec<ParticleId>),
    /// Its member more than once.
    Repeat(ParticleId),
}

impl Particle {
    pub fn members(&self) -> &[ParticleId] {
        match self {
            Self::Element(_) | Self::Wildcard => &[],
            Self::Sequence(members) | Self::Choice(members) | Self::All(members) => members,
            Self::Repeat(member) => std::slice::from_ref(member),
        }
    }
}

#[derive(Debug)]
pub(super) struct Model {
    pub elements: Vec<Element>,
    pub types: Vec<Type>,
    /// A group comes after its members.
    pub particles: Vec<Particle>,
    /// The elements that may be the root, or `None` if nothing is known of any element.
    pub roots: Option<Vec<ElementId>>,
    /// Whether every element may have the `xsi:` attributes.
    pub is_xsd: bool,
    /// Whether it is an XSD, or a DTD with a prefix or a declaration of a namespace.
    pub has_namespaces: bool,
}

impl Model {
    pub fn new(is_xsd: bool) -> Self {
        let anything = Type {
            content: Some(1),
            has_any_attribute: true,
            ..Type::default()
        };
        Self {
            elements: Vec::new(),
            types: vec![anything],
            particles: vec![Particle::Wildcard, Particle::Repeat(0)],
            roots: None,
            is_xsd,
            has_namespaces: is_xsd,
        }
    }

    pub fn add_element(&mut self, name: Name) -> ElementId {
        self.elements.push(Element {
            name,
            kind: ANY_TYPE,
            values: Some(Values::Text),
            is_abstract: false,
        });
        self.elements.len() - 1
    }

    pub fn add_type(&mut self, kind: Type) -> TypeId {
        self.types.push(kind);
        self.types.len() - 1
    }

    pub fn add_particle(&mut self, particle: Particle) -> ParticleId {
        self.particles.push(particle);
        self.particles.len() - 1
    }

    /// The types that these elements may have.
    pub fn types_of(&self, elements: impl IntoIterator<Item = ElementId>) -> Vec<&Type> {
        let declared = elements.into_iter().map(|id| self.elements[id].kind);
        let types = closure(declared, |id| &self.types[id].derived);
        types.into_iter().map(|id| &self.types[id]).collect()
    }

    /// Every particle in the content of these types, members before their groups.
    pub fn particles_of(&self, types: &[&Type]) -> Vec<ParticleId> {
        let contents = types.iter().filter_map(|kind| kind.content);
        closure(contents, |id| self.particles[id].members())
    }
}

/// All that can be reached from `start`, in ascending order.
fn closure<'a>(
    start: impl Iterator<Item = usize>,
    next: impl Fn(usize) -> &'a [usize],
) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut pending: Vec<_> = start.collect();
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(next(id));
        }
    }
    let mut reached = Vec::from_iter(seen);
    reached.sort_unstable();
    reached
}
