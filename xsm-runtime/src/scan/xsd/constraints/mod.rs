//! The constraints on a schema that need all of its components.

mod attribution;
mod restriction;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::content::ContentModel;
use super::model::{Methods, Spot};
use super::{ANY_TYPE, Attribute, Complex, Model, Preset, TypeId, Wildcard};
use crate::Result;

/// Steps that the checks of one schema may take: about a second.
const MOST_STEPS: usize = 200_000_000;

/// Bounds the checks, since groups that refer to groups unfold exponentially.
pub(super) struct Budget<'a> {
    model: &'a Model,
    /// What is being checked.
    spot: Spot,
    steps: usize,
}

impl Budget<'_> {
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MOST_STEPS {
            let excess = "its content models unfold to more than can be checked";
            return Err(self.model.too_large(self.spot, excess));
        }
        Ok(())
    }
}

/// Checks a schema, and gives the content model of each type that has children.
pub(in crate::scan) fn compile(model: &Model) -> Result<Vec<Option<Arc<ContentModel>>>> {
    if let Some(fault) = &model.fault {
        return Err(fault.clone());
    }
    let mut budget = Budget {
        model,
        spot: Spot::default(),
        steps: 0,
    };
    let mut compiled = HashMap::<_, Arc<ContentModel>>::default();
    let mut contents = vec![None; model.types.len()];
    for (id, kind) in model.types.iter().enumerate() {
        let Some(complex) = model.complex(id) else {
            continue;
        };
        budget.spot = kind.spot;
        if let Some(particle) = complex.particle {
            if let Entry::Vacant(place) = compiled.entry(particle) {
                let content = ContentModel::new(model, particle, &mut budget)?;
                attribution::check(model, &content, &mut budget)?;
                place.insert(Arc::new(content));
            }
            contents[id] = compiled.get(&particle).cloned();
        }
        if kind.method == Methods::RESTRICTION
            && let Some(fault) = restriction_fault(model, complex, kind.base, &mut budget)?
        {
            let base = model.type_name(kind.base);
            return Err(model.refusal(
                kind.spot,
                &format!("this type does not restrict `{base}`: {fault}"),
            ));
        }
    }
    for &(own, original) in &model.narrowed_groups {
        budget.spot = model.particles[own].spot;
        if let Some(fault) = restriction::fault(model, own, original, &mut budget)? {
            let message = format!("this group does not restrict its original: {fault}");
            return Err(model.refusal(budget.spot, &message));
        }
    }
    Ok(contents)
}

/// What a restriction allows that its base does not.
fn restriction_fault(
    model: &Model,
    own: &Complex,
    base: TypeId,
    budget: &mut Budget<'_>,
) -> Result<Option<String>> {
    let Some(base) = model.complex(base).filter(|_| base != ANY_TYPE) else {
        return Ok(None);
    };
    let [attributes, inherited] = [own, base].map(|it| (&it.attributes[..], it.wildcard.as_ref()));
    if let Err(fault) = check_attributes(model, attributes, inherited) {
        return Ok(Some(fault));
    }
    let fault = match (own.value, base.value, own.particle, base.particle) {
        (Some(own), Some(base), ..) if !model.derives(own, base, Methods::NONE) => {
            "the type of its text is not derived from the base's"
        }
        (Some(_), ..) => return Ok(None),
        (None, Some(_), ..) => "the base has simple content",
        _ if own.is_mixed && !base.is_mixed => "the base is not mixed",
        (.., Some(own), Some(base)) => return restriction::fault(model, own, base, budget),
        (.., None, _) if !model.is_emptiable(base) => "the base cannot be empty",
        (.., Some(own), None) if !restriction::is_empty(model, own, budget)? => {
            "the base has no children"
        }
        _ => return Ok(None),
    };
    Ok(Some(fault.to_owned()))
}

/// Whether a restriction keeps any value that its base has fixed.
fn keeps_fixed(own: &Option<Arc<Preset>>, base: &Option<Arc<Preset>>) -> bool {
    let fixed = base.as_ref().filter(|it| it.is_fixed);
    fixed.is_none_or(|fixed| {
        own.as_ref()
            .is_some_and(|it| it.is_fixed && it.key == fixed.key)
    })
}

type Attributes<'a> = (&'a [Attribute], Option<&'a Wildcard>);

/// Checks that some attributes and their wildcard restrict others.
pub(super) fn check_attributes(
    model: &Model,
    own: Attributes<'_>,
    base: Attributes<'_>,
) -> Result<(), String> {
    let mut inherited = HashMap::from_iter(base.0.iter().map(|it| (it.name, it)));
    let fail =
        |it: &Attribute, fault| Err(format!("the attribute `{}` {fault}", model.local(it.name)));
    for attribute in own.0 {
        let fault = match inherited.remove(&attribute.name) {
            None if base.1.is_some_and(|it| it.admits(attribute.name.namespace)) => continue,
            None => "is not in the base",
            Some(old) if old.is_required && !attribute.is_required => "must stay required",
            Some(old) if !model.derives(attribute.kind, old.kind, Methods::NONE) => {
                "has a type that is not derived from the base's"
            }
            Some(old) if !keeps_fixed(&attribute.preset, &old.preset) => {
                "must keep its fixed value"
            }
            Some(_) => continue,
        };
        return fail(attribute, fault);
    }
    if let Some(lost) =
        (base.0.iter()).find(|it| it.is_required && inherited.contains_key(&it.name))
    {
        return fail(lost, "must stay required");
    }
    let is_narrower = |own: &Wildcard| {
        base.1
            .is_some_and(|it| own.is_within(it) && own.process >= it.process)
    };
    match own.1.is_none_or(is_narrower) {
        true => Ok(()),
        false => Err("its <anyAttribute> allows more than the base does".to_owned()),
    }
}
