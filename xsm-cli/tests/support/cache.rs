//! The cache that every test of `xsm build` shares, so that the libraries are compiled once.

use std::fs;

const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/build-cache");

/// Other people's code is never optimized. A named package needs a line, as its own would win.
const SETTINGS: &str = r#"[profile.release.package]
"*".opt-level = 0
clap_builder.opt-level = 0
console.opt-level = 0
indicatif.opt-level = 0
zip.opt-level = 0
"#;

/// The environment in which the query and the runtime are optimized as a user's are.
pub fn optimized() -> [(&'static str, &'static str); 1] {
    let settings = format!("{FOLDER}/.cargo");
    fs::create_dir_all(&settings).unwrap();
    // Another test's cargo may be reading it.
    let written = tempfile::NamedTempFile::new_in(&settings).unwrap();
    fs::write(&written, SETTINGS).unwrap();
    written.persist(format!("{settings}/config.toml")).unwrap();
    [("XSM_CACHE_DIR", FOLDER)]
}

/// The environment in which nothing is optimized.
pub fn quickly() -> [(&'static str, &'static str); 2] {
    let [cache] = optimized();
    [cache, ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")]
}
