//! The most that a user allows a query to hold: a class, or `record(PATH)`.

use std::str::FromStr;

use xsm_runtime::value::{Axis, NodeKind, NodeTest, is_ncname};

use super::MemoryClass;
use crate::core::covers;
use crate::machine::{Extent, Holding, Steps, tests_overlap};

/// The most that a query may hold.
#[derive(Clone, Debug)]
pub struct MemoryBound {
    pub(super) class: MemoryClass,
    /// The elements of which it may hold only one at a time.
    pub(super) record: Option<Record>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub text: String,
    steps: Vec<(Axis, NodeTest)>,
}

impl From<MemoryClass> for MemoryBound {
    fn from(class: MemoryClass) -> Self {
        Self {
            class,
            record: None,
        }
    }
}

impl FromStr for MemoryBound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = match text
            .strip_prefix("record(")
            .and_then(|it| it.strip_suffix(')'))
        {
            Some(path) => Record::parse(path.trim()).map(|it| Self {
                class: MemoryClass::Record,
                record: Some(it),
            }),
            None => text.parse::<MemoryClass>().ok().map(Self::from),
        };
        bound.ok_or_else(|| "expected constant, record, groups or input, or a path of names as in record(/rss/channel/item)".to_owned())
    }
}

impl MemoryBound {
    pub(super) fn allows(&self, holding: &Holding) -> bool {
        let mut pairs = self.record.iter().zip(&holding.extent);
        holding.class <= self.class
            && pairs
                .all(|(record, extent)| record.surrounds(&extent.scope) || !record.meets(extent))
    }
}

impl Record {
    /// Prefixes belong to the query, so names match in any namespace.
    fn parse(text: &str) -> Option<Self> {
        let (mut steps, mut axis) = (Vec::new(), Axis::Descendant);
        for (index, name) in text.split('/').enumerate() {
            if name.is_empty() {
                axis = if index == 0 {
                    Axis::Child
                } else {
                    Axis::Descendant
                };
                continue;
            }
            let local = name.rsplit(':').next().filter(|it| *it != "*");
            local.is_none_or(is_ncname).then_some(())?;
            steps.push((axis, NodeTest::new(Some(NodeKind::Element), None, local)));
            axis = Axis::Child;
        }
        (!steps.is_empty() && !text.ends_with('/')).then(|| Self {
            text: text.to_owned(),
            steps,
        })
    }

    /// Whether each node that the steps reach is a record, or lies within one.
    fn surrounds(&self, steps: &Steps) -> bool {
        // How many steps of the record's path can have been taken.
        let mut taken = vec![0];
        for (axis, tests) in steps {
            let passes = |(along, wanted): &(Axis, NodeTest)| {
                (*along != Axis::Child || *axis == Axis::Child)
                    && tests.iter().all(|test| covers(wanted, test))
            };
            let next = |&count: &usize| match self.steps.get(count) {
                Some(step) => [
                    (step.0 != Axis::Child).then_some(count),
                    passes(step).then_some(count + 1),
                ],
                None => [Some(count), None],
            };
            taken = taken.iter().flat_map(next).flatten().collect();
            taken.sort_unstable();
            taken.dedup();
        }
        taken.contains(&self.steps.len())
    }

    /// Whether a node that is held can be a record, lie within one or contain one.
    fn meets(&self, extent: &Extent) -> bool {
        let (mut pending, mut seen) = (vec![(0, 0)], std::collections::HashSet::new());
        while let Some((held, own)) = pending.pop() {
            match (extent.held.get(held), self.steps.get(own)) {
                _ if !seen.insert((held, own)) => {}
                (_, None) => return true,
                // An element that is read for its text is not expected to have records at any depth.
                (None, _)
                    if !extent.is_text
                        || self.steps[own..].iter().all(|it| it.0 == Axis::Child) =>
                {
                    return true;
                }
                (None, _) => {}
                (Some((axis, tests)), Some((along, wanted))) => {
                    pending.extend(
                        tests
                            .iter()
                            .any(|test| tests_overlap(test, wanted))
                            .then_some((held + 1, own + 1)),
                    );
                    pending.extend((*axis != Axis::Child).then_some((held, own + 1)));
                    pending.extend((*along != Axis::Child).then_some((held + 1, own)));
                }
            }
        }
        false
    }
}
