//! An XSD as a model.

mod files;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use xsm_runtime::scan::validate::Grammar;
use xsm_runtime::xml::XML_NAMESPACE;

use self::files::{Documents, Tag, TagId, XSD_NAMESPACE};
use super::model::{ANY_TYPE, ElementId, Model, Name, Particle, ParticleId, Type, TypeId};
use super::{Schema, Values};
use crate::QueryError;
use crate::core::with_stack;

type Result<T> = std::result::Result<T, QueryError>;

/// Constructs that change a type from afar. A schema that has one tells nothing.
const OPAQUE: [&str; 5] = [
    "redefine",
    "override",
    "alternative",
    "openContent",
    "defaultOpenContent",
];

pub(super) fn load(path: &Path) -> Result<Schema> {
    let source = Documents::read(path)?;
    let is_opaque =
        |tag: &Tag| OPAQUE.contains(&&*tag.name) || tag.get("defaultAttributes").is_some();
    let model = if source.tags.iter().any(is_opaque) {
        Model::new(true)
    } else {
        Builder::new(&source).finish()?
    };
    let mut seen = HashSet::new();
    let paths = source.documents.iter().map(|document| &document.path);
    Ok(Schema {
        model,
        files: paths.filter(|path| seen.insert(*path)).cloned().collect(),
        grammar: Grammar::xsd(source.documents.into_iter().map(|it| it.file).collect()),
    })
}

struct Builder<'a> {
    source: &'a Documents,
    model: Model,
    /// The top-level components, by their kind and name.
    globals: HashMap<(&'a str, Name), TagId>,
    /// The direct members of each element's substitution group.
    substitutes: HashMap<TagId, Vec<TagId>>,
    /// The type or particle made of each definition. `None` while it is being made.
    made: HashMap<TagId, Option<usize>>,
    /// The declaration of each element of the model.
    declarations: Vec<TagId>,
    /// Stands for every simple type.
    simple: TypeId,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Documents) -> Self {
        let mut model = Model::new(true);
        Self {
            source,
            simple: model.add_type(Type::default()),
            model,
            globals: HashMap::new(),
            substitutes: HashMap::new(),
            made: HashMap::new(),
            declarations: Vec::new(),
        }
    }

    fn finish(mut self) -> Result<Model> {
        let source = self.source;
        let roots = source.documents.iter().map(|document| document.root);
        let top_level: Vec<_> = roots.flat_map(|root| self.children(root)).collect();
        for &(id, kind) in &top_level {
            let space = if kind.ends_with("Type") { "type" } else { kind };
            if source.tags[id].get("name").is_some() {
                self.globals.insert((space, self.name(id, true)?), id);
            }
        }
        let of_kind = |wanted| {
            top_level
                .iter()
                .filter(move |it| it.1 == wanted)
                .map(|it| it.0)
        };
        for id in of_kind("element") {
            for name in source.references(id, "substitutionGroup")? {
                if let Some(head) = self.find(id, "element", name)? {
                    self.substitutes.entry(head).or_default().push(id);
                }
            }
        }
        for id in of_kind("element") {
            self.global_element(id)?;
        }
        self.model.roots = Some((0..self.declarations.len()).collect());
        // A type that no element has may still be named by `xsi:type`.
        for id in of_kind("complexType") {
            self.definition(id)?;
        }
        let mut next: ElementId = 0;
        while let Some(&declaration) = self.declarations.get(next) {
            let kind = self.type_of(declaration)?;
            let is_plain = [self.simple, ANY_TYPE].contains(&kind);
            self.model.elements[next].kind = kind;
            self.model.elements[next].values = is_plain.then(|| self.values(declaration));
            next += 1;
        }
        Ok(self.model)
    }

    /// Each child of a tag, and its name.
    fn children(&self, id: TagId) -> impl Iterator<Item = (TagId, &'a str)> + use<'a> {
        let tags = &self.source.tags;
        let children = tags[id].children.iter();
        children.map(|&child| (child, &*tags[child].name))
    }

    fn child(&self, id: TagId, names: &[&str]) -> Option<TagId> {
        let found = self.children(id).find(|(_, name)| names.contains(name));
        found.map(|(child, _)| child)
    }

    /// The name that a tag declares.
    fn name(&self, id: TagId, is_global: bool) -> Result<Name> {
        let tag = &self.source.tags[id];
        let document = &self.source.documents[tag.document];
        let Some(local) = tag.get("name") else {
            return Err(self
                .source
                .error(id, &format!("this {} has no name", tag.name)));
        };
        let default = || self.source.tags[document.root].get(&format!("{}FormDefault", tag.name));
        let is_qualified = is_global || tag.get("form").or_else(default) == Some("qualified");
        let usual = if is_qualified {
            &*document.namespace
        } else {
            ""
        };
        Ok(Name::new(tag.get("targetNamespace").or(Some(usual)), local))
    }

    /// The component with a name, or `None` if it lies in a schema that was not read.
    fn find(&self, user: TagId, space: &'a str, name: Name) -> Result<Option<TagId>> {
        let key = (space, name);
        let namespace = key.1.namespace.as_deref().unwrap_or_default();
        if let Some(&found) = self.globals.get(&key) {
            return Ok(Some(found));
        }
        if [XML_NAMESPACE, XSD_NAMESPACE].contains(&namespace)
            || self.source.unread.contains(namespace)
        {
            return Ok(None);
        }
        let namespace = if namespace.is_empty() {
            "no namespace"
        } else {
            namespace
        };
        let message = format!("there is no {space} `{}` in {namespace}", key.1.local);
        Err(self.source.error(user, &message))
    }

    fn reference(&self, id: TagId, attribute: &str) -> Result<Option<Name>> {
        Ok(self.source.references(id, attribute)?.pop())
    }

    /// Makes what a definition stands for, once.
    fn once(&mut self, id: TagId, make: impl FnOnce(&mut Self) -> Result<usize>) -> Result<usize> {
        if let Some(&made) = self.made.get(&id) {
            let kind = &self.source.tags[id].name;
            let circular = || {
                self.source
                    .error(id, &format!("this {kind} is defined by itself"))
            };
            return made.ok_or_else(circular);
        }
        self.made.insert(id, None);
        let made = with_stack(|| make(self))?;
        self.made.insert(id, Some(made));
        Ok(made)
    }

    /// Its type is found later, so that recursion through elements needs no care.
    fn declare(&mut self, id: TagId, is_global: bool) -> Result<ParticleId> {
        let element = self.model.add_element(self.name(id, is_global)?);
        self.declarations.push(id);
        Ok(self.model.add_particle(Particle::Element(element)))
    }

    /// The element, or any that may stand in for it.
    fn global_element(&mut self, id: TagId) -> Result<ParticleId> {
        self.once(id, |builder| {
            let mut members = vec![builder.declare(id, true)?];
            for substitute in builder.substitutes.remove(&id).unwrap_or_default() {
                members.push(builder.global_element(substitute)?);
            }
            Ok(builder.model.add_particle(Particle::Choice(members)))
        })
    }

    fn type_of(&mut self, mut element: TagId) -> Result<TypeId> {
        loop {
            if let Some(name) = self.reference(element, "type")? {
                return self.named_type(element, name);
            }
            if let Some(inline) = self.child(element, &["complexType", "simpleType"]) {
                return self.definition(inline);
            }
            let head = self
                .source
                .references(element, "substitutionGroup")?
                .into_iter()
                .next();
            match head
                .map(|name| self.find(element, "element", name))
                .transpose()?
            {
                Some(Some(head)) => element = head,
                _ => return Ok(ANY_TYPE),
            }
        }
    }

    fn named_type(&mut self, user: TagId, name: Name) -> Result<TypeId> {
        if name.namespace.as_deref() == Some(XSD_NAMESPACE) && name.local != "anyType" {
            return Ok(self.simple);
        }
        let found = self.find(user, "type", name)?;
        found.map_or(Ok(ANY_TYPE), |id| self.definition(id))
    }

    fn definition(&mut self, id: TagId) -> Result<TypeId> {
        if self.source.tags[id].name == "simpleType" {
            return Ok(self.simple);
        }
        self.once(id, |builder| builder.complex_type(id))
    }

    /// What the text of a declaration or a type stands for. A pattern, as of a postcode, makes it text.
    fn values(&self, mut id: TagId) -> Values {
        let (mut seen, mut total, mut fraction) = (HashSet::new(), None, None);
        while seen.insert(id) && self.child(id, &["pattern"]).is_none() {
            // A restriction can only narrow its base, so the nearest facet counts.
            let facet = |name| {
                let value = self.source.tags[self.child(id, &[name])?].get("value")?;
                value.trim().parse().ok()
            };
            total = total.or_else(|| facet("totalDigits"));
            fraction = fraction.or_else(|| facet("fractionDigits"));
            let named = [("ref", "attribute"), ("type", "type"), ("base", "type")]
                .into_iter()
                .find_map(|(attribute, space)| Some((space, self.reference(id, attribute).ok()??)));
            let next = match named {
                Some((_, name)) if name.namespace.as_deref() == Some(XSD_NAMESPACE) => {
                    return Values::of_built_in(&name.local, total, fraction);
                }
                Some(key) => self.globals.get(&key).copied(),
                None => self.child(
                    id,
                    &["simpleType", "simpleContent", "restriction", "extension"],
                ),
            };
            id = next.unwrap_or(id);
        }
        Values::Text
    }

    fn complex_type(&mut self, id: TagId) -> Result<TypeId> {
        let body = self
            .child(id, &["simpleContent", "complexContent"])
            .and_then(|content| self.child(content, &["extension", "restriction"]))
            .unwrap_or(id);
        let base = self.reference(body, "base")?;
        let restricts_anything = self.source.tags[body].name == "restriction"
            && base == Some(Name::new(Some(XSD_NAMESPACE), "anyType"));
        let base = base.filter(|_| !restricts_anything);
        let base = base.map(|name| self.named_type(body, name)).transpose()?;
        let group = self.child(body, &["sequence", "choice", "all", "group"]);
        let is_mixed = |id: TagId| matches!(self.source.tags[id].get("mixed"), Some("true" | "1"));
        let is_mixed = is_mixed(id) || self.child(id, &["complexContent"]).is_some_and(is_mixed);
        let mut kind = Type {
            text: (is_mixed || self.child(id, &["simpleContent"]).is_some())
                .then(|| self.values(id)),
            content: group.map(|group| self.particle(group)).transpose()?,
            ..Type::default()
        };
        self.add_attributes(body, &mut kind)?;
        let Some(base) = base else {
            return Ok(self.model.add_type(kind));
        };
        let inherited = &self.model.types[base];
        kind.attributes.extend_from_slice(&inherited.attributes);
        for (name, &values) in &inherited.attribute_values {
            kind.attribute_values.entry(name.clone()).or_insert(values);
        }
        kind.has_any_attribute |= inherited.has_any_attribute;
        if let ("extension", Some(first)) = (&*self.source.tags[body].name, inherited.content) {
            let members = [first].into_iter().chain(kind.content).collect();
            kind.content = Some(self.model.add_particle(match self.model.particles[first] {
                Particle::All(_) => Particle::All(members),
                _ => Particle::Sequence(members),
            }));
        }
        let derived = self.model.add_type(kind);
        self.model.types[base].derived.push(derived);
        Ok(derived)
    }

    fn add_attributes(&self, body: TagId, kind: &mut Type) -> Result<()> {
        let mut seen = HashSet::new();
        let mut holders = vec![body];
        while let Some(holder) = holders.pop() {
            for (id, name) in self.children(holder) {
                match (name, self.reference(id, "ref")?) {
                    ("anyAttribute", _) => kind.has_any_attribute = true,
                    ("attribute", name) => {
                        let name = name.map_or_else(|| self.name(id, false), Ok)?;
                        kind.attribute_values.insert(name.clone(), self.values(id));
                        kind.attributes.push(name);
                    }
                    ("attributeGroup", Some(name)) => {
                        match self.find(id, "attributeGroup", name)? {
                            Some(group) => holders.extend(seen.insert(group).then_some(group)),
                            None => kind.has_any_attribute = true,
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A term with its occurrence bounds.
    fn particle(&mut self, id: TagId) -> Result<ParticleId> {
        let term = with_stack(|| self.term(id))?;
        let most = self.source.tags[id].get("maxOccurs").unwrap_or("1");
        Ok(match most.parse::<u64>() {
            Ok(0) => self.model.add_particle(Particle::Sequence(Vec::new())),
            Ok(1) => term,
            _ => self.model.add_particle(Particle::Repeat(term)),
        })
    }

    fn term(&mut self, id: TagId) -> Result<ParticleId> {
        let kind = &*self.source.tags[id].name;
        if let Some(name) = self.reference(id, "ref")? {
            return match self.find(id, kind, name)? {
                Some(element) if kind == "element" => self.global_element(element),
                Some(group) if kind == "group" => self.once(group, |builder| builder.term(group)),
                _ => {
                    let any = self.model.add_particle(Particle::Wildcard);
                    Ok(self.model.add_particle(Particle::Repeat(any)))
                }
            };
        }
        let group = match kind {
            "element" => return self.declare(id, false),
            "any" => return Ok(self.model.add_particle(Particle::Wildcard)),
            "sequence" => Particle::Sequence,
            "choice" => Particle::Choice,
            "all" => Particle::All,
            "group" if let Some(only) = self.child(id, &["sequence", "choice", "all"]) => {
                return self.term(only);
            }
            _ => {
                return Err(self
                    .source
                    .error(id, &format!("`{kind}` does not fit in a content model")));
            }
        };
        let members = self.children(id).map(|(member, _)| self.particle(member));
        let members = members.collect::<Result<_>>()?;
        Ok(self.model.add_particle(group(members)))
    }
}
