//! What lies around the root: the prolog, the epilog, and where one document gives way to the next.

use std::sync::Arc;

use super::{General, Source, Step, Stepped};
use crate::Result;
use crate::scan::declaration;
use crate::scan::dtd::Dtd;
use crate::scan::names::{leading_space, malformed};
use crate::scan::recorder::Span;
use crate::scan::repair::Repair;
use crate::scan::rules::Fault;
use crate::scan::state::Phase;
use crate::scan::validate::Aside;

const BYTE_ORDER_MARK: char = '\u{FEFF}';

impl General {
    pub(super) fn before_document(&mut self, source: Source) -> Step {
        let is_one_of_many = self.rules.options.documents;
        let blanks = leading_space(source.rest);
        if is_one_of_many && blanks > 0 {
            return Step::Took(blanks);
        }
        if source.rest.is_empty() && !source.is_complete {
            return Step::Starved;
        }
        if source.rest.is_empty() && is_one_of_many {
            self.recorder.state.phase = Phase::Done;
        } else {
            self.recorder.start_document(source.origin);
        }
        Step::Took(0)
    }

    /// Ends the document and starts another, if the last is whole and there may be many.
    pub(super) fn next_document(&mut self, source: Source) -> Result<bool> {
        let options = &self.rules.options;
        let phase = self.recorder.state.phase;
        if !options.documents || phase < Phase::Content || source.in_entity {
            return Ok(false);
        }
        if self.recorder.depth == 1 && !options.fragment && declaration::is_declaration(source.rest)
        {
            self.close_root(source)?;
        }
        if self.recorder.depth > 0 {
            return Ok(false);
        }
        self.end_document(source);
        self.recorder.start_document(source.origin);
        self.loaded.clear();
        if !declaration::is_declaration(source.rest) {
            self.inherited_encoding = self.inherited_encoding.or(self.decoder.declared());
        }
        Ok(true)
    }

    fn close_root(&mut self, source: Source) -> Result<()> {
        let name = self
            .recorder
            .open_name(source.window)
            .unwrap_or_default()
            .to_owned();
        self.rules.repair(
            Repair::OpenRoot,
            format_args!("</{name}> is missing, so the input may be truncated"),
        )?;
        self.recorder.end_text(source.origin);
        let span = self.recorder.rewrite(&format!("</{name}>"), source.origin);
        self.close(span);
        Ok(())
    }

    pub(super) fn close(&mut self, span: Span) {
        self.recorder.close(span);
        self.note_content(span.after().origin as usize);
    }

    /// Notes that content has been read up to `origin`, which may be the end of the root.
    #[inline]
    pub fn note_content(&mut self, origin: usize) {
        self.recorder.state.phase = Phase::Content;
        if self.recorder.depth == 0 && !self.rules.options.fragment {
            if self.ends_at_root {
                self.recorder.end_document(origin);
            }
            self.recorder.state.phase = Phase::Epilog;
        }
    }

    pub fn has_ended_at_root(&self) -> bool {
        self.ends_at_root && self.recorder.state.phase == Phase::Epilog
    }

    fn end_document(&mut self, source: Source) {
        if !self.has_ended_at_root() {
            self.recorder.end_document(source.origin);
        }
    }

    pub(super) fn end_of_input(&mut self, source: Source) -> Stepped {
        let is_fragment = self.rules.options.fragment;
        if self.recorder.depth == 1 && !is_fragment {
            self.close_root(source)?;
        }
        if let Some(name) = self.recorder.open_name(source.window) {
            return Err(malformed(format!(
                "unexpected end of the input, which may be truncated: <{name}> is not closed"
            ))
            .into());
        }
        if self.recorder.state.phase < Phase::Content && !is_fragment {
            let is_empty = self.recorder.state.phase <= Phase::Blanks;
            let fault = if is_empty {
                "the input is empty"
            } else {
                "unexpected end of the input"
            };
            return Err(malformed(format!("{fault}: there is no root element")).into());
        }
        self.end_document(source);
        self.recorder.state.phase = Phase::Done;
        Ok(Step::Took(0))
    }

    pub(super) fn text_outside_root(&mut self, source: Source) -> Stepped {
        let blanks = leading_space(source.rest);
        let phase = &mut self.recorder.state.phase;
        *phase = Phase::Blanks.max(*phase);
        if self.rules.options.fragment {
            let step = self.text(source)?;
            if matches!(step, Step::Took(length) | Step::Entered(length, _) if length > blanks) {
                self.leave_start();
            }
            return Ok(step);
        }
        if blanks > 0 {
            return Ok(Step::Took(blanks));
        }
        if *phase == Phase::Epilog && source.rest.starts_with(BYTE_ORDER_MARK) {
            if self.rules.options.documents {
                self.decoder.note_mark();
                return Ok(Step::Took(BYTE_ORDER_MARK.len_utf8()));
            }
            let message = "a byte order mark after the root element; --documents reads several documents in a row";
            return Err(malformed(message).into());
        }
        let side = if *phase == Phase::Epilog {
            "after"
        } else {
            "before"
        };
        let first = &source.rest[..source.rest.ceil_char_boundary(1)];
        let message = format!(
            "text {side} the root element, so this is not an XML document (--fragment reads content with no single root)"
        );
        Err(malformed(message).with_value(first).into())
    }

    pub(super) fn declaration(&mut self, source: Source, markup: &str) -> Result<()> {
        self.next_document(source)?;
        match self.recorder.state.phase {
            Phase::Start => {}
            Phase::Blanks if !source.in_entity => self.rules.repair(Repair::LeadingBlanks, "")?,
            _ if self.rules.options.documents || self.recorder.depth > 0 => {
                return Err(malformed(
                    "an XML declaration may only come first in a document",
                ));
            }
            _ => {
                return Err(malformed(
                    "an XML declaration may only come first; --documents reads several documents in a row",
                ));
            }
        }
        if markup != self.decoder.declaration {
            let declared = declaration::read(markup)?;
            let version = declared
                .version
                .ok_or_else(|| malformed("the XML declaration must start with version=\"1.0\""))?;
            self.decoder.declare(declared.encoding)?;
            self.rules.is_version_1_1 = version == "1.1";
            self.was_standalone = declared.standalone == Some("yes");
            if self.rules.options.documents {
                markup.clone_into(&mut self.decoder.declaration);
            }
        }
        self.recorder.state.is_standalone = self.was_standalone;
        self.leave_start();
        Ok(())
    }

    pub(super) fn doctype(&mut self, source: Source, markup: &str) -> Result<(), Fault> {
        self.next_document(source)?;
        let state = &mut self.recorder.state;
        if state.phase >= Phase::Content || state.dtd.is_some() {
            let hint = if state.phase == Phase::Epilog {
                "; --documents reads several documents in a row"
            } else {
                ""
            };
            return Err(malformed(format!(
                "there may be only one DOCTYPE, before the root element{hint}"
            ))
            .into());
        }
        let dtd = match &self.last_doctype {
            Some((written, dtd))
                if written == markup && dtd.is_standalone() == state.is_standalone =>
            {
                dtd.clone()
            }
            _ => Arc::new(Dtd::from_doctype(
                markup,
                state.is_standalone,
                &mut self.rules,
            )?),
        };
        if self.rules.options.documents {
            self.last_doctype = Some((markup.to_owned(), dtd.clone()));
        }
        state.dtd = Some(dtd.clone());
        self.rules.note(Aside::Doctype(dtd), &self.recorder.tape);
        self.leave_start();
        Ok(())
    }
}
