//! The tier that reads any XML, one token at a time, and makes every check.
//!
//! quick-xml finds the ends of markup and splits attributes. The
//! rest of well-formedness is here. A step reads from the window or, after a reference, from the
//! entity's text; entities are a stack of frames, never a recursion. A step that lacks input
//! consumes nothing and remembers how far it has searched.

mod document;
mod extent;
mod tag;
mod text;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::extent::{Extent, Markup};
use self::tag::WrittenAttribute;
use super::declaration;
use super::decode::Decoder;
use super::dtd::Dtd;
use super::names::{excerpt, malformed};
use super::options::{Limit, Options};
use super::recorder::{Recorder, Span};
use super::rules::{Fault, Rules};
use super::state::Phase;
use super::tape::Tape;
use super::token::Kind;
use super::window::Window;
use crate::scan::validate::Aside;
use crate::{Error, Result};

/// The text at the next token.
#[derive(Clone, Copy)]
struct Source<'a> {
    rest: &'a str,
    /// Where in the window `rest`, or the outermost reference that led to it, starts.
    origin: usize,
    in_entity: bool,
    /// Whether nothing more can follow `rest`.
    is_complete: bool,
    window: &'a str,
}

enum Step {
    /// This many bytes were read.
    Took(usize),
    /// A reference of this many bytes was read, and its entity comes next.
    Entered(usize, Frame),
    Starved,
}

type Stepped = Result<Step, Fault>;

/// An entity that is being read.
struct Frame {
    entity: usize,
    text: Arc<str>,
    at: usize,
    origin: usize,
    /// How many elements were open at the reference.
    depth: u32,
}

pub(super) struct General {
    pub recorder: Recorder,
    pub rules: Rules,
    pub decoder: Decoder,
    /// Whether a document ends with its root, and its epilog is checked but not recorded.
    pub ends_at_root: bool,
    /// An encoding that a document was read in only because an earlier one declared it.
    pub inherited_encoding: Option<&'static str>,
    extent: Option<Extent>,
    frames: Vec<Frame>,
    /// The entities of `frames`.
    active: HashSet<usize>,
    /// The external entities of this document that have been read.
    loaded: HashMap<usize, Arc<str>>,
    /// The last DOCTYPE as written, since documents in a row tend to repeat it.
    last_doctype: Option<(String, Arc<Dtd>)>,
    /// What the decoder's last declaration says.
    was_standalone: bool,
    written: Vec<WrittenAttribute>,
}

impl General {
    pub fn new(options: &Options, decoder: Decoder, empty: Tape) -> Self {
        let mut recorder = Recorder::default();
        recorder.tape = empty;
        recorder.tape.address.clone_from(&options.address);
        Self {
            recorder,
            rules: Rules::new(options),
            decoder,
            ends_at_root: false,
            inherited_encoding: None,
            extent: None,
            frames: Vec::new(),
            active: HashSet::default(),
            loaded: HashMap::default(),
            last_doctype: None,
            was_standalone: false,
            written: Vec::new(),
        }
    }

    /// A copy, made between two tokens of content, or between two documents.
    pub fn fork(&self) -> Option<Self> {
        let mut fork = Self::new(&self.rules.options, self.decoder.fork()?, Tape::default());
        fork.recorder.state = self.recorder.state.clone();
        (fork.recorder.tape.documents).extend(self.recorder.tape.documents.last());
        (fork.recorder.tape.input_name).clone_from(&self.recorder.tape.input_name);
        fork.recorder.keeps_ancestors = self.recorder.keeps_ancestors;
        fork.rules.is_version_1_1 = self.rules.is_version_1_1;
        fork.ends_at_root = self.ends_at_root;
        fork.last_doctype.clone_from(&self.last_doctype);
        fork.was_standalone = self.was_standalone;
        fork.loaded.clone_from(&self.loaded);
        Some(fork)
    }

    /// Whether the next bytes are in the window, and are character data or the start of markup.
    #[inline]
    pub fn is_in_content(&self) -> bool {
        self.recorder.state.phase == Phase::Content && self.is_between_tokens()
    }

    #[inline]
    pub fn is_between_tokens(&self) -> bool {
        !self.recorder.state.in_cdata && self.extent.is_none() && self.frames.is_empty()
    }

    /// Forgets the search for the end of markup that the last window cut, if that is cheap, so that
    /// the vector tier can read it.
    pub fn reconsider(&mut self, window: &Window) {
        self.extent
            .take_if(|extent| extent.is_cheap_to_repeat(window.end - window.at));
    }

    /// Whether the next bytes look like the start tag of a document's single root.
    #[inline]
    pub fn is_at_root(&self, window: &Window) -> bool {
        (Phase::Start..Phase::Content).contains(&self.recorder.state.phase)
            && !self.rules.options.fragment
            && self.is_between_tokens()
            && matches!(
                window.text().as_bytes()[window.at..],
                [b'<', b'A'..=u8::MAX, ..]
            )
    }

    /// Whether the bytes after the next `?>` might be in another encoding, or another version of XML.
    pub fn expects_declaration(&self) -> bool {
        let is_at_start = self.recorder.state.phase <= Phase::Blanks;
        match self.rules.options.documents {
            // Only the first declaration is looked for there, at some cost for each tag before it.
            true if self.decoder.reads_utf16() => is_at_start && self.rules.read == 0,
            documents => documents || is_at_start,
        }
    }

    /// Reads a token or so. Says false if that takes more input, or all has been read.
    pub fn step(&mut self, window: &mut Window) -> Result<bool> {
        let entity = self
            .frames
            .last()
            .map(|frame| (frame.text.clone(), frame.at, frame.origin));
        let text = window.text();
        let source = match &entity {
            Some((entity, at, origin)) => Source {
                rest: &entity[*at..],
                origin: *origin,
                in_entity: true,
                is_complete: true,
                window: text,
            },
            None => Source {
                rest: &text[window.at..],
                origin: window.at,
                in_entity: false,
                is_complete: self.decoder.is_drained(),
                window: text,
            },
        };
        let origin = source.origin;
        self.rules.read = window.dropped + origin as u64;
        let stepped = self.read(source);
        self.rules.repairs.locate(|| window.place(origin));
        let (length, entered) = match stepped {
            Ok(Step::Took(length)) => (length, None),
            Ok(Step::Entered(length, frame)) => (length, Some(frame)),
            Ok(Step::Starved) => return Ok(false),
            Err(Fault { offset, error }) if entity.is_none() => {
                return Err(error.in_input(window.place(origin + offset)));
            }
            Err(fault) => return Err(self.in_entity(fault.error).in_input(window.place(origin))),
        };
        match self.frames.last_mut() {
            Some(frame) => frame.at += length,
            None => window.at += length,
        }
        self.frames.extend(entered);
        Ok(true)
    }

    /// Adds the name of the entity being read to an error whose place is only the reference.
    #[cold]
    fn in_entity(&self, error: Error) -> Error {
        let (Some(frame), Some(dtd), None) = (
            self.frames.last(),
            &self.recorder.state.dtd,
            error.input_place(),
        ) else {
            return error;
        };
        let name = dtd.entity_name(frame.entity);
        let named = Error::new(
            error.kind(),
            format!("in the entity &{name};: {}", error.message()),
        );
        error.value().into_iter().fold(named, Error::with_value)
    }

    fn read(&mut self, source: Source) -> Stepped {
        let state = &self.recorder.state;
        match (state.phase, source.rest.as_bytes().first()) {
            (Phase::Done, _) => Ok(Step::Starved),
            (Phase::Before, _) => Ok(self.before_document(source)),
            _ if state.in_cdata => self.cdata(source),
            (_, None) if source.in_entity => self.leave_entity(),
            (_, None) if source.is_complete => self.end_of_input(source),
            (_, None) => Ok(Step::Starved),
            (_, Some(b'<')) => self.markup(source),
            (Phase::Content, _) => self.text(source),
            _ => self.text_outside_root(source),
        }
    }

    fn leave_entity(&mut self) -> Stepped {
        if self
            .frames
            .last()
            .is_some_and(|frame| frame.depth != self.recorder.depth)
        {
            return Err(malformed("an element that starts in an entity must end in it").into());
        }
        if let Some(frame) = self.frames.pop() {
            self.active.remove(&frame.entity);
        }
        Ok(Step::Took(0))
    }

    fn markup(&mut self, source: Source) -> Stepped {
        const CDATA: &str = "<![CDATA[";
        let rest = source.rest;
        let markup = match rest.as_bytes().get(1) {
            Some(b'/') => Markup::EndTag,
            Some(b'?') => Markup::Instruction,
            Some(b'!') if rest.starts_with("<!--") => Markup::Comment,
            Some(b'!') if rest.starts_with("<!DOCTYPE") => Markup::Doctype,
            Some(b'!') if rest.starts_with(CDATA) => {
                if self.recorder.depth == 0 && !self.rules.options.fragment {
                    return Err(malformed(
                        "a CDATA section outside the root element; --fragment allows it",
                    )
                    .into());
                }
                self.leave_start();
                self.recorder.state.in_cdata = true;
                self.rules.note(Aside::Cdata, &self.recorder.tape);
                return Ok(Step::Took(CDATA.len()));
            }
            Some(b'!') | None
                if ["<!--", "<!DOCTYPE", CDATA]
                    .iter()
                    .any(|opening| opening.starts_with(rest)) =>
            {
                return self.starve(source, "a tag");
            }
            Some(b'!') => {
                return Err(
                    malformed("<! must begin <!--, <![CDATA[ or <!DOCTYPE, in capitals").into(),
                );
            }
            // The vector tier can then read the next root too.
            _ if self.recorder.state.phase == Phase::Epilog
                && rest[1..].starts_with(crate::xml::starts_name)
                && self.next_document(source)? =>
            {
                return Ok(Step::Took(0));
            }
            _ => Markup::StartTag,
        };
        self.recorder.end_text(source.origin);
        let Some(length) = self.find_end(markup, source)? else {
            if markup == Markup::Doctype && source.is_complete {
                // Reading what there is tells which declaration swallowed the rest.
                self.doctype(source, rest)?;
            }
            return self.starve(source, markup.description());
        };
        let whole = &rest[..length];
        match markup {
            Markup::StartTag => self.start_tag(source, whole)?,
            Markup::EndTag => self.end_tag(source, whole)?,
            Markup::Doctype => self.doctype(source, whole)?,
            Markup::Instruction if declaration::is_declaration(whole) => {
                self.declaration(source, whole)?
            }
            Markup::Instruction
                if self.rules.options.allows_raw_text
                    && whole.starts_with(crate::xml::RAW_TEXT) =>
            {
                self.leaf(
                    Kind::Instruction,
                    source,
                    whole,
                    crate::xml::RAW_TARGET.len(),
                );
            }
            Markup::Instruction => {
                let target = declaration::check_instruction(whole)?;
                self.leaf(Kind::Instruction, source, whole, target.len());
            }
            Markup::Comment | Markup::Reference => {
                declaration::check_comment(whole)?;
                self.leaf(Kind::Comment, source, whole, 0);
            }
        }
        Ok(Step::Took(length))
    }

    /// The length of the markup at `source`, if all of it is there.
    fn find_end(&mut self, markup: Markup, source: Source) -> Result<Option<usize>> {
        let mut extent = self.extent.take().unwrap_or_else(|| Extent::new(markup));
        let length = extent.find(source.rest.as_bytes());
        self.rules
            .check(Limit::Tag, length.unwrap_or(source.rest.len()))?;
        if length.is_none() && !source.is_complete {
            self.extent = Some(extent);
        }
        Ok(length)
    }

    /// Waits for the rest of `what`, or fails if none can come.
    fn starve(&self, source: Source, what: &str) -> Stepped {
        if !source.is_complete {
            return Ok(Step::Starved);
        }
        let whole = if source.in_entity { "entity" } else { "input" };
        let context = self
            .recorder
            .open_name(source.window)
            .map(|name| format!(", with <{name}> not closed"));
        let error = malformed(format!(
            "unexpected end of the {whole} inside {what}{}",
            context.unwrap_or_default()
        ));
        Err(Some(excerpt(source.rest))
            .filter(|shown| !shown.is_empty())
            .into_iter()
            .fold(error, Error::with_value)
            .into())
    }

    fn leaf(&mut self, kind: Kind, source: Source, markup: &str, name_length: usize) {
        if self.has_ended_at_root() {
            return;
        }
        self.leave_start();
        let span = self.span(source, markup);
        self.recorder.push(kind, span, 0, name_length);
    }

    /// The span of `markup`, which `source` starts with.
    #[inline]
    fn span(&mut self, source: Source, markup: &str) -> Span {
        if source.in_entity {
            self.recorder.rewrite(markup, source.origin)
        } else {
            Span::in_window(source.origin, markup.len())
        }
    }

    /// Notes that it is too late for an XML declaration.
    fn leave_start(&mut self) {
        let phase = &mut self.recorder.state.phase;
        *phase = Phase::Prolog.max(*phase);
    }
}
