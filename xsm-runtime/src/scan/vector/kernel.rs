//! The loop that turns each listed `<` into tokens.
//!
//! It takes most of the time of a run. Bounds checks, and the registers that they hold, would
//! nearly double its instructions, so it works through pointers.

use std::hint::cold_path;

use fearless_simd::Simd;

use super::classes::{Classes, Head, LANES, starts_name};
use super::content::Piece;
use super::plain::Plain;
use super::{Memory, Reader};
use crate::scan::dtd::Dtd;
use crate::scan::token::{Kind, NO_NAMESPACE, Token, flag};

/// Text, then the Open and Close of an empty element.
const MOST_TOKENS_PER_TAG: usize = 3;

/// Why [`Kernel::run`] came back.
enum Halt {
    /// The next token is no start tag, and no end tag that the kernel may read.
    Other,
    /// The text before the next tag may have rare bytes.
    Rare,
    /// The next tag is not all plain. Its Open has been written up to where it is, and not yet
    /// counted. The spans hold this many.
    Unread(u32),
    /// The same, but it has been read to its end, and is the root's or one that the DTD may change.
    Unsettled(u32),
}

/// A token's `depth` and `parent`, which then take one register and one store.
#[derive(Clone, Copy)]
struct Place(u64);

impl Place {
    #[inline(always)]
    fn new(depth: u32, parent: u32) -> Self {
        Self(u64::from(depth) | u64::from(parent) << 32)
    }

    #[inline(always)]
    fn depth(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn parent(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Where reading has come to.
///
/// Its methods rely on these facts, which `run_kernel` establishes and they preserve:
/// - `next_tag` points into an ascending list of the offsets of `<` from `at` on. The last is the
///   end of the text, where `<<` halts reading. The padding follows it.
/// - `tokens` holds `count` tokens, and has room for those of every remaining tag. The spans hold
///   `attributes`, and have room for as many more as fit in the remaining text.
/// - While `depth` is over `least_depth`, `parent` is an Open whose whole name is in the text.
struct Kernel<'a, S: Simd> {
    classes: Classes<S>,
    plain: Plain<'a>,
    dtd: Option<&'a Dtd>,
    least_depth: u32,
    most_depth: u32,
    most_attributes: u32,
    default_binding: u32,
    next_tag: *const u32,
    tokens: *mut Token,
    count: usize,
    /// The end of the last token.
    at: u32,
    /// Those of a node at `at`.
    place: Place,
    attributes: u32,
}

impl<'a, S: Simd> Kernel<'a, S> {
    #[inline(always)]
    fn tag(&self) -> u32 {
        // SAFETY: the first fact.
        unsafe { *self.next_tag }
    }

    /// # Safety
    /// `offset` is at most the end of the text.
    #[inline(always)]
    unsafe fn head(&self, offset: u32) -> &'a Head {
        // SAFETY: as promised.
        unsafe { self.plain.head(offset as usize) }
    }

    /// The place for the next token.
    #[inline(always)]
    fn slot(&self) -> *mut Token {
        self.tokens.wrapping_add(self.count)
    }

    /// A token from `at` to `end`.
    #[inline(always)]
    fn node(&self, kind: Kind, end: u32, flags: u8) -> Token {
        Token {
            start: self.at,
            end,
            depth: self.place.depth(),
            parent: self.place.parent(),
            attributes: self.attributes,
            binding: NO_NAMESPACE,
            close: 0,
            name_length: 0,
            kind,
            flags,
        }
    }

    /// Adds the text before the next tag, if there is any.
    #[inline(always)]
    fn text(&mut self, tag: u32, flags: u8) {
        if tag != self.at {
            let text = self.node(Kind::Text, tag, flag::STARTS | flag::ENDS | flags);
            // SAFETY: the second fact. Moving `at` keeps a tag from having a second text.
            unsafe { self.slot().write(text) };
            self.count += 1;
            self.at = tag;
        }
    }

    /// Puts an Open in the slot as if its tag were `<name>`, and gives the end of that.
    #[inline(always)]
    fn write_open(&mut self, name_length: usize, binding: u32, flags: u8) -> u32 {
        let end = self.at + 2 + name_length as u32;
        let open = Token {
            binding,
            name_length: name_length as u16,
            ..self.node(Kind::Open, end, flags)
        };
        // SAFETY: the second fact.
        unsafe { self.slot().write(open) };
        end
    }

    /// Makes the Open in the slot, which ends at `end`, the innermost open element.
    ///
    /// # Safety
    /// The slot holds the Open of the next tag.
    #[inline(always)]
    unsafe fn descend(&mut self, end: u32) {
        self.place = Place::new(self.place.depth() + 1, self.count as u32);
        self.count += 1;
        self.at = end;
    }

    /// Adds the Close of the innermost open element.
    ///
    /// # Safety
    /// `depth` is over `least_depth`, and the next tag ends that element.
    #[inline(always)]
    unsafe fn ascend(&mut self, end: u32) {
        self.place.0 -= 1;
        // SAFETY: the second and third facts.
        let open = unsafe {
            self.slot().write(self.node(Kind::Close, end, 0));
            &mut *self.tokens.add(self.place.parent() as usize)
        };
        open.close = self.count as u32;
        self.place = Place::new(open.depth, open.parent);
        self.count += 1;
        self.at = end;
    }

    /// The length of the next tag, if it is exactly `</`, the innermost open name and `>`.
    #[inline(always)]
    fn end_tag_length(&self, tag: u32) -> Option<u32> {
        if self.place.depth() <= self.least_depth {
            return None;
        }
        // SAFETY: the third fact.
        let open = unsafe { &*self.tokens.add(self.place.parent() as usize) };
        let length = u32::from(open.name_length);
        let mut matched = 0;
        loop {
            // SAFETY: `matched` bytes of both names are equal, so they are not the padding's `<`.
            let (start, end) =
                unsafe { (self.head(open.start + matched), self.head(tag + matched)) };
            let same = self.classes.common_length(&start[1..], &end[2..]);
            if length - matched <= same {
                return (end[2 + (length - matched) as usize] == b'>').then_some(length + 3);
            }
            cold_path();
            if same < LANES as u32 {
                return None;
            }
            matched += same;
        }
    }

    /// Reads the next tag, which is a start tag, if it is plain.
    #[inline(always)]
    fn start_tag(&mut self, tag: u32, head: &Head, memory: &mut Memory) -> Option<Halt> {
        // SAFETY: a name follows, so the tag is not the end of the text.
        let ends = !unsafe { self.plain.names.after(tag as usize + 1) };
        let mut length = ends.trailing_zeros() as usize;
        let (mut binding, mut flags) = (self.default_binding, 0);
        if head[1 + length] == b'>' && self.dtd.is_none() {
            let end = self.write_open(length, binding, flags);
            // SAFETY: it has just been written.
            unsafe { self.descend(end) };
            return None;
        }
        if head[1 + length] == b':'
            && let Some(known) = memory.prefixes.cached(&head[1..], length)
            && starts_name(head[2 + length])
        {
            length = (ends & (ends - 1)).trailing_zeros() as usize;
            (binding, flags) = (known, flag::PREFIXED);
        }
        let is_affected = |dtd: &Dtd| dtd.may_affect(&head[1..=length]);
        // SAFETY: the second fact gives room for the tokens and the attributes. The name ends within
        // the text, and so do the attributes.
        unsafe {
            let end = self.write_open(length, binding, flags);
            if head[1 + length] == b'>' && !self.dtd.is_some_and(is_affected) {
                self.descend(end);
                return None;
            }
            let mut count = self.attributes;
            let at =
                (self.plain).attributes::<false>(memory, tag, end as usize - 1, &mut count, &mut 0)
                    as u32;
            let is_within_limit = count - self.attributes <= self.most_attributes;
            let (end, is_empty) = match self.head(at) {
                [b'>', ..] if is_within_limit => (at + 1, false),
                [b'/', b'>', ..] if is_within_limit => (at + 2, true),
                [b' ', b'/', b'>', ..] if is_within_limit => (at + 3, true),
                _ => {
                    (*self.slot()).end = at;
                    return Some(Halt::Unread(count));
                }
            };
            (*self.slot()).end = end;
            if self.dtd.is_some_and(is_affected) || self.place.depth() < self.least_depth {
                return Some(Halt::Unsettled(count));
            }
            self.attributes = count;
            self.descend(end);
            if is_empty {
                self.ascend(end);
            }
        }
        None
    }

    /// Reads text and plain tags. It calls nothing, so that its state stays in registers.
    #[inline(always)]
    fn run(&mut self, next_rare: u32, memory: &mut Memory) -> Halt {
        loop {
            let tag = self.tag();
            // SAFETY: the first fact.
            let head = unsafe { self.head(tag) };
            if next_rare < tag {
                return Halt::Rare;
            }
            if head[1] == b'/' {
                self.text(tag, 0);
                let Some(length) = self.end_tag_length(tag) else {
                    return Halt::Other;
                };
                // SAFETY: `end_tag_length` has checked.
                unsafe { self.ascend(tag + length) };
            } else if starts_name(head[1]) && self.place.depth() <= self.most_depth {
                self.text(tag, 0);
                if let Some(halt) = self.start_tag(tag, head, memory) {
                    return halt;
                }
            } else {
                return Halt::Other;
            }
            self.next_tag = self.next_tag.wrapping_add(1);
        }
    }

    /// Reads until the next token is neither a whole text node nor a tag that it may read.
    #[inline(always)]
    fn read(&mut self, reader: &mut Reader<'a>) {
        loop {
            let going_on = match self.run(reader.next_rare, reader.memory) {
                Halt::Other if self.plain.window[self.tag() as usize + 1] == b'/' => {
                    self.end_scope(reader)
                }
                Halt::Other => self.section(reader),
                Halt::Rare => self.rare_text(reader),
                Halt::Unread(count) => self.finish_tag(reader, count, true),
                Halt::Unsettled(count) => self.finish_tag(reader, count, false),
            };
            if going_on.is_none() {
                return;
            }
        }
    }

    /// Has the reader finish the start tag that `run` has halted at.
    #[inline(always)]
    fn finish_tag(&mut self, reader: &mut Reader<'a>, count: u32, is_unread: bool) -> Option<()> {
        // SAFETY: `run` has written the Open, and that many spans.
        let open = unsafe {
            reader.recorder.tape.attributes.set_len(count as usize);
            &mut *self.slot()
        };
        if is_unread {
            reader.start_tag(self.classes.simd, open, self.count as u32)?;
        } else if reader.repeat_defaults(open, self.count as u32).is_none() {
            reader.settle(open, self.count as u32, 0)?;
        }
        let (end, declares) = (open.end, open.flags & flag::DECLARES != 0);
        let is_empty = self.plain.window[end as usize - 2] == b'/';
        reader.reserve_attributes(end as usize);
        self.plain.spans = reader.recorder.tape.attributes.as_mut_ptr();
        self.attributes = reader.recorder.tape.attributes.len() as u32;
        // SAFETY: the slot holds the Open, which is the one that is closed.
        unsafe {
            self.descend(end);
            if is_empty {
                self.ascend(end);
            }
        }
        self.next_tag = self.next_tag.wrapping_add(1);
        if declares {
            self.follow_scope(reader, is_empty);
        }
        // Else the root was empty.
        (self.place.depth() >= self.least_depth).then_some(())
    }

    /// Adds the first piece of a text node, and gives `Some` if that is all of it. The piece must
    /// take the place of the text before the next tag, or of that tag.
    #[inline(always)]
    fn piece(&mut self, reader: &mut Reader, Piece { span, flags, end }: Piece) -> Option<()> {
        (span.start < span.end).then_some(())?;
        let (number, is_apart) = (self.count as u32, (span.start, span.end) != (self.at, end));
        let text = Token {
            start: span.start,
            ..self.node(Kind::Text, span.end, flags | flag::STARTS)
        };
        // SAFETY: the second fact. Moving `at` keeps a tag from having a second text.
        unsafe { self.slot().write(text) };
        (self.count, self.at) = (self.count + 1, end);
        if is_apart {
            reader.recorder.break_before(number, span.origin);
            reader.recorder.break_before(number + 1, end);
        }
        reader.recorder.state.in_text = flags & flag::ENDS == 0;
        (flags & flag::ENDS != 0).then_some(())
    }

    /// Reads a CDATA section that is a whole text node.
    #[inline(always)]
    fn section(&mut self, reader: &mut Reader) -> Option<()> {
        (self.at == self.tag() && reader.rules.asides.is_none()).then_some(())?;
        let piece = reader.section(self.classes.simd, self.at as usize)?;
        (piece.flags & flag::ENDS != 0).then_some(())?;
        self.piece(reader, piece)?;
        while self.tag() < self.at {
            self.next_tag = self.next_tag.wrapping_add(1);
        }
        Some(())
    }

    /// Adds the text before a start or end tag if it has references.
    #[inline(always)]
    fn rare_text(&mut self, reader: &mut Reader) -> Option<()> {
        let (index, tag, end) = (reader.index, self.tag() as usize, reader.text.len());
        let mut rare = index.rare.next_far(self.at as usize, end);
        if rare < tag {
            // CDATA may continue the text, and so may what the padding stands in for.
            if matches!(self.plain.window[tag + 1], b'!' | b'<') {
                return None;
            } else if index.odd.next_far(rare, tag) < tag {
                let piece = reader.text_piece(self.at as usize, tag);
                self.piece(reader, piece)?;
            } else {
                self.text(tag as u32, flag::ESCAPED);
            }
            rare = index.rare.next_far(tag, end);
        }
        reader.next_rare = rare as u32;
        Some(())
    }

    /// Reads the end tag of an element that declares namespaces.
    #[inline(always)]
    fn end_scope(&mut self, reader: &mut Reader) -> Option<()> {
        let tag = self.tag();
        let has_scope = self.place.depth() == reader.memory.prefixes.depth() + 1;
        (has_scope && self.place.depth() > 1 + reader.unclosable()).then_some(())?;
        // The kernel opened it, so the third fact holds of it.
        self.least_depth = self.place.depth() - 1;
        let length = self.end_tag_length(tag)?;
        // SAFETY: `end_tag_length` has checked, and `run` has added the text before it.
        unsafe { self.ascend(tag + length) };
        self.next_tag = self.next_tag.wrapping_add(1);
        self.follow_scope(reader, true);
        Some(())
    }

    /// Notes that a scope has begun, or has ended with the last token.
    #[inline(always)]
    fn follow_scope(&mut self, reader: &mut Reader, has_ended: bool) {
        if has_ended {
            (reader.memory.prefixes).leave(self.count as u32, reader.recorder);
        }
        self.least_depth = 1 + reader.unclosable().max(reader.memory.prefixes.depth());
        self.default_binding = reader.recorder.default_binding;
    }
}

impl Reader<'_> {
    /// Reads whole text nodes and tags. No text node may be unfinished.
    #[inline(always)]
    pub(super) fn run_kernel<S: Simd>(&mut self, simd: S) {
        let tags = &self.index.tags()[self.next_tag..];
        assert!(tags[0] as usize >= self.at && tags[tags.len() - 1] as usize == self.text.len());
        self.reserve_attributes(self.at);
        let mut tokens = std::mem::take(&mut self.recorder.tape.tokens);
        tokens.reserve(MOST_TOKENS_PER_TAG * tags.len());
        let first = tokens.len();
        let is_apart =
            |last: &Token| last.end as usize != self.at || last.flags & flag::LITERAL != 0;
        if tokens.last().is_some_and(is_apart) {
            self.recorder.break_before(first as u32, self.at as u32);
        }
        let mut kernel = Kernel {
            classes: Classes { simd },
            plain: self.plain(),
            dtd: self.affecting_dtd,
            least_depth: 0,
            most_depth: self.most_depth,
            most_attributes: self.most_attributes as u32,
            default_binding: NO_NAMESPACE,
            next_tag: tags.as_ptr(),
            tokens: tokens.as_mut_ptr(),
            count: first,
            at: self.at as u32,
            place: Place::new(self.recorder.depth + 1, self.recorder.parent),
            attributes: self.recorder.tape.attributes.len() as u32,
        };
        kernel.follow_scope(self, false);
        kernel.read(self);

        // SAFETY: the kernel's first and second facts.
        unsafe {
            tokens.set_len(kernel.count);
            (self.recorder.tape.attributes).set_len(kernel.attributes as usize);
            self.next_tag += kernel.next_tag.offset_from_unsigned(tags.as_ptr());
        }
        let recorder = &mut *self.recorder;
        recorder.tape.tokens = tokens;
        (recorder.depth, recorder.parent) = (kernel.place.depth() - 1, kernel.place.parent());
        self.at = kernel.at as usize;
    }
}
