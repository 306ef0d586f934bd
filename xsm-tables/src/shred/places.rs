//! Counts where each element stands in its parent, for `position()` and `offset()`.

use xsm_runtime::scan::{Kind, Tape};

/// What an open element, or the document, has held so far.
#[derive(Clone, Copy, Default)]
struct Held {
    children: i64,
    /// Of the text between its children.
    characters: i64,
}

#[derive(Clone, Default)]
pub struct Places {
    /// Whether any column needs an offset, for which characters are counted.
    counts_text: bool,
    /// By depth.
    open: Vec<Held>,
    /// The next token of the tape.
    next: usize,
    /// In a fork, how many of them were open at its start. It counts in the last from zero.
    inherited: usize,
    /// Whether an offset was wanted that a fork cannot know.
    has_failed: bool,
}

impl Places {
    pub fn new(counts_text: bool) -> Self {
        Self {
            counts_text,
            ..Self::default()
        }
    }

    /// Forgets where it was in the last source.
    pub fn begin(&mut self) {
        *self = Self::new(self.counts_text);
    }

    /// Which child of its parent an element is, from 1. If a fork knows only how many came before
    /// it in its piece, the number is negative.
    #[inline]
    pub fn position(&mut self, tape: &Tape, at: usize) -> i64 {
        let position = self.parent(tape, at).children;
        match tape.depth(at) as usize == self.inherited {
            true => -position,
            false => position,
        }
    }

    /// How many characters of its parent's own text come before an element.
    pub fn offset(&mut self, tape: &Tape, at: usize) -> i64 {
        self.has_failed |= tape.depth(at) as usize == self.inherited;
        self.parent(tape, at).characters
    }

    #[inline]
    fn parent(&mut self, tape: &Tape, at: usize) -> Held {
        self.read(tape, at + 1);
        self.open[tape.depth(at) as usize - 1]
    }

    #[inline]
    fn read(&mut self, tape: &Tape, until: usize) {
        for at in self.next..until {
            match (tape.kind(at), self.open.last_mut()) {
                (Kind::Open | Kind::DocumentStart, parent) => {
                    parent.into_iter().for_each(|it| it.children += 1);
                    self.open.push(Held::default());
                }
                (Kind::Close | Kind::DocumentEnd, _) => _ = self.open.pop(),
                (Kind::Text, Some(parent)) if self.counts_text => {
                    parent.characters += tape.text_length(at) as i64;
                }
                _ => {}
            }
        }
        self.next = self.next.max(until);
    }

    pub fn end_window(&mut self, tape: &Tape) {
        self.read(tape, tape.pause());
        self.next = 0;
    }

    /// One for a later piece of the input.
    pub fn fork(&self) -> Self {
        Self {
            open: vec![Held::default(); self.open.len()],
            inherited: self.open.len(),
            ..Self::new(self.counts_text)
        }
    }

    pub fn is_exact(&self) -> bool {
        !self.has_failed
    }

    /// Counts a fork's piece, and gives how many children came before it.
    pub fn absorb(&mut self, fork: &mut Self) -> i64 {
        let Some((own, later)) = self.open.last_mut().zip(fork.open.last_mut()) else {
            return 0;
        };
        let (earlier, later) = (own.children, std::mem::take(later));
        own.children += later.children;
        own.characters += later.characters;
        earlier
    }
}
