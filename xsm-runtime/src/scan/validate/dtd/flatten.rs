//! Writes what validation needs of a DTD as one text.

use crate::scan::dtd::{AttributeType, Content, Dtd, EntityValue, Particle, Presence, Term};
use crate::scan::escape_attribute;

/// The DTD without its parsed entities and its files. It accepts the same elements.
#[must_use]
pub fn flatten(dtd: &Dtd) -> String {
    let mut text = String::new();
    for (name, content) in dtd.elements() {
        text.extend(["<!ELEMENT ", name, " "]);
        match content {
            Content::Empty => text += "EMPTY",
            Content::Any => text += "ANY",
            Content::Mixed(names) => {
                text += "(#PCDATA";
                text.extend(names.iter().flat_map(|name| ["|", name]));
                text += ")*";
            }
            Content::Children(particles) => write_children(particles, &mut text),
        }
        text += ">\n";
    }
    for (element, list) in dtd.attribute_lists() {
        text.extend(["<!ATTLIST ", element]);
        for (name, declaration) in list.iter() {
            text.extend([" ", name, " ", &type_name(&declaration.kind)]);
            text += match declaration.presence {
                Presence::Required => " #REQUIRED",
                Presence::Implied => " #IMPLIED",
                Presence::Fixed(_) => " #FIXED",
                Presence::Default(_) => "",
            };
            if let Some(value) = declaration.default_value() {
                text += " \"";
                escape_attribute(value, &mut text);
                text += "\"";
            }
        }
        text += ">\n";
    }
    for name in dtd.notations() {
        text.extend(["<!NOTATION ", name, " SYSTEM ''>\n"]);
    }
    for (name, value) in dtd.entities() {
        if let EntityValue::Unparsed { notation, .. } = value {
            text.extend(["<!ENTITY ", name, " SYSTEM '' NDATA ", notation, ">\n"]);
        }
    }
    text
}

/// It does not recurse, since groups may nest to any depth.
fn write_children(particles: &[Particle], text: &mut String) {
    // Each particle that has begun, and how many of its members are written.
    let mut open = Vec::from_iter(particles.last().map(|whole| (whole, 0)));
    while let Some((particle, written)) = open.pop() {
        match &particle.term {
            Term::Name(name) => text.push_str(name),
            Term::Sequence(members) | Term::Choice(members) => {
                if let Some(&member) = members.get(written) {
                    text.push(match particle.term {
                        _ if written == 0 => '(',
                        Term::Choice(_) => '|',
                        _ => ',',
                    });
                    open.extend([(particle, written + 1), (&particles[member], 0)]);
                    continue;
                }
                text.push(')');
            }
        }
        text.push_str(match (particle.is_optional, particle.repeats) {
            (true, true) => "*",
            (true, false) => "?",
            (false, true) => "+",
            (false, false) => "",
        });
    }
}

fn type_name(kind: &AttributeType) -> String {
    match kind {
        AttributeType::Text => "CDATA",
        AttributeType::Id => "ID",
        AttributeType::IdRef => "IDREF",
        AttributeType::IdRefs => "IDREFS",
        AttributeType::Entity => "ENTITY",
        AttributeType::Entities => "ENTITIES",
        AttributeType::NameToken => "NMTOKEN",
        AttributeType::NameTokens => "NMTOKENS",
        AttributeType::Notation(names) => return format!("NOTATION ({})", names.join("|")),
        AttributeType::Enumeration(names) => return format!("({})", names.join("|")),
    }
    .to_owned()
}
