//! The names that tags declare, and the definitions that they refer to.

use super::{Node, Reader, Space};
use crate::scan::xsd::model::ANY_SIMPLE_TYPE;
use crate::scan::xsd::names::{XML, XSD, split_qname};
use crate::scan::xsd::{Name, Symbol, TypeId};

impl<'a> Reader<'a> {
    /// The name that a tag declares.
    pub(super) fn declared_name(&mut self, node: Node<'_>, is_global: bool) -> Name {
        let default = match node.kind() {
            "element" => "elementFormDefault",
            _ => "attributeFormDefault",
        };
        let form = || node.get("form").or_else(|| node.at(0).get(default));
        let namespace = match node.get("targetNamespace") {
            None if is_global || form() == Some("qualified") => self.namespace(node),
            other => self.model.symbols.add(other.unwrap_or_default()),
        };
        let local = self.model.symbols.add(node.get("name").unwrap_or_default());
        Name { namespace, local }
    }

    pub(super) fn namespace(&self, node: Node<'_>) -> Symbol {
        self.documents[node.document].namespace
    }

    /// The name that a qualified name in a tag stands for.
    pub(super) fn expand(&mut self, node: Node<'_>, written: &str) -> Option<Name> {
        let (prefix, local) = split_qname(written).unwrap_or(("", written));
        let Some(namespace) = node.file.resolve(node.tag(), prefix) else {
            self.fail(node, &format!("the prefix of `{written}` is not declared"));
            return None;
        };
        let namespace = match namespace {
            "" if node.file.namespace().is_empty() => self.namespace(node),
            _ => self.model.symbols.add(namespace),
        };
        let local = self.model.symbols.add(local);
        Some(Name { namespace, local })
    }

    /// The definition that a tag refers to. Where there is none, the fault has been noted.
    pub(super) fn find(
        &mut self,
        user: Node<'a>,
        space: Space<'a>,
        name: Name,
    ) -> Option<Node<'a>> {
        let original = self.originals.get(&user.id());
        let found = original
            .or_else(|| self.globals.get(&(space, name)))
            .copied();
        let document = &self.documents[user.document];
        let is_imported = [document.namespace, XSD].contains(&name.namespace)
            || document.imports.contains(&name.namespace);
        if found.is_some() && (is_imported || self.model.fault.is_some()) {
            return found;
        }
        let (local, place) = (
            self.model.local(name),
            self.model.symbols.place(name.namespace),
        );
        let missing = format!("there is no {space} `{local}` in {place}");
        if found.is_some() {
            self.refuse(
                user,
                &format!("`{local}` is in {place}, which this file does not import"),
            );
        } else if self.is_unread(name.namespace) {
            self.model.lacking.push(name.namespace);
            let advice = "which is imported with no file; add a `schemaLocation`, or use --catalog";
            self.refuse(user, &format!("{missing}, {advice}"));
        } else if [XML, XSD].contains(&name.namespace) || !shapes_elements(user, space) {
            self.refuse(user, &missing);
        } else {
            self.fail(user, &missing);
        }
        found
    }

    /// The definition that an attribute of a tag names.
    pub(super) fn referent(
        &mut self,
        user: Node<'a>,
        attribute: &str,
        space: Space<'a>,
    ) -> Option<Node<'a>> {
        let name = self.expand(user, user.get(attribute)?)?;
        self.find(user, space, name)
    }

    pub(super) fn named_type(&mut self, user: Node<'a>, written: &str) -> Option<TypeId> {
        let mut name = self.expand(user, written)?;
        if name.namespace == XSD && !self.globals.contains_key(&("type", name)) {
            let nearest = match self.model.local(name) {
                "dateTimeStamp" => Some("dateTime"),
                "dayTimeDuration" | "yearMonthDuration" => Some("duration"),
                "anyAtomicType" | "error" => Some("anySimpleType"),
                _ => None,
            };
            if let Some(nearest) = nearest {
                self.needs_later_version(user, &format!("it uses the type `{written}`"));
                name.local = self.model.symbols.add(nearest);
            }
            if let Some(&built_in) = self.model.global_types.get(&name) {
                return Some(built_in);
            }
        }
        let found = self.find(user, "type", name)?;
        Some(self.definition(found))
    }

    pub(super) fn definition(&mut self, node: Node<'a>) -> TypeId {
        let made = self.once(node, |reader| match node.kind() {
            "simpleType" => reader.simple_type(node),
            _ => reader.complex_type(node),
        });
        made.unwrap_or(ANY_SIMPLE_TYPE)
    }

    /// The type that an attribute of a tag names, or else that a child defines.
    pub(super) fn given_type(&mut self, node: Node<'a>, attribute: &str) -> Option<TypeId> {
        let inline = node.child(&["simpleType", "complexType"]);
        let Some(written) = node.get(attribute) else {
            return inline.map(|inline| self.definition(inline));
        };
        if inline.is_some() {
            self.refuse(
                node,
                &format!("`{attribute}` and a type inside may not both be given"),
            );
        }
        self.named_type(node, written)
    }
}

/// Whether what a reference means decides which children and attributes an element may have.
fn shapes_elements(user: Node<'_>, space: &str) -> bool {
    match space {
        "type" => matches!(user.kind(), "element" | "extension"),
        _ => space != "attribute",
    }
}
