//! Questions about one node's string value that are answered as it passes, without a copy.

use memchr::memmem::Finder;

use super::gather::several;
use crate::Result;
use crate::scan::{Kind, Tape};

/// `fn:string-length` of an input node.
pub type Measure = Inspection<Length>;

/// `fn:contains` of an input node and a constant.
pub type Search = Inspection<Needle>;

/// Takes a string in pieces.
pub trait Inspector {
    /// Takes the next piece.
    fn piece(&mut self, text: &str);

    /// Takes a Text token whose bytes are not its value. `room` is for unescaping it.
    #[inline]
    fn escaped(&mut self, tape: &Tape, at: usize, room: &mut String) {
        room.clear();
        tape.append_text(at, room);
        self.piece(room);
    }

    /// Starts again.
    fn reset(&mut self);
}

/// Shows an inspector the string value of at most one node. Its calls are those of [`Gather`](super::Gather).
#[derive(Clone, Default)]
pub struct Inspection<I> {
    inspector: I,
    nodes: usize,
    /// The first token not yet read, while the only node is open.
    from: Option<usize>,
    unescaped: String,
}

impl<I: Inspector> Inspection<I> {
    /// Starts the node that begins at this token.
    #[inline]
    pub fn begin(&mut self, tape: &Tape, at: usize) {
        match tape.kind(at) {
            Kind::Comment | Kind::Instruction => self.push(tape, at, &tape.text(at)),
            _ => {
                self.nodes += 1;
                self.from = (self.nodes == 1).then_some(at);
            }
        }
    }

    /// Reads what this window has of the node.
    #[inline]
    pub fn pause(&mut self, tape: &Tape, at: usize) {
        if let Some(from) = self.from {
            self.read(tape, from, at);
            self.from = Some(0);
        }
    }

    /// Ends the node at its last token.
    #[inline]
    pub fn end(&mut self, tape: &Tape, at: usize) {
        if let Some(from) = self.from.take() {
            self.read(tape, from, at + 1);
        }
    }

    /// Takes a whole value, such as an attribute's.
    #[inline]
    pub fn push(&mut self, _: &Tape, _: usize, value: &str) {
        self.nodes += 1;
        self.inspector.piece(value);
    }

    #[inline]
    fn read(&mut self, tape: &Tape, from: usize, until: usize) {
        for at in (from..until).filter(|&at| tape.kind(at) == Kind::Text) {
            if tape.is_plain_text(at) {
                self.inspector.piece(&tape.text(at));
            } else {
                self.inspector.escaped(tape, at, &mut self.unescaped);
            }
        }
    }

    /// Forgets everything, also in the middle of a node.
    #[inline]
    pub fn reset(&mut self) {
        self.inspector.reset();
        self.nodes = 0;
        self.from = None;
    }

    /// About how much memory is held, in constant time.
    #[inline]
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        self.unescaped.len()
    }

    #[inline]
    fn of_one(&self) -> Result<&I> {
        if self.nodes > 1 {
            Err(several(self.nodes))
        } else {
            Ok(&self.inspector)
        }
    }
}

/// Counts characters.
#[derive(Clone, Default)]
pub struct Length(i64);

impl Inspector for Length {
    #[inline]
    fn piece(&mut self, text: &str) {
        self.0 += text.chars().count() as i64;
    }

    #[inline]
    fn escaped(&mut self, tape: &Tape, at: usize, _: &mut String) {
        self.0 += tape.text_length(at) as i64;
    }

    #[inline]
    fn reset(&mut self) {
        self.0 = 0;
    }
}

impl Measure {
    /// A measure of no node.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of characters, or `XPTY0004` if there were several nodes.
    #[inline]
    pub fn length(&self) -> Result<i64> {
        Ok(self.of_one()?.0)
    }
}

/// Looks for a string, across the ends of pieces too.
#[derive(Clone)]
pub struct Needle {
    finder: Box<Finder<'static>>,
    /// The last bytes seen, fewer than the needle has.
    tail: Vec<u8>,
    is_found: bool,
}

impl Inspector for Needle {
    #[inline]
    fn piece(&mut self, text: &str) {
        if self.is_found {
            return;
        }
        let (text, overlap) = (text.as_bytes(), self.finder.needle().len() - 1);
        if !self.tail.is_empty() || text.len() < overlap {
            self.tail
                .extend_from_slice(&text[..overlap.min(text.len())]);
            self.is_found = self.finder.find(&self.tail).is_some();
        }
        if let Some(start) = text.len().checked_sub(overlap) {
            self.is_found |= self.finder.find(text).is_some();
            self.tail.clear();
            self.tail.extend_from_slice(&text[start..]);
        } else {
            self.tail.drain(..self.tail.len().saturating_sub(overlap));
        }
    }

    #[inline]
    fn reset(&mut self) {
        self.tail.clear();
        self.is_found = self.finder.needle().is_empty();
    }
}

impl Search {
    /// A search for `needle` in no node.
    #[must_use]
    pub fn new(needle: &str) -> Self {
        Self {
            inspector: Needle {
                finder: Box::new(Finder::new(needle).into_owned()),
                tail: Vec::new(),
                is_found: needle.is_empty(),
            },
            nodes: 0,
            from: None,
            unescaped: String::new(),
        }
    }

    /// Whether the needle occurs, or `XPTY0004` if there were several nodes.
    #[inline]
    pub fn found(&self) -> Result<bool> {
        Ok(self.of_one()?.is_found)
    }
}
