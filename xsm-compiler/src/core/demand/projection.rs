//! Turns a demand into the automaton by which the runtime keeps only some parts of a node.

use std::collections::HashMap;

use xsm_runtime::value::{Projection, ProjectionState};

use super::{Demand, Demands, Edge, VALUE, WHOLE};

/// Merging the states of a projection can double them at each level.
const MOST_MERGED_STATES: usize = 500;

impl Demands {
    /// The parts to hold of the documents that `doc()` reads, if it is called.
    pub fn of_documents(&self) -> Option<Projection> {
        (!self.edges[self.documents.0].is_empty() && !self.ranks)
            .then(|| self.projection(self.documents))
    }

    /// The parts of a node to hold.
    pub fn projection(&self, demand: Demand) -> Projection {
        let states = self
            .states(demand, true)
            .or_else(|| self.states(demand, false));
        Projection {
            states: states.unwrap_or_default(),
            ancestors: self.climbs(demand),
        }
    }

    /// If it `merges`, one state stands for all the steps that have one test, unless that takes too many.
    fn states(&self, demand: Demand, merges: bool) -> Option<Vec<ProjectionState>> {
        let mut order = vec![vec![demand]];
        let mut numbers = HashMap::from([(vec![demand], 0)]);
        let mut states = Vec::new();
        while let Some(next) = order.get(states.len()) {
            if merges && order.len() > MOST_MERGED_STATES {
                return None;
            }
            // All of the node will do for whatever is left.
            let same = match self.is_exhausted() {
                true => vec![WHOLE],
                false => self.reach(next.clone(), |edge| *edge == Edge::Same),
            };
            let whole = same.contains(&WHOLE) || same.contains(&VALUE);
            let mut steps: Vec<(&Edge, Vec<Demand>)> = Vec::new();
            for (edge, target) in same
                .iter()
                .flat_map(|demand| &self.edges[demand.0])
                .filter(|_| !whole)
            {
                match merges
                    .then(|| steps.iter_mut().find(|it| it.0 == edge))
                    .flatten()
                {
                    Some((_, targets)) => targets.push(*target),
                    None if matches!(edge, Edge::Child(_) | Edge::Descendant(_)) => {
                        steps.push((edge, vec![*target]))
                    }
                    None => {}
                }
            }
            let mut state = ProjectionState {
                whole,
                ..ProjectionState::default()
            };
            for (edge, mut targets) in steps {
                targets.sort_unstable();
                targets.dedup();
                let number = *numbers.entry(targets).or_insert_with_key(|targets| {
                    order.push(targets.clone());
                    order.len() - 1
                });
                match edge {
                    Edge::Child(test) => state.children.push((test.clone(), number)),
                    Edge::Descendant(test) => state.descendants.push((test.clone(), number)),
                    _ => {}
                }
            }
            states.push(state);
        }
        Some(states)
    }
}
