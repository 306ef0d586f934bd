//! Spares machines that are joined by buffers the tokens that they would only ignore.
//!
//! Most of them wait in their first state for a match. Each notes in a register when it leaves that
//! state, and is sent the tokens within its input only while it is away. Registers for groups of
//! them make a tree, so a token costs a few tests, however many machines there are.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::core::with_stack;
use crate::machine::{
    Action, Block, Change, Condition, Data, Machine, MachineId, Register, RegisterId, RegisterKind,
    Source, StateId, Token, visit_blocks,
};

const FAN_OUT: usize = 4;
const WAITING: StateId = StateId(0);

/// Stands before some machines, which are consecutive among all that wait.
struct Gate {
    /// A stack with an entry for each of them that is away.
    register: RegisterId,
    members: Range<usize>,
    inner: Vec<Gate>,
}

pub fn add_gates(machines: &mut [Machine], data: &mut Data) {
    let waiting = machines.iter().enumerate();
    let waiting = Vec::from_iter(waiting.filter_map(|(at, it)| Some((at, waits_on(it)?))));
    if waiting.is_empty() {
        return;
    }
    let gate = Gate::new(0..waiting.len(), data);
    for (member, &(at, _)) in waiting.iter().enumerate() {
        note_absence(&mut machines[at], &gate.registers_of(member));
    }
    let inboxes = Vec::from_iter(waiting.iter().map(|it| it.1));
    let states = machines.iter_mut().flat_map(|machine| &mut machine.states);
    for transition in states.flat_map(|state| &mut state.transitions) {
        let (actions, mut receivers) = (&mut transition.actions, BTreeSet::new());
        // A send only marks an inbox, so it may come at any time.
        actions.retain(|action| match action {
            Action::Send {
                to,
                token: Token::Inner,
            } => !inboxes
                .binary_search(to)
                .is_ok_and(|it| receivers.insert(it)),
            _ => true,
        });
        actions.splice(0..0, gate.sends(&receivers, &inboxes));
    }
}

/// The inbox of a machine that, in its first state, ignores the tokens within before all else.
fn waits_on(machine: &Machine) -> Option<MachineId> {
    let (inbox, transitions) = (
        machine.only_inbox()?,
        &machine.states[WAITING.0].transitions,
    );
    let within = Source::Inbox(inbox, Token::Inner);
    let first = transitions.iter().take_while(|it| it.source == within);
    let rest = &transitions[first.clone().count()..];
    (first.clone().all(|it| it.actions.is_empty())
        && rest.len() < transitions.len()
        && rest.iter().all(|it| it.source != within)
        && moves_at_most_once(machine))
    .then_some(inbox)
}

fn moves_at_most_once(machine: &Machine) -> bool {
    fn moves(block: &[Action]) -> usize {
        let of = |action: &Action| match action {
            Action::If {
                then, otherwise, ..
            } => with_stack(|| moves(then).max(moves(otherwise))),
            action => usize::from(matches!(action, Action::Goto(_))),
        };
        block.iter().map(of).sum()
    }
    let mut transitions = machine.states.iter().flat_map(|state| &state.transitions);
    transitions.all(|it| moves(&it.actions) <= 1)
}

fn note_absence(machine: &mut Machine, registers: &[RegisterId]) {
    for (index, state) in machine.states.iter_mut().enumerate() {
        let is_waiting = StateId(index) == WAITING;
        let change = if is_waiting {
            Change::Push
        } else {
            Change::Pop
        };
        let crosses =
            |it: &Action| matches!(it, Action::Goto(to) if (*to == WAITING) != is_waiting);
        for transition in &mut state.transitions {
            visit_blocks(&mut transition.actions, &mut |block| {
                if let Some(at) = block.iter().position(crosses) {
                    let notes = registers
                        .iter()
                        .map(|&it| Action::Update(it, change.clone()));
                    block.splice(at..at, notes);
                }
            });
        }
    }
}

impl Gate {
    fn new(members: Range<usize>, data: &mut Data) -> Self {
        let register = RegisterId(data.registers.len());
        data.registers.push(Register {
            kind: RegisterKind::Stack,
            label: "the machines of a group that are at work".to_owned(),
            holds: None,
        });
        let size = members.len().div_ceil(FAN_OUT);
        let starts = members.clone().step_by(size).filter(|_| members.len() > 1);
        Self {
            register,
            inner: Vec::from_iter(starts.map(|it| Self::new(it..members.end.min(it + size), data))),
            members,
        }
    }

    fn registers_of(&self, member: usize) -> Vec<RegisterId> {
        let gates = std::iter::successors(Some(self), |gate| {
            gate.inner.iter().find(|it| it.members.contains(&member))
        });
        gates.map(|gate| gate.register).collect()
    }

    fn sends(&self, receivers: &BTreeSet<usize>, inboxes: &[MachineId]) -> Block {
        if receivers.range(self.members.clone()).next().is_none() {
            return Block::new();
        }
        let inner = self
            .inner
            .iter()
            .flat_map(|it| it.sends(receivers, inboxes));
        let then = match Block::from_iter(inner) {
            none if none.is_empty() => vec![Action::Send {
                to: inboxes[self.members.start],
                token: Token::Inner,
            }],
            one if one.len() == 1 => return one,
            several => several,
        };
        vec![Action::when(Condition::Inside(self.register), then)]
    }
}
