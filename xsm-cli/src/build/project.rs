//! The Cargo project of a standalone binary: its `main.rs` beside the source of the crates it links.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use toml::{Table, Value};

/// The name of the project's package and binary.
pub const PACKAGE: &str = "query";

const RUNTIME: &str = "xsm-runtime";
const IO: &str = "xsm-io";
const TABLES: &str = "xsm-tables";
const SHRED: &str = "xsm-shred";
/// The crates of xsm's that a project can hold.
const CRATES: [&str; 4] = [RUNTIME, IO, TABLES, SHRED];

const LOCK: &str = include_str!(concat!(env!("OUT_DIR"), "/Cargo.lock"));

/// There is no LTO, which would optimize the runtime again for every query.
const PROFILE: &str = r#"
[profile.release]
codegen-units = 4
panic = "abort"
strip = true

# These take long to optimize and do no work for each byte.
[profile.release.package]
clap_builder.opt-level = 1
console.opt-level = 1
indicatif.opt-level = 1
zip.opt-level = 1
"#;

const LOADER_PROFILE: &str = r#"toml.opt-level = 0
toml_parser.opt-level = 0
"#;

const CONFIGURATION: &str = r#"# zstd's stronger packers are never used, and are most of the time that it takes to compile.
[env]
CFLAGS = """\
    -DZSTD_EXCLUDE_DFAST_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_GREEDY_BLOCK_COMPRESSOR \
    -DZSTD_EXCLUDE_LAZY_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_LAZY2_BLOCK_COMPRESSOR \
    -DZSTD_EXCLUDE_BTLAZY2_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTOPT_BLOCK_COMPRESSOR \
    -DZSTD_EXCLUDE_BTULTRA_BLOCK_COMPRESSOR"""
"#;

/// What differs from query to query.
pub struct Project {
    /// The text of `main.rs`.
    pub main: String,
    /// The features of the runtime that it needs.
    pub features: Vec<&'static str>,
    /// For a loader, the features for its outputs.
    pub table_features: Option<Vec<&'static str>>,
}

impl Project {
    /// Whether `folder` holds a project that was written earlier.
    pub fn is_in(folder: &Path) -> bool {
        stamp(folder, RUNTIME).is_file()
    }

    /// Writes the project into `folder`, over any earlier one.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let files = xsm_runtime::source::files();
        write_crate(folder, RUNTIME, xsm_runtime::source::MANIFEST, &files)?;
        write_crate(
            folder,
            IO,
            xsm_io::source::MANIFEST,
            &xsm_io::source::files(),
        )?;
        if self.table_features.is_some() {
            let files = xsm_tables::source::files();
            write_crate(folder, TABLES, xsm_tables::source::MANIFEST, &files)?;
            let files = xsm_shred::source::files();
            write_crate(folder, SHRED, xsm_shred::source::MANIFEST, &files)?;
        }
        write_file(&folder.join("Cargo.toml"), self.manifest())?;
        write_file(&folder.join(".cargo/config.toml"), CONFIGURATION)?;
        // Cargo drops the entries that this project does not use, and keeps the other versions.
        write_file(&folder.join("Cargo.lock"), LOCK)?;
        write_file(&folder.join("src/main.rs"), &self.main)
    }

    fn manifest(&self) -> String {
        // All of the language or none, since each set of features is a runtime to compile.
        let features = self.features.iter().map(|&feature| {
            if matches!(feature, "xsd" | "xslt" | "collation") {
                feature
            } else {
                "language"
            }
        });
        let features = Value::from(Vec::from_iter(BTreeSet::from_iter(features)));
        let (tables, more_profile) = match self.table_features.clone().map(Value::from) {
            Some(features) => (
                format!(
                    "{SHRED} = {{ path = \"{SHRED}\", features = {features} }}\n\
                     {TABLES} = {{ path = \"{TABLES}\", default-features = false }}\n"
                ),
                LOADER_PROFILE,
            ),
            None => Default::default(),
        };
        format!(
            r#"[package]
name = "{PACKAGE}"
version = "0.0.0"
edition = "2024"
publish = false

[dependencies]
{RUNTIME} = {{ path = "{RUNTIME}", features = {features} }}
{IO} = {{ path = "{IO}", features = ["command"] }}
{tables}
[workspace]
{PROFILE}{more_profile}"#
        )
    }
}

/// The file that marks a folder as such a project, and tells which source of a crate it holds.
fn stamp(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!(".{name}"))
}

/// Leaves this same source alone, since cargo rebuilds whatever has a newer time.
fn write_crate(
    folder: &Path,
    name: &str,
    manifest: &str,
    files: &[(&Path, &[u8])],
) -> io::Result<()> {
    let manifest = standalone_manifest(name, manifest)?;
    let mut hasher = DefaultHasher::new();
    (&manifest, files).hash(&mut hasher);
    let fingerprint = format!("{:016x}\n", hasher.finish());
    let (stamp, root) = (stamp(folder, name), folder.join(name));
    if root.exists() && fs::read_to_string(&stamp).is_ok_and(|found| found == fingerprint) {
        return Ok(());
    }
    write_file(&stamp, "incomplete\n")?;
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    for (path, contents) in files {
        write_file(&root.join("src").join(path), contents)?;
    }
    write_file(&root.join("Cargo.toml"), manifest)?;
    write_file(&stamp, fingerprint)
}

/// A manifest without its workspace, its tests, and any crate of xsm's that a project cannot hold.
fn standalone_manifest(name: &str, manifest: &str) -> io::Result<String> {
    let mut kept: Table = manifest.parse().map_err(io::Error::other)?;
    kept.retain(|section, _| ["dependencies", "features", "target"].contains(&section));
    let is_absent =
        |name: &str| name.starts_with("xsm-") && !CRATES.iter().any(|it| name.starts_with(it));
    if let Some(Value::Table(dependencies)) = kept.get_mut("dependencies") {
        dependencies.retain(|name, _| !is_absent(name));
        for name in CRATES {
            if let Some(Value::Table(dependency)) = dependencies.get_mut(name) {
                dependency.remove("workspace");
                dependency.insert("path".into(), format!("../{name}").into());
            }
        }
    }
    if let Some(Value::Table(features)) = kept.get_mut("features") {
        for needs in features.iter_mut().filter_map(|(_, it)| it.as_array_mut()) {
            needs.retain(|it| {
                !it.as_str()
                    .is_some_and(|it| is_absent(it.trim_start_matches("dep:")))
            });
        }
    }
    let (version, license) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_LICENSE"));
    Ok(format!(
        r#"[package]
name = "{name}"
version = "{version}"
edition = "2024"
license = "{license}"

[lints.rust]
unused = "allow"

{kept}"#
    ))
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, contents)
}
