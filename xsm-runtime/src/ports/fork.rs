//! Writing a later part of the result on another thread.

use std::io::Write;

use super::writer::{NO_TAG, Top};
use super::{Placement, Writer};
use crate::Result;
use crate::value::Carry;

/// The most unfinished bytes that a fork takes along.
const MOST_PENDING: usize = 4096;

impl Writer {
    /// A writer that carries on as this one would, once all that is ready has been written.
    pub(crate) fn fork(&self) -> Option<Self> {
        let Top::Output(output) = &self.top else {
            return None;
        };
        let output = (self.bytes.len() <= MOST_PENDING).then(|| output.fork())??;
        Some(Self {
            bytes: self.bytes.clone(),
            depth: self.depth,
            tag_end: self.tag_end,
            last: self.last,
            end_tags: self.end_tags.clone(),
            span: self.span,
            open_arrays: self.open_arrays,
            hashed_tag_end: NO_TAG,
            ..Self::with_top(Top::Output(Box::new(output)), self.scope.clone())
        })
    }

    /// Whether a fork that is made now will match later, whatever is written meanwhile.
    pub(crate) fn is_settled(&self) -> bool {
        self.depth == 0 && matches!(&self.top, Top::Output(it) if it.has_independent_items())
    }

    /// A [fork](Self::fork) for [`restore`](Self::restore) to come back to.
    pub(crate) fn save(&self) -> Option<Self> {
        let (mut saved, (written, items)) = (self.fork()?, self.totals());
        saved.delivery.written = written;
        if let Top::Output(output) = &mut saved.top {
            output.items = items;
        }
        Some(saved)
    }

    /// Forgets all since it was saved, but for where it delivers.
    pub(crate) fn restore(&mut self, mut saved: Self) {
        saved.delivery.destination = self.delivery.destination.take();
        *self = saved;
    }

    /// Whether a fork has come back to this state.
    pub(crate) fn is_matched_by(&self, fork: &Self) -> bool {
        let (Top::Output(output), Top::Output(forked)) = (&self.top, &fork.top) else {
            return false;
        };
        let place = |it: &Self| (it.depth, it.tag_end, it.last, it.span, it.open_arrays);
        place(self) == place(fork)
            && (&self.bytes, &self.end_tags) == (&fork.bytes, &fork.end_tags)
            && self.scope == fork.scope
            && output.is_matched_by(forked)
    }

    /// Writes the bytes that a [matching](Self::is_matched_by) fork has given, as if they were its own.
    pub(crate) fn pass(
        &mut self,
        fork: &mut Self,
        bytes: &[u8],
        out: &mut dyn Write,
    ) -> Result<()> {
        if let (Top::Output(output), Top::Output(forked)) = (&mut self.top, &mut fork.top) {
            output.items += std::mem::take(&mut forked.items);
        }
        self.delivery.written += bytes.len() as u64;
        Ok(out.write_all(bytes)?)
    }
}

/// For the fragments that registers hold.
impl Carry for Writer {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.reset();
        first.is_empty()
    }

    fn is_same(&self, other: &Self) -> bool {
        self.is_empty() && other.is_empty()
    }

    fn follow(&mut self, first: &Self) -> bool {
        *self = Self::fragment(match first.depth {
            0 => Placement::TopLevel,
            _ => Placement::Inside,
        });
        first.span.is_none()
    }

    fn accepts(&self, later: &Self) -> bool {
        let may_fail = matches!(&later.top, Top::Log(log) if self.depth > 0 && log.has_items);
        later.is_balanced() && !may_fail
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.append(later)
    }
}
