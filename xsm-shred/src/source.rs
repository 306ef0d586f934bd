//! This crate's own source, which `xsm build` compiles into native loaders.

use std::path::Path;

use include_dir::{Dir, include_dir};

/// The text of `Cargo.toml`.
pub const MANIFEST: &str = include_str!("../Cargo.toml");

static SOURCE: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src");

/// The path under `src` and the contents of every file.
#[must_use]
pub fn files() -> Vec<(&'static Path, &'static [u8])> {
    xsm_runtime::source::files_in(&SOURCE)
}
