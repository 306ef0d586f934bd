//! A program as one list of instructions, which needs no recursion and little decoding to run.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use xsm_runtime::scan::Kind;
use xsm_runtime::value::NodeKind;

use super::Preparer;
use super::frame::{Compute, Prolog, Put, Test};
use super::put::Body;
use crate::Span;
use crate::core::with_stack;
use crate::machine::{
    Action, Change, Class, Condition, ExprId, MachineId, Payload, Phase, Program, RegisterId,
    RegisterKind, Roles, Source, State, StateId, Target, Transition,
};
use crate::typed::Typed;

/// An index into [`Code::instructions`].
pub type Address = usize;

pub struct Code {
    pub program: Arc<Program>,
    pub prolog: Arc<Prolog>,
    pub instructions: Vec<Instruction>,
    /// The states of each machine.
    pub machines: Vec<Vec<Choices>>,
    /// For each machine, the inbox without which it has nothing to do.
    pub inboxes: Vec<Option<MachineId>>,
    pub queues: BTreeSet<RegisterId>,
    pub variables: usize,
    pub nested: Vec<Arc<Self>>,
    pub answers: Answers,
}

/// What is asked for each run or input, and takes a walk of the whole program to find out.
#[derive(Default)]
pub struct Answers {
    pub roles: OnceLock<Roles>,
    pub has_siblings: OnceLock<bool>,
    pub needs_timezone: OnceLock<bool>,
    pub reads_tag_starts: OnceLock<bool>,
    pub counts_siblings: OnceLock<bool>,
}

/// The transitions of a state, in order.
pub struct Choices {
    pub skips_to: Option<RegisterId>,
    /// A bit for each kind of token at which something can happen.
    pub stops: u8,
    /// If set, something also happens at the close of this stack's top, though at no other close.
    pub awaits_top: Option<RegisterId>,
    pub on_input: Vec<Choice>,
    pub on_buffers: Vec<(Source, Choice)>,
}

pub struct Choice {
    /// A bit for each kind of token that it takes.
    pub kinds: u8,
    pub closes: Option<RegisterId>,
    pub local: Option<Box<[u8]>>,
    pub namespace: Option<Box<str>>,
    pub start: Address,
}

/// An [`Action`], or the commonest forms of one. A test gives the address for when it fails.
#[repr(u8)]
pub enum Instruction {
    Return,
    GotoAndReturn(StateId),
    Goto(StateId),
    Skip(Address),
    Call(Address),
    Test(Condition, Address),
    Holds(Test, ExprId, Target, Address),
    JumpIfNear(Address),
    Jump,
    Send(MachineId, u16),
    ResetText(RegisterId),
    BeginText(RegisterId),
    EndText(RegisterId),
    Update(RegisterId, Change),
    Assign(RegisterId, Compute, ExprId),
    Markup(Target, Payload),
    Put(Target, Put, Option<ExprId>),
    Drain(Target, RegisterId, Option<Arc<Each>>),
    Report(u32),
    EndResult,
    Refuse(String),
}

/// What is written for each item of a store.
pub struct Each {
    pub position: Option<RegisterId>,
    pub body: Body,
    /// The index that the body probes, and the field that it probes with.
    pub probed: Option<(RegisterId, usize)>,
    pub expr: ExprId,
}

impl Code {
    pub fn new(program: Arc<Program>, typed: &Typed, text: Arc<str>) -> Self {
        let mut assembler = Assembler {
            program: &program,
            typed,
            preparer: Preparer::default(),
            loops: HashMap::new(),
            instructions: Vec::new(),
            values: HashMap::new(),
            tests: HashMap::new(),
            puts: HashMap::new(),
        };
        let mut routines = Vec::new();
        for routine in &program.routines {
            routines.push(assembler.whole(routine));
        }
        let mut machines = Vec::new();
        for machine in &program.machines {
            let states = machine.states.iter().map(|state| assembler.state(state));
            machines.push(states.collect());
        }
        let nested = program.nested.iter().zip(&typed.nested);
        let nested = nested
            .map(|(program, typed)| Self::new(program.clone().into(), typed, text.clone()).into());
        let nested = nested.collect();
        let prolog = Arc::new(assembler.preparer.prolog(typed, &program.data.query, text));
        let mut instructions = assembler.instructions;
        for instruction in &mut instructions {
            if let Instruction::Call(routine) = instruction {
                *routine = routines[*routine];
            }
        }
        Self {
            inboxes: program.machines.iter().map(|it| it.only_inbox()).collect(),
            answers: Answers::default(),
            program,
            prolog,
            instructions,
            machines,
            queues: typed.queues.clone(),
            variables: typed.variables,
            nested,
        }
    }
}

/// The stack, if a transition does nothing but at the close of its top.
fn awaited_top(transition: &Transition) -> Option<RegisterId> {
    match (&transition.class, &*transition.actions) {
        (
            Class::Close,
            [
                Action::If {
                    condition: Condition::ClosesTop(stack),
                    otherwise,
                    ..
                },
            ],
        ) if otherwise.is_empty() => Some(*stack),
        _ => None,
    }
}

struct Assembler<'a> {
    program: &'a Program,
    typed: &'a Typed,
    preparer: Preparer,
    instructions: Vec<Instruction>,
    /// Composition repeats actions, which share their closures.
    values: HashMap<ExprId, Compute>,
    tests: HashMap<ExprId, Test>,
    puts: HashMap<(Target, Payload), Put>,
    loops: HashMap<(Target, Payload), Arc<Each>>,
}

impl Assembler<'_> {
    fn state(&mut self, state: &State) -> Choices {
        let mut choices = Choices {
            skips_to: state.skips_to,
            stops: match self.program.has_buffers {
                true => u8::MAX,
                false => bit(Kind::Pause),
            },
            awaits_top: None,
            on_input: Vec::new(),
            on_buffers: Vec::new(),
        };
        for transition in &state.transitions {
            let choice = self.choice(transition);
            match awaited_top(transition).filter(|_| choices.awaits_top.is_none()) {
                None => choices.stops |= choice.kinds,
                stack => {
                    choices.stops |= choice.kinds & !bit(Kind::Close);
                    choices.awaits_top = stack;
                }
            }
            match transition.source {
                Source::Input => choices.on_input.push(choice),
                source => choices.on_buffers.push((source, choice)),
            }
        }
        choices
    }

    fn choice(&mut self, transition: &Transition) -> Choice {
        let (closes, test) = match &transition.class {
            Class::Closes(watch) => (Some(*watch), None),
            Class::Node(test) => (None, Some(test)),
            _ => (None, None),
        };
        Choice {
            kinds: kinds_in(&transition.class),
            closes,
            local: test.and_then(|test| Some(test.local.as_ref()?.as_bytes().into())),
            namespace: test.and_then(|test| test.namespace.as_deref().map(Box::from)),
            start: self.whole(&transition.actions),
        }
    }

    fn whole(&mut self, actions: &[Action]) -> Address {
        let start = self.instructions.len();
        self.block(actions, true);
        start
    }

    /// With `returns`, every way through the block ends in a return.
    fn block(&mut self, actions: &[Action], returns: bool) {
        for (index, action) in actions.iter().enumerate() {
            let is_final = returns && index + 1 == actions.len();
            match action {
                Action::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    with_stack(|| self.branch(*condition, then, otherwise, is_final));
                    if is_final {
                        return;
                    }
                }
                Action::Goto(state) if is_final => {
                    return self.instructions.push(Instruction::GotoAndReturn(*state));
                }
                _ => {
                    let instruction = self.instruction(action);
                    self.instructions.extend(instruction);
                }
            }
        }
        if returns {
            self.instructions.push(Instruction::Return);
        }
    }

    fn branch(&mut self, condition: Condition, then: &[Action], other: &[Action], returns: bool) {
        let jumps = condition == Condition::CloseIsNear && then.first() == Some(&Action::Jump);
        let test = self.reserve();
        self.block(&then[usize::from(jumps)..], returns);
        let skip = (!returns && !other.is_empty()).then(|| self.reserve());
        let failed = self.instructions.len();
        self.block(other, returns);
        if let Some(skip) = skip {
            self.instructions[skip] = Instruction::Skip(self.instructions.len());
        }
        self.instructions[test] = match condition {
            Condition::Holds(expr, to) => Instruction::Holds(self.test(expr), expr, to, failed),
            _ if jumps => Instruction::JumpIfNear(failed),
            _ => Instruction::Test(condition, failed),
        };
    }

    /// Leaves room for an instruction that needs a later address.
    fn reserve(&mut self) -> Address {
        self.instructions.push(Instruction::Return);
        self.instructions.len() - 1
    }

    /// Nothing for a branch.
    fn instruction(&mut self, action: &Action) -> Option<Instruction> {
        Some(match action {
            Action::If { .. } => return None,
            Action::Goto(state) => Instruction::Goto(*state),
            Action::Send { to, token } => Instruction::Send(*to, token.bit()),
            Action::Put { to, what } => self.write(*to, *what),
            Action::Update(register, change) => self.update(*register, change),
            Action::Jump => Instruction::Jump,
            // `Code::new` turns the number into an address.
            Action::Call(routine) => Instruction::Call(routine.0),
            Action::Report(path) => Instruction::Report(*path),
            Action::EndResult => Instruction::EndResult,
            Action::Refuse(reason) => Instruction::Refuse(reason.clone()),
        })
    }

    fn update(&mut self, register: RegisterId, change: &Change) -> Instruction {
        let kind = &self.program.register(register).kind;
        let is_text = matches!(kind, RegisterKind::Strings { .. });
        match change {
            Change::Assign(expr) => Instruction::Assign(register, self.value(*expr), *expr),
            Change::Reset if is_text => Instruction::ResetText(register),
            Change::Take(Phase::Begin) if is_text => Instruction::BeginText(register),
            Change::Take(Phase::End) if is_text => Instruction::EndText(register),
            _ => Instruction::Update(register, change.clone()),
        }
    }

    fn write(&mut self, to: Target, what: Payload) -> Instruction {
        match what {
            Payload::Value(expr) | Payload::StartElement(expr) => {
                Instruction::Put(to, self.put(to, what), Some(expr))
            }
            Payload::EndElement(_) => Instruction::Put(to, self.put(to, what), None),
            Payload::Stored(store) => Instruction::Drain(to, store, None),
            Payload::Each {
                store,
                var,
                position,
                body: expr,
            } => {
                let prepare = || {
                    let body = &self.typed.statements[&(to, what)];
                    let (probed, body) = (body.probed_field(), self.preparer.body(var, None, body));
                    Arc::new(Each {
                        probed,
                        position,
                        body,
                        expr,
                    })
                };
                let each = self.loops.entry((to, what)).or_insert_with(prepare);
                Instruction::Drain(to, store, Some(each.clone()))
            }
            _ => Instruction::Markup(to, what),
        }
    }

    fn value(&mut self, expr: ExprId) -> Compute {
        let prepare = || self.preparer.value(&self.typed.values[&expr]);
        self.values.entry(expr).or_insert_with(prepare).clone()
    }

    fn test(&mut self, expr: ExprId) -> Test {
        let prepare = || self.preparer.test(&self.typed.values[&expr], Span::SHARED);
        self.tests.entry(expr).or_insert_with(prepare).clone()
    }

    fn put(&mut self, to: Target, what: Payload) -> Put {
        let prepare = || self.preparer.put(&self.typed.statements[&(to, what)]);
        self.puts.entry((to, what)).or_insert_with(prepare).clone()
    }
}

pub fn bit(kind: Kind) -> u8 {
    1 << kind as u8
}

/// A bit for each kind of token that can be in a class.
fn kinds_in(class: &Class) -> u8 {
    match class {
        Class::Any => u8::MAX,
        Class::Close | Class::Closes(_) => bit(Kind::Close) | bit(Kind::DocumentEnd),
        Class::Pause => bit(Kind::Pause),
        Class::Node(test) => match test.kind {
            Some(NodeKind::Document) => bit(Kind::DocumentStart),
            Some(NodeKind::Element) => bit(Kind::Open),
            Some(NodeKind::Text) => bit(Kind::Text),
            Some(NodeKind::Comment) => bit(Kind::Comment),
            Some(NodeKind::Instruction) => bit(Kind::Instruction),
            _ => 0,
        },
    }
}
