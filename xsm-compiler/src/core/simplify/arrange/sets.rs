//! `union`, `intersect` and `except` of paths, as one loop that tests each node as it passes.

use xsm_runtime::value::{Axis, NodeTest};

use super::Arranger;
use super::segments::{Path, Segment, any_of, follow, is_reached};
use crate::Span;
use crate::core::builder::Builder;
use crate::core::{Expr, ExprKind, VarId, narrowed};
use crate::library::Builtin;

/// An operation on more paths than this is left as it is.
const MOST_PATHS: usize = 16;

/// A set operation and its operands, or else one of the paths, by its number.
enum Set {
    Path(usize),
    Both(Builtin, Box<[Set; 2]>),
}

impl Set {
    fn of(builder: &Builder, expr: &Expr, paths: &mut Vec<Path>, depth: usize) -> Option<Self> {
        (paths.len().max(depth) < MOST_PATHS).then_some(())?;
        match &expr.kind {
            ExprKind::Call {
                function: operator @ (Builtin::Union | Builtin::Intersect | Builtin::Except),
                arguments,
            } => {
                let left = Self::of(builder, &arguments[0], paths, depth + 1)?;
                let right = Self::of(builder, &arguments[1], paths, depth + 1)?;
                Some(Self::Both(*operator, [left, right].into()))
            }
            ExprKind::Sequence(parts) => {
                let sets = parts
                    .iter()
                    .map(|part| Self::of(builder, part, paths, depth + 1));
                sets.reduce(|left, right| Some(Self::Both(Builtin::Union, [left?, right?].into())))?
            }
            _ => {
                paths.push(Path::of_set(&builder.types, expr)?);
                Some(Self::Path(paths.len() - 1))
            }
        }
    }

    /// The paths that have all of its nodes between them.
    fn sources(&self) -> Vec<usize> {
        match self {
            Self::Path(number) => vec![*number],
            Self::Both(Builtin::Union, both) => both.iter().flat_map(Self::sources).collect(),
            Self::Both(_, both) => both[0].sources(),
        }
    }

    /// Whether it has a node, given whether each path does.
    fn condition(&self, has: &mut [Expr]) -> Expr {
        match self {
            Self::Path(number) => has[*number].take(),
            Self::Both(operator, both) => {
                let (left, right) = (both[0].condition(has), both[1].condition(has));
                match operator {
                    Builtin::Union => left.or(right),
                    Builtin::Intersect => left.and(right),
                    _ => left.and(right.negated()),
                }
            }
        }
    }
}

/// The axis and test of the step that some segments start with.
fn first_step(segments: &[Segment]) -> Option<(Axis, &NodeTest)> {
    match segments.first()? {
        Segment::Step(axis @ (Axis::Child | Axis::Descendant), test) => Some((*axis, test)),
        _ => None,
    }
}

impl Arranger<'_, '_> {
    /// `(a, b)/c` as `(a | b)/c`.
    pub(super) fn with_union(&mut self, step: &Expr) -> Option<Expr> {
        let ExprKind::Step { input, .. } = &step.kind else {
            return None;
        };
        let ExprKind::Sequence(parts) = &input.kind else {
            return None;
        };
        let is_path = |part| {
            Path::of(&self.builder.types, part).is_some_and(|it| it.is_from_document(self.builder))
        };
        (parts.len() <= MOST_PATHS && parts.iter().all(is_path)).then_some(())?;
        let union = |left, right| Expr::call(Builtin::Union, [left, right], input.span);
        Some(step.with_children(vec![parts.iter().cloned().reduce(union)?]))
    }

    pub(super) fn set_operation(&mut self, expr: &Expr) -> Option<Expr> {
        let mut paths = Vec::new();
        let set = Set::of(self.builder, expr, &mut paths, 0)?;
        let first = &paths[0];
        let is_alike = |path: &Path| path.start.fingerprint() == first.start.fingerprint();
        (self.builder.types.of(&first.start).in_document && paths.iter().all(is_alike))
            .then_some(())?;
        let is_shared = |index: &usize| {
            (paths.iter()).all(|it| {
                it.segments
                    .get(*index)
                    .is_some_and(|it| it.is_same(&first.segments[*index]))
            })
        };
        let shared = (0..first.segments.len()).take_while(is_shared).count();
        let parts = |length: &usize| {
            paths
                .iter()
                .all(|it| first_step(&it.segments[*length..]).is_some())
        };
        let shared = (0..=shared).rfind(parts)?;
        let rests = Vec::from_iter(paths.iter().map(|path| &path.segments[shared..]));
        let (axis, _) = first_step(rests[0])?;
        let is_one_step = |rest: &&[Segment]| {
            first_step(rest).is_some_and(|it| it.0 == axis)
                && rest[1..].iter().all(Segment::is_filter)
        };
        if rests.iter().all(is_one_step) {
            return self.in_one_step(&set, first, shared, &rests);
        }
        let is_union = set.sources().len() == paths.len();
        (is_union && first.is_flat_until(shared))
            .then(|| self.by_first_step(first, shared, &rests))
            .flatten()
            .or_else(|| self.by_ancestors(&set, &paths))
    }

    /// `P/a[p] except P/b[q]`
    fn in_one_step(
        &mut self,
        set: &Set,
        path: &Path,
        shared: usize,
        rests: &[&[Segment]],
    ) -> Option<Expr> {
        let (span, axis) = (path.start.span, first_step(rests[0])?.0);
        let sources = set.sources();
        let tests = sources
            .iter()
            .map(|number| Some(first_step(rests[*number])?.1.clone()));
        let tests = tests.collect::<Option<Vec<_>>>()?;
        let is_plain = path.segments[..shared]
            .iter()
            .all(|it| matches!(it, Segment::Step(..)));
        let needs_test = sources.len() < rests.len() || rests.iter().any(|rest| rest.len() > 1);
        (needs_test || !is_plain).then_some(())?;
        let parents = path.prefix(self.builder, shared);
        let candidates = if is_plain {
            any_of(&parents, axis, &tests)
        } else {
            let each = self.builder.each(parents, |_, parent| {
                any_of(&Expr::var(parent, span), axis, &tests)
            });
            self.builder.in_document_order(each)
        };
        Some(self.builder.each(candidates, |builder, node| {
            let mut has =
                Vec::from_iter(rests.iter().map(|rest| passes(builder, node, rest, span)));
            let node = Expr::var(node, span);
            if needs_test {
                node.only_if(set.condition(&mut has))
            } else {
                node
            }
        }))
    }

    /// `P/a/x | P/b/y`, as a loop over `P/(a | b)`.
    fn by_first_step(&mut self, path: &Path, shared: usize, rests: &[&[Segment]]) -> Option<Expr> {
        let (span, mut tests) = (path.start.span, Vec::<NodeTest>::new());
        for rest in rests {
            let (_, test) = first_step(rest).filter(|it| it.0 == Axis::Child)?;
            if !tests.contains(test) {
                tests
                    .iter()
                    .all(|other| narrowed(other, test).is_none())
                    .then_some(())?;
                tests.push(test.clone());
            }
        }
        let parents = path.prefix(self.builder, shared);
        let below = |builder: &mut Builder, child: VarId, test: &NodeTest| {
            let own = rests
                .iter()
                .filter(|rest| first_step(rest).is_some_and(|it| it.1 == test));
            let paths = own.map(|rest| follow(builder, Expr::var(child, span), &rest[1..]));
            let union = paths.reduce(|left, right| Expr::call(Builtin::Union, [left, right], span));
            union.unwrap_or_else(|| Expr::empty(span))
        };
        Some(self.builder.each(parents, |builder, parent| {
            builder.each(
                any_of(&Expr::var(parent, span), Axis::Child, &tests),
                |builder, child| {
                    let last = below(builder, child, &tests[0]);
                    tests[1..].iter().fold(last, |otherwise, test| {
                        let then = below(builder, child, test);
                        Expr::choose(Expr::var(child, span).passes(test.clone()), then, otherwise)
                    })
                },
            )
        }))
    }

    /// `//a/x except //b//x`, as a loop over `//x` that looks at the tags above each.
    fn by_ancestors(&mut self, set: &Set, paths: &[Path]) -> Option<Expr> {
        let start = &paths[0]
            .is_from_document(self.builder)
            .then_some(&paths[0])?
            .start;
        let last_test = |number: &usize| {
            let last = paths[*number]
                .segments
                .iter()
                .rposition(|it| !it.is_filter())?;
            Some(first_step(&paths[*number].segments[last..])?.1.clone())
        };
        let tests = set
            .sources()
            .iter()
            .map(last_test)
            .collect::<Option<Vec<_>>>()?;
        let candidates = any_of(start, Axis::Descendant, &tests);
        let node = self.builder.variable_over("item", &candidates);
        let has = paths
            .iter()
            .map(|it| is_reached(self.builder, node, &it.segments, start.span));
        let condition = set.condition(&mut has.collect::<Option<Vec<_>>>()?);
        Some(Expr::for_each(
            node,
            None,
            candidates,
            Expr::var(node, start.span).only_if(condition),
        ))
    }
}

/// Whether a node passes the test of one step, and the predicates after it.
fn passes(builder: &mut Builder, node: VarId, segments: &[Segment], span: Span) -> Expr {
    let conditions = segments.iter().filter_map(|segment| match segment {
        Segment::Step(_, test) => Some(Expr::var(node, span).passes(test.clone())),
        Segment::Filter(var, condition) => Some(builder.copy_for(condition, *var, node)),
        _ => None,
    });
    conditions
        .reduce(Expr::and)
        .unwrap_or_else(|| Expr::literal(true, span))
}
