//! Steps a program, so that a query runs without a Rust toolchain.

mod actions;
mod cell;
mod code;
mod frame;
mod operand;
mod peek;
mod put;
mod test;
mod value;

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::drive::{self, Nest};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::{Kind, Stylesheet, Tape};
use xsm_runtime::support::Global;
use xsm_runtime::value::{NodeTest, Part, Role, Sequence};

use crate::machine::{RegisterId, Source, StateId};

use cell::Cell;
pub use code::Code;
use code::{Choice, bit};
use frame::Environment;

pub struct Interpreter {
    code: Arc<Code>,
    memory: Memory,
}

/// Turns typed instructions into closures.
#[derive(Default)]
struct Preparer {
    depth: usize,
}

/// All that changes as a program runs.
struct Memory {
    states: Vec<StateId>,
    inboxes: Vec<u16>,
    cells: Vec<Cell>,
    locals: Vec<Sequence>,
    environment: Environment,
}

/// A program at one token of a window.
struct Run<'a> {
    code: &'a Code,
    memory: &'a mut Memory,
    tape: &'a Tape,
    at: usize,
    ports: &'a mut Ports,
}

impl Interpreter {
    pub fn new(code: Arc<Code>, mut context: Context) -> Self {
        let program = &code.program;
        if *code
            .answers
            .needs_timezone
            .get_or_init(|| program.needs_timezone())
        {
            xsm_runtime::value::use_local_timezone();
        }
        if let Some(projection) = &program.data.query.documents {
            context.project_documents(projection.clone());
        }
        if let Some(stylesheet) = &program.data.query.stylesheet {
            context.set_stylesheet(stylesheet.clone());
        }
        Self::start(code, context)
    }

    /// The value of a global, which needs no input.
    #[cfg(feature = "xslt")]
    pub fn global(&mut self, index: usize) -> Result<Sequence> {
        let Memory {
            cells,
            locals,
            environment,
            ..
        } = &mut self.memory;
        environment.prolog.globals[index](&mut frame::Frame {
            environment,
            cells,
            locals,
        })
    }

    /// Reads to the end of the window, or until a nested program is done, which it then says.
    fn read<const IS_NESTED: bool>(
        &mut self,
        tape: &Tape,
        at: usize,
        ports: &mut Ports,
    ) -> Result<bool> {
        let mut run = Run {
            code: &self.code,
            memory: &mut self.memory,
            tape,
            at,
            ports,
        };
        while run.at <= tape.pause() {
            run.step()?;
            if IS_NESTED && !run.ports.matches.is_empty() {
                self.memory.states.fill(StateId(0));
                return Ok(true);
            }
        }
        self.memory
            .cells
            .iter_mut()
            .for_each(|cell| cell.end_window(tape));
        Ok(false)
    }

    fn start(code: Arc<Code>, context: Context) -> Self {
        let Code {
            program, prolog, ..
        } = &*code;
        let nest = |number: usize, placing| {
            let (code, context) = (code.nested[number].clone(), context.clone());
            Nest::new(placing, move || {
                Box::new(Self::start(code.clone(), context.clone()))
            })
        };
        let memory = Memory {
            states: vec![StateId(0); program.machines.len()],
            inboxes: vec![0; program.inboxes],
            cells: Vec::from_iter((program.data.registers.iter().enumerate()).map(
                |(number, register)| {
                    Cell::new(
                        &register.kind,
                        code.queues.contains(&RegisterId(number)),
                        nest,
                    )
                },
            )),
            locals: vec![Sequence::empty(); code.variables],
            environment: Environment {
                prolog: prolog.clone(),
                context,
                globals: prolog.globals.iter().map(|_| Global::default()).collect(),
            },
        };
        Self { code, memory }
    }
}

impl drive::Machine for Interpreter {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        self.read::<false>(tape, 0, ports).map(drop)
    }

    fn read_node(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Result<bool> {
        self.read::<true>(tape, at, ports)
    }

    fn held_bytes(&self) -> usize {
        self.memory.cells.iter().map(Cell::held_bytes).sum()
    }

    fn keeps_ancestors(&self) -> bool {
        self.code.program.keeps_ancestors()
    }

    fn reads_epilog(&self) -> bool {
        self.code.program.data.reads_epilog
    }

    fn reads_input(&self) -> bool {
        self.code.program.data.reads_input
    }

    fn reads_collection(&self) -> bool {
        self.code.program.data.query.reads_collection
    }

    fn reads_tag_starts(&self) -> bool {
        *(self.code.answers.reads_tag_starts).get_or_init(|| self.code.program.reads_tag_starts())
    }

    fn counts_siblings(&self) -> bool {
        *(self.code.answers.counts_siblings).get_or_init(|| self.code.program.counts_siblings())
    }

    fn stylesheet(&self) -> Option<&Arc<Stylesheet>> {
        self.code.program.data.query.stylesheet.as_ref()
    }

    fn main_path(&self) -> &[NodeTest] {
        &self.code.program.data.main_path
    }

    fn sibling(&self) -> Option<Box<dyn drive::Machine>> {
        let sibling = || Self::start(self.code.clone(), self.memory.environment.context.clone());
        let has_siblings = self
            .code
            .answers
            .has_siblings
            .get_or_init(|| self.code.program.has_siblings());
        has_siblings.then(|| Box::new(sibling()) as _)
    }

    fn parts(&mut self) -> Vec<&mut dyn Part> {
        let Memory {
            states,
            cells,
            environment,
            ..
        } = &mut self.memory;
        let mut parts: Vec<&mut dyn Part> = vec![&mut states[0].0];
        parts.extend(
            environment
                .globals
                .iter_mut()
                .map(|global| global as &mut dyn Part),
        );
        parts.extend(cells.iter_mut().map(Cell::part));
        parts
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        let roles = self
            .code
            .answers
            .roles
            .get_or_init(|| self.code.program.roles());
        let registers = roles.get(&self.memory.states[0].0)?.iter();
        let fixed = 1 + self.memory.environment.globals.len();
        let registers = registers.map(|(register, role)| (fixed + register.0, *role));
        Some(
            (0..fixed)
                .map(|index| (index, Role::Compared))
                .chain(registers)
                .collect(),
        )
    }
}

impl<'a> Run<'a> {
    #[inline(always)]
    fn step(&mut self) -> Result<()> {
        let state = &self.code.machines[0][self.memory.states[0].0];
        if let Some(watch) = state.skips_to {
            let depth = self.memory.cells[watch.0].depth();
            self.at = self.tape.next_close(self.at, depth);
        }
        let tape = self.tape;
        let passes = |at| state.stops & bit(tape.kind(at)) == 0;
        if let Some(stack) = state.awaits_top {
            let top = self.memory.cells[stack.0].top();
            let closes_top = |at| Some(tape.depth(at)) == top && tape.kind(at) == Kind::Close;
            while passes(self.at) && !closes_top(self.at) {
                self.at += 1;
            }
        } else {
            while passes(self.at) {
                self.at += 1;
            }
        }

        for choice in &state.on_input {
            if self.suits(choice) {
                self.perform(0, choice.start)?;
                break;
            }
        }
        if self.code.program.has_buffers {
            self.read_buffers()?;
        }
        self.at += 1;
        Ok(())
    }

    #[inline(never)]
    fn read_buffers(&mut self) -> Result<()> {
        for (machine, inbox) in self.code.inboxes.iter().enumerate() {
            if inbox.is_some_and(|it| self.memory.inboxes[it.0] == 0) {
                continue;
            }
            while let Some((source, choice)) = self.enabled(machine) {
                if let Source::Inbox(inbox, token) = source {
                    self.memory.inboxes[inbox.0] &= !token.bit();
                }
                self.call(machine, choice.start)?;
            }
        }
        self.memory.inboxes.fill(0);
        Ok(())
    }

    /// The first transition that can read from a buffer.
    fn enabled(&self, machine: usize) -> Option<&'a (Source, Choice)> {
        let state = &self.code.machines[machine][self.memory.states[machine].0];
        state
            .on_buffers
            .iter()
            .find(|(source, choice)| match source {
                Source::Input => false,
                Source::Inbox(inbox, token) => {
                    self.memory.inboxes[inbox.0] & token.bit() != 0 && self.suits(choice)
                }
                Source::Store(store) => self.memory.cells[store.0].is_ready(),
            })
    }

    #[inline(always)]
    fn suits(&self, choice: &Choice) -> bool {
        let (tape, at) = (self.tape, self.at);
        let is_watched = |watch: RegisterId| tape.depth(at) == self.memory.cells[watch.0].depth();
        let is_in = |namespace: &str| match namespace.is_empty() {
            true => !tape.has_namespace(at),
            false => tape.namespace(at) == namespace,
        };
        choice.kinds & bit(tape.kind(at)) != 0
            && (choice.local.as_deref()).is_none_or(|local| tape.local_name(at) == local)
            && choice.namespace.as_deref().is_none_or(is_in)
            && choice.closes.is_none_or(is_watched)
    }
}
