//! Paths from the document that go up or sideways, or on from nodes that may nest.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeTest};

use super::Arranger;
use super::segments::{Path, Segment, follow, is_reached};
use crate::Span;
use crate::core::builder::Builder;
use crate::core::types::{Origin, Type};
use crate::core::{Expr, ExprKind, VarId, narrowed, stays_within};
use crate::library::Builtin;

fn is_sibling(axis: Axis) -> bool {
    matches!(axis, Axis::FollowingSibling | Axis::PrecedingSibling)
}

fn any_node(builder: &mut Builder, name: &str) -> VarId {
    let node = Type::document().step(Axis::Descendant, &NodeTest::default());
    builder.variable(name, node.one_item())
}

/// The index of the last segment before `end` that is no filter, and its step.
fn step_before(segments: &[Segment], end: usize) -> Option<(usize, Axis, NodeTest)> {
    let index = segments[..end].iter().rposition(|it| !it.is_filter())?;
    match &segments[index] {
        Segment::Step(axis, test) => Some((index, *axis, test.clone())),
        _ => None,
    }
}

/// What takes the place of a step along `axis`, to reach the parents of its nodes.
fn to_parents(axis: Axis) -> Option<Vec<Segment>> {
    match axis {
        Axis::Child | Axis::Attribute => Some(Vec::new()),
        Axis::Descendant => Some(vec![Segment::Step(
            Axis::DescendantOrSelf,
            NodeTest::default(),
        )]),
        _ => None,
    }
}

/// The nodes of one step and its filters, from their parent.
fn from_parent(builder: &mut Builder, parent: VarId, segments: &[Segment], span: Span) -> Expr {
    let mut segments = segments.to_vec();
    if let Segment::Step(axis @ Axis::Descendant, _) = &mut segments[0] {
        *axis = Axis::Child;
    }
    follow(builder, Expr::var(parent, span), &segments)
}

/// Writes `a[p]/..` as `.[a[p]]`, and `a[p]/ancestor::b` as `//b[.//a[p]]`. Says whether it did.
pub fn without_parents(builder: &mut Builder, path: &mut Path) -> bool {
    let mut has_changed = false;
    while let Some(segments) = without_first_climb(builder, path) {
        (path.segments, has_changed) = (segments, true);
    }
    has_changed
}

fn without_first_climb(builder: &mut Builder, path: &Path) -> Option<Vec<Segment>> {
    let (span, segments) = (path.start.span, &path.segments);
    let (climb, up, wanted) = segments
        .iter()
        .enumerate()
        .find_map(|(index, it)| match it {
            Segment::Step(axis @ (Axis::Parent | Axis::Ancestor), test) => {
                Some((index, *axis, test))
            }
            _ => None,
        })?;
    let (down, axis, test) = step_before(segments, climb)?;
    let above = any_node(builder, "above");
    let (mut new, below) = if up == Axis::Parent {
        let mut new = [&segments[..down], &to_parents(axis)?].concat();
        match new.last_mut() {
            _ if *wanted == NodeTest::default() => {}
            Some(Segment::Step(_, test)) => *test = narrowed(test, wanted)?,
            _ => new.push(Segment::Filter(
                above,
                Expr::var(above, span).passes(wanted.clone()),
            )),
        }
        (
            new,
            from_parent(builder, above, &segments[down..climb], span),
        )
    } else {
        wanted.local.as_ref()?;
        let is_only_step = down == 0 && axis == Axis::Descendant;
        let node = any_node(builder, "item");
        let filters = match is_only_step {
            true => segments[1..climb].to_vec(),
            false => vec![Segment::Filter(
                node,
                is_reached(builder, node, &segments[..climb], span)?,
            )],
        };
        let nodes = Expr::var(above, span).step(Axis::Descendant, test, span);
        (
            vec![Segment::Step(Axis::Descendant, wanted.clone())],
            follow(builder, nodes, &filters),
        )
    };
    new.push(Segment::Filter(above, below.fold(FoldKind::Exists)));
    new.extend_from_slice(&segments[climb + 1..]);
    Some(new)
}

impl Arranger<'_, '_> {
    pub(super) fn path(&mut self, expr: &Expr) -> Option<Expr> {
        let mut path = Path::of(&self.builder.types, expr)?;
        let is_from_document = path.is_from_document(self.builder);
        let has_changed = is_from_document && without_parents(self.builder, &mut path);
        let has_changed = self.within_parents(&mut path, is_from_document).is_some() || has_changed;
        let merged = (is_from_document && self.may_merge)
            .then(|| self.merged(&path))
            .flatten();
        merged.or_else(|| has_changed.then(|| path.prefix(self.builder, path.segments.len())))
    }

    /// Makes one segment of the first step that goes on to siblings, and of how it does.
    fn within_parents(&mut self, path: &mut Path, is_from_document: bool) -> Option<()> {
        let (span, segments) = (path.start.span, &path.segments);
        let index = segments.iter().position(|segment| match segment {
            Segment::Step(axis, _) => is_sibling(*axis),
            Segment::Filter(var, _) => {
                self.climbing.contains(var)
                    && segment.goes(|it| !stays_within(it))
                    && !segment.goes(|it| it == Axis::Ancestor)
            }
            Segment::Each(..) => segment.goes(is_sibling),
            Segment::Children(..) => false,
        })?;
        let (down, axis, _) = step_before(segments, index).filter(|it| it.1 != Axis::Attribute)?;
        let is_flat = axis == Axis::Child && path.is_flat_until(down);
        (is_flat || is_from_document).then_some(())?;
        let (parents, parent) = (to_parents(axis)?, any_node(self.builder, "parent"));
        let builder = &mut *self.builder;
        let children = match &segments[index] {
            // A loop over nodes that do not nest needs no merge.
            Segment::Filter(..) if is_flat => return None,
            Segment::Step(Axis::PrecedingSibling, _) if is_flat => return None,
            Segment::Step(Axis::FollowingSibling, test) => {
                let mut earlier = segments[down..index].to_vec();
                if let Segment::Step(axis, _) = &mut earlier[0] {
                    *axis = Axis::PrecedingSibling;
                }
                let later = Expr::var(parent, span).step(Axis::Child, test.clone(), span);
                builder.each(later, |builder, node| {
                    let earlier = follow(builder, Expr::var(node, span), &earlier);
                    Expr::var(node, span).only_if(earlier.fold(FoldKind::Exists))
                })
            }
            Segment::Each(var, body) => {
                is_nearest_sibling(body, *var).then_some(())?;
                let nodes = from_parent(builder, parent, &segments[down..index], span);
                let nearest =
                    builder.each(nodes, |builder, node| builder.copy_for(body, *var, node));
                without_repeats(builder, nearest)
            }
            _ => from_parent(builder, parent, &segments[down..=index], span),
        };
        let new = parents
            .into_iter()
            .chain([Segment::Children(parent, children)]);
        path.segments.splice(down..=index, new);
        Some(())
    }

    /// A path that goes on from nodes that may nest, as a loop over those whose results are merged.
    fn merged(&mut self, path: &Path) -> Option<Expr> {
        let is_plain = |it: &&Segment| {
            matches!(
                it,
                Segment::Step(Axis::Child | Axis::Descendant | Axis::DescendantOrSelf, _)
            )
        };
        let length = path.segments.iter().take_while(is_plain).count();
        let (span, rest) = (path.start.span, &path.segments[length..]);
        let Segment::Step(axis, test) = path.segments[..length].last()? else {
            return None;
        };
        let filters = rest.iter().take_while(|it| it.is_filter()).count();
        let (filters, down) = rest.split_at(filters);
        let climbs = |it: &Segment| match it {
            Segment::Filter(var, _) | Segment::Each(var, _) if self.climbing.contains(var) => true,
            Segment::Step(axis, _) => !stays_within(*axis),
            Segment::Each(var, body) => !is_within(self.builder, body, *var),
            _ => false,
        };
        // Each of many nested nodes would search all that is below it.
        let searches = test.local.is_some()
            && rest
                .iter()
                .any(|it| it.goes(|it| matches!(it, Axis::Descendant | Axis::DescendantOrSelf)));
        // `//a[1]` and `//(a | b)` are routes, and `//a[last()]` has a loop of its own.
        let has_own_plan = *axis == Axis::DescendantOrSelf
            && filters.is_empty()
            && matches!(down, [Segment::Each(_, body), more @ ..] if more.iter().all(|it| matches!(it, Segment::Step(Axis::Attribute, _))) || is_route(body));
        if path.is_flat_until(length)
            || searches
            || has_own_plan
            || rest.iter().any(|it| climbs(it) || !it.is_closed())
        {
            return None;
        }
        let attributes = down
            .iter()
            .position(|it| matches!(it, Segment::Step(Axis::Attribute, _)));
        let (down, attributes) = down.split_at(attributes.unwrap_or(down.len()));
        let gives_attributes = |it: &Segment| matches!(it, Segment::Each(_, body) if !body.gives_only_children(&self.builder.query.functions, &[]));
        if down.iter().any(gives_attributes)
            || down.is_empty()
                && (filters.is_empty() || attributes.is_empty() || test.local.is_some())
        {
            return None;
        }
        let candidates = path.prefix(self.builder, length);
        let tuples = self.builder.each(candidates, |builder, candidate| {
            let node = || Expr::var(candidate, span);
            let found = follow(builder, node(), &rest[..filters.len() + down.len()]);
            let tuples = builder.each(found, |builder, node| {
                placed(node, follow(builder, Expr::var(node, span), attributes))
            });
            match attributes.first().filter(|_| down.is_empty()) {
                // One that lacks the attribute is then ruled out by its tag.
                Some(step) => tuples.only_if(
                    follow(builder, node(), std::slice::from_ref(step)).fold(FoldKind::Exists),
                ),
                None => tuples,
            }
        });
        Some(tuples.fold(FoldKind::Merge(leading_steps(down))))
    }
}

/// The tuple that a merge takes, for a value that belongs where a node is.
pub(super) fn placed(node: VarId, value: Expr) -> Expr {
    let span = value.span;
    Expr::tuple(
        [Expr::var(node, span).passed_to(Builtin::Place), value],
        span,
    )
}

/// Child steps such that no node of the segments comes before the first that they reach.
fn leading_steps(segments: &[Segment]) -> Vec<NodeTest> {
    let mut steps = Vec::new();
    for segment in segments {
        let test = match segment {
            Segment::Filter(..) => continue,
            Segment::Step(axis, test) => (*axis == Axis::Child).then_some(test),
            Segment::Children(var, body) | Segment::Each(var, body) => child_test(body, *var),
        };
        let Some(test) = test else { break };
        steps.push(test.clone());
    }
    steps
}

/// If `expr` selects among the children of `parent`, or among siblings of those, the test that they pass.
fn child_test(expr: &Expr, parent: VarId) -> Option<&NodeTest> {
    match &expr.kind {
        ExprKind::Step { input, axis, test } if is_sibling(*axis) => {
            (input.as_variable().is_some() || child_test(input, parent).is_some()).then_some(test)
        }
        ExprKind::Fold {
            kind: FoldKind::First | FoldKind::Last,
            input,
        }
        | ExprKind::Let { body: input, .. } => child_test(input, parent),
        ExprKind::For {
            var, source, body, ..
        } => {
            let result = body.unfiltered();
            match result.is_var(*var) {
                true => child_test(source, parent),
                false => is_nearest_sibling(result, *var)
                    .then(|| child_test(source, parent).and(child_test(result, parent)))?,
            }
        }
        _ => expr.as_children_of(parent),
    }
}

fn is_within(builder: &Builder, expr: &Expr, var: VarId) -> bool {
    let origin = builder.types.of(expr).origin;
    origin == Origin::Within(var) || origin == Origin::Among(var)
}

/// Whether this is `$parent/a[2]` or `$parent/(a | b)`, which after `//` are routes.
fn is_route(body: &Expr) -> bool {
    match &body.kind {
        ExprKind::Fold {
            kind: FoldKind::First,
            input,
        } => input.as_step(Axis::Child).is_some(),
        ExprKind::For {
            position: Some(_),
            source,
            body,
            ..
        } => {
            source.as_step(Axis::Child).is_some()
                && body
                    .as_filter()
                    .and_then(|it| it.0.as_at_most())
                    .is_some_and(|it| it.1.as_integer().is_some())
        }
        _ => body.arguments_of(Builtin::Union).is_some(),
    }
}

/// Whether this is `$node/following-sibling::a[p][1]` or its like before the node, where `p` does not
/// depend on the node. Later nodes then give the same sibling, or a later one.
fn is_nearest_sibling(expr: &Expr, node: VarId) -> bool {
    let (mut siblings, axis) = match &expr.kind {
        ExprKind::Fold {
            kind: FoldKind::First,
            input,
        } => (&**input, Axis::FollowingSibling),
        ExprKind::Fold {
            kind: FoldKind::Last,
            input,
        } => (&**input, Axis::PrecedingSibling),
        _ => return false,
    };
    if let Some((var, source, body)) = siblings.as_loop()
        && body.unfiltered().is_var(var)
        && !body.uses(node)
    {
        siblings = source;
    }
    siblings.as_step(axis).is_some_and(|it| it.0.is_var(node))
}

/// Nodes that come in document order, without those that repeat the one before.
fn without_repeats(builder: &mut Builder, nodes: Expr) -> Expr {
    let (span, latest) = (
        nodes.span,
        builder.variable("latest", Type::any().one_item()),
    );
    let each = builder.each(nodes, |_, node| {
        let arguments = [
            Expr::var(latest, span),
            Expr::var(node, span).passed_to(Builtin::GenerateId),
        ];
        Expr::var(node, span).only_if(Expr::call(Builtin::IsNew, arguments, span))
    });
    Expr::let_in(latest, Expr::call(Builtin::Latest, [], span), each)
}
