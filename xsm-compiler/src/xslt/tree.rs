//! The elements of a stylesheet, and the readers of their attributes.

use std::sync::Arc;

use xsm_runtime::value::{QName, is_ncname};
use xsm_runtime::xml::XML_NAMESPACE;

use super::Result;
use crate::modules::resolved;
use crate::{QueryError, Span};

pub(crate) const XSL: &str = "http://www.w3.org/1999/XSL/Transform";

/// What an element takes from those around it, unless it says otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    /// Each prefix once, with its URI. `xml` is left out.
    pub namespaces: Arc<Vec<(String, String)>>,
    pub version: f64,
    pub base_uri: Option<String>,
    /// Of names in XPath.
    pub default_namespace: String,
    /// Unless it is by codepoint.
    pub collation: Option<String>,
    /// `None` is the unnamed mode.
    pub default_mode: Option<QName>,
    pub expands_text: bool,
    pub preserves_space: bool,
    /// The namespaces that literal result elements do not copy.
    pub excluded: Vec<String>,
    pub extensions: Vec<String>,
}

impl Settings {
    pub fn is_backwards_compatible(&self) -> bool {
        self.version < 2.0
    }

    pub fn is_forwards_compatible(&self) -> bool {
        self.version > 3.0
    }

    pub fn namespace_of(&self, prefix: &str) -> Option<&str> {
        match prefix {
            "xml" => Some(XML_NAMESPACE),
            _ => Some(&self.namespaces.iter().find(|it| it.0 == prefix)?.1),
        }
    }

    /// `address` resolved against the base URI, where that is possible.
    pub fn absolute(&self, address: &str) -> String {
        resolved(address, self.base_uri.as_deref())
    }

    /// A name such as `a`, `p:a` or `Q{uri}a`. Without a prefix it is in no namespace.
    pub fn name(&self, text: &str, span: Span) -> Result<QName> {
        let text = text.trim_ascii();
        if let Some((uri, local)) = text.strip_prefix("Q{").and_then(|it| it.split_once('}'))
            && is_ncname(local)
            && !uri.contains('{')
        {
            return Ok(QName::new(uri.trim_ascii(), "", local));
        }
        let invalid = || QueryError::new("XTSE0020", span, format!("`{text}` is not a name"));
        let (prefix, local) = QName::split(text).ok_or_else(invalid)?;
        let unbound = || {
            QueryError::new(
                "XTSE0280",
                span,
                format!("the prefix `{prefix}` is not declared"),
            )
        };
        let namespace = if prefix.is_empty() {
            ""
        } else {
            self.namespace_of(prefix).ok_or_else(unbound)?
        };
        Ok(QName::new(namespace, prefix, local))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub name: QName,
    pub value: String,
    /// Of its value as written.
    pub span: Span,
}

impl Attribute {
    pub fn invalid(&self, expected: &str) -> QueryError {
        let message = format!("`{}` must be {expected}, not {:?}", self.name, self.value);
        QueryError::new("XTSE0020", self.span, message)
    }

    pub fn flag(&self) -> Result<bool> {
        match self.value.trim_ascii() {
            "yes" | "true" | "1" => Ok(true),
            "no" | "false" | "0" => Ok(false),
            _ => Err(self.invalid("yes or no")),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.value.split_ascii_whitespace()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Child {
    Element(Element),
    Text(String, Span),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Element {
    pub name: QName,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Child>,
    /// Of its name in the start tag.
    pub span: Span,
    /// Until it has been prepared, only the namespaces and the file's base URI are set.
    pub settings: Arc<Settings>,
}

impl Child {
    /// The element, if this is the one of XSLT with that name.
    pub fn named(&self, local: &str) -> Option<&Element> {
        match self {
            Self::Element(element) if element.is(local) => Some(element),
            _ => None,
        }
    }
}

impl Element {
    pub fn is_xsl(&self) -> bool {
        self.name.namespace == XSL
    }

    pub fn is(&self, local: &str) -> bool {
        self.name.local == local && self.is_xsl()
    }

    pub fn fault(&self, code: &str, message: impl Into<String>) -> QueryError {
        QueryError::new(code, self.span, message)
    }

    pub fn elements(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter_map(|child| match child {
            Child::Element(element) => Some(element),
            Child::Text(..) => None,
        })
    }

    /// Its children that are the XSLT element with this name.
    pub fn all<'a>(&'a self, local: &'a str) -> impl DoubleEndedIterator<Item = &'a Self> {
        self.children
            .iter()
            .filter_map(move |child| child.named(local))
    }

    /// Itself and all the elements within it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.elements().rev());
            Some(next)
        })
    }

    /// Its children, less the leading ones that are among these XSLT elements.
    pub fn content_after(&self, leading: &[&str]) -> &[Child] {
        let is_leading = |child: &&Child| leading.iter().any(|it| child.named(it).is_some());
        &self.children[self.children.iter().take_while(is_leading).count()..]
    }

    pub fn attribute_in(&self, namespace: &str, local: &str) -> Option<&Attribute> {
        (self.attributes.iter()).find(|it| it.name.local == local && it.name.namespace == namespace)
    }

    /// An attribute that XSLT defines. On any other element it is in the namespace of XSLT.
    pub fn attribute(&self, local: &str) -> Option<&Attribute> {
        self.attribute_in(if self.is_xsl() { "" } else { XSL }, local)
    }

    pub fn has(&self, local: &str) -> bool {
        self.attribute(local).is_some()
    }

    pub fn required(&self, local: &str) -> Result<&Attribute> {
        let missing = || {
            self.fault(
                "XTSE0010",
                format!("`{}` needs the attribute `{local}`", self.name),
            )
        };
        self.attribute(local).ok_or_else(missing)
    }

    pub fn flag(&self, local: &str) -> Result<Option<bool>> {
        self.attribute(local).map(Attribute::flag).transpose()
    }

    /// Whether an attribute that is off by default is on.
    pub fn is_set(&self, local: &str) -> Result<bool> {
        Ok(self.flag(local)? == Some(true))
    }

    pub fn keyword(&self, local: &str, allowed: &[&'static str]) -> Result<Option<&'static str>> {
        let find = |attribute: &Attribute| {
            let found = allowed
                .iter()
                .copied()
                .find(|it| *it == attribute.value.trim_ascii());
            found.ok_or_else(|| attribute.invalid(&format!("one of {}", allowed.join(", "))))
        };
        self.attribute(local).map(find).transpose()
    }

    /// The name in an attribute.
    pub fn name_in(&self, local: &str) -> Result<Option<QName>> {
        let attribute = self.attribute(local);
        attribute
            .map(|it| self.settings.name(&it.value, it.span))
            .transpose()
    }

    /// The names in an attribute, of which there are none if it is missing.
    pub fn names_in(&self, local: &str) -> Result<Vec<QName>> {
        let each = |it: &Attribute| {
            it.words()
                .map(|word| self.settings.name(word, it.span))
                .collect()
        };
        self.attribute(local).map_or(Ok(Vec::new()), each)
    }

    /// What its attribute `name` declares or refers to.
    pub fn own_name(&self) -> Result<QName> {
        let attribute = self.required("name")?;
        self.settings.name(&attribute.value, attribute.span)
    }

    pub(super) fn into_element_with_id(self, id: &str) -> Option<Self> {
        let has_id = |it: &&Self| {
            it.attributes
                .iter()
                .any(|it| it.name.local == "id" && it.value == id)
        };
        self.descendants().find(has_id).cloned()
    }
}
