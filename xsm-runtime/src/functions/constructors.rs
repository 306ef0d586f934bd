//! The constructors other than an element's, and computed names (XQuery 3.1 section 3.9.3).

use crate::ports::TreeBuilder;
use crate::value::{
    Array, Atomic, Item, Node, NodeKind, QName, Sequence, Text, is_ncname, is_space, with_stack,
};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::{Error, Result};

/// Atomic values as one string, with spaces between.
fn spaced(values: &Sequence) -> Result<Text> {
    if values.len() == 1 {
        return values.as_item()?.string_value();
    }
    let texts = values
        .iter()
        .map(|item| item.string_value())
        .collect::<Result<Vec<_>>>()?;
    Ok(texts.join(" ").into())
}

fn collapsed(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// A string or untyped value, without blanks around it.
fn lexical_name(name: &Sequence) -> Result<&str> {
    match name.as_atomic()? {
        Atomic::String(text, _) | Atomic::Untyped(text) => Ok(text.trim_matches(is_space)),
        _ => Err(name.mismatch("a name")),
    }
}

/// Whether a binding misuses the prefix or namespace of `xml` or `xmlns`.
fn is_reserved(prefix: &str, namespace: &str) -> bool {
    prefix == "xmlns"
        || namespace == XMLNS_NAMESPACE
        || (prefix == "xml") != (namespace == XML_NAMESPACE)
}

/// Resolves a computed name. The bindings are a prefix and a URI by turns, and later ones win.
pub(super) fn resolve(name: &Sequence, bindings: &Sequence, uses_default: bool) -> Result<QName> {
    if let Some(name) = name.as_atomic()?.as_qname() {
        return Ok(name.clone());
    }
    let text = lexical_name(name)?;
    let invalid = |message| Error::dynamic("XQDY0074", message).with_value(text);
    if let Some((namespace, local)) = text
        .strip_prefix("Q{")
        .and_then(|rest| rest.split_once('}'))
        && is_ncname(local)
        && !namespace.contains('{')
    {
        return Ok(QName::new(collapsed(namespace), "", local));
    }
    let (prefix, local) = QName::split(text).ok_or_else(|| invalid("not a valid name"))?;
    let bound = bindings.stored().chunks_exact(2).rev().find_map(|pair| {
        let [bound_prefix, uri] = [&pair[0], &pair[1]].map(|item| item.as_atomic().ok()?.as_str());
        uri.filter(|uri| bound_prefix == Some(prefix) && (prefix.is_empty() || !uri.is_empty()))
    });
    let namespace = match prefix {
        "" => bound.filter(|_| uses_default).unwrap_or(""),
        "xml" => XML_NAMESPACE,
        _ => bound.ok_or_else(|| invalid("the prefix of this name is not declared"))?,
    };
    Ok(QName::new(namespace, prefix, local))
}

/// The name of `element { name } { }`.
pub fn element_name(name: &Sequence, bindings: &Sequence) -> Result<Sequence> {
    let name = resolve(name, bindings, true)?;
    if is_reserved(&name.prefix, &name.namespace) {
        return Err(
            Error::dynamic("XQDY0096", "an element cannot have this reserved name")
                .with_value(name.to_string()),
        );
    }
    Ok(name.into())
}

/// The name of `attribute { name } { }`.
pub fn attribute_name(name: &Sequence, bindings: &Sequence) -> Result<Sequence> {
    Ok(checked_attribute_name(resolve(name, bindings, false)?)?.into())
}

pub(super) fn checked_attribute_name(mut name: QName) -> Result<QName> {
    if name.prefix.is_empty() && !name.namespace.is_empty() {
        name.prefix = Text::new_static(if name.namespace == XML_NAMESPACE {
            "xml"
        } else {
            "ns0"
        });
    }
    if is_reserved(&name.prefix, &name.namespace)
        || (name.namespace.is_empty() && name.local == "xmlns")
    {
        let message = "an attribute cannot have this reserved name";
        return Err(Error::dynamic("XQDY0044", message).with_value(name.to_string()));
    }
    Ok(name)
}

/// `attribute name { value }`
pub fn attribute(name: &Sequence, value: &Sequence) -> Result<Sequence> {
    let name = name
        .as_atomic()?
        .as_qname()
        .ok_or_else(|| name.mismatch("xs:QName"))?;
    let name = checked_attribute_name(name.clone())?;
    let mut value = spaced(value)?;
    if name.prefix == "xml" && name.local == "id" {
        value = collapsed(&value).into();
    }
    Ok(Node::leaf(NodeKind::Attribute, Some(&name), &value).into())
}

/// `text { value }`
pub fn text(value: &Sequence) -> Result<Sequence> {
    let text = spaced(value)?;
    Ok((!value.is_empty())
        .then(|| Node::leaf(NodeKind::Text, None, &text))
        .into())
}

/// `comment { value }`
pub fn comment(value: &Sequence) -> Result<Sequence> {
    let text = spaced(value)?;
    if text.contains("--") || text.ends_with('-') {
        return Err(
            Error::dynamic("XQDY0072", "a comment cannot contain -- or end in -").with_value(text),
        );
    }
    Ok(Node::leaf(NodeKind::Comment, None, &text).into())
}

/// `processing-instruction { target } { value }`
pub fn instruction(target: &Sequence, value: &Sequence) -> Result<Sequence> {
    let (target, text) = (lexical_name(target)?, spaced(value)?);
    if !is_ncname(target) {
        return Err(
            Error::dynamic("XQDY0041", "a target must be a name without a colon")
                .with_value(target),
        );
    }
    if target.eq_ignore_ascii_case("xml") {
        return Err(Error::dynamic("XQDY0064", "this target is reserved").with_value(target));
    }
    if text.contains("?>") {
        return Err(
            Error::dynamic("XQDY0026", "a processing instruction cannot contain ?>")
                .with_value(text),
        );
    }
    let name = QName::new("", "", target);
    Ok(Node::leaf(
        NodeKind::Instruction,
        Some(&name),
        text.trim_start_matches(is_space),
    )
    .into())
}

/// `namespace { prefix } { uri }`
pub fn namespace(prefix: &Sequence, uri: &Sequence) -> Result<Sequence> {
    let prefix = if prefix.is_empty() {
        ""
    } else {
        lexical_name(prefix)?
    };
    if !prefix.is_empty() && !is_ncname(prefix) {
        return Err(
            Error::dynamic("XQDY0074", "a prefix must be a name without a colon")
                .with_value(prefix),
        );
    }
    let uri = collapsed(uri.as_str()?);
    if uri.is_empty() || is_reserved(prefix, &uri) {
        let message = format!("the prefix {prefix:?} cannot be bound to this namespace");
        return Err(Error::dynamic("XQDY0101", message).with_value(uri));
    }
    let name = (!prefix.is_empty()).then(|| QName::new("", "", prefix));
    Ok(Node::leaf(NodeKind::Namespace, name.as_ref(), &uri).into())
}

/// `document { content }`
pub fn document(content: &Sequence) -> Result<Sequence> {
    TreeBuilder::document(content)
}

/// The content of a constructor under `declare copy-namespaces`, when that is not the default.
pub fn copy_namespaces(content: &Sequence, preserves: bool, inherits: bool) -> Result<Sequence> {
    let copy = |item: Item| match &item {
        Item::Node(node) if matches!(node.kind(), NodeKind::Element | NodeKind::Document) => {
            TreeBuilder::copy_with_modes(node, preserves, inherits)?
                .as_item()
                .cloned()
        }
        Item::Array(array) => {
            let members = array
                .members()
                .iter()
                .map(|member| copy_namespaces(member, preserves, inherits));
            Ok(Array::new(with_stack(|| members.collect::<Result<_>>())?).into())
        }
        _ => Ok(item),
    };
    content.iter().map(copy).collect()
}
