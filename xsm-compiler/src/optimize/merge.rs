//! Merges the states that no input can tell apart.

use std::collections::HashMap;

use crate::machine::{Action, Machine, State, StateId, renumber, visit_blocks};

/// Splits one group of all states until the members of each behave alike.
pub fn merge_equal_states(machine: &mut Machine) {
    let mut groups = vec![StateId(0); machine.states.len()];
    let mut count = 1;
    loop {
        let mut numbers = HashMap::new();
        let mut distinct = Vec::new();
        let mut next = Vec::new();
        for (state, &group) in machine.states.iter().zip(&groups) {
            let behaviour = (group, regrouped(state, group, &groups));
            next.push(*numbers.entry(behaviour).or_insert_with_key(
                |(_, state): &(StateId, State)| {
                    distinct.push(state.clone());
                    StateId(distinct.len() - 1)
                },
            ));
        }
        // Groups are numbered in order of their first state, so the same count is the same numbering.
        if distinct.len() == count {
            machine.states = distinct;
            return;
        }
        (groups, count) = (next, distinct.len());
    }
}

fn regrouped(state: &State, own: StateId, groups: &[StateId]) -> State {
    let mut state = state.clone();
    for transition in &mut state.transitions {
        renumber(&mut transition.actions, &|next| groups[next.0]);
        visit_blocks(&mut transition.actions, &mut |block| {
            block.retain(|action| *action != Action::Goto(own))
        });
    }
    state
}
