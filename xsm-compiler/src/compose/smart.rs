//! The product of a run of machines, built from the states that can be reached.
//!
//! A state is a [`Configuration`]: each machine's state, and the open elements that are watched.
//! From each one found, the network is run on every kind of token; what is left to do at run time
//! is the transition's actions, and where it ends is the next state. Of all tuples of states few
//! are reached, since the machines follow one input and so are mostly in step.
//!
//! Tokens start without names. When some machine tests for a name, the run is repeated with it, so
//! a state tells apart only the names that matter in it. Elements close innermost first, so a state
//! tests only one watch, and machines that watch the same element share a register.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::symbolic::{Configuration, Drafted, Execution, Watch, Way};
use super::token::Symbol;
use crate::core::with_stack;
use crate::machine::{
    Action, Block, Change, Class, Data, Machine, MachineId, RegisterId, Source, State, StateId,
    Token, Transition,
};
use crate::network::Network;

/// A budget is a fixed part, and a part for each machine of the network.
const STATES: (usize, usize) = (500, 6);
const ACTIONS_KEPT: (usize, usize) = (15_000, 100);
const ACTIONS_LOOKED_AT: (usize, usize) = (200_000, 2_000);

/// Gives `None` past the budget. The registers that it takes over get new labels in `data`.
pub fn compose(network: &Network, range: Range<usize>, data: &mut Arc<Data>) -> Option<Machine> {
    let budget = |(fixed, each): (usize, usize)| fixed + each * range.len();
    let execution = Execution::new(network, range.clone(), budget(ACTIONS_LOOKED_AT));
    let first = MachineId(range.start);
    let sources = match range.start {
        0 => vec![Source::Input],
        _ => [Token::Inner, Token::Start, Token::End]
            .map(|token| Source::Inbox(first, token))
            .to_vec(),
    };
    let mut product = Product {
        slots: execution.slots(),
        execution,
        found: Vec::new(),
        numbers: HashMap::new(),
        actions: 0,
        reads_collection: data.query.reads_collection,
    };
    product.number(Configuration {
        states: vec![0; range.len()],
        watches: Vec::new(),
    });
    let mut states = Vec::new();
    while let Some(configuration) = product.found.get(states.len()) {
        let (start, state) = (
            product.execution.start(configuration),
            StateId(states.len()),
        );
        let transitions = sources
            .iter()
            .flat_map(|source| product.transitions(&start, state, *source))
            .collect();
        states.push(State {
            transitions,
            skips_to: None,
        });
        if product.execution.fuel == 0
            || product.found.len() > budget(STATES)
            || product.actions > budget(ACTIONS_KEPT)
        {
            return None;
        }
    }
    // A register now serves whichever machine watches at its level.
    let mut label = "the outermost watched node".to_owned();
    for slot in product.slots {
        let inner = format!("the watched node within r{}", slot.0);
        Arc::make_mut(data).registers[slot.0].label = std::mem::replace(&mut label, inner);
    }
    let label = match range.start {
        0 => "the query".to_owned(),
        _ => format!("all of {}", network.program.machines[range.start].label),
    };
    Some(Machine { label, states })
}

struct Product<'a> {
    execution: Execution<'a>,
    slots: Vec<RegisterId>,
    found: Vec<Configuration>,
    numbers: HashMap<Configuration, StateId>,
    actions: usize,
    reads_collection: bool,
}

impl Product<'_> {
    fn number(&mut self, configuration: Configuration) -> StateId {
        *self
            .numbers
            .entry(configuration)
            .or_insert_with_key(|configuration| {
                self.found.push(configuration.clone());
                StateId(self.found.len() - 1)
            })
    }

    /// A transition for each class of token that can come. A name becomes a class when a machine asks for it.
    fn transitions(&mut self, start: &Way, state: StateId, source: Source) -> Vec<Transition> {
        let innermost = start
            .configuration
            .watches
            .last()
            .map(|watch| self.slots[watch.slot]);
        let mut symbols = Symbol::unnamed(innermost.is_some());
        // Documents are children only of a collection, which is then all that is watched.
        if self.reads_collection && start.configuration.watches.len() == 1 {
            symbols.extend(Symbol::unnamed(false).into_iter().take(1));
        }
        let mut seen: HashSet<Symbol> = HashSet::new();
        let mut transitions = Vec::new();
        let mut next = 0;
        while let Some(symbol) = symbols
            .get(next)
            .cloned()
            .filter(|_| self.execution.fuel > 0)
        {
            next += 1;
            let ways = self.execution.read(start.clone(), source, &symbol);
            symbols.extend(
                self.execution
                    .refinements
                    .drain(..)
                    .filter(|symbol| seen.insert(symbol.clone())),
            );
            if ways.is_empty() {
                continue;
            }
            ways.into_iter()
                .filter(|way| !way.has_failed)
                .for_each(|way| self.finish(way, state));
            let class = match &symbol {
                Symbol::Node(test) => Class::Node(test.clone()),
                Symbol::WatchedClose => innermost.map_or(Class::Close, Class::Closes),
                Symbol::Close => Class::Close,
                Symbol::Pause => Class::Pause,
            };
            transitions.push((
                symbol.precision(),
                Transition {
                    source,
                    class,
                    actions: self.block(0),
                },
            ));
        }
        transitions.sort_by_key(|(precision, _)| Reverse(*precision));
        transitions
            .into_iter()
            .map(|(_, transition)| transition)
            .collect()
    }

    /// Ends a way with the move to its next state.
    fn finish(&mut self, way: Way, from: StateId) {
        let Way {
            mut configuration,
            mut watchers,
            draft,
            ..
        } = way;
        if !watchers.is_empty() {
            let slot = configuration
                .watches
                .last()
                .map_or(0, |outer| outer.slot + 1);
            watchers.sort();
            configuration.watches.push(Watch { slot, watchers });
            self.execution.drafts[draft].push(Drafted::Action(Action::Update(
                self.slots[slot],
                Change::Watch,
            )));
        }
        let next = self.number(configuration);
        self.execution.drafts[draft]
            .extend((next != from).then_some(Drafted::Action(Action::Goto(next))));
    }

    fn block(&mut self, draft: usize) -> Block {
        let mut block = Block::new();
        for drafted in std::mem::take(&mut self.execution.drafts[draft]) {
            self.actions += 1;
            match drafted {
                Drafted::Action(action) => block.push(action),
                Drafted::Certain(branch) => block.extend(with_stack(|| self.block(branch))),
                Drafted::If(condition, then, otherwise) => {
                    let [then, otherwise] =
                        [then, otherwise].map(|branch| with_stack(|| self.block(branch)));
                    block.push(Action::If {
                        condition,
                        then,
                        otherwise,
                    });
                }
            }
        }
        block
    }
}
