//! Inlines the functions that are not recursive, so that paths in them can stream.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::Span;
use crate::core::clause::Clause;
use crate::core::{Expr, ExprKind, FunctionId, Query};

/// A function with more nodes than this stays a function.
pub(in crate::core) const LARGEST_INLINED: usize = 600;
/// The nodes that inlining may add to a query in all.
pub(in crate::core) const GROWTH_BUDGET: usize = 10_000;

pub(super) fn inline_functions(query: &mut Query) {
    let mut inliner = Inliner {
        sizes: vec![None; query.functions.len()],
        budget: GROWTH_BUDGET,
    };
    let is_stylesheet = query.stylesheet.is_some();
    if is_stylesheet {
        super::containers::open_document_level(query);
    }
    for index in if is_stylesheet {
        outside_cycles(query)
    } else {
        callees_first(query)
    } {
        let mut body = query.functions[index].body.take();
        inliner.expand(query, &mut body);
        if is_stylesheet {
            super::containers::shrink(query, &mut body);
        }
        let size = body.descendants().count();
        inliner.sizes[index] = (size <= LARGEST_INLINED && !body.remembers()).then_some(size);
        query.functions[index].body = body;
    }
    let mut body = query.body.take();
    inliner.expand(query, &mut body);
    query.body = body;
    for index in 0..query.functions.len() {
        let mut body = query.functions[index].body.take();
        inliner.expand(query, &mut body);
        query.functions[index].body = body;
    }
}

/// The functions that reach no recursion, each after those it calls.
pub(super) fn callees_first(query: &Query) -> Vec<usize> {
    let mut callers = vec![Vec::new(); query.functions.len()];
    let mut waiting = vec![0_usize; query.functions.len()];
    for (caller, function) in query.functions.iter().enumerate() {
        for expr in function.body.descendants() {
            if let ExprKind::Apply {
                function: callee, ..
            } = expr.kind
            {
                callers[callee.0 as usize].push(caller);
                waiting[caller] += 1;
            }
        }
    }
    let mut order: Vec<_> = (0..waiting.len())
        .filter(|index| waiting[*index] == 0)
        .collect();
    let mut done = 0;
    while let Some(&callee) = order.get(done) {
        for &caller in &callers[callee] {
            waiting[caller] -= 1;
            if waiting[caller] == 0 {
                order.push(caller);
            }
        }
        done += 1;
    }
    order
}

/// The functions that cannot reach themselves, each after those it calls.
fn outside_cycles(query: &Query) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes = Vec::from_iter(query.functions.iter().map(|_| graph.add_node(())));
    for (caller, function) in nodes.iter().zip(&query.functions) {
        for expr in function.body.descendants() {
            if let ExprKind::Apply { function, .. } = expr.kind {
                graph.add_edge(*caller, nodes[function.0 as usize], ());
            }
        }
    }
    let groups = kosaraju_scc(&graph).into_iter();
    let alone = groups.filter(|it| it.len() == 1 && !graph.contains_edge(it[0], it[0]));
    alone.map(|it| it[0].index()).collect()
}

struct Inliner {
    /// The size of each function that is ready to be inlined.
    sizes: Vec<Option<usize>>,
    budget: usize,
}

impl Inliner {
    fn expand(&mut self, query: &mut Query, expr: &mut Expr) {
        expr.visit_mut(|expr| {
            while let ExprKind::Apply {
                function,
                arguments,
            } = &mut expr.kind
                && let Some(left) = self
                    .sizes
                    .get(function.0 as usize)
                    .and_then(|size| *size)
                    .and_then(|size| self.budget.checked_sub(size))
            {
                self.budget = left;
                *expr = inlined(query, *function, std::mem::take(arguments));
            }
        });
    }
}

/// The body of a function, with its parameters bound to these arguments.
pub(in crate::core) fn inlined(
    query: &mut Query,
    function: FunctionId,
    arguments: Vec<Expr>,
) -> Expr {
    let callee = &query.functions[function.0 as usize];
    let place = arguments.first().map_or(Span::SHARED, |it| it.span);
    let (parameters, body) = (callee.parameters.clone(), callee.body.clone());
    let (mut body, mut names) = (query.copy(&body), HashMap::new());
    let bind = |(parameter, value)| {
        let name = query.name_of(parameter).to_owned();
        let var = query.fresh_variable(&name);
        names.insert(parameter, var);
        Clause::Let { var, value }
    };
    let bindings = parameters.into_iter().zip(arguments).map(bind).collect();
    body.rename(&names);
    body.visit_mut(|expr| {
        if expr.span == Span::SHARED {
            expr.span = place;
        }
    });
    body.within(bindings)
}
