//! Complex types, with what they inherit.

use foldhash::HashSet;

use super::{Node, Reader};
use crate::scan::xsd::model::{ANY_SIMPLE_TYPE, Methods};
use crate::scan::xsd::simple::count;
use crate::scan::xsd::{ANY_TYPE, Body, Complex, Compositor, Occurs, Term, TypeId, Wildcard};

impl<'a> Reader<'a> {
    pub(super) fn complex_type(&mut self, node: Node<'a>) -> TypeId {
        let content = node.child(&["simpleContent", "complexContent"]);
        let body = content.and_then(|it| it.child(&["extension", "restriction"]));
        let body = body.unwrap_or(node);
        let method = match body.kind() {
            "extension" => Methods::EXTENSION,
            _ => Methods::RESTRICTION,
        };
        let named = body
            .get("base")
            .map(|written| self.named_type(body, written));
        let base = named.flatten().unwrap_or(ANY_TYPE);
        self.check_final(body, base, method);
        let mut complex = Complex {
            is_abstract: node.is("abstract"),
            blocked: node.methods("block", "blockDefault"),
            ..Complex::default()
        };
        if content.is_some_and(|it| it.kind() == "simpleContent") {
            complex.value = Some(self.simple_content(body, base));
        } else {
            let mixed = content.filter(|it| it.get("mixed").is_some());
            complex.is_mixed = mixed.unwrap_or(node).is("mixed");
            self.complex_content(body, base, &mut complex);
        }
        self.add_attributes(body, base, &mut complex);
        if named == Some(None) {
            complex.wildcard = Some(Wildcard::ANY);
        }
        self.add_type(node, base, method, Body::Complex(complex))
    }

    fn simple_content(&mut self, body: Node<'a>, base: TypeId) -> TypeId {
        let (inherited, complex) = (self.model.value_type(base), self.model.complex(base));
        let may_be_text = complex.is_some_and(|it| it.is_mixed && self.model.is_emptiable(it));
        let is_complex = complex.is_some();
        let inline = body.child(&["simpleType"]).map(|it| self.definition(it));
        let start = match (body.kind(), inherited, inline) {
            ("extension", Some(inherited), _) => return inherited,
            ("restriction", Some(inherited), _) if is_complex => inline.unwrap_or(inherited),
            ("restriction", None, Some(inline)) if may_be_text => inline,
            (way, ..) => {
                let name = self.model.type_name(base);
                self.refuse(
                    body,
                    &format!("no {way} of `{name}` can have simple content"),
                );
                return inherited.unwrap_or(ANY_SIMPLE_TYPE);
            }
        };
        if body.children().all(|child| child.get("value").is_none()) {
            return start;
        }
        let simple = Body::Simple(Box::new(self.restrict(body, start)));
        self.add_type(body, start, Methods::RESTRICTION, simple)
    }

    fn complex_content(&mut self, body: Node<'a>, base: TypeId, complex: &mut Complex) {
        if let Some(group) = body.child(&["group", "all", "choice", "sequence"]) {
            let is_empty = group.children().next().is_none()
                && match group.kind() {
                    "group" => false,
                    "choice" => group.get("minOccurs").and_then(count) == Some(0),
                    _ => true,
                };
            complex.particle = self.particle(group).filter(|_| !is_empty);
        }
        let Some(inherited) = self.model.complex(base) else {
            let name = self.model.type_name(base);
            return self.refuse(
                body,
                &format!("`{name}` is a simple type, so use <simpleContent>"),
            );
        };
        if body.kind() != "extension" {
            return;
        }
        let (value, particle, is_mixed) = (inherited.value, inherited.particle, inherited.is_mixed);
        if complex.particle.is_none() && !complex.is_mixed {
            (complex.value, complex.particle, complex.is_mixed) = (value, particle, is_mixed);
            return;
        } else if value.is_some() {
            self.refuse(
                body,
                "a type with simple content cannot be extended with elements",
            );
        } else if is_mixed != complex.is_mixed && (is_mixed || particle.is_some()) {
            self.refuse(
                body,
                "an extension must be mixed if its base is, and only then",
            );
        }
        let (Some(first), Some(second)) = (particle, complex.particle) else {
            complex.particle = complex.particle.or(particle);
            return;
        };
        let compositor = match [first, second].map(|it| self.model.is_all(it)) {
            [false, false] => Compositor::Sequence,
            [true, true] => {
                self.needs_later_version(body, "it extends an <all>");
                Compositor::All
            }
            _ => {
                self.refuse(body, "an extension cannot join an <all> to other content");
                Compositor::All
            }
        };
        let both = Term::Group(compositor, [first, second].into());
        complex.particle = Some(self.add_particle(body, both, Occurs::ONCE));
    }

    fn add_attributes(&mut self, body: Node<'a>, base: TypeId, complex: &mut Complex) {
        let mut own = self.attributes_in(body);
        let count = self.model.complex(base).map_or(0, |it| it.attributes.len());
        if self.spend(body, count)
            && let Some(inherited) = self.model.complex(base)
        {
            let attributes = inherited.attributes.iter().cloned();
            if body.kind() == "extension" {
                own.attributes.extend(attributes);
                own.wildcard = match (own.wildcard, &inherited.wildcard) {
                    (Some(own), Some(other)) => Some(own.union(other)),
                    (own, other) => own.or_else(|| other.clone()),
                };
            } else {
                let names = own.attributes.iter().map(|it| it.name);
                let replaced = HashSet::from_iter(names.chain(own.prohibited.drain(..)));
                own.attributes
                    .extend(attributes.filter(|it| !replaced.contains(&it.name)));
            }
            self.settle(body, &mut own);
        }
        (complex.attributes, complex.wildcard) = (own.attributes, own.wildcard);
    }
}
