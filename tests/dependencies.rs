//! What a crate with one query has to build.

use std::collections::BTreeSet;
use std::process::Command;

/// The names and versions of the crates that a package needs, with itself.
fn crates(options: &[&str]) -> BTreeSet<(String, String)> {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--edges=normal,build", "--prefix=none"])
        .arg("--target=x86_64-unknown-linux-gnu")
        .args(options)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(
        tree.status.success(),
        "{}",
        String::from_utf8_lossy(&tree.stderr)
    );
    let lines = String::from_utf8(tree.stdout).unwrap();
    let crates = lines.lines().map(|line| {
        let mut words = line.split(' ').map(str::to_owned);
        (words.next().unwrap(), words.next().unwrap())
    });
    crates.collect()
}

fn has(crates: &BTreeSet<(String, String)>, wanted: &str) -> bool {
    crates.iter().any(|(name, _)| name == wanted)
}

#[test]
fn a_user_builds_few_crates_and_no_c() {
    let usual = crates(&["--package=xsm-xquery"]);
    let least = crates(&["--package=xsm-xquery", "--no-default-features"]);
    assert!(usual.len() <= 50, "{}: {usual:?}", usual.len());
    assert!(least.len() <= 33, "{}: {least:?}", least.len());
    assert!(has(&least, "xsm-runtime") && least.is_subset(&usual));
    assert!(!has(&usual, "cc"));
}

#[test]
fn the_macro_builds_nothing_that_only_a_run_needs() {
    let crates = crates(&["--package=xsm-macros"]);
    assert!(has(&crates, "xsm-compiler"));
    for name in [
        "fearless_simd",
        "jiff",
        "regex-automata",
        "unicode-normalization",
    ] {
        assert!(!has(&crates, name), "{name}");
    }
}
