//! Character data, CDATA sections and the references among them.
//!
//! A step reads one piece: as much text as has come, with its predefined references left as they
//! are and its plain-text entities written in. Anything else that an `&` begins gets a step to itself.

use std::sync::Arc;

use super::extent::Markup;
use super::{Frame, General, Source, Step, Stepped};
use crate::Result;
use crate::scan::dtd::{self, Dtd, EntityValue};
use crate::scan::external::External;
use crate::scan::names::malformed;
use crate::scan::options::Limit;
use crate::scan::recorder::trailing_brackets;
use crate::scan::reference::{self, Reference};
use crate::scan::token::flag;
use crate::scan::validate::Aside;
use crate::scan::window::WINDOW;

/// As much of the source as one piece may take, and whether the source ends there for good.
fn piece_of(source: Source<'_>) -> (&str, bool) {
    let piece = &source.rest[..source.rest.floor_char_boundary(2 * WINDOW)];
    (
        piece,
        source.is_complete && piece.len() == source.rest.len(),
    )
}

impl General {
    pub(super) fn text(&mut self, source: Source) -> Stepped {
        if self.extent.is_some() {
            return self.reference(source);
        }
        // A CDATA section or an entity can leave `]]` and `>` side by side, which `raw` must not.
        for (needed, start, escaped) in [(2, ">", "&gt;"), (1, "]>", "]&gt;")] {
            if self.recorder.state.brackets >= needed && source.rest.starts_with(start) {
                self.rewritten_piece(escaped, source);
                return Ok(Step::Took(start.len()));
            }
        }
        let (text, is_last) = piece_of(source);
        let bytes = text.as_bytes();
        let from = self.recorder.tape.rewritten.len();
        let mut flags = 0;
        // Text before this has gone into the rewritten markup.
        let mut copied = 0;
        let mut at = 0;
        let end = loop {
            let Some(found) = memchr::memchr3(b'<', b'&', b'>', &bytes[at..]) else {
                // Brackets wait until it is known whether `>` follows them.
                break if is_last {
                    text.len()
                } else {
                    text.len() - trailing_brackets(text)
                };
            };
            at += found;
            if bytes[at] == b'<' {
                if bytes.get(at + 1).is_some_and(|&next| next != b'!') {
                    flags |= flag::ENDS;
                }
                break at;
            } else if bytes[at] == b'>' {
                if text[..at].ends_with("]]") {
                    break at - 2;
                }
                at += 1;
            } else if let Some((_, length)) = reference::read_builtin(&text[at..]) {
                flags |= flag::ESCAPED;
                at += length;
            } else if !source.in_entity
                && !self.recorder.is_full()
                && let Some(dtd) = &self.recorder.state.dtd
                && let Some((value, length)) = dtd.plain_entity(&text[at..])
                && self.rules.try_expand(value.len(), at)
            {
                self.recorder
                    .tape
                    .rewritten
                    .extend([&text[copied..at], value]);
                at += length;
                copied = at;
            } else {
                break at;
            }
        };
        if end == 0 {
            return match bytes {
                [b'&', ..] => self.reference(source),
                [b']', b']', b'>', ..] => {
                    Err(malformed("text may not contain ]]>; write ]]&gt;").into())
                }
                _ => Ok(Step::Starved),
            };
        }
        let tail = &text[copied..end];
        let span = if source.in_entity && tail.contains('\r') {
            flags |= flag::ESCAPED;
            self.recorder
                .rewrite(&tail.replace('\r', "&#xD;"), source.origin)
        } else if copied > 0 {
            self.recorder.tape.rewritten.push_str(tail);
            self.recorder.rewritten_since(from, source.origin)
        } else {
            self.span(source, tail)
        };
        self.recorder.piece(span, flags, &text[..end]);
        Ok(Step::Took(end))
    }

    fn rewritten_piece(&mut self, escaped: &str, source: Source) {
        let span = self.recorder.rewrite(escaped, source.origin);
        self.recorder.piece(span, flag::ESCAPED, escaped);
    }

    pub(super) fn cdata(&mut self, source: Source) -> Stepped {
        let (text, _) = piece_of(source);
        let close =
            memchr::memchr_iter(b'>', text.as_bytes()).find(|&at| text[..at].ends_with("]]"));
        let value = &text[..close.map_or(text.len() - trailing_brackets(text), |at| at - 2)];
        if value.is_empty() && close.is_none() {
            return self.starve(source, "a CDATA section");
        }
        let is_literal = memchr::memchr3(b'<', b'&', b'>', value.as_bytes()).is_some()
            || (source.in_entity && value.contains('\r'));
        let span = self.span(source, value);
        self.recorder
            .piece(span, if is_literal { flag::LITERAL } else { 0 }, value);
        self.recorder.state.in_cdata = close.is_none();
        Ok(Step::Took(close.map_or(value.len(), |at| at + 1)))
    }

    fn reference(&mut self, source: Source) -> Stepped {
        let Some(extent) = self.find_end(Markup::Reference, source)? else {
            if source.is_complete && (source.in_entity || self.rules.options.lenient) {
                return self.resolve(source);
            }
            return self.starve(source, Markup::Reference.description());
        };
        // The other half of a surrogate pair may be on its way.
        let after = &source.rest.as_bytes()[extent..];
        let may_pair = after.len() < reference::LONGEST_HALF
            && after.split_first().is_none_or(|(&first, rest)| {
                first == b'&' && rest.iter().all(|&byte| reference::is_inner_byte(byte))
            });
        if may_pair && !source.is_complete && reference::read(source.rest).0 == Reference::Illegal {
            return Ok(Step::Starved);
        }
        self.resolve(source)
    }

    fn resolve(&mut self, source: Source) -> Stepped {
        let (reference, length) = reference::read(source.rest);
        let written = &source.rest[..length];
        let dtd = self.recorder.state.dtd.clone();
        match reference {
            Reference::Character(_) | Reference::Predefined(_) => {
                let span = self.span(source, written);
                self.recorder.piece(span, flag::ESCAPED, written);
            }
            Reference::Entity(name)
                if let Some((dtd, entity)) =
                    dtd::find_entity(dtd.as_deref(), name, &self.rules)? =>
            {
                return Ok(Step::Entered(length, self.enter(dtd, entity, source)?));
            }
            _ => {
                let (text, length) = dtd::repair_reference(reference, written, &mut self.rules)?;
                reference::escape_text(&text, &mut |part| self.rewritten_piece(part, source));
                return Ok(Step::Took(length));
            }
        }
        Ok(Step::Took(length))
    }

    fn enter(&mut self, dtd: &Dtd, entity: usize, source: Source) -> Result<Frame> {
        let name = dtd.entity_name(entity);
        if !self.active.insert(entity) {
            return Err(dtd::entity_loop(name));
        }
        self.rules.check(Limit::Depth, self.frames.len() + 1)?;
        let text: Arc<str> = match dtd.entity_value(entity) {
            EntityValue::Internal(text) => text.clone(),
            EntityValue::Unparsed { .. } => {
                return Err(malformed(format!("&{name}; refers to an unparsed entity")));
            }
            EntityValue::External { .. } if !self.rules.options.load_dtd => {
                return Err(malformed(format!(
                    "the entity &{name}; is in another file; --load-dtd reads local files"
                )));
            }
            EntityValue::External { .. } if let Some(text) = self.loaded.get(&entity) => {
                text.clone()
            }
            EntityValue::External { address, directory } => {
                let external = External::at_address(address, directory, &mut self.rules)?;
                self.loaded.entry(entity).or_insert(external.text).clone()
            }
        };
        self.rules.expand(text.len())?;
        self.rules.note(Aside::Reference, &self.recorder.tape);
        Ok(Frame {
            entity,
            text,
            at: 0,
            origin: source.origin,
            depth: self.recorder.depth,
        })
    }
}
