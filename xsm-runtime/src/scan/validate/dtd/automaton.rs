//! Content models as one automaton, whose deterministic states are made as the input needs them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::scan::dtd::{Particle, Term};
use crate::{Error, ErrorKind, Result};

/// A model that is not deterministic can have exponentially many states.
const MOST_ENTRIES: usize = 1 << 24;

/// What a state costs besides its nodes, in entries.
const STATE_ENTRIES: usize = 16;

/// The node at which every model ends.
const END: u32 = 0;

/// The number of an element's name.
pub(super) type Symbol = u32;

/// How far the children of an element have come.
pub(super) type State = u32;

#[derive(Default)]
struct Node {
    /// The child that must be read to leave this node.
    symbol: Option<Symbol>,
    next: Vec<u32>,
}

pub(super) struct Automaton {
    nodes: Vec<Node>,
    /// The nodes of each state that read a child or end the model, in ascending order.
    states: Vec<Arc<[u32]>>,
    known: HashMap<Arc<[u32]>, State>,
    moves: HashMap<(State, Symbol), State>,
    entries: usize,
}

impl Automaton {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
            states: Vec::new(),
            known: HashMap::default(),
            moves: HashMap::default(),
            entries: 0,
        }
    }

    fn add_node(&mut self, symbol: Option<Symbol>, next: Vec<u32>) -> u32 {
        self.nodes.push(Node { symbol, next });
        self.nodes.len() as u32 - 1
    }

    fn link(&mut self, from: u32, to: u32) {
        self.nodes[from as usize].next.push(to);
    }

    /// The start of a model that has these children in any order.
    pub fn add_mixed(&mut self, symbols: impl Iterator<Item = Symbol>) -> Result<State> {
        let hub = self.add_node(None, vec![END]);
        for symbol in symbols {
            let reader = self.add_node(Some(symbol), vec![hub]);
            self.link(hub, reader);
        }
        self.state_at(vec![hub])
    }

    /// The start of a model of elements.
    pub fn add_children(
        &mut self,
        particles: &[Particle],
        mut symbol_of: impl FnMut(&str) -> Symbol,
    ) -> Result<State> {
        // The entry and the exit of each particle.
        let mut ends: Vec<(u32, u32)> = Vec::new();
        for particle in particles {
            let entry = self.add_node(None, Vec::new());
            let exit = self.add_node(None, Vec::new());
            match &particle.term {
                Term::Name(name) => {
                    let reader = self.add_node(Some(symbol_of(name)), vec![exit]);
                    self.link(entry, reader);
                }
                Term::Sequence(members) => {
                    let mut last = entry;
                    for &member in members {
                        self.link(last, ends[member].0);
                        last = ends[member].1;
                    }
                    self.link(last, exit);
                }
                Term::Choice(members) => {
                    for &member in members {
                        self.link(entry, ends[member].0);
                        self.link(ends[member].1, exit);
                    }
                }
            }
            if particle.is_optional {
                self.link(entry, exit);
            }
            if particle.repeats {
                self.link(exit, entry);
            }
            ends.push((entry, exit));
        }
        let Some(&(entry, exit)) = ends.last() else {
            return self.state_at(vec![END]);
        };
        self.link(exit, END);
        self.state_at(vec![entry])
    }

    /// The state of all that these nodes lead to without reading.
    fn state_at(&mut self, mut pending: Vec<u32>) -> Result<State> {
        let mut seen = HashSet::default();
        let mut members = Vec::new();
        while let Some(id) = pending.pop() {
            let node = &self.nodes[id as usize];
            if !seen.insert(id) {
                continue;
            } else if id == END || node.symbol.is_some() {
                members.push(id);
            } else {
                pending.extend(&node.next);
            }
        }
        members.sort_unstable();
        if let Some(&state) = self.known.get(&*members) {
            return Ok(state);
        }
        self.entries += members.len() + STATE_ENTRIES;
        if self.entries > MOST_ENTRIES {
            let message = "the content models pass the limit on their states; make them deterministic or smaller";
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let (state, members) = (self.states.len() as State, Arc::<[u32]>::from(members));
        self.known.insert(members.clone(), state);
        self.states.push(members);
        Ok(state)
    }

    fn nodes_of(&self, state: State) -> impl Iterator<Item = &Node> {
        let members = self.states[state as usize].iter();
        members.map(|&id| &self.nodes[id as usize])
    }

    /// The state after a child, if that child may come.
    #[inline]
    pub fn step(&mut self, state: State, symbol: Symbol) -> Result<Option<State>> {
        if let Some(&next) = self.moves.get(&(state, symbol)) {
            return Ok(Some(next));
        }
        let readers = self
            .nodes_of(state)
            .filter(|node| node.symbol == Some(symbol));
        let targets: Vec<_> = readers.flat_map(|node| &node.next).copied().collect();
        if targets.is_empty() {
            return Ok(None);
        }
        let next = self.state_at(targets)?;
        self.moves.insert((state, symbol), next);
        Ok(Some(next))
    }

    /// Whether the element may end here.
    #[inline]
    pub fn may_end(&self, state: State) -> bool {
        self.states[state as usize].first() == Some(&END)
    }

    /// The children that may come next.
    pub fn expected(&self, state: State) -> impl Iterator<Item = Symbol> {
        self.nodes_of(state).filter_map(|node| node.symbol)
    }
}
