//! Finds the keys that are only short strings, which most are.
//!
//! With many keys a lookup is a wait for memory. These lie close together as bytes, and a bucket has
//! the key's number too, so that its group can be fetched while the key is compared.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// In place of a length, for a field that has no value.
const ABSENT: u8 = u8::MAX;

/// The low bits of a bucket, which say where its key starts. The others are its number.
const OFFSET_BITS: u32 = 36;

/// Each field of a key is a length and that many bytes.
#[derive(Default)]
pub(super) struct TextKeys {
    bytes: Vec<u8>,
    buckets: HashTable<u64>,
    seed: RandomState,
}

/// Whether a string can be a field.
#[inline(always)]
pub(super) fn is_short(text: &str) -> bool {
    text.len() < usize::from(ABSENT)
}

#[inline(always)]
fn hash<'a>(seed: &RandomState, key: impl Iterator<Item = Option<&'a [u8]>>) -> u64 {
    let mut state = seed.build_hasher();
    key.for_each(|field| state.write(field.unwrap_or_default()));
    state.finish()
}

/// The fields that start where a bucket says, and whatever follows them.
#[inline(always)]
fn stored(bytes: &[u8], bucket: u64) -> impl Iterator<Item = Option<&[u8]>> {
    let mut rest = &bytes[(bucket % (1 << OFFSET_BITS)) as usize..];
    std::iter::from_fn(move || match *rest.split_off_first()? {
        ABSENT => Some(None),
        length => rest.split_off(..length.into()).map(Some),
    })
}

/// As `==`, without a call for the usual lengths.
#[inline(always)]
fn is_same(left: &[u8], right: &[u8]) -> bool {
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

impl TextKeys {
    /// The number of a key, all of whose fields are [short](is_short).
    #[inline(always)]
    pub fn find<'a>(&self, key: impl Iterator<Item = Option<&'a str>> + Clone) -> Option<usize> {
        let key = key.map(|field| field.map(str::as_bytes));
        let is_key = |&bucket: &u64| {
            (key.clone().zip(stored(&self.bytes, bucket))).all(|pair| match pair {
                (Some(field), Some(known)) => is_same(field, known),
                (field, known) => field.is_none() && known.is_none(),
            })
        };
        let bucket = self.buckets.find(hash(&self.seed, key.clone()), is_key)?;
        Some((bucket >> OFFSET_BITS) as usize)
    }

    /// Adds a new key, and gives the bytes that it takes, unless there is no number or offset for it.
    pub fn insert<'a>(
        &mut self,
        key: impl ExactSizeIterator<Item = Option<&'a str>>,
        number: usize,
    ) -> Option<usize> {
        let (width, start) = (key.len(), self.bytes.len() as u64);
        let bucket = (number as u64).checked_mul(1 << OFFSET_BITS)? + start;
        (start >> OFFSET_BITS == 0).then_some(())?;
        for field in key {
            self.bytes
                .push(field.map_or(ABSENT, |text| text.len() as u8));
            self.bytes
                .extend_from_slice(field.unwrap_or_default().as_bytes());
        }
        let hash = |&bucket: &u64| hash(&self.seed, stored(&self.bytes, bucket).take(width));
        self.buckets.insert_unique(hash(&bucket), bucket, hash);
        Some(self.bytes.len() - start as usize)
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        super::keys::clear(&mut self.buckets);
    }
}
