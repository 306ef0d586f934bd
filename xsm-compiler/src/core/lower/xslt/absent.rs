//! Stands for `mod.rs` without the feature `xslt`: no query is a stylesheet.

use std::marker::PhantomData;

use super::call::Callee;
use super::{Lowerer, Result, unsupported};
use crate::Span;
use crate::core::Expr;
use crate::library::Builtin;
use crate::syntax::ast::{self, Name};

#[derive(Default)]
pub(super) struct State<'q>(PhantomData<&'q ()>);

impl Lowerer<'_> {
    pub(super) fn stylesheet_function(
        &mut self,
        _: &Name,
        _: &[ast::Expr],
        _: Span,
    ) -> Result<Option<Expr>> {
        Ok(None)
    }

    pub(super) fn make_compatible(&mut self, _: Callee, _: &mut [Expr]) {}

    pub(super) fn compatible_operator(
        &mut self,
        _: Builtin,
        _: &mut [Expr],
        _: Span,
    ) -> Option<Expr> {
        None
    }

    pub(super) fn namespace_step(&mut self, _: &ast::NodeTest, span: Span) -> Result {
        Err(unsupported(span, "steps on the namespace axis"))
    }
}
