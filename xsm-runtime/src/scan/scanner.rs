//! Takes bytes as they come, and runs the decoder and the two tiers over them.

mod collection;
mod offsets;
mod seam;
mod siblings;
mod spare;

pub use offsets::Offsets;

use std::fmt;
use std::io::{self, Read};

pub(crate) use self::seam::Scratch;
use self::siblings::Siblings;
use self::spare::Spare;
use super::decode::Decoder;
use super::general::General;
use super::options::Options;
use super::repair::Repairs;
use super::state::State;
use super::stylesheet::Stripper;
use super::tape::Tape;
use super::token::Kind;
use super::vector::{Level, Vector};
use super::window::{WINDOW, Window};
use crate::scan::validate::{Asides, Validator, Violation};
use crate::{Error, Result};

/// Which instructions a scanner uses. Every tier gives the same tapes and errors.
#[derive(Clone, Copy, Debug)]
pub struct Tier(Option<Level>);

impl Tier {
    /// The general tier alone, with no vector kernels.
    pub const GENERAL: Self = Self(None);

    /// The widest vectors that this CPU has.
    #[must_use]
    pub fn fastest() -> Self {
        #[cfg(feature = "run")]
        return Self(Some(Level::new()));
        #[cfg(not(feature = "run"))]
        Self::GENERAL
    }

    /// Every tier that this CPU can run, starting with [`GENERAL`](Self::GENERAL).
    #[cfg(feature = "run")]
    #[must_use]
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let mut levels = vec![Level::baseline()];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            levels.extend(best.as_sse4_2().map(Level::Sse4_2));
            levels.extend(best.as_avx2().map(Level::Avx2));
        }
        levels.push(best);
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        let vectors = levels.into_iter().map(|level| Self(Some(level)));
        [Self::GENERAL].into_iter().chain(vectors).collect()
    }

    pub(super) fn level(self) -> Option<Level> {
        self.0
    }
}

/// Turns bytes into tapes, checking all of them.
///
/// Give it input with [`push`](Self::push) or [`read_from`](Self::read_from), and take tapes with
/// [`next_tape`](Self::next_tape) until there is none; after the last input, call
/// [`end`](Self::end) and take the rest. [`feed`](Self::feed) and [`finish`](Self::finish) do this
/// with a closure.
///
/// ```
/// use xsm_runtime::scan::{Kind, Options, Scanner, Tape};
///
/// let mut elements = 0;
/// let mut count = |tape: &Tape| {
///     elements += (0..tape.pause()).filter(|&at| tape.kind(at) == Kind::Open).count();
///     Ok(())
/// };
/// let mut scanner = Scanner::new(&Options::new());
/// scanner.feed(b"<a><b/><", &mut count)?;
/// scanner.feed(b"b/></a>", &mut count)?;
/// scanner.finish(&mut count)?;
/// assert_eq!(elements, 3);
/// # Ok::<(), xsm_runtime::Error>(())
/// ```
pub struct Scanner {
    window: Window,
    /// Boxed, since a short message would spend its time on moving it.
    general: Box<General>,
    vector: Vector,
    /// Whether the window's bytes are with the tape.
    is_lent: bool,
    /// Whether all that is in the window has been read, as far as it can be.
    is_starved: bool,
    failure: Option<Error>,
    validator: Validator,
    /// Those of the last tape, if reading goes on past them.
    violations: Option<Vec<Violation>>,
    /// Present if each tape says where its start tags are.
    offsets: Option<Box<Offsets>>,
    /// Present if each tape has the positions of its nodes among their siblings.
    siblings: Option<Box<Siblings>>,
    /// Present if a stylesheet strips blank text.
    stripper: Option<Box<Stripper>>,
    /// The only token to give, if it stands before or after a collection.
    edge: Option<Kind>,
}

impl fmt::Debug for Scanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scanner")
            .field("depth", &self.state().depth())
            .finish_non_exhaustive()
    }
}

impl Scanner {
    /// A scanner at the start of an input.
    #[must_use]
    pub fn new(options: &Options) -> Self {
        let Spare {
            tape,
            window,
            queue,
            vector,
        } = Spare::take();
        let mut decoder = Decoder::new(options.encoding.clone(), Tier::fastest());
        decoder.queue = queue;
        Self {
            window: Window::reusing(window),
            general: Box::new(General::new(options, decoder, tape)),
            vector,
            is_lent: false,
            is_starved: true,
            failure: None,
            validator: Validator::default(),
            violations: None,
            offsets: None,
            siblings: None,
            stripper: Stripper::new(options.stylesheet.as_ref()),
            edge: None,
        }
    }

    /// Keeps the start tags of open elements from tape to tape, for [`Tape::ancestors`].
    #[must_use]
    pub fn keep_ancestors(mut self, yes: bool) -> Self {
        self.general.recorder.keeps_ancestors = yes;
        self
    }

    /// Finds the line and offset of each start tag, for [`Tape::tag_start`]. Call it before reading.
    #[must_use]
    pub fn keep_tag_starts(mut self, yes: bool) -> Self {
        self.offsets = yes.then(|| Box::new(Offsets::new(&mut self)));
        self
    }

    /// Counts each `<`, for [`Tape::earlier_openers`]. Call it before reading.
    #[must_use]
    pub fn count_openers(mut self) -> Self {
        self.window.dropped_openers = Some(0);
        self
    }

    /// The name of the encoding that it is reading. That of UTF-16 has the order of its bytes.
    #[must_use]
    pub fn encoding(&self) -> &'static str {
        self.general.decoder.encoding_name()
    }

    /// Counts siblings, for [`Tape::rank`]. Call it before reading.
    #[must_use]
    pub fn count_siblings(mut self, yes: bool) -> Self {
        self.siblings = yes.then(Box::default);
        self
    }

    /// With [`Options::documents`], ends each document at its root's end tag, so that a feed's
    /// results need not wait for the next one. Comments and processing instructions after the root
    /// are checked but not given, so this is for readers that cannot see them.
    #[must_use]
    pub fn end_at_root(mut self, yes: bool) -> Self {
        self.general.ends_at_root = yes && self.general.rules.options.documents;
        self
    }

    /// Validates the input. A tape then ends before the first token that is not valid.
    #[must_use]
    pub fn validate(mut self, yes: bool) -> Self {
        let rules = &mut self.general.rules;
        rules.asides = yes.then(Asides::new);
        rules.validates_doctype = yes && rules.options.get_grammar().is_none();
        rules.options.load_dtd |= rules.validates_doctype;
        self
    }

    /// Reads on past tokens that are not valid, and lists them in [`violations`](Self::violations).
    #[must_use]
    pub fn tolerate_violations(mut self, yes: bool) -> Self {
        self.violations = yes.then(Vec::new);
        self
    }

    /// Stops at a violation after all, once one tape has had this many.
    #[must_use]
    pub fn most_violations(mut self, most: usize) -> Self {
        self.validator.most_tolerated = Some(most);
        self
    }

    /// The tokens of the last tape that are not valid, in order.
    #[must_use]
    pub fn violations(&self) -> &[Violation] {
        self.violations.as_deref().unwrap_or_default()
    }

    /// The tape that [`next_tape`](Self::next_tape) has just given.
    #[must_use]
    pub fn tape(&self) -> &Tape {
        &self.general.recorder.tape
    }

    /// Uses this tier and not the fastest.
    #[must_use]
    pub fn tier(mut self, tier: Tier) -> Self {
        self.general.decoder.tier = tier;
        self
    }

    /// What is known after the last tape.
    #[must_use]
    pub fn state(&self) -> &State {
        &self.general.recorder.state
    }

    /// What lenient reading has repaired so far.
    #[must_use]
    pub fn repairs(&self) -> &Repairs {
        &self.general.rules.repairs
    }

    /// What the reader of the input so far should know: repairs, and an encoding that was assumed.
    #[must_use]
    pub fn warnings(&self) -> Vec<String> {
        let repairs = self.repairs();
        let repairs = (!repairs.is_empty()).then(|| repairs.to_string().trim_end().to_owned());
        let encoding = self.general.inherited_encoding.map(|name| {
            format!(
                "a document without a declaration was read as {name}, like the one before it; \
                 confirm that with --encoding {name}, or give the documents as separate files"
            )
        });
        repairs.into_iter().chain(encoding).collect()
    }

    /// Takes at most one window of `bytes`, and says how many that was.
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        let bytes = &bytes[..bytes.len().min(WINDOW)];
        let copy = |room: &mut [u8]| {
            room.copy_from_slice(bytes);
            Ok(bytes.len())
        };
        self.take(bytes.len(), copy).unwrap_or_default()
    }

    /// Reads once, straight into the window, and says how many bytes came. 0 is the end.
    ///
    /// # Errors
    /// Whatever the reader reports, other than an interruption.
    pub fn read_from(&mut self, reader: &mut (impl Read + ?Sized)) -> io::Result<usize> {
        self.take(WINDOW, |room| {
            loop {
                match reader.read(room) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    result => return result,
                }
            }
        })
    }

    fn take(
        &mut self,
        length: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        self.reclaim();
        if self.offsets.is_some() {
            let mut bytes = vec![0; length];
            let count = fill(&mut bytes)?.min(length);
            return Ok(self.push_noting_offsets(&bytes[..count]));
        }
        let general = &mut self.general;
        if self.is_starved && general.decoder.is_transparent() && !general.expects_declaration() {
            self.window.drop_consumed();
            self.is_starved = false;
            return general
                .decoder
                .fill(&mut self.window, length, &mut general.rules, fill);
        }
        let room = self.window.room(length);
        let count = fill(room)?.min(length);
        if self.failure.is_none() {
            general.decoder.queue(&room[..count]);
        }
        Ok(count)
    }

    /// Says that no more input will come.
    pub fn end(&mut self) {
        self.general.decoder.end();
    }

    fn reclaim(&mut self) {
        if std::mem::take(&mut self.is_lent) {
            self.window.bytes = std::mem::take(&mut self.general.recorder.tape.window);
        }
    }

    /// The next tape, or `None` if that takes more input or all has been read.
    ///
    /// # Errors
    /// The first fault in the input, once the tokens before it have been given, and from then on.
    pub fn next_tape(&mut self) -> Result<Option<&Tape>> {
        self.reclaim();
        self.general.recorder.begin();
        if let Some(kind) = self.edge.take() {
            self.record_edge(kind);
        } else if self.failure.is_none() {
            self.failure = self.fill_tape().err();
        }
        let recorder = &mut self.general.recorder;
        if recorder.tape.tokens.is_empty() {
            return self.failure.clone().map_or(Ok(None), Err);
        }
        recorder.seal(&mut self.window);
        self.is_lent = true;
        if self.offsets.is_some() {
            self.find_tag_starts();
        }
        let recorder = &mut self.general.recorder;

        let rules = &mut self.general.rules;
        if let Some(asides) = &mut rules.asides {
            let (tape, tolerated) = (&mut recorder.tape, self.violations.as_mut());
            if let Err(violation) = self
                .validator
                .check(tape, asides, &rules.options, tolerated)
            {
                tape.cut(violation.at);
                self.failure = Some(violation.error);
            }
        }
        if rules.options.stylesheet.is_some() {
            recorder.tape.dtd.clone_from(&recorder.state.dtd);
        }
        if let Some(stripper) = &mut self.stripper {
            stripper.strip(&mut recorder.tape, &mut recorder.state);
        }
        if let Some(siblings) = &mut self.siblings {
            siblings.count(&mut recorder.tape);
        }
        Ok(Some(&recorder.tape))
    }

    fn fill_tape(&mut self) -> Result<()> {
        let (general, window) = (&mut self.general, &mut self.window);
        while general.recorder.tape.tokens.is_empty() {
            if self.is_starved {
                window.drop_consumed();
                let expects_declaration = general.expects_declaration();
                let refilled =
                    general
                        .decoder
                        .refill(window, expects_declaration, &mut general.rules);
                if !refilled.map_err(|error| error.in_input(window.place(window.end)))? {
                    break;
                }
                self.is_starved = false;
            }
            window.pad();
            self.vector.forget_window();
            general.reconsider(window);
            while !self.is_starved && !general.recorder.is_full() {
                if let Some(level) = general.decoder.tier.level()
                    && (general.is_in_content() || general.is_at_root(window))
                {
                    let start = window.at;
                    self.vector
                        .read(level, window, &mut general.recorder, &mut general.rules);
                    if window.at > start {
                        general.note_content(window.at);
                    }
                }
                self.is_starved = !general.step(window)?;
            }
        }
        Ok(())
    }

    /// Pushes all of `bytes`, and gives each tape that they complete to `each`.
    ///
    /// # Errors
    /// A fault in the input, or the first error from `each`.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut each: impl FnMut(&Tape) -> Result<()>,
    ) -> Result<()> {
        loop {
            bytes = &bytes[self.push(bytes)..];
            while let Some(tape) = self.next_tape()? {
                each(tape)?;
            }
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }

    /// Ends the input, and gives the remaining tapes to `each`.
    ///
    /// # Errors
    /// A fault in the input, such as its being cut short, or the first error from `each`.
    pub fn finish(&mut self, each: impl FnMut(&Tape) -> Result<()>) -> Result<()> {
        self.end();
        self.feed(&[], each)
    }
}
