//! Where the results of an expression come from, and what they can be.

use std::collections::HashSet;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, ItemType, NodeKind};

use super::{Expr, ExprKind, Function, FunctionId, Query, VarId, with_stack};
use crate::library::{Builtin, Typing};

impl Expr {
    /// The operands whose items become its own, or the content of the node that it constructs.
    pub(super) fn results_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            ExprKind::Let { body, .. } | ExprKind::For { body, .. } => vec![body],
            ExprKind::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            ExprKind::Sequence(parts)
            | ExprKind::Call {
                function: Builtin::Document,
                arguments: parts,
            } => parts.iter_mut().collect(),
            ExprKind::Element(element) => element.content.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `change` on this expression, then on the [results](Self::results_mut) of what it has become.
    pub(crate) fn visit_results(&mut self, mut change: impl FnMut(&mut Self)) {
        let mut pending = vec![self];
        while let Some(next) = pending.pop() {
            change(next);
            pending.extend(next.results_mut());
        }
    }

    /// Whether it surely gives no attribute or namespace node, if the variables in `children` are none.
    pub fn gives_only_children(&self, functions: &[Function], children: &[VarId]) -> bool {
        let mut search = Search {
            functions,
            children: children.iter().copied().collect(),
            entered: HashSet::new(),
        };
        search.holds(self)
    }
}

struct Search<'a> {
    functions: &'a [Function],
    children: HashSet<VarId>,
    entered: HashSet<FunctionId>,
}

impl Search<'_> {
    fn holds(&mut self, expr: &Expr) -> bool {
        use NodeKind::{Attribute, Namespace};
        with_stack(|| match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Element(_) => true,
            ExprKind::Var(var) => self.children.contains(var),
            ExprKind::Sequence(parts) => parts.iter().all(|part| self.holds(part)),
            ExprKind::Let {
                var,
                value: source,
                body,
            }
            | ExprKind::For {
                var, source, body, ..
            } => {
                if self.holds(source) {
                    self.children.insert(*var);
                }
                self.holds(body)
            }
            ExprKind::If {
                then, otherwise, ..
            } => self.holds(then) && self.holds(otherwise),
            ExprKind::Step { input, axis, .. } => match axis {
                Axis::Attribute => false,
                Axis::SelfAxis | Axis::DescendantOrSelf | Axis::AncestorOrSelf => self.holds(input),
                _ => true,
            },
            ExprKind::Fold {
                kind: FoldKind::Count | FoldKind::Exists | FoldKind::Join(_),
                ..
            } => true,
            ExprKind::Fold { input, .. } => self.holds(input),
            ExprKind::Check {
                expected, input, ..
            } => matches!(expected.item, ItemType::Atomic(_)) || self.holds(input),
            ExprKind::Call {
                function,
                arguments,
            } => match &function.result_type().item {
                _ if function.facts.typing == Typing::Never => true,
                _ if function.facts.filters || *function == Builtin::Updated => {
                    self.holds(&arguments[0])
                }
                ItemType::Node(test) => match test.kind {
                    Some(kind) => !matches!(kind, Attribute | Namespace),
                    None => *function == Builtin::Inserted,
                },
                item => matches!(item, ItemType::Atomic(_)),
            },
            ExprKind::Apply { function, .. } => {
                !self.entered.insert(*function)
                    || self.holds(&self.functions[function.0 as usize].body)
            }
            _ => false,
        })
    }
}

impl Query {
    /// Whether parts of it can run out of turn, each with globals of its own, and none can tell.
    pub fn may_run_out_of_turn(&self) -> bool {
        let is_seen = |expr: &Expr| {
            use Builtin::{RustCall, Trace1, Trace2};
            matches!(expr.kind, ExprKind::Call { function, .. } if function.facts.writes || [RustCall, Trace1, Trace2].contains(&function))
        };
        let constructs = |expr: &Expr| match expr.kind {
            ExprKind::Call { function, .. } => function.facts.constructs,
            ExprKind::Element(_) | ExprKind::Apply { .. } => true,
            _ => false,
        };
        let globals = self.globals.iter().map(|global| &global.value);
        !self.roots().flat_map(Expr::descendants).any(is_seen)
            && !globals.flat_map(Expr::descendants).any(constructs)
    }
}
