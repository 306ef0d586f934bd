//! Ends a tape early, so that a machine never reads past a token that is not valid.

use super::tape::Tape;
use super::token::{Kind, Token};

impl Tape {
    /// Puts the Pause at `at`.
    pub(super) fn cut(&mut self, at: usize) {
        let (token, origin) = (self.tokens[at], self.origin(at));
        let depth = match token.kind {
            Kind::Pause => return,
            Kind::Close => token.depth + 1,
            _ => token.depth.max(1),
        };
        self.pause_position = self.position.after(&self.window[..origin]);
        self.tokens.truncate(at);
        for earlier in &mut self.tokens {
            if matches!(earlier.kind, Kind::Open | Kind::DocumentStart) {
                earlier.close = earlier.close.min(at as u32);
            }
        }
        self.splices.retain(|splice| (splice.token as usize) < at);
        self.tokens.push(Token {
            start: origin as u32,
            end: origin as u32,
            depth: u32::MAX,
            // The depth that a node here would have.
            close: depth,
            name_length: 0,
            kind: Kind::Pause,
            flags: 0,
            ..token
        });
    }
}
