//! What is done to a tree before it has a meaning: settings are inherited, static expressions are
//! evaluated, and blank text is stripped (XSLT 3.0, 3.13 and 4.3).

use std::sync::Arc;

use xsm_runtime::functions::Context;
use xsm_runtime::functions::deep_equal::deep_equal;
use xsm_runtime::value::{Atomic, QName, Sequence};
use xsm_runtime::xml::XML_NAMESPACE;

use super::{Attribute, Child, Element, Loader, Result, Settings, XSL, grammar};
use crate::core::{UNICODE_COLLATION, lower_static};
use crate::syntax::with_stack;
use crate::{CompileOptions, QueryError};

const COLLATIONS: &str = "http://www.w3.org/2005/xpath-functions/collation/";

/// A simplified stylesheet, which is one literal result element, as an ordinary one.
pub(super) fn in_full_form(root: Element) -> Result<Element> {
    if root.is("stylesheet") || root.is("transform") {
        return Ok(root);
    }
    if root.is("package") {
        return Err(root.fault("XSM0001", "packages are not supported"));
    }
    if root.is_xsl() {
        return Err(root.fault(
            "XTSE0010",
            format!("a stylesheet cannot start with `{}`", root.name),
        ));
    }
    let Some(version) = root.attribute("version") else {
        return Err(root
            .fault("XTSE0150", "this file is not a stylesheet")
            .with_help(format!(
                "a stylesheet starts with <xsl:stylesheet version=\"3.0\" xmlns:xsl=\"{XSL}\">"
            )));
    };
    let around = |child: Element, local: &str, name: &str, value: String| Element {
        name: QName::new(XSL, "xsl", local),
        attributes: vec![Attribute {
            name: QName::new("", "", name),
            value,
            span: child.span,
        }],
        span: child.span,
        settings: child.settings.clone(),
        children: vec![Child::Element(child)],
    };
    let version = version.value.clone();
    Ok(around(
        around(root, "template", "match", "/".to_owned()),
        "stylesheet",
        "version",
        version,
    ))
}

/// The namespaces that `exclude-result-prefixes` or `extension-element-prefixes` names.
fn namespaces_named(
    attribute: &Attribute,
    settings: &Settings,
    codes: [&str; 2],
) -> Result<Vec<String>> {
    if attribute.value.trim_ascii() == "#all" && attribute.name.local == "exclude-result-prefixes" {
        return Ok(settings.namespaces.iter().map(|it| it.1.clone()).collect());
    }
    let find = |word: &str| {
        let (prefix, code) = if word == "#default" {
            ("", codes[1])
        } else {
            (word, codes[0])
        };
        let unbound = || {
            QueryError::new(
                code,
                attribute.span,
                format!("no namespace is declared for `{word}`"),
            )
        };
        settings
            .namespace_of(prefix)
            .map(String::from)
            .ok_or_else(unbound)
    };
    attribute.words().map(find).collect()
}

fn default_collation(attribute: &Attribute, settings: &Settings) -> Result<Option<String>> {
    let known = attribute
        .words()
        .map(|it| settings.absolute(it))
        .find_map(|uri| match uri.strip_prefix(COLLATIONS) {
            Some("codepoint") => Some(None),
            Some("html-ascii-case-insensitive") => Some(Some(uri)),
            _ => uri.starts_with(UNICODE_COLLATION).then_some(Some(uri)),
        });
    known.ok_or_else(|| {
        QueryError::new(
            "XTSE0125",
            attribute.span,
            "none of these collations is known",
        )
    })
}

/// Applies what the element's own attributes say.
fn inherit(element: &mut Element, outer: &Arc<Settings>) -> Result<()> {
    let mut settings = outer.clone();
    if element.settings.namespaces != outer.namespaces {
        Arc::make_mut(&mut settings).namespaces = element.settings.namespaces.clone();
    }
    let own = if element.is_xsl() { "" } else { XSL };
    if let Some(base) = element.attribute_in(XML_NAMESPACE, "base") {
        Arc::make_mut(&mut settings).base_uri = Some(outer.absolute(&base.value));
    }
    for attribute in &element.attributes {
        let (name, value) = (&attribute.name, attribute.value.trim_ascii());
        match name.local.as_str() {
            "space" if name.namespace == XML_NAMESPACE => {
                Arc::make_mut(&mut settings).preserves_space = value == "preserve"
            }
            _ if name.namespace != own => {}
            "version" if !element.is("output") => {
                let version = value
                    .parse()
                    .ok()
                    .filter(|_| value.bytes().all(|it| b"0123456789.+-".contains(&it)));
                let invalid = || {
                    QueryError::new(
                        "XTSE0110",
                        attribute.span,
                        "the version must be a number, such as 1.0",
                    )
                };
                Arc::make_mut(&mut settings).version = version.ok_or_else(invalid)?;
            }
            "xpath-default-namespace" => {
                value.clone_into(&mut Arc::make_mut(&mut settings).default_namespace)
            }
            "default-collation" => {
                Arc::make_mut(&mut settings).collation = default_collation(attribute, &settings)?
            }
            "default-mode" => {
                let name = (value != "#unnamed").then(|| settings.name(value, attribute.span));
                Arc::make_mut(&mut settings).default_mode = name.transpose()?;
            }
            "expand-text" => Arc::make_mut(&mut settings).expands_text = attribute.flag()?,
            "exclude-result-prefixes" => {
                let named = namespaces_named(attribute, &settings, ["XTSE0808", "XTSE0809"])?;
                Arc::make_mut(&mut settings).excluded.extend(named);
            }
            "extension-element-prefixes" => {
                let named = namespaces_named(attribute, &settings, ["XTSE1430"; 2])?;
                if named.iter().any(|it| grammar::is_reserved(it)) {
                    return Err(QueryError::new(
                        "XTSE0085",
                        attribute.span,
                        "a reserved namespace cannot be one of extensions",
                    ));
                }
                Arc::make_mut(&mut settings).extensions.extend(named);
            }
            _ => {}
        }
    }
    element.settings = settings;
    Ok(())
}

/// What a static expression is.
#[derive(Clone, Copy)]
pub(crate) enum Static<'a> {
    Condition(&'a Attribute),
    Template(&'a Attribute),
    Variable,
}

impl Loader<'_> {
    fn evaluate(&self, element: &Element, what: Static<'_>) -> Result<Sequence> {
        let query = lower_static(&self.sheet, element, what, &self.options.for_lowering())?;
        let compiled = crate::compile::to_machine(query, "", &CompileOptions::default())?;
        let mut context = Context::new();
        context.closes_files = self.options.modules.is_none();
        context.closes_environment = context.closes_files;
        for (name, value) in &self.sheet.options.parameters {
            context.bind(name.clone(), Atomic::untyped(value.as_str()).into());
        }
        for (index, (_, value)) in self.sheet.statics.iter().enumerate() {
            context.bind(index.to_string(), value.clone());
        }
        compiled.last_global(context).map_err(|error| {
            let message = error.value().map_or_else(
                || error.message().to_owned(),
                |it| format!("{}: {it:?}", error.message()),
            );
            element.fault(error.code().unwrap_or("XPDY0130"), message)
        })
    }

    /// Gives an element its settings and its shadow attributes, and says whether it is used.
    pub(super) fn settle(&self, element: &mut Element, outer: &Arc<Settings>) -> Result<bool> {
        let is_shadow =
            |it: &Attribute| it.name.namespace.is_empty() && it.name.local.starts_with('_');
        let shadows = match element.is_xsl() {
            true => Vec::from_iter(element.attributes.extract_if(.., |it| is_shadow(it))),
            false => Vec::new(),
        };
        let is_shadowed = |it: &Attribute| {
            it.name.namespace.is_empty()
                && shadows
                    .iter()
                    .any(|shadow| shadow.name.local[1..] == *it.name.local)
        };
        element.attributes.retain(|it| !is_shadowed(it));
        let inherited = inherit(element, outer);
        if inherited.is_err() {
            // An element that is not used may have any fault.
            let namespaces = element.settings.namespaces.clone();
            element.settings = Arc::new(Settings {
                namespaces,
                ..Settings::clone(outer)
            });
        }
        if !self.is_used(element)? {
            return Ok(false);
        }
        inherited?;
        for shadow in &shadows {
            let value = self.evaluate(element, Static::Template(shadow))?;
            element.attributes.push(Attribute {
                name: QName::new("", "", &shadow.name.local[1..]),
                value: value.as_str().unwrap_or_default().to_owned(),
                span: shadow.span,
            });
        }
        if shadows.is_empty() {
            return Ok(true);
        }
        inherit(element, outer)?;
        self.is_used(element)
    }

    fn is_used(&self, element: &Element) -> Result<bool> {
        let Some(condition) = element.attribute("use-when") else {
            return Ok(true);
        };
        Ok(self
            .evaluate(element, Static::Condition(condition))?
            .as_bool()
            .unwrap_or_default())
    }

    /// Says whether a top-level element is a declaration that is used.
    pub(super) fn prepare_declaration(
        &self,
        element: &mut Element,
        outer: &Arc<Settings>,
    ) -> Result<bool> {
        let is_ignored = match element.is_xsl() {
            true => {
                outer.is_forwards_compatible()
                    && !element.has("version")
                    && !grammar::is_declaration(element)
            }
            false => !element.name.namespace.is_empty(),
        };
        if is_ignored || !self.settle(element, outer)? {
            return Ok(false);
        }
        if !element.is_xsl() {
            return Err(element.fault("XTSE0130", "a top-level element must be in a namespace"));
        }
        if !grammar::is_declaration(element) {
            return match element.settings.is_forwards_compatible() {
                true => Ok(false),
                false => Err(grammar::misplaced(element, "at the top level")),
            };
        }
        self.prepare_content(element).map(|()| true)
    }

    fn prepare_content(&self, element: &mut Element) -> Result<()> {
        // Of an instruction that is not known, only the fallback counts.
        let is_foreign = grammar::is_foreign(element);
        let mut children: Vec<Child> = Vec::new();
        for child in std::mem::take(&mut element.children) {
            match (child, children.last_mut()) {
                // Blanks are stripped as if no element between had been left out.
                (Child::Text(more, added), Some(Child::Text(text, span))) if element.is("text") => {
                    text.push_str(&more);
                    span.end = added.end;
                }
                (child, _) if is_foreign && child.named("fallback").is_none() => {}
                (Child::Element(mut inner), _) => {
                    if self.settle(&mut inner, &element.settings)? {
                        with_stack(|| self.prepare_content(&mut inner))?;
                        children.push(Child::Element(inner));
                    }
                }
                (text, _) => children.push(text),
            }
        }
        let keeps_blanks = element.is("text")
            || element.settings.preserves_space && grammar::may_have_text(element);
        let mut rest = children.into_iter().peekable();
        while let Some(child) = rest.next() {
            let is_leading = |next: &Child| {
                ["param", "sort", "context-item", "on-completion"]
                    .iter()
                    .any(|it| next.named(it).is_some())
            };
            let is_stripped = matches!(&child, Child::Text(text, _) if text.trim_ascii().is_empty())
                && (!keeps_blanks || rest.peek().is_some_and(is_leading));
            element.children.extend((!is_stripped).then_some(child));
        }
        grammar::check(element)
    }

    /// `first_level` is the lowest precedence that its module or those that it imports can have.
    pub(super) fn note_if_static(&mut self, element: &Element, first_level: usize) -> Result<()> {
        let is_parameter = element.is("param");
        if !(is_parameter || element.is("variable")) || !element.is_set("static")? {
            return Ok(());
        }
        if !element.children.is_empty() {
            return Err(element.fault(
                "XTSE0010",
                "a static variable has its value in `select`, and no content",
            ));
        }
        let (name, value) = (
            element.own_name()?,
            self.evaluate(element, Static::Variable)?,
        );
        let Some(known) = self.sheet.statics.iter().position(|it| it.0 == name) else {
            self.sheet.statics.push((name, value));
            self.static_origins.push((first_level, is_parameter));
            return Ok(());
        };
        let (level, was_parameter) = self.static_origins[known];
        let is_same = was_parameter == is_parameter
            && deep_equal(&self.sheet.statics[known].1, &value).unwrap_or(false);
        // One that an importing module has declared already stays as it is.
        match is_same || level < first_level || level == first_level && self.levels == first_level {
            true => Ok(()),
            false => Err(element.fault(
                "XTSE3450",
                format!("the static `${name}` already has another value"),
            )),
        }
    }
}
