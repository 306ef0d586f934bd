//! `xsl:for-each-group`. A group is a tuple of the key that is compared, the members, and the key as it is shown.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{ItemType, Occurrence};

use super::Ambient;
use super::selected::Selected;
use super::sorting::collated;
use crate::core::Expr;
use crate::core::clause::Clause;
use crate::core::lower::scope::{Focus, LoopFocus};
use crate::core::lower::{Lowerer, Result};
use crate::core::types::Cardinality;
use crate::library::Builtin;
use crate::xslt::{Attribute, Element};

const WAYS: [&str; 4] = [
    "group-by",
    "group-adjacent",
    "group-starting-with",
    "group-ending-with",
];

impl Lowerer<'_> {
    pub(super) fn for_each_group(&mut self, element: &Element) -> Result {
        let [way] = Vec::from_iter(WAYS.iter().filter_map(|it| element.attribute(it)))[..] else {
            return Err(element.fault(
                "XTSE1080",
                format!("`xsl:for-each-group` needs just one of {}", WAYS.join(", ")),
            ));
        };
        let has_key = !way.name.local.ends_with("-with");
        if !has_key && (element.has("collation") || element.has("composite")) {
            return Err(element.fault(
                "XTSE1090",
                "`collation` and `composite` are for groups that have keys",
            ));
        }
        let (items, mut bindings) = (self.required_select(element, "select")?, Vec::new());
        let selected = self.selected(&items);
        let collation = self
            .collation_of(element, "XTDE1110")?
            .map(|it| self.shared(it, &mut bindings));
        let (groups, shown) = match has_key {
            true => self.groups_by_key(element, way, items, collation.as_ref())?,
            false => (
                self.groups_by_pattern(element, way, items, &selected)?,
                None,
            ),
        };
        let prepare = |this: &mut Self, group| this.enter_group(group, &selected, shown, element);
        let groups = self.sorted_with(element, groups, prepare)?;
        let body = self.with_focus_on(groups, |this, group| {
            let clauses = prepare(this, group);
            Ok(this
                .constructor(element, element.content_after(&["sort"]))?
                .within(clauses))
        })?;
        Ok(body.within(bindings))
    }

    /// Also gives the field that has the key as it is shown.
    fn groups_by_key(
        &mut self,
        element: &Element,
        way: &Attribute,
        items: Expr,
        collation: Option<&Expr>,
    ) -> Result<(Expr, Option<usize>)> {
        let (span, is_composite, is_adjacent) = (
            way.span,
            element.is_set("composite")?,
            way.name.local == "group-adjacent",
        );
        let is_changed = is_composite || collation.is_some() || is_adjacent;
        let tuples = self.with_focus_on(items, |this, focus| {
            let keys = this.select_in(element, way)?;
            let mut keys = this.core.atomized(keys);
            let tuple = |key: Expr| {
                let mut compared = collated(key.clone(), collation);
                if is_composite {
                    compared = compared.passed_to(Builtin::CompositeKey);
                }
                // A group keeps its first member's, which may be several values.
                let shown = is_changed.then(|| {
                    if is_adjacent {
                        key
                    } else {
                        Expr::tuple([key], span)
                    }
                });
                Expr::tuple(
                    Vec::from_iter(
                        [compared, Expr::var(focus.item, span)]
                            .into_iter()
                            .chain(shown),
                    ),
                    span,
                )
            };
            if is_adjacent && !is_composite {
                keys = this.require(keys, ItemType::Any, Occurrence::One, "XTTE1100");
            }
            if is_composite || is_adjacent {
                return Ok(this.core.share(keys, |_, key| tuple(key)));
            }
            if this.core.types.of(&keys).cardinality.may_be_many {
                keys = match collation {
                    Some(uri) => {
                        this.collated_call(Builtin::DistinctValues, vec![keys], uri.clone(), span)
                    }
                    None => keys.fold(FoldKind::Distinct),
                };
            }
            Ok(this.core.each(keys, |_, key| tuple(Expr::var(key, span))))
        })?;
        if is_adjacent {
            return Ok((
                Expr::call(Builtin::Runs, [tuples, Expr::literal(0_i64, span)], span),
                Some(2),
            ));
        }
        let groups = Expr {
            span,
            ..tuples.fold(FoldKind::Group {
                keys: 1,
                members: vec![FoldKind::Items; 1 + usize::from(is_changed)],
            })
        };
        if !is_changed && element.all("sort").next().is_none() {
            return Ok((groups, Some(0)));
        }
        // What `group by` gives may only be read field by field, and a sort would take it whole.
        let groups = self.core.each(groups, |core, group| {
            let shown = match is_changed {
                true => core.each(
                    Expr::field(group, 2, span).fold(FoldKind::First),
                    |_, first| Expr::field(first, 0, span),
                ),
                false => Expr::field(group, 0, span),
            };
            Expr::tuple([shown, Expr::field(group, 1, span)], span)
        });
        Ok((groups, Some(0)))
    }

    fn groups_by_pattern(
        &mut self,
        element: &Element,
        way: &Attribute,
        items: Expr,
        selected: &Selected,
    ) -> Result {
        let (span, pattern) = (way.span, self.parse_pattern(way)?);
        let tuples = self.with_focus_on(items, |this, focus| {
            let is_edge = this.is_match(element, &pattern, focus.item, selected)?;
            Ok(Expr::tuple(
                [is_edge, Expr::var(focus.item, span), Expr::empty(span)],
                span,
            ))
        })?;
        let rule = if way.name.local == "group-starting-with" {
            1_i64
        } else {
            2
        };
        Ok(Expr::call(
            Builtin::Runs,
            [tuples, Expr::literal(rule, span)],
            span,
        ))
    }

    /// Makes a group the current one, and its first member the context item.
    fn enter_group(
        &mut self,
        group: LoopFocus,
        selected: &Selected,
        shown: Option<usize>,
        element: &Element,
    ) -> Vec<Clause> {
        let span = element.span;
        let members = Expr::field(group.item, 1, span);
        let known = self.core.types.of(&members).detached();
        let (all, first) = (
            self.core
                .variable("group", known.clone().with_cardinality(Cardinality::SOME)),
            self.core.variable("item", known.one_item()),
        );
        self.xslt
            .known
            .extend([(all, selected.clone()), (first, selected.clone())]);
        self.focus = Focus::Loop(LoopFocus {
            item: first,
            ..group
        });
        self.set_ambient(Ambient::Group, Some(Expr::var(all, span)));
        let mut clauses = vec![
            Clause::Let {
                var: all,
                value: members,
            },
            Clause::Let {
                var: first,
                value: Expr::var(all, span).fold(FoldKind::First),
            },
        ];
        let key = shown.map(|index| {
            let value = Expr::field(group.item, index, span);
            let var = self.core.variable_for("key", &value);
            clauses.push(Clause::Let { var, value });
            Expr::var(var, span)
        });
        self.set_ambient(Ambient::GroupingKey, key);
        clauses
    }
}
