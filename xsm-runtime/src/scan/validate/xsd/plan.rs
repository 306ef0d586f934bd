//! What checking needs of each type, worked out once for all threads.

use std::sync::Arc;

use super::Mode;
use crate::Result;
use crate::scan::xsd::automaton::START;
use crate::scan::xsd::content::ContentModel;
use crate::scan::xsd::{Model, TypeId, constraints};

pub(super) struct Plan {
    /// How an element of the type starts.
    pub mode: Mode,
    pub takes_text: bool,
    pub is_abstract: bool,
    /// Whether an attribute has a default that names an ID or an entity.
    pub minds_absence: bool,
    /// How many attributes are needed.
    pub required: usize,
    pub value: Option<TypeId>,
    pub content: Option<Arc<ContentModel>>,
    /// Added to a position, it gives a number that no other type's positions do.
    pub first_state: u32,
    /// Whether the automaton may end where it starts.
    pub is_final: bool,
}

/// A valid schema, ready to check with.
pub(in crate::scan::validate) struct Plans {
    pub(super) model: Arc<Model>,
    pub(super) types: Vec<Plan>,
}

impl Plans {
    pub fn new(model: Arc<Model>) -> Result<Self> {
        let contents = constraints::compile(&model)?;
        let (mut states, mut first_states) = (0, foldhash::HashMap::default());
        let plan = |(kind, content): (TypeId, Option<Arc<ContentModel>>)| {
            let (complex, value) = (model.complex(kind), model.value_type(kind));
            let is_mixed = complex.is_some_and(|it| it.is_mixed);
            let mode = match (&content, value) {
                (Some(content), _) if content.all.is_some() => Mode::All,
                (Some(content), _) if content.automaton.width > 1 => Mode::Rows,
                (Some(_), _) => Mode::Position,
                (_, Some(value)) if !model.simple(value).is_free() => Mode::Value,
                _ if is_mixed || value.is_some() => Mode::Text,
                _ => Mode::Empty,
            };
            let attributes = || complex.into_iter().flat_map(|it| &it.attributes);
            let first_state = content.as_ref().map_or(0, |content| {
                *first_states.entry(Arc::as_ptr(content)).or_insert_with(|| {
                    states += content.automaton.len() as u32;
                    states - content.automaton.len() as u32
                })
            });
            Plan {
                mode,
                takes_text: is_mixed || mode == Mode::Text,
                is_abstract: complex.is_some_and(|it| it.is_abstract),
                minds_absence: attributes()
                    .any(|it| it.preset.is_some() && model.simple(it.kind).has_mentions),
                required: attributes().filter(|it| it.is_required).count(),
                value,
                is_final: content
                    .as_ref()
                    .is_none_or(|it| it.automaton.is_final(START)),
                content,
                first_state,
            }
        };
        let types = contents.into_iter().enumerate().map(plan).collect();
        Ok(Self { model, types })
    }
}
