//! The loop that reads the usual attributes. It calls nothing, and the kernel has it inline.

use std::hint::cold_path;

use super::Memory;
use super::attributes::unsettled;
use super::classes::{Head, hash, starts_name, word};
use super::index::Bits;
use crate::scan::names::key_of_ends;
use crate::scan::token::{AttributeSpan, NO_NAMESPACE};

/// As in ` a=""`.
pub(super) const SHORTEST_ATTRIBUTE: usize = 5;

const STAMP_BITS: u32 = 12;

/// For each hash of an attribute's local name, the offset of the last tag that had one.
#[derive(Debug)]
pub(super) struct Stamps([u16; 1 << STAMP_BITS]);

impl Default for Stamps {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Stamps {
    /// Notes a local name by its [key](crate::scan::names::key), and says whether the tag may have it already.
    #[inline(always)]
    pub fn may_repeat(&mut self, tag: u32, key: u64) -> bool {
        std::mem::replace(&mut self.0[hash(key, STAMP_BITS)], tag as u16) == tag as u16
    }

    /// Whether the tag that has just been read may have an attribute with this key.
    #[inline(always)]
    pub fn may_have(&self, tag: u32, key: u64) -> bool {
        self.0[hash(key, STAMP_BITS)] == tag as u16
    }
}

/// What the loop reads and writes.
#[derive(Clone, Copy)]
pub(super) struct Plain<'a> {
    /// The text and its padding.
    pub window: &'a [u8],
    pub names: Bits<'a>,
    pub stops: Bits<'a>,
    pub spans: *mut AttributeSpan,
}

impl<'a> Plain<'a> {
    /// # Safety
    /// `offset` is at most the end of the text.
    #[inline(always)]
    pub unsafe fn head(self, offset: usize) -> &'a Head {
        debug_assert!(offset + size_of::<Head>() <= self.window.len());
        // SAFETY: it ends within the padding.
        unsafe { &*self.window.as_ptr().add(offset).cast() }
    }

    /// Reads each short ` name="value"` that is its own value and is not in doubt, into the spans
    /// from `count` on. Gives the offset after the last. With `WIDER`, it also reads those that have a
    /// prefix, start a line or declare a namespace, and adds their flags to `flags`.
    ///
    /// # Safety
    /// `at` is in the indexed text or is its end, and the spans have room for as many more
    /// attributes as fit after that.
    #[inline(always)]
    pub unsafe fn attributes<const WIDER: bool>(
        self,
        memory: &mut Memory,
        tag: u32,
        mut at: usize,
        count: &mut u32,
        flags: &mut u8,
    ) -> usize {
        let mut slot = self.spans.wrapping_add(*count as usize);
        loop {
            // SAFETY: `at` moves only past a closing quote, so it stays within the text.
            let head = unsafe { self.head(at) };
            let is_spaced = head[0] == b' ' || (WIDER && head[0] < b' ');
            if !is_spaced || !starts_name(head[1]) || (!WIDER && head[1..5] == *b"xmln") {
                return at;
            }
            // SAFETY: white space is not the padding, so the next byte is at most the end.
            let (ends, ahead) = unsafe { (!self.names.after(at + 1), self.stops.after(at + 1)) };
            let (mut local, mut binding) = (0, NO_NAMESPACE);
            let mut end = ends.trailing_zeros() as usize;
            let declares = WIDER && end == 5 && head[1..6] == *b"xmlns";
            if head[1 + end] != b'=' {
                let known = declares
                    .then_some(NO_NAMESPACE)
                    .or_else(|| memory.prefixes.cached(&head[1..], end));
                let Some(known) =
                    known.filter(|_| WIDER && head[1 + end] == b':' && starts_name(head[2 + end]))
                else {
                    return at;
                };
                (local, binding) = (end + 1, known);
                end = (ends & (ends - 1)).trailing_zeros() as usize;
                if head[1 + end] != b'=' {
                    return at;
                }
            }
            // The first stop is the opening quote, and the second should be the closing one.
            let (quote, later) = (head[2 + end], ahead & ahead.wrapping_sub(1));
            let closing = 1 + later.trailing_zeros() as usize;
            if quote != b'"' {
                cold_path();
                if quote != b'\'' {
                    return at;
                }
            }
            if later == 0 || head[closing] != quote {
                return at;
            }
            let (length, first) = (end - local, head[1 + local..9 + local].try_into().unwrap());
            // SAFETY: the name starts with a byte that is not `=`, so it is not empty.
            let mut last = unsafe { *head.as_ptr().add(end - 1).cast::<[u8; 2]>() };
            if WIDER && length == 1 {
                last[0] = b' ';
            }
            if memory
                .stamps
                .may_repeat(tag, key_of_ends(word(first, length), last))
            {
                return at;
            }
            let span = AttributeSpan {
                local: (at + 1 + local) as u32,
                name_end: (at + 1 + end) as u32,
                value: (at + 3 + end) as u32,
                value_end: (at + closing) as u32,
                binding,
                prefix_length: local as u16,
                flags: if declares { unsettled::DECLARATION } else { 0 },
            };
            *flags |= span.flags;
            // SAFETY: it is one of the attributes that there is room for.
            unsafe { slot.write(span) };
            (slot, *count, at) = (slot.wrapping_add(1), *count + 1, at + closing + 1);
        }
    }
}
