//! Has a document of plain text be only its string, where nothing can tell.
//!
//! XSLT makes a tree for each variable that has content, and most are only ever read as text.

use std::collections::HashMap;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType};

use crate::core::builder::Builder;
use crate::core::types::{ItemKind, Types};
use crate::core::{Check, Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

/// How much is seen of some items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    String,
    TypedValue,
    Node,
}

/// Where the items of an expression go.
#[derive(Clone, Copy)]
enum Place {
    Read(Seen),
    Bound(VarId),
}

struct Walker<'a> {
    types: &'a Types,
    parameters: Vec<Vec<VarId>>,
}

impl Walker<'_> {
    fn walk(
        &self,
        expr: &mut Expr,
        place: Place,
        visit: &mut (impl FnMut(&mut Expr, Place) + Send),
    ) {
        let places = self
            .places(expr, place)
            .into_iter()
            .chain(std::iter::repeat(Place::Read(Seen::Node)));
        for (child, place) in expr.children_mut().into_iter().zip(places) {
            with_stack(|| self.walk(child, place, visit));
        }
        visit(expr, place);
    }

    /// Those of its first operands. The others are seen as nodes.
    fn places(&self, expr: &Expr, place: Place) -> Vec<Place> {
        let value = Place::Read(Seen::TypedValue);
        match &expr.kind {
            ExprKind::Let { var, .. } | ExprKind::For { var, .. } => {
                vec![Place::Bound(*var), place]
            }
            ExprKind::If { .. } => vec![Place::Read(Seen::Node), place, place],
            ExprKind::Sequence(parts) => vec![place; parts.len()],
            ExprKind::Fold {
                kind: FoldKind::First,
                ..
            } => vec![place],
            ExprKind::Apply { function, .. } => Vec::from_iter(
                self.parameters[function.0 as usize]
                    .iter()
                    .copied()
                    .map(Place::Bound),
            ),
            ExprKind::Check {
                check: Check::Convert,
                expected,
                ..
            } if matches!(expected.item, ItemType::Atomic(_)) => vec![value],
            ExprKind::Call {
                function,
                arguments,
            } => match *function {
                Builtin::String | Builtin::IsAbsent => vec![Place::Read(Seen::String)],
                Builtin::Data | Builtin::Number | Builtin::CompatibleOperand => vec![value],
                // Beside a boolean, a node counts as true.
                Builtin::CompatibleCompare => {
                    let beside = |other| match self.types.of(other).item {
                        ItemKind::Any
                        | ItemKind::Atomic(AtomicType::Boolean | AtomicType::AnyAtomic) => {
                            Place::Read(Seen::Node)
                        }
                        _ => value,
                    };
                    vec![beside(&arguments[1]), beside(&arguments[0])]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}

/// Says whether anything changed.
pub(super) fn flatten(builder: &mut Builder) -> bool {
    let parameters = builder
        .query
        .functions
        .iter()
        .map(|it| it.parameters.clone())
        .collect();
    let mut roots = Vec::from_iter(builder.query.roots_mut().map(Expr::take));
    let walker = Walker {
        types: &builder.types,
        parameters,
    };
    let (mut pending, mut sources) = (Vec::new(), HashMap::<VarId, Vec<VarId>>::new());
    for root in &mut roots {
        walker.walk(root, Place::Read(Seen::Node), &mut |expr, place| match (
            expr.as_variable(),
            place,
        ) {
            (Some(var), Place::Read(seen)) => pending.push((var, seen)),
            (Some(var), Place::Bound(other)) => sources.entry(other).or_default().push(var),
            (None, _) => {}
        });
    }
    let mut most = HashMap::new();
    while let Some((var, seen)) = pending.pop() {
        if most.get(&var) < Some(&seen) {
            most.insert(var, seen);
            pending.extend(
                sources
                    .get(&var)
                    .into_iter()
                    .flatten()
                    .map(|it| (*it, seen)),
            );
        }
    }
    let seen_of = |var: VarId| most.get(&var).copied().unwrap_or(Seen::String);
    let mut has_changed = false;
    for root in &mut roots {
        walker.walk(root, Place::Read(Seen::Node), &mut |expr, place| {
            let seen = match place {
                Place::Read(seen) => seen,
                Place::Bound(var) => seen_of(var),
            };
            if let ExprKind::Call {
                function: Builtin::Document,
                arguments,
            } = &mut expr.kind
                && seen < Seen::Node
                && let Some(text) = builder.take_text(&mut arguments[0])
            {
                *expr = if seen == Seen::String {
                    text
                } else {
                    untyped(builder, text)
                };
                has_changed = true;
            }
        });
    }
    for (place, root) in builder.query.roots_mut().zip(roots) {
        *place = root;
    }
    let may_be_text =
        |var, item: &ItemKind| seen_of(var) < Seen::Node && matches!(item, ItemKind::Node(_));
    (builder.query.parameter_types)
        .retain(|(var, known)| !(has_changed && may_be_text(*var, &known.item)));
    builder.types = Types::of_query(builder.query);
    has_changed
}

fn untyped(builder: &Builder, text: Expr) -> Expr {
    let span = text.span;
    let arguments = [
        text,
        Expr::literal(AtomicType::UntypedAtomic.code(), span),
        Expr::literal(false, span),
    ];
    builder.call(Builtin::Cast, arguments, span)
}
