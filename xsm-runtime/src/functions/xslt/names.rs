//! Names and keywords that are computed at run time, and what stands for a missing argument.

use foldhash::HashMap;

use super::node_of;
use crate::functions::constructors::{checked_attribute_name, resolve};
use crate::functions::selection::locate;
use crate::scan::dtd::EntityValue;
use crate::value::{Atomic, Item, NodeKind, QName, Sequence, Text, is_space};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::{Error, Result};

/// The name that is passed for a parameter that is not given. No stylesheet can spell its namespace.
#[must_use]
pub fn absent() -> QName {
    QName::new("\0", "", "absent")
}

/// Whether a value is just that name.
#[inline]
pub fn is_absent(value: &Sequence) -> Result<bool> {
    Ok(matches!(value.stored(), [Item::Atomic(Atomic::QName(name))] if name.namespace == "\0"))
}

/// `codes` are for a name that is not valid, an unbound prefix, and a reserved namespace.
fn computed(
    name: &str,
    namespace: &Sequence,
    bindings: &Sequence,
    is_element: bool,
    codes: [&'static str; 3],
) -> Result<QName> {
    let invalid = || Error::dynamic(codes[0], "not a valid name").with_value(name);
    let (prefix, local) = QName::split(name.trim_matches(is_space)).ok_or_else(invalid)?;
    if namespace.is_empty() {
        return resolve(&name.into(), bindings, is_element)
            .map_err(|error| error.with_code(codes[1]));
    }
    let namespace = namespace.as_str()?;
    let prefix = match (namespace, prefix) {
        (XMLNS_NAMESPACE, _) => {
            return Err(
                Error::dynamic(codes[2], "this namespace is reserved").with_value(namespace)
            );
        }
        ("", _) => "",
        (XML_NAMESPACE, _) => "xml",
        (_, "xml" | "xmlns") => "ns0",
        _ => prefix,
    };
    Ok(QName::new(namespace, prefix, local))
}

/// The name of `xsl:element`. Without a namespace, the bindings resolve its prefix.
pub fn element_name(name: &str, namespace: &Sequence, bindings: &Sequence) -> Result<Sequence> {
    computed(
        name,
        namespace,
        bindings,
        true,
        ["XTDE0820", "XTDE0830", "XTDE0835"],
    )
    .map(Sequence::from)
}

/// The name of `xsl:attribute`.
pub fn attribute_name(name: &str, namespace: &Sequence, bindings: &Sequence) -> Result<Sequence> {
    let name = computed(
        name,
        namespace,
        bindings,
        false,
        ["XTDE0850", "XTDE0860", "XTDE0865"],
    )?;
    Ok(checked_attribute_name(name)
        .map_err(|error| error.with_code("XTDE0855"))?
        .into())
}

/// The `Q{uri}local` form of a name in a string. One that is not valid is the error `code`.
pub fn expanded(name: &str, code: &str, bindings: &Sequence, uses_default: bool) -> Result<Text> {
    let name = resolve(&name.into(), bindings, uses_default)
        .map_err(|error| error.with_code(code.to_owned()))?;
    Ok(format!("Q{{{}}}{}", name.namespace, name.local).into())
}

/// The value of an attribute, which must be among some keywords with spaces between them.
pub fn keyword(value: &str, allowed: &str) -> Result<Text> {
    let value = value.trim_matches(is_space);
    match allowed.split(' ').any(|it| it == value) {
        true => Ok(value.into()),
        false => {
            Err(Error::dynamic("XTDE0030", format!("expected one of: {allowed}")).with_value(value))
        }
    }
}

/// For each local name, its namespaces with their numbers.
struct Names(HashMap<Text, Vec<(Text, i64)>>);

/// A table that numbers some names from 1.
pub fn name_table(names: &Sequence) -> Result<Sequence> {
    let mut table = HashMap::<_, Vec<_>>::default();
    for (name, number) in names.iter().zip(1..) {
        let name = name.as_atomic()?.as_qname().cloned().unwrap_or_default();
        table
            .entry(name.local)
            .or_default()
            .push((name.namespace, number));
    }
    Ok(Item::opaque(Names(table)).into())
}

/// The number of a node's name in such a table, or 0.
#[inline]
pub fn name_number(node: &Sequence, table: &Sequence) -> Result<i64> {
    let table = &table.as_opaque::<Names>()?.0;
    let number = |name: &QName| {
        Some(
            table
                .get(&name.local)?
                .iter()
                .find(|it| it.0 == name.namespace)?
                .1,
        )
    };
    Ok(node_of(node)?.name().and_then(number).unwrap_or(0))
}

/// The same text for nodes of one kind and name, which is what `xsl:number` counts by default.
pub fn kind_and_name(node: &Sequence) -> Result<Text> {
    let node = node_of(node)?;
    let namespace = node.name().map_or("", |name| &name.namespace);
    Ok(format!("{} {} {namespace}", node.kind(), node.local_name()).into())
}

/// `fn:unparsed-entity-uri`, or with `is_public`, `fn:unparsed-entity-public-id`.
pub fn unparsed_entity(name: &str, node: &Sequence, is_public: bool) -> Result<Text> {
    let root = node_of(node).ok().map(|node| node.root());
    let root = root
        .filter(|it| it.kind() == NodeKind::Document)
        .ok_or_else(|| {
            let code = if is_public { "XTDE1380" } else { "XTDE1370" };
            Error::dynamic(code, "only a node in a document has entities")
        })?;
    let Some(dtd) = root.extras().and_then(|it| it.dtd.as_deref()) else {
        return Ok(Text::default());
    };
    Ok(match dtd.entity(name) {
        Some(EntityValue::Unparsed { .. }) if is_public => {
            dtd.public_id(name).unwrap_or_default().into()
        }
        Some(EntityValue::Unparsed { address, .. }) => locate(
            &address.as_str().into(),
            root.source_uri().map_or("", Text::as_str),
        )?
        .as_str()?
        .into(),
        _ => Text::default(),
    })
}
