//! Node constructors.

use std::collections::{BTreeSet, HashSet};

use xsm_runtime::value::QName;

use super::names::{XML, XMLNS};
use super::{Lowerer, Result};
use crate::core::{Element, ElementName, Expr, ExprKind};
use crate::library::Builtin;
use crate::syntax::ast::{
    self, AttributePart, Computed, ComputedName, Content, DirectAttribute, DirectElement, Qualifier,
};
use crate::{QueryError, Span};

/// The prefix that an `xmlns` attribute binds, which is `""` for the default namespace.
fn declared_prefix(attribute: &DirectAttribute) -> Option<&str> {
    match &attribute.name.qualifier {
        Qualifier::None if attribute.name.local == "xmlns" => Some(""),
        Qualifier::Prefix(prefix) if prefix == "xmlns" => Some(&attribute.name.local),
        _ => None,
    }
}

fn declared_uri(prefix: &str, attribute: &DirectAttribute) -> Result<String> {
    let error = |code, message| Err(QueryError::new(code, attribute.name.span, message));
    let uri = match attribute.value.as_slice() {
        [] => String::new(),
        [AttributePart::Text(text)] => text.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        _ => return error("XQST0022", "a namespace declaration must be literal text"),
    };
    if prefix == "xmlns" || uri == XMLNS || (prefix == "xml") != (uri == XML) {
        error("XQST0070", "this prefix or namespace is reserved")
    } else if uri.is_empty() && !prefix.is_empty() {
        error(
            "XQST0085",
            "a prefix cannot be bound to the empty namespace",
        )
    } else {
        Ok(uri)
    }
}

/// A directly nested element has the prefixes that its parent declares, not those it merely uses.
fn disinherited(mut child: Expr, used: &BTreeSet<String>) -> Expr {
    if let ExprKind::Element(element) = &mut child.kind {
        let declared = element.namespaces.iter().map(|(prefix, _)| &**prefix);
        let kept: HashSet<&str> = declared.chain(["", "xml"]).collect();
        let dropped = used.iter().filter(|prefix| !kept.contains(prefix.as_str()));
        let dropped: Vec<_> = dropped
            .map(|prefix| (prefix.clone(), String::new()))
            .collect();
        element.namespaces.extend(dropped);
    }
    child
}

impl Lowerer<'_> {
    pub(super) fn direct_element(&mut self, element: &DirectElement, span: Span) -> Result {
        let (mark, outer) = (
            self.module.namespaces.mark(),
            self.constructor_namespaces.clone(),
        );
        self.declare_namespaces(&element.attributes)?;
        let name = self.element_name(&element.name)?;
        let attributes = self.direct_attributes(&element.attributes)?;
        let names = attributes.iter().map(|(name, _)| name).chain([&name]);
        let used: BTreeSet<_> = names.map(|name| name.prefix.to_string()).collect();
        let name = ElementName::Fixed(name);
        let mut content = Vec::new();
        for part in &element.content {
            match part {
                Content::Text {
                    is_boundary_space: true,
                    ..
                } if !self.module.settings.preserves_boundary_space => {}
                Content::Text { text, span, .. } => content.push(Expr::string(text, *span)),
                Content::Enclosed(enclosed) => content.push(self.copied(enclosed)?),
                Content::Constructor(constructor) => {
                    content.push(disinherited(self.expr(constructor)?, &used))
                }
            }
        }
        self.module.namespaces.restore(mark);
        let namespaces = std::mem::replace(&mut self.constructor_namespaces, outer);
        Ok(Expr::element(
            Element {
                name,
                namespaces,
                attributes,
                content,
            },
            span,
        ))
    }

    fn declare_namespaces(&mut self, attributes: &[DirectAttribute]) -> Result<()> {
        let (mut prefixes, mut bindings) = (HashSet::new(), Vec::new());
        for attribute in attributes {
            let Some(prefix) = declared_prefix(attribute) else {
                continue;
            };
            let uri = declared_uri(prefix, attribute)?;
            if !prefixes.insert(prefix) {
                return Err(QueryError::new(
                    "XQST0071",
                    attribute.name.span,
                    format!("`{}` is declared twice", attribute.name),
                ));
            }
            if prefix != "xml" {
                self.module.namespaces.push(prefix.to_owned(), uri.clone());
                bindings.push((prefix.to_owned(), uri));
            }
        }
        self.constructor_namespaces
            .retain(|(prefix, _)| !prefixes.contains(prefix.as_str()));
        self.constructor_namespaces.extend(bindings);
        Ok(())
    }

    fn direct_attributes(&mut self, written: &[DirectAttribute]) -> Result<Vec<(QName, Expr)>> {
        let (mut attributes, mut names) = (Vec::new(), HashSet::new());
        for attribute in written
            .iter()
            .filter(|attribute| declared_prefix(attribute).is_none())
        {
            let (name, span) = (self.plain_name(&attribute.name)?, attribute.name.span);
            if !names.insert(name.clone()) {
                return Err(QueryError::new(
                    "XQST0040",
                    span,
                    format!("the element has two attributes named `{name}`"),
                ));
            }
            let parts = attribute.value.iter().map(|part| match part {
                AttributePart::Text(text) => Ok(Expr::string(text, span)),
                AttributePart::Enclosed(enclosed) => self.spaced(enclosed),
            });
            let parts = parts.collect::<Result<_>>()?;
            let value = self.core.concatenated(parts, span);
            let is_id = name.namespace == XML && name.local == "id";
            attributes.push((
                name,
                if is_id {
                    value.passed_to(Builtin::NormalizeSpace)
                } else {
                    value
                },
            ));
        }
        Ok(attributes)
    }

    /// Content whose nodes are copied as `declare copy-namespaces` says.
    pub(super) fn copied(&mut self, content: &ast::Expr) -> Result {
        let (span, content) = (content.span, self.expr(content)?);
        Ok(match self.module.settings.copy_modes {
            Some((preserves, inherits)) if !self.core.types.of(&content).is_atomic() => Expr::call(
                Builtin::CopyNamespaces,
                [
                    content,
                    Expr::literal(preserves, span),
                    Expr::literal(inherits, span),
                ],
                span,
            ),
            _ => content,
        })
    }

    pub(super) fn computed(&mut self, node: &Computed, content: &ast::Expr, span: Span) -> Result {
        let (constructor, name) = match node {
            Computed::Element(name) => return self.computed_element(name, content, span),
            Computed::Document => {
                return Ok(Expr::call(Builtin::Document, [self.copied(content)?], span));
            }
            Computed::Attribute(ComputedName::Fixed(name)) => (
                Builtin::Attribute,
                Some(Expr::literal(self.plain_name(name)?, name.span)),
            ),
            Computed::Attribute(ComputedName::Dynamic(name)) => (
                Builtin::Attribute,
                Some(self.resolved(Builtin::AttributeName, name)?),
            ),
            Computed::Namespace(prefix) => (Builtin::Namespace, Some(self.unqualified(prefix)?)),
            Computed::Instruction(target) => {
                (Builtin::Instruction, Some(self.unqualified(target)?))
            }
            Computed::Text => (Builtin::Text, None),
            Computed::Comment => (Builtin::Comment, None),
        };
        let arguments: Vec<_> = name.into_iter().chain([self.expr(content)?]).collect();
        Ok(self.core.call(constructor, arguments, span))
    }

    fn computed_element(&mut self, name: &ComputedName, content: &ast::Expr, span: Span) -> Result {
        let name = match name {
            ComputedName::Fixed(written) => match self.element_name(written)? {
                name if name.namespace == XML => ElementName::Computed(Expr::call(
                    Builtin::ElementName,
                    [Expr::literal(name, span), Expr::empty(span)],
                    written.span,
                )),
                name => ElementName::Fixed(name),
            },
            ComputedName::Dynamic(name) => {
                ElementName::Computed(self.resolved(Builtin::ElementName, name)?)
            }
        };
        let (content, namespaces) = (
            vec![self.copied(content)?],
            self.constructor_namespaces.clone(),
        );
        Ok(Expr::element(
            Element {
                name,
                namespaces,
                attributes: Vec::new(),
                content,
            },
            span,
        ))
    }

    fn resolved(&mut self, resolver: Builtin, name: &ast::Expr) -> Result {
        let arguments = [self.expr(name)?, self.bindings(name.span)];
        Ok(self.core.call(resolver, arguments, name.span))
    }

    fn unqualified(&mut self, name: &ComputedName) -> Result {
        match name {
            ComputedName::Fixed(name) => Ok(Expr::string(&name.local, name.span)),
            ComputedName::Dynamic(name) => self.expr(name),
        }
    }
}
