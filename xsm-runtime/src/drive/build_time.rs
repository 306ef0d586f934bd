//! Stands for `mod.rs` without the feature `run`: what the compiler knows of nests.

mod placing;

pub use placing::Placing;
