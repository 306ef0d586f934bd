//! Type inference.
//!
//! Only the types of variables, globals and functions are stored. That of an expression is worked
//! out from its operands each time that it is asked for, so no rewrite can leave it stale. A pass
//! that binds a variable to something new records that here.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis, ItemType, NodeKind, NodeTest, SequenceType};

use super::{Cardinality, ItemKind, Order, Origin, Type, calls};
use crate::core::{Check, Expr, ExprKind, FunctionId, GlobalId, Query, VarId, with_stack};

/// Inference looks no deeper into an expression, so asking at every level of a chain is linear.
const DEEPEST_INFERRED: usize = 40;

/// The types of a query's variables, globals and functions, and from them of any expression.
///
/// Each variable is bound in one place, so one table serves the whole query. What is not in it is
/// `item()*`.
#[derive(Clone, Debug, Default)]
pub struct Types {
    variables: Table,
    globals: Table,
    functions: Table,
}

#[derive(Clone, Debug, Default)]
struct Table(Vec<Type>);

impl Table {
    fn get(&self, index: u32) -> Type {
        self.0
            .get(index as usize)
            .cloned()
            .unwrap_or_else(Type::any)
    }

    fn set(&mut self, index: u32, known: Type) {
        let index = index as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, Type::any());
        }
        self.0[index] = known;
    }
}

impl Types {
    /// Infers the type of every variable, global and function of `query`.
    pub fn of_query(query: &Query) -> Self {
        let mut types = Self::default();
        types.bind(query.document, Type::document());
        for (parameter, known) in &query.parameter_types {
            types.bind(*parameter, known.clone());
        }
        // The second round sees what the first found of later declarations.
        for _ in 0..2 {
            for (index, global) in (0..).zip(&query.globals) {
                types.bind_all(&global.value);
                types.bind_global(GlobalId(index), types.of(&global.value));
            }
            for (index, function) in (0..).zip(&query.functions) {
                types.bind_all(&function.body);
                types.bind_function(FunctionId(index), types.of(&function.body));
            }
        }
        types.bind_all(&query.body);
        types
    }

    /// Records the type of a variable.
    pub fn bind(&mut self, var: VarId, known: Type) {
        self.variables.set(var.0, known);
    }

    /// Records the type of a global.
    pub fn bind_global(&mut self, global: GlobalId, known: Type) {
        self.globals.set(
            global.0,
            Type {
                origin: Origin::Unknown,
                ..known
            },
        );
    }

    /// Records the type of a function's result.
    pub fn bind_function(&mut self, function: FunctionId, known: Type) {
        self.functions.set(
            function.0,
            Type {
                origin: Origin::Unknown,
                ..known
            },
        );
    }

    /// Records the types of the variables that `expr` itself binds, from its first operand.
    pub fn bind_from(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Let { var, value, .. } => self.bind(*var, self.of(value)),
            ExprKind::For {
                var,
                position,
                source,
                ..
            } => {
                self.bind(*var, self.of(source).one_item());
                if let Some(position) = position {
                    self.bind(*position, Type::atomic(AtomicType::Integer));
                }
            }
            ExprKind::Try { error, .. } => self.bind(*error, Type::any().one_item()),
            _ => {}
        }
    }

    /// Records the types of all the variables bound within `expr`.
    pub fn bind_all(&mut self, expr: &Expr) {
        with_stack(|| {
            let mut children = expr.children().into_iter();
            if let Some(first) = children.next() {
                self.bind_all(first);
            }
            self.bind_from(expr);
            children.for_each(|child| self.bind_all(child));
        });
    }

    /// The type of a variable.
    pub fn of_variable(&self, var: VarId) -> Type {
        Type {
            origin: Origin::Among(var),
            ..self.variables.get(var.0)
        }
    }

    /// Where the items of a variable come from.
    pub fn origin_of(&self, var: VarId) -> Origin {
        self.variables.get(var.0).origin
    }

    /// The type of an expression, given the variables recorded so far.
    pub fn of(&self, expr: &Expr) -> Type {
        self.within(expr, DEEPEST_INFERRED)
    }

    fn within(&self, expr: &Expr, depth: usize) -> Type {
        let Some(depth) = depth.checked_sub(1) else {
            return Type::any();
        };
        let of = |operand: &Expr| self.within(operand, depth);
        with_stack(|| match &expr.kind {
            ExprKind::Literal(value) => Type::atomic(value.atomic_type()),
            ExprKind::Var(var) => self.of_variable(*var),
            ExprKind::Global(global) => self.globals.get(global.0),
            ExprKind::Sequence(parts) => {
                let parts = parts.iter().map(of);
                parts.reduce(concatenation).unwrap_or_else(Type::empty)
            }
            ExprKind::Let { var, body, .. } => {
                let body = of(body);
                let origin = origin_outside(body.origin, *var, self.variables.get(var.0).origin);
                Type { origin, ..body }
            }
            ExprKind::For {
                var, source, body, ..
            } => iteration(*var, &of(source), of(body)),
            ExprKind::If {
                then: first,
                otherwise: second,
                ..
            }
            | ExprKind::Try {
                body: first,
                handler: second,
                ..
            } => of(first).or(&of(second)),
            ExprKind::Serialized { .. } => Type::any().one_item(),
            ExprKind::Step { input, axis, test } => of(input).step(*axis, test),
            ExprKind::Fold { kind, input } => fold(kind, || of(input)),
            ExprKind::Tuple(fields) => {
                let fields = fields.iter().map(of);
                Type::new(ItemKind::Tuple(fields.collect()), Cardinality::ONE)
            }
            ExprKind::Field { tuple, index } => field(&of(tuple), *index),
            ExprKind::Call {
                function,
                arguments,
            } => calls::result(&of, *function, arguments),
            ExprKind::Apply { function, .. } => self.functions.get(function.0),
            ExprKind::Check {
                check: Check::Instance,
                ..
            } => Type::atomic(AtomicType::Boolean),
            ExprKind::Check {
                check,
                expected,
                input,
            } => checked(*check, expected, of(input)),
            ExprKind::Element(_) => Type {
                origin: Origin::Fresh,
                ..Type::new(ItemKind::Node(Some(NodeKind::Element)), Cardinality::ONE)
            },
        })
    }
}

fn concatenation(left: Type, right: Type) -> Type {
    let may_be_empty = left.cardinality.may_be_empty && right.cardinality.may_be_empty;
    Type {
        cardinality: Cardinality {
            may_be_empty,
            may_be_many: true,
        },
        order: Order::Unknown,
        ..left.or(&right)
    }
}

/// Restates an origin without `var`, whose items have the origin `bound`.
fn origin_outside(origin: Origin, var: VarId, bound: Origin) -> Origin {
    match origin {
        Origin::Among(anchor) if anchor == var => bound,
        Origin::Within(anchor) if anchor == var => bound.downward(),
        _ => origin,
    }
}

fn iteration(var: VarId, source: &Type, body: Type) -> Type {
    let order = match body.origin {
        _ if !source.cardinality.may_be_many => body.order,
        Origin::Fresh => body.order,
        Origin::Among(anchor) if anchor == var && body.order >= Order::Sorted => source.order,
        Origin::Within(anchor) if anchor == var && source.order == Order::Flat => body.order,
        _ => Order::Unknown,
    };
    Type {
        cardinality: source.cardinality.or(body.cardinality),
        order,
        origin: origin_outside(body.origin, var, source.origin),
        ..body
    }
}

impl Type {
    /// The type of a step from these nodes.
    #[must_use]
    pub fn step(&self, axis: Axis, test: &NodeTest) -> Self {
        if self.item == ItemKind::Never {
            return Self::empty();
        }
        let kind = match (axis, &self.item) {
            (Axis::Attribute, _) => Some(NodeKind::Attribute),
            (Axis::SelfAxis, ItemKind::Node(kind)) => test.kind.or(*kind),
            _ => test.kind,
        };
        let is_named = test.namespace.is_some() && test.local.is_some();
        let gives_one_each =
            matches!(axis, Axis::SelfAxis | Axis::Parent) || axis == Axis::Attribute && is_named;
        let is_leaf = !matches!(kind, None | Some(NodeKind::Element | NodeKind::Document));
        let order = match axis {
            _ if is_leaf => Order::Flat,
            Axis::Child | Axis::SelfAxis => self.order.max(Order::Sorted),
            Axis::FollowingSibling | Axis::PrecedingSibling if !self.cardinality.may_be_many => {
                Order::Flat
            }
            _ => Order::Sorted,
        };
        let origin = match axis {
            Axis::SelfAxis => self.origin,
            Axis::Child | Axis::Attribute | Axis::Descendant | Axis::DescendantOrSelf => {
                self.origin.downward()
            }
            _ => Origin::Unknown,
        };
        let nodes = Self {
            order,
            origin,
            in_document: self.in_document,
            ..Self::new(ItemKind::Node(kind), Cardinality::ANY)
        };
        nodes.with_cardinality(Cardinality {
            may_be_empty: true,
            may_be_many: self.cardinality.may_be_many || !gives_one_each,
        })
    }
}

fn field(tuple: &Type, index: usize) -> Type {
    match &tuple.item {
        ItemKind::Tuple(fields) if index < fields.len() => Type {
            origin: Origin::Unknown,
            ..fields[index].clone()
        },
        _ => Type::any(),
    }
}

/// The type of the given field of all the tuples, end to end.
fn column(tuples: &Type, index: usize) -> Type {
    let each = field(tuples, index);
    let cardinality = each.cardinality.or(tuples.cardinality);
    each.repeated().with_cardinality(cardinality)
}

fn fold(kind: &FoldKind, input: impl FnOnce() -> Type) -> Type {
    let input = match kind {
        FoldKind::Count => return Type::atomic(AtomicType::Integer),
        FoldKind::Exists => return Type::atomic(AtomicType::Boolean),
        FoldKind::Join(_) => return Type::atomic(AtomicType::String),
        // It may be a caught error.
        FoldKind::Guarded(_) => return Type::any(),
        _ => input(),
    };
    let at_most_one = Cardinality {
        may_be_many: false,
        ..input.cardinality
    };
    let is_double = input.is_of(AtomicType::UntypedAtomic) || input.is_of(AtomicType::Double);
    let aggregate = match kind {
        // The sum of nothing is the integer 0.
        _ if is_double && !(*kind == FoldKind::Sum && input.cardinality.may_be_empty) => {
            AtomicType::Double
        }
        _ if input.is_of(AtomicType::Integer) && *kind != FoldKind::Average => AtomicType::Integer,
        _ if is_double || input.is_of(AtomicType::Numeric) => AtomicType::Numeric,
        _ => AtomicType::AnyAtomic,
    };
    match kind {
        FoldKind::First | FoldKind::Last => input.with_cardinality(at_most_one),
        FoldKind::Sum => Type::atomic(aggregate),
        FoldKind::Average | FoldKind::Min | FoldKind::Max => {
            Type::atomic(aggregate).with_cardinality(at_most_one)
        }
        FoldKind::Sort(keys) | FoldKind::Top(keys, _) => column(&input, keys.len()),
        FoldKind::Merge(_) => column(&input, 1),
        FoldKind::Leaders | FoldKind::Shortlist(..) => input.repeated(),
        FoldKind::Group { keys, members } => groups(&input, *keys, members),
        FoldKind::Index => Type::new(ItemKind::Index(field(&input, 1).into()), Cardinality::ONE),
        _ => input,
    }
}

fn groups(tuples: &Type, keys: usize, members: &[FoldKind]) -> Type {
    let group = tuples.clone().with_cardinality(Cardinality::SOME);
    let key_types = (0..keys).map(|index| field(tuples, index));
    let member_types = (keys..)
        .zip(members)
        .map(|(index, kind)| fold(kind, || column(&group, index)));
    Type::new(
        ItemKind::Tuple(key_types.chain(member_types).collect()),
        tuples.cardinality,
    )
}

fn checked(check: Check, expected: &SequenceType, input: Type) -> Type {
    let declared = Type::of_declared(expected);
    let input = match expected.item {
        ItemType::Atomic(_) if check == Check::Convert => input.atomized(),
        _ => input,
    };
    let cardinality = input.cardinality.and(declared.cardinality);
    let keeps_kind = input.item.is_within(&expected.item)
        || input.is_nodes() && declared.item == ItemKind::Node(None);
    let item = if keeps_kind && declared.item != ItemKind::Never {
        input.item.clone()
    } else {
        declared.item
    };
    Type { item, ..input }.with_cardinality(cardinality)
}
