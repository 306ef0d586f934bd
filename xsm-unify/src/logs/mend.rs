//! Mends what servers write in SQL that XML would lose or refuse.

use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr2, memchr2_iter, memchr3, memmem};
use xsm::Options;

use super::{LogOptions, Sink, attribute};
use crate::Result;
use xsm_tables::decode::Decoded;

const CHUNK_BYTES: u64 = 64 << 10;
/// More than any reference or opening that is looked for.
const LOOK_AHEAD: usize = 16;

/// What is mended besides vertical tabs and form feeds, which become blanks.
#[derive(Clone, Copy, Default)]
pub struct Repairs {
    /// Keeps those in attributes, where they may end a `--` comment.
    pub line_breaks: bool,
    /// Reads what is not UTF-8, in a log that should be, as U+FFFD.
    pub stray_bytes: bool,
    /// Opens this wherever a record lies outside it.
    pub root: Option<Root>,
}

/// The root of a log, whose start a rotation leaves behind in the file before.
#[derive(Clone, Copy)]
pub struct Root {
    pub name: &'static str,
    pub record: &'static str,
}

impl Root {
    /// Whether such a log may start with this element.
    pub fn has(self, element: &str) -> bool {
        element == self.name || element == self.record
    }

    /// Blanks the end of a record that began in another file. Says whether there was one.
    pub fn drop_torn_record(self, head: &mut [u8]) -> bool {
        let Some(first) = memmem::find(head, format!("<{}", self.record).as_bytes()) else {
            return false;
        };
        let (before, end) = (
            head[..first].trim_ascii_end(),
            format!("</{}>", self.record),
        );
        let is_torn = !before.is_empty()
            && (end.as_bytes().ends_with(before)
                || before.ends_with(end.as_bytes())
                || before.ends_with(b"/>") && !before.contains(&b'<'));
        for byte in head[..first]
            .iter_mut()
            .filter(|byte| is_torn && **byte != b'\n')
        {
            *byte = b' ';
        }
        is_torn
    }
}

/// Gives `read` the mended log. `head` is a copy of its start.
pub fn read(
    head: &[u8],
    log: &mut dyn Read,
    options: &LogOptions,
    mut repairs: Repairs,
    sink: &mut Sink,
    read: impl FnOnce(&mut dyn Read, Options, &mut Sink) -> Result<()>,
) -> Result<()> {
    let is_wide = head.iter().take(4).any(|&byte| byte == 0);
    if is_wide && options.encoding.is_none() && Encoding::for_bom(head).is_some() {
        let mut log = Mender::new(Decoded::new(log, None)?, repairs);
        return read(&mut log, options.xml().encoding("utf-8"), sink);
    }
    let start = String::from_utf8_lossy(head);
    let declared = start
        .split_once('>')
        .and_then(|(tag, _)| attribute(tag.split_once("<?xml")?.1, "encoding"));
    let label = options.encoding.as_deref().or(declared);
    let encoding = label.map_or(Some(UTF_8), |label| Encoding::for_label(label.as_bytes()));
    if is_wide || !encoding.is_some_and(Encoding::is_ascii_compatible) {
        return read(log, options.xml(), sink);
    }
    repairs.stray_bytes &= options.encoding.is_none() && encoding == Some(UTF_8);
    let mut log = Mender::new(log, repairs);
    read(&mut log, options.xml(), sink)?;
    if log.replaced > 0 {
        sink.warn(format!(
            "bytes that are not UTF-8, and are read as U+FFFD: {}",
            log.replaced
        ));
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Place {
    Text,
    Tag,
    /// An attribute's value, with its quote.
    Value(u8),
    /// Markup that has no references, with its end.
    Verbatim(&'static [u8]),
}

struct Mender<R> {
    log: R,
    repairs: Repairs,
    /// The start of a character whose rest has not been read.
    partial: Vec<u8>,
    waiting: Vec<u8>,
    ready: Cursor<Vec<u8>>,
    is_finished: bool,
    place: Place,
    is_in_root: bool,
    /// Line breaks of this value. They follow it too, so that messages name the right line.
    line_breaks: usize,
    replaced: usize,
}

impl<R: Read> Mender<R> {
    fn new(log: R, repairs: Repairs) -> Self {
        Self {
            log,
            repairs,
            partial: Vec::new(),
            waiting: Vec::new(),
            ready: Cursor::default(),
            is_finished: false,
            place: Place::Text,
            is_in_root: false,
            line_breaks: 0,
            replaced: 0,
        }
    }

    fn fill(&mut self) -> io::Result<()> {
        let mut chunk = std::mem::take(&mut self.partial);
        chunk.reserve(CHUNK_BYTES as usize);
        self.is_finished = self
            .log
            .by_ref()
            .take(CHUNK_BYTES)
            .read_to_end(&mut chunk)?
            == 0;
        for at in Vec::from_iter(memchr2_iter(11, 12, &chunk)) {
            chunk[at] = b' ';
        }
        let mut rest = &chunk[..];
        while self.repairs.stray_bytes
            && !self.is_finished
            && let Err(error) = str::from_utf8(rest)
        {
            let (valid, stray) = rest.split_at(error.valid_up_to());
            let Some(length) = error.error_len() else {
                (rest, self.partial) = (valid, stray.to_vec());
                break;
            };
            self.waiting.extend_from_slice(valid);
            self.waiting.extend_from_slice("\u{fffd}".as_bytes());
            self.replaced += length;
            rest = &stray[length..];
        }
        self.waiting.extend_from_slice(rest);
        Ok(())
    }

    fn mend(&mut self) {
        let mut input = std::mem::take(&mut self.waiting);
        let held = if self.is_finished { 0 } else { LOOK_AHEAD };
        let end = input.len().saturating_sub(held);
        let (mut output, mut copied, mut at) = (Vec::with_capacity(input.len()), 0, 0);
        while at < end {
            let Some(found) = self.place.next_mark(&input[at..end]) else {
                at = end;
                break;
            };
            at += found;
            let (length, replacement) = self.step(&input[at..]);
            if let Some(replacement) = replacement {
                output.extend_from_slice(&input[copied..at]);
                output.extend(replacement);
                copied = at + length;
            }
            at += length;
        }
        output.extend_from_slice(&input[copied..at]);
        input.drain(..at);
        (self.waiting, self.ready) = (input, Cursor::new(output));
    }

    /// The root's start tag, if it must come before this one.
    fn missing_root(&mut self, tag: &[u8]) -> Option<Vec<u8>> {
        let root = self.repairs.root?;
        let is_end = matches!(tag, [b'/', name @ ..]
            if name.strip_prefix(root.name.as_bytes()).is_some_and(|rest| rest.starts_with(b">")));
        if self.is_in_root {
            self.is_in_root = !is_end && !tag.starts_with(b"?xml ");
            return None;
        }
        self.is_in_root = is_end || tag.first().is_some_and(u8::is_ascii_alphabetic);
        (is_end || tag.starts_with(root.record.as_bytes()))
            .then(|| format!("<{}>", root.name).into())
    }

    /// Passes the mark that starts `rest`. Gives its length, and what takes its place.
    fn step(&mut self, rest: &[u8]) -> (usize, Option<Vec<u8>>) {
        if let (Place::Text, [b'<', tag @ ..]) = (self.place, rest)
            && let Some(opening) = self.missing_root(tag)
        {
            return (0, Some(opening));
        }
        self.place = match (self.place, rest) {
            (Place::Verbatim(end), _) if rest.starts_with(end) => Place::Text,
            (Place::Verbatim(_), _) => self.place,
            (_, [b'&', ..]) => match blank_reference(rest) {
                Some(length) => return (length, Some(vec![b' '])),
                None => self.place,
            },
            (Place::Text, [_, b'!', b'[', ..]) => Place::Verbatim(b"]]>"),
            (Place::Text, [_, b'!', b'-', ..]) => Place::Verbatim(b"-->"),
            (Place::Text, [_, b'?', ..]) => Place::Verbatim(b"?>"),
            (Place::Text, [_, b'!' | b'/', ..]) | (Place::Tag, [b'>', ..]) => Place::Text,
            (Place::Text, _) => Place::Tag,
            (Place::Tag, _) => Place::Value(rest[0]),
            (Place::Value(_), [b'\r' | b'\n', ..]) if !self.repairs.line_breaks => self.place,
            (Place::Value(_), [b'\r' | b'\n', ..]) => {
                self.line_breaks += 1;
                let length = 1 + usize::from(rest.starts_with(b"\r\n"));
                return (length, Some(b"&#10;".to_vec()));
            }
            (Place::Value(quote), _) if self.line_breaks > 0 => {
                let mut end = vec![b'\n'; 1 + std::mem::take(&mut self.line_breaks)];
                (end[0], self.place) = (quote, Place::Tag);
                return (1, Some(end));
            }
            (Place::Value(_), _) => Place::Tag,
        };
        (1, None)
    }
}

impl Place {
    fn next_mark(self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Text => memchr2(b'<', b'&', text),
            Self::Tag => memchr3(b'>', b'"', b'\'', text),
            Self::Value(quote) => text
                .iter()
                .position(|&byte| byte == quote || matches!(byte, b'&' | b'\r' | b'\n')),
            Self::Verbatim(end) => memchr(end[0], text),
        }
    }
}

/// The length of the reference to a vertical tab or a form feed that starts `text`.
fn blank_reference(text: &[u8]) -> Option<usize> {
    let number = text[..text.len().min(LOOK_AHEAD)].strip_prefix(b"&#")?;
    let number = str::from_utf8(&number[..memchr(b';', number)?]).ok()?;
    let code = match number.strip_prefix('x') {
        Some(digits) => u8::from_str_radix(digits, 16),
        None => number.parse(),
    };
    matches!(code, Ok(11 | 12)).then_some(number.len() + "&#;".len())
}

impl<R: Read> Read for Mender<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 && !self.is_finished {
            self.fill()?;
            self.mend();
        }
        self.ready.read(buffer)
    }
}
