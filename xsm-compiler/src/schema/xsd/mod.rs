//! What the runtime's model of an XSD lets occur.

mod files;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use xsm_runtime::scan::Tier;
use xsm_runtime::scan::validate::{Catalog, Grammar, XsdFile};
use xsm_runtime::scan::xsd::{self, Body, Complex, Compositor, Term};

use self::files::Files;
pub use self::files::locate;
use super::model::{ANY_TYPE, Model, Name, Particle, ParticleId, Type, TypeId};
use super::{Schema, Values, bad_schema};
use crate::QueryError;

pub(super) fn load(mains: &[PathBuf], catalog: &Catalog, tier: Tier) -> Result<Schema, QueryError> {
    let Files {
        files,
        paths,
        mains,
        unmet,
        ..
    } = Files::read(mains, catalog, tier)?;
    let source = xsd::Model::read(&files, mains).map_err(bad_schema)?;
    // The standard lets an import fail, and published schemas have some that nothing uses.
    let lacking: HashSet<_> = source
        .lacking
        .iter()
        .map(|&it| source.symbols.text(it))
        .collect();
    if let Some(needed) = unmet.iter().find(|it| lacking.contains(&*it.namespace)) {
        return Err(needed.error.clone());
    }
    let namespaces = files.iter().map(|it| it.namespace().to_owned()).collect();
    let documents = files.into_iter().zip(&paths).map(|(file, path)| XsdFile {
        name: path.file_name().unwrap_or_default().display().to_string(),
        text: file.markup,
        links: file.links,
    });
    Ok(Schema {
        model: match source.is_opaque {
            true => Model::new(true),
            false => Reduction::of(&source),
        },
        documents: documents.collect(),
        files: paths,
        namespaces,
        unmet_imports: unmet.into_iter().map(|it| it.error.message).collect(),
        grammar: Grammar::of_model(Arc::new(source)),
    })
}

/// The model in the making. Its elements have the ids of the source's.
struct Reduction<'a> {
    source: &'a xsd::Model,
    model: Model,
    /// What each particle and each type of the source has become.
    particles: Vec<ParticleId>,
    types: Vec<TypeId>,
}

impl<'a> Reduction<'a> {
    fn of(source: &'a xsd::Model) -> Model {
        let mut reduction = Self {
            source,
            model: Model::new(true),
            particles: Vec::new(),
            types: vec![ANY_TYPE],
        };
        reduction.add_particles();
        // One type stands for every simple one.
        let simple = reduction.model.add_type(Type::default());
        for (id, kind) in source.types.iter().enumerate().skip(1) {
            let reduced = match &kind.body {
                Body::Simple(_) => simple,
                Body::Complex(complex) => reduction.add_type(id, complex),
            };
            reduction.types.push(reduced);
        }
        for element in &source.elements {
            let id = reduction.model.add_element(reduction.name(element.name));
            let kind = reduction.types[element.kind];
            let is_plain = [simple, ANY_TYPE].contains(&kind);
            reduction.model.elements[id].kind = kind;
            reduction.model.elements[id].is_abstract = element.is_abstract;
            reduction.model.elements[id].values = is_plain.then(|| reduction.values(element.kind));
        }
        reduction.model.roots = Some(source.roots.clone());
        reduction.model
    }

    fn name(&self, name: xsd::Name) -> Name {
        let symbols = &self.source.symbols;
        Name::new(Some(symbols.text(name.namespace)), symbols.text(name.local))
    }

    fn add_particles(&mut self) {
        let model = &mut self.model;
        // For each element, it or any that may stand in for it. Those come after it.
        let mut groups = vec![0; self.source.elements.len()];
        for (id, element) in self.source.elements.iter().enumerate().rev() {
            groups[id] = model.add_particle(Particle::Element(id));
            if !element.substitutes.is_empty() {
                let members = [id].into_iter().chain(element.substitutes.iter().copied());
                groups[id] =
                    model.add_particle(Particle::Choice(members.map(|it| groups[it]).collect()));
            }
        }
        for particle in &self.source.particles {
            let mut id = match &particle.term {
                &Term::Element(element) => groups[element],
                Term::Wildcard(_) => model.add_particle(Particle::Wildcard),
                Term::Group(compositor, members) => {
                    let members = members.iter().map(|&it| self.particles[it]).collect();
                    model.add_particle(match compositor {
                        Compositor::Sequence => Particle::Sequence(members),
                        Compositor::Choice => Particle::Choice(members),
                        Compositor::All => Particle::All(members),
                    })
                }
            };
            if particle.occurs.max > 1 {
                id = model.add_particle(Particle::Repeat(id));
            }
            self.particles.push(id);
        }
    }

    fn add_type(&mut self, id: xsd::TypeId, complex: &Complex) -> TypeId {
        let attributes = || complex.attributes.iter();
        let reduced = self.model.add_type(Type {
            content: complex.particle.map(|it| self.particles[it]),
            text: (complex.is_mixed || complex.value.is_some()).then(|| self.values(id)),
            attributes: attributes().map(|it| self.name(it.name)).collect(),
            attribute_values: attributes()
                .map(|it| (self.name(it.name), self.values(it.kind)))
                .collect(),
            has_any_attribute: complex.wildcard.is_some(),
            derived: Vec::new(),
        });
        let base = self.types[self.source.types[id].base];
        if base != ANY_TYPE {
            self.model.types[base].derived.push(reduced);
        }
        reduced
    }

    /// What the text of a type stands for. A pattern, as of a postcode, makes it text.
    fn values(&self, kind: xsd::TypeId) -> Values {
        let simple = self
            .source
            .value_type(kind)
            .map(|it| self.source.simple(it));
        simple
            .filter(|it| it.patterns.is_empty())
            .map_or(Values::Text, |simple| {
                let [total, fraction] = [simple.total_digits, simple.fraction_digits]
                    .map(|digits| digits.and_then(|it| it.try_into().ok()));
                Values::of_built_in(simple.built_in, total, fraction)
            })
    }
}
