//! A content model as an automaton over names.

use foldhash::HashMap;

use super::automaton::{Automaton, Builder, Position, Shape};
use super::constraints::Budget;
use super::model::ParticleId;
use super::{Compositor, ElementId, Model, Name, Occurs, Particle, Term, with_stack};
use crate::Result;

/// What a leaf of the automaton takes of the budget. This bounds its memory.
const LEAF_COST: usize = 40;

pub(in crate::scan) struct ContentModel {
    /// Its labels are particles. An `all` is any number of its members here.
    pub automaton: Automaton,
    /// For an `all`, the members that it needs, and whether it may be left out as a whole.
    pub all: Option<(Vec<Position>, bool)>,
    /// The leaves that declare each name.
    pub(super) named: HashMap<Name, Vec<Position>>,
    pub(super) wildcards: Vec<Position>,
}

impl ContentModel {
    pub(super) fn new(model: &Model, root: ParticleId, budget: &mut Budget<'_>) -> Result<Self> {
        let mut builder = Builder::new();
        unfold(model, root, Builder::TOP, &mut builder, budget)?;
        let automaton = builder.finish();
        let (mut named, mut wildcards) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (position, particle) in automaton.leaves() {
            match model.particles[particle].term {
                Term::Element(id) => named
                    .entry(model.elements[id].name)
                    .or_default()
                    .push(position),
                _ => wildcards.push(position),
            }
        }
        let all = model.is_all(root).then(|| {
            let needed = automaton
                .leaves()
                .filter(|it| model.particles[it.1].occurs.min > 0);
            (
                needed.map(|it| it.0).collect(),
                model.particles[root].is_emptiable,
            )
        });
        Ok(Self {
            automaton,
            all,
            named,
            wildcards,
        })
    }

    pub fn particle<'a>(&self, model: &'a Model, leaf: Position) -> &'a Particle {
        &model.particles[self.automaton.label(leaf)]
    }

    /// The leaves that match a name, those that declare it first.
    pub fn leaves_for(&self, model: &Model, name: Name) -> Vec<Position> {
        let declaring = |name| self.named.get(&name).into_iter().flatten().copied();
        let term = |leaf| &self.particle(model, leaf).term;
        let mut leaves = Vec::from_iter(declaring(name));
        let global = model.global_elements.get(&name);
        for head in global.into_iter().flat_map(|&it| model.heads(it)) {
            let is_head = |&leaf: &Position| matches!(term(leaf), Term::Element(id) if *id == head);
            leaves.extend(declaring(model.elements[head].name).filter(is_head));
        }
        let admits = |&leaf: &Position| matches!(term(leaf), Term::Wildcard(it) if it.admits(name.namespace));
        leaves.extend(self.wildcards.iter().copied().filter(admits));
        leaves
    }

    /// The declaration for a name that a leaf matches.
    pub fn declaration(&self, model: &Model, leaf: Position, name: Name) -> Option<ElementId> {
        match self.particle(model, leaf).term {
            Term::Element(id) if model.elements[id].name == name => Some(id),
            _ => model.global_elements.get(&name).copied(),
        }
    }
}

fn unfold(
    model: &Model,
    id: ParticleId,
    parent: u32,
    builder: &mut Builder,
    budget: &mut Budget<'_>,
) -> Result<()> {
    let Particle { term, occurs, .. } = &model.particles[id];
    budget.spend(LEAF_COST)?;
    let Term::Group(compositor, members) = term else {
        builder.add(parent, Shape::Leaf(id), *occurs);
        return Ok(());
    };
    let group = match compositor {
        Compositor::Sequence => builder.add(parent, Shape::Sequence, *occurs),
        Compositor::Choice => builder.add(parent, Shape::Choice, *occurs),
        Compositor::All => builder.add(parent, Shape::Choice, Occurs::ANY),
    };
    with_stack(|| (members.iter()).try_for_each(|&it| unfold(model, it, group, builder, budget)))
}
