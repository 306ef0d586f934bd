//! Proves in which states the records that follow can be read apart, on other threads.
//!
//! A piece runs from a seam in one state to a seam in the same state, without closing an element
//! that was open before it. So it takes only the transitions of that state's *region*. Registers
//! that are dead in the state do not matter. Each live one needs a [`Role`] in the region.
//!
//! A *seam* is a place between records where the input can be cut. A register that the region only
//! adds to starts empty in each piece, and the pieces are absorbed in order. One that it reads must
//! be the same at both ends of the piece, which is checked at run time. Any other change rules the
//! state out, since a piece would need the result of the one before.

use std::collections::{BTreeMap, BTreeSet};

use xsm_runtime::value::Role;

use super::{Action, Change, Class, Payload, Program, RegisterId, RegisterKind, State, Transition};
use crate::core::{Expr, with_stack};
use crate::library::Builtin;

/// Transitions that the search of all regions may visit. The outer states come first.
const BUDGET: usize = 100_000;

type Registers = BTreeSet<RegisterId>;

/// The registers that a fork carries, for each state that has a proof.
pub type Roles = BTreeMap<usize, Vec<(RegisterId, Role)>>;

/// For each next state, the registers that every path to it has set afresh.
type Paths = BTreeMap<usize, Registers>;

/// What a transition can do.
#[derive(Default)]
struct Effect {
    closes: Option<RegisterId>,
    /// Those whose earlier value it needs.
    needs: Registers,
    reads: Registers,
    adds_to: Registers,
    /// Those that it changes in any other way.
    changes: Registers,
    paths: Paths,
}

impl Program {
    /// Where it can be forked, and how.
    pub(crate) fn roles(&self) -> Roles {
        let [machine] = self.machines.as_slice() else {
            return Roles::new();
        };
        if !self.may_fork() {
            return Roles::new();
        }
        let effects = |(index, state): (usize, &State)| {
            let transitions = state.transitions.iter();
            transitions.map(|it| Effect::of(self, index, it)).collect()
        };
        let effects: Vec<Vec<Effect>> = machine.states.iter().enumerate().map(effects).collect();
        let (mut roles, mut visited) = (Roles::new(), 0);
        for (state, live) in live_registers(&effects).iter().enumerate() {
            let region = region(&effects, state);
            visited += region.len();
            if visited > BUDGET {
                break;
            }
            roles.extend(self.roles_in(&region, live).map(|found| (state, found)));
        }
        roles
    }

    /// Whether it is one machine, and does nothing that shows in what order it ran.
    pub(crate) fn may_fork(&self) -> bool {
        let roots = || self.data.expressions.iter().chain(self.data.query.roots());
        self.is_quiet()
            && roots().all(Expr::keeps_to_itself)
            && self.nested.iter().all(|it| !it.calls(|facts| facts.impure))
            && !self.calls(|facts| facts.ranks)
    }

    /// Whether copies of it may read whole documents. A stylesheet keeps nothing from one to the next.
    pub(crate) fn has_siblings(&self) -> bool {
        let traces = |it: &Expr| {
            it.arguments_of(Builtin::Trace1)
                .or(it.arguments_of(Builtin::Trace2))
                .is_some()
        };
        self.may_fork()
            || self.data.query.stylesheet.is_some()
                && self.is_quiet()
                && !self.all_expressions().any(traces)
    }

    fn is_quiet(&self) -> bool {
        self.machines.len() == 1
            && !self.has_buffers
            && !self.data.is_nested
            && !self.calls(|facts| facts.shows_identity || facts.writes)
    }

    fn roles_in(&self, region: &[&Effect], live: &Registers) -> Option<Vec<(RegisterId, Role)>> {
        use RegisterKind::{Counter, Depth, Nest, Ranks, Stack};
        let mut roles = Vec::new();
        for register in live {
            let is_in =
                |set: fn(&Effect) -> &Registers| region.iter().any(|it| set(it).contains(register));
            let role = match self.register(*register).kind {
                Depth => Role::Watched,
                Stack | Counter | Ranks | Nest(..) => Role::Compared,
                _ if is_in(|it| &it.changes) => return None,
                _ if is_in(|it| &it.reads) => Role::Compared,
                _ if is_in(|it| &it.adds_to) => Role::Accumulated,
                _ => continue,
            };
            roles.push((*register, role));
        }
        Some(roles)
    }
}

impl Effect {
    fn of(program: &Program, state: usize, transition: &Transition) -> Self {
        let mut effect = Self::default();
        if let Class::Closes(watch) = transition.class {
            effect.closes = Some(watch);
        }
        effect.needs.extend(effect.closes);
        effect
            .needs
            .extend(program.machines[0].states[state].skips_to);
        let start = Paths::from([(state, Registers::new())]);
        effect.paths = effect.follow(program, &transition.actions, start);
        effect
    }

    fn follow(&mut self, program: &Program, block: &[Action], mut paths: Paths) -> Paths {
        for action in block {
            self.note(program, action, &mut paths);
            paths = match action {
                Action::Goto(next) => meet(paths.into_values().map(|fresh| (next.0, fresh))),
                Action::If {
                    then, otherwise, ..
                } => with_stack(|| {
                    let taken = self.follow(program, then, paths.clone());
                    meet(
                        taken
                            .into_iter()
                            .chain(self.follow(program, otherwise, paths)),
                    )
                }),
                Action::Call(routine) => {
                    with_stack(|| self.follow(program, &program.routines[routine.0], paths))
                }
                _ => paths,
            };
        }
        paths
    }

    /// Notes what an action does, not counting those within it.
    fn note(&mut self, program: &Program, action: &Action, paths: &mut Paths) {
        let operands = action.expression().into_iter();
        let mut reads = Vec::from_iter(operands.flat_map(|expr| program.registers_of(expr)));
        let (mut altered, mut replaced) = (None, None);
        match action {
            Action::Update(register, Change::Settle) => reads.push(*register),
            Action::Update(register, change)
                if replaces(change, &program.register(*register).kind) =>
            {
                replaced = Some(*register);
            }
            Action::Update(register, _) => altered = Some(*register),
            Action::If { condition, .. } => reads.extend(condition.register()),
            Action::Put { what, .. } => {
                reads.extend(what.store());
                if let Payload::Each { position, .. } = what {
                    altered = *position;
                }
            }
            _ => {}
        }
        let target = action
            .written()
            .filter(|_| !matches!(action, Action::Update(..)));
        let used = reads.iter().chain(&altered).chain(&target);
        self.needs
            .extend(used.filter(|it| !paths.values().all(|fresh| fresh.contains(it))));
        self.reads.extend(reads);
        self.adds_to.extend(target);
        self.changes.extend(altered.or(replaced));
        paths.values_mut().for_each(|fresh| fresh.extend(replaced));
    }
}

/// Whether a change leaves nothing of what a register held.
fn replaces(change: &Change, kind: &RegisterKind) -> bool {
    match change {
        Change::Reset => !matches!(kind, RegisterKind::Depth | RegisterKind::Tag { .. }),
        Change::Watch | Change::Capture(_) | Change::Assign(_) => true,
        _ => false,
    }
}

fn meet(paths: impl Iterator<Item = (usize, Registers)>) -> Paths {
    let mut met = Paths::new();
    for (next, fresh) in paths {
        match met.get_mut(&next) {
            Some(known) => known.retain(|register| fresh.contains(register)),
            None => _ = met.insert(next, fresh),
        }
    }
    met
}

/// For each state, the registers whose values may still be used.
fn live_registers(effects: &[Vec<Effect>]) -> Vec<Registers> {
    let mut live = vec![Registers::new(); effects.len()];
    let mut entries = vec![Vec::new(); effects.len()];
    let mut found = Vec::new();
    for (state, transitions) in effects.iter().enumerate() {
        for effect in transitions {
            found.extend(effect.needs.iter().map(|register| (state, *register)));
            for (next, fresh) in effect.paths.iter().filter(|(next, _)| **next != state) {
                entries[*next].push((state, fresh));
            }
        }
    }
    while let Some((state, register)) = found.pop() {
        if live[state].insert(register) {
            let keeping = entries[state]
                .iter()
                .filter(|(_, fresh)| !fresh.contains(&register));
            found.extend(keeping.map(|(earlier, _)| (*earlier, register)));
        }
    }
    live
}

/// The transitions that can be taken from `start` on, before any element that is open there closes.
fn region(effects: &[Vec<Effect>], start: usize) -> Vec<&Effect> {
    let (mut taken, mut reached) = (Vec::new(), BTreeSet::from([start]));
    let mut pending = Vec::from_iter(&effects[start]);
    // The close of a watched element waits until some transition has set that watch anew.
    let mut waiting: BTreeMap<RegisterId, Vec<&Effect>> = BTreeMap::new();
    let mut changed = Registers::new();
    while let Some(effect) = pending.pop() {
        if let Some(watch) = effect.closes.filter(|watch| !changed.contains(watch)) {
            waiting.entry(watch).or_default().push(effect);
            continue;
        }
        for register in effect.changes.iter().filter(|it| changed.insert(**it)) {
            pending.extend(waiting.remove(register).unwrap_or_default());
        }
        for next in effect.paths.keys().filter(|next| reached.insert(**next)) {
            pending.extend(&effects[*next]);
        }
        taken.push(effect);
    }
    taken
}
