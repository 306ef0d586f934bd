//! Sequence constructors: text, variables, and the choice of how to lower each instruction.

use xsm_runtime::value::Occurrence;

use crate::Span;
use crate::core::clause::Clause;
use crate::core::lower::{Lowerer, Result, check_chain, raise, unsupported};
use crate::core::{Expr, with_stack};
use crate::library::Builtin;
use crate::xslt::grammar::{is_exslt_document, is_foreign};
use crate::xslt::{Child, Element};

/// One child of a sequence constructor.
enum Part {
    Variable(Clause),
    Items(Expr),
    /// Gives its items only if the others give something.
    UnlessEmpty(Expr),
}

impl Lowerer<'_> {
    /// `children` are some of those of `parent`.
    pub(super) fn constructor(&mut self, parent: &Element, children: &[Child]) -> Result {
        with_stack(|| self.scoped(|this| this.constructor_here(parent, children)))
    }

    fn constructor_here(&mut self, parent: &Element, children: &[Child]) -> Result {
        let (mut parts, mut if_empty, span) = (Vec::new(), None, parent.span);
        for child in children.iter().filter(|it| it.named("fallback").is_none()) {
            if let Some((_, place)) = if_empty {
                return Err(crate::QueryError::new(
                    "XTSE0010",
                    place,
                    "`xsl:on-empty` must come last",
                ));
            }
            parts.push(match child {
                Child::Text(text, span) => {
                    Part::Items(self.text(parent, text, *span)?.passed_to(Builtin::Text))
                }
                Child::Element(element) if element.is("variable") => {
                    if element.has("static") || element.has("visibility") {
                        return Err(
                            element.fault("XTSE0090", "only a global variable can be static")
                        );
                    }
                    let value = self.value_of_variable(element, "XTTE0570")?;
                    let (known, selected) = (self.core.types.of(&value), self.selected(&value));
                    let var = self.declare_expanded(element.own_name()?, known);
                    self.xslt.known.insert(var, selected);
                    Part::Variable(Clause::Let { var, value })
                }
                Child::Element(element) if element.is("on-empty") => {
                    if_empty = Some((self.select_or_content(element)?, element.span));
                    continue;
                }
                Child::Element(element) if element.is("on-non-empty") => {
                    Part::UnlessEmpty(self.select_or_content(element)?)
                }
                Child::Element(element) => Part::Items(self.instruction(element)?),
            });
        }
        check_chain(
            parts
                .iter()
                .filter(|it| matches!(it, Part::Variable(_)))
                .count(),
            "variables",
            span,
        )?;
        if if_empty.is_some() || parts.iter().any(|it| matches!(it, Part::UnlessEmpty(_))) {
            return Ok(self.conditional_content(parts, if_empty.map(|it| it.0), span));
        }
        let mut later = Vec::new();
        for part in parts.into_iter().rev() {
            later = match part {
                Part::Variable(clause) => {
                    vec![clause.around(Expr::sequence(later.into_iter().rev(), span))]
                }
                Part::Items(items) | Part::UnlessEmpty(items) => {
                    later.push(items);
                    later
                }
            };
        }
        Ok(Expr::sequence(later.into_iter().rev(), span))
    }

    fn conditional_content(
        &mut self,
        parts: Vec<Part>,
        if_empty: Option<Expr>,
        span: Span,
    ) -> Expr {
        let (mut bindings, mut ordinary, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Variable(clause) => bindings.push(clause),
                Part::Items(items) => {
                    ordinary.push(self.shared(items, &mut bindings));
                    all.extend(ordinary.last().cloned());
                }
                Part::UnlessEmpty(items) => all.push(items),
            }
        }
        let ordinary = Expr::sequence(ordinary, span);
        let is_empty = ordinary.clone().passed_to(Builtin::IsVacuous);
        Expr::choose(
            is_empty,
            if_empty.unwrap_or(ordinary),
            Expr::sequence(all, span),
        )
        .within(bindings)
    }

    /// The string of some text in the stylesheet.
    fn text(&mut self, parent: &Element, text: &str, span: Span) -> Result {
        match parent.settings.expands_text {
            true => self.value_template(parent, text, span, false),
            false => Ok(Expr::string(text, span)),
        }
    }

    /// The items of `select`, or else of the content.
    pub(super) fn select_or_content(&mut self, element: &Element) -> Result {
        match self.select(element, "select")? {
            Some(items) => Ok(items),
            None => self.constructor(element, &element.children),
        }
    }

    /// The same where they make a value, and do not go on to the element that is being made.
    pub(super) fn temporary(&mut self, element: &Element) -> Result {
        self.enclosed(|this| {
            let within = &mut this.xslt.within;
            (within.is_temporary, within.namespaces, within.iteration) = (true, Vec::new(), None);
            this.select_or_content(element)
        })
    }

    /// What a variable or parameter says. A value of the wrong type is the error `code`.
    pub(super) fn value_of_variable(&mut self, element: &Element, code: &'static str) -> Result {
        let (value, expected) = (self.temporary(element)?, self.type_in(element)?);
        Ok(match expected {
            Some(expected) => self.coerced(value, Some(&expected), code),
            None if element.has("select") => value,
            None if element.children.is_empty() => Expr::string("", element.span),
            None => self.based(
                Expr::call(Builtin::Document, [value], element.span),
                element,
            ),
        })
    }

    /// The string of `xsl:attribute`, `xsl:comment` and the like.
    pub(super) fn string_content(&mut self, element: &Element) -> Result {
        let is_spaced =
            element.has("select") || !(element.is("attribute") || element.is("value-of"));
        let separator = self.template_or(element, "separator", if is_spaced { " " } else { "" })?;
        let items = self.temporary(element)?;
        let takes_first =
            element.is("value-of") && element.has("select") && !element.has("separator");
        Ok(
            match takes_first && element.settings.is_backwards_compatible() {
                true => self.first_string(items),
                false => self.simple_content(items, separator),
            },
        )
    }

    /// A text node. XSLT 1.0 lets one that is not to be escaped stay so in a variable.
    fn text_node(&self, text: Expr, element: &Element) -> Result {
        let is_kept = !self.xslt.within.is_temporary || element.settings.is_backwards_compatible();
        let is_raw = element.is_set("disable-output-escaping")? && is_kept;
        Ok(Expr::call(
            if is_raw {
                Builtin::RawText
            } else {
                Builtin::Text
            },
            [text],
            element.span,
        ))
    }

    fn fallback(&mut self, element: &Element) -> Result {
        let message = format!(
            "the instruction `{}` is not known, and has no `xsl:fallback`",
            element.name
        );
        match element.all("fallback").next() {
            None if element.is_xsl() => Err(element.fault("XTSE0010", message)),
            None => Ok(raise("XTDE1450", &message, element.span)),
            Some(_) => {
                let parts = element
                    .all("fallback")
                    .map(|it| self.constructor(it, &it.children));
                Ok(Expr::sequence(
                    parts.collect::<Result<Vec<_>>>()?,
                    element.span,
                ))
            }
        }
    }

    fn instruction(&mut self, element: &Element) -> Result {
        let (name, span) = (&element.name, element.span);
        if is_foreign(element) {
            return self.fallback(element);
        }
        if !element.is_xsl() {
            let is_extension = element
                .settings
                .extensions
                .iter()
                .any(|it| name.namespace == it.as_str());
            return match is_extension && is_exslt_document(&name.namespace, &name.local) {
                true => self.result_document(element),
                false => self.literal_element(element),
            };
        }
        match name.local.as_str() {
            "analyze-string" => self.analyze_string(element),
            "apply-imports" | "next-match" => self.next_template(element),
            "apply-templates" => self.apply_templates(element),
            "assert" | "message" => self.message(element),
            "attribute" => self.attribute(element),
            "break" | "next-iteration" => self.end_of_round(element),
            "call-template" => self.call_template(element),
            "choose" => self.choose(element),
            "comment" => Ok(self.string_content(element)?.passed_to(Builtin::XslComment)),
            "copy" => self.copy(element),
            "copy-of" => self.copies(element),
            "document" => {
                let content = self.enclosed(|this| {
                    this.xslt.within.namespaces.clear();
                    this.select_or_content(element)
                })?;
                Ok(self.based(Expr::call(Builtin::Document, [content], span), element))
            }
            "element" => self.element(element),
            "evaluate" if element.all("fallback").next().is_none() => {
                Err(unsupported(span, "`xsl:evaluate` instructions"))
            }
            "for-each" => {
                let items = self.required_select(element, "select")?;
                let items = self.sorted_by(element, items)?;
                self.with_focus_on(items, |this, _| {
                    this.constructor(element, element.content_after(&["sort"]))
                })
            }
            "for-each-group" => self.for_each_group(element),
            "fork" | "sequence" => self.select_or_content(element),
            "if" => {
                let test = self.test_of(element)?;
                Ok(self.constructor(element, &element.children)?.only_if(test))
            }
            "iterate" => self.iterate(element),
            "map" => Ok(Expr::call(
                Builtin::XslMap,
                [self.temporary(element)?],
                span,
            )),
            "map-entry" => {
                let entry = [
                    self.required_select(element, "key")?,
                    self.temporary(element)?,
                ];
                Ok(self.core.call(Builtin::MapEntry, entry, span))
            }
            "merge" => self.merge(element),
            "namespace" | "processing-instruction" => {
                let function = if element.is("namespace") {
                    Builtin::XslNamespace
                } else {
                    Builtin::XslInstruction
                };
                Ok(Expr::call(
                    function,
                    [
                        self.template_or(element, "name", "")?,
                        self.string_content(element)?,
                    ],
                    span,
                ))
            }
            "number" => Ok(self.number(element)?.passed_to(Builtin::Text)),
            "perform-sort" => self.perform_sort(element),
            "result-document" => self.result_document(element),
            "source-document" => {
                let address = self.template_or(element, "href", "")?;
                let document = self.document_at(address, element.settings.base_uri.as_deref());
                let document = self.require(
                    document,
                    xsm_runtime::value::ItemType::Any,
                    Occurrence::One,
                    "FODC0002",
                );
                self.with_focus_on(document, |this, _| {
                    this.constructor(element, &element.children)
                })
            }
            "text" => {
                let text = match element.children.first() {
                    Some(Child::Text(text, span)) => self.text(element, text, *span)?,
                    _ => Expr::string("", span),
                };
                self.text_node(text, element)
            }
            "try" => self.try_instruction(element),
            "value-of" => {
                let text = self.string_content(element)?;
                self.text_node(text, element)
            }
            "where-populated" => Ok(self
                .select_or_content(element)?
                .passed_to(Builtin::Populated)),
            _ => self.fallback(element),
        }
    }
}
