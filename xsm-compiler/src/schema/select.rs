//! Steps over the schema, in place of a document.

use std::collections::{BTreeSet, HashSet};

use xsm_runtime::value::{Axis, NodeKind, NodeTest};
use xsm_runtime::xml::XSI_NAMESPACE;

use super::Schema;
use super::model::{ElementId, Name, Particle};

/// What the schema knows of a set of nodes. The default is the empty set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub(super) elements: BTreeSet<ElementId>,
    pub(super) has_document: bool,
    /// Whether it may hold attributes, text, comments or instructions.
    has_leaves: bool,
    /// Whether it may hold any node at all.
    pub(super) is_unknown: bool,
}

impl Selection {
    /// Nodes of which nothing is known.
    pub fn unknown() -> Self {
        Self {
            is_unknown: true,
            ..Self::default()
        }
    }

    /// Whether no valid document has such a node.
    pub fn is_impossible(&self) -> bool {
        *self == Self::default()
    }

    /// The nodes of both.
    #[must_use]
    pub fn union(mut self, other: &Self) -> Self {
        self.elements.extend(&other.elements);
        self.has_document |= other.has_document;
        self.has_leaves |= other.has_leaves;
        self.is_unknown |= other.is_unknown;
        self
    }
}

impl Schema {
    /// The document node.
    pub fn document(&self) -> Selection {
        Selection {
            has_document: true,
            is_unknown: self.model.roots.is_none(),
            ..Selection::default()
        }
    }

    /// The nodes on an axis that pass any of the tests.
    pub fn step(&self, from: &Selection, axis: Axis, tests: &[NodeTest]) -> Selection {
        if from.is_unknown || from.is_impossible() {
            return from.clone();
        }
        let mut reached = match axis {
            Axis::Attribute => return self.attribute_step(from, tests),
            Axis::SelfAxis => from.clone(),
            // The documents of a collection.
            Axis::Child if tests.iter().all(|it| it.kind == Some(NodeKind::Document)) => {
                from.clone()
            }
            Axis::Child => self.children(from),
            Axis::Descendant => self.descendants(from),
            Axis::DescendantOrSelf => self.descendants(from).union(from),
            Axis::Parent => self.parents(from),
            Axis::FollowingSibling | Axis::PrecedingSibling => self.children(&self.parents(from)),
            _ => return Selection::unknown(),
        };
        let names = &self.model.elements;
        reached
            .elements
            .retain(|&id| names[id].name.may_pass_any(NodeKind::Element, tests));
        let kinds = || tests.iter().map(|test| test.kind);
        reached.has_document &= kinds().any(|kind| matches!(kind, None | Some(NodeKind::Document)));
        reached.has_leaves &=
            kinds().any(|kind| !matches!(kind, Some(NodeKind::Element | NodeKind::Document)));
        reached
    }

    /// Whether one of these elements can contain an element with the name of one of them.
    pub fn can_nest(&self, selection: &Selection) -> bool {
        if selection.is_unknown || selection.has_document {
            return true;
        }
        let inside = self.descendants(selection);
        // Local names alone, since a query may match a name in any namespace.
        let outer: HashSet<_> = self.names(selection).map(|name| &name.local).collect();
        inside.is_unknown || self.names(&inside).any(|name| outer.contains(&name.local))
    }

    /// The names of the elements that are known.
    pub(super) fn names<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a Name> {
        let ids = selection.elements.iter();
        ids.map(|&id| &self.model.elements[id].name)
    }

    /// The attributes that these elements may have, unless they may have any.
    pub(super) fn attributes(&self, from: &Selection) -> Option<Vec<&Name>> {
        let types = self.model.types_of(from.elements.iter().copied());
        let is_closed = types.iter().all(|kind| !kind.has_any_attribute);
        is_closed.then(|| types.iter().flat_map(|kind| &kind.attributes).collect())
    }

    fn attribute_step(&self, from: &Selection, tests: &[NodeTest]) -> Selection {
        let passes = |name: &Name| name.may_pass_any(NodeKind::Attribute, tests);
        let always = ["type", "nil", "schemaLocation", "noNamespaceSchemaLocation"]
            .map(|local| Name::new(Some(XSI_NAMESPACE), local));
        let is_declared = self
            .attributes(from)
            .is_none_or(|names| names.into_iter().any(passes));
        Selection {
            has_leaves: is_declared
                || self.model.is_xsd && !from.elements.is_empty() && always.iter().any(passes),
            ..Selection::default()
        }
    }

    fn children(&self, from: &Selection) -> Selection {
        self.below(from, false)
    }

    fn descendants(&self, from: &Selection) -> Selection {
        self.below(from, true)
    }

    /// One walk, which visits each type and particle at most once.
    fn below(&self, from: &Selection, is_deep: bool) -> Selection {
        let model = &self.model;
        let mut found = Selection {
            has_leaves: from.has_document || !from.elements.is_empty(),
            is_unknown: from.is_unknown,
            ..Selection::default()
        };
        if from.has_document {
            found.elements.extend(model.roots.iter().flatten());
        }
        let parents = from.elements.iter();
        let parents = parents.chain(found.elements.iter().filter(|_| is_deep));
        let mut types: Vec<_> = parents.map(|&id| model.elements[id].kind).collect();
        let mut seen_types = vec![false; model.types.len()];
        let mut seen_particles = vec![false; model.particles.len()];
        while let Some(kind) = types.pop() {
            if std::mem::replace(&mut seen_types[kind], true) {
                continue;
            }
            types.extend(&model.types[kind].derived);
            let mut particles = Vec::from_iter(model.types[kind].content);
            while let Some(id) = particles.pop() {
                if std::mem::replace(&mut seen_particles[id], true) {
                    continue;
                }
                match &model.particles[id] {
                    Particle::Wildcard => found.is_unknown = true,
                    &Particle::Element(child) => {
                        found.elements.insert(child);
                        types.extend(is_deep.then_some(model.elements[child].kind));
                    }
                    group => particles.extend(group.members()),
                }
            }
        }
        found
    }

    /// Wildcards do not count: an element that was reached through one is unknown.
    fn parents(&self, from: &Selection) -> Selection {
        if from.has_leaves {
            return Selection::unknown();
        }
        let model = &self.model;
        let mut particle_holds = Vec::with_capacity(model.particles.len());
        for particle in &model.particles {
            particle_holds.push(match particle {
                Particle::Element(id) => from.elements.contains(id),
                group => group.members().iter().any(|&id| particle_holds[id]),
            });
        }
        // A derived type comes after its base.
        let mut type_holds = vec![false; model.types.len()];
        for (id, kind) in model.types.iter().enumerate().rev() {
            type_holds[id] = kind.content.is_some_and(|content| particle_holds[content])
                || kind.derived.iter().any(|&derived| type_holds[derived]);
        }
        let mut roots = model.roots.iter().flatten();
        Selection {
            elements: (0..model.elements.len())
                .filter(|&id| type_holds[model.elements[id].kind])
                .collect(),
            has_document: roots.any(|root| from.elements.contains(root)),
            ..Selection::default()
        }
    }
}
