//! Items much as a query would write them: Serialization 3.1 section 10.

use super::{Serialization, escape, not_content, serialize};
use crate::Result;
use crate::value::{Atomic, Function, Item, Node, NodeKind, Sequence, with_stack};

pub(super) fn write(item: &Item, node_options: &Serialization, out: &mut Vec<u8>) -> Result<()> {
    match item {
        Item::Atomic(value) => atomic(value, out),
        Item::Node(held) => node(held, node_options, out)?,
        Item::Map(map) => list("map{", map.iter(), b'}', out, |(key, value), out| {
            atomic(key, out);
            out.push(b':');
            sequence(value, node_options, out)
        })?,
        Item::Array(array) => list("[", array.members(), b']', out, |member, out| {
            sequence(member, node_options, out)
        })?,
        Item::Opaque(_) => {
            let function: &Function = item.downcast().ok_or_else(|| not_content(item))?;
            escape::append(out, format_args!("{function}"));
        }
    }
    Ok(())
}

pub(super) fn sequence(
    items: &Sequence,
    node_options: &Serialization,
    out: &mut Vec<u8>,
) -> Result<()> {
    match items.len() {
        1 => items.try_for_each(|item| write(item, node_options, out)),
        _ => list("(", items.iter(), b')', out, |item, out| {
            write(&item, node_options, out)
        }),
    }
}

fn list<T: Send>(
    opening: &str,
    entries: impl IntoIterator<Item = T>,
    closing: u8,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>) -> Result<()> + Send,
) -> Result<()> {
    out.extend_from_slice(opening.as_bytes());
    for (index, entry) in entries.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        with_stack(|| write(entry, out))?;
    }
    out.push(closing);
    Ok(())
}

fn node(node: &Node, options: &Serialization, out: &mut Vec<u8>) -> Result<()> {
    match (node.kind(), node.name()) {
        (NodeKind::Attribute, Some(name)) => escape::append(out, format_args!("{name}")),
        (NodeKind::Namespace, Some(name)) => escape::append(out, format_args!("xmlns:{name}")),
        (NodeKind::Namespace, None) => out.extend_from_slice(b"xmlns"),
        _ => {
            out.extend_from_slice(serialize(&node.clone().into(), options)?.as_bytes());
            return Ok(());
        }
    }
    out.extend_from_slice(b"=\"");
    escape::attribute(out, node.string_value().as_bytes());
    out.push(b'"');
    Ok(())
}

fn atomic(value: &Atomic, out: &mut Vec<u8>) {
    match value {
        Atomic::String(text, _) | Atomic::Untyped(text) | Atomic::AnyUri(text) => {
            out.push(b'"');
            escape::doubling_quotes(out, text.as_bytes());
            out.push(b'"');
        }
        Atomic::Boolean(truth) => escape::append(out, format_args!("{truth}()")),
        Atomic::Double(number) if number.is_finite() => {
            let text = format!("{number:e}");
            let exponent = if text.contains('.') { "e" } else { ".0e" };
            out.extend_from_slice(text.replace('e', exponent).as_bytes());
        }
        Atomic::Integer(..) | Atomic::Decimal(_) | Atomic::Double(_) => {
            out.extend_from_slice(value.text().as_bytes())
        }
        Atomic::QName(name) => {
            escape::append(out, format_args!("Q{{{}}}{}", name.namespace, name.local))
        }
        _ => escape::append(
            out,
            format_args!("{}(\"{value}\")", value.atomic_type().primitive()),
        ),
    }
}
