//! A register at run time.

use std::sync::{Mutex, PoisonError};

use xsm_runtime::drive::{Nest, Placing};
use xsm_runtime::operators::{Fold, Items, Queue, Slot};
use xsm_runtime::ports::Writer;
use xsm_runtime::scan::Tape;
use xsm_runtime::value::{
    Gather, Hold, Located, Measure, Node, Part, Ranks, Search, Sequence, passes,
};
use xsm_runtime::{Error, Result};

use super::frame::Out;
use crate::machine::{Capture, Change, Phase, RegisterKind};

#[repr(u8)]
pub enum Cell {
    Depth(u32),
    Stack(Vec<u32>),
    Counter(i64),
    Ranks(Ranks),
    Tag(Sequence),
    Strings(Box<Gather>),
    Length(Box<Measure>),
    Search(Box<Search>),
    Nodes(Slot<Hold>),
    Items(Slot<Items>),
    Queue(Slot<Queue>),
    Markup(Slot<Writer>),
    Fold(Slot<dyn Fold + Send>),
    /// No expression reads it. The lock only lets a deep one borrow the other cells.
    Nest(Box<Mutex<Nest>>),
}

pub fn unlocked(nest: &mut Mutex<Nest>) -> &mut Nest {
    nest.get_mut().unwrap_or_else(PoisonError::into_inner)
}

/// Does the same with a slot of any type.
macro_rules! with_slot {
    ($cell:expr, $slot:ident => $body:expr, $($other:tt)*) => {
        match $cell {
            Cell::Nodes($slot) => $body,
            Cell::Items($slot) => $body,
            Cell::Queue($slot) => $body,
            Cell::Markup($slot) => $body,
            Cell::Fold($slot) => $body,
            $($other)*
        }
    };
}

impl Cell {
    pub fn new(
        kind: &RegisterKind,
        is_queue: bool,
        nest: impl FnOnce(usize, Placing) -> Nest,
    ) -> Self {
        match kind {
            _ if is_queue => Self::Queue(Slot::new(Box::default())),
            RegisterKind::Depth => Self::Depth(0),
            RegisterKind::Stack => Self::Stack(Vec::new()),
            RegisterKind::Counter => Self::Counter(0),
            RegisterKind::Ranks => Self::Ranks(Ranks::default()),
            RegisterKind::Tag { .. } => Self::Tag(Sequence::empty()),
            RegisterKind::Strings { .. } => Self::Strings(Box::default()),
            RegisterKind::Length => Self::Length(Box::default()),
            RegisterKind::Search(text) => Self::Search(Box::new(Search::new(text))),
            RegisterKind::Nodes(projection) => {
                Self::Nodes(Slot::new(Box::new(Hold::new(projection.clone()))))
            }
            RegisterKind::Value | RegisterKind::Items => Self::Items(Slot::new(Box::default())),
            RegisterKind::Markup(placement) => {
                Self::Markup(Slot::new(Box::new(Writer::fragment(*placement))))
            }
            RegisterKind::Fold(kind) => Self::Fold(Slot::new(kind.start())),
            RegisterKind::Nest(number, placing) => {
                Self::Nest(Box::new(nest(*number, placing.clone()).into()))
            }
        }
    }

    /// What an expression reads.
    pub fn value(&self) -> Result<Sequence> {
        with_slot!(self, slot => slot.value().cloned(),
            Self::Counter(count) => Ok((*count).into()),
            Self::Tag(node) => Ok(node.clone()),
            Self::Strings(values) => Ok(values.sequence()),
            Self::Length(measure) => measure.length().map(Sequence::from),
            Self::Search(search) => search.found().map(Sequence::from),
            Self::Depth(_) | Self::Stack(_) | Self::Ranks(_) | Self::Nest(_) => Ok(Sequence::empty()),
        )
    }

    /// The value of a slot that has not failed.
    #[inline]
    pub fn settled(&self) -> Option<&Sequence> {
        with_slot!(self, slot => slot.value().ok(), _ => None)
    }

    #[inline]
    pub fn strings(&self) -> &Gather {
        match self {
            Self::Strings(values) => values,
            _ => unreachable!("the register holds strings"),
        }
    }

    #[inline]
    pub fn strings_mut(&mut self) -> &mut Gather {
        match self {
            Self::Strings(values) => values,
            _ => unreachable!("the register holds strings"),
        }
    }

    /// Makes any change but an assignment.
    pub fn change(&mut self, change: &Change, tape: &Tape, at: usize) {
        macro_rules! take {
            ($reader:expr, $phase:expr) => {
                match $phase {
                    Phase::Begin => $reader.begin(tape, at),
                    Phase::Pause => $reader.pause(tape, at),
                    Phase::End => $reader.end(tape, at),
                }
            };
        }
        match (change, self) {
            (Change::Reset, cell) => cell.reset(),
            (Change::Settle, cell) => with_slot!(cell, slot => slot.settle(), _ => {}),
            (Change::Increment, Self::Counter(count)) => *count += 1,
            (Change::Increment, Self::Ranks(ranks)) => ranks.add(tape.depth(at)),
            (Change::Pop, Self::Ranks(ranks)) => ranks.leave(tape.depth(at)),
            (Change::Watch, Self::Depth(depth)) => *depth = tape.depth(at),
            (Change::Push, Self::Stack(depths)) => depths.push(tape.depth(at)),
            (Change::PushNumber(number), Self::Stack(numbers)) => numbers.push(*number),
            (Change::Capture(Capture::Passes(test)), Self::Counter(count)) => {
                *count = passes(tape, at, test).into()
            }
            (Change::Capture(Capture::Place), Self::Counter(place)) => {
                *place = tape.ordinal(at).cast_signed()
            }
            (Change::Take(phase), Self::Nest(nest)) => take!(unlocked(nest), phase),
            (Change::Pop, Self::Stack(depths)) => _ = depths.pop(),
            (Change::Capture(Capture::Tag { ancestors }), Self::Tag(node)) => {
                *node = Node::from_tag(tape, at, *ancestors).into()
            }
            (Change::Capture(Capture::Attribute { namespace, local }), Self::Strings(values)) => {
                values.set_attribute(tape, at, namespace, local);
            }
            (Change::Capture(Capture::Name), Self::Strings(values)) => values.set_name(tape, at),
            (Change::Capture(Capture::LocalName), Self::Strings(values)) => {
                values.set_local_name(tape, at)
            }
            (Change::Take(phase), Self::Strings(values)) => take!(values, phase),
            (Change::Take(phase), Self::Length(measure)) => take!(measure, phase),
            (Change::Take(phase), Self::Search(search)) => take!(search, phase),
            (Change::Take(phase), Self::Nodes(slot)) => take!(slot.inner, phase),
            _ => debug_assert!(false, "{change:?} does not fit its register"),
        }
    }

    fn reset(&mut self) {
        with_slot!(self, slot => slot.reset(),
            Self::Stack(depths) => depths.clear(),
            Self::Counter(count) => *count = 0,
            Self::Ranks(ranks) => ranks.reset(),
            Self::Nest(nest) => unlocked(nest).reset(),
            Self::Strings(values) => values.reset(),
            Self::Length(measure) => measure.reset(),
            Self::Search(search) => search.reset(),
            Self::Depth(_) | Self::Tag(_) => {}
        );
    }

    pub fn assign(&mut self, value: Result<Sequence>) {
        with_slot!(self, slot => slot.assign(value), _ => {});
    }

    pub fn fail(&mut self, error: Error) {
        with_slot!(self, slot => slot.fail(error), _ => {});
    }

    pub fn discard(&mut self) {
        with_slot!(self, slot => slot.discard(), Self::Nest(nest) => unlocked(nest).discard(), _ => {});
    }

    /// Where to write, if that can still matter.
    #[inline]
    pub fn out(&mut self) -> Option<Out<'_>> {
        match self {
            Self::Items(slot) if slot.is_open() => Some(Out::Items(&mut *slot.inner)),
            Self::Queue(slot) if slot.is_open() => Some(Out::Items(&mut *slot.inner)),
            Self::Fold(slot) if slot.is_open() => Some(Out::Items(&mut *slot.inner)),
            Self::Markup(slot) if slot.is_open() => Some(Out::Writer(&mut slot.inner)),
            _ => None,
        }
    }

    #[inline]
    pub fn is_decided(&self) -> bool {
        with_slot!(self, slot => slot.is_decided(), _ => false)
    }

    pub fn has_stored(&self) -> bool {
        match self {
            Self::Items(slot) => slot.has_stored(),
            Self::Queue(slot) => slot.has_stored(),
            Self::Markup(slot) => slot.has_stored(),
            _ => false,
        }
    }

    pub fn is_ready(&self) -> bool {
        match self {
            Self::Markup(slot) => slot.is_ready(),
            _ => self.has_stored(),
        }
    }

    #[inline]
    pub fn depth(&self) -> u32 {
        if let Self::Depth(depth) = self {
            *depth
        } else {
            0
        }
    }

    #[inline]
    pub fn top(&self) -> Option<u32> {
        if let Self::Stack(depths) = self {
            depths.last().copied()
        } else {
            None
        }
    }

    #[inline]
    pub fn count(&self) -> i64 {
        match self {
            Self::Counter(count) => *count,
            Self::Ranks(ranks) => ranks.count(),
            Self::Stack(numbers) => numbers.last().copied().map_or(0, i64::from),
            _ => 0,
        }
    }

    pub fn located(&self) -> Option<&dyn Located> {
        match self {
            Self::Strings(values) => Some(&**values),
            Self::Nodes(slot) => Some(slot),
            _ => None,
        }
    }

    pub fn part(&mut self) -> &mut dyn Part {
        with_slot!(self, slot => slot,
            Self::Depth(depth) => depth,
            Self::Stack(depths) => depths,
            Self::Counter(count) => count,
            Self::Ranks(ranks) => ranks,
            Self::Nest(nest) => unlocked(nest),
            Self::Tag(node) => node,
            Self::Strings(values) => &mut **values,
            Self::Length(measure) => &mut **measure,
            Self::Search(search) => &mut **search,
        )
    }

    pub fn end_window(&mut self, tape: &Tape) {
        if let Self::Strings(values) = self {
            values.settle(tape);
        }
    }

    pub fn held_bytes(&self) -> usize {
        with_slot!(self, slot => slot.held_bytes(),
            Self::Strings(values) => values.held_bytes(),
            Self::Nest(nest) => nest.lock().map_or(0, |nest| nest.held_bytes()),
            _ => 0,
        )
    }
}
