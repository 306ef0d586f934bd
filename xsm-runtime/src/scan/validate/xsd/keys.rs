//! Values that must be unique, and references that wait for them: IDs, and the tables of keys.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::attributes::subject;
use super::{XsdChecker, invalid};
use crate::scan::dtd::EntityValue;
use crate::scan::token::Position;
use crate::scan::xsd::simple::{Form, trimmed};
use crate::scan::{Kind, Tape};

/// About what a table spends on one entry, besides its text.
const ENTRY_BYTES: usize = 64;
const MOST_PARDONED: usize = 10_000;

/// A reference to a key that has not come yet.
pub(super) struct Awaited {
    pub key: Box<[u8]>,
    pub start: Position,
    /// For a message: the value, its element, and its attribute if it is in one.
    pub value: SmolStr,
    pub element: SmolStr,
    pub attribute: SmolStr,
}

#[derive(Default)]
pub(super) struct Keys {
    /// The line of each.
    pub lines: HashMap<Box<[u8]>, u64>,
    pub awaited: Vec<Awaited>,
    /// The values that had a fault, or were passed over for one. Any may have been a key.
    pub pardoned: HashSet<SmolStr>,
    pub held_bytes: usize,
}

impl Keys {
    /// Adds a key, or else gives the line where it came first.
    pub fn define(&mut self, key: Box<[u8]>, line: u64) -> Option<u64> {
        let length = key.len();
        match self.lines.entry(key) {
            Entry::Occupied(first) => return Some(*first.get()),
            Entry::Vacant(place) => place.insert(line),
        };
        self.held_bytes += ENTRY_BYTES + length;
        None
    }

    pub fn wait(&mut self, awaited: Awaited) {
        self.held_bytes += size_of::<Awaited>() + awaited.key.len() + awaited.value.len();
        self.awaited.push(awaited);
    }

    pub fn is_disjoint(&self, later: &Self) -> bool {
        later.lines.keys().all(|key| !self.lines.contains_key(key))
    }

    /// Takes the keys of a later piece, which has counted lines from its `start`.
    pub fn absorb_keys(&mut self, later: &mut Self, start: Position) {
        for (key, line) in later.lines.drain() {
            self.define(key, start.line + line - 1);
        }
    }
}

/// The references of a later piece, which leaves it empty.
pub(super) fn references_of(later: &mut Keys, start: Position) -> impl Iterator<Item = Awaited> {
    later.held_bytes = 0;
    later.awaited.drain(..).map(move |it| Awaited {
        start: start.then(it.start),
        ..it
    })
}

impl XsdChecker {
    /// Follows the names in the value that was just checked. `attribute` is empty for an element's.
    pub(super) fn note_mentions(&mut self, start: Position, element: &str, attribute: &str) {
        for (form, name) in self.judge.mentions.drain(..) {
            let (rule, demand) = match form {
                Form::Id => match self.ids.define(name.as_bytes().into(), start.line) {
                    Some(line) => (
                        "cvc-id.2",
                        format!("must be unique, but line {line} has the same ID"),
                    ),
                    None => continue,
                },
                Form::Entity => match self.dtd.as_ref().and_then(|dtd| dtd.entity(&name)) {
                    Some(EntityValue::Unparsed { .. }) => continue,
                    _ => (
                        "cvc-datatype-valid",
                        "must name an unparsed entity".to_owned(),
                    ),
                },
                _ if self.ids.lines.contains_key(name.as_bytes()) => continue,
                _ => {
                    self.ids.wait(Awaited {
                        key: name.as_bytes().into(),
                        start,
                        value: name,
                        element: element.into(),
                        attribute: attribute.into(),
                    });
                    continue;
                }
            };
            let error = invalid(rule, format!("{} {demand}", subject(attribute, element)));
            self.faults
                .push(error.with_value(name).in_input(start.into()));
        }
    }

    /// Keeps references to the values among some tokens from being blamed for the same fault.
    #[cold]
    pub(super) fn pardon(&mut self, tape: &Tape, tokens: Range<usize>) {
        let mut values = Vec::new();
        for at in tokens {
            match tape.kind(at) {
                Kind::Open => values.extend(tape.attributes(at).map(|it| it.value)),
                Kind::Text => values.push(tape.text(at)),
                _ => {}
            }
        }
        self.pardon_values(&values);
    }

    #[cold]
    pub(super) fn pardon_values(&mut self, values: &[impl AsRef<str>]) {
        for keys in self.identities.tables().chain([&mut self.ids]) {
            let room = MOST_PARDONED.saturating_sub(keys.pardoned.len());
            (keys.pardoned).extend(
                values
                    .iter()
                    .take(room)
                    .map(|it| trimmed(it.as_ref()).into()),
            );
        }
    }

    /// Ends a root element.
    pub(super) fn end_ids(&mut self) {
        let ids = std::mem::take(&mut self.ids);
        let is_met =
            |it: &Awaited| ids.lines.contains_key(&it.key) || ids.pardoned.contains(&it.value);
        for dangling in ids.awaited.iter().filter(|it| !is_met(it)) {
            let subject = subject(&dangling.attribute, &dangling.element);
            let error = invalid(
                "cvc-id.1",
                format!("{subject} refers to an ID that no element has"),
            );
            self.faults.push(
                error
                    .with_value(&*dangling.value)
                    .in_input(dangling.start.into()),
            );
        }
    }
}
