//! What ties tokens to the bytes of the input, for a reader that keeps those bytes.
//!
//! Decoding changes lengths and line ends, but the nth `<` of the text is the nth of the bytes.

use super::token::REWRITTEN;
use super::{Kind, Tape};

impl Tape {
    /// How many `<` came before its window, after [`Scanner::count_openers`](super::Scanner::count_openers).
    #[must_use]
    pub fn earlier_openers(&self) -> u64 {
        self.earlier_openers
    }

    /// The decoded text of the window, up to where a token came from.
    #[must_use]
    pub fn text_before(&self, at: usize) -> &[u8] {
        &self.window[..self.origin(at)]
    }

    /// Whether a tag, comment or instruction stands in the input itself, and not in an entity.
    #[must_use]
    pub fn is_in_place(&self, at: usize) -> bool {
        self.tokens[at].start & REWRITTEN == 0 || self.window.get(self.origin(at)) == Some(&b'<')
    }

    /// Whether a token is the Close of an empty-element tag.
    #[must_use]
    pub fn closes_empty_tag(&self, at: usize) -> bool {
        let token = &self.tokens[at];
        token.kind == Kind::Close && token.start == token.end
    }

    /// The [namespaces in scope](Self::namespaces_in_scope) for the parent of a node.
    pub fn namespaces_around(&self, at: usize) -> impl Iterator<Item = (&str, &str)> {
        self.namespaces_from(self.outer_scope(at))
    }
}
