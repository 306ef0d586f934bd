//! XPath in a stylesheet: its static context, value templates, declared types, and the rules of XPath 1.0.

use std::sync::Arc;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, NodeKind, Occurrence, SequenceType};
use xsm_runtime::xml::XML_NAMESPACE;

use crate::core::lower::call::Callee;
use crate::core::lower::scope::Scoped;
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::types::ItemKind;
use crate::core::{Check, Expr, VarId};
use crate::library::{Builtin, Operands};
use crate::syntax::ast;
use crate::syntax::xpath::XPath;
use crate::xslt::{Attribute, Element, Settings};
use crate::{QueryError, Span};

impl Lowerer<'_> {
    /// Gives expressions the static context of an element.
    pub(super) fn enter(&mut self, settings: &Arc<Settings>) {
        if self
            .xslt
            .settings
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(it, settings))
        {
            return;
        }
        let mut namespaces = Scoped::default();
        let own = [("xml", XML_NAMESPACE), ("", &settings.default_namespace)];
        for (prefix, uri) in settings
            .namespaces
            .iter()
            .map(|it| (&*it.0, &*it.1))
            .chain(own)
        {
            namespaces.push(prefix.to_owned(), uri.to_owned());
        }
        self.module.namespaces = namespaces;
        self.module.settings.base_uri.clone_from(&settings.base_uri);
        self.module
            .settings
            .collation
            .clone_from(&settings.collation);
        self.xslt.settings = Some(settings.clone());
    }

    pub(super) fn is_compatible(&self) -> bool {
        self.xslt
            .settings
            .as_ref()
            .is_some_and(|it| it.is_backwards_compatible())
    }

    pub(super) fn xpath<'a>(&self, text: &'a str, span: Span) -> XPath<'a> {
        XPath {
            text,
            span,
            nesting_limit: self.xslt.sheet.nesting_limit,
        }
    }

    fn outermost(&mut self, element: &Element, expr: &ast::Expr) -> Result {
        self.enter(&element.settings);
        self.xslt.current = self.focus;
        self.expr(expr)
    }

    pub(super) fn select_in(&mut self, element: &Element, attribute: &Attribute) -> Result {
        match self.xpath(&attribute.value, attribute.span).expression() {
            // It may be that of a later XPath, in a branch that is never taken.
            Err(error)
                if element.settings.is_forwards_compatible()
                    && attribute.name.local != "use-when" =>
            {
                Ok(raise(&error.code, &error.message, error.span))
            }
            parsed => self.outermost(element, &parsed?),
        }
    }

    /// The expression in an attribute, if there is one.
    pub(super) fn select(&mut self, element: &Element, local: &str) -> Result<Option<Expr>> {
        element
            .attribute(local)
            .map(|it| self.select_in(element, it))
            .transpose()
    }

    pub(super) fn required_select(&mut self, element: &Element, local: &str) -> Result {
        self.select_in(element, element.required(local)?)
    }

    pub(super) fn test_of(&mut self, element: &Element) -> Result {
        let value = self.required_select(element, "test")?;
        Ok(self.core.boolean(value))
    }

    pub(super) fn template_in(&mut self, element: &Element, attribute: &Attribute) -> Result {
        let is_compatible = element.settings.is_backwards_compatible();
        self.value_template(element, &attribute.value, attribute.span, is_compatible)
    }

    /// The string of an attribute value template, if there is one.
    pub(super) fn template(&mut self, element: &Element, local: &str) -> Result<Option<Expr>> {
        element
            .attribute(local)
            .map(|it| self.template_in(element, it))
            .transpose()
    }

    pub(super) fn template_or(&mut self, element: &Element, local: &str, default: &str) -> Result {
        Ok(self
            .template(element, local)?
            .unwrap_or_else(|| Expr::string(default, element.span)))
    }

    /// The same for one that must give one of some keywords, of which the first is the default.
    pub(super) fn keyword(&mut self, element: &Element, local: &str, allowed: &str) -> Result {
        let Some(attribute) = element.attribute(local) else {
            return Ok(Expr::string(
                allowed.split(' ').next().unwrap_or_default(),
                element.span,
            ));
        };
        let (value, span) = (self.template_in(element, attribute)?, attribute.span);
        let is_fixed = value.as_str().is_some();
        let checked = self
            .core
            .call(Builtin::Keyword, [value, Expr::string(allowed, span)], span);
        match is_fixed && checked.as_str().is_none() {
            true => Err(attribute.invalid(&format!("one of: {}", allowed.trim()))),
            false => Ok(checked),
        }
    }

    pub(super) fn value_template(
        &mut self,
        element: &Element,
        text: &str,
        span: Span,
        takes_first: bool,
    ) -> Result {
        let (mut parts, mut fixed, mut at) = (Vec::new(), String::new(), 0);
        while let Some(brace) = text[at..].find(['{', '}']).map(|it| at + it) {
            fixed.push_str(&text[at..brace]);
            let rest = &text[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                fixed.push_str(&rest[..1]);
                at = brace + 2;
                continue;
            }
            if rest.starts_with('}') {
                return Err(QueryError::new(
                    "XTSE0370",
                    span,
                    "a `}` that closes nothing is written `}}`",
                ));
            }
            if !rest.contains('}') {
                return Err(QueryError::new(
                    "XTSE0350",
                    span,
                    "a `{` is not closed; the character itself is written `{{`",
                ));
            }
            let expr;
            (expr, at) = self.xpath(text, span).enclosed(brace + 1)?;
            parts.extend(
                (!fixed.is_empty()).then(|| Expr::string(&std::mem::take(&mut fixed), span)),
            );
            let value = self.outermost(element, &expr)?;
            parts.push(match takes_first {
                true => self.first_string(value),
                false => self.simple_content(value, Expr::string(" ", span)),
            });
        }
        fixed.push_str(&text[at..]);
        parts.extend((!fixed.is_empty()).then(|| Expr::string(&fixed, span)));
        Ok(self.core.concatenated(parts, span))
    }

    pub(super) fn first_string(&self, items: Expr) -> Expr {
        self.core.string(self.core.first(items))
    }

    /// The one string that some items make as an attribute's value or as a text node.
    pub(super) fn simple_content(&self, mut items: Expr, separator: Expr) -> Expr {
        let (known, span) = (self.core.types.of(&items), items.span);
        let joined = |items, separator: &str| {
            self.core.fold(
                FoldKind::Join(separator.to_owned()),
                self.core.atomized(items),
                span,
            )
        };
        if let Some(text) = self.core.take_text(&mut items) {
            return text;
        }
        let has_no_text = known.is_atomic()
            || matches!(known.item, ItemKind::Node(Some(kind)) if kind != NodeKind::Text);
        match separator.as_str() {
            Some(_) if known.is_nodes() && !known.cardinality.may_be_many => {
                self.core.string(items)
            }
            Some(separator) if has_no_text || separator.is_empty() => joined(items, separator),
            _ => Expr::call(Builtin::SimpleContent, [items, separator], span),
        }
    }

    /// The type in the attribute `as`.
    pub(super) fn type_in(&mut self, element: &Element) -> Result<Option<SequenceType>> {
        let Some(attribute) = element.attribute("as") else {
            return Ok(None);
        };
        self.enter(&element.settings);
        self.sequence_type(
            &self
                .xpath(&attribute.value, attribute.span)
                .sequence_type()?,
        )
        .map(Some)
    }

    /// `value` after the function conversion rules, or else the error `code`.
    pub(super) fn coerced(
        &mut self,
        mut value: Expr,
        expected: Option<&SequenceType>,
        code: &'static str,
    ) -> Expr {
        let (Some(expected), span) = (expected, value.span) else {
            return value;
        };
        match expected.item {
            ItemType::Signature(_) => return self.core.checked(Check::Convert, expected, value),
            ItemType::Atomic(AtomicType::AnyAtomic) => value = self.core.atomized(value),
            ItemType::Atomic(target) => {
                let arguments = vec![
                    self.core.atomized(value),
                    Expr::literal(target.code(), span),
                ];
                value = self
                    .core
                    .stylesheet_call(Builtin::Promoted, arguments, span);
            }
            _ => {}
        }
        self.core.checked(Check::Require(code), expected, value)
    }

    pub(super) fn require(
        &self,
        value: Expr,
        item: ItemType,
        occurrence: Occurrence,
        code: &'static str,
    ) -> Expr {
        self.core.checked(
            Check::Require(code),
            &SequenceType::new(item, occurrence),
            value,
        )
    }

    /// A part of the focus that a named template has from its caller, who may have none.
    pub(in crate::core::lower) fn inherited(&mut self, var: VarId, span: Span) -> Expr {
        let value = self.reference(var, span);
        self.require(value, ItemType::Any, Occurrence::One, "XPDY0002")
    }

    /// Under XPath 1.0, a parameter for one item takes the first, and makes it a string or a number.
    pub(in crate::core::lower) fn make_compatible(
        &mut self,
        callee: Callee,
        arguments: &mut [Expr],
    ) {
        if !self.is_compatible() || arguments.is_empty() || matches!(callee, Callee::Constructor(_))
        {
            return;
        }
        for (argument, expected) in arguments
            .iter_mut()
            .zip(&self.signature_of(callee).parameters)
        {
            if expected.occurrence.allows(2) || self.core.types.of(argument).is_within(expected) {
                continue;
            }
            *argument = match expected.item {
                ItemType::Atomic(AtomicType::String) => self.first_string(argument.take()),
                ItemType::Atomic(AtomicType::Double | AtomicType::Numeric) => {
                    self.core.first_number(argument.take())
                }
                _ => self.core.first(argument.take()),
            };
        }
    }

    /// The result of an operator, where XPath 1.0 has rules of its own for it.
    pub(in crate::core::lower) fn compatible_operator(
        &mut self,
        function: Builtin,
        operands: &mut [Expr],
        span: Span,
    ) -> Option<Expr> {
        self.is_compatible().then_some(())?;
        let taken = operands.iter_mut().map(Expr::take);
        Some(match function.facts.comparison {
            Some((Operands::General, relation)) if self.module.settings.collation.is_none() => {
                let arguments = taken
                    .chain([Expr::literal(relation as i64, span)])
                    .collect();
                self.core
                    .stylesheet_call(Builtin::CompatibleCompare, arguments, span)
            }
            _ if function.facts.computes || matches!(function, Builtin::Negate | Builtin::Plus) => {
                let numbers = taken.map(|it| {
                    self.core
                        .stylesheet_call(Builtin::CompatibleOperand, vec![it], span)
                });
                let numbers = Vec::from_iter(numbers);
                self.core.call(function, numbers, span)
            }
            _ if function == Builtin::Range => self.core.call(
                function,
                Vec::from_iter(taken.map(|it| self.core.first(it))),
                span,
            ),
            _ => return None,
        })
    }

    pub(in crate::core::lower) fn namespace_step(
        &mut self,
        test: &ast::NodeTest,
        span: Span,
    ) -> Result {
        let all = self.context_node(span).passed_to(Builtin::NamespaceAxis);
        self.namespaces_among(all, test)
    }

    /// Those of some namespace nodes that pass a test.
    pub(super) fn namespaces_among(&mut self, all: Expr, test: &ast::NodeTest) -> Result {
        let span = all.span;
        let test = match test {
            ast::NodeTest::Name(name) => self.name_test(NodeKind::Namespace, name)?,
            ast::NodeTest::Kind(_) => self.step_test(xsm_runtime::value::Axis::SelfAxis, test)?.0,
        };
        Ok(self
            .core
            .step(all, xsm_runtime::value::Axis::SelfAxis, test, span))
    }
}
