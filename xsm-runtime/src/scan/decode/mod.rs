//! Admits input to the window as UTF-8 with only legal characters and normalized line ends.
//!
//! Bytes that are already UTF-8 are checked where they land. Others wait in a queue. While an XML
//! declaration may come, the queue is decoded only up to the next `?>`, so that the declared
//! encoding and version apply from the byte after it. One that repeats the last cannot change it.

mod clean;
mod encoding;
mod transcode;
mod version_1_1;

use std::io;

use smol_str::SmolStr;

use self::clean::Progress;
use self::encoding::Encoding;
pub(super) use self::encoding::Opener;
use super::names::malformed;
use super::repair::Repair;
use super::rules::Rules;
use super::scanner::Tier;
use super::window::{WINDOW, Window};
use crate::{Error, Result};

/// Whether input can be read in the encoding of this name.
#[must_use]
pub fn is_encoding(label: &str) -> bool {
    Encoding::from_label(label).is_ok()
}

/// The longest character, which is as much as can be left over from one chunk.
const LONGEST_CHARACTER: usize = 4;

/// The bytes after a fault in UTF-8 that tell damage from another encoding.
const SAMPLE_BYTES: usize = 1024;

/// What fixed the encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// The first bytes have not come yet.
    Pending,
    /// Nothing, so a declaration decides.
    None,
    /// A byte order mark or the zeros of UTF-16, which a declaration must agree with.
    Bytes,
    /// The user, whatever a declaration says.
    Option,
}

pub(super) struct Decoder {
    pub tier: Tier,
    encoding: Encoding,
    evidence: Evidence,
    chosen: Option<SmolStr>,
    pub queue: Vec<u8>,
    /// How much of the queue has been decoded.
    taken: usize,
    /// The last XML declaration, if documents may repeat it.
    pub declaration: String,
    /// Whether the last character was a CR, so that a LF now is part of the same line end.
    after_return: bool,
    /// Whether its UTF-8 has had more than ASCII.
    pub has_wide_characters: bool,
    has_ended: bool,
    is_drained: bool,
    /// What is wrong just after the window's text.
    fault: Option<Error>,
}

impl Decoder {
    pub fn new(chosen: Option<SmolStr>, tier: Tier) -> Self {
        Self {
            tier,
            encoding: Encoding::Utf8,
            evidence: Evidence::Pending,
            chosen,
            queue: Vec::new(),
            taken: 0,
            declaration: String::new(),
            after_return: false,
            has_wide_characters: false,
            has_ended: false,
            is_drained: false,
            fault: None,
        }
    }

    /// Whether nothing that it has been given bears on the next byte.
    pub fn is_idle(&self) -> bool {
        self.is_transparent() && self.taken == self.queue.len() && !self.after_return
    }

    /// How `<` is written.
    pub fn opener(&self) -> Opener {
        self.encoding.opener()
    }

    pub fn encoding_name(&self) -> &'static str {
        match self.encoding {
            Encoding::Utf16 {
                is_big_endian: true,
            } => "UTF-16BE",
            Encoding::Utf16 { .. } => "UTF-16LE",
            _ => self.encoding.name(),
        }
    }

    pub fn reads_utf16(&self) -> bool {
        matches!(self.encoding, Encoding::Utf16 { .. })
    }

    pub fn reads_utf8(&self) -> bool {
        matches!(self.encoding, Encoding::Utf8)
    }

    /// The bytes that a text has in the input, if the encoding extends ASCII and has its characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        self.encoding.encode(text)
    }

    /// Whether two idle decoders make the same of the same bytes.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.encoding.name() == other.encoding.name()
            && (self.evidence, &self.declaration) == (other.evidence, &other.declaration)
    }

    /// A copy of an idle decoder.
    pub fn fork(&self) -> Option<Self> {
        Some(Self {
            encoding: Encoding::from_label(self.encoding.name()).ok()?,
            evidence: self.evidence,
            declaration: self.declaration.clone(),
            ..Self::new(self.chosen.clone(), self.tier)
        })
    }

    pub fn queue(&mut self, bytes: &[u8]) {
        if 2 * self.taken >= self.queue.len() {
            self.queue.drain(..std::mem::take(&mut self.taken));
        }
        self.queue.extend_from_slice(bytes);
    }

    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// Whether the window holds the last of the input.
    pub fn is_drained(&self) -> bool {
        self.is_drained && self.fault.is_none()
    }

    /// Whether new bytes may skip the queue.
    pub fn is_transparent(&self) -> bool {
        self.evidence != Evidence::Pending
            && self.encoding.extends_ascii()
            && self.queue.len() - self.taken < LONGEST_CHARACTER
            && self.fault.is_none()
            && !self.has_ended
    }

    /// Lets `fill` write up to `length` bytes straight into the window. What they do not decode to
    /// in place goes to the queue.
    pub fn fill(
        &mut self,
        window: &mut Window,
        length: usize,
        rules: &mut Rules,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let left_over = &self.queue[self.taken..];
        let room = window.room(left_over.len() + length);
        let (before, after) = room.split_at_mut(left_over.len());
        before.copy_from_slice(left_over);
        let count = fill(after)?.min(length);
        let arrived = &room[..left_over.len() + count];
        let unchanged = if !self.has_wide_characters && clean::is_ascii(arrived, self.tier) {
            arrived.len()
        } else {
            let unchanged = self.encoding.unchanged_prefix(arrived);
            self.note_width(&arrived[..unchanged]);
            unchanged
        };
        self.taken = self.queue.len();
        self.queue(&arrived[unchanged..]);
        self.admit(window, unchanged, rules);
        Ok(count)
    }

    /// Decodes some of the queue, and says whether that changed anything. An error lies at the end
    /// of the window's text.
    pub fn refill(
        &mut self,
        window: &mut Window,
        expects_declaration: bool,
        rules: &mut Rules,
    ) -> Result<bool> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        if self.is_drained || (self.evidence == Evidence::Pending && !self.sniff()?) {
            return Ok(false);
        }
        let waiting = &self.queue[self.taken..];
        let bytes = &waiting[..waiting.len().min(WINDOW)];
        let cut =
            expects_declaration.then(|| self.declaration_end(window, bytes, rules.options.lenient));
        let (start, end) = (
            self.taken,
            self.taken + cut.flatten().unwrap_or(bytes.len()),
        );
        self.is_drained = self.has_ended && end == self.queue.len();
        let first = window.end;
        while self.transcode(window, end, rules) && self.fault.is_none() {
            if !rules.options.repairs_bytes {
                self.fault = self.bad_bytes();
                break;
            }
            rules.repairs.count(Repair::BadBytes);
            rules.repairs.locate(|| window.place(window.end));
            self.taken += self.encoding.bad_length(&self.queue[self.taken..end]);
            let replacement = "\u{FFFD}".as_bytes();
            window.room(replacement.len()).copy_from_slice(replacement);
            self.admit(window, replacement.len(), rules);
        }
        Ok(self.taken > start || window.end > first || self.fault.is_some() || self.is_drained)
    }

    /// Admits the queue up to `end`, and says whether it stopped at bytes that are no character.
    fn transcode(&mut self, window: &mut Window, end: usize, rules: &mut Rules) -> bool {
        let bytes = &self.queue[self.taken..end];
        let room = window.room(self.encoding.room_for(bytes.len()));
        let done = (self.encoding).transcode(bytes, self.is_drained, room, self.tier.level());
        self.note_width(&room[..done.written]);
        self.taken += done.read;
        self.admit(window, done.written, rules);
        done.is_bad
    }

    fn note_width(&mut self, text: &[u8]) {
        self.has_wide_characters = self.has_wide_characters || !clean::is_ascii(text, self.tier);
    }

    /// The error for the next bytes. In UTF-8 it waits for a sample of what follows, so that its
    /// advice does not depend on how the input was cut.
    #[cold]
    fn bad_bytes(&self) -> Option<Error> {
        let rest = &self.queue[self.taken..];
        if self.reads_utf8() && rest.len() < SAMPLE_BYTES && !self.has_ended {
            return None;
        }
        let (mut good, mut bad) = (usize::from(self.has_wide_characters), 0);
        for chunk in rest[..rest.len().min(SAMPLE_BYTES)].utf8_chunks() {
            good += chunk.valid().chars().filter(|it| !it.is_ascii()).count();
            bad += usize::from(!chunk.invalid().is_empty());
        }
        Some((self.encoding).bad_bytes(rest, self.reads_utf8() && good >= bad))
    }

    /// Just past the first `?>` in `bytes` that may end a new declaration. Its `?` may be in the
    /// window already.
    fn declaration_end(&self, window: &Window, bytes: &[u8], is_lenient: bool) -> Option<usize> {
        let last = self.declaration.as_bytes();
        let is_new = |&end: &usize| last.is_empty() || !bytes[..end].ends_with(last);
        if let Encoding::Utf16 { is_big_endian } = self.encoding {
            let closer = if is_big_endian { [0, b'>'] } else { [b'>', 0] };
            return Some(2 + 2 * bytes.as_chunks().0.iter().position(|it| *it == closer)?);
        }
        if is_lenient {
            // Dropping an illegal character can bring `?` and `>` together.
            let may_end =
                |&at: &usize| matches!(bytes[..at], [] | [.., b'?' | 0..b' ' | 0xBE | 0xBF]);
            let ends = memchr::memchr_iter(b'>', bytes).filter(may_end);
            return ends.map(|at| at + 1).find(is_new);
        }
        if window.text().ends_with('?') && bytes.starts_with(b">") {
            return Some(1);
        }
        let ends = memchr::memchr_iter(b'?', bytes).filter(|at| bytes.get(at + 1) == Some(&b'>'));
        ends.map(|at| at + 2).find(is_new)
    }

    /// Cleans `length` bytes of UTF-8 that follow the window's text, and adds them to it.
    fn admit(&mut self, window: &mut Window, length: usize, rules: &mut Rules) {
        if length == 0 {
            return;
        }
        let (mut end, mut restricted) = (window.end + length, Vec::new());
        if rules.is_version_1_1 {
            end = version_1_1::as_1_0(&mut window.bytes[..end], window.end, &mut restricted);
        }
        let ends_line_again = self.after_return && window.bytes[window.end] == b'\n';
        self.after_return = window.bytes[end - 1] == b'\r';
        let mut progress = Progress {
            read: window.end + usize::from(ends_line_again),
            write: window.end,
            lines: window.lines,
        };
        while let Some(code) = clean::clean(&mut window.bytes[..end], &mut progress, self.tier) {
            let stood_for = restricted.binary_search_by_key(&(progress.read - 1), |it| it.0);
            let code = stood_for.map_or(code, |index| restricted[index].1.into());
            if let Err(error) = rules.repair(Repair::IllegalCharacter, format_args!("U+{code:04X}"))
            {
                self.fault = Some(error);
                break;
            }
            rules.repairs.locate(|| window.place(progress.write));
        }
        (window.end, window.lines) = (progress.write, progress.lines);
    }

    /// Reads the first bytes for their encoding, unless too few have come.
    fn sniff(&mut self) -> Result<bool> {
        let utf_16 = |is_big_endian| Some(Encoding::Utf16 { is_big_endian });
        let (found, mark) = match self.queue[..] {
            [b'<', 1..0x80, ..] => (None, 0),
            _ if self.queue.len() < LONGEST_CHARACTER && !self.has_ended => return Ok(false),
            [0x1F, 0x8B, ..]
            | [b'P', b'K', 3, 4, ..]
            | [0x28, 0xB5, 0x2F, 0xFD, ..]
            | [0xFD, b'7', b'z', b'X', ..] => {
                return Err(malformed(
                    "the input is compressed (gzip, zip, zstd or xz); unpack it first",
                ));
            }
            [0xFF, 0xFE, 0, 0, ..]
            | [0, 0, 0xFE, 0xFF, ..]
            | [b'<', 0, 0, 0, ..]
            | [0, 0, 0, b'<', ..] => {
                return Err(malformed(
                    "the encoding UTF-32 is not supported; convert the input to UTF-8",
                ));
            }
            [0xEF, 0xBB, 0xBF, ..] => (Some(Encoding::Utf8), 3),
            [0xFF, 0xFE, ..] => (utf_16(false), 2),
            [0xFE, 0xFF, ..] => (utf_16(true), 2),
            [1..0x80, 0, 1..0x80, 0, ..] | [b'<', 0, ..] => (utf_16(false), 0),
            [0, 1..0x80, 0, 1..0x80, ..] | [0, b'<', ..] => (utf_16(true), 0),
            _ => (None, 0),
        };
        let chosen = self
            .chosen
            .as_deref()
            .map(Encoding::from_label)
            .transpose()?;
        self.taken = mark;
        (self.encoding, self.evidence) = match (chosen, found) {
            // Among many files, one may have been saved again with a mark.
            (Some(_), Some(found)) => (found, Evidence::Option),
            (Some(chosen), None) => (chosen, Evidence::Option),
            (None, Some(found)) => (found, Evidence::Bytes),
            (None, None) => (Encoding::Utf8, Evidence::None),
        };
        Ok(true)
    }

    /// Notes a byte order mark before a later document.
    pub fn note_mark(&mut self) {
        if self.evidence == Evidence::None {
            self.evidence = Evidence::Bytes;
        }
    }

    /// The encoding, if it is not UTF-8 and only a declaration says so.
    pub fn declared(&self) -> Option<&'static str> {
        (self.evidence == Evidence::None && !self.reads_utf8()).then(|| self.encoding.name())
    }

    /// Takes the encoding that an XML declaration names, if it names one.
    pub fn declare(&mut self, label: Option<&str>) -> Result<()> {
        let declared = match (self.evidence, label) {
            (Evidence::Option, _) | (Evidence::Bytes, None) => return Ok(()),
            (_, label) => label.map_or(Ok(Encoding::Utf8), Encoding::from_label)?,
        };
        if declared.name() == self.encoding.name() {
            return Ok(());
        }
        if self.evidence == Evidence::Bytes || matches!(declared, Encoding::Utf16 { .. }) {
            let (said, found) = (declared.name(), self.encoding.name());
            return Err(malformed(format!(
                "the declaration says {said}, but the bytes look like {found}; override it with --encoding {found}"
            )));
        }
        self.encoding = declared;
        Ok(())
    }
}
