//! Writes values as bytes.

use super::{Packed, Put, Reader, tag};
use crate::value::budget::{self, Charge};
use crate::value::{
    Atomic, AtomicType, Decimal, Field, Item, Markup, Sequence, is_nil, with_stack,
};

/// Until its rows stand for this much, an operator is taken to be short-lived, and copies no tree,
/// map or list.
const SMALL_BYTES: usize = 256 << 10;

/// A value that is heavier than this may be in every row, so it is watched for.
const LIGHT_BYTES: usize = 512;

/// How many heavy values are watched for at once.
const WATCHED: usize = 8;

/// A heavy value is pinned once it has been copied so often.
const MOST_COPIES: u32 = 4;

/// A longer list, array or map is never copied.
const MOST_PARTS: usize = 4096;

/// Packs the rows of one operator, and keeps what they pin.
#[derive(Default)]
pub(crate) struct Packer {
    pinned: Vec<Sequence>,
    charge: Charge,
    /// Of all that could have been pinned.
    weight: usize,
    watched: Vec<Sighting>,
}

struct Sighting {
    address: usize,
    /// Keeps the address from being used again.
    _owner: Sequence,
    copies: u32,
}

impl Packer {
    /// For rows that are known to go to a file, so that it pins no more than it must.
    pub fn for_file() -> Self {
        Self {
            weight: SMALL_BYTES,
            ..Self::default()
        }
    }

    /// A value in the bytes that this has written.
    #[inline(always)]
    pub fn packed<'a>(&'a self, bytes: &'a [u8]) -> Packed<'a> {
        Packed::new(bytes, &self.pinned)
    }

    /// Gives `read` all the sequences that are one after another in `bytes`.
    pub fn with_all<T>(&self, bytes: &[u8], read: impl FnOnce(&[Field<'_>]) -> T) -> T {
        const FEW: usize = 4;
        let (row, mut reader, mut count) = (self.packed(bytes), Reader(bytes), 0);
        let few: [Packed<'_>; FEW] = std::array::from_fn(|_| {
            count += usize::from(!reader.is_empty());
            row.next(&mut reader)
        });
        if reader.is_empty() {
            return read(&few.each_ref().map(Field::Packed)[..count]);
        }
        let more = Vec::from_iter(std::iter::from_fn(|| {
            (!reader.is_empty()).then(|| row.next(&mut reader))
        }));
        read(&Vec::from_iter(few.iter().chain(&more).map(Field::Packed)))
    }

    /// Forgets all rows.
    #[inline]
    pub fn clear(&mut self) {
        if self.weight > 0 || !self.pinned.is_empty() {
            self.weight = 0;
            self.pinned.clear();
            self.watched.clear();
            self.charge.set(0);
        }
    }

    /// Appends one sequence.
    #[inline(always)]
    pub fn field(&mut self, field: Field<'_>, out: &mut Vec<u8>) {
        match field {
            Field::Empty => out.push(tag::EMPTY),
            Field::Text(text) => put_text(tag::STRING, text, out),
            Field::Untyped(text) => put_text(tag::UNTYPED, text, out),
            Field::Integer(integer) => put_integer(integer, out),
            Field::Decimal(decimal) => put_decimal(*decimal, out),
            Field::Double(double) => put_double(double, out),
            Field::Moment(moment) => put_atomic(&Atomic::Moment(*moment), out),
            Field::Boolean(value) => out.push(tag::FALSE + u8::from(value)),
            Field::Texts(texts) => {
                put_count(texts.len(), out);
                (texts.iter()).for_each(|text| put_text(tag::UNTYPED, text, out));
            }
            Field::Item(item) => self.item(item, out),
            Field::Items(items) => self.sequence(items, out),
            Field::Tuple(fields) => self.nested_tuple(fields, out),
            Field::Markup(markup) => self.markup(markup, out),
            Field::Packed(packed) => match packed.own_bytes() {
                Some(bytes) => out.extend_from_slice(bytes),
                None => self.repack(*packed, out),
            },
        }
    }

    /// Appends an array.
    #[inline(always)]
    pub fn tuple(&mut self, fields: &[Field<'_>], out: &mut Vec<u8>) {
        Self::start_tuple(fields.len(), out);
        for field in fields {
            self.field(*field, out);
        }
    }

    /// Appends an array, whose members the caller appends next.
    #[inline(always)]
    pub fn start_tuple(members: usize, out: &mut Vec<u8>) {
        out.push(tag::ARRAY);
        out.put_number(members as u64);
    }

    #[inline(never)]
    fn nested_tuple(&mut self, fields: &[Field<'_>], out: &mut Vec<u8>) {
        self.tuple(fields, out);
    }

    /// Copies a value of another operator, whose pins are numbered differently.
    fn repack(&mut self, packed: Packed<'_>, out: &mut Vec<u8>) {
        packed.copy_to(out, |pinned, out| self.sequence(pinned, out));
    }

    #[inline]
    fn sequence(&mut self, items: &Sequence, out: &mut Vec<u8>) {
        match items.stored() {
            [item] => self.item(item, out),
            [] if items.is_empty() => out.push(tag::EMPTY),
            _ => self.list(items, out),
        }
    }

    fn list(&mut self, items: &Sequence, out: &mut Vec<u8>) {
        if let Some((first, last)) = items.as_range() {
            out.push(tag::RANGE);
            out.put_signed(first);
            return out.put_signed(last);
        }
        let (stored, weight) = (items.stored(), items.weight());
        let address = stored.as_ptr().addr();
        if stored.len() > MOST_PARTS || !self.should_copy(address, weight, || items.clone()) {
            return self.pin(items.clone(), out);
        }
        put_count(stored.len(), out);
        stored.iter().for_each(|item| self.item(item, out));
    }

    #[inline]
    fn item(&mut self, item: &Item, out: &mut Vec<u8>) {
        match item {
            Item::Atomic(value) if value.as_str().is_none_or(|it| it.len() <= LIGHT_BYTES) => {
                put_atomic(value, out);
            }
            _ => with_stack(|| self.large_item(item, out)),
        }
    }

    fn large_item(&mut self, item: &Item, out: &mut Vec<u8>) {
        let is_copyable = match item {
            Item::Atomic(_) => true,
            Item::Node(node) => node.is_worth_packing(),
            Item::Array(array) => array.len() <= MOST_PARTS,
            Item::Map(map) => map.len() <= MOST_PARTS,
            Item::Opaque(_) => item.downcast::<Markup>().is_some(),
        };
        let owner = || Sequence::from(item.clone());
        if !is_copyable || !self.should_copy(address_of(item), item.weight(), owner) {
            return self.pin(owner(), out);
        }
        match item {
            Item::Atomic(value) => put_atomic(value, out),
            Item::Node(node) => {
                out.push(tag::NODE);
                let start = out.start_frame();
                node.pack(out);
                out.end_frame(start);
            }
            Item::Array(array) => {
                Self::start_tuple(array.len(), out);
                (array.members().iter()).for_each(|member| self.sequence(member, out));
            }
            Item::Map(map) => {
                out.push(tag::MAP);
                out.put_number(map.len() as u64);
                for (key, value) in map.iter() {
                    put_atomic(key, out);
                    self.sequence(value, out);
                }
            }
            Item::Opaque(_) => (item.downcast().into_iter()).for_each(|it| self.markup(it, out)),
        }
    }

    #[inline]
    fn markup(&mut self, markup: &Markup, out: &mut Vec<u8>) {
        out.push(tag::MARKUP);
        out.put_frame(&markup.bytes);
        self.sequence(&markup.items, out);
    }

    fn should_copy(&mut self, address: usize, weight: usize, owner: impl Fn() -> Sequence) -> bool {
        self.weight = self.weight.saturating_add(weight);
        if self.weight < SMALL_BYTES && !budget::should_spill(16 * self.weight) {
            return false;
        }
        if weight <= LIGHT_BYTES {
            return true;
        }
        let mut sighting = match self.watched.iter().position(|it| it.address == address) {
            Some(index) => self.watched.remove(index),
            None => Sighting {
                address,
                _owner: owner(),
                copies: 0,
            },
        };
        sighting.copies = sighting.copies.saturating_add(1);
        let should_copy = sighting.copies <= MOST_COPIES;
        self.watched.truncate(WATCHED - 1);
        self.watched.insert(0, sighting);
        should_copy
    }

    fn pin(&mut self, items: Sequence, out: &mut Vec<u8>) {
        out.push(tag::PINNED);
        out.put_number(self.pinned.len() as u64);
        self.pinned.push(items);
        self.charge.set(size_of_val(&*self.pinned));
    }
}

/// Where the memory is that clones of an item share.
fn address_of(item: &Item) -> usize {
    match item {
        Item::Atomic(value) => value.as_str().map_or(0, |text| text.as_ptr().addr()),
        Item::Node(node) => node.tree_address(),
        Item::Array(array) => array.members().as_ptr().addr(),
        Item::Map(map) => map.address(),
        Item::Opaque(value) => std::sync::Arc::as_ptr(value).addr(),
    }
}

/// Starts a sequence of so many items.
#[inline(always)]
fn put_count(count: usize, out: &mut Vec<u8>) {
    match count {
        0 => out.push(tag::EMPTY),
        1 => {}
        _ => {
            out.push(tag::MANY);
            out.put_number(count as u64);
        }
    }
}

#[inline(always)]
fn put_text(tag: u8, text: &str, out: &mut Vec<u8>) {
    out.push(if tag == tag::UNTYPED && is_nil(text) {
        tag::NIL
    } else {
        tag
    });
    out.put_frame(text.as_bytes());
}

#[inline(always)]
fn put_integer(integer: i64, out: &mut Vec<u8>) {
    out.push(tag::INTEGER);
    out.put_signed(integer);
}

#[inline]
fn put_double(double: f64, out: &mut Vec<u8>) {
    out.push(tag::DOUBLE);
    out.extend_from_slice(&double.to_le_bytes());
}

fn put_decimal(decimal: Decimal, out: &mut Vec<u8>) {
    let mantissa = decimal.mantissa().unsigned_abs();
    out.push(tag::DECIMAL);
    out.push((decimal.scale() as u8) << 1 | u8::from(decimal.is_sign_negative()));
    out.put_number(mantissa as u64);
    out.put_number((mantissa >> 64) as u64);
}

fn put_atomic(value: &Atomic, out: &mut Vec<u8>) {
    match value {
        Atomic::String(text, AtomicType::String) => put_text(tag::STRING, text, out),
        Atomic::Untyped(text) => put_text(tag::UNTYPED, text, out),
        Atomic::Integer(integer, AtomicType::Integer) => put_integer(*integer, out),
        Atomic::Decimal(decimal) => put_decimal(*decimal, out),
        Atomic::Double(double) => put_double(*double, out),
        Atomic::Boolean(value) => out.push(tag::FALSE + u8::from(*value)),
        _ => {
            out.push(tag::OTHER_ATOMIC);
            let start = out.start_frame();
            out.put_signed(value.atomic_type().code());
            match value {
                Atomic::Moment(moment) => moment.pack(out),
                Atomic::QName(name) => name.pack(out),
                _ => out.extend_from_slice(value.text().as_bytes()),
            }
            out.end_frame(start);
        }
    }
}
