//! Element constructors whose tags are known at compile time.

use std::fmt::Write;

use xsm_runtime::ports::escaped_attribute;
use xsm_runtime::value::QName;

use super::{Element, ElementName, Expr};

/// The tags of an element that is in no namespace and declares none.
pub struct PlainTags<'a> {
    /// With the leading attributes that are constant.
    pub start: String,
    /// The attributes that are not in `start`.
    pub attributes: &'a [(QName, Expr)],
    /// The end tag.
    pub end: String,
}

impl Element {
    /// Its tags as text, if a writer can take them so.
    pub fn plain_tags(&self) -> Option<PlainTags<'_>> {
        let ElementName::Fixed(name) = &self.name else {
            return None;
        };
        if !name.namespace.is_empty() || self.namespaces.iter().any(|(_, uri)| !uri.is_empty()) {
            return None;
        }
        let (mut start, end) = (format!("<{}", name.local), format!("</{}>", name.local));
        let mut attributes = self.attributes.as_slice();
        while let [(name, value), rest @ ..] = attributes
            && let Some(value) = value.as_str().filter(|_| name.namespace.is_empty())
        {
            _ = write!(start, " {name}=\"{}\"", escaped_attribute(value));
            attributes = rest;
        }
        start.push('>');
        Some(PlainTags {
            start,
            attributes,
            end,
        })
    }
}
