//! Declarations that depend on one another.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{ExprKind, Query};

/// Those that can each reach all the others.
pub struct Group {
    pub members: Vec<usize>,
    /// False for one that cannot reach itself.
    pub is_cycle: bool,
}

/// Given what each uses, gives their groups, each after those that it uses.
pub fn in_dependency_order(
    uses: impl Iterator<Item = impl IntoIterator<Item = usize>>,
) -> Vec<Group> {
    let mut graph = DiGraph::<(), ()>::new();
    let uses = Vec::from_iter(uses.map(|used| (graph.add_node(()), used)));
    for (user, used) in uses {
        graph.extend_with_edges(used.into_iter().map(|it| (user, NodeIndex::new(it))));
    }
    let describe = |group: Vec<NodeIndex>| Group {
        is_cycle: group.len() > 1 || graph.contains_edge(group[0], group[0]),
        members: group.into_iter().map(NodeIndex::index).collect(),
    };
    kosaraju_scc(&graph).into_iter().map(describe).collect()
}

impl Query {
    /// The groups of its functions, each after those that it calls.
    pub(crate) fn call_groups(&self) -> Vec<Group> {
        in_dependency_order(self.functions.iter().map(|function| {
            (function.body.descendants()).filter_map(|expr| match expr.kind {
                ExprKind::Apply { function, .. } => Some(function.0 as usize),
                _ => None,
            })
        }))
    }
}
