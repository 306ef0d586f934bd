//! Folds that keep a few of their items, and drop the others as they go.

use std::collections::VecDeque;
use std::mem::take;

use super::{Fold, Items, Sort, SortKey};
use crate::Result;
use crate::value::budget::Charge;
use crate::value::{Carry, Field, Item, Sequence, Sink, lacks_field};

/// The last few items.
pub struct Tail {
    wanted: usize,
    items: VecDeque<Item>,
    charge: Charge,
}

impl Tail {
    /// For so many items.
    pub fn new(wanted: usize) -> Self {
        Self {
            wanted,
            items: VecDeque::new(),
            charge: Charge::default(),
        }
    }
}

impl Sink for Tail {
    fn item(&mut self, item: &Item) -> Result<()> {
        self.items.push_back(item.clone());
        if self.items.len() > self.wanted {
            self.items.pop_front();
            return Ok(());
        }
        self.charge.grow_to(self.items.len() * size_of::<Item>())
    }
}

impl Fold for Tail {
    fn finish(&mut self) -> Result<Sequence> {
        self.charge.set(0);
        Ok(self.items.drain(..).collect())
    }

    fn reset(&mut self) {
        self.charge.set(0);
        self.items.clear();
    }
}

/// Takes what [`Sort::top`] does, and gives the tuples that can be among its first.
///
/// It is the part of a sort that each group of a `group by` keeps: far smaller than a [`Sort`], and
/// its result is enough to carry on from.
pub struct Shortlist {
    keys: Box<[SortKey]>,
    wanted: Option<usize>,
    tuples: Vec<Item>,
    /// How many were left when some were last dropped.
    left: usize,
    charge: Charge,
}

impl Shortlist {
    /// The arguments are those of [`Sort::top`].
    pub fn new(keys: &[SortKey], wanted: Option<usize>) -> Self {
        Self {
            keys: keys.into(),
            wanted,
            tuples: Vec::new(),
            left: 0,
            charge: Charge::default(),
        }
    }

    fn best(&self) -> Result<Vec<Item>> {
        let (mut sort, mut wanted) = (Sort::new(&self.keys), self.wanted);
        for (index, tuple) in (0_i64..).zip(&self.tuples) {
            let fields = tuple.as_array()?.members();
            let Some((keys, [value, bound @ ..])) = fields.split_at_checked(self.keys.len()) else {
                return Err(lacks_field());
            };
            if let [bound] = bound {
                wanted = usize::try_from(bound.as_int()?).ok();
            }
            if !value.is_empty() {
                let index = Sequence::from(index);
                sort.tuple(&Vec::from_iter(
                    keys.iter().chain([&index]).map(Field::Items),
                ))?;
            }
        }
        let sorted = sort.finish()?.into_iter().take(wanted.unwrap_or(0));
        let indexes = sorted.map(|index| Sequence::from(index).as_int());
        let mut indexes = indexes.collect::<Result<Vec<_>>>()?;
        indexes.sort_unstable();
        let kept = indexes.iter().map(|&index| &self.tuples[index as usize]);
        Ok(kept.cloned().collect())
    }
}

impl Sink for Shortlist {
    fn item(&mut self, item: &Item) -> Result<()> {
        self.tuples.push(item.clone());
        if self.tuples.len() > 2 * self.left + 8 {
            // Keys that do not compare are left for the sort to refuse, if it is ever made.
            if let Ok(best) = self.best() {
                self.tuples = best;
            }
            self.left = self.tuples.len();
        }
        self.charge.grow_to(size_of_val(&*self.tuples))
    }
}

impl Fold for Shortlist {
    fn finish(&mut self) -> Result<Sequence> {
        let tuples = take(&mut self.tuples);
        self.reset();
        Ok(tuples.into_iter().collect())
    }

    fn reset(&mut self) {
        self.tuples.clear();
        self.left = 0;
        self.charge.set(0);
    }
}

/// Takes tuples `(double, value)`, and gives those whose double is the greatest.
#[derive(Default)]
pub struct Leaders {
    greatest: Option<f64>,
    tuples: Items,
}

impl Leaders {
    /// Holding nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Sink for Leaders {
    fn item(&mut self, item: &Item) -> Result<()> {
        let fields = item.as_array()?.members();
        let Some(key) = fields.first().filter(|key| !key.is_empty()) else {
            return Ok(());
        };
        let key = key.as_double()?;
        if !key.is_nan() && self.greatest.is_none_or(|greatest| key > greatest) {
            self.greatest = Some(key);
            self.tuples.reset();
        }
        match self.greatest == Some(key) {
            true => self.tuples.item(item),
            false => Ok(()),
        }
    }
}

impl Fold for Leaders {
    fn finish(&mut self) -> Result<Sequence> {
        self.greatest = None;
        self.tuples.finish()
    }

    fn reset(&mut self) {
        self.greatest = None;
        self.tuples.reset();
    }
}

/// For a fold whose result, taken by another of its kind, counts as all that it took.
macro_rules! absorbs_its_result {
    ($($fold:ty),*) => {$(
        impl Carry for $fold {
            fn accepts(&self, _: &Self) -> bool {
                true
            }

            fn absorb(&mut self, later: &mut Self) -> Result<()> {
                self.items(&later.finish()?)
            }
        }
    )*};
}

absorbs_its_result!(Tail, Shortlist, Leaders);
