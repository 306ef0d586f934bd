//! The rules for a DTD's own declarations, and for the form of a value.

use foldhash::HashSet;
use smol_str::SmolStr;

use crate::Result;
use crate::scan::dtd::{AttributeList, AttributeType, Content, Dtd, EntityValue};
use crate::scan::validate::invalid;
use crate::scan::{leading_name, leading_token};

pub(super) fn check(dtd: &Dtd) -> Result<()> {
    for (element, content) in dtd.elements() {
        if let Content::Mixed(names) = content
            && let Some(name) = repeated(names)
        {
            let detail = format!("the declaration of <{element}> lists {name} twice");
            return Err(invalid("No Duplicate Types", detail));
        }
    }
    for (entity, value) in dtd.entities() {
        if let EntityValue::Unparsed { notation, .. } = value
            && !dtd.has_notation(notation)
        {
            let detail = format!("the notation {notation} of the entity {entity} is not declared");
            return Err(invalid("Notation Declared", detail));
        }
    }
    dtd.attribute_lists()
        .try_for_each(|(element, list)| check_list(dtd, element, list))
}

fn check_list(dtd: &Dtd, element: &str, list: &AttributeList) -> Result<()> {
    let (mut has_id, mut has_notation) = (false, false);
    for (name, declaration) in list.iter() {
        let fail = |rule, fault: &str| {
            let detail = format!("the attribute {name} declared for <{element}> {fault}");
            Err(invalid(rule, detail))
        };
        let default = declaration.default_value();
        match &declaration.kind {
            AttributeType::Id if std::mem::replace(&mut has_id, true) => {
                return fail("One ID per Element Type", "is its second ID");
            }
            AttributeType::Id if default.is_some() => {
                return fail("ID Attribute Default", "must be #IMPLIED or #REQUIRED");
            }
            AttributeType::Notation(_) if std::mem::replace(&mut has_notation, true) => {
                return fail("One Notation Per Element Type", "is its second NOTATION");
            }
            AttributeType::Notation(_) if dtd.content(element) == Some(&Content::Empty) => {
                return fail("No Notation on Empty Element", "may not be a NOTATION");
            }
            AttributeType::Notation(names) if !names.iter().all(|it| dtd.has_notation(it)) => {
                return fail(
                    "Notation Attributes",
                    "lists a notation that is not declared",
                );
            }
            AttributeType::Notation(names) | AttributeType::Enumeration(names)
                if let Some(name) = repeated(names) =>
            {
                return fail("No Duplicate Tokens", &format!("lists {name} twice"));
            }
            _ => {}
        }
        if let Some((_, form)) = default.and_then(|value| misfit(&declaration.kind, value)) {
            let rule = "Attribute Default Value Syntactically Correct";
            return fail(rule, &format!("has a default that is not {form}"));
        }
    }
    Ok(())
}

fn repeated(names: &[SmolStr]) -> Option<&SmolStr> {
    let mut seen = HashSet::default();
    names.iter().find(|name| !seen.insert(*name))
}

/// The rule that a normalized value breaks, and the form that it should have.
pub(super) fn misfit(kind: &AttributeType, value: &str) -> Option<(&'static str, String)> {
    let is_token = |word: &str| !word.is_empty() && leading_token(word) == word;
    // Namespaces in XML keeps colons out of these names.
    let is_name =
        |word: &str| !word.is_empty() && leading_name(word) == word && !word.contains(':');
    let (rule, form) = match kind {
        AttributeType::Id if !is_name(value) => ("ID", "a name"),
        AttributeType::IdRef if !is_name(value) => ("IDREF", "a name"),
        AttributeType::IdRefs if !value.split(' ').all(is_name) => ("IDREF", "a list of names"),
        AttributeType::Entity if !is_name(value) => ("Entity Name", "a name"),
        AttributeType::Entities if !value.split(' ').all(is_name) => {
            ("Entity Name", "a list of names")
        }
        AttributeType::NameToken if !is_token(value) => ("Name Token", "a name token"),
        AttributeType::NameTokens if !value.split(' ').all(is_token) => {
            ("Name Token", "a list of name tokens")
        }
        AttributeType::Notation(names) | AttributeType::Enumeration(names)
            if !names.iter().any(|name| name == value) =>
        {
            return Some(("Enumeration", format!("one of ({})", names.join("|"))));
        }
        _ => return None,
    };
    Some((rule, form.to_owned()))
}
