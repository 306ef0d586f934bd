//! Loops whose bodies read a little of the siblings before or after each node.
//!
//! The loop is widened to those siblings too. A fold over the earlier ones then *runs* beside it, and
//! is read at each node. A node that needs the next few *waits* until they have come. Either way the
//! parent is not held, and no sibling is visited twice.

use std::collections::HashSet;

use xsm_runtime::operators::{FoldKind, running_code};
use xsm_runtime::value::{AtomicType, Axis, ItemType, NodeTest, Occurrence, SequenceType};

use super::Arranger;
use super::segments::any_of;
use crate::Span;
use crate::core::builder::Builder;
use crate::core::clause::Clause;
use crate::core::simplify::effects::{is_repeatable, may_fail};
use crate::core::simplify::select::last_position;
use crate::core::types::{ItemKind, Type};
use crate::core::{Check, Expr, ExprKind, VarId, covers};
use crate::library::Builtin;

/// A larger expression is not run for each sibling.
const LARGEST_MAPPED: usize = 200;

/// An expression of the siblings of a node, that is the same as one for each of them in turn.
struct Mapped {
    test: NodeTest,
    /// For one sibling.
    each: Expr,
}

struct Widener<'a, 'q> {
    builder: &'a mut Builder<'q>,
    node: VarId,
    /// Stands for each child in the wider loop.
    child: VarId,
    /// The node, and what the body binds.
    inner: HashSet<VarId>,
    states: Vec<Clause>,
    /// What is done for the children that pass each test, after any result for them.
    additions: Vec<(NodeTest, Expr)>,
    span: Span,
}

impl Arranger<'_, '_> {
    /// `for $node in children return body`, where `children` is a step from one parent.
    pub(super) fn with_siblings(
        &mut self,
        node: VarId,
        children: &Expr,
        body: &Expr,
    ) -> Option<Expr> {
        let ((parent, own), span) = (children.as_step(Axis::Child)?, children.span);
        let any_child = parent.clone().step(Axis::Child, NodeTest::default(), span);
        let mut widener = Widener {
            child: self.builder.variable_over("child", &any_child),
            builder: self.builder,
            node,
            inner: body
                .descendants()
                .flat_map(Expr::binds)
                .chain([node])
                .collect(),
            states: Vec::new(),
            additions: Vec::new(),
            span,
        };
        let mut body = body.clone();
        body.visit_mut(|expr| _ = widener.count_the_others(expr, parent));
        let delay = widener.delay(&mut body);
        let mut reads = Vec::new();
        body.visit_mut(|expr| {
            if let Some(read) = widener.running(expr, delay.is_some()) {
                *expr = read;
                if let Some((_, tuple)) = delay {
                    // It is read when the node passes, and used when it has waited.
                    reads.push(widener.builder.or_caught(expr.take()));
                    *expr =
                        field_of_node(tuple, reads.len(), span).passed_to(Builtin::UnlessCaught);
                }
            }
        });
        let Widener {
            child,
            states,
            mut additions,
            ..
        } = widener;
        (!states.is_empty()).then_some(())?;
        let (each_node, turn) = match delay {
            None => (Expr::let_in(node, Expr::var(child, span), body.take()), 0),
            Some((state, _)) => {
                reads.insert(0, Expr::var(child, span));
                let arguments = [Expr::var(state, span), Expr::tuple(reads, span)];
                // A node follows those before it, and not itself.
                (Expr::call(Builtin::Wait, arguments, span), 1)
            }
        };
        additions.insert(turn, (own.clone(), each_node));
        let tests = Vec::from_iter(additions.iter().map(|it| it.0.clone()));
        let steps = additions.into_iter().map(|(test, step)| {
            match tests.iter().all(|it| covers(&test, it)) {
                true => step,
                false => step.only_if(Expr::var(child, span).passes(test)),
            }
        });
        let mut each = Expr::for_each(
            child,
            None,
            any_of(parent, Axis::Child, &tests),
            Expr::sequence(steps, span),
        );
        if let Some((state, tuple)) = delay {
            let tuples = Expr::sequence(
                [
                    each,
                    Expr::var(state, span).passed_to(Builtin::StillWaiting),
                ],
                span,
            );
            let waited = self.builder.checked(
                Check::Require("XPTY0004"),
                &one_node(own),
                field_of_node(tuple, 0, span),
            );
            each = Expr::for_each(tuple, None, tuples, Expr::let_in(node, waited, body));
        }
        Some(each.within(states))
    }
}

fn one_node(test: &NodeTest) -> SequenceType {
    SequenceType::new(
        ItemType::Node(NodeTest::new(test.kind, None, None)),
        Occurrence::One,
    )
}

/// A field of the tuple that has waited.
fn field_of_node(released: VarId, index: usize, span: Span) -> Expr {
    let tuple = Expr::field(released, 0, span).into();
    Expr::new(ExprKind::Field { tuple, index }, span)
}

impl Widener<'_, '_> {
    fn state(&mut self, start: Builtin, argument: i64) -> VarId {
        let var = self.builder.variable("siblings", Type::any().one_item());
        let value = Expr::literal(argument, self.span).passed_to(start);
        self.states.push(Clause::Let { var, value });
        var
    }

    fn is_outer(&self, expr: &Expr) -> bool {
        expr.free_variables()
            .iter()
            .all(|var| !self.inner.contains(var))
    }

    /// `expr` for one sibling along `axis`, if it maps over those.
    fn mapped(&self, expr: &Expr, axis: Axis) -> Option<Mapped> {
        let mut each = expr.is_within_size(LARGEST_MAPPED).then(|| expr.clone())?;
        let mut source = &mut each;
        let test = loop {
            match &source.kind {
                ExprKind::Step {
                    input,
                    axis: along,
                    test,
                } if input.is_var(self.node) => {
                    break (*along == axis).then(|| test.clone())?;
                }
                ExprKind::Step {
                    axis: Axis::Child | Axis::Attribute | Axis::Descendant,
                    input,
                    ..
                } if !matches!(input.kind, ExprKind::For { .. }) || is_filter(input) => {}
                ExprKind::For { position: None, .. }
                | ExprKind::Call {
                    function: Builtin::Data,
                    ..
                } => {}
                _ => return None,
            }
            source = source.children_mut().swap_remove(0);
        };
        *source = Expr::var(self.child, self.span);
        is_repeatable(&self.builder.types, expr).then_some(Mapped { test, each })
    }

    fn caught(&mut self, value: Expr) -> Expr {
        self.builder.types.bind_all(&value);
        match may_fail(&self.builder.types, &value) {
            true => self.builder.or_caught(value),
            false => value,
        }
    }

    /// Writes a count of the later siblings as that of all, less the earlier ones and the node.
    fn count_the_others(&mut self, expr: &mut Expr, parent: &Expr) -> Option<()> {
        let (
            span,
            ExprKind::Fold {
                kind: FoldKind::Count,
                input,
            },
        ) = (expr.span, &expr.kind)
        else {
            return None;
        };
        let Mapped { test, each } = self.mapped(input, Axis::FollowingSibling)?;
        (self.is_outer(&each) && !may_fail(&self.builder.types, &each)).then_some(())?;
        let (child, node) = (self.child, Expr::var(self.node, span));
        let [all, earlier, own] = [
            (parent, Axis::Child),
            (&node, Axis::PrecedingSibling),
            (&node, Axis::SelfAxis),
        ]
        .map(|(from, axis)| {
            let nodes = from.clone().step(axis, test.clone(), span);
            (self
                .builder
                .each(nodes, |builder, var| builder.copy_for(&each, child, var)))
            .fold(FoldKind::Count)
        });
        let less = |left, right| Expr::call(Builtin::IntegerSubtract, [left, right], span);
        *expr = less(less(all, earlier), own);
        Some(())
    }

    /// If `expr` is a fold over the earlier siblings, starts that running and gives what reads it.
    fn running(&mut self, expr: &Expr, is_delayed: bool) -> Option<Expr> {
        let span = self.span;
        let (kind, Mapped { test, mut each }, keys) =
            match (&expr.kind, expr.arguments_of(Builtin::GeneralEq)) {
                (ExprKind::Fold { kind, input }, _) => {
                    let mut mapped = self.mapped(input, Axis::PrecedingSibling)?;
                    let keys = self.take_keys(&mut mapped.each, *kind == FoldKind::Exists);
                    (kind.clone(), mapped, keys)
                }
                (_, Some(operands))
                    if operands
                        .iter()
                        .all(|it| self.builder.types.of(it).is_textual()) =>
                {
                    let (side, mut mapped) = [0, 1].into_iter().find_map(|side| {
                        Some((side, self.mapped(&operands[side], Axis::PrecedingSibling)?))
                    })?;
                    let key = std::mem::replace(&mut mapped.each, Expr::literal(true, span));
                    (
                        FoldKind::Exists,
                        mapped,
                        Some([key, operands[1 - side].clone()]),
                    )
                }
                _ => return None,
            };
        let start = if keys.is_some() {
            Builtin::RunningByKey
        } else {
            Builtin::Running
        };
        let [key, wanted] =
            keys.unwrap_or_else(|| [Expr::string("", span), Expr::string("", span)]);
        let is_known = |var: &VarId| *var == self.node || !self.inner.contains(var);
        let can_read = !is_delayed || wanted.free_variables().iter().all(is_known);
        (self.is_outer(&each) && self.is_outer(&key) && can_read).then_some(())?;
        let state = self.state(start, running_code(&kind)?);
        if matches!(kind, FoldKind::Exists) {
            each = Expr::literal(true, span).only_if(each.fold(FoldKind::Exists));
        } else if kind == FoldKind::Count {
            each = self.builder.each(each, |_, _| Expr::literal(true, span));
        }
        let arguments = [Expr::var(state, span), self.caught(each), self.caught(key)];
        self.additions
            .push((test, Expr::call(Builtin::RunningAdd, arguments, span)));
        let wanted = match is_delayed {
            true => self.builder.copy_for(&wanted, self.node, self.child),
            false => wanted,
        };
        let read = Expr::call(Builtin::SoFar, [Expr::var(state, span), wanted], span);
        Some(self.typed_as(expr, read))
    }

    /// `value`, with what is known of the type of `like`.
    fn typed_as(&self, like: &Expr, value: Expr) -> Expr {
        let known = self.builder.types.of(like);
        let item = match known.item {
            ItemKind::Atomic(atomic)
                if !known.is_of(AtomicType::Numeric) || atomic == AtomicType::Integer =>
            {
                ItemType::Atomic(atomic)
            }
            ItemKind::Node(kind) => ItemType::Node(NodeTest::new(kind, None, None)),
            _ => return value,
        };
        let occurrence = match (
            known.cardinality.may_be_many,
            known.cardinality.may_be_empty,
        ) {
            (true, _) => Occurrence::ZeroOrMore,
            (false, true) => Occurrence::ZeroOrOne,
            (false, false) => Occurrence::One,
        };
        self.builder.checked(
            Check::Require("XPTY0004"),
            &SequenceType::new(item, occurrence),
            value,
        )
    }

    /// Takes `where KEY = WANTED` out of a loop over one sibling, if that compares texts.
    fn take_keys(&mut self, each: &mut Expr, allows_many: bool) -> Option<[Expr; 2]> {
        let (var, source, body) = each.as_loop().filter(|it| it.1.is_var(self.child))?;
        let (mut clauses, result) = body.clone().into_clauses();
        let types = &self.builder.types;
        let is_key = |operand: &Expr| {
            let known = types.of(operand);
            known.is_textual() && (allows_many || !known.cardinality.may_be_many)
        };
        let mut filters = clauses
            .iter()
            .take_while(|it| matches!(it, Clause::Where { .. }))
            .enumerate();
        let (index, key, wanted) = filters.find_map(|(index, clause)| {
            let Clause::Where {
                condition,
                wanted: true,
            } = clause
            else {
                return None;
            };
            let operands = condition
                .arguments_of(Builtin::GeneralEq)
                .filter(|it| it.iter().all(is_key))?;
            let side = [0, 1]
                .into_iter()
                .find(|side| operands[*side].uses(var) && !operands[1 - side].uses(var))?;
            (!self.is_outer(&operands[1 - side]))
                .then(|| (index, operands[side].clone(), operands[1 - side].clone()))
        })?;
        clauses.remove(index);
        *each = Expr::for_each(var, None, source.clone(), result.within(clauses));
        Some([self.builder.copy_for(&key, var, self.child), wanted])
    }

    /// If the body reads the first few of one selection of later siblings, has it read them from a
    /// tuple. Gives the variables of the state that makes those tuples, and of each tuple.
    fn delay(&mut self, body: &mut Expr) -> Option<(VarId, VarId)> {
        let (span, tuple) = (
            self.span,
            self.builder.variable("waited", Type::any().one_item()),
        );
        let (mut followers, mut most) = (None::<Mapped>, 0);
        body.visit_mut(|expr| {
            let wanted = match &expr.kind {
                ExprKind::Fold {
                    kind: FoldKind::First | FoldKind::Exists,
                    ..
                } => Some(1),
                ExprKind::For {
                    position: Some(position),
                    body,
                    ..
                } => last_position(&self.builder.types, body, *position)
                    .and_then(|it| it.as_integer()),
                _ => None,
            };
            let Some(wanted @ 1..) = wanted else { return };
            let source = expr.children_mut().swap_remove(0);
            let Some(mapped) = self.mapped(source, Axis::FollowingSibling) else {
                return;
            };
            let is_same = |first: &Mapped| {
                first.test == mapped.test && first.each.fingerprint() == mapped.each.fingerprint()
            };
            // An error can stand in for one follower only.
            let can_fail = may_fail(&self.builder.types, &mapped.each);
            if self.is_outer(&mapped.each)
                && followers.as_ref().is_none_or(is_same)
                && (wanted == 1 || !can_fail)
            {
                let read = Expr::field(tuple, 1, span);
                *source = self.typed_as(
                    source,
                    if can_fail {
                        read.passed_to(Builtin::UnlessCaught)
                    } else {
                        read
                    },
                );
                (followers, most) = (Some(mapped), most.max(wanted));
            }
        });
        let Mapped { test, each } = followers?;
        let state = self.state(Builtin::Delay, most);
        let arguments = [Expr::var(state, span), self.caught(each)];
        self.additions
            .push((test, Expr::call(Builtin::Follow, arguments, span)));
        Some((state, tuple))
    }
}

fn is_filter(expr: &Expr) -> bool {
    (expr.as_loop()).is_some_and(|(var, _, body)| body.unfiltered().is_var(var))
}
