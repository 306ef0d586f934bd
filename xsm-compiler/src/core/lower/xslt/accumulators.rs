//! `xsl:accumulator`. Each is a function that works out its values for a whole tree when it is first asked.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{ItemType, NodeKind, NodeTest, Occurrence, QName};

use super::Wanted;
use super::declarations::{check_unreserved, winners};
use super::selected::Selected;
use crate::Span;
use crate::core::clause::Clause;
use crate::core::lower::control::first_match;
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::types::Type;
use crate::core::{Expr, VarId};
use crate::library::Builtin;
use crate::xslt::Element;

impl<'q> Lowerer<'q> {
    fn accumulators(&self) -> Result<Vec<(QName, &'q Element)>> {
        let named = self.xslt.sheet.all("accumulator").map(|it| {
            Ok((
                check_unreserved(it.element.own_name()?, it.element.span)?,
                it,
                &it.element,
            ))
        });
        winners(named, "XTSE3350")
    }

    pub(super) fn check_accumulators(&self) -> Result<()> {
        let declared = self.accumulators()?;
        let used = self
            .xslt
            .rules
            .modes
            .iter()
            .flat_map(|it| &it.accumulators)
            .flatten();
        match used
            .into_iter()
            .find(|name| declared.iter().all(|it| it.0 != **name))
        {
            Some(name) => Err(self.xslt.sheet.root.fault(
                "XTSE3300",
                format!("a mode uses `{name}`, which is no accumulator"),
            )),
            None => Ok(()),
        }
    }

    /// Its parameters are a node, and whether the value after it is wanted.
    pub(super) fn accumulator_function(
        &mut self,
        name: &QName,
        span: Span,
    ) -> Result<(Vec<VarId>, Expr)> {
        let Some((_, element)) = self.accumulators()?.into_iter().find(|it| it.0 == *name) else {
            return Ok((Vec::new(), Expr::empty(span)));
        };
        let (memo, expected) = (self.new_memo(span), self.type_in(element)?);
        let [asked, root, node] = ["asked", "root", "node"]
            .map(|name| self.core.variable(name, Selected::NODES.item_type()));
        let [wants_after, is_after] = ["wants-after", "is-after"].map(|name| {
            self.core
                .variable(name, Type::atomic(xsm_runtime::value::AtomicType::Boolean))
        });
        let [state, visit, earlier, next] =
            ["state", "visit", "earlier", "next"].map(|name| self.core.variable(name, Type::any()));
        let var = |var| Expr::var(var, span);
        let first = self.at_item(root, span, |this| {
            this.required_select(element, "initial-value")
        })?;
        let first = self.coerced(first, expected.as_ref(), "XPTY0004");
        let mut branches = Vec::new();
        for rule in element.all("accumulator-rule").rev() {
            let is_at_end = rule.keyword("phase", &["start", "end"])? == Some("end");
            let pattern = self.parse_pattern(rule.required("match")?)?;
            let phase = if is_at_end {
                var(is_after)
            } else {
                var(is_after).negated()
            };
            let condition = phase.and(self.is_match(rule, &pattern, node, &Selected::NODES)?);
            let result = self.scoped(|this| {
                let value = this.declare_expanded(QName::new("", "", "value"), Type::any());
                let result = this.at_item(node, span, |this| this.temporary(rule))?;
                Ok(Expr::let_in(
                    value,
                    var(earlier).passed_to(Builtin::UnlessCaught),
                    result,
                ))
            })?;
            let result = self.coerced(result, expected.as_ref(), "XPTY0004");
            branches.push((condition, self.core.or_caught(result)));
        }
        let on_slot = |function, value: Option<Expr>| {
            Expr::call(
                function,
                Vec::from_iter(
                    [var(state), Expr::literal(0_i64, span)]
                        .into_iter()
                        .chain(value),
                ),
                span,
            )
        };
        let note = Expr::call(
            Builtin::Accumulate,
            [var(node), memo.clone(), var(is_after), var(next)],
            span,
        );
        let clauses = vec![
            Clause::Let {
                var: state,
                value: Expr::call(Builtin::Slots, [self.core.or_caught(first)], span),
            },
            Clause::each(
                visit,
                Expr::call(Builtin::BeginAccumulating, [var(root), memo.clone()], span),
            ),
            Clause::Let {
                var: node,
                value: Expr::field(visit, 0, span),
            },
            Clause::Let {
                var: is_after,
                value: Expr::field(visit, 1, span),
            },
            Clause::Let {
                var: earlier,
                value: on_slot(Builtin::ReadSlot, None),
            },
            Clause::Let {
                var: next,
                value: first_match(branches, var(earlier)),
            },
        ];
        let pass = Expr::sequence([note, on_slot(Builtin::StoreSlot, Some(var(next)))], span)
            .within(clauses);
        let has_begun =
            Expr::call(Builtin::Remembered, [var(root), memo.clone()], span).fold(FoldKind::Exists);
        let value = Expr::call(
            Builtin::Accumulated,
            [var(asked), memo, var(wants_after)],
            span,
        );
        let body = Expr::sequence([pass.only_if(has_begun.negated()), value], span);
        Ok((
            vec![asked, wants_after],
            Expr::let_in(root, var(asked).passed_to(Builtin::Root), body),
        ))
    }

    /// `fn:accumulator-before` and `fn:accumulator-after`
    pub(super) fn accumulator_call(&mut self, name: Expr, is_after: bool, span: Span) -> Result {
        let item = self.context_item_or("XTDE3350", "an accumulator needs a context node", span);
        let mut bindings = Vec::new();
        let node = self.shared(
            self.require(
                item,
                ItemType::Node(NodeTest::default()),
                Occurrence::One,
                "XTTE3360",
            ),
            &mut bindings,
        );
        let names = self.accumulators()?.into_iter().map(|it| it.0).collect();
        let call = self.by_computed_name(name, names, ("accumulator", "XTDE3340"), |this, name| {
            let used = this.xslt.rules.modes[this.xslt.initial_mode]
                .accumulators
                .as_ref();
            let is_unused = used.is_some_and(|it| !it.contains(&name))
                && this.xslt.sheet.options.initial_template.is_none();
            let is_of_input = Expr::call(
                Builtin::IntegerGe,
                [
                    node.clone().passed_to(Builtin::Place),
                    Expr::literal(0_i64, span),
                ],
                span,
            );
            let unused = raise(
                "XTDE3362",
                &format!("the initial mode does not list `{name}` in `use-accumulators`"),
                span,
            );
            let call = Expr::apply(
                this.want(Wanted::Accumulator(name), span),
                vec![node.clone(), Expr::literal(is_after, span)],
                span,
            );
            if is_unused {
                Expr::choose(is_of_input, unused, call)
            } else {
                call
            }
        });
        let is = |kind| node.clone().passes(NodeTest::new(Some(kind), None, None));
        let refusal = raise(
            "XTTE3360",
            "an attribute or a namespace node has no accumulators",
            span,
        );
        Ok(Expr::choose(
            is(NodeKind::Attribute).or(is(NodeKind::Namespace)),
            refusal,
            call,
        )
        .within(bindings))
    }
}
