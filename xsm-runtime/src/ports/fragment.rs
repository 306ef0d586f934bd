//! Output that is written ahead of its turn.
//!
//! Writing to a fragment and appending it gives the same bytes as writing to the target. A
//! fragment serializes what it can decide alone, and logs, by position, what depends on its target:
//! where items start, attributes for an element outside it, the space before a first atomic value,
//! and namespace declarations that may be in scope already. Appending copies the bytes, and only
//! breaks the copy where the log adds something.

use std::cell::RefCell;

use super::log::{Event, Log, events};
use super::scope::{Need, Scope};
use super::writer::{Last, NO_TAG, Piece, Top};
use super::{Content, Placement, Writer};
use crate::Result;
use crate::value::{Item, Markup, Put, Reader, Sequence, Sink};

/// How many writers a thread keeps for the next [`Fragment`], and the most bytes in each.
const SPARE: (usize, usize) = (4, 64 << 10);

thread_local! {
    static SPARE_FRAGMENTS: RefCell<Vec<Fragment>> = const { RefCell::new(Vec::new()) };
}

/// A writer for one [`Markup`]. In a loop, making one allocates nothing.
pub struct Fragment(Box<(Writer, Markup)>);

impl Fragment {
    /// Gives `read` the markup that `write` writes.
    #[inline(always)]
    pub fn written<T>(
        placement: Placement,
        write: impl FnOnce(&mut Writer) -> Result<()>,
        read: impl FnOnce(&Markup) -> Result<T>,
    ) -> Result<T> {
        let mut fragment = Self::new(placement);
        let (writer, markup) = &mut *fragment.0;
        write(writer)?;
        writer.pack(markup);
        let outcome = read(markup);
        fragment.recycle();
        outcome
    }

    fn new(placement: Placement) -> Self {
        let fits = |it: &Self| matches!(&it.0.0.top, Top::Log(log) if log.placement == placement);
        SPARE_FRAGMENTS
            .with_borrow_mut(|spare| Some(spare.swap_remove(spare.iter().rposition(fits)?)))
            .unwrap_or_else(|| Self(Box::new((Writer::fragment(placement), Markup::default()))))
    }

    fn recycle(mut self) {
        self.0.1.items = Sequence::empty();
        SPARE_FRAGMENTS.with_borrow_mut(|spare| {
            if spare.len() < SPARE.0 && self.0.1.bytes.capacity() <= SPARE.1 {
                if spare.capacity() == 0 {
                    crate::stack::note_cache(|| drop(SPARE_FRAGMENTS.take()));
                }
                spare.push(self);
            }
        });
    }
}

impl Writer {
    /// A writer whose content is later moved into another with [`Self::append`].
    #[must_use]
    pub fn fragment(placement: Placement) -> Self {
        let mut fragment = Self::with_top(
            Top::Log(Log::new(placement)),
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
        self.forget_size();
        self.end_tags.clear();
        self.scope.leave(0);
        self.tag_end = NO_TAG;
        self.hashed_tag_end = NO_TAG;
        self.last = Last::Unknown;
        self.span = None;
        self.open_arrays = 0;
        self.depth = match &mut self.top {
            Top::Log(log) => {
                log.clear();
                log.placement.floor()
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
        let mut markup = Markup::default();
        self.pack(&mut markup);
        Markup::item(&markup.bytes, &markup.items)
    }

    /// Moves a finished fragment into `markup`: two flags, a frame with its log, and its bytes.
    fn pack(&mut self, markup: &mut Markup) {
        markup.bytes.clear();
        if let Top::Log(log) = &mut self.top {
            markup
                .bytes
                .extend([u8::from(log.placement.is_inside()), self.last as u8]);
            markup.bytes.put_frame(&log.entries);
            markup.bytes.extend_from_slice(&self.bytes);
            if !log.items.is_empty() {
                markup.items = log.items.drain(..).collect();
            }
        }
        self.reset();
    }

    /// Whether no element is open that this writer opened itself.
    pub(super) fn is_outermost(&self) -> bool {
        match &self.top {
            Top::Log(log) => self.depth <= log.placement.floor(),
            Top::Output(_) => self.depth == 0,
        }
    }

    pub(super) fn log(&mut self, event: Event<'_>) {
        if let Top::Log(log) = &mut self.top {
            log.note(self.bytes.len(), event);
        }
    }

    pub(super) fn log_binding(&mut self, prefix: &str, uri: &str) {
        self.log(Event::Binding(prefix, uri));
    }

    fn take_over(&mut self, fragment: &Self) -> Result<()> {
        let Top::Log(log) = &fragment.top else {
            return Ok(());
        };
        // Arrays inside an element are not logged, so the replay does not count them all.
        let open_arrays = self.open_arrays + fragment.open_arrays;
        let open = self.replay(
            &fragment.bytes,
            (&log.entries, &log.items),
            log.placement.is_inside(),
            fragment.last,
        )?;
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

    /// Replays what [`Self::pack`] made.
    pub(super) fn replay_packed(&mut self, packed: &[u8], items: &Sequence) -> Result<()> {
        let mut reader = Reader(packed);
        let is_inside = reader.byte() == 1;
        let last = [Last::Atomic, Last::Other, Last::Unknown][usize::from(reader.byte())];
        let log = (reader.frame(), items.stored());
        let open = self.replay(reader.0, log, is_inside, last)?;
        self.close_replayed(open)
    }

    /// Replays a fragment, and returns the kind of its last item if that is left open.
    fn replay(
        &mut self,
        bytes: &[u8],
        (entries, mut items): (&[u8], &[Item]),
        is_inside: bool,
        last: Last,
    ) -> Result<Option<Piece>> {
        let mut open = None;
        if is_inside && self.depth == 0 {
            self.enter(Piece::Markup)?;
            open = Some(Piece::Markup);
        }
        let mut copied = 0;
        for (at, event) in events(entries) {
            let binding = match event {
                Event::Binding("", "") if !self.scope.may_have_default() => continue,
                Event::Binding(prefix, uri) => Some((prefix, uri)),
                _ => None,
            };
            let binding = binding.map(|(prefix, uri)| (self.scope.need(prefix, uri), prefix, uri));
            if let Some((Need::Nothing, ..)) = binding {
                continue;
            }
            self.copy_piece(open, &bytes[copied..at]);
            copied = at;
            match binding {
                Some((need, prefix, uri)) => self.meet(need, prefix, uri),
                None if is_inside => _ = self.replay_event(event, &mut items)?,
                None => {
                    self.close_replayed(open)?;
                    open = self.replay_event(event, &mut items)?;
                }
            }
        }
        self.copy_piece(open, &bytes[copied..]);
        if is_inside && last != Last::Unknown {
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
    fn replay_event(&mut self, event: Event<'_>, items: &mut &[Item]) -> Result<Option<Piece>> {
        match event {
            Event::Begin(piece) if piece.is_xml() => {
                return self.enter(piece).map(|()| Some(piece));
            }
            Event::Begin(piece) => return self.begin_text(piece).map(|()| Some(piece)),
            Event::Item => {
                (items.split_off_first().into_iter()).try_for_each(|it| self.item(it))?
            }
            Event::Attribute(name, value) => self.attribute(&name, value)?,
            Event::Atomic => self.begin_text(Piece::String)?,
            Event::Boundary => self.boundary(),
            Event::StartArray => self.start_array()?,
            Event::EndArray => self.end_array()?,
            Event::EndDocument => self.end_document()?,
            Event::Binding(..) => {}
        }
        Ok(None)
    }

    #[inline]
    fn close_replayed(&mut self, open: Option<Piece>) -> Result<()> {
        match open {
            Some(piece) if piece.is_xml() => self.leave(),
            Some(_) => self.end_piece(),
            None => self.deliver_if_full(),
        }
    }
}
