//! Variables and the focus.

use std::collections::HashMap;
use std::hash::Hash;

use xsm_runtime::value::{AtomicType, QName};

use super::names::suggestion;
use super::{Lowerer, Result, raise};
use crate::core::types::Type;
use crate::core::{Expr, ExprKind, VarId};
use crate::syntax::ast::Name;
use crate::{QueryError, Span};

/// A table whose later entries hide earlier ones until they are taken back.
pub(super) struct Scoped<K, V> {
    entries: HashMap<K, Vec<V>>,
    order: Vec<K>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            order: Vec::new(),
        }
    }
}

impl<K: Clone + Eq + Hash, V> Scoped<K, V> {
    pub(super) fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)?.last()
    }

    pub(super) fn push(&mut self, key: K, value: V) {
        self.entries.entry(key.clone()).or_default().push(value);
        self.order.push(key);
    }

    pub(super) fn mark(&self) -> usize {
        self.order.len()
    }

    /// Takes back the entries made since `mark`.
    pub(super) fn restore(&mut self, mark: usize) {
        for key in self.order.drain(mark..) {
            self.entries.get_mut(&key).and_then(Vec::pop);
        }
    }

    /// The entries made since `mark` that nothing hides, in the order made.
    pub(super) fn since(&self, mark: usize) -> Vec<(&K, &V)> {
        let mut seen = std::collections::HashSet::new();
        let keys = self.order[mark..].iter().filter(|key| seen.insert(*key));
        keys.filter_map(|key| Some((key, self.get(key)?))).collect()
    }
}

/// What `.`, `position()` and `last()` mean.
#[derive(Clone, Copy)]
pub(super) enum Focus {
    /// In a function's body.
    Absent,
    /// The input, or the declared context item.
    Initial,
    Loop(LoopFocus),
    /// In a named template, whose variables are empty if its caller has no focus.
    #[cfg(feature = "xslt")]
    Inherited(LoopFocus),
}

/// The focus in a predicate, or on the right of `/` or `!`.
#[derive(Clone, Copy)]
pub(super) struct LoopFocus {
    pub(super) item: VarId,
    pub(super) position: VarId,
    pub(super) size: VarId,
}

impl Lowerer<'_> {
    /// Brings a new variable into scope.
    pub(super) fn declare(&mut self, name: &Name, known: Type) -> Result<VarId> {
        let expanded = self.plain_name(name)?;
        Ok(self.declare_expanded(expanded, known))
    }

    pub(super) fn declare_expanded(&mut self, name: QName, known: Type) -> VarId {
        let var = self.core.variable(&name.to_string(), known);
        self.variables.push(name, var);
        var
    }

    /// Forgets afterwards the variables that `lower` declares.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.variables.mark();
        let result = lower(self);
        self.variables.restore(mark);
        result
    }

    pub(super) fn reference(&mut self, var: VarId, span: Span) -> Expr {
        self.used.insert(var);
        Expr::var(var, span)
    }

    pub(super) fn variable(&mut self, name: &Name) -> Result {
        let expanded = self.plain_name(name)?;
        if let Some(&var) = self.variables.get(&expanded) {
            return Ok(self.reference(var, name.span));
        }
        if let Some(&global) = self.module.globals.get(&expanded) {
            return Ok(Expr::new(ExprKind::Global(global), name.span));
        }
        let locals = self.variables.since(0).into_iter().map(|(name, _)| name);
        let known = locals
            .chain(self.module.globals.keys())
            .map(|name| format!("${name}"));
        let help = suggestion(&format!("${name}"), known).unwrap_or_else(|| {
            format!("bind it with `for` or `let`, or add `declare variable ${name} external;`")
        });
        let message = format!("the variable `${name}` is not declared");
        Err(QueryError::new("XPST0008", name.span, message).with_help(help))
    }

    pub(super) fn input(&self, span: Span) -> Expr {
        if self.options.no_input {
            raise(
                "XPDY0002",
                "the query reads a document, and there is no input",
                span,
            )
        } else {
            Expr::var(self.core.query.document, span)
        }
    }

    /// `.`
    pub(super) fn context_item(&mut self, span: Span) -> Expr {
        match (self.focus, self.context_item) {
            (Focus::Loop(focus), _) => self.reference(focus.item, span),
            #[cfg(feature = "xslt")]
            (Focus::Inherited(focus), _) => self.inherited(focus.item, span),
            (Focus::Initial, Some(global)) => Expr::new(ExprKind::Global(global), span),
            (Focus::Initial, None) => {
                self.initial_use.get_or_insert(span);
                self.input(span)
            }
            (Focus::Absent, _) => raise(
                "XPDY0002",
                "a function has no context item; pass it the node as an argument",
                span,
            ),
        }
    }

    /// `position()` or `last()`, whichever `choose` picks.
    pub(super) fn context_number(&mut self, choose: fn(LoopFocus) -> VarId, span: Span) -> Expr {
        if let Focus::Loop(focus) = self.focus {
            return self.reference(choose(focus), span);
        }
        #[cfg(feature = "xslt")]
        if let Focus::Inherited(focus) = self.focus {
            return self.inherited(choose(focus), span);
        }
        let item = self.context_item(span);
        if item.is_trivial() {
            Expr::literal(1_i64, span)
        } else {
            item
        }
    }

    pub(super) fn new_focus(&mut self, items: Type) -> LoopFocus {
        let number = Type::atomic(AtomicType::Integer);
        LoopFocus {
            item: self.core.variable("item", items.one_item()),
            position: self.core.variable("position", number.clone()),
            size: self.core.variable("last", number),
        }
    }

    /// Lowers something once for each item of a sequence of this type.
    pub(super) fn focused(
        &mut self,
        items: Type,
        lower: impl FnOnce(&mut Self) -> Result,
    ) -> Result<(LoopFocus, Expr)> {
        let focus = self.new_focus(items);
        let outer = std::mem::replace(&mut self.focus, Focus::Loop(focus));
        let body = lower(self);
        self.focus = outer;
        Ok((focus, body?))
    }
}
