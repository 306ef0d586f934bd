//! Whether one content model restricts another, by the rules of "Particle Valid (Restriction)".
//!
//! These compare the two as they are written, once groups that make no difference are left out.

use super::{Budget, keeps_fixed};
use crate::Error;
use crate::scan::xsd::model::{Methods, ParticleId};
use crate::scan::xsd::{
    Compositor, ElementId, Model, Occurs, Particle, Term, Wildcard, with_stack,
};

/// What one comparison takes of the budget.
const STEP_COST: usize = 20;

enum Failure {
    /// The particle that does not fit, and why.
    Misfit(ParticleId, &'static str),
    Stop(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

type Outcome<T = ()> = Result<T, Failure>;

const UNMATCHED: &str = "matches nothing at its place in the base";
const LACKING: &str = "leaves out something that the base requires";

/// Why `own` does not restrict `base`, if it does not.
pub(super) fn fault(
    model: &Model,
    own: ParticleId,
    base: ParticleId,
    budget: &mut Budget<'_>,
) -> crate::Result<Option<String>> {
    let (id, reason) = match (Comparison { model, budget }).compare(own, base) {
        Ok(()) => return Ok(None),
        Err(Failure::Stop(error)) => return Err(error),
        Err(Failure::Misfit(id, reason)) => (id, reason),
    };
    let Particle { term, spot, .. } = &model.particles[id];
    let subject = match term {
        &Term::Element(id) => format!("<{}>", model.local(model.elements[id].name)),
        Term::Wildcard(_) => "the wildcard".to_owned(),
        Term::Group(..) => "the group".to_owned(),
    };
    Ok(Some(format!("{subject} in line {} {reason}", spot.line)))
}

/// Whether a particle has no leaf.
pub(super) fn is_empty(
    model: &Model,
    id: ParticleId,
    budget: &mut Budget<'_>,
) -> crate::Result<bool> {
    budget.spend(STEP_COST)?;
    let Term::Group(_, members) = &model.particles[id].term else {
        return Ok(false);
    };
    for &member in members.iter() {
        if !with_stack(|| is_empty(model, member, budget))? {
            return Ok(false);
        }
    }
    Ok(true)
}

struct Comparison<'a, 'b> {
    model: &'a Model,
    budget: &'a mut Budget<'b>,
}

fn require(holds: bool, id: ParticleId, otherwise: &'static str) -> Outcome {
    holds.then_some(()).ok_or(Failure::Misfit(id, otherwise))
}

impl<'a> Comparison<'a, '_> {
    fn particle(&self, id: ParticleId) -> &'a Particle {
        &self.model.particles[id]
    }

    /// The members of a group, with those of its members that are groups like it.
    fn members(&mut self, id: ParticleId) -> Outcome<Vec<ParticleId>> {
        let Term::Group(compositor, members) = &self.particle(id).term else {
            return Ok(vec![id]);
        };
        let (mut pending, mut kept) = (Vec::from_iter(members.iter().rev().copied()), Vec::new());
        while let Some(member) = pending.pop() {
            match (&self.particle(member).term, self.particle(member).occurs) {
                _ if is_empty(self.model, member, self.budget)? => {}
                (Term::Group(inner, members), Occurs::ONCE)
                    if inner == compositor || members.len() == 1 =>
                {
                    pending.extend(members.iter().rev());
                }
                _ => kept.push(member),
            }
        }
        Ok(kept)
    }

    /// A particle without the groups around it that hold nothing else.
    fn unwrapped(&mut self, mut id: ParticleId) -> Outcome<ParticleId> {
        while self.particle(id).occurs == Occurs::ONCE {
            match self.members(id)?[..] {
                [only] if only != id => id = only,
                _ => break,
            }
        }
        Ok(id)
    }

    fn compare(&mut self, own: ParticleId, base: ParticleId) -> Outcome {
        if is_empty(self.model, own, self.budget)? {
            return require(self.particle(base).is_emptiable, own, LACKING);
        }
        let (own, base) = (self.unwrapped(own)?, self.unwrapped(base)?);
        with_stack(|| self.compare_terms(own, base))
    }

    fn within(&self, id: ParticleId, occurs: Occurs, base: ParticleId) -> Outcome {
        let fits = occurs.is_within(self.particle(base).occurs);
        require(fits, id, "may occur more or less often than in the base")
    }

    fn compare_terms(&mut self, own: ParticleId, base: ParticleId) -> Outcome {
        use Compositor::{All, Choice, Sequence};
        let occurs = self.particle(own).occurs;
        match (&self.particle(own).term, &self.particle(base).term) {
            (&Term::Element(element), &Term::Element(old)) => {
                self.element(own, element, old)?;
                self.within(own, occurs, base)
            }
            (_, Term::Wildcard(wildcard)) => {
                let total = self.admitted(own, wildcard, base == 0)?;
                self.within(own, total, base)
            }
            (Term::Element(_), &Term::Group(compositor, _)) => {
                self.within(own, Occurs::ONCE, base)?;
                self.in_order(own, &[own], base, compositor == Choice)
            }
            // The head of a substitution group is a choice of its members.
            (Term::Group(compositor @ (Choice | Sequence), _), &Term::Element(head))
                if !self.model.elements[head].substitutes.is_empty() =>
            {
                let members = self.members(own)?;
                for &member in &members {
                    let &Particle {
                        term: Term::Element(element),
                        occurs: Occurs::ONCE,
                        ..
                    } = self.particle(member)
                    else {
                        return Err(Failure::Misfit(member, UNMATCHED));
                    };
                    self.element(member, element, head)?;
                }
                let length = if *compositor == Choice {
                    1
                } else {
                    members.len()
                };
                self.within(own, times(occurs, exactly(length)), base)
            }
            (&Term::Group(compositor, _), &Term::Group(old, _)) => {
                let members = self.members(own)?;
                let length = if (compositor, old) == (Sequence, Choice) {
                    members.len()
                } else {
                    1
                };
                self.within(own, times(occurs, exactly(length)), base)?;
                match (compositor, old) {
                    _ if compositor == old => self.in_order(own, &members, base, old == Choice),
                    (Sequence, All | Choice) => {
                        self.in_any_order(own, &members, base, old == Choice)
                    }
                    _ => Err(Failure::Misfit(own, "cannot restrict a group of that kind")),
                }
            }
            _ => Err(Failure::Misfit(own, UNMATCHED)),
        }
    }

    fn element(&self, id: ParticleId, element: ElementId, base: ElementId) -> Outcome {
        let model = self.model;
        let own = &model.elements[element];
        let global = model.global_elements.get(&own.name).copied();
        let base = match global.filter(|&it| model.heads(it).any(|head| head == base)) {
            Some(substitute) => &model.elements[substitute],
            None => &model.elements[base],
        };
        require(own.name == base.name, id, UNMATCHED)?;
        require(
            base.is_nillable || !own.is_nillable,
            id,
            "is not nillable in the base",
        )?;
        require(
            keeps_fixed(&own.preset, &base.preset),
            id,
            "must keep its fixed value",
        )?;
        let is_inherited = |it| base.constraints.contains(it);
        require(
            own.constraints.iter().all(is_inherited),
            id,
            "adds an identity constraint",
        )?;
        let ways = [
            Methods::EXTENSION,
            Methods::RESTRICTION,
            Methods::SUBSTITUTION,
        ];
        let blocks_enough = ways
            .iter()
            .all(|&it| own.blocked.meets(it) || !base.blocked.meets(it));
        require(blocks_enough, id, "blocks less than in the base")?;
        let is_narrower = model.derives(own.kind, base.kind, Methods::EXTENSION);
        require(
            is_narrower,
            id,
            "has a type that does not restrict the base's",
        )
    }

    /// Checks that a wildcard admits all of a particle, and gives how many elements that can be.
    fn admitted(
        &mut self,
        id: ParticleId,
        wildcard: &Wildcard,
        is_any_type: bool,
    ) -> Outcome<Occurs> {
        self.budget.spend(STEP_COST)?;
        let Particle { term, occurs, .. } = self.particle(id);
        let (compositor, members) = match term {
            Term::Group(compositor, members) => (compositor, members),
            &Term::Element(element) => {
                let namespace = self.model.elements[element].name.namespace;
                return require(wildcard.admits(namespace), id, UNMATCHED).map(|()| *occurs);
            }
            Term::Wildcard(own) => {
                let fits =
                    own.is_within(wildcard) && (own.process >= wildcard.process || is_any_type);
                return require(fits, id, "allows more than the base's").map(|()| *occurs);
            }
        };
        let mut total: Option<Occurs> = None;
        for &member in members.iter() {
            let Occurs { min, max } = with_stack(|| self.admitted(member, wildcard, is_any_type))?;
            let (min, max) = match (total, compositor) {
                (None, _) => (min, max),
                (Some(it), Compositor::Choice) => (min.min(it.min), max.max(it.max)),
                (Some(it), _) => (min.saturating_add(it.min), max.saturating_add(it.max)),
            };
            total = Some(Occurs { min, max });
        }
        Ok(times(*occurs, total.unwrap_or(exactly(0))))
    }

    /// Gives the index of the first candidate that a member restricts, passing those that it may.
    fn partner(
        &mut self,
        member: ParticleId,
        candidates: &[ParticleId],
        may_pass_any: bool,
    ) -> Outcome<usize> {
        let mut failure = Failure::Misfit(member, UNMATCHED);
        for (index, &candidate) in candidates.iter().enumerate() {
            match self.compare(member, candidate) {
                Ok(()) => return Ok(index),
                Err(Failure::Misfit(_, UNMATCHED)) => {}
                Err(stop @ Failure::Stop(_)) => return Err(stop),
                Err(nearer) => failure = nearer,
            }
            if !may_pass_any && !self.particle(candidate).is_emptiable {
                break;
            }
        }
        Err(failure)
    }

    fn in_order(
        &mut self,
        own: ParticleId,
        members: &[ParticleId],
        base: ParticleId,
        is_choice: bool,
    ) -> Outcome {
        let candidates = self.members(base)?;
        let mut rest = &candidates[..];
        for &member in members {
            let index = self.partner(member, rest, is_choice)?;
            // In a choice, a head stands for all its substitutes, and so may match again.
            let is_head = matches!(self.particle(rest[index]).term,
                Term::Element(it) if !self.model.elements[it].substitutes.is_empty());
            rest = &rest[index + usize::from(!(is_choice && is_head))..];
        }
        require(
            is_choice || rest.iter().all(|&it| self.particle(it).is_emptiable),
            own,
            LACKING,
        )
    }

    fn in_any_order(
        &mut self,
        own: ParticleId,
        members: &[ParticleId],
        base: ParticleId,
        is_choice: bool,
    ) -> Outcome {
        let mut rest = self.members(base)?;
        for &member in members {
            let index = self.partner(member, &rest, true)?;
            if !is_choice {
                rest.remove(index);
            }
        }
        require(
            is_choice || rest.iter().all(|&it| self.particle(it).is_emptiable),
            own,
            LACKING,
        )
    }
}

fn exactly(count: usize) -> Occurs {
    let (min, max) = (count as u64, count as u64);
    Occurs { min, max }
}

fn times(one: Occurs, other: Occurs) -> Occurs {
    Occurs {
        min: one.min.saturating_mul(other.min),
        max: one.max.saturating_mul(other.max),
    }
}
