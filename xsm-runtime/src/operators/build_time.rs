//! Stands for `mod.rs` without the feature `run`: the names of folds.

mod fold;

pub use fold::{FoldKind, SortKey, running_code};
