//! The string values of input nodes.
//!
//! A machine shows a node by three calls: `begin` at its first token, `pause` at the end of each
//! window while it is open, and `end` at its last token. The text between is read as one range.

use std::cell::RefCell;
use std::mem::take;
use std::ops::Range;

use crate::scan::{Kind, Tape};
use crate::value::{Item, NodeKind, Sequence, SequenceBuilder, Str, nil, says_nil};
use crate::xml::XSI_NAMESPACE;
use crate::{Error, Place, Result};

#[derive(Clone)]
struct Value {
    /// Where it is in `Gather::text`, or for the kinds that are not text in `Gather::apart`.
    range: Range<usize>,
    kind: NodeKind,
    says_nil: bool,
    ordinal: u64,
}

impl Value {
    /// Looks for `xsi:nil`, if it is an element that starts on this tape and has no text so far.
    #[inline(never)]
    fn note_nil(&mut self, tape: &Tape) {
        let open = (tape.token_with(self.ordinal)).filter(|&at| tape.kind(at) == Kind::Open);
        let attribute = open.and_then(|at| tape.attribute(at, XSI_NAMESPACE, "nil"));
        self.says_nil |= attribute.is_some_and(|it| says_nil(&it));
    }
}

/// Collects the string values of nodes, in the order that they begin. Nested ones share their text.
#[derive(Clone, Default)]
pub struct Gather {
    values: Vec<Value>,
    text: String,
    /// Values that are no part of the text of an element around them.
    apart: String,
    /// The indexes of the values that have not ended.
    open: Vec<usize>,
    /// The first token whose text has not been read.
    from: usize,
    /// The line and column of each value from an earlier window.
    places: Vec<(u64, u64)>,
}

/// The most buffers that a thread keeps, and the most bytes in each.
const MOST_SPARE: usize = 64;
const LARGEST_SPARE: usize = 1 << 10;

type Buffers = (Vec<Value>, String, String, Vec<usize>);

thread_local! {
    /// The emptied buffers of the last runs, since allocating would be much of a short message's work.
    static SPARE: RefCell<Vec<Buffers>> = const { RefCell::new(Vec::new()) };
}

impl Drop for Gather {
    fn drop(&mut self) {
        self.reset();
        let bytes = self.values.capacity() * size_of::<Value>()
            + self.text.capacity()
            + self.apart.capacity();
        if (1..=LARGEST_SPARE).contains(&bytes) {
            let buffers = (
                take(&mut self.values),
                take(&mut self.text),
                take(&mut self.apart),
                take(&mut self.open),
            );
            _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < MOST_SPARE {
                    spare.push(buffers);
                }
            });
        }
    }
}

impl Gather {
    /// A buffer without values.
    #[must_use]
    pub fn new() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        let (values, text, apart, open) = spare.ok().flatten().unwrap_or_default();
        Self {
            values,
            text,
            apart,
            open,
            from: 0,
            places: Vec::new(),
        }
    }

    /// Starts the value of the node that begins at this token.
    #[inline(always)]
    pub fn begin(&mut self, tape: &Tape, at: usize) {
        if !self.open.is_empty() {
            self.read(tape, at);
        }
        self.from = at;
        self.open.push(self.values.len());
        match tape.kind(at) {
            Kind::Comment | Kind::Instruction => self.push_leaf(tape, at),
            _ => self.values.push(Value {
                range: self.text.len()..self.text.len(),
                kind: NodeKind::Text,
                says_nil: false,
                ordinal: tape.ordinal(at),
            }),
        }
    }

    /// Reads what this window has of the open nodes.
    pub fn pause(&mut self, tape: &Tape, at: usize) {
        if !self.open.is_empty() {
            self.read(tape, at);
        }
        // Their start tags may be gone when they end.
        for &index in self.open.iter().rev() {
            let value = &mut self.values[index];
            if value.range.start < self.text.len() || tape.token_with(value.ordinal).is_none() {
                break;
            }
            value.note_nil(tape);
        }
        self.from = 0;
    }

    /// Ends the innermost open node at its last token.
    #[inline(always)]
    pub fn end(&mut self, tape: &Tape, at: usize) {
        if let Some(index) = self.open.pop() {
            self.read(tape, at + 1);
            let value = &mut self.values[index];
            if value.kind == NodeKind::Text {
                value.range.end = self.text.len();
                if value.range.is_empty() && tape.uses_namespaces() {
                    value.note_nil(tape);
                }
            }
        }
    }

    /// Adds a whole value, such as an attribute's, that was read from this token.
    #[inline]
    pub fn push(&mut self, tape: &Tape, at: usize, value: &str) {
        self.push_apart(tape, at, NodeKind::Attribute, value);
    }

    /// Keeps only the value of this attribute, if the Open has it.
    #[inline(always)]
    pub fn set_attribute(&mut self, tape: &Tape, at: usize, namespace: &str, local: &str) {
        self.reset();
        if tape.append_attribute(at, namespace, local, &mut self.apart) {
            self.values.push(Value {
                range: 0..self.apart.len(),
                kind: NodeKind::Attribute,
                says_nil: false,
                ordinal: tape.ordinal(at),
            });
        }
    }

    /// Keeps only the name of the node at this token.
    #[inline]
    pub fn set_name(&mut self, tape: &Tape, at: usize) {
        self.reset();
        self.push(tape, at, tape.qualified_name(at));
    }

    /// Keeps only the local name of the node at this token.
    #[inline]
    pub fn set_local_name(&mut self, tape: &Tape, at: usize) {
        self.reset();
        self.push(tape, at, tape.split_name(at).1);
    }

    #[cold]
    fn push_leaf(&mut self, tape: &Tape, at: usize) {
        self.push_apart(tape, at, NodeKind::Comment, &tape.text(at));
    }

    #[inline]
    fn push_apart(&mut self, tape: &Tape, at: usize, kind: NodeKind, value: &str) {
        let start = self.apart.len();
        self.apart.push_str(value);
        self.values.push(Value {
            range: start..self.apart.len(),
            kind,
            says_nil: false,
            ordinal: tape.ordinal(at),
        });
    }

    #[inline(always)]
    fn read(&mut self, tape: &Tape, until: usize) {
        tape.append_texts(self.from..until, &mut self.text);
        self.from = until;
    }

    /// The number of values.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether no node has begun.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The value at an index, or `""` past the last.
    #[inline]
    #[must_use]
    pub fn get(&self, index: usize) -> &str {
        self.values
            .get(index)
            .map_or("", |value| self.text_of(value))
    }

    /// The values in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.values.iter().map(|value| self.text_of(value))
    }

    #[inline]
    fn text_of(&self, value: &Value) -> &str {
        if value.says_nil && value.range.is_empty() {
            return nil();
        }
        let text = if value.kind == NodeKind::Text {
            &self.text
        } else {
            &self.apart
        };
        &text[value.range.clone()]
    }

    /// The only value, `""` if there is none, and `XPTY0004` if there are several.
    #[inline]
    pub fn one(&self) -> Result<&str> {
        match self.values.len() {
            0 | 1 => Ok(self.get(0)),
            count => Err(several(count).with_value(self.get(1))),
        }
    }

    /// The value of its only node, unless that atomizes to a string.
    #[inline]
    pub(crate) fn only_untyped(&self) -> Option<&str> {
        match &*self.values {
            [only] if only.kind != NodeKind::Comment => Some(self.text_of(only)),
            _ => None,
        }
    }

    /// The values with `separator` between them.
    #[inline]
    #[must_use]
    pub fn joined(&self, separator: &str) -> Str<'_> {
        match self.values.len() {
            0 | 1 => Str::Borrowed(self.get(0)),
            _ => Str::Owned(self.iter().collect::<Vec<_>>().join(separator).into()),
        }
    }

    /// The values as the nodes would atomize.
    #[inline]
    #[must_use]
    pub fn sequence(&self) -> Sequence {
        let typed = |value: &Value| Item::Atomic(value.kind.typed_value(self.text_of(value)));
        match &*self.values {
            [] => Sequence::empty(),
            [value] => typed(value).into(),
            values => values.iter().map(typed).collect(),
        }
    }

    /// What `each` gives for the values, in order.
    #[inline(always)]
    pub fn map(&self, mut each: impl FnMut(&str) -> Result<Sequence>) -> Result<Sequence> {
        if let [value] = &*self.values {
            return each(self.text_of(value));
        }
        let mut items = SequenceBuilder::default();
        self.iter()
            .try_for_each(|text| items.try_append(each(text)?))?;
        Ok(items.take())
    }

    /// Remembers where the values of this window are, before it goes.
    #[inline]
    pub fn settle(&mut self, tape: &Tape) {
        if self.places.len() < self.values.len() && !tape.is_whole_document() {
            let ordinals = self.values[self.places.len()..]
                .iter()
                .map(|value| value.ordinal);
            tape.append_places(ordinals, &mut self.places);
        }
    }

    /// Where the first node with this value begins.
    #[cold]
    #[must_use]
    pub fn place_of(&self, tape: &Tape, value: &str) -> Option<Place> {
        let exact = self.iter().position(|text| text == value);
        let index = exact.or_else(|| {
            self.iter()
                .position(|text| text.trim_ascii() == value.trim_ascii())
        })?;
        match self.places.get(index) {
            Some(&(line, column)) => Some(Place::new(line, column)),
            None => tape.place_of_ordinal(self.values[index].ordinal),
        }
    }

    /// Forgets everything, also in the middle of a node.
    #[inline]
    pub fn reset(&mut self) {
        self.values.clear();
        self.text.clear();
        self.apart.clear();
        self.open.clear();
        self.places.clear();
    }

    /// About how much memory is held, in constant time.
    #[inline]
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        size_of_val(&*self.values) + size_of_val(&*self.places) + self.text.len() + self.apart.len()
    }
}

/// The error for several nodes where a function takes at most one.
#[cold]
pub(super) fn several(count: usize) -> Error {
    let message = format!(
        "expected at most one item, found {count}; choose one with [1], or use string-join"
    );
    Error::dynamic("XPTY0004", message)
}
