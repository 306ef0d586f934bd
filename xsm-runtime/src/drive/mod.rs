//! Feeds input through the scanner to a machine, and its results to a destination.

mod abreast;
mod branch;
mod collection;
mod deep;
mod driver;
mod main_path;
mod nest;
mod placing;
mod read;
mod sibling;
mod split;
mod stream;
#[cfg(test)]
mod tests;

pub use abreast::Abreast;
pub use branch::Branch;
pub use driver::{Checkpoint, Driver, Stats};
pub use main_path::MainPathWatch;
pub use nest::Nest;
pub use placing::Placing;
pub use split::{Ranges, STACK_BYTES, Source};
pub use stream::Stream;

use std::sync::Arc;

use crate::Result;
use crate::ports::Ports;
use crate::scan::{Stylesheet, Tape};
use crate::value::{NodeTest, Part, Role};

/// A compiled query, as emitted code or in the interpreter.
pub trait Machine: Send {
    /// Reads one window, up to its `Pause`.
    ///
    /// At the end of each document it calls [`end_document`](crate::ports::Writer::end_document) and starts afresh.
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()>;

    /// For the machine of a [`Nest`]: reads from this token until the result for its node is complete
    /// or the window ends, and says whether it is complete. It can then start on another node.
    fn read_node(&mut self, _tape: &Tape, _at: usize, _ports: &mut Ports) -> Result<bool> {
        Ok(true)
    }

    /// About how much memory its buffers hold. This is asked after every window.
    fn held_bytes(&self) -> usize;

    /// Whether it uses [`Tape::ancestors`].
    fn keeps_ancestors(&self) -> bool;

    /// Whether it can see comments and instructions after the root, and so must wait for them.
    fn reads_epilog(&self) -> bool {
        true
    }

    /// Whether the query needs a document.
    fn reads_input(&self) -> bool;

    /// Whether it runs once, on a node that has all the documents as its children.
    fn reads_collection(&self) -> bool {
        false
    }

    /// Whether it uses [`Tape::tag_start`].
    fn reads_tag_starts(&self) -> bool {
        false
    }

    /// Whether it uses [`Tape::rank`].
    fn counts_siblings(&self) -> bool {
        false
    }

    /// How its input is read, if it is a stylesheet.
    fn stylesheet(&self) -> Option<&Arc<Stylesheet>> {
        None
    }

    /// The leading child steps of the query's main path, for the warning when it matches nothing.
    ///
    /// A test with no kind stands for `//`, and the step after it is the last that counts.
    fn main_path(&self) -> &[NodeTest];

    /// A new machine for the same run, if other threads may read parts of the input.
    fn sibling(&self) -> Option<Box<dyn Machine>> {
        None
    }

    /// What it remembers from token to token, in the same order as its siblings.
    fn parts(&mut self) -> Vec<&mut dyn Part> {
        Vec::new()
    }

    /// If it can be forked in its current state, the indexes of the parts that matter.
    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        None
    }
}

impl Machine for Box<dyn Machine> {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        (**self).run(tape, ports)
    }

    fn read_node(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Result<bool> {
        (**self).read_node(tape, at, ports)
    }

    fn held_bytes(&self) -> usize {
        (**self).held_bytes()
    }

    fn keeps_ancestors(&self) -> bool {
        (**self).keeps_ancestors()
    }

    fn reads_epilog(&self) -> bool {
        (**self).reads_epilog()
    }

    fn reads_input(&self) -> bool {
        (**self).reads_input()
    }

    fn reads_collection(&self) -> bool {
        (**self).reads_collection()
    }

    fn reads_tag_starts(&self) -> bool {
        (**self).reads_tag_starts()
    }

    fn counts_siblings(&self) -> bool {
        (**self).counts_siblings()
    }

    fn stylesheet(&self) -> Option<&Arc<Stylesheet>> {
        (**self).stylesheet()
    }

    fn main_path(&self) -> &[NodeTest] {
        (**self).main_path()
    }

    fn sibling(&self) -> Option<Box<dyn Machine>> {
        (**self).sibling()
    }

    fn parts(&mut self) -> Vec<&mut dyn Part> {
        (**self).parts()
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        (**self).roles()
    }
}
