//! A scope's body as a machine.
//!
//! The body does its steps in order. Where it must wait, it has a state; when the binding ends,
//! every operand is complete, and all that is left is one straight run of actions.

use std::collections::{BTreeSet, HashMap};

use super::guards::Guards;
use super::scope::OpenScope;
use super::steps::Step;
use super::{Builder, Cause, goto, ignore, on};
use crate::core::{VarId, with_stack};
use crate::machine::{
    Action, Block, Change, Class, Condition, MachineId, RegisterId, RegisterKind, Source, Token,
    Transition,
};
use crate::network::plan::{DOCUMENT, ScopeId};

const IDLE: usize = 0;
/// Each state of a body multiplies those of its paths, so it waits in only a few places: after at
/// most this many conditions whose branches both go on to wait,
const FORKS: usize = 2;
/// and for at most this many operands that can end early. Where a binding is the whole input,
/// waiting for its end costs memory, and more are worth their states.
const EARLY_ENDS: usize = 2;
const EARLY_ENDS_IN_THE_INPUT: usize = 6;
/// The `Done` tokens that an inbox has room for.
const SIGNALS: usize = 13;

impl Builder {
    pub(super) fn body(
        &mut self,
        scope: &OpenScope,
        binder: MachineId,
        mut steps: Vec<Step>,
        guards: &Guards,
    ) -> MachineId {
        steps.extend((scope.id == DOCUMENT).then_some(Step::Do(Action::EndResult)));
        let me = self.machine(format!("results for {}", self.path_of(scope.id)));
        let progress = Progress {
            forks: FORKS,
            early_ends: match self.plan.scopes[scope.id.0].spans_input {
                _ if scope.is_lazy => 0,
                true => EARLY_ENDS_IN_THE_INPUT,
                false => EARLY_ENDS,
            },
            ready: BTreeSet::new(),
            has_waited: false,
            is_delayed: false,
        };
        let mut scheduler = Scheduler {
            builder: self,
            me,
            guards,
            scope: scope.id,
            is_lazy: scope.is_lazy,
            states: vec![Vec::new()],
            needs: vec![BTreeSet::new()],
            signals: HashMap::new(),
            prompt: HashMap::new(),
        };
        let start = scheduler.run(&steps.iter().collect::<Vec<_>>(), progress);
        let Scheduler {
            mut states,
            needs,
            prompt,
            ..
        } = scheduler;
        states[IDLE] = vec![
            on(me, Token::Start, Class::Any, start),
            ignore(me, Token::End),
        ];
        self.define(me, states);
        for producer in needs.iter().flatten().copied().collect::<BTreeSet<_>>() {
            self.link(producer, [me]);
        }
        self.links[me.0].needs = Some(
            needs
                .into_iter()
                .map(|needs| [binder].into_iter().chain(needs).collect())
                .collect(),
        );
        for (stream, is_prompt) in prompt {
            self.registers[self.by_variable[&stream].0].holds = self.holding(stream, is_prompt);
        }
        me
    }
}

struct Scheduler<'a> {
    builder: &'a mut Builder,
    me: MachineId,
    guards: &'a Guards,
    scope: ScopeId,
    is_lazy: bool,
    states: Vec<Vec<Transition>>,
    /// By state.
    needs: Vec<BTreeSet<MachineId>>,
    /// For each operand that reports its early end, the token and a test for having missed it.
    signals: HashMap<VarId, (Token, Condition)>,
    /// Whether each stream, on every way through the body, waits for no more than a `[1]`.
    prompt: HashMap<VarId, bool>,
}

/// How far one way through the body has come.
#[derive(Clone)]
struct Progress {
    forks: usize,
    early_ends: usize,
    /// The registers that have been captured, or whose operands are complete.
    ready: BTreeSet<RegisterId>,
    has_waited: bool,
    /// Whether it has waited for something that may come late, or never.
    is_delayed: bool,
}

impl Scheduler<'_> {
    /// Does steps until one has to wait.
    fn run(&mut self, steps: &[&Step], mut progress: Progress) -> Block {
        let mut block = Block::new();
        for (index, &step) in steps.iter().enumerate() {
            if !self.waits(step, &progress) {
                self.straight(step, &mut progress, &mut block);
                continue;
            }
            block.extend(with_stack(|| {
                match self.fork(step, &steps[index + 1..], &progress) {
                    Some(fork) => vec![fork],
                    None => self.wait(&steps[index..], progress),
                }
            }));
            return block;
        }
        block.push(goto(IDLE));
        block
    }

    fn fork(&mut self, step: &Step, rest: &[&Step], progress: &Progress) -> Option<Action> {
        let Step::If {
            condition,
            then,
            otherwise,
        } = step
        else {
            return None;
        };
        let ways: [Vec<&Step>; 2] =
            [then, otherwise].map(|branch| branch.iter().chain(rest.iter().copied()).collect());
        let both_wait = ways
            .iter()
            .all(|way| way.iter().any(|step| self.waits(step, progress)));
        let forks = progress
            .forks
            .checked_sub(usize::from(both_wait))
            .filter(|_| !self.is_lazy)?;
        let [then, otherwise] = ways.map(|way| {
            self.run(
                &way,
                Progress {
                    forks,
                    ..progress.clone()
                },
            )
        });
        Some(Action::If {
            condition: *condition,
            then,
            otherwise,
        })
    }

    /// Makes a state that waits to do the first of `steps`, and gives the actions that enter it.
    fn wait(&mut self, steps: &[&Step], mut progress: Progress) -> Block {
        let mut block = Block::new();
        let may_have_missed = std::mem::replace(&mut progress.has_waited, true);
        for (register, capture) in &self.builder.frames[self.scope.0].captures {
            if progress.ready.insert(*register) {
                block.push(Action::Update(*register, Change::Capture(capture.clone())));
            }
        }
        let mut awaited = BTreeSet::new();
        steps
            .iter()
            .for_each(|step| self.collect_awaited(step, &progress, &mut awaited));
        let state = self.states.len();
        self.states.push(Vec::new());
        self.needs.push(
            awaited
                .iter()
                .map(|var| self.builder.producers[var].machine)
                .collect(),
        );

        let mut transitions = Vec::new();
        let mut after = steps;
        if let Step::Forward(stream, action) = steps[0] {
            let source = Source::Store(self.builder.by_variable[stream]);
            transitions.push(Transition {
                source,
                class: Class::Any,
                actions: vec![action.clone()],
            });
            *self.prompt.entry(*stream).or_insert(true) &= !progress.is_delayed;
            awaited.remove(stream);
            after = &steps[1..];
        }
        let mut enter = goto(state);
        if let Step::Need(var) | Step::Forward(var, _) = steps[0]
            && let Some(&token) = self.guards.tokens.get(var)
        {
            let mut done = Progress {
                is_delayed: true,
                ..progress.clone()
            };
            let ended = self
                .guards
                .tokens
                .iter()
                .filter(|(_, other)| **other == token);
            done.ready
                .extend(ended.map(|(var, _)| self.builder.by_variable[var]));
            transitions.push(on(self.me, token, Class::Any, self.run(steps, done)));
        } else if let Step::Need(var) | Step::Forward(var, _) = steps[0]
            && progress.early_ends > 0
            && let Some((token, is_done)) = self.signal(*var)
        {
            let mut done = progress.clone();
            done.early_ends -= 1;
            done.ready.insert(self.builder.by_variable[var]);
            done.is_delayed |= matches!(is_done, Condition::Decided(_));
            let proceed = self.run(steps, done);
            if may_have_missed {
                enter = Action::If {
                    condition: is_done,
                    then: proceed.clone(),
                    otherwise: vec![enter],
                };
            }
            transitions.push(on(self.me, token, Class::Any, proceed));
        } else {
            for var in awaited
                .into_iter()
                .filter(|var| self.builder.plan.operands[var].is_stream())
            {
                self.prompt.insert(var, false);
            }
        }
        let mut tail = Block::new();
        after
            .iter()
            .for_each(|step| self.straight(step, &mut progress, &mut tail));
        tail.push(goto(IDLE));
        transitions.push(on(self.me, Token::End, Class::Any, tail));
        self.states[state] = transitions;
        block.push(enter);
        block
    }

    /// Does a step for which nothing is missing.
    fn straight(&self, step: &Step, progress: &mut Progress, block: &mut Block) {
        match step {
            Step::Do(action) | Step::Forward(_, action) => block.push(action.clone()),
            Step::Need(var) => {
                let register = self.builder.by_variable[var];
                let mut captures = self.builder.frames[self.scope.0].captures.iter();
                if self.builder.registers[register.0].kind.settles() {
                    block.push(Action::Update(register, Change::Settle));
                } else if progress.ready.insert(register)
                    && let Some((_, capture)) = captures.find(|(captured, _)| *captured == register)
                {
                    block.push(Action::Update(register, Change::Capture(capture.clone())));
                }
            }
            Step::If {
                condition,
                then,
                otherwise,
            } => {
                let [then, otherwise] = [then, otherwise].map(|steps| {
                    let (mut progress, mut block) = (progress.clone(), Block::new());
                    with_stack(|| {
                        steps
                            .iter()
                            .for_each(|step| self.straight(step, &mut progress, &mut block))
                    });
                    block
                });
                block.push(Action::If {
                    condition: *condition,
                    then,
                    otherwise,
                });
            }
        }
    }

    fn waits(&self, step: &Step, progress: &Progress) -> bool {
        let mut awaited = BTreeSet::new();
        self.collect_awaited(step, progress, &mut awaited);
        !awaited.is_empty()
    }

    fn collect_awaited(&self, step: &Step, progress: &Progress, awaited: &mut BTreeSet<VarId>) {
        let mut pending = vec![step];
        while let Some(step) = pending.pop() {
            match step {
                Step::Do(_) => {}
                Step::Need(var) | Step::Forward(var, _) => {
                    if self.builder.producers.contains_key(var)
                        && !progress.ready.contains(&self.builder.by_variable[var])
                    {
                        awaited.insert(*var);
                    }
                }
                Step::If {
                    then, otherwise, ..
                } => pending.extend(then.iter().chain(otherwise)),
            }
        }
    }

    /// Has an operand report its early end, if it can have one.
    fn signal(&mut self, var: VarId) -> Option<(Token, Condition)> {
        if let Some(signal) = self.signals.get(&var) {
            return Some(*signal);
        }
        let number = self.guards.token_count + self.signals.len();
        let early_end = self.builder.producers[&var]
            .early_end
            .filter(|_| number < SIGNALS)?;
        let token = Token::Done(number as u8);
        let tell = Action::Send { to: self.me, token };
        let mut once = |condition| {
            let ended = self
                .builder
                .register_in(self.scope, RegisterKind::Counter, "early ends");
            let report = vec![Action::Update(ended, Change::Increment), tell.clone()];
            (
                Action::when(condition, report),
                Condition::Reached(ended, 1),
            )
        };
        let (report, is_done) = match early_end.cause {
            Cause::Decided(fold) => (
                Action::when(Condition::Decided(fold), vec![tell]),
                Condition::Decided(fold),
            ),
            Cause::Limit(position, limit) => once(Condition::Reached(position, limit)),
            Cause::Root => once(Condition::HasOneRoot),
        };
        let states = &mut self.builder.machines[early_end.machine.0].states;
        let mut blocks = states
            .iter_mut()
            .flat_map(|state| &mut state.transitions)
            .map(|transition| &mut transition.actions);
        match early_end.cause {
            Cause::Root => blocks.for_each(|block| report_finish(block, &report)),
            // Folds and loops have one state, and find out in its last transition.
            _ => blocks.next_back()?.push(report),
        }
        self.signals.insert(var, (token, is_done));
        Some((token, is_done))
    }
}

/// Adds an action wherever a body finishes.
pub fn report_finish(block: &mut Block, report: &Action) {
    match block.last_mut() {
        Some(last) if *last == goto(IDLE) => block.push(report.clone()),
        Some(last) => last
            .branches_mut()
            .for_each(|branch| with_stack(|| report_finish(branch, report))),
        None => {}
    }
}
