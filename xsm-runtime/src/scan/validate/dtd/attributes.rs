//! The attributes of each tag, and the IDs of a document.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::declarations::misfit;
use crate::scan::Tape;
use crate::scan::dtd::{AttributeList, AttributeType, Dtd, EntityValue, Presence};
use crate::scan::validate::invalid;
use crate::{Error, Place};

/// About what a table spends on one ID, besides its text.
const ENTRY_BYTES: usize = 48;

#[derive(Default)]
pub(super) struct Ids {
    defined: HashSet<SmolStr>,
    /// References to IDs that have not come yet, each with its first line and column.
    awaited: HashMap<SmolStr, (u64, u64)>,
    /// The same on this tape, by ordinal. Finding all their places takes one pass.
    unplaced: Vec<(SmolStr, u64)>,
    pub held_bytes: usize,
}

impl Ids {
    fn define(&mut self, id: &str) -> bool {
        if self.awaited.remove(id).is_none() {
            self.held_bytes += ENTRY_BYTES + id.len();
        }
        self.defined.insert(id.into())
    }

    fn refer(&mut self, id: &str, ordinal: u64) {
        if !self.defined.contains(id) && !self.awaited.contains_key(id) {
            self.unplaced.push((id.into(), ordinal));
        }
    }

    /// Must be called before the tape is gone.
    pub fn place(&mut self, tape: &Tape) {
        self.unplaced.retain(|(id, _)| !self.defined.contains(id));
        let mut places = Vec::new();
        tape.append_places(self.unplaced.iter().map(|it| it.1), &mut places);
        for ((id, _), place) in self.unplaced.drain(..).zip(places) {
            self.awaited.entry(id).or_insert_with_key(|id| {
                self.held_bytes += ENTRY_BYTES + id.len();
                place
            });
        }
    }

    /// Ends a document, and gives a fault for each ID that never came.
    pub fn finish(&mut self, tape: &Tape) -> impl Iterator<Item = Error> + use<> {
        self.place(tape);
        let awaited = std::mem::take(self).awaited.into_iter();
        let mut dangling = Vec::from_iter(awaited.map(|(id, place)| (place, id)));
        dangling.sort_unstable();
        dangling.into_iter().map(|((line, column), id)| {
            let error = invalid("IDREF", "no element has this ID");
            error.with_value(id).in_input(Place::new(line, column))
        })
    }
}

/// A start tag, and what is declared for it.
pub(super) struct Tag<'a> {
    pub tape: &'a Tape,
    pub at: usize,
    pub name: &'a str,
    pub dtd: &'a Dtd,
    pub list: &'a AttributeList,
    /// How many of the list are #REQUIRED.
    pub required: usize,
}

impl Tag<'_> {
    /// Each name and value. To a DTD, a namespace declaration is an attribute like any other.
    fn attributes(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let plain = self.tape.attributes(self.at).map(|it| match it.prefix {
            "" => (it.local.into(), it.value),
            prefix => (format!("{prefix}:{}", it.local).into(), it.value),
        });
        let namespaces = self.tape.declared_namespaces(self.at);
        plain.chain(namespaces.map(|(prefix, namespace)| match prefix {
            "" => ("xmlns".into(), namespace.into()),
            _ => (format!("xmlns:{prefix}").into(), namespace.into()),
        }))
    }

    pub fn check(&self, ids: &mut Ids, faults: &mut Vec<Error>) {
        let element = self.name;
        let mut required = 0;
        for (name, value) in self.attributes() {
            let Some(declaration) = self.list.get(&name) else {
                let detail = format!("the attribute {name} is not declared for <{element}>");
                faults.push(invalid("Attribute Value Type", detail));
                continue;
            };
            // The scanner has done this already, unless the DTD is not the document's own.
            let value = declaration.kind.collapse(&value).map_or(value, Cow::Owned);
            let fault = match &declaration.presence {
                Presence::Fixed(fixed) if *fixed != value => {
                    Some(("Fixed Attribute Default", format!("{fixed:?}")))
                }
                _ => misfit(&declaration.kind, &value)
                    .or_else(|| self.resolve(&declaration.kind, &value, ids)),
            };
            if let Some((rule, form)) = fault {
                let detail = format!("the attribute {name} of <{element}> must be {form}");
                faults.push(invalid(rule, detail).with_value(value));
            }
            required += usize::from(declaration.presence == Presence::Required);
        }
        if required == self.required {
            return;
        }
        let present: HashSet<_> = self.attributes().map(|(name, _)| name).collect();
        for (name, declaration) in self.list.iter() {
            if declaration.presence == Presence::Required && !present.contains(name) {
                let detail = format!("<{element}> lacks the attribute {name}");
                faults.push(invalid("Required Attribute", detail));
            }
        }
    }

    /// Follows the names in a value. A fault is given as by [`misfit`].
    fn resolve(
        &self,
        kind: &AttributeType,
        value: &str,
        ids: &mut Ids,
    ) -> Option<(&'static str, String)> {
        let is_unparsed =
            |name| matches!(self.dtd.entity(name), Some(EntityValue::Unparsed { .. }));
        match kind {
            AttributeType::Id if !ids.define(value) => Some(("ID", "unique".to_owned())),
            AttributeType::Entity | AttributeType::Entities
                if !value.split(' ').all(is_unparsed) =>
            {
                Some(("Entity Name", "the name of an unparsed entity".to_owned()))
            }
            AttributeType::IdRef | AttributeType::IdRefs => {
                for id in value.split(' ') {
                    ids.refer(id, self.tape.ordinal(self.at));
                }
                None
            }
            _ => None,
        }
    }
}
