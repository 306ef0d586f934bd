//! The places of tokens that are known by their ordinals.

use std::sync::{Mutex, PoisonError};

use super::Tape;
use super::token::{Position, REWRITTEN, TagStart};
use crate::Place;

/// The last offset in the window whose position was counted. It only saves work, so a clone is empty.
#[derive(Debug, Default)]
pub(super) struct Counted(Mutex<Option<(usize, Position)>>);

impl Clone for Counted {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Tape {
    /// The position of a node among its siblings of the same kind and name, after
    /// [`Scanner::count_siblings`](super::Scanner::count_siblings).
    #[inline]
    #[must_use]
    pub fn rank(&self, at: usize) -> Option<u64> {
        self.ranks.get(at).copied()
    }

    /// The same for the open element that has this ordinal and depth.
    pub(crate) fn rank_of_ancestor(&self, ordinal: u64, depth: usize) -> Option<u64> {
        match ordinal.checked_sub(self.first_ordinal) {
            Some(at) => self.rank(at as usize),
            None => self.inherited_ranks.get(depth).copied(),
        }
    }

    /// Where an Open is, after [`Scanner::keep_tag_starts`](super::Scanner::keep_tag_starts).
    #[inline]
    #[must_use]
    pub fn tag_start(&self, open: usize) -> Option<TagStart> {
        self.tag_starts.get(open).copied()
    }

    /// Whether it runs from the start of all input to the end of a document. Nothing on it is used later.
    pub(crate) fn is_whole_document(&self) -> bool {
        let last = self.pause().checked_sub(1).map(|at| self.kind(at));
        self.first_ordinal == 0 && last == Some(super::Kind::DocumentEnd)
    }

    /// The ordinal of the DocumentStart that a token belongs to.
    pub(crate) fn document_ordinal(&self, at: usize) -> u64 {
        let later = (self.documents).partition_point(|&start| start <= self.ordinal(at));
        self.documents[..later].last().copied().unwrap_or(0)
    }

    pub(crate) fn token_with(&self, ordinal: u64) -> Option<usize> {
        let at = usize::try_from(ordinal.checked_sub(self.first_ordinal)?).ok()?;
        (at < self.pause()).then_some(at)
    }

    /// The place of the token with this ordinal, if it is on this tape.
    pub(crate) fn place_of_ordinal(&self, ordinal: u64) -> Option<Place> {
        self.token_with(ordinal).map(|at| self.place(at))
    }

    /// Where in the window a token came from.
    pub(super) fn origin(&self, at: usize) -> usize {
        let start = self.tokens[at].start;
        if start & REWRITTEN == 0 {
            return start as usize;
        }
        let later = self
            .splices
            .partition_point(|splice| splice.token as usize <= at);
        self.splices[later - 1].origin as usize
    }

    /// Counts from the last position that was asked for, or else back from the Pause, since the
    /// values that outlive a window lie together, and near its end.
    fn position_of(&self, origin: usize, last: Option<(usize, Position)>) -> Position {
        let (known, end) = last.unwrap_or_else(|| (self.origin(self.pause()), self.pause_position));
        let Some(rest) = self.window.get(origin..known) else {
            return end.after(&self.window[known..origin]);
        };
        let rest = Position::default().after(rest);
        let column = if rest.line == 1 {
            end.column + 1 - rest.column
        } else {
            let line_end = memchr::memrchr(b'\n', &self.window[..origin]).unwrap_or(0);
            self.position.after(&self.window[line_end..origin]).column
        };
        Position {
            line: end.line + 1 - rest.line,
            column,
        }
    }

    /// Appends the line and column of each token, in linear time if they are in order.
    pub(crate) fn append_places(
        &self,
        ordinals: impl Iterator<Item = u64>,
        places: &mut Vec<(u64, u64)>,
    ) {
        let mut last = self
            .counted
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for ordinal in ordinals {
            let origin = self.origin(self.token_with(ordinal).unwrap_or(0));
            let position = self.position_of(origin, *last);
            *last = Some((origin, position));
            places.push((position.line, position.column));
        }
    }
}
