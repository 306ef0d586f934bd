//! The declarations of the prolog that only set the static context.

use std::collections::{BTreeMap, HashSet};

use xsm_runtime::ports::Serialization;
use xsm_runtime::value::{QName, is_space};

use super::names::{OUTPUT, XML, XMLNS, XQUERY};
use super::{Lowerer, Result, unsupported};
use crate::modules::check_prefix;
use crate::modules::resolved;
use crate::syntax::ast::{Declaration, DeclarationKind, Module, ModuleKind, Name, Uri};
use crate::{QueryError, Span};

#[derive(Default)]
pub(super) struct Settings {
    pub(super) preserves_boundary_space: bool,
    pub(super) empty_greatest: bool,
    /// `preserve` and `inherit`, unless both hold.
    pub(super) copy_modes: Option<(bool, bool)>,
    pub(super) base_uri: Option<String>,
    /// The default collation, unless it is by codepoint.
    pub(super) collation: Option<String>,
    pub(super) function_namespace: Option<String>,
    /// The declared properties, by `Q{uri}local`, and by `""` for the default format.
    pub(super) decimal_formats: BTreeMap<String, Vec<(String, String)>>,
}

/// What a declaration sets, if a query may set that only once, and the error otherwise.
fn single_setting(kind: &DeclarationKind) -> Option<(String, &'static str)> {
    let (what, code) = match kind {
        DeclarationKind::BoundarySpace { .. } => ("boundary-space", "XQST0068"),
        DeclarationKind::DefaultCollation(_) => ("the default collation", "XQST0038"),
        DeclarationKind::BaseUri(_) => ("the base URI", "XQST0032"),
        DeclarationKind::Construction { .. } => ("construction", "XQST0067"),
        DeclarationKind::Ordering { .. } => ("ordering", "XQST0065"),
        DeclarationKind::EmptyOrder { .. } => ("the default order", "XQST0069"),
        DeclarationKind::CopyNamespaces { .. } => ("copy-namespaces", "XQST0055"),
        DeclarationKind::DefaultElementNamespace(_) => {
            ("the default element namespace", "XQST0066")
        }
        DeclarationKind::DefaultFunctionNamespace(_) => {
            ("the default function namespace", "XQST0066")
        }
        DeclarationKind::ContextItem { .. } => ("the context item", "XQST0099"),
        DeclarationKind::Namespace { prefix, .. }
        | DeclarationKind::ImportModule {
            prefix: Some(prefix),
            ..
        } => {
            return Some((format!("the prefix `{prefix}`"), "XQST0033"));
        }
        _ => return None,
    };
    Some((what.to_owned(), code))
}

pub(super) fn declared_twice(code: &str, what: &str, span: Span) -> QueryError {
    QueryError::new(code, span, format!("{what} is declared twice"))
}

fn unreserved(uri: &Uri) -> Result<String> {
    if uri.text == XML || uri.text == XMLNS {
        return Err(QueryError::new(
            "XQST0070",
            uri.span,
            "this namespace is reserved",
        ));
    }
    Ok(uri.text.clone())
}

impl Lowerer<'_> {
    pub(super) fn read_settings(&mut self, module: &Module) -> Result<()> {
        let (prolog, mut seen) = (&module.prolog, HashSet::new());
        if let ModuleKind::Library(prefix, uri) = &module.kind {
            self.bind_prefix(prefix, uri, uri.span)?;
            seen.insert(format!("the prefix `{prefix}`"));
        }
        // A module that imports the other files of its namespace may name its own prefix again.
        let is_own_import = |declaration: &&Declaration| match (&declaration.kind, &module.kind) {
            (
                DeclarationKind::ImportModule { prefix, uri, .. },
                ModuleKind::Library(own, target),
            ) => prefix.as_ref() == Some(own) && uri.text == target.text,
            _ => false,
        };
        for declaration in prolog.iter().filter(|it| !is_own_import(it)) {
            if let Some((what, code)) = single_setting(&declaration.kind)
                && let Some(what) = seen.replace(what)
            {
                return Err(declared_twice(code, &what, declaration.span));
            }
            self.read_setting(declaration)?;
        }
        // These use the prefixes and the base URI, which may be declared after them.
        for declaration in prolog {
            match &declaration.kind {
                DeclarationKind::DefaultCollation(uri) => {
                    self.module.settings.collation =
                        self.collation(&uri.text, "XQST0038", uri.span)?
                }
                DeclarationKind::DecimalFormat { name, properties } => {
                    self.decimal_format(name.as_ref(), properties, declaration.span)?;
                }
                DeclarationKind::Option { name, value } => {
                    self.option(name, value, declaration.span)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_setting(&mut self, declaration: &Declaration) -> Result<()> {
        let span = declaration.span;
        match &declaration.kind {
            DeclarationKind::BoundarySpace { preserve } => {
                self.module.settings.preserves_boundary_space = *preserve
            }
            DeclarationKind::EmptyOrder { greatest } => {
                self.module.settings.empty_greatest = *greatest
            }
            &DeclarationKind::CopyNamespaces { preserve, inherit } => {
                self.module.settings.copy_modes =
                    (!preserve || !inherit).then_some((preserve, inherit));
            }
            DeclarationKind::BaseUri(uri) => {
                self.module.settings.base_uri = Some(self.absolute(&uri.text))
            }
            DeclarationKind::Namespace { prefix, uri }
            | DeclarationKind::ImportModule {
                prefix: Some(prefix),
                uri,
                ..
            } => self.bind_prefix(prefix, uri, span)?,
            DeclarationKind::DefaultElementNamespace(uri) => {
                self.module.namespaces.push(String::new(), unreserved(uri)?)
            }
            DeclarationKind::DefaultFunctionNamespace(uri) => {
                self.module.settings.function_namespace = Some(unreserved(uri)?)
            }
            DeclarationKind::ImportSchema { .. } => {
                return Err(unsupported(span, "schema imports"));
            }
            _ => {}
        }
        Ok(())
    }

    fn bind_prefix(&mut self, prefix: &str, uri: &Uri, span: Span) -> Result<()> {
        check_prefix(prefix, span)?;
        self.module
            .namespaces
            .push(prefix.to_owned(), unreserved(uri)?);
        Ok(())
    }

    /// `uri` resolved against the static base URI, where that is possible.
    pub(super) fn absolute(&self, uri: &str) -> String {
        resolved(uri, self.module.settings.base_uri.as_deref())
    }

    /// The `Q{uri}local` form of a name in a string.
    pub(super) fn expand_text(&self, text: &str, default: &str, span: Span) -> Result<String> {
        Ok(match QName::split(text) {
            Some(("", local)) => format!("Q{{{default}}}{local}"),
            Some((prefix, local)) => format!("Q{{{}}}{local}", self.namespace_of(prefix, span)?),
            None => text.to_owned(),
        })
    }

    fn option(&mut self, name: &Name, value: &str, span: Span) -> Result<()> {
        if self.expand(name, XQUERY)?.namespace != OUTPUT {
            return Ok(());
        }
        if self.module.target.is_some() {
            let message = "a library module cannot set an output option";
            return Err(QueryError::new("XQST0108", span, message));
        }
        if self
            .core
            .query
            .serialization
            .iter()
            .any(|(known, _)| *known == name.local)
        {
            return Err(declared_twice("XQST0110", &format!("`{name}`"), name.span));
        }
        let value = if matches!(
            name.local.as_str(),
            "cdata-section-elements" | "suppress-indentation"
        ) {
            let names = value
                .split_ascii_whitespace()
                .map(|text| self.expand_text(text, self.default_element_namespace(), span));
            names.collect::<Result<Vec<_>>>()?.join(" ")
        } else {
            value.to_owned()
        };
        // The runtime that the macro builds for itself has no tables for these.
        let normalizes = name.local == "normalization-form"
            && ["NFC", "NFD", "NFKC", "NFKD"].contains(&value.trim_matches(is_space));
        if !normalizes {
            Serialization::default()
                .set(&name.local, &value)
                .map_err(|error| static_error(&error, span))?;
        }
        self.core
            .query
            .serialization
            .push((name.local.clone(), value));
        Ok(())
    }
}

/// An error of the runtime that was found while compiling.
pub(super) fn static_error(error: &xsm_runtime::Error, span: Span) -> QueryError {
    let message = match error.value() {
        Some(value) => format!("{}: {value:?}", error.message()),
        None => error.message().to_owned(),
    };
    QueryError::new(error.code().unwrap_or("XPDY0130"), span, message)
}
