//! What a DTD does to a start tag: entities in values, types and defaults.
//!
//! The tag stays in the window. A value that changes, and an attribute that is supplied, go into
//! the rewritten markup, with a [`Patch`] that puts them in their place if the tag is copied.

use std::ops::Range;

use super::Reader;
use super::attributes::unsettled;
use super::classes::word;
use crate::scan::dtd::{AttributeType, Dtd, Effect, Supplied};
use crate::scan::reference;
use crate::scan::token::{AttributeSpan, NO_NAMESPACE, Patch, REWRITTEN, Token, XML_BINDING, flag};

/// What a DTD has done to a tag.
#[derive(Default)]
pub(super) struct Changes<'a> {
    /// The bytes that count against the limit on expansion.
    pub added: usize,
    /// The flags of the attributes that were supplied.
    pub flags: u8,
    /// The element's effects and how many defaults it has, if supplying them all was the only change.
    all_supplied: Option<(&'a [Effect], usize)>,
}

/// The defaults that the last tag got, which got all that its element has and needed nothing else.
#[derive(Clone)]
pub(super) struct Repeat<'a> {
    name: (u64, usize),
    effects: &'a [Effect],
    spans: Range<usize>,
    markup: (u32, u32),
    added: usize,
}

#[inline(always)]
fn is_named(window: &[u8], span: &AttributeSpan, effect: &Effect) -> bool {
    window[span.name_start() as usize..span.name_end as usize] == *effect.name.as_bytes()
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

    /// Applies the DTD to the Open with this number. `flags` are those of all its attributes.
    #[inline(always)]
    pub(super) fn apply_dtd(
        &mut self,
        dtd: &'a Dtd,
        open: &Token,
        number: u32,
        mut flags: u8,
    ) -> Option<Changes<'a>> {
        let name = &self.text[open.start as usize + 1..][..open.name_length.into()];
        let list = dtd.effective_attributes(name);
        let (effects, defaults) =
            list.map_or(Some((&[][..], &[][..])), |it| it.effects.worked_out())?;
        let (mut changes, mut written_defaults) = (Changes::default(), 0);
        for effect in effects {
            if self.memory.stamps.may_have(open.start, effect.key)
                && let Some(its_flags) = self.apply_effect(effect, open)
            {
                (written_defaults, flags) = (written_defaults | effect.bit, flags | its_flags);
            }
        }
        if flags & unsettled::DEFINED != 0 {
            changes.added = self.rewrite_values(dtd, effects, open, number)?;
        }
        self.supply(defaults, written_defaults, open, number, &mut changes);
        let is_alone = written_defaults == 0 && (flags | changes.flags) & unsettled::ANY == 0;
        changes.all_supplied =
            (is_alone && !defaults.is_empty()).then_some((effects, defaults.len()));
        Some(changes)
    }

    /// The first bytes and the length of an Open's name.
    #[inline(always)]
    fn short_name(&self, open: &Token) -> Option<(u64, usize)> {
        let (start, length) = (open.start as usize + 1, usize::from(open.name_length));
        (length <= 8).then_some((word(self.padded[start..].first_chunk()?, length), length))
    }

    /// Gives a tag of plain attributes the defaults that the last one got, if they are its own.
    /// Records in a row tend to be alike.
    #[inline(always)]
    pub(super) fn repeat_defaults(&mut self, open: &Token, number: u32) -> Option<()> {
        let repeat = self.repeat.as_ref()?;
        let count = self.recorder.tape.attributes.len() - open.attributes as usize;
        let is_written = |effect: &Effect| self.memory.stamps.may_have(open.start, effect.key);
        (self.short_name(open)? == repeat.name
            && !repeat.effects.iter().any(is_written)
            && count + repeat.spans.len() <= self.most_attributes
            && self.rules.try_expand(repeat.added, open.start as usize))
        .then_some(())?;
        let spans = &mut self.recorder.tape.attributes;
        repeat.spans.clone().for_each(|at| spans.push(spans[at]));
        self.insert_at_end(open, number, repeat.markup);
        Some(())
    }

    /// Notes the defaults of a tag that has been settled, if the next may repeat them.
    #[inline(always)]
    pub(super) fn remember_defaults(&mut self, open: &Token, changes: &Changes<'a>) {
        if let Some((effects, count)) = changes.all_supplied
            && let Some(name) = self.short_name(open)
            && let Some(patch) = self.recorder.tape.patches.last()
        {
            let end = self.recorder.tape.attributes.len();
            self.repeat = Some(Repeat {
                name,
                effects,
                spans: end - count..end,
                markup: patch.markup,
                added: changes.added,
            });
        }
    }

    /// Flags the attribute that has this effect, and gives its flags, if the tag has it.
    #[inline(never)]
    fn apply_effect(&mut self, effect: &Effect, open: &Token) -> Option<u8> {
        let spans = &mut self.recorder.tape.attributes[open.attributes as usize..];
        let span = spans
            .iter_mut()
            .find(|span| is_named(self.padded, span, effect))?;
        span.flags |= effect.flags;
        let value = &self.padded[span.value as usize..span.value_end as usize];
        if effect.is_typed && (span.flags & flag::ESCAPED != 0 || value.contains(&b' ')) {
            span.flags |= unsettled::DEFINED;
        }
        Some(span.flags)
    }

    /// Rewrites the values that are flagged for it, and gives the bytes of their entities.
    #[inline(never)]
    fn rewrite_values(
        &mut self,
        dtd: &Dtd,
        effects: &[Effect],
        open: &Token,
        number: u32,
    ) -> Option<usize> {
        let mut added = 0;
        for at in open.attributes as usize..self.recorder.tape.attributes.len() {
            let span = &mut self.recorder.tape.attributes[at];
            if span.flags & unsettled::DEFINED != 0 {
                span.flags &= !unsettled::DEFINED;
                let is_typed =
                    (effects.iter()).any(|it| it.is_typed && is_named(self.padded, span, it));
                added += self.rewrite_value(dtd, at, is_typed, number)?;
                (added <= Self::MOST_ADDED).then_some(())?;
            }
        }
        Some(added)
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
        span.flags &= !flag::ESCAPED;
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
            // No other prefix can mean what `xml` does.
            let (binding, flags) = match default.prefix_length {
                _ if default.declares => (NO_NAMESPACE, unsettled::DECLARATION),
                0 => (NO_NAMESPACE, 0),
                _ if default.markup.starts_with(" xml:") => (XML_BINDING, 0),
                _ => (NO_NAMESPACE, unsettled::UNBOUND | unsettled::TWIN),
            };
            let flags = flags | default.flags;
            let name_end = start + 1 + u32::from(default.name_length);
            tape.attributes.push(AttributeSpan {
                local: start + 1 + u32::from(default.prefix_length),
                name_end,
                value: name_end + 2,
                value_end: start + default.markup.len() as u32 - 1,
                binding,
                prefix_length: default.prefix_length,
                flags,
            });
            (changes.added, changes.flags) = (changes.added + default.bytes, changes.flags | flags);
        }
        let until = tape.rewritten.len() as u32 | REWRITTEN;
        if until > from {
            self.insert_at_end(open, number, (from, until));
        }
    }

    /// Has rewritten markup follow the last attribute of a tag.
    #[inline(always)]
    fn insert_at_end(&mut self, open: &Token, token: u32, markup: (u32, u32)) {
        let tag = &self.padded[..open.end as usize - ">".len()];
        let inside = tag.strip_suffix(b"/").unwrap_or(tag);
        self.recorder.tape.patches.push(Patch {
            token,
            replaced: (inside.trim_ascii_end().len() as u32, inside.len() as u32),
            markup,
        });
    }
}
