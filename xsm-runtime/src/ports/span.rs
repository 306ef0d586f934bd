//! Input nodes as bytes, a range of the tape at a time.

use std::ops::Range;

use foldhash::HashSet;

use super::writer::Piece;
use super::{Namespaces, Writer};
use crate::Result;
use crate::scan::{Kind, Tape};

/// What is written of a node's tokens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Markup,
    /// A document, or a prefixed element that inherits the output's default namespace. The
    /// outermost elements in no namespace have to undeclare that.
    Exposed {
        /// The depth of an open element that has settled the default for all below it.
        shielded: Option<u32>,
    },
    /// A copy that can be cut.
    Tags {
        namespaces: Namespaces,
        /// Whether only text has come since it was resumed.
        follows_cut: bool,
    },
    /// Nothing: it stands for a string that is written in pieces.
    Pieces {
        /// Whether the next piece gets its separator.
        has_piece: bool,
    },
    /// The values of its text tokens.
    Text,
    /// The content of its one token, a comment or instruction.
    Leaf,
}

/// An input node that is being written.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Span {
    /// The first token that is not yet written.
    pub from: usize,
    pub form: Form,
}

impl Span {
    #[inline]
    pub fn of_tags(from: usize, namespaces: Namespaces, follows_cut: bool) -> Self {
        let form = Form::Tags {
            namespaces,
            follows_cut,
        };
        Self { from, form }
    }
}

impl Writer {
    /// Starts a copy of the node that begins at this token.
    #[inline]
    pub fn begin_copy(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let kind = tape.kind(at);
        let is_leaf = matches!(kind, Kind::Comment | Kind::Instruction);
        if kind == Kind::Text || (!is_leaf && self.drops_markup()) {
            self.span = Some(Span {
                from: at,
                form: Form::Text,
            });
            return self.begin_text(Piece::Text);
        }
        self.enter(if is_leaf { Piece::Leaf } else { Piece::Markup })?;
        let (from, form) = match kind {
            Kind::Open if tape.uses_namespaces() || tape.has_namespace(at) => {
                (at + 1, self.copy_root_tag(tape, at))
            }
            Kind::Open if self.scope.may_have_default() => {
                self.copy_start_tag(tape, at, |writer| writer.declare("", ""));
                (at + 1, Form::Markup)
            }
            Kind::DocumentStart => (at, Form::Exposed { shielded: None }),
            _ => (at, Form::Markup),
        };
        self.span = Some(Span { from, form });
        Ok(())
    }

    /// Starts one string: the string value of the node that begins at this token.
    #[inline]
    pub fn begin_string(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let form = match tape.kind(at) {
            Kind::Comment | Kind::Instruction => Form::Leaf,
            _ => Form::Text,
        };
        self.span = Some(Span { from: at, form });
        self.begin_text(Piece::String)
    }

    /// Writes what this window has of the node in progress, if there is one.
    #[inline]
    pub fn pause(&mut self, tape: &Tape, at: usize) -> Result<()> {
        if let Some(span) = self.span {
            let form = self.flush(tape, span, at);
            self.span = Some(Span { from: 0, form });
        }
        Ok(())
    }

    /// Ends the node in progress at its last token.
    #[inline]
    pub fn end(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let Some(span) = self.span.take() else {
            return Ok(());
        };
        self.flush(tape, span, at + 1);
        match span.form {
            Form::Markup | Form::Exposed { .. } => self.leave(),
            // Its last end tag has been counted already.
            Form::Tags { .. } => {
                self.depth += 1;
                self.leave()
            }
            Form::Text | Form::Leaf | Form::Pieces { .. } => self.end_piece(),
        }
    }

    /// Returns the form for the tokens that follow.
    #[inline]
    pub(super) fn flush(&mut self, tape: &Tape, span: Span, until: usize) -> Form {
        match span.form {
            Form::Markup => self.copy(tape, span.from..until),
            Form::Exposed { shielded } => {
                let shielded = self.copy_exposed(tape, span.from..until, shielded);
                return Form::Exposed { shielded };
            }
            Form::Tags {
                namespaces,
                follows_cut,
            } => return self.copy_tags(tape, span.from..until, namespaces, follows_cut),
            Form::Pieces { .. } => {}
            Form::Text => {
                for at in (span.from..until).filter(|&at| tape.kind(at) == Kind::Text) {
                    self.copy_text(tape, at);
                }
            }
            Form::Leaf => self.copy_text(tape, span.from),
        }
        span.form
    }

    #[inline]
    pub(super) fn copy(&mut self, tape: &Tape, tokens: Range<usize>) {
        tape.raw(tokens, |markup| self.bytes.extend_from_slice(markup));
    }

    #[inline]
    pub(super) fn copy_text(&mut self, tape: &Tape, at: usize) {
        if tape.is_plain_text(at) {
            return self.more_text(tape.text(at).as_bytes());
        }
        let mut text = std::mem::take(&mut self.unescaped);
        text.clear();
        tape.append_text(at, &mut text);
        self.more_text(text.as_bytes());
        self.unescaped = text;
    }

    /// Copies markup that the output's default namespace may reach, and returns the new `shielded`.
    fn copy_exposed(
        &mut self,
        tape: &Tape,
        tokens: Range<usize>,
        mut shielded: Option<u32>,
    ) -> Option<u32> {
        let (mut from, mut at) = (tokens.start, tokens.start);
        while at < tokens.end {
            match (shielded, tape.kind(at)) {
                (Some(depth), _) => {
                    at = tape.next_close(at, depth);
                    shielded = shielded.filter(|_| at >= tokens.end);
                }
                (None, Kind::Open) if declares_default(tape, at) => shielded = Some(tape.depth(at)),
                (None, Kind::Open) if !tape.has_namespace(at) => {
                    self.copy(tape, from..at);
                    self.copy_start_tag(tape, at, |writer| writer.declare("", ""));
                    (from, shielded) = (at + 1, Some(tape.depth(at)));
                }
                (None, Kind::Text) if tape.depth(at) == 1 => {
                    // Copied raw, a `>` could make `]]>` with the text before the document.
                    self.copy(tape, from..at);
                    self.copy_text(tape, at);
                    from = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        self.copy(tape, from..tokens.end);
        shielded
    }

    /// Copies the first start tag, with the namespaces that it has from its ancestors.
    fn copy_root_tag(&mut self, tape: &Tape, at: usize) -> Form {
        let mut has_default = declares_default(tape, at);
        self.copy_start_tag(tape, at, |writer| {
            let declared: HashSet<&str> = tape
                .declared_namespaces(at)
                .map(|(prefix, _)| prefix)
                .collect();
            for (prefix, uri) in tape
                .namespaces_in_scope(at)
                .filter(|(prefix, _)| !declared.contains(prefix))
            {
                has_default |= prefix.is_empty();
                writer.declare(prefix, uri);
            }
            if !has_default && !tape.has_namespace(at) {
                has_default = true;
                writer.declare("", "");
            }
        });
        if has_default || !self.scope.may_have_default() {
            Form::Markup
        } else {
            Form::Exposed { shielded: None }
        }
    }

    #[inline]
    pub(super) fn copy_start_tag(
        &mut self,
        tape: &Tape,
        at: usize,
        declarations: impl FnOnce(&mut Self),
    ) {
        let name = tape.name(at);
        self.bytes.push(b'<');
        self.bytes.extend_from_slice(name);
        declarations(self);
        let mut written = 1 + name.len();
        tape.raw(at..at + 1, |markup| {
            self.bytes
                .extend_from_slice(markup.get(written..).unwrap_or_default());
            written = written.saturating_sub(markup.len());
        });
    }

    #[inline]
    fn declare(&mut self, prefix: &str, uri: &str) {
        self.meet(self.scope.need(prefix, uri), prefix, uri);
    }
}

#[inline]
fn declares_default(tape: &Tape, open: usize) -> bool {
    tape.declared_namespaces(open)
        .any(|(prefix, _)| prefix.is_empty())
}
