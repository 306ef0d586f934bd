//! A crate outside the workspace, which depends on this one by another name.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Feeds the query in `query.xq` one byte at a time.
const MAIN: &str = r#"
    renamed::xsm!(struct Query = file("query.xq"));
    renamed::xsm!(#[xsm(schema = "main.dtd")] struct Checked = "/r/a");

    fn main() -> renamed::Result<()> {
        let mut stream = Query::new().start();
        for byte in "<r><a n='1'>é&amp;</a><a n='2'><![CDATA[<]]></a></r>".bytes() {
            stream.feed([byte], std::io::stdout())?;
        }
        stream.finish(std::io::stdout())
    }
"#;

/// A schema in two files.
const SCHEMA: [(&str, &str); 2] = [
    ("main.dtd", "<!ENTITY % part SYSTEM 'part.dtd'> %part;"),
    ("part.dtd", "<!ELEMENT r (a)> <!ELEMENT a EMPTY>"),
];

/// The workspace's own, so that its dependencies are not compiled again.
fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

fn write_crate(folder: &Path) {
    let manifest = format!(
        "package = {{ name = 'outside', edition = '2021' }}
         dependencies.renamed = {{ package = 'xsm-xquery', path = {ROOT:?} }}
         profile.dev.debug = false
         [workspace]"
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(
        Path::new(ROOT).join("Cargo.lock"),
        folder.join("Cargo.lock"),
    )
    .unwrap();
    fs::create_dir(folder.join("src")).unwrap();
    fs::write(folder.join("src/main.rs"), MAIN).unwrap();
    for (name, text) in SCHEMA {
        fs::write(folder.join(name), text).unwrap();
    }
}

fn run(folder: &Path, query: &str) -> Result<String, String> {
    fs::write(folder.join("query.xq"), query).unwrap();
    cargo_run(folder)
}

fn cargo_run(folder: &Path) -> Result<String, String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--quiet", "--offline", "--target-dir"])
        .arg(target());
    let Output {
        status,
        stdout,
        stderr,
    } = cargo.current_dir(folder).output().unwrap();
    match status.success() {
        true => Ok(String::from_utf8(stdout).unwrap()),
        false => Err(String::from_utf8(stderr).unwrap()),
    }
}

/// Whether the program that ran last has symbols of these crates.
fn links(crates: [&str; 2]) -> [bool; 2] {
    let name = format!("debug/outside{}", std::env::consts::EXE_SUFFIX);
    let program = fs::read(target().join(name)).unwrap();
    let program = String::from_utf8_lossy(&program);
    crates.map(|name| program.contains(name))
}

#[test]
fn another_crate_builds_what_its_files_say() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_crate(folder);
    // As symbols spell them. The names of object files stay even where their code is dropped.
    let heavy = ["14regex_automata", "4jiff"];

    let copied = run(folder, "<out>{ /r/a[@n > 0][. != 'x'] }</out>").unwrap();
    assert_eq!(copied, "<out><a n='1'>é&amp;</a><a n='2'>&lt;</a></out>\n");
    assert_eq!(links(heavy), [false, false]);

    for (name, text) in SCHEMA {
        fs::write(folder.join(name), "<!ELEMENT r EMPTY>").unwrap();
        let refusal = cargo_run(folder).unwrap_err();
        assert!(refusal.contains("XPST0005"), "{name}: {refusal}");
        fs::write(folder.join(name), text).unwrap();
        assert_eq!(cargo_run(folder).unwrap(), copied);
    }

    let calls = "/r/a[matches(., '^é')]/@n/string(), year-from-date(current-date()) > 2000";
    assert_eq!(run(folder, calls).unwrap(), "1\ntrue\n");
    assert_eq!(links(heavy), [true, true]);

    let huge = [
        "(".repeat(100_000) + "1" + &")".repeat(100_000),
        "count(/r/a)".to_owned() + &" + 1".repeat(100_000),
        "/r".repeat(100_000),
        "/r".to_owned() + &"[a]".repeat(100_000),
    ];
    for query in huge {
        let refusal = run(folder, &query).unwrap_err();
        assert!(refusal.contains("limit"), "{refusal}");
    }
}
