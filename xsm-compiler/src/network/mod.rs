//! The core language to a network of small machines.
//!
//! 1. `normalize` moves steps into loops, so that a path with predicates is a nest of loops.
//! 2. `core::demand` infers how each value is used.
//! 3. `plan` divides the query into *scopes*, one for each loop over the input. What a scope takes
//!    from its binding are its *operands*; what is left of the expression is its *body*.
//! 4. `build` makes a machine of each step, loop, fold and body.

mod build;
mod normalize;
mod plan;

use std::ops::Range;
use std::sync::Arc;

use crate::core::Query;
use crate::machine::{MachineId, Program};
use crate::schema::Schema;

/// The uncomposed program, and how its machines are joined.
#[derive(Debug)]
pub struct Network {
    /// One machine for each operator.
    pub program: Program,
    /// For each machine, who depends on it.
    pub links: Vec<Links>,
    /// Runs of machines that the rest reach only through the first, and so can be composed alone.
    /// Two of them are disjoint, or one contains the other.
    pub parts: Vec<Range<usize>>,
    /// Whether it recurses down the tree.
    pub has_dispatch: bool,
    /// The network that each [nest](crate::machine::RegisterKind::Nest) runs for a node.
    pub nested: Vec<Self>,
}

/// Who depends on a machine, and on whom it depends.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// The machines that read what it writes.
    pub consumers: Vec<MachineId>,
    /// Whether it checks the input, and so runs even when no result depends on it.
    pub always_runs: bool,
    /// For a body, the producers that it may still read in each state, in order. Other machines always read.
    pub needs: Option<Vec<Vec<MachineId>>>,
}

/// Translates a query. A leaf of a dispatch may dispatch its own children, so that a condition on the
/// content of every element does not hold the root, until there are so many `levels`.
pub fn translate(mut query: Query, schema: Option<Arc<Schema>>, levels: usize) -> Network {
    let reads_input = query.body.uses(query.document);
    normalize::normalize(&mut query);
    build::build(plan::plan(query, schema, levels), reads_input)
}
