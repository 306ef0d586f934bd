//! The paths on which values were lost, and what the user is told of them.

use std::fmt::{self, Write};

use xsm_runtime::Place;
use xsm_runtime::scan::Tape;

use crate::load::Source;
use crate::{Error, ErrorKind};

/// Paths that the warning lists. One more is kept, to know that there are more.
const MOST_PATHS: usize = 50;

/// What has been told of one node, so that its further values cost little.
#[derive(Clone, Default)]
pub struct Noted {
    /// It holds only in this era of the losses.
    era: u64,
    text: bool,
    empty: bool,
    attributes: Vec<(String, String)>,
}

impl Noted {
    #[inline]
    pub fn has_text(&self, era: u64) -> bool {
        self.text && self.era == era
    }

    pub fn add_text(&mut self, era: u64) {
        self.enter(era);
        self.text = true;
    }

    /// Says whether it is the first that is empty.
    pub fn add_empty(&mut self, era: u64) -> bool {
        self.enter(era);
        !std::mem::replace(&mut self.empty, true)
    }

    /// Says whether it is new.
    #[inline]
    pub fn add_attribute(&mut self, era: u64, namespace: &str, local: &str) -> bool {
        self.enter(era);
        let is_new = !(self.attributes.iter()).any(|it| it.1 == local && it.0 == namespace);
        if is_new {
            self.attributes.push((namespace.into(), local.into()));
        }
        is_new
    }

    #[inline]
    fn enter(&mut self, era: u64) {
        if self.era != era {
            (self.era, self.text, self.empty) = (era, false, false);
            self.attributes.clear();
        }
    }
}

/// Finding a token's place reads its window, so that waits until it is needed.
#[derive(Clone)]
enum Spot {
    Token(usize),
    Place(Place),
}

impl Spot {
    fn place(&self, tape: &Tape) -> Place {
        match self {
            Self::Token(at) => tape.place(*at),
            Self::Place(place) => place.clone(),
        }
    }
}

/// Where the first value on a path was.
#[derive(Clone)]
struct First {
    file: String,
    /// The line of its message, if it was in one.
    message: Option<u64>,
    place: Place,
}

impl fmt::Display for First {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, place, .. } = self;
        match self.message {
            Some(line) => write!(f, "in the message at {file}:{line}"),
            None => write!(f, "at {file}:{}:{}", place.line, place.column),
        }
    }
}

#[derive(Clone, Default)]
pub struct Losses {
    paths: Vec<(String, First)>,
    /// Text that is lost unless an automatic column around it turns out to have text of its own.
    uncertain: Vec<(String, Spot)>,
    /// Changes whenever a loss is taken back.
    pub era: u64,
    mark: usize,
    is_strict: bool,
    /// Under `--strict`, the first loss, until it is taken.
    pub fault: Option<Error>,
}

impl Losses {
    pub fn new(is_strict: bool) -> Self {
        Self {
            is_strict,
            ..Self::default()
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.paths.len() > MOST_PATHS
    }

    pub fn add(&mut self, path: String, place: impl FnOnce() -> Place, source: &Source) {
        if self.is_full() || self.paths.iter().any(|it| it.0 == path) {
            return;
        }
        let place = place();
        let first = First {
            file: source.name.clone(),
            message: source.line,
            place: place.clone(),
        };
        if self.is_strict && self.fault.is_none() {
            let message = format!(
                "no column takes {path}; give it a column or a table, \
                 or if the loss is meant, start the rules with ignore = [{path:?}]"
            );
            self.fault = Some(Error::new(ErrorKind::Dynamic, message).in_input(place));
        }
        self.paths.push((path, first));
    }

    /// Adds the paths that are new in a fork, whose piece begins at `start`.
    pub fn absorb(&mut self, fork: &Self, start: &Place) {
        for (path, first) in &fork.paths {
            if !self.is_full() && self.paths.iter().all(|it| it.0 != *path) {
                let mut first = first.clone();
                first.place.shift(start);
                self.paths.push((path.clone(), first));
            }
        }
    }

    #[inline]
    pub fn uncertain(&self) -> usize {
        self.uncertain.len()
    }

    /// One that is there already stands for this one too, since no more can save it.
    pub fn add_uncertain(&mut self, path: String, at: usize) {
        let is_known = self.paths.iter().any(|it| it.0 == path)
            || self.uncertain.iter().any(|it| it.0 == path);
        if !is_known && self.uncertain.len() <= MOST_PATHS {
            self.uncertain.push((path, Spot::Token(at)));
        }
    }

    pub fn drop_uncertain(&mut self, kept: usize) {
        self.era += u64::from(kept < self.uncertain.len());
        self.uncertain.truncate(kept);
    }

    #[cold]
    pub fn confirm(&mut self, tape: &Tape, source: &Source) {
        for (path, spot) in std::mem::take(&mut self.uncertain) {
            self.add(path, || spot.place(tape), source);
        }
    }

    pub fn end_window(&mut self, tape: &Tape) {
        for (_, spot) in &mut self.uncertain {
            *spot = Spot::Place(spot.place(tape));
        }
    }

    /// Notes a place to come back to, if a record or a message is set aside.
    pub fn mark(&mut self) {
        self.mark = self.paths.len();
    }

    pub fn rewind(&mut self) {
        self.era += u64::from(self.mark < self.paths.len());
        self.paths.truncate(self.mark);
        self.fault = None;
    }

    pub fn warning(&self, with_places: bool) -> Option<String> {
        let (example, _) = self.paths.first()?;
        let mut text = "no column takes these values, so they were not loaded:".to_owned();
        for (path, first) in self.paths.iter().take(MOST_PATHS) {
            _ = write!(text, "\n  {path}");
            text.extend(with_places.then(|| format!(", first {first}")));
        }
        text.extend(self.is_full().then_some("\n  and more"));
        Some(format!(
            "{text}\n  give each a column or a table, or if the loss is meant, \
             list it at the start of the rules, as in ignore = [{example:?}]"
        ))
    }
}
