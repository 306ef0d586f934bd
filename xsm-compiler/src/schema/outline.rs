//! What a schema lets each kind of element hold, in the detail that a design of tables needs.

use std::collections::{HashMap, HashSet};

use super::Schema;
use super::model::{ANY_TYPE, ElementId, Model, Name, Particle, ParticleId, Type, TypeId};

/// What a text or an attribute stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    /// Any text, or a value whose spelling matters.
    Text,
    /// A whole number that fits 64 bits.
    Integer,
    /// A whole number of any length.
    LongInteger,
    /// `xs:decimal`
    Decimal,
    /// A number that has at most so many digits before the point and after it.
    Digits(u32, u32),
    /// `xs:double` or `xs:float`
    Double,
    /// `xs:boolean`
    Boolean,
    /// `xs:date`
    Date,
    /// `xs:dateTime`
    DateTime,
}

impl Values {
    /// Those of a type in the XSD namespace, with any `totalDigits` and `fractionDigits`.
    pub(super) fn of_built_in(local: &str, total: Option<u32>, fraction: Option<u32>) -> Self {
        /// Any number of so many digits fits 64 bits.
        const INTEGER_DIGITS: u32 = 18;
        match (local, total) {
            // All of `totalDigits` may stand before the point, whatever `fractionDigits` is.
            ("decimal", Some(total)) => Self::Digits(total, fraction.unwrap_or(total).min(total)),
            ("unsignedLong", _) => Self::Digits(20, 0),
            (_, Some(total)) if total > INTEGER_DIGITS && local.ends_with("nteger") => {
                Self::Digits(total, 0)
            }
            (_, None) if local.ends_with("nteger") => Self::LongInteger,
            _ => Self::of_unrestricted(local),
        }
    }

    fn of_unrestricted(local: &str) -> Self {
        match local {
            "decimal" => Self::Decimal,
            "double" | "float" => Self::Double,
            "boolean" => Self::Boolean,
            "date" => Self::Date,
            "dateTime" => Self::DateTime,
            "integer" | "long" | "int" | "short" | "byte" => Self::Integer,
            _ if local.ends_with("Integer") || local.starts_with("unsigned") => Self::Integer,
            _ => Self::Text,
        }
    }
}

/// A namespace, unless a DTD leaves that to the document, and a local name.
pub type Named<'a> = (Option<&'a str>, &'a str);

/// What the elements of one type may hold.
#[derive(Debug, Default)]
pub struct Contents<'a> {
    /// What their own text may be. It is empty if they have none.
    pub text: Vec<Values>,
    /// Their attributes. A name may be listed twice.
    pub attributes: Vec<(Named<'a>, Values)>,
    /// Their children, in the order declared. A name may be listed twice.
    pub children: Vec<Child<'a>>,
    /// Whether they may have other children too.
    pub is_open: bool,
    /// Whether they may have other attributes, or have no type and so may have anything.
    pub has_other_members: bool,
}

/// An element, as its parent's type declares it.
#[derive(Debug)]
pub struct Child<'a> {
    /// Its name.
    pub name: Named<'a>,
    /// Its place in the outline.
    pub contents: usize,
    /// Whether one parent may have several of this name.
    pub repeats: bool,
    /// Whether it is in a group that repeats, with elements of other names.
    pub mingles: bool,
}

impl Schema {
    /// The contents of the document, and then of each type that it can reach. The roots are those
    /// of these local names, or with none the likely ones. `None` if the schema tells of no element.
    pub fn outline(&self, names: &[&str]) -> Option<Vec<Contents<'_>>> {
        let model = &self.model;
        let mut outliner = Outliner {
            model,
            places: HashMap::new(),
            types: Vec::new(),
        };
        let mut roots = match names {
            [] => likely_roots(model)?,
            _ => model.roots.clone()?,
        };
        roots.retain(|&id| names.is_empty() || names.contains(&&*model.elements[id].name.local));
        let roots = roots.into_iter();
        let mut outline = vec![Contents {
            children: roots.map(|root| outliner.child(root, false)).collect(),
            ..Contents::default()
        }];
        while let Some(&element) = outliner.types.get(outline.len() - 1) {
            outline.push(outliner.contents(element));
        }
        Some(outline)
    }
}

/// The elements that no other holds, or failing that the first.
fn likely_roots(model: &Model) -> Option<Vec<ElementId>> {
    /// More are a library of parts, which the schema has imported.
    const FEW: usize = 8;
    let candidates = model.roots.as_ref()?;
    let mut held = HashSet::new();
    for &holder in candidates {
        let mut pending = vec![holder];
        let mut seen = HashSet::from([holder]);
        while let Some(parent) = pending.pop() {
            for particle in model.particles_of(&types_of(model, parent)) {
                if let Particle::Element(child) = model.particles[particle]
                    && seen.insert(child)
                    && held.insert(child)
                {
                    pending.push(child);
                }
            }
        }
    }
    let mut roots = Vec::from_iter(candidates.iter().copied().filter(|id| !held.contains(id)));
    roots.retain(|&id| !model.elements[id].is_abstract);
    let first = *candidates.first()?;
    if roots.len() > FEW {
        let own = &model.elements[first].name.namespace;
        roots.retain(|&id| model.elements[id].name.namespace == *own);
    }
    if roots.is_empty() {
        roots.push(first);
    }
    Some(roots)
}

fn types_of(model: &Model, element: ElementId) -> Vec<&Type> {
    model.types_of(model.elements[element].values.is_none().then_some(element))
}

struct Outliner<'a> {
    model: &'a Model,
    places: HashMap<(TypeId, Option<Values>), usize>,
    /// An element of each type that was reached, in the order of their places.
    types: Vec<ElementId>,
}

impl<'a> Outliner<'a> {
    fn named(&self, name: &'a Name) -> Named<'a> {
        let unqualified = (!self.model.has_namespaces).then_some("");
        (name.namespace.as_deref().or(unqualified), &name.local)
    }

    fn child(&mut self, id: ElementId, repeats: bool) -> Child<'a> {
        let element = &self.model.elements[id];
        let contents = *self
            .places
            .entry((element.kind, element.values))
            .or_insert_with(|| {
                self.types.push(id);
                self.types.len()
            });
        Child {
            name: self.named(&element.name),
            contents,
            repeats,
            mingles: false,
        }
    }

    fn contents(&mut self, element: ElementId) -> Contents<'a> {
        let model = self.model;
        let types = types_of(model, element);
        let mut contents = Contents::default();
        contents.text.extend(model.elements[element].values);
        contents.has_other_members = model.elements[element].kind == ANY_TYPE;
        for kind in types {
            contents.has_other_members |= kind.has_any_attribute;
            contents.text.extend(kind.text);
            for name in &kind.attributes {
                let values = kind.attribute_values.get(name).unwrap_or(&Values::Text);
                contents.attributes.push((self.named(name), *values));
            }
            let Some(content) = kind.content else {
                continue;
            };
            let all = most_of_each_name(model, kind);
            let groups = all.iter().filter(|(id, names)| {
                names.len() > 1 && matches!(model.particles[**id], Particle::Repeat(_))
            });
            let mingling = HashSet::<&&Name>::from_iter(groups.flat_map(|it| it.1.keys()));
            for particle in in_order(model, content) {
                match model.particles[particle] {
                    Particle::Element(id) if !model.elements[id].is_abstract => {
                        let name = &model.elements[id].name;
                        let repeats = all.get(&content).is_some_and(|counts| counts[name] > 1);
                        contents.children.push(Child {
                            mingles: mingling.contains(&name),
                            ..self.child(id, repeats)
                        });
                    }
                    Particle::Wildcard => contents.is_open = true,
                    _ => {}
                }
            }
        }
        contents
    }
}

/// For each particle of a type, how often each name may occur in it.
fn most_of_each_name<'a>(
    model: &'a Model,
    kind: &Type,
) -> HashMap<ParticleId, HashMap<&'a Name, u8>> {
    let mut all: HashMap<ParticleId, HashMap<&Name, u8>> = HashMap::new();
    for id in model.particles_of(&[kind]) {
        let particle = &model.particles[id];
        let mut counts = HashMap::new();
        if let Particle::Element(element) = particle {
            counts.insert(&model.elements[*element].name, 1);
        }
        for (&name, &count) in particle.members().iter().flat_map(|member| &all[member]) {
            let total = counts.entry(name).or_insert(0);
            *total = match particle {
                Particle::Choice(_) => count.max(*total),
                Particle::Repeat(_) => u8::MAX,
                _ => count.saturating_add(*total),
            };
        }
        all.insert(id, counts);
    }
    all
}

/// The particles in a group, as they are written, each once.
fn in_order(model: &Model, group: ParticleId) -> Vec<ParticleId> {
    let (mut pending, mut seen, mut order) = (vec![group], HashSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            order.push(id);
            pending.extend(model.particles[id].members().iter().rev());
        }
    }
    order
}
