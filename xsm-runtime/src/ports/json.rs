//! Items as JSON.
//!
//! The `json` method follows Serialization 3.1 section 9. The `lines` method is more forgiving:
//! several items become an array, and attributes, text and infinite numbers become plain strings.

use foldhash::HashSet;

use super::{Method, Serialization, escape, serialize};
use crate::ports::Field;
use crate::value::{Atomic, Item, Map, Node, NodeKind, Sequence, with_stack};
use crate::{Error, Result};

/// Deeper levels are indented no further, so that output stays linear in size.
pub(super) const DEEPEST_INDENT: usize = 100;

/// Starts a line at a level of indentation.
pub(super) fn indent(level: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + 2 * level.min(DEEPEST_INDENT), b' ');
}

pub(super) struct Json<'a> {
    options: &'a Serialization,
    node_options: &'a Serialization,
    is_strict: bool,
}

impl<'a> Json<'a> {
    pub fn new(options: &'a Serialization, node_options: &'a Serialization) -> Self {
        Self {
            options,
            node_options,
            is_strict: options.method == Method::Json,
        }
    }

    pub fn new_line(&self, level: usize, out: &mut Vec<u8>) {
        if self.options.indent {
            indent(level, out);
        }
    }

    pub fn item(&self, item: &Item, level: usize, out: &mut Vec<u8>) -> Result<()> {
        match item {
            Item::Atomic(value) => self.atomic(value, out),
            Item::Node(node) => self.node(node, out),
            Item::Map(map) => self.map(map, level, out),
            Item::Array(array) => self.list(b"[]", array.members(), level, out, |member, out| {
                self.value(member, level + 1, out)
            }),
            Item::Opaque(_) if !self.is_strict => Err(Error::dynamic(
                "SENR0001",
                "only the adaptive method can write a function",
            )),
            Item::Opaque(_) => Err(Error::dynamic(
                "SERE0021",
                "this item cannot be written as JSON",
            )),
        }
    }

    pub fn value(&self, value: &Sequence, level: usize, out: &mut Vec<u8>) -> Result<()> {
        match value.len() {
            0 => {
                out.extend_from_slice(b"null");
                Ok(())
            }
            1 => value.try_for_each(|item| self.item(item, level, out)),
            count if self.is_strict => {
                let message =
                    format!("a JSON value is one item, but here are {count}; put them in an array");
                Err(Error::dynamic("SERE0023", message))
            }
            _ => self.list(b"[]", value.iter(), level, out, |item, out| {
                self.item(&item, level + 1, out)
            }),
        }
    }

    fn list<T>(
        &self,
        brackets: &[u8; 2],
        entries: impl IntoIterator<Item = T> + Send,
        level: usize,
        out: &mut Vec<u8>,
        mut write: impl FnMut(T, &mut Vec<u8>) -> Result<()> + Send,
    ) -> Result<()> {
        out.push(brackets[0]);
        let start = out.len();
        with_stack(|| {
            entries.into_iter().try_for_each(|entry| {
                if out.len() > start {
                    out.push(b',');
                }
                self.new_line(level + 1, out);
                write(entry, out)
            })
        })?;
        if out.len() > start {
            self.new_line(level, out);
        }
        out.push(brackets[1]);
        Ok(())
    }

    fn map(&self, map: &Map, level: usize, out: &mut Vec<u8>) -> Result<()> {
        // Keys that are all strings differ as strings.
        if !self.options.allows_duplicate_names && map.iter().any(|(key, _)| key.as_str().is_none())
        {
            let mut names = HashSet::default();
            if let Some((key, _)) = map.iter().find(|(key, _)| !names.insert(key.text())) {
                let message = "two keys of a map have the same name in JSON";
                return Err(Error::dynamic("SERE0022", message).with_value(key.text()));
            }
        }
        self.list(b"{}", map.iter(), level, out, |(key, value), out| {
            self.key(&key.text(), out);
            self.value(value, level + 1, out)
        })
    }

    /// Writes the map of these distinct keys and values.
    pub fn record(
        &self,
        keys: &[&str],
        values: &[Field<'_>],
        level: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.list(
            b"{}",
            keys.iter().zip(values),
            level,
            out,
            |(key, &value), out| {
                self.key(key, out);
                match value {
                    Field::Text(text) | Field::Untyped(text) => self.string(text, out),
                    Field::Items(items) => self.value(items, level + 1, out)?,
                    other => self.value(&other.sequence(), level + 1, out)?,
                }
                Ok(())
            },
        )
    }

    pub fn key(&self, key: &str, out: &mut Vec<u8>) {
        self.string(key, out);
        out.extend_from_slice(if self.options.indent { b": " } else { b":" });
    }

    fn atomic(&self, value: &Atomic, out: &mut Vec<u8>) -> Result<()> {
        if let Some(text) = value.as_str() {
            self.string(text, out);
            return Ok(());
        }
        let text = value.text();
        let is_finite = || value.as_double().is_none_or(f64::is_finite);
        if matches!(value, Atomic::Boolean(_)) || (value.is_numeric() && is_finite()) {
            out.extend_from_slice(text.as_bytes());
        } else if value.is_numeric() && self.is_strict {
            return Err(Error::dynamic("SERE0020", "JSON has no such number").with_value(text));
        } else {
            self.string(&text, out);
        }
        Ok(())
    }

    fn node(&self, node: &Node, out: &mut Vec<u8>) -> Result<()> {
        match node.kind() {
            NodeKind::Attribute | NodeKind::Namespace if self.is_strict => {
                let message = "the json method cannot write an attribute or namespace node; use string() on it";
                return Err(Error::dynamic("SENR0001", message).with_value(node.local_name()));
            }
            NodeKind::Attribute | NodeKind::Namespace | NodeKind::Text if !self.is_strict => {
                self.string(node.string_value(), out);
            }
            _ => self.string(&serialize(&node.clone().into(), self.node_options)?, out),
        }
        Ok(())
    }

    fn string(&self, text: &str, out: &mut Vec<u8>) {
        out.push(b'"');
        self.characters(text.as_bytes(), out);
        out.push(b'"');
    }

    /// Writes the inside of a string.
    pub fn characters(&self, text: &[u8], out: &mut Vec<u8>) {
        if !self.options.changes_characters() {
            return self.escape(text, out);
        }
        let text = String::from_utf8_lossy(text);
        self.options.write_mapped(&text, out, |run, out| {
            for character in run.chars() {
                if character.is_ascii() || self.options.encoding.is_none() {
                    self.escape(character.encode_utf8(&mut [0; 4]).as_bytes(), out);
                } else {
                    character
                        .encode_utf16(&mut [0; 2])
                        .iter()
                        .for_each(|&unit| write_unit(unit, out));
                }
            }
        });
    }

    fn escape(&self, text: &[u8], out: &mut Vec<u8>) {
        let solidus = if self.is_strict { b'/' } else { b'"' };
        let specials = escape::Specials {
            controls: true,
            others: [b'"', b'\\', solidus, 0x7F, 0xC2],
        };
        escape::escape(out, text, specials, |out, rest| {
            match *rest {
                [byte @ (b'"' | b'\\' | b'/'), ..] => out.extend_from_slice(&[b'\\', byte]),
                [b'\n', ..] => out.extend_from_slice(b"\\n"),
                [b'\r', ..] => out.extend_from_slice(b"\\r"),
                [b'\t', ..] => out.extend_from_slice(b"\\t"),
                [control @ ..=0x7F, ..] => write_unit(control.into(), out),
                [_, control @ ..=0x9F, ..] => {
                    write_unit(control.into(), out);
                    return 2;
                }
                _ => out.push(rest[0]),
            }
            1
        });
    }
}

fn write_unit(unit: u16, out: &mut Vec<u8>) {
    escape::append(out, format_args!("\\u{unit:04X}"));
}
