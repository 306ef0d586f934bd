//! Does the actions of a transition.

use xsm_runtime::ports::{Content, Writer};
use xsm_runtime::support;
use xsm_runtime::{Error, Result};

use super::cell::Cell;
use super::code::{Address, Each, Instruction};
use super::frame::{Frame, Out};
use super::{Memory, Run};
use crate::machine::{Condition, ExprId, Payload, Phase, RegisterId, Target};

impl Run<'_> {
    #[inline(always)]
    pub(super) fn perform(&mut self, machine: usize, mut next: Address) -> Result<()> {
        let (tape, instructions) = (self.tape, self.code.instructions.as_slice());
        loop {
            let (instruction, at) = (&instructions[next], self.at);
            next += 1;
            let cells = &mut self.memory.cells;
            match *instruction {
                Instruction::Return => return Ok(()),
                Instruction::GotoAndReturn(state) => {
                    self.memory.states[machine] = state;
                    return Ok(());
                }
                Instruction::Goto(state) => self.memory.states[machine] = state,
                Instruction::Skip(to) => next = to,
                Instruction::Call(routine) => self.call(machine, routine)?,
                Instruction::Test(condition, failed) => {
                    if !self.holds(condition) {
                        next = failed;
                    }
                }
                Instruction::Holds(ref test, expr, target, failed) => {
                    match test(&mut self.memory.frame()) {
                        Ok(true) => continue,
                        Ok(false) => {}
                        Err(error) => self.fail(target, error, Some(expr))?,
                    }
                    next = failed;
                }
                Instruction::JumpIfNear(failed) => match tape.close_of(at) {
                    close if close < tape.pause() => self.at = close,
                    _ => next = failed,
                },
                Instruction::Jump => self.at = tape.close_of(at),
                Instruction::Send(to, token) => self.memory.inboxes[to.0] |= token,
                Instruction::ResetText(text) => cells[text.0].strings_mut().reset(),
                Instruction::BeginText(text) => cells[text.0].strings_mut().begin(tape, at),
                Instruction::EndText(text) => cells[text.0].strings_mut().end(tape, at),
                Instruction::Update(register, ref change) => {
                    cells[register.0].change(change, tape, at);
                }
                Instruction::Assign(register, ref compute, expr) => {
                    let value = compute(&mut self.memory.frame());
                    let value = value.map_err(|error| self.locate(error, Some(expr)));
                    self.memory.cells[register.0].assign(value);
                }
                Instruction::Markup(to, what) => {
                    if let Err(error) = self.markup(to, what) {
                        self.fail(to, error, None)?;
                    }
                }
                Instruction::Put(to, ref put, expr) => {
                    if let Err(error) = self.write(to, |memory, out| put(&mut memory.frame(), out))
                    {
                        self.fail(to, error, expr)?;
                    }
                }
                Instruction::Drain(to, store, ref each) => {
                    self.drain(to, store, each.as_deref())?
                }
                Instruction::Report(path) => self.ports.report(path, at),
                Instruction::EndResult => self.ports.markup.end_document()?,
                Instruction::Refuse(ref reason) => return Err(support::refusal(reason, tape, at)),
            }
        }
    }

    /// Keeps [`Self::perform`] from being copied to places that matter less than the main loop.
    #[inline(never)]
    pub(super) fn call(&mut self, machine: usize, start: Address) -> Result<()> {
        self.perform(machine, start)
    }

    #[inline]
    fn holds(&self, condition: Condition) -> bool {
        let (tape, at, cells) = (self.tape, self.at, &self.memory.cells);
        match condition {
            Condition::Holds(..) => unreachable!("an expression has its own instruction"),
            Condition::HasStored(store) => cells[store.0].has_stored(),
            Condition::Decided(fold) => cells[fold.0].is_decided(),
            Condition::Reached(counter, bound) => cells[counter.0].count() >= bound,
            Condition::Inside(stack) => cells[stack.0].top().is_some(),
            Condition::ChildOfTop(stack) => cells[stack.0]
                .top()
                .is_some_and(|top| top + 1 == tape.depth(at)),
            Condition::ClosesTop(stack) => cells[stack.0].top() == Some(tape.depth(at)),
            Condition::StartsText => tape.starts_text(at),
            Condition::EndsText => tape.ends_text(at),
            Condition::HasOneRoot => !self.memory.environment.context.options().is_fragment(),
            Condition::CloseIsNear => tape.close_of(at) < tape.pause(),
        }
    }

    #[cold]
    fn locate(&self, error: Error, expr: Option<ExprId>) -> Error {
        let registers = expr
            .into_iter()
            .flat_map(|expr| self.code.program.registers_of(expr));
        let sources: Vec<_> = registers
            .filter_map(|register| self.memory.cells[register.0].located())
            .collect();
        xsm_runtime::value::locate(error, self.tape, self.at, &sources)
    }

    #[cold]
    fn fail(&mut self, target: Target, error: Error, expr: Option<ExprId>) -> Result<()> {
        let error = self.locate(error, expr);
        let Target::Register(register) = target else {
            return Err(error);
        };
        self.memory.cells[register.0].fail(error);
        Ok(())
    }

    /// Does nothing if writing to the target no longer matters.
    #[inline]
    fn write(
        &mut self,
        to: Target,
        work: impl FnOnce(&mut Memory, &mut Out<'_>) -> Result<()>,
    ) -> Result<()> {
        match (to, &self.code.program.data.query.row_fields) {
            (Target::Output, None) => work(self.memory, &mut Out::Writer(&mut self.ports.markup)),
            (Target::Output, Some(_)) => work(self.memory, &mut Out::Rows(&mut self.ports.rows)),
            (Target::Register(register), _) => self.memory.lend(register, |memory, cell| {
                cell.out().map_or(Ok(()), |mut out| work(memory, &mut out))
            }),
        }
    }

    #[inline(never)]
    fn markup(&mut self, to: Target, what: Payload) -> Result<()> {
        let out: &mut Writer = match to {
            Target::Output => &mut self.ports.markup,
            Target::Register(register) => match self.memory.cells[register.0].out() {
                Some(Out::Writer(out)) => out,
                _ => return Ok(()),
            },
        };
        let (tape, at) = (self.tape, self.at);
        match what {
            Payload::StartArray => out.start_array(),
            Payload::EndArray => out.end_array(),
            Payload::Copy(Phase::Begin) => out.begin_copy(tape, at),
            Payload::Copy(Phase::Pause) => out.pause(tape, at),
            Payload::Copy(Phase::End) => out.end(tape, at),
            Payload::StartString => out.begin_string(tape, at),
            Payload::BeginTags(kept) => out.begin_tags(tape, at, kept),
            Payload::Cut => out.cut(tape, at),
            Payload::Resume(kept) => out.resume(tape, at, kept),
            Payload::StartTagOf(kept) => out.start_tag_of(tape, at, kept),
            _ => {
                out.boundary();
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn drain(&mut self, to: Target, store: RegisterId, each: Option<&Each>) -> Result<()> {
        if let Target::Register(register) = to
            && self.memory.cells[register.0].out().is_none()
        {
            self.memory.cells[store.0].discard();
        }
        let outcome = self.write(to, |memory, out| {
            memory.lend(store, |memory, store| memory.drain(store, each, out))
        });
        outcome.or_else(|error| self.fail(to, error, each.map(|each| each.expr)))
    }
}

impl Memory {
    #[inline]
    fn frame(&mut self) -> Frame<'_> {
        Frame {
            environment: &self.environment,
            cells: &self.cells,
            locals: &mut self.locals,
        }
    }

    /// The frame for the next item of a store, whose position is in a register.
    #[inline]
    fn next_frame(&mut self, each: &Each) -> Frame<'_> {
        if let Some(Cell::Counter(count)) = each.position.map(|it| &mut self.cells[it.0]) {
            *count += 1;
        }
        self.frame()
    }

    /// Takes a register out, so that it can be written while the others are read.
    #[inline]
    fn lend<T>(&mut self, register: RegisterId, work: impl FnOnce(&mut Self, &mut Cell) -> T) -> T {
        let mut cell = std::mem::replace(&mut self.cells[register.0], Cell::Depth(0));
        let outcome = work(self, &mut cell);
        // The stand-in owns nothing, and dropping a cell is a call.
        std::mem::forget(std::mem::replace(&mut self.cells[register.0], cell));
        outcome
    }

    fn drain(&mut self, store: &mut Cell, each: Option<&Each>, out: &mut Out<'_>) -> Result<()> {
        match (store, each, out) {
            (Cell::Markup(slot), _, Out::Writer(out)) => slot.drain(out),
            (Cell::Items(slot), Some(each), out) => slot.drain(|items| {
                for item in items {
                    if !each
                        .body
                        .take(item.into(), 0, &mut self.next_frame(each), out)?
                    {
                        break;
                    }
                }
                Ok(())
            }),
            (Cell::Queue(slot), Some(each), out) if let Some((index, key)) = each.probed => {
                let index = self.cells[index.0].value();
                slot.drain_probing(index.as_ref().map_err(Error::clone), key, &mut |item| {
                    each.body
                        .take_packed(item, 0, &mut self.next_frame(each), out)
                })
            }
            (Cell::Queue(slot), Some(each), out) => slot.drain(&mut |item| {
                each.body
                    .take_packed(item, 0, &mut self.next_frame(each), out)
            }),
            (Cell::Queue(slot), None, out) => {
                slot.drain(&mut |item| out.sink().packed(item).map(|()| true))
            }
            (Cell::Items(slot), None, out) => slot.drain(|items| out.sink().items(items)),
            (Cell::Nest(nest), None, out) => {
                super::cell::unlocked(nest).drain(|items| out.sink().items(items))
            }
            _ => unreachable!("markup is stored only on its way to a writer"),
        }
    }
}
