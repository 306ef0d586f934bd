//! Inlines the functions that are not recursive, so that paths in them can stream.

use std::collections::{HashMap, HashSet};

use xsm_runtime::value::Axis;

use super::containers::{is_choice, may_contain_records, roams};
use crate::Span;
use crate::core::clause::Clause;
use crate::core::groups::Group;
use crate::core::{Expr, ExprKind, FunctionId, Query};

/// A function with more nodes than this stays a function.
pub(in crate::core) const LARGEST_INLINED: usize = 600;
/// The nodes that inlining may add to a query in all.
pub(in crate::core) const GROWTH_BUDGET: usize = 10_000;

pub(super) fn inline_functions(query: &mut Query) {
    let mut inliner = Inliner {
        sizes: vec![None; query.functions.len()],
        budget: GROWTH_BUDGET,
        has_records: query.stylesheet.is_some() && query.functions.iter().any(roams),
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
    let alone = query.call_groups().into_iter().filter(|it| !it.is_cycle);
    alone.map(|it| it.members[0]).collect()
}

/// The functions that reach no recursion down the tree, though perhaps one over a string or a number.
pub(super) fn not_descending(query: &Query) -> HashSet<usize> {
    let mut found = HashSet::new();
    for Group {
        members: group,
        is_cycle,
    } in query.call_groups()
    {
        let mut parts = group
            .iter()
            .flat_map(|it| query.functions[*it].body.descendants());
        let descends = parts.any(|expr| match expr.kind {
            ExprKind::Apply { function, .. } => {
                !found.contains(&(function.0 as usize)) && !group.contains(&(function.0 as usize))
            }
            _ => is_cycle && expr.as_step(Axis::Child).is_some(),
        });
        found.extend(group.into_iter().filter(|_| !descends));
    }
    found
}

struct Inliner {
    /// The size of each function that is ready to be inlined.
    sizes: Vec<Option<usize>>,
    budget: usize,
    /// Whether it is a stylesheet with a large template, which the streaming of small ones would only hinder.
    has_records: bool,
}

impl Inliner {
    fn expand(&mut self, query: &mut Query, expr: &mut Expr) {
        let spares_fields = self.has_records && is_choice(expr);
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
                && (!spares_fields || may_contain_records(query, *function))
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
