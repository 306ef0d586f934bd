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

use serde_core::de::DeserializeOwned;
use xsm_runtime::value::Field;

use super::queue::NeededFields;
use crate::Result;
use deserializer::Node;
use fault::{Fault, Hint, Wanted};
use value::KeyLists;

/// Stands for the type of a struct that serde does not name, as it does not a flattened one.
const UNNAMED: &str = "";

/// What has been learnt for one row only.
#[derive(Default)]
struct Lessons<'a> {
    needed: NeededFields,
    types: Vec<(&'a str, Wanted)>,
    /// Whether a map that is no named struct leaves out its keys that have no value.
    omits_empty: bool,
}

/// One try at a row.
struct Attempt<'a, 'l> {
    key_lists: KeyLists,
    needed: &'l NeededFields,
    lessons: &'l Lessons<'a>,
    /// The address and the key of each text that was read without a type.
    untyped: RefCell<Vec<(usize, &'a str)>>,
    has_given_empty: Cell<bool>,
}

impl Attempt<'_, '_> {
    fn is_needed(&self, owner: &str, key: &str) -> bool {
        let known = if owner == UNNAMED {
            &self.lessons.needed
        } else {
            self.needed
        };
        known
            .iter()
            .any(|it| it.1 == key && (std::ptr::eq(it.0, owner) || it.0 == owner))
    }

    fn wants(&self, key: &str, wanted: Wanted) -> bool {
        self.lessons.types.contains(&(key, wanted))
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

fn with_lessons<'a, Row: DeserializeOwned>(
    row: Field<'a>,
    key_lists: KeyLists,
    needed: &mut NeededFields,
    lessons: &mut Lessons<'a>,
) -> Result<Row> {
    loop {
        let attempt = Attempt {
            key_lists,
            needed,
            lessons,
            untyped: RefCell::default(),
            has_given_empty: Cell::default(),
        };
        let fault = match Row::deserialize(Node::root(row, &attempt)) {
            Ok(row) => return Ok(row),
            Err(fault) => fault,
        };
        let (untyped, has_given_empty) = (attempt.untyped.take(), attempt.has_given_empty.get());
        if !lessons.learn(&fault, &untyped, needed) {
            if lessons.omits_empty || !has_given_empty {
                return Err(fault.into());
            }
            lessons.omits_empty = true;
        }
    }
}

impl<'a> Lessons<'a> {
    /// Returns whether the fault has shown something new.
    fn learn(
        &mut self,
        fault: &Fault,
        untyped: &[(usize, &'a str)],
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
                text.is_some_and(|&(_, key)| add(&mut self.types, (key, wanted)))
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
