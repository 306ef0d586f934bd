//! What a node becomes, once it is known which updates it is on the path of.
//!
//! An element whose updates change only its tag, or add to either end, is written around the mode for
//! its children, and so streams. Any other is held, and `op:updated` makes all the updates within it.

use xsm_runtime::functions::updates::Action;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::as_update;
use super::automaton::{Automaton, Outcome, Position};
use crate::core::simplify::arrange::{Segment, follow};
use crate::core::types::ItemKind;
use crate::core::{Element, ElementName, Expr, ExprKind};
use crate::library::Builtin;

/// The updates of one node.
#[derive(Default)]
struct Changes {
    /// Those that can change its name or attributes.
    tag: Vec<Expr>,
    /// The content of each, in order.
    others: Vec<(Action, Expr)>,
}

impl Changes {
    fn count(&self, action: Action) -> usize {
        self.others.iter().filter(|it| it.0 == action).count()
    }

    fn take(&mut self, action: Action) -> Vec<Expr> {
        self.others
            .extract_if(.., |it| it.0 == action)
            .map(|it| it.1)
            .collect()
    }
}

impl Automaton<'_, '_> {
    pub(super) fn rule(&mut self, outcome: Outcome, is_root: bool) -> Option<Expr> {
        let span = self.span;
        let node = Expr::var(outcome.node, span);
        let goes_on = !(outcome.next.is_empty() && outcome.attributes.is_empty());
        if goes_on && outcome.test.kind.is_none() {
            let elements = NodeTest::new(Some(NodeKind::Element), None, None);
            let mut leaf = outcome.clone();
            leaf.next.clear();
            leaf.attributes.clear();
            let leaf = self.rule(leaf, is_root)?;
            let Some(test) = outcome.narrowed(&elements) else {
                return Some(leaf);
            };
            let mut element = outcome;
            element.test = test;
            return Some(Expr::choose(
                node.passes(elements),
                self.rule(element, is_root)?,
                leaf,
            ));
        }
        let is_parent = matches!(
            outcome.test.kind,
            Some(NodeKind::Element | NodeKind::Document)
        );
        let mut own = Vec::new();
        for number in &outcome.matched {
            let update = &self.updates[*number];
            own.push(
                self.builder
                    .copy_for(&update.body, update.node, outcome.node),
            );
        }
        let own = Expr::sequence(own, span);
        let attributes = self.rest(&outcome, &outcome.attributes);
        if !self.copies {
            let children = (is_parent && !outcome.next.is_empty()).then(|| self.children(&outcome));
            let held = self.rest(&outcome, &outcome.held);
            return Some(Expr::sequence(
                [own, attributes, held].into_iter().chain(children),
                span,
            ));
        }
        // The root of a copy has nothing beside it.
        let is_in_place = |(action, target, _): (Action, &Expr, &Expr)| {
            !matches!(
                action,
                Action::Delete | Action::Replace | Action::Before | Action::After
            ) || matches!(
                target.kind,
                ExprKind::Step {
                    axis: Axis::Child | Axis::Descendant | Axis::Attribute,
                    ..
                }
            )
        };
        (!is_root || own.descendants().filter_map(as_update).all(is_in_place)).then_some(())?;
        let changes = outcome
            .held
            .is_empty()
            .then(|| self.changes(&outcome, &own, &attributes))
            .flatten();
        Some(match changes {
            Some(changes) => self.streamed(&outcome, changes),
            None => {
                let below = Vec::from_iter(outcome.next.iter().chain(&outcome.held).copied());
                let updates = Expr::sequence([own, attributes, self.rest(&outcome, &below)], span);
                Expr::call(Builtin::Updated, [node, updates], span)
            }
        })
    }

    /// The results of the bodies, for the nodes that the rest of some paths reach from a node.
    fn rest(&mut self, outcome: &Outcome, positions: &[Position]) -> Expr {
        let loops = positions.iter().map(|&(number, index)| {
            let update = &self.updates[number];
            let mut segments = update.segments[index..].to_vec();
            // The node itself has been tried already.
            if let Segment::Step(axis @ Axis::DescendantOrSelf, _) = &mut segments[0] {
                *axis = Axis::Descendant;
            }
            let nodes = follow(self.builder, Expr::var(outcome.node, self.span), &segments);
            (self.builder).each(nodes, |builder, var| {
                builder.copy_for(&update.body, update.node, var)
            })
        });
        Expr::sequence(loops, self.span)
    }

    /// The updates of a node, if they are such that it can stream.
    fn changes(&mut self, outcome: &Outcome, own: &Expr, attributes: &Expr) -> Option<Changes> {
        let mut changes = Changes::default();
        let kind = outcome.test.kind;
        changes.tag.extend(
            (!attributes.is_empty() && kind == Some(NodeKind::Element)).then(|| attributes.clone()),
        );
        let updates = match &own.kind {
            ExprKind::Sequence(parts) => parts.as_slice(),
            _ => std::slice::from_ref(own),
        };
        for update in updates {
            let (action, target, content) = as_update(update)?;
            if kind == Some(NodeKind::Element)
                && (action == Action::Rename && target.is_var(outcome.node)
                    || target
                        .as_step(Axis::Attribute)
                        .is_some_and(|it| it.0.is_var(outcome.node)))
            {
                changes.tag.push(update.clone());
                continue;
            }
            let known = self.builder.types.of(content);
            let is_content = known.is_atomic()
                || content.gives_only_children(&self.builder.query.functions, &[outcome.node]);
            let suits = match (action, kind) {
                (Action::First | Action::Into | Action::Last, Some(NodeKind::Element)) => true,
                (Action::First | Action::Into | Action::Last, Some(NodeKind::Document)) => {
                    is_content
                }
                (Action::Value, kind) => kind == Some(NodeKind::Element),
                (Action::Delete | Action::Before | Action::After | Action::Replace, _) => {
                    is_content
                }
                _ => false,
            };
            (target.is_var(outcome.node) && (suits || action == Action::Delete)).then_some(())?;
            changes.tag.extend(
                (!is_content && action != Action::Delete).then(|| self.builder.copy(update)),
            );
            let content = match known.item {
                _ if action == Action::Value => self.builder.fold(
                    FoldKind::Join(" ".to_owned()),
                    content.clone(),
                    content.span,
                ),
                ItemKind::Node(Some(NodeKind::Attribute)) => continue,
                ItemKind::Never
                | ItemKind::Node(Some(NodeKind::Element | NodeKind::Text | NodeKind::Comment)) => {
                    content.clone()
                }
                _ => content.clone().passed_to(Builtin::Inserted),
            };
            changes.others.push((action, content));
        }
        (changes.count(Action::Replace) <= 1 && changes.count(Action::Value) <= 1)
            .then_some(changes)
    }

    fn streamed(&mut self, outcome: &Outcome, mut changes: Changes) -> Expr {
        let span = self.span;
        let (before, after) = (changes.take(Action::Before), changes.take(Action::After));
        let is_gone = changes.count(Action::Replace) + changes.count(Action::Delete) > 0;
        let is_parent = matches!(
            outcome.test.kind,
            Some(NodeKind::Element | NodeKind::Document)
        );
        let is_unchanged = changes.tag.is_empty()
            && changes.others.is_empty()
            && (outcome.next.is_empty() || !is_parent);
        let itself = match is_gone {
            true => Expr::sequence(changes.take(Action::Replace), span),
            false if is_unchanged => Expr::var(outcome.node, span),
            false => self.rebuilt(outcome, changes),
        };
        Expr::sequence([before, vec![itself], after].concat(), span)
    }

    fn rebuilt(&mut self, outcome: &Outcome, mut changes: Changes) -> Expr {
        let span = self.span;
        let node = || Expr::var(outcome.node, span);
        let mut content = changes.take(Action::Value);
        if content.is_empty() {
            content.extend(changes.take(Action::First));
            content.push(self.children(outcome));
            content.extend(
                changes
                    .take(Action::Into)
                    .into_iter()
                    .chain(changes.take(Action::Last)),
            );
        }
        let content = Expr::sequence(content, span);
        if outcome.test.kind == Some(NodeKind::Document) {
            return content.passed_to(Builtin::Document);
        }
        let (name, attributes) = if changes.tag.is_empty() {
            let any = NodeTest::new(Some(NodeKind::Attribute), None, None);
            (
                node().passed_to(Builtin::NodeName),
                node().step(Axis::Attribute, any, span),
            )
        } else {
            let updates = Expr::sequence(changes.tag, span);
            let name = Expr::call(
                Builtin::UpdatedName,
                [node(), self.builder.copy(&updates)],
                span,
            );
            (
                name,
                Expr::call(Builtin::UpdatedTag, [node(), updates], span),
            )
        };
        let content = Expr::sequence(
            [
                node().passed_to(Builtin::NamespaceNodes),
                attributes,
                content,
            ],
            span,
        );
        let element = Element {
            name: ElementName::Computed(name),
            namespaces: Vec::new(),
            attributes: Vec::new(),
            content: vec![content],
        };
        Expr::element(element, span)
    }
}
