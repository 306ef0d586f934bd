//! Stands for `mod.rs` without the feature `run`: what the compiler knows of output.

mod escape;
mod placement;
mod serialization;
pub mod typed;

pub use escape::{escaped_attribute, escaped_text};
pub use placement::{ARRAY_MARK, ARRAYS_MARK, NESTED_MARK, Namespaces, Placement};
pub use serialization::{Method, Serialization};
