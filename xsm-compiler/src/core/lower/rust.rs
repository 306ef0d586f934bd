//! Functions that the Rust program around a query implements.

use xsm_runtime::value::{ItemType, Occurrence, SequenceType};

use super::{Lowerer, Result};
use crate::QueryError;
use crate::core::{Expr, RustFunction, VarId};
use crate::library::Builtin;
use crate::syntax::ast::Name;

/// What the predeclared prefix `rust` stands for.
pub const NAMESPACE: &str = "urn:xsm:rust";

impl Lowerer<'_> {
    /// The body of an external function, given its converted parameters.
    pub(super) fn rust_call(
        &mut self,
        name: &Name,
        parameters: Vec<(VarId, SequenceType)>,
        result: &SequenceType,
    ) -> Result {
        let refuse = |code, message: String, help| {
            Err(QueryError::new(code, name.span, message).with_help(help))
        };
        if self.function_name(name)?.namespace != NAMESPACE || !self.options.is_in_rust {
            let help = "only the `xsm!` macro has external functions, and their prefix is `rust`";
            return refuse(
                "XPST0017",
                format!("nothing implements the external function `{name}`"),
                help,
            );
        }
        let (variables, parameters): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        let is_atomic = |declared: &&SequenceType| {
            matches!(declared.item, ItemType::Atomic(_)) && declared.occurrence != Occurrence::Zero
        };
        if let Some(other) = parameters
            .iter()
            .chain([result])
            .find(|declared| !is_atomic(declared))
        {
            let help =
                "declare each parameter and the result with an atomic type, such as `as xs:string`";
            return refuse(
                "XSM0001",
                format!("a Rust function cannot take or return {other}"),
                help,
            );
        }
        let functions = &mut self.core.query.rust_functions;
        let number = Expr::literal(functions.len() as i64, name.span);
        functions.push(RustFunction {
            name: name.local.to_string(),
            parameters,
            result: result.clone(),
        });
        let arguments = variables.into_iter().map(|var| Expr::var(var, name.span));
        Ok(Expr::call(
            Builtin::RustCall,
            Vec::from_iter([number].into_iter().chain(arguments)),
            name.span,
        ))
    }
}
