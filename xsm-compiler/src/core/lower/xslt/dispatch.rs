//! The choice of a template for an item: by its kind, then its name, and then the rest of each pattern.

use std::collections::BTreeMap;
use std::ops::Range;

use xsm_runtime::value::{
    Axis, ItemType, NodeKind, NodeTest, Occurrence, QName, SequenceType, Text,
};

use super::pattern::is_plain;
use super::selected::Selected;
use super::templates::Passed;
use super::{Ambient, Wanted, global_at};
use crate::Span;
use crate::core::lower::control::{any_of, first_match};
use crate::core::lower::scope::Focus;
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::types::Type;
use crate::core::{Check, Expr, VarId};
use crate::library::Builtin;

/// With more names than this, a node's is looked up in a table.
const MOST_TESTED_IN_TURN: usize = 16;

/// What a dispatch chooses among.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Choice {
    pub mode: usize,
    pub selected: Selected,
    pub ranks: Range<usize>,
    /// The ranks of the rules that the items' parent rules out.
    pub excluded: Vec<usize>,
}

/// The item and the parameters of a dispatch.
struct Given {
    mode: usize,
    item: VarId,
    passed: Passed,
    span: Span,
}

impl Lowerer<'_> {
    /// Declares the parameters of a function that stands for any template of a mode.
    fn given(&mut self, mode: usize, selected: &Selected, span: Span) -> (Vec<VarId>, Given) {
        let (mut parameters, focus) = self.implicit_parameters(Some(selected));
        self.focus = Focus::Loop(focus);
        self.set_ambient(Ambient::Mode, Some(Expr::literal(mode as i64, span)));
        let mut passed = Passed::new();
        for name in self.xslt.rules.modes[mode].parameters.clone() {
            parameters.push(self.core.variable(&name.to_string(), Type::any()));
            passed.push((name, Expr::var(parameters[parameters.len() - 1], span)));
        }
        (
            parameters,
            Given {
                mode,
                item: focus.item,
                passed,
                span,
            },
        )
    }

    pub(super) fn dispatch_function(
        &mut self,
        choice: &Choice,
        span: Span,
    ) -> Result<(Vec<VarId>, Expr)> {
        let (parameters, given) = self.given(choice.mode, &choice.selected, span);
        let ranks = self.xslt.rules.modes[choice.mode].rules.iter().copied();
        let ranks = self.overlapping(
            ranks.filter(|it| choice.ranks.contains(it) && !choice.excluded.contains(it)),
            &choice.selected,
        );
        let mut branches = Vec::new();
        for kind in choice.selected.kinds() {
            let known = Selected::of_kind(kind);
            let results = self.by_name(&given, &choice.selected.and(&known), kind, &ranks)?;
            branches.push((
                Expr::var(given.item, span).passes(known.test(kind)),
                results,
            ));
        }
        let last = match choice.selected.has_others() {
            true => self.in_turn(
                &given,
                &Selected::OTHERS,
                &self.overlapping(ranks.iter().copied(), &Selected::OTHERS),
            )?,
            false => branches.pop().map_or_else(|| Expr::empty(span), |it| it.1),
        };
        Ok((parameters, first_match(branches, last)))
    }

    fn overlapping(&self, ranks: impl Iterator<Item = usize>, known: &Selected) -> Vec<usize> {
        ranks
            .filter(|rank| self.xslt.rules.ranked[*rank].selected.overlaps(known))
            .collect()
    }

    fn by_name(
        &mut self,
        given: &Given,
        known: &Selected,
        kind: NodeKind,
        ranks: &[usize],
    ) -> Result {
        let (mut named, mut others, span) = (
            BTreeMap::<(Text, Text), Vec<usize>>::new(),
            Vec::new(),
            given.span,
        );
        for rank in self.overlapping(ranks.iter().copied(), known) {
            match &self.xslt.rules.ranked[rank].selected {
                Selected {
                    namespace: Some(namespace),
                    local: Some(local),
                    ..
                } if known.local.is_none() => {
                    named
                        .entry((namespace.clone(), local.clone()))
                        .or_default()
                        .push(rank);
                }
                _ => others.push(rank),
            }
        }
        let mut cases = Vec::new();
        for ((namespace, local), mut ranks) in named {
            let test = NodeTest::new(Some(kind), Some(&namespace), Some(&local));
            let known = Selected::of_step(Axis::SelfAxis, &test);
            ranks.extend(self.overlapping(others.iter().copied(), &known));
            ranks.sort_unstable();
            cases.push((
                test,
                QName::new(namespace, "", local),
                self.in_turn(given, &known, &ranks)?,
            ));
        }
        let (item, otherwise) = (
            Expr::var(given.item, span),
            self.in_turn(given, known, &others)?,
        );
        if cases.len() <= MOST_TESTED_IN_TURN {
            return Ok(first_match(
                cases
                    .into_iter()
                    .map(|it| (item.clone().passes(it.0), it.2))
                    .collect(),
                otherwise,
            ));
        }
        let (names, results): (Vec<_>, Vec<_>) = cases
            .into_iter()
            .map(|it| (Expr::literal(it.1, span), it.2))
            .unzip();
        let table = self.new_global("names".to_owned(), span);
        self.define_global(
            table,
            Expr::sequence(names, span).passed_to(Builtin::NameTable),
        );
        let number = Expr::call(Builtin::NameNumber, [item, global_at(table, span)], span);
        Ok(self.core.share(number, |_, number| {
            by_number(
                &number,
                (0..).zip([otherwise].into_iter().chain(results)).collect(),
            )
        }))
    }

    /// Whether the item, which is among those that are `known`, matches a rule.
    fn matches_rule(&mut self, given: &Given, known: &Selected, rank: usize) -> Expr {
        let (rule, span) = (
            &self.xslt.rules.ranked[rank],
            self.xslt.rules.ranked[rank].pattern.span,
        );
        let is_candidate = rule.selected.includes(given.item, known, span);
        if is_plain(&rule.pattern) {
            return is_candidate;
        }
        let function = self.want(Wanted::Pattern(rank), span);
        self.core.types.bind_function(
            function,
            Type::atomic(xsm_runtime::value::AtomicType::Boolean),
        );
        let passes = Expr::apply(function, vec![Expr::var(given.item, span)], span);
        if is_candidate.as_boolean() == Some(true) {
            passes
        } else {
            is_candidate.and(passes)
        }
    }

    /// The result of the first of these rules that matches, or else of the built-in one.
    fn in_turn(&mut self, given: &Given, known: &Selected, ranks: &[usize]) -> Result {
        let (mut branches, span, mode) =
            (Vec::new(), given.span, &self.xslt.rules.modes[given.mode]);
        let refuses_several = mode.refuses_several;
        if mode.needs_types
            && matches!(
                known.only_kind(),
                Some(NodeKind::Element | NodeKind::Attribute)
            )
        {
            return Ok(raise(
                "XTTE3100",
                "this mode is for validated nodes, and the input has none",
                span,
            ));
        }
        for (index, &rank) in ranks.iter().enumerate() {
            let (condition, rule) = (
                self.matches_rule(given, known, rank),
                self.xslt.rules.ranked[rank].clone(),
            );
            self.set_ambient(Ambient::Rule, Some(Expr::literal(rank as i64, span)));
            let mut result = self.call_of_template(
                rule.template,
                known.only_kind(),
                &given.passed,
                rule.pattern.span,
            );
            if refuses_several {
                let rivals = ranks[index + 1..].iter().copied().filter(|it| {
                    let other = &self.xslt.rules.ranked[*it];
                    (other.precedence, other.priority) == (rule.precedence, rule.priority)
                        && other.template != rule.template
                });
                let rivals = Vec::from_iter(rivals)
                    .into_iter()
                    .map(|it| self.matches_rule(given, known, it))
                    .collect();
                let refusal = raise(
                    "XTDE0540",
                    "an item matches several rules of one priority",
                    rule.pattern.span,
                );
                result = Expr::choose(any_of(rivals, span), refusal, result);
            }
            if condition.as_boolean() == Some(true) {
                return Ok(first_match(branches, result));
            }
            branches.push((condition, result));
        }
        Ok(first_match(
            branches,
            self.built_in(given, known.only_kind())?,
        ))
    }

    /// `kind` is `None` for items that are not nodes.
    fn built_in(&mut self, given: &Given, kind: Option<NodeKind>) -> Result {
        let (span, item) = (given.span, Expr::var(given.item, given.span));
        let as_text = |this: &Self| this.core.string(item.clone()).passed_to(Builtin::Text);
        let how = self.xslt.rules.modes[given.mode].on_no_match;
        let result = match (how, kind) {
            ("fail", _) => raise(
                "XTDE0555",
                "no template matches an item, and the mode says to fail then",
                span,
            ),
            ("deep-copy", _) => item.clone().passed_to(Builtin::CopyOf),
            ("deep-skip", Some(NodeKind::Element)) => Expr::empty(span),
            (_, Some(kind @ (NodeKind::Document | NodeKind::Element))) => {
                let function = self.want(Wanted::BuiltIn(given.mode, kind), span);
                Expr::apply(
                    function,
                    self.arguments_for_mode(given.mode, &given.passed, span),
                    span,
                )
            }
            ("shallow-copy", _) | ("text-only-copy", Some(NodeKind::Text)) => {
                item.clone().passed_to(Builtin::CopyOf)
            }
            ("text-only-copy", Some(NodeKind::Attribute)) => as_text(self),
            ("text-only-copy", None) => {
                let atomic = SequenceType::new(
                    ItemType::Atomic(xsm_runtime::value::AtomicType::AnyAtomic),
                    Occurrence::One,
                );
                as_text(self).only_if(self.core.checked(Check::Instance, &atomic, item.clone()))
            }
            _ => Expr::empty(span),
        };
        if kind.is_some() || matches!(how, "fail" | "deep-copy" | "shallow-copy" | "deep-skip") {
            return Ok(result);
        }
        let array = SequenceType::new(ItemType::Array(None), Occurrence::One);
        let members = self.apply_to(
            item.clone().passed_to(Builtin::LookupAll),
            Some(given.mode),
            &given.passed,
        )?;
        Ok(Expr::choose(
            self.core.checked(Check::Instance, &array, item),
            members,
            result,
        ))
    }

    pub(super) fn built_in_function(
        &mut self,
        mode: usize,
        kind: NodeKind,
        span: Span,
    ) -> Result<(Vec<VarId>, Expr)> {
        let (parameters, given) = self.given(mode, &Selected::of_kind(kind), span);
        // Where a template can pass a node on, the built-in rule may get any.
        self.xslt.within.is_unmatched = !self.xslt.passed.contains(&Ambient::Rule);
        let (item, how) = (
            Expr::var(given.item, span),
            self.xslt.rules.modes[mode].on_no_match,
        );
        let mut parts = Vec::new();
        if kind == NodeKind::Element && how != "text-only-copy" {
            let attributes = item.clone().step(
                Axis::Attribute,
                NodeTest::new(Some(NodeKind::Attribute), None, None),
                span,
            );
            parts.push(self.apply_to(attributes, Some(mode), &given.passed)?);
        }
        parts.push(self.apply_to(
            item.clone().step(Axis::Child, NodeTest::default(), span),
            Some(mode),
            &given.passed,
        )?);
        let content = Expr::sequence(parts, span);
        Ok((
            parameters,
            if how == "shallow-copy" {
                self.copy_around(item, kind, content, true)
            } else {
                content
            },
        ))
    }
}

/// The case with this number. The numbers ascend, and one of them is the right one.
pub(super) fn by_number(number: &Expr, cases: Vec<(i64, Expr)>) -> Expr {
    let span = number.span;
    let is_before = |case: &i64| {
        Expr::call(
            Builtin::IntegerLt,
            [number.clone(), Expr::literal(*case, span)],
            span,
        )
    };
    Expr::by_halves(cases, &is_before).unwrap_or_else(|| Expr::empty(span))
}
