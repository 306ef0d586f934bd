//! Attributes, their groups, and wildcards.

use foldhash::HashMap;

use super::{Node, Reader};
use crate::scan::xsd::constraints::check_attributes;
use crate::scan::xsd::model::ANY_SIMPLE_TYPE;
use crate::scan::xsd::names::{NO_NAMESPACE, XSI};
use crate::scan::xsd::simple::{Form, words};
use crate::scan::xsd::{Attribute, Name, Process, Wildcard};

#[derive(Default)]
pub(super) struct AttributeGroup {
    pub attributes: Vec<Attribute>,
    pub prohibited: Vec<Name>,
    pub wildcard: Option<Wildcard>,
}

impl<'a> Reader<'a> {
    pub(super) fn global_attribute(&mut self, node: Node<'a>) -> Attribute {
        let name = self.declared_name(node, true);
        if let Some(made) = self.model.global_attributes.get(&name) {
            return made.clone();
        }
        let attribute = self.declare_attribute(node, name);
        self.model.global_attributes.insert(name, attribute.clone());
        attribute
    }

    fn declare_attribute(&mut self, node: Node<'a>, name: Name) -> Attribute {
        if name.namespace == XSI || self.model.local(name) == "xmlns" {
            self.refuse(node, "the name of this attribute is reserved");
        }
        let kind = self.given_type(node, "type").unwrap_or(ANY_SIMPLE_TYPE);
        let kind = self.as_simple(node, kind);
        self.check_usable(node, kind);
        Attribute {
            name,
            kind,
            is_required: false,
            preset: self.preset(node, kind),
            spot: self.spot(node),
        }
    }

    fn attribute_use(&mut self, node: Node<'a>) -> Option<Attribute> {
        let usage = node.get("use").unwrap_or("optional");
        if usage != "optional" && node.get("default").is_some() {
            self.refuse(node, "an attribute with a default must be optional");
        }
        let mut attribute = match node.get("ref") {
            Some(written) => self.attribute_reference(node, written)?,
            None => {
                let name = self.declared_name(node, false);
                self.declare_attribute(node, name)
            }
        };
        (attribute.is_required, attribute.spot) = (usage == "required", self.spot(node));
        Some(attribute)
    }

    fn attribute_reference(&mut self, node: Node<'a>, written: &str) -> Option<Attribute> {
        let name = self.expand(node, written)?;
        let mut attribute = match self.find(node, "attribute", name) {
            Some(declaration) => self.global_attribute(declaration),
            None => self.declare_attribute(node, name),
        };
        if let Some(own) = self.preset(node, attribute.kind) {
            let fixed = attribute
                .preset
                .replace(own.clone())
                .filter(|it| it.is_fixed);
            if fixed.is_some_and(|fixed| !own.is_fixed || own.key != fixed.key) {
                self.refuse(
                    node,
                    "the declaration of this attribute fixes another value",
                );
            }
        }
        Some(attribute)
    }

    /// Gives its index among those that have been made.
    pub(super) fn attribute_group(&mut self, node: Node<'a>) -> Option<usize> {
        self.once(node, |reader| {
            let group = reader.attributes_in(node);
            reader.attribute_groups.push(group);
            reader.attribute_groups.len() - 1
        })
    }

    /// The attributes among a tag's children, and in the groups among them.
    pub(super) fn attributes_in(&mut self, node: Node<'a>) -> AttributeGroup {
        let mut all = AttributeGroup {
            wildcard: node.child(&["anyAttribute"]).map(|it| self.wildcard(it)),
            ..AttributeGroup::default()
        };
        for child in node.children() {
            match child.kind() {
                "attribute" if child.get("use") == Some("prohibited") => {
                    all.prohibited
                        .extend(self.attribute_use(child).map(|it| it.name));
                }
                "attribute" => all.attributes.extend(self.attribute_use(child)),
                "attributeGroup" => match self.referent(child, "ref", "attributeGroup") {
                    Some(group) => self.add_group(child, group, &mut all),
                    None => all.wildcard = Some(Wildcard::ANY),
                },
                _ => {}
            }
        }
        self.settle(node, &mut all);
        all
    }

    fn add_group(&mut self, user: Node<'a>, group: Node<'a>, all: &mut AttributeGroup) {
        let Some(index) = self.attribute_group(group) else {
            // What the rest of a circle holds is not known.
            all.wildcard = Some(Wildcard::ANY);
            return;
        };
        if self.spend(user, self.attribute_groups[index].attributes.len()) {
            let group = &self.attribute_groups[index];
            all.attributes.extend_from_slice(&group.attributes);
            all.wildcard = match (all.wildcard.take(), &group.wildcard) {
                (Some(own), Some(other)) => Some(own.intersection(other)),
                (own, other) => own.or_else(|| other.clone()),
            };
        }
    }

    /// Drops the attributes that came by two ways, and checks the others against each other.
    pub(super) fn settle(&mut self, node: Node<'a>, group: &mut AttributeGroup) {
        let (mut spots, mut clash) = (HashMap::default(), None);
        group.attributes.retain(|attribute| {
            let earlier = spots.insert(attribute.name, attribute.spot);
            clash = clash.or(earlier
                .filter(|it| *it != attribute.spot)
                .and(Some(attribute.name)));
            earlier.is_none()
        });
        let is_id = |it: &&Attribute| self.model.simple(it.kind).form == Form::Id;
        if let Some(name) = clash {
            let local = self.model.local(name);
            self.refuse(node, &format!("the attribute `{local}` is declared twice"));
        } else if group.attributes.iter().filter(is_id).count() > 1 {
            self.needs_later_version(node, "it gives an element two attributes of the type ID");
        } else if group
            .wildcard
            .as_ref()
            .is_some_and(|it| !it.is_expressible())
        {
            self.needs_later_version(
                node,
                "its wildcards join to one that XSD 1.0 cannot express",
            );
        }
    }

    pub(super) fn narrow_attribute_group(&mut self, new: Node<'a>, original: Node<'a>) {
        let Some(indexes) = self
            .attribute_group(new)
            .zip(self.attribute_group(original))
        else {
            return;
        };
        let [own, base] = [indexes.0, indexes.1].map(|index| {
            let group = &self.attribute_groups[index];
            (&group.attributes[..], group.wildcard.as_ref())
        });
        if let Err(fault) = check_attributes(&self.model, own, base) {
            self.refuse(
                new,
                &format!("this group does not restrict its original: {fault}"),
            );
        }
    }

    pub(super) fn wildcard(&mut self, node: Node<'a>) -> Wildcard {
        let (own, written) = (
            self.namespace(node),
            node.get("namespace").unwrap_or("##any"),
        );
        let listed = words(written).flat_map(|word| match word {
            "##any" => vec![],
            "##other" => vec![own, NO_NAMESPACE],
            "##targetNamespace" => vec![own],
            "##local" => vec![NO_NAMESPACE],
            _ => vec![self.model.symbols.add(word)],
        });
        Wildcard {
            is_negated: matches!(written, "##any" | "##other"),
            listed: listed.collect(),
            process: match node.get("processContents") {
                Some("skip") => Process::Skip,
                Some("lax") => Process::Lax,
                _ => Process::Strict,
            },
        }
    }
}
