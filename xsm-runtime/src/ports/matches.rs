//! The output of a machine that only says where its paths match.

use super::Writer;

/// An element that a path selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    /// Its Open on the current tape.
    pub at: u32,
    /// The number of the path.
    pub path: u32,
}

impl Writer {
    /// Notes that a path selects the element that opens at this token.
    #[inline]
    pub fn report(&mut self, path: u32, at: usize) {
        let at = at as u32;
        self.matches.push(Match { at, path });
    }

    /// What has been reported, in document order. Its reader empties it after each window.
    pub fn matches(&mut self) -> &mut Vec<Match> {
        &mut self.matches
    }
}
