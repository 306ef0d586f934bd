//! The plain product. Its states are all pairs of states, and every buffer stays.

use crate::machine::{Machine, State, StateId, Transition, renumber};

const STATE_BUDGET: usize = 32;
const TRANSITION_BUDGET: usize = 600;

/// Joins each machine to those before it until the budget is spent, and then starts another.
pub fn compose(network: &[Machine]) -> Vec<Machine> {
    let mut machines: Vec<Machine> = Vec::new();
    for next in network {
        match machines.last_mut() {
            Some(last) if fits(last, next) => *last = product(last, next),
            _ => machines.push(next.clone()),
        }
    }
    machines
}

fn fits(first: &Machine, second: &Machine) -> bool {
    let transitions = |machine: &Machine| {
        machine
            .states
            .iter()
            .map(|state| state.transitions.len())
            .sum::<usize>()
    };
    let (rows, columns) = (first.states.len(), second.states.len());
    rows * columns <= STATE_BUDGET
        && transitions(first) * columns + transitions(second) * rows <= TRANSITION_BUDGET
}

fn product(first: &Machine, second: &Machine) -> Machine {
    let pair = |row: usize, column: usize| StateId(row * second.states.len() + column);
    let mut states = Vec::new();
    for (row, upstream) in first.states.iter().enumerate() {
        for (column, downstream) in second.states.iter().enumerate() {
            let mut transitions = renumbered(upstream, &|next| pair(next.0, column));
            transitions.extend(renumbered(downstream, &|next| pair(row, next.0)));
            states.push(State {
                transitions,
                skips_to: None,
            });
        }
    }
    Machine {
        label: format!("{} × {}", first.label, second.label),
        states,
    }
}

fn renumbered(state: &State, number: &(dyn Fn(StateId) -> StateId + Sync)) -> Vec<Transition> {
    let mut transitions = state.transitions.clone();
    transitions
        .iter_mut()
        .for_each(|transition| renumber(&mut transition.actions, number));
    transitions
}
