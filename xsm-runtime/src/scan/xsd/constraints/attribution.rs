//! In one content model, a name has one type, and a child matches one particle without looking ahead.
//!
//! Only leaves that match the same name can compete, and most models have none, so this is mostly one
//! pass over the names.

use super::Budget;
use crate::Result;
use crate::scan::xsd::automaton::{Move, Position, START};
use crate::scan::xsd::content::ContentModel;
use crate::scan::xsd::{Model, Name, Term};

pub(super) fn check(model: &Model, content: &ContentModel, budget: &mut Budget<'_>) -> Result<()> {
    let term = |leaf| &content.particle(model, leaf).term;
    for (leaf, _) in content.automaton.leaves() {
        match term(leaf) {
            Term::Wildcard(wildcard) => {
                budget.spend(20 * content.wildcards.len())?;
                for &other in content.wildcards.iter().take_while(|&&other| other < leaf) {
                    if matches!(term(other), Term::Wildcard(it) if it.overlaps(wildcard)) {
                        compete(model, content, &[other, leaf], "an element", budget)?;
                    }
                }
            }
            &Term::Element(id) => {
                let name = model.elements[id].name;
                if content.named[&name][0] == leaf {
                    check_name(model, content, name, budget)?;
                }
                // A substitute that no leaf declares competes through its head, except with a wildcard.
                if !content.wildcards.is_empty() {
                    for substitute in model.with_substitutes(id).skip(1) {
                        check_name(model, content, model.elements[substitute].name, budget)?;
                    }
                }
            }
            Term::Group(..) => {}
        }
    }
    Ok(())
}

fn check_name(
    model: &Model,
    content: &ContentModel,
    name: Name,
    budget: &mut Budget<'_>,
) -> Result<()> {
    let global = model
        .global_elements
        .get(&name)
        .map(|&it| &model.elements[it]);
    let depth = std::iter::successors(global, |it| Some(&model.elements[it.head?])).count();
    budget.spend(20 + content.wildcards.len() + 4 * depth)?;
    let leaves = content.leaves_for(model, name);
    if leaves.len() < 2 {
        return Ok(());
    }
    let shown = format!("<{}>", model.local(name));
    let declaring = (leaves.iter().copied())
        .filter(|&leaf| matches!(content.particle(model, leaf).term, Term::Element(_)));
    let type_at = |leaf| {
        content
            .declaration(model, leaf, name)
            .map(|it| model.elements[it].kind)
    };
    if let Some(other) = declaring
        .into_iter()
        .find(|&leaf| type_at(leaf) != type_at(leaves[0]))
    {
        let message = format!("{shown} has two different types in one content model");
        return Err(model.refusal(content.particle(model, other).spot, &message));
    }
    compete(model, content, &leaves, &shown, budget)
}

/// Refuses leaves of which two can come next at once.
fn compete(
    model: &Model,
    content: &ContentModel,
    leaves: &[Position],
    shown: &str,
    budget: &mut Budget<'_>,
) -> Result<()> {
    let automaton = &content.automaton;
    let depths: usize = leaves.iter().map(|&leaf| automaton.depth(leaf)).sum();
    let mut ways = Vec::new();
    for from in automaton.leaves().map(|it| it.0).chain([START]) {
        budget.spend(depths + automaton.depth(from) * leaves.len())?;
        ways.clear();
        for &leaf in leaves {
            automaton.moves(from, leaf, |way| ways.push(way));
        }
        for (index, &one) in ways.iter().enumerate() {
            budget.spend(index)?;
            let is_rival =
                |other: &&Move| other.to != one.to && !automaton.are_exclusive(from, one, **other);
            let Some(other) = ways[..index].iter().find(is_rival) else {
                continue;
            };
            let [one, other] = [one.to, other.to].map(|leaf| content.particle(model, leaf));
            let message = format!(
                "{shown} could match both this particle and the one in line {} (Unique Particle Attribution)",
                other.spot.line
            );
            return Err(match (&one.term, &other.term) {
                (Term::Wildcard(_), Term::Element(_)) => {
                    model.needs_later_version(one.spot, &message)
                }
                _ => model.refusal(one.spot, &message),
            });
        }
    }
    Ok(())
}
