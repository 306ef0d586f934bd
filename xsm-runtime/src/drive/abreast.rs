//! Several machines as one.

use super::Machine;
use crate::Result;
use crate::ports::Ports;
use crate::scan::Tape;
use crate::value::{NodeTest, Part, Role};

/// Machines that read the same tapes, each with a row port of its own. They share nothing, so they
/// can be forked wherever each of them can.
#[derive(Default)]
pub struct Abreast(Vec<Member>);

struct Member {
    machine: Box<dyn Machine>,
    port: usize,
    parts: usize,
}

impl Abreast {
    /// Adds a machine, which reads each tape after those before it.
    pub fn push(&mut self, port: usize, mut machine: Box<dyn Machine>) {
        let parts = machine.parts().len();
        self.0.push(Member {
            machine,
            port,
            parts,
        });
    }

    fn machines(&self) -> impl Iterator<Item = &dyn Machine> {
        self.0.iter().map(|member| &*member.machine)
    }
}

impl Machine for Abreast {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        self.0.iter_mut().try_for_each(|member| {
            ports.rows.select(member.port);
            member.machine.run(tape, ports)
        })
    }

    fn held_bytes(&self) -> usize {
        self.machines().map(Machine::held_bytes).sum()
    }

    fn keeps_ancestors(&self) -> bool {
        self.machines().any(Machine::keeps_ancestors)
    }

    /// With no machine, whatever lies behind the ports reads the tapes itself.
    fn reads_epilog(&self) -> bool {
        self.0.is_empty() || self.machines().any(Machine::reads_epilog)
    }

    fn reads_input(&self) -> bool {
        true
    }

    fn reads_tag_starts(&self) -> bool {
        self.machines().any(Machine::reads_tag_starts)
    }

    fn counts_siblings(&self) -> bool {
        self.machines().any(Machine::counts_siblings)
    }

    fn main_path(&self) -> &[NodeTest] {
        &[]
    }

    fn sibling(&self) -> Option<Box<dyn Machine>> {
        let mut siblings = Self::default();
        for member in &self.0 {
            siblings.push(member.port, member.machine.sibling()?);
        }
        (!self.0.is_empty()).then(|| Box::new(siblings) as _)
    }

    fn parts(&mut self) -> Vec<&mut dyn Part> {
        let members = self.0.iter_mut();
        members.flat_map(|member| member.machine.parts()).collect()
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        let (mut roles, mut earlier) = (Vec::new(), 0);
        for member in &self.0 {
            let own = member.machine.roles()?.into_iter();
            roles.extend(own.map(|(index, role)| (earlier + index, role)));
            earlier += member.parts;
        }
        Some(roles)
    }
}
