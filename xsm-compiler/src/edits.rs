//! The front end for `xsm edit`.
//!
//! The edits are one query, whose paths become a dispatch as those of `copy ... modify` do. It writes no
//! XML. For each node that an edit selects it gives a tuple: the edit's number, the node's place,
//! its name if it is an attribute, and the edit's value for it. Between those it gives integers, each a
//! place before which no node will be selected any more.

use xsm_runtime::value::{NodeKind, NodeTest};

use crate::assemble::{each, expression, module, node, string};
use crate::compile::{Compiled, to_machine};
use crate::core::{self, Expr, LowerOptions, Query};
use crate::library::Builtin;
use crate::syntax::ast;
use crate::{CompileOptions, QueryError};

/// The names that the paths and values of some edits may use.
pub struct Edits<'a> {
    /// Each prefix and its namespace. An empty prefix is the default for elements.
    pub namespaces: Vec<(&'a str, &'a str)>,
    /// The names of the external variables.
    pub variables: &'a [String],
    /// Whether a name without a prefix matches in any namespace.
    pub any_namespace: bool,
}

/// A path or a value in which no static error was found.
pub struct CheckedEdit(ast::Expr);

impl Edits<'_> {
    /// Checks a path, or the expression for a value.
    pub fn check(&self, text: &str) -> Result<CheckedEdit, QueryError> {
        let syntax = expression(text)?;
        self.lower(syntax.clone()).map(|_| CheckedEdit(syntax))
    }

    /// The machine for some paths and their values, and whether each value is to be atomized.
    pub fn compile(
        &self,
        edits: Vec<(CheckedEdit, CheckedEdit, bool)>,
    ) -> Result<Compiled, QueryError> {
        let atomizes = Vec::from_iter(edits.iter().map(|edit| edit.2));
        let loops = edits
            .into_iter()
            .enumerate()
            .map(|(number, (path, value, _))| {
                let members = vec![
                    string(number.to_string()),
                    node(ast::ExprKind::ContextItem),
                    value.0,
                ];
                each(path.0, node(ast::ExprKind::SquareArray(members)))
            });
        let mut query = self.lower(node(ast::ExprKind::Sequence(loops.collect())))?;
        query.body.visit_results(|expr| {
            if let Some([number, target, value]) = expr.arguments_of(Builtin::SquareArray)
                && let Some(number) = number.as_str().and_then(|it| it.parse::<usize>().ok())
            {
                let value = if atomizes[number] {
                    value.clone().passed_to(Builtin::Data)
                } else {
                    value.clone()
                };
                *expr = tuple(number as i64, target, value);
            }
        });
        query.reports_progress = true;
        core::simplify(&mut query);
        query.row_fields = Some(Vec::new());
        to_machine(query, "", &CompileOptions::default())
    }

    fn lower(&self, body: ast::Expr) -> Result<Query, QueryError> {
        let options = LowerOptions {
            any_namespace: self.any_namespace,
            ..LowerOptions::default()
        };
        core::lower(&module(&self.namespaces, self.variables, body), &options)
    }
}

fn tuple(number: i64, target: &Expr, value: Expr) -> Expr {
    let attribute = NodeTest::new(Some(NodeKind::Attribute), None, None);
    let name = target
        .clone()
        .passed_to(Builtin::Name)
        .only_if(target.clone().passes(attribute));
    let place = target.clone().passed_to(Builtin::Place);
    Expr::tuple(
        [Expr::literal(number, target.span), place, name, value],
        target.span,
    )
}
