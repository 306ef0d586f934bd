//! One window of checked tokens.
//!
//! Tokens point into the window, which is valid UTF-8 with normalized line ends. What differs from
//! what was read (declared entities, attribute defaults, repairs) is in a second
//! buffer of rewritten markup. So the only references that readers meet are predefined and
//! character references, and these have been checked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::ancestor::{Ancestor, Element};
use super::token::{
    AttributeSpan, Binding, Kind, NO_NAMESPACE, NO_PARENT, Patch, Position, REWRITTEN, ScopeChange,
    Splice, TagStart, Token, XML_BINDING, flag,
};
use super::{names, reference};
use crate::Place;

/// An attribute of an element. Namespace declarations are not attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attribute<'a> {
    /// Empty for none.
    pub prefix: &'a str,
    /// The name without its prefix.
    pub local: &'a str,
    /// Empty for none.
    pub namespace: &'a str,
    /// The normalized value.
    pub value: Cow<'a, str>,
    /// Whether it is `xml:id`, or the DTD gives it the type ID.
    pub is_id: bool,
    /// Whether the DTD gives it the type IDREF or IDREFS.
    pub is_idref: bool,
}

/// One window of tokens, indexed from 0. The last is always [`Kind::Pause`].
///
/// Methods panic on an index past the Pause.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub(super) window: Vec<u8>,
    pub(super) rewritten: String,
    pub(super) tokens: Vec<Token>,
    pub(super) attributes: Vec<AttributeSpan>,
    pub(super) bindings: Vec<Binding>,
    /// The prefixes and namespaces of the bindings.
    pub(super) declared: String,
    pub(super) scopes: Vec<ScopeChange>,
    pub(super) splices: Vec<Splice>,
    pub(super) patches: Vec<Patch>,
    /// The elements open before the first token, when ancestors are kept.
    pub(super) inherited: Vec<Arc<Element>>,
    /// The input's URI, if it is a file.
    pub(crate) address: Option<smol_str::SmolStr>,
    /// What messages call the input, if an error may come to light during a later one.
    pub(crate) input_name: Option<Arc<str>>,
    /// For a stylesheet, which can ask for unparsed entities.
    pub(crate) dtd: Option<Arc<super::dtd::Dtd>>,
    pub(super) first_ordinal: u64,
    /// The ordinals of the last DocumentStart before it, and of those on it.
    pub(super) documents: Vec<u64>,
    /// By token, if the scanner keeps them.
    pub(super) tag_starts: Vec<TagStart>,
    /// By token, if the scanner counts siblings.
    pub(super) ranks: Vec<u64>,
    /// The same for the nodes that are open before the first token, by depth.
    pub(super) inherited_ranks: Vec<u64>,
    pub(super) earlier_openers: u64,
    /// The fewest elements that were open at any of its tokens.
    pub(crate) least_depth: usize,
    /// Where the window starts.
    pub(super) position: Position,
    pub(super) pause_position: Position,
    pub(super) counted: super::places::Counted,
}

impl Tape {
    /// The index of the Pause, which is also the number of other tokens.
    #[inline]
    #[must_use]
    pub fn pause(&self) -> usize {
        self.tokens.len().saturating_sub(1)
    }

    /// About how much memory a copy of it takes.
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        let spans = size_of_val(&*self.tokens) + size_of_val(&*self.attributes);
        self.window.len() + self.rewritten.len() + spans
    }

    /// What the token is.
    #[inline]
    #[must_use]
    pub fn kind(&self, at: usize) -> Kind {
        self.tokens[at].kind
    }

    /// 0 for document tokens, 1 for the root's tags, one more than its parent for any other node,
    /// and `u32::MAX` for the Pause.
    #[inline]
    #[must_use]
    pub fn depth(&self, at: usize) -> u32 {
        self.tokens[at].depth
    }

    /// The Close or DocumentEnd that matches `open`, or the Pause when that is on a later tape.
    #[inline]
    #[must_use]
    pub fn close_of(&self, open: usize) -> usize {
        self.tokens[open].close as usize
    }

    /// The first Close or DocumentEnd of that depth at or after `from`, else the Pause.
    #[inline]
    #[must_use]
    pub fn next_close(&self, from: usize, depth: u32) -> usize {
        if let Some(parent) = self.tokens.get(self.tokens[from].parent as usize)
            && parent.depth == depth
        {
            return parent.close as usize;
        }
        let mut at = from;
        loop {
            let token = &self.tokens[at];
            match token.kind {
                Kind::Pause => return at,
                Kind::Close | Kind::DocumentEnd if token.depth == depth => return at,
                Kind::Open | Kind::DocumentStart if token.depth >= depth => {
                    at = token.close as usize;
                }
                _ => at += 1,
            }
        }
    }

    /// The qualified name of an Open, or the target of an Instruction. Empty for other tokens.
    #[inline]
    #[must_use]
    pub fn name(&self, at: usize) -> &[u8] {
        self.qualified_name(at).as_bytes()
    }

    /// The [`name`](Self::name) as text.
    #[inline]
    #[must_use]
    pub fn qualified_name(&self, at: usize) -> &str {
        let token = &self.tokens[at];
        let start = token.start + 1 + u32::from(token.kind == Kind::Instruction);
        match token.name_length {
            0 => "",
            u16::MAX => self.long_name(start, token.end),
            length => self.string(start, start + u32::from(length)),
        }
    }

    #[cold]
    fn long_name(&self, start: u32, end: u32) -> &str {
        names::leading_name(self.string(start, end))
    }

    /// The [`name`](Self::name) without its prefix.
    #[inline(always)]
    #[must_use]
    pub fn local_name(&self, at: usize) -> &[u8] {
        let token = &self.tokens[at];
        let mut start = token.start as usize + 1;
        let end = start + usize::from(token.name_length);
        if token.flags & flag::PREFIXED != 0 {
            let binding = &self.bindings[token.binding as usize];
            start += binding.namespace - binding.prefix + 1;
        }
        match self.window.get(start..end) {
            Some(name) if token.kind == Kind::Open && token.name_length != u16::MAX => name,
            _ => self.any_local_name(at),
        }
    }

    fn any_local_name(&self, at: usize) -> &[u8] {
        self.split_name(at).1.as_bytes()
    }

    /// The [`name`](Self::name) as a prefix, which may be empty, and a local name.
    #[inline]
    #[must_use]
    pub fn split_name(&self, at: usize) -> (&str, &str) {
        let (token, name) = (&self.tokens[at], self.qualified_name(at));
        if token.flags & flag::PREFIXED == 0 {
            return ("", name);
        }
        let prefix = self.binding(token.binding).0;
        (prefix, &name[prefix.len() + 1..])
    }

    /// The namespace of an Open. Empty for none.
    #[inline(always)]
    #[must_use]
    pub fn namespace(&self, at: usize) -> &str {
        self.bound_namespace(self.tokens[at].binding)
    }

    /// The prefix and the namespace of a binding.
    #[inline]
    pub(super) fn binding(&self, id: u32) -> (&str, &str) {
        let binding = &self.bindings[id as usize];
        let prefix = &self.declared[binding.prefix..binding.namespace];
        (prefix, self.bound_namespace(id))
    }

    #[inline(always)]
    fn bound_namespace(&self, id: u32) -> &str {
        let binding = &self.bindings[id as usize];
        // SAFETY: `bind` has put a whole `str` there.
        unsafe { checked_text(&self.declared.as_bytes()[binding.namespace..binding.end]) }
    }

    /// Adds a binding.
    #[inline]
    pub(super) fn bind(&mut self, prefix: &str, namespace: &str, outer: u32) {
        let start = self.declared.len();
        self.declared.push_str(prefix);
        self.declared.push_str(namespace);
        self.bindings.push(Binding {
            prefix: start,
            namespace: start + prefix.len(),
            end: self.declared.len(),
            outer,
        });
    }

    /// Whether an Open is in a namespace.
    #[inline]
    #[must_use]
    pub fn has_namespace(&self, at: usize) -> bool {
        self.tokens[at].binding != NO_NAMESPACE
    }

    fn scope(&self, at: usize) -> ScopeChange {
        let later = self
            .scopes
            .partition_point(|change| change.token as usize <= at);
        self.scopes[later - 1]
    }

    /// The prefixes and namespaces that this tag declares. `xmlns=""` gives two empty strings.
    #[inline]
    pub fn declared_namespaces(&self, open: usize) -> impl Iterator<Item = (&str, &str)> {
        let declared = if self.tokens[open].flags & flag::DECLARES == 0 {
            0..0
        } else {
            let scope = self.scope(open);
            scope.innermost + 1 - scope.declared..scope.innermost + 1
        };
        declared.map(|id| self.binding(id))
    }

    /// Whether any namespace declaration is in scope anywhere on this tape.
    #[inline]
    #[must_use]
    pub fn uses_namespaces(&self) -> bool {
        self.bindings.len() > XML_BINDING as usize + 1
    }

    /// The nearest binding of each prefix, innermost first, without `xml` or an undeclared default.
    pub fn namespaces_in_scope(&self, open: usize) -> impl Iterator<Item = (&str, &str)> {
        self.namespaces_from(self.scope(open).innermost)
    }

    /// Stands for the bindings that an Open has from its ancestors, on this tape.
    pub(crate) fn outer_scope(&self, open: usize) -> u32 {
        let innermost = self.scope(open).innermost;
        match self.declared_namespaces(open).count() {
            0 => innermost,
            declared => self.bindings[innermost as usize + 1 - declared].outer,
        }
    }

    /// As [`namespaces_in_scope`](Self::namespaces_in_scope), for an [`outer_scope`](Self::outer_scope).
    pub(crate) fn namespaces_from(&self, mut next: u32) -> impl Iterator<Item = (&str, &str)> {
        // The first few prefixes need no allocation.
        let mut few = [None; 8];
        let mut many = None;
        std::iter::from_fn(move || {
            while next > XML_BINDING {
                let (prefix, namespace) = self.binding(next);
                next = self.bindings[next as usize].outer;
                let is_nearest = match few
                    .iter_mut()
                    .find(|seen| seen.is_none_or(|it| it == prefix))
                {
                    Some(slot) => slot.replace(prefix).is_none(),
                    None => many.get_or_insert_with(HashSet::new).insert(prefix),
                };
                if is_nearest && !namespace.is_empty() {
                    return Some((prefix, namespace));
                }
            }
            None
        })
    }

    #[inline]
    fn attribute_spans(&self, open: usize) -> &[AttributeSpan] {
        let first = self.tokens[open].attributes as usize;
        let next = self.tokens.get(open + 1);
        &self.attributes[first..next.map_or(first, |next| next.attributes as usize)]
    }

    #[inline]
    fn attribute_value(&self, span: &AttributeSpan) -> Cow<'_, str> {
        let written = self.string(span.value, span.value_end);
        if span.flags & flag::ESCAPED == 0 {
            Cow::Borrowed(written)
        } else {
            Cow::Owned(reference::attribute_value(written))
        }
    }

    #[inline(always)]
    fn find_attribute(&self, open: usize, namespace: &str, local: &str) -> Option<&AttributeSpan> {
        for span in self.attribute_spans(open) {
            if (span.name_end - span.local) as usize == local.len()
                && self.bytes(span.local, span.name_end).get(..local.len())
                    == Some(local.as_bytes())
                && if namespace.is_empty() {
                    span.binding == NO_NAMESPACE
                } else {
                    self.bound_namespace(span.binding) == namespace
                }
            {
                return Some(span);
            }
        }
        None
    }

    /// The normalized value of an attribute. `namespace` is empty for none.
    #[inline(always)]
    #[must_use]
    pub fn attribute(&self, open: usize, namespace: &str, local: &str) -> Option<Cow<'_, str>> {
        Some(self.attribute_value(self.find_attribute(open, namespace, local)?))
    }

    /// Appends the value of an [`attribute`](Self::attribute), and says whether there is one.
    #[inline(always)]
    pub fn append_attribute(
        &self,
        open: usize,
        namespace: &str,
        local: &str,
        value: &mut String,
    ) -> bool {
        let Some(span) = self.find_attribute(open, namespace, local) else {
            return false;
        };
        if span.flags & flag::ESCAPED == 0 {
            self.append(span.value, span.value_end, value);
        } else {
            reference::append_attribute_value(self.string(span.value, span.value_end), value);
        }
        true
    }

    /// The attributes of an Open in the order written, then those that the DTD supplies.
    #[inline]
    pub fn attributes(&self, open: usize) -> impl ExactSizeIterator<Item = Attribute<'_>> {
        self.attribute_spans(open).iter().map(|span| {
            let (prefix, namespace) = self.binding(span.binding);
            let local = self.string(span.local, span.name_end);
            Attribute {
                prefix,
                local,
                namespace,
                value: self.attribute_value(span),
                is_id: span.flags & flag::ID != 0 || (span.binding == XML_BINDING && local == "id"),
                is_idref: span.flags & flag::IDREF != 0,
            }
        })
    }

    /// Whether this is the first piece of a text node. Such a piece is never empty.
    #[inline]
    #[must_use]
    pub fn starts_text(&self, at: usize) -> bool {
        self.tokens[at].flags & flag::STARTS != 0
    }

    /// Whether this is the last piece of a text node. It may be empty.
    #[inline]
    #[must_use]
    pub fn ends_text(&self, at: usize) -> bool {
        self.tokens[at].flags & flag::ENDS != 0
    }

    /// Whether the [`raw`](Self::raw) bytes of a Text piece are its value.
    #[inline]
    #[must_use]
    pub fn is_plain_text(&self, at: usize) -> bool {
        self.tokens[at].flags & (flag::ESCAPED | flag::LITERAL) == 0
    }

    /// What lies between a leaf's delimiters.
    #[inline]
    fn content(&self, at: usize) -> &str {
        let token = &self.tokens[at];
        match token.kind {
            Kind::Text => self.string(token.start, token.end),
            Kind::Comment => self.string(token.start + 4, token.end - 3),
            Kind::Instruction => self
                .string(token.start + 2 + self.name(at).len() as u32, token.end - 2)
                .trim_ascii_start(),
            _ => "",
        }
    }

    /// The value of a Text piece, Comment or Instruction.
    #[inline]
    #[must_use]
    pub fn text(&self, at: usize) -> Cow<'_, str> {
        if self.tokens[at].flags & flag::ESCAPED == 0 {
            return Cow::Borrowed(self.content(at));
        }
        let mut value = String::new();
        reference::unescape(self.content(at), &mut value);
        Cow::Owned(value)
    }

    /// The number of characters in the [`text`](Self::text).
    #[inline]
    #[must_use]
    pub fn text_length(&self, at: usize) -> usize {
        match self.tokens[at].flags & flag::ESCAPED {
            0 => self.content(at).chars().count(),
            _ => reference::unescaped_length(self.content(at)),
        }
    }

    /// Appends the [`text`](Self::text) to `value`.
    #[inline]
    pub fn append_text(&self, at: usize, value: &mut String) {
        if self.tokens[at].flags & flag::ESCAPED == 0 {
            value.push_str(self.content(at));
        } else {
            reference::unescape(self.content(at), value);
        }
    }

    /// Appends the values of the Text pieces among these tokens.
    #[inline(always)]
    pub fn append_texts(&self, tokens: Range<usize>, value: &mut String) {
        match &self.tokens[tokens] {
            [open, text, close]
                if (open.kind, text.kind, close.kind) == (Kind::Open, Kind::Text, Kind::Close)
                    && text.flags & flag::ESCAPED == 0 =>
            {
                self.append(text.start, text.end, value);
            }
            tokens => self.append_any_texts(tokens, value),
        }
    }

    #[inline(never)]
    fn append_any_texts(&self, tokens: &[Token], value: &mut String) {
        for token in tokens.iter().filter(|token| token.kind == Kind::Text) {
            match token.flags & flag::ESCAPED {
                0 => self.append(token.start, token.end, value),
                _ => reference::unescape(self.string(token.start, token.end), value),
            }
        }
    }

    /// Most values are short, and copying a fixed length takes no call and no branch on theirs.
    #[inline(always)]
    fn append(&self, start: u32, end: u32, value: &mut String) {
        const SHORT: usize = 32;
        let length = (end - start) as usize;
        let Some(bytes) =
            (self.window.get(start as usize..start as usize + SHORT)).filter(|_| length <= SHORT)
        else {
            return value.push_str(self.string(start, end));
        };
        let kept = value.len() + length;
        // SAFETY: what it keeps of them is `self.string(start, end)`.
        let value = unsafe { value.as_mut_vec() };
        value.extend_from_slice(bytes);
        value.truncate(kept);
    }

    /// Node identity and document order: it strictly increases over the whole stream.
    #[inline]
    #[must_use]
    pub fn ordinal(&self, at: usize) -> u64 {
        self.first_ordinal + at as u64
    }

    /// The line and column of a token, found by reading the window up to it.
    #[must_use]
    pub fn place(&self, at: usize) -> Place {
        self.position.after(&self.window[..self.origin(at)]).into()
    }

    /// Gives the places of tokens that are asked for in order, and counts no line twice.
    pub fn places(&self) -> impl FnMut(usize) -> Place {
        let (mut counted, mut position) = (0, self.position);
        move |at| {
            let origin = self.origin(at).max(counted);
            (position, counted) = (position.after(&self.window[counted..origin]), origin);
            position.into()
        }
    }

    /// The elements around a node, outermost first. Those that began on an earlier tape are there
    /// only after [`Scanner::keep_ancestors`](super::Scanner::keep_ancestors).
    pub fn ancestors(&self, at: usize) -> impl Iterator<Item = Ancestor<'_>> {
        let token = &self.tokens[at];
        let mut parent = token.parent;
        if token.kind == Kind::Close && parent != NO_PARENT {
            parent = self.tokens[parent as usize].parent;
        }
        let mut here = Vec::new();
        while parent != NO_PARENT {
            here.push(parent as usize);
            parent = self.tokens[parent as usize].parent;
        }
        let depth = if token.kind == Kind::Pause {
            token.close
        } else {
            token.depth
        };
        let earlier = (depth as usize).saturating_sub(1 + here.len());
        let inherited = self.inherited.iter().take(earlier);
        inherited.map(|element| Ancestor::kept(element)).chain(
            here.into_iter()
                .rev()
                .map(|open| Ancestor::on_tape(self, open)),
        )
    }

    #[inline]
    pub(super) fn bytes(&self, start: u32, end: u32) -> &[u8] {
        match self.window.get(start as usize..end as usize) {
            Some(bytes) => bytes,
            None => self.rewritten_bytes(start, end),
        }
    }

    #[cold]
    fn rewritten_bytes(&self, start: u32, end: u32) -> &[u8] {
        &self.rewritten.as_bytes()[(start ^ REWRITTEN) as usize..(end ^ REWRITTEN) as usize]
    }

    #[inline]
    pub(super) fn string(&self, start: u32, end: u32) -> &str {
        // SAFETY: the decoder admits only whole, valid characters to the window, and the tiers cut
        // it, and the rewritten markup, at ASCII delimiters or at offsets found in a `str`.
        unsafe { checked_text(self.bytes(start, end)) }
    }
}

/// Part of the window as a string, without validating it a second time.
///
/// # Safety
/// The bytes are UTF-8.
#[inline]
pub(super) unsafe fn checked_text(bytes: &[u8]) -> &str {
    debug_assert!(bytes.len() > 4096 || std::str::from_utf8(bytes).is_ok());
    // SAFETY: as promised.
    unsafe { std::str::from_utf8_unchecked(bytes) }
}
