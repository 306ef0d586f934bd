//! Rows of any type that serde can make, read where the machine has their values.
//!
//! serde's traits leave two things open that XML needs settled. A field with no value must be left
//! out for its default to apply, but a `Vec` must be given. And a tagged enum or a flattened struct
//! reads each value before it says what type it wants. So a row is tried in the plainest way, and when
//! the fault shows what was wanted, it is tried again. Each try learns something of one key, so there
//! are few, and what is learnt of a struct is kept for the rest of the run.

mod deserializer;
mod fault;
mod value;

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_core::de::DeserializeOwned;
use xsm_runtime::value::Field;

use super::queue::{NeededFields, Owner};
use crate::Result;
use deserializer::Node;
use fault::{Fault, Hint, Wanted};
use value::KeyLists;

const UNNAMED: Owner = None;

/// Only maps whose keys come from the input can need more.
const MOST_TRIES: usize = 500;

/// A hash of the keys that lead to a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Path(u64);

impl Path {
    /// A key that `is_written` in the query is known by its address, which is quicker.
    #[inline]
    fn then(self, key: &str, is_written: bool) -> Self {
        let step = match is_written {
            true => key.as_ptr().addr() as u64,
            false => BuildHasherDefault::<DefaultHasher>::new().hash_one(key),
        };
        Self((self.0.rotate_left(23) ^ step).wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }
}

/// What has been learnt for one row only.
#[derive(Default)]
struct Lessons {
    needed: NeededFields,
    types: Vec<(Path, Wanted)>,
    /// The maps that are no named structs, and yet leave out their keys that have no value.
    without_empty: Vec<Path>,
}

/// One try at a row.
struct Attempt<'l> {
    key_lists: KeyLists,
    needed: &'l NeededFields,
    lessons: &'l Lessons,
    /// The address and the path of each text that was read without a type.
    untyped: RefCell<Vec<(usize, Path)>>,
    /// The last map that gave a key with no value.
    last_with_empty: Cell<Option<Path>>,
}

impl Attempt<'_> {
    fn is_needed(&self, owner: Owner, key: &str) -> bool {
        let known = owner.map_or(&self.lessons.needed, |_| self.needed);
        // The name of a type is long, and that of no variant is empty, which is slow to compare.
        let is_same = |a: &str, b: &str| std::ptr::eq(a, b) || a == b;
        let is_owner = |other: Owner| match other.zip(owner) {
            Some((a, b)) => is_same(a.0, b.0) && is_same(a.1, b.1),
            None => other == owner,
        };
        known.iter().any(|it| it.1 == key && is_owner(it.0))
    }

    fn wants(&self, path: Path, wanted: Wanted) -> bool {
        self.lessons.types.contains(&(path, wanted))
    }
}

/// The row that one result of the query stands for.
///
/// # Errors
/// If it does not fit the type.
pub fn deserialize<Row: DeserializeOwned>(
    row: Field<'_>,
    key_lists: KeyLists,
    needed: &mut NeededFields,
) -> Result<Row> {
    if !value::is_packed(row) {
        let mut lessons = Lessons::default();
        let outcome = with_lessons(row, key_lists, needed, &mut lessons);
        if outcome.is_ok() || lessons.types.is_empty() {
            return outcome;
        }
    }
    // Boxed, two keys that have the text of one node no longer share its address.
    with_lessons(
        Field::Items(&row.sequence()),
        key_lists,
        needed,
        &mut Lessons::default(),
    )
}

fn with_lessons<Row: DeserializeOwned>(
    row: Field<'_>,
    key_lists: KeyLists,
    needed: &mut NeededFields,
    lessons: &mut Lessons,
) -> Result<Row> {
    let mut tries = 0;
    loop {
        let attempt = Attempt {
            key_lists,
            needed,
            lessons,
            untyped: RefCell::default(),
            last_with_empty: Cell::default(),
        };
        let fault = match Row::deserialize(Node::root(row, &attempt)) {
            Ok(row) => return Ok(row),
            Err(fault) => fault,
        };
        let (untyped, with_empty) = (attempt.untyped.take(), attempt.last_with_empty.get());
        let has_learnt = lessons.learn(&fault, &untyped, needed)
            || with_empty.is_some_and(|map| add(&mut lessons.without_empty, map));
        tries += 1;
        if !has_learnt || tries == MOST_TRIES {
            return Err(fault.into());
        }
    }
}

impl Lessons {
    /// Returns whether the fault has shown something new.
    fn learn(
        &mut self,
        fault: &Fault,
        untyped: &[(usize, Path)],
        needed: &mut NeededFields,
    ) -> bool {
        match fault.hint() {
            Hint::Missing {
                key,
                owner: None | Some(UNNAMED),
            } => add(&mut self.needed, (UNNAMED, key)),
            Hint::Missing {
                key,
                owner: Some(owner),
            } => add(needed, (owner, key)),
            Hint::Mistyped { address, wanted } => {
                let text = untyped.iter().find(|it| it.0 == address);
                text.is_some_and(|&(_, path)| add(&mut self.types, (path, wanted)))
            }
            Hint::None => false,
        }
    }
}

fn add<T: PartialEq>(known: &mut Vec<T>, lesson: T) -> bool {
    let is_new = !known.contains(&lesson);
    known.extend(is_new.then_some(lesson));
    is_new
}
