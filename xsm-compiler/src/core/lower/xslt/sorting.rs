//! `xsl:sort` and `xsl:perform-sort`.

use xsm_runtime::operators::{FoldKind, SortKey};
use xsm_runtime::value::AtomicType;

use crate::core::clause::Clause;
use crate::core::lower::collations::Chosen;
use crate::core::lower::scope::LoopFocus;
use crate::core::lower::{Lowerer, Result};
use crate::core::{Expr, UNICODE_COLLATION};
use crate::library::Builtin;
use crate::xslt::Element;

/// What the attributes of one key say. Each value may be cloned.
pub(super) struct Ordering {
    order: Expr,
    data_type: Expr,
    pub collation: Option<Expr>,
}

impl Ordering {
    /// A direction that is only known at run time takes two keys, of which one is always empty.
    pub fn keys(&self) -> Vec<SortKey> {
        let directions = self
            .order
            .as_str()
            .map_or(vec![false, true], |it| vec![it == "descending"]);
        Vec::from_iter(directions.into_iter().map(|descending| SortKey {
            descending,
            empty_greatest: false,
        }))
    }
}

impl Lowerer<'_> {
    /// The URI in the attribute `collation`, or else the default, unless that is by codepoint.
    pub(super) fn collation_of(&mut self, element: &Element, code: &str) -> Result<Option<Expr>> {
        let (given, span) = (self.template(element, "collation")?, element.span);
        self.enter(&element.settings);
        let Some(uri) = given else {
            return Ok(self.default_collation(span));
        };
        let uri = match self.chosen_collation(uri)? {
            Chosen::Codepoint => return Ok(None),
            Chosen::Other(uri) if uri.as_str().is_some() => return Ok(Some(uri)),
            Chosen::Other(uri) => uri,
        };
        let checked = self.core.share(uri, |_, uri| {
            Expr::sequence(
                [
                    Expr::call(Builtin::Collated, [Expr::empty(span), uri.clone()], span),
                    uri,
                ],
                span,
            )
        });
        Ok(Some(self.with_codes(checked, &[("FOCH0002", code)])))
    }

    pub(super) fn ordering(
        &mut self,
        key: &Element,
        bindings: &mut Vec<Clause>,
    ) -> Result<Ordering> {
        let span = key.span;
        let order = self.keyword(key, "order", "ascending descending")?;
        let is_foreign = key
            .attribute("data-type")
            .is_some_and(|it| it.value.contains(':') && !it.value.contains('{'));
        let data_type = if is_foreign {
            Expr::string("", span)
        } else {
            self.keyword(key, "data-type", " text number")?
        };
        self.keyword(key, "stable", "yes true 1 no false 0")?;
        let case_order = self.keyword(key, "case-order", "lower-first upper-first")?;
        let language = self.template_or(key, "lang", "")?;
        if language.as_str().is_some_and(|it| {
            !it.is_empty() && xsm_runtime::value::Atomic::parse(it, AtomicType::Language).is_err()
        }) {
            return Err(key.required("lang")?.invalid("a language code"));
        }
        let mut collation = self.collation_of(key, "XTDE1035")?;
        if !key.has("collation") && (language.as_str() != Some("") || key.has("case-order")) {
            let case_first = self.core.call(
                Builtin::SubstringBefore,
                [case_order, Expr::string("-", span)],
                span,
            );
            let parts = vec![
                Expr::string(&format!("{UNICODE_COLLATION}?lang="), span),
                language,
                Expr::string(";caseFirst=", span),
                case_first,
            ];
            collation = Some(self.core.concatenated(parts, span));
        }
        Ok(Ordering {
            order: self.shared(order, bindings),
            data_type: self.shared(data_type, bindings),
            collation: collation.map(|it| self.shared(it, bindings)),
        })
    }

    /// The value of a key for the context item, as its `data-type` makes it.
    pub(super) fn sort_value(&mut self, key: &Element, ordering: &Ordering) -> Result {
        let span = key.span;
        let value = if key.has("select") || !key.children.is_empty() {
            self.temporary(key)?
        } else {
            self.context_item(span)
        };
        let value = if key.settings.is_backwards_compatible() {
            self.core.first(value)
        } else {
            value
        };
        let is_one = !self
            .core
            .types
            .of(&value)
            .atomized()
            .cardinality
            .may_be_many;
        Ok(match ordering.data_type.as_str().filter(|_| is_one) {
            Some("number") => self.core.first_number(value),
            Some("text") => self.core.string(value),
            Some(_) => self.core.atomized(value),
            None => Expr::call(
                Builtin::SortKey,
                [self.core.atomized(value), ordering.data_type.clone()],
                span,
            ),
        })
    }

    /// The fields for [`Ordering::keys`].
    pub(super) fn sort_fields(
        &mut self,
        value: Expr,
        ordering: &Ordering,
        bindings: &mut Vec<Clause>,
    ) -> Vec<Expr> {
        let (span, value) = (value.span, collated(value, ordering.collation.as_ref()));
        if ordering.order.as_str().is_some() {
            return vec![value];
        }
        let value = self.shared(value, bindings);
        let is = |order| {
            Expr::call(
                Builtin::StringEq,
                [ordering.order.clone(), Expr::string(order, span)],
                span,
            )
        };
        Vec::from(["ascending", "descending"].map(|order| value.clone().only_if(is(order))))
    }

    pub(super) fn sorted_by(&mut self, element: &Element, items: Expr) -> Result {
        self.sorted_with(element, items, |_, _| Vec::new())
    }

    /// `items` in the order of the element's `xsl:sort`, if it has any. `prepare` may change the focus of the keys.
    pub(super) fn sorted_with(
        &mut self,
        element: &Element,
        items: Expr,
        prepare: impl FnOnce(&mut Self, LoopFocus) -> Vec<Clause>,
    ) -> Result {
        let (keys, mut bindings, span) = (
            Vec::from_iter(element.all("sort")),
            Vec::new(),
            element.span,
        );
        if keys.is_empty() {
            return Ok(items);
        }
        if let Some(later) = keys[1..].iter().find(|it| it.has("stable")) {
            return Err(later.fault("XTSE1017", "only the first `xsl:sort` can say `stable`"));
        }
        let orderings = keys
            .iter()
            .map(|key| self.ordering(key, &mut bindings))
            .collect::<Result<Vec<_>>>()?;
        let tuples = self.with_focus_on(items, |this, focus| {
            let (mut clauses, mut fields) = (prepare(this, focus), Vec::new());
            for (key, ordering) in keys.iter().zip(&orderings) {
                let value = this.sort_value(key, ordering)?;
                fields.extend(this.sort_fields(value, ordering, &mut clauses));
            }
            fields.push(Expr::var(focus.item, span));
            Ok(Expr::tuple(fields, span).within(clauses))
        })?;
        let kind = FoldKind::Sort(orderings.iter().flat_map(Ordering::keys).collect());
        Ok(Expr {
            span: keys[0].span,
            ..tuples.fold(kind)
        }
        .within(bindings))
    }

    pub(super) fn perform_sort(&mut self, element: &Element) -> Result {
        let content = element.content_after(&["sort"]);
        let items = match self.select(element, "select")? {
            Some(_) if content.iter().any(|it| it.named("fallback").is_none()) => {
                return Err(element.fault(
                    "XTSE1040",
                    "`xsl:perform-sort` cannot have both `select` and content",
                ));
            }
            Some(items) => items,
            None => self.enclosed(|this| {
                this.xslt.within.namespaces.clear();
                this.constructor(element, content)
            })?,
        };
        self.sorted_by(element, items)
    }
}

/// Atomic values as they compare under a collation.
pub(super) fn collated(values: Expr, collation: Option<&Expr>) -> Expr {
    let span = values.span;
    match collation {
        Some(uri) => Expr::call(Builtin::Collated, [values, uri.clone()], span),
        None => values,
    }
}
