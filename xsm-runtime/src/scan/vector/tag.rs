//! The tags that need more than the kernel: those that declare namespaces or end their scope, those
//! that a DTD changes, and those of the root.

use super::Reader;
use super::layouts::{MOST_NAMES, Step};
use super::value::NEEDS_DTD;
use crate::scan::names::leading_space;
use crate::scan::options::Limit;
use crate::scan::recorder::Span;
use crate::scan::reference;
use crate::scan::token::{AttributeSpan, Kind, Patch, REWRITTEN, flag};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};

/// Comparing longer namespaces at each use is left to the general tier, which has their hashes.
const LONGEST_COMPARED: usize = 256;

/// Which of an element's attribute names a tag has.
#[derive(Default)]
struct Present([u64; MOST_NAMES.div_ceil(64)]);

impl Present {
    /// Says whether the name is new.
    #[inline]
    fn insert(&mut self, step: &Step) -> bool {
        let word = &mut self.0[usize::from(step.name_number / 64)];
        let bit = 1 << (step.name_number % 64);
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

impl Reader<'_> {
    /// The most bytes that entities may add to one tag here.
    pub(super) const MOST_ADDED: usize = 1 << 16;

    /// Learns the start tag at which the kernel has halted, if it has not just been tried.
    pub(super) fn learn_tag(&mut self) -> Option<()> {
        (self.last_learnt.replace(self.at) != Some(self.at)).then_some(())?;
        if self.layouts.is_full() {
            self.layouts.prefixes.hand_over(self.recorder);
            self.inherited = self.recorder.depth;
            self.layouts.clear();
            self.layouts.prefixes.follow(self.recorder);
        }
        self.layouts.learn(self.text, self.padded, self.at)
    }

    /// Records a start tag whose attributes the kernel has listed, or leaves no trace of it.
    #[inline]
    pub(super) fn finish_tag(&mut self, element: u16, first: usize, end: usize) -> Option<()> {
        let tape = &self.recorder.tape;
        let (rewritten, patches) = (tape.rewritten.len(), tape.patches.len());
        let completed = self.complete(element, first, end);
        let declares = self.layouts.prefixes.has_scope(self.recorder.depth);
        let Some(binding) = completed else {
            if declares {
                self.layouts.prefixes.leave(self.recorder);
            }
            let tape = &mut self.recorder.tape;
            tape.attributes.truncate(first);
            tape.rewritten.truncate(rewritten);
            tape.patches.truncate(patches);
            return None;
        };
        let element = &self.layouts.steps[usize::from(element)];
        let flags = element.flags | if declares { flag::DECLARES } else { 0 };
        let span = Span::in_window(self.at, end - self.at);
        let open = (self.recorder).push(Kind::Open, span, flags, element.length.into());
        (open.binding, open.attributes) = (binding, first as u32);
        self.recorder.descend();
        (self.at, self.next_tag) = (end, self.next_tag + 1);
        if self.padded[end - 2] == b'/' {
            self.close(span.after());
        }
        Some(())
    }

    /// Checks, changes and resolves the attributes, and gives the element's binding.
    #[inline]
    fn complete(&mut self, element: u16, first: usize, end: usize) -> Option<u32> {
        let mut present = Present::default();
        let mut added = 0;
        for at in first..self.recorder.tape.attributes.len() {
            let mut span = self.recorder.tape.attributes[at];
            let step = &self.layouts.steps[usize::from(span.step)];
            present.insert(step).then_some(())?;
            if span.flags & NEEDS_DTD != 0 {
                added += self.apply_dtd(&mut span, step.plain_end != step.quote)?;
                (added <= Self::MOST_ADDED).then_some(())?;
                self.recorder.tape.attributes[at] = span;
            }
        }
        added += self.supply_defaults(element, &mut present, end);
        let count = self.recorder.tape.attributes.len() - first;
        (count as u64 <= self.rules.options.get_limit(Limit::Attributes)).then_some(())?;
        // The general tier knows which changes a standalone document may not have.
        let tape = &self.recorder.tape;
        let is_changed = |patch: &Patch| patch.token as usize == tape.tokens.len();
        let is_strict = self.rules.validates_doctype && self.recorder.state.is_standalone;
        (!(is_strict && tape.patches.last().is_some_and(is_changed))).then_some(())?;

        self.declare_namespaces(first)?;
        self.resolve_attributes(first)?;
        let prefix = self.layouts.steps[usize::from(element)].prefix;
        let binding = self.layouts.prefixes.resolve(prefix, self.recorder)?;
        (added == 0 || self.rules.try_expand(added, self.at)).then_some(binding)
    }

    /// Adds the attributes that the DTD supplies, and gives the bytes of their names and values.
    #[inline]
    fn supply_defaults(&mut self, element: u16, present: &mut Present, end: usize) -> usize {
        let tape = &mut self.recorder.tape;
        let (from, mut added) = (tape.rewritten.len() as u32 | REWRITTEN, 0);
        for index in self.layouts.defaults(element) {
            let step = &self.layouts.steps[usize::from(index)];
            if !present.insert(step) {
                continue;
            }
            let (start, literal) = (tape.rewritten.len() as u32, self.layouts.literal(step));
            tape.rewritten.push_str(literal);
            let offset = |within: u16| (start + u32::from(within)) | REWRITTEN;
            tape.attributes.push(AttributeSpan {
                local: offset(step.local),
                name_end: offset(step.name_end),
                value: offset(step.name_end + 2),
                value_end: offset(step.length - 1),
                binding: 0,
                step: index,
                flags: step.flags,
            });
            added += match step.flags & flag::ESCAPED {
                0 => literal.len(),
                _ => reference::attribute_value(literal).len(),
            } - " =\"\"".len();
        }
        if added > 0 {
            let closing = end - if self.padded[end - 2] == b'/' { 2 } else { 1 };
            let written = self.padded[..closing].trim_ascii_end().len();
            tape.patches.push(Patch {
                token: tape.tokens.len() as u32,
                replaced: (written as u32, closing as u32),
                markup: (from, tape.rewritten.len() as u32 | REWRITTEN),
            });
        }
        added
    }

    /// Brings the declarations into scope, and takes them from among the attributes.
    #[inline]
    fn declare_namespaces(&mut self, first: usize) -> Option<()> {
        let mut kept = first;
        for at in first..self.recorder.tape.attributes.len() {
            let span = self.recorder.tape.attributes[at];
            let step = &self.layouts.steps[usize::from(span.step)];
            if !step.declares {
                self.recorder.tape.attributes[kept] = span;
                kept += 1;
                continue;
            }
            let normalized;
            let written = self.text.get(span.value as usize..span.value_end as usize);
            let namespace = match written {
                Some(written) if span.flags & flag::ESCAPED == 0 => written,
                _ => {
                    let written = self.recorder.written(self.text, span.value, span.value_end);
                    normalized = reference::attribute_value(written);
                    &normalized
                }
            };
            let has_prefix = step.local > 1;
            if matches!(namespace, XML_NAMESPACE | XMLNS_NAMESPACE)
                || (has_prefix && namespace.is_empty())
            {
                return None;
            }
            (self.layouts.prefixes).declare(step.prefix, namespace, self.recorder);
        }
        self.recorder.tape.attributes.truncate(kept);
        Some(())
    }

    /// Gives each attribute its binding, unless one has none or two may have the same name.
    #[inline]
    fn resolve_attributes(&mut self, first: usize) -> Option<()> {
        let mut has_twins = false;
        for at in first..self.recorder.tape.attributes.len() {
            let step = &self.layouts.steps[usize::from(self.recorder.tape.attributes[at].step)];
            has_twins |= step.has_twin;
            let binding = self.layouts.prefixes.resolve(step.prefix, self.recorder)?;
            self.recorder.tape.attributes[at].binding = binding;
        }
        (!(has_twins && self.may_repeat_a_name(first))).then_some(())
    }

    fn may_repeat_a_name(&self, first: usize) -> bool {
        let (recorder, spans) = (&*self.recorder, &self.recorder.tape.attributes[first..]);
        let has_twin = |span: &&AttributeSpan| self.layouts.steps[usize::from(span.step)].has_twin;
        let local = |span: &AttributeSpan| recorder.written(self.text, span.local, span.name_end);
        let namespace = |span: &AttributeSpan| {
            let namespace = recorder.tape.binding(span.binding).1.as_bytes();
            &namespace[..namespace.len().min(LONGEST_COMPARED)]
        };
        spans.iter().filter(has_twin).any(|twin| {
            (spans.iter().filter(|other| other.step != twin.step))
                .any(|other| local(other) == local(twin) && namespace(other) == namespace(twin))
        })
    }

    /// Reads an end tag that the kernel may not.
    #[inline]
    pub(super) fn end_tag(&mut self) -> Option<()> {
        let name = self.recorder.open_name(self.text)?;
        let rest = self.text[self.at + 2..].strip_prefix(name)?;
        let spaces = leading_space(rest);
        rest[spaces..].starts_with('>').then_some(())?;
        let span = Span::in_window(self.at, name.len() + spaces + "</>".len());
        (self.at, self.next_tag) = (span.end as usize, self.next_tag + 1);
        self.close(span);
        Some(())
    }

    #[inline]
    fn close(&mut self, span: Span) {
        if self.layouts.prefixes.has_scope(self.recorder.depth - 1) {
            self.recorder.close_within_scope(span);
            self.layouts.prefixes.leave(self.recorder);
        } else {
            self.recorder.close(span);
            self.layouts.prefixes.follow(self.recorder);
            self.inherited = self.inherited.min(self.recorder.depth);
        }
    }
}
