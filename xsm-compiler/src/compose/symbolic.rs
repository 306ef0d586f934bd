//! Runs a network on one symbolic token, and records what must still be done at run time.
//!
//! A token that is sent is read at once, so no inbox is left. A store is in one of three modes:
//!
//! - `no`: it is known to be empty, because it was just emptied or its reader is waiting.
//! - `go`: it was just written and its reader is waiting. The write and the read become one action.
//! - `ae`: it may hold something, and a reader that comes to it must test "at end?".

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::token::Symbol;
use crate::core::with_stack;
use crate::machine::{
    Action, Change, Condition, MachineId, Payload, RegisterId, Source, Target, Token, Transition,
};
use crate::network::Network;

/// A state of the product.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    /// Of each machine. One whose results nobody needs is in state 0.
    pub states: Vec<u32>,
    /// The open elements whose closes are awaited, outermost first.
    pub watches: Vec<Watch>,
}

/// An open element, and the registers that watch it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Watch {
    /// Which register of the product holds its depth.
    pub slot: usize,
    pub watchers: Vec<RegisterId>,
}

/// One way through the run-time tests so far.
#[derive(Clone)]
pub struct Way {
    pub configuration: Configuration,
    /// The registers that have begun to watch this token.
    pub watchers: Vec<RegisterId>,
    /// Where its next action is recorded.
    pub draft: usize,
    /// Whether it has ended the run.
    pub has_failed: bool,
    /// By machine: whether any result depends on it.
    running: Arc<[bool]>,
    /// The stores in mode `no`, besides those whose reader waits.
    empty: Arc<HashSet<RegisterId>>,
    /// The tests of the token itself that have been made.
    facts: Vec<(Condition, bool)>,
}

/// A recorded action. The branches of a test are drafts of their own.
pub enum Drafted {
    Action(Action),
    If(Condition, usize, usize),
    /// The one branch of a test that can be taken.
    Certain(usize),
}

pub struct Execution<'a> {
    network: &'a Network,
    range: Range<usize>,
    /// The machine that reads each store.
    readers: HashMap<RegisterId, MachineId>,
    /// The machine that each register of a watch belongs to.
    owners: HashMap<RegisterId, MachineId>,
    symbol: Symbol,
    /// The registers for which this token is the close.
    closing: Vec<RegisterId>,
    pub drafts: Vec<Vec<Drafted>>,
    /// Tokens that some machine would have treated differently.
    pub refinements: Vec<Symbol>,
    /// How many more actions may be looked at.
    pub fuel: usize,
}

impl<'a> Execution<'a> {
    pub fn new(network: &'a Network, range: Range<usize>, fuel: usize) -> Self {
        let (mut readers, mut owners) = (HashMap::new(), HashMap::new());
        for machine in range.clone() {
            for transition in network.program.machines[machine]
                .states
                .iter()
                .flat_map(|state| &state.transitions)
            {
                if let Source::Store(store) = transition.source {
                    readers.insert(store, MachineId(machine));
                }
                if let crate::machine::Class::Closes(register) = transition.class {
                    owners.insert(register, MachineId(machine));
                }
            }
        }
        let (drafts, refinements, closing) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            network,
            range,
            readers,
            owners,
            symbol: Symbol::Pause,
            closing,
            drafts,
            refinements,
            fuel,
        }
    }

    /// The registers that can hold the depths of the product's watches.
    pub fn slots(&self) -> Vec<RegisterId> {
        let mut slots: Vec<_> = self.owners.keys().copied().collect();
        slots.sort();
        slots
    }

    /// Where the product is before it reads a token.
    pub fn start(&self, configuration: &Configuration) -> Way {
        let (running, configuration) = (self.running(configuration), configuration.clone());
        Way {
            configuration,
            watchers: Vec::new(),
            draft: 0,
            has_failed: false,
            running,
            empty: Arc::default(),
            facts: Vec::new(),
        }
    }

    /// Every way that the token can be read. There is none if it cannot occur here.
    pub fn read(&mut self, mut way: Way, source: Source, symbol: &Symbol) -> Vec<Way> {
        self.symbol = symbol.clone();
        self.drafts = vec![Vec::new()];
        let closed = (*symbol == Symbol::WatchedClose).then(|| way.configuration.watches.pop());
        self.closing = closed
            .flatten()
            .map(|watch| watch.watchers)
            .unwrap_or_default();
        self.deliver(MachineId(self.range.start), source, way)
    }

    fn transitions(&self, machine: MachineId, way: &Way) -> &'a [Transition] {
        let state = way.configuration.states[machine.0 - self.range.start];
        &self.network.program.machines[machine.0].states[state as usize].transitions
    }

    fn is_running(&self, machine: MachineId, way: &Way) -> bool {
        way.running[machine.0 - self.range.start]
    }

    fn deliver(&mut self, machine: MachineId, source: Source, way: Way) -> Vec<Way> {
        if !self.is_running(machine, &way) {
            return vec![way];
        }
        for transition in self
            .transitions(machine, &way)
            .iter()
            .filter(|transition| transition.source == source)
        {
            if self.symbol.is_in(&transition.class, &self.closing) {
                return self.run(machine, &transition.actions, vec![way]);
            }
            self.refinements
                .extend(self.symbol.refined_by(&transition.class));
        }
        // A body that is not waiting for an operand has no use for news of it.
        let is_news = matches!(source, Source::Inbox(_, Token::Done(_)));
        if is_news { vec![way] } else { Vec::new() }
    }

    fn run(&mut self, machine: MachineId, actions: &[Action], mut ways: Vec<Way>) -> Vec<Way> {
        for action in actions {
            let mut next = Vec::with_capacity(ways.len());
            for way in ways {
                self.fuel = self.fuel.saturating_sub(1);
                if self.fuel == 0 {
                    return Vec::new();
                } else if !way.has_failed && self.is_running(machine, &way) {
                    next.extend(with_stack(|| self.act(machine, action, way)));
                } else {
                    next.push(way);
                }
            }
            ways = next;
        }
        ways
    }

    fn act(&mut self, machine: MachineId, action: &Action, mut way: Way) -> Vec<Way> {
        match *action {
            Action::Goto(state) => return self.enter(machine, state.0, way),
            Action::If {
                condition,
                ref then,
                ref otherwise,
            } => return self.test(machine, condition, [then, otherwise], way),
            Action::Send { to, token } if self.range.contains(&to.0) => {
                return self.deliver(to, Source::Inbox(to, token), way);
            }
            Action::Put { to, what } => return self.put(to, what, way),
            Action::Refuse(_) => {
                way.has_failed = true;
                self.record(&way, action.clone());
            }
            Action::Update(register, Change::Watch) => way.watchers.push(register),
            Action::Update(register, Change::Reset) if self.readers.contains_key(&register) => {
                Arc::make_mut(&mut way.empty).insert(register);
                self.record(&way, action.clone());
            }
            _ => self.record(&way, action.clone()),
        }
        vec![way]
    }

    fn record(&mut self, way: &Way, action: Action) {
        self.drafts[way.draft].push(Drafted::Action(action));
    }

    fn enter(&mut self, machine: MachineId, state: usize, mut way: Way) -> Vec<Way> {
        let previous = std::mem::replace(
            &mut way.configuration.states[machine.0 - self.range.start],
            state as u32,
        );
        if previous as usize != state && self.network.links[machine.0].needs.is_some() {
            self.stop_unneeded(&mut way);
        }
        match self.transitions(machine, &way).first() {
            Some(Transition {
                source: Source::Store(store),
                actions,
                ..
            }) if !way.empty.contains(store) => {
                self.test(machine, Condition::HasStored(*store), [actions, &[]], way)
            }
            _ => vec![way],
        }
    }

    /// Which machines some result depends on. Consumers come later, so one pass backward finds them.
    fn running(&self, configuration: &Configuration) -> Arc<[bool]> {
        let mut running = vec![false; self.range.len()];
        for producer in self.range.clone().rev() {
            let needs = |consumer: &MachineId| {
                if !self.range.contains(&consumer.0) {
                    return true;
                }
                let index = consumer.0 - self.range.start;
                let needs = self.network.links[consumer.0].needs.as_ref();
                let is_needed = |needs: &Vec<Vec<MachineId>>| {
                    needs[configuration.states[index] as usize]
                        .binary_search(&MachineId(producer))
                        .is_ok()
                };
                running[index] && needs.is_none_or(is_needed)
            };
            let is_root =
                producer + 1 == self.range.end || self.network.links[producer].always_runs;
            running[producer - self.range.start] =
                is_root || self.network.links[producer].consumers.iter().any(needs);
        }
        running.into()
    }

    fn stop_unneeded(&mut self, way: &mut Way) {
        self.fuel = self.fuel.saturating_sub(self.range.len() / 16);
        way.running = self.running(&way.configuration);
        for (state, _) in way
            .configuration
            .states
            .iter_mut()
            .zip(&*way.running)
            .filter(|(_, running)| !**running)
        {
            *state = 0;
        }
        let is_running =
            |watcher: &RegisterId| way.running[self.owners[watcher].0 - self.range.start];
        way.watchers.retain(is_running);
        way.configuration.watches.retain_mut(|watch| {
            watch.watchers.retain(is_running);
            !watch.watchers.is_empty()
        });
    }

    /// The machine that is waiting to read a store, and what it will do.
    fn waiting(&self, target: Target, way: &Way) -> Option<(MachineId, &'a [Action])> {
        let Target::Register(store) = target else {
            return None;
        };
        let reader = *self
            .readers
            .get(&store)
            .filter(|reader| self.is_running(**reader, way))?;
        let transition = self.transitions(reader, way).first()?;
        (transition.source == Source::Store(store))
            .then_some((reader, transition.actions.as_slice()))
    }

    fn put(&mut self, to: Target, what: Payload, mut way: Way) -> Vec<Way> {
        let reader = self.waiting(to, &way);
        if let Some((
            reader,
            [
                Action::Put {
                    to,
                    what: Payload::Stored(_),
                },
                rest @ ..,
            ],
        )) = reader
        {
            let ways = with_stack(|| self.put(*to, what, way));
            return self.run(reader, rest, ways);
        }
        self.record(&way, Action::Put { to, what });
        if let Target::Register(store) = to
            && way.empty.contains(&store)
        {
            Arc::make_mut(&mut way.empty).remove(&store);
        }
        match reader {
            Some((reader, actions)) => self.run(reader, actions, vec![way]),
            None => vec![way],
        }
    }

    /// Where an error that is put in `target` ends up.
    fn destination(&self, mut target: Target, way: &Way) -> Target {
        while let Some((_, [Action::Put { to, .. }, ..])) = self.waiting(target, way) {
            target = *to;
        }
        target
    }

    fn test(
        &mut self,
        machine: MachineId,
        mut condition: Condition,
        branches: [&[Action]; 2],
        mut way: Way,
    ) -> Vec<Way> {
        if let Some(&(_, holds)) = way.facts.iter().find(|(known, _)| *known == condition) {
            return self.run(machine, branches[usize::from(!holds)], vec![way]);
        }
        if let Condition::Holds(_, target) = &mut condition {
            *target = self.destination(*target, &way);
            if let Target::Register(store) = target {
                Arc::make_mut(&mut way.empty).remove(store);
            }
        }
        let drafts = [self.drafts.len(), self.drafts.len() + 1];
        self.drafts.extend([Vec::new(), Vec::new()]);
        let [then, otherwise] = [0, 1].map(|branch| {
            let mut way = Way {
                draft: drafts[branch],
                ..way.clone()
            };
            if matches!(condition, Condition::StartsText | Condition::EndsText) {
                way.facts.push((condition, branch == 0));
            }
            self.run(machine, branches[branch], vec![way])
        });
        self.drafts[way.draft].push(match (then.is_empty(), otherwise.is_empty()) {
            (false, false) => Drafted::If(condition, drafts[0], drafts[1]),
            (is_never, _) => Drafted::Certain(drafts[usize::from(is_never)]),
        });
        rejoin(then.into_iter().chain(otherwise).collect(), way.draft)
    }
}

/// Ways that have come to the same place go on as one, after the test that parted them.
fn rejoin(mut ways: Vec<Way>, draft: usize) -> Vec<Way> {
    if ways.iter().any(|way| !way.has_failed) {
        ways.retain(|way| !way.has_failed);
    }
    let is_same = |pair: &[Way]| {
        pair[0].configuration == pair[1].configuration && pair[0].watchers == pair[1].watchers
    };
    if !ways.windows(2).all(is_same) {
        return ways;
    }
    let Some(mut joined) = ways.pop() else {
        return ways;
    };
    for other in ways {
        joined.facts.retain(|fact| other.facts.contains(fact));
        if !Arc::ptr_eq(&joined.empty, &other.empty) {
            Arc::make_mut(&mut joined.empty).retain(|store| other.empty.contains(store));
        }
    }
    vec![Way { draft, ..joined }]
}
