//! Gathers all the text of a table's open records, for `string()`.

use xsm_runtime::scan::Tape;

/// Each level repeats the text inside it, so deeper records get none.
const MOST_DEPTH: usize = 32;

#[derive(Default)]
pub struct WholeText {
    text: String,
    /// Where each open record's text starts.
    starts: Vec<usize>,
    /// The first token of the tape that has not been gathered.
    from: usize,
}

impl WholeText {
    /// Takes the text before a token.
    pub fn gather(&mut self, tape: &Tape, until: usize) {
        let from = std::mem::replace(&mut self.from, until);
        match self.starts.is_empty() {
            true => self.text.clear(),
            false => tape.append_texts(from..until, &mut self.text),
        }
    }

    pub fn open(&mut self, tape: &Tape, at: usize) {
        self.gather(tape, at);
        self.starts.push(self.text.len());
    }

    pub fn close(&mut self, tape: &Tape, at: usize) -> Option<&str> {
        self.gather(tape, at);
        let start = self.starts.pop()?;
        (self.starts.len() < MOST_DEPTH).then(|| &self.text[start..])
    }

    pub fn end_window(&mut self, tape: &Tape) {
        self.gather(tape, tape.pause());
        self.from = 0;
    }

    pub fn held_bytes(&self) -> usize {
        self.text.len()
    }
}
