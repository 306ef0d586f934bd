//! `xsl:number`. Counting is by an index where it can be, so that numbering every node stays linear.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis, ItemType, NodeKind, NodeTest, Occurrence};

use super::pattern::is_plain;
use super::selected::Selected;
use crate::Span;
use crate::core::lower::{Lowerer, Result};
use crate::core::types::Type;
use crate::core::{Expr, VarId};
use crate::library::Builtin;
use crate::xslt::Element;

/// A test of the node in a variable.
struct Test {
    node: VarId,
    condition: Expr,
    /// What can pass.
    selected: Selected,
}

impl Test {
    /// Whether it depends on nothing but the node.
    fn is_closed(&self) -> bool {
        self.condition
            .free_variables()
            .iter()
            .all(|var| *var == self.node)
    }
}

/// What is counted, and from where.
struct Counting {
    start: VarId,
    /// `None` is the nodes of the start's kind and name.
    count: Option<Test>,
    from: Option<Test>,
    /// Whether the nodes that are counted all have one kind and name.
    is_by_name: bool,
    span: Span,
}

impl Lowerer<'_> {
    /// The string that the instruction makes.
    pub(super) fn number(&mut self, element: &Element) -> Result {
        let (span, is_compatible) = (element.span, element.settings.is_backwards_compatible());
        let values = match self.select(element, "value")? {
            Some(_)
                if ["select", "level", "count", "from"]
                    .iter()
                    .any(|it| element.has(it)) =>
            {
                return Err(element.fault(
                    "XTSE0975",
                    "with `value`, there is nothing to select or count",
                ));
            }
            Some(value) if is_compatible => self.core.first_number(value),
            Some(values) => self.core.atomized(values),
            None => self.place_numbers(element)?,
        };
        self.keyword(element, "letter-value", " alphabetic traditional")?;
        if let Some(start) = element
            .attribute("start-at")
            .filter(|it| !it.value.contains('{'))
            && (start.words().next().is_none()
                || start.words().any(|it| it.parse::<i64>().is_err()))
        {
            return Err(start.invalid("a list of integers"));
        }
        let options = ["ordinal", "grouping-separator", "grouping-size", "start-at"]
            .map(|name| self.template_or(element, name, ""));
        let options = Expr::sequence(options.into_iter().collect::<Result<Vec<_>>>()?, span);
        let arguments = [
            self.template_or(element, "format", "1")?,
            values,
            options,
            Expr::literal(is_compatible, span),
        ];
        Ok(Expr::call(Builtin::FormatNumbers, arguments, span))
    }

    fn number_test(&mut self, element: &Element, local: &str) -> Result<Option<(Test, bool)>> {
        let Some(attribute) = element.attribute(local) else {
            return Ok(None);
        };
        let (pattern, node) = (
            self.parse_pattern(attribute)?,
            self.core.variable("node", Selected::NODES.item_type()),
        );
        let condition = self.is_match(element, &pattern, node, &Selected::NODES)?;
        let selected = self.matched_by(&pattern)?.and(&Selected::NODES);
        let is_by_name =
            is_plain(&pattern) && selected.namespace.is_some() && selected.local.is_some();
        Ok(Some((
            Test {
                node,
                condition,
                selected,
            },
            is_by_name,
        )))
    }

    fn place_numbers(&mut self, element: &Element) -> Result {
        let (span, node) = (element.span, ItemType::Node(NodeTest::default()));
        let value = match self.select(element, "select")? {
            Some(selected) => self.require(selected, node, Occurrence::One, "XTTE1000"),
            None => {
                let item =
                    self.context_item_or("XTTE0990", "`xsl:number` needs a context node", span);
                self.require(item, node, Occurrence::One, "XTTE0990")
            }
        };
        let (start, count) = (
            self.core.variable_for("start", &value),
            self.number_test(element, "count")?,
        );
        self.xslt.known.insert(start, self.selected(&value));
        let counting = Counting {
            start,
            is_by_name: count.as_ref().is_none_or(|it| it.1),
            count: count.map(|it| it.0),
            from: self.number_test(element, "from")?.map(|it| it.0),
            span,
        };
        let numbers = match element.keyword("level", &["single", "multiple", "any"])? {
            Some("any") => {
                let count = self.count_anywhere(&counting);
                self.core.share(count, |_, count| {
                    count.clone().only_if(Expr::call(
                        Builtin::IntegerGt,
                        [count, Expr::literal(0_i64, span)],
                        span,
                    ))
                })
            }
            level => self.count_by_level(&counting, level == Some("multiple")),
        };
        Ok(Expr::let_in(start, value, numbers))
    }

    /// Those of some nodes that pass.
    fn passing(&mut self, nodes: Expr, test: &Test) -> Expr {
        self.core.each(nodes, |core, node| {
            Expr::var(node, test.condition.span).only_if(core.copy_for(
                &test.condition,
                test.node,
                node,
            ))
        })
    }

    fn counted(&mut self, nodes: Expr, counting: &Counting) -> Expr {
        if let Some(test) = &counting.count {
            return self.passing(nodes, test);
        }
        let name = |var| Expr::var(var, counting.span).passed_to(Builtin::KindAndName);
        self.core.each(nodes, |_, node| {
            Expr::var(node, counting.span).only_if(Expr::call(
                Builtin::StringEq,
                [name(node), name(counting.start)],
                counting.span,
            ))
        })
    }

    /// A call of a new function, so that all that `body` does with its one parameter is in one tree.
    fn apart(
        &mut self,
        node: VarId,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Expr {
        let (function, parameter) = (
            self.new_function("number", span),
            self.core.variable("node", Selected::NODES.item_type()),
        );
        let body = body(self, Expr::var(parameter, span));
        self.core
            .types
            .bind_function(function, Type::atomic(AtomicType::Integer));
        self.define_function(function, vec![parameter], body);
        Expr::apply(function, vec![Expr::var(node, span)], span)
    }

    fn count_by_level(&mut self, counting: &Counting, is_multiple: bool) -> Expr {
        let span = counting.span;
        let lineage = || {
            Expr::var(counting.start, span).step(Axis::AncestorOrSelf, NodeTest::default(), span)
        };
        let mut nodes = match counting.count {
            None if !is_multiple => Expr::var(counting.start, span),
            _ => self.counted(lineage(), counting),
        };
        if !is_multiple {
            nodes = self.core.fold(FoldKind::Last, nodes, span);
        }
        if let Some(from) = &counting.from {
            let top = self.passing(lineage(), from).fold(FoldKind::Last);
            nodes = self.core.share(top, |core, top| {
                core.each(nodes, |_, node| {
                    Expr::var(node, span).only_if(is_not_before(node, top))
                })
            });
        }
        let node = self.core.variable_over("node", &nodes);
        let number = match &counting.count {
            Some(test) if !counting.is_by_name => self.place_among_siblings(node, test, span),
            _ => Expr::var(node, span).passed_to(Builtin::Rank),
        };
        Expr::for_each(node, None, nodes, number)
    }

    fn place_among_siblings(&mut self, node: VarId, test: &Test, span: Span) -> Expr {
        let narrowed = test
            .selected
            .only_kind()
            .map(|kind| test.selected.test(kind))
            .unwrap_or_default();
        let one = Expr::literal(1_i64, span);
        if !test.is_closed() {
            let earlier = self.passing(
                Expr::var(node, span).step(Axis::PrecedingSibling, narrowed, span),
                test,
            );
            return Expr::call(
                Builtin::IntegerAdd,
                [one, earlier.fold(FoldKind::Count)],
                span,
            );
        }
        self.apart(node, span, |this, node| {
            let parents = node.clone().step(Axis::Parent, NodeTest::default(), span);
            let (parent, key) = (
                this.core.variable_over("parent", &parents),
                Expr::string("", span),
            );
            let siblings = this.passing(
                Expr::var(parent, span).step(Axis::Child, narrowed, span),
                test,
            );
            let entries = this.core.each(siblings, |_, it| {
                Expr::tuple([key.clone(), Expr::var(it, span)], span)
            });
            let index = this.index_for(&Expr::var(parent, span), entries);
            let count = Expr::call(
                Builtin::CountKeyed,
                [index, node, key, Expr::empty(span)],
                span,
            );
            // A node without a parent, or an attribute, is the first.
            Expr::sequence([one, Expr::for_each(parent, None, parents, count)], span)
                .fold(FoldKind::Max)
        })
    }

    fn count_anywhere(&mut self, counting: &Counting) -> Expr {
        let (span, start) = (counting.span, Expr::var(counting.start, counting.span));
        let step = |axis| start.clone().step(axis, NodeTest::default(), span);
        let earlier = || {
            Expr::call(
                Builtin::Union,
                [step(Axis::Preceding), step(Axis::AncestorOrSelf)],
                span,
            )
        };
        let mut nodes = self.counted(earlier(), counting);
        if let Some(from) = &counting.from {
            let top = self.passing(earlier(), from).fold(FoldKind::Last);
            nodes = self.core.share(top, |core, top| {
                core.each(nodes, |_, node| {
                    Expr::var(node, span).only_if(is_not_before(node, top))
                })
            });
        }
        let by_search = nodes.fold(FoldKind::Count);
        if !counting
            .count
            .iter()
            .chain(&counting.from)
            .all(Test::is_closed)
        {
            return by_search;
        }
        let by_index = self.apart(counting.start, span, |this, start| {
            this.count_by_index(counting, start)
        });
        let is = |kind| start.clone().passes(NodeTest::new(Some(kind), None, None));
        match self.selected(&start).only_kind() {
            Some(NodeKind::Element) => by_index,
            _ => Expr::choose(
                is(NodeKind::Attribute).or(is(NodeKind::Namespace)),
                by_search,
                by_index,
            ),
        }
    }

    fn count_by_index(&mut self, counting: &Counting, start: Expr) -> Expr {
        let span = counting.span;
        let root = self.core.variable("root", Selected::NODES.item_type());
        let key_of = |node: Expr| {
            if counting.count.is_some() {
                Expr::string("count", span)
            } else {
                node.passed_to(Builtin::KindAndName)
            }
        };
        let wanted = counting
            .count
            .as_ref()
            .map_or(Selected::NODES, |it| it.selected.clone());
        let wanted = counting
            .from
            .iter()
            .fold(wanted, |all, it| all.or(&it.selected));
        let narrowed = wanted
            .only_kind()
            .map(|kind| wanted.test(kind))
            .unwrap_or_default();
        let entries = self.core.each(
            Expr::var(root, span).step(Axis::DescendantOrSelf, narrowed, span),
            |core, node| {
                let mut key_if = |test: &Option<Test>, key: Expr| {
                    Some(key.only_if(core.copy_for(
                        &test.as_ref()?.condition,
                        test.as_ref()?.node,
                        node,
                    )))
                };
                let key = key_of(Expr::var(node, span));
                let keys = [
                    Some(key_if(&counting.count, key.clone()).unwrap_or(key)),
                    key_if(&counting.from, Expr::string("from", span)),
                ];
                Expr::tuple(
                    [
                        Expr::sequence(keys.into_iter().flatten(), span),
                        Expr::var(node, span),
                    ],
                    span,
                )
            },
        );
        let index = self.index_for(&Expr::var(root, span), entries);
        let count = self.core.share(index, |_, index| {
            let from = Expr::call(
                Builtin::LastKeyed,
                [index.clone(), start.clone(), Expr::string("from", span)],
                span,
            );
            Expr::call(
                Builtin::CountKeyed,
                [index, start.clone(), key_of(start.clone()), from],
                span,
            )
        });
        Expr::let_in(root, start.passed_to(Builtin::Root), count)
    }
}

/// Whether a node is `top` or comes after it, or there is no such node.
fn is_not_before(node: VarId, top: Expr) -> Expr {
    let span = top.span;
    Expr::call(Builtin::Precedes, [Expr::var(node, span), top], span)
        .passed_to(Builtin::Boolean)
        .negated()
}
