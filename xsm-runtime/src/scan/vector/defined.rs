//! What a DTD does to a start tag: entities in values, types and defaults.
//!
//! The tag stays in the window. A value that changes, and an attribute that is supplied, go into
//! the rewritten markup, with a [`Patch`] that puts them in their place if the tag is copied.

use super::Reader;
use super::attributes::unsettled;
use crate::scan::dtd::{AttributeList, AttributeType, Dtd, Effect, Supplied};
use crate::scan::reference;
use crate::scan::token::{AttributeSpan, NO_NAMESPACE, Patch, REWRITTEN, Token, flag};

/// What a DTD has done to a tag.
#[derive(Default)]
pub(super) struct Changes {
    /// The bytes that count against the limit on expansion.
    pub added: usize,
    /// The flags of the attributes that were supplied.
    pub flags: u8,
}

impl<'a> Reader<'a> {
    /// The most bytes that entities, or defaults, may add to one tag here.
    pub(super) const MOST_ADDED: usize = 1 << 16;

    /// The first `&` from `at` on that begins no character or predefined reference, else at least `end`.
    #[inline(always)]
    pub(super) fn next_entity(&self, mut at: usize, end: usize) -> usize {
        loop {
            at = self.index.odd.next(at, end);
            if at >= end
                || (self.padded[at] == b'&' && reference::read_builtin(&self.text[at..]).is_none())
            {
                return at;
            }
            at += 1;
        }
    }

    /// Applies the DTD to the Open with this number.
    #[inline(always)]
    pub(super) fn apply_dtd(&mut self, dtd: &'a Dtd, open: &Token, number: u32) -> Option<Changes> {
        let list = self.attribute_list(dtd, open);
        let (mut changes, mut written_defaults) = (Changes::default(), 0);
        let mut at = open.attributes as usize;
        while let Some((found, effect)) = self.next_affected(list, at) {
            let span = &mut self.recorder.tape.attributes[found];
            let mut is_untidy = false;
            if let Some(effect) = effect {
                written_defaults |= effect.bit;
                span.flags |= effect.flags;
                let value = &self.padded[span.value as usize..span.value_end as usize];
                is_untidy =
                    effect.is_typed && (span.flags & flag::ESCAPED != 0 || value.contains(&b' '));
            }
            if is_untidy || span.flags & unsettled::ENTITY != 0 {
                changes.added += self.rewrite_value(dtd, found, is_untidy, number)?;
                (changes.added <= Self::MOST_ADDED).then_some(())?;
            }
            at = found + 1;
        }
        if let Some(list) = list {
            self.supply(
                list.effects.supplied()?,
                written_defaults,
                open,
                number,
                &mut changes,
            );
        }
        Some(changes)
    }

    /// The first attribute from `from` on that has an effect in the list, or an entity.
    #[inline(always)]
    fn next_affected(
        &self,
        list: Option<&'a AttributeList>,
        from: usize,
    ) -> Option<(usize, Option<&'a Effect>)> {
        for (at, span) in (from..).zip(&self.recorder.tape.attributes[from..]) {
            let (start, end) = (span.name_start() as usize, span.name_end as usize);
            let effect = match list {
                Some(list) if list.effects.may_be_on(end - start, self.padded[end - 1]) => {
                    list.effects.on(&self.padded[start..end])
                }
                _ => None,
            };
            if effect.is_some() || span.flags & unsettled::ENTITY != 0 {
                return Some((at, effect));
            }
        }
        None
    }

    /// The element's attribute list, if that can change it. Records in a row tend to share one.
    #[inline(always)]
    fn attribute_list(&mut self, dtd: &'a Dtd, open: &Token) -> Option<&'a AttributeList> {
        let name = &self.text[open.start as usize + 1..][..open.name_length.into()];
        if self.last_list.0 != name {
            self.last_list = (name, dtd.effective_attributes(name));
        }
        self.last_list.1
    }

    /// Resolves the entities of a value, and collapses its spaces if it is typed. Gives the bytes of
    /// the entities. If the value changes it is written anew, between double quotes.
    fn rewrite_value(
        &mut self,
        dtd: &Dtd,
        at: usize,
        is_typed: bool,
        number: u32,
    ) -> Option<usize> {
        let mut span = self.recorder.tape.attributes[at];
        let (start, end) = (span.value as usize, span.value_end as usize);
        let from = self.recorder.tape.rewritten.len();
        self.recorder.tape.rewritten.push('"');
        let (mut copied, mut added) = (start, 0);
        while let entity = self.next_entity(copied, end)
            && entity < end
        {
            let (value, length) = dtd.plain_entity(&self.text[entity..end])?;
            added += value.len();
            (added <= Self::MOST_ADDED).then_some(())?;
            (self.recorder.tape.rewritten).extend([&self.text[copied..entity], value]);
            copied = entity + length;
        }
        let tape = &mut self.recorder.tape;
        tape.rewritten.push_str(&self.text[copied..end]);
        span.flags &= !(flag::ESCAPED | unsettled::ENTITY);
        let (expanded, mut is_changed) = (&tape.rewritten[from + 1..], added > 0);
        let is_special = |any, byte| any | (byte == b'&') | (byte == b'"') | (byte < b' ');
        if is_typed || expanded.bytes().fold(false, is_special) {
            let mut value = reference::attribute_value(expanded);
            if is_typed && let Some(collapsed) = AttributeType::NameTokens.collapse(&value) {
                (value, is_changed) = (collapsed, true);
            }
            tape.rewritten.truncate(from + 1);
            reference::escape_attribute(&value, &mut tape.rewritten);
            span.flags |= flag::ESCAPED;
        }
        if !is_changed {
            tape.rewritten.truncate(from);
            return Some(0);
        }
        span.value = (from as u32 + 1) | REWRITTEN;
        span.value_end = tape.rewritten.len() as u32 | REWRITTEN;
        tape.attributes[at] = span;
        tape.rewritten.push('"');
        tape.patches.push(Patch {
            token: number,
            replaced: (start as u32 - 1, end as u32 + 1),
            markup: (span.value - 1, span.value_end + 1),
        });
        Some(added)
    }

    /// Adds the defaults whose bits are not among the `written` ones.
    #[inline(always)]
    fn supply(
        &mut self,
        defaults: &[Supplied],
        written: u64,
        open: &Token,
        number: u32,
        changes: &mut Changes,
    ) {
        let tape = &mut self.recorder.tape;
        let from = tape.rewritten.len() as u32 | REWRITTEN;
        for (place, default) in defaults.iter().enumerate() {
            if written & 1 << place != 0 {
                continue;
            }
            let start = tape.rewritten.len() as u32 | REWRITTEN;
            tape.rewritten.push_str(&default.markup);
            let flags = match default.prefix_length {
                _ if default.declares => default.flags | unsettled::DECLARATION,
                0 => default.flags,
                _ => default.flags | unsettled::UNBOUND | unsettled::TWIN,
            };
            let name_end = start + 1 + u32::from(default.name_length);
            tape.attributes.push(AttributeSpan {
                local: start + 1 + u32::from(default.prefix_length),
                name_end,
                value: name_end + 2,
                value_end: start + default.markup.len() as u32 - 1,
                binding: NO_NAMESPACE,
                prefix_length: default.prefix_length,
                flags,
            });
            (changes.added, changes.flags) = (changes.added + default.bytes, changes.flags | flags);
        }
        let until = tape.rewritten.len() as u32 | REWRITTEN;
        if until > from {
            let end = open.end as usize;
            let closing = end - if self.padded[end - 2] == b'/' { 2 } else { 1 };
            tape.patches.push(Patch {
                token: number,
                replaced: (
                    self.padded[..closing].trim_ascii_end().len() as u32,
                    closing as u32,
                ),
                markup: (from, until),
            });
        }
    }
}
