//! Makes fewer machines of many, by the product of their states.
//!
//! A network spends most of its time passing tokens between machines. `smart` does that once, at
//! build time, and `naive` is the plain product that it is measured against. A product can have
//! exponentially many states, so each has a budget. Past it, the scopes that fit are composed alone
//! and stay joined by their buffers, as do the paths that lead to them. `gates` then keeps a token
//! from those that wait, so a large query still compiles and streams, and not much more slowly.

mod gates;
mod naive;
mod smart;
mod symbolic;
mod token;

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use crate::core::with_stack;
use crate::machine::{Action, Condition, Data, Machine, Program, Source, visit};
use crate::network::Network;

/// How the machines of a network are joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compose {
    /// Tracks at build time what each buffer holds, and removes those that are read as written.
    #[default]
    Smart,
    /// The plain product of neighbours, which tests every buffer at run time.
    Naive,
    /// Runs the network as it is.
    None,
}

impl FromStr for Compose {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "smart" => Ok(Self::Smart),
            "naive" => Ok(Self::Naive),
            "none" => Ok(Self::None),
            _ => Err("expected smart, naive or none".to_owned()),
        }
    }
}

pub fn compose(network: &Network, how: Compose) -> Program {
    let program = &network.program;
    let mut data = program.data.clone();
    let mut machines = match how {
        Compose::Smart => within_budget(network, 0..program.machines.len(), &mut data),
        Compose::Naive => naive::compose(&program.machines),
        Compose::None => program.machines.clone(),
    };
    if how == Compose::Smart && machines.len() > 1 {
        gates::add_gates(&mut machines, Arc::make_mut(&mut data));
    }
    Program {
        nested: Vec::from_iter(
            network
                .nested
                .iter()
                .map(|it| with_stack(|| compose(it, how))),
        ),
        ..Program::new(machines, program.inboxes, data)
    }
}

/// One machine if the budget allows. Otherwise its largest parts are composed, and stay joined by buffers.
fn within_budget(network: &Network, range: Range<usize>, data: &mut Arc<Data>) -> Vec<Machine> {
    if let Some(machine) = smart::compose(network, range.clone(), data) {
        return vec![machine];
    }
    let mut machines = Vec::new();
    // The document's own scope is all but the first machine, and would fail again.
    let part_at = |start: usize| {
        let is_inner = |part: &&Range<usize>| part.start == start && part.end < range.end;
        network.parts.iter().find(is_inner)
    };
    let is_path =
        |&at: &usize| part_at(at).is_none() && only_passes_on(&network.program.machines[at]);
    let paths = range.start..range.start + range.clone().take_while(is_path).count();
    let is_worth_it = paths.len() > 1 && paths != range;
    machines.extend(
        is_worth_it
            .then(|| smart::compose(network, paths.clone(), data))
            .flatten(),
    );
    let mut next = if machines.is_empty() {
        range.start
    } else {
        paths.end
    };
    while next < range.end {
        match part_at(next) {
            Some(part) => {
                machines.extend(with_stack(|| within_budget(network, part.clone(), data)));
                next = part.end;
            }
            None => {
                machines.push(network.program.machines[next].clone());
                next += 1;
            }
        }
    }
    machines
}

/// Whether a machine only follows the input, and tells others of it.
fn only_passes_on(machine: &Machine) -> bool {
    let mut passes = true;
    for transition in machine.states.iter().flat_map(|state| &state.transitions) {
        passes &= !matches!(transition.source, Source::Store(_));
        visit(&transition.actions, &mut |action| {
            passes &= match action {
                Action::If { condition, .. } => !matches!(condition, Condition::Holds(..)),
                _ => matches!(
                    action,
                    Action::Goto(_) | Action::Send { .. } | Action::Update(..)
                ),
            };
        });
    }
    passes
}
