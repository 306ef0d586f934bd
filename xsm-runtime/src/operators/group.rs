//! `group by` and `distinct-values`, which keep one entry for each key.

use super::column::{self, Column};
use super::keys::KeyTable;
use super::{each_atomic, split_tuple, weight};
use crate::Result;
use crate::operators::{Fold, FoldKind};
use crate::value::{Array, Atomic, Carry, Item, Sequence, Sink, budget};

/// `fn:distinct-values`, in order of first appearance.
pub struct Distinct(KeyTable);

impl Default for Distinct {
    fn default() -> Self {
        Self(KeyTable::new(1))
    }
}

impl Distinct {
    /// Having seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn add(&mut self, value: Atomic) -> Result<()> {
        self.0.number(&[value.into()]).map(drop)
    }

    #[inline]
    fn add_text(&mut self, text: &str, make: impl FnOnce() -> Atomic) -> Result<()> {
        if self.0.find_texts(&[text]).is_some() {
            return Ok(());
        }
        self.add(make())
    }
}

impl Sink for Distinct {
    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        each_atomic(item, |value| self.add(value.clone()))
    }

    #[inline]
    fn string(&mut self, text: &str) -> Result<()> {
        self.add_text(text, || Atomic::string(text))
    }

    #[inline]
    fn untyped(&mut self, text: &str) -> Result<()> {
        self.add_text(text, || Atomic::untyped(text))
    }
}

impl Fold for Distinct {
    fn finish(&mut self) -> Result<Sequence> {
        Ok(self.0.drain().collect())
    }

    fn reset(&mut self) {
        drop(self.0.drain());
    }

    #[inline]
    fn held_bytes(&self) -> usize {
        self.0.held_bytes()
    }
}

/// Takes tuples `(key.., member..)`, and gives `(key.., folded member..)` for each distinct key in
/// order of first appearance.
pub struct Group {
    key_count: usize,
    kinds: Vec<FoldKind>,
    keys: KeyTable,
    /// One for each kind.
    columns: Vec<Box<dyn Column>>,
    fold_bytes: usize,
    /// Whether another thread's groups will absorb these.
    is_following: bool,
}

impl Group {
    /// For tuples of so many `keys`, followed by a field for each of `members`.
    pub fn new(keys: usize, members: Vec<FoldKind>) -> Self {
        Self {
            key_count: keys,
            columns: members.iter().map(column::of_kind).collect(),
            kinds: members,
            keys: KeyTable::new(keys),
            fold_bytes: 0,
            is_following: false,
        }
    }

    /// Takes a tuple whose keys are these strings.
    #[inline(always)]
    pub fn with_text_keys(&mut self, key: &[&str], members: &[Sequence]) -> Result<()> {
        let group = match self.keys.find_texts(key) {
            Some(group) => group,
            None => self.enter_texts(key)?,
        };
        self.add(group, members)
    }

    fn enter_texts(&mut self, key: &[&str]) -> Result<usize> {
        self.enter(&Vec::from_iter(key.iter().map(|&text| text.into())))
    }

    #[inline]
    fn add(&mut self, group: usize, members: &[Sequence]) -> Result<()> {
        for (column, member) in self.columns.iter_mut().zip(members) {
            column.take(group, member, &mut self.fold_bytes)?;
        }
        budget::check(self.held_bytes())
    }

    /// The number of a key's group.
    #[inline]
    fn enter(&mut self, key: &[Sequence]) -> Result<usize> {
        let next = self.keys.len();
        let group = self.keys.number(key)?;
        if group == next {
            for (kind, column) in self.kinds.iter().zip(&mut self.columns) {
                self.fold_bytes += column.add();
                if self.is_following {
                    column.fold_mut(group).follow(&*kind.start());
                }
            }
        }
        Ok(group)
    }
}

impl Sink for Group {
    fn tuple(&mut self, fields: &[Sequence]) -> Result<()> {
        let (key, members) = split_tuple(fields, self.key_count, self.kinds.len())?;
        let group = self.enter(key)?;
        self.add(group, members)
    }

    #[inline]
    fn item(&mut self, item: &Item) -> Result<()> {
        self.tuple(item.as_array()?.members())
    }
}

impl Fold for Group {
    fn finish(&mut self) -> Result<Sequence> {
        let group_count = self.keys.len();
        let mut keys = self.keys.drain();
        let tuples = (0..group_count).map(|group| {
            let key = keys.by_ref().take(self.key_count).map(Ok);
            let members = self
                .columns
                .iter_mut()
                .map(|column| column.fold_mut(group).finish());
            key.chain(members).collect::<Result<Array>>()
        });
        let tuples = tuples.collect();
        drop(keys);
        self.reset();
        tuples
    }

    fn reset(&mut self) {
        drop(self.keys.drain());
        self.columns.iter_mut().for_each(|column| column.clear());
        self.fold_bytes = 0;
    }

    #[inline]
    fn held_bytes(&self) -> usize {
        // The result is made while all of this is still held.
        let fields = (self.key_count + self.kinds.len()) * size_of::<Sequence>();
        let tuple = size_of::<Item>() + weight::ALLOCATION + fields;
        self.keys.held_bytes() + self.fold_bytes + self.keys.len() * tuple
    }
}

impl Carry for Distinct {
    fn accepts(&self, later: &Self) -> bool {
        self.0.agrees_with(&later.0)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        later
            .0
            .drain()
            .try_for_each(|key| self.0.number(&[key]).map(drop))
    }
}

impl Carry for Group {
    fn follow(&mut self, _: &Self) -> bool {
        self.is_following = true;
        true
    }

    fn accepts(&self, later: &Self) -> bool {
        let accepts_group = |group: usize| {
            let known = self.keys.find(later.keys.key(group));
            self.kinds.iter().enumerate().all(|(member, kind)| {
                let fold = later.columns[member].fold(group);
                match known {
                    Some(known) => self.columns[member].fold(known).accepts(fold),
                    None => kind.start().accepts(fold),
                }
            })
        };
        self.keys.agrees_with(&later.keys) && (0..later.keys.len()).all(accepts_group)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        for group in 0..later.keys.len() {
            let known = self.enter(later.keys.key(group))?;
            for (column, members) in self.columns.iter_mut().zip(&mut later.columns) {
                let fold = column.fold_mut(known);
                self.fold_bytes -= fold.held_bytes().min(self.fold_bytes);
                fold.absorb(members.fold_mut(group))?;
                self.fold_bytes += fold.held_bytes();
            }
        }
        Ok(())
    }
}
