//! Hands what a machine remembers to a sibling on another thread, and takes back what that adds.

use std::any::Any;

use super::Machine;
use crate::Result;
use crate::scan::COLLECTION_DEPTH;
use crate::value::Role;

/// The indexes of the parts that matter, as [`Machine::roles`] gives them.
pub(super) type Roles = [(usize, Role)];

/// A sibling that carries on from a place where `depth` elements are open.
pub(super) fn fork(
    first: &mut dyn Machine,
    roles: &Roles,
    depth: usize,
) -> Option<Box<dyn Machine>> {
    let mut machine = first.sibling()?;
    let (originals, mut copies) = (first.parts(), machine.parts());
    for &(index, role) in roles {
        let original = &*originals[index];
        // The proof takes it that only leaving the fork's elements can end a watch.
        let is_open = |&watched: &u32| watched as usize <= depth || watched == COLLECTION_DEPTH;
        let is_sound =
            role != Role::Watched || (original as &dyn Any).downcast_ref().is_some_and(is_open);
        (is_sound && copies[index].fork(original, role)).then_some(())?;
    }
    Some(machine)
}

/// Whether [`join`] gives exactly what reading the sibling's input here would.
pub(super) fn can_join(
    first: &mut dyn Machine,
    later: &mut dyn Machine,
    roles: &Roles,
) -> Result<bool> {
    let (mut parts, later) = (first.parts(), later.parts());
    parts.iter_mut().try_for_each(|part| part.prepare())?;
    Ok((roles.iter()).all(|&(index, role)| parts[index].can_join(later[index], role)))
}

/// Takes what the sibling has accumulated, and leaves it as it was forked.
pub(super) fn join(first: &mut dyn Machine, later: &mut dyn Machine, roles: &Roles) -> Result<()> {
    let (mut parts, mut later) = (first.parts(), later.parts());
    for &(index, role) in roles.iter().filter(|it| it.1 == Role::Accumulated) {
        parts[index].join(later[index])?;
        later[index].fork(parts[index], role);
    }
    Ok(())
}

/// Whether absorbing so many bytes cannot fail where one thread would not: a table has room to grow.
pub(super) fn has_room(held: u64, absorbed: u64, limit: u64) -> bool {
    held + held / 2 + 2 * absorbed <= limit
}
