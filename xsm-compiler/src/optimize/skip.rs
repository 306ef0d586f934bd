//! Turns a loop that only waits for a close into a jump.
//!
//! Copying or gathering an element is such a loop too, since it is done as one span at the close.

use crate::machine::{
    Action, Block, Change, Class, Condition, Machine, RegisterId, State, StateId, visit,
    visit_blocks,
};

/// The most actions of a close that are repeated after its open tag.
const REPEATED_ACTIONS: usize = 48;

pub fn add_skips(machine: &mut Machine) {
    let mut closes = Vec::new();
    for state in &mut machine.states {
        let close = only_close(state);
        state.skips_to = close.as_ref().map(|(depth, _)| *depth);
        closes.push(close.filter(|(_, actions)| is_repeatable(actions)));
    }
    for transition in machine
        .states
        .iter_mut()
        .flat_map(|state| &mut state.transitions)
    {
        visit_blocks(&mut transition.actions, &mut |block| {
            jump_when_near(block, &closes)
        });
    }
}

/// The one close that a state waits for, and what it then does.
fn only_close(state: &State) -> Option<(RegisterId, Block)> {
    let mut transitions = state
        .transitions
        .iter()
        .filter(|transition| transition.class != Class::Pause);
    match (transitions.next()?, transitions.next()) {
        (transition, None) if let Class::Closes(depth) = transition.class => {
            Some((depth, transition.actions.clone()))
        }
        _ => None,
    }
}

fn is_repeatable(actions: &Block) -> bool {
    let mut count = 0;
    visit(actions, &mut |_| count += 1);
    count <= REPEATED_ACTIONS
}

/// Where an element is watched only to be skipped, goes straight to its close if that is in the window.
fn jump_when_near(block: &mut Block, closes: &[Option<(RegisterId, Block)>]) {
    if let [
        ..,
        Action::Update(watched, Change::Watch),
        Action::Goto(StateId(next)),
    ] = *block.as_slice()
        && let Some((depth, close)) = &closes[next]
        && *depth == watched
        && always_moves(close)
    {
        let otherwise = block.split_off(block.len() - 2);
        let then = [Action::Jump]
            .into_iter()
            .chain(close.iter().cloned())
            .collect();
        block.push(Action::If {
            condition: Condition::CloseIsNear,
            then,
            otherwise,
        });
    }
}

/// Whether every way through a block names the next state.
fn always_moves(block: &Block) -> bool {
    match block.last() {
        Some(Action::If {
            then, otherwise, ..
        }) => always_moves(then) && always_moves(otherwise),
        last => matches!(last, Some(Action::Goto(_))),
    }
}
