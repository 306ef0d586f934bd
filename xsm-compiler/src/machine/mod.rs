//! The machine IR, shared by the network, its compositions and both back ends.
//!
//! A [`Program`] is a list of machines in data-flow order. For each token of the input, the first
//! machine takes its transition on that token; then every machine in turn runs until it has to
//! wait. Machines are joined by buffers of two kinds:
//!
//! - An *inbox* holds [`Token`]s that stand for the current input token, so passing XML from one
//!   machine to the next copies nothing.
//! - A *store* is a register that holds results until their reader is ready for them.
//!
//! A composed program is the same thing with fewer machines, usually one.

mod action;
mod class;
mod features;
mod inbox;
mod print;
mod register;
mod seams;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use xsm_runtime::value::NodeTest;

pub use action::{
    Action, Block, Change, Condition, Payload, Phase, Target, renumber, visit, visit_blocks,
};
pub use class::{Class, tests_overlap};
pub(crate) use print::Trigger;
pub use register::{Capture, Extent, Holding, Register, RegisterKind, Steps};
pub(crate) use seams::Roles;

use crate::core::{Expr, ExprKind, Query, VarId};
use crate::library::Facts;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

ids! {
    /// A machine of the network. It also names that machine's inbox, which outlives composition.
    MachineId;
    /// A state of one machine. Each starts in state 0.
    StateId;
    /// An index into [`Data::registers`].
    RegisterId;
    /// An index into [`Data::expressions`].
    ExprId;
    /// An index into [`Program::routines`].
    RoutineId;
}

/// Machines joined by buffers.
#[derive(Clone, Debug)]
pub struct Program {
    /// Producers come before their consumers. Only the first reads the input.
    pub machines: Vec<Machine>,
    /// Runs of actions that several transitions share.
    pub routines: Vec<Block>,
    /// How many inboxes the network had.
    pub inboxes: usize,
    /// Whether any transition reads from an inbox or waits on a store.
    pub has_buffers: bool,
    /// What composition leaves unchanged.
    pub data: Arc<Data>,
    /// What each [nest](RegisterKind::Nest) runs for a node.
    pub nested: Vec<Self>,
}

/// The registers and computations that a program's actions refer to.
#[derive(Clone, Debug)]
pub struct Data {
    /// Everything that keeps a value from one token to the next.
    pub registers: Vec<Register>,
    /// The register that each variable stands for.
    pub by_variable: HashMap<VarId, RegisterId>,
    /// Pure expressions. Their free variables are those of registers.
    pub expressions: Vec<Expr>,
    /// The globals, functions and variable names that the expressions use.
    pub query: Query,
    /// The leading child steps of the query's main path.
    pub main_path: Vec<NodeTest>,
    /// Whether it is a [nested](Program::nested) one.
    pub is_nested: bool,
    /// Whether anything is read from the input.
    pub reads_input: bool,
    /// Whether comments and instructions after the root can matter.
    pub reads_epilog: bool,
    /// Whether a loop is held back by a value from outside it that a `[1]` would settle.
    pub waits_for_header: bool,
}

/// One XML stream machine.
#[derive(Clone, Debug)]
pub struct Machine {
    /// What it does, for people.
    pub label: String,
    /// Its states, by [`StateId`].
    pub states: Vec<State>,
}

/// A state. Its first enabled transition is taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// A token that none of these takes cannot occur, or waits in its inbox.
    pub transitions: Vec<Transition>,
    /// Nothing happens before the close that this register watches, so the input can be skipped.
    pub skips_to: Option<RegisterId>,
}

/// `condition | action`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    /// What must be there to read. Taking the transition consumes it.
    pub source: Source,
    /// What the current input token must be.
    pub class: Class,
    /// What is done. Without a `Goto`, the state stays the same.
    pub actions: Block,
}

/// What a transition reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The next token of the tape.
    Input,
    /// This token, in this inbox.
    Inbox(MachineId, Token),
    /// Whole results in a store. The transition's first action takes them.
    Store(RegisterId),
}

/// What one machine tells another about the current input token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Token {
    /// It lies inside a selected node. Where nodes nest, this comes before `Start` and `End`.
    Inner,
    /// S: a selected node starts with it.
    Start,
    /// E: a selected node ends with it.
    End,
    /// The reader's operand of this number is complete before its binding ends.
    Done(u8),
}

impl Token {
    /// An inbox is a set of these bits: no token is sent twice for one input token.
    pub fn bit(self) -> u16 {
        match self {
            Self::Inner => 1,
            Self::Start => 2,
            Self::End => 4,
            Self::Done(operand) => 8 << operand,
        }
    }
}

/// How large a program is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Machines that run side by side.
    pub machines: usize,
    /// States, over all machines.
    pub states: usize,
    /// Transitions, over all machines.
    pub transitions: usize,
    /// Inboxes in use, and registers that can hold more than one value.
    pub buffers: usize,
}

impl Program {
    /// These machines, with no routines.
    pub fn new(machines: Vec<Machine>, inboxes: usize, data: Arc<Data>) -> Self {
        let mut program = Self {
            machines,
            routines: Vec::new(),
            inboxes,
            has_buffers: false,
            data,
            nested: Vec::new(),
        };
        let has_buffers = program
            .transitions()
            .any(|transition| transition.source != Source::Input);
        program.has_buffers = has_buffers;
        program
    }

    /// Every transition of every machine.
    pub fn transitions(&self) -> impl Iterator<Item = &Transition> {
        let states = self.machines.iter().flat_map(|machine| &machine.states);
        states.flat_map(|state| &state.transitions)
    }

    /// Calls `each` on every action, nested ones too.
    pub fn for_each_action(&self, mut each: impl FnMut(&Action) + Send) {
        self.blocks().for_each(|block| visit(block, &mut each));
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.transitions()
            .map(|transition| &transition.actions)
            .chain(&self.routines)
    }

    /// The actions of every transition.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let states = self
            .machines
            .iter_mut()
            .flat_map(|machine| &mut machine.states);
        states
            .flat_map(|state| &mut state.transitions)
            .map(|transition| &mut transition.actions)
    }

    /// The registers that some action puts something in.
    pub fn written_registers(&self) -> BTreeSet<RegisterId> {
        let mut written = BTreeSet::new();
        self.for_each_action(|action| written.extend(action.written()));
        written
    }

    /// The registers that some transition or action reads.
    pub fn read_registers(&self) -> BTreeSet<RegisterId> {
        let mut read = BTreeSet::new();
        for transition in self.transitions() {
            if let Class::Closes(register) = transition.class {
                read.insert(register);
            }
            if let Source::Store(store) = transition.source {
                read.insert(store);
            }
        }
        let mut expressions = BTreeSet::new();
        self.for_each_action(|action| {
            expressions.extend(action.expression());
            read.extend(match action {
                Action::Put { what, .. } => what.store(),
                Action::If { condition, .. } => condition.register(),
                _ => None,
            });
        });
        read.extend(
            expressions
                .into_iter()
                .flat_map(|expr| self.registers_of(expr)),
        );
        read
    }

    /// The registers that the program names anywhere.
    pub fn used_registers(&self) -> BTreeSet<RegisterId> {
        let mut used = self.read_registers();
        self.for_each_action(|action| {
            used.extend(action.written());
            if let Action::Update(register, _)
            | Action::Put {
                what:
                    Payload::Each {
                        position: Some(register),
                        ..
                    },
                ..
            } = action
            {
                used.insert(*register);
            }
        });
        used
    }

    /// What the registers in use hold from one token to the next, where that is more than one value.
    pub fn holdings(&self) -> Vec<&Holding> {
        let mut kept = BTreeSet::new();
        let mut blocks: Vec<&Block> = self.blocks().collect();
        while let Some(block) = blocks.pop() {
            for (index, action) in block.iter().enumerate() {
                if !block
                    .get(index + 1)
                    .is_some_and(|next| next.takes_from(action))
                {
                    kept.extend(action.written());
                }
                if let Action::If {
                    then, otherwise, ..
                } = action
                {
                    blocks.extend([then, otherwise]);
                }
            }
        }
        kept.into_iter()
            .filter_map(|register| self.register(register).holds.as_ref())
            .chain(self.nested.iter().flat_map(Self::holdings))
            .collect()
    }

    /// Counts the program's parts.
    pub fn size(&self) -> Size {
        let mut inboxes = BTreeSet::new();
        self.for_each_action(|action| {
            if let Action::Send { to, .. } = action {
                inboxes.insert(*to);
            }
        });
        Size {
            machines: self.machines.len(),
            states: self
                .machines
                .iter()
                .map(|machine| machine.states.len())
                .sum(),
            transitions: self.transitions().count(),
            buffers: inboxes.len() + self.holdings().len(),
        }
    }

    /// Whether the scanner must keep the tags of open elements.
    pub fn keeps_ancestors(&self) -> bool {
        self.data
            .registers
            .iter()
            .any(|register| match &register.kind {
                RegisterKind::Nodes(projection) => projection.ancestors,
                RegisterKind::Tag { ancestors } => *ancestors,
                RegisterKind::Nest(number, _) => self.nested[*number].keeps_ancestors(),
                _ => false,
            })
    }

    /// Every expression and all within it, those of nested programs too.
    pub fn all_expressions(&self) -> Box<dyn Iterator<Item = &Expr> + '_> {
        let roots = self.data.expressions.iter().chain(self.data.query.roots());
        let nested = self.nested.iter().flat_map(Self::all_expressions);
        Box::new(roots.flat_map(Expr::descendants).chain(nested))
    }

    /// Whether it calls such a built-in.
    pub fn calls(&self, is_such: impl Fn(&Facts) -> bool) -> bool {
        self.all_expressions().any(
            |expr| matches!(expr.kind, ExprKind::Call { function, .. } if is_such(&function.facts)),
        )
    }

    /// The registers that an expression reads.
    pub fn registers_of(&self, expr: ExprId) -> impl Iterator<Item = RegisterId> {
        let variables = self.expression(expr).free_variables().into_iter();
        variables.filter_map(|var| self.data.by_variable.get(&var).copied())
    }

    /// Looks a register up.
    pub fn register(&self, id: RegisterId) -> &Register {
        &self.data.registers[id.0]
    }

    /// Looks an expression up.
    pub fn expression(&self, id: ExprId) -> &Expr {
        &self.data.expressions[id.0]
    }
}
