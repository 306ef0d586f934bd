//! What a machine remembers, as another thread takes it along and hands it back.

use std::any::Any;

use super::{Gather, Hold, Measure, Ranks, Search, Sequence};
use crate::Result;

/// What the compiler has proved of a part, for the records that follow a seam.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is copied, and must be the same again at the next seam.
    Compared,
    /// The same, and it is the depth of an element that is open at the seam.
    Watched,
    /// It is only added to, so each piece starts empty and they are joined in order.
    Accumulated,
}

/// A register, a global or a state. Its methods take the same part of another machine.
pub trait Part: Any {
    /// Gets ready for a piece that comes after `first`, if it can.
    fn fork(&mut self, first: &dyn Part, role: Role) -> bool;

    /// Does any work that it has put off, so that it can be joined.
    fn prepare(&mut self) -> Result<()>;

    /// Whether [`join`](Self::join) would give exactly what reading the piece here gives.
    fn can_join(&self, later: &dyn Part, role: Role) -> bool;

    /// Adds what an accumulator has taken from the next piece.
    fn join(&mut self, later: &mut dyn Part) -> Result<()>;
}

/// [`Part`] for one type. Whatever a type leaves out makes it refuse.
pub trait Carry {
    /// Becomes a copy, if it can.
    fn copy_from(&mut self, _first: &Self) -> bool {
        false
    }

    /// Whether a copy is still as it was.
    fn is_same(&self, _copy: &Self) -> bool {
        false
    }

    /// Does any work that it has put off.
    fn catch_up(&mut self) -> Result<()> {
        Ok(())
    }

    /// Has an empty accumulator keep what `first` will need to absorb it.
    fn follow(&mut self, _first: &Self) -> bool {
        true
    }

    /// Whether absorbing is exact, and cannot fail.
    fn accepts(&self, _later: &Self) -> bool {
        false
    }

    /// Takes all that a follower has taken.
    fn absorb(&mut self, _later: &mut Self) -> Result<()> {
        Ok(())
    }
}

impl<T: Carry + Any> Part for T {
    fn fork(&mut self, first: &dyn Part, role: Role) -> bool {
        (first as &dyn Any)
            .downcast_ref()
            .is_some_and(|first| match role {
                Role::Accumulated => self.follow(first),
                Role::Compared | Role::Watched => self.copy_from(first),
            })
    }

    fn prepare(&mut self) -> Result<()> {
        self.catch_up()
    }

    fn can_join(&self, later: &dyn Part, role: Role) -> bool {
        (later as &dyn Any)
            .downcast_ref()
            .is_some_and(|later| match role {
                Role::Accumulated => self.accepts(later),
                Role::Compared | Role::Watched => self.is_same(later),
            })
    }

    fn join(&mut self, later: &mut dyn Part) -> Result<()> {
        (later as &mut dyn Any)
            .downcast_mut()
            .map_or(Ok(()), |later| self.absorb(later))
    }
}

macro_rules! copied {
    ($is_same:expr => $($part:ty),*) => {$(
        impl Carry for $part {
            fn copy_from(&mut self, first: &Self) -> bool {
                self.clone_from(first);
                true
            }

            fn is_same(&self, copy: &Self) -> bool {
                $is_same(self, copy)
            }
        }
    )*};
}

copied!(PartialEq::eq => u32, usize, i64, Vec<u32>, Ranks);
// The compiler allows no fork where a piece could change one of these.
copied!(|_, _| true => Sequence, Gather, Measure, Search);

/// Nodes are carried only once they have settled into a value.
impl Carry for Hold {}
