//! The bytes of an input on their way to the output, and where its tokens are among them.
//!
//! A token is found by how many `<` come before it, and its end by reading on from there. That needs no
//! decoding, since no other character has the byte of a delimiter in it. UTF-16 is held as UTF-8.

use std::io::{self, Write};
use std::ops::Range;

use encoding_rs::{Decoder, Encoding, UTF_16BE, UTF_16LE};
use memchr::{memchr_iter, memmem};
use xsm_runtime::scan::{Kind, Tape};
use xsm_runtime::{Error, ErrorKind, Result};

/// The parts of a start tag.
pub struct Tag {
    pub name: Range<usize>,
    /// Without the declarations of namespaces.
    pub attributes: Vec<Attribute>,
    /// The names of those.
    pub declarations: Vec<Range<usize>>,
    /// After its last attribute or declaration.
    pub tail: usize,
    pub is_empty: bool,
    pub end: usize,
}

pub struct Attribute {
    /// Where the blanks before it start.
    pub start: usize,
    pub name: Range<usize>,
    /// Between its quotes.
    pub value: Range<usize>,
}

#[derive(Default)]
pub struct Bytes {
    input: Vec<u8>,
    /// How much of the input has been copied or dropped.
    pub passed: usize,
    /// Whether what is passed is dropped.
    pub drops: bool,
    /// An offset in the input, and how many `<` lie before it.
    found: (usize, u64),
    /// The same in the window of the current tape.
    counted: (usize, u64),
    output: Vec<u8>,
    /// The `]` at the end of the output, if a `>` after them would not have followed them in the input.
    brackets: Option<usize>,
    /// Those at the end of what has been written out.
    written_brackets: usize,
    pub encoding: &'static str,
    utf_16: Option<Decoder>,
    /// Whether the first line ends in CR LF, once one has ended.
    pub has_returns: Option<bool>,
}

impl Bytes {
    pub fn add(&mut self, bytes: &[u8]) {
        let Some(decoder) = &mut self.utf_16 else {
            return self.input.extend_from_slice(bytes);
        };
        let mut text = String::with_capacity(2 * bytes.len() + 8);
        _ = decoder.decode_to_string(bytes, &mut text, false);
        self.input.extend_from_slice(text.as_bytes());
    }

    pub fn held_bytes(&self) -> usize {
        self.input.len() + self.output.len()
    }

    /// Takes the encoding that the scanner has found. Until the first tag it may not know it.
    pub fn read_as(&mut self, encoding: &'static str, is_settled: bool) -> Result<()> {
        match (
            std::mem::replace(&mut self.encoding, encoding),
            Encoding::for_label(encoding.as_bytes()),
        ) {
            (known, _) if known == encoding => {}

            _ if is_settled => return Err(uneditable("an input that changes its encoding")),
            (_, Some(wide)) if wide == UTF_16LE || wide == UTF_16BE => {
                self.utf_16 = Some(wide.new_decoder_without_bom_handling());
                let input = std::mem::take(&mut self.input);
                self.add(&input);
            }
            _ => {}
        }
        Ok(())
    }

    /// Starts on a tape, and forgets the input that has been passed, so that earlier offsets no longer hold.
    pub fn start(&mut self, tape: &Tape) {
        if self.has_returns.is_none() {
            self.has_returns =
                memchr::memchr(b'\n', &self.input).map(|at| self.input[..at].ends_with(b"\r"));
        }
        self.counted = (0, tape.earlier_openers());
        if self.found.0 < self.passed {
            self.found = (
                self.passed,
                self.found.1 + openers(&self.input[self.found.0..self.passed]),
            );
        }
        // A long wait for results must not move the rest again for each tape.
        if 2 * self.passed >= self.input.len() {
            self.input.drain(..self.passed);
            (self.found.0, self.passed) = (self.found.0 - self.passed, 0);
        }
    }

    /// The first `<` from the start of a token on, or else the end of the input so far. Tokens must be
    /// asked for in order.
    pub fn start_of(&mut self, tape: &Tape, at: usize) -> usize {
        let text = tape.text_before(at);
        let between = text.get(self.counted.0..).unwrap_or_default();
        self.counted = (
            self.counted.0 + between.len(),
            self.counted.1 + openers(between),
        );
        let (rest, wanted) = (
            &self.input[self.found.0..],
            self.counted.1.saturating_sub(self.found.1),
        );
        // Unless line ends or characters have other lengths, it is as far on as in the text.
        let is_as_far =
            rest.get(between.len()) == Some(&b'<') && openers(&rest[..between.len()]) == wanted;
        let distance = if is_as_far {
            Some(between.len())
        } else {
            memchr_iter(b'<', rest).nth(wanted as usize)
        };
        self.found = (
            self.found.0 + distance.unwrap_or(rest.len()),
            self.found.1 + wanted,
        );
        self.found.0
    }

    /// The end of the tag, comment or instruction that starts at an offset.
    pub fn end_of(&self, kind: Kind, start: usize) -> usize {
        let (skipped, closer) = match kind {
            Kind::Open => return self.tag(start).end,
            Kind::Comment => (4, &b"-->"[..]),
            Kind::Instruction => (2, &b"?>"[..]),
            _ => return self.past(start, |byte| byte != b'>') + 1,
        };
        let rest = self.input.get(start + skipped..).unwrap_or_default();
        start + skipped + memmem::find(rest, closer).map_or(rest.len(), |at| at + closer.len())
    }

    /// The first offset from this one on whose byte is not such.
    pub fn past(&self, from: usize, is_such: impl Fn(u8) -> bool) -> usize {
        from + self
            .input
            .iter()
            .skip(from)
            .take_while(|byte| is_such(**byte))
            .count()
    }

    pub fn name_at(&self, start: usize) -> Range<usize> {
        start..self.past(start, |byte| {
            !matches!(byte, 0..=b' ' | b'=' | b'/' | b'>' | b'?')
        })
    }

    pub fn tag(&self, start: usize) -> Tag {
        let (name, mut attributes, mut declarations) =
            (self.name_at(start + 1), Vec::new(), Vec::new());
        let mut tail = name.end;
        loop {
            let next = self.past(tail, |byte| byte <= b' ');
            if let last @ (None | Some(b'/' | b'>')) = self.input.get(next) {
                let is_empty = last == Some(&b'/');
                return Tag {
                    name,
                    attributes,
                    declarations,
                    tail,
                    is_empty,
                    end: next + 1 + usize::from(is_empty),
                };
            }
            let (name, quote) = (
                self.name_at(next),
                self.past(next, |byte| !matches!(byte, b'"' | b'\'')),
            );
            let value =
                quote + 1..self.past(quote + 1, |byte| Some(&byte) != self.input.get(quote));
            let (start, written) = (
                std::mem::replace(&mut tail, value.end + 1),
                self.get(name.clone()),
            );
            if written != b"xmlns" && !written.starts_with(b"xmlns:") {
                attributes.push(Attribute { start, name, value });
            } else {
                declarations.push(name);
            }
        }
    }

    pub fn get(&self, range: Range<usize>) -> &[u8] {
        self.input.get(range).unwrap_or_default()
    }

    /// Copies the input up to an offset, unless it [drops](Self::drops) it.
    pub fn pass_to(&mut self, end: usize) {
        let end = end.clamp(self.passed, self.input.len());
        let mut bytes = &self.input[std::mem::replace(&mut self.passed, end)..end];
        if self.drops {
            return self.note_splice();
        }
        while let (Some(brackets), [first, rest @ ..]) = (self.brackets, bytes) {
            let makes_closer = *first == b'>' && brackets >= 2;
            self.output
                .extend_from_slice(if makes_closer { b"&gt;" } else { &bytes[..1] });
            (self.brackets, bytes) = ((*first == b']').then_some(brackets + 1), rest);
        }
        self.output.extend_from_slice(bytes);
    }

    /// Copies the input up to a range, and puts these bytes in place of that.
    pub fn replace(&mut self, range: Range<usize>, bytes: &[u8]) {
        self.pass_to(range.start);
        self.passed = range.end.clamp(self.passed, self.input.len());
        self.output.extend_from_slice(bytes);
        self.note_splice();
    }

    fn note_splice(&mut self) {
        self.brackets = Some(self.last_brackets()).filter(|count| *count > 0);
    }

    fn last_brackets(&self) -> usize {
        let count = self
            .output
            .iter()
            .rev()
            .take(2)
            .take_while(|byte| **byte == b']')
            .count();
        count
            + if count == self.output.len() {
                self.written_brackets.min(2)
            } else {
                0
            }
    }

    pub fn write_ready(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.written_brackets = self.last_brackets();
        if let Some(decoder) = &self.utf_16 {
            let spell = if decoder.encoding() == UTF_16BE {
                u16::to_be_bytes
            } else {
                u16::to_le_bytes
            };
            self.output = String::from_utf8_lossy(&self.output)
                .encode_utf16()
                .flat_map(spell)
                .collect();
        }
        out.write_all(&self.output)?;
        self.output.clear();
        Ok(())
    }
}

fn openers(bytes: &[u8]) -> u64 {
    memchr_iter(b'<', bytes).count() as u64
}

pub fn uneditable(what: &str) -> Error {
    Error::new(
        ErrorKind::Input,
        format!("{what} cannot be edited; convert it to UTF-8"),
    )
}
