//! Validation against an XSD, in one pass over each tape.
//!
//! Each open element has a frame, with its type and its position in that type's automaton. A start tag
//! costs one look-up, by the position and the name, which gives the next position and the child's
//! declaration. An element that is only a valid value gets no frame. Whatever is unusual or wrong
//! leaves these paths for general ones, so each message is made in one place.
//!
//! | Module | Checks |
//! |---|---|
//! | `children` | That a child may come here, and `recovery` how to go on if it may not |
//! | `elements` | Its declaration, `xsi:type` and `xsi:nil` |
//! | `attributes`, `values` | Its attributes, and its text |
//! | `identity`, `keys` | IDs, keys, and references to them |

mod attributes;
mod children;
mod elements;
mod identity;
mod keys;
mod memo;
mod plan;
mod recovery;
mod threads;
mod values;

use std::fmt::Display;
use std::sync::Arc;

use smol_str::SmolStr;

use self::children::Step;
use self::identity::Identities;
use self::keys::Keys;
use self::memo::Memo;
use self::plan::Plan;
pub(super) use self::plan::Plans;
use self::recovery::Trouble;
use super::{Aside, Asides, Report, Violation, invalid};
use crate::scan::dtd::Dtd;
use crate::scan::token::{Position, Token, flag};
use crate::scan::xsd::automaton::START;
use crate::scan::xsd::simple::{Judge, is_blank, trimmed};
use crate::scan::xsd::{ANY_TYPE, ElementId, Model, Name, Symbol, TypeId};
use crate::scan::{Kind, Options, Tape};
use crate::{Error, ErrorKind};

/// What an open element may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// It is the document, which holds roots.
    Document,
    /// Anything: it is not checked.
    Skip,
    Empty,
    Nil,
    /// Any text.
    Text,
    /// Text, which is gathered and then checked.
    Value,
    /// Children, by its position alone.
    Position,
    /// Children, by rows of an automaton with counters.
    Rows,
    /// The members of an `all`. Its rows are a bit for each that has come.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Frame {
    mode: Mode,
    /// Whether any text is right in it.
    takes_text: bool,
    /// Whether it is a field of an identity constraint.
    is_field: bool,
    position: u32,
    /// That of its plan.
    first_state: u32,
    /// In the mode `Position`, whether it may end here.
    is_final: bool,
    kind: TypeId,
    element: Option<ElementId>,
    /// Where its rows start.
    rows: usize,
    /// Its start tag, if that is on this tape.
    open: usize,
}

/// What one tape is checked with.
struct Pass<'a> {
    model: &'a Model,
    plans: &'a [Plan],
    tape: &'a Tape,
    /// The namespace of each binding on the tape.
    namespaces: &'a [Symbol],
}

impl Pass<'_> {
    #[inline]
    fn namespace(&self, at: usize) -> Symbol {
        self.namespaces[self.tape.tokens[at].binding as usize]
    }

    fn name(&self, at: usize) -> Name {
        Name {
            namespace: self.namespace(at),
            local: self.model.symbols.find(self.tape.split_name(at).1),
        }
    }

    /// What a prefix means at a start tag.
    fn resolve(&self, at: usize, prefix: &str) -> Option<SmolStr> {
        values::resolve(self.tape.namespaces_in_scope(at), prefix)
    }
}

pub(super) struct XsdChecker {
    plans: Arc<Plans>,
    steps: Memo<Option<Step>>,
    attribute_uses: Memo<Option<usize>>,
    judge: Judge,
    /// The document, and then each open element, so that a depth is an index.
    frames: Vec<Frame>,
    rows: Vec<u64>,
    /// The place and the name of each of the first frames, which began on earlier tapes.
    earlier: Vec<(Position, SmolStr)>,
    troubles: Vec<Trouble>,
    /// The value so far of the innermost element, and the namespaces in scope there if it needs them.
    text: String,
    prefixes: Vec<(SmolStr, SmolStr)>,
    /// Whether the text node that goes on has been reported.
    is_text_blamed: bool,
    ids: Keys,
    identities: Identities,
    dtd: Option<Arc<Dtd>>,
    /// The last offset on this tape whose position was counted.
    counted: (usize, Position),
    /// What is wrong with the current token.
    faults: Vec<Error>,
}

impl XsdChecker {
    pub fn new(plans: Arc<Plans>) -> Self {
        let mut checker = Self {
            plans,
            steps: Memo::new(),
            attribute_uses: Memo::new(),
            judge: Judge::default(),
            frames: Vec::new(),
            rows: Vec::new(),
            earlier: Vec::new(),
            troubles: Vec::new(),
            text: String::new(),
            prefixes: Vec::new(),
            is_text_blamed: false,
            ids: Keys::default(),
            identities: Identities::default(),
            dtd: None,
            counted: Default::default(),
            faults: Vec::new(),
        };
        checker.reset();
        checker
    }

    /// Forgets the document, and keeps what it has learnt of the schema.
    pub fn reset(&mut self) {
        self.frames.clear();
        self.rows.clear();
        self.earlier.clear();
        self.troubles.clear();
        self.faults.clear();
        (self.text, self.is_text_blamed, self.dtd) = Default::default();
        (self.ids, self.identities) = Default::default();
        self.push(Mode::Document, 0);
        self.earlier.push(Default::default());
    }

    pub fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        options: &Options,
        report: &mut Report<'_>,
    ) -> Result<(), Violation> {
        let plans = self.plans.clone();
        let bindings = 0..tape.bindings.len() as u32;
        let namespaces =
            Vec::from_iter(bindings.map(|it| plans.model.symbols.find(tape.binding(it).1)));
        let pass = Pass {
            model: &plans.model,
            plans: &plans.types,
            tape,
            namespaces: &namespaces,
        };
        self.counted = (0, tape.position);
        let (mut at, pause) = (0, tape.pause());
        while at < pause {
            let mut next = at + 1;
            match tape.tokens[at].kind {
                Kind::Open => {
                    if self.frames.len() == 1 {
                        self.hear(asides, tape.ordinal(at));
                    }
                    next = self.open(&pass, at);
                }
                Kind::Text => self.text(&pass, at),
                Kind::Close => self.close(&pass, at),
                Kind::DocumentStart => {
                    self.hear(asides, tape.ordinal(at));
                    self.reset();
                }
                _ => {}
            }
            if !self.faults.is_empty() {
                self.identities.spoil_targets();
                (self.faults.drain(..)).try_for_each(|error| report(Violation { at, error }))?;
            }
            at = next;
        }
        self.hear(asides, u64::MAX);
        for depth in self.earlier.len()..self.frames.len() {
            let start = (
                self.start(&pass, depth),
                self.written_name(&pass, depth).into(),
            );
            self.earlier.push(start);
        }
        let most = options.get_max_memory();
        if self.held_bytes() as u64 > most {
            let message = format!(
                "the IDs, keys and values that validation holds pass the memory limit of {most} bytes; \
                 raise it with --max-memory SIZE"
            );
            let error = Error::new(ErrorKind::Limit, message);
            return report(Violation { at: pause, error });
        }
        Ok(())
    }

    /// Takes the asides up to a token. Only a DOCTYPE matters, for its unparsed entities.
    fn hear(&mut self, asides: &mut Asides, ordinal: u64) {
        while let Some((_, aside)) = asides.pop_front_if(|it| it.0 <= ordinal) {
            if let Aside::Doctype(dtd) = aside {
                self.dtd = Some(dtd);
            }
        }
    }

    fn held_bytes(&self) -> usize {
        self.ids.held_bytes + self.identities.held_bytes() + self.text.len()
    }

    #[inline]
    fn top(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// Opens a frame with no type.
    fn push(&mut self, mode: Mode, open: usize) {
        self.frames.push(Frame {
            mode,
            takes_text: true,
            is_field: false,
            position: START,
            first_state: 0,
            is_final: true,
            kind: ANY_TYPE,
            element: None,
            rows: self.rows.len(),
            open,
        });
    }

    /// The line and column of a token. It costs little if they are asked for in order.
    fn position(&mut self, tape: &Tape, at: usize) -> Position {
        let origin = tape.origin(at);
        let (offset, known) = match self.counted.0 <= origin {
            true => self.counted,
            false => (0, tape.position),
        };
        self.counted = (origin, known.after(&tape.window[offset..origin]));
        self.counted.1
    }

    /// Where an open element starts.
    fn start(&mut self, pass: &Pass<'_>, depth: usize) -> Position {
        match self.earlier.get(depth) {
            Some(start) => start.0,
            None => self.position(pass.tape, self.frames[depth].open),
        }
    }

    fn written_name<'a>(&'a self, pass: &Pass<'a>, depth: usize) -> &'a str {
        match self.earlier.get(depth) {
            Some(start) => &start.1,
            None => pass.tape.qualified_name(self.frames[depth].open),
        }
    }

    fn innermost_name<'a>(&'a self, pass: &Pass<'a>) -> &'a str {
        self.written_name(pass, self.frames.len() - 1)
    }

    #[cold]
    fn fault(&mut self, rule: &str, detail: impl Display) {
        self.faults.push(invalid(rule, detail));
    }

    #[inline]
    fn text(&mut self, pass: &Pass<'_>, at: usize) {
        let (tape, frame) = (pass.tape, &self.frames[self.frames.len() - 1]);
        let token = &tape.tokens[at];
        match frame.mode {
            _ if frame.takes_text => {}
            Mode::Value => tape.append_text(at, &mut self.text),
            Mode::Position | Mode::Rows | Mode::All
                if is_blank_piece(tape, token) && !self.is_text_blamed => {}
            _ => self.doubtful_text(pass, at),
        }
    }

    #[cold]
    fn doubtful_text(&mut self, pass: &Pass<'_>, at: usize) {
        let (mode, text) = (self.top().mode, pass.tape.text(at));
        let (rule, content, shown) = match mode {
            Mode::Nil => ("cvc-elt.3.2.1", "is nil, so it must be empty", &*text),
            Mode::Empty => ("cvc-complex-type.2.1", "must be empty", &*text),
            _ => (
                "cvc-complex-type.2.3",
                "may hold only elements",
                trimmed(&text),
            ),
        };
        if !shown.is_empty() && !std::mem::replace(&mut self.is_text_blamed, true) {
            let detail = format!("<{}> {content}, but has text", self.innermost_name(pass));
            let blanks = text.len() - text.trim_ascii_start().len();
            let mut start = self.position(pass.tape, at);
            if shown.len() < text.len() && pass.tape.is_plain_text(at) {
                start = start.after(&text.as_bytes()[..blanks]);
            }
            self.faults.push(
                invalid(rule, detail)
                    .with_value(shown)
                    .in_input(start.into()),
            );
        }
        self.is_text_blamed &= pass.tape.tokens[at].flags & flag::ENDS == 0;
    }

    #[inline]
    fn close(&mut self, pass: &Pass<'_>, at: usize) {
        let depth = self.frames.len() - 1;
        // It may be that of an element inside one that is skipped.
        if pass.tape.tokens[at].depth as usize != depth {
            return;
        }
        let frame = self.frames[depth];
        match frame.mode {
            Mode::Position if frame.is_final => {}
            Mode::Position | Mode::Rows | Mode::All if !self.may_end(pass, &frame) => {
                self.premature_end(pass);
            }
            Mode::Value => self.end_value(pass, &frame),
            _ => {}
        }
        if self.identities.is_active() {
            self.close_identities(pass, &frame);
        }
        self.frames.truncate(depth);
        self.rows.truncate(frame.rows);
        if self.earlier.len() > depth {
            self.earlier.pop();
        }
        if self.troubles.last().is_some_and(|it| it.depth == depth) {
            self.troubles.pop();
        }
        if depth == 1 {
            self.end_ids();
        }
    }
}

/// Whether a piece of text is written as white space. Most are short, and take no loop.
#[inline(always)]
fn is_blank_piece(tape: &Tape, piece: &Token) -> bool {
    const ONES: u128 = u128::MAX / 0xFF;
    let length = (piece.end - piece.start) as usize;
    let rest = tape.window.get(piece.start as usize..).unwrap_or_default();
    match rest.first_chunk().map(|bytes| u128::from_le_bytes(*bytes)) {
        // No byte up to a space is anything else, and adding sets the top bit of any above it.
        Some(bytes) if length < size_of::<u128>() => {
            let marks = (bytes.wrapping_add(ONES * 0x5F) | bytes) & (ONES * 0x80);
            marks.trailing_zeros() as usize / 8 >= length
        }
        _ => is_blank(tape.bytes(piece.start, piece.end)),
    }
}
