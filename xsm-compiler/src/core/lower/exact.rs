//! The pragma `exact`, for columns of integers and decimals. Inside it, arithmetic reads untyped
//! values as decimals, and a result that a double may have rounded is an error.

use super::{Lowerer, Result};
use crate::core::Expr;
use crate::library::Builtin;
use crate::syntax::ast;
use xsm_runtime::value::AtomicType;

impl Lowerer<'_> {
    pub(super) fn exact(&mut self, body: &ast::Expr) -> Result {
        let was_exact = std::mem::replace(&mut self.is_exact, true);
        let values = self.expr(body);
        self.is_exact = was_exact;
        Ok(self.each_through(Builtin::RequireExact, values?))
    }

    /// An operand of arithmetic.
    pub(super) fn operand(&mut self, value: Expr) -> Expr {
        if !self.is_exact || self.core.types.of(&value).is_of(AtomicType::Numeric) {
            return value;
        }
        self.each_through(Builtin::UntypedAsDecimal, value)
    }

    /// A loop, so that a fold around it still takes one value at a time.
    fn each_through(&mut self, function: Builtin, mut values: Expr) -> Expr {
        if !self.core.types.of(&values).is_nodes() {
            values = self.core.atomized(values);
        }
        let (var, span) = (self.core.variable_over("value", &values), values.span);
        let body = self.core.call(function, [Expr::var(var, span)], span);
        Expr::for_each(var, None, values, body)
    }
}
