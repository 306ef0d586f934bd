//! Writes `copy ... modify` of the input as modes, which copy it as it passes.
//!
//! The target of each update is a path down from the copy. Together the paths are an automaton, and
//! each of its states that can be reached is a [mode](super::recursion): a function over the children
//! of a node, which tests each child against the next step of every path that is still alive. What
//! a child then becomes is for `rules` to say. `xsm edit` has the same automaton, and other rules.

mod automaton;
mod rules;

use xsm_runtime::functions::updates::{Action, NO_TARGET, NOT_ONE_NODE};
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind};

use super::arrange::{Path, Segment, follow, without_parents};
use super::recursion::unless_one;
use crate::Span;
use crate::core::builder::Builder;
use crate::core::lower::raise;
use crate::core::types::{ItemKind, Origin};
use crate::core::{Expr, ExprKind, VarId, narrowed, stays_within, with_stack};
use crate::library::{Above, Builtin};
use automaton::Automaton;

/// `for $node in COPY/segments return body`
struct Update {
    segments: Vec<Segment>,
    node: VarId,
    body: Expr,
}

/// The action, target and content, if this is one update.
fn as_update(expr: &Expr) -> Option<(Action, &Expr, &Expr)> {
    let [action, target, content, _] = expr.arguments_of(Builtin::Update)? else {
        return None;
    };
    Some((Action::from_code(action.as_integer()?)?, target, content))
}

/// Says whether anything changed.
pub(super) fn dispatch_updates(builder: &mut Builder) -> bool {
    let (mut body, mut has_changed) = (builder.query.body.take(), false);
    let mut replace = |expr: &mut Expr, modes: Option<Expr>| {
        has_changed |= modes.map(|modes| *expr = modes).is_some();
    };
    if builder.query.reports_progress {
        let modes = edits(builder, &body);
        replace(&mut body, modes);
    } else {
        body.visit_results(|expr| {
            let modes = transform(builder, expr);
            replace(expr, modes);
        });
    }
    builder.types.bind_all(&body);
    builder.query.body = body;
    has_changed
}

fn edits(builder: &mut Builder, rows: &Expr) -> Option<Expr> {
    let document = builder.query.document;
    let mut collector = Collector {
        builder,
        root: document,
        updates: Vec::new(),
        counted: Vec::new(),
    };
    collector.add(rows, None)?;
    let updates = collector.updates;
    Automaton::new(builder, &updates, false).start(document, NodeKind::Document, rows.span)
}

fn transform(builder: &mut Builder, expr: &Expr) -> Option<Expr> {
    let ExprKind::Let { var, value, body } = &expr.kind else {
        return None;
    };
    let ([source], ExprKind::Check { input, .. }) =
        (value.arguments_of(Builtin::Copy)?, &body.kind)
    else {
        return None;
    };
    let [_, checked] = input
        .arguments_of(Builtin::Updated)
        .filter(|it| it[0].is_var(*var))?
    else {
        return None;
    };
    let updates = &checked.arguments_of(Builtin::CheckedUpdates)?[1];
    let (known, span) = (builder.types.of(source), expr.span);
    let ItemKind::Node(Some(kind @ (NodeKind::Element | NodeKind::Document))) = known.item else {
        return None;
    };
    // A copy has nothing around it, and nodes of its own.
    let sees_difference = |part: &Expr| match &part.kind {
        ExprKind::Step { axis, .. } => {
            kind == NodeKind::Element && !stays_within(*axis) && !is_parent_of_step(part)
        }
        ExprKind::Call { function, .. } => {
            let facts = &function.facts;
            facts.shows_identity
                || facts.impure
                || kind == NodeKind::Element && facts.climbs != Above::Nothing
        }
        ExprKind::Apply { .. } => {
            kind == NodeKind::Element && builder.query.functions.iter().any(|it| climbs(&it.body))
        }
        _ => false,
    };
    let is_value = |used: &VarId| used == var || builder.types.of_variable(*used).is_atomic();
    let is_fit =
        known.in_document && source.is_pure() && updates.free_variables().iter().all(is_value);
    (is_fit && !updates.descendants().any(sees_difference)).then_some(())?;
    let mut collector = Collector {
        builder,
        root: *var,
        updates: Vec::new(),
        counted: Vec::new(),
    };
    collector.add(updates, None)?;
    let Collector {
        updates, counted, ..
    } = collector;
    let root = builder.variable_over("root", source);
    let copy = Automaton::new(builder, &updates, true).start(root, kind, span)?;
    let mut parts = vec![Expr::for_each(root, None, source.clone(), copy)];
    if !known.is_single() {
        let refusal = || raise("XUTY0013", NOT_ONE_NODE, source.span);
        parts.push(unless_one(builder, source, refusal(), refusal()));
    }
    for Counted {
        action,
        segments,
        condition,
        span,
    } in counted
    {
        let (code, message) = action.wrong_target();
        let start = builder.copy(source);
        let targets = follow(builder, start, &segments);
        let check = unless_one(
            builder,
            &targets,
            raise("XUDY0027", NO_TARGET, span),
            raise(code, message, span),
        );
        parts.push(condition.into_iter().fold(check, Expr::only_if));
    }
    Some(Expr::sequence(parts, span))
}

fn climbs(body: &Expr) -> bool {
    body.descendants().any(|part| match &part.kind {
        ExprKind::Step { axis, .. } => !stays_within(*axis),
        ExprKind::Call { function, .. } => function.facts.climbs != Above::Nothing,
        _ => false,
    })
}

/// Whether this is `a[p]/..`, which goes no higher than it came from.
fn is_parent_of_step(expr: &Expr) -> bool {
    let Some((mut nodes, _)) = expr.as_step(Axis::Parent) else {
        return false;
    };
    while let Some((_, source, _)) = nodes.as_loop().filter(|it| it.2.unfiltered().is_var(it.0)) {
        nodes = source;
    }
    matches!(
        nodes.kind,
        ExprKind::Step {
            axis: Axis::Child | Axis::Descendant | Axis::Attribute,
            ..
        }
    )
}

/// An update whose path must select exactly one node.
struct Counted {
    action: Action,
    segments: Vec<Segment>,
    condition: Option<Expr>,
    span: Span,
}

struct Collector<'a, 'q> {
    builder: &'a mut Builder<'q>,
    root: VarId,
    updates: Vec<Update>,
    counted: Vec<Counted>,
}

impl Collector<'_, '_> {
    /// Adds the updates of an expression, which are made if a condition holds.
    fn add(&mut self, expr: &Expr, condition: Option<&Expr>) -> Option<()> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Sequence(parts) => parts
                .iter()
                .try_for_each(|it| with_stack(|| self.add(it, condition))),
            ExprKind::If {
                condition: test,
                then,
                otherwise,
            } if !test.uses(self.root) => {
                let tests = [(**test).clone(), (**test).clone().negated()];
                tests
                    .into_iter()
                    .zip([then, otherwise])
                    .try_for_each(|(test, branch)| {
                        let test = condition
                            .cloned()
                            .into_iter()
                            .fold(test, |test, outer| outer.and(test));
                        with_stack(|| self.add(branch, Some(&test)))
                    })
            }
            _ if let Some((action, target, _)) = as_update(expr) => {
                let (node, mut body) = (self.builder.variable_over("target", target), expr.clone());
                *body.children_mut()[1] = Expr::var(node, span);
                let segments = self.add_loop(target, node, &body, condition)?;
                // The copy itself is one node.
                if action != Action::Delete && !segments.is_empty() {
                    let condition = condition.map(|it| self.builder.copy(it));
                    self.counted.push(Counted {
                        action,
                        segments,
                        condition,
                        span,
                    });
                }
                Some(())
            }
            _ => {
                let (node, source, body) = expr.as_loop()?;
                self.add_loop(source, node, body, condition).map(drop)
            }
        }
    }

    /// Gives the segments of the path.
    fn add_loop(
        &mut self,
        nodes: &Expr,
        node: VarId,
        mut body: &Expr,
        condition: Option<&Expr>,
    ) -> Option<Vec<Segment>> {
        let is_delete = as_update(body.unfiltered()).is_some_and(|it| it.0 == Action::Delete);
        if let Some([left, right]) = nodes.arguments_of(Builtin::Union)
            && (is_delete
                || self.builder.query.reports_progress
                || as_update(body).is_none() && self.are_apart(left, right))
        {
            with_stack(|| self.add_loop(left, node, body, condition))?;
            return self.add_loop(right, node, body, condition);
        }
        let mut path =
            Path::of(&self.builder.types, nodes).filter(|it| it.start.is_var(self.root))?;
        without_parents(self.builder, &mut path);
        let (selected, mut node) = (path.segments.clone(), node);
        let mut segments = path.segments;
        segments.extend(condition.map(|it| Segment::Filter(node, it.clone())));
        loop {
            if let Some((condition, rest)) = body.as_filter() {
                segments.push(Segment::Filter(node, condition.clone()));
                body = rest;
            } else if let Some((inner, source, rest)) = body.as_loop().filter(|it| !it.2.uses(node))
                && let Some(path) =
                    Path::of(&self.builder.types, source).filter(|it| it.start.is_var(node))
                && path.is_flat_until(path.segments.len())
                && path
                    .segments
                    .iter()
                    .all(|it| it.expr().is_none_or(|it| !it.uses(node)))
            {
                segments.extend(path.segments);
                (node, body) = (inner, rest);
            } else if let Some((inner, source, rest)) = body.as_loop().filter(|it| !it.2.uses(node))
                && let ExprKind::Fold {
                    kind: FoldKind::First,
                    input,
                } = &source.kind
                && input.as_children_of(node).is_some()
            {
                segments.push(Segment::Each(node, source.clone()));
                (node, body) = (inner, rest);
            } else {
                break;
            }
        }
        let parts = || segments.iter().filter_map(Segment::expr).chain([body]);
        let is_local =
            !parts().any(|it| it.uses(self.root)) && segments.iter().all(|it| self.stays_below(it));
        (is_local && self.updates_within(body, node)).then_some(())?;
        self.updates.push(Update {
            segments,
            node,
            body: body.clone(),
        });
        Some(selected)
    }

    /// Whether no node is on both paths.
    fn are_apart(&self, left: &Expr, right: &Expr) -> bool {
        let last_test = |nodes| {
            let mut segments = Path::of(&self.builder.types, nodes)?.segments.into_iter();
            match segments.rfind(|it| !it.is_filter())? {
                Segment::Step(_, test) => Some(test),
                _ => None,
            }
        };
        last_test(left)
            .zip(last_test(right))
            .is_some_and(|it| narrowed(&it.0, &it.1).is_none())
    }

    fn is_within(&self, nodes: &Expr, var: VarId) -> bool {
        let mut origin = self.builder.types.of(nodes).origin;
        loop {
            origin = match origin {
                Origin::Among(from) | Origin::Within(from) if from == var => return true,
                Origin::Among(from) | Origin::Within(from) => self.builder.types.origin_of(from),
                _ => return false,
            };
        }
    }

    fn stays_below(&self, segment: &Segment) -> bool {
        match segment {
            Segment::Step(axis, _) => stays_within(*axis),
            Segment::Filter(..) => true,
            Segment::Each(var, nodes) | Segment::Children(var, nodes) => {
                self.is_within(nodes, *var)
            }
        }
    }

    /// Whether each update in `body` changes only `node`, what is in it, or the nodes beside it.
    fn updates_within(&self, body: &Expr, node: VarId) -> bool {
        let functions = &self.builder.query.functions;
        let mut updates = body.descendants().filter_map(as_update);
        updates.all(|(action, target, content)| {
            // An attribute that is inserted beside a node goes to its parent.
            let is_beside = matches!(action, Action::Before | Action::After);
            let is_atomic = self.builder.types.of(content).is_atomic();
            self.is_within(target, node)
                && (!is_beside || is_atomic || content.gives_only_children(functions, &[]))
        })
    }
}
