//! The loop that turns each listed `<` into tokens.
//!
//! It takes most of the time of a run. Bounds checks, and the registers that they hold, would
//! nearly double its instructions, so it works through pointers.

use std::hint::cold_path;

use fearless_simd::Simd;

use super::Reader;
use super::classes::{Classes, Head, LANES, starts_name};
use super::index::{Index, Marks};
use super::layouts::{self, Layouts, Part, Step, UNKNOWN};
use super::scopes::{DEFAULT, UNRESOLVED};
use super::value;
use crate::scan::token::{AttributeSpan, Kind, NO_NAMESPACE, Token, flag};
use crate::scan::window::PADDING;

/// Text, then the Open and Close of an empty element.
const MOST_TOKENS_PER_TAG: usize = 3;

/// As in ` a=""`.
const SHORTEST_ATTRIBUTE: usize = 5;

/// Why the kernel came back.
#[derive(Clone, Copy)]
pub(super) enum Halt {
    /// The next token is no start tag, or is nested too deeply.
    Other,
    /// The next token is a start tag with a part that has not been learnt, or a broken one.
    Unknown,
    /// The next token is a start tag of this element that needs a closer look. Its attributes and
    /// declarations follow those of the earlier tokens.
    Unfinished {
        element: u16,
        first_attribute: u32,
        end: u32,
    },
}

/// Where reading has come to.
///
/// Its methods rely on these facts, which `run_kernel` establishes and they preserve:
/// 1. `next_tag` points into an ascending list of the offsets of `<` from `at` on. The last is the
///    end of the text, where `<<` halts reading. [`PADDING`] bytes of `<` follow it.
/// 2. `tokens` holds `count` tokens, and has room for those of every remaining tag. `attributes`
///    holds `attribute_count`, and has room for as many as fit in the remaining text.
/// 3. While `depth` is over `least_depth`, `parent` is an Open whose whole name is in the text.
struct Kernel<'a, S: Simd> {
    classes: Classes<S>,
    text: &'a str,
    window: &'a [u8],
    index: &'a Index,
    stops: &'a [u8],
    layouts: &'a Layouts,
    steps: &'a [Step],
    least_depth: u32,
    most_depth: u32,
    next_tag: *const u32,
    /// No rare byte lies between `at` and this.
    next_rare: u32,
    tokens: *mut Token,
    count: usize,
    attributes: *mut AttributeSpan,
    attribute_count: u32,
    /// The end of the last token.
    at: u32,
    /// The `depth` and `parent` of a node at `at`.
    depth: u32,
    parent: u32,
}

impl<'a, S: Simd> Kernel<'a, S> {
    /// # Safety
    /// `offset` is at most the end of the text.
    #[inline(always)]
    unsafe fn head(&self, offset: u32) -> &'a Head {
        const { assert!(size_of::<Head>() <= PADDING) };
        debug_assert!(offset as usize <= self.text.len());
        // SAFETY: it ends within the padding.
        unsafe { &*self.window.as_ptr().add(offset as usize).cast() }
    }

    /// # Safety
    /// `index` is from a bucket, or from a link of another step.
    #[inline(always)]
    unsafe fn step(&self, index: u16) -> &'a Step {
        // SAFETY: `Layouts` keeps those within its steps.
        unsafe { self.steps.get_unchecked(usize::from(index)) }
    }

    /// A token from `at` to `end`.
    #[inline(always)]
    fn node(&self, kind: Kind, end: u32, flags: u8) -> Token {
        Token {
            start: self.at,
            end,
            depth: self.depth,
            parent: self.parent,
            attributes: self.attribute_count,
            binding: NO_NAMESPACE,
            close: 0,
            name_length: 0,
            kind,
            flags,
        }
    }

    /// # Safety
    /// It is one of the tokens of the next tag, or the text before that.
    #[inline(always)]
    unsafe fn push(&mut self, token: Token) {
        // SAFETY: the second fact.
        unsafe { self.tokens.add(self.count).write(token) };
        self.count += 1;
        self.at = token.end;
    }

    /// Adds the text before the next tag, if there is any.
    #[inline(always)]
    fn text(&mut self, tag: u32, flags: u8) {
        if tag != self.at {
            // SAFETY: moving `at` keeps a tag from having a second text.
            unsafe { self.push(self.node(Kind::Text, tag, flag::STARTS | flag::ENDS | flags)) };
        }
    }

    /// Adds an Open, and makes it the innermost open element.
    ///
    /// # Safety
    /// The next tag is a start tag up to `end`, with a name of this length.
    #[inline(always)]
    unsafe fn descend(&mut self, end: u32, name_length: u16, binding: u32, flags: u8) {
        let open = Token {
            binding,
            name_length,
            ..self.node(Kind::Open, end, flags)
        };
        (self.depth, self.parent) = (self.depth + 1, self.count as u32);
        // SAFETY: as promised.
        unsafe { self.push(open) };
    }

    /// Adds the Close of the innermost open element.
    ///
    /// # Safety
    /// `depth` is over `least_depth`, and the next tag ends that element.
    #[inline(always)]
    unsafe fn ascend(&mut self, end: u32) {
        self.depth -= 1;
        let close = self.node(Kind::Close, end, 0);
        // SAFETY: the third fact.
        let open = unsafe { &mut *self.tokens.add(self.parent as usize) };
        (open.close, self.parent) = (self.count as u32, open.parent);
        // SAFETY: as promised.
        unsafe { self.push(close) };
    }

    /// The length of the next tag, if it is exactly `</`, the innermost open name and `>`.
    #[inline(always)]
    fn end_tag_length(&self, tag: u32) -> Option<u32> {
        if self.depth <= self.least_depth {
            return None;
        }
        // SAFETY: the third fact.
        let open = unsafe { &*self.tokens.add(self.parent as usize) };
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

    /// Whether the step's bytes are at `at`. If so they end within the text, as none is `<`.
    ///
    /// # Safety
    /// `at` is at most the end of the text.
    #[inline(always)]
    unsafe fn matches(&self, step: &Step, at: u32) -> bool {
        // SAFETY: as promised.
        let head = unsafe { self.head(at) };
        let same = self.classes.common_length(&step.head, head);
        if same >= step.length.into() {
            return true;
        }
        cold_path();
        same == LANES as u32 && starts_with(&self.window[at as usize..], self.layouts, step)
    }

    /// The step for the name of the start tag at `at`.
    #[inline(always)]
    fn element(&self, head: &Head) -> u16 {
        let name = self.at + 1;
        let mut length = self.classes.undelimited_length(head);
        let mut last = length;
        while last == LANES {
            cold_path();
            // SAFETY: `<` is a delimiter, so these bytes are not the padding.
            last = (self.classes).undelimited_length(unsafe { self.head(self.at + length as u32) });
            length += last;
        }
        let word = |offset: usize| {
            // SAFETY: the offset is within the name.
            u64::from_le_bytes(
                *unsafe { self.head(name + offset as u32) }
                    .first_chunk()
                    .unwrap(),
            )
        };
        let mut index = self.layouts.buckets[layouts::bucket(length, word)];
        loop {
            // SAFETY: it is from a bucket or a link, and the name starts within the text.
            let step = unsafe { self.step(index) };
            if usize::from(step.length) == length && unsafe { self.matches(step, name) } {
                return index;
            }
            cold_path();
            if index == UNKNOWN {
                return index;
            }
            index = step.next_in_bucket();
        }
    }

    /// The step at `at`, when it is not the one that followed `previous` the last time. It also
    /// skips all but one byte of any white space.
    ///
    /// # Safety
    /// `at` is at most the end of the text, and `previous` is in a ring.
    #[inline(always)]
    unsafe fn search(&self, previous: &Step, at: &mut u32) -> u16 {
        // SAFETY: white space is not the padding, and the steps are from links.
        unsafe {
            while let spaces @ 2.. = self.classes.space_length(self.head(*at)) {
                *at += spaces as u32 - 1;
                let expected = previous.next.get();
                if expected != UNKNOWN && self.matches(self.step(expected), *at) {
                    return expected;
                }
            }
            let mut index = previous.ring;
            loop {
                let step = self.step(index);
                if self.matches(step, *at) {
                    previous.next.set(index);
                    return index;
                } else if std::ptr::eq(step, previous) {
                    return UNKNOWN;
                }
                index = step.ring;
            }
        }
    }

    /// The first byte that matters in the value that starts at `at`.
    ///
    /// # Safety
    /// `at` is in the indexed text, or is its end.
    #[inline(always)]
    unsafe fn next_stop(&self, mut at: u32) -> u32 {
        loop {
            // SAFETY: the padding is a stop, and a spare word follows its bit.
            let word = unsafe {
                self.stops
                    .get_unchecked(at as usize / 8..at as usize / 8 + 8)
            };
            let bits = u64::from_le_bytes(word.try_into().unwrap()) >> (at % 8);
            if bits != 0 {
                return at + bits.trailing_zeros();
            }
            cold_path();
            at += Marks::REACH as u32;
        }
    }

    /// Reads the start tag at `at` by the steps that have been learnt.
    #[inline(always)]
    fn start_tag(&mut self, head: &Head) -> Result<(), Halt> {
        let element_index = self.element(head);
        if element_index == UNKNOWN {
            return Err(Halt::Unknown);
        }
        let bindings = &self.layouts.prefixes.bindings;
        // SAFETY: it is from a bucket or a link.
        let element = unsafe { self.step(element_index) };
        let binding = bindings[usize::from(element.prefix)];
        let (mut step, mut at) = (element, self.at + 1 + u32::from(element.length));
        let (mut count, mut seen, mut all_bindings) = (self.attribute_count, 0u64, binding);
        // SAFETY: `at` moves only over bytes that match a step, over white space, and over a value
        // and its closing quote, so it stays within the text. Each attribute takes at least
        // `SHORTEST_ATTRIBUTE` bytes of that, so by the second fact there is room for it.
        unsafe {
            loop {
                let mut index = step.next.get();
                if !self.matches(self.step(index), at) {
                    index = self.search(step, &mut at);
                }
                step = self.step(index);
                let value = at + u32::from(step.length);
                if step.part != Part::Attribute {
                    at = value;
                    break;
                }
                let (mut value_end, mut flags) = (self.next_stop(value), step.flags);
                if self.head(value_end)[0] != step.plain_end {
                    cold_path();
                    let (simd, odd) = (self.classes.simd, &self.index.odd);
                    let found = value::read(simd, self.text, self.window, odd, value, step);
                    (value_end, flags) = found.ok_or(Halt::Unknown)?;
                    if flags & value::NEEDS_DTD != 0 {
                        all_bindings |= UNRESOLVED;
                    }
                }
                let binding = bindings[usize::from(step.prefix)];
                self.attributes.add(count as usize).write(AttributeSpan {
                    local: at + u32::from(step.local),
                    name_end: at + u32::from(step.name_end),
                    value,
                    value_end,
                    binding,
                    step: index,
                    flags,
                });
                (count, seen, all_bindings) = (count + 1, seen | step.bit, all_bindings | binding);
                at = value_end + 1;
            }
        }
        if !matches!(step.part, Part::End | Part::EmptyEnd) {
            return Err(Halt::Unknown);
        }
        // An attribute that is there twice leaves a bit too few, as does one that has no bit.
        if seen.count_ones() != count - self.attribute_count
            || element.bit & !seen != 0
            || all_bindings & UNRESOLVED != 0
            || self.depth < self.least_depth
        {
            return Err(Halt::Unfinished {
                element: element_index,
                first_attribute: std::mem::replace(&mut self.attribute_count, count),
                end: at,
            });
        }
        // SAFETY: the tag has been read, and descending passes `least_depth`.
        unsafe {
            self.descend(at, element.length, binding, element.flags);
            self.attribute_count = count;
            if step.part == Part::EmptyEnd {
                self.ascend(at);
            }
        }
        Ok(())
    }

    /// Adds the text before a start or end tag if it has references, all of them common.
    #[inline(always)]
    fn rare_text(&mut self, tag: u32, head: &Head) -> Result<(), Halt> {
        let (index, end) = (self.index, self.text.len());
        self.next_rare = index.rare.next(self.at as usize, end) as u32;
        if self.next_rare < tag {
            let is_odd = index.odd.next(self.next_rare as usize, tag as usize) < tag as usize;
            if is_odd || !(head[1] == b'/' || starts_name(head[1])) {
                return Err(Halt::Other);
            }
            self.text(tag, flag::ESCAPED);
            self.next_rare = index.rare.next(tag as usize, end) as u32;
        }
        Ok(())
    }

    /// Reads whole text nodes and tags.
    #[inline(always)]
    fn run(&mut self) -> Halt {
        let dtd = self.layouts.dtd();
        let default_binding = self.layouts.prefixes.bindings[usize::from(DEFAULT)];
        loop {
            // SAFETY: the first fact.
            let (tag, head) = unsafe { (*self.next_tag, self.head(*self.next_tag)) };
            if self.next_rare < tag {
                cold_path();
                if let Err(halt) = self.rare_text(tag, head) {
                    return halt;
                }
            }
            if head[1] == b'/' {
                self.text(tag, 0);
                let Some(length) = self.end_tag_length(tag) else {
                    return Halt::Other;
                };
                // SAFETY: `end_tag_length` has checked.
                unsafe { self.ascend(tag + length) };
            } else if starts_name(head[1]) && self.depth <= self.most_depth {
                self.text(tag, 0);
                let length = self.classes.name_length(head);
                if head[1 + length] == b'>'
                    && !dtd.is_some_and(|dtd| dtd.may_affect(&head[1..=length]))
                {
                    let end = tag + 2 + length as u32;
                    // SAFETY: the tag is `<name>`.
                    unsafe { self.descend(end, length as u16, default_binding, 0) };
                } else if let Err(halt) = self.start_tag(head) {
                    return halt;
                }
            } else {
                return Halt::Other;
            }
            self.next_tag = self.next_tag.wrapping_add(1);
        }
    }
}

#[inline(never)]
fn starts_with(bytes: &[u8], layouts: &Layouts, step: &Step) -> bool {
    bytes.starts_with(layouts.literal(step).as_bytes())
}

impl Reader<'_> {
    /// Reads until something needs more than the kernel. No text node may be unfinished.
    #[inline(always)]
    pub(super) fn run_kernel<S: Simd>(&mut self, simd: S) -> Halt {
        let least_depth = self.unclosable() + 1;
        let (recorder, tags) = (&mut *self.recorder, &self.index.tags()[self.next_tag..]);
        let tape = &mut recorder.tape;
        assert!(tags[0] as usize >= self.at && tags[tags.len() - 1] as usize == self.text.len());
        tape.tokens.reserve(MOST_TOKENS_PER_TAG * tags.len());
        (tape.attributes).reserve((self.text.len() - self.at) / SHORTEST_ATTRIBUTE);
        let first = tape.tokens.len();
        let mut kernel = Kernel {
            classes: Classes { simd },
            text: self.text,
            window: self.padded,
            index: self.index,
            stops: self.index.stops.bytes(),
            layouts: self.layouts,
            steps: &self.layouts.steps,
            least_depth,
            most_depth: self.most_depth,
            next_tag: tags.as_ptr(),
            next_rare: self.next_rare,
            tokens: tape.tokens.as_mut_ptr(),
            count: first,
            attributes: tape.attributes.as_mut_ptr(),
            attribute_count: tape.attributes.len() as u32,
            at: self.at as u32,
            depth: recorder.depth + 1,
            parent: recorder.parent,
        };
        let halt = kernel.run();

        // SAFETY: the kernel's first and second facts.
        unsafe {
            tape.tokens.set_len(kernel.count);
            tape.attributes.set_len(kernel.attribute_count as usize);
            self.next_tag += kernel.next_tag.offset_from_unsigned(tags.as_ptr());
        }
        (recorder.depth, recorder.parent) = (kernel.depth - 1, kernel.parent);
        if kernel.count > first {
            recorder.join(first, self.at as u32);
        }
        (self.at, self.next_rare) = (kernel.at as usize, kernel.next_rare);
        halt
    }
}
