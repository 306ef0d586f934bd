//! Prefixes and expanded names.

use xsm_runtime::value::QName;
pub(super) use xsm_runtime::xml::{XML_NAMESPACE as XML, XMLNS_NAMESPACE as XMLNS};

use super::scope::Scoped;
use super::{Lowerer, Result};
use crate::core::Expr;
use crate::syntax::ast::{Name, Qualifier};
use crate::{QueryError, Span};

pub(super) const SCHEMA: &str = "http://www.w3.org/2001/XMLSchema";
pub(super) const FUNCTIONS: &str = "http://www.w3.org/2005/xpath-functions";
pub(super) const ERRORS: &str = "http://www.w3.org/2005/xqt-errors";
pub(super) const OUTPUT: &str = "http://www.w3.org/2010/xslt-xquery-serialization";
pub(super) const XQUERY: &str = "http://www.w3.org/2012/xquery";
const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// The namespaces of the built-in functions, by the prefix that their table uses.
const LIBRARIES: [(&str, &str); 5] = [
    ("fn", FUNCTIONS),
    ("math", "http://www.w3.org/2005/xpath-functions/math"),
    ("map", "http://www.w3.org/2005/xpath-functions/map"),
    ("array", "http://www.w3.org/2005/xpath-functions/array"),
    ("xsm", "urn:xsm:functions"),
];

pub(super) fn predeclared() -> Scoped<String, String> {
    let others = [
        ("xml", XML),
        ("xs", SCHEMA),
        ("xsi", SCHEMA_INSTANCE),
        ("local", "http://www.w3.org/2005/xquery-local-functions"),
        ("err", ERRORS),
        ("output", OUTPUT),
        ("rust", super::rust::NAMESPACE),
    ];
    let mut namespaces = Scoped::default();
    for (prefix, uri) in LIBRARIES.into_iter().chain(others) {
        namespaces.push(prefix.to_owned(), uri.to_owned());
    }
    namespaces
}

/// The name as the table of built-ins would have it.
pub(super) fn library_name(name: &QName) -> Option<String> {
    let (prefix, _) = LIBRARIES.iter().find(|(_, uri)| name.namespace == *uri)?;
    Some(format!("{prefix}:{}", name.local))
}

/// The name of a standard function or type, from `prefix:local` as the tables have it.
pub(super) fn standard_name(prefixed: &str) -> Option<QName> {
    let (prefix, local) = prefixed.split_once(':')?;
    let mut known = LIBRARIES.into_iter().chain([("xs", SCHEMA)]);
    Some(QName::new(
        known.find(|it| it.0 == prefix)?.1,
        prefix,
        local,
    ))
}

/// Whether queries may not put functions and annotations in this namespace.
pub(super) fn is_reserved(namespace: &str) -> bool {
    [XML, SCHEMA, SCHEMA_INSTANCE, XQUERY].contains(&namespace)
        || LIBRARIES.iter().any(|(_, uri)| *uri == namespace)
}

/// Advice that names the known name most like a wrong one, if any is close.
pub(crate) fn suggestion(wrong: &str, known: impl IntoIterator<Item = String>) -> Option<String> {
    const LONGEST_COMPARED: usize = 100;
    let most_edits = wrong.len().div_ceil(3).min(3);
    let wrong = wrong.to_lowercase();
    let comparable = known.into_iter().filter(|name| {
        name.len() <= LONGEST_COMPARED && name.len().abs_diff(wrong.len()) <= most_edits
    });
    let (edits, name) = comparable
        .map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name))
        .min()?;
    (edits <= most_edits).then(|| format!("did you mean `{name}`?"))
}

impl Lowerer<'_> {
    pub(super) fn namespace_of(&self, prefix: &str, span: Span) -> Result<&str> {
        let uri = self
            .module
            .namespaces
            .get(&prefix.to_owned())
            .filter(|uri| !uri.is_empty());
        uri.map(String::as_str).ok_or_else(|| {
            QueryError::new(
                "XPST0081",
                span,
                format!("the prefix `{prefix}` is not declared"),
            )
            .with_help(format!(
                "add `declare namespace {prefix} = \"URI\";` before the query"
            ))
        })
    }

    pub(super) fn expand(&self, name: &Name, default: &str) -> Result<QName> {
        let (namespace, prefix) = match &name.qualifier {
            Qualifier::None => (default, ""),
            Qualifier::Prefix(prefix) => (self.namespace_of(prefix, name.span)?, prefix.as_str()),
            Qualifier::Uri(uri) => (uri.as_str(), ""),
        };
        Ok(QName::new(namespace, prefix, name.local.as_str()))
    }

    /// The name of a variable or an attribute.
    pub(super) fn plain_name(&self, name: &Name) -> Result<QName> {
        self.expand(name, "")
    }

    /// The name of an element or a type.
    pub(super) fn element_name(&self, name: &Name) -> Result<QName> {
        self.expand(name, self.default_element_namespace())
    }

    pub(super) fn function_name(&self, name: &Name) -> Result<QName> {
        self.expand(
            name,
            self.module
                .settings
                .function_namespace
                .as_deref()
                .unwrap_or(FUNCTIONS),
        )
    }

    pub(super) fn default_element_namespace(&self) -> &str {
        self.module
            .namespaces
            .get(&String::new())
            .map_or("", String::as_str)
    }

    /// Prefixes and URIs by turns, for a name that is resolved at run time.
    pub(super) fn bindings(&self, span: Span) -> Expr {
        let bound = self
            .module
            .namespaces
            .since(0)
            .into_iter()
            .filter(|(_, uri)| !uri.is_empty());
        let texts = bound.flat_map(|(prefix, uri)| [prefix, uri]);
        Expr::sequence(texts.map(|text| Expr::string(text, span)), span)
    }
}
