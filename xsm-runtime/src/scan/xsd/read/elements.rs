//! Element declarations, substitution groups and identity constraints.

use super::{Node, Reader};
use crate::scan::xsd::model::{Category, Constraint, STRING};
use crate::scan::xsd::path::Path;
use crate::scan::xsd::simple::{Primitive, Variety, words};
use crate::scan::xsd::{ANY_TYPE, DEEPEST, Element, ElementId, TypeId};

impl<'a> Reader<'a> {
    /// A member of a substitution group comes after its head.
    pub(super) fn global_element(&mut self, node: Node<'a>) -> ElementId {
        let made = self.once(node, |reader| {
            let written = words(node.get("substitutionGroup").unwrap_or_default()).next();
            let name = written.and_then(|written| reader.expand(node, written));
            let head = name.and_then(|name| reader.find(node, "element", name));
            let head = head.map(|head| reader.global_element(head));
            let id = reader.declare_element(node, true);
            let model = &mut reader.model;
            model.global_elements.insert(model.elements[id].name, id);
            model.elements[id].head = head;
            head.inspect(|&head| model.elements[head].substitutes.push(id));
            id
        });
        made.unwrap_or_else(|| self.declare_element(node, true))
    }

    pub(super) fn declare_element(&mut self, node: Node<'a>, is_global: bool) -> ElementId {
        let element = Element {
            name: self.declared_name(node, is_global),
            is_abstract: node.is("abstract"),
            is_nillable: node.is("nillable"),
            blocked: node.methods("block", "blockDefault"),
            barred: node.methods("final", "finalDefault"),
            ..Element::default()
        };
        self.model.elements.push(element);
        self.declarations.push(node);
        self.declarations.len() - 1
    }

    /// Gives each element its type, which may declare more of them.
    pub(super) fn finish_elements(&mut self) {
        // How many heads each has above it.
        let mut depths = Vec::new();
        while let Some(&node) = self.declarations.get(depths.len()) {
            let id = depths.len();
            let head = self.model.elements[id].head;
            depths.push(head.map_or(0, |head| depths[head] + 1));
            if depths[id] > DEEPEST {
                self.too_large(
                    node,
                    &format!("substitution groups nest over {DEEPEST} deep"),
                );
            }
            let inherited = head.filter(|_| node.get("type").is_none());
            let inherited = inherited.map(|head| self.model.elements[head].kind);
            let kind = self
                .given_type(node, "type")
                .or(inherited)
                .unwrap_or(ANY_TYPE);
            self.model.elements[id].kind = kind;
            // The rest matters only to validation, and is bounded only in a schema with no fault.
            if self.model.fault.is_none() {
                self.finish_element(id, node, kind);
            }
        }
        for (id, node) in std::mem::take(&mut self.references) {
            self.link_reference(id, node);
        }
    }

    fn finish_element(&mut self, id: ElementId, node: Node<'a>, kind: TypeId) {
        let head = self.model.elements[id]
            .head
            .map(|it| &self.model.elements[it]);
        if let Some(head) = head.filter(|it| !self.model.derives(kind, it.kind, it.barred)) {
            let head = self.model.local(head.name);
            self.refuse(
                node,
                &format!("its type is not derived from that of `{head}` as `{head}` allows"),
            );
        }
        self.check_usable(node, kind);
        let complex = self.model.complex(kind);
        let may_be_text = complex.is_some_and(|it| it.is_mixed && self.model.is_emptiable(it));
        let value = self
            .model
            .value_type(kind)
            .or(may_be_text.then_some(STRING));
        self.model.elements[id].preset = self.preset(node, value.unwrap_or(STRING));
        if value.is_none() && self.model.elements[id].preset.is_some() {
            self.refuse(
                node,
                "an element that cannot hold text alone may have no default or fixed value",
            );
        }
        for child in node.children().filter(|it| !it.kind().ends_with("Type")) {
            self.constraint(id, child);
        }
    }

    pub(super) fn check_usable(&mut self, node: Node<'a>, kind: TypeId) {
        let simple = self.model.simple(kind);
        if matches!(simple.variety, Variety::Atomic(Primitive::Notation))
            && simple.enumeration.is_none()
        {
            self.refuse(node, "`NOTATION` can be used only with an enumeration");
        }
    }

    fn constraint(&mut self, element: ElementId, node: Node<'a>) {
        let (id, name) = (self.model.constraints.len(), self.declared_name(node, true));
        if self.constraints.insert(name, id).is_some() {
            let local = self.model.local(name);
            self.refuse(node, &format!("the constraint `{local}` is defined twice"));
        }
        let mut paths = node.children().map(|child| self.path(child));
        let constraint = Constraint {
            name,
            category: match node.kind() {
                "key" => Category::Key,
                "keyref" => Category::Reference(id),
                _ => Category::Unique,
            },
            selector: paths.next().unwrap_or_default(),
            fields: paths.collect(),
        };
        self.model.constraints.push(constraint);
        self.model.elements[element].constraints.push(id);
        self.references
            .extend((node.kind() == "keyref").then_some((id, node)));
    }

    fn path(&mut self, node: Node<'a>) -> Path {
        let (text, kind) = (node.get("xpath").unwrap_or_default(), node.kind());
        let namespace_of = |prefix: &str| node.file.resolve(node.tag(), prefix);
        let path = Path::parse(text, &mut self.model.symbols, namespace_of);
        path.filter(|it| kind == "field" || !it.has_attribute())
            .unwrap_or_else(|| {
                self.refuse(
                    node,
                    &format!(
                        "a {kind} cannot have the path {text:?}, or its prefix is not declared"
                    ),
                );
                Path::default()
            })
    }

    fn link_reference(&mut self, id: usize, node: Node<'a>) {
        let written = node.get("refer").unwrap_or_default();
        let target = self
            .expand(node, written)
            .and_then(|it| self.constraints.get(&it).copied());
        let constraints = &mut self.model.constraints;
        let is_key = |&it: &usize| !matches!(constraints[it].category, Category::Reference(_));
        let Some(target) = target.filter(is_key) else {
            return self.refuse(node, &format!("there is no key or unique `{written}`"));
        };
        constraints[id].category = Category::Reference(target);
        if constraints[id].fields.len() != constraints[target].fields.len() {
            self.refuse(
                node,
                &format!("this keyref and `{written}` differ in their number of fields"),
            );
        }
    }
}
