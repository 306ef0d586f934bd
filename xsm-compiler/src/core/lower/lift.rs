//! Moves the prolog variables that depend on the input into the body.
//!
//! Only the body sees the input. Such a variable becomes a `let` around it, and a function that
//! uses one gets it as a further parameter.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Result, check_chain};
use crate::QueryError;
use crate::core::clause::Clause;
use crate::core::{Expr, ExprKind, FunctionId, Global, Query, VarId};

/// The globals and then the functions, numbered in one series.
struct Declarations {
    globals: usize,
    /// What a use of each needs from the body: a global its variable, a function its parameters.
    needs: Vec<BTreeSet<VarId>>,
}

impl Declarations {
    fn index_of(&self, expr: &Expr) -> Option<usize> {
        match expr.kind {
            ExprKind::Global(global) => Some(global.0 as usize),
            ExprKind::Apply { function, .. } => Some(self.globals + function.0 as usize),
            _ => None,
        }
    }

    /// Groups of declarations that depend on each other, each after those that it uses.
    fn in_dependency_order(&self, query: &Query) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = self.needs.iter().map(|_| graph.add_node(())).collect();
        for (node, root) in nodes.iter().zip(query.roots()) {
            for used in root.descendants().filter_map(|expr| self.index_of(expr)) {
                graph.add_edge(*node, nodes[used], ());
            }
        }
        let groups = kosaraju_scc(&graph).into_iter();
        groups
            .map(|group| group.into_iter().map(NodeIndex::index).collect())
            .collect()
    }

    fn check_acyclic(&self, query: &Query, group: &[usize]) -> Result<()> {
        let Some(&index) = group.iter().find(|index| **index < self.globals) else {
            return Ok(());
        };
        let Global { name, value } = &query.globals[index];
        if group.len() == 1
            && !value
                .descendants()
                .any(|expr| self.index_of(expr) == Some(index))
        {
            return Ok(());
        }
        Err(QueryError::new(
            "XQDY0054",
            value.span,
            format!("the value of `{name}` depends on itself"),
        ))
    }

    /// Whether a cycle may pass through a function item, which need not be called. A run will tell.
    fn may_cycle_lazily(&self, query: &mut Query, group: &[usize]) -> bool {
        let members = BTreeSet::from_iter(group);
        let is_member =
            |function: FunctionId| members.contains(&(self.globals + function.0 as usize));
        group.len() > 1
            && group.iter().any(|index| {
                let root = self.root(query, *index);
                root.descendants()
                    .filter_map(Expr::as_closure)
                    .any(|it| is_member(it.0))
            })
    }

    fn root<'q>(&self, query: &'q mut Query, index: usize) -> &'q mut Expr {
        match index.checked_sub(self.globals) {
            Some(function) => &mut query.functions[function].body,
            None => &mut query.globals[index].value,
        }
    }

    fn needed_by(&self, root: &Expr, document: VarId) -> BTreeSet<VarId> {
        let used: BTreeSet<_> = root
            .descendants()
            .filter_map(|expr| self.index_of(expr))
            .collect();
        let indirect = used
            .into_iter()
            .flat_map(|index| self.needs[index].iter().copied());
        indirect
            .chain(root.uses(document).then_some(document))
            .collect()
    }

    fn pass_needs(&self, root: &mut Expr) {
        root.visit_mut(|expr| {
            let Some(index) = self.index_of(expr) else {
                return;
            };
            let span = expr.span;
            let mut needs = self.needs[index].iter().map(|var| Expr::var(*var, span));
            if let ExprKind::Apply { arguments, .. } = &mut expr.kind {
                arguments.extend(needs);
            } else if let Some(variable) = needs.next() {
                *expr = variable;
            }
        });
    }
}

pub(super) fn lift_input_variables(query: &mut Query) -> Result<()> {
    let (globals, document) = (query.globals.len(), query.document);
    let mut declarations = Declarations {
        globals,
        needs: vec![BTreeSet::new(); globals + query.functions.len()],
    };
    let mut bindings = Vec::new();
    for group in declarations.in_dependency_order(query) {
        let mut needs = BTreeSet::new();
        for &index in &group {
            needs.extend(declarations.needed_by(declarations.root(query, index), document));
        }
        if !(needs.is_empty() && declarations.may_cycle_lazily(query, &group)) {
            declarations.check_acyclic(query, &group)?;
        }
        match group[..] {
            _ if needs.is_empty() => {}
            [index] if index < globals => {
                let name = query.globals[index].name.trim_start_matches('$').to_owned();
                let (var, mut value) = (
                    query.fresh_variable(&name),
                    query.globals[index].value.take(),
                );
                check_chain(
                    bindings.len() + 1,
                    "variables that read the input",
                    value.span,
                )?;
                declarations.pass_needs(&mut value);
                declarations.needs[index].insert(var);
                bindings.push(Clause::Let { var, value });
            }
            _ => group
                .iter()
                .for_each(|index| declarations.needs[*index].clone_from(&needs)),
        }
    }
    for (index, needs) in declarations.needs[globals..].iter().enumerate() {
        let mut names = HashMap::new();
        for &var in needs {
            let name = query.name_of(var).to_owned();
            names.insert(var, query.fresh_variable(&name));
        }
        let function = &mut query.functions[index];
        function
            .parameters
            .extend(needs.iter().map(|var| names[var]));
        declarations.pass_needs(&mut function.body);
        function.body.rename(&names);
    }
    declarations.pass_needs(&mut query.body);
    query.body = query.body.take().within(bindings);
    Ok(())
}
