//! `xsl:merge`, as a stable sort of all its sources, and then a loop over the runs of equal keys.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::is_ncname;

use super::sorting::{Ordering, collated};
use crate::Span;
use crate::core::clause::Clause;
use crate::core::lower::scope::{Focus, LoopFocus};
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::{Expr, VarId};
use crate::library::Builtin;
use crate::xslt::Element;

#[derive(Clone)]
pub(super) struct Merging {
    /// A tuple of the key that is compared, a tuple `(name of the source, item)` for each member, and the keys.
    group: VarId,
    names: Vec<String>,
}

const KEY_ATTRIBUTES: [&str; 5] = ["lang", "order", "collation", "case-order", "data-type"];

fn check_source(source: &Element, first: &Element, earlier: &[String]) -> Result<String> {
    let name = source.attribute("name").map(|it| it.value.trim_ascii());
    if name.is_some_and(|it| !is_ncname(it)) {
        return Err(source.required("name")?.invalid("a name without a prefix"));
    }
    if name.is_some_and(|name| earlier.iter().any(|it| it == name)) {
        return Err(source.fault("XTSE3190", "two sources have one name"));
    }
    let reads_files = source.has("for-each-source");
    if source.has("for-each-item") && (reads_files || source.is_set("streamable")?)
        || source.has("use-accumulators") && !reads_files
    {
        return Err(source.fault(
            "XTSE3195",
            "these attributes of `xsl:merge-source` do not go together",
        ));
    }
    if source.children.len() != first.children.len() {
        return Err(source.fault("XTSE2200", "all sources need the same number of keys"));
    }
    for (key, model) in source.elements().zip(first.elements()) {
        let [own, wanted] = [key, model].map(|it| {
            KEY_ATTRIBUTES.map(|name| it.attribute(name).map(|it| it.value.trim_ascii()))
        });
        if own.iter().zip(wanted).any(|(own, wanted)| {
            own.zip(wanted)
                .is_some_and(|it| it.0 != it.1 && !it.0.contains('{') && !it.1.contains('{'))
        }) {
            return Err(key.fault("XTDE2210", "all sources must order their keys alike"));
        }
    }
    Ok(name.unwrap_or_default().to_owned())
}

impl Lowerer<'_> {
    pub(super) fn merge(&mut self, element: &Element) -> Result {
        let (sources, span) = (Vec::from_iter(element.all("merge-source")), element.span);
        let (mut bindings, mut names, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let orderings = sources[0]
            .elements()
            .map(|key| self.ordering(key, &mut bindings))
            .collect::<Result<Vec<_>>>()?;
        for source in &sources {
            names.push(check_source(source, sources[0], &names)?);
            let name = &names[names.len() - 1];
            let mut anchors = self.select(source, "for-each-item")?;
            if let Some(addresses) = self.select(source, "for-each-source")? {
                let base = source.settings.base_uri.as_deref();
                anchors = Some(self.with_focus_on(addresses, |this, it| {
                    Ok(this.document_at(Expr::var(it.item, span), base))
                })?);
            }
            entries.push(match anchors {
                Some(anchors) => self.with_focus_on(anchors, |this, _| {
                    this.merge_entries(source, name, &orderings)
                })?,
                None => self.merge_entries(source, name, &orderings)?,
            });
        }
        let sorted = Expr::sequence(entries, span).fold(sort_of(&orderings));
        let groups = Expr::call(Builtin::Runs, [sorted, Expr::literal(0_i64, span)], span);
        let body = self.with_focus_on(groups, |this, focus| {
            this.xslt.within.merging = Some(Merging {
                group: focus.item,
                names,
            });
            let first = this.merge_group(None, span).fold(FoldKind::First);
            let item = this.core.variable_over("item", &first);
            this.focus = Focus::Loop(LoopFocus { item, ..focus });
            let actions = element
                .all("merge-action")
                .map(|it| this.constructor(it, &it.children));
            Ok(
                Expr::sequence(actions.collect::<Result<Vec<_>>>()?, span).within(vec![
                    Clause::Let {
                        var: item,
                        value: first,
                    },
                ]),
            )
        })?;
        Ok(body.within(bindings))
    }

    /// For each item of one input, a tuple of its sort keys and its part of a group.
    fn merge_entries(&mut self, source: &Element, name: &str, orderings: &[Ordering]) -> Result {
        let (items, span) = (self.required_select(source, "select")?, source.span);
        let entries = self.with_focus_on(items, |this, focus| {
            this.at_item(focus.item, span, |this| {
                let (mut clauses, mut fields, mut values, mut compared) =
                    (Vec::new(), Vec::new(), Vec::new(), Vec::new());
                this.xslt.within.merging = None;
                for (key, ordering) in source.elements().zip(orderings) {
                    let value = this.sort_value(key, ordering)?;
                    let value = this.shared(value, &mut clauses);
                    fields.extend(this.sort_fields(value.clone(), ordering, &mut clauses));
                    compared.push(
                        collated(value.clone(), ordering.collation.as_ref())
                            .passed_to(Builtin::CompositeKey),
                    );
                    values.push(value);
                }
                let member = Expr::tuple(
                    [Expr::string(name, span), Expr::var(focus.item, span)],
                    span,
                );
                let compared = Expr::sequence(compared, span).passed_to(Builtin::CompositeKey);
                fields.push(Expr::tuple(
                    [compared, member, Expr::sequence(values, span)],
                    span,
                ));
                Ok(Expr::tuple(fields, span).within(clauses))
            })
        })?;
        if source.is_set("sort-before-merge")? {
            return Ok(entries);
        }
        let width = orderings.iter().flat_map(Ordering::keys).count();
        let mut bindings = Vec::new();
        let entries = self.shared(entries, &mut bindings);
        let numbered = self.with_focus_on(entries.clone(), |this, entry| {
            let keys = (0..width).map(|index| Expr::field(entry.item, index, span));
            Ok(Expr::tuple(
                Vec::from_iter(keys.chain([this.reference(entry.position, span)])),
                span,
            ))
        })?;
        let check = numbered
            .fold(sort_of(orderings))
            .passed_to(Builtin::CheckSorted);
        Ok(Expr::sequence([check, entries], span).within(bindings))
    }

    /// `fn:current-merge-group`
    pub(super) fn merge_group(&mut self, source: Option<Expr>, span: Span) -> Expr {
        let Some(Merging { group, names }) = self.xslt.within.merging.clone() else {
            return raise("XTDE3480", "there is no current merge group here", span);
        };
        let members = Expr::field(group, 1, span);
        let Some(source) = source else {
            return self
                .core
                .each(members, |_, member| Expr::field(member, 1, span));
        };
        self.core.share(source, |core, source| {
            let names = Expr::sequence(names.iter().map(|it| Expr::string(it, span)), span);
            let own = core.each(members, |_, member| {
                Expr::field(member, 1, span).only_if(Expr::call(
                    Builtin::GeneralEq,
                    [Expr::field(member, 0, span), source.clone()],
                    span,
                ))
            });
            let unknown = raise(
                "XTDE3490",
                "no source of this `xsl:merge` has that name",
                span,
            );
            Expr::choose(
                Expr::call(Builtin::GeneralEq, [source, names], span),
                own,
                unknown,
            )
        })
    }

    /// `fn:current-merge-key`
    pub(super) fn merge_key(&self, span: Span) -> Expr {
        let merging = self.xslt.within.merging.as_ref();
        merging.map_or_else(
            || raise("XTDE3510", "there is no current merge key here", span),
            |it| Expr::field(it.group, 2, span),
        )
    }
}

fn sort_of(orderings: &[Ordering]) -> FoldKind {
    FoldKind::Sort(orderings.iter().flat_map(Ordering::keys).collect())
}
