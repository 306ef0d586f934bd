//! `collection()`: a child step from a node that the driver puts around all the documents.

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::{Lowerer, Result};
use crate::core::Expr;
use crate::{QueryError, Span};

impl Lowerer<'_> {
    pub(super) fn collection(&mut self, span: Span) -> Expr {
        if self.options.no_input {
            return self.input(span);
        }
        self.core.query.reads_collection = true;
        let documents = NodeTest::new(Some(NodeKind::Document), None, None);
        self.input(span).step(Axis::Child, documents, span)
    }

    /// A query that runs once for all the documents has no one of them as its context item.
    pub(super) fn check_collection(&self) -> Result<()> {
        let Some(span) = self
            .initial_use
            .filter(|_| self.core.query.reads_collection)
        else {
            return Ok(());
        };
        let message = "a query that calls `collection()` runs once, and has no context item";
        Err(QueryError::new("XPDY0002", span, message)
            .with_help("start the path with `collection()`, or read one file with `doc()`"))
    }
}
