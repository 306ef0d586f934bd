//! Turns the maps and arrays of nested rows into tuples, so that none is built only to be read.
//!
//! A map with constant keys becomes a mark with the number of its keys, the `xsi:nil` of the element
//! that it is made from, and its values. What is not written out in the result stays a map.

use xsm_runtime::ports::{ARRAY_MARK, ARRAYS_MARK, NESTED_MARK};
use xsm_runtime::value::{Axis, NodeKind, NodeTest};
use xsm_runtime::xml::XSI_NAMESPACE;

use super::{RowLayout, keys, results};
use crate::Span;
use crate::core::types::{ItemKind, Types};
use crate::core::{Expr, ExprKind, Query, VarId, with_stack};
use crate::library::Builtin;

struct Nesting<'a> {
    types: &'a Types,
    key_lists: Vec<Vec<String>>,
}

pub(super) fn lay_out(query: &mut Query, types: &Types, key_lists: Vec<Vec<String>>) -> RowLayout {
    let mut nesting = Nesting { types, key_lists };
    nesting.items(&mut query.body);
    RowLayout::Nested(nesting.key_lists)
}

impl Nesting<'_> {
    fn items(&mut self, expr: &mut Expr) {
        if !self.atomize(expr) {
            for (result, nearest) in results(expr) {
                with_stack(|| self.result(result, nearest));
            }
        }
    }

    /// Returns whether the items are now known to be atomic.
    fn atomize(&self, expr: &mut Expr) -> bool {
        let known = self.types.of(expr);
        if known.is_nodes() && !known.is_atomic() {
            *expr = expr.take().passed_to(Builtin::Data);
        }
        known.is_nodes() || known.is_atomic()
    }

    fn result(&mut self, result: &mut Expr, nearest: Option<VarId>) {
        let (keys, span) = (keys(result), result.span);
        let fields = match (&mut result.kind, keys) {
            (ExprKind::Call { arguments, .. }, Some(keys)) => {
                let is_element =
                    |it: &Expr| self.types.of(it).item == ItemKind::Node(Some(NodeKind::Element));
                let element = nearest.map(|it| Expr::var(it, span)).filter(is_element);
                let head = [self.mark(keys, span), nil_of(element, span)];
                let values = std::mem::take(arguments).into_iter().skip(1).step_by(2);
                Vec::from_iter(head.into_iter().chain(values.map(|it| self.value(it))))
            }
            (
                ExprKind::Call {
                    function: Builtin::SquareArray,
                    arguments,
                },
                _,
            ) => Vec::from_iter(arguments.iter_mut().map(|it| self.value(it.take()))),
            (
                ExprKind::Call {
                    function: Builtin::CurlyArray,
                    arguments,
                },
                _,
            ) => {
                let mut members = Expr::sequence(std::mem::take(arguments), span);
                self.items(&mut members);
                vec![Expr::string(ARRAY_MARK, span), members]
            }
            _ => {
                self.atomize(result);
                return;
            }
        };
        *result = Expr::tuple(fields, span);
    }

    /// The value of a key, or a member of an array.
    fn value(&mut self, mut value: Expr) -> Expr {
        let (known, span) = (self.types.of(&value), value.span);
        self.items(&mut value);
        match known.item == ItemKind::Array && known.cardinality.may_be_many {
            true => Expr::tuple([Expr::string(ARRAYS_MARK, span), value], span),
            false => value,
        }
    }

    fn mark(&mut self, keys: Vec<String>, span: Span) -> Expr {
        self.key_lists.push(keys);
        Expr::string(&format!("{NESTED_MARK}{}", self.key_lists.len() - 1), span)
    }
}

fn nil_of(element: Option<Expr>, span: Span) -> Expr {
    let test = NodeTest {
        kind: Some(NodeKind::Attribute),
        namespace: Some(XSI_NAMESPACE.into()),
        local: Some("nil".into()),
    };
    element.map_or(Expr::empty(span), |element| {
        (element.step(Axis::Attribute, test, span)).passed_to(Builtin::Data)
    })
}
