//! Window clauses.
//!
//! One loop feeds the items, and then an end mark, to a state that holds only the open windows.
//! After each item the conditions open and close windows, and the rest of the expression runs for
//! those that are complete.

use std::collections::HashSet;

use xsm_runtime::value::AtomicType;

use super::{Lowerer, Result};
use crate::core::clause::Clause;
use crate::core::types::Type;
use crate::core::{Expr, VarId};
use crate::library::Builtin;
use crate::syntax::ast::{Name, Window, WindowCondition};
use crate::{QueryError, Span};

/// Writes calls on the state of one window clause.
#[derive(Clone, Copy)]
struct State {
    var: VarId,
    span: Span,
}

impl State {
    fn call(self, operation: Builtin, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        let arguments = std::iter::once(self.read(self.var)).chain(arguments);
        Expr::call(operation, arguments.collect::<Vec<_>>(), self.span)
    }

    fn read(self, var: VarId) -> Expr {
        Expr::var(var, self.span)
    }
}

fn names(condition: &WindowCondition) -> impl Iterator<Item = &Name> {
    [
        &condition.current,
        &condition.position,
        &condition.previous,
        &condition.next,
    ]
    .into_iter()
    .flatten()
}

impl Lowerer<'_> {
    pub(super) fn window(
        &mut self,
        window: &Window,
        clauses: &mut Vec<Clause>,
        span: Span,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        for name in names(&window.start)
            .chain(window.end.iter().flat_map(names))
            .chain([&window.variable.name])
        {
            if !seen.insert(self.plain_name(name)?) {
                return Err(QueryError::new(
                    "XQST0103",
                    name.span,
                    format!("this window clause binds `${name}` twice"),
                ));
            }
        }
        let source = self.expr(&window.source)?;
        let state = State {
            var: self.core.variable("windows", Type::any().one_item()),
            span,
        };
        let item = self.core.variable("item", Type::any().one_item());
        let [here, start, end] = ["position", "start", "end"]
            .map(|name| self.core.variable(name, Type::atomic(AtomicType::Integer)));
        let opening = self.scoped(|this| this.opening(window, state, here))?;
        let closing = self.scoped(|this| this.closing(window, state, here))?;
        let has_item = Expr::call(
            Builtin::IntegerGt,
            [state.read(here), Expr::literal(0_i64, span)],
            span,
        );
        let conditions = Expr::sequence([opening, closing], span).only_if(has_item);
        let complete = Expr::sequence([conditions, state.call(Builtin::WindowComplete, [])], span);
        let reads_ahead = std::iter::once(&window.start)
            .chain(&window.end)
            .any(|condition| condition.next.is_some());
        clauses.extend([
            Clause::Let {
                var: state.var,
                value: Expr::call(
                    Builtin::Windows,
                    [!window.only_end, reads_ahead].map(|flag| Expr::literal(flag, span)),
                    span,
                ),
            },
            Clause::each(item, Expr::sequence([source, state.read(state.var)], span)),
            Clause::Let {
                var: here,
                value: state.call(Builtin::WindowAdvance, [state.read(item)]),
            },
            Clause::each(start, complete),
            Clause::Let {
                var: end,
                value: state.call(Builtin::WindowEnd, [state.read(start)]),
            },
        ]);
        self.bind_around(&window.start, state, start, clauses)?;
        if let Some(condition) = &window.end {
            self.bind_around(condition, state, end, clauses)?;
        }
        clauses.push(self.bind(
            &window.variable,
            state.call(Builtin::WindowItems, [state.read(start), state.read(end)]),
        )?);
        Ok(())
    }

    /// Opens a window at the item `here`, if one starts there.
    fn opening(&mut self, window: &Window, state: State, here: VarId) -> Result {
        let mut clauses = Vec::new();
        if !window.sliding && window.end.is_some() {
            clauses.push(Clause::guard(state.call(Builtin::WindowIdle, [])));
        }
        self.bind_around(&window.start, state, here, &mut clauses)?;
        clauses.push(Clause::guard(self.condition(&window.start.condition)?));
        let ends_last = Expr::literal(window.end.is_none(), state.span);
        Ok(state.call(Builtin::WindowOpen, [ends_last]).within(clauses))
    }

    /// Closes the windows that end at the item `here`.
    fn closing(&mut self, window: &Window, state: State, here: VarId) -> Result {
        let Some(end) = &window.end else {
            return Ok(Expr::empty(state.span));
        };
        let start = self
            .core
            .variable("start", Type::atomic(AtomicType::Integer));
        let mut clauses = vec![Clause::each(start, state.call(Builtin::WindowUnclosed, []))];
        self.bind_around(&window.start, state, start, &mut clauses)?;
        self.bind_around(end, state, here, &mut clauses)?;
        clauses.push(Clause::guard(self.condition(&end.condition)?));
        Ok(state
            .call(Builtin::WindowClose, [state.read(start)])
            .within(clauses))
    }

    /// Binds the variables of a condition, for the item at `position`.
    fn bind_around(
        &mut self,
        condition: &WindowCondition,
        state: State,
        position: VarId,
        clauses: &mut Vec<Clause>,
    ) -> Result<()> {
        let item = |offset: i64| {
            state.call(
                Builtin::WindowItem,
                [state.read(position), Expr::literal(offset, state.span)],
            )
        };
        let values = [
            (&condition.current, item(0)),
            (&condition.position, state.read(position)),
            (&condition.previous, item(-1)),
            (&condition.next, item(1)),
        ];
        for (name, value) in values {
            if let Some(name) = name {
                clauses.push(Clause::Let {
                    var: self.declare(name, self.core.types.of(&value))?,
                    value,
                });
            }
        }
        Ok(())
    }
}
