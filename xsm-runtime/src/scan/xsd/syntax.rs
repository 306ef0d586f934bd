//! Which attributes and children each tag of a schema may have: the schema for schemas.

use foldhash::HashSet;

use super::file::{File, Tag};
use super::names::{is_ncname, split_qname};
use super::simple::{boolean, count, is_language, is_uri, trimmed, words};

/// The facets that have one value each.
pub(super) const SINGLE_FACETS: [&str; 10] = [
    "length",
    "minLength",
    "maxLength",
    "whiteSpace",
    "minInclusive",
    "minExclusive",
    "maxInclusive",
    "maxExclusive",
    "totalDigits",
    "fractionDigits",
];

/// What only XSD 1.1 has. The first few change a type from afar.
const LATER_TAGS: [&str; 7] = [
    "override",
    "alternative",
    "openContent",
    "defaultOpenContent",
    "assert",
    "assertion",
    "explicitTimezone",
];
const OPAQUE_TAGS: usize = 4;
const LATER_ATTRIBUTES: [&str; 6] = [
    "defaultAttributes",
    "defaultAttributesApply",
    "xpathDefaultNamespace",
    "notNamespace",
    "notQName",
    "inheritable",
];

/// Some of these tags, and the least and the most of them.
type Slot = (&'static [&'static str], usize, usize);

const MANY: usize = usize::MAX;
const ANNOTATION: Slot = (&["annotation"], 0, 1);
const SIMPLE_TYPE: Slot = (&["simpleType"], 0, 1);
/// [`fits`] takes this name for any facet.
const FACETS: Slot = (&["a facet"], 0, MANY);
const PARTICLE: Slot = (&["group", "all", "choice", "sequence"], 0, 1);
const ATTRIBUTES: Slot = (&["attribute", "attributeGroup"], 0, MANY);
const ANY_ATTRIBUTE: Slot = (&["anyAttribute"], 0, 1);
const ELEMENT: &[Slot] = &[
    ANNOTATION,
    (&["simpleType", "complexType"], 0, 1),
    (&["unique", "key", "keyref"], 0, MANY),
];
const CONSTRAINT: &[Slot] = &[ANNOTATION, (&["selector"], 1, 1), (&["field"], 1, MANY)];
const COMPLEX: &[Slot] = &[ANNOTATION, PARTICLE, ATTRIBUTES, ANY_ATTRIBUTE];
const BARE: &[Slot] = &[ANNOTATION];

/// The attributes of a tag besides `id`, with `!` after those that it needs, and its children.
#[rustfmt::skip]
fn rule(parent: &str, tag: &Tag, has_content_tag: bool) -> (&'static str, &'static [Slot]) {
    let is_global = matches!(parent, "schema" | "redefine");
    let occurs = if parent == "group" { "" } else { "minOccurs maxOccurs" };
    match (&*tag.name, parent) {
        ("schema", _) => (
            "targetNamespace version elementFormDefault attributeFormDefault blockDefault finalDefault",
            &[
                (&["include", "import", "redefine", "annotation"], 0, MANY),
                (&["simpleType", "complexType", "group", "attributeGroup", "element", "attribute", "notation", "annotation"], 0, MANY),
            ],
        ),
        ("include", _) => ("schemaLocation!", BARE),
        ("import", _) => ("namespace schemaLocation", BARE),
        ("redefine", _) => ("schemaLocation!", &[(&["annotation", "simpleType", "complexType", "group", "attributeGroup"], 0, MANY)]),
        ("annotation", _) => ("", &[(&["appinfo", "documentation"], 0, MANY)]),
        ("appinfo" | "documentation", _) => ("source", &[]),
        ("notation", _) => ("name! public system", BARE),
        ("element", "schema") => ("name! type substitutionGroup default fixed nillable abstract final block", ELEMENT),
        ("element", _) if tag.raw("ref").is_some() => ("ref minOccurs maxOccurs", BARE),
        ("element", _) => ("name! type minOccurs maxOccurs default fixed nillable block form", ELEMENT),
        ("attribute", "schema") => ("name! type default fixed", &[ANNOTATION, SIMPLE_TYPE]),
        ("attribute", _) if tag.raw("ref").is_some() => ("ref use default fixed", BARE),
        ("attribute", _) => ("name! type use default fixed form", &[ANNOTATION, SIMPLE_TYPE]),
        ("attributeGroup", _) if is_global => ("name!", &[ANNOTATION, ATTRIBUTES, ANY_ATTRIBUTE]),
        ("attributeGroup", _) => ("ref!", BARE),
        ("group", _) if is_global => ("name!", &[ANNOTATION, (&["all", "choice", "sequence"], 1, 1)]),
        ("group", _) => ("ref! minOccurs maxOccurs", BARE),
        ("all", _) => (occurs, &[ANNOTATION, (&["element"], 0, MANY)]),
        ("choice" | "sequence", _) => (occurs, &[ANNOTATION, (&["element", "group", "choice", "sequence", "any"], 0, MANY)]),
        ("any", _) => ("namespace processContents minOccurs maxOccurs", BARE),
        ("anyAttribute", _) => ("namespace processContents", BARE),
        ("complexType", _) => (
            if is_global { "name! mixed abstract final block" } else { "mixed" },
            if has_content_tag { &[ANNOTATION, (&["simpleContent", "complexContent"], 1, 1)] } else { COMPLEX },
        ),
        ("simpleContent", _) => ("", &[ANNOTATION, (&["restriction", "extension"], 1, 1)]),
        ("complexContent", _) => ("mixed", &[ANNOTATION, (&["restriction", "extension"], 1, 1)]),
        ("restriction" | "extension", "complexContent") => ("base!", COMPLEX),
        ("restriction", "simpleContent") => ("base!", &[ANNOTATION, SIMPLE_TYPE, FACETS, ATTRIBUTES, ANY_ATTRIBUTE]),
        ("extension", _) => ("base!", &[ANNOTATION, ATTRIBUTES, ANY_ATTRIBUTE]),
        ("simpleType", _) => (
            if is_global { "name! final" } else { "" },
            &[ANNOTATION, (&["restriction", "list", "union"], 1, 1)],
        ),
        ("restriction", _) => ("base", &[ANNOTATION, SIMPLE_TYPE, FACETS]),
        ("list", _) => ("itemType", &[ANNOTATION, SIMPLE_TYPE]),
        ("union", _) => ("memberTypes", &[ANNOTATION, (&["simpleType"], 0, MANY)]),
        ("unique" | "key", _) => ("name!", CONSTRAINT),
        ("keyref", _) => ("name! refer!", CONSTRAINT),
        ("selector" | "field", _) => ("xpath!", BARE),
        ("pattern" | "enumeration", _) => ("value!", BARE),
        _ => ("value! fixed", BARE),
    }
}

fn fits(names: &[&str], name: &str) -> bool {
    names.contains(&name)
        || names == FACETS.0
            && (matches!(name, "pattern" | "enumeration") || SINGLE_FACETS.contains(&name))
}

/// What an attribute's value must be, unless it is that.
fn misfit(tag: &str, attribute: &str, value: &str) -> Option<&'static str> {
    let one_of = |choices: &'static str| {
        let is_listed = choices
            .split([',', ' '])
            .any(|it| it == value && !["", "or"].contains(&it));
        (is_listed, choices)
    };
    let some_of = |choices: &'static str| {
        let is_listed = |word| choices.split([',', ' ']).skip(5).any(|it| it == word);
        (value == "#all" || words(value).all(is_listed), choices)
    };
    let (is_right, form) = match (attribute, tag) {
        ("id" | "name", _) => (is_ncname(value), "a name without a colon"),
        ("ref" | "type" | "base" | "itemType" | "refer" | "substitutionGroup", _) => {
            (split_qname(value).is_some(), "a qualified name")
        }
        ("memberTypes", _) => (
            words(value).all(|it| split_qname(it).is_some()),
            "a list of names",
        ),
        ("minOccurs", _) => (count(value).is_some(), "a whole number"),
        ("maxOccurs", _) => (
            value == "unbounded" || count(value).is_some(),
            "a whole number, or unbounded",
        ),
        ("fixed", "element" | "attribute") => return None,
        ("abstract" | "mixed" | "nillable" | "fixed", _) => {
            (boolean(value).is_some(), "true or false")
        }
        ("form" | "elementFormDefault" | "attributeFormDefault", _) => {
            one_of("qualified or unqualified")
        }
        ("use", _) => one_of("optional, required or prohibited"),
        ("processContents", _) => one_of("skip, lax or strict"),
        ("value", "whiteSpace") => one_of("preserve, replace or collapse"),
        ("blockDefault", _) | ("block", "element") => {
            some_of("#all or a list of extension, restriction, substitution")
        }
        ("finalDefault", _) => some_of("#all or a list of extension, restriction, list, union"),
        ("final", "simpleType") => some_of("#all or a list of restriction, list, union"),
        ("block" | "final", _) => some_of("#all or a list of extension, restriction"),
        ("namespace", "any" | "anyAttribute") => {
            let is_listable = |it| matches!(it, "##local" | "##targetNamespace") || is_uri(it);
            let is_right = matches!(value, "##any" | "##other") || words(value).all(is_listable);
            (is_right, "##any, ##other or a list of namespaces")
        }
        ("targetNamespace" | "namespace", _) => (!value.is_empty(), "a namespace, or be left out"),
        // Published schemas have free text in the `source` of documentation.
        ("source", "appinfo") | ("system", _) => (is_uri(value), "a URI"),
        ("xml:lang", _) => (is_language(value), "a language code"),
        _ => return None,
    };
    (!is_right).then_some(form)
}

/// A tag, and what is wrong with it.
pub(super) type Fault = (usize, String);

/// The first thing in a file that XSD 1.0 lacks and XSD 1.1 has.
pub(super) fn later_construct(file: &File) -> Option<Fault> {
    let found = file.tags.iter().enumerate().find_map(|(index, tag)| {
        let name = &*tag.name;
        let mut attributes = tag.attributes.iter().map(|it| &*it.0);
        let later = attributes.find(|&attribute| match (attribute, name) {
            ("targetNamespace", "element" | "attribute") => true,
            ("ref", "unique" | "key" | "keyref") => true,
            _ => LATER_ATTRIBUTES.contains(&attribute),
        });
        let is_loose = |&child: &usize| {
            let child = &file.tags[child];
            let most = child.get("maxOccurs");
            matches!(&*child.name, "any" | "group")
                || most.is_some_and(|most| most == "unbounded" || count(most) > Some(1))
        };
        let what = match later {
            _ if LATER_TAGS.contains(&name) => format!("<{name}>"),
            Some(attribute) => format!("`{attribute}` on <{name}>"),
            None if has_several_heads(tag) => "a list in `substitutionGroup`".to_owned(),
            None if name == "all" && tag.children.iter().any(is_loose) => {
                "an <all> with a wildcard, a group or a repeated element".to_owned()
            }
            None => return None,
        };
        Some((index, format!("it uses {what}")))
    });
    let declared = || (0, "it says so in `vc:minVersion`".to_owned());
    found.or_else(|| file.is_for_later_version.then(declared))
}

fn has_several_heads(tag: &Tag) -> bool {
    (tag.raw("substitutionGroup")).is_some_and(|heads| words(heads).nth(1).is_some())
}

/// Whether XSD 1.1 lets the file's elements hold more than a model of XSD 1.0 shows.
pub(super) fn is_opaque(file: &File) -> bool {
    file.tags.iter().any(|tag| {
        LATER_TAGS[..OPAQUE_TAGS].contains(&&*tag.name)
            || tag.raw("defaultAttributes").is_some()
            || has_several_heads(tag)
    })
}

pub(super) fn check(file: &File) -> Result<(), Fault> {
    if let Some((index, what)) = &file.stray {
        return Err((
            *index,
            format!("<{}> may not hold {what}", file.tags[*index].name),
        ));
    }
    let mut ids = HashSet::default();
    let mut parents = vec![""; file.tags.len()];
    for (index, tag) in file.tags.iter().enumerate() {
        let name_of = |&child: &usize| &*file.tags[child].name;
        let has_content_tag = (tag.children.iter().map(name_of)).any(|it| it.ends_with("Content"));
        let (attributes, slots) = rule(parents[index], tag, has_content_tag);
        check_attributes(tag, attributes).map_err(|message| (index, message))?;
        if let Some(id) = tag.get("id").filter(|&id| !ids.insert(id)) {
            return Err((index, format!("the id `{id}` is given twice")));
        }
        let mut rest = &tag.children[..];
        let mut lacking = None;
        for &(names, least, most) in slots {
            let taken = rest
                .iter()
                .take(most)
                .take_while(|it| fits(names, name_of(it)))
                .count();
            rest = &rest[taken..];
            lacking = lacking.or((taken < least).then_some(names));
        }
        if let Some(child) = rest.first() {
            let message = format!("<{}> may not stand here in <{}>", name_of(child), tag.name);
            return Err((*child, message));
        } else if let Some(names) = lacking {
            return Err((
                index,
                format!("<{}> needs <{}>", tag.name, names.join("> or <")),
            ));
        }
        (tag.children.iter()).for_each(|&child| parents[child] = &tag.name);
    }
    Ok(())
}

fn check_attributes(tag: &Tag, allowed: &str) -> Result<(), String> {
    let name = &*tag.name;
    for (attribute, value) in &tag.attributes {
        let is_allowed = match &**attribute {
            "id" => !matches!(name, "appinfo" | "documentation"),
            "xml:lang" => true,
            _ => (allowed.split(' ')).any(|it| it.strip_suffix('!').unwrap_or(it) == attribute),
        };
        if !is_allowed {
            return Err(format!(
                "this <{name}> may not have the attribute `{attribute}`"
            ));
        } else if let Some(form) = misfit(name, attribute, trimmed(value)) {
            return Err(format!(
                "`{attribute}` on <{name}> must be {form}, not {value:?}"
            ));
        }
    }
    let mut needed = allowed.split(' ').filter_map(|it| it.strip_suffix('!'));
    match needed.find(|attribute| tag.raw(attribute).is_none()) {
        Some(attribute) => Err(format!("this <{name}> has no `{attribute}`")),
        None => Ok(()),
    }
}
