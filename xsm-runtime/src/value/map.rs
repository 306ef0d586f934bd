//! Maps that keep the order of insertion.
//!
//! A changed map is a small layer of changes over the map it came from. A layer is merged into
//! the one below when it grows to half that size, so there are few layers, and a loop of `put`s
//! copies each entry a logarithmic number of times.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexMap};

use super::budget::{ALLOCATION, Charge};
use super::{Atomic, AtomicType, Sequence, SequenceType};

/// So many entries are checked as quickly as their type is stored.
const FEW_ENTRIES: usize = 8;

/// A map from atomic values to sequences. Cloning takes constant time.
#[derive(Clone)]
pub struct Map(Arc<Layer>);

impl Default for Map {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

#[derive(Default)]
struct Layer {
    entries: Entries,
    below: Option<Map>,
    len: usize,
    /// All layers as one, once the map has been iterated.
    flattened: OnceLock<Box<(Entries, Charge)>>,
    /// A type that all its entries and those below are known to have.
    checked: OnceLock<Box<(AtomicType, SequenceType)>>,
    charge: Charge,
}

/// `None` hides the entry of a lower layer.
type Entries = IndexMap<Key, Option<Sequence>, RandomState>;

fn bytes(entries: &Entries) -> usize {
    let entry = size_of::<(u64, Key, Option<Sequence>)>() + 2 * size_of::<usize>();
    size_of::<Layer>() + 3 * ALLOCATION + entries.capacity() * entry
}

impl Map {
    /// The empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty map with room for so many entries.
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let mut layer = Layer::default();
        layer.entries.reserve_exact(capacity);
        layer.charge.set(bytes(&layer.entries));
        Self(Arc::new(layer))
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there is no entry.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of the key that is the same key as `key`.
    pub fn get(&self, key: &Atomic) -> Option<&Sequence> {
        let mut layers = std::iter::successors(Some(self), |map| map.0.below.as_ref());
        let entry = layers.find_map(|map| map.0.entries.get(&Lookup(key)));
        entry?.as_ref()
    }

    /// Whether it is a `map(keys, values)`. A map that is changed and checked in a loop is not read whole each time.
    pub(super) fn has_types(&self, keys: AtomicType, values: &SequenceType) -> bool {
        let fits = |key: &Atomic, value: &Sequence| {
            key.atomic_type().is_subtype_of(keys) && values.matches(value)
        };
        let is_known = |map: &Self| {
            map.0
                .checked
                .get()
                .is_some_and(|it| it.0 == keys && it.1 == *values)
        };
        let layers = std::iter::successors(Some(self), |map| map.0.below.as_ref());
        let unknown = || layers.clone().take_while(|it| !is_known(it));
        let mut entries = unknown().flat_map(|it| &it.0.entries);
        if !entries.all(|(key, value)| value.as_ref().is_none_or(|value| fits(&key.0, value))) {
            // The entry that does not fit may be hidden by another.
            return self.iter().all(|(key, value)| fits(key, value));
        }
        for map in unknown().filter(|it| it.0.below.is_some() || it.len() > FEW_ENTRIES) {
            map.0.checked.get_or_init(|| (keys, values.clone()).into());
        }
        true
    }

    /// Whether there is an entry for `key`.
    pub fn contains(&self, key: &Atomic) -> bool {
        self.get(key).is_some()
    }

    /// Sets an entry, and tells whether the key is new. Clones of the map are not affected.
    pub fn insert(&mut self, key: Atomic, value: Sequence) -> bool {
        let len = self.len();
        match Arc::get_mut(&mut self.0) {
            Some(layer) if layer.below.is_none() => {
                layer.checked.take();
                set(&mut layer.entries, Key(key), Some(value));
                layer.len = layer.entries.len();
                layer.charge.set(bytes(&layer.entries));
            }
            _ => *self = self.put(key, value),
        }
        self.len() > len
    }

    /// A map like this one, with the given entry.
    #[must_use]
    pub fn put(&self, key: Atomic, value: Sequence) -> Self {
        let len = self.len() + usize::from(!self.contains(&key));
        self.changed(key, Some(value), len)
    }

    /// A map like this one, without an entry for `key`.
    #[must_use]
    pub fn remove(&self, key: &Atomic) -> Self {
        if self.contains(key) {
            self.changed(key.clone(), None, self.len() - 1)
        } else {
            self.clone()
        }
    }

    fn changed(&self, key: Atomic, value: Option<Sequence>, len: usize) -> Self {
        let mut entries = Entries::from_iter([(Key(key), value)]);
        let mut below = Some(self);
        while let Some(Map(layer)) = below
            && layer.entries.len() <= 2 * entries.len()
        {
            entries = merged(layer.entries.clone(), entries);
            below = layer.below.as_ref();
        }
        if below.is_none() {
            entries.retain(|_, value| value.is_some());
        }
        Self(Arc::new(Layer {
            checked: OnceLock::new(),
            charge: Charge::new(bytes(&entries)),
            entries,
            below: below.cloned(),
            len,
            flattened: OnceLock::new(),
        }))
    }

    /// The entries, in the order in which their keys were first inserted.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Atomic, &Sequence)> + Clone {
        let flatten = || {
            let entries = self.flatten();
            let charge = Charge::new(bytes(&entries));
            Box::new((entries, charge))
        };
        let entries = match self.0.below {
            None => &self.0.entries,
            Some(_) => &(self.0.flattened).get_or_init(flatten).0,
        };
        present(entries)
    }

    /// Where the memory is that its clones share.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn flatten(&self) -> Entries {
        let entries = self.0.entries.clone();
        match &self.0.below {
            Some(below) => merged(below.flatten(), entries),
            None => entries,
        }
    }
}

fn present(entries: &Entries) -> impl DoubleEndedIterator<Item = (&Atomic, &Sequence)> + Clone {
    (entries.iter()).filter_map(|(key, value)| Some((&key.0, value.as_ref()?)))
}

fn merged(mut lower: Entries, upper: Entries) -> Entries {
    for (key, value) in upper {
        set(&mut lower, key, value);
    }
    lower
}

/// Replaces the key too, since the same key may have another type.
fn set(entries: &mut Entries, key: Key, value: Option<Sequence>) {
    use indexmap::map::{Entry, MutableEntryKey};
    match entries.entry(key.clone()) {
        Entry::Occupied(mut entry) => {
            *entry.key_mut() = key;
            entry.insert(value);
        }
        Entry::Vacant(entry) => _ = entry.insert(value),
    }
}

/// Of entries with the same key, the last is kept.
impl FromIterator<(Atomic, Sequence)> for Map {
    fn from_iter<I: IntoIterator<Item = (Atomic, Sequence)>>(pairs: I) -> Self {
        let mut map = Self::new();
        for (key, value) in pairs {
            map.insert(key, value);
        }
        map
    }
}

/// Maps nest as deep as a query makes them.
impl Drop for Layer {
    fn drop(&mut self) {
        super::with_stack(|| {
            self.entries.clear();
            self.flattened.take();
            self.below.take();
        });
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[derive(Clone)]
struct Key(Atomic);

struct Lookup<'a>(&'a Atomic);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_same_key(&other.0)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Lookup(&self.0).hash(state);
    }
}

impl Hash for Lookup<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_as_key(state);
    }
}

impl Equivalent<Key> for Lookup<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        self.0.is_same_key(&key.0)
    }
}
