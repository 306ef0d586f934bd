//! Input elements that are copied with some of their content replaced.
//!
//! Such a copy is one span of the tape that can be *cut* before a node and *resumed* after it. What is
//! written between needs the true depth and namespaces, so unlike a plain copy it looks at each tag.
//! Only a tag whose declarations change is written apart; the bytes between such tags move as one.

use std::ops::Range;

use super::scope::Need;
use super::span::{Form, Span};
use super::writer::{Last, NO_TAG, Piece, write_name};
use super::{Namespaces, Writer};
use crate::Result;
use crate::scan::{Kind, Tape};

impl Writer {
    /// Starts a copy that can be [cut](Self::cut) of the element that opens at this token. It goes on
    /// with [`Self::pause`] and [`Self::end`].
    pub fn begin_tags(&mut self, tape: &Tape, at: usize, namespaces: Namespaces) -> Result<()> {
        self.enter(Piece::Markup)?;
        self.write_tag(tape, at, namespaces, None);
        self.note_open_tag();
        self.span = Some(Span::of_tags(at + 1, namespaces, false));
        Ok(())
    }

    /// Writes the copy up to this token, and leaves room for something else.
    #[inline]
    pub fn cut(&mut self, tape: &Tape, at: usize) -> Result<()> {
        if let Some(span) = self.span.take() {
            self.flush(tape, span, at);
        }
        Ok(())
    }

    /// Goes on with the copy after this token.
    #[inline]
    pub fn resume(&mut self, _: &Tape, at: usize, namespaces: Namespaces) -> Result<()> {
        self.span = Some(Span::of_tags(at + 1, namespaces, true));
        Ok(())
    }

    /// Opens a copy of the tag at this token, which takes no more attributes. It is closed as a
    /// constructor is.
    pub fn start_tag_of(&mut self, tape: &Tape, at: usize, namespaces: Namespaces) -> Result<()> {
        self.enter(Piece::Markup)?;
        self.write_tag(tape, at, namespaces, None);
        if self.bytes.ends_with(b"/>") {
            self.bytes.remove(self.bytes.len() - 2);
        }
        self.tag_end = self.bytes.len();
        self.end_tags.extend_from_slice(b"</");
        self.end_tags.extend_from_slice(tape.name(at));
        self.end_tags.push(b'>');
        Ok(())
    }

    /// Copies tokens, and gives the form for those that follow.
    pub(super) fn copy_tags(
        &mut self,
        tape: &Tape,
        tokens: Range<usize>,
        namespaces: Namespaces,
        mut follows_cut: bool,
    ) -> Form {
        let Range {
            start: mut from,
            end,
        } = tokens;
        if from < end {
            self.last = Last::Other;
        }
        // Copied raw, a `>` could make `]]>` with the text before the cut.
        while follows_cut && from < end && tape.kind(from) == Kind::Text {
            self.copy_text(tape, from);
            from += 1;
        }
        let first = from;
        if from < end
            && std::mem::take(&mut follows_cut)
            && tape.kind(from) == Kind::Close
            && self.is_tag_open()
        {
            self.close_empty();
            from += 1;
        }
        let may_declare = tape.uses_namespaces() || self.scope.may_have_default();
        for at in first..end {
            match tape.kind(at) {
                Kind::Open => {
                    self.depth += 1;
                    if may_declare && self.is_rewritten(tape, at, namespaces) {
                        self.copy(tape, from..at);
                        self.write_tag(tape, at, namespaces, Some(end));
                        from = at + 1;
                    }
                }
                Kind::Close => {
                    self.scope.leave(self.depth);
                    self.depth -= 1;
                }
                _ => {}
            }
        }
        self.copy(tape, from..end);
        if first < end && tape.kind(end - 1) == Kind::Open {
            self.note_open_tag();
        }
        Form::Tags {
            namespaces,
            follows_cut,
        }
    }

    /// If all that an element had is cut out, it ends as an empty one.
    fn note_open_tag(&mut self) {
        self.tag_end = match self.bytes.ends_with(b"/>") {
            true => NO_TAG,
            false => self.bytes.len(),
        };
    }

    #[inline]
    fn is_rewritten(&self, tape: &Tape, at: usize, namespaces: Namespaces) -> bool {
        tape.declared_namespaces(at).next().is_some()
            || namespaces == Namespaces::Used
                && (self.scope.need(tape.split_name(at).0, tape.namespace(at)) != Need::Nothing
                    || tape.attributes(at).any(|it| !it.prefix.is_empty()))
    }

    /// Writes a start tag. If its parent has been copied, that copy runs `until` a token.
    fn write_tag(&mut self, tape: &Tape, at: usize, namespaces: Namespaces, until: Option<usize>) {
        let is_root = until.is_none();
        let mut declared = tape.declared_namespaces(at).peekable();
        // Only what lies within an element needs to know of its bindings.
        let has_content = until.is_none_or(|until| tape.close_of(at) >= until.min(at + 3));
        let require =
            |writer: &mut Self, prefix: &str, uri: &str| match writer.scope.need(prefix, uri) {
                Need::Nothing => {}
                need if !has_content && tape.attributes(at).len() == 0 => {
                    writer.meet(need, prefix, uri)
                }
                _ => writer.bind(prefix, uri),
            };
        if namespaces == Namespaces::All {
            return self.copy_start_tag(tape, at, |writer| {
                for (prefix, uri) in declared {
                    writer.scope.bind(prefix, uri, writer.depth);
                }
                if is_root {
                    let mut has_default = false;
                    for (prefix, uri) in tape.namespaces_in_scope(at) {
                        has_default |= prefix.is_empty();
                        require(writer, prefix, uri);
                    }
                    if !has_default {
                        require(writer, "", "");
                    }
                }
            });
        }
        let bind_used = |writer: &mut Self| {
            let attributes = tape.attributes(at).filter(|it| !it.prefix.is_empty());
            let own = (tape.split_name(at).0, tape.namespace(at));
            for (prefix, uri) in [own]
                .into_iter()
                .chain(attributes.map(|it| (it.prefix, it.namespace)))
            {
                if prefix != "xml" {
                    require(writer, prefix, uri);
                }
            }
        };
        if declared.peek().is_none() {
            return self.copy_start_tag(tape, at, bind_used);
        }
        self.bytes.push(b'<');
        self.bytes.extend_from_slice(tape.name(at));
        bind_used(self);
        for attribute in tape.attributes(at) {
            self.bytes.push(b' ');
            write_name(&mut self.bytes, attribute.prefix, attribute.local);
            self.finish_attribute(&attribute.value);
            self.bytes.pop();
        }
        let mut is_empty = false;
        tape.raw(at..at + 1, |markup| is_empty = markup.ends_with(b"/>"));
        self.bytes
            .extend_from_slice(if is_empty { b"/>" } else { b">" });
    }
}
