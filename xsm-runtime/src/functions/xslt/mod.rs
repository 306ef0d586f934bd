//! What stylesheets call besides the functions of XPath.

mod accumulators;
mod compatible;
mod content;
mod groups;
mod indexes;
mod names;
mod numbering;
mod results;

pub use super::regex::parts;
pub use accumulators::*;
pub use compatible::*;
pub use content::*;
pub use groups::*;
pub use indexes::*;
pub use names::*;
pub use numbering::*;
pub use results::*;

use crate::Result;
use crate::value::{Node, Sequence};

fn node_of(node: &Sequence) -> Result<&Node> {
    node.as_item()?.as_node()
}
