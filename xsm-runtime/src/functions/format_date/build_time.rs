//! Stands for `mod.rs` with the feature `checks` and without `dates`: pictures, but no time zones.

#[allow(dead_code)]
mod picture;

pub use picture::prepare;
