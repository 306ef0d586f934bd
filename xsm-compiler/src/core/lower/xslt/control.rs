//! `xsl:choose`, `xsl:try`, `xsl:analyze-string` and `xsl:message`.

use xsm_runtime::value::{AtomicType, ItemType, Occurrence, QName, SequenceType};

use super::Ambient;
use crate::core::clause::Clause;
use crate::core::lower::control::{any_of, first_match};
use crate::core::lower::names::ERRORS;
use crate::core::lower::scope::{Focus, LoopFocus};
use crate::core::lower::{Lowerer, Result, check_chain};
use crate::core::types::Type;
use crate::core::{Check, Expr};
use crate::library::Builtin;
use crate::syntax::ast::{NameTest, Qualifier};
use crate::xslt::Element;

impl Lowerer<'_> {
    pub(super) fn choose(&mut self, element: &Element) -> Result {
        check_chain(element.children.len(), "branches", element.span)?;
        let mut branches = Vec::new();
        for branch in element.all("when") {
            branches.push((
                self.test_of(branch)?,
                self.constructor(branch, &branch.children)?,
            ));
        }
        Ok(first_match(
            branches,
            self.content_of(element, "otherwise")?,
        ))
    }

    /// The content of the child with this name, if there is one.
    fn content_of(&mut self, element: &Element, local: &str) -> Result {
        element
            .all(local)
            .next()
            .map_or(Ok(Expr::empty(element.span)), |it| {
                self.constructor(it, &it.children)
            })
    }

    pub(super) fn try_instruction(&mut self, element: &Element) -> Result {
        let (span, length) = (
            element.span,
            element
                .children
                .iter()
                .take_while(|it| it.named("catch").is_none())
                .count(),
        );
        let content = &element.children[..length];
        let body = match self.select(element, "select")? {
            Some(_) if content.iter().any(|it| it.named("fallback").is_none()) => {
                return Err(element.fault(
                    "XTSE3140",
                    "`xsl:try` cannot have both `select` and content",
                ));
            }
            Some(body) => body,
            None => self.constructor(element, content)?,
        };
        let error = self.core.variable("error", Type::any().one_item());
        let read = |reader| Expr::var(error, span).passed_to(reader);
        let handler = self.scoped(|this| {
            let (details, mut branches) = (
                this.error_details(error, span),
                Vec::from_iter(this.past_the_prolog(error, span)),
            );
            for catch in element.all("catch") {
                this.enter(&catch.settings);
                let (list, mut tests) = (catch.attribute("errors"), Vec::new());
                for word in list.map_or("*", |it| &it.value).split_ascii_whitespace() {
                    let mut test = this
                        .xpath(word, list.map_or(span, |it| it.span))
                        .name_test()?;
                    if let NameTest::Exact(name) = &mut test
                        && name.qualifier == Qualifier::None
                    {
                        name.qualifier = Qualifier::Uri(String::new());
                    }
                    tests.push(this.is_named(&read(Builtin::ErrorCode), &test)?);
                }
                branches.push((any_of(tests, span), this.select_or_content(catch)?));
            }
            Ok(first_match(branches, read(Builtin::Rethrow)).within(details))
        })?;
        Ok(body.or_catch(error, handler, span))
    }

    pub(super) fn analyze_string(&mut self, element: &Element) -> Result {
        let span = element.span;
        if element.elements().all(|it| it.is("fallback")) {
            return Err(element.fault("XTSE1130", "`xsl:analyze-string` needs `xsl:matching-substring` or `xsl:non-matching-substring`"));
        }
        let mut text = self.required_select(element, "select")?;
        if element.settings.is_backwards_compatible() {
            text = self.first_string(text);
        }
        let pattern = vec![
            self.template_or(element, "regex", "")?,
            self.template_or(element, "flags", "")?,
        ];
        let pattern = Expr::call(Builtin::Regex, pattern, span);
        let pattern = self.with_codes(
            pattern,
            &[("FORX0002", "XTDE1140"), ("FORX0001", "XTDE1145")],
        );
        let parts = self.core.call(Builtin::RegexParts, [text, pattern], span);
        self.with_focus_on(parts, |this, part| {
            let string = SequenceType::new(ItemType::Atomic(AtomicType::String), Occurrence::One);
            let value = this.core.checked(
                Check::Require("XPTY0004"),
                &string,
                Expr::field(part.item, 1, span),
            );
            let var = this.core.variable_for("substring", &value);
            this.focus = Focus::Loop(LoopFocus { item: var, ..part });
            this.set_ambient(Ambient::Captured, Some(Expr::field(part.item, 2, span)));
            let (matching, other) = (
                this.content_of(element, "matching-substring")?,
                this.content_of(element, "non-matching-substring")?,
            );
            Ok(
                Expr::choose(Expr::field(part.item, 0, span), matching, other)
                    .within(vec![Clause::Let { var, value }]),
            )
        })
    }

    /// `value`, where the first code of each pair becomes the second.
    pub(super) fn with_codes(&mut self, value: Expr, codes: &[(&str, &str)]) -> Expr {
        if crate::core::builder::evaluate(&value).is_some_and(|it| it.is_ok()) {
            return value;
        }
        let (error, span) = (
            self.core.variable("error", Type::any().one_item()),
            value.span,
        );
        let read = |reader| Expr::var(error, span).passed_to(reader);
        let branches = codes.iter().map(|(old, new)| {
            let is_it = [
                read(Builtin::ErrorCode).passed_to(Builtin::String),
                Expr::string(&format!("err:{old}"), span),
            ];
            let again = [
                Expr::string(new, span),
                read(Builtin::ErrorDescription).passed_to(Builtin::String),
            ];
            (
                Expr::call(Builtin::StringEq, is_it, span),
                Expr::call(Builtin::Raise, again, span),
            )
        });
        value.or_catch(
            error,
            first_match(branches.collect(), read(Builtin::Rethrow)),
            span,
        )
    }

    /// `xsl:message` and `xsl:assert`
    pub(super) fn message(&mut self, element: &Element) -> Result {
        let (span, is_assertion) = (element.span, element.is("assert"));
        let content = self.enclosed(|this| {
            this.xslt.within.namespaces.clear();
            let selected = this.select(element, "select")?;
            Ok(Expr::sequence(
                selected
                    .into_iter()
                    .chain([this.constructor(element, &element.children)?]),
                span,
            ))
        })?;
        let usual = Expr::literal(
            QName::new(
                ERRORS,
                "err",
                if is_assertion { "XTMM9001" } else { "XTMM9000" },
            ),
            span,
        );
        let code = match self.template(element, "error-code")? {
            Some(name) => {
                self.enter(&element.settings);
                let error = self.core.variable("error", Type::any().one_item());
                self.core
                    .call(Builtin::AttributeName, [name, self.bindings(span)], span)
                    .or_catch(error, usual, span)
            }
            None => usual,
        };
        let stop = |content| Expr::call(Builtin::Terminate, [code, content], span);
        if is_assertion {
            return Ok(stop(content).only_if(self.test_of(element)?.negated()));
        }
        let word = self.keyword(element, "terminate", "no false 0 yes true 1")?;
        Ok(match word.as_str() {
            Some("no" | "false" | "0") => Expr::call(Builtin::Message, [content], span),
            Some(_) => stop(content),
            None => self.core.share(content, |core, content| {
                let yes =
                    Expr::sequence(["yes", "true", "1"].map(|it| Expr::string(it, span)), span);
                Expr::choose(
                    core.call(Builtin::GeneralEq, [word, yes], span),
                    stop(content.clone()),
                    content.passed_to(Builtin::Message),
                )
            }),
        })
    }
}
