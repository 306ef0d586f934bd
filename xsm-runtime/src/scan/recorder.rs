//! Fills a tape, and carries the open elements and namespaces from one tape to the next.
//!
//! Elements opened on the current tape are known only by their tokens, which are chained through
//! `parent`. Those still open when the tape is sealed are copied into the [`State`]. Starting and
//! sealing a tape cost only as much as changed on it, however deep the document is.

use std::ops::Range;
use std::sync::Arc;

use super::ancestor::Element;
use super::state::{OpenElement, Phase, State};
use super::tape::Tape;
use super::token::{Kind, NO_NAMESPACE, NO_PARENT, REWRITTEN, ScopeChange, Splice, Token, flag};
use super::window::{WINDOW, Window};

/// Entities can make any amount of markup from one window, so a tape ends at about this much.
const MOST_REWRITTEN: usize = 4 * WINDOW;

/// The bytes of a token, and where in the window they came from.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub origin: u32,
}

impl Span {
    pub fn in_window(start: usize, length: usize) -> Self {
        Self {
            start: start as u32,
            end: (start + length) as u32,
            origin: start as u32,
        }
    }

    /// No bytes, just after these.
    pub fn after(self) -> Self {
        let origin = if self.start & REWRITTEN == 0 {
            self.end
        } else {
            self.origin
        };
        Self {
            start: self.end,
            end: self.end,
            origin,
        }
    }
}

/// How many `]`, up to two, `text` ends with.
#[inline]
pub(super) fn trailing_brackets(text: &str) -> usize {
    match text.as_bytes() {
        [.., b']', b']'] => 2,
        [.., b']'] => 1,
        _ => 0,
    }
}

#[derive(Debug, Default)]
pub(super) struct Recorder {
    pub tape: Tape,
    pub state: State,
    pub keeps_ancestors: bool,
    /// The innermost open element, if it is on this tape.
    pub parent: u32,
    /// How many elements are open.
    pub depth: u32,
    /// The binding of an element that has no prefix.
    pub default_binding: u32,
    /// Changes whenever a prefix may have come to mean another binding.
    pub scope_version: u64,
    /// The DocumentStart on this tape that has no DocumentEnd yet.
    document: Option<usize>,
    /// Where on the tape each declaration in scope is.
    binding_ids: Vec<u32>,
    /// How many declarations have stayed in scope since the tape began.
    lasting_bindings: usize,
    /// How many elements stayed open from the start of the last tape to its end.
    lasting_elements: usize,
}

impl Recorder {
    /// Empties the tape.
    pub fn begin(&mut self) {
        let tape = &mut self.tape;
        tape.first_ordinal += tape.tokens.len() as u64;
        tape.tokens.clear();
        tape.attributes.clear();
        tape.rewritten.clear();
        tape.splices.clear();
        tape.patches.clear();
        tape.scopes.clear();
        tape.counted = Default::default();
        tape.tag_starts.clear();
        tape.ranks.clear();
        tape.inherited_ranks.clear();
        if let [_, .., last] = tape.documents[..] {
            tape.documents.clear();
            tape.documents.push(last);
        }
        tape.inherited.truncate(self.lasting_elements);
        let newly_open = &self.state.open[self.lasting_elements..];
        tape.inherited
            .extend(newly_open.iter().filter_map(|open| open.element.clone()));
        self.lasting_elements = self.state.open.len();
        self.parent = NO_PARENT;
        self.depth = self.state.open.len() as u32;

        tape.bindings.truncate(self.lasting_bindings);
        (tape.declared).truncate(tape.bindings.last().map_or(0, |last| last.end));
        self.binding_ids.truncate(self.lasting_bindings);
        self.change_scope(0);
        self.lasting_bindings = self.binding_ids.len();
    }

    /// Brings the tape in line with the declarations in scope, from the next token on.
    pub fn change_scope(&mut self, declared: u32) {
        let namespaces = &self.state.namespaces;
        self.binding_ids.truncate(namespaces.stack.len());
        self.lasting_bindings = self.lasting_bindings.min(namespaces.stack.len());
        let mut innermost = self.binding_ids.last().copied().unwrap_or(NO_NAMESPACE);
        for declaration in &namespaces.stack[self.binding_ids.len()..] {
            (self.tape).bind(&declaration.prefix, &declaration.namespace, innermost);
            innermost = self.tape.bindings.len() as u32 - 1;
            self.binding_ids.push(innermost);
        }
        self.tape.scopes.push(ScopeChange {
            token: self.tape.tokens.len() as u32,
            innermost,
            declared,
        });
        self.note_new_scope();
    }

    /// Brings an element's declarations, which are on the tape already, into the state.
    pub fn enter_scope(&mut self, bindings: Range<u32>) {
        self.state.namespaces.enter();
        for id in bindings {
            let (prefix, namespace) = self.tape.binding(id);
            self.state.namespaces.declare(prefix, namespace);
            self.binding_ids.push(id);
        }
        self.note_new_scope();
    }

    fn note_new_scope(&mut self) {
        let namespaces = &self.state.namespaces;
        let default = namespaces
            .find("")
            .filter(|&at| !namespaces.stack[at].namespace.is_empty());
        self.default_binding = default.map_or(NO_NAMESPACE, |at| self.binding_ids[at]);
        self.scope_version += 1;
    }

    /// The binding on this tape of the declaration at this height of the stack.
    #[inline]
    pub fn binding_id(&self, declaration: usize) -> u32 {
        self.binding_ids[declaration]
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.tape.rewritten.len() >= MOST_REWRITTEN
    }

    /// The span of what has been added to the rewritten markup since it was `from` bytes long.
    pub fn rewritten_since(&self, from: usize, origin: usize) -> Span {
        Span {
            start: from as u32 | REWRITTEN,
            end: self.tape.rewritten.len() as u32 | REWRITTEN,
            origin: origin as u32,
        }
    }

    /// Puts markup that is not in the window on the tape.
    pub fn rewrite(&mut self, markup: &str, origin: usize) -> Span {
        let from = self.tape.rewritten.len();
        self.tape.rewritten.push_str(markup);
        self.rewritten_since(from, origin)
    }

    /// Records whether the token at `at` carries straight on from the one before it.
    #[inline(always)]
    fn join(&mut self, at: usize, origin: u32) {
        let token = &self.tape.tokens[at];
        let carries_on = match at.checked_sub(1).map(|before| &self.tape.tokens[before]) {
            Some(before) => {
                before.end == token.start && (before.flags | token.flags) & flag::LITERAL == 0
            }
            None => true,
        };
        let keeps_origin = token.start & REWRITTEN == 0
            || self
                .tape
                .splices
                .last()
                .is_some_and(|splice| splice.origin == origin);
        if !(carries_on && keeps_origin) {
            self.break_before(at as u32, origin);
        }
    }

    /// Records that the token with this number, which may be the next, does not carry straight on.
    #[inline(always)]
    pub fn break_before(&mut self, token: u32, origin: u32) {
        match self.tape.splices.last_mut() {
            Some(last) if last.token == token => last.origin = origin,
            _ => self.tape.splices.push(Splice { token, origin }),
        }
    }

    /// Adds a token at the depth of a child of the innermost open element.
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, span: Span, flags: u8, name_length: usize) -> &mut Token {
        let at = self.tape.tokens.len();
        self.tape.tokens.push(Token {
            start: span.start,
            end: span.end,
            depth: self.depth + 1,
            parent: self.parent,
            attributes: self.tape.attributes.len() as u32,
            binding: NO_NAMESPACE,
            close: 0,
            name_length: u16::try_from(name_length).unwrap_or(u16::MAX),
            kind,
            flags,
        });
        self.join(at, span.origin);
        &mut self.tape.tokens[at]
    }

    /// Makes the last token the innermost open element.
    pub fn descend(&mut self) {
        self.parent = self.tape.tokens.len() as u32 - 1;
        self.depth += 1;
    }

    /// Closes the innermost open element.
    #[inline]
    pub fn close(&mut self, span: Span) {
        if self.close_within_scope(span) {
            self.state.namespaces.leave();
            self.change_scope(0);
        }
    }

    /// The same, but it only says whether the element has declarations to end.
    #[inline(always)]
    pub fn close_within_scope(&mut self, span: Span) -> bool {
        let at = self.tape.tokens.len() as u32;
        self.depth -= 1;
        self.push(Kind::Close, span, 0, 0);
        match self.tape.tokens.get_mut(self.parent as usize) {
            Some(open) => {
                open.close = at;
                self.parent = open.parent;
                open.flags & flag::DECLARES != 0
            }
            None => {
                self.lasting_elements = self.depth as usize;
                self.state.open.pop().is_some_and(|open| open.declares)
            }
        }
    }

    /// The text between two offsets of a token, while the tape does not have the window yet.
    #[inline]
    pub fn written<'a>(&'a self, window: &'a str, start: u32, end: u32) -> &'a str {
        let markup = if start & REWRITTEN == 0 {
            window
        } else {
            &self.tape.rewritten
        };
        &markup[(start & !REWRITTEN) as usize..(end & !REWRITTEN) as usize]
    }

    /// The name of the innermost open element.
    #[inline]
    pub fn open_name<'a>(&'a self, window: &'a str) -> Option<&'a str> {
        let Some(open) = self.tape.tokens.get(self.parent as usize) else {
            return self.state.open.last().map(|open| &*open.name);
        };
        let rest = self.written(window, open.start + 1, open.end);
        Some(match open.name_length {
            u16::MAX => super::names::leading_name(rest),
            length => &rest[..length.into()],
        })
    }

    /// Adds a piece of text that was written so, and that may end in `]`.
    #[inline(always)]
    pub fn piece(&mut self, span: Span, flags: u8, written: &str) {
        let brackets = trailing_brackets(written);
        self.state.brackets = if brackets == written.len() {
            2.min(self.state.brackets + brackets)
        } else {
            brackets
        };
        self.text(span, flags);
    }

    /// Adds a piece of text, unless it would be an empty node or an empty middle.
    #[inline(always)]
    pub fn text(&mut self, span: Span, mut flags: u8) {
        let ends = flags & flag::ENDS != 0;
        if span.start == span.end && !(ends && self.state.in_text) {
            return;
        }
        if !self.state.in_text {
            flags |= flag::STARTS;
        }
        self.push(Kind::Text, span, flags, 0);
        self.state.in_text = !ends;
        if ends {
            self.state.brackets = 0;
        }
    }

    /// Ends the text node, if there is one.
    #[inline]
    pub fn end_text(&mut self, origin: usize) {
        self.text(Span::in_window(origin, 0), flag::ENDS);
    }

    pub fn start_document(&mut self, origin: usize) {
        let at = self.tape.tokens.len();
        self.document = Some(at);
        self.tape.documents.push(self.tape.ordinal(at));
        self.push(Kind::DocumentStart, Span::in_window(origin, 0), 0, 0)
            .depth = 0;
        self.state.phase = Phase::Start;
        self.state.is_standalone = false;
        self.state.dtd = None;
    }

    pub fn end_document(&mut self, origin: usize) {
        self.end_text(origin);
        if let Some(start) = self.document.take() {
            self.tape.tokens[start].close = self.tape.tokens.len() as u32;
        }
        self.push(Kind::DocumentEnd, Span::in_window(origin, 0), 0, 0)
            .depth = 0;
        self.state.phase = Phase::Before;
    }

    /// Ends the tape with its Pause and lends it the window's bytes.
    pub fn seal(&mut self, window: &mut Window) {
        let pause = self.tape.tokens.len() as u32;
        let token = self.push(Kind::Pause, Span::in_window(window.at, 0), 0, 0);
        // The depth that a node here would have, for `Tape::ancestors`.
        token.close = std::mem::replace(&mut token.depth, u32::MAX);
        let tape = &mut self.tape;
        tape.pause_position = window.next_position();
        tape.window = std::mem::take(&mut window.bytes);
        tape.position = window.position;
        tape.earlier_openers = window.dropped_openers.unwrap_or(0);
        tape.least_depth = self.lasting_elements;
        if let Some(start) = self.document.take() {
            tape.tokens[start].close = pause;
        }
        let earlier = self.state.open.len();
        while self.parent != NO_PARENT {
            let open = self.parent as usize;
            tape.tokens[open].close = pause;
            self.state.open.push(OpenElement {
                name: tape.qualified_name(open).into(),
                declares: tape.tokens[open].flags & flag::DECLARES != 0,
                element: self
                    .keeps_ancestors
                    .then(|| Arc::new(Element::new(tape, open))),
            });
            self.parent = tape.tokens[open].parent;
        }
        self.state.open[earlier..].reverse();
    }
}
