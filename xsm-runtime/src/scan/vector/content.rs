//! Text that the kernel cannot take whole, CDATA sections, comments and processing instructions.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use memchr::memmem::Finder;

use super::Reader;
use super::classes::starts_name;
use super::index::section_ends;
use crate::scan::recorder::Span;
use crate::scan::token::{Kind, flag};
use crate::scan::validate::Aside;
use crate::scan::{declaration, reference};

const CDATA: &str = "<![CDATA[";
const COMMENT: &str = "<!--";

static DASHES: LazyLock<Finder> = LazyLock::new(|| Finder::new("--"));
static INSTRUCTION_END: LazyLock<Finder> = LazyLock::new(|| Finder::new("?>"));

/// A piece of a text node.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub span: Span,
    pub flags: u8,
    /// Where in the window the next token starts.
    pub end: u32,
}

impl Reader<'_> {
    /// Reads up to the next `<`, and any markup there that is no start tag.
    #[inline]
    pub(super) fn content(&mut self, level: Level) -> Option<()> {
        let (start, tag) = (self.at, self.tag());
        let was_in_text = self.recorder.state.in_text;
        if start < tag || (was_in_text && self.ends_text(tag)) {
            // The general tier sees whether `>` follows them.
            (self.recorder.state.brackets == 0 || start == tag).then_some(())?;
            let piece = self.text_piece(start, tag);
            self.recorder.text(piece.span, piece.flags);
            self.at = piece.end as usize;
            (self.at == tag).then_some(())?;
        }
        match self.padded[tag + 1] {
            b'/' if start == tag && !was_in_text => self.end_tag(),
            b'!' if self.padded[tag..].starts_with(COMMENT.as_bytes()) => self.comment(),
            b'!' => self.cdata(level),
            b'?' => self.instruction(),
            // The kernel has its turn at a tag after text.
            next => {
                ((next == b'/' || starts_name(next)) && (start < tag || was_in_text)).then_some(())
            }
        }
    }

    /// Whether the markup at this offset is sure to end a text node.
    #[inline]
    fn ends_text(&self, tag: usize) -> bool {
        match self.text.as_bytes()[tag..] {
            [b'<', b'!', b'-', b'-', ..] => true,
            [b'<', next, ..] => next != b'!',
            _ => false,
        }
    }

    /// Reads as much of the character data from `start` to `tag` as needs no more than this tier.
    #[inline(never)]
    pub(super) fn text_piece(&mut self, start: usize, tag: usize) -> Piece {
        let (text, from) = (self.text, self.recorder.tape.rewritten.len());
        // Text before `copied` has gone into the rewritten markup.
        let (mut copied, mut end, mut flags) = (start, start, 0);
        while end < tag {
            let odd = self.index.odd.next_far(end, tag).min(tag);
            if odd > end && self.index.rare.next(end, odd) < odd {
                flags = flag::ESCAPED;
            }
            end = odd;
            if end == tag || text.as_bytes()[end] != b'&' {
                break;
            } else if self.padded[end + 1] == b'#'
                && let Some((_, length)) = reference::read_builtin(&text[end..])
            {
                (end, flags) = (end + length, flag::ESCAPED);
            } else if !self.recorder.is_full()
                && let Some(dtd) = self.dtd
                && let Some((value, length)) = dtd.plain_entity(&text[end..tag])
                && self.rules.try_expand(value.len(), end)
            {
                let rewritten = &mut self.recorder.tape.rewritten;
                if copied < end {
                    rewritten.push_str(&text[copied..end]);
                }
                rewritten.push_str(value);
                (copied, end) = (end + length, end + length);
            } else {
                break;
            }
        }
        let mut tail = &text[copied..end];
        if end == tag && self.ends_text(tag) {
            flags |= flag::ENDS;
        } else {
            // The general tier sees whether they begin `]]>`.
            tail = tail.trim_end_matches(']');
        }
        let span = if copied == start {
            Span::in_window(start, tail.len())
        } else {
            if !tail.is_empty() {
                self.recorder.tape.rewritten.push_str(tail);
            }
            self.recorder.rewritten_since(from, start)
        };
        let end = (copied + tail.len()) as u32;
        Piece { span, flags, end }
    }

    /// The CDATA section at `tag`, if that is one and all of it is there.
    #[inline(always)]
    pub(super) fn section<S: Simd>(&self, simd: S, tag: usize) -> Option<Piece> {
        (self.padded[tag..].starts_with(CDATA.as_bytes())).then_some(())?;
        let start = tag + CDATA.len();
        let (mut end, mut specials) = (start, 0);
        loop {
            (end < self.text.len()).then_some(())?;
            let ahead: &[u8; 66] = self.padded[end..].first_chunk()?;
            let block = u8x64::from_slice(simd, &ahead[..64]);
            let ends = section_ends(simd, ahead);
            let special = block.simd_eq(b'<') | block.simd_eq(b'&') | block.simd_eq(b'>');
            specials |= special.to_bitmask() & ends.wrapping_sub(1) & !ends;
            end += ends.trailing_zeros() as usize;
            if ends != 0 {
                break;
            }
        }
        let after = end + "]]>".len();
        let literal = if specials == 0 { 0 } else { flag::LITERAL };
        Some(Piece {
            span: Span::in_window(start, end - start),
            flags: literal | if self.ends_text(after) { flag::ENDS } else { 0 },
            end: after as u32,
        })
    }

    fn cdata(&mut self, level: Level) -> Option<()> {
        let Piece { span, flags, end } = dispatch!(level, simd => self.section(simd, self.at))?;
        self.rules.note(Aside::Cdata, &self.recorder.tape);
        let value = &self.text[span.start as usize..span.end as usize];
        self.recorder.piece(span, flags, value);
        self.move_to(end as usize);
        Some(())
    }

    fn comment(&mut self) -> Option<()> {
        let start = self.at + COMMENT.len();
        let dashes = start + DASHES.find(&self.text.as_bytes()[start..])?;
        (self.padded[dashes + 2] == b'>').then_some(())?;
        self.leaf(Kind::Comment, dashes + "-->".len(), 0);
        Some(())
    }

    fn instruction(&mut self) -> Option<()> {
        let start = self.at + "<?".len();
        let end = start + INSTRUCTION_END.find(&self.text.as_bytes()[start..])? + "?>".len();
        let target = declaration::check_instruction(&self.text[self.at..end]).ok()?;
        self.leaf(Kind::Instruction, end, target.len());
        Some(())
    }

    fn leaf(&mut self, kind: Kind, end: usize, name_length: usize) {
        let span = Span::in_window(self.at, end - self.at);
        self.recorder.push(kind, span, 0, name_length);
        self.move_to(end);
    }
}
