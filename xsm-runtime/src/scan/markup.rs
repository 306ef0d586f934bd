//! The markup of a range of tokens, put together from the window and what was rewritten.

use std::ops::Range;

use super::reference;
use super::tape::Tape;
use super::token::flag;

impl Tape {
    /// Gives the markup of these tokens, usually as one slice.
    ///
    /// It is well-formed UTF-8 that needs no DTD, and is the same however the input was cut into
    /// chunks. A CDATA section comes out as escaped text.
    #[inline]
    pub fn raw(&self, tokens: Range<usize>, mut each: impl FnMut(&[u8])) {
        let Range {
            start: mut from,
            end,
        } = tokens;
        let mut splices = &self.splices[self
            .splices
            .partition_point(|splice| splice.token as usize <= from)..];
        let mut patches = &self.patches[self
            .patches
            .partition_point(|patch| (patch.token as usize) < from)..];
        while from < end {
            let until = splices
                .first()
                .map_or(end, |splice| end.min(splice.token as usize));
            let first = &self.tokens[from];
            let mut start = first.start;
            while let Some((patch, later)) = patches.split_first()
                && (patch.token as usize) < until
            {
                each(self.bytes(start, patch.replaced.0));
                each(self.bytes(patch.markup.0, patch.markup.1));
                (start, patches) = (patch.replaced.1, later);
            }
            let markup = self.string(start, self.tokens[until - 1].end);
            if first.flags & flag::LITERAL != 0 {
                reference::escape_text(markup, &mut |part| each(part.as_bytes()));
            } else if !markup.is_empty() {
                each(markup.as_bytes());
            }
            from = until;
            splices = splices.get(1..).unwrap_or_default();
        }
    }
}
