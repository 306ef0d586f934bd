//! Text that the kernel cannot take whole, CDATA sections, comments and processing instructions.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Reader;
use super::classes::starts_name;
use crate::scan::recorder::Span;
use crate::scan::token::{Kind, flag};
use crate::scan::{declaration, reference};
use crate::validate::Aside;

const CDATA: &str = "<![CDATA[";
const COMMENT: &str = "<!--";

static DASHES: LazyLock<Finder> = LazyLock::new(|| Finder::new("--"));
static INSTRUCTION_END: LazyLock<Finder> = LazyLock::new(|| Finder::new("?>"));

impl Reader<'_> {
    /// Reads up to the next `<`, and any markup there that is no start tag.
    #[inline]
    pub(super) fn content(&mut self) -> Option<()> {
        let (start, tag) = (self.at, self.tag());
        let was_in_text = self.recorder.state.in_text;
        if start < tag || (was_in_text && self.ends_text(tag)) {
            self.text_piece(tag)?;
        }
        match self.padded[tag + 1] {
            b'/' if start == tag && !was_in_text => self.end_tag(),
            b'!' if self.padded[tag..].starts_with(CDATA.as_bytes()) => self.cdata(),
            b'!' if self.padded[tag..].starts_with(COMMENT.as_bytes()) => self.comment(),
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

    /// Reads character data, and gives `Some` if that came to `tag`.
    #[inline]
    fn text_piece(&mut self, tag: usize) -> Option<()> {
        // The general tier sees whether `>` follows them.
        (self.recorder.state.brackets == 0 || self.at == tag).then_some(())?;
        let (text, from) = (self.text, self.recorder.tape.rewritten.len());
        // Text before `copied` has gone into the rewritten markup.
        let (mut copied, mut end, mut flags) = (self.at, self.at, 0);
        loop {
            let odd = self.index.odd.next(end, tag).min(tag);
            if self.index.rare.next(end, odd) < odd {
                flags = flag::ESCAPED;
            }
            end = odd;
            if end == tag || text.as_bytes()[end] != b'&' {
                break;
            } else if let Some((_, length)) = reference::read_builtin(&text[end..]) {
                (end, flags) = (end + length, flag::ESCAPED);
            } else if !self.recorder.is_full()
                && let Some(dtd) = &self.recorder.state.dtd
                && let Some((value, length)) = dtd.plain_entity(&text[end..tag])
                && self.rules.try_expand(value.len(), end)
            {
                let rewritten = &mut self.recorder.tape.rewritten;
                rewritten.extend([&text[copied..end], value]);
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
        let span = if copied == self.at {
            Span::in_window(self.at, tail.len())
        } else {
            self.recorder.tape.rewritten.push_str(tail);
            self.recorder.rewritten_since(from, self.at)
        };
        self.recorder.text(span, flags);
        self.at = copied + tail.len();
        (self.at == tag).then_some(())
    }

    #[inline]
    fn cdata(&mut self) -> Option<()> {
        let start = self.at + CDATA.len();
        let mut close = start;
        loop {
            close = self.index.odd.next(close + 1, self.text.len());
            if *self.text.as_bytes().get(close)? == b'>' {
                break;
            }
        }
        let value = &self.text[start..close - 2];
        self.rules.note(Aside::Cdata, &self.recorder.tape);
        let mut flags =
            memchr::memchr3(b'<', b'&', b'>', value.as_bytes()).map_or(0, |_| flag::LITERAL);
        if self.ends_text(close + 1) {
            flags |= flag::ENDS;
        }
        (self.recorder).piece(Span::in_window(start, value.len()), flags, value);
        self.move_to(close + 1);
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
