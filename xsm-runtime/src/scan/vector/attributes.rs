//! The names and attributes that are not plain.
//!
//! Whatever depends on the whole tag is only flagged, for `tag` to settle.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::Reader;
use super::classes::{Classes, Head, starts_name, word};
use super::plain::{Plain, SHORTEST_ATTRIBUTE};
use super::scopes::SHORT_PREFIX;
use crate::scan::names::{key_of_ends, leading_space};
use crate::scan::token::{AttributeSpan, NO_NAMESPACE, Token, flag};
use crate::xml;

/// Looking for duplicates among more attributes than this could take quadratic time.
pub(super) const MOST_ATTRIBUTES: u64 = 1000;

/// Flags that an attribute has only until its tag is settled.
pub(super) mod unsettled {
    use crate::scan::token::flag;

    /// It is a namespace declaration.
    pub const DECLARATION: u8 = flag::DECLARES;
    /// Its value has an entity, or spaces that its type may collapse.
    pub const DEFINED: u8 = flag::STARTS;
    /// Another attribute may have its local name.
    pub const TWIN: u8 = flag::ENDS;
    /// Its prefix was not in scope before the tag.
    pub const UNBOUND: u8 = flag::PREFIXED;
    pub const ANY: u8 = DECLARATION | DEFINED | TWIN | UNBOUND;
}

/// A qualified name that has been read.
#[derive(Clone, Copy)]
struct Name {
    local: usize,
    end: usize,
}

impl<'a> Reader<'a> {
    /// Completes the Open with this number, which the kernel has read up to its `end`, as far as it was
    /// plain. It is out of line so that the kernel keeps its registers.
    #[inline(never)]
    pub(super) fn start_tag<S: Simd>(
        &mut self,
        simd: S,
        open: &mut Token,
        number: u32,
    ) -> Option<()> {
        simd.vectorize(
            #[inline(always)]
            || self.rest_of_tag(Classes { simd }, open, number),
        )
    }

    #[inline(always)]
    fn rest_of_tag<S: Simd>(
        &mut self,
        classes: Classes<S>,
        open: &mut Token,
        number: u32,
    ) -> Option<()> {
        let (mut at, mut flags) = (open.end as usize, 0);
        let first = open.attributes as usize;
        let is_in_name = self.recorder.tape.attributes.len() == first;
        if is_in_name && !matches!(self.padded[at], 0..=b' ' | b'/' | b'>') {
            (at, flags) = self.element_name(classes, open)?;
        }
        let is_empty = loop {
            at = self.plain_attributes(open.start, at, &mut flags);
            let count = self.recorder.tape.attributes.len() - first;
            let head = self.head(at);
            match head {
                _ if count > self.most_attributes => return None,
                [b'>', ..] => break false,
                [b'/', b'>', ..] => break true,
                [b' ', b'/', b'>', ..] => {
                    at += 1;
                    break true;
                }
                [0..=b' ', 0..=b' ', ..] => at += classes.space_length(head) - 1,
                [0..=b' ', b'/' | b'>', ..] => at += 1,
                [0..=b' ', ..] => {
                    let span = self.any_attribute(classes, open.start, first, at + 1)?;
                    self.recorder.tape.attributes.push(span);
                    (at, flags) = (span.value_end as usize + 1, flags | span.flags);
                }
                _ => return None,
            }
        };
        open.end = at as u32 + 1 + u32::from(is_empty);
        let name = || &self.padded[open.start as usize + 1..][..open.name_length.into()];
        if flags & unsettled::ANY != 0
            || self.affecting_dtd.is_some_and(|dtd| dtd.may_affect(name()))
        {
            self.settle(open, number, flags)?;
        }
        Some(())
    }

    #[inline(always)]
    fn head(&self, at: usize) -> &Head {
        self.padded[at..at + size_of::<Head>()].try_into().unwrap()
    }

    /// Reads any name for an Open. Gives its end, and whether its prefix is unbound.
    #[inline(always)]
    fn element_name<S: Simd>(
        &mut self,
        classes: Classes<S>,
        open: &mut Token,
    ) -> Option<(usize, u8)> {
        let start = open.start as usize + 1;
        let name = self.name(classes, start)?;
        open.name_length = u16::try_from(name.end - start)
            .ok()
            .filter(|&it| it < u16::MAX)?;
        if name.local > start {
            open.flags = flag::PREFIXED;
            match self.binding(start, name.local - 1) {
                Some(binding) => open.binding = binding,
                None => return Some((name.end, unsettled::UNBOUND)),
            }
        }
        Some((name.end, 0))
    }

    #[inline(always)]
    pub(super) fn plain(&mut self) -> Plain<'a> {
        Plain {
            window: self.padded,
            names: self.index.names.bits(),
            stops: self.index.stops.bits(),
            spans: self.recorder.tape.attributes.as_mut_ptr(),
        }
    }

    #[inline(always)]
    fn plain_attributes(&mut self, tag: u32, at: usize, flags: &mut u8) -> usize {
        self.reserve_attributes(at);
        let mut count = self.recorder.tape.attributes.len() as u32;
        // SAFETY: `at` is within the text, there is room, and it writes each span that it counts.
        unsafe {
            let end = self
                .plain()
                .attributes::<true>(self.memory, tag, at, &mut count, flags);
            self.recorder.tape.attributes.set_len(count as usize);
            end
        }
    }

    /// Makes room for as many attributes as fit in the text from `at` on.
    #[inline(always)]
    pub(super) fn reserve_attributes(&mut self, at: usize) {
        (self.recorder.tape.attributes)
            .reserve(self.padded[at..self.text.len()].len() / SHORTEST_ATTRIBUTE);
    }

    /// Reads any attribute or declaration of the tag whose spans start at `first`.
    #[inline(always)]
    fn any_attribute<S: Simd>(
        &mut self,
        classes: Classes<S>,
        tag: u32,
        first: usize,
        start: usize,
    ) -> Option<AttributeSpan> {
        let name = self.name(classes, start)?;
        let mut value = name.end + 2;
        if !matches!(self.padded[name.end..], [b'=', b'"' | b'\'', ..]) {
            let rest = self.text[name.end..].trim_ascii_start().strip_prefix('=')?;
            let rest = rest[leading_space(rest)..].strip_prefix(['"', '\''])?;
            value = self.text.len() - rest.len();
        }
        let (value_end, mut flags) = self.value(classes.simd, value)?;
        let mut binding = NO_NAMESPACE;
        if matches!(
            &self.padded[start..name.end],
            b"xmlns" | [b'x', b'm', b'l', b'n', b's', b':', ..]
        ) {
            flags |= unsettled::DECLARATION;
        } else if name.local > start {
            match self.binding(start, name.local - 1) {
                Some(known) => binding = known,
                None => flags |= unsettled::UNBOUND,
            }
        }
        let local = &self.padded[name.local..name.end];
        let first_bytes = word(self.padded[name.local..].first_chunk()?, local.len());
        let last = *local.last_chunk().unwrap_or(&[b' ', first_bytes as u8]);
        if self
            .memory
            .stamps
            .may_repeat(tag, key_of_ends(first_bytes, last))
        {
            let has_local = |other: &AttributeSpan| {
                let name = &self.padded[other.local as usize..other.name_end as usize];
                name.last() == local.last() && name == local
            };
            if self.recorder.tape.attributes[first..].iter().any(has_local) {
                flags |= unsettled::TWIN;
            }
        }
        Some(AttributeSpan {
            local: name.local as u32,
            name_end: name.end as u32,
            value: value as u32,
            value_end: value_end as u32,
            binding,
            prefix_length: u16::try_from(name.local - start).ok()?,
            flags,
        })
    }

    /// The end and the flags of the value that starts at `start`, after its quote.
    #[inline(always)]
    fn value<S: Simd>(&self, simd: S, start: usize) -> Option<(usize, u8)> {
        let (quote, mut end, mut escapes) = (self.padded[start - 1], start, 0);
        loop {
            let block = u8x64::from_slice(simd, &self.padded[end..end + 64]);
            let ends = (block.simd_eq(quote) | block.simd_eq(b'<')).to_bitmask();
            let inside = ends.wrapping_sub(1) & !ends;
            escapes |= (block.simd_eq(b'&') | block.simd_le(0x1F)).to_bitmask() & inside;
            if ends != 0 {
                end += ends.trailing_zeros() as usize;
                break;
            }
            end += 64;
        }
        let flags = match escapes {
            0 => 0,
            _ if self.next_entity(start, end) < end => flag::ESCAPED | unsettled::DEFINED,
            _ => flag::ESCAPED,
        };
        (self.padded[end] == quote).then_some((end, flags))
    }

    /// The binding of the prefix between these offsets, if it is in scope.
    #[inline(always)]
    fn binding(&mut self, start: usize, colon: usize) -> Option<u32> {
        let prefixes = &mut self.memory.prefixes;
        (prefixes.cached(&self.padded[start..start + SHORT_PREFIX], colon - start))
            .or_else(|| prefixes.find(&self.text[start..colon], self.recorder))
    }

    #[inline(always)]
    fn name<S: Simd>(&self, classes: Classes<S>, start: usize) -> Option<Name> {
        let (local, end) = (start, self.colonless_name_end(classes, start)?);
        if self.padded[end] != b':' {
            return Some(Name { local, end });
        }
        let (local, end) = (end + 1, self.colonless_name_end(classes, end + 1)?);
        Some(Name { local, end })
    }

    #[inline(always)]
    fn colonless_name_end<S: Simd>(&self, classes: Classes<S>, start: usize) -> Option<usize> {
        let mut end = start;
        loop {
            let length = classes.name_length(self.head(end));
            end += length;
            if length == 64 {
                continue;
            } else if self.padded[end].is_ascii() {
                return (end > start && starts_name(self.padded[start])).then_some(end);
            }
            let character = self.text[end..].chars().next()?;
            (xml::starts_name(character) || (end > start && xml::continues_name(character)))
                .then_some(())?;
            end += character.len_utf8();
        }
    }
}
