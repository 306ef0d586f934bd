//! A DTD as a model.
//!
//! A DTD names prefixes, which a document may bind as it likes. So only local names are known.

use std::collections::HashMap;
use std::path::Path;

use xsm_runtime::scan::Options;
use xsm_runtime::scan::dtd::{self, Content, Dtd, Term};
use xsm_runtime::scan::validate::{Grammar, flatten};
use xsm_runtime::xml::XML_NAMESPACE;

use super::model::{Model, Name, Particle, ParticleId, Type};
use super::{Schema, Values, bad_schema, unreadable};
use crate::QueryError;

pub(super) fn load(path: &Path, options: &Options) -> Result<Schema, QueryError> {
    let dtd = Dtd::read(path, options).map_err(|error| unreadable(error, path))?;
    if dtd.elements().next().is_none() {
        let message = format!("the schema {} declares no element", path.display());
        return Err(bad_schema(message));
    }
    Ok(Schema {
        model: Builder::model(&dtd),
        documents: Vec::new(),
        namespaces: Vec::new(),
        unmet_imports: Vec::new(),
        grammar: Grammar::dtd(&flatten(&dtd)),
        files: [path]
            .into_iter()
            .chain(dtd.files())
            .map(Path::to_owned)
            .collect(),
    })
}

struct Builder<'a> {
    model: Model,
    /// The particle for one element of each qualified name.
    references: HashMap<&'a str, ParticleId>,
}

impl<'a> Builder<'a> {
    fn model(dtd: &'a Dtd) -> Model {
        let mut builder = Self {
            model: Model::new(false),
            references: HashMap::new(),
        };
        // The declared elements come first, so each one's id is its place in the DTD.
        let any = builder.any_of(dtd.elements().map(|(name, _)| name));
        builder.model.roots = Some((0..builder.model.elements.len()).collect());
        for (id, (name, content)) in dtd.elements().enumerate() {
            let has_text = !matches!(content, Content::Empty | Content::Children(_));
            let content = match content {
                Content::Empty => None,
                Content::Mixed(names) => Some(builder.any_of(names.iter().map(|name| &**name))),
                Content::Children(particles) => builder.children(particles),
                _ => Some(any),
            };
            let lists = dtd.attributes(name).into_iter();
            let attributes = Vec::from_iter(lists.flat_map(|list| list.iter()).map(|it| it.0));
            builder.model.has_namespaces |= name.contains(':')
                || (attributes.iter())
                    .any(|it| *it == "xmlns" || it.contains(':') && !it.starts_with("xml:"));
            builder.model.elements[id].values = None;
            builder.model.elements[id].kind = builder.model.add_type(Type {
                content,
                text: has_text.then_some(Values::Text),
                attributes: attributes.into_iter().filter_map(attribute).collect(),
                ..Type::default()
            });
        }
        builder.model
    }

    fn reference(&mut self, name: &'a str) -> ParticleId {
        *self.references.entry(name).or_insert_with(|| {
            let local = name.split_once(':').map_or(name, |(_, local)| local);
            let element = self.model.add_element(Name::new(None, local));
            self.model.add_particle(Particle::Element(element))
        })
    }

    fn any_of(&mut self, names: impl Iterator<Item = &'a str>) -> ParticleId {
        let members = names.map(|name| self.reference(name)).collect();
        let choice = self.model.add_particle(Particle::Choice(members));
        self.model.add_particle(Particle::Repeat(choice))
    }

    fn children(&mut self, particles: &'a [dtd::Particle]) -> Option<ParticleId> {
        let mut ids = Vec::new();
        for particle in particles {
            let translate = |members: &[usize]| members.iter().map(|&at| ids[at]).collect();
            let mut id = match &particle.term {
                Term::Name(name) => self.reference(name),
                Term::Sequence(members) => self
                    .model
                    .add_particle(Particle::Sequence(translate(members))),
                Term::Choice(members) => self
                    .model
                    .add_particle(Particle::Choice(translate(members))),
                _ => self.model.add_particle(Particle::Wildcard),
            };
            if particle.repeats {
                id = self.model.add_particle(Particle::Repeat(id));
            }
            ids.push(id);
        }
        ids.pop()
    }
}

/// The name of an attribute, unless it declares a namespace.
fn attribute(name: &str) -> Option<Name> {
    match name.split_once(':') {
        Some(("xmlns", _)) => None,
        Some(("xml", local)) => Some(Name::new(Some(XML_NAMESPACE), local)),
        Some((_, local)) => Some(Name::new(None, local)),
        None => (name != "xmlns").then(|| Name::new(Some(""), name)),
    }
}
