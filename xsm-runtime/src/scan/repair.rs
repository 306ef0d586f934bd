//! The faults that lenient reading repairs, and the count of them.

use std::fmt;

use super::names::malformed;
use super::token::Position;
use crate::{Error, Place};

/// A fault that [`Options::lenient`](super::Options::lenient) repairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Repair {
    /// A character that XML forbids is dropped.
    IllegalCharacter,
    /// A reference to a character that XML forbids is dropped.
    IllegalReference,
    /// References to the two halves of a surrogate pair become one character.
    SurrogatePair,
    /// An `&` that begins no reference is kept as text.
    BareAmpersand,
    /// A reference to an entity that nothing declares is kept as text.
    UndeclaredEntity,
    /// Blanks before the XML declaration are skipped.
    LeadingBlanks,
    /// A DTD declaration that cannot be read is skipped.
    BrokenDtd,
    /// The root element is closed at the end of the input.
    OpenRoot,
    /// A prefix that nothing declares is bound to `urn:undeclared:PREFIX`.
    UndeclaredPrefix,
    /// One of HTML's named references is read as HTML reads it.
    HtmlEntity,
    /// Bytes that are no character become U+FFFD.
    BadBytes,
}

impl Repair {
    const ALL: [Self; 11] = [
        Self::IllegalCharacter,
        Self::IllegalReference,
        Self::SurrogatePair,
        Self::BareAmpersand,
        Self::UndeclaredEntity,
        Self::LeadingBlanks,
        Self::BrokenDtd,
        Self::OpenRoot,
        Self::UndeclaredPrefix,
        Self::HtmlEntity,
        Self::BadBytes,
    ];

    /// The option that makes it.
    const fn option(self) -> &'static str {
        match self {
            Self::HtmlEntity => "--repair html-entities",
            Self::BadBytes => "--repair bytes",
            _ => "--lenient",
        }
    }

    /// The fault, and what is done about it.
    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::IllegalCharacter => ("illegal character", "drops it"),
            Self::IllegalReference => ("reference to an illegal character", "drops it"),
            Self::SurrogatePair => (
                "surrogate pair written as character references",
                "joins them",
            ),
            Self::BareAmpersand => ("bare & that begins no reference", "reads it as &amp;"),
            Self::UndeclaredEntity => ("undeclared entity", "keeps it as text"),
            Self::LeadingBlanks => ("blanks before the XML declaration", "skips them"),
            Self::BrokenDtd => ("broken DTD", "skips the broken part"),
            Self::OpenRoot => (
                "root element not closed at the end of the input",
                "closes it",
            ),
            Self::UndeclaredPrefix => ("undeclared prefix", "gives it a namespace of its own"),
            Self::HtmlEntity => ("entity of HTML", "reads it as its character"),
            Self::BadBytes => ("byte that is no character", "reads it as U+FFFD"),
        }
    }

    /// The error for this fault when reading is strict. `detail` may be empty.
    #[cold]
    pub(super) fn refusal(self, detail: &str) -> Error {
        let (fault, remedy) = self.words();
        let separator = if detail.is_empty() { "" } else { ": " };
        let option = self.option();
        malformed(format!("{fault}{separator}{detail} ({option} {remedy})"))
    }
}

/// How many faults of each kind were repaired, and where the first of each was.
///
/// It displays as one line for each kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repairs {
    counts: [u64; Repair::ALL.len()],
    places: [Option<Place>; Repair::ALL.len()],
    /// Whether some kind has a count and no place yet.
    unplaced: bool,
}

impl Repairs {
    /// Whether nothing was repaired.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Each kind that was repaired, how often, and where first.
    pub fn iter(&self) -> impl Iterator<Item = (Repair, u64, &Place)> {
        let kinds = Repair::ALL.into_iter().zip(self.counts).zip(&self.places);
        kinds.filter_map(|((repair, count), place)| Some((repair, count, place.as_ref()?)))
    }

    /// Adds the repairs of a later part of the input.
    pub fn absorb(&mut self, later: &Self) {
        for (repair, count, place) in later.iter() {
            self.counts[repair as usize] += count;
            self.places[repair as usize].get_or_insert_with(|| place.clone());
        }
    }

    /// The repairs of a range that starts at `start`, with their places in the whole input.
    pub(super) fn counted_from(mut self, start: Position) -> Self {
        for place in self.places.iter_mut().flatten() {
            let (line, column) = (place.line, place.column);
            *place = start.then(Position { line, column }).into();
        }
        self
    }

    pub(super) fn count(&mut self, repair: Repair) {
        self.counts[repair as usize] += 1;
        self.unplaced |= self.places[repair as usize].is_none();
    }

    /// Says where the kinds that were just counted for the first time are.
    #[inline]
    pub(super) fn locate(&mut self, place: impl Fn() -> Place) {
        if std::mem::take(&mut self.unplaced) {
            for (&count, first) in self.counts.iter().zip(&mut self.places) {
                if count > 0 {
                    first.get_or_insert_with(&place);
                }
            }
        }
    }
}

impl fmt::Display for Repairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for (repair, count, place) in self.iter() {
            let ((fault, remedy), option) = (repair.words(), repair.option());
            let faults = if count == 1 {
                "fault"
            } else {
                "faults, the first"
            };
            write!(
                f,
                "{separator}repaired {count} {faults} at {place}: {fault} ({option} {remedy})"
            )?;
            separator = "\n";
        }
        Ok(())
    }
}
