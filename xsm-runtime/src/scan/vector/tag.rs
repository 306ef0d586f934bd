//! What can be settled only once a whole start tag has been read, and the end tags that the kernel
//! may not read.

use super::Reader;
use super::attributes::unsettled;
use super::defined::Changes;
use crate::scan::names::leading_space;
use crate::scan::recorder::Span;
use crate::scan::reference;
use crate::scan::token::{AttributeSpan, Token, flag};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};

/// Comparing longer namespaces at each use is left to the general tier, which has their hashes.
const LONGEST_COMPARED: usize = 256;

impl Reader<'_> {
    /// Applies the DTD and the declarations to the Open with this number, or leaves no trace of
    /// them. `flags` are those of all its attributes.
    #[inline(never)]
    pub(super) fn settle(&mut self, open: &mut Token, number: u32, flags: u8) -> Option<()> {
        let tape = &self.recorder.tape;
        let (rewritten, patches) = (tape.rewritten.len(), tape.patches.len());
        let settled = self.try_to_settle(open, number, flags, patches);
        if settled.is_none() {
            if open.flags & flag::DECLARES != 0 {
                self.memory.prefixes.leave(number, self.recorder);
            }
            self.recorder.tape.rewritten.truncate(rewritten);
            self.recorder.tape.patches.truncate(patches);
        }
        settled
    }

    #[inline(always)]
    fn try_to_settle(
        &mut self,
        open: &mut Token,
        number: u32,
        mut flags: u8,
        patches: usize,
    ) -> Option<()> {
        let mut changes = Changes::default();
        if let Some(dtd) = self.dtd {
            changes = self.apply_dtd(dtd, open, number, flags)?;
            flags |= changes.flags;
            let tape = &self.recorder.tape;
            // The general tier knows which changes a standalone document may not have.
            let is_strict = self.rules.validates_doctype && self.recorder.state.is_standalone;
            if tape.attributes.len() - open.attributes as usize > self.most_attributes
                || (tape.patches.len() > patches && (is_strict || self.recorder.is_full()))
            {
                return None;
            }
        } else if flags & unsettled::DEFINED != 0 {
            return None;
        }
        if flags & unsettled::ANY & !unsettled::DEFINED != 0 {
            self.resolve(open, number, flags)?;
        }
        (changes.added == 0 || self.rules.try_expand(changes.added, open.start as usize))
            .then_some(())?;
        self.remember_defaults(open, &changes);
        Some(())
    }

    /// Brings the tag's declarations into scope, and gives its names their bindings.
    #[inline(never)]
    fn resolve(&mut self, open: &mut Token, number: u32, flags: u8) -> Option<()> {
        let first = open.attributes as usize;
        let all = first..self.recorder.tape.attributes.len();
        if flags & unsettled::DECLARATION != 0 {
            (!self.memory.prefixes.is_full()).then_some(())?;
            for at in all.clone() {
                let span = self.recorder.tape.attributes[at];
                if span.flags & unsettled::DECLARATION != 0 {
                    self.declare(span, open, number)?;
                }
            }
        }
        open.binding = self.recorder.default_binding;
        if open.flags & flag::PREFIXED != 0 {
            let name = &self.text[open.start as usize + 1..];
            let prefix = &name[..name.bytes().position(|byte| byte == b':')?];
            open.binding = self.memory.prefixes.find(prefix, self.recorder)?;
        }
        for at in all.clone() {
            let span = self.recorder.tape.attributes[at];
            if span.prefix_length > 0 && span.flags & unsettled::DECLARATION == 0 {
                let prefix = (self.recorder).written(self.text, span.name_start(), span.local - 1);
                let binding = self.memory.prefixes.find(prefix, self.recorder)?;
                self.recorder.tape.attributes[at].binding = binding;
            }
        }
        (flags & unsettled::TWIN == 0 || !self.may_repeat_a_name(first)).then_some(())?;
        let (spans, mut kept) = (&mut self.recorder.tape.attributes, first);
        for at in all {
            if spans[at].flags & unsettled::DECLARATION == 0 {
                spans[kept] = spans[at];
                spans[kept].flags &= !unsettled::ANY;
                kept += 1;
            }
        }
        spans.truncate(kept);
        Some(())
    }

    #[inline(always)]
    fn declare(&mut self, span: AttributeSpan, open: &mut Token, number: u32) -> Option<()> {
        let in_window = |start: u32, end: u32| self.text.get(start as usize..end as usize);
        let (rewritten, normalized);
        let (mut prefix, mut namespace) = match in_window(span.value, span.value_end) {
            Some(namespace) => (in_window(span.local, span.name_end)?, namespace),
            None => {
                let copy = |start, end| self.recorder.written(self.text, start, end).to_owned();
                rewritten = (
                    copy(span.local, span.name_end),
                    copy(span.value, span.value_end),
                );
                (&*rewritten.0, &*rewritten.1)
            }
        };
        if span.flags & flag::ESCAPED != 0 {
            normalized = reference::attribute_value(namespace);
            namespace = &normalized;
        }
        if span.prefix_length == 0 {
            prefix = "";
        } else if namespace.is_empty() || matches!(prefix, "xml" | "xmlns") {
            return None;
        }
        (!matches!(namespace, XML_NAMESPACE | XMLNS_NAMESPACE)).then_some(())?;
        open.flags |= flag::DECLARES;
        (self.memory.prefixes).declare((prefix, namespace), (open.depth, number), self.recorder);
        Some(())
    }

    /// Whether two attributes, or two declarations, of the tag may have one expanded name.
    fn may_repeat_a_name(&self, first: usize) -> bool {
        let (recorder, spans) = (&*self.recorder, &self.recorder.tape.attributes[first..]);
        let name = |span: &AttributeSpan| {
            let namespace = recorder.tape.binding(span.binding).1.as_bytes();
            (
                span.flags & unsettled::DECLARATION,
                recorder.written(self.text, span.local, span.name_end),
                &namespace[..namespace.len().min(LONGEST_COMPARED)],
            )
        };
        let length = |span: &AttributeSpan| span.name_end - span.local;
        spans.iter().enumerate().any(|(at, span)| {
            let is_same = |other| length(other) == length(span) && name(other) == name(span);
            span.flags & unsettled::TWIN != 0 && spans[..at].iter().any(is_same)
        })
    }

    /// Reads any end tag.
    #[inline]
    pub(super) fn end_tag(&mut self) -> Option<()> {
        let name = self.recorder.open_name(self.text)?;
        let rest = self.text[self.at + 2..].strip_prefix(name)?;
        let spaces = leading_space(rest);
        rest[spaces..].starts_with('>').then_some(())?;
        let span = Span::in_window(self.at, name.len() + spaces + "</>".len());
        (self.at, self.next_tag) = (span.end as usize, self.next_tag + 1);
        if self.memory.prefixes.depth() == self.recorder.depth {
            self.recorder.close_within_scope(span);
            let next = self.recorder.tape.tokens.len() as u32;
            self.memory.prefixes.leave(next, self.recorder);
        } else {
            self.recorder.close(span);
            self.memory.prefixes.follow(self.recorder);
            self.inherited = self.inherited.min(self.recorder.depth);
        }
        Some(())
    }
}
