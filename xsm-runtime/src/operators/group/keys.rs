//! Numbers distinct keys in order of first appearance, under the equality of `deep-equal`.
//!
//! With many keys, a lookup is a wait for memory. A slot has the key's hash, number and place, so
//! the key and its group are fetched side by side, and the table grows without reading a key.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use crate::operators::storage::{FETCHED, empty, fetch};
use crate::value::{Atomic, Field, Packed, Packer, Put, Reader};
use crate::{Error, ErrorKind, Result};

const FEWEST_SLOTS: usize = 8;

/// The bits of [`Hashing::precisions`].
const HAS_EXACT: u8 = 1;
const HAS_DOUBLE: u8 = 2;
const HAS_FLOAT: u8 = 4;

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// One more than the key's number, or 0 if the slot is free.
    ordinal: u32,
    offset: usize,
}

/// Hashes so that equal keys agree.
#[derive(Clone, Default)]
pub(super) struct Hashing {
    seed: RandomState,
    precisions: u8,
}

impl Hashing {
    /// Fails unless each field is at most one atomic value.
    #[inline(always)]
    pub fn note(&mut self, key: &[Field<'_>]) -> Result<()> {
        for field in key {
            if field.text_bytes().is_none() {
                self.precisions |= precision(*field)?;
            }
        }
        Ok(())
    }

    /// An `xs:float` equals every decimal that rounds to it, so once there is one, all numbers
    /// are hashed as floats. Until then they are not, since large integers would collide.
    #[inline(always)]
    fn has_floats(&self) -> bool {
        self.precisions & HAS_FLOAT != 0
    }

    /// Whether equality is transitive over the keys of both, so that those of `later` can be
    /// numbered here without the ones that it found equal to them.
    pub fn agrees_with(&self, later: &Self) -> bool {
        (self.precisions | later.precisions).count_ones() <= 1
    }

    #[inline(always)]
    pub fn of(&self, key: &[Field<'_>]) -> u64 {
        let mut state = self.seed.build_hasher();
        for field in key {
            match field.text_bytes() {
                Some(text) => state.write(text),
                None => self.hash_other(*field, &mut state),
            }
        }
        state.finish()
    }

    fn hash_other(&self, field: Field<'_>, state: &mut impl Hasher) {
        match &field.optional_atomic().unwrap_or_default() {
            None => state.write_u8(0),
            Some(value) if let Some(text) = value.as_str() => state.write(text.as_bytes()),
            Some(value)
                if self.has_floats()
                    && let Some(double) = value.as_double() =>
            {
                Atomic::Float(double as f32).hash_as_key(state);
            }
            Some(value) => value.hash_as_key(state),
        }
    }
}

fn precision(field: Field<'_>) -> Result<u8> {
    Ok(match field.optional_atomic()? {
        Some(Atomic::Integer(..) | Atomic::Decimal(_)) => HAS_EXACT,
        Some(Atomic::Double(_)) => HAS_DOUBLE,
        Some(Atomic::Float(_)) => HAS_FLOAT,
        _ => 0,
    })
}

/// A key is some optional atomic values.
#[derive(Default)]
pub(super) struct KeyTable {
    /// A power of two of them, or none. A key is in the first free one from its hash on.
    slots: Vec<Slot>,
    len: usize,
    /// A frame for each key, in order.
    bytes: Vec<u8>,
    packer: Packer,
    pub hashing: Hashing,
}

impl KeyTable {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The bytes that it takes, and that growing would take besides.
    #[inline]
    pub fn size(&self) -> (usize, usize) {
        let slots = size_of_val(&*self.slots);
        let growth = if self.is_full() { 2 * slots } else { 0 };
        (slots + self.bytes.len(), growth)
    }

    /// Gives `each` the number and fields of every key, in order.
    pub fn for_each(&self, mut each: impl FnMut(usize, &[Field<'_>]) -> Result<()>) -> Result<()> {
        let mut frames = Reader(&self.bytes);
        (0..self.len)
            .try_for_each(|number| (self.packer).with_all(frames.frame(), |key| each(number, key)))
    }

    /// Whether `test` holds for the number and fields of every key.
    pub fn all(&self, mut test: impl FnMut(usize, &[Field<'_>]) -> bool) -> bool {
        let mut frames = Reader(&self.bytes);
        (0..self.len).all(|number| (self.packer).with_all(frames.frame(), |key| test(number, key)))
    }

    /// The number of a key that has been [noted](Hashing::note), if it is there.
    #[inline(always)]
    pub fn find(&self, key: &[Field<'_>]) -> Option<usize> {
        self.search(key, self.hashing.of(key) as u32).ok()
    }

    /// The number of a key. A new key gets the next.
    #[inline(always)]
    pub fn number(&mut self, key: &[Field<'_>]) -> Result<usize> {
        let hash = self.hash(key)?;
        self.search(key, hash).or_else(|()| self.insert(key, hash))
    }

    /// [Notes](Hashing::note) a key, and gives its hash.
    #[inline(always)]
    pub fn hash(&mut self, key: &[Field<'_>]) -> Result<u32> {
        let had_floats = self.hashing.has_floats();
        self.hashing.note(key)?;
        if self.hashing.has_floats() != had_floats {
            self.hash_again();
        }
        Ok(self.hashing.of(key) as u32)
    }

    /// Brings the keys that have these hashes into the cache, and gives their likely numbers.
    pub fn fetch(&self, hashes: &[u32]) -> [usize; FETCHED] {
        let mask = self.slots.len().wrapping_sub(1);
        let slot =
            |hash: u32, step: usize| self.slots.get((hash as usize).wrapping_add(step) & mask);
        let ordinal = |hash, step| slot(hash, step).map_or(0, |it| it.ordinal as u8);
        fetch(
            hashes
                .iter()
                .map(|&hash| ordinal(hash, 0) ^ ordinal(hash, 2)),
        );
        let mut found = [Slot::default(); FETCHED];
        for (found, &hash) in found.iter_mut().zip(hashes) {
            let mut near = (0..4).map_while(|step| slot(hash, step).filter(|it| it.ordinal > 0));
            *found = near.find(|it| it.hash == hash).copied().unwrap_or_default();
        }
        fetch(
            found
                .iter()
                .map(|it| self.bytes.get(it.offset).copied().unwrap_or(0)),
        );
        found.map(|it| it.ordinal.saturating_sub(1) as usize)
    }

    #[inline(always)]
    fn search(&self, key: &[Field<'_>], hash: u32) -> Result<usize, ()> {
        let mut index = hash as usize;
        loop {
            index &= self.slots.len().wrapping_sub(1);
            let slot = self
                .slots
                .get(index)
                .filter(|it| it.ordinal > 0)
                .ok_or(())?;
            if slot.hash == hash && self.is_at(key, slot.offset) {
                return Ok(slot.ordinal as usize - 1);
            }
            index += 1;
        }
    }

    #[inline(always)]
    fn is_at(&self, key: &[Field<'_>], offset: usize) -> bool {
        let frame = Reader(&self.bytes[offset..]).frame();
        let (row, mut reader) = (self.packer.packed(frame), Reader(frame));
        for field in key {
            let known = row.next(&mut reader);
            let is_same = match (field.text_bytes(), known.text_bytes()) {
                (Some(text), Some(known)) => is_same_text(text, known),
                _ => is_same_value(*field, known),
            };
            if !is_same {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        // Where a table fits the cache, a second probe costs more than the room that spares it.
        let eighths = if (64..=1 << 16).contains(&self.slots.len()) {
            3
        } else {
            6
        };
        8 * self.len >= eighths * self.slots.len()
    }

    fn insert(&mut self, key: &[Field<'_>], hash: u32) -> Result<usize> {
        if self.len >= 1 << 31 {
            return Err(Error::new(ErrorKind::Limit, "too many keys").with_code("XPDY0130"));
        }
        if self.is_full() {
            self.grow();
        }
        let (offset, start) = (self.bytes.len(), self.bytes.start_frame());
        (key.iter()).for_each(|field| self.packer.field(*field, &mut self.bytes));
        self.bytes.end_frame(start);
        self.len += 1;
        let ordinal = self.len as u32;
        place(
            &mut self.slots,
            Slot {
                hash,
                ordinal,
                offset,
            },
        );
        Ok(self.len - 1)
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = vec![Slot::default(); (2 * self.slots.len()).max(FEWEST_SLOTS)];
        // From a free slot on, so that keys of one hash stay in order.
        let free = self.slots.iter().position(|slot| slot.ordinal == 0);
        let (wrapped, first) = self.slots.split_at(free.unwrap_or(0));
        let used = first.iter().chain(wrapped).filter(|slot| slot.ordinal > 0);
        used.for_each(|slot| place(&mut slots, *slot));
        self.slots = slots;
    }

    #[cold]
    fn hash_again(&mut self) {
        self.slots.fill(Slot::default());
        let mut frames = Reader(&self.bytes);
        for ordinal in 1..=self.len as u32 {
            let offset = self.bytes.len() - frames.0.len();
            let hash = (self.packer).with_all(frames.frame(), |key| self.hashing.of(key) as u32);
            place(
                &mut self.slots,
                Slot {
                    hash,
                    ordinal,
                    offset,
                },
            );
        }
    }

    /// Forgets the keys, but not how they were hashed.
    pub fn clear(&mut self) {
        if self.len > 0 {
            self.len = 0;
            // Filling takes time in proportion to the size, which one large use must not fix.
            self.slots.truncate(FEWEST_SLOTS);
            self.slots.shrink_to(8 * FEWEST_SLOTS);
            self.slots.fill(Slot::default());
            empty(&mut self.bytes);
            self.packer.clear();
        }
    }

    pub fn reset(&mut self) {
        self.clear();
        self.hashing.precisions = 0;
    }
}

#[inline(always)]
fn place(slots: &mut [Slot], slot: Slot) {
    let mask = slots.len() - 1;
    let mut index = slot.hash as usize & mask;
    while slots[index].ordinal > 0 {
        index = (index + 1) & mask;
    }
    slots[index] = slot;
}

/// As `==`, without a call for the usual lengths.
#[inline(always)]
fn is_same_text(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (bytes.first_chunk(), bytes.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => ends::<4>(left) == ends(right),
            8..=16 => ends::<8>(left) == ends(right),
            _ => left == right,
        }
}

fn is_same_value(field: Field<'_>, known: Packed<'_>) -> bool {
    let [field, known] =
        [field, Field::Packed(&known)].map(|it| it.optional_atomic().unwrap_or_default());
    match (field, known) {
        (Some(field), Some(known)) => field.is_deep_equal(&known),
        (field, known) => field.is_none() && known.is_none(),
    }
}
