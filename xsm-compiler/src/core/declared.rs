//! What a query's types say of the maps that it returns, so that a file of them has its columns
//! whatever the input holds.

use std::collections::HashMap;
use std::sync::Arc;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::typed::Declared;
use xsm_runtime::value::AtomicType;

use super::types::{ItemKind, Types};
use super::{Expr, ExprKind, Query, VarId, rows};
use crate::library::Builtin;

/// Past these, the values decide.
const MOST_STEPS: usize = 100_000;
const MOST_DEPTH: usize = 200;
const MOST_LEVELS: usize = 40;

/// What each item of a sequence is.
#[derive(Clone)]
enum Items {
    /// There is none.
    Never,
    Unknown,
    Atomic(AtomicType),
    Array(Arc<Items>),
    Map(Arc<[(String, Items)]>),
    Tuple(Arc<[Items]>),
}

/// The shape of the results of a query.
pub fn declared(query: &Query) -> Declared {
    let mut finder = Finder {
        query,
        types: Types::of_query(query),
        variables: HashMap::new(),
        steps: 0,
    };
    let items = finder.items(&query.body, 0);
    finder.steps = 0;
    match finder.declared(&items, 0) {
        rows @ Declared::Struct(_) => rows,
        _ => Declared::Unknown,
    }
}

struct Finder<'a> {
    query: &'a Query,
    types: Types,
    variables: HashMap<VarId, Items>,
    steps: usize,
}

impl Finder<'_> {
    fn may_go_on(&mut self, depth: usize) -> bool {
        self.steps += 1;
        self.steps < MOST_STEPS && depth < MOST_DEPTH
    }

    fn items(&mut self, expr: &Expr, depth: usize) -> Items {
        if !self.may_go_on(depth) {
            return Items::Unknown;
        }
        match super::with_stack(|| self.by_structure(expr, depth + 1)) {
            Items::Unknown => match self.types.of(expr).item {
                ItemKind::Never => Items::Never,
                ItemKind::Node(_) => Items::Atomic(AtomicType::UntypedAtomic),
                ItemKind::Atomic(AtomicType::AnyAtomic | AtomicType::Numeric) => Items::Unknown,
                ItemKind::Atomic(atomic) => Items::Atomic(atomic),
                ItemKind::Array => Items::Array(Items::Unknown.into()),
                _ => Items::Unknown,
            },
            known => known,
        }
    }

    fn any_of<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, depth: usize) -> Items {
        all.into_iter().fold(Items::Never, |earlier, expr| {
            let items = self.items(expr, depth);
            self.either(&earlier, &items, depth)
        })
    }

    fn by_structure(&mut self, expr: &Expr, depth: usize) -> Items {
        match &expr.kind {
            ExprKind::Var(var) => self.variables.get(var).cloned().unwrap_or(Items::Unknown),
            ExprKind::Global(id) => self.items(&self.query.globals[id.0 as usize].value, depth),
            ExprKind::Sequence(parts) => self.any_of(parts, depth),
            ExprKind::If {
                then, otherwise, ..
            } => self.any_of([&**then, otherwise], depth),
            ExprKind::Try { body, handler, .. } => self.any_of([&**body, handler], depth),
            ExprKind::Let {
                var,
                value: source,
                body,
            }
            | ExprKind::For {
                var, source, body, ..
            } => {
                let items = self.items(source, depth);
                self.variables.insert(*var, items);
                self.items(body, depth)
            }
            // Each level of a recursion would be a level of the shape.
            ExprKind::Apply { function, .. } if depth < MOST_LEVELS => {
                let body = &self.query.functions[function.0 as usize].body;
                let recurses = body.descendants().any(|it| matches!(it.kind, ExprKind::Apply { function: other, .. } if other == *function));
                if recurses {
                    Items::Unknown
                } else {
                    self.items(body, depth)
                }
            }
            ExprKind::Check { check, input, .. } if *check != super::Check::Instance => {
                match self.items(input, depth) {
                    Items::Atomic(_) => Items::Unknown,
                    items => items,
                }
            }
            ExprKind::Tuple(fields) => {
                Items::Tuple(fields.iter().map(|it| self.items(it, depth)).collect())
            }
            ExprKind::Field { tuple, index } => field(&self.items(tuple, depth), *index),
            ExprKind::Fold { kind, input } => folded(kind, self.items(input, depth)),
            ExprKind::Call {
                function,
                arguments,
            } => self.call(expr, *function, arguments, depth),
            _ => Items::Unknown,
        }
    }

    fn call(&mut self, expr: &Expr, function: Builtin, arguments: &[Expr], depth: usize) -> Items {
        use crate::library::Typing::{
            Arithmetic, Atomized, Fewer, Number, Reordered, Same, Selected,
        };
        if let Some(keys) = rows::keys(expr) {
            let values = arguments
                .iter()
                .skip(1)
                .step_by(2)
                .map(|it| self.items(it, depth));
            return Items::Map(keys.into_iter().zip(values).collect());
        }
        if function == Builtin::SquareArray || function == Builtin::CurlyArray {
            return Items::Array(self.any_of(arguments, depth).into());
        }
        match function.facts.typing {
            Same | Reordered | Fewer | Selected => self.any_of(arguments.first(), depth),
            Atomized => match self.any_of(arguments.first(), depth) {
                atomic @ Items::Atomic(_) => atomic,
                _ => Items::Unknown,
            },
            Number => number(self.any_of(arguments.first(), depth)),
            Arithmetic if function != Builtin::IntegerDivide => {
                let operands =
                    Vec::from_iter(arguments.iter().map(|it| number(self.items(it, depth))));
                let least = match function == Builtin::Divide {
                    true => AtomicType::Decimal,
                    false => AtomicType::Integer,
                };
                (operands.iter()).fold(Items::Atomic(least), |all, it| self.either(&all, it, depth))
            }
            _ => Items::Unknown,
        }
    }

    fn either(&mut self, one: &Items, other: &Items, depth: usize) -> Items {
        match (one, other) {
            (Items::Never, only) | (only, Items::Never) => only.clone(),
            _ if !self.may_go_on(depth) => Items::Unknown,
            (Items::Atomic(one), Items::Atomic(other)) => wider(*one, *other),
            (Items::Array(one), Items::Array(other)) => {
                Items::Array(self.either(one, other, depth + 1).into())
            }
            (Items::Tuple(one), Items::Tuple(other)) => {
                let both = one.iter().zip(other.iter());
                Items::Tuple(
                    both.map(|(one, other)| self.either(one, other, depth + 1))
                        .collect(),
                )
            }
            (Items::Map(one), Items::Map(other)) => {
                let mut all = one.to_vec();
                for (key, items) in other.iter() {
                    match all.iter_mut().find(|it| it.0 == *key) {
                        Some(known) => known.1 = self.either(&known.1, items, depth + 1),
                        None => all.push((key.clone(), items.clone())),
                    }
                }
                Items::Map(all.into())
            }
            _ => Items::Unknown,
        }
    }

    fn declared(&mut self, items: &Items, level: usize) -> Declared {
        match items {
            _ if !self.may_go_on(level) || level > MOST_LEVELS => Declared::Unknown,
            Items::Atomic(atomic) => Declared::Atomic(*atomic),
            Items::Array(members) => Declared::List(self.declared(members, level + 1).into()),
            Items::Map(entries) => {
                let field = |it: &(String, Items)| (it.0.clone(), self.declared(&it.1, level + 1));
                Declared::Struct(entries.iter().map(field).collect())
            }
            Items::Never | Items::Unknown | Items::Tuple(_) => Declared::Unknown,
        }
    }
}

/// The type of a column that takes both.
fn wider(one: AtomicType, other: AtomicType) -> Items {
    use AtomicType::{AnyUri, Decimal, Double, Float, Integer, String, UntypedAtomic};
    let are = |kinds: &[AtomicType]| {
        [one, other]
            .iter()
            .all(|it| kinds.iter().any(|&kind| it.is_subtype_of(kind)))
    };
    Items::Atomic(match () {
        () if one == other => one,
        () if are(&[Integer]) => Integer,
        () if are(&[Decimal]) => Decimal,
        () if are(&[Decimal, Double, Float]) => Double,
        () if are(&[String, UntypedAtomic, AnyUri]) => String,
        () => return Items::Unknown,
    })
}

/// What arithmetic takes them for.
fn number(items: Items) -> Items {
    match items {
        Items::Atomic(AtomicType::UntypedAtomic) => Items::Atomic(AtomicType::Double),
        Items::Atomic(atomic) if atomic.is_subtype_of(AtomicType::Numeric) => items,
        _ => Items::Unknown,
    }
}

fn field(tuple: &Items, index: usize) -> Items {
    match tuple {
        Items::Tuple(fields) => fields.get(index).cloned().unwrap_or(Items::Unknown),
        _ => Items::Unknown,
    }
}

fn folded(kind: &FoldKind, items: Items) -> Items {
    match (kind, &items) {
        (FoldKind::Items | FoldKind::First | FoldKind::Last | FoldKind::Distinct, _) => items,
        (FoldKind::Sort(keys) | FoldKind::Top(keys, _), _) => field(&items, keys.len()),
        (FoldKind::Average, Items::Atomic(it)) if it.is_subtype_of(AtomicType::Integer) => {
            Items::Atomic(AtomicType::Decimal)
        }
        (FoldKind::Sum | FoldKind::Average, _) => number(items),
        (FoldKind::Min | FoldKind::Max, Items::Atomic(AtomicType::UntypedAtomic)) => number(items),
        (FoldKind::Min | FoldKind::Max, _) => items,
        (FoldKind::Group { keys, members }, Items::Tuple(fields)) => {
            let kinds = std::iter::repeat_n(&FoldKind::Items, *keys).chain(members);
            Items::Tuple(
                kinds
                    .zip(fields.iter())
                    .map(|(kind, it)| folded(kind, it.clone()))
                    .collect(),
            )
        }
        _ => Items::Unknown,
    }
}
