//! Reads packed values, and boxes only what is asked for as a sequence.

use super::{Put, Reader, as_text, tag};
use crate::Result;
use crate::value::{
    Array, Atomic, AtomicType, Decimal, Item, Map, Markup, Moment, Node, QName, Sequence,
    SequenceBuilder, Sink, Str, Text, lacks_field, nil, with_stack,
};

/// One sequence in a row.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    bytes: &'a [u8],
    pinned: &'a [Sequence],
}

impl<'a> Packed<'a> {
    /// The sequence that is all of `bytes`.
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], pinned: &'a [Sequence]) -> Self {
        Self { bytes, pinned }
    }

    /// Gives `read` a boxed sequence as a packed one.
    #[inline]
    pub fn with_boxed<T>(items: Sequence, read: impl FnOnce(Packed<'_>) -> T) -> T {
        let bytes: &[u8] = if items.is_empty() {
            &[tag::EMPTY]
        } else {
            &[tag::PINNED, 0]
        };
        read(Packed::new(bytes, &[items]))
    }

    /// The tag, and what follows it.
    #[inline(always)]
    fn open(self) -> (u8, Reader<'a>) {
        let mut reader = Reader(self.bytes);
        (reader.byte(), reader)
    }

    /// Splits off the next sequence of the same operator.
    #[inline(always)]
    pub(crate) fn next(self, reader: &mut Reader<'a>) -> Self {
        let start = reader.0;
        match reader.byte() {
            tag::STRING | tag::UNTYPED => _ = reader.frame(),
            tag::INTEGER => _ = reader.number(),
            _ => *reader = skipped(start),
        }
        Self::new(&start[..start.len() - reader.0.len()], self.pinned)
    }

    /// The bytes, if they mean the same without their operator.
    #[inline(always)]
    pub(super) fn own_bytes(self) -> Option<&'a [u8]> {
        self.pinned.is_empty().then_some(self.bytes)
    }

    /// Copies the bytes, but has `pinned` write each pinned sequence.
    pub(super) fn copy_to(
        self,
        out: &mut Vec<u8>,
        mut pinned: impl FnMut(&Sequence, &mut Vec<u8>),
    ) {
        let mut uncopied = self.bytes;
        skip(&mut Reader(self.bytes), |from, mut pin| {
            out.extend_from_slice(&uncopied[..uncopied.len() - from.len()]);
            pinned(&self.pin(&mut pin), out);
            uncopied = pin.0;
        });
        out.extend_from_slice(uncopied);
    }

    fn pin(self, reader: &mut Reader<'_>) -> Sequence {
        self.pinned.get(reader.length()).cloned().into()
    }

    /// About how much memory it would take boxed.
    #[inline]
    pub(crate) fn weight(self) -> usize {
        size_of::<Item>() + 2 * self.bytes.len()
    }

    /// Whether there is no item.
    #[inline(always)]
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.open().0 == tag::EMPTY
    }

    /// The bytes of the only item, if that is a string or is untyped.
    #[inline(always)]
    pub(crate) fn text_bytes(self) -> Option<&'a [u8]> {
        let (tag, mut reader) = self.open();
        matches!(tag, tag::STRING | tag::UNTYPED | tag::NIL).then(|| reader.frame())
    }

    /// What `fn:string` gives.
    #[inline]
    pub fn string(self) -> Result<Str<'a>> {
        match self.text_bytes() {
            Some(bytes) => Ok(Str::Borrowed(as_text(bytes))),
            None => self.other_string().map(Str::Owned),
        }
    }

    fn other_string(self) -> Result<Text> {
        match self.open() {
            (tag::INTEGER, mut reader) => Ok(itoa::Buffer::new().format(reader.signed()).into()),
            (tag::DECIMAL, mut reader) => Ok(Atomic::Decimal(read_decimal(&mut reader)).text()),
            _ => self.sequence().string().map(Text::from),
        }
    }

    /// One integer.
    #[inline]
    pub fn as_int(self) -> Result<i64> {
        match self.open() {
            (tag::INTEGER, mut reader) => Ok(reader.signed()),
            _ => self.sequence().as_int(),
        }
    }

    /// The same items, unless one is a caught error, which is raised again.
    #[inline]
    pub fn unless_caught(self) -> Result<Self> {
        if matches!(self.open().0, tag::PINNED | tag::MANY) && !self.pinned.is_empty() {
            self.sequence().unless_caught()?;
        }
        Ok(self)
    }

    /// The value, boxed.
    #[inline]
    #[must_use]
    pub fn sequence(self) -> Sequence {
        self.read(&mut Reader(self.bytes))
    }

    /// Calls `each` on every item, for as long as it gives `true`. Says whether it always did.
    #[inline]
    pub fn for_each(self, each: &mut dyn FnMut(Packed<'_>) -> Result<bool>) -> Result<bool> {
        match self.open().0 {
            tag::EMPTY => Ok(true),
            tag::MANY | tag::RANGE | tag::PINNED => self.for_each_of_many(each),
            _ => each(self),
        }
    }

    fn for_each_of_many(self, each: &mut dyn FnMut(Packed<'_>) -> Result<bool>) -> Result<bool> {
        let (tag, mut reader) = self.open();
        if tag == tag::MANY {
            for _ in 0..reader.number() {
                if !each(self.next(&mut reader))? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        for item in self.sequence() {
            if !Packed::with_boxed(item.into(), &mut *each)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives `read` the fields of the only item, a tuple.
    #[inline(always)]
    pub fn with_fields<T>(self, read: impl FnOnce(Fields<'_>) -> Result<T>) -> Result<T> {
        let repacked;
        let tuple = match self.open().0 {
            tag::ARRAY => self,
            _ => {
                repacked = self.pinned_members()?;
                Packed::new(&repacked.0, repacked.1.members())
            }
        };
        let mut reader = tuple.open().1;
        read(Fields {
            left: reader.length(),
            reader,
            tuple,
        })
    }

    /// One field, if this is a tuple that is all in its row.
    #[inline]
    pub(crate) fn field(self, index: usize) -> Option<Self> {
        let (tag, mut reader) = self.open();
        (tag == tag::ARRAY && index < reader.length()).then_some(())?;
        (0..=index).map(|_| self.next(&mut reader)).last()
    }

    /// The bytes of a tuple whose fields are pinned, for one that was pinned whole.
    #[cold]
    fn pinned_members(self) -> Result<(Vec<u8>, Array)> {
        let array = self.sequence().as_item()?.as_array()?.clone();
        let mut bytes = vec![tag::ARRAY];
        bytes.put_number(array.len() as u64);
        for (number, member) in (0..).zip(array.members()) {
            if member.is_empty() {
                bytes.push(tag::EMPTY);
            } else {
                bytes.push(tag::PINNED);
                bytes.put_number(number);
            }
        }
        Ok((bytes, array))
    }

    /// Gives the items to a sink.
    #[inline]
    pub fn feed(self, sink: &mut (impl Sink + ?Sized)) -> Result<()> {
        match self.open() {
            (tag::EMPTY, _) => Ok(()),
            (tag::STRING, mut reader) => sink.string(reader.text()),
            (tag::UNTYPED, mut reader) => sink.untyped(reader.text()),
            (tag::INTEGER, mut reader) => sink.integer(reader.signed()),
            (tag::MARKUP, mut reader) => {
                let bytes = reader.frame();
                match reader.0 {
                    [tag::EMPTY] => sink.markup(bytes, &Sequence::empty()),
                    _ => sink.markup(bytes, &self.read(&mut reader)),
                }
            }
            _ => sink.items(&self.sequence()),
        }
    }

    fn read(self, reader: &mut Reader<'_>) -> Sequence {
        match reader.byte() {
            tag::STRING => reader.text().into(),
            tag::UNTYPED => Atomic::untyped(reader.text()).into(),
            tag::INTEGER => reader.signed().into(),
            tag::DECIMAL => Atomic::Decimal(read_decimal(reader)).into(),
            tag::DOUBLE => f64::from_le_bytes(reader.array()).into(),
            tag @ (tag::FALSE | tag::TRUE) => (tag == tag::TRUE).into(),
            tag::OTHER_ATOMIC => read_other_atomic(Reader(reader.frame())).into(),
            tag::PINNED => self.pin(reader),
            tag::RANGE => Sequence::range(reader.signed(), reader.signed()).unwrap_or_default(),
            tag::NODE => Node::unpack(&mut Reader(reader.frame())).into(),
            tag::EMPTY => Sequence::empty(),
            tag::NIL => {
                reader.frame();
                Atomic::untyped(nil()).into()
            }
            tag => with_stack(|| self.read_nested(tag, reader)),
        }
    }

    fn read_nested(self, tag: u8, reader: &mut Reader<'_>) -> Sequence {
        if tag == tag::MARKUP {
            return Markup::item(reader.frame(), &self.read(reader)).into();
        }
        let count = reader.length();
        match tag {
            tag::ARRAY => Array::from_iter((0..count).map(|_| self.read(reader))).into(),
            tag::MAP => {
                let mut map = Map::with_capacity(count);
                for _ in 0..count {
                    let (key, value) = (self.read(reader), self.read(reader));
                    _ = key.as_atomic().map(|key| map.insert(key.clone(), value));
                }
                map.into()
            }
            _ => {
                let mut items = SequenceBuilder::default();
                (0..count).for_each(|_| items.append(self.read(reader)));
                items.take()
            }
        }
    }
}

/// The fields of a packed tuple that are still to be read.
pub struct Fields<'a> {
    left: usize,
    reader: Reader<'a>,
    tuple: Packed<'a>,
}

impl<'a> Fields<'a> {
    /// The next.
    #[inline(always)]
    pub fn take(&mut self) -> Result<Packed<'a>> {
        self.left = self.left.checked_sub(1).ok_or_else(lacks_field)?;
        Ok(self.tuple.next(&mut self.reader))
    }
}

/// What follows the first sequence.
fn skipped(bytes: &[u8]) -> Reader<'_> {
    let mut reader = Reader(bytes);
    skip(&mut reader, |_, _| {});
    reader
}

/// Passes one sequence. `pinned` is shown each pin, from its tag and from its number.
#[inline(always)]
fn skip<'a>(reader: &mut Reader<'a>, mut pinned: impl FnMut(&'a [u8], Reader<'a>)) {
    let mut pending = 1;
    while pending > 0 {
        pending -= 1;
        let from = reader.0;
        match reader.byte() {
            tag::STRING | tag::UNTYPED | tag::NIL | tag::OTHER_ATOMIC | tag::NODE => {
                _ = reader.frame()
            }
            tag::INTEGER => _ = reader.number(),
            tag::DECIMAL => _ = (reader.byte(), reader.number(), reader.number()),
            tag::DOUBLE => _ = reader.take(size_of::<f64>()),
            tag::RANGE => _ = (reader.number(), reader.number()),
            tag::MANY | tag::ARRAY => pending += reader.number(),
            tag::MAP => pending += 2 * reader.number(),
            tag::MARKUP => {
                reader.frame();
                pending += 1;
            }
            tag::PINNED => {
                pinned(from, *reader);
                reader.number();
            }
            _ => {}
        }
    }
}

#[inline]
fn read_decimal(reader: &mut Reader<'_>) -> Decimal {
    let (head, low, high) = (reader.byte(), reader.number(), reader.number());
    let scale = u32::from(head >> 1).min(Decimal::MAX_SCALE);
    Decimal::from_parts(
        low as u32,
        (low >> 32) as u32,
        high as u32,
        head & 1 == 1,
        scale,
    )
}

fn read_other_atomic(mut reader: Reader<'_>) -> Option<Atomic> {
    Some(match AtomicType::from_code(reader.signed())? {
        AtomicType::QName => QName::unpack(&mut reader).into(),
        AtomicType::AnyUri => Atomic::any_uri(as_text(reader.0)),
        kind if kind.is_moment() => Moment::unpack(kind, &mut reader).into(),
        kind if kind.is_subtype_of(AtomicType::String) => {
            Atomic::String(as_text(reader.0).into(), kind)
        }
        kind => Atomic::parse(as_text(reader.0), kind).ok()?,
    })
}
