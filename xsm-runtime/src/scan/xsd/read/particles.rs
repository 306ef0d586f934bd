//! Content models.

use std::sync::Arc;

use super::{Node, Reader};
use crate::scan::xsd::model::ParticleId;
use crate::scan::xsd::simple::count;
use crate::scan::xsd::{Compositor, DEEPEST, Occurs, Particle, Term, Wildcard, with_stack};

impl<'a> Reader<'a> {
    /// Gives `None` for one that may not occur.
    pub(super) fn particle(&mut self, node: Node<'a>) -> Option<ParticleId> {
        let mut occurs = Occurs {
            min: node.get("minOccurs").and_then(count).unwrap_or(1),
            max: (node.get("maxOccurs")).map_or(1, |it| count(it).unwrap_or(Occurs::UNBOUNDED)),
        };
        if occurs.min > occurs.max {
            self.refuse(node, "`minOccurs` is more than `maxOccurs`");
        }
        let term = with_stack(|| self.term(node)).unwrap_or_else(|| {
            occurs = Occurs::ANY;
            Term::Wildcard(Arc::new(Wildcard::ANY))
        });
        if matches!(term, Term::Group(Compositor::All, _)) && occurs.max != 1 {
            self.refuse(node, "the `maxOccurs` of an <all> must be 1");
        }
        (occurs.max > 0).then(|| self.add_particle(node, term, occurs))
    }

    fn term(&mut self, node: Node<'a>) -> Option<Term> {
        let compositor = match node.kind() {
            "element" if node.get("ref").is_some() => {
                let declaration = self.referent(node, "ref", "element")?;
                return Some(Term::Element(self.global_element(declaration)));
            }
            "element" => return Some(Term::Element(self.declare_element(node, false))),
            "any" => return Some(Term::Wildcard(Arc::new(self.wildcard(node)))),
            "group" => {
                let definition = self.referent(node, "ref", "group")?;
                let group = self.group(definition)?;
                return Some(self.model.particles[group].term.clone());
            }
            "sequence" => Compositor::Sequence,
            "choice" => Compositor::Choice,
            "all" => Compositor::All,
            _ => return None,
        };
        let members: Arc<[_]> = node.children().filter_map(|it| self.particle(it)).collect();
        if members.iter().any(|&member| self.model.is_all(member)) {
            self.refuse(node, "an <all> must be the whole content of a type");
        }
        // Other processors take a choice whose members may none of them occur to be empty, not impossible.
        let is_emptied = members.is_empty() && node.children().next().is_some();
        Some(match compositor {
            Compositor::Choice if is_emptied => Term::Group(Compositor::Sequence, members),
            _ => Term::Group(compositor, members),
        })
    }

    /// The content of a named group.
    pub(super) fn group(&mut self, node: Node<'a>) -> Option<ParticleId> {
        self.once(node, |reader| {
            let content = node.children().next().and_then(|it| reader.particle(it));
            let nothing = Term::Group(Compositor::Sequence, [].into());
            content.unwrap_or_else(|| reader.add_particle(node, nothing, Occurs::ONCE))
        })
    }

    pub(super) fn add_particle(
        &mut self,
        node: Node<'a>,
        mut term: Term,
        occurs: Occurs,
    ) -> ParticleId {
        if matches!(&term, Term::Group(_, members) if !self.spend(node, members.len())) {
            term = Term::Group(Compositor::Sequence, [].into());
        }
        let (mut is_emptiable, mut height) = (occurs.min == 0, 0);
        if let Term::Group(compositor, members) = &term {
            let members = || members.iter().map(|&member| &self.model.particles[member]);
            height = 1 + members().map(|it| it.height).max().unwrap_or(0);
            is_emptiable |= members().all(|it| it.is_emptiable)
                || *compositor == Compositor::Choice && members().any(|it| it.is_emptiable);
        }
        if height > DEEPEST {
            self.too_large(node, &format!("groups nest over {DEEPEST} deep"));
        }
        let spot = self.spot(node);
        self.model.particles.push(Particle {
            term,
            occurs,
            is_emptiable,
            height,
            spot,
        });
        self.model.particles.len() - 1
    }
}
