//! The result types of the built-ins whose signatures say less than their arguments do.

use xsm_runtime::value::AtomicType;

use super::{Cardinality, ItemKind, Order, Origin, Type};
use crate::core::Expr;
use crate::library::{Builtin, Typing};

pub(super) fn result(
    type_of: &dyn Fn(&Expr) -> Type,
    function: Builtin,
    arguments: &[Expr],
) -> Type {
    let argument = |index: usize| arguments.get(index).map_or_else(Type::any, type_of);
    match function.facts.typing {
        Typing::Never => Type::new(ItemKind::Never, Cardinality::ONE),
        Typing::Atomized => argument(0).atomized(),
        Typing::Same => argument(0),
        Typing::Copied => {
            let items = argument(0);
            Type::new(items.item, items.cardinality)
        }
        Typing::Runs => match argument(0).item {
            ItemKind::Tuple(fields) => {
                let fields = fields.iter().map(|it| it.clone().repeated());
                Type::new(ItemKind::Tuple(fields.collect()), Cardinality::ANY)
            }
            _ => Type::any(),
        },
        Typing::Reordered => {
            let items = argument(0);
            let cardinality = items.cardinality;
            items.repeated().with_cardinality(cardinality)
        }
        Typing::Fewer | Typing::Selected => {
            let items = argument(0);
            let is_one =
                function.facts.typing == Typing::Selected && argument(1).is_of(AtomicType::Numeric);
            let may_be_many = items.cardinality.may_be_many && !is_one;
            items.with_cardinality(Cardinality {
                may_be_empty: true,
                may_be_many,
            })
        }
        Typing::Sorted => sorted(argument(0)),
        Typing::Union => nodes(argument(0).or(&argument(1)).repeated()),
        Typing::SortedSubset => {
            let left = argument(0);
            let cardinality = left.cardinality.or(Cardinality::OPTIONAL);
            nodes(left.with_cardinality(cardinality))
        }
        Typing::Root => {
            let node = argument(0);
            let root = if node.item == ItemKind::Never {
                return node;
            } else if node.in_document {
                Type::document()
            } else {
                Type::new(ItemKind::Node(None), Cardinality::ONE)
            };
            root.with_cardinality(Cardinality {
                may_be_many: false,
                ..node.cardinality
            })
        }
        Typing::Probed => match argument(0).item {
            ItemKind::Index(value) => Type {
                origin: Origin::Unknown,
                ..Type::clone(&value)
            }
            .repeated(),
            _ => Type::any(),
        },
        Typing::Cast => {
            let target = arguments
                .get(1)
                .and_then(Expr::as_integer)
                .and_then(AtomicType::from_code);
            let allows_empty = arguments.get(2).and_then(Expr::as_boolean) != Some(false);
            let operand = allows_empty.then(|| argument(0));
            one_for_each(target.unwrap_or(AtomicType::AnyAtomic), operand.as_slice())
        }
        Typing::Arithmetic => {
            let operands = [argument(0), argument(1)];
            let result = match (function, promoted(&operands)) {
                (Builtin::IntegerDivide, _) => AtomicType::Integer,
                (Builtin::Divide, Some(AtomicType::Integer)) => AtomicType::Decimal,
                (_, number) => number.unwrap_or(AtomicType::AnyAtomic),
            };
            one_for_each(result, &operands)
        }
        Typing::Number => {
            let operand = [argument(0)];
            one_for_each(promoted(&operand).unwrap_or(AtomicType::Numeric), &operand)
        }
        Typing::Compared => one_for_each(AtomicType::Boolean, &[argument(0), argument(1)]),
        Typing::Declared => Type::of_declared(function.result_type()),
    }
}

fn sorted(items: Type) -> Type {
    let order = if items.is_nodes() {
        items.order.max(Order::Sorted)
    } else {
        items.order
    };
    Type { order, ..items }
}

/// The result of an operator that fails unless it gives nodes.
fn nodes(items: Type) -> Type {
    let item = if items.is_nodes() {
        items.item.clone()
    } else {
        ItemKind::Node(None)
    };
    sorted(Type { item, ..items })
}

/// One value, or none if an operand is empty.
fn one_for_each(atomic: AtomicType, operands: &[Type]) -> Type {
    let may_be_empty = operands
        .iter()
        .any(|operand| operand.atomized().cardinality.may_be_empty);
    Type::atomic(atomic).with_cardinality(Cardinality {
        may_be_empty,
        may_be_many: false,
    })
}

/// The type that arithmetic on these operands is done in, if they are all numbers.
fn promoted(operands: &[Type]) -> Option<AtomicType> {
    let is_double = |operand: &Type| {
        operand.is_of(AtomicType::Double) || operand.is_of(AtomicType::UntypedAtomic)
    };
    let all = |wanted| operands.iter().all(|operand| operand.is_of(wanted));
    if !operands
        .iter()
        .all(|operand| is_double(operand) || operand.is_of(AtomicType::Numeric))
    {
        None
    } else if operands.iter().any(is_double) {
        Some(AtomicType::Double)
    } else {
        [
            AtomicType::Integer,
            AtomicType::Decimal,
            AtomicType::Numeric,
        ]
        .into_iter()
        .find(|wanted| all(*wanted))
    }
}
