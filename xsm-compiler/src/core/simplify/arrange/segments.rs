//! A path as a flat list of steps and predicates, which is easier to rearrange than nested loops.

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use crate::Span;
use crate::core::builder::Builder;
use crate::core::types::{Order, Types};
use crate::core::{Expr, ExprKind, VarId, covers, stays_within, with_stack};
use crate::library::Builtin;

/// A larger expression is left as it is.
const LARGEST_PATH: usize = 400;

/// Takes nodes to nodes, in document order and once each.
#[derive(Clone)]
pub enum Segment {
    Step(Axis, NodeTest),
    /// Keeps those for which the condition holds.
    Filter(VarId, Expr),
    /// The nodes that an expression gives for any of them.
    Each(VarId, Expr),
    /// The same, where it gives children of that node, in order.
    Children(VarId, Expr),
}

impl Segment {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Step(..) => None,
            Self::Filter(_, expr) | Self::Each(_, expr) | Self::Children(_, expr) => Some(expr),
        }
    }

    pub fn is_filter(&self) -> bool {
        matches!(self, Self::Filter(..))
    }

    /// Whether it, or anything in it, is a step along such an axis.
    pub fn goes(&self, is_such: impl Fn(Axis) -> bool) -> bool {
        let mut parts = self.expr().into_iter().flat_map(Expr::descendants);
        matches!(self, Self::Step(axis, _) if is_such(*axis))
            || parts.any(|it| matches!(it.kind, ExprKind::Step { axis, .. } if is_such(axis)))
    }

    /// Whether it reads no variable but its own node, and changes nothing.
    pub fn is_closed(&self) -> bool {
        match self {
            Self::Step(..) => true,
            Self::Filter(var, expr) | Self::Each(var, expr) | Self::Children(var, expr) => {
                expr.free_variables().iter().all(|used| used == var)
            }
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let text = |var: &VarId, expr: &Expr| {
            Expr::let_in(*var, Expr::empty(expr.span), expr.clone()).fingerprint()
        };
        match (self, other) {
            (Self::Step(axis, test), Self::Step(other_axis, other)) => {
                (axis, test) == (other_axis, other)
            }
            (Self::Filter(var, expr), Self::Filter(other_var, other)) => {
                text(var, expr) == text(other_var, other)
            }
            _ => false,
        }
    }
}

/// Segments from one node, or from the documents of a collection.
#[derive(Clone)]
pub struct Path {
    pub start: Expr,
    pub segments: Vec<Segment>,
}

impl Path {
    /// The path that `expr` is, if it is one.
    pub fn of(types: &Types, expr: &Expr) -> Option<Self> {
        let known = expr.is_within_size(LARGEST_PATH).then(|| types.of(expr))?;
        (known.is_nodes() && known.order >= Order::Sorted).then(|| Self::of_set(types, expr))?
    }

    /// The same for nodes whose order and number do not matter.
    pub fn of_set(types: &Types, expr: &Expr) -> Option<Self> {
        let is_fit = expr.is_within_size(LARGEST_PATH) && expr.is_pure();
        let mut path = is_fit.then(|| Self::parts(types, expr))??;
        let known = types.of(&path.start);
        if let Some(Segment::Step(Axis::Child, test)) = path.segments.first()
            && test.kind == Some(NodeKind::Document)
        {
            path.start = path.start.step(Axis::Child, test.clone(), expr.span);
            path.segments.remove(0);
        }
        (known.is_single() && known.is_nodes()).then_some(path)
    }

    fn parts(types: &Types, expr: &Expr) -> Option<Self> {
        let parts = |expr| with_stack(|| Self::parts(types, expr));
        match &expr.kind {
            ExprKind::Var(_) => Some(Self {
                start: expr.clone(),
                segments: Vec::new(),
            }),
            ExprKind::Step { input, axis, test } => {
                let mut path = parts(input)?;
                path.segments.push(Segment::Step(*axis, test.clone()));
                Some(path)
            }
            _ if let Some([nodes]) = expr.arguments_of(Builtin::DocumentOrder) => parts(nodes),
            _ => {
                let (var, source, mut body) = expr.as_loop()?;
                let mut path = types.of(body).is_nodes().then(|| parts(source))??;
                while let Some((condition, rest)) = body.as_filter() {
                    path.segments.push(Segment::Filter(var, condition.clone()));
                    body = rest;
                }
                let uses_var = |it: &Segment| it.expr().is_some_and(|it| it.uses(var));
                match parts(body)
                    .filter(|it| it.start.is_var(var) && !it.segments.iter().any(uses_var))
                {
                    Some(inner) => path.segments.extend(inner.segments),
                    None => path.segments.push(Segment::Each(var, body.clone())),
                }
                Some(path)
            }
        }
    }

    /// Whether it starts at the input's document node, or at those of a collection.
    pub fn is_from_document(&self, builder: &Builder) -> bool {
        self.start.uses(builder.query.document)
    }

    /// The expression for its first `length` segments.
    pub fn prefix(&self, builder: &mut Builder, length: usize) -> Expr {
        follow(builder, self.start.clone(), &self.segments[..length])
    }

    /// Whether none of the nodes after its first `length` segments can contain another.
    pub fn is_flat_until(&self, length: usize) -> bool {
        self.segments[..length].iter().all(|segment| match segment {
            Segment::Step(axis, _) => {
                matches!(axis, Axis::Child | Axis::SelfAxis | Axis::Attribute)
            }
            Segment::Each(..) => false,
            Segment::Filter(..) | Segment::Children(..) => true,
        })
    }
}

/// The nodes that some segments reach from `nodes`.
pub fn follow(builder: &mut Builder, mut nodes: Expr, mut segments: &[Segment]) -> Expr {
    let span = nodes.span;
    while let Some(segment) = segments.split_off_first() {
        nodes = match segment {
            Segment::Step(axis, test) => builder.step(nodes, *axis, test.clone(), span),
            Segment::Filter(var, condition) => builder.each(nodes, |builder, node| {
                Expr::var(node, span).only_if(builder.copy_for(condition, *var, node))
            }),
            Segment::Each(var, body) => {
                let found = builder.each(nodes, |builder, node| builder.copy_for(body, *var, node));
                builder.in_document_order(found)
            }
            Segment::Children(var, body) => {
                // No type shows that these are in order, so the steps down from them are taken here.
                let down = segments.iter().take_while(|it| match it {
                    Segment::Step(axis, _) => stays_within(*axis),
                    other => other.is_filter(),
                });
                let is_flat = builder.types.of(&nodes).order == Order::Flat;
                let below;
                (below, segments) = segments.split_at(if is_flat { down.count() } else { 0 });
                let found = builder.each(nodes, |builder, parent| {
                    let children = builder.copy_for(body, *var, parent);
                    builder.each(children, |builder, child| {
                        with_stack(|| follow(builder, Expr::var(child, span), below))
                    })
                });
                if is_flat {
                    found
                } else {
                    builder.in_document_order(found)
                }
            }
        };
    }
    nodes
}

/// Whether a node is one that some child and descendant steps reach from a document, and so one that
/// their predicates pass. It is found out by going up.
pub fn is_reached(
    builder: &mut Builder,
    node: VarId,
    segments: &[Segment],
    span: Span,
) -> Option<Expr> {
    let Some((last, before)) = segments.split_last() else {
        let document = NodeTest::new(Some(NodeKind::Document), None, None);
        return Some(Expr::var(node, span).passes(document));
    };
    Some(match last {
        Segment::Filter(var, condition) => {
            let reached = with_stack(|| is_reached(builder, node, before, span))?;
            reached.and(builder.copy_for(condition, *var, node))
        }
        // Any node is a descendant of its document, but that document is not.
        Segment::Step(Axis::Descendant, test) if before.is_empty() => match test.kind {
            None | Some(NodeKind::Document) => is_reached(builder, node, &[], span)?
                .negated()
                .and(Expr::var(node, span).passes(test.clone())),
            Some(_) => Expr::var(node, span).passes(test.clone()),
        },
        Segment::Step(axis @ (Axis::Child | Axis::Descendant), test) => {
            let up = if *axis == Axis::Child {
                Axis::Parent
            } else {
                Axis::Ancestor
            };
            let above = Expr::var(node, span).step(up, NodeTest::default(), span);
            let var = builder.variable_over("above", &above);
            let reached = with_stack(|| is_reached(builder, var, before, span))?;
            (Expr::var(node, span).passes(test.clone())).and(Expr::some(var, above, reached))
        }
        _ => return None,
    })
}

/// The nodes along an axis that pass any of some tests, in the form that is one route.
pub fn any_of(nodes: &Expr, axis: Axis, tests: &[NodeTest]) -> Expr {
    let is_needed = |(index, test): &(usize, &NodeTest)| {
        let is_wider = |(other, wide): (usize, &NodeTest)| {
            covers(wide, test) && (wide != *test || other < *index)
        };
        !tests.iter().enumerate().any(is_wider)
    };
    let steps = tests.iter().enumerate().filter(is_needed);
    let steps = steps.map(|(_, test)| nodes.clone().step(axis, test.clone(), nodes.span));
    let union = |left, right| Expr::call(Builtin::Union, [left, right], nodes.span);
    steps
        .reduce(union)
        .unwrap_or_else(|| Expr::empty(nodes.span))
}
