//! Serializer that is written ahead of its turn.
//!
//! Writing to a fragment and appending it gives the same bytes as writing to the target. A
//! fragment serializes what it can decide alone, and logs, by position, what depends on its target:
//! where items start, attributes for an element outside it, the space before a first atomic value,
//! and namespace declarations that may be in scope already. Appending copies the bytes, and only
//! breaks the copy where the log adds something.

use std::sync::Arc;

use super::scope::{Need, Scope};
use super::writer::{Last, NO_TAG, Piece, Top};
use super::{Content, Writer};
use crate::Result;
use crate::value::{Item, QName, Sink, Text};

/// Bindings that a log remembers, so that its entries can share them.
const SHARED_BINDINGS: usize = 8;

/// Where a fragment will be appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Anywhere. Its items are kept apart.
    TopLevel,
    /// In an open element, or in another such fragment. This is smaller and faster.
    Inside,
    /// As `TopLevel`, but where no default namespace is in scope, which saves logging each tag.
    PlainTopLevel,
    /// As `Inside`, but where no default namespace is in scope.
    PlainInside,
}

impl Placement {
    #[inline]
    fn is_inside(self) -> bool {
        matches!(self, Self::Inside | Self::PlainInside)
    }
}

#[derive(Clone)]
pub(super) enum Event {
    /// An item starts. It runs to the next event that is not a binding.
    Begin(Piece),
    /// An item that has no bytes yet.
    Item(Box<Item>),
    Attribute(Box<(QName, String)>),
    /// The atomic value here may follow another.
    Atomic,
    Boundary,
    StartArray,
    EndArray,
    EndDocument,
    /// The start tag here needs no default namespace to be in scope.
    NoDefault,
    /// The start tag here needs this prefix to be bound to this URI.
    Binding(Arc<(Text, Text)>),
}

#[derive(Clone)]
struct Entry {
    at: usize,
    event: Event,
}

pub(super) struct Log {
    placement: Placement,
    entries: Vec<Entry>,
    /// What the entries point to.
    item_bytes: usize,
    bindings: Vec<Arc<(Text, Text)>>,
}

impl Log {
    /// Cannot fail, but stands in for calls to an output that can.
    #[inline]
    pub fn push(&mut self, at: usize, event: Event) -> Result<()> {
        self.entries.push(Entry { at, event });
        Ok(())
    }

    pub fn push_item(&mut self, at: usize, item: &Item) -> Result<()> {
        self.item_bytes += item.held_bytes();
        self.push(at, Event::Item(Box::new(item.clone())))
    }

    pub fn push_attribute(&mut self, at: usize, name: &QName, value: &str) -> Result<()> {
        self.item_bytes += size_of::<(QName, String)>() + value.len();
        self.push(at, Event::Attribute(Box::new((name.clone(), value.into()))))
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        size_of_val(&*self.entries) + self.item_bytes
    }

    /// Whether it has anything that an element may refuse.
    pub fn has_items(&self) -> bool {
        let is_item = |entry: &Entry| matches!(entry.event, Event::Item(_) | Event::Attribute(_));
        self.entries.iter().any(is_item)
    }

    /// The depth of the fragment's writer outside its own elements.
    #[inline]
    fn floor(&self) -> usize {
        usize::from(self.placement.is_inside())
    }

    fn binding(&mut self, prefix: &str, uri: &str) -> Event {
        if uri.is_empty() && prefix.is_empty() {
            return Event::NoDefault;
        }
        if let Some(known) = self
            .bindings
            .iter()
            .find(|known| known.0 == prefix && known.1 == uri)
        {
            return Event::Binding(Arc::clone(known));
        }
        let binding = Arc::new((Text::new(prefix), Text::new(uri)));
        self.item_bytes += size_of::<(Text, Text)>() + uri.len();
        self.bindings.truncate(SHARED_BINDINGS - 1);
        self.bindings.insert(0, Arc::clone(&binding));
        Event::Binding(binding)
    }
}

/// A finished fragment, as [`Writer::take_item`] wraps it.
pub struct StoredFragment {
    bytes: Box<[u8]>,
    entries: Box<[Entry]>,
    item_bytes: usize,
    placement: Placement,
    last: Last,
}

impl StoredFragment {
    /// About how much memory it takes.
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + size_of_val(&*self.entries) + self.item_bytes
    }
}

impl Writer {
    /// A writer whose content is later moved into another with [`Self::append`].
    #[must_use]
    pub fn fragment(placement: Placement) -> Self {
        let log = Log {
            placement,
            entries: Vec::new(),
            item_bytes: 0,
            bindings: Vec::new(),
        };
        let mut fragment = Self::with_top(
            Top::Log(log),
            Scope::partial(matches!(placement, Placement::TopLevel | Placement::Inside)),
        );
        fragment.reset();
        fragment
    }

    /// Whether appending this fragment would change nothing.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        match &self.top {
            Top::Log(log) => {
                log.entries.is_empty()
                    && self.bytes.is_empty()
                    && self.last == Last::Unknown
                    && self.open_arrays == 0
            }
            Top::Output(_) => self.bytes.is_empty(),
        }
    }

    /// Whether every element, array and span that it opened has ended.
    #[inline]
    #[must_use]
    pub fn is_balanced(&self) -> bool {
        self.is_outermost() && self.span.is_none() && self.open_arrays == 0
    }

    /// Forgets everything written and not yet taken, also in the middle of a node.
    #[inline]
    pub fn reset(&mut self) {
        self.bytes.clear();
        self.end_tags.clear();
        self.scope.leave(0);
        self.tag_end = NO_TAG;
        self.hashed_tag_end = NO_TAG;
        self.last = Last::Unknown;
        self.span = None;
        self.open_arrays = 0;
        self.depth = match &mut self.top {
            Top::Log(log) => {
                log.entries.clear();
                log.item_bytes = 0;
                log.floor()
            }
            Top::Output(output) => {
                output.reset();
                0
            }
        };
    }

    /// Moves a fragment's content here. If it ends in the middle of a node, this writer carries on.
    #[inline]
    pub fn append(&mut self, fragment: &mut Self) -> Result<()> {
        if fragment.is_empty() {
            return Ok(());
        }
        let outcome = self.take_over(fragment);
        fragment.reset();
        outcome
    }

    /// Moves a finished fragment into an item, which any writer takes any number of times.
    pub fn take_item(&mut self) -> Item {
        let (entries, item_bytes, placement) = match &mut self.top {
            Top::Log(log) => (
                log.entries.drain(..).collect(),
                log.item_bytes,
                log.placement,
            ),
            Top::Output(_) => (Box::default(), 0, Placement::Inside),
        };
        let stored = StoredFragment {
            bytes: self.bytes.as_slice().into(),
            entries,
            item_bytes,
            placement,
            last: self.last,
        };
        self.reset();
        Item::opaque(stored)
    }

    /// Whether no element is open that this writer opened itself.
    pub(super) fn is_outermost(&self) -> bool {
        match &self.top {
            Top::Log(log) => self.depth <= log.floor(),
            Top::Output(_) => self.depth == 0,
        }
    }

    pub(super) fn log(&mut self, event: Event) {
        if let Top::Log(log) = &mut self.top {
            let at = self.bytes.len();
            log.entries.push(Entry { at, event });
        }
    }

    pub(super) fn log_binding(&mut self, prefix: &str, uri: &str) {
        if let Top::Log(log) = &mut self.top {
            let event = log.binding(prefix, uri);
            self.log(event);
        }
    }

    fn take_over(&mut self, fragment: &Self) -> Result<()> {
        let Top::Log(log) = &fragment.top else {
            return Ok(());
        };
        // Arrays inside an element are not logged, so the replay does not count them all.
        let open_arrays = self.open_arrays + fragment.open_arrays;
        let open = self.replay(&fragment.bytes, &log.entries, log.placement, fragment.last)?;
        self.open_arrays = open_arrays;
        if fragment.is_outermost() && fragment.span.is_none() {
            return self.close_replayed(open);
        }
        // This writer is now where the fragment was at depth 1.
        let shift = self.depth.saturating_sub(1);
        if fragment.depth > 0 {
            self.depth = shift + fragment.depth;
            self.last = fragment.last;
        }
        if fragment.is_tag_open() {
            self.tag_end = self.bytes.len();
        }
        self.scope.extend(&fragment.scope, shift);
        self.end_tags.extend_from_slice(&fragment.end_tags);
        self.span = fragment.span;
        Ok(())
    }

    pub(super) fn replay_stored(&mut self, stored: &StoredFragment) -> Result<()> {
        let open = self.replay(
            &stored.bytes,
            &stored.entries,
            stored.placement,
            stored.last,
        )?;
        self.close_replayed(open)
    }

    /// Replays a fragment, and returns the kind of its last item if that is left open.
    fn replay(
        &mut self,
        bytes: &[u8],
        entries: &[Entry],
        placement: Placement,
        last: Last,
    ) -> Result<Option<Piece>> {
        let mut open = None;
        if placement.is_inside() && self.depth == 0 {
            self.enter(Piece::Markup)?;
            open = Some(Piece::Markup);
        }
        let mut copied = 0;
        for Entry { at, event } in entries {
            let binding = match event {
                Event::NoDefault if !self.scope.may_have_default() => continue,
                Event::NoDefault => Some(("", "")),
                Event::Binding(binding) => Some((&*binding.0, &*binding.1)),
                _ => None,
            };
            let binding = binding.map(|(prefix, uri)| (self.scope.need(prefix, uri), prefix, uri));
            if let Some((Need::Nothing, ..)) = binding {
                continue;
            }
            self.copy_piece(open, &bytes[copied..*at]);
            copied = *at;
            match binding {
                Some((need, prefix, uri)) => self.meet(need, prefix, uri),
                None if placement.is_inside() => _ = self.replay_event(event)?,
                None => {
                    self.close_replayed(open)?;
                    open = self.replay_event(event)?;
                }
            }
        }
        self.copy_piece(open, &bytes[copied..]);
        if placement.is_inside() && last != Last::Unknown {
            self.last = last;
        }
        Ok(open)
    }

    #[inline]
    fn copy_piece(&mut self, open: Option<Piece>, bytes: &[u8]) {
        match open {
            Some(Piece::Text | Piece::String) => self.more_text(bytes),
            _ => self.bytes.extend_from_slice(bytes),
        }
    }

    /// Returns the kind of item that the event starts.
    fn replay_event(&mut self, event: &Event) -> Result<Option<Piece>> {
        match event {
            Event::Begin(piece) if piece.is_xml() => {
                return self.enter(*piece).map(|()| Some(*piece));
            }
            Event::Begin(piece) => return self.begin_text(*piece).map(|()| Some(*piece)),
            Event::Item(item) => self.item(item)?,
            Event::Attribute(attribute) => self.attribute(&attribute.0, &attribute.1)?,
            Event::Atomic => self.begin_text(Piece::String)?,
            Event::Boundary => self.boundary(),
            Event::StartArray => self.start_array()?,
            Event::EndArray => self.end_array()?,
            Event::EndDocument => self.end_document()?,
            Event::NoDefault | Event::Binding(_) => {}
        }
        Ok(None)
    }

    #[inline]
    fn close_replayed(&mut self, open: Option<Piece>) -> Result<()> {
        match open {
            Some(piece) if piece.is_xml() => self.leave(),
            Some(_) => self.end_piece(),
            None => self.spill_if_full(),
        }
    }
}
