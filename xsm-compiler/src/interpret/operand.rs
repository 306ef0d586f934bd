//! Operands, which are borrowed where they can be.

use xsm_runtime::Result;
use xsm_runtime::value::{Field, Gather, Item, Sequence, Str, Text};

use super::Preparer;
use super::frame::{Compute, Frame};
use super::peek::Peek;
use crate::Span;
use crate::typed::{Op, Repr, Value};

/// An argument, which need not be copied if it is only looked at.
pub enum Operand {
    Constant(Sequence),
    Local(usize),
    /// A register of `Texts`.
    Texts(usize),
    /// The string of such a register.
    Text(usize, Span),
    /// A string that mostly need not be computed.
    Peeked(Peek, Compute),
    Computed(Compute),
}

/// The value of an operand.
#[derive(Default)]
pub enum Held<'a> {
    #[default]
    Empty,
    Text(&'a str),
    Texts(&'a Gather),
    Borrowed(&'a Sequence),
    Owned(Sequence),
}

impl Held<'_> {
    #[inline(always)]
    pub fn field(&self) -> Field<'_> {
        match self {
            Self::Empty => Field::Empty,
            Self::Text(text) => Field::Text(text),
            Self::Texts(texts) => Field::Texts(texts),
            Self::Borrowed(items) => Field::Items(items),
            Self::Owned(items) => Field::Items(items),
        }
    }
}

impl Operand {
    #[inline(always)]
    pub fn get<'a>(&'a self, frame: &mut Frame<'_>, cells: Cells<'a>) -> Result<Held<'a>> {
        Ok(match self {
            Self::Constant(value) => Held::Borrowed(value),
            Self::Local(var) => Held::Owned(frame.locals[*var].clone()),
            Self::Texts(register) => Held::Texts(cells[*register].strings()),
            Self::Text(register, span) => {
                let text = cells[*register].strings().one();
                Held::Text(text.map_err(|error| frame.place(error, *span))?)
            }
            Self::Computed(compute) | Self::Peeked(_, compute) => Held::Owned(compute(frame)?),
        })
    }

    /// Its one string, or `""` if it is empty.
    pub fn text<'a>(&'a self, frame: &mut Frame<'_>, cells: Cells<'a>) -> Result<Str<'a>> {
        if let Self::Local(var) = self {
            return shared_text(&frame.locals[*var]).map(Str::Owned);
        }
        Ok(match self.get(frame, cells)? {
            Held::Empty => "".into(),
            Held::Text(text) => text.into(),
            Held::Texts(texts) => texts.one()?.into(),
            Held::Borrowed(items) => items.as_str()?.into(),
            Held::Owned(items) => Str::Owned(shared_text(&items)?),
        })
    }

    /// That string, if it takes no work.
    #[inline(always)]
    pub fn peek<'a>(&'a self, frame: &'a Frame<'_>) -> Option<&'a str> {
        match self {
            Self::Constant(value) => only_text(value),
            Self::Local(var) => only_text(&frame.locals[*var]),
            Self::Peeked(peek, _) => peek.get(frame),
            Self::Texts(register) | Self::Text(register, _) => {
                Some(frame.cells[*register].strings())
                    .filter(|it| it.len() <= 1)
                    .map(|it| it.get(0))
            }
            Self::Computed(_) => None,
        }
    }

    /// Lends `work` what [`Self::text`] gives.
    #[inline(always)]
    pub fn with_text<T>(
        &self,
        frame: &mut Frame<'_>,
        work: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let (computed, text);
        work(match (self.peek(frame), self) {
            (Some(text), _) => text,
            (None, Self::Computed(compute)) => {
                computed = compute(frame)?;
                computed.as_str()?
            }
            (None, _) => {
                text = self.text(frame, frame.cells)?;
                &text
            }
        })
    }

    /// The same for two operands.
    #[inline(always)]
    pub fn with_texts<T>(
        first: &Self,
        second: &Self,
        frame: &mut Frame<'_>,
        work: impl FnOnce(&str, &str) -> Result<T>,
    ) -> Result<T> {
        if let Some(first) = first.peek(frame)
            && let Some(second) = second.peek(frame)
        {
            return work(first, second);
        }
        let first = first.text(frame, frame.cells)?;
        second.with_text(frame, |second| work(&first, second))
    }

    #[inline(always)]
    pub fn sequence(&self, frame: &mut Frame<'_>) -> Result<Sequence> {
        Ok(match self.get(frame, frame.cells)? {
            Held::Owned(items) => items,
            held => held.field().sequence(),
        })
    }

    #[inline(always)]
    pub fn with<T>(
        &self,
        frame: &mut Frame<'_>,
        work: impl FnOnce(&Sequence) -> Result<T>,
    ) -> Result<T> {
        let computed;
        work(match self {
            Self::Constant(value) => value,
            Self::Local(var) => &frame.locals[*var],
            _ => {
                computed = self.sequence(frame)?;
                &computed
            }
        })
    }
}

/// The registers of a frame, which can be borrowed from while the frame changes.
type Cells<'a> = &'a [super::cell::Cell];

#[inline(always)]
fn only_text(items: &Sequence) -> Option<&str> {
    match items.stored() {
        [Item::Atomic(value)] => value.as_str(),
        _ => None,
    }
}

fn shared_text(items: &Sequence) -> Result<Text> {
    items.as_str()?;
    Ok(items
        .as_optional_atomic()?
        .map(|it| it.text())
        .unwrap_or_default())
}

/// Gives `work` the operands as fields. A few need no allocation.
#[inline(always)]
pub fn with_fields(
    operands: &[Operand],
    frame: &mut Frame<'_>,
    work: impl FnOnce(&[Field<'_>]) -> Result<()>,
) -> Result<()> {
    const FEW: usize = 4;
    let cells = frame.cells;
    if operands.len() > FEW {
        let held: Vec<_> =
            (operands.iter().map(|it| it.get(frame, cells))).collect::<Result<_>>()?;
        return work(&Vec::from_iter(held.iter().map(Held::field)));
    }
    let mut held: [Held<'_>; FEW] = Default::default();
    for (held, operand) in held.iter_mut().zip(operands) {
        *held = operand.get(frame, cells)?;
    }
    work(&held.each_ref().map(Held::field)[..operands.len()])
}

impl Preparer {
    pub fn operand(&mut self, value: &Value) -> Operand {
        match (&value.op, texts(value)) {
            (_, Some(register)) => Operand::Texts(register),
            (Op::String(input), _) if let Some(register) = texts(input) => {
                Operand::Text(register, value.span)
            }
            (Op::Literal(literal), _) => Operand::Constant(literal.clone().into()),
            (Op::Local(var), _) => Operand::Local(var.0 as usize),
            _ if let Some(peek) = Peek::of(value) => Operand::Peeked(peek, self.value(value)),
            _ => Operand::Computed(self.value(value)),
        }
    }

    pub fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|value| self.operand(value)).collect()
    }
}

/// The register, if the value is only one of `Texts`.
pub fn texts(value: &Value) -> Option<usize> {
    match (&value.op, value.repr) {
        (Op::Register(register), Repr::Texts) => Some(register.0),
        _ => None,
    }
}
