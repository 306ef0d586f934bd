//! Makes a machine of each step, loop, fold and body of a plan.
//!
//! The machines of a scope are laid out in the order that data flows: the loop, the paths from its
//! binding, each operand with its own inner scopes, and last the body.

mod body;
mod dispatch;
mod guards;
mod holding;
mod nest;
mod operands;
mod paths;
mod scope;
mod steps;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use xsm_runtime::value::NodeKind;

use super::plan::{DOCUMENT, Plan, ScopeId};
use super::{Links, Network};
use crate::core::{self, Expr, VarId};
use crate::machine::{
    Action, Block, Capture, Change, Class, Condition, Data, ExprId, Machine, MachineId, Program,
    Register, RegisterId, RegisterKind, Source, State, StateId, Target, Token, Transition,
};

pub fn build(plan: Plan, reads_input: bool) -> Network {
    let mut builder = Builder::new(plan, false);
    let source = builder.machine("read");
    let destination = Destination {
        target: Target::Output,
        is_markup: builder.plan.query.row_fields.is_none(),
    };
    let document = builder.scope(DOCUMENT, destination, false);
    builder.define_source(source, document.entry);
    builder.finish(reads_input)
}

struct Builder {
    plan: Plan,
    machines: Vec<Machine>,
    links: Vec<Links>,
    parts: Vec<Range<usize>>,
    registers: Vec<Register>,
    by_variable: HashMap<VarId, RegisterId>,
    expressions: Vec<Expr>,
    /// By scope.
    frames: Vec<Frame>,
    /// For each operand that is not known when its binding starts.
    producers: HashMap<VarId, Producer>,
    waits_for_header: bool,
    nested: Vec<Network>,
    is_nested: bool,
    has_dispatch: bool,
}

/// What must be done as each binding of a scope starts.
#[derive(Default)]
struct Frame {
    resets: Vec<RegisterId>,
    captures: Vec<(RegisterId, Capture)>,
}

/// Where a body's results go.
#[derive(Clone, Copy)]
struct Destination {
    target: Target,
    /// Whether it takes elements a tag at a time.
    is_markup: bool,
}

/// The last machine of an operand.
#[derive(Clone, Copy)]
struct Producer {
    machine: MachineId,
    early_end: Option<EarlyEnd>,
}

/// How an operand can be complete before its binding is.
#[derive(Clone, Copy)]
struct EarlyEnd {
    /// The machine that finds out.
    machine: MachineId,
    cause: Cause,
}

#[derive(Clone, Copy)]
enum Cause {
    /// More items cannot change this fold.
    Decided(RegisterId),
    /// The binding at this position has ended, and later ones give nothing.
    Limit(RegisterId, i64),
    /// The body for the root element has finished.
    Root,
}

impl Builder {
    fn new(plan: Plan, is_nested: bool) -> Self {
        Self {
            frames: plan.scopes.iter().map(|_| Frame::default()).collect(),
            plan,
            machines: Vec::new(),
            links: Vec::new(),
            parts: Vec::new(),
            registers: Vec::new(),
            by_variable: HashMap::new(),
            expressions: Vec::new(),
            producers: HashMap::new(),
            waits_for_header: false,
            nested: Vec::new(),
            is_nested,
            has_dispatch: false,
        }
    }

    fn finish(self, reads_input: bool) -> Network {
        let mut data = Data {
            main_path: self.main_path(),
            reads_epilog: self.reads_epilog(),
            registers: self.registers,
            by_variable: self.by_variable,
            expressions: Vec::new(),
            query: self.plan.query,
            is_nested: self.is_nested,
            reads_input,
            waits_for_header: self.waits_for_header,
        };
        // A mode that only a dispatch runs is no longer called.
        data.query.body = Expr::tuple(self.expressions, data.query.body.span);
        core::drop_unused(&mut data.query);
        data.expressions = Vec::from_iter(
            data.query
                .body
                .take()
                .children_mut()
                .into_iter()
                .map(Expr::take),
        );
        let inboxes = self.machines.len();
        let program = Program {
            nested: self.nested.iter().map(|it| it.program.clone()).collect(),
            ..Program::new(self.machines, inboxes, Arc::new(data))
        };
        Network {
            program,
            links: self.links,
            parts: self.parts,
            nested: self.nested,
            has_dispatch: self.has_dispatch,
        }
    }

    /// Reserves the next place in the data flow.
    fn machine(&mut self, label: impl Into<String>) -> MachineId {
        self.machines.push(Machine {
            label: label.into(),
            states: Vec::new(),
        });
        self.links.push(Links::default());
        MachineId(self.machines.len() - 1)
    }

    fn define(&mut self, machine: MachineId, states: impl IntoIterator<Item = Vec<Transition>>) {
        let state = |transitions| State {
            transitions,
            skips_to: None,
        };
        self.machines[machine.0].states = states.into_iter().map(state).collect();
    }

    fn link(&mut self, producer: MachineId, consumers: impl IntoIterator<Item = MachineId>) {
        self.links[producer.0].consumers.extend(consumers);
    }

    fn register(&mut self, kind: RegisterKind, label: impl Into<String>) -> RegisterId {
        self.registers.push(Register {
            kind,
            label: label.into(),
            holds: None,
        });
        RegisterId(self.registers.len() - 1)
    }

    /// A register that is emptied as each binding of `scope` starts.
    fn register_in(
        &mut self,
        scope: ScopeId,
        kind: RegisterKind,
        label: impl Into<String>,
    ) -> RegisterId {
        let register = self.register(kind, label);
        self.frames[scope.0].resets.push(register);
        register
    }

    /// Lets expressions read a register as `var`, which then prints as the register does.
    fn bind(&mut self, var: VarId, register: RegisterId) {
        self.plan.query.variables[var.0 as usize] = format!("r{}", register.0);
        self.by_variable.insert(var, register);
    }

    /// A new name for a variable that is to be a register, since another copy of `body` may bind the old one.
    fn renamed(&mut self, var: VarId, body: &mut Expr) -> VarId {
        let name = self.plan.query.name_of(var).to_owned();
        let fresh = self.plan.query.fresh_variable(&name);
        body.rename(&HashMap::from([(var, fresh)]));
        fresh
    }

    fn expression(&mut self, expr: Expr) -> ExprId {
        self.expressions.push(expr);
        ExprId(self.expressions.len() - 1)
    }

    /// The machine that selects each document of the input.
    fn define_source(&mut self, source: MachineId, reader: MachineId) {
        let depth = self.register(RegisterKind::Depth, "the document");
        let read = |class, actions| Transition {
            source: Source::Input,
            class,
            actions,
        };
        let tell = |token| Action::Send { to: reader, token };
        let start = vec![
            Action::Update(depth, Change::Watch),
            goto(1),
            tell(Token::Start),
        ];
        let between = vec![
            read(Class::kind(NodeKind::Document), start),
            read(Class::Pause, Vec::new()),
        ];
        let within = vec![
            read(Class::Closes(depth), vec![goto(0), tell(Token::End)]),
            read(Class::Any, vec![tell(Token::Inner)]),
        ];
        self.define(source, [between, within]);
        self.link(source, [reader]);
    }
}

/// A transition on a token of a machine's own inbox.
fn on(machine: MachineId, token: Token, class: Class, actions: Block) -> Transition {
    Transition {
        source: Source::Inbox(machine, token),
        class,
        actions,
    }
}

fn ignore(machine: MachineId, token: Token) -> Transition {
    on(machine, token, Class::Any, Block::new())
}

fn send(readers: &[MachineId], token: Token) -> Block {
    readers
        .iter()
        .map(|&to| Action::Send { to, token })
        .collect()
}

/// Ends a text node at its first piece, or goes to the state that reads the others.
fn end_or_wait(end: Block, state: usize) -> Action {
    Action::If {
        condition: Condition::EndsText,
        then: end,
        otherwise: vec![goto(state)],
    }
}

fn goto(state: usize) -> Action {
    Action::Goto(StateId(state))
}
