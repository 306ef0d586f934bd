//! The instructions that make elements and attributes.

use std::collections::HashMap;

use xsm_runtime::value::{ItemType, NodeKind, NodeTest, Occurrence, QName};
use xsm_runtime::xml::XML_NAMESPACE;

use super::declarations::check_unreserved;
use super::selected::Selected;
use super::{Owner, Wanted};
use crate::core::lower::control::first_match;
use crate::core::lower::scope::Focus;
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::{self, ElementName, Expr, ExprKind, VarId};
use crate::library::Builtin;
use crate::xslt::{Element, XSL};
use crate::{QueryError, Span};

/// The content of an element. A string is a part of its own, so that it needs no text node.
fn parts_of(content: Expr) -> Vec<Expr> {
    let (span, mut parts, mut run) = (content.span, Vec::new(), Vec::new());
    let all = match content.kind {
        ExprKind::Sequence(all) => all,
        _ => vec![content],
    };
    for mut next in all {
        if next.arguments_of(Builtin::Text).is_some() {
            next = next.children_mut()[0].take();
        } else if !matches!(next.kind, ExprKind::Element(_)) {
            run.push(next);
            continue;
        }
        parts.extend((!run.is_empty()).then(|| Expr::sequence(std::mem::take(&mut run), span)));
        parts.push(next);
    }
    parts.extend((!run.is_empty()).then(|| Expr::sequence(run, span)));
    parts
}

/// Prefixes and URIs by turns.
fn bindings_of(element: &Element) -> Expr {
    let texts = element
        .settings
        .namespaces
        .iter()
        .flat_map(|(prefix, uri)| [prefix, uri]);
    Expr::sequence(
        texts.map(|text| Expr::string(text, element.span)),
        element.span,
    )
}

impl Lowerer<'_> {
    /// A new node, with the base URI of its instruction if anything can tell.
    pub(super) fn based(&self, node: Expr, element: &Element) -> Expr {
        match element
            .settings
            .base_uri
            .as_deref()
            .filter(|_| self.xslt.keeps_base_uris)
        {
            Some(base) => Expr::call(
                Builtin::WithBaseUri,
                [node, Expr::string(base, element.span)],
                element.span,
            ),
            None => node,
        }
    }

    fn aliased(&self, name: &QName) -> QName {
        match self.xslt.aliases.get(name.namespace.as_str()) {
            Some((prefix, uri)) => QName::new(uri.as_str(), prefix.as_str(), name.local.clone()),
            None => name.clone(),
        }
    }

    fn literal_namespaces(&self, element: &Element) -> Vec<(String, String)> {
        let (settings, aliases) = (&element.settings, &self.xslt.aliases);
        let is_copied = |uri: &String| {
            let is_excluded =
                uri == XSL || settings.excluded.contains(uri) || settings.extensions.contains(uri);
            match aliases.get(uri) {
                Some(target) => target.1 == *uri,
                None => !is_excluded || aliases.values().any(|it| it.1 == *uri),
            }
        };
        settings
            .namespaces
            .iter()
            .filter(|it| is_copied(&it.1))
            .cloned()
            .collect()
    }

    /// The attributes of its sets and then its children, given what the new element has in scope.
    fn element_content(
        &mut self,
        element: &Element,
        between: Vec<Expr>,
        in_scope: Vec<(String, String)>,
    ) -> Result {
        let (span, inherits) = (
            element.span,
            element.flag("inherit-namespaces")? != Some(false),
        );
        let sets = self.attribute_sets(element)?;
        let mut children = self.enclosed(|this| {
            this.xslt.within.namespaces = if inherits { in_scope } else { Vec::new() };
            this.constructor(element, &element.children)
        })?;
        if !inherits {
            children = Expr::call(
                Builtin::CopyNamespaces,
                [
                    children,
                    Expr::literal(true, span),
                    Expr::literal(false, span),
                ],
                span,
            );
        }
        Ok(Expr::sequence(
            sets.into_iter().chain(between).chain([children]),
            span,
        ))
    }

    pub(super) fn literal_element(&mut self, element: &Element) -> Result {
        let (name, span) = (self.aliased(&element.name), element.span);
        let mut attributes: Vec<(QName, Expr)> = Vec::new();
        for attribute in element
            .attributes
            .iter()
            .filter(|it| it.name.namespace != XSL)
        {
            let name = if attribute.name.namespace.is_empty() {
                attribute.name.clone()
            } else {
                self.aliased(&attribute.name)
            };
            attributes.retain(|it| it.0 != name);
            attributes.push((name, self.template_in(element, attribute)?));
        }
        // The attributes of a set come first, and give way to the element's own.
        let later = attributes.extract_if(.., |_| element.has("use-attribute-sets"));
        let later = later
            .map(|(name, value)| {
                Expr::call(Builtin::Attribute, [Expr::literal(name, span), value], span)
            })
            .collect();
        let mut in_scope = self.literal_namespaces(element);
        in_scope.retain(|it| it.0 != name.prefix.as_str() || it.1 == name.namespace.as_str());
        let namespaces = in_scope
            .iter()
            .filter(|it| !self.xslt.within.namespaces.contains(it))
            .cloned()
            .collect();
        let content = parts_of(self.element_content(element, later, in_scope)?);
        let made = core::Element {
            name: ElementName::Fixed(name),
            namespaces,
            attributes,
            content,
        };
        Ok(self.based(Expr::element(made, span), element))
    }

    fn computed_name(&mut self, function: Builtin, element: &Element) -> Result {
        let (name, namespace, span) = (
            self.template_or(element, "name", "")?,
            self.template(element, "namespace")?,
            element.span,
        );
        let [namespace, bindings] = namespace.map_or_else(
            || [Expr::empty(span), bindings_of(element)],
            |it| [it, Expr::empty(span)],
        );
        Ok(self.core.call(function, [name, namespace, bindings], span))
    }

    pub(super) fn element(&mut self, element: &Element) -> Result {
        let name = self.computed_name(Builtin::XslElementName, element)?;
        let name = match name.as_literal().and_then(|it| it.as_qname()) {
            Some(fixed) if fixed.namespace != XML_NAMESPACE => ElementName::Fixed(fixed.clone()),
            _ => ElementName::Computed(name),
        };
        let content = parts_of(self.element_content(element, Vec::new(), Vec::new())?);
        let made = core::Element {
            name,
            namespaces: Vec::new(),
            attributes: Vec::new(),
            content,
        };
        Ok(self.based(Expr::element(made, element.span), element))
    }

    pub(super) fn attribute(&mut self, element: &Element) -> Result {
        let parts = [
            self.computed_name(Builtin::XslAttributeName, element)?,
            self.string_content(element)?,
        ];
        Ok(Expr::call(Builtin::Attribute, parts, element.span))
    }

    /// A new element or document like `node`, which may be cloned. The planner knows this form.
    pub(super) fn copy_around(
        &self,
        node: Expr,
        kind: NodeKind,
        content: Expr,
        keeps_namespaces: bool,
    ) -> Expr {
        let span = content.span;
        let copy = if kind == NodeKind::Document {
            Expr::call(Builtin::Document, [content], span)
        } else {
            let namespaces =
                keeps_namespaces.then(|| node.clone().passed_to(Builtin::NamespaceNodes));
            let made = core::Element {
                name: ElementName::Computed(node.clone().passed_to(Builtin::NodeName)),
                namespaces: Vec::new(),
                attributes: Vec::new(),
                content: vec![Expr::sequence(
                    namespaces.into_iter().chain([content]),
                    span,
                )],
            };
            Expr::element(made, span)
        };
        if !self.xslt.keeps_base_uris {
            return copy;
        }
        let base = Expr::call(Builtin::BaseUriWithin, [node, Expr::empty(span)], span);
        Expr::call(Builtin::WithBaseUri, [copy, self.core.string(base)], span)
    }

    pub(super) fn copy(&mut self, element: &Element) -> Result {
        let span = element.span;
        if let Some(item) = self.select(element, "select")? {
            let item = self.require(item, ItemType::Any, Occurrence::ZeroOrOne, "XTTE3180");
            return self.with_focus_on(item, |this, focus| {
                this.copy_of_variable(element, focus.item)
            });
        }
        match self.focus {
            Focus::Loop(focus) => self.copy_of_variable(element, focus.item),
            _ => {
                let item = match self.focus {
                    Focus::Inherited(focus) => self.require(
                        Expr::var(focus.item, span),
                        ItemType::Any,
                        Occurrence::One,
                        "XTTE0945",
                    ),
                    Focus::Initial if !self.options.no_input => self.input(span),
                    _ => raise("XTTE0945", "`xsl:copy` needs a context item", span),
                };
                let var = self.core.variable_for("item", &item);
                self.xslt.known.insert(var, Selected::ANY);
                Ok(Expr::let_in(
                    var,
                    item,
                    self.copy_of_variable(element, var)?,
                ))
            }
        }
    }

    fn copy_of_variable(&mut self, element: &Element, var: VarId) -> Result {
        let (span, item) = (element.span, Expr::var(var, element.span));
        let (known, keeps_namespaces) = (
            self.selected(&item),
            element.flag("copy-namespaces")? != Some(false),
        );
        let mut sets = self.attribute_sets(element)?;
        let count = sets.len();
        let mut content = self.element_content(element, Vec::new(), Vec::new())?;
        match known.only_kind() {
            Some(kind @ NodeKind::Element) => {
                return Ok(self.copy_around(item, kind, content, keeps_namespaces));
            }
            Some(kind @ NodeKind::Document) if count == 0 => {
                return Ok(self.copy_around(item, kind, content, keeps_namespaces));
            }
            _ if !known.overlaps(&Selected::PARENTS) => return Ok(item.passed_to(Builtin::CopyOf)),
            _ => {}
        }
        // The content is computed once, since a copy of it for each kind would double with each level.
        let children = match &mut content.kind {
            ExprKind::Sequence(parts) => Expr::sequence(parts.split_off(count), span),
            _ if count > 0 => Expr::empty(span),
            _ => content,
        };
        let is = |kind| item.clone().passes(NodeTest::new(Some(kind), None, None));
        let mut bindings = Vec::new();
        let [for_element, for_document] = match children.is_within_size(40) {
            true => [self.core.copy(&children), children],
            false => {
                let shared = self.shared(
                    children.only_if(is(NodeKind::Element).or(is(NodeKind::Document))),
                    &mut bindings,
                );
                [shared.clone(), shared]
            }
        };
        sets.push(for_element);
        let branches = [
            (NodeKind::Element, Expr::sequence(sets, span)),
            (NodeKind::Document, for_document),
        ];
        let branches = branches.map(|(kind, content)| {
            (
                is(kind),
                self.copy_around(item.clone(), kind, content, keeps_namespaces),
            )
        });
        Ok(first_match(branches.into(), item.clone().passed_to(Builtin::CopyOf)).within(bindings))
    }

    pub(super) fn copies(&mut self, element: &Element) -> Result {
        let (mut items, span) = (self.required_select(element, "select")?, element.span);
        if element.flag("copy-namespaces")? == Some(false) {
            items = Expr::call(
                Builtin::CopyNamespaces,
                [items, Expr::literal(false, span), Expr::literal(true, span)],
                span,
            );
        }
        Ok(self
            .core
            .stylesheet_call(Builtin::CopyOf, vec![items], span))
    }

    /// The calls of the sets that an element uses.
    fn attribute_sets(&mut self, element: &Element) -> Result<Vec<Expr>> {
        let mut calls = Vec::new();
        let names = element
            .names_in("use-attribute-sets")
            .map_err(|error| QueryError {
                code: "XTSE0710".to_owned(),
                ..error
            })?;
        for name in names {
            if self
                .xslt
                .sheet
                .all("attribute-set")
                .all(|it| it.element.own_name().as_ref() != Ok(&name))
            {
                return Err(
                    element.fault("XTSE0710", format!("there is no attribute set `{name}`"))
                );
            }
            let function = self.want(Wanted::AttributeSet(name), element.span);
            calls.push(Expr::apply(
                function,
                self.implicit_arguments(element.span),
                element.span,
            ));
        }
        Ok(calls)
    }

    pub(super) fn attribute_set_function(
        &mut self,
        name: &QName,
        span: Span,
    ) -> Result<(Vec<VarId>, Expr)> {
        let ((parameters, focus), mut parts) = (self.implicit_parameters(None), Vec::new());
        (self.focus, self.xslt.within.owner) = (Focus::Inherited(focus), Owner::AnyTemplate);
        for element in self.xslt.sheet.all("attribute-set").map(|it| &it.element) {
            if element.own_name()? == *name {
                parts.extend(self.attribute_sets(element)?);
                parts.push(self.constructor(element, &element.children)?);
            }
        }
        Ok((parameters, Expr::sequence(parts, span)))
    }

    /// Refuses a set that uses itself.
    pub(super) fn check_attribute_sets(&self) -> Result<()> {
        let mut graph = petgraph::graph::DiGraph::<Span, ()>::new();
        let mut nodes = HashMap::new();
        for element in self.xslt.sheet.all("attribute-set").map(|it| &it.element) {
            let mut node = |name| {
                *nodes
                    .entry(name)
                    .or_insert_with(|| graph.add_node(element.span))
            };
            let user = node(check_unreserved(element.own_name()?, element.span)?);
            let used = Vec::from_iter(
                element
                    .names_in("use-attribute-sets")
                    .unwrap_or_default()
                    .into_iter()
                    .map(node),
            );
            graph.extend_with_edges(used.into_iter().map(|used| (user, used)));
        }
        let order = petgraph::algo::toposort(&graph, None);
        order.map(drop).map_err(|cycle| {
            QueryError::new(
                "XTSE0720",
                graph[cycle.node_id()],
                "an attribute set uses itself",
            )
        })
    }
}
