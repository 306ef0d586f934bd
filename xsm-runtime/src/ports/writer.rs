//! The writer's state, and constructors as bytes.
//!
//! A start tag is written whole, with its `>`. While nothing follows, it is *open*: an attribute
//! takes the `>` off again, and the element's end turns it into `/>`.

use foldhash::HashSet;
use memchr::memrchr;

use super::delivery::Delivery;
use super::log::{Event, Log};
use super::mark::Mark;
use super::output::Serializer;
use super::scope::Scope;
use super::span::Span;
use super::{Content, after_content, escape, not_content};
use crate::Result;
use crate::value::{
    Atomic, AtomicType, Item, Markup, Node, NodeKind, QName, Sequence, Sink, with_stack,
};

/// The position of no start tag.
pub(super) const NO_TAG: usize = usize::MAX;

/// An item whose bytes may come in several pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    /// An element or document, as XML.
    Markup,
    /// A comment or instruction, as XML.
    Leaf,
    /// A text node.
    Text,
    /// A string or untyped value.
    String,
}

impl Piece {
    #[inline]
    pub fn is_xml(self) -> bool {
        matches!(self, Self::Markup | Self::Leaf)
    }
}

/// What an element's content so far ends in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Atomic,
    Other,
    /// Whatever comes before the fragment.
    Unknown,
}

/// Where the items outside all elements go.
pub(super) enum Top {
    Output(Box<Serializer>),
    Log(Log),
}

/// Serializes a query's result, or a fragment of it that is appended later.
pub struct Writer {
    pub(super) bytes: Vec<u8>,
    /// The number of open nodes. At 0, an item is an item of the result.
    pub(super) depth: usize,
    /// The position after the last start tag, which is open if that is the end of the bytes.
    pub(super) tag_end: usize,
    pub(super) last: Last,
    /// The end tags of the elements that `start_element` opened.
    pub(super) end_tags: Vec<u8>,
    pub(super) scope: Scope,
    pub(super) span: Option<Span>,
    pub(super) open_arrays: usize,
    /// Room for one token's text, kept between tokens.
    pub(super) unescaped: String,
    pub(super) top: Top,
    pub(super) delivery: Delivery,
    /// Hashes of the attribute names in the start tag that ends at `hashed_tag_end`.
    pub(super) attribute_hashes: HashSet<u64>,
    pub(super) hashed_tag_end: usize,
}

impl Writer {
    pub(super) fn with_top(top: Top, scope: Scope) -> Self {
        Self {
            bytes: Vec::new(),
            depth: 0,
            tag_end: NO_TAG,
            last: Last::Other,
            end_tags: Vec::new(),
            scope,
            span: None,
            open_arrays: 0,
            unescaped: String::new(),
            top,
            delivery: Delivery::default(),
            attribute_hashes: HashSet::default(),
            hashed_tag_end: NO_TAG,
        }
    }

    /// About how much memory is held, in constant time.
    #[inline]
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        let logged = match &self.top {
            Top::Output(_) => 0,
            Top::Log(log) => log.held_bytes(),
        };
        self.bytes.len() + self.end_tags.len() + self.scope.held_bytes() + logged
    }

    /// How much of that a fragment has not charged to the budget.
    #[inline]
    pub(crate) fn uncharged_bytes(&self) -> usize {
        let logged = match &self.top {
            Top::Output(_) => 0,
            Top::Log(log) => log.held_bytes() - log.uncharged_bytes(),
        };
        (self.held_bytes()).saturating_sub(logged + self.delivery.charge.bytes())
    }

    /// Starts an array, of which each item until [`Self::end_array`] is one member.
    pub fn start_array(&mut self) -> Result<()> {
        self.open_arrays += 1;
        match &mut self.top {
            _ if self.depth > 0 => Ok(()),
            Top::Output(output) => output.start_array(&mut self.bytes),
            Top::Log(log) => log.push(self.bytes.len(), Event::StartArray),
        }
    }

    /// Ends the array that [`Self::start_array`] started.
    pub fn end_array(&mut self) -> Result<()> {
        self.open_arrays = self.open_arrays.saturating_sub(1);
        match &mut self.top {
            _ if self.depth > 0 => Ok(()),
            Top::Output(output) => output.end_array(&mut self.bytes),
            Top::Log(log) => log.push(self.bytes.len(), Event::EndArray),
        }
    }

    /// Opens an element in no namespace, given its whole start tag with double-quoted attributes.
    #[inline]
    pub fn start_plain(&mut self, tag: &str) -> Result<()> {
        self.enter(Piece::Markup)?;
        if self.scope.may_have_default() {
            self.start_without_default(tag);
        } else {
            self.bytes.extend_from_slice(tag.as_bytes());
        }
        self.tag_end = self.bytes.len();
        Ok(())
    }

    fn start_without_default(&mut self, tag: &str) {
        let name_end = tag.bytes().position(|byte| byte == b' ' || byte == b'>');
        let (name, rest) = tag.split_at(name_end.unwrap_or(tag.len()));
        self.bytes.extend_from_slice(name.as_bytes());
        self.bind("", "");
        self.bytes.extend_from_slice(rest.as_bytes());
    }

    /// Adds a direct attribute in no namespace. The value is not yet escaped.
    #[inline]
    pub fn attribute_plain(&mut self, name: &str, value: &str) -> Result<()> {
        if !self.is_tag_open() {
            return self.attribute(&QName::new("", "", name), value);
        }
        self.bytes.pop();
        self.bytes.push(b' ');
        self.bytes.extend_from_slice(name.as_bytes());
        self.finish_attribute(value);
        Ok(())
    }

    /// Closes the element that [`Self::start_plain`] opened, given its end tag.
    #[inline]
    pub fn end_plain(&mut self, tag: &str) -> Result<()> {
        if self.is_tag_open() {
            self.close_empty();
        } else {
            self.bytes.extend_from_slice(tag.as_bytes());
        }
        self.leave()
    }

    /// Adds a text node that [`escaped_text`](super::escaped_text) has escaped.
    #[inline]
    pub fn text_plain(&mut self, escaped: &str) -> Result<()> {
        if self.depth == 0 {
            let text = quick_xml::escape::unescape(escaped).unwrap_or(escaped.into());
            return self.whole(Piece::Text, &text);
        }
        self.last = Last::Other;
        self.bytes.extend_from_slice(escaped.as_bytes());
        Ok(())
    }

    #[inline]
    pub(super) fn is_tag_open(&self) -> bool {
        self.tag_end == self.bytes.len()
    }

    pub(super) fn open_tag(&self) -> Option<&[u8]> {
        let start = self.is_tag_open().then(|| memrchr(b'<', &self.bytes))??;
        Some(&self.bytes[start..])
    }

    #[inline]
    pub(super) fn close_empty(&mut self) {
        self.bytes.pop();
        self.bytes.extend_from_slice(b"/>");
    }

    #[inline]
    pub(super) fn finish_attribute(&mut self, value: &str) {
        self.bytes.extend_from_slice(b"=\"");
        escape::attribute(&mut self.bytes, value.as_bytes());
        self.bytes.extend_from_slice(b"\">");
        self.tag_end = self.bytes.len();
    }

    /// Starts a node that is written as markup.
    #[inline]
    pub(super) fn enter(&mut self, piece: Piece) -> Result<()> {
        if self.depth == 0 {
            self.begin_item(piece)?;
        }
        self.depth += 1;
        self.last = Last::Other;
        Ok(())
    }

    /// Ends what [`Self::enter`] started.
    #[inline]
    pub(super) fn leave(&mut self) -> Result<()> {
        self.scope.leave(self.depth);
        self.depth = self.depth.saturating_sub(1);
        self.last = Last::Other;
        self.end_piece()
    }

    /// Whether the output would keep nothing of an element here but its text.
    #[inline]
    pub(super) fn drops_markup(&self) -> bool {
        self.depth == 0 && matches!(&self.top, Top::Output(output) if output.drops_markup())
    }

    fn begin_item(&mut self, piece: Piece) -> Result<()> {
        match &mut self.top {
            Top::Output(output) => output.begin(piece, &mut self.bytes),
            Top::Log(log) => log.push(self.bytes.len(), Event::Begin(piece)),
        }
    }

    /// Starts a text node or an atomic value.
    #[inline]
    pub(super) fn begin_text(&mut self, piece: Piece) -> Result<()> {
        if self.depth == 0 {
            return self.begin_item(piece);
        }
        if piece == Piece::Text {
            self.last = Last::Other;
            return Ok(());
        }
        match std::mem::replace(&mut self.last, Last::Atomic) {
            Last::Atomic => self.bytes.push(b' '),
            Last::Unknown => self.log(Event::Atomic),
            Last::Other => {}
        }
        Ok(())
    }

    /// Adds to what [`Self::begin_text`] started.
    #[inline]
    pub(super) fn more_text(&mut self, text: &[u8]) {
        match self.depth {
            0 => self.bytes.extend_from_slice(text),
            _ => escape::text(&mut self.bytes, text),
        }
    }

    #[inline]
    pub(super) fn end_piece(&mut self) -> Result<()> {
        if self.depth == 0 {
            self.end_item()?;
        }
        self.deliver_if_full()
    }

    fn end_item(&mut self) -> Result<()> {
        // The output may shorten the bytes, back to where a start tag once ended.
        self.tag_end = NO_TAG;
        self.hashed_tag_end = NO_TAG;
        match &mut self.top {
            Top::Output(output) => output.end(&mut self.bytes),
            Top::Log(_) => Ok(()),
        }
    }

    #[inline]
    pub(super) fn whole(&mut self, piece: Piece, text: &str) -> Result<()> {
        self.begin_text(piece)?;
        self.more_text(text.as_bytes());
        self.end_piece()
    }

    /// Takes an item that is not written in pieces, and is no part of a start tag here.
    pub(super) fn outer_item(&mut self, item: &Item) -> Result<()> {
        self.last = Last::Other;
        match &mut self.top {
            Top::Output(output) => output.item(item, &mut self.bytes)?,
            Top::Log(log) => log.push_item(self.bytes.len(), item)?,
        }
        self.deliver_if_full()
    }
}

pub(super) fn write_name(out: &mut Vec<u8>, prefix: &str, local: &str) {
    if !prefix.is_empty() {
        out.extend_from_slice(prefix.as_bytes());
        out.push(b':');
    }
    out.extend_from_slice(local.as_bytes());
}

impl Sink for Writer {
    fn item(&mut self, item: &Item) -> Result<()> {
        match item {
            Item::Atomic(Atomic::Untyped(text) | Atomic::String(text, AtomicType::String)) => {
                self.string(text)
            }
            Item::Node(node) => self.node(node),
            Item::Opaque(_) => match item.downcast::<Markup>() {
                Some(stored) => self.markup(&stored.bytes, &stored.items),
                None => match item.downcast::<Mark>() {
                    Some(mark) => self.mark(mark, item),
                    None if item.arity().is_some() && (self.depth == 0 || self.is_outermost()) => {
                        self.outer_item(item)
                    }
                    None => Err(not_content(item)),
                },
            },
            _ if self.depth == 0 => self.outer_item(item),
            Item::Atomic(Atomic::Integer(integer, _)) => {
                self.string(itoa::Buffer::new().format(*integer))
            }
            Item::Atomic(value) => self.string(&value.text()),
            Item::Array(array) => with_stack(|| {
                array
                    .members()
                    .iter()
                    .try_for_each(|member| self.items(member))
            }),
            Item::Map(_) if self.is_outermost() => self.outer_item(item),
            Item::Map(_) => Err(not_content(item)),
        }
    }

    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        self.whole(Piece::String, text)
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.whole(Piece::String, text)
    }

    #[inline]
    fn markup(&mut self, bytes: &[u8], items: &Sequence) -> Result<()> {
        self.replay_packed(bytes, items)
    }
}

impl Content for Writer {
    fn start_element(&mut self, name: &QName, namespaces: &[(&str, &str)]) -> Result<()> {
        self.enter(Piece::Markup)?;
        self.bytes.push(b'<');
        write_name(&mut self.bytes, &name.prefix, &name.local);
        if !name.namespace.is_empty() || self.scope.may_have_default() {
            self.bind(&name.prefix, &name.namespace);
        }
        for &(prefix, uri) in namespaces {
            // XML 1.0 can undeclare only the default.
            if name.prefix != prefix && (prefix.is_empty() || !uri.is_empty()) {
                self.bind(prefix, uri);
            }
        }
        self.bytes.push(b'>');
        self.tag_end = self.bytes.len();
        self.end_tags.extend_from_slice(b"</");
        write_name(&mut self.end_tags, &name.prefix, &name.local);
        self.end_tags.push(b'>');
        Ok(())
    }

    fn attribute(&mut self, name: &QName, value: &str) -> Result<()> {
        if !self.is_tag_open() {
            let at = self.bytes.len();
            return match (self.is_outermost(), &mut self.top) {
                (true, Top::Log(log)) => log.push(at, Event::Attribute(name.clone().into(), value)),
                _ => Err(after_content(name)),
            };
        }
        self.bytes.pop();
        let mut prefix = Default::default();
        if !name.namespace.is_empty() {
            prefix = self.scope.attribute_prefix(name, self.depth);
            self.bind(&prefix, &name.namespace);
        }
        self.bytes.push(b' ');
        write_name(&mut self.bytes, &prefix, &name.local);
        self.finish_attribute(value);
        Ok(())
    }

    #[inline]
    fn text_node(&mut self, text: &str) -> Result<()> {
        self.whole(Piece::Text, text)
    }

    fn attribute_node(&mut self, name: &QName, value: &str) -> Result<()> {
        if self.is_outermost() || !self.is_tag_open() {
            return self.item(&Node::leaf(NodeKind::Attribute, Some(name), value).into());
        }
        self.last = Last::Other;
        self.add_attribute_node(name, value)
    }

    #[inline]
    fn boundary(&mut self) {
        self.last = Last::Other;
        if self.depth == 0 {
            self.log(Event::Boundary);
        }
    }

    fn end_element(&mut self) -> Result<()> {
        let Some(start) = self.end_tags.iter().rposition(|&byte| byte == b'<') else {
            return Ok(());
        };
        if self.is_tag_open() {
            self.close_empty();
        } else {
            self.bytes.extend_from_slice(&self.end_tags[start..]);
        }
        self.end_tags.truncate(start);
        self.leave()
    }
}
