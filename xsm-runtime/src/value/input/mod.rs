//! Takes values from the tape as it passes: strings, nodes, lengths and positions.

mod gather;
mod hold;
mod inspect;
mod locate;
mod ranks;

pub use gather::Gather;
pub use hold::{Hold, Projection, ProjectionState, passes};
pub use inspect::{Measure, Search};
pub(crate) use locate::placeless;
pub use locate::{Located, blame, locate};
pub use ranks::Ranks;
