//! Makes a composed program smaller and faster, without changing what it writes.

mod dead;
mod fuse;
mod merge;
mod share;
mod skip;

use crate::machine::Program;

pub fn optimize(program: &mut Program) {
    program.nested.iter_mut().for_each(optimize);
    while dead::remove_unused(program) {}
    if !program.has_buffers {
        fuse::bypass_stores(program);
        while dead::remove_unused(program) {}
        fuse::defer_captures(program);
    }
    for machine in &mut program.machines {
        machine
            .states
            .iter_mut()
            .for_each(dead::remove_redundant_transitions);
        merge::merge_equal_states(machine);
        machine
            .states
            .iter_mut()
            .for_each(dead::remove_redundant_transitions);
    }
    if let [only] = program.machines.as_mut_slice() {
        skip::add_skips(only);
    }
    share::share_tails(program);
}
