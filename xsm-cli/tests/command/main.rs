//! Tests of the `xsm` command, run as a user runs it.

mod build;
#[path = "../support/cache.rs"]
mod cache;
mod cases;
mod collection;
mod convert;
mod documents;
mod edit;
mod examples;
mod explain;
mod exports;
mod faults;
mod folders;
mod functions;
#[cfg(target_os = "linux")]
mod greedy;
mod help;
mod keep_going;
mod language;
mod limits;
#[cfg(unix)]
mod manual;
mod modules;
mod options;
mod outline;
#[cfg(unix)]
mod output;
#[cfg(target_os = "linux")]
mod spill;
mod split;
mod stylesheets;
mod threads;
mod unify;
mod validate;
mod without_rules;
mod wrappers;

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use predicates::prelude::*;
use predicates::str::contains;
use tempfile::TempDir;

const XSM: &str = env!("CARGO_BIN_EXE_xsm");
const LETTERS: &str = "<r><a>x</a><a>y</a></r>";
const EACH_LETTER: &str = "/r/a/text()";

/// A temporary folder in which commands run.
struct Folder(TempDir);

impl Folder {
    /// Starts with `letters.xml`.
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("letters.xml", LETTERS);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    fn process(&self, arguments: &[&str]) -> std::process::Command {
        let mut process = std::process::Command::new(XSM);
        process.current_dir(&self.0).args(arguments);
        process
    }

    fn xsm(&self, arguments: &[&str]) -> Command {
        Command::from_std(self.process(arguments))
    }

    /// `xsm run -e QUERY ARGUMENTS...`
    fn run(&self, query: &str, arguments: &[&str]) -> Assert {
        self.xsm(&["run", "-e", query]).args(arguments).assert()
    }
}

/// Matches text that holds every one of the parts.
fn mentions(parts: &[&str]) -> impl Predicate<str> {
    let start = predicates::BoxPredicate::new(predicate::always());
    parts
        .iter()
        .fold(start, |all, part| all.and(contains(*part)).boxed())
}

/// Compares text with a file beside these tests. `XSM_SNAPSHOTS=overwrite` accepts a change.
#[track_caller]
fn assert_as_recorded(name: &str, text: &str) {
    let path = format!("{}/tests/command/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var("XSM_SNAPSHOTS").is_ok_and(|it| it == "overwrite") {
        fs::write(&path, text).unwrap();
    }
    assert_eq!(text, fs::read_to_string(path).unwrap(), "{name}");
}
