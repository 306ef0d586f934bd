//! Attribute values that are not simply their bytes.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::Reader;
use super::index::Marks;
use super::layouts::Step;
use crate::scan::dtd::AttributeType;
use crate::scan::reference;
use crate::scan::token::{AttributeSpan, Patch, REWRITTEN, flag};

/// Marks a value that has an entity, or spaces that its type may collapse. No tape keeps it.
pub(super) const NEEDS_DTD: u8 = flag::LITERAL;

/// The end and the flags of the value that starts at `start`, unless it has no end.
///
/// It is out of line so that the kernel keeps its registers.
#[inline(never)]
pub(super) fn read<S: Simd>(
    simd: S,
    text: &str,
    padded: &[u8],
    odd: &Marks,
    start: u32,
    step: &Step,
) -> Option<(u32, u8)> {
    let start = start as usize;
    let (end, escapes, spaces) = simd.vectorize(
        #[inline(always)]
        || {
            let (mut at, mut escapes, mut spaces) = (start, 0, 0);
            loop {
                let block = u8x64::from_slice(simd, &padded[at..at + 64]);
                let ends = (block.simd_eq(step.quote) | block.simd_eq(b'<')).to_bitmask();
                let inside = ends.wrapping_sub(1) & !ends;
                escapes |= (block.simd_eq(b'&') | block.simd_le(0x1F)).to_bitmask() & inside;
                spaces |= block.simd_eq(b' ').to_bitmask() & inside;
                if ends != 0 {
                    return (at + ends.trailing_zeros() as usize, escapes, spaces);
                }
                at += 64;
            }
        },
    );
    (padded[end] == step.quote).then_some(())?;
    let mut flags = step.flags;
    if step.plain_end != step.quote && escapes | spaces != 0 {
        flags |= NEEDS_DTD;
    }
    if escapes != 0 {
        flags |= flag::ESCAPED;
        if next_entity(text, odd, start, end) < end {
            flags |= NEEDS_DTD;
        }
    }
    Some((end as u32, flags))
}

/// The first `&` in a value that begins no character or predefined reference, else at least `end`.
#[inline]
fn next_entity(text: &str, odd: &Marks, mut at: usize, end: usize) -> usize {
    loop {
        at = odd.next(at, end);
        if at >= end {
            return at;
        } else if text.as_bytes()[at] == b'&' && reference::read_builtin(&text[at..]).is_none() {
            return at;
        }
        at += 1;
    }
}

impl Reader<'_> {
    /// Applies the DTD to a value, and gives the bytes of its entities. If that changes it, the
    /// value is written anew, between double quotes.
    pub(super) fn apply_dtd(&mut self, span: &mut AttributeSpan, is_typed: bool) -> Option<usize> {
        span.flags &= !NEEDS_DTD;
        let (start, end) = (span.value as usize, span.value_end as usize);
        let (tape, dtd) = (&mut self.recorder.tape, self.recorder.state.dtd.as_ref()?);
        let from = tape.rewritten.len();
        tape.rewritten.push('"');
        let (mut copied, mut added) = (start, 0);
        while let at = next_entity(self.text, &self.index.odd, copied, end)
            && at < end
        {
            let (value, length) = dtd.plain_entity(&self.text[at..end])?;
            added += value.len();
            (added <= Self::MOST_ADDED).then_some(())?;
            tape.rewritten.extend([&self.text[copied..at], value]);
            copied = at + length;
        }
        tape.rewritten.push_str(&self.text[copied..end]);
        let mut is_changed = added > 0;
        span.flags &= !flag::ESCAPED;
        let expanded = &tape.rewritten[from + 1..];
        let is_special = |any, byte| any | matches!(byte, b'&' | b'"' | ..b' ');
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
        tape.rewritten.push('"');
        tape.patches.push(Patch {
            token: tape.tokens.len() as u32,
            replaced: (start as u32 - 1, end as u32 + 1),
            markup: (span.value - 1, span.value_end + 1),
        });
        Some(added)
    }
}
