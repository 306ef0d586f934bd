//! What a fragment leaves for its target to decide, as bytes.

use super::Placement;
use super::writer::Piece;
use crate::Result;
use crate::value::budget::Charge;
use crate::value::{Item, Put, QName, Reader};

/// Bindings that a log remembers, so that later entries can refer to them.
const SHARED_BINDINGS: usize = 8;

/// So many bytes are charged at once.
const CHARGED: usize = 16 << 10;

/// In the order of their discriminants.
const PIECES: [Piece; 4] = [Piece::Markup, Piece::Leaf, Piece::Text, Piece::String];

pub(super) enum Event<'a> {
    /// An item starts. It runs to the next event that is not a binding.
    Begin(Piece),
    /// The next of the items that have no bytes yet.
    Item,
    Attribute(Box<QName>, &'a str),
    /// The atomic value here may follow another.
    Atomic,
    Boundary,
    StartArray,
    EndArray,
    EndDocument,
    /// The start tag here needs this prefix to be bound to this URI.
    Binding(&'a str, &'a str),
}

mod tag {
    pub const ITEM: u8 = 4;
    pub const ATTRIBUTE: u8 = 5;
    pub const ATOMIC: u8 = 6;
    pub const BOUNDARY: u8 = 7;
    pub const START_ARRAY: u8 = 8;
    pub const END_ARRAY: u8 = 9;
    pub const END_DOCUMENT: u8 = 10;
    pub const NO_DEFAULT: u8 = 11;
    pub const BINDING: u8 = 12;
    /// Followed by where in the log that binding is spelled.
    pub const SAME_BINDING: u8 = 13;
}

pub(super) struct Log {
    pub placement: Placement,
    /// Each is a position in the fragment's bytes, a tag, and what that needs.
    pub entries: Vec<u8>,
    pub items: Vec<Item>,
    /// Whether it has anything that an element may refuse.
    pub has_items: bool,
    /// No entry has a later position, though it may have been cleared since.
    pub last_place: usize,
    bindings: Vec<usize>,
    charge: Charge,
}

impl Log {
    pub fn new(placement: Placement) -> Self {
        Self {
            placement,
            entries: Vec::new(),
            items: Vec::new(),
            has_items: false,
            last_place: 0,
            bindings: Vec::new(),
            charge: Charge::default(),
        }
    }

    #[inline(always)]
    pub fn note(&mut self, at: usize, event: Event<'_>) {
        self.entries.put_number(at as u64);
        self.last_place = at;
        let tag = match event {
            Event::Begin(piece) => piece as u8,
            Event::Item => tag::ITEM,
            Event::Attribute(name, value) => return self.note_attribute(&name, value),
            Event::Atomic => tag::ATOMIC,
            Event::Boundary => tag::BOUNDARY,
            Event::StartArray => tag::START_ARRAY,
            Event::EndArray => tag::END_ARRAY,
            Event::EndDocument => tag::END_DOCUMENT,
            Event::Binding("", "") => tag::NO_DEFAULT,
            Event::Binding(prefix, uri) => return self.note_binding(prefix, uri),
        };
        self.entries.push(tag);
    }

    /// The same, for an event that can come any number of times with no bytes between.
    #[inline(always)]
    pub fn push(&mut self, at: usize, event: Event<'_>) -> Result<()> {
        self.note(at, event);
        if self.uncharged_bytes() > CHARGED {
            self.charge.grow_to(self.held_bytes())?;
        }
        Ok(())
    }

    pub fn push_item(&mut self, at: usize, item: &Item) -> Result<()> {
        self.items.push(item.clone());
        self.has_items = true;
        self.push(at, Event::Item)
    }

    fn note_attribute(&mut self, name: &QName, value: &str) {
        self.has_items = true;
        self.entries.push(tag::ATTRIBUTE);
        name.pack(&mut self.entries);
        self.entries.put_frame(value.as_bytes());
    }

    fn note_binding(&mut self, prefix: &str, uri: &str) {
        let is_same = |&&start: &&usize| {
            let mut known = Reader(&self.entries[start..]);
            known.frame() == prefix.as_bytes() && known.frame() == uri.as_bytes()
        };
        if let Some(&start) = self.bindings.iter().find(is_same) {
            self.entries.push(tag::SAME_BINDING);
            return self.entries.put_number(start as u64);
        }
        self.entries.push(tag::BINDING);
        self.bindings.truncate(SHARED_BINDINGS - 1);
        self.bindings.insert(0, self.entries.len());
        self.entries.put_frame(prefix.as_bytes());
        self.entries.put_frame(uri.as_bytes());
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        self.entries.len() + size_of_val(&*self.items)
    }

    #[inline]
    pub fn uncharged_bytes(&self) -> usize {
        self.held_bytes() - self.charge.bytes()
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.entries.is_empty() {
            self.entries.clear();
            self.items.clear();
            self.bindings.clear();
            self.has_items = false;
            self.charge.set(0);
        }
    }
}

/// Each event of a log, after its position.
#[inline(always)]
pub(super) fn events(entries: &[u8]) -> impl Iterator<Item = (usize, Event<'_>)> {
    let mut reader = Reader(entries);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let at = (!reader.is_empty()).then(|| reader.length())?;
            let event = match reader.byte() {
                piece @ ..tag::ITEM => Event::Begin(PIECES[usize::from(piece)]),
                tag::ITEM => Event::Item,
                tag::ATTRIBUTE => {
                    Event::Attribute(QName::unpack(&mut reader).into(), reader.text())
                }
                tag::ATOMIC => Event::Atomic,
                tag::BOUNDARY => Event::Boundary,
                tag::START_ARRAY => Event::StartArray,
                tag::END_ARRAY => Event::EndArray,
                tag::END_DOCUMENT => Event::EndDocument,
                tag::NO_DEFAULT => Event::Binding("", ""),
                tag::BINDING => Event::Binding(reader.text(), reader.text()),
                _ => {
                    let mut known = Reader(entries.get(reader.length()..)?);
                    Event::Binding(known.text(), known.text())
                }
            };
            Some((at, event))
        },
    )
}
