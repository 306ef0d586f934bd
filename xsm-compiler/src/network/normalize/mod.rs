//! Moves steps and atomization into the loops that feed them.
//!
//! `/a/b[p]/c` arrives as a step from a loop. Inside the loop, the step starts from the loop's
//! variable, where a path machine can take it.

mod order;
mod positions;

pub(super) use order::lies_within;

use std::collections::{HashMap, HashSet};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, ItemType, NodeTest, Occurrence, SequenceType};

use crate::Span;
use crate::core::{Check, Expr, ExprKind, Function, Query, VarId, stays_within, with_stack};
use crate::library::Builtin;

pub fn normalize(query: &mut Query) {
    // A mode that only copies has been reduced to a step.
    for index in 0..query.functions.len() {
        let Function {
            parameters, body, ..
        } = &query.functions[index];
        if parameters
            .first()
            .is_some_and(|parent| body.as_children_of(*parent).is_some())
        {
            let (child, body) = (
                query.fresh_variable("child"),
                &mut query.functions[index].body,
            );
            *body = Expr::for_each(child, None, body.take(), Expr::var(child, body.span));
        }
    }
    let mut body = query.body.take();
    let singles = HashSet::from([query.document]);
    let mut normalizer = Normalizer { query, singles };
    normalizer.visit(&mut body);
    query.body = body;
}

struct Normalizer<'a> {
    query: &'a mut Query,
    /// Variables that are exactly one item.
    singles: HashSet<VarId>,
}

impl Normalizer<'_> {
    fn visit(&mut self, expr: &mut Expr) {
        if let ExprKind::For { var, .. } = expr.kind {
            self.singles.insert(var);
        }
        for operand in expr.children_mut() {
            with_stack(|| self.visit(operand));
        }
        *expr = self.rewrite(expr.take());
    }

    /// Rewrites the top of an expression whose operands are already normal.
    fn rewrite(&mut self, mut expr: Expr) -> Expr {
        let span = expr.span;

        if let Some(counted) = self.counted_in_place(&mut expr) {
            return counted;
        }
        // These take their input in any order.
        if let ExprKind::Step { input, .. }
        | ExprKind::Fold {
            kind: FoldKind::Count | FoldKind::Exists,
            input,
        } = &mut expr.kind
            && let Some(path) = self.among_siblings(input)
        {
            **input = path;
            if let ExprKind::Step {
                input,
                axis: Axis::Attribute,
                test,
            } = &mut expr.kind
            {
                let step = &mut |result: Expr| result.step(Axis::Attribute, test.clone(), span);
                return self.each_result(input.take(), step);
            }
        }
        if let ExprKind::Step { input, .. } = &mut expr.kind
            && let Some(union) = descendant_union(input)
        {
            **input = union;
        }
        match &mut expr.kind {
            // A type of any number of nodes is checked a node at a time.
            ExprKind::Check {
                check: Check::Require(_) | Check::Convert,
                expected,
                input,
            } if expected.occurrence == Occurrence::ZeroOrMore
                && matches!(expected.item, ItemType::Node(_))
                && self.is_child_path(input) =>
            {
                let var = self.single("checked");
                let nodes = std::mem::replace(&mut **input, Expr::var(var, span));
                Expr::for_each(var, None, nodes, expr)
            }
            ExprKind::Step { input, axis, test } if self.takes_step(input, *axis) => {
                let (axis, test) = (*axis, test.clone());
                self.each_result(input.take(), &mut |result| {
                    result.step(axis, test.clone(), span)
                })
            }
            ExprKind::Step { input, axis, test }
                if stays_within(*axis) && self.is_by_record(input) =>
            {
                let (axis, test, mut records) = (*axis, test.clone(), input.take());
                for body in records.children_mut().into_iter().skip(1) {
                    *body = with_stack(|| self.rewrite(body.take().step(axis, test.clone(), span)));
                }
                records
            }
            ExprKind::Step { input, axis, test }
                if is_sideways(*axis) && self.anchor(input).is_some() =>
            {
                self.step_within_parent(input.take(), *axis, test.clone(), span)
            }
            ExprKind::Call {
                function: Builtin::Data,
                arguments,
            } if is_compound(&arguments[0]) => {
                let atomize = &mut |result| Expr::call(Builtin::Data, [result], span);
                self.each_result(arguments[0].take(), atomize)
            }
            ExprKind::Call {
                function: Builtin::DocumentOrder,
                arguments,
            } => self.in_document_order(arguments[0].take()),
            ExprKind::Fold {
                kind: FoldKind::First,
                input,
            } if self.is_child_path(input) => {
                let (var, position, body) = self.only_first(span);
                Expr::for_each(var, Some(position), input.take(), body)
            }
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } if has_one_branch(source) && source.is_pure() => {
                let (var, mut body) = (*var, Some(body.take()));
                self.each_result(source.take(), &mut |source| {
                    let body = body.take().unwrap_or_else(|| Expr::empty(span));
                    Expr::for_each(var, None, source, body)
                })
            }
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } => match source.kind {
                ExprKind::Var(single) if self.singles.contains(&single) => {
                    body.rename(&HashMap::from([(*var, single)]));
                    body.take()
                }
                _ => expr,
            },
            _ => expr,
        }
    }

    fn single(&mut self, name: &str) -> VarId {
        let var = self.query.fresh_variable(name);
        self.singles.insert(var);
        var
    }

    /// Applies `change` to each part of `expr` that gives items of its result.
    fn each_result(
        &mut self,
        mut expr: Expr,
        change: &mut (dyn FnMut(Expr) -> Expr + Send),
    ) -> Expr {
        if gives_nothing(&expr) {
            return expr;
        }
        let results: Vec<&mut Expr> = match &mut expr.kind {
            ExprKind::For { body, .. } | ExprKind::Let { body, .. } => vec![body],
            ExprKind::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            ExprKind::Sequence(parts) => parts.iter_mut().collect(),

            _ => return self.rewrite(change(expr)),
        };
        for result in results {
            *result = with_stack(|| self.each_result(result.take(), change));
        }
        expr
    }

    /// Whether stepping from each result in turn gives document order without duplicates.
    fn takes_step(&self, input: &Expr, axis: Axis) -> bool {
        let is_branching = matches!(input.kind, ExprKind::If { .. } | ExprKind::Let { .. });
        let is_loop = matches!(input.kind, ExprKind::For { .. });
        match axis {
            // The index of a join is bound around the loop that probes it.
            _ if let ExprKind::Let { body, .. } = &input.kind
                && !has_no_list(input) =>
            {
                with_stack(|| self.takes_step(body, axis))
            }
            _ if is_branching => has_no_list(input),
            Axis::Attribute | Axis::SelfAxis if is_loop && is_filtered_step(input) => true,
            _ => stays_within(axis) && is_loop && self.anchor(input).is_some(),
        }
    }

    /// Whether this is a loop over nodes that do not nest, whose results each lie within their node.
    fn is_by_record(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::For { var, source, body, .. }
            if self.anchor(source).is_some() && order::lies_within(body, *var))
    }

    fn is_child_path(&self, expr: &Expr) -> bool {
        expr.as_step(Axis::Child).is_some() && self.anchor(expr).is_some()
    }

    /// The single node that all of the result lies in and how far below it, if the result is in
    /// document order and all of it lies at that depth.
    fn anchor(&self, expr: &Expr) -> Option<(VarId, usize)> {
        with_stack(|| match &expr.kind {
            ExprKind::Var(var) => self.singles.contains(var).then_some((*var, 0)),
            ExprKind::Step { input, axis, .. } => {
                let (var, depth) = self.anchor(input)?;
                let depth = match axis {
                    Axis::Child | Axis::Attribute => depth + 1,
                    Axis::SelfAxis => depth,
                    Axis::Parent => depth.checked_sub(1)?,
                    Axis::FollowingSibling | Axis::PrecedingSibling if depth > 0 => depth,
                    _ => return None,
                };
                Some((var, depth))
            }
            ExprKind::Fold {
                kind: FoldKind::First | FoldKind::Last,
                input,
            }
            | ExprKind::Check {
                check: Check::Require(_) | Check::Convert,
                expected:
                    SequenceType {
                        item: ItemType::Node(_),
                        ..
                    },
                input,
            }
            | ExprKind::Let { body: input, .. } => self.anchor(input),
            ExprKind::If {
                then, otherwise, ..
            } if otherwise.is_empty() => self.anchor(then),
            ExprKind::Sequence(parts) => {
                let mut results = parts.iter().filter(|part| !gives_nothing(part));
                self.anchor(results.next().filter(|_| results.next().is_none())?)
            }
            ExprKind::For {
                var, source, body, ..
            } => {
                let (_, below) = self.anchor(body).filter(|(inner, _)| inner == var)?;
                self.anchor(source)
                    .map(|(outer, depth)| (outer, depth + below))
            }
            ExprKind::Call {
                function: Builtin::Union,
                ..
            } => child_union(expr)
                .map(|(parent, _)| (parent, 1))
                .filter(|(var, _)| self.singles.contains(var)),
            _ => None,
        })
    }

    /// Writes a path as a loop over the parents of its nodes, or over nodes above those.
    fn by_parent(&mut self, mut path: Expr) -> Expr {
        let span = path.span;
        match &mut path.kind {
            ExprKind::Step {
                input,
                axis: Axis::Child | Axis::Attribute,
                ..
            } if self.anchor(input).is_some_and(|(_, depth)| depth > 0) => {
                let parent = self.single("parent");
                let parents = std::mem::replace(&mut **input, Expr::var(parent, span));
                Expr::for_each(parent, None, parents, path)
            }
            ExprKind::For {
                position: None,
                source,
                body,
                ..
            } if self.anchor(body).is_some_and(|(_, depth)| depth == 0) => {
                **source = with_stack(|| self.by_parent(source.take()));
                rotate(path)
            }
            _ => path,
        }
    }

    /// A step to parents or siblings, taken within each of the smallest nodes that contain both.
    fn step_within_parent(&mut self, input: Expr, axis: Axis, test: NodeTest, span: Span) -> Expr {
        let mut input = self.by_parent(input);
        match &mut input.kind {
            ExprKind::For { var, body, .. }
                if self
                    .anchor(body)
                    .is_some_and(|(anchor, depth)| anchor == *var && depth > 0) =>
            {
                **body = with_stack(|| self.rewrite(body.take().step(axis, test, span)));
                input
            }
            _ => input.step(axis, test, span),
        }
    }
}

/// `for $x in (for $p in P return X) return B` as `for $p in P for $x in X return B`.
fn rotate(mut outer: Expr) -> Expr {
    let ExprKind::For { source, .. } = &mut outer.kind else {
        return outer;
    };
    let ExprKind::For {
        var,
        position,
        source: parents,
        body,
    } = &mut source.kind
    else {
        return outer;
    };
    let (var, position, parents, nodes) = (*var, *position, parents.take(), body.take());
    **source = nodes;
    Expr::for_each(var, position, parents, outer)
}

/// Whether this only adds to the state of a loop.
fn gives_nothing(expr: &Expr) -> bool {
    expr.unfiltered()
        .arguments_of(Builtin::RunningAdd)
        .is_some()
}

fn is_sideways(axis: Axis) -> bool {
    matches!(
        axis,
        Axis::Parent | Axis::FollowingSibling | Axis::PrecedingSibling
    )
}

fn is_compound(expr: &Expr) -> bool {
    use ExprKind::{For, If, Let, Sequence};
    matches!(expr.kind, For { .. } | If { .. } | Let { .. } | Sequence(_))
}

/// Whether all items come from one place, under loops, bindings and conditions.
fn has_one_branch(expr: &Expr) -> bool {
    let mut result = expr;
    loop {
        result = match &result.kind {
            ExprKind::For { body, .. } | ExprKind::Let { body, .. } => body,
            ExprKind::If {
                then, otherwise, ..
            } if otherwise.is_empty() => then,
            ExprKind::If { .. } | ExprKind::Sequence(_) => return false,
            _ => return is_compound(expr),
        };
    }
}

/// Whether the result is one of several expressions, none of them a loop or a list.
fn has_no_list(expr: &Expr) -> bool {
    with_stack(|| match &expr.kind {
        ExprKind::Let { body, .. } => has_no_list(body),
        ExprKind::If {
            then, otherwise, ..
        } => has_no_list(then) && has_no_list(otherwise),
        _ => !is_compound(expr) || expr.is_empty(),
    })
}

/// Whether this is `step[predicate]`, whose nodes are distinct and in order, though they may nest.
fn is_filtered_step(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::For { var, source, body, .. }
        if matches!(source.kind, ExprKind::Step { .. }) && is_filter(*var, body))
}

/// Whether `body` gives `$var` or nothing.
pub(super) fn is_filter(var: VarId, mut body: &Expr) -> bool {
    loop {
        body = match &body.kind {
            ExprKind::Let { body, .. } => body,
            ExprKind::If {
                then, otherwise, ..
            } if otherwise.is_empty() => then,
            _ => return body.is_var(var),
        };
    }
}

/// The variable and tests of `$v/a | $v/b`.
fn child_union(expr: &Expr) -> Option<(VarId, Vec<&NodeTest>)> {
    if let Some([left, right]) = expr.arguments_of(Builtin::Union) {
        let (parent, mut tests) = with_stack(|| child_union(left))?;
        let (other, more) = child_union(right)?;
        tests.extend(more);
        return (parent == other).then_some((parent, tests));
    }
    let (input, test) = expr.as_step(Axis::Child)?;
    match input.kind {
        ExprKind::Var(parent) => Some((parent, vec![test])),
        _ => None,
    }
}

/// `$v//(a | b)` as `$v//a | $v//b`, which is one path.
fn descendant_union(expr: &Expr) -> Option<Expr> {
    let (var, input, body) = expr.as_loop_over_parents()?;
    let (parent, tests) = child_union(body)?;
    let is_path = input
        .descendants()
        .all(|e| matches!(e.kind, ExprKind::Step { .. } | ExprKind::Var(_)));
    if parent != var || !is_path {
        return None;
    }
    let step = |test: &NodeTest| {
        input
            .clone()
            .step(Axis::Descendant, test.clone(), expr.span)
    };
    tests
        .into_iter()
        .map(step)
        .reduce(|left, right| Expr::call(Builtin::Union, [left, right], expr.span))
}
